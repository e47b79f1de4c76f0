"""Submits jobs, one or a thousand, with the same number of queries."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from functools import partial

import msgspec

from apps.common import hints
from apps.common.database import afterwards
from apps.common.errors import Refused
from apps.common.gateway import gateway
from apps.jobs import backlog
from apps.jobs.admission import WRITERS, Gate
from apps.jobs.models import Job
from apps.manifests import bulk
from apps.manifests.bodies import new_manifest
from apps.submissions.models import Receipt
from apps.submissions.receipts import generated_name, names_made, new_token, note_made, receipt_for
from apps.tenants.access import Access
from apps.tenants.audit import audit_entry
from volcano_core.admission.errors import FieldError
from volcano_core.admission.job_warnings import setting_warnings
from volcano_core.admission.metadata import is_dns_label, is_dns_subdomain
from volcano_core.cluster.port import ClusterError
from volcano_core.objects import jobs
from volcano_core.objects.kinds import JOB
from volcano_core.objects.meta import Manifest, Object
from volcano_core.objects.names import SUBMISSION
from volcano_core.objects.queues import queue_id
from volcano_core.objects.writes import Create
from volcano_core.runtime.watches import Update

# A further round is for generated names that were taken, and for places that a refused job gave back.
_ROUNDS = 4


@dataclass(slots=True)
class Submission:
    """One job on its way. In the end it has either a `document` or a `refusal`."""

    position: int
    mark: str
    namespace: str = ""
    name: str = ""
    prefix: str = ""  # Its `generateName`, if it has no name of its own.
    attempt: int = 0
    permitted: bool = False  # The caller may write to the namespace, and the name could be a job's.
    admitted: Manifest = field(default_factory=dict)
    refusal: Exception | None = None
    document: bytes = b""
    job: jobs.Job = field(default_factory=jobs.Job)  # The document, decoded.
    deleted_at: datetime | None = None
    made_as: str = ""  # The name of its job, once there is or was one.
    replayed: bool = False  # An earlier request with the same key made it.

    @property
    def queue(self) -> str:
        return queue_id(self.admitted["spec"]["queue"], self.namespace)

    @property
    def warnings(self) -> list[FieldError]:
        return list(setting_warnings(self.job.spec))

    @property
    def possible_names(self) -> list[str]:
        if not self.prefix:
            return [self.name]
        return [generated_name(self.prefix, self.mark, attempt) for attempt in range(_ROUNDS)]

    def succeed(self, document: bytes, *, replayed: bool = False) -> None:
        self.job = msgspec.json.decode(document, type=jobs.Job)
        self.document, self.replayed = document, replayed
        self.name = self.made_as = self.job.metadata.name
        self.refusal = None


def submit(
    access: Access,
    bodies: Sequence[Manifest],
    namespace: str,
    *,
    anywhere: bool = False,
    key: str | None = None,
    dry_run: bool = False,
) -> list[Submission]:
    """With `anywhere`, `namespace` is only for the manifests that name none."""
    receipt, repeated = None, False
    if key is not None and not dry_run:
        receipt, repeated = receipt_for(access.username, key, namespace, bodies)
    token, gate = receipt.token if receipt else new_token(), Gate(access)
    submissions = [Submission(position, f"{token}-{position}") for position in range(len(bodies))]
    for submission, body in zip(submissions, bodies, strict=True):
        try:
            _admit(gate, submission, body, namespace, anywhere=anywhere, marked=receipt is not None)
        except bulk.REFUSALS as error:
            submission.refusal = error
    _refuse_twins(submissions)

    places = backlog.Backlog(gate)
    limited = any(map(places.is_limited, {each.queue for each in submissions if each.admitted}))
    with backlog.lock.held() if limited and not dry_run else nullcontext():
        # A job made earlier counts even if it would be refused now: it may have filled the backlog itself.
        if receipt and (repeated or limited):
            _recall(access, receipt, submissions, repeated=repeated)
        waiting = [each for each in submissions if not (each.refusal or each.document)]
        for _ in range(_ROUNDS):
            waiting = _send_round(access.username, waiting, places, dry_run=dry_run)
        if not dry_run:
            _record(submissions, receipt)
    return submissions


def _admit(
    gate: Gate, submission: Submission, body: Manifest, namespace: str, *, anywhere: bool, marked: bool
) -> None:
    about = body["metadata"] if isinstance(body.get("metadata"), dict) else {}
    name, prefix, own_namespace = (str(about.get(key) or "") for key in ("name", "generateName", "namespace"))
    namespace = (own_namespace if anywhere else "") or namespace
    submission.namespace, submission.name = namespace[:253], (name or prefix)[:253]
    if not is_dns_label(namespace):
        problem = "is not the name of a namespace" if namespace else "is required, here or as ?namespace="
        raise Refused(400, "metadata.namespace", problem)
    gate.access.require(WRITERS, namespace)
    if prefix and not name:
        submission.prefix = prefix
        name = generated_name(prefix, submission.mark, 0)
    submission.permitted = is_dns_subdomain(name)

    admitted = gate.admit(namespace, new_manifest(JOB, namespace, body))
    annotations = admitted["metadata"].setdefault("annotations", {})
    annotations.pop(SUBMISSION, None)  # That of an exported manifest is another request's.
    if marked:
        annotations[SUBMISSION] = submission.mark
    submission.admitted = admitted


def _refuse_twins(submissions: Sequence[Submission]) -> None:
    """Sent side by side, either might win."""
    first: dict[tuple[str, str], Submission] = {}
    for each in submissions:
        if (
            each.admitted
            and not each.prefix
            and first.setdefault((each.namespace, each.name), each) is not each
        ):
            each.refusal = Refused(409, "metadata.name", "is used by an earlier job of this batch")


def _recall(access: Access, receipt: Receipt, submissions: Sequence[Submission], *, repeated: bool) -> None:
    """Looks in the read model, which knows deleted jobs too, and then in the cluster, which may be ahead."""
    # Read first: a job that a concurrent request makes after the search has not been removed.
    made = names_made(receipt) if repeated else {}
    sought = {each.mark: each for each in submissions if each.permitted}
    rows = access.restrict(Job.objects.all()).filter(
        namespace__in={each.namespace for each in sought.values()},
        name__in={name for each in sought.values() for name in each.possible_names},
        document__contains=receipt.token,
    )
    for document, deleted_at in rows.order_by().values_list("document", "deleted_at"):
        if found := sought.pop(_mark_of(document.encode()), None):
            found.succeed(document.encode(), replayed=True)
            found.deleted_at = deleted_at
    if not repeated:
        return  # Only a repeat that got the backlog's lock first can have made any, and it stored them.
    for each in sought.values():
        if made.get(each.position) in each.possible_names:
            each.attempt = each.possible_names.index(made[each.position])
    _recall_from_cluster(list(sought.values()))
    for each in sought.values():
        unanswered = isinstance(each.refusal, ClusterError)
        if not (each.document or unanswered) and (name := made.get(each.position)):
            each.made_as = name
            each.refusal = Refused(410, "", f"this was submitted as {name}, which has since been removed")


def _recall_from_cluster(submissions: Sequence[Submission]) -> list[Submission]:
    """Returns those whose name is known to belong to no job of theirs."""
    strangers = []
    keys = [(each.namespace, each.possible_names[each.attempt]) for each in submissions]
    for each, reply in zip(submissions, bulk.read_each(JOB, keys), strict=True):
        if isinstance(reply, ClusterError) and reply.transient:
            each.refusal = reply
        elif isinstance(reply, bytes) and _mark_of(reply) == each.mark:
            each.succeed(reply, replayed=True)
        else:
            strangers.append(each)
    return strangers


def _mark_of(document: bytes) -> str:
    return msgspec.json.decode(document, type=Object).metadata.annotations.get(SUBMISSION, "")


def _send_round(
    username: str, waiting: Sequence[Submission], places: backlog.Backlog, *, dry_run: bool
) -> list[Submission]:
    """Returns those that another round may help."""
    sent, held = [], []
    for each in waiting:
        if full := places.take(each.queue):
            each.refusal = Refused(429, "spec.queue", full)
            held.append(each)
        else:
            sent.append(each)
    if not sent:
        return []

    clashes = []
    for each, reply in zip(sent, _create(username, sent, dry_run=dry_run), strict=True):
        if isinstance(reply, bytes):
            each.succeed(reply)
        else:
            each.refusal = reply
            clashes += [each] if reply.reason == "AlreadyExists" else []
    renamed = [each for each in _recall_from_cluster(clashes) if each.prefix]
    for each in renamed:
        each.attempt += 1
    for each in sent:
        if isinstance(each.refusal, ClusterError) and not each.refusal.transient:
            places.give_back(each.queue)
    return renamed + held


def _create(username: str, submissions: Sequence[Submission], *, dry_run: bool) -> list[bytes | ClusterError]:
    changes = []
    for each in submissions:
        name = generated_name(each.prefix, each.mark, each.attempt) if each.prefix else each.name
        manifest = each.admitted | {"metadata": each.admitted["metadata"] | {"name": name}}
        entry = audit_entry(username, "create", JOB.name, each.namespace, name, after=manifest)
        changes.append((Create(JOB, manifest, dry_run), entry))
    if dry_run:
        return gateway().wait_for_each([partial(gateway().cluster.apply, write) for write, _ in changes])
    return bulk.write_each(changes)


def _record(submissions: Sequence[Submission], receipt: Receipt | None) -> None:
    made = [each for each in submissions if each.document]
    if not made:
        return
    afterwards(partial(Job.store, [Update(each.job, None, False, each.document) for each in made]))
    if receipt:
        names = {each.position: each.made_as for each in submissions if each.made_as}
        afterwards(partial(note_made, receipt, names))
    hints.publish(Job.topic, {each.namespace for each in made})
