"""The engine with an extender, whose calls are answered in the test's own process."""

import asyncio
import json
import os
import random
import time
from collections import Counter

import pytest

from tests.engine.test_previews import previewed, proposed_job
from tests.engine.world import World, configuration
from volcano_core.engine.extender.settings import Hook
from volcano_core.objects.jobs import Job
from volcano_core.objects.names import REVOCABLE_ZONE
from volcano_core.objects.quantities import GPU
from volcano_core.runtime.scheduler.extender.calls import CallFailed, NotConnected, Unreachable
from volcano_core.runtime.scheduler.extender.dialogue import Dialogue
from volcano_core.simulation.replay import simulate
from volcano_core.simulation.workload import Scenario, TraceJob, Workload, uniform_nodes

SEEDS = int(os.environ.get("VOLCANO_WEB_TEST_SEEDS", 1))


class Extended(World):
    """Each keyword is a hook: a function of the request's fields, or a reply, or an error."""

    def __init__(self, nodes="ab", *, ignorable=False, managed=(), actions="enqueue, allocate", **hooks):
        self.hooks, self.calls, self.silent, self.sitting = hooks, [], False, None
        arguments = {f"extender.{hook}Verb": hook for hook in hooks}
        arguments |= {
            "extender.urlPrefix": "http://127.0.0.1",
            "extender.ignorable": ignorable,
            "extender.managedResources": list(managed),
        }
        extender = {"name": "extender", "arguments": arguments}
        super().__init__(configuration(actions, "priority", "gang", extender, "proportion", "binpack"))
        for name in nodes:
            self.node(name, gpu=8)
        cycle = self.engine.cycle

        def cycle_and_answer(now):
            decided = cycle(now)
            self.sitting = self.sitting or decided.sitting
            if not self.silent:
                self.answer()
            return decided

        self.engine.cycle = cycle_and_answer

    def answer(self):
        async def no_pod(pod):
            return b""

        sitting, self.sitting, desk = self.sitting, None, self.engine.state.extender
        if sitting:
            self.now += 0.01
            dialogue = Dialogue(desk.settings, sitting, self._post, no_pod, {})
            desk.receive(asyncio.run(dialogue.run(lambda found: desk.receive(found, self.now))), self.now)

    async def _post(self, hook, body):
        self.calls.append((hook, request := json.loads(body)))
        reply = self.hooks[hook]
        reply = reply(**request) if callable(reply) else reply
        if isinstance(reply, Exception):
            raise reply
        return reply if isinstance(reply, bytes) else json.dumps(reply).encode()

    def count(self, hook):
        return sum(each == hook for each, _ in self.calls)


def only(*names, code=3):
    return lambda task, node: {} if node["Name"] in names else {"status": "no licence", "code": code}


class Seats:
    """An extender with books of its own: so many pods on a node, and so many in all."""

    def __init__(self, per_node, in_all=10**6):
        self.taken, self._per_node, self._in_all = {}, per_node, in_all
        self.hooks = {"predicate": self.fits, "allocateFunc": self.take, "deallocateFunc": self.leave}

    def fits(self, task, node):
        full = Counter(self.taken.values())[node["Name"]] >= self._per_node or len(self.taken) >= self._in_all
        return {"status": "no seat", "code": 2} if full else {}

    def take(self, task):
        assert task["Name"] not in self.taken and not self.fits(task, {"Name": task["NodeName"]})
        self.taken[task["Name"]] = task["NodeName"]

    def leave(self, task):
        assert self.taken.pop(task["Name"]) == task["NodeName"]


def places(world):
    return {pod.metadata.name: pod.spec.node_name for pod in world.live()}


