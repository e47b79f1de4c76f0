import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.queues.builders import by_id, chain, conditions, queue, typed
from volcano_core.admission.errors import Invalid
from volcano_core.admission.queues import admit_queue, admit_queue_deletion, check_submission
from volcano_core.objects.queues import (
    HIERARCHY,
    HIERARCHY_WEIGHTS,
    NODEGROUP_LIMITS,
    SCHEDULER_POLICY,
    hierarchy_path,
    nodegroup_limits,
    policy_name,
)

GPU = "nvidia.com/gpu"
H100 = "gpu-model/NVIDIA-H100-80GB-HBM3"
BUSY = {"allocated": {"cpu": "1", "pods": "1"}}
DELETED = {"deletionTimestamp": "2026-01-01T00:00:00Z"}
PATH_FIELD = f"metadata.annotations[{HIERARCHY}]"
WEIGHTS_FIELD = f"metadata.annotations[{HIERARCHY_WEIGHTS}]"
LIMITS_FIELD = f"metadata.annotations[{NODEGROUP_LIMITS}]"
RESEARCH = queue("research", deserved=100, allowedNamespaces=["team-a", "team-b"])
TRAIN = queue("team-a/train", "cluster/research", deserved=40)
# As if from before admission ran: `team` may use more than its parent.
BROKEN = [queue("huge", capability=200), queue("org", capability=4), queue("team", "org", capability=8)]
LOOP = [queue("a", "b"), queue("b", "a")]


def drf(name, path, weights):
    return queue(name, annotations={HIERARCHY: path, HIERARCHY_WEIGHTS: weights})


def admit(manifest, existing, **options):
    """An update if the queue is among the existing ones."""
    same = [
        other
        for other in existing
        if all(other["metadata"].get(key) == manifest["metadata"].get(key) for key in ("name", "namespace"))
    ]
    return admit_queue(manifest, queues=by_id(*existing), old=next(iter(same), None), **options)


