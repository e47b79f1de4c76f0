"""Whatever happens to the cluster, in whatever order, the engine's promises hold."""

import gc
import os
import random
from collections import Counter

import numpy as np
import pytest
from msgspec.structs import replace

from tests.engine import rules
from tests.engine.world import HELM, World, resources
from volcano_core.engine.decisions import BindPod, EvictPod, SetGroupStatus
from volcano_core.engine.model.gangs import Status
from volcano_core.engine.model.holdings import Holdings
from volcano_core.engine.model.nodes import When
from volcano_core.engine.placing.ranking import Ranker
from volcano_core.engine.reporting.phases import shown_phase
from volcano_core.objects.kubernetes import Namespace, Node, PriorityClass
from volcano_core.objects.names import GROUP_NAME
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import GPU, PODS, parse_resources, summed
from volcano_core.objects.queues import Queue
from volcano_core.objects.requests import pod_requests
from volcano_core.quota.tree import Measure

CONFIGURATIONS = {
    "built-in": None,
    "helm": HELM,
    "capacity": HELM.replace("name: proportion", "{name: capacity, enableHierarchy: true}").replace(
        "backfill", "backfill, reclaim"
    ),
}
SEEDS = range(int(os.environ.get("ENGINE_SEEDS", 20)))
QUEUES = ("default", "qa", "qb")
NAMESPACES = ("default", "other")


def holds_room(pod):
    return pod.spec.node_name and pod.status.phase in ("Pending", "Running")


def group_key(pod):
    return pod.metadata.namespace, pod.metadata.annotations.get(GROUP_NAME)


