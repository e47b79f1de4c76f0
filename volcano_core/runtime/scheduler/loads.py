"""Polls the configuration's metrics source, and hands what it says to the engine."""

import asyncio
import time
from collections.abc import Mapping
from concurrent.futures import Future
from functools import partial

from volcano_core.cluster.port import Cluster
from volcano_core.engine.config.metrics_source import MetricsSource, Monitoring
from volcano_core.engine.engine import Engine
from volcano_core.engine.model.loads import Loads, NodeLoad
from volcano_core.objects.meta import Key
from volcano_core.runtime.scheduler.monitoring import CUSTOM_METRICS, MonitoringError, read_loads
from volcano_core.runtime.scheduler.outside_services import OutsideServices, Service
from volcano_core.runtime.scheduler.terms import Tell

_EFFECT = "Once its last figures are five minutes old, pods are placed without regard to the nodes' load."
_ADVICE = {
    Monitoring.PROMETHEUS: (
        "Prometheus",
        "Check metrics.address in the scheduler's configuration, and that node-exporter's series have "
        "the node's name as their label instance.",
    ),
    Monitoring.CUSTOM_METRICS: (
        "The custom metrics API",
        f"Check that an adapter runs, and serves {' and '.join(CUSTOM_METRICS.values())} for nodes.",
    ),
    Monitoring.ELASTICSEARCH: (
        "Elasticsearch",
        "Check the address, credentials and index under metrics in the scheduler's configuration, and that "
        "hostnameFieldName is a keyword field with the node's name.",
    ),
}


class LoadFeed:
    """Only the engine's thread may call `follow`."""

    def __init__(
        self,
        cluster: Cluster,
        nodes: Mapping[Key, object],
        services: OutsideServices,
        tell: Tell,
    ) -> None:
        self._cluster = cluster
        self._nodes = nodes
        self._services = services
        self._tell = tell
        self._source: MetricsSource | None = None
        self._polling: Future[None] | None = None
        self._latest: Mapping[str, NodeLoad] = {}
        self._told: Loads | None = None  # A rebuilt engine has another.

    def follow(self, engine: Engine, loop: asyncio.AbstractEventLoop) -> None:
        """A standby polls too, so that it knows the loads when it takes over."""
        if (source := engine.policies.metrics) != self._source:
            self.stop()
            self._source = source
            self._deliver(source, self._latest if source else {}, engine)
            if source:
                self._polling = asyncio.run_coroutine_threadsafe(self._poll(source), loop)
        elif source and engine.state.loads is not self._told:
            self._deliver(source, self._latest, engine)

    def stop(self) -> None:
        if self._polling:
            self._polling.cancel()

    def _deliver(self, source: MetricsSource | None, loads: Mapping[str, NodeLoad], engine: Engine) -> None:
        if source == self._source:
            self._latest, self._told = loads, engine.state.loads
            engine.observe_loads(loads, time.time())

    async def _poll(self, source: MetricsSource) -> None:
        name, remedy = _ADVICE[source.type]
        address = "custom.metrics.k8s.io" if source.type is Monitoring.CUSTOM_METRICS else source.address
        service = Service(name, address, _EFFECT, remedy)
        try:
            while True:
                if nodes := {node for _, node in self._nodes}:
                    try:
                        loads = await read_loads(self._cluster, source, nodes)
                    except MonitoringError as error:
                        self._services.failed(service, str(error))
                    else:
                        self._services.clear(service)
                        self._tell(partial(self._deliver, source, loads))
                await asyncio.sleep(source.interval)
        finally:
            self._services.clear(service)
