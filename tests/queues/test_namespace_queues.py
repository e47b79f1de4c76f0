import random

import msgspec
import pytest

from tests.queues.builders import by_id, chain, queue, typed
from volcano_core.admission.queue_tree import QueueTree
from volcano_core.controllers.namespace_queue_review import review
from volcano_core.controllers.namespace_queues import FINALIZER, plan_namespace_queue, stored_places
from volcano_core.controllers.queue_counts import COUNTERS
from volcano_core.objects.writes import Patch

POOL = queue("pool", deserved=100, capability=200, allowedNamespaces=["a", "b"])
VIOLATION = "True/ParentConstraintViolation"
READY = "True/Ready"
WAITING = "True/ParentNotReady"


def local(id, parent="cluster/pool", *, minute=0, generation=1, **spec):
    created = f"2026-01-01T00:{minute:02}:00Z"
    metadata = {"uid": id, "generation": generation, "creationTimestamp": created, "resourceVersion": "7"}
    return queue(id, parent, metadata=metadata, **spec)


def places_of(verdicts):
    return {each.uid: each.generation for each in verdicts.values() if each.accepted}


def outcome(manifests, holders=()):
    """Authorized's status and Ready's reason, by id. `holders` were accepted at generation 1."""
    tree = QueueTree(by_id(*manifests))
    verdicts = review(tree, dict.fromkeys(holders, 1))
    return {id: f"{each.authorized.status}/{each.ready.reason}" for id, each in verdicts.items()}


CASES = {
    "attached": ([POOL, local("a/q")], [], {"a/q": READY}),
    "malformed parent": ([local("a/q", "b/q")], [], {"a/q": "Unknown/InvalidParentReference"}),
    "root as parent": ([local("a/q", "cluster/root")], [], {"a/q": "Unknown/InvalidParentReference"}),
    "missing parent": (
        [local("a/p"), local("a/q", "p")],
        [],
        {"a/p": "Unknown/ParentNotFound", "a/q": "Unknown/ParentNotAuthorized"},
    ),
    "a cycle stops only itself": (
        [POOL, local("a/p", "q"), local("a/q", "p"), local("a/fine")],
        [],
        {"a/p": "Unknown/HierarchyCycle", "a/q": "Unknown/HierarchyCycle", "a/fine": READY},
    ),
    "too deep": (
        [POOL, *chain(6, "a/q", "cluster/pool")],
        [],
        {f"a/q{n}": READY for n in range(1, 6)} | {"a/q6": "Unknown/HierarchyDepthExceeded"},
    ),
    "unlisted namespace": (
        [POOL, local("c/p", deserved=100), local("c/q", "p"), local("a/q", minute=1, deserved=100)],
        [],
        {"c/p": "False/NamespaceNotAllowed", "c/q": "False/ParentNotAuthorized", "a/q": READY},
    ),
    "closed parent": (
        [POOL | {"status": {"state": "Closing"}}, local("a/p"), local("a/q", "p")],
        [],
        {"a/p": WAITING, "a/q": WAITING},
    ),
    "invalid spec": ([POOL, local("a/q", deserved=2, capability=1)], [], {"a/q": "True/InvalidSpec"}),
    "capability above a grandparent's": (
        [POOL, local("a/p"), local("a/q", "p", capability=201)],
        [],
        {"a/p": READY, "a/q": VIOLATION},
    ),
    "oldest first, and a smaller latecomer fits": (
        [
            POOL,
            local("b/z", deserved=40),
            local("a/y", minute=1, deserved=70),
            local("a/x", minute=2, deserved=60),
        ],
        [],
        {"b/z": READY, "a/y": VIOLATION, "a/x": READY},
    ),
    "child Queues come first": (
        [POOL, queue("child", "pool", deserved=70), local("a/q", deserved=40), local("b/q")],
        ["a/q"],
        {"a/q": VIOLATION, "b/q": READY},
    ),
    "a guarantee counts as deserved": ([POOL, local("a/q", guarantee=101)], [], {"a/q": VIOLATION}),
    "an omitted resource is unlimited": (
        [POOL, local("a/q", deserved={"memory": "1Ti"})],
        [],
        {"a/q": READY},
    ),
    "but not above a capability": (
        [queue("pool", capability=8, allowedNamespaces=["*"]), local("a/q", guarantee=9)],
        [],
        {"a/q": VIOLATION},
    ),
    "an edit marks the edited queue, though older": (
        [POOL, local("a/q", generation=2, deserved=60), local("b/q", minute=1, deserved=50)],
        ["a/q", "b/q"],
        {"a/q": VIOLATION, "b/q": READY},
    ),
    "a harmless edit does not give its place away": (
        [POOL, local("a/q", deserved=70), local("b/q", minute=1, generation=2, deserved=50)],
        ["b/q"],
        {"a/q": VIOLATION, "b/q": READY},
    ),
    "a parent edited below its children": (
        [POOL, local("a/p", generation=2, deserved=5), local("a/q", "p", deserved=8)],
        ["a/p", "a/q"],
        {"a/p": VIOLATION, "a/q": WAITING},
    ),
    "a rejected child does not hold up its parent's edit": (
        [POOL, local("a/p", generation=2, deserved=5), local("a/q", "p", deserved=8)],
        ["a/p"],
        {"a/p": READY, "a/q": VIOLATION},
    ),
}