class RandomWorld(World):
    """Checks each cycle's binds against the objects alone. Its cycles are cut short, and its echoes late."""

    def __init__(self, conf, seed):
        self.random = random.Random(seed)
        self.unheard = {}  # By type, as each has its own watch.
        self.echoing = False
        self.elapsed = 0.0
        super().__init__(conf)
        self.autoremove = False
        self.names = (f"x{index}" for index in range(10_000))
        self.pick = self.random.choice
        for _ in range(3):
            self.set_node()
        for name in QUEUES[1:]:
            self.queue(name)

    def stopwatch(self):
        self.elapsed += self.random.random() / 200
        return self.elapsed

    def tell(self, thing, deleted=False):
        self.unheard.setdefault(type(thing), []).append((thing, deleted))
        if not self.echoing or self.random.random() < 0.3:
            self.deliver(type(thing))

    def deliver(self, type):
        for change in self.unheard.pop(type, ()):
            super().tell(*change)

    def restart(self):
        self.unheard.clear()
        super().restart()

    def settle(self):
        for _ in range(50):
            for type in list(self.unheard):
                self.deliver(type)
            self.run(3)
            if not self.unheard:
                return
        raise AssertionError("the engine keeps answering its own writes")

    def step(self):
        operations = {
            self.set_node: 3, self.remove_node: 1, self.set_queue: 2, self.remove_queue: 0.3,
            self.set_class: 0.5, self.set_namespace: 0.7, self.add_job: 8, self.add_pod: 1,
            self.edit_group: 1, self.remove_group: 0.7, self.remove_job: 1.5, self.add_foreign_pod: 1.5,
            self.end_pod: 4, self.relabel_pod: 0.5, self.reap: 2, self.fail_binds: 0.5, self.restart: 0.3,
        }  # fmt: skip
        self.random.choices(list(operations), list(operations.values()))[0]()

    def some(self, type, wanted=lambda _: True):
        found = [each for each in self.all(type) if wanted(each)]
        return [self.pick(found)] if found else []

    def set_node(self):
        gpus = self.pick([None, 2, 4])
        self.node(
            f"n{self.random.randrange(5)}", self.pick([2, 4, 8]), "16Gi", gpus, pods=self.pick([3, 110, 110]),
            model=gpus and self.pick(["A", "B"]), labels=self.pick([{"zone": "a"}, {"zone": "b"}, {}]),
            **self.pick([{}] * 5 + [{"unschedulable": True}, {"taints": [rules.taint("special")]}]),
        )  # fmt: skip

    def remove_node(self):
        for node in self.some(Node):
            self.remove(node)

    def set_queue(self):
        amounts = resources(self.pick([2, 4, 8]), gpu=self.pick([None, 2]))
        settings = [{}, {"capability": amounts}, {"capability": amounts}, {"deserved": amounts}]
        settings += [{"guarantee": resources(2)}, {"state": "Closed"}, {"dequeueStrategy": "fifo"}]
        self.queue(self.pick(QUEUES), weight=self.pick([1, 3]), **self.pick(settings))

    def remove_queue(self):
        for queue in self.some(Queue, lambda queue: queue.id != "root"):
            self.remove(queue)

    def set_class(self):
        changed = self.create(PriorityClass, self.pick(["low", "high"]), value=self.random.randrange(100))
        if self.random.random() < 0.3:
            self.remove(changed)

    def set_namespace(self):
        changed = self.create(Namespace, self.pick(NAMESPACES), labels=self.pick([{}, {"team": "t"}]))
        if self.random.random() < 0.3:
            self.remove(changed)

    def pod_fields(self):
        term = rules.term(self.pick([rules.HOST, "zone"]), self.pick(["web", "db"]))
        term |= self.pick([{}, {}, {"namespaceSelector": {"matchLabels": {"team": "t"}}}])
        rule = self.pick(
            [{}] * 8
            + [
                {"nodeSelector": {"zone": "a"}},
                {"tolerations": [{"operator": "Exists"}]},
                {"affinity": rules.apart(term)},
                {"affinity": rules.near(term)},
                {"affinity": rules.leaning(-5, term)},
                {"topologySpreadConstraints": [rules.spread()]},
                {"containers": rules.with_port(80)},
            ]
        )
        size = {"cpu": self.pick([None, 1, 1, 2, 3]), "gpu": self.pick([None, None, 1, 2])}
        return {**size, **rule, "labels": {"app": self.pick(["web", "db", "none"])}}

    def add_job(self):
        name, namespace = next(self.names), self.pick(NAMESPACES)
        kinds = [self.pod_fields() for _ in range(self.pick([1, 1, 2]))]
        pods = [self.pick(kinds) for _ in range(self.random.randint(1, 4))]
        minimum = self.pick([len(pods), self.random.randint(0, len(pods))])
        wanted = {name: sum(pod[name] or 0 for pod in pods[:minimum]) for name in ("cpu", "gpu")}
        group = {
            "queue": self.pick(QUEUES),
            "priorityClassName": self.pick(["", "low", "high"]),
            "minResources": self.pick([None, resources(**wanted), resources(**wanted)]),
        }
        for index in self.random.sample(range(-1, len(pods)), len(pods) + 1):
            if index < 0:
                self.group(name, minimum, namespace=namespace, **group)
            else:
                self.pod(f"{name}-{index}", name, namespace=namespace, **pods[index])
            if self.random.random() < 0.1:
                self.run(0)

    def add_pod(self):
        for group in self.some(PodGroup):
            namespace, name = group.metadata.key
            self.pod(next(self.names), name, namespace=namespace, **self.pod_fields())

    def edit_group(self):
        edit = self.pick([{"queue": self.pick(QUEUES)}, {"min_member": self.random.randint(0, 4)}])
        for group in self.some(PodGroup):
            self.put(replace(group, spec=replace(group.spec, **edit)))

    def remove_group(self):
        for group in self.some(PodGroup):
            self.remove(group)

    def remove_job(self):
        for group in self.some(PodGroup):
            self.delete(group.metadata.name)

    def add_foreign_pod(self):
        node = self.pick(["", "n0", "n1", "n2", "gone"])
        self.pod(next(self.names), None, schedulerName="other", nodeName=node, **self.pod_fields())

    def end_pod(self):
        for pod in self.some(Pod):
            if holds_room(pod) and self.random.random() < 0.5:
                self.set_phase(pod, self.pick(["Succeeded", "Failed"]))
            else:
                self.pick([self.terminate, self.remove])(pod)

    def relabel_pod(self):
        for pod in self.some(Pod):
            self.put(replace(pod, metadata=replace(pod.metadata, labels={"app": self.pick(["web", "db"])})))

    def reap(self):
        groups = {group.metadata.key for group in self.all(PodGroup)}
        for pod in self.all(Pod):
            if pod.metadata.deletion_timestamp or (group_key(pod)[1] and group_key(pod) not in groups):
                self.remove(pod)

    def fail_binds(self):
        self.refuses_bind = lambda pod: self.random.random() < 0.5
        self.run(0)
        self.refuses_bind = lambda pod: False

    def carry_out(self, decisions):
        evicted = {each.pod.metadata.uid for each in decisions if isinstance(each, EvictPod)}
        binds = [
            each for each in decisions if isinstance(each, BindPod) and each.pod.metadata.uid not in evicted
        ]
        # A bind that failed may have happened all the same, so the engine counts it for a moment longer.
        assumed = [task for task in self.engine.state.tasks.values() if task.status is Status.BINDING]
        placed = {pod.metadata.uid: (pod, pod.spec.node_name) for pod in self.all(Pod) if holds_room(pod)}
        placed |= {task.uid: (task.pod, task.node.name) for task in assumed}
        staying = [pod for pod, _ in placed.values() if not pod.metadata.deletion_timestamp]
        staying = [pod for pod in staying if pod.metadata.uid not in evicted]
        groups = {group.metadata.key: group for group in self.all(PodGroup)}
        for bind in binds:
            assert placed[bind.pod.metadata.uid][1] == bind.node
            wanted = pod_requests(bind.pod) | {PODS: 1}
            room = parse_resources(self.objects[Node, "", bind.node].status.allocatable)
            used = summed(pod_requests(pod) | {PODS: 1} for pod, node in placed.values() if node == bind.node)
            assert all(used[name] <= room.get(name, 0) for name in wanted), "a node is overfilled"

            group = groups[group_key(bind.pod)]
            members = staying + [pod for pod in self.all(Pod) if pod.status.phase == "Succeeded"]
            together = sum(group_key(pod) == group.metadata.key for pod in members)
            assert together >= group.spec.min_member, "a gang is split"

            queue = self.objects[Queue, "", group.spec.queue]
            assert queue.status.state != "Closed"
            keys = {key for key, each in groups.items() if each.spec.queue == queue.id}
            held = summed(pod_requests(pod) for pod in staying if group_key(pod) in keys)
            for name, most in parse_resources(queue.spec.capability).items():
                assert name not in wanted or held[name] <= most, "a capability is passed"
        self.echoing = True
        super().carry_out(decisions)
        self.echoing = False


