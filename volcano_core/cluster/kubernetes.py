"""The Cluster port on a real API server. No object is decoded here: they pass through as bytes."""

import asyncio
import logging
import random
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path
from urllib.parse import quote, urlencode
from weakref import WeakKeyDictionary

import msgspec
from prometheus_client import Counter

from volcano_core.cluster.checkpoints import Checkpoint
from volcano_core.cluster.credentials import Credentials
from volcano_core.cluster.envelopes import read_events, read_identity, shallow, with_type
from volcano_core.cluster.paging import pages
from volcano_core.cluster.port import EVERYTHING, Change, ClusterError, Listing, LogOptions, Scope, not_found
from volcano_core.cluster.transport import Transport, refusal
from volcano_core.objects.kinds import LEASE, NAMESPACE, POD, Kind
from volcano_core.objects.meta import Manifest, Object
from volcano_core.objects.writes import Bind, Create, Delete, Patch, Write

logger = logging.getLogger(__name__)

_CONNECTIONS = 128  # The writer's 80, and room for requests from the web.
_REQUEST_SILENCE_SECONDS = 65.0  # The API server itself gives up after 60.
_APPLY_PATCH = "application/apply-patch+yaml"
_MERGE_PATCH = "application/merge-patch+json"
_STRATEGIC_PATCH = "application/strategic-merge-patch+json"
_PINNED_PATCH_ATTEMPTS = 5
_FIRST_PAUSE_SECONDS = 0.1
_MAX_PAUSE_SECONDS = 5.0

_WATCH_FAILURES = Counter("volcano_web_watch_failures", "Attempts to watch a kind that failed.", ["kind"])

_encode = msgspec.json.Encoder().encode


