"""Starts the chosen components on one event loop, and stops them in order.

Heavy packages are imported where a component needs them, so that the others do not wait.
"""

import asyncio
import gc
import logging
import signal
import sys
from collections.abc import AsyncIterator, Coroutine
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import uvloop

from apps.scheduling.insight import LeaderInsight
from volcano_core.cluster.port import Cluster, ClusterError
from volcano_core.runtime.startup import (
    StartupError,
    check_cluster,
    check_permissions,
    ensure_defaults,
)
from volcano_core.runtime.watches import Watches
from volcano_web import environment
from volcano_web.process import memory
from volcano_web.process.endpoints import Endpoints
from volcano_web.process.logs import announce, is_collected, set_up_logging
from volcano_web.process.options import Options
from volcano_web.process.scheduling import start_scheduling
from volcano_web.process.server import listen, local_url, serving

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
        await start_scheduling(options, cluster, watches, endpoints, listener, self._cleanup, self._keep)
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