def test_every_hook_is_called_in_volcanos_order_with_its_payload():
    world = Extended("a", **{hook: {} for hook in Hook} | {"jobReady": {"status": True}})
    world.pod("there", None, 2, nodeName="a")
    world.job("j", 2, 1, "1Gi", 1, role="worker")
    world.run()
    assert world.bound("j") == 2
    assert " ".join(hook for hook, _ in world.calls).replace("onSession", "") == (
        "Open jobEnqueueable Close jobEnqueued Open queueOverused predicate prioritize Close "
        "Open queueOverused predicate allocateFunc predicate allocateFunc jobReady Close"
    )
    last = dict(world.calls)
    task, node, job = last["predicate"]["task"], last["predicate"]["node"], last["jobReady"]["job"]
    assert [task[key] for key in ("Job", "Name", "TaskRole", "Status", "NodeName")] == [
        "default/j", "j-w-1", "worker", 1, "",
    ]  # fmt: skip
    assert task["Resreq"] == {
        "MilliCPU": 1000, "Memory": 2**30, "ScalarResources": {GPU: 1000, "pods": 1}, "MaxTaskNum": 0,
    }  # fmt: skip
    assert {key: each["Status"] for key, each in node["Tasks"].items()} == {
        "default/there": 16, "default/j-w-0": 2,
    }  # fmt: skip
    assert (node["Idle"]["MilliCPU"], node["Used"]["ScalarResources"][GPU]) == (5000, 1000)
    assert last["allocateFunc"]["task"]["Pod"]["spec"]["nodeName"] == "a"
    assert (job["MinAvailable"], list(job["TaskStatusIndex"]), job["Allocated"]["MilliCPU"]) == (
        2,
        ["2"],
        2000,
    )
    session = last["onSessionOpen"]
    assert (list(session["Jobs"]), session["NodeList"]) == (["default/j"], ["a"])


def test_only_the_chosen_nodes_are_asked_about_until_it_refuses_them():
    world = Extended([f"n{index:04}" for index in range(5000)], predicate={})
    world.job("easy", 10, 8)
    world.run()
    assert (world.bound(), world.count("predicate")) == (10, 10)
    world.hooks["predicate"] = only("n0300")
    world.job("hard")
    world.run()
    assert world.spread("hard") == {"n0300": 1} and world.count("predicate") < 1500


@pytest.mark.parametrize("points", [{"b": 50}, {"a": -90, "b": -40}])
def test_its_scores_count_for_the_nodes_that_passed(points):
    def prioritize(task, nodes):
        assert [node["Name"] for node in nodes] == ["a", "b"]
        return {"NodeScore": points | {"c": 1000}}

    world = Extended("abc", predicate=only("a", "b"), prioritize=prioritize)
    world.job("j", 3)
    world.run()
    assert (world.spread(), world.count("prioritize")) == ({"b": 3}, 1)


@pytest.mark.parametrize("minimum", [40, 1])
def test_each_pod_is_judged_with_those_before_it(minimum):
    world = Extended(
        [f"n{index:02}" for index in range(50)],
        predicate=lambda task, node: {"status": "taken"} if node["Tasks"] else {},
    )
    world.job("j", 40, min=minimum)
    world.job("k", 10)
    world.run()
    assert list(world.spread().values()) == [1] * 50 and world.count("predicate") < 400


def test_a_gang_that_gets_only_some_seats_gives_them_back_and_says_why():
    seats = Seats(per_node=1)
    world = Extended(**seats.hooks)
    world.job("large", 3)
    world.run(1.5)
    assert (world.bound(), seats.taken) == (0, {})
    assert "a refusal by the extender (no seat) on 2 nodes" in world.told("large")
    world.run(600)
    assert world.count("predicate") < 100
    world.node("c")
    world.run(1)
    assert world.bound() == 3 and seats.taken == places(world)


@pytest.mark.parametrize("seed", range(4 * SEEDS))
def test_its_books_always_agree_with_the_binds(seed):
    chance, seats = random.Random(seed), Seats(per_node=2, in_all=7)
    world = Extended("abcd", **seats.hooks)
    world.refuses_bind = lambda pod: chance.random() < 0.1
    for index in range(25):
        size = chance.randint(1, 5)
        world.job(f"j{index}", size, chance.randint(1, 4), min=chance.randint(1, size))
        world.silent = chance.random() < 0.3
        world.run(chance.choice([0, 0.02, 3]))
        if chance.random() < 0.3:
            world.node(chance.choice("abcd"), gpu=8, labels={"step": str(index)})
        for pod in chance.sample(world.pods(), min(2, len(world.pods()))):
            if pod.spec.node_name:
                del seats.taken[pod.metadata.name]
                world.set_phase(pod, "Succeeded")
            world.remove(pod)
        world.answer()
    world.silent, world.refuses_bind = False, lambda pod: False
    world.job("last")
    world.run(130)
    for pod in world.pods():
        if not pod.spec.node_name:
            world.remove(pod)
    world.run()
    assert seats.taken == places(world) != {}
    assert not world.engine.state.extender.cases


