"""Changes to the cluster on a user's behalf: audited, and stored at once so that the user reads them back."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from apps.common import hints
from apps.common.database import afterwards
from apps.common.errors import Refused, kept_in_git
from apps.common.gateway import gateway
from apps.common.read_model import MirroredObject, readable
from apps.manifests.bodies import editable, new_manifest, own_parts
from apps.tenants.audit import audited
from volcano_core.admission.errors import convert
from volcano_core.cluster.port import Cluster, ClusterError
from volcano_core.objects.gitops import git_owner
from volcano_core.objects.kinds import NAMESPACE_QUEUE, QUEUE, Kind
from volcano_core.objects.meta import Manifest
from volcano_core.objects.queues import AnyQueue
from volcano_core.objects.writes import Create, Delete, Patch, difference, merge
from volcano_core.runtime.watches import Update

_PATCH_ATTEMPTS = 10


@dataclass(frozen=True, slots=True)
class WriteThrough:
    username: str
    kind: Kind[Any]
    model: type[MirroredObject]
    namespace: str
    admit: Callable[[Manifest, Manifest | None], Manifest]  # Takes the new manifest and the old.

    def create(self, body: Manifest, *, dry_run: bool = False) -> bytes:
        manifest = self.admit(new_manifest(self.kind, self.namespace, body), None)
        if dry_run:
            return gateway().apply(Create(self.kind, manifest, dry_run=True))
        name = manifest["metadata"].get("name") or manifest["metadata"].get("generateName", "")
        with audited(self.username, "create", self.kind.name, self.namespace, name, after=manifest) as entry:
            reply = gateway().apply(Create(self.kind, manifest))
            entry.name = self._store(reply).metadata.name
        return reply

    def patch(self, name: str, body: Manifest) -> bytes:
        """A merge patch. What was admitted is what gets stored, however the object changes meanwhile."""
        patch = own_parts(self.kind, self.namespace, body, name)
        expected_version = (body.get("metadata") or {}).get("resourceVersion")
        for _ in range(_PATCH_ATTEMPTS):
            current = self._read(name)
            old = readable(current)
            version = old["metadata"]["resourceVersion"]
            if expected_version and str(expected_version) != version:
                break
            new = self.admit(merge(old, patch), old)
            change = difference(editable(old), editable(new))
            if not change:
                self._store(current)
                return current
            attempts = 1 if expected_version else _PATCH_ATTEMPTS
            try:
                with audited(self.username, "update", self.kind.name, self.namespace, name, old, new):
                    reply = gateway().wait_for(self._send(gateway().cluster, old, change, attempts))
                    self._store(reply)
                return reply
            except ClusterError as error:
                if error.reason != "Conflict":
                    raise
        raise Refused(409, "metadata.resourceVersion", f"{name} has changed since it was read; read it again")

    async def _send(self, cluster: Cluster, old: Manifest, change: Manifest, attempts: int) -> bytes:
        """A new status is no conflict: a busy one changes faster than an edit is admitted and audited."""
        about = old["metadata"]
        body = change | {
            "metadata": change.get("metadata", {}) | {"resourceVersion": about["resourceVersion"]}
        }
        try:
            return await cluster.apply(Patch(self.kind, self.namespace, about["name"], body))
        except ClusterError as error:
            if error.reason != "Conflict" or attempts == 1:
                raise
            now = readable(await cluster.get(self.kind, self.namespace, about["name"]))
            if _judged(now) != _judged(old):
                raise
            return await self._send(cluster, now, change, attempts - 1)

    def delete(self, name: str, check: Callable[[Any], None]) -> None:
        current = self._read(name)
        object = convert(readable(current), self.kind.type)
        check(object)
        with audited(self.username, "delete", self.kind.name, self.namespace, name, readable(current)):
            deletion = Delete(self.kind, self.namespace, name, uid=object.metadata.uid)
            gateway().apply(deletion)
            self._store(current, deleted=True)

    def _read(self, name: str) -> bytes:
        """The object that is about to change. A queue that is kept in Git may not."""
        stored = gateway().get(self.kind, self.namespace, name)
        if self.kind in (QUEUE, NAMESPACE_QUEUE) and (owner := git_owner(msgspec.json.decode(stored))):
            raise kept_in_git(owner)
        return stored

    def _store(self, reply: bytes, *, deleted: bool = False) -> Any:
        object = msgspec.json.decode(reply, type=self.kind.type)
        if not deleted:
            afterwards(lambda: self.model.store([Update(object, None, False, reply)]))
        elif not object.metadata.finalizers:  # Else it lingers, and the projector sees it go.
            afterwards(lambda: self.model.mark_deleted([object.metadata.uid]))
        if isinstance(object, AnyQueue):
            gateway().wait_for(gateway().queue_seen(object, deleted=deleted))
        hints.publish(self.model.topic, [self.namespace])
        return object


def _judged(manifest: Manifest) -> object:
    """What admission has seen of an object, leaving out the counts in its status."""
    return manifest["metadata"]["uid"], editable(manifest), manifest.get("status", {}).get("state")
