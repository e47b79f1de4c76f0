"""The agent's reads and writes, on folders laid out as cgroups."""

import itertools
import json
import subprocess
import sys

import msgspec
import pytest

from tests.colocation.hosts import Tree
from volcano_core.colocation.cgroups import Layout
from volcano_core.colocation.pod_cgroups import plan_cap, plan_pod
from volcano_core.colocation.pressure import Usage
from volcano_core.colocation.settings import AgentOptions, Feature, Policy, Settings
from volcano_core.colocation.views import Pod
from volcano_core.runtime.agent.host import Host
from volcano_web.commands import agent

GI = 2**30
CPU, MEMORY = "kubernetes.io/batch-cpu", "kubernetes.io/batch-memory"
UID = "0a-1b"
BURST = {"volcano.sh/enable-quota-burst": "true"}
RATIOS = {"volcano.sh/colocation-config": json.dumps({"memoryQos": {"highRatio": 50, "lowRatio": 25}})}


@pytest.fixture(params=list(itertools.product((1, 2), ("systemd", "cgroupfs"))), ids=str)
def tree(request, tmp_path):
    return Tree(tmp_path, *request.param, open_euler=True)


def sized(name, amounts):
    return {"name": name, "resources": {"requests": amounts, "limits": amounts}}


def pod(main, sidecar, annotations, qos="BestEffort", **spec):
    spec |= {
        "containers": [sized("main", main)],
        "initContainers": [sized("side", sidecar) | {"restartPolicy": "Always"}],
    }
    status = {
        "qosClass": qos,
        "containerStatuses": [{"name": "main", "containerID": "containerd://aa"}],
        "initContainerStatuses": [{"name": "side", "containerID": "containerd://bb"}],
    }
    return msgspec.convert(
        {"metadata": {"uid": UID, "annotations": annotations}, "spec": spec, "status": status}, Pod
    )


def policy(*on):
    return Policy(AgentOptions(), Settings(), frozenset(on), frozenset(Feature) - {*on})


def settle(host, of, *on):
    plan = plan_pod(of, policy(*on), host.layout, host.quotas(of))
    return [each.message for each in plan.problems + host.apply(plan.writes)]


def column(tree, folders, *files):
    """Of the file in v1, or of the one in v2."""
    return [tree.read(folder, files[(tree.version - 1) % len(files)]) for folder in folders]


def test_batch_resources_become_limits(tree):
    folders = tree.pod("BestEffort", UID, "aa", "bb")
    of = pod(
        {CPU: "2k", MEMORY: "2Gi"}, {CPU: 5, MEMORY: "1Gi"}, BURST, overhead={"cpu": "100m", "memory": "1Gi"}
    )
    assert settle(Host(tree.root), of, Feature.RESOURCES, Feature.CPU_BURST) == []
    period = ["", " 100000"][tree.version - 1]
    assert column(tree, folders, "cpu.cfs_quota_us", "cpu.max") == [
        f"{n}{period}" for n in (210500, 200000, 1000)
    ]
    weights = [["2155", "2048", "5"], ["210", "200", "1"]][tree.version - 1]
    assert column(tree, folders, "cpu.shares", "cpu.weight") == weights
    assert column(tree, folders, "memory.limit_in_bytes", "memory.max") == [str(n * GI) for n in (4, 2, 1)]
    assert column(tree, folders, "cpu.cfs_burst_us", "cpu.max.burst") == ["201000", "200000", "1000"]


def test_a_sidecar_without_a_limit_leaves_the_pod_without_one(tmp_path):
    tree = Tree(tmp_path)
    folders = tree.pod("BestEffort", UID, "aa", "bb")
    settle(Host(tree.root), pod({MEMORY: "1Gi"}, {}, {}), Feature.RESOURCES)
    assert column(tree, folders, "memory.max") == ["max", str(GI), "max"]


def test_a_limit_too_large_to_read_does_not_stop_the_agent(tmp_path):
    tree = Tree(tmp_path)
    folders = tree.pod("BestEffort", UID, "aa", "bb")
    of = pod({MEMORY: "1Gi"}, {MEMORY: "1Gi"}, {})
    of.spec.containers[0].resources.requests["ephemeral-storage"] = "1Gi"
    of.spec.containers[0].resources.limits["ephemeral-storage"] = "10e9999"
    settle(Host(tree.root), of, Feature.RESOURCES)
    assert column(tree, folders, "memory.max") == [str(n * GI) for n in (2, 1, 1)]


def test_levels_and_bursts_are_written_and_taken_back(tree):
    folders = tree.pod("Guaranteed", UID, "aa", "bb", "pause")
    for folder, quota in zip(folders, (60_000, 60_000, 20_000), strict=False):  # A pod-level limit.
        tree.write(folder, *[("cpu.cfs_quota_us", quota), ("cpu.max", f"{quota} 100000")][tree.version - 1])
    host, marks = Host(tree.root), BURST | {"volcano.sh/quota-burst-time": "50000"}

    def written(level, *on):
        assert settle(host, pod({}, {}, marks | {"volcano.sh/qos-level": level}, "Guaranteed"), *on) == []
        levels = [{*column(tree, folders, file)} for file in ("cpu.qos_level", "memory.qos_level")]
        return *levels, column(tree, folders, "cpu.cfs_burst_us", "cpu.max.burst")

    assert written("BE", *Feature) == ({"-1"}, {"-1"}, ["60000", "50000", "20000", "0"])
    assert written("LC", Feature.CPU_QOS, Feature.MEMORY_QOS) == ({"2"}, {"0"}, ["0"] * 4)
    assert written("LC") == ({"0"}, {"0"}, ["0"] * 4)