class KubernetesCluster:
    """`kubeconfig` None means the pod's service account. Nothing is read before the first call."""

    def __init__(self, kubeconfig: Path | None, *, page_size: int = 1000, watch_seconds: int = 30) -> None:
        credentials = Credentials(kubeconfig)
        self._page_size = page_size
        # The server is asked to end each watch after this long, so a longer silence is a dead connection.
        self._watch_seconds = watch_seconds
        self._watches = Transport(credentials, watch_seconds * 1.5)
        self._requests = Transport(credentials, _REQUEST_SILENCE_SECONDS, _CONNECTIONS)
        self._leases = Transport(credentials, _REQUEST_SILENCE_SECONDS)  # Never behind a queue of binds.
        self._logs = Transport(credentials, None)  # A container may be silent for hours.
        self._checkpoints: WeakKeyDictionary[object, Checkpoint] = WeakKeyDictionary()

    async def get(self, kind: Kind[Object], namespace: str, name: str) -> bytes:
        return await self._transport(kind).request("GET", _object_path(kind, namespace, name))

    async def find(self, kind: Kind[Object], scope: Scope = EVERYTHING) -> list[bytes]:
        [(listing, _)] = [whole async for whole in self._list(kind, replace(scope, in_pages=False))]
        return listing.objects

    def watch(
        self, kind: Kind[Object], scope: Scope = EVERYTHING
    ) -> AsyncGenerator[Listing | list[Change], None]:
        checkpoint = Checkpoint()
        watch = self._watch(kind, scope, checkpoint)
        self._checkpoints[watch] = checkpoint
        return watch

    async def catch_up(self, watch: AsyncGenerator[Listing | list[Change], None]) -> None:
        await self._checkpoints[watch].ask()

    async def _watch(
        self, kind: Kind[Object], scope: Scope, checkpoint: Checkpoint
    ) -> AsyncGenerator[Listing | list[Change], None]:
        version = ""  # Where to resume; empty when a list is needed.
        unlisted = True  # A later list must not be older than what has been seen.
        unserved = False
        pause = _FIRST_PAUSE_SECONDS
        while True:
            began, retry_after = time.monotonic(), 0.0
            asked = checkpoint.take_questions()
            try:
                if not version:
                    may_lag, unlisted = unlisted, False
                    async with aclosing(self._list(kind, scope, may_lag)) as parts:
                        async for listing, listed_at in parts:
                            unserved, version = False, listed_at if listing.last else ""
                            yield listing
                            del listing
                if asked:
                    async with aclosing(self._backlog(kind, scope, version)) as batches:
                        async for changes, reached in batches:
                            version = reached
                            if changes:
                                yield changes
                    checkpoint.answer()
                    pause = _FIRST_PAUSE_SECONDS
                async with aclosing(self._follow(kind, scope, version)) as batches:
                    while batch := await checkpoint.unless_asked(anext(batches, None)):
                        (changes, version), pause = batch, _FIRST_PAUSE_SECONDS
                        if changes:
                            yield changes
            except ClusterError as error:
                retry_after = error.retry_after
                if error.status == 404 and not version:
                    if not unserved:
                        unserved = True
                        yield Listing([])
                    checkpoint.answer()
                elif error.status in (404, 410) or "Too large resource version" in str(error):
                    version = ""
                else:
                    _WATCH_FAILURES.labels(kind.name).inc()
                    logger.warning("Cannot watch %s, and will try again: %s", kind.plural, error)
            except msgspec.DecodeError as error:
                _WATCH_FAILURES.labels(kind.name).inc()
                logger.warning("The watch of %s is garbled, and will start again: %s", kind.plural, error)
                version = ""
            if time.monotonic() - began > self._watch_seconds / 2 and not retry_after:
                pause = _FIRST_PAUSE_SECONDS
            else:
                await asyncio.sleep(retry_after)
                await checkpoint.unless_asked(asyncio.sleep(pause * random.uniform(0.5, 1) - retry_after))
                pause = min(pause * 2, _MAX_PAUSE_SECONDS)

    async def apply(self, write: Write) -> bytes:
        match write:
            case Bind():
                path = _object_path(POD, write.namespace, write.name)
                return await self._requests.request("POST", f"{path}/binding", _encode(_binding(write)))
            case Create(kind):
                namespace = write.manifest.get("metadata", {}).get("namespace", "")
                path = _collection_path(kind, namespace) + ("?dryRun=All" if write.dry_run else "")
                body = _encode({**write.manifest, "apiVersion": kind.api_version, "kind": kind.name})
                return await self._transport(kind).request("POST", path, body)
            case Patch():
                return await (self._pinned_patch(write) if _uid_is_ignored(write) else self._patch(write))
            case Delete(evict=True):
                path = _object_path(POD, write.namespace, write.name)
                return await self._requests.request("POST", f"{path}/eviction", _encode(_eviction(write)))
            case Delete(kind):
                path = _object_path(kind, write.namespace, write.name)
                return await self._transport(kind).request("DELETE", path, _encode(_delete_options(write)))

    def logs(self, namespace: str, pod: str, options: LogOptions) -> AsyncGenerator[bytes, None]:
        query: dict[str, object] = {"container": options.container}
        query |= {"follow": str(options.follow).lower(), "previous": str(options.previous).lower()}
        if options.tail is not None:
            query["tailLines"] = options.tail
        return self._logs.chunks(f"{_object_path(POD, namespace, pod)}/log?{urlencode(query)}")

    async def close(self) -> None:
        for transport in (self._watches, self._requests, self._leases, self._logs):
            await transport.close()

    def _transport(self, kind: Kind[Object]) -> Transport:
        return self._leases if kind is LEASE else self._requests

    async def _patch(self, write: Patch) -> bytes:
        path = _object_path(write.kind, write.namespace, write.name)
        if write.status and write.kind.has_status:
            path += "/status"
        type = _STRATEGIC_PATCH if write.strategic else _MERGE_PATCH
        body = write.body
        if write.manager:
            path, type = f"{path}?force=true&fieldManager={quote(write.manager)}", _APPLY_PATCH
            metadata = body.get("metadata", {}) | {"name": write.name}
            body = body | {
                "apiVersion": write.kind.api_version,
                "kind": write.kind.name,
                "metadata": metadata,
            }
        try:
            return await self._transport(write.kind).request("PATCH", path, _encode(body), type)
        except ClusterError as error:
            # The server takes another UID for an attempt to change it; to us it is a failed precondition.
            if error.status == 422 and any(field == "metadata.uid" for field, _ in error.causes):
                raise _replaced(write) from error
            raise

    async def _pinned_patch(self, write: Patch) -> bytes:
        """Enforces a UID precondition by making the version that has this UID the precondition."""
        metadata = write.body["metadata"]
        for _ in range(_PINNED_PATCH_ATTEMPTS):
            current = read_identity(await self.get(write.kind, write.namespace, write.name))
            if current.uid != metadata["uid"]:
                raise _replaced(write)
            pinned = write.body | {"metadata": metadata | {"resourceVersion": current.resource_version}}
            try:
                return await self._patch(replace(write, body=pinned))
            except ClusterError as error:
                if error.status != 409:
                    raise
        raise ClusterError(503, "ServiceUnavailable", f"{write.name} is changing too often to be patched")

    async def _list(
        self, kind: Kind[Object], scope: Scope, may_lag: bool = False
    ) -> AsyncGenerator[tuple[Listing, str], None]:
        """Each part with the list's version."""
        query: dict[str, str | int] = {"limit": self._page_size, "resourceVersion": "0" * scope.cached}
        # The items of a built-in kind's list come without these, unlike the same objects in a watch.
        type_fields = _encode({"kind": kind.name, "apiVersion": kind.api_version})[:-1] + b","
        path = partial(_query_path, kind, scope)
        while True:
            objects: list[bytes] = []
            first, begun = True, False
            try:
                async with aclosing(pages(self._requests, path, query, may_lag=may_lag)) as parts:
                    async for page in parts:
                        items = (with_type(item, type_fields) for item in page.items or ())
                        # Watched pods are most of all bytes, and are read only by their few typed fields.
                        objects += items if kind is POD and scope.in_pages else map(shallow, items)
                        begun, last = True, not page.metadata.next_page
                        if last or scope.in_pages:
                            yield Listing(objects, first, last), page.metadata.resource_version
                            objects, first = [], False
                return
            except msgspec.DecodeError as error:
                raise ClusterError(502, "BadGateway", f"not a list of {kind.plural}: {error}") from error
            except ClusterError as error:
                if error.status == 403 and await self._lacks(kind):
                    raise ClusterError(404, "NotFound", f"the cluster has no {kind.plural}") from error
                if error.status != 410 or not begun:
                    raise
                query = {}  # The snapshot expired between two pages, and might again: take it in one piece.

    async def _lacks(self, kind: Kind[Object]) -> bool:
        """The server asks for permission before it looks whether there is such a kind."""
        if "/" not in kind.api_version:
            return False
        try:
            listed = await self._requests.request("GET", f"/apis/{kind.api_version}")
        except ClusterError as error:
            return error.status == 404
        return _encode(kind.plural) not in listed

    async def _backlog(
        self, kind: Kind[Object], scope: Scope, version: str
    ) -> AsyncGenerator[tuple[list[Change], str], None]:
        """The changes up to now, on a new connection, which the server begins with them.

        Nothing marks their end. It has come when a change is as new as a list, or the connection falls quiet.
        """
        nothing = replace(scope.emptied(), namespace=scope.namespace or "default")
        *_, now = [int(listed_at) async for _, listed_at in self._list(kind, nothing)]
        if int(version) < now:
            async with aclosing(self._follow(kind, scope, version, until_quiet=True)) as batches:
                async for changes, reached in batches:
                    yield changes, reached
                    if int(reached) >= now:
                        return

    async def _follow(
        self, kind: Kind[Object], scope: Scope, version: str, *, until_quiet: bool = False
    ) -> AsyncGenerator[tuple[list[Change], str], None]:
        """One connection's batches, each with the version from which to resume after it."""
        query: dict[str, str | int] = {
            "watch": "true",
            "resourceVersion": version,
            "allowWatchBookmarks": "true",
            "timeoutSeconds": self._watch_seconds,
        }
        path = _query_path(kind, scope, query)
        async with aclosing(self._watches.lines(path, until_quiet=until_quiet)) as stream:
            async for lines in stream:
                events = read_events(lines)
                failure = events.pop() if events and events[-1].type == "ERROR" else None
                if events:
                    changes = [
                        Change(shallow(bytes(event.object)), event.type == "DELETED")
                        for event in events
                        if event.type != "BOOKMARK"
                    ]
                    yield changes, read_identity(events[-1].object).resource_version
                if failure:
                    raise refusal(bytes(failure.object))


