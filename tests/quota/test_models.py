"""The arithmetic of the quota models, with no engine."""

import msgspec
import pytest

from volcano_core.objects.quantities import GPU
from volcano_core.objects.queues import Queue
from volcano_core.quota.capacity import Capacity
from volcano_core.quota.model import RIGHT_NOW
from volcano_core.quota.proportion import Proportion
from volcano_core.quota.shares import Claim, water_fill
from volcano_core.quota.sharing import Sharing
from volcano_core.quota.tree import Measure, QuotaTree


def queue(*, holds=0, wants=0, parent="", weight=1, **amounts):
    spec = {name: {GPU: amount} for name, amount in amounts.items()}
    spec |= {"parent": parent, "weight": weight, "guarantee": {"resource": spec.get("guarantee", {})}}
    return spec, holds, wants


def build(model, total, queues, **options):
    tree = QuotaTree()
    for name, (spec, _, _) in queues.items():
        tree.queue(name).define(msgspec.convert({"metadata": {"name": name}, "spec": spec}, Queue))
    tree.relink(keep=())
    for name, (_, holds, wants) in queues.items():
        if holds or wants:
            booking = {Measure.ALLOCATED: {GPU: holds}, Measure.PENDING: {GPU: wants}}
            tree.book(tree.queues[name], "team", {}, booking | {Measure.JOBS: {"all": 1}})
    return model(tree, {GPU: total}, **options)


def refused_by(model, name, amount):
    shortfall = model.shortfall(model.tree.queues[name], {GPU: amount}, RIGHT_NOW)
    return shortfall and shortfall.queue.id


WEIGHTED = {
    "a": queue(weight=2, holds=44, wants=36),
    "b": queue(weight=3, wants=15),
    "c": queue(weight=5, wants=200, capability=40),
}
GUARANTEED = {"a": queue(wants=100), "b": queue(wants=10, guarantee=30), "c": queue(guarantee=20)}
BRANCHES = {
    "P": queue(capability=60, deserved=40, guarantee=30),
    "a": queue(parent="P", deserved=20, guarantee=20, holds=35),
    "b": queue(parent="P", capability=50, deserved=20, guarantee=10, holds=24),
    "Q": queue(deserved=20, holds=10),
    "Z": queue(),
}
SHARES = {
    "proportion passes on what a queue cannot take": (Proportion, 100, WEIGHTED, {"a": 45, "b": 15, "c": 40}),
    "proportion leaves idle guarantees idle": (Proportion, 100, GUARANTEED, {"a": 50, "b": 30}),
    "proportion may hand out more than there is": (
        Proportion,
        100,
        {"a": queue(wants=100, guarantee=60), "b": queue(wants=100), "c": queue(wants=100, weight=2)},
        {"a": 60, "b": 25, "c": 40},
    ),
    "equal children halve their parent's capability": (
        Sharing,
        100,
        {"P": queue(capability=6), "a": queue(parent="P", wants=5), "b": queue(parent="P", wants=5)},
        {"P": 6, "a": 3, "b": 3},
    ),
    "weights divide what is left above deserved": (
        Sharing,
        12,
        {"a": queue(deserved=4, wants=12), "b": queue(weight=3, wants=12)},
        {"a": 6, "b": 6},
    ),
    "an unused deserved is shared out, an unused guarantee is not": (
        Sharing,
        12,
        {"a": queue(deserved=6, wants=1), "b": queue(wants=12), "c": queue(guarantee=2)},
        {"a": 1, "b": 9, "c": 2},
    ),
    "flat capacity caps deserved at the cluster": (Capacity, 8, {"a": queue(deserved=20)}, {"a": 8}),
}


@pytest.mark.parametrize(("kind", "total", "queues", "expected"), SHARES.values(), ids=SHARES)
def test_fair_shares(kind, total, queues, expected):
    model = build(kind, total, queues)
    assert {name: model.fair_share(model.tree.queues[name])[GPU] for name in expected} == pytest.approx(
        expected
    )


def test_a_proportion_share_is_a_hard_limit():
    model = build(Proportion, 100, WEIGHTED)
    assert model.share(model.tree.queues["a"]) == pytest.approx(0.978, abs=1e-3)
    assert (refused_by(model, "a", 1), refused_by(model, "a", 2)) == (None, "a")


def test_other_queues_guarantees_lower_a_flat_limit():
    model = build(Proportion, 100, GUARANTEED)
    assert [model.limit(model.tree.queues[name])[GPU] for name in "ab"] == [50, 80]


def test_hierarchical_capacity():
    model = build(Capacity, 1000, BRANCHES, hierarchical=True)
    queues = model.tree.queues
    assert [model.limit(queues[name])[GPU] for name in "ab"] == [50, 40]
    assert (refused_by(model, "b", 2), refused_by(model, "b", 1)) == ("P", None)
    assert [model.share(queues[name]) for name in "QZPba"] == [0.5, 1, 1.475, 1.2, 1.75]
    order = sorted("abQZ", key=lambda name: [model.rank(each, False) for each in model.route(queues[name])])
    assert order == list("QZba")


def test_a_queue_that_deserves_zero_is_best_effort():
    model = build(Capacity, 8, {"a": queue(deserved=0, holds=4)})
    assert model.share(model.tree.queues["a"]) == 1


NESTED = {"P": queue(capability=8), "a": queue(parent="P", guarantee=3), "b": queue(parent="P"), "c": queue()}


@pytest.mark.parametrize(
    ("name", "amount", "expected"),
    [("b", 5, None), ("b", 6, "P"), ("a", 8, None), ("a", 9, "P"), ("c", 7, None), ("c", 8, "root")],
)
def test_a_guarantee_is_withheld_from_siblings_and_from_cousins(name, amount, expected):
    assert refused_by(build(Sharing, 10, NESTED), name, amount) == expected


@pytest.mark.parametrize(
    ("pool", "claims", "expected"),
    [
        (16, [Claim(1, 12), Claim(1, 2), Claim(1, 9)], [7, 2, 7]),
        (0, [Claim(1, 5)], [0]),
        (10, [], []),
        (10, [Claim(1, 2), Claim(9, 3)], [2, 3]),
        (4, [Claim(1, 9, start=3), Claim(1, 9, start=3)], [3, 3]),
    ],
)
def test_water_fill(pool, claims, expected):
    assert water_fill(pool, claims) == pytest.approx(expected)


def test_a_chain_too_deep_is_cut_off_where_it_gets_too_deep():
    chain = {f"q{level}": queue(parent=f"q{level - 1}" if level else "") for level in range(2000)}
    model = build(Sharing, 8, chain)
    assert [bool(model.problem(model.tree.queues[name])) for name in ("q31", "q32", "q1999")] == [0, 1, 1]
