from math import inf

import pytest

from tests.support.cluster import create, create_pod, eventually, read, running
from volcano_core.cluster.simulated_commands import PROGRAM_SECONDS, Behaviour, behaviour
from volcano_core.cluster.simulated_nodes import SimulatedNodes, node_manifest
from volcano_core.objects.kinds import NODE, POD
from volcano_core.objects.writes import Create, Delete, Patch

SCRIPTS = {
    "sleep 10": Behaviour(10),
    "sleep 1.5m": Behaviour(90),
    "sleep infinity": Behaviour(inf),
    "sleep soon": Behaviour(0, 1),
    "echo 'a; exit 3'": Behaviour(),
    "echo a; sleep 3s && exit 4": Behaviour(3, 4),
    "sleep 1 # a comment\nsleep 2\n": Behaviour(3),
    "sleep 1 &&\n  sleep 2": Behaviour(3),
    "exit 1; sleep 5": Behaviour(0, 1),
    "false && sleep 5": Behaviour(0, 1),
    "false || sleep 5": Behaviour(5),
    "sleep 10s && python train.py": Behaviour(10, 127),
    "sh missing.sh": Behaviour(0, 127),
    "sh /mounted/run.sh": Behaviour(PROGRAM_SECONDS),
    "wget model": Behaviour(PROGRAM_SECONDS),
    "apk add python3 && python3 train.py": Behaviour(2 * PROGRAM_SECONDS),
    "trap '' TERM; sleep 999999": Behaviour(999999, 0, ignores_termination=True),
    "mkdir -p /var/run/sshd; /usr/sbin/sshd -D;": Behaviour(inf),
    "ray start --head --block": Behaviour(inf),
    "while true; do sleep 1; done": Behaviour(inf),
    "echo 'open": Behaviour(0, 2),
}


@pytest.mark.parametrize(("script", "expected"), SCRIPTS.items(), ids=SCRIPTS.keys())
def test_scripts(script, expected):
    assert behaviour("busybox", ("/bin/sh", "-c", script)) == expected


@pytest.mark.parametrize(
    ("image", "command", "seconds"),
    [
        ("nginx:1.27", (), inf),
        ("registry.example:5000/library/busybox:1.36", (), 0),
        ("busybox", ("sleep", "7s"), 7),
        ("pytorch", ("python", "train.py"), PROGRAM_SECONDS),
        ("pytorch", ("torchrun", "--nnodes=2", "train.py"), PROGRAM_SECONDS),
        ("pytorch", ("torchrun", "--no_python", "sh", "-ec", "sleep 600"), 600),
        ("ray", ("sh", "-ec", 'ray start --head\nexec sh -ec "$1"\n', "sh", "sleep 600"), 600),
        ("ray", ("sh", "-ec", 'exec sh -ec "$2"', "sh", "sleep 600"), PROGRAM_SECONDS),
    ],
)
def test_plain_commands(image, command, seconds):
    assert behaviour(image, command) == Behaviour(seconds)


class Bench:
    """A namespace with one simulated node of the same name."""

    def __init__(self, cluster, name):
        self.cluster, self.name = cluster, name

    def simulating(self):
        return running(SimulatedNodes(self.cluster, start_seconds=0, stop_seconds=0).run())

    async def start(self, pod, script, **spec):
        spec = {"nodeName": self.name, "restartPolicy": "Never", **spec}
        await create_pod(self.cluster, self.name, pod, container={"command": ["sh", "-c", script]}, **spec)

    async def pod(self, name):
        return await read(self.cluster, POD, self.name, name)

    async def status_once(self, name, condition):
        async def check():
            status = (await self.pod(name))["status"]
            return "containerStatuses" in status and condition(status) and status

        return await eventually(check)

    async def reaches(self, name, phase):
        return await self.status_once(name, lambda status: status["phase"] == phase)

    async def goes(self, name):
        async def check():
            return await self.pod(name) is None

        await eventually(check)


@pytest.fixture
async def bench(cluster, namespace):
    await cluster.apply(Create(NODE, node_manifest(namespace, cpu=8, memory="32Gi", gpus=8, model="A100")))
    yield Bench(cluster, namespace)
    await cluster.apply(Delete(NODE, "", namespace))


