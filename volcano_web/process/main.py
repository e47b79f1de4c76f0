"""Starts the chosen components on one event loop, and stops them in order.

Heavy packages are imported where a component needs them, so that the others do not wait.
"""

import asyncio
import gc
import logging
import signal
import socket
import sys
from collections.abc import AsyncIterator, Callable, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from functools import partial
from typing import Any

import uvloop

from apps.scheduling.insight import LeaderInsight
from volcano_core.cluster.port import Cluster, ClusterError
from volcano_core.runtime.lease import BEAT_LEASE, CONTROLLERS_LEASE, HYPERNODE_LEASE, SCHEDULER_LEASE, Lease
from volcano_core.runtime.startup import (
    StartupError,
    check_cluster,
    check_permissions,
    ensure_defaults,
    warn_of_unreadable,
)
from volcano_core.runtime.upstream import UpstreamLookout
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer
from volcano_web import environment
from volcano_web.process import memory
from volcano_web.process.endpoints import Endpoints
from volcano_web.process.health import Leadership
from volcano_web.process.logs import announce, is_collected, set_up_logging
from volcano_web.process.options import Options
from volcano_web.process.server import advertised_url, listen, local_url, serving

logger = logging.getLogger(__name__)


def run(options: Options) -> int:
    """Runs until SIGTERM or SIGINT, and returns the exit status."""
    set_up_logging()
    sys.setswitchinterval(0.001)  # Else the busy engine thread starves cluster I/O.
    memory.collect_seldom()
    try:
        return uvloop.run(Process(options).run())
    except (StartupError, ClusterError, OSError) as error:
        if is_collected():
            logger.critical("%s", error)
        else:
            print(f"volcano-web up: {error}", file=sys.stderr)
        return 1


def _hypernodes(
    cluster: Cluster, watches: Watches, writer: Writer, lease: Lease, configmap: str
) -> Callable[[], Coroutine[Any, Any, None]]:
    from apps.topology.tasks import discover
    from volcano_core.runtime.hypernodes import HyperNodeController
    from volcano_web.celery import app

    def run_task(run: Callable[[], object]) -> object:
        return app.tasks[discover.name].apply((run,), throw=True).result

    return HyperNodeController(cluster, watches, writer, lease, configmap, run_task).run