def test_memory_ratios(tmp_path):
    tree = Tree(tmp_path)
    host, containers = Host(tree.root), tree.pod("Burstable", UID, "aa", "bb")[1:]

    def written(marks):
        problems = settle(
            host, pod({"memory": "4Gi"}, {MEMORY: 400}, marks, "Burstable"), Feature.MEMORY_QOS_V2
        )
        return problems, *(column(tree, containers, f"memory.{name}") for name in ("high", "low", "min"))

    assert written(RATIOS) == ([], [str(2 * GI), "200"], [str(GI), "100"], ["0", "0"])
    assert written(dict.fromkeys(RATIOS, "{}")) == ([], ["max", "max"], ["0", "0"], ["0", "0"])
    assert "memoryQos.minRatio" in written(dict.fromkeys(RATIOS, '{"memoryQos": {"minRatio": 101}}'))[0][0]


def test_what_the_kernel_lacks_or_refuses_is_reported_and_stops_nothing_else(tmp_path):
    tree = Tree(tmp_path, 1)
    folders = tree.pod("BestEffort", UID, "aa")
    tree.path(folders[0], "cpu.shares").unlink()
    tree.path(folders[0], "cpu.shares").mkdir()
    before = set(tmp_path.rglob("*"))
    assert set(
        settle(Host(tree.root), pod({CPU: 1000}, {}, RATIOS | {"volcano.sh/qos-level": "be"}), *Feature)
    ) == {
        "Cannot write cpu.shares: Is a directory",
        "cpu.qos_level is skipped: it needs an openEuler kernel",
        "memory.qos_level is skipped: it needs an openEuler kernel",
        "memory.high is skipped: it needs cgroup v2",
        "volcano.sh/qos-level is ignored: it must be one of LC, HLS, LS, BE",
    }
    assert set(tmp_path.rglob("*")) == before
    assert tree.read(folders[1], "cpu.cfs_quota_us") == "100000"


@pytest.mark.parametrize("name", ["docker-aa.scope", "crio-aa.scope", "crio-aa"])
def test_other_runtimes(name):
    layout = Layout(unified=True, systemd=True, parent=("my-root",))
    folder = "my_root.slice/my_root-kubepods.slice/my_root-kubepods-pod0a_1b.slice"
    found = dict.fromkeys([folder, f"{folder}/{name}", f"{folder}/crio-conmon-aa.scope"])
    plan = plan_pod(pod({MEMORY: 1}, {}, {}, "Guaranteed"), policy(Feature.RESOURCES), layout, found)
    assert [each.folder for each in plan.writes] == [f"{folder}/{name}"]


def test_the_cap_is_one_that_the_kernel_takes_and_ends_with_the_agent(tree):
    host, folder = Host(tree.root), [tree.classes["BestEffort"]]
    host.apply(plan_cap(policy(Feature.CPU_THROTTLE), host.layout, 0, largest_quota=70_000))
    capped = column(tree, folder, "cpu.cfs_quota_us", "cpu.max")
    host.release_cap()
    expected = [["70000", "-1"], ["1000 100000", "max 100000"]][tree.version - 1]
    assert capped + column(tree, folder, "cpu.cfs_quota_us", "cpu.max") == expected


def test_usage(tree, tmp_path, monkeypatch):
    proc = tmp_path / "proc"
    proc.mkdir()
    (proc / "meminfo").write_text(
        "MemTotal: 900 kB\nMemFree: 1 kB\nMemAvailable: 400 kB\nHugePages_Total: 0\n"
    )
    (proc / "stat").write_text("cpu  0 0 0 0 0 0 0 0 0 0\ncpu0 0\n")
    hosts = Host(tree.root), Host(tree.root, proc=proc)
    monkeypatch.setattr("time.monotonic_ns", lambda: 0)
    assert [host.usage() for host in hosts] == [None, None]
    monkeypatch.setattr("time.monotonic_ns", lambda: 10 * 10**9)
    for qos, seconds in {"Guaranteed": 60, "Burstable": 20, "BestEffort": 30}.items():
        tree.use_cpu(qos, seconds)
    tree.use_memory(3 * GI, cache=5 * GI)
    (proc / "stat").write_text("cpu  5000 1000 900 77777 7777 50 50 0 3000 0\ncpu0 0\n")
    assert [host.usage() for host in hosts] == [
        Usage(6000, 1000, 3000, 3 * GI),
        Usage(7000, 1000, 3000, 512_000),
    ]


REFUSED = {
    "--kubeconfig --in-cluster": "--node-name=n --cgroup-root={root}",
    "--node-name": "--kubeconfig={config} --cgroup-root={root}",
    "--cgroup-root": "--kubeconfig={config} --node-name=n",
    "name of a node": "--kubeconfig={config} --node-name= --cgroup-root={root}",
    "has no cgroup kubepods": "--kubeconfig={config} --node-name=n --cgroup-root={root}",
    "'CpuBurst' is not one of": "--supported-features=*,-CpuBurst",
    "--extend-resource-cpu-name: must": "--extend-resource-cpu-name=cpu",
}


@pytest.mark.parametrize("message", REFUSED)
def test_it_touches_nothing_unless_all_is_named(message, tmp_path, capsys):
    (tmp_path / "config").touch()
    with pytest.raises(SystemExit) as end:
        agent.run(REFUSED[message].format(root=tmp_path, config=tmp_path / "config").split())
    assert message in (capsys.readouterr().err.splitlines() or [end.value.code])[-1]


def test_it_imports_nothing_heavy():
    code = "import sys, volcano_web.cli, volcano_web.commands.agent; print(*sys.modules)"
    loaded = subprocess.run(
        [sys.executable, "-c", code], capture_output=True, text=True, check=True
    ).stdout.split()
    assert not {"django", "celery", "numpy", "volcano_core.engine"} & set(loaded)
