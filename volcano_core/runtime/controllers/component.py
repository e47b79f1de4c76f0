"""The controllers, which run together under one Lease."""

import asyncio
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from prometheus_client import Metric
from prometheus_client.registry import Collector

from volcano_core.cluster.port import Cluster
from volcano_core.runtime.controllers.colocation import ColocationController
from volcano_core.runtime.controllers.job_makers.controllers import maker_controllers
from volcano_core.runtime.controllers.jobs.controller import JobController
from volcano_core.runtime.controllers.pod_groups import PodGroupController
from volcano_core.runtime.controllers.queues import QueueController
from volcano_core.runtime.reconcile import Controller, Election
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer


@dataclass(frozen=True, slots=True)
class ControllerOptions:
    scheduler_names: Sequence[str] = ("volcano",)
    default_queue: str = "default"
    sharding_configmap: str | None = None


class Controllers:
    def __init__(
        self, cluster: Cluster, watches: Watches, writer: Writer, lease: Election, options: ControllerOptions
    ) -> None:
        self._controllers: list[Controller] = [
            JobController(cluster, watches, writer, lease, options.scheduler_names[0]),
            QueueController(watches, writer, lease),
            PodGroupController(watches, writer, lease, options.scheduler_names, options.default_queue),
            ColocationController(watches, writer, lease),
            *maker_controllers(watches, writer, lease, options.scheduler_names),
        ]
        if options.sharding_configmap:
            from volcano_core.runtime.controllers.shards import ShardController

            self._controllers.append(ShardController(watches, writer, lease, options.sharding_configmap))
        self.collector = _Metrics(self._controllers, lease)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for controller in self._controllers:
                tasks.create_task(controller.run())


class _Metrics(Collector):
    def __init__(self, controllers: Sequence[Controller], lease: Election) -> None:
        self._controllers = controllers
        self._lease = lease

    def collect(self) -> Iterable[Metric]:
        if self._lease.held:  # Or a sum over replicas would count everything twice.
            for controller in self._controllers:
                yield from controller.collect()
