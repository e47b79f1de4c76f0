"""Sees every write that the cluster stores, and says what is wrong."""

from collections import Counter, defaultdict

import msgspec

from tests.faults import invariants
from tests.faults.invariants import holds_room, is_terminating, phase
from tests.faults.simulation.workloads import MAX_RETRY
from volcano_core.controllers.jobs import slots
from volcano_core.controllers.jobs.ledger import read_ledger
from volcano_core.objects import kinds
from volcano_core.objects.jobs import JobStatus
from volcano_core.objects.names import TASK_SPEC
from volcano_core.objects.quantities import parse_resources

_FINAL = ("Completed", "Failed")


class Judge:
    def __init__(self, server, note):
        self._server = server
        self._note = note
        self.complaints = []
        self.acknowledged = {}  # Submissions, by the UID that the cluster answered with.
        self.bereaved = Counter()  # How many pods each job has lost with their nodes, by its name.
        self._failures = Counter()
        self._disturbed = defaultdict(set)  # Each job's pods that have failed or been deleted.
        self._succeeded = defaultdict(set)  # The pods whose success each job has stored, since its restart.

    def lost(self, pod):
        self.bereaved[_job_name(pod)] += 1

    def committed(self, transitions):
        for ((_, kind), (_, name)), old, (new, _), deleted in transitions:
            old = old and old.manifest
            if kind not in ("Lease", "Event"):
                self._note(f"{kind} {name}", "is deleted" if deleted else new)
            if kind == "Pod" and old and (deleted or is_terminating(new) or phase(new) == "Failed"):
                self._disturbed[_job_name(new)].add(new["metadata"]["uid"])
            if kind == "Pod" and not deleted:
                self._pod_changed(old, new)
            elif kind == "Job" and old:
                self._job_changed(name, old.get("status", {}), new.get("status", {}))
            elif kind == "ResourceClaim":
                self.complaints += invariants.devices_booked_twice(self._server.all(kinds.RESOURCE_CLAIM))

    def _pod_changed(self, old, pod):
        name, job, every = pod["metadata"]["name"], _job_name(pod), self._server.all
        if old is None and name in self._succeeded[job]:
            self.complaints.append(f"pod {name} is made again, though it has succeeded")
        elif old and holds_room(pod) and not holds_room(old):
            pods = every(kinds.POD)
            self.complaints += invariants.overfilled_nodes(every(kinds.NODE), pods)
            self.complaints += invariants.exceeded_capabilities(
                every(kinds.QUEUE), every(kinds.POD_GROUP), pods
            )
            self.complaints += _without_devices(pod, every(kinds.RESOURCE_CLAIM))
        elif old and phase(pod) == "Failed" != phase(old):
            self._failures[job] += 1

    def _job_changed(self, name, old, new):
        before, after = (status.get("state", {}).get("phase") for status in (old, new))
        if before in _FINAL and after != before:
            self.complaints.append(f"job {name} is {after} after it was {before}")
        if new.get("retryCount", 0) > max(old.get("retryCount", 0), self._failures[name]):
            self.complaints.append(f"job {name} spent a retry, though no pod failed: {new['state']}")
        ledger = read_ledger(msgspec.convert(new, JobStatus))
        if ledger.restarts > len(self._disturbed[name]):
            self.complaints.append(f"job {name} restarts, though nothing befell its pods: {new['state']}")
        if after == "Restarting":
            self._succeeded[name].clear()
        elif after in ("Pending", "Running"):
            for task, where in ledger.succeeded.items():
                self._succeeded[name].update(f"{name}-{task}-{i}" for i in slots.indexes(slots.unpack(where)))

    def split_gangs(self):
        return invariants.split_gangs(self._server.all(kinds.POD_GROUP), self._server.all(kinds.POD))

    def unfinished(self):
        """What must come to pass once the faults have ceased, and has not yet."""
        every = self._server.all
        jobs, pods = {job["metadata"]["uid"]: job for job in every(kinds.JOB)}, every(kinds.POD)
        for uid, submission in self.acknowledged.items():
            if uid not in jobs:
                yield f"job {submission.name} is lost"
            else:
                own = [pod for pod in pods if _job_name(pod) == submission.name]
                yield from self._amiss(submission, jobs[uid].get("status", {}), own)
        yield from self.split_gangs()
        groups = {g["metadata"]["name"]: g for g in every(kinds.POD_GROUP)}
        running = defaultdict(list)
        for pod in filter(holds_room, pods):
            running[invariants.group_of(pod)[1]].append(pod)
        for name, group in groups.items():
            if (group["status"].get("phase"), group["status"].get("running")) != (
                "Running",
                len(running[name]),
            ):
                yield f"PodGroup {name} has {len(running[name])} pods on nodes, and says {group['status']}"
        for queue in every(kinds.QUEUE):
            name, said = (
                queue["metadata"]["name"],
                parse_resources(queue.get("status", {}).get("allocated", {})),
            )
            inside = (group for group in groups if name in ("root", groups[group]["spec"]["queue"]))
            held = invariants.requests(pod for group in inside for pod in running[group])
            if any(said.get(resource, 0) != held.get(resource, 0) for resource in ("cpu", "nvidia.com/gpu")):
                yield f"queue {name} holds {held}, and says {said}"

    def _amiss(self, submission, status, pods):
        name, state = submission.name, status.get("state", {})
        unlucky = self.bereaved[name] and state.get("phase") == "Failed"
        if state.get("phase") != submission.fate and not unlucky:
            yield f"job {name} should be {submission.fate}, and says {status}"
        elif submission.fate == "Failed" and not unlucky and status.get("retryCount") != MAX_RETRY:
            yield f"job {name} failed without using its attempts: {status}"
        counted = Counter("terminating" if is_terminating(pod) else phase(pod).lower() for pod in pods)
        if state.get("phase") in _FINAL and counted.keys() - {"succeeded", "failed"}:
            yield f"job {name} has ended, and still has pods: {dict(counted)}"
        for count in ("pending", "running", "failed", "terminating", "succeeded"):
            said = status.get(count, 0)
            # A success outlives its pod.
            if said < counted[count] or (said > counted[count] and count != "succeeded"):
                yield f"job {name} has {counted[count]} pods {count}, and says {said}"


def _job_name(pod):
    return pod["metadata"]["ownerReferences"][0]["name"]


def _without_devices(pod, claims):
    about = pod["metadata"]
    for claim in claims if pod["spec"].get("resourceClaims") else ():
        if claim["metadata"]["name"] == f"{_job_name(pod)}-{about['labels'][TASK_SPEC]}":
            status = claim.get("status", {})
            pools = {
                each["pool"] for each in status.get("allocation", {}).get("devices", {}).get("results", ())
            }
            users = [user["uid"] for user in status.get("reservedFor", ())]
            if pools != {pod["spec"]["nodeName"]} or about["uid"] not in users:
                yield f"pod {about['name']} is bound to {pod['spec']['nodeName']}, with the claim {status}"
