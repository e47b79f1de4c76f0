"""One step of the Job controller's planning, from stored state."""

import dataclasses

import msgspec
import pytest

from tests.jobs.builders import disruption, job, on, task, template
from volcano_core.controllers.jobs import groups, slots
from volcano_core.controllers.jobs.blueprint import Blueprint
from volcano_core.controllers.jobs.ledger import read_ledger
from volcano_core.controllers.jobs.plan import Observed, plan_job
from volcano_core.controllers.jobs.roster import Roster, Terms
from volcano_core.objects.jobs import Command, Job
from volcano_core.objects.meta import ObjectMeta, timestamp
from volcano_core.objects.podgroups import PodGroup, PodGroupStatus
from volcano_core.objects.pods import Pod
from volcano_core.objects.queues import Queue

NOW = 1_000_000


def pod(name, phase="Running", *, leaving=False, age=0, version=0, **status):
    metadata = {
        "name": f"j-{name}",
        "uid": name,
        "annotations": {"volcano.sh/job-version": str(version)},
        "creationTimestamp": timestamp(NOW - age),
        "deletionTimestamp": timestamp(NOW) if leaving else None,
    }
    return msgspec.convert({"metadata": metadata, "status": {"phase": phase, **status}}, Pod)


def pods(*phases):
    return [pod(f"w-{index}", phase) for index, phase in enumerate(phases) if phase]


def observe(manifest, members=(), phase="Running", group="Running", command=None, **status):
    stored = (
        manifest
        if isinstance(manifest, Job)
        else msgspec.convert(manifest | {"status": {"state": {"phase": phase}, **status}}, Job)
    )
    ledger, status = read_ledger(stored.status), stored.status
    terms = Terms.of(Blueprint(stored), status.state.phase, status.version, status.retry_count, ledger)
    roster = Roster.recover(terms, status, ledger, members)
    spec = groups.group_spec(roster, groups.withheld_tasks(roster), {})
    gang = group and PodGroup(spec=spec, status=PodGroupStatus(group))
    return Observed(stored, ledger, roster, gang, Queue(), command and Command(ObjectMeta(uid="c"), command))


def stored_after(seen, now=NOW):
    return msgspec.structs.replace(seen.job, status=plan_job(seen, now).status or seen.job.status)


def outcome(seen, now=NOW):
    """The next phase and retry count; and once they are stored, which pods go."""
    after = stored_after(seen, now)
    status = after.status
    terms = Terms.of(
        seen.roster.terms.blueprint,
        status.state.phase,
        status.version,
        status.retry_count,
        read_ledger(status),
    )
    deleted = " ".join(f"{name}-{index}" for name, index in sorted(seen.roster.under(terms).to_delete))
    return status.state.phase, status.retry_count, deleted


def pair(*policies, **spec):
    return job(task(replicas=2), policies=list(policies), **spec)


def exited(code):
    return [{"state": {"terminated": {"exitCode": code}}}]


FAILED, RUNNING = pods("Failed", "Running"), pods("Running", "Running")
EVICTED = [pod("w-0", leaving=True), pod("w-1")]
PREEMPTED = [pod("w-0", leaving=True, conditions=[disruption()]), pod("w-1")]
KILLED = [pod("w-0", "Failed", leaving=True, conditions=[disruption()]), pod("w-1")]
FOUR = [*pods("Running", "Running", "Running", "Failed"), pod("v-0")]
BOTH = "w-0 w-1"
HAD_TWO = {"taskStatusCount": {"w": {"phase": {"Running": 2}}}}


def four(action):
    partitions = {"totalPartitions": 2, "partitionSize": 2}
    return job(task(replicas=4, partitionPolicy=partitions), task("v"), policies=[on("PodFailed", action)])


