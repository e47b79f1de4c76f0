"""Brings queues to what some documents say. The editor's forms are imports of one document."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import msgspec
from django import db
from rest_framework.exceptions import APIException

from apps.common.errors import Refused, as_reply, kept_in_git
from apps.common.gateway import gateway
from apps.manifests.bodies import editable
from apps.manifests.write_through import WriteThrough
from apps.queues.admission import QueueRules
from apps.queues.models import Queue
from apps.queues.stored import id_of, stored_queues
from apps.tenants.access import Access
from apps.tenants.models import Role
from volcano_core.admission.errors import FieldError, Invalid, refuse
from volcano_core.admission.metadata import is_dns_label, is_dns_subdomain
from volcano_core.admission.queue_files import applied, as_yaml, identity, portable, with_defaults
from volcano_core.admission.queue_plans import Edit, plan_edits, typed_queue
from volcano_core.admission.queues import kind_of
from volcano_core.cluster.port import ClusterError
from volcano_core.controllers.queue_room import displaced
from volcano_core.objects.gitops import GitOwner, git_owner
from volcano_core.objects.insight import Message
from volcano_core.objects.meta import Manifest, ObjectMeta
from volcano_core.objects.queues import AnyQueue
from volcano_core.objects.writes import difference

MAX_QUEUES = 10_000
_MOST_ERRORS = 20


class QueueChange(Message):
    """`before` and `after` are YAML. `manifest` names the version that it was planned on."""

    id: str
    action: Literal["create", "update", "unchanged"]
    outcome: Literal["notApplied", "applied", "partlyApplied", "unknown"]
    before: str
    after: str
    manifest: Manifest | None
    managed_by: GitOwner | None
    conflict: bool
    errors: list[FieldError]


class QueueImport(Message):
    """`order` has the id of each write's queue. A queue that takes a detour is there more than once."""

    message: str
    errors: list[FieldError]
    warnings: list[str]
    changes: list[QueueChange]
    order: list[str]