class Process:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._stopping = asyncio.Event()
        self._failed = False
        self._cleanup = AsyncExitStack()  # Stops things in the reverse order of their start.

    async def run(self) -> int:
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, self._stopping.set)
        async with self._cleanup:
            starting = asyncio.create_task(self._start())
            starting.add_done_callback(self._stop_if_failed)
            await self._stopping.wait()
            starting.cancel()
            await asyncio.wait([starting])
            if not starting.cancelled():
                starting.result()
        return int(self._failed)

    def _stop_if_failed(self, task: asyncio.Task[None]) -> None:
        if not task.cancelled() and task.exception():
            self._stopping.set()

    @asynccontextmanager
    async def _running(self, work: Coroutine[Any, Any, object]) -> AsyncIterator[None]:
        async def supervise() -> None:
            try:
                await work
            except Exception as error:
                # Half a scheduler is worse than none: exit, so that a standby or a restart takes over.
                if isinstance(error, StartupError):
                    logger.error("%s", error)
                else:
                    logger.exception("A component failed")
                self._failed = True
                self._stopping.set()

        task = asyncio.create_task(supervise())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task], timeout=10)
            work.close()

    async def _keep(self, work: Coroutine[Any, Any, object]) -> None:
        await self._cleanup.enter_async_context(self._running(work))

    async def _start(self) -> None:
        options = self._options
        listener = self._cleanup.enter_context(listen(options.host, options.port))
        cluster = self._open_cluster()
        self._cleanup.push_async_callback(cluster.close)
        await check_cluster(cluster, options.components)
        if "webhooks" in options.components:  # First, because making the default queues may call them.
            from volcano_web.process.webhooks import start_webhooks

            await start_webhooks(options, cluster, self._cleanup, self._keep)
        if options.components & {"scheduler", "controllers"}:
            await ensure_defaults(cluster, options.default_queue)

        watches = Watches(cluster)
        endpoints = Endpoints(serves_web="web" in options.components)
        if options.sandbox:
            await self._start_sandbox(cluster)
        await self._start_scheduling(cluster, watches, endpoints, listener)
        platform = None
        if options.needs_database:
            from volcano_web.process.platform import Platform

            insight = LeaderInsight(cluster, endpoints.scheduler, environment.secret_key)
            self._cleanup.push_async_callback(insight.close)
            platform = Platform(options, cluster, watches, insight)
        await self._keep(watches.run())
        await self._keep(check_permissions(cluster, watches))
        await self._keep(memory.keep_tidy(watches))
        await self._cleanup.enter_async_context(serving(endpoints, listener))

        if platform:
            await platform.start(endpoints, local_url(listener), self._keep)
        await watches.caught_up.wait()
        gc.freeze()  # What Django has loaded lives as long.
        endpoints.ready = True
        announce(f"Volcano Web is ready at {local_url(listener)}/")

    def _open_cluster(self) -> Cluster:
        if self._options.sandbox:
            from volcano_core.cluster.sandbox import SandboxCluster
            from volcano_core.cluster.sandbox_store import SandboxInUseError

            try:
                return SandboxCluster(environment.data_dir() / "sandbox")
            except SandboxInUseError as error:
                raise StartupError(error) from error
        from volcano_core.cluster.kubernetes import KubernetesCluster

        return KubernetesCluster(self._options.kubeconfig)

    async def _start_sandbox(self, cluster: Cluster) -> None:
        from volcano_core.cluster.simulated_nodes import SimulatedNodes
        from volcano_web.process.examples import scene
        from volcano_web.process.examples.cluster import create_nodes, create_queues

        await create_nodes(cluster, self._options.controller_configmap)
        await self._keep(SimulatedNodes(cluster).run())
        if self._options.examples:
            await create_queues(cluster)
            await self._keep(scene.keep_busy(cluster, self._options.scheduler_names[0]))

    async def _start_scheduling(
        self, cluster: Cluster, watches: Watches, endpoints: Endpoints, listener: socket.socket
    ) -> None:
        options = self._options
        writer = Writer(cluster)
        leases: list[Lease] = []
        new_lease = partial(Lease, cluster, seconds=options.lease_seconds, catch_up=watches.catch_up)
        loops: list[Callable[[], Coroutine[Any, Any, None]]] = []
        if "scheduler" in options.components:
            from apps.scheduling.tasks import cycle
            from volcano_core.runtime.scheduler.component import Scheduler, SchedulerOptions
            from volcano_web.celery import app

            def run_cycle() -> None:
                task.apply((scheduler.cycle,), throw=True)

            task = app.tasks[cycle.name]
            name = f"{SCHEDULER_LEASE}-{options.shard.name}" if options.secondary else SCHEDULER_LEASE
            lease = new_lease(name, address=advertised_url(listener, options.advertise_host))
            settings = SchedulerOptions(
                scheduler_names=options.scheduler_names,
                agent_name=options.agent_scheduler_name,
                shard=options.shard,
                agent_shard=options.agent_shard,
                secondary=options.secondary,
                default_queue=options.default_queue,
                node_selector=options.node_selector,
                conf_file=options.scheduler_conf,
                configmap=options.scheduler_configmap,
                gpu_model_label=options.gpu_model_label,
                watchdog_seconds=options.watchdog_seconds,
            )
            scheduler = Scheduler(cluster, watches, writer, lease, settings, run_cycle)
            lease.on_change(memory.sweep_after_term)
            endpoints.scheduler = scheduler
            endpoints.collectors.append(scheduler.collector)
            leases.append(lease)
            loops.append(scheduler.run)
        if "controllers" in options.components:
            from volcano_core.runtime.controllers.component import ControllerOptions, Controllers

            lease = new_lease(CONTROLLERS_LEASE)
            names = ControllerOptions(
                options.scheduler_names, options.default_queue, options.sharding_configmap
            )
            controllers = Controllers(cluster, watches, writer, lease, names)
            endpoints.collectors.append(controllers.collector)
            if "scheduler" in options.components:
                scheduler.local_controllers = lease
            leases.append(lease)
            loops.append(controllers.run)
        lookout = None
        if loops:
            warn_of_unreadable(watches, writer)
            if not options.sandbox:
                lookout = UpstreamLookout(watches, [*leases])
                loops.append(lookout.run)
        if "hypernode" in options.components:
            leases.append(new_lease(HYPERNODE_LEASE))
            loops.append(_hypernodes(cluster, watches, writer, leases[-1], options.controller_configmap))
        if "beat" in options.components:
            from volcano_web.process.worker import run_beat

            leases.append(new_lease(BEAT_LEASE))
            loops.append(partial(run_beat, leases[-1]))
        endpoints.collectors.append(Leadership(leases, lookout))
        # At the end the loops stop, then their last writes go out, and only then are the Leases given up.
        for lease in leases:
            await self._keep(lease.run())
        self._cleanup.push_async_callback(writer.close)
        for loop in loops:
            await self._keep(loop())
