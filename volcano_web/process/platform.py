"""The components that need Django and the database: web, projector and tasks."""

import asyncio
import logging
import time
from contextlib import suppress

from apps.common.gateway import Gateway, connect, gateway
from apps.common.projector import Projector
from apps.jobs.recorder import Recorder
from apps.reports.accountant import Accountant
from volcano_core.cluster.port import Cluster
from volcano_core.objects.kinds import JOB, JOB_MAKERS, NAMESPACE_QUEUE, QUEUE
from volcano_core.runtime.insight import Insight
from volcano_core.runtime.startup import StartupError
from volcano_core.runtime.watches import Watches
from volcano_web.process.endpoints import Endpoints
from volcano_web.process.logs import announce, is_collected
from volcano_web.process.options import Options
from volcano_web.process.server import Keep

logger = logging.getLogger(__name__)

_HEAD_START_SECONDS = 5
_RETRY_SECONDS = 2


class Platform:
    """Subscribes to the watches at once. Django is loaded later and off the loop, while scheduling runs."""

    def __init__(self, options: Options, cluster: Cluster, watches: Watches, insight: Insight) -> None:
        self._options = options
        self._cluster = cluster
        self._watches = watches
        self._insight = insight
        self._utc_offset = time.localtime().tm_gmtoff  # Django will set the process's zone to UTC.
        self._projector = None
        if "projector" in options.components:
            self._projector = Projector(cluster, watches, (QUEUE, NAMESPACE_QUEUE, JOB, *JOB_MAKERS))
            self._recorder = Recorder(cluster, watches)
            self._accountant = Accountant(
                cluster, watches, options.gpu_model_label, options.agent_scheduler_name, options.default_queue
            )
        if "web" in options.components:
            connect(
                Gateway(
                    cluster,
                    watches,
                    insight,
                    sandbox=options.sandbox,
                    scheduler_names=options.scheduler_names,
                    default_queue=options.default_queue,
                    gpu_model_label=options.gpu_model_label,
                    scheduler_conf=options.scheduler_conf,
                    scheduler_configmap=options.scheduler_configmap,
                    controller_configmap=options.controller_configmap,
                )
            )

    async def start(self, endpoints: Endpoints, url: str, keep: Keep) -> None:
        components = self._options.components
        if "scheduler" in components:
            with suppress(TimeoutError):  # Importing Django would compete with decoding the first list.
                await asyncio.wait_for(self._watches.caught_up.wait(), _HEAD_START_SECONDS)
        await asyncio.to_thread(self._load_django)

        from volcano_web.process.stores import Stores

        endpoints.collectors.append(Stores())
        await self._prepare_database()

        from apps.common import hints
        from apps.common.database import hold_open, off_loop
        from apps.jobs.models import Job, JobMaker
        from apps.queues import policy_history
        from apps.queues.models import Queue
        from apps.reports.history import keep_sampling
        from apps.tenants.authentication import is_administrator
        from apps.tenants.mirror import keep_mirrored
        from apps.tenants.sign_in import first_administrator_link

        await keep(hold_open())
        await keep(hints.deliver())
        endpoints.is_administrator = off_loop(is_administrator)
        if self._projector:
            makers = dict.fromkeys(JOB_MAKERS, JobMaker)
            await keep(self._projector.run({QUEUE: Queue, NAMESPACE_QUEUE: Queue, JOB: Job, **makers}))
            await keep(self._recorder.run())
            await self._projector.caught_up.wait()
            if not self._options.scheduler_conf:
                await keep(policy_history.follow(self._cluster, self._options.scheduler_configmap))
            await keep(self._accountant.run())
            await keep(keep_sampling(self._insight))
        if "tasks" in components:
            from volcano_web.process.worker import run_worker

            await keep(run_worker())
        if "web" in components:
            from volcano_web.asgi import application

            await self._watches.caught_up.wait()  # Admission reads the queues from there.
            endpoints.web = application
            await keep(keep_mirrored(gateway().cluster))
            if link := await off_loop(first_administrator_link)(url):
                if is_collected():  # Whoever can search the logs would become the administrator.
                    announce("To sign in as the first administrator: volcano-web sign-in-link admin --admin")
                else:
                    announce(f"Sign in as the first administrator (this link works once): {link}")
        if self._projector and self._options.examples:  # Last, so that the first page does not wait for it.
            from volcano_web.process.examples import records

            await keep(records.keep(self._utc_offset))

    def _load_django(self) -> None:
        import django

        try:
            django.setup()
        except ValueError as error:
            raise StartupError(f"a VOLCANO_WEB_ setting is wrong: {error}") from error
        if "web" in self._options.components:
            # Now, so that neither the loop nor the first request pays for the imports.
            import volcano_web.asgi
            import volcano_web.urls  # noqa: F401

    async def _prepare_database(self) -> None:
        from django.db import OperationalError

        from apps.common.database import migrate, off_loop

        while True:
            try:
                await off_loop(migrate)()
                break
            except OperationalError as error:
                logger.warning("Waiting for the database: %s", error)
                await asyncio.sleep(_RETRY_SECONDS)
        if self._options.examples:
            from volcano_web.process.examples.records import create_tenants

            await off_loop(create_tenants)()
        elif not self._options.sandbox:
            from volcano_web.process.examples.removal import forget_examples

            await off_loop(forget_examples)()
