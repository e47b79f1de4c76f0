"""The Django side in the test's own process, with its event loop on another thread."""

import asyncio
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import AsyncExitStack, ExitStack, contextmanager
from unittest import mock

from django.test import Client

from apps.common import database, hints
from apps.common.gateway import Gateway, connect
from apps.common.projector import Projector
from apps.jobs.models import Job, JobMaker
from apps.queues.models import Queue
from apps.tenants.authentication import issue_token
from apps.tenants.models import Role, Tenant
from apps.tenants.users import ensure_user
from tests.web.manifests import eventually, queue
from volcano_core.cluster.port import ClusterError
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.objects.kinds import JOB, JOB_MAKERS, NAMESPACE, NAMESPACE_QUEUE, QUEUE
from volcano_core.objects.previews import Effect
from volcano_core.objects.questions import WhatIf
from volcano_core.objects.writes import Create
from volcano_core.runtime.startup import ensure_defaults
from volcano_core.runtime.watches import Watches
from volcano_web.asgi import application
from volcano_web.process.endpoints import Endpoints
from volcano_web.process.server import listen, local_url, serving


@contextmanager
def background_loop():
    """Yields `run(coroutine)`, which runs it on an event loop in another thread."""
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)

    def run(coroutine, wait=True):
        future = asyncio.run_coroutine_threadsafe(coroutine, loop)
        return future.result(30) if wait else future

    async def finish():
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await loop.shutdown_default_executor()

    thread.start()
    try:
        yield run
    finally:
        run(finish())
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


class Scheduler:
    current_report = None
    explanation = None
    effect = Effect()

    async def report(self):
        return self.current_report

    async def explain(self, namespace, group):
        return self.explanation

    async def ask(self, question):
        if isinstance(question, WhatIf) and len(question.proposal.jobs) == len(self.effect.forecasts):
            return self.effect
        return None


class Cluster(SandboxCluster):
    down = False
    before_write = None  # Called once, ahead of the next write.

    async def apply(self, write):
        if self.down:
            raise ClusterError(0, "NoAnswer", "connection refused")
        interference, self.before_write = self.before_write, None
        if interference:
            await interference()
        return await super().apply(write)


class Caller:
    """`caller.get("jobs/")`. A body is sent as JSON, unless it is text or bytes already."""

    def __init__(self, token):
        self.token = token
        self._client = Client(headers={"Authorization": f"Bearer {token}"} if token else {})

    def request(self, method, path, body=None, content_type="application/json"):
        data = body if isinstance(body, str | bytes) else "" if body is None else json.dumps(body)
        url = path if path.startswith("http") else f"/api/v1/{path}"
        return self._client.generic(method, url, data, content_type)

    def get(self, path):
        return self.request("GET", path)

    def post(self, path, body=None, **options):
        return self.request("POST", path, body, **options)

    def patch(self, path, body):
        return self.request("PATCH", path, body, "application/merge-patch+json")

    def delete(self, path):
        return self.request("DELETE", path)

    def results(self, path):
        response = self.get(path)
        assert response.status_code == 200, response.content
        return response.json()["results"]

    def names(self, path):
        return [manifest["metadata"]["name"] for manifest in self.results(path)]


class World:
    def __enter__(self):
        self.cluster = Cluster()
        self.scheduler = Scheduler()
        self._callers = {}
        self._tasks = []
        self._servers = AsyncExitStack()
        with ExitStack() as stack:
            stack.callback(connect, None)
            # Threads of its own, so that no write is still under way when the next test starts.
            threads = stack.enter_context(ThreadPoolExecutor(4))
            stack.enter_context(mock.patch.object(database, "threads", threads))
            self.run = stack.enter_context(background_loop())
            stack.callback(lambda: self.run(self._servers.aclose()))
            self.run(self._start())
            self.start_projector()
            self._cleanup = stack.pop_all()
        return self

    def __exit__(self, *_):
        self._cleanup.close()

    async def _start(self):
        await ensure_defaults(self.cluster)
        watches = Watches(self.cluster)
        options = {"sandbox": True, "scheduler_names": ("volcano",), "default_queue": "default"}
        connect(Gateway(self.cluster, watches, self.scheduler, **options))
        self._tasks = [asyncio.create_task(watches.run()), asyncio.create_task(hints.deliver())]
        await watches.caught_up.wait()

    def start_projector(self):
        async def start():
            watches = Watches(self.cluster)
            models = {QUEUE: Queue, NAMESPACE_QUEUE: Queue, JOB: Job} | dict.fromkeys(JOB_MAKERS, JobMaker)
            projector = Projector(self.cluster, watches, list(models))
            self._projecting = [asyncio.create_task(work) for work in (watches.run(), projector.run(models))]
            await projector.caught_up.wait()

        self.run(start())

    def stop_projector(self):
        async def stop():
            for task in self._projecting:
                task.cancel()
            await asyncio.wait(self._projecting)

        self.run(stop())

    def serve(self):
        """Starts a real server, and returns its URL."""

        async def start():
            self.endpoints = Endpoints(serves_web=True)
            self.endpoints.web = application
            listener = self._servers.enter_context(listen("127.0.0.1", 0))
            await self._servers.enter_async_context(serving(self.endpoints, listener))
            return local_url(listener)

        return self.run(start())

    def kubectl(self, write):
        """A write that does not go through the API."""
        return json.loads(self.run(self.cluster.apply(write)) or "null")

    def create(self, kind, manifest, namespace=None):
        where = {"namespace": namespace} if namespace else {}
        return self.kubectl(Create(kind, manifest | {"metadata": manifest["metadata"] | where}))

    def stored(self, kind, namespace, name):
        return json.loads(self.run(self.cluster.get(kind, namespace, name)))

    def projected(self, model, manifest):
        about = manifest["metadata"]
        rows = model.objects.filter(uid=about["uid"], resource_version__gte=about["resourceVersion"])
        return eventually(lambda: rows.all().first())

    def add_queue(self, name, **spec):
        response = self.admin.post("queues/", queue(name, **spec))
        assert response.status_code == 201, response.content

    def add_tenant(self, name, **fields):
        """With a namespace of its name, and the users NAME-viewer, NAME-member and NAME-manager."""
        self.create(NAMESPACE, {"metadata": {"name": name}})
        tenant = Tenant.objects.create(name=name, **fields)
        tenant.owned_namespaces.create(name=name)
        for role in Role.values:
            tenant.members.create(user=ensure_user(f"{name}-{role}"), role=role)

    def __getitem__(self, username):
        if username not in self._callers:
            user = ensure_user(username, admin=username == "admin")
            self._callers[username] = Caller(issue_token(user, 1, by=username)[1])
        return self._callers[username]

    @property
    def admin(self):
        return self["admin"]