def sums(state):
    """All that is kept up to date event by event, and does not depend on what the engine has decided."""
    census = state.census
    return {
        "used": state.used,
        "nodes": {name: (node.used, node.leaving, set(node.tasks)) for name, node in state.nodes.items()},
        "rows": [node.name for node in state.table.nodes],
        "total": state.table.total,
        "gangs": {
            key: (set(gang.tasks), set(gang.waiting), gang.counts[Status.BINDING :], +gang.ready_by_role)
            for key, gang in state.gangs.items()
        },
        "subjects": (census._selections.users, census._terms.users),
    }


def assert_sums_follow_from_tasks(engine):
    state = engine.state
    for node in state.nodes.values():
        held = summed(task.shape.request for task in node.tasks.values() if task.status is Status.PIPELINED)
        assert node.held == held
    for resource in ("cpu", GPU, PODS):
        for when, free in state.table.column(resource).free.items():
            assert free.tolist() == [node.free(resource, when) for node in state.table.nodes]

    on_nodes = [task for task in state.tasks.values() if task.node]
    tallies = {}
    for task in on_nodes:
        for subject in state.census.subjects(task):
            tallies.setdefault((subject, task.status >= Status.EVICTING), Counter())[task.node] += 1
    assert state.census._tallies == tallies
    for (subject, leaving), tally in tallies.items():
        both = tally + tallies.get((subject, not leaving), Counter())
        counted = state.census.per_node(subject, state.table, When.NOW)
        assert counted.tolist() == [both[node] for node in state.table.nodes]

    for queue in state.tree.queues.values():
        gangs = [gang for gang in state.gangs.values() if gang.queue and queue in gang.queue.path]
        for measure in Measure:
            assert queue.total.sums[measure] == summed(gang.booked.get(measure, {}) for gang in gangs)
        staying = [task for task in on_nodes if task.gang in gangs and task.status < Status.EVICTING]
        assert queue.total.allocated == summed(task.charges for task in staying)

    for gang in state.gangs.values():
        for task in gang.waiting.values() if gang.queue else ():
            fresh = Ranker(state, engine.policies.of(gang.queue))
            for when in When:
                cached = engine.dispatch.ranker(gang.queue).scores(task, when)
                assert np.allclose(cached, fresh.scores(task, when))


