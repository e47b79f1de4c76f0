from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.formats import whole_list
from apps.common.gateway import gateway
from apps.jobs import diagnosis
from apps.jobs.admission import WRITERS
from apps.jobs.maker_admission import admit_cron_job_of, admit_flow_of, admit_template_of
from apps.jobs.models import JobMaker
from apps.manifests.views import Envelope, ManifestViewSet, describe
from volcano_core.objects import cron_jobs, flows, jobs
from volcano_core.objects.kinds import CRON_JOB, JOB_FLOW, JOB_TEMPLATE
from volcano_core.objects.meta import Manifest


class CronJobManifest(Envelope):
    spec: cron_jobs.CronJobSpec


class StoredCronJob(CronJobManifest):
    status: cron_jobs.CronJobStatus


class JobTemplateManifest(Envelope):
    spec: jobs.JobSpec


class StoredJobTemplate(JobTemplateManifest):
    status: flows.JobTemplateStatus


class JobFlowManifest(Envelope):
    spec: flows.JobFlowSpec


class StoredJobFlow(JobFlowManifest):
    status: flows.JobFlowStatus


class _MakerViewSet(ManifestViewSet):
    model = JobMaker
    writers = WRITERS

    @extend_schema(responses={200: schema.page(diagnosis.JobEvent)})
    def events(self, request: Request, **path: str) -> Response:
        """The jobs that it has made, why it waits, and what has no effect in it."""
        return whole_list(gateway().wait_for(diagnosis.own_events(gateway().cluster, self.get_object())))


@describe(CronJobManifest, StoredCronJob, "flows")
class CronJobViewSet(_MakerViewSet):
    """CronJobs, which make a job on a schedule."""

    kind = CRON_JOB
    queryset = JobMaker.live().filter(kind=CRON_JOB.name)

    def admit(self, manifest: Manifest, old: Manifest | None) -> Manifest:
        return admit_cron_job_of(self.access, self.namespace, manifest, old)


@describe(JobTemplateManifest, StoredJobTemplate, "flows")
class JobTemplateViewSet(_MakerViewSet):
    """JobTemplates, from which the steps of flows are made."""

    kind = JOB_TEMPLATE
    queryset = JobMaker.live().filter(kind=JOB_TEMPLATE.name)

    def admit(self, manifest: Manifest, old: Manifest | None) -> Manifest:
        return admit_template_of(self.access, self.namespace, manifest, old)


@describe(JobFlowManifest, StoredJobFlow, "flows")
class JobFlowViewSet(_MakerViewSet):
    """JobFlows, whose jobs start when others have completed."""

    kind = JOB_FLOW
    queryset = JobMaker.live().filter(kind=JOB_FLOW.name)

    def admit(self, manifest: Manifest, old: Manifest | None) -> Manifest:
        return admit_flow_of(self.access, self.namespace, manifest, old)
