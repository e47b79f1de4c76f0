"""One seed, from an empty cluster to the verdict."""

import logging
import os
import random
import sys
import time
from collections import Counter
from contextlib import ExitStack
from itertools import count, product
from unittest import mock

import msgspec

from tests.faults.simulation import kubernetes, schedule
from tests.faults.simulation.judge import Judge
from tests.faults.simulation.loop import VirtualLoop
from tests.faults.simulation.network import Server
from tests.faults.simulation.replicas import LAYOUTS, Replica
from tests.faults.simulation.workloads import Workload
from volcano_core.cluster.simulated_nodes import SimulatedNodes
from volcano_core.engine.deadlines import PARTLY_BOUND_SECONDS
from volcano_core.objects import kinds
from volcano_core.objects.writes import Create
from volcano_core.runtime.startup import ensure_defaults

_LAST_FAULT_SECONDS = 45
# Less than the scheduler's safety net takes, so that a missed wake-up shows.
_RECOVERY_SECONDS = 280
_SPLIT_SECONDS = PARTLY_BOUND_SECONDS + 30


class Run:
    """`play` raises AssertionError, with the seed, the schedule and what happened."""

    database = False

    def __init__(self, seed):
        self.seed = seed
        self.chance = chance = random.Random(seed)
        self.workload = Workload(chance)
        self.layout = chance.choice(["together", "together", "apart"])
        self.faults = schedule.draw_faults(chance, self.database)
        self.history = []
        self.loop = VirtualLoop()
        self._writes = Counter()
        self._calm_at = 0.0
        self._lost_nodes = set()

    def play(self):
        with ExitStack() as stack:
            stack.enter_context(self.loop.installed(self.seed))
            stack.enter_context(mock.patch.object(logging.Logger, "_log", self._logged))
            self.server = Server(self.loop, self.chance)
            self.judge = Judge(self.server, self.note)
            self.replicas = [
                Replica(name, self.server, parts) for name, parts in LAYOUTS[self.layout].items()
            ]
            stack.callback(self._clear_away)
            self.set_up(stack)
            complaints = self._live() or list(self._altered())
        if complaints or self.loop.errors:
            raise AssertionError(self._report(complaints)) from next(iter(self.loop.errors), None)

    def set_up(self, stack):
        server = self.server
        for kind, manifest in self.workload.objects:
            self.wait_for(server.apply(Create(kind, manifest)))
        self.wait_for(ensure_defaults(server))
        server.committed, server.intercept = self.judge.committed, self._intercept
        server.process.start(SimulatedNodes(server).run())
        if self.workload.claims:
            server.process.start(kubernetes.free_claims(server))
        for replica in self.replicas:
            replica.start()
        for fault in self.faults:
            if not fault.on:
                self.loop.call_at(fault.at, self.strike, fault)

    def wait_for(self, work):
        task = self.server.process.start(work)
        self.loop.run(done=task.done)
        return task.result()

    def submit(self, manifest):
        return self.wait_for(kubernetes.insist(self.server, Create(kinds.JOB, manifest)))

    def unfinished(self):
        return list(self.judge.unfinished())

    def note(self, subject, news):
        self.history.append((self.loop.now, subject, news))

    def strike(self, fault, victim=None):
        loop, server, end = self.loop, self.server, self.loop.now + fault.seconds
        self._calm_at = max(self._calm_at, end)
        leaders = [replica for replica in self.replicas if replica.leads or self.chance.random() < 0.2]
        if victim is None or (fault.what in ("stall", "expire") and self.chance.random() < 0.5):
            victim = self.chance.choice(self.replicas if victim else leaders or self.replicas)
        self.note("FAULT", f"{fault}, {victim.name}" if fault.what in schedule.OF_A_PROCESS else fault)
        match fault.what:
            case "kill" | "kill all":
                for replica in self.replicas if fault.what == "kill all" else [victim]:
                    replica.process.kill()
                    loop.call_at(end, replica.start)
            case "stop":
                victim.stop()
                self._calm_at = max(self._calm_at, end + 6)  # It may take that long over stopping.
                loop.call_at(end + 6, victim.start)
            case "pause" if not victim.process.dead:
                victim.process.pause()
                loop.call_at(end, victim.process.resume)
            case "cut off":
                victim.link.cut_until = max(victim.link.cut_until, end)
            case "stall" | "expire":
                victim.link.stall_watches(fault.kind, end, expire=fault.what == "expire")
            case "blind standby":  # It takes over while its watch is behind.
                for link in (replica.link for replica in self.replicas if replica is not victim):
                    link.stall_watches(fault.kind, end, expire=self.chance.random() < 0.5)
                loop.call_later(fault.seconds / 3, self.strike, schedule.Fault("stop", 1), victim)
            case "lost node":
                nodes = [manifest for kind, manifest in self.workload.objects if kind is kinds.NODE]
                if (node := self.chance.choice(nodes))["metadata"]["name"] not in self._lost_nodes:
                    self._lost_nodes.add(node["metadata"]["name"])
                    server.process.start(kubernetes.lose_node(server, node, fault.seconds, self.judge.lost))
            case "tidying":
                server.process.start(kubernetes.remove_succeeded_pods(server, fault.seconds))
            case trouble:
                server.until[trouble] = max(server.until[trouble], end)
        if fault.what == "outage":  # Each watch comes back in its own time, and the server has forgotten it.
            for link in (replica.link for replica in self.replicas):
                link.stall_watches(None, end, expire=self.chance.random() < 0.5)
                for kind in (kinds.POD, kinds.POD_GROUP, kinds.JOB, kinds.RESOURCE_CLAIM):
                    link.stall_watches(kind, end + self.chance.uniform(0, 5), expire=False)

    def _intercept(self, link, write):
        sender = next((replica for replica in self.replicas if replica.link is link), None)
        for sort, matches in schedule.WRITES.items() if self.loop.now < _LAST_FAULT_SECONDS else ():
            if sender and matches(write):
                self._writes[sort] += 1
                for fault in self.faults:
                    if (fault.on, fault.nth) == (sort, self._writes[sort]):
                        self.strike(fault, sender)

    def _live(self):
        loop, judge = self.loop, self.judge
        for job in self.workload.jobs:
            loop.run(until=job.at)
            if reply := self.submit(job.manifest):
                judge.acknowledged[msgspec.json.decode(reply)["metadata"]["uid"]] = job
        split_since, settled = {}, False
        while not (judge.complaints or loop.errors):
            loop.run(until=loop.now + 3)
            calm = max([self._calm_at, *(fault.at for fault in self.faults)])
            if loop.now < calm:
                continue
            split_since = {gang: split_since.get(gang, loop.now) for gang in judge.split_gangs()}
            if left := [gang for gang, since in split_since.items() if loop.now > since + _SPLIT_SECONDS]:
                return left
            waits = self.unfinished()
            if (settled and not waits) or loop.now > calm + _RECOVERY_SECONDS:
                return judge.complaints + waits
            settled = not waits
        return judge.complaints

    def _altered(self):
        """Watched objects share their parts, so whoever changes one in place changes others too."""
        for replica, kind in product(self.replicas, (kinds.POD, kinds.POD_GROUP, kinds.JOB, kinds.NODE)):
            watched = replica.watches.watched(kind) or {}
            for stored in (msgspec.convert(each, kind.type) for each in self.server.all(kind)):
                held = watched.get(stored.metadata.key, stored)
                if held.metadata.resource_version == stored.metadata.resource_version and held != stored:
                    yield f"{replica.name} has altered {stored} to {held}"

    def _logged(self, level, message, arguments, exc_info=None, **_):
        self.note("LOG", message % arguments if arguments else message)
        if level >= logging.ERROR:
            self.loop.errors.append(sys.exception() or AssertionError(message))

    def _clear_away(self):
        for process in (*(replica.process for replica in self.replicas), self.server.process):
            if process:
                process.kill()
        self.loop.run(until=self.loop.now)

    def _report(self, complaints):
        workload = self.workload
        return "\n".join(
            [
                f"Seed {self.seed}: {'; '.join(complaints) or repr(self.loop.errors[0])}",
                f"{len(workload.nodes)} nodes{' with DRA' * workload.claims}, components {self.layout}",
                *(f"at {job.at:.2f}: {job.about}" for job in workload.jobs),
                *map(str, self.faults),
                *(f"{at:8.3f} {subject} {_brief(news)}" for at, subject, news in self.history),
            ]
        )


def _brief(news):
    if not isinstance(news, dict):
        return news
    spec, status = news.get("spec", {}), dict(news.get("status", {}))
    marks = [c["reason"] for c in status.pop("conditions", ()) if c.get("reason")]
    marks += ["terminating"] * ("deletionTimestamp" in news["metadata"])
    if news["kind"] == "Pod":
        return f"{status['phase']} {spec.get('nodeName', '')} {marks or ''}"
    return f"{spec.get('minMember', '')} {status} {marks or ''}"


def play_for(cpu_seconds, run):
    """Plays seeds in order, for that long times VOLCANO_WEB_TEST_SEEDS."""
    deadline = time.process_time() + cpu_seconds * int(os.environ.get("VOLCANO_WEB_TEST_SEEDS", "1"))
    for played, seed in enumerate(count(int(os.environ.get("FAULT_SEED", "0"))), 1):
        run(seed).play()
        if time.process_time() > deadline:
            print(f"{played} schedules")
            return
