"""What goes on during the soak: jobs come and go, people watch, and all of it is sampled."""

import asyncio
import random
import time
from collections import Counter
from collections.abc import Iterable
from contextlib import AsyncExitStack
from itertools import count
from typing import Any

import aiohttp
import psutil
import redis
from playwright.async_api import CDPSession, async_playwright
from prometheus_client.parser import text_string_to_metric_families

from benchmarks import manifests
from benchmarks.console.population import SHARED
from benchmarks.console.sockets import told
from benchmarks.soak.series import Measure, Series
from benchmarks.soak.site import Site
from benchmarks.trial import TrialError
from tests.support.browser import chromium_path
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.simulated_nodes import SimulatedNodes
from volcano_core.objects.kinds import JOB, POD

JOBS_A_SECOND = 1.5
PAGES = ("/", "/jobs", "/queues")
SOCKETS = 20
_SAMPLE_SECONDS = 5
_HEAP_SECONDS = 20
_DRAIN_SECONDS = 120


class Churn:
    def __init__(self, site: Site, seconds: float) -> None:
        self._site = site
        self._seconds = seconds
        self.submitted: dict[str, float] = {}

    async def run(self, sign_in_link: str) -> Series:
        site = self._site
        async with AsyncExitStack() as stack:
            cluster = KubernetesCluster(site.control_plane.kubeconfig)
            stack.push_async_callback(cluster.close)
            stack.callback(asyncio.create_task(SimulatedNodes(cluster, heartbeats=True).run()).cancel)
            self._http = await stack.enter_async_context(aiohttp.ClientSession(raise_for_status=True))
            pages = await self._open_pages(stack, sign_in_link)
            sockets = [await stack.enter_async_context(self._socket(number)) for number in range(SOCKETS)]
            self._series = Series(self._seconds)
            async with asyncio.TaskGroup() as group:
                loops = (self._submit(), self._change(sockets), self._sample(), self._sample_heaps(pages))
                tasks = [group.create_task(each) for each in loops]
                await asyncio.sleep(self._seconds)
                for task in tasks:
                    task.cancel()
            await self._drain()
        binds = site.observer.bind_times()
        for job, at in self.submitted.items():
            if (bound := binds.get(f"{job}-worker-0")) is None:
                raise TrialError(f"{job} never ran")
            self._series.add(Measure.LAG, "submission to bound", 1000 * (bound - at), at)
        return self._series

    async def _open_pages(self, stack: AsyncExitStack, sign_in_link: str) -> dict[str, CDPSession]:
        playwright = await stack.enter_async_context(async_playwright())
        browser = await playwright.chromium.launch(executable_path=chromium_path())
        stack.push_async_callback(browser.close)
        context = await browser.new_context(
            base_url=self._site.web.url, viewport={"width": 1440, "height": 900}
        )
        context.set_default_timeout(120_000)
        pages = {path: await context.new_page() for path in PAGES}
        await pages["/"].goto(sign_in_link)
        await pages["/"].get_by_role("button", name="Sign in as").click()
        await pages["/"].wait_for_url(f"{self._site.web.url}/")
        for path, page in pages.items():
            async with page.expect_websocket():
                await page.goto(path)
        return {path: await context.new_cdp_session(page) for path, page in pages.items()}

    def _socket(self, number: int) -> Any:
        token = self._site.member if number % 2 else self._site.administrator
        return self._http.ws_connect(f"{self._site.web.url}/ws/v1/live/", headers=_bearer(token))

    async def _send(self, method: str, path: str, body: object, token: str) -> None:
        url = f"{self._site.web.url}/api/v1/{path}"
        async with self._http.request(method, url, json=body, headers=_bearer(token)):
            pass

    async def _submit(self) -> None:
        choose, started = random.Random(1), time.time()
        for number in count():
            await asyncio.sleep(started + number / JOBS_A_SECOND - time.time())
            name, spec = f"job-{number}", manifests.pod_spec(manifests.resources(2_000, 4_096, gpus=1))
            script = f"echo {name}; sleep {choose.randint(5, 20)}; exit {int(choose.random() < 0.1)}"
            spec["containers"][0]["command"] = ["sh", "-c", script]
            job = manifests.job(name, choose.choice((1, 1, 2, 4)), spec, SHARED, ttlSecondsAfterFinished=5)
            at = time.time()
            await self._send("POST", f"namespaces/{manifests.NAMESPACE}/jobs/", job, self._site.member)
            self.submitted[name] = at

    async def _change(self, sockets: Iterable[aiohttp.ClientWebSocketResponse]) -> None:
        async def reweigh(weight: int) -> float:
            await asyncio.sleep(_SAMPLE_SECONDS)
            at, body = time.time(), {"spec": {"weight": weight}}
            await self._send("PATCH", f"queues/{SHARED}/", body, self._site.administrator)
            return at

        for weight in count(2):  # The sockets are read all the while, or they would miss the server's pings.
            hearing = asyncio.gather(*(told(socket, weight) for socket in sockets))
            at, _ = await asyncio.gather(reweigh(weight), hearing)
            self._series.add(Measure.LAG, "change to the last socket", 1000 * (time.time() - at))

    async def _sample(self) -> None:
        with redis.Redis.from_url(self._site.redis_url) as broker:
            while True:
                waiting: Counter[str] = Counter()
                for name, product in self._site.processes.items():
                    product.server.check_running()
                    resident = psutil.Process(product.server.process.pid).memory_info().rss
                    self._series.add(Measure.MEMORY, name, resident / 1e6)
                    waiting.update(await self._backlogs(product.url))
                answers: Any = broker.pipeline().llen("celery").client_list().execute()
                waiting["Celery tasks"] = answers[0]
                waiting["channel messages"] = sum(int(client["oll"]) for client in answers[1])
                waiting["Jobs in the cluster"] = self._site.observer.stored(JOB)
                for name, length in waiting.items():
                    self._series.add(Measure.QUEUE, name, length)
                await asyncio.sleep(_SAMPLE_SECONDS)

    async def _backlogs(self, url: str) -> dict[str, int]:
        async with self._http.get(f"{url}/metrics") as response:
            lines = [
                each for each in (await response.text()).splitlines() if each.startswith("volcano_web_b")
            ]
        families = text_string_to_metric_families("\n".join(lines))
        return {each.labels["work"]: int(each.value) for family in families for each in family.samples}

    async def _sample_heaps(self, pages: dict[str, CDPSession]) -> None:
        while True:
            for path, page in pages.items():
                await page.send("HeapProfiler.collectGarbage")
                used = (await page.send("Runtime.getHeapUsage"))["usedSize"]
                self._series.add(Measure.HEAP, f"heap of the page {path}", used / 1e6)
            await asyncio.sleep(min(_HEAP_SECONDS, self._seconds / 10))

    async def _drain(self) -> None:
        deadline = time.time() + _DRAIN_SECONDS
        while left := sum(map(self._site.observer.stored, (JOB, POD))):
            if time.time() > deadline:
                raise TrialError(
                    f"{left} Jobs and pods were left {_DRAIN_SECONDS} s after the last submission"
                )
            await asyncio.sleep(1)


def _bearer(token: str) -> dict[str, str]:
    return {"Authorization": f"Bearer {token}"}