class Import:
    """Plans on creation. Nothing is written unless the whole plan is acceptable."""

    def __init__(self, access: Access, documents: Sequence[Manifest], *, if_unchanged: bool) -> None:
        refuse([] if documents else [FieldError("", "the body holds no Queue or NamespaceQueue")])
        self.status = 200
        self._access = access
        self._rules = QueueRules(access)
        self._warnings: list[str] = []
        self._steps: list[Edit] = []
        wanted = self._by_id(documents)
        stored = stored_queues([about for about, _ in wanted.values()])
        self._changes = {
            id: QueueChange(
                id, "update" if id in stored else "create", "notApplied", "", "", None, None, False, []
            )
            for id in wanted
        }
        edits = []
        for id, (about, document) in wanted.items():
            try:
                edits += self._compare(self._changes[id], document, stored.get(id))
                if if_unchanged:
                    self._require_version(id, stored.get(id), about)
            except Invalid as refusal:
                self._fail(id, refusal)
        if self.status == 200:
            self._plan(edits)
        self._refusals = [(id, error) for id, change in self._changes.items() for error in change.errors]
        for edit in edits:
            if (owner := self._changes[edit.id].managed_by) and not self._changes[edit.id].errors:
                self._fail(edit.id, kept_in_git(owner))

    def apply(self) -> None:
        """Stops at the first write that fails, since those after it may depend on it."""
        if self.status != 200:
            return
        left = Counter(step.id for step in self._steps)
        versions = {step.id: identity(step.old) for step in reversed(self._steps) if step.old}
        for step in self._steps:
            change = self._changes[step.id]
            try:
                versions[step.id] = identity(msgspec.json.decode(self._write(step, versions.get(step.id))))
            except (Invalid, ClusterError, APIException, db.Error) as error:
                self._fail(step.id, error)
                if isinstance(error, ClusterError) and error.transient:
                    change.outcome = "unknown"
                return
            left[step.id] -= 1
            change.outcome = "partlyApplied" if left[step.id] else "applied"

    def goal(self) -> list[AnyQueue]:
        """The changed queues as they would end up, also those that must be changed through Git."""
        if self._refusals:
            id, error = self._refusals[0]
            raise Refused(self.status, error.field, f"{id}: {error.message}")
        return list({step.id: typed_queue(step.new) for step in self._steps}.values())

    def result(self) -> QueueImport:
        changes = list(self._changes.values())
        errors = [
            FieldError(error.field, f"{change.id}: {error.message}")
            for change in changes
            for error in change.errors
        ]
        actions = Counter(change.action for change in changes)
        done = sum(change.outcome == "applied" for change in changes)
        message = f"{done} of {len(changes) - actions['unchanged']} changes applied"
        if errors:
            message += f"; {errors[0].message}"
        order = [step.id for step in self._steps]
        return QueueImport(message, errors[:_MOST_ERRORS], self._warnings, changes, order)

    def _by_id(self, documents: Sequence[Manifest]) -> dict[str, tuple[ObjectMeta, Manifest]]:
        wanted: dict[str, tuple[ObjectMeta, Manifest]] = {}
        for number, document in enumerate(documents, 1):
            try:
                about = identity(document)
                refuse(_name_errors(about, namespaced=kind_of(document).namespaced))
                refuse(
                    [FieldError("metadata.name", f"{id_of(about)} is given twice")] * (id_of(about) in wanted)
                )
            except Invalid as refusal:
                where = f" (document {number})" if len(documents) > 1 else ""
                raise Invalid(
                    FieldError(each.field, each.message + where) for each in refusal.errors
                ) from None
            self._access.require(Role.MANAGER, about.namespace)
            wanted[id_of(about)] = about, document
        return wanted

    def _compare(self, change: QueueChange, document: Manifest, stored: Manifest | None) -> list[Edit]:
        old = with_defaults(stored) if stored else None
        if stored and old:
            change.managed_by = git_owner(stored)
        new = applied(document, old)
        if old and portable(old) == portable(new):
            change.action = "unchanged"
            return []
        change.after, change.manifest = as_yaml([new]), portable(new)
        if old:
            change.before, about = as_yaml([old]), typed_queue(old).metadata
            change.manifest["metadata"] |= {"uid": about.uid, "generation": about.generation}
            for key in ("labels", "annotations"):
                for gone in old["metadata"].get(key, {}).keys() - new["metadata"].get(key, {}).keys():
                    change.manifest["metadata"].setdefault(key, {})[gone] = None
        typed_queue(new)
        # The stored one, not `old`: a default that it lacks must be part of the patch.
        return [Edit(change.id, {"spec": {}} | stored if stored else None, new)]

    def _require_version(self, id: str, stored: Manifest | None, expected: ObjectMeta) -> None:
        """By generation, which unlike the resourceVersion does not move with each write of the status."""
        found = identity(stored) if stored else ObjectMeta()
        if found.uid and not expected.uid:
            raise Refused(409, "metadata.name", "is in use")
        if (found.uid, found.generation) != (expected.uid, expected.generation):
            self._changes[id].conflict = True
            what = "changed" if found.uid else "deleted"
            raise Refused(409, "metadata.generation", f"someone has {what} the queue since it was read")

    def _plan(self, edits: Sequence[Edit]) -> None:
        queues = gateway().queues
        plan = plan_edits(edits, queues, self._rules.admit)
        for id, refusal in plan.refusals.items():
            self._fail(id, refusal)
        if plan.refusals:
            return
        self._steps = plan.steps
        self._note_displaced(queues, edits)
        goals = {edit.id: typed_queue(edit.new).parent_id for edit in edits}
        for step in plan.steps:
            parent = typed_queue(step.new).parent_id
            if step.old and parent not in (goals[step.id], typed_queue(step.old).parent_id):
                self._warnings.append(f"{step.id} stands directly under {parent} for a moment, on its way.")

    def _note_displaced(self, queues: Mapping[str, AnyQueue], edits: Sequence[Edit]) -> None:
        """Admission lets a NamespaceQueue outgrow its parent, and its controller then stops it."""
        edited = {edit.id: typed_queue(edit.new) for edit in edits}
        for id, error in displaced(queues, edited).items():
            if id in edited:
                self._fail(id, Invalid([error]))
            elif self._access.sees(id.partition("/")[0]):
                self._warnings.append(f"{id} will no longer fit, and will take no jobs: {error.message}.")

    def _write(self, step: Edit, version: ObjectMeta | None) -> bytes:
        def admit(manifest: Manifest, old: Manifest | None) -> Manifest:
            if version:
                self._require_version(step.id, old, version)
            return self._rules.admit(manifest, old)

        about = identity(step.new)
        writer = WriteThrough(self._access.username, kind_of(step.new), Queue, about.namespace, admit)
        if step.old is None:
            return writer.create(step.new)
        return writer.patch(about.name, difference(editable(step.old), editable(step.new)))

    def _fail(self, id: str, error: Exception) -> None:
        status, reply = as_reply(error)
        self._changes[id].errors += reply.errors or [FieldError("", reply.message)]
        if self.status == 200:
            self.status = status


def _name_errors(about: ObjectMeta, *, namespaced: bool) -> Iterator[FieldError]:
    if not is_dns_subdomain(about.name):
        yield FieldError("metadata.name", "must be lower-case letters, digits, '-' or '.', such as team-a")
    if namespaced and not is_dns_label(about.namespace):
        yield FieldError("metadata.namespace", "must be the name of a namespace")