STEPS = {
    "a new job is Pending": (observe(pair(), phase=""), ("Pending", 0, "")),
    "short of its minimum": (observe(pair(), pods("Running", "Pending"), "Pending"), ("Pending", 0, "")),
    "finished pods count as started": (observe(pair(), FAILED, "Pending"), ("Running", 0, "")),
    "too many pending": (observe(pair(minAvailable=1), pods("Pending", "Pending")), ("Pending", 0, "")),
    "no replicas": (observe(job(task(replicas=0))), ("Running", 0, "")),
    "all succeeded": (observe(pair(), pods("Succeeded", "Succeeded")), ("Completed", 0, "")),
    "enough succeeded": (observe(pair(minAvailable=1), pods("Succeeded", "Failed")), ("Completed", 0, "")),
    "too few succeeded": (observe(pair(), pods("Succeeded", "Failed")), ("Failed", 0, "")),
    "a task short of its minimum": (
        observe(
            job(task(replicas=2, minAvailable=1), task("v")),
            [*pods("Succeeded", "Succeeded"), pod("v-0", "Failed")],
        ),
        ("Failed", 0, ""),
    ),
    "minSuccess met": (observe(pair(minSuccess=1), pods("Succeeded", "Running")), ("Completed", 0, "w-1")),
    "minSuccess missed": (
        observe(pair(minAvailable=1, minSuccess=2), pods("Succeeded", "Failed")),
        ("Failed", 0, ""),
    ),
    "a dependency failed": (
        observe(job(task(), task("v", dependsOn={"name": ["w"]})), pods("Failed"), "Pending"),
        ("Failed", 0, ""),
    ),
    "a failure with no policy": (observe(pair(), FAILED), ("Running", 0, "")),
    "RestartJob": (observe(pair(on("PodFailed", "RestartJob")), FAILED), ("Restarting", 1, BOTH)),
    "AbortJob": (observe(pair(on("PodFailed", "AbortJob")), FAILED), ("Aborting", 0, "w-1")),
    "TerminateJob": (observe(pair(on("*", "TerminateJob")), FAILED), ("Terminating", 0, "w-1")),
    "RestartPod": (observe(four("RestartPod"), FOUR), ("Restarting", 1, "w-3")),
    "RestartPartition": (observe(four("RestartPartition"), FOUR), ("Restarting", 1, "w-2 w-3")),
    "RestartTask": (observe(four("RestartTask"), FOUR), ("Restarting", 1, "w-0 w-1 w-2 w-3")),
    "failures together are one retry": (
        observe(pair(on("PodFailed", "RestartPod")), pods("Failed", "Failed")),
        ("Restarting", 1, BOTH),
    ),
    "the last attempt's failure is kept": (
        observe(pair(on("PodFailed", "RestartPod")), FAILED, retryCount=2),
        ("Restarting", 3, "w-1"),
    ),
    "no attempt left": (observe(pair(), pods("Failed"), "Restarting", retryCount=3), ("Failed", 3, "")),
    "the task's policy wins": (
        observe(
            job(
                task(replicas=2, policies=[on("PodFailed", "RestartJob")]),
                policies=[on("PodFailed", "AbortJob")],
            ),
            FAILED,
        ),
        ("Restarting", 1, BOTH),
    ),
    "an init container's exit code": (
        observe(
            pair({"exitCode": 3, "action": "AbortJob"}),
            [pod("w-0", "Failed", initContainerStatuses=exited(3))],
        ),
        ("Aborting", 0, ""),
    ),
    "another exit code": (
        observe(
            pair({"exitCode": 3, "action": "AbortJob"}), [pod("w-0", "Failed", containerStatuses=exited(4))]
        ),
        ("Running", 0, ""),
    ),
    "a failure from before a resume": (
        observe(pair(on("PodFailed", "AbortJob")), pods("Failed"), version=1),
        ("Running", 0, ""),
    ),
    "TaskCompleted": (
        observe(
            job(task(policies=[on("TaskCompleted", "CompleteJob")]), task("v")),
            [*pods("Succeeded"), pod("v-0")],
        ),
        ("Completing", 0, "v-0"),
    ),
    "TaskFailed": (
        observe(
            pair(on("TaskFailed", "AbortJob")),
            [pod(f"w-{n}", containerStatuses=[{"restartCount": n + 1}]) for n in (0, 1)],
        ),
        ("Aborting", 0, BOTH),
    ),
    "Unknown, also after a restart": (
        observe(
            pair(on("Unknown", "RestartJob")),
            [pod("w-0", version=2), pod("w-1", "Pending", version=2)],
            group="Unknown",
            version=2,
        ),
        ("Restarting", 1, BOTH),
    ),
    "an eviction": (observe(pair(on("PodEvicted", "RestartJob")), EVICTED), ("Restarting", 1, "w-1")),
    "a pod that exits 0 when evicted": (
        observe(job(), [pod("w-0", "Succeeded", leaving=True)]),
        ("Running", 0, ""),
    ),
    "a preemption is free": (
        observe(pair(on("PodEvicted", "RestartJob")), PREEMPTED),
        ("Restarting", 0, "w-1"),
    ),
    "so is the failure that it causes": (
        observe(pair(on("PodFailed", "RestartJob")), KILLED),
        ("Restarting", 0, "w-1"),
    ),
    "and a peer's failure while the victim stops": (
        observe(pair(on("PodFailed", "RestartJob")), [PREEMPTED[0], pod("w-1", "Failed")]),
        ("Restarting", 0, "w-1"),
    ),
    "so is a loss that nobody saw": (
        observe(pair(on("PodEvicted", "RestartJob")), RUNNING[:1], **HAD_TWO),
        ("Restarting", 0, "w-0"),
    ),
    "and a peer's failure after it": (
        observe(pair(on("PodFailed", "RestartJob")), FAILED[:1], **HAD_TWO),
        ("Restarting", 0, "w-0"),
    ),
    "which ends no job": (observe(pair(on("PodFailed", "TerminateJob")), KILLED), ("Running", 0, "")),
    "another scheduler's is not": (
        observe(
            pair(on("*", "RestartJob")), [pod("w-0", leaving=True, conditions=[disruption("other: why")])]
        ),
        ("Restarting", 1, ""),
    ),
    "scaling down": (
        observe(job(policies=[on("*", "AbortJob")]), [pod("w-0"), pod("w-1", leaving=True), pod("w-2")]),
        ("Running", 0, "w-2"),
    ),
    "pending too long": (
        observe(
            pair(on("PodPending", "RestartPod", timeout="1m")),
            [pod("w-0", "Pending", age=61), pod("w-1", "Pending", age=9)],
            "Pending",
        ),
        ("Restarting", 1, "w-0"),
    ),
    "an old pod that runs": (
        observe(job(policies=[on("PodPending", "AbortJob", timeout="1m")]), [pod("w-0", age=999)]),
        ("Running", 0, ""),
    ),
    "PodPending needs a timeout": (
        observe(job(policies=[on("*", "AbortJob")]), [pod("w-0", "Pending", age=999)], "Pending"),
        ("Pending", 0, ""),
    ),
    "Aborting waits for its pods": (observe(pair(), EVICTED[:1], "Aborting"), ("Aborting", 0, "")),
    "and is then Aborted": (observe(pair(), pods("Failed"), "Aborting"), ("Aborted", 0, "")),
    "abort while Restarting": (
        observe(pair(), RUNNING, "Restarting", command="AbortJob"),
        ("Aborting", 0, BOTH),
    ),
    "terminate when Aborted": (
        observe(pair(), [], "Aborted", command="TerminateJob"),
        ("Terminating", 0, ""),
    ),
    "resume": (observe(pair(), pods("Succeeded"), "Aborted", command="ResumeJob"), ("Restarting", 0, "")),
    "a final phase is final": (observe(pair(), [], "Completed", command="RestartJob"), ("Completed", 0, "")),
    "a targeted Command": (observe(pair(), RUNNING, command="RestartPod"), ("Running", 0, "")),
}


