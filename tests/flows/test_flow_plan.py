import msgspec
import pytest

from tests.flows.builders import flow, iso, job_template, made_job, step, stored, told
from volcano_core.controllers.flow_status import MAX_SPANS
from volcano_core.controllers.flows import plan_flow, plan_template, template_of
from volcano_core.controllers.job_makers import Made
from volcano_core.objects.flows import CREATED_BY_FLOW, CREATED_BY_TEMPLATE, JobFlow, JobTemplate
from volcano_core.objects.names import SUBMITTER

DIAMOND = step("a"), step("b", "a"), step("c", "a"), step("d", "b", "c")
TEMPLATES = {("ns", name): stored(job_template(name), JobTemplate) for name in "abcd"}
DONE = "Completed"


def jobs(**phases):
    return [made_job(f"f-{name}", phase) for name, phase in phases.items()]


def plan(live=(), *, gone=(), after=None, foreign=(), steps=DIAMOND, **fields):
    status = after and msgspec.to_builtins(after.status)
    existing = {job.metadata.key for job in (*live, *foreign)}
    return plan_flow(stored(flow(*steps, **fields), JobFlow, status), Made(live, gone, existing), TEMPLATES)


ALL_DONE = jobs(a=DONE, b=DONE, c=DONE, d=DONE)

# A plan, and then the phase that it stores (None for no write), its writes and its problems.
CASES = {
    "roots start, with no status yet": (plan(), None, ["+f-a"], []),
    "a new job is Pending": (plan(jobs(a="")), "Pending", [], []),
    "a running target holds its steps": (plan(jobs(a="Running")), "Running", [], []),
    "a completed one frees them": (plan(jobs(a=DONE)), "Running", ["+f-b", "+f-c"], []),
    "every target counts": (plan(jobs(a=DONE, b=DONE, c="Running")), "Running", [], []),
    "nothing has changed": (plan(jobs(a="Running"), after=plan(jobs(a="Running"))), None, [], []),
    "success": (plan(ALL_DONE), "Succeed", [], []),
    "success deletes": (
        plan(ALL_DONE, jobRetainPolicy="delete"),
        "Succeed",
        ["-f-a", "-f-b", "-f-c", "-f-d"],
        [],
    ),
    "and nothing runs again": (plan(after=plan(ALL_DONE), jobRetainPolicy="delete"), None, [], []),
    "failure stops new steps, and deletes nothing": (
        plan(jobs(a=DONE, b="Failed"), jobRetainPolicy="delete"),
        "Failed",
        [],
        [],
    ),
    "Terminated beside Running fails at once": (
        plan(jobs(a="Terminated", b="Running"), steps=[step("a"), step("b")]),
        "Failed",
        [],
        [],
    ),
    "a deleted failure is remembered": (plan(after=plan(jobs(a="Failed"))), None, [], []),
    "a deleted success is remembered": (plan(after=plan(jobs(a=DONE))), None, ["+f-b", "+f-c"], []),
    "even if it went before it was recorded": (plan(gone=jobs(a=DONE)), "Running", ["+f-b", "+f-c"], []),
    "a deleted unfinished job runs anew": (
        plan(gone=jobs(a="Aborted"), after=plan(jobs(a="Aborted"))),
        "Pending",
        ["+f-a"],
        [],
    ),
    "an aborted job is reported": (plan(jobs(a="Aborted")), "Pending", [], ["JobAborted"]),
    "a step added after success": (
        plan(after=plan(jobs(a=DONE), steps=[step("a")]), steps=[step("a"), step("b", "a")]),
        "Running",
        ["+f-b"],
        [],
    ),
    "a missing template holds only its step": (
        plan(steps=[step("x"), step("a")]),
        None,
        ["+f-a"],
        ["TemplateMissing"],
    ),
    "so does a patch past the limits": (
        plan(steps=[step("a", patch={"tasks": [{"name": "w", "replicas": 10**9}]}), step("b")]),
        None,
        ["+f-b"],
        ["InvalidJob"],
    ),
    "another's job is not taken for a step": (plan(foreign=jobs(a=DONE)), None, [], ["ForeignJob"]),
    "a repeated step runs once": (plan(jobs(a=DONE), steps=[step("a")] * 2), "Succeed", [], ["NoEffect"]),
    "a loop": (plan(steps=[step("a", "a"), step("b")]), None, [], ["InvalidSpec"]),
    "no steps": (plan(steps=[]), None, [], []),
}


@pytest.mark.parametrize(("made", "phase", "writes", "problems"), CASES.values(), ids=CASES.keys())
def test_plan(made, phase, writes, problems):
    assert (made.status and made.status.state.phase, told(made.then)) == (phase, writes)
    assert [problem.reason for problem in made.problems] == problems


def test_the_job_that_is_made():
    steps = [step("a", patch={"tasks": [{"name": "w", "replicas": 3}]})]
    name = "f" * 55
    manifest = flow(*steps, name=name, metadata={"annotations": {SUBMITTER: "vision-member"}})
    owner = stored(manifest, JobFlow)
    owner.metadata.namespace = "n" * 62
    [create] = plan_flow(owner, Made(), {("n" * 62, "a"): TEMPLATES["ns", "a"]}).then
    metadata = create.manifest["metadata"]
    assert metadata["annotations"] == {
        CREATED_BY_TEMPLATE: f"{'n' * 62}.a",
        CREATED_BY_FLOW: f"{'n' * 62}.{name}",
        SUBMITTER: "vision-member",
    }
    assert metadata["labels"] == dict.fromkeys((CREATED_BY_TEMPLATE, CREATED_BY_FLOW), "n" * 62)
    assert create.manifest["spec"]["minAvailable"] == 3


def test_the_status_sorts_the_jobs_and_keeps_their_phases():
    first = plan([made_job("f-a", "Running", since="12:05:10")])
    status = msgspec.to_builtins(plan(jobs(a=DONE, b="Restarting", c="Pending"), after=first).status)
    assert (status["completedJobs"], status["unKnowJobs"], status["pendingJobs"]) == (
        ["f-a"],
        ["f-b"],
        ["f-c"],
    )
    assert status["conditions"]["f-a"] == {"phase": DONE, "createTime": iso("12:05:00")}
    assert status["jobStatusList"][0] == {
        "name": "f-a",
        "state": DONE,
        "startTimestamp": iso("12:05:00"),
        "endTimestamp": iso("12:06:00"),
        "runningHistories": [
            {"state": "Running", "startTimestamp": iso("12:05:10"), "endTimestamp": iso("12:06:00")},
            {"state": DONE, "startTimestamp": iso("12:06:00")},
        ],
    }


def test_a_job_that_keeps_restarting_does_not_grow_the_status():
    made = None
    for phase in ("Running", "Restarting") * MAX_SPANS:
        made = plan(jobs(a=phase), after=made)
    assert len(made.status.job_status_list[0].running_histories) == MAX_SPANS


def test_a_template_lists_its_jobs_even_with_a_dot_in_its_name():
    job = made_job("f-a.v2", DONE, annotations={CREATED_BY_TEMPLATE: "ns.a.v2"})
    assert template_of(job) == ("ns", "a.v2")
    assert template_of(made_job("j", DONE, annotations={CREATED_BY_TEMPLATE: "other.a"})) is None
    made = plan_template(stored(job_template("a.v2"), JobTemplate), Made([job]))
    assert (made.status.job_depends_on_list, made.problems) == (["f-a.v2"], [])
