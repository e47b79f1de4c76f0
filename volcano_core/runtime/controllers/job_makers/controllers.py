"""What sets the three controllers apart."""

from collections import Counter
from collections.abc import Iterator, Sequence

from prometheus_client import Metric
from prometheus_client.core import UnknownMetricFamily

from volcano_core.controllers.cron_jobs import plan_cron_job
from volcano_core.controllers.flows import plan_flow, plan_template, template_of
from volcano_core.controllers.job_makers import Made, Plan
from volcano_core.objects.cron_jobs import CronJob
from volcano_core.objects.flows import FlowPhase, JobFlow, JobTemplate
from volcano_core.objects.jobs import Job
from volcano_core.objects.kinds import CRON_JOB, JOB_FLOW, JOB_TEMPLATE
from volcano_core.objects.meta import Key
from volcano_core.runtime.controllers.job_makers.backlogs import Backlogs
from volcano_core.runtime.controllers.job_makers.base import MakerController, Shared
from volcano_core.runtime.controllers.job_makers.tenancy import Tenancy
from volcano_core.runtime.reconcile import Election
from volcano_core.runtime.watches import Update, Watches
from volcano_core.runtime.writer import Writer


class CronJobController(MakerController[CronJob]):
    _kind = CRON_JOB

    def _plan(self, maker: CronJob, made: Made, now: float) -> Plan:
        return plan_cron_job(maker, made, now, self._scheduler_name)

    def _facts(self, job: Job) -> object:
        return job.status.state.phase, job.metadata.deletion_timestamp


class JobFlowController(MakerController[JobFlow]):
    _kind = JOB_FLOW
    created_reason = "Created"

    def __init__(self, shared: Shared) -> None:
        super().__init__(shared)
        self._ended: dict[str, Counter[str]] = {FlowPhase.SUCCEED: Counter(), FlowPhase.FAILED: Counter()}
        self._templates = shared.watches.subscribe(JOB_TEMPLATE, self._on_templates)
        shared.watches.subscribe(JOB_FLOW, self._count_endings)

    def collect(self) -> Iterator[Metric]:
        for phase, namespaces in self._ended.items():
            # Untyped, because the client would add `_total` to the name of a counter.
            family = UnknownMetricFamily(
                f"volcano_jobflow_{phase.lower()}_phase_count",
                f"Flows that have reached the phase {phase}",
                labels=["jobflow_namespace"],
            )
            for namespace, count in dict(namespaces).items():
                family.add_metric([namespace], count)
            yield family

    def _plan(self, maker: JobFlow, made: Made, now: float) -> Plan:
        return plan_flow(maker, made, self._templates, self._scheduler_name)

    def _facts(self, job: Job) -> object:
        status = job.status
        return (
            status.state.phase,
            status.retry_count,
            status.task_status_count,
            job.metadata.deletion_timestamp,
        )

    def _on_templates(self, updates: list[Update[JobTemplate]]) -> None:
        changed = {u.object.metadata.key for u in updates if not u.old or u.old.spec != u.object.spec}
        for key, flow in self._makers.items() if changed else ():
            if any((key[0], step.name) in changed for step in flow.spec.flows):
                self._loop.wake(key)

    def _count_endings(self, updates: list[Update[JobFlow]]) -> None:
        for update in updates:
            phase = update.object.status.state.phase
            if phase in self._ended and update.old and update.old.status.state.phase != phase:
                self._ended[phase][update.object.metadata.namespace] += 1


class JobTemplateController(MakerController[JobTemplate]):
    _kind = JOB_TEMPLATE

    def _plan(self, maker: JobTemplate, made: Made, now: float) -> Plan:
        return plan_template(maker, made)

    def _facts(self, job: Job) -> object:
        return None

    def _maker_of(self, job: Job) -> Key | None:
        return template_of(job)

    def _has_made(self, maker: JobTemplate, job: Job) -> bool:
        return True


def maker_controllers(
    watches: Watches, writer: Writer, lease: Election, scheduler_names: Sequence[str]
) -> tuple[CronJobController, JobFlowController, JobTemplateController]:
    backlogs, tenancy = Backlogs(watches), Tenancy(watches, scheduler_names)
    shared = Shared(watches, writer, lease, backlogs, tenancy, scheduler_names[0])
    return CronJobController(shared), JobFlowController(shared), JobTemplateController(shared)