@pytest.mark.parametrize(("seen", "expected"), STEPS.values(), ids=STEPS)
def test_step(seen, expected):
    assert outcome(seen) == expected


def depending(iteration):
    needs = {"name": ["a", "b"], "iteration": iteration}
    return job(task("a"), task("b"), task(dependsOn=needs))


UNREADY = [pod("a-0", "Succeeded"), pod("b-0", containerStatuses=[{"ready": False}])]
CREATIONS = {
    "none without a group": (observe(pair(), group=None), {}),
    "none before admission": (observe(pair(), group="Pending"), {}),
    "only the missing": (observe(job(task(replicas=3)), pods("Failed", None, "Running")), {"w": [1]}),
    "not while the name is held": (observe(pair(), EVICTED), {}),
    "none before an eviction is stored": (
        observe(
            pair(on("PodEvicted", "AbortJob", timeout="1m")), taskStatusCount={"w": {"phase": {"Running": 2}}}
        ),
        {},
    ),
    "none in a Completed group": (observe(pair(), group="Completed"), {}),
    "unless a new one would be Completed too": (
        observe(pair(minAvailable=1), pods("Succeeded"), group="Completed"),
        {"w": [1]},
    ),
    "none while Restarting": (observe(pair(), phase="Restarting"), {}),
    "all dependencies must be ready": (observe(depending("all"), UNREADY), {}),
    "or any one": (observe(depending("any"), UNREADY), {"w": [0]}),
}


