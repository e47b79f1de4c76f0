"""Volumes. tests/runtime/test_like_kube_scheduler.py compares them with the reference."""

import pytest

from tests.engine.claims import DISKS, ZONE, Yard, among, mounting, volume_claim_spec, volume_spec
from tests.engine.world import configuration, helm
from volcano_core.engine.decisions import ExplainPod
from volcano_core.objects import kinds
from volcano_core.objects.volumes import BIND_COMPLETED, SELECTED_NODE


def zoned(conf=None):
    yard = Yard(conf)
    for name in "abc":
        yard.node(name, labels={ZONE: name})
    yard.add(
        kinds.STORAGE_CLASS,
        "local",
        provisioner="kubernetes.io/no-provisioner",
        volumeBindingMode="WaitForFirstConsumer",
    )
    yard.add(kinds.STORAGE_CLASS, "made", provisioner=DISKS, volumeBindingMode="WaitForFirstConsumer")
    return yard


@pytest.fixture
def yard():
    return zoned()


def limit(yard, count):
    for name in "abc":
        yard.add(kinds.CSI_NODE, name, spec={"drivers": [{"name": DISKS, "allocatable": {"count": count}}]})


def complete(yard, name, volume):
    patch = {"metadata": {"annotations": {BIND_COMPLETED: "yes"}}, "spec": {"volumeName": volume}}
    yard.change(yard.get(kinds.VOLUME_CLAIM, name), patch)
    yard.resume()


def selected(yard, name):
    return yard.get(kinds.VOLUME_CLAIM, name).metadata.annotations.get(SELECTED_NODE)


PLACES = {
    "node affinity": ({"where": among(ZONE, "b")}, "VolumeBinding", "b"),
    "zone label": ({"labels": {ZONE: "x__c"}}, "VolumeZone", "c"),
    "old zone label": ({"labels": {"failure-domain.beta.kubernetes.io/zone": "b"}}, "VolumeZone", "b"),
}


@pytest.mark.parametrize(("volume", "switch", "node"), PLACES.values(), ids=PLACES)
def test_a_pod_follows_its_volume_unless_that_is_switched_off(volume, switch, node):
    off = {"name": "predicates", "arguments": {f"predicate.{switch}Enable": False}}
    for conf, expected in ((None, node), (configuration("allocate", off), "a")):
        yard = zoned(conf)
        yard.bound_claim("data", **volume)
        yard.job("j", volumes=mounting("data"))
        yard.run()
        assert yard.spread() == {expected: 1}


def test_a_claim_may_come_late_and_be_bound_later_still(yard):
    yard.job("j", volumes=mounting("data"))
    yard.run()
    assert 'persistentvolumeclaim "data" not found' in yard.why("j")
    yard.add(kinds.VOLUME_CLAIM, "data", spec=volume_claim_spec(storage_class="typo"))
    yard.run()
    assert 'is not bound yet, and its storage class "typo" does not exist' in yard.why("j")
    complete(yard, "data", "pv")
    yard.run()
    assert 'is bound to the missing persistentvolume "pv"' in yard.why("j")
    yard.add(kinds.PERSISTENT_VOLUME, "pv", spec=volume_spec("pv"))
    yard.run()
    assert yard.bound() == 1


def test_an_ephemeral_volume_needs_the_pod_s_own_claim(yard):
    yard.job("j", volumes=[{"name": "scratch", "ephemeral": {"volumeClaimTemplate": {}}}])
    yard.bound_claim("j-w-0-scratch")
    yard.run()
    assert "was not made for this pod" in yard.why("j")
    owner = {"uid": yard.pods()[0].metadata.uid, "controller": True}
    yard.change(yard.get(kinds.VOLUME_CLAIM, "j-w-0-scratch"), {"metadata": {"ownerReferences": [owner]}})
    yard.run()
    assert yard.bound() == 1


def test_a_node_attaches_only_so_many_and_a_shared_volume_counts_once(yard):
    limit(yard, 2)
    yard.bound_claim("shared")
    yard.group("g", 1)
    for index in range(4):
        yard.bound_claim(f"own-{index}")
        yard.pod(f"g-{index}", "g", volumes=mounting("shared", f"own-{index}"))
    yard.run()
    yard.restart()
    yard.run()
    assert yard.spread() == {"a": 1, "b": 1, "c": 1}
    spec = {"nodeName": "a", "source": {"persistentVolumeName": "own-0"}}
    attachment = yard.add(kinds.VOLUME_ATTACHMENT, "lingering", spec=spec)
    yard.remove(yard.pods()[0])
    yard.run()
    assert yard.spread() == {"b": 1, "c": 1}
    yard.remove(attachment)
    yard.run()
    assert yard.spread() == {"a": 1, "b": 1, "c": 1}


