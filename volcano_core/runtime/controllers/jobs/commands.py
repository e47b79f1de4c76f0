"""The Commands that wait for each job."""

from collections.abc import Iterator

from volcano_core.objects.jobs import Command, Job
from volcano_core.objects.meta import Key

STRAY_SECONDS = 5.0  # A Command may be seen before the Job that it is for.


class Commands:
    def __init__(self) -> None:
        self._by_job: dict[Key, dict[str, Command]] = {}  # By UID, in order of arrival.

    def __iter__(self) -> Iterator[Key]:
        return iter(self._by_job)

    def add(self, key: Key, command: Command) -> None:
        self._by_job.setdefault(key, {})[command.metadata.uid] = command

    def discard(self, key: Key, command: Command) -> None:
        commands = self._by_job.get(key, {})
        if commands.pop(command.metadata.uid, None) and not commands:
            del self._by_job[key]

    def next_for(self, job: Job, taken: str) -> Command | None:
        """The one already taken comes first, since it must be gone before the ledger forgets it."""
        meant = [c for c in self._by_job.get(job.metadata.key, {}).values() if c.is_for(job)]
        return min(meant, key=lambda c: (c.metadata.uid != taken, c.metadata.created), default=None)

    def strays(self, key: Key, job: Job | None) -> list[tuple[Command, float]]:
        """Those for a job that does not exist, each with the time at which to give it up."""
        commands = self._by_job.get(key, {}).values()
        return [(c, c.metadata.created + STRAY_SECONDS) for c in commands if not c.is_for(job)]
