"""Admits a JobTemplate or a JobFlow."""

from collections.abc import Iterator
from graphlib import CycleError, TopologicalSorter

from volcano_core.admission.errors import FieldError, Invalid, convert, unknown_fields
from volcano_core.admission.flow_patches import FILLED_IN, changes_of
from volcano_core.admission.job_makers import admit_maker, future_job_errors
from volcano_core.admission.metadata import MAX_LABEL, is_dns_subdomain
from volcano_core.objects.flows import JobFlow, JobFlowSpec, JobTemplate, Step
from volcano_core.objects.jobs import JobSpec
from volcano_core.objects.kinds import JOB_FLOW, JOB_TEMPLATE
from volcano_core.objects.meta import Manifest

MAX_STEPS = 500  # The status, which has an entry for each, must fit into one object.
MAX_TARGETS = MAX_STEPS

_NOT_DAG = "jobflow Flow is not DAG"


def admit_job_template(manifest: Manifest, *, old: Manifest | None = None, submitter: str = "") -> Manifest:
    """Raises Invalid. The spec gets no defaults: those follow from what a step's patch makes of it."""
    return admit_maker(JOB_TEMPLATE, manifest, old, submitter, template_errors)


def admit_job_flow(manifest: Manifest, *, old: Manifest | None = None, submitter: str = "") -> Manifest:
    """`old` is the stored object, for an update. Raises Invalid. The templates need not exist yet."""
    return admit_maker(JOB_FLOW, manifest, old, submitter, flow_errors)


def flow_errors(name: str, flow: JobFlow) -> Iterator[FieldError]:
    if len(flow.spec.flows) > MAX_STEPS:
        yield FieldError("spec.flows", f"a flow may have at most {MAX_STEPS} steps")
        return
    steps = flow.spec.steps
    for index, step in enumerate(flow.spec.flows):
        at = f"spec.flows[{index}]"
        if not is_dns_subdomain(step.name):
            yield FieldError(f"{at}.name", "must be the name of a JobTemplate")
        elif len(job_name := f"{name}-{step.name}") > MAX_LABEL:
            yield FieldError(f"{at}.name", f"the job name {job_name[:100]} is over {MAX_LABEL} characters")
        if len(step.targets) > MAX_TARGETS:
            yield FieldError(f"{at}.dependsOn.targets", f"may name at most {MAX_TARGETS} steps")
            return
        if (unknown := next((target for target in step.targets if target not in steps), None)) is not None:
            message = f"{_NOT_DAG}: vertex is not defined: no step is named {unknown[:100]!r}"
            yield FieldError(f"{at}.dependsOn.targets", message)
        yield from _patch_errors(step, f"{at}.patch.jobSpec")
    yield from _loop_errors(flow.spec)


def flow_warnings(spec: JobFlowSpec) -> Iterator[FieldError]:
    """What has no effect in a valid flow."""
    steps = spec.steps
    for index, step in enumerate(spec.flows):
        at = f"spec.flows[{index}]"
        if steps[step.name] is not step:
            yield FieldError(at, f"has no effect: a later step is also named {step.name}")
            continue
        if step.depends_on and step.depends_on.probe is not None:
            message = "has no effect: a step starts once the jobs of its targets have completed"
            yield FieldError(f"{at}.dependsOn.probe", message)
        for key, value in FILLED_IN.items():
            if step.patch and step.patch.job_spec.get(key) == value:
                message = f"has no effect: in a patch, {value} stands for the template's value"
                yield FieldError(f"{at}.patch.jobSpec.{key}", message)


def template_errors(name: str, template: JobTemplate) -> Iterator[FieldError]:
    return future_job_errors(shortest_job_name(name), template.spec)


def shortest_job_name(template_name: str) -> str:
    """As in a flow whose name is one letter."""
    return f"f-{template_name}"


def _patch_errors(step: Step, at: str) -> Iterator[FieldError]:
    changes = changes_of(step)
    try:
        convert(changes, JobSpec, at)
    except Invalid as refusal:
        yield from refusal.errors
    else:
        yield from unknown_fields(changes, JobSpec, at)


def _loop_errors(spec: JobFlowSpec) -> Iterator[FieldError]:
    try:
        TopologicalSorter({name: step.targets for name, step in spec.steps.items()}).prepare()
    except CycleError as error:
        loop = error.args[1]
        positions = {step.name: index for index, step in enumerate(spec.flows)}
        message = f"{_NOT_DAG}: there is a loop: {' -> '.join(loop)[:200]}"
        yield FieldError(f"spec.flows[{positions[loop[0]]}].dependsOn.targets", message)