REFUSED = {
    "negative weight": (queue("q", weight=-1), [], "spec.weight", "should be greater than or equal to 1"),
    "misspelt field": (queue("q", capabilty={}), [], "spec.capabilty", "unknown field"),
    "misspelt limit": (queue("q", limits={"maxJobs": 1}), [], "spec.limits.maxJobs", "unknown field"),
    "weight on a NamespaceQueue": (queue("n/q", weight=2), [], "spec.weight", "unknown field"),
    "unknown strategy": (queue("q", dequeueStrategy="lifo"), [], "spec.dequeueStrategy", "unsupported"),
    "bad name": (queue("Q"), [], "metadata.name", "lower-case"),
    "bad label": (queue("q", metadata={"labels": {"a": "b c"}}), [], "metadata.labels.a", "must be"),
    "negative amount": (queue("q", capability=-1), [], "spec.capability[cpu]", "greater than or equal to 0"),
    "not a quantity": (queue("q", deserved="lots"), [], "spec.deserved[cpu]", "not a quantity"),
    "half a GPU": (queue("q", capability={GPU: "500m"}), [], f"spec.capability[{GPU}]", "an integer"),
    "model with a space": (
        queue("q", capability={"gpu-model/A 100": 1}),
        [],
        "spec.capability[gpu-model/A 100]",
        "not a res",
    ),
    "too many resources": (
        queue("q", deserved={f"r{n}": 1 for n in range(257)}),
        [],
        "spec.deserved",
        "at most 256",
    ),
    "guarantee alone": (queue("q", guarantee=1), [], "spec.deserved[cpu]", "must be >= guarantee"),
    "guarantee above deserved": (
        queue("n/q", guarantee=2, deserved=1),
        [],
        "spec.deserved[cpu]",
        "must be >= guarantee",
    ),
    "deserved above capability": (
        queue("q", deserved=2, capability=1),
        [],
        "spec.deserved[cpu]",
        "must be <= capability",
    ),
    "implied deserved above capability": (
        queue("n/q", guarantee=2, capability=1),
        [],
        "spec.guarantee.resource[cpu]",
        "must be <= capability",
    ),
    "created Closing": (
        queue("q", status={"state": "Closing"}),
        [],
        "status.state",
        "queue state must be in",
    ),
    "run time without unit": (
        queue("q", limits={"maxRunTime": "90"}),
        [],
        "spec.limits.maxRunTime",
        "not a duration",
    ),
    "run time of zero": (queue("q", limits={"maxRunTime": "0"}), [], "spec.limits.maxRunTime", "at least 1s"),
    "policy that no key can hold": (
        queue("q", schedulingPolicy="a/b"),
        [],
        "spec.schedulingPolicy",
        "not a policy name",
    ),
    "star among namespaces": (
        queue("q", allowedNamespaces=["a", "*"]),
        [],
        "spec.allowedNamespaces[1]",
        "only entry",
    ),
    "bad namespace": (queue("q", allowedNamespaces=["a*"]), [], "spec.allowedNamespaces[0]", "not the name"),
    "path without weights": (queue("q", annotations={HIERARCHY: "a"}), [], WEIGHTS_FIELD, "invalid number"),
    "more weights than segments": (drf("q", "a/b", "1/2/3"), [], PATH_FIELD, "must have the same length"),
    "negative drf weight": (drf("q", "root/a", "1/-1"), [], WEIGHTS_FIELD, "must be larger than 0"),
    "drf weight nan": (drf("q", "root/a", "1/nan"), [], WEIGHTS_FIELD, "invalid number"),
    "empty segment": (drf("q", "root//a", "1/1/1"), [], PATH_FIELD, "no empty segment"),
    "endless path": (drf("q", "a/" * 40 + "a", "1/" * 40 + "1"), [], PATH_FIELD, "at most 32"),
    "path above another": (
        drf("q", "root/sci", "1/1"),
        [drf("dev", "root/sci/dev", "1/1/1")],
        PATH_FIELD,
        "sub path",
    ),
    "limits that are not JSON": (queue("q", annotations={NODEGROUP_LIMITS: "{"}), [], LIMITS_FIELD, "JSON"),
    "deeply nested limits": (
        queue("q", annotations={NODEGROUP_LIMITS: '{"a":' * 40_000}),
        [],
        LIMITS_FIELD,
        "JSON",
    ),
    "negative group limit": (
        queue("q", annotations={NODEGROUP_LIMITS: '{"g": {"cpu": -1}}'}),
        [],
        LIMITS_FIELD,
        "cpu: must be",
    ),
    "own parent": (queue("q", "q"), [], "spec.parent", "cannot use itself as parent"),
    "missing parent": (queue("q", "gone"), [], "spec.parent", "failed to get parent queue"),
    "NamespaceQueue as a Queue's parent": (
        queue("q", "team-a/train"),
        [RESEARCH, TRAIN],
        "spec.parent",
        "not the name of a Queue",
    ),
    "root with a parent": (queue("root", "a"), [queue("a")], "spec.parent", "root has no parent"),
    "move into a cycle": (queue("q1", "q3"), chain(3), "spec.parent", "q1 -> q3 -> q2 -> q1"),
    "child of a cycle": (queue("c", "a"), LOOP, "spec.parent", "cycle"),
    "sixth level": (queue("q", "q5"), chain(5), "spec.parent", "exceeds the maximum allowed depth"),
    "move that sinks descendants": (
        queue("p1", "q3"),
        chain(3) + chain(3, "p"),
        "spec.parent",
        "p3 at depth 6 exceeds",
    ),
    "first child of a busy queue": (
        queue("q", "p"),
        [queue("p", status=BUSY)],
        "spec.parent",
        "has allocated Pods",
    ),
    "another oversized child": (
        queue("new", "org", capability=8),
        BROKEN,
        "spec.capability[cpu]",
        "exceeds its ancestor's capability",
    ),
    "oversized child grows": (
        queue("team", "org", capability=9),
        BROKEN,
        "spec.capability[cpu]",
        "exceeds its ancestor's",
    ),
    "above a grandparent's model": (
        queue("q", "p", capability={H100: 17}),
        [queue("g", capability={H100: 16}), queue("p", "g")],
        f"spec.capability[{H100}]",
        "16 in g",
    ),
    "GPUs under a parent allowed none": (
        queue("q", "p", capability={GPU: 1}),
        [queue("p", capability={GPU: 0})],
        f"spec.capability[{GPU}]",
        "exceeds its ancestor's",
    ),
    "below a grandchild": (
        queue("g", capability=4),
        [queue("g"), queue("p", "g"), queue("q", "p", capability=8)],
        "spec.capability[cpu]",
        "smaller than its descendants' max capability",
    ),
    "move that carries a large child": (
        queue("p", "org"),
        [*BROKEN[:2], queue("p"), queue("q", "p", capability=8)],
        "spec.parent",
        "queue q capability[cpu]=8 exceeds",
    ),
    "siblings deserve too much": (
        queue("b", "p", deserved=5),
        [queue("p", deserved=10), queue("a", "p", deserved=6)],
        "spec.deserved[cpu]",
        "sum of children's deserved (cpu 11)",
    ),
    "guarantee that the parent lacks": (
        queue("a", "p", deserved=1, guarantee=1),
        [queue("p", deserved=10)],
        "spec.guarantee.resource[cpu]",
        "sum of children's guarantee",
    ),
    "parent shrinks below its children": (
        queue("p", deserved=5),
        [queue("p", deserved=10), queue("a", "p", deserved=6)],
        "spec.deserved[cpu]",
        "sum of children's deserved",
    ),
    "root's resources": (
        queue("root", capability=1),
        [queue("root")],
        "spec.capability",
        "cannot be modified",
    ),
    "revoking a namespace in use": (
        queue("research", deserved=100, allowedNamespaces=["team-b"]),
        [RESEARCH, TRAIN],
        "spec.allowedNamespaces",
        "cannot revoke NamespaceQueue authorization",
    ),
    "unlisted namespace": (queue("team-c/q", "cluster/research"), [RESEARCH], "spec.parent", "not allowed"),
    "default allows nobody": (
        queue("team-a/q"),
        [queue("default", status=BUSY)],
        "spec.parent",
        "not allowed",
    ),
    "through an unauthorized parent": (
        queue("team-c/q", "p"),
        [RESEARCH, queue("team-c/p", "cluster/research")],
        "spec.parent",
        "not allowed",
    ),
    "attaching to root": (queue("n/q", "cluster/root"), [], "spec.parent", "cluster/root"),
    "another namespace's parent": (queue("n/q", "team-a/train"), [RESEARCH, TRAIN], "spec.parent", "neither"),
    "missing Queue": (queue("n/q", "cluster/gone"), [], "spec.parent", "unable to find parent Queue"),
    "missing local parent": (queue("n/q", "gone"), [], "spec.parent", "unable to find parent NamespaceQueue"),
    "local cycle": (
        queue("team-a/q1", "q2"),
        [RESEARCH, *chain(2, "team-a/q", "cluster/research")],
        "spec.parent",
        "cycle",
    ),
    "sixth local level": (
        queue("team-a/q", "q5"),
        [RESEARCH, *chain(5, "team-a/q", "cluster/research")],
        "spec.parent",
        "exceeds maximum depth",
    ),
    "first child of a parent with waiting work": (
        queue("team-a/q", "train"),
        [RESEARCH, TRAIN | {"status": {"pending": 1}}],
        "spec.parent",
        "workloads",
    ),
    "parent on its way out": (
        queue("team-a/q", "p"),
        [RESEARCH, queue("team-a/p", "cluster/research", metadata=DELETED)],
        "spec.parent",
        "being deleted",
    ),
    "move with work below": (
        queue("team-a/train", "cluster/other"),
        [
            RESEARCH,
            TRAIN,
            queue("other", allowedNamespaces=["*"]),
            queue("team-a/q", "train", status={"pending": 1}),
        ],
        "spec.parent",
        "ParentChangeRequiresDrain",
    ),
}

