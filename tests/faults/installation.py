"""The product as it runs in production, with gangs arriving all along, and what must hold after a fault."""

import asyncio
import itertools
import json
import re
import signal
import threading
import time
from collections import Counter
from contextlib import ExitStack, contextmanager, suppress
from datetime import datetime

import requests

from tests.faults import invariants
from tests.faults.proxy import Proxy
from tests.support import servers
from tests.support.cluster import running
from tests.support.product import Product
from tests.web.manifests import eventually, job, queue
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.port import Change, Listing
from volcano_core.cluster.processes import free_ports
from volcano_core.cluster.simulated_nodes import SimulatedNodes, node_manifest
from volcano_core.objects.kinds import POD
from volcano_core.runtime.lease import SCHEDULER_LEASE

PROCESSES = {
    "decider-a": "scheduler,controllers,hypernode",
    "decider-b": "scheduler,controllers,hypernode",
    "web-a": "web",
    "web-b": "web",
    "projector": "projector",
    "tasks-a": "tasks",
    "tasks-b": "tasks,projector",
    "beat": "beat",
}
DECIDERS, WEBS = ("decider-a", "decider-b"), ("web-a", "web-b")
PLATFORM = [name for name in PROCESSES if name not in DECIDERS]
# The stream's gangs end by themselves, so their pods say exactly what they have used. A test's own are held.
STREAM, HELD = "stream", "held"
BATCH, SCHEDULING = "/apis/batch.volcano.sh/v1alpha1", "/apis/scheduling.volcano.sh/v1beta1"
PATIENCE = 90


