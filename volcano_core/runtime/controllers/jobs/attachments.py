"""Writes and removes the objects of a job's plugins. They are not watched: that would mean every Secret."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

import msgspec

from volcano_core.cluster.port import Cluster, ClusterError
from volcano_core.controllers.jobs.plugins.base import Attachment
from volcano_core.controllers.jobs.plugins.network import key_files
from volcano_core.objects.kinds import JOB
from volcano_core.objects.meta import Object, ObjectMeta
from volcano_core.objects.writes import Create, Delete, Patch, Write
from volcano_core.runtime.writer import Leadership, Writer

_JOBS_AT_ONCE = 32


class Attachments:
    """Both methods return the first refusal, if any. An object that someone else made is never changed."""

    def __init__(self, cluster: Cluster, writer: Writer, lease: Leadership) -> None:
        self._cluster = cluster
        self._writer = writer
        self._lease = lease
        self._turns = asyncio.Semaphore(_JOBS_AT_ONCE)

    async def ensure(self, attachments: Sequence[Attachment]) -> ClusterError | None:
        return await self._each(self._ensure, attachments)

    async def remove(self, attachments: Sequence[Attachment]) -> ClusterError | None:
        return await self._each(self._remove, attachments)

    async def _each(
        self, step: Callable[[Attachment], Awaitable[None]], attachments: Sequence[Attachment]
    ) -> ClusterError | None:
        async with self._turns:
            outcomes = await asyncio.gather(*map(step, attachments), return_exceptions=True)
        for outcome in outcomes:
            if isinstance(outcome, ClusterError):
                return outcome
            if outcome:
                raise outcome
        return None

    async def _ensure(self, attachment: Attachment) -> None:
        kind, manifest = attachment.kind, attachment.manifest
        if attachment.needs_key_pair:
            manifest = manifest | {"data": manifest["data"] | await asyncio.to_thread(_new_key_files)}
        try:
            await self._send(Create(kind, manifest))
            return
        except ClusterError as error:
            if error.reason != "AlreadyExists":
                raise
        found = await self._read(attachment)
        owner = found.controller
        if _is_ours(found, attachment):
            if attachment.refresh:
                await self._send(
                    Patch(kind, *found.key, attachment.refresh | {"metadata": {"uid": found.uid}})
                )
        elif owner and (owner.api_version, owner.kind, owner.name) == (
            JOB.api_version,
            JOB.name,
            _job(attachment)["name"],
        ):
            # Left by a deleted job of the same name, and about to be collected.
            await self._send(Delete(kind, *found.key, found.uid), Create(kind, manifest))
        elif attachment.refresh:
            message = f"the {kind.name} {found.name} exists already, and does not belong to this job"
            raise ClusterError(409, "AlreadyExists", message)

    async def _remove(self, attachment: Attachment) -> None:
        try:
            found = await self._read(attachment)
            if _is_ours(found, attachment):
                await self._send(Delete(attachment.kind, *found.key, found.uid))
        except ClusterError as error:
            if error.status != 404:
                raise

    async def _read(self, attachment: Attachment) -> ObjectMeta:
        metadata = attachment.manifest["metadata"]
        raw = await self._cluster.get(attachment.kind, metadata["namespace"], metadata["name"])
        return msgspec.json.decode(raw, type=Object).metadata

    async def _send(self, *writes: Write) -> None:
        if isinstance(outcome := await self._writer.send(writes, self._lease), ClusterError):
            raise outcome


def _job(attachment: Attachment) -> dict[str, object]:
    return dict(attachment.manifest["metadata"]["ownerReferences"][0])


def _is_ours(found: ObjectMeta, attachment: Attachment) -> bool:
    return found.controller is not None and found.controller.uid == _job(attachment)["uid"]


def _new_key_files() -> dict[str, str]:
    from cryptography.hazmat.primitives import serialization as forms
    from cryptography.hazmat.primitives.asymmetric import rsa

    key = rsa.generate_private_key(public_exponent=65537, key_size=2048)
    private = key.private_bytes(
        forms.Encoding.PEM, forms.PrivateFormat.TraditionalOpenSSL, forms.NoEncryption()
    )
    public = key.public_key().public_bytes(forms.Encoding.OpenSSH, forms.PublicFormat.OpenSSH)
    return key_files(private.decode(), f"{public.decode()}\n")
