"""Every webhook, under upstream's path and name where it has one."""

from dataclasses import dataclass

from volcano_core.admission.webhooks import confinement, handlers
from volcano_core.admission.webhooks.review import Context, Mutation, Request, Validation, allowed, patched
from volcano_core.admission.webhooks.submitter import with_submitter
from volcano_core.objects.kinds import (
    COMMAND,
    CRON_JOB,
    HYPER_NODE,
    JOB,
    JOB_FLOW,
    JOB_TEMPLATE,
    NAMESPACE,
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

    def reviews(self, request: Request) -> bool:
        return request.manifest.get("kind") == self.kind.name and request.operation in self.operations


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


@dataclass(frozen=True, slots=True)
class Confining(_Webhook):
    """Called only for the namespaces that tenants own."""

    rule: confinement.Rule
    verb = "confine"

    def answer(self, request: Request, context: Context) -> bytes:
        """Raises Invalid."""
        confinement.confine(self.rule, request, context)
        return allowed(request)


@dataclass(frozen=True, slots=True)
class HidingGpus(Mutating):
    """Called only for the namespaces that tenants own."""

    verb = "gpus/confine"


@dataclass(frozen=True, slots=True)
class LimitingGrace(Confining):
    verb = "grace/confine"

    def reviews(self, request: Request) -> bool:
        return (request.operation, request.manifest.get("kind")) in (
            ("DELETE", POD.name),
            ("CREATE", "Eviction"),
        )


Webhook = Mutating | Validating | Confining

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
    Confining("confinejob", JOB, _WRITE, confinement.job),
    Confining("confinecronjob", CRON_JOB, _WRITE, confinement.cron_job),
    Confining("confinejobtemplate", JOB_TEMPLATE, _WRITE, confinement.job),
    Confining("confinejobflow", JOB_FLOW, _WRITE, confinement.job_flow),
    Confining("confinepodgroup", POD_GROUP, _WRITE, confinement.pod_group),
    Confining("confinepod", POD, _WRITE, confinement.pod),
    HidingGpus("confinegpus", POD, _CREATE, confinement.without_unrequested_gpus),
    LimitingGrace("confinegrace", POD, ("CREATE", "DELETE"), confinement.slow_deletion),
    Confining("confinenamespacequeue", NAMESPACE_QUEUE, _WRITE, confinement.namespace_queue),
    Confining("confinecommand", COMMAND, _WRITE, confinement.command),
    Confining("confinenamespace", NAMESPACE, ("UPDATE",), confinement.namespace),
]
WEBHOOKS = {f"/{webhook.kind.plural}/{webhook.verb}": webhook for webhook in _WEBHOOKS}