def test_a_refusal_ends_when_a_pod_leaves_the_node_and_binds_no_other_job():
    def predicate(task, node):
        return {"status": "no"} if task["Name"].startswith("shy") and node["Tasks"] else {}

    world = Extended("a", predicate=predicate)
    for name in ("first", "shy", "third"):
        world.job(name)
    world.run(100)
    assert world.bound("first", "shy", "third") == (1, 0, 1)
    world.finish("first")
    world.finish("third")
    world.run(0.1)
    assert world.bound("shy") == 1


def test_a_node_that_changes_during_the_call_is_asked_about_again():
    world = Extended(predicate=lambda task, node: {"status": node["Node"]["metadata"]["labels"].get("fault")})
    world.job("j")
    world.silent = True
    world.run()
    world.node("a", gpu=8, labels={"fault": "hot"})
    world.silent = False
    world.answer()
    world.run()
    assert world.spread() == {"b": 1}


def test_a_silent_extender_delays_only_the_jobs_that_it_manages():
    world = Extended(managed=[GPU], predicate={})
    world.silent = True
    world.job("managed", gpu=1)
    world.job("other")
    world.run()
    assert world.bound("managed", "other") == (0, 1)
    assert world.explain("managed").summary == "It waits for the answer of the scheduler's extender."


def test_jobs_hold_no_room_while_it_is_dead_and_start_when_it_is_back():
    world = Extended(managed=[GPU], predicate=NotConnected("refused"), actions="allocate")
    for index in range(100):
        world.job(f"j{index:02}", cpu="100m", gpu=1)
    world.run(120)
    assert "extender must agree, and cannot be reached" in world.told("j99")
    world.job("other", 2, 8)
    world.run(1)
    assert world.bound() == world.bound("other") == 2 and len(world.calls) < 40
    world.finish("other")
    world.hooks["predicate"] = {}
    world.run(16)
    assert world.bound() == 16


GATES = (
    "onSessionOpen",
    "predicate",
    "prioritize",
    "jobEnqueueable",
    "jobReady",
    "queueOverused",
    "allocateFunc",
)


@pytest.mark.parametrize("failure", [CallFailed("500"), Unreachable("timeout")], ids=str)
@pytest.mark.parametrize("hook", GATES)
@pytest.mark.parametrize("ignorable", [False, True])
def test_mandatory_fails_closed_and_ignorable_open(hook, ignorable, failure):
    world = Extended(ignorable=ignorable, **{"predicate": {}, hook: failure})
    world.job("j")
    world.run()
    assert world.bound() == ignorable and world.count(hook)
    assert ignorable or "extender must agree" in world.told("j")


@pytest.mark.parametrize("reply", [b"", b"[]", b"<html>", b'{"status": 1}', b'{"status": "\xff"}'])
def test_an_unreadable_reply_is_a_failure(reply):
    world = Extended(predicate=reply)
    world.job("j")
    world.run()
    assert world.bound() == 0 and "its call failed" in world.told("j")


def test_one_pod_or_node_that_breaks_it_stops_nothing_else():
    def predicate(task, node):
        return CallFailed("500") if task["Name"].startswith("bad") or node["Name"] == "a" else {}

    world = Extended(predicate=predicate)
    world.job("bad")
    world.job("good")
    world.run()
    assert (world.bound("bad"), world.spread("good")) == (0, {"b": 1})


OBJECTIONS = {
    "jobEnqueueable": ({"status": -1}, {"status": 0}, "keeps it out of its queue"),
    "queueOverused": ({"overused": True}, {}, "says that queue default is overused"),
    "jobReady": ({"status": False}, {"status": True}, "not ready to start"),
    "prioritize": ({"errorMessage": "no data"}, {}, "chose no node (no data)"),
    "allocateFunc": ({"errorMessage": "no card"}, {}, "refusal by the extender (no card)"),
}