def _uid_is_ignored(write: Patch) -> bool:
    """Of the metadata in a patch to a custom resource's status, the server heeds only the version."""
    group = write.kind.api_version.rpartition("/")[0]
    if not (write.status and write.kind.has_status) or "." not in group or group.endswith(".k8s.io"):
        return False
    metadata = write.body.get("metadata", {})
    return bool(metadata.get("uid")) and not metadata.get("resourceVersion")


def _replaced(write: Patch) -> ClusterError:
    return ClusterError(409, "Conflict", f"{write.name} has been replaced")


def _segment(kind: Kind[Object], name: str) -> str:
    """Quoting is not enough: the server unquotes `a%2Fstatus`, and an empty name means every object."""
    if name in ("", ".", "..") or "/" in name or "%" in name or len(name) > 253:
        raise not_found(kind, name)
    return quote(name, safe="")


@lru_cache(maxsize=4096)
def _collection_path(kind: Kind[Object], namespace: str | None) -> str:
    root = f"/apis/{kind.api_version}" if "/" in kind.api_version else f"/api/{kind.api_version}"
    if kind.namespaced and namespace is not None:
        return f"{root}/namespaces/{_segment(NAMESPACE, namespace)}/{kind.plural}"
    return f"{root}/{kind.plural}"


def _object_path(kind: Kind[Object], namespace: str, name: str) -> str:
    return f"{_collection_path(kind, namespace or '')}/{_segment(kind, name)}"


def _query_path(kind: Kind[Object], scope: Scope, query: dict[str, str | int]) -> str:
    selectors = {"fieldSelector": scope.field_selector, "labelSelector": scope.label_selector}
    given = {name: value for name, value in (query | selectors).items() if value}
    return f"{_collection_path(kind, scope.namespace or None)}?{urlencode(given)}"


def _binding(write: Bind) -> Manifest:
    metadata: Manifest = {"name": write.name, "uid": write.uid}
    if write.annotations:
        metadata["annotations"] = dict(write.annotations)
    return {"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"name": write.node}}


def _eviction(write: Delete) -> Manifest:
    body = {"metadata": {"name": write.name}, "deleteOptions": _delete_options(write)}
    return {"apiVersion": "policy/v1", "kind": "Eviction", **body}


def _delete_options(write: Delete) -> Manifest:
    options: Manifest = {"propagationPolicy": "Foreground" if write.foreground else "Background"}
    if write.uid:
        options["preconditions"] = {"uid": write.uid}
    if write.grace_seconds is not None:
        options["gracePeriodSeconds"] = write.grace_seconds
    return options