@pytest.mark.parametrize(
    ("script", "policy", "phase", "code"),
    [
        ("sleep 0.1", "Never", "Succeeded", 0),
        ("exit 3", "Never", "Failed", 3),
        ("true", "OnFailure", "Succeeded", 0),
    ],
)
async def test_a_pod_ends_as_its_command_does(bench, script, policy, phase, code):
    async with bench.simulating():
        await bench.start(
            "a", script, restartPolicy=policy, initContainers=[{"name": "i", "image": "busybox"}]
        )
        status = await bench.reaches("a", phase)
    assert status["containerStatuses"][0]["state"]["terminated"]["exitCode"] == code
    assert {c["type"]: c["status"] for c in status["conditions"]}["Ready"] == "False"


@pytest.mark.parametrize(("script", "policy"), [("exit 3", "OnFailure"), ("true", "Always")])
async def test_containers_restart_in_place(bench, script, policy):
    async with bench.simulating():
        await bench.start("a", script, restartPolicy=policy)
        status = await bench.status_once(
            "a", lambda status: status["containerStatuses"][0]["restartCount"] >= 2
        )
    assert status["phase"] == "Running"


async def test_a_pod_runs_until_its_last_container_ends(bench):
    containers = [{"name": "brief", "image": "busybox"}, {"name": "server", "image": "nginx"}]
    async with bench.simulating():
        await create(
            bench.cluster,
            POD,
            bench.name,
            "a",
            spec={"containers": containers, "nodeName": bench.name, "restartPolicy": "Never"},
        )
        status = await bench.status_once("a", lambda s: "terminated" in s["containerStatuses"][0]["state"])
    assert (status["phase"], status["containerStatuses"][1]["ready"]) == ("Running", True)


async def test_deletion_is_finished_unless_the_pod_holds_out(bench):
    async with bench.simulating():
        await bench.start("stubborn", "trap '' TERM; sleep 9999", terminationGracePeriodSeconds=300)
        await bench.start("obliging", "sleep 9999", terminationGracePeriodSeconds=300)
        for name in ("stubborn", "obliging"):
            await bench.reaches(name, "Running")
            await bench.cluster.apply(Delete(POD, bench.name, name))
        await bench.goes("obliging")
        assert (await bench.pod("stubborn"))["status"]["phase"] == "Running"
        await bench.cluster.apply(Delete(POD, bench.name, "stubborn", grace_seconds=1))
        await bench.goes("stubborn")


async def test_running_pods_resume_from_their_start_time(bench):
    async with bench.simulating():
        await bench.start("overdue", "sleep 3600")
        await bench.start("recent", "sleep 3600")
        await bench.reaches("overdue", "Running")
        recent = await bench.reaches("recent", "Running")
    long_ago = {"name": "main", "state": {"running": {"startedAt": "2020-01-01T00:00:00Z"}}}
    body = {"status": {"containerStatuses": [long_ago]}}
    await bench.cluster.apply(Patch(POD, bench.name, "overdue", body, status=True))
    async with bench.simulating():
        status = await bench.reaches("overdue", "Succeeded")
    assert status["containerStatuses"][0]["state"]["terminated"]["finishedAt"] == "2020-01-01T01:00:00Z"
    assert (await bench.pod("recent"))["status"] == recent


async def test_other_nodes_are_left_alone_until_they_are_marked(bench):
    other = f"{bench.name}-real"
    taints = [{"key": "node.kubernetes.io/not-ready", "effect": "NoSchedule"}]
    await create(bench.cluster, NODE, "", other, spec={"taints": taints})
    async with bench.simulating():
        await bench.start("elsewhere", "true", nodeName=other)
        await bench.start("here", "true")
        await bench.reaches("here", "Succeeded")
        assert (await bench.pod("elsewhere"))["status"]["phase"] == "Pending"
        marked = {"metadata": {"labels": {"volcano.sh/simulated": "true"}}}
        await bench.cluster.apply(Patch(NODE, "", other, marked))
        await bench.reaches("elsewhere", "Succeeded")
    assert not (await read(bench.cluster, NODE, "", other))["spec"].get("taints")
    await bench.cluster.apply(Delete(NODE, "", other))
