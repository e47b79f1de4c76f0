"""Commands in bulk, scaling and cloning."""

from dataclasses import replace
from typing import Annotated

import msgspec
from drf_spectacular.utils import extend_schema
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import schema
from apps.common.errors import as_reply
from apps.common.formats import whole_list
from apps.common.read_model import readable
from apps.jobs.api.jobs import UID, JobManifest, JobViewSet, StoredJob
from apps.jobs.commands import JobReference, JobResult, Verb, command_jobs
from apps.jobs.revisions import cloned, scaled
from apps.manifests import bulk
from volcano_core.admission.errors import convert
from volcano_core.objects.insight import Message
from volcano_core.objects.meta import Count, Manifest, ShortText


class BulkCommand(Message, forbid_unknown_fields=True):
    command: Verb
    jobs: Annotated[list[JobReference], msgspec.Meta(max_length=bulk.MAX_ITEMS)]


class Scale(Message, forbid_unknown_fields=True):
    task: ShortText
    replicas: Count


class JobCommandViewSet(JobViewSet):
    @extend_schema(request=schema.body(schema.one(BulkCommand)), responses={200: schema.page(JobResult)})
    def commands(self, request: Request) -> Response:
        """Gives up to 1,000 jobs one command, with a result for each, in order.

        `cancel` is `terminate`: the job ends and stays in the cluster. `delete` leaves only its history.
        """
        order = convert(dict(request.data), BulkCommand)
        accepted = 204 if order.command == "delete" else 202
        results = []
        for job, refusal in zip(
            order.jobs, command_jobs(self.access, order.command, order.jobs), strict=True
        ):
            if refusal is None:
                results.append(JobResult(job.namespace, job.name, accepted, "", []))
            else:
                status, error = as_reply(refusal)
                results.append(JobResult(job.namespace, job.name, status, error.message, error.errors))
        return whole_list(results)

    @extend_schema(request=schema.body(schema.one(Scale)), responses={200: schema.one(StoredJob)})
    def scale(self, request: Request, name: str, **path: str) -> Response:
        """Sets one task's replicas, and keeps `minAvailable` valid. The highest indexes go first."""
        writer, wanted = self.writer(), convert(dict(request.data), Scale)

        def admit_resized(manifest: Manifest, old: Manifest | None) -> Manifest:
            """Called for each attempt, so the new size is worked out from the very job that is patched."""
            return self.admit(scaled(manifest, wanted.task, wanted.replicas), old)

        return Response(self.present_one(replace(writer, admit=admit_resized).patch(name, {})))

    @extend_schema(parameters=[UID], responses={200: schema.one(JobManifest)})
    def clone(self, request: Request, **path: str) -> Response:
        """A manifest that submits the job again under a generated name. It stores nothing."""
        return Response(cloned(readable(self.get_object().document)))
