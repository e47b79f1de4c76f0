"""Every webhook, under upstream's path and name."""

from dataclasses import dataclass

from volcano_core.admission.webhooks import handlers
from volcano_core.admission.webhooks.review import Context, Mutation, Request, Validation, allowed, patched
from volcano_core.admission.webhooks.submitter import with_submitter
from volcano_core.objects.kinds import (
    CRON_JOB,
    HYPER_NODE,
    JOB,
    JOB_FLOW,
    NAMESPACE_QUEUE,
    POD,
    POD_GROUP,
    QUEUE,
    Kind,
)
from volcano_core.objects.meta import Object

_CREATE = ("CREATE",)
_WRITE = ("CREATE", "UPDATE")
_ANY = ("CREATE", "UPDATE", "DELETE")


@dataclass(frozen=True, slots=True)
class _Webhook:
    name: str
    kind: Kind[Object]
    operations: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class Mutating(_Webhook):
    mutate: Mutation
    verb = "mutate"

    def answer(self, request: Request, context: Context) -> bytes:
        return patched(request, self.mutate(request, context))


@dataclass(frozen=True, slots=True)
class Validating(_Webhook):
    validate: Validation
    verb = "validate"

    def answer(self, request: Request, context: Context) -> bytes:
        """Raises Invalid."""
        return allowed(request, self.validate(request, context))


Webhook = Mutating | Validating

_WEBHOOKS: list[Webhook] = [
    Mutating("mutatejob", JOB, _WRITE, handlers.mutate_job),
    Validating("validatejob", JOB, _WRITE, handlers.validate_job),
    Mutating("mutatepodgroup", POD_GROUP, _WRITE, handlers.mutate_pod_group),
    Validating("validatepodgroup", POD_GROUP, _WRITE, handlers.validate_pod_group),
    Mutating("mutatepod", POD, _CREATE, handlers.mutate_pod),
    Validating("validatepod", POD, _CREATE, handlers.validate_pod),
    Mutating("mutatequeue", QUEUE, _CREATE, handlers.mutate_queue),
    Validating("validatequeue", QUEUE, _ANY, handlers.validate_queue),
    Validating("validatenamespacequeue", NAMESPACE_QUEUE, _ANY, handlers.validate_queue),
    Validating("validatehypernodes", HYPER_NODE, _WRITE, handlers.validate_hypernode),
    Mutating("mutatecronjob", CRON_JOB, _WRITE, with_submitter),
    Validating("validatecronjob", CRON_JOB, _WRITE, handlers.validate_cron_job),
    Mutating("mutatejobflow", JOB_FLOW, _WRITE, with_submitter),
    Validating("validatejobflow", JOB_FLOW, _WRITE, handlers.validate_job_flow),
]
WEBHOOKS = {f"/{webhook.kind.plural}/{webhook.verb}": webhook for webhook in _WEBHOOKS}