@pytest.mark.parametrize(("manifests", "holders", "expected"), CASES.values(), ids=CASES)
def test_review(manifests, holders, expected):
    assert outcome(manifests, holders) == expected


@pytest.mark.parametrize("seed", range(20))
def test_random_edits_never_overfill_a_parent_or_flap(seed):
    chance = random.Random(seed)
    specs, places = {}, {}
    for generation in range(1, 40):
        n = chance.randrange(8)
        parent = "cluster/pool" if n < 3 else f"q{n % 3}"
        deserved = chance.randrange(70 if n < 3 else 30)
        specs[n] = local(f"a/q{n}", parent, minute=n, generation=generation, deserved=deserved)
        tree = QueueTree(by_id(POOL, *specs.values()))
        verdicts = review(tree, places)
        places = places_of(verdicts)
        assert places_of(review(tree, places)) == places
        for each in tree.queues.values():
            ready = [c for c in tree.child_namespace_queues(each) if verdicts[c.id].ready.status == "True"]
            assert sum(child.spec.deserved["cpu"] for child in ready) <= each.spec.deserved.get("cpu", 0)


def step(manifest, pool=POOL, has_children=False, now=0, **counts):
    """One reconcile. Returns the manifest as it would be stored, and what was written."""
    verdict = review(QueueTree(by_id(pool, manifest)), {})["a/q"]
    counts = dict.fromkeys(COUNTERS, 0) | counts
    told = []
    for write in plan_namespace_queue(typed(manifest), verdict, counts, has_children=has_children, now=now):
        if isinstance(write, Patch):
            part = "status" if write.status else "metadata"
            manifest = manifest | {part: manifest.get(part, {}) | msgspec.to_builtins(write.body[part])}
            assert not write.body.get("status", {}).keys() & {"allocated", "reservation"}
            told.append(part)
        else:
            told.append(f"{write.manifest['type']} {write.manifest['reason']}")
    return manifest, told


def test_a_new_queue_settles_in_one_step():
    stored, told = step(local("a/q"))
    assert told == ["metadata", "status", "Normal NamespaceAllowed", "Normal Ready"]
    assert typed(stored).ready
    assert stored["metadata"]["finalizers"] == [FINALIZER]
    assert stored_places([typed(stored)]) == {"a/q": 1}
    assert step(stored, now=60)[1] == []
    assert step(stored, running=1)[1] == ["status"]


def test_only_a_change_of_reason_is_news():
    stored, _ = step(local("a/q"))
    stored["metadata"]["generation"] = 2
    assert not typed(stored).ready
    stored, told = step(stored, now=60)
    assert told == ["status"]
    assert typed(stored).ready
    assert typed(stored).condition("Ready").last_transition_time.timestamp() == 0
    assert step(stored, pool=queue("pool"))[1] == ["status", "Warning NamespaceNotAllowed"]


def test_deletion_waits_for_workloads_resources_and_children():
    stored, _ = step(local("a/q"))
    stored["metadata"] |= {"deletionTimestamp": "2026-01-02T00:00:00Z", "finalizers": ["other", FINALIZER]}
    stored, told = step(stored, pending=1)
    assert told == ["status", "Warning QueueClosing", "Normal LifecycleStateChanged"]
    stored["status"]["allocated"] = {"cpu": "1"}
    stored, _ = step(stored)
    assert stored["status"]["state"] == "Closing"
    stored["status"]["allocated"] = {"cpu": "0"}
    stored, _ = step(stored, completed=1)
    assert stored["status"]["state"] == "Closed"
    assert step(stored, has_children=True, completed=1)[1] == []
    stored, _ = step(stored, completed=1)
    assert stored["metadata"]["finalizers"] == ["other"]
    assert step(stored, completed=1)[1] == []