@pytest.mark.parametrize(("seen", "expected"), CREATIONS.values(), ids=CREATIONS)
def test_pods_to_create(seen, expected):
    assert {name: list(slots.indexes(where)) for name, where in plan_job(seen, NOW).pods.items()} == expected


@pytest.mark.parametrize(
    ("replacement", "later", "phase"),
    [("Pending", 59, "Pending"), ("Pending", 60, "Aborting"), ("Running", 60, "Running")],
)
def test_a_timer_fires_unless_the_pod_runs_again(replacement, later, phase):
    armed = stored_after(observe(pair(on("PodEvicted", "AbortJob", timeout="1m")), EVICTED))
    assert outcome(observe(armed, pods(replacement, "Running")), NOW + later)[0] == phase


@pytest.mark.parametrize(
    ("departed", "expected"),
    [
        ("0", [(2, 2, [])]),
        ("1", [(1, 0, ["0"]), (2, 1, [])]),
        ("9", [(1, 0, ["0", "1"]), (2, 0, [])]),
        ("3", [(2, 1, [])]),
    ],
)
def test_a_partition_shrinks_by_its_successes_that_are_gone(departed, expected):
    partitions = {"totalPartitions": 2, "partitionSize": 2, "minPartitions": 2}
    ledger = {"ledger": f'{{"succeeded": {{"w": "{departed}"}}}}'}
    seen = observe(job(task(replicas=4, partitionPolicy=partitions)), controlledResources=ledger)
    assert expected == [
        (
            p.sub_group_size,
            p.min_sub_groups,
            [v for r in p.label_selector.match_expressions for v in r.values],
        )
        for p in seen.group.spec.sub_group_policy
    ]


def test_a_delayed_restart_keeps_the_job_from_failing_first():
    manifest = job(policies=[on("PodFailed", "RestartJob", timeout="1m")])
    waiting = observe(stored_after(observe(manifest, pods("Failed"))), pods("Failed"))
    plan = plan_job(waiting, NOW + 1)
    assert (plan.status, plan.wake_at) == (None, NOW + 60)
    assert outcome(waiting, NOW + 60) == ("Restarting", 1, "w-0")


def test_a_delayed_restart_is_free_if_the_failure_came_with_a_preemption():
    manifest, peer = pair(on("PodFailed", "RestartJob", timeout="1m")), pod("w-1", "Failed")
    armed = stored_after(observe(manifest, [PREEMPTED[0], peer]))
    assert outcome(observe(armed, [pod("w-0"), peer]), NOW + 60) == ("Restarting", 0, BOTH)


def test_a_preemption_is_reported_even_with_no_policy():
    plan = plan_job(observe(pair(), PREEMPTED), NOW)
    assert (plan.status.state.reason, plan.status.state.message) == ("Preempted", "reclaimed by queue prod")
    assert [notice.reason for notice in plan.notices] == ["Preempted"]


def test_counts_alone_do_not_move_the_transition_time():
    running = stored_after(observe(pair(minAvailable=1), pods("Running", "Pending"), "Pending"))
    assert plan_job(observe(running, pods("Running", "Pending")), NOW + 9).status is None
    assert plan_job(observe(running, RUNNING), NOW + 9).status.state.last_transition_time == timestamp(NOW)


