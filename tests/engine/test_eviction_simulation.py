"""Random queue trees and workloads. Evicted pods take time to leave, and are made again."""

import random
from collections import Counter
from typing import NamedTuple

import pytest

from tests.engine.tenants import TREE, Tenants, gpus, under
from volcano_core.engine.actions.victims import VictimSearch
from volcano_core.engine.decisions import BindPod, EvictPod
from volcano_core.engine.model.gangs import Status
from volcano_core.engine.model.nodes import When
from volcano_core.objects.names import GROUP_NAME, PREEMPTABLE
from volcano_core.objects.quantities import GPU

MODELS = {"built-in": "quota", "capacity": TREE, "flat capacity": "capacity", "proportion": "proportion"}
NODE_GPUS = 8


class Terms(NamedTuple):
    parent: str
    guarantee: int
    deserved: int
    capability: int


class Job(NamedTuple):
    queue: str
    size: int


class Simulation(Tenants):
    def __init__(self, model, seed):
        self.chance = chance = random.Random(seed)
        actions = chance.sample(["preempt", "reclaim", "gangpreempt", "gangreclaim"], 4)
        enqueue = ["enqueue"] * (seed % 3 > 0)
        super().__init__(under(MODELS[model], "gpu-placement", actions=[*enqueue, "allocate", *actions]))
        self.model = model
        self.autoremove = False
        self.leaving = {}  # When each terminating pod is gone, by name.
        self.terms, self.sizes = {}, {}
        self.claims = []  # Each with its victims' jobs, since the workload last changed.
        self.claimants = set()  # Those that have evicted and not started yet.
        self.evictions = 0
        self.nodes = [self.node(f"n{index}", 1000, gpu=NODE_GPUS) for index in range(chance.randint(2, 5))]
        total = NODE_GPUS * len(self.nodes)
        self.leaves = self.grow("", Terms("", total // 2, total, total), depth=chance.randint(1, 3))

    def grow(self, name, terms, depth):
        chance, leaves = self.chance, []
        if name and (depth == 0 or chance.random() < 0.3):
            return [name]
        cuts = [0, *sorted(chance.random() for _ in range(chance.randint(1, 2))), 1]
        for index in range(len(cuts) - 1):
            part = cuts[index + 1] - cuts[index]
            deserved = int(terms.deserved * part)
            guarantee = min(int(terms.guarantee * part * chance.choice([0, 0, 1])), deserved)
            capability = chance.choice([terms.capability, chance.randint(deserved, terms.capability)])
            child = f"{name}q{index}"
            self.terms[child] = Terms(name, guarantee, deserved, capability)
            self.queue(
                child, parent=name, weight=chance.randint(1, 4),
                guarantee=gpus(guarantee), deserved=gpus(deserved), capability=gpus(capability),
            )  # fmt: skip
            leaves += self.grow(child, self.terms[child], depth - 1)
        return leaves

    def path(self, leaf):
        parent = self.terms[leaf].parent
        return [leaf, *self.path(parent)] if parent and self.model in ("built-in", "capacity") else [leaf]

    def held(self):
        held = Counter()
        for pod in self.live():
            job = self.sizes[pod.metadata.annotations[GROUP_NAME]]
            held.update(dict.fromkeys(self.path(job.queue), job.size))
        return held

    def change(self):
        chance = self.chance
        self.claims.clear()
        if chance.random() < 0.15 and (live := self.live()):
            name = chance.choice(live).metadata.annotations[GROUP_NAME]
            self.delete(name)
            self.claimants.discard(name)
            return
        name, replicas = f"j{len(self.sizes)}", chance.choice([1, 1, 2, 3, 4, 8])
        job = self.sizes[name] = Job(chance.choice(self.leaves), chance.choice([1, 1, 1, 2, 4, 8]))
        self.submit(
            name, replicas, gpu=job.size, min=chance.choice([1, replicas]), queue=job.queue,
            priority=chance.choice(["low", "low", "mid", "high"]),
            annotations={PREEMPTABLE: str(chance.random() > 0.1)},
        )  # fmt: skip

    def settle(self):
        for _ in range(100):
            self.run(1)
            if not (terminating := [pod for pod in self.pods() if pod.metadata.deletion_timestamp]):
                return
            for pod in terminating:
                if self.leaving[pod.metadata.name] <= self.now:
                    self.remove(pod)
        raise AssertionError("the evictions never end")

    def apply(self, decision):
        super().apply(decision)
        if isinstance(decision, BindPod):
            name, held = decision.pod.metadata.annotations[GROUP_NAME], self.held()
            self.claimants.discard(name)
            assert all(
                held[queue] <= self.terms[queue].capability for queue in self.path(self.sizes[name].queue)
            )
        if isinstance(decision, EvictPod):
            self.leaving[decision.pod.metadata.name] = self.now + self.chance.randint(0, 3)

    def judge(self, tasks, victims):
        """Looks at a search that has just succeeded."""
        name = tasks[0].gang.key[1]
        losers = {task.gang for task in victims}
        self.evictions += 1
        self.claimants.add(name)
        self.claims.append((name, {gang.key[1] for gang in losers}))
        assert not any(name in lost for other, lost in self.claims if other in self.claims[-1][1]), "in turn"
        for gang in losers:
            ours = [task for task in victims if task.gang is gang]
            assert not gang.ready or gang.ready >= gang.min_member, "a part of a gang is left"
            if gang.queue is tasks[0].queue:
                assert gang.priority < tasks[0].gang.priority
            for queue in set(self.path(gang.queue.id)) - set(self.path(tasks[0].queue.id)):
                held = self.engine.state.tree.queues[queue].total.allocated.get(GPU, 0)
                assert held >= self.terms[queue].guarantee, "below its guarantee"
            assert not self.could_do_without(tasks, victims, ours if not gang.ready else ours[:1]), "needless"

    def could_do_without(self, tasks, victims, spared):
        state, queue, size = self.engine.state, tasks[0].queue, tasks[0].shape.request[GPU]
        staying = (Status.PIPELINED, Status.BINDING, Status.BOUND, Status.RUNNING)
        slots = 0
        for node in state.nodes.values():
            others = [
                t for t in node.tasks.values() if t in spared or (t.status in staying and t not in tasks)
            ]
            slots += (NODE_GPUS - sum(task.shape.request[GPU] for task in others)) // size
        if slots < len(tasks):
            return False
        places = [(task, task.node) for task in spared]
        for task, node in places:
            state.move(task, Status.RUNNING, node)
        state.book(spared[0].gang)
        need = {GPU: size * len(tasks)}
        losers = {task.queue for task in victims} - {queue}
        allowed = not self.engine.policies.base.quota_rejection(tasks[0].gang, tasks, When.SOON) and all(
            state.quota.reaches(queue, need, loser) for loser in losers
        )
        for task, node in places:
            state.move(task, Status.EVICTING, node)
        state.book(spared[0].gang)
        return allowed


@pytest.fixture
def simulation(request, monkeypatch):
    world, run = Simulation(*request.param), VictimSearch.run

    def judged(search, protected):
        if victims := run(search, protected):
            world.judge(search.claim.tasks, victims)
        return victims

    monkeypatch.setattr(VictimSearch, "run", judged)
    return world


@pytest.mark.parametrize(
    "simulation", [(m, seed) for m in MODELS for seed in (*range(8), 23, 58)], indirect=True, ids=str
)
def test_eviction_keeps_its_promises(simulation):
    for step in range(100):
        if step >= 20 and simulation.evictions:
            break
        for _ in range(simulation.chance.randint(1, 3)):
            simulation.change()
            # Work also arrives while victims leave, except where that may lower the claimant's share.
            if simulation.model != "proportion" and simulation.chance.random() < 0.5:
                simulation.run(0.1)
        simulation.settle()
        assert not simulation.claimants, "it evicted and did not start"
    assert simulation.evictions
