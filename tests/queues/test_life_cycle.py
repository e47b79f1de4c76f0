import pytest

from tests.queues.builders import by_id, queue, typed
from volcano_core.admission.queue_tree import QueueTree
from volcano_core.controllers.queue_counts import PodGroupCounts
from volcano_core.controllers.queue_warnings import queue_fault
from volcano_core.controllers.queues import plan_queue
from volcano_core.objects.jobs import Command
from volcano_core.objects.meta import ObjectMeta
from volcano_core.objects.podgroups import PodGroup, PodGroupSpec, PodGroupStatus
from volcano_core.objects.queues import CLOSED_BY_PARENT, HIERARCHY
from volcano_core.objects.writes import Create, Delete, Patch

OPEN, CLOSE = "OpenQueue", "CloseQueue"


def plan(state, *actions, name="q", parent="Open", named_parent="p", by_parent=False, empty=True):
    observed = queue(
        name,
        named_parent,
        status={"state": state},
        annotations={CLOSED_BY_PARENT: "true"} if by_parent else None,
        metadata={"resourceVersion": "7"},
    )
    # Versions 9, 10…, handed over newest first: neither the list nor the alphabet gives their order.
    commands = [
        Command(ObjectMeta(name=action, resource_version=str(version)), action=action)
        for version, action in enumerate(actions, 9)
    ][::-1]
    above = parent and typed(queue("p", status={"state": parent}))
    return plan_queue(typed(observed), above, commands, empty=empty, now=0)


def told(write):
    match write:
        case Patch(body={"status": {"state": state}}, status=True):
            return state
        case Patch(body={"metadata": {"annotations": annotations}}, status=False):
            return f"by-parent={annotations[CLOSED_BY_PARENT]}"
        case Patch(body={"spec": {"parent": parent}}, status=False):
            return f"parent={parent}"
        case Delete(name=name):
            return f"delete {name}"
        case Create(manifest={"type": type}):
            return type


CLOSED_BY_COMMAND = ["Closed", "delete CloseQueue", "Normal"]
CASES = {
    "a settled queue needs nothing": (plan("Open"), []),
    "a new queue is Open, under root": (plan("", named_parent=""), ["Open", "parent=root"]),
    "root gets no parent": (plan("", name="root", named_parent="", parent=None), ["Open"]),
    "root ignores a close": (
        plan("Open", CLOSE, name="root", named_parent="", parent=None),
        ["Open", "delete CloseQueue"],
    ),
    "an empty queue closes at once": (plan("Open", CLOSE), CLOSED_BY_COMMAND),
    "a busy queue starts closing": (plan("Open", CLOSE, empty=False), ["Closing", *CLOSED_BY_COMMAND[1:]]),
    "Closing waits for PodGroups": (plan("Closing", empty=False), []),
    "Closing ends with the last one": (plan("Closing"), ["Closed", "Normal"]),
    "Closed stays closed": (plan("Closed"), []),
    "Closed with a PodGroup is Closing": (plan("Closed", empty=False), ["Closing", "Normal"]),
    "Closing reopens": (plan("Closing", OPEN, empty=False), ["Open", "delete OpenQueue", "Normal"]),
    "Unknown is left alone": (plan("Unknown"), []),
    "Unknown obeys a Command": (plan("Unknown", CLOSE), CLOSED_BY_COMMAND),
    "a redundant Command still checks the version": (plan("Open", OPEN), ["Open", "delete OpenQueue"]),
    "any other action is a sync": (plan("Closed", "SyncQueue"), ["delete SyncQueue"]),
    "the last Command wins, and goes last": (
        plan("Open", OPEN, CLOSE),
        ["Closed", "delete OpenQueue", "delete CloseQueue", "Normal"],
    ),
    "a closing parent closes it": (plan("Open", parent="Closing"), ["by-parent=true", "Closed", "Normal"]),
    "a crash between those writes": (plan("Open", parent="Closed", by_parent=True), ["Closed", "Normal"]),
    "an open parent reopens it": (plan("Closed", by_parent=True), ["Open", "by-parent=false", "Normal"]),
    "a crash while reopening": (plan("Open", by_parent=True), ["by-parent=false"]),
    "closed by hand is not claimed by the parent": (plan("Closed", parent="Closed"), []),
    "closing by hand outlasts the parent's close": (
        plan("Closed", CLOSE, parent="Closed", by_parent=True),
        ["by-parent=false", "delete CloseQueue"],
    ),
    "opening waits for the parent": (
        plan("Closed", OPEN, parent="Closed"),
        ["by-parent=true", "delete OpenQueue", "Warning"],
    ),
    "a lost parent reopens nothing": (plan("Closed", parent=None, by_parent=True), []),
}


@pytest.mark.parametrize(("writes", "expected"), CASES.values(), ids=CASES)
def test_plan_queue(writes, expected):
    assert [told(write) for write in writes] == expected
    versions = [w.body.get("metadata", {}).get("resourceVersion") for w in writes if isinstance(w, Patch)]
    assert versions == ["7", None][: len(versions)]


def group(reference, phase=""):
    return PodGroup(ObjectMeta(namespace="n"), PodGroupSpec(queue=reference), PodGroupStatus(phase))


def test_counts_follow_phase_and_queue():
    counts = PodGroupCounts()
    steps = [
        (None, group("a"), ["a"], {"a": {"unknown": 1}}),
        (group("a"), group("a", "Unknown"), [], {"a": {"unknown": 1}}),
        (group("a"), group("a", "Completed"), ["a", "a"], {"a": {"completed": 1}}),
        (group("a", "Completed"), group("namespace/b", "Pending"), ["n/b", "a"], {"n/b": {"pending": 1}}),
        (group("namespace/b", "Pending"), None, ["n/b"], {}),
    ]
    for old, new, changed, expected in steps:
        assert counts.replace(old, new) == changed
        occupied = [id for id in ("a", "n/b") if not counts.is_empty(id)]
        assert {id: {name: n for name, n in counts.of(id).items() if n} for id in occupied} == expected


def test_faults_fall_on_the_queues_concerned():
    tree = QueueTree(
        by_id(
            queue("good"),
            queue("huge", capability=200),
            queue("org", capability=4),
            queue("team", "org", capability=8),
            queue("modest", "org", capability=2),
            queue("loop", "loop"),
            queue("orphan", "gone"),
            queue("odd", annotations={HIERARCHY: "a/b"}),
        )
    )
    faults = {id: fault for id, each in tree.queues.items() if (fault := queue_fault(each, tree))}
    assert {id: (reason, message.partition(":")[0]) for id, (reason, message) in faults.items()} == {
        "org": ("InvalidQueue", "spec.capability[cpu]"),
        "team": ("InvalidQueue", "spec.capability[cpu]"),
        "loop": ("InvalidQueueHierarchy", "spec.parent"),
        "orphan": ("InvalidQueueHierarchy", "spec.parent"),
        "odd": ("InvalidQueue", f"metadata.annotations[{HIERARCHY}]"),
    }