@pytest.mark.parametrize(("phase", "expires"), [("Completed", True), ("Failed", True), ("Aborted", False)])
def test_ttl(phase, expires):
    state = {"phase": phase, "lastTransitionTime": timestamp(NOW)}
    seen = observe(job(ttlSecondsAfterFinished=10), group=None, state=state)
    early = plan_job(seen, NOW + 9)
    assert (early.writes, early.wake_at) == ([], NOW + 10 if expires else None)
    assert [write.foreground for write in plan_job(seen, NOW + 10).writes] == [True] * expires


def test_settings_with_no_effect_are_reported_once():
    manifest = job(task(template=template(container={"resource": {}})), plugins={"ssh": ["--port=1"]})
    seen = observe(manifest, phase="")
    [notice] = plan_job(seen, NOW).notices
    assert notice.message == (
        "spec.plugins.ssh: unknown argument '--port'; "
        "spec.tasks[0].template.spec.containers[0].resource: unknown field"
    )
    assert plan_job(observe(stored_after(seen)), NOW).notices == []


HARD = {"mode": "hard"}
IGNORED = {
    "spec.networkTopology: is not enforced": job(networkTopology=HARD),
    "spec.tasks[0].partitionPolicy.networkTopology: is not enforced": job(
        task(partitionPolicy={"totalPartitions": 1, "partitionSize": 1, "networkTopology": HARD})
    ),
    "spec.plugins.ssh: --ssh-private-key and": job(plugins={"ssh": ["--ssh-public-key=k"]}),
    "spec.plugins.pytorch: sets no variables": job(plugins={"pytorch": []}),
    "spec.policies[0]: ResumeJob": pair(on("PodFailed", "ResumeJob")),
    "spec.policies[0]: JobUpdated": pair(on("JobUpdated", "RestartJob")),
    "spec.policies[0]: PodPending": pair(on("PodPending", "AbortJob")),
    "spec.tasks[0].policies[0]: Unknown": job(task(policies=[on("Unknown", "RestartJob")])),
}


@pytest.mark.parametrize(("start", "manifest"), IGNORED.items(), ids=IGNORED)
def test_the_owner_hears_of_each_setting_that_is_ignored(start, manifest):
    [notice] = plan_job(observe(manifest, phase=""), NOW).notices
    assert notice.reason == "IgnoredSettings"
    assert notice.message.startswith(start)


def test_a_queue_with_other_clusters_marks_the_job():
    queue = msgspec.convert({"spec": {"extendClusters": [{"name": "far"}]}}, Queue)
    [patch] = plan_job(dataclasses.replace(observe(job()), queue=queue), NOW).writes
    assert patch.body["metadata"]["annotations"] == {"volcano.sh/job-forwarding": "true"}


@pytest.mark.parametrize(("minimum", "cpu"), [(2, "20"), (3, "12"), (4, "22")])
def test_min_resources_take_the_important_task_first(minimum, cpu):
    important = task(
        "a", 3, minAvailable=1, template=template({"limits": {"cpu": 10}}, priorityClassName="high")
    )
    roster = observe(job(task("b", 2), important, minAvailable=minimum)).roster
    assert groups.group_spec(roster, frozenset(), {"high": 9}).min_resources["cpu"] == cpu


def test_min_resources_count_a_limit_as_a_request():
    limits = {"cpu": 1, "memory": "1000Mi", "nvidia.com/gpu": 1}
    resources = observe(job(task(replicas=2, template=template({"limits": limits})))).group.spec.min_resources
    two = (
        "pods",
        "count/pods",
        "cpu",
        "requests.cpu",
        "limits.cpu",
        "nvidia.com/gpu",
        "requests.nvidia.com/gpu",
    )
    memory = ("memory", "requests.memory", "limits.memory")
    assert resources == dict.fromkeys(two, "2") | dict.fromkeys(memory, "2000Mi")


def test_the_gang_does_not_wait_for_a_success_whose_pod_is_gone():
    before = stored_after(observe(job(task(replicas=3)), pods("Succeeded", "Running", "Running")))
    spec = observe(before, pods(None, "Running", "Running")).group.spec
    assert (spec.min_member, spec.min_task_member, spec.min_resources["cpu"]) == (2, {"w": 2}, "2")