class Installation:
    def __init__(self, stack: ExitStack):
        self.plane = stack.enter_context(servers.temporary_control_plane())
        self.database = stack.enter_context(servers.postgres_server())
        [self._redis_port] = free_ports(1)
        self.redis = stack.enter_context(ExitStack())
        self.start_redis()
        self._kubectl = stack.enter_context(requests.Session())
        self._kubectl.headers["Authorization"] = f"Bearer {self.plane.token}"
        self.proxy = Proxy(self.plane)
        self.nodes = []
        self.overbooked = set()  # At any moment, as the API server's own watch told it.
        self.acknowledged = []
        self.answers = Counter()  # To the stream's submissions, by status.
        self._submitting = threading.Lock()
        stack.enter_context(self._surroundings())
        for name in ("gpu-1", "gpu-2"):
            self.add_node(name, gpus=3, pool=STREAM)

        settings = {
            "DATABASE_URL": self.database.url,
            "REDIS_URL": self.redis_url,
            "SECRET_KEY": "shared" * 9,
        }
        self.processes = {}
        for name, components in PROCESSES.items():
            self.processes[name] = process = Product(
                f"--kubeconfig={self.proxy.kubeconfig(name)}",
                f"--components={components}",
                "--leader-elect-lease-duration=4s",
                env={f"VOLCANO_WEB_{key}": value for key, value in settings.items()},
            )
            stack.callback(process.close)
        self.start(*PROCESSES)
        stack.callback(self.kill, *PROCESSES)
        self.wait_until_ready()
        self._sign_in()
        for name in (STREAM, HELD):
            self.api("queues/", queue(name))
            self.api("tenants/", {"name": name, "namespaces": [name], "queues": [name]})
        stack.enter_context(self._stream())

    def start_redis(self):
        self.redis_url = self.redis.enter_context(servers.redis_server(self._redis_port))

    def start(self, *names):
        for name in names:
            self.processes[name].start(wait=False)

    def wait_until_ready(self):
        for process in self.processes.values():
            if process.server.process.returncode != -signal.SIGKILL:
                process.wait_until_ready()

    def signal(self, name, number):
        self.processes[name].server.process.send_signal(number)

    def kill(self, *names):
        for name in names:
            self.signal(name, signal.SIGKILL)
            self.processes[name].server.stop()

    def leader_and_standby(self):
        """Of the scheduler."""
        held = f'volcano_web_lease_held{{lease="{SCHEDULER_LEASE}"}}'
        [leader] = until(lambda: [name for name in DECIDERS if self.metric(name, held)])
        return sorted(DECIDERS, key=lambda name: name != leader)

    def wait_until_it_leads_all(self, name):
        until(lambda: self.metric(name, "volcano_web_lease_held") == len(PROCESSES[name].split(",")))

    def metric(self, name, series):
        lines = requests.get(f"{self.processes[name].url}/metrics", timeout=30).text.splitlines()
        return sum(float(line.split()[-1]) for line in lines if line.startswith(series))

    def call(self, path, body=None, method=None, *, web="web-a", **headers):
        return requests.request(
            method or ("GET" if body is None else "POST"),
            f"{self.processes[web].url}/api/v1/{path}",
            json=body,
            headers={"Authorization": f"Bearer {self.token}", **headers},
            timeout=30,
        )

    def api(self, path, body=None, method=None, **options):
        response = self.call(path, body, method, **options)
        assert response.ok, (path, response.text)
        return response.json() if response.content else None

    def add_node(self, name, *, gpus, pool):
        self.nodes.append(node_manifest(name, cpu=32, memory="64Gi", gpus=gpus, labels={"pool": pool}))
        self.plane.send("POST", "/api/v1/nodes", self.nodes[-1])

    def hold(self, name, replicas, pool=None, queue=HELD, **spec):
        """Makes a gang that runs until it is stopped, as `kubectl` would."""
        manifest = job(name, queue, replicas=replicas, pod={"nodeSelector": {"pool": pool or name}}, **spec)
        self.plane.send("POST", f"{BATCH}/namespaces/{HELD}/jobs", manifest)

    def held_job(self, name):
        return self._get(f"{BATCH}/namespaces/{HELD}/jobs/{name}")

    def pods_of(self, name):
        return self.items(f"/api/v1/namespaces/{HELD}/pods?labelSelector=volcano.sh/job-name={name}")

    def places(self, name):
        return sorted(filter(None, (pod["spec"].get("nodeName") for pod in self.pods_of(name))))

    def wait_for_phase(self, name, phase="Running"):
        until(lambda: _phase(self.held_job(name)) == phase)

    def items(self, path):
        return self._get(path)["items"]

    def _get(self, path):
        """Over a connection that is kept, since tests ask often."""
        return self._kubectl.get(self.plane.url + path, verify=self.plane.certificate, timeout=60).json()

    def gpu_seconds(self, **filters):
        query = "&".join(f"{key}={value}" for key, value in filters.items())
        return round(sum(row["gpuHours"] for row in self.api(f"reports/usage/?{query}")["results"]) * 3600)

    def check(self):
        """Stops the stream, and waits until nothing is amiss."""
        self.wait_until_ready()
        with self._submitting:
            deadline = time.monotonic() + PATIENCE
            while (complaints := self._complaints()) and time.monotonic() < deadline and not self.overbooked:
                time.sleep(0.4)
        assert not (self.overbooked or complaints), "\n".join([*self.overbooked, *complaints])
        for name, process in self.processes.items():
            assert "Traceback" not in process.output, f"{name}:\n{process.output}"

    def _complaints(self):
        jobs = self.items(f"{BATCH}/jobs")
        stream = {each["metadata"]["name"]: each for each in jobs if each["metadata"]["namespace"] == STREAM}
        if unfinished := [f"{name} is {_phase(each)}" for name, each in stream.items() if not _done(each)]:
            return unfinished
        pods = self.items("/api/v1/pods")
        complaints = invariants.split_gangs(self.items(f"{SCHEDULING}/podgroups"), pods)
        complaints += [f"{name} was acknowledged, and is lost" for name in set(self.acknowledged) - {*stream}]

        replies = [self.call(path) for path in ("audit/?kind=Job&limit=1000", "jobs/?limit=1000", "queues/")]
        if failed := [reply.text for reply in replies if not reply.ok]:
            return failed
        entries, *shown = (reply.json()["results"] for reply in replies)
        audited = {entry["name"] for entry in entries if entry["action"] == "create"}
        complaints += [f"{name} is not in the audit log" for name in stream.keys() - audited]

        stored = _versions([*jobs, *self.items(f"{SCHEDULING}/queues")])
        complaints += [
            f"the read model differs in {each}" for each in stored ^ _versions(itertools.chain(*shown))
        ]

        used = sum(_seconds(pod) for pod in pods if pod["metadata"]["namespace"] == STREAM)
        if (booked := self.gpu_seconds(namespace=STREAM)) != used:
            complaints.append(f"{booked} GPU-seconds are booked, and {used} were used")
        return complaints

    def _sign_in(self):
        web = self.processes["web-a"]
        link = re.search(r"http://\S+/accounts/link/\S+", web.output)[0]
        self.browser = requests.Session()
        self.browser.post(link, {"csrfmiddlewaretoken": self.browser.get(link).cookies["csrftoken"]})
        self.browser.headers["X-CSRFToken"] = self.browser.cookies["csrftoken"]
        self.token = self.browser.post(f"{web.url}/api/v1/tokens/", json={"name": "stream"}).json()["token"]

    @contextmanager
    def _stream(self):
        stopping = threading.Event()

        def submit():
            for number, web in zip(itertools.count(), itertools.cycle(WEBS)):
                if stopping.wait(1.5):
                    return
                pod = {"nodeSelector": {"pool": STREAM}}
                gang = job(f"gang{number}", STREAM, replicas=2, command="sleep 1", pod=pod)
                with self._submitting, suppress(requests.RequestException):
                    status = self.call(f"namespaces/{STREAM}/jobs/", gang, web=web).status_code
                    self.answers[status] += 1
                    if status == 201:
                        self.acknowledged.append(f"gang{number}")

        thread = threading.Thread(target=submit)
        thread.start()
        try:
            yield
        finally:
            stopping.set()
            thread.join()

    @contextmanager
    def _surroundings(self):
        """The proxy, the kubelets and a witness, on one thread."""
        started, stopping = threading.Event(), threading.Event()

        async def run():
            cluster = KubernetesCluster(self.plane.kubeconfig)
            kubelets = SimulatedNodes(cluster, start_seconds=0.05, stop_seconds=0.05)
            async with self.proxy.serving(), running(kubelets.run()), running(self._witness(cluster)):
                started.set()
                await asyncio.to_thread(stopping.wait)
            await cluster.close()

        thread = threading.Thread(target=asyncio.run, args=(run(),))
        thread.start()
        try:
            assert started.wait(PATIENCE)
            yield
        finally:
            stopping.set()
            thread.join()

    async def _witness(self, cluster):
        holders = {}
        async for batch in cluster.watch(POD):
            if isinstance(batch, Listing):
                holders, batch = {}, map(Change, batch.objects)
            for change in batch:
                pod = json.loads(change.object)
                holders[pod["metadata"]["uid"]] = pod
                if change.deleted or not invariants.holds_room(pod):
                    del holders[pod["metadata"]["uid"]]
                self.overbooked.update(invariants.overfilled_nodes(self.nodes, holders.values()))


def until(probe):
    def paced():
        return probe() or time.sleep(0.1)

    return eventually(paced, PATIENCE)


def seconds_between(earlier, later):
    return int((datetime.fromisoformat(later) - datetime.fromisoformat(earlier)).total_seconds())


def _phase(manifest):
    return manifest.get("status", {}).get("state", {}).get("phase")


def _done(manifest):
    return _phase(manifest) == "Completed"


def _versions(objects):
    return {tuple(each["metadata"][key] for key in ("name", "uid", "resourceVersion")) for each in objects}


def _seconds(pod):
    [bound] = (each for each in pod["status"]["conditions"] if each["type"] == "PodScheduled")
    ended = pod["status"]["containerStatuses"][0]["state"]["terminated"]["finishedAt"]
    return seconds_between(bound["lastTransitionTime"], ended)