def assert_a_fresh_engine_agrees(world):
    old, phases = world.engine, {group.metadata.key: group.status.phase for group in world.all(PodGroup)}
    assert {key: phase or "Pending" for key, phase in phases.items()} == {
        key: shown_phase(gang) for key, gang in old.state.gangs.items()
    }
    things = list(world.objects.items())
    world.objects = dict(world.random.sample(things, len(things)))
    world.restart()
    world.engine.catch_up(world.now)
    assert sums(old.state) == sums(world.engine.state)
    world.log.clear()
    world.settle()
    assert [(each.pod.metadata.name, each.node) for each in world.decided(BindPod)] == []
    assert [
        each.group.name
        for each in world.decided(SetGroupStatus)
        if each.status.admitted and phases[each.group.key] in ("", "Pending")
    ] == []
    world.engine = old
    for thing in world.all(PodGroup) + world.all(Pod):
        old.observe(thing)


def assert_nothing_is_left(world):
    world.set_node()  # So that its going empties the caches, which are bounded but would keep shapes.
    world.settle()
    for thing in world.random.sample(list(world.objects.values()), len(world.objects)):
        world.remove(thing)
    world.settle()
    engine, state = world.engine, world.engine.state
    waitlists = engine.dispatch.waitlists
    world.log.clear()
    state.holdings = Holdings()  # Bounded, and brought up to date only by a search for victims.
    if state.shapes._shapes:
        gc.collect()
    kept = {
        **{name: getattr(state, name) for name in ("nodes", "used", "leaving", "tasks", "gangs", "gangs_in")},
        **{name: value for name, value in vars(waitlists).items() if isinstance(value, dict)},
        "shapes": dict(state.shapes._shapes),
        "tallies": state.census._tallies,
        "subjects": [*state.census._selections.users, *state.census._terms.users],
        "namespaces": state.census.namespace_labels,
        "timers": engine._duties._timers._times,
        "queues": state.tree.queues.keys() - {"root"},
        "quota": [amounts for amounts in state.tree.root.total.sums if amounts],
    }
    assert {name: value for name, value in kept.items() if value} == {}


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("name", CONFIGURATIONS)
def test_random_operations(name, seed):
    world = RandomWorld(CONFIGURATIONS[name], f"{name}{seed}")
    for _ in range(8):
        for _ in range(world.random.randint(1, 12)):
            world.step()
            if world.random.random() < 0.6:
                world.run(world.pick([0, 0.5, 3]))
        world.settle()
        assert_sums_follow_from_tasks(world.engine)
        # Pods that are leaving, and those whose group has gone, are where memory rightly makes a difference.
        for _ in range(10):
            world.reap()
            world.settle()
            if not world.engine.state.leaving:
                break
        assert not world.engine.state.leaving, "evictions go round in circles"
        assert_a_fresh_engine_agrees(world)
    assert_nothing_is_left(world)