ADMITTED = {
    "deserved that capability omits": (queue("q", capability=10, deserved={"cpu": 5, "memory": "1Gi"}), []),
    "quota per GPU model": (queue("q", capability={H100: 16}, deserved={H100: 8}, guarantee={H100: 8}), []),
    "device classes": (queue("q", capability={"memory.deviceclass/gpu.example.com": "1.5Gi"}), []),
    "a run time": (queue("q", limits={"maxRunTime": "1h30m", "maxRunningJobs": 0}), []),
    "fifth level": (queue("q", "q4"), chain(4)),
    "root is exempt from sums": (queue("q", deserved=9, guarantee=9), []),
    "zero CPU is no limit": (queue("q", "p", capability=8), [queue("p", capability=0)]),
    "children that add up exactly": (
        queue("b", "p", deserved="4000m"),
        [queue("p", deserved=10), queue("a", "p", deserved=6)],
    ),
    "an edit does not count itself twice": (
        queue("a", "p", deserved=10),
        [queue("p", deserved=10), queue("a", "p", deserved=6)],
    ),
    "second child of a busy queue": (queue("b", "p"), [queue("p", status=BUSY), queue("a", "p")]),
    "editing a Closing queue": (
        queue("q", weight=2, status={"state": "Closing"}),
        [queue("q", status={"state": "Closing"})],
    ),
    "root's resources respelt": (queue("root", capability="1000m"), [queue("root", capability=1)]),
    "paths that only share letters": (drf("q", "root/sci", "1/1"), [drf("dev", "root/scidev/a", "1/1/1")]),
    "sound sibling of a broken queue": (queue("new", "org", capability=2), BROKEN),
    "unrelated edit of a broken queue": (queue("team", "org", capability=8, priority=1), BROKEN),
    "part of a repair": (queue("team", "org", capability=6), BROKEN),
    "repair from above": (queue("org", capability=8), BROKEN),
    "modest sibling in an overpromised family": (queue("b", "p"), [queue("p"), queue("a", "p", deserved=6)]),
    "sibling of an unreadable amount": (
        queue("b", "p", deserved=1),
        [queue("p", deserved=1), queue("a", "p", deserved="lots")],
    ),
    "annotating a queue in a cycle": (queue("a", "b", annotations={"note": "x"}), LOOP),
    "breaking a cycle": (queue("a", "root"), LOOP),
    "breaking a cycle with an oversized member": (
        queue("a", capability=1),
        [queue("a", "b", capability=1), queue("b", "a", capability=2)],
    ),
    "restoring a missing parent": (queue("p"), [queue("q", "p")]),
    "edit beside an old malformed annotation": (
        queue("q", weight=2, annotations={HIERARCHY: "a"}),
        [queue("q", annotations={HIERARCHY: "a"})],
    ),
    "replacing what cannot be read": (queue("q"), [queue("q", deserved="lots")]),
    "widening to all namespaces": (queue("research", allowedNamespaces=["*"]), [RESEARCH, TRAIN]),
    "oversized NamespaceQueue is left to its controller": (
        queue("team-b/big", "cluster/research", deserved=70),
        [RESEARCH, TRAIN],
    ),
    "second attachment": (queue("team-a/eval", "cluster/research", guarantee=1), [RESEARCH, TRAIN]),
    "five local levels below five Queues": (
        queue("n/q", "q4"),
        [*chain(4), queue("q5", "q4", allowedNamespaces=["*"]), *chain(4, "n/q", "cluster/q5")],
    ),
    "moving a drained NamespaceQueue": (
        queue("team-a/train", "cluster/other"),
        [
            RESEARCH,
            TRAIN | {"status": {"completed": 3, "allocated": {"cpu": "0"}}},
            queue("other", allowedNamespaces=["*"]),
        ],
    ),
    "moving work out from under a lost parent": (
        TRAIN,
        [RESEARCH, queue("team-a/train", "cluster/gone", status={"pending": 1})],
    ),
}


