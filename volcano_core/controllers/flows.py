"""Plans a JobFlow, and the status of a JobTemplate."""

from collections.abc import Iterable, Mapping

from volcano_core.admission.errors import Invalid, refuse
from volcano_core.admission.flow_patches import patched
from volcano_core.admission.flows import flow_errors, flow_warnings, template_errors
from volcano_core.admission.job_defaults import with_defaults
from volcano_core.admission.job_rules import job_errors
from volcano_core.admission.metadata import MAX_LABEL
from volcano_core.controllers.flow_status import flow_status
from volcano_core.controllers.job_makers import (
    Made,
    Plan,
    Problem,
    deletions,
    new_job,
    oldest_first,
    problems_from,
)
from volcano_core.objects.flows import (
    CREATED_BY_FLOW,
    CREATED_BY_TEMPLATE,
    FlowPhase,
    JobFlow,
    JobFlowStatus,
    JobTemplate,
    JobTemplateStatus,
    Step,
)
from volcano_core.objects.jobs import Job, JobPhase
from volcano_core.objects.kinds import JOB_FLOW
from volcano_core.objects.meta import Key
from volcano_core.objects.writes import Create

MAX_LISTED_JOBS = 1000  # In a template's status.


def plan_flow(
    flow: JobFlow, made: Made, templates: Mapping[Key, JobTemplate], scheduler_name: str = "volcano"
) -> Plan:
    """The status is stored before the next steps start, because it is what remembers the finished ones."""
    status = flow_status(flow, made)
    plan = Plan(status=status if status != flow.status else None)
    plan.problems = problems_from("InvalidSpec", flow_errors(flow.metadata.name, flow))
    if plan.problems:
        return plan
    plan.problems = problems_from("NoEffect", flow_warnings(flow.spec))
    if status.state.phase == FlowPhase.SUCCEED:
        if flow.spec.job_retain_policy == "delete":
            plan.then = deletions(job for job in made.jobs if job.status.state.phase == JobPhase.COMPLETED)
    elif status.state.phase != FlowPhase.FAILED:
        plan.problems += _stalls(made.jobs)
        for step in _ready_steps(flow, status):
            _start(plan, flow, step, made, templates, scheduler_name)
    return plan


def plan_template(template: JobTemplate, made: Made) -> Plan:
    status = JobTemplateStatus([job.metadata.name for job in oldest_first(made.jobs)[-MAX_LISTED_JOBS:]])
    return Plan(
        status=status if status != template.status else None,
        problems=problems_from("InvalidSpec", template_errors(template.metadata.name, template)),
    )


def template_of(job: Job) -> Key | None:
    """A template's name may hold dots; a namespace's may not."""
    namespace, _, name = job.metadata.annotations.get(CREATED_BY_TEMPLATE, "").partition(".")
    return (namespace, name) if namespace == job.metadata.namespace else None


def _ready_steps(flow: JobFlow, status: JobFlowStatus) -> list[Step]:
    completed = set(status.completed_jobs)
    return [
        step
        for step in flow.spec.steps.values()
        if flow.job_name(step.name) not in status.conditions
        and all(flow.job_name(target) in completed for target in step.targets)
    ]


def _start(
    plan: Plan,
    flow: JobFlow,
    step: Step,
    made: Made,
    templates: Mapping[Key, JobTemplate],
    scheduler_name: str,
) -> None:
    namespace, name = flow.metadata.namespace, flow.job_name(step.name)
    waits = f"step {step.name} waits: "
    if (namespace, name) in made.existing:
        plan.awaited.append(name)
        plan.problems.append(Problem("ForeignJob", f"{waits}another job has the name {name}"))
    elif (template := templates.get((namespace, step.name))) is None:
        plan.problems.append(Problem("TemplateMissing", f"{waits}there is no JobTemplate of that name"))
    else:
        try:
            plan.then.append(_job(flow, step, template, scheduler_name))
        except Invalid as refusal:
            plan.problems += problems_from("InvalidJob", refusal.errors, waits)


def _job(flow: JobFlow, step: Step, template: JobTemplate, scheduler_name: str) -> Create:
    about, name = flow.metadata, flow.job_name(step.name)
    spec = with_defaults(patched(template.spec, step), scheduler_name)
    refuse(job_errors(name, spec))
    origin = {
        CREATED_BY_TEMPLATE: f"{about.namespace}.{step.name}",
        CREATED_BY_FLOW: f"{about.namespace}.{about.name}",
    }
    labels = {key: value[:MAX_LABEL].rstrip(".-") for key, value in origin.items()}
    return new_job(JOB_FLOW, about, name, spec, labels, origin)


def _stalls(jobs: Iterable[Job]) -> list[Problem]:
    advice = "resume it, delete it to run the step anew, or terminate it to fail the flow"
    return [
        Problem("JobAborted", f"job {job.metadata.name} is Aborted: {advice}")
        for job in jobs
        if job.status.state.phase == JobPhase.ABORTED
    ]
