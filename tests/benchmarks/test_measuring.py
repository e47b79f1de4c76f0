import os
import time
from types import SimpleNamespace

import psutil
import pytest

from benchmarks import bare, manifests
from benchmarks.checks import misplacements
from benchmarks.client import Client, RefusedError, create
from benchmarks.contenders import Contender, Launched
from benchmarks.observer import Observer, audit_flags
from benchmarks.report import Target
from benchmarks.trial import Trial, TrialError
from tests.support.servers import temporary_control_plane

NODE = manifests.node_name(0)


def pod(name, *, gpus=1, **spec):
    return manifests.pod(name, name, manifests.pod_spec(manifests.resources(100, 100, gpus), **spec))


PLACEMENTS = {
    "a node filled exactly": ([pod("a", gpus=4, nodeName=NODE), pod("b", gpus=4, nodeName=NODE)], []),
    "one GPU too many": (
        [pod("a", gpus=8, nodeName=NODE), pod("b", nodeName=NODE)],
        [f"{NODE} is overfilled with nvidia.com/gpu"],
    ),
    "the room of a pod that has ended": (
        [pod("b", gpus=8, nodeName=NODE) | {"status": {"phase": "Succeeded"}}, pod("a", nodeName=NODE)],
        [],
    ),
    "a counted pod with no node": ([pod("a")], ["a was counted but has no node"]),
    "an unknown node": ([pod("a", nodeName="gone")], ["a is on gone, which does not exist"]),
    "the wrong zone": (
        [pod("a", nodeName=NODE, nodeSelector={manifests.ZONE: manifests.zone(1)})],
        [f"a is on {NODE}, against its selector"],
    ),
}


@pytest.mark.parametrize(("pods", "expected"), PLACEMENTS.values(), ids=PLACEMENTS.keys())
def test_misplacements(pods, expected):
    assert misplacements([manifests.node(0)], pods, bound=["a"]) == expected


@pytest.mark.parametrize(
    ("target", "verdict"),
    [
        (Target("rate", "at least", 4, 4), "met"),
        (Target("rate", "at least", 4, 3.99), "MISSED"),
        (Target("memory", "under", 500, 500), "MISSED"),
        (Target("missing", "at most", 0, 0), "met"),
        (Target("missing", "at most", 0, None), "not measured"),
        (Target("rate", "at least", 8, 5, aim=True), "not reached"),
    ],
)
def test_verdicts(target, verdict):
    assert target.verdict == verdict


def test_the_observer_counts_refused_binds_as_writes_but_not_as_binds(tmp_path, monkeypatch):
    log = tmp_path / "binds.log"
    with (
        temporary_control_plane(
            crds=False, open_etcd=True, api_server_flags=audit_flags(log)
        ) as control_plane,
        Client(control_plane.url, control_plane.token, control_plane.certificate) as client,
    ):
        observer = Observer(control_plane, log)
        client.send([create(manifests.cluster(0)[0])])
        client.send([create(pod("a")), create(pod("b"))])
        before, start = observer.writes(), time.time()
        client.send(bare.binds({"a": NODE, "b": NODE}) + bare.events({"a": NODE}))
        with pytest.raises(RefusedError, match="409"):
            client.send(bare.binds({"a": NODE}))

        assert observer.wait(lambda: (observer.writes() - before)["POST pods/binding"] == 3, timeout=30)
        assert observer.bound() == 2
        assert {name: start < at < time.time() for name, at in observer.bind_times().items()} == {
            "a": True,
            "b": True,
        }
        assert observer.scheduled_event_times().keys() == {"a"}

        # A peer that outgrows the machine is paused, and rated on what it has bound.
        process = psutil.Process(control_plane.api_server.process.pid)
        size = process.memory_info().rss
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=size))
        bed, launched = SimpleNamespace(observer=observer), Launched(0, [control_plane.api_server], None, "")
        assert Trial(Contender.UPSTREAM, bed, launched, 3600).wait_for_binds(3).keys() == {"a", "b"}
        assert os.WIFSTOPPED(os.waitpid(process.pid, os.WUNTRACED)[1])
        process.resume()
        with pytest.raises(TrialError, match="bound 2 of 3 pods in half of the memory"):
            Trial(Contender.PRODUCT, bed, launched, 3600).wait_for_binds(3)
        observer.close()