@pytest.mark.parametrize(("manifest", "existing", "field", "fragment"), REFUSED.values(), ids=REFUSED)
def test_refused(manifest, existing, field, fragment):
    with pytest.raises(Invalid) as refusal:
        admit(manifest, existing)
    [error] = refusal.value.errors
    assert error.field == field
    assert fragment in error.message


@pytest.mark.parametrize(("manifest", "existing"), ADMITTED.values(), ids=ADMITTED)
def test_admitted(manifest, existing):
    assert admit(manifest, existing)["spec"].items() >= manifest["spec"].items()


def test_defaults_leave_the_input_alone():
    manifest = queue("q", weight=0, affinity=None, capability={"cpu": 0.5}, annotations={"a": "b"})
    written = copy.deepcopy(manifest)
    assert admit(manifest, [])["spec"] == {
        "weight": 1,
        "reclaimable": True,
        "dequeueStrategy": "traverse",
        "parent": "root",
        "capability": {"cpu": "0.5"},
    }
    assert manifest == written


@pytest.mark.parametrize(
    ("path", "stored"), [("root/a", ["root/a", "2/3"]), ("rootless/a", ["root/rootless/a", "1/2/3"])]
)
def test_hierarchy_is_rooted_by_whole_segments(path, stored):
    assert list(admit(drf("q", path, "2/3"), [])["metadata"]["annotations"].values()) == stored


def test_policies_are_checked_only_when_known():
    manifest = queue("q", annotations={SCHEDULER_POLICY: "nope"})
    admit(manifest, [])
    admit(manifest, [manifest], policies=[])
    admit(queue("q", schedulingPolicy="volcano-scheduler"), [], policies=[])
    admit(queue("q", schedulingPolicy="pack", annotations={SCHEDULER_POLICY: "nope"}), [], policies=["pack"])
    with pytest.raises(Invalid, match=r"scheduler-policy\]: unknown .* pack, volcano-scheduler"):
        admit(manifest, [], policies=["pack"])