def test_a_read_write_once_pod_volume_can_be_taken_by_preemption():
    yard = zoned(helm("enqueue, allocate, backfill, preempt"))
    yard.bound_claim("data", modes=["ReadWriteOncePod"])
    yard.job("bystander", priority="low")
    for name in ("first", "second"):
        yard.job(name, priority="low", volumes=mounting("data"))
    yard.run()
    assert yard.bound("first", "second") == (1, 0)
    yard.job("urgent", priority="high", volumes=mounting("data"))
    yard.run()
    assert (yard.evicted(), yard.bound("urgent", "second")) == (["first-w-0"], (1, 0))


def test_pods_of_one_node_share_a_disk_only_to_read(yard):
    for name, read_only in (("r1", True), ("r2", True), ("w", False)):
        disk = {"name": "d", "iscsi": {"iqn": "iqn.x", "readOnly": read_only}}
        yard.job(name, volumes=[disk], nodeSelector={ZONE: "a"})
    yard.run()
    assert yard.bound("r1", "r2", "w") == (1, 1, 0)


def test_each_pod_of_a_gang_gets_the_smallest_volume_that_is_left(yard):
    for name, size in (("tiny", "1Gi"), ("small", "5Gi"), ("large", "50Gi"), ("huge", "500Gi")):
        spec = volume_spec(name, size, "local", among(ZONE, "b"))
        yard.add(kinds.PERSISTENT_VOLUME, name, spec=spec, status={"phase": "Available"})
    for group, size in (("big", 4), ("g", 2)):
        yard.group(group, size)
        for name in (f"{group}-{index}" for index in range(size)):
            yard.add(kinds.VOLUME_CLAIM, name, spec=volume_claim_spec("2Gi", "local"))
            yard.pod(name, group, volumes=mounting(name))
    yard.run()
    volumes = yard.all(kinds.PERSISTENT_VOLUME.type)
    taken = {each.spec.claim_ref.name: each.metadata.name for each in volumes if each.spec.claim_ref}
    assert (taken, yard.bound()) == ({"g-0": "small", "g-1": "large"}, 0)
    for claim, volume in taken.items():
        complete(yard, claim, volume)
    assert yard.spread() == {"b": 2}


def test_provisioning_heeds_topology_and_capacity_and_can_ask_for_another_node(yard):
    topologies = [{"matchLabelExpressions": [{"key": ZONE, "values": ["b", "c"]}]}]
    yard.change(yard.get(kinds.STORAGE_CLASS, "made"), {"allowedTopologies": topologies})
    yard.add(kinds.CSI_DRIVER, DISKS, spec={"storageCapacity": True})

    def capacity(**sizes):
        for zone, size in sizes.items():
            where = {"matchLabels": {ZONE: zone}}
            yard.add(kinds.STORAGE_CAPACITY, zone, storageClassName="made", nodeTopology=where, capacity=size)

    capacity(a="9Gi", b="1Gi")
    yard.add(kinds.VOLUME_CLAIM, "immense", spec=volume_claim_spec("1e5000", "made"))
    yard.job("greedy", volumes=mounting("immense"))
    yard.add(kinds.VOLUME_CLAIM, "data", spec=volume_claim_spec("2Gi", "made"))
    yard.job("j", 2, volumes=mounting("data"))
    yard.run()
    assert "2 node(s) did not have enough free storage" in yard.why("j")
    capacity(c="9Gi")
    yard.run()
    assert (selected(yard, "data"), yard.bound()) == ("c", 0)
    capacity(b="9Gi", c="0")
    yard.change(yard.get(kinds.VOLUME_CLAIM, "data"), {"metadata": {"annotations": None}})
    yard.resume()
    yard.run(10)
    assert 'provisioning failed for persistentvolumeclaim "data"' in yard.decided(ExplainPod)[-1].message
    assert selected(yard, "data") == "b"
    yard.add(kinds.PERSISTENT_VOLUME, "pv", spec=volume_spec("pv"))
    complete(yard, "data", "pv")
    assert yard.spread() == {"b": 2}


def test_pods_that_share_a_claim_do_not_hand_each_other_a_volume_that_has_gone(yard):
    for name, size in (("small", "1Gi"), ("large", "2Gi")):
        yard.add(
            kinds.PERSISTENT_VOLUME,
            name,
            spec=volume_spec(name, size, "local"),
            status={"phase": "Available"},
        )
    yard.add(kinds.VOLUME_CLAIM, "data", spec=volume_claim_spec(storage_class="local"))
    proceed, yard.proceed = yard.proceed, lambda *bind: yard.unfinished.append(bind)
    for name in ("one", "two"):
        yard.job(name, volumes=mounting("data"))
    yard.run()
    yard.remove(yard.get(kinds.PERSISTENT_VOLUME, "small"))
    binds, yard.unfinished, yard.proceed = yard.unfinished, [], proceed
    for bind in binds:
        proceed(*bind)
        yard.run(1)
    yard.run(10)
    assert yard.get(kinds.PERSISTENT_VOLUME, "large").spec.claim_ref.name == "data"
