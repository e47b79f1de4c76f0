"""Starts the components that hold a Lease: scheduler, controllers, hypernode and beat."""

import socket
from collections.abc import Callable, Coroutine
from contextlib import AsyncExitStack
from functools import partial
from typing import Any

from volcano_core.cluster.port import Cluster
from volcano_core.runtime.lease import BEAT_LEASE, CONTROLLERS_LEASE, HYPERNODE_LEASE, SCHEDULER_LEASE, Lease
from volcano_core.runtime.startup import warn_of_unreadable
from volcano_core.runtime.upstream import UpstreamLookout
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer
from volcano_web.process import memory
from volcano_web.process.endpoints import Endpoints
from volcano_web.process.health import Leadership
from volcano_web.process.options import Options
from volcano_web.process.server import Keep, advertised_url


async def start_scheduling(
    options: Options,
    cluster: Cluster,
    watches: Watches,
    endpoints: Endpoints,
    listener: socket.socket,
    cleanup: AsyncExitStack,
    keep: Keep,
) -> None:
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
        names = ControllerOptions(options.scheduler_names, options.default_queue, options.sharding_configmap)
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
        await keep(lease.run())
    cleanup.push_async_callback(writer.close)
    for loop in loops:
        await keep(loop())


def _hypernodes(
    cluster: Cluster, watches: Watches, writer: Writer, lease: Lease, configmap: str
) -> Callable[[], Coroutine[Any, Any, None]]:
    from apps.topology.tasks import discover
    from volcano_core.runtime.hypernodes import HyperNodeController
    from volcano_web.celery import app

    def run_task(run: Callable[[], object]) -> object:
        return app.tasks[discover.name].apply((run,), throw=True).result

    return HyperNodeController(cluster, watches, writer, lease, configmap, run_task).run
