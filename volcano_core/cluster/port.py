"""The one way to a cluster. Objects come back as JSON bytes; each reader decodes the fields it needs."""

from collections.abc import AsyncGenerator, Sequence
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Protocol

from volcano_core.objects.kinds import Kind
from volcano_core.objects.meta import Object
from volcano_core.objects.writes import Create, Write


class ClusterError(Exception):
    """The cluster refused, or (with status 0) gave no answer, in which case a write may have happened."""

    def __init__(
        self,
        status: int,
        reason: str,
        message: str,
        causes: Sequence[tuple[str, str]] = (),
        retry_after: float = 0.0,
    ) -> None:
        super().__init__(message)
        self.status = status
        self.reason = reason  # Kubernetes' word: NotFound, AlreadyExists, Conflict, Invalid…
        self.causes = causes  # Field path and problem.
        self.retry_after = retry_after  # Seconds for which the server asked to be left alone.

    @property
    def transient(self) -> bool:
        """Whether the same request may succeed later."""
        return self.status in (0, 401, 408, 429) or self.status >= 500

    @property
    def overtaken(self) -> bool:
        """Whether the object has gone or changed meanwhile, which its watch is about to show."""
        return self.status in (404, 409)


class Leadership(Protocol):
    @property
    def held(self) -> bool: ...


# Set around `apply`: however long a write waits for its connection, it is sent only while this is held.
sender: ContextVar[Leadership | None] = ContextVar("sender", default=None)


def not_found(kind: Kind[Object], name: str) -> ClusterError:
    return ClusterError(404, "NotFound", f'{kind.plural} "{name[:253]}" not found')


@dataclass(frozen=True, slots=True)
class Scope:
    namespace: str = ""  # Empty for all.
    field_selector: str = ""  # Equality terms only.
    label_selector: str = ""  # Equality terms only.
    cached: bool = False  # A list may be a little out of date, and then a selector costs no search of etcd.
    in_pages: bool = False  # A watch's Listing may come in parts, so that it need not be held all at once.

    @staticmethod
    def named(name: str, namespace: str = "") -> "Scope":
        return Scope(namespace, f"metadata.name={name}")

    def emptied(self) -> "Scope":
        """For a list that needs the same permission, and costs little however many objects there are."""
        return Scope(self.namespace, self.field_selector or Scope.named("-").field_selector)


EVERYTHING = Scope()


@dataclass(frozen=True, slots=True)
class Listing:
    """Every object that exists. Whatever was seen before and is not here has been deleted."""

    objects: list[bytes]
    first: bool = True  # Of the parts. Another first one may come before the last, and starts afresh.
    last: bool = True


@dataclass(frozen=True, slots=True)
class Change:
    object: bytes
    deleted: bool = False


@dataclass(frozen=True, slots=True)
class LogOptions:
    container: str
    tail: int | None = None  # Lines.
    follow: bool = False
    previous: bool = False  # The run before the container's last restart.


class Cluster(Protocol):
    """All methods are called on one event loop."""

    async def get(self, kind: Kind[Object], namespace: str, name: str) -> bytes: ...

    async def find(self, kind: Kind[Object], scope: Scope = EVERYTHING) -> list[bytes]: ...

    def watch(
        self, kind: Kind[Object], scope: Scope = EVERYTHING
    ) -> AsyncGenerator[Listing | list[Change], None]:
        """A Listing, then batches of changes in order, for ever.

        It outlasts every failure, with a new Listing if changes were missed. A kind that the cluster does
        not serve lists as empty until it does.
        """

    async def catch_up(self, watch: AsyncGenerator[Listing | list[Change], None]) -> None:
        """Returns once the reader of that watch has had the changes made before the call."""

    async def apply(self, write: Write) -> bytes:
        """Returns the stored object, or nothing of use after a Bind or Delete."""

    def logs(self, namespace: str, pod: str, options: LogOptions) -> AsyncGenerator[bytes, None]:
        """An empty chunk as soon as the log is open, then its bytes as they come."""

    async def close(self) -> None: ...


async def create_if_missing(cluster: Cluster, write: Create) -> None:
    try:
        await cluster.apply(write)
    except ClusterError as error:
        if error.reason != "AlreadyExists":
            raise