def test_annotations_as_the_scheduler_reads_them():
    annotations = {
        HIERARCHY: "root/eng/dev",
        HIERARCHY_WEIGHTS: "100/50/0.5",
        NODEGROUP_LIMITS: '{"fixed": {"cpu": "8", "pods": 0}}',
        SCHEDULER_POLICY: "pack",
    }
    read, bare = typed(queue("q", annotations=annotations)), typed(queue("q"))
    assert (hierarchy_path(read), hierarchy_path(bare)) == ([("eng", 50), ("dev", 1)], None)
    assert (nodegroup_limits(read), nodegroup_limits(bare)) == ({"fixed": {"cpu": 8000, "pods": 0}}, {})
    assert (policy_name(read), policy_name(bare)) == ("pack", "")


def test_a_long_chain_or_loop_ends_in_a_refusal():
    for top in ("", "q2000"):
        with pytest.raises(Invalid, match="exceeds the maximum allowed depth"):
            admit(queue("q", "q1000"), chain(2000, top=top))


KEYS = st.sampled_from(
    [
        "parent",
        "weight",
        "capability",
        "guarantee",
        "resource",
        "cpu",
        "limits",
        "maxRunTime",
        "name",
        "annotations",
        HIERARCHY,
        HIERARCHY_WEIGHTS,
        NODEGROUP_LIMITS,
        "allowedNamespaces",
        "state",
    ]
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just("q"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, deadline=None, database=None, max_examples=200)
@given(
    st.sampled_from(["q", "n/q"]), st.dictionaries(st.sampled_from(["spec", "metadata", "status"]), VALUES)
)
def test_any_document_is_admitted_or_refused_by_field(name, parts):
    try:
        admitted = admit_queue(queue(name) | parts, queues=by_id(*LOOP))
    except Invalid as refusal:
        assert all(error.field for error in refusal.errors)
    else:
        assert admit_queue(admitted, queues=by_id(*LOOP)) == admitted


DELETIONS = {
    "root": (queue("root"), [], "can not be deleted"),
    "default": (queue("default"), [], "can not be deleted"),
    "parent of a Queue": (queue("p"), [queue("q", "p")], "can not be deleted because it has child queues: q"),
    "parent of a NamespaceQueue": (RESEARCH, [TRAIN], "team-a/train"),
    "local parent": (TRAIN, [queue("team-a/q", "train")], "child NamespaceQueues"),
    "waiting work": (TRAIN | {"status": {"inqueue": 1}}, [], "must be drained before deletion"),
    "allocated resources": (TRAIN | {"status": BUSY}, [], "must be drained before deletion"),
    "completed work only": (TRAIN | {"status": {"completed": 1}}, [], None),
    "a NamespaceQueue called default": (queue("team-a/default", "cluster/research"), [], None),
    "an Open, busy Queue": (queue("q", status=BUSY), [], None),
    "its own parent": (queue("q", "q"), [], None),
}


@pytest.mark.parametrize(("manifest", "others", "fragment"), DELETIONS.values(), ids=DELETIONS)
def test_deletion(manifest, others, fragment):
    if fragment is None:
        assert admit_queue_deletion(typed(manifest), queues=by_id(manifest, *others)) is None
    else:
        with pytest.raises(Invalid, match=fragment):
            admit_queue_deletion(typed(manifest), queues=by_id(manifest, *others))


READY = conditions(Ready="True")
TARGETS = by_id(
    queue("default"),
    queue("closing", status={"state": "Closing"}),
    RESEARCH,
    TRAIN | {"status": READY},
    queue("team-a/edited", "cluster/research", status=READY, metadata={"generation": 2}),
    queue("team-a/leaving", "cluster/research", status=READY, metadata=DELETED),
    queue("team-a/barred", "cluster/research", status=conditions(Authorized="False", Ready="False")),
    queue("team-b/secret", "cluster/research", status=READY),
)


@pytest.mark.parametrize(
    ("reference", "fragment"),
    [
        ("", None),
        ("default", None),
        ("namespace/train", None),
        ("train", "unable to find"),
        ("namespace/default", "unable to find"),
        ("namespace/secret", "unable to find"),
        ("team-b/secret", "invalid queue reference"),
        ("namespace/", "invalid queue reference"),
        ("closing", "with state `Open`"),
        ("root", "to root queue"),
        ("research", "to leaf queue"),
        ("namespace/edited", "is not ready"),
        ("namespace/leaving", "with state `Open`"),
        ("namespace/barred", "is not authorized"),
    ],
)
def test_submission(reference, fragment):
    problem = check_submission(reference, "team-a", TARGETS)
    assert fragment in problem if fragment else problem is None
