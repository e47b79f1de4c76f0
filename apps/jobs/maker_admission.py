"""Admits the kinds that make Jobs. The controllers may create anything, so each job is judged beforehand."""

from functools import partial

import msgspec

from apps.common.gateway import gateway
from apps.jobs.admission import check_future_job
from apps.tenants.access import Access
from volcano_core.admission.cron_jobs import EXAMPLE_RUN, TEMPLATE_PATH, admit_cron_job, run_name
from volcano_core.admission.errors import FieldError, Invalid, convert
from volcano_core.admission.flow_patches import patched
from volcano_core.admission.flows import admit_job_flow, admit_job_template, shortest_job_name
from volcano_core.admission.metadata import name_of
from volcano_core.cluster.port import Scope
from volcano_core.objects.cron_jobs import CronJob
from volcano_core.objects.flows import FlowPhase, JobFlow, JobTemplate, Step
from volcano_core.objects.jobs import JobSpec
from volcano_core.objects.kinds import JOB_FLOW, JOB_TEMPLATE, Kind, T_co
from volcano_core.objects.meta import Manifest


def admit_cron_job_of(access: Access, namespace: str, manifest: Manifest, old: Manifest | None) -> Manifest:
    admitted = admit_cron_job(manifest, old=old, submitter=access.username)
    if old and manifest.get("spec") in (old.get("spec"), old.get("spec", {}) | {"suspend": True}):
        return admitted  # It can always be stopped, even once its queue is closed or no longer granted.
    admitted["spec"]["jobTemplate"]["spec"].setdefault("queue", gateway().default_queue)
    template = convert(admitted, CronJob).spec.job_template
    name = run_name(name_of(admitted), EXAMPLE_RUN)
    metadata = {
        "name": name,
        "labels": template.metadata.labels,
        "annotations": template.metadata.annotations,
    }
    check_future_job(access, namespace, metadata, lambda: template.spec, _in_job_template)
    return admitted


def admit_template_of(access: Access, namespace: str, manifest: Manifest, old: Manifest | None) -> Manifest:
    admitted = admit_job_template(manifest, old=old, submitter=access.username)
    if old and manifest.get("spec") == old.get("spec"):
        return admitted
    admitted["spec"].setdefault("queue", gateway().default_queue)
    name, spec = name_of(admitted), convert(admitted, JobTemplate).spec
    check_future_job(access, namespace, {"name": shortest_job_name(name)}, lambda: spec, lambda error: error)
    for flow in _find(JOB_FLOW, namespace):
        if step := _steps_to_come(flow).get(name):
            locate = partial(_as_made, "spec", f"as the flow {flow.metadata.name} would run it")
            _check_step(access, namespace, flow.metadata.name, step, spec, locate)
    return admitted


def admit_flow_of(access: Access, namespace: str, manifest: Manifest, old: Manifest | None) -> Manifest:
    admitted = admit_job_flow(manifest, old=old, submitter=access.username)
    if old and manifest.get("spec") == old.get("spec"):
        return admitted
    flow = convert(admitted, JobFlow)
    templates = {template.metadata.name: template.spec for template in _find(JOB_TEMPLATE, namespace)}
    positions = {step.name: index for index, step in enumerate(flow.spec.flows)}
    for name, step in _steps_to_come(flow).items():
        at = f"spec.flows[{positions[name]}]"
        if name not in templates:
            raise Invalid([FieldError(f"{at}.name", f"there is no JobTemplate {name}; create it first")])
        locate = partial(_as_made, at, "in the job that this step makes")
        _check_step(access, namespace, name_of(admitted), step, templates[name], locate)
    return admitted


def _check_step(
    access: Access, namespace: str, flow: str, step: Step, template: JobSpec, locate: partial[FieldError]
) -> None:
    check_future_job(
        access, namespace, {"name": f"{flow}-{step.name}"}, lambda: patched(template, step), locate
    )


def _steps_to_come(flow: JobFlow) -> dict[str, Step]:
    """A step whose job has not completed may yet be run, or run anew."""
    completed = set(flow.status.completed_jobs)
    steps = {} if flow.status.state.phase == FlowPhase.FAILED else flow.spec.steps
    return {name: step for name, step in steps.items() if flow.job_name(name) not in completed}


def _in_job_template(error: FieldError) -> FieldError:
    return (
        error
        if error.field == "metadata.name"
        else FieldError(f"{TEMPLATE_PATH}.{error.field}", error.message)
    )


def _as_made(at: str, where: str, error: FieldError) -> FieldError:
    return FieldError(at, f"{where}, {error}")


def _find(kind: Kind[T_co], namespace: str) -> list[T_co]:
    """From the cluster, since the read model may lag. The controllers pass over what they cannot read too."""
    found = []
    for raw in gateway().find(kind, Scope(namespace)):
        try:
            found.append(msgspec.json.decode(raw, type=kind.type))
        except msgspec.ValidationError:
            continue
    return found