@pytest.mark.parametrize("hook", OBJECTIONS)
def test_an_objection_is_explained_and_asked_about_again(hook):
    no, yes, words = OBJECTIONS[hook]
    world = Extended(**{hook: no})
    world.job("j")
    world.run(1.5)
    assert world.bound() == 0 and words in world.told("j")
    world.hooks[hook] = yes
    world.run()
    assert world.bound() == 1


def test_it_may_want_more_pods_than_the_minimum():
    world = Extended(jobReady=lambda job: {"status": len(job["TaskStatusIndex"]["2"]) >= 4})
    world.job("j", 5, min=1)
    world.run(1)
    assert world.bound() == 5


def test_it_hears_of_each_admission_before_its_next_vote():
    admitted = []
    world = Extended(
        jobEnqueueable=lambda job: {"status": 1 if len(admitted) < 2 else -1},
        jobEnqueued=lambda job: admitted.append(job["Name"]),
    )
    for name in "jklm":
        world.job(name)
    world.run()
    assert (admitted, world.bound()) == (["j", "k"], 2)


def test_a_backlog_that_its_queue_refuses_is_not_asked_about():
    world = Extended("a", jobEnqueueable={"status": 1})
    for index in range(300):
        world.job(f"j{index:03}", cpu=8)
    world.run()
    asked = len(world.calls)
    world.run(60)
    assert world.bound() == 1 and len(world.calls) == asked <= 130


def full(action, **hooks):
    world = Extended(managed=[GPU], actions=f"allocate, {action}", **hooks)
    world.queue("other")
    for name in ("x", "y"):
        world.job(name, cpu=8, priority="low", queue="other" if action == "reclaim" else "default")
    world.run()
    world.job("urgent", cpu=8, gpu=1, priority="high")
    world.run()
    return world


def sparing(*groups):
    def judge(evictor, evictees):
        return {"status": 1, "victims": [each for each in evictees if each["Name"][0] not in groups]}

    return judge


EVICTIONS = {
    "it abstains": ({"status": 0}, False, ["x"]),
    "it spares one": (sparing("x"), False, ["y"]),
    "it spares the other": (sparing("y"), False, ["x"]),
    "it spares all": (sparing("x", "y"), False, []),
    "it fails": (CallFailed("500"), False, []),
    "it fails and may be ignored": (CallFailed("500"), True, ["x"]),
}


@pytest.mark.parametrize(("action", "hook"), [("preempt", "preemptable"), ("reclaim", "reclaimable")])
@pytest.mark.parametrize(("reply", "ignorable", "evicted"), EVICTIONS.values(), ids=EVICTIONS)
def test_it_narrows_the_victims(action, hook, reply, ignorable, evicted):
    world = full(action, ignorable=ignorable, **{hook: reply})
    assert ([name[0] for name in world.evicted()], world.bound("urgent")) == (evicted, len(evicted))
    assert evicted or "extender" in world.told("urgent")


def test_nothing_is_evicted_from_a_node_that_it_would_refuse():
    assert full("preempt", predicate=only("b")).evicted() == ["y-w-0"]
    assert full("preempt", predicate=only()).evicted() == []


def test_offline_it_is_taken_to_agree_and_nobody_is_asked():
    world = Extended(predicate=only())
    world.silent = True
    world.job("under-way")
    world.run()
    world.sitting = None
    world.engine.go_offline()
    world.job("new")
    world.run()
    assert (world.bound(), world.sitting) == (2, None)


@pytest.mark.parametrize(
    ("managed", "proviso"), [(GPU, ", if the scheduler's extender agrees"), ("a.io/x", "")]
)
def test_a_preview_says_what_depends_on_it(managed, proviso):
    world = Extended(managed=[managed], predicate={})
    [forecast] = previewed(world, jobs=[proposed_job("j", "default")]).forecasts
    assert forecast.explanation.summary == f"It would start now{proviso}."


def test_a_simulation_says_that_it_was_not_asked():
    workload = Workload([TraceJob("j", 0, 100, {GPU: 1})], uniform_nodes(1, {GPU: 4}))
    [result] = simulate(workload, [Scenario("mine", Extended(predicate={}).sources.configuration)])
    assert result.unfinished == 0 and "extender is not called" in result.configuration_problems[0]


def test_a_pod_that_names_none_of_its_resources_does_not_wait_behind_one_that_asks_for_zero():
    world = Extended("a", managed=[GPU], predicate=NotConnected("refused"), actions="allocate")
    world.job("first", cpu=8)
    world.run()
    world.job("managed", cpu=8, gpu=0)
    world.job("other", cpu=8)
    world.job("probe", cpu=None, gpu=1)
    world.run(20)
    world.finish("first")
    world.run(0.5)
    assert world.bound("other") == 1


WRONG = {
    "urlPrefix must be an http or https URL": {"extender.urlPrefix": "extender:8080"},
    "httpTimeout must be a duration": {"extender.httpTimeout": "soon"},
    "ignorable must be true or false": {"extender.ignorable": "often"},
    "managedResources must be a list": {"extender.managedResources": [{}]},
    "unknown argument extender.filterVerb": {"extender.filterVerb": "filter"},
}


@pytest.mark.parametrize("expected", WRONG)
def test_a_wrong_argument_is_named(expected):
    arguments = {"extender.urlPrefix": "http://127.0.0.1"} | WRONG[expected]
    world = World(configuration("allocate", {"name": "extender", "arguments": arguments}))
    [problem] = world.engine.policies.problems
    assert expected in problem


def test_a_switch_turns_its_hook_off():
    arguments = {"extender.urlPrefix": "http://127.0.0.1"} | {f"extender.{hook}Verb": "v" for hook in Hook}
    entry = {"name": "extender", "enablePredicate": False, "enabledOverused": False, "arguments": arguments}
    engine = World(configuration("allocate", entry)).engine
    assert set(Hook) - engine.state.extender.settings.verbs.keys() == {Hook.PREDICATE, Hook.OVERUSED}
    assert engine.policies.problems == []


@pytest.mark.parametrize("hook", ["jobEnqueueable", "jobEnqueued", "jobReady", "queueOverused"])
def test_it_is_not_asked_about_a_job_that_names_none_of_its_resources(hook):
    world = Extended(managed=[GPU], **{hook: NotConnected("refused")})
    world.job("other", 2)
    world.run()
    assert (world.bound(), world.calls) == (2, [])
    world.job("managed", gpu=1)
    world.run()
    assert world.count(hook) and world.bound("managed") == (hook == "jobEnqueued")


def test_it_hears_of_the_pods_that_shuffle_evicts():
    world = Extended("", actions="allocate, shuffle", deallocateFunc={})
    zone = {"name": "tdm", "arguments": {"tdm.revocable-zone.z": f"{_clock(world, 1)}-{_clock(world, 2)}"}}
    text = json.loads(world.sources.configuration)
    text["tiers"][0]["plugins"].append(zone)
    world.configure(json.dumps(text))
    world.node("lent", labels={REVOCABLE_ZONE: "z"})
    world.job("j", nodeName="lent")
    world.run()
    assert [request["task"]["Name"] for _, request in world.calls] == world.evicted() == ["j-w-0"]


def _clock(world, hours_later):
    return time.strftime("%H:%M", time.localtime(world.now + 3600 * hours_later))


def test_it_manages_a_job_by_pods_beyond_the_minimum_or_yet_to_come():
    world = Extended(managed=[GPU], jobEnqueueable={"status": -1})
    container = {"name": "main", "resources": {"limits": {GPU: 1}}}
    spec = {"tasks": [{"name": "w", "replicas": 1, "template": {"spec": {"containers": [container]}}}]}
    names = [world.create(Job, "coming", "default", spec=spec).group_name, "mixed", "plain"]
    for name in names:
        world.group(name, minResources={"cpu": 1})
    world.pod("chief", "mixed"), world.pod("worker", "mixed", gpu=1)
    world.run()
    assert [world.status(name).phase == "Inqueue" for name in names] == [False, False, True]
