"""Reads and writes a node's cgroups. It never creates a file or a folder."""

import os
import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from volcano_core.colocation.cgroups import BEST_EFFORT, BURSTABLE, CgroupWrite, Layout
from volcano_core.colocation.pod_cgroups import Quotas
from volcano_core.colocation.pressure import Usage
from volcano_core.colocation.views import Pod, Problem

# The files that only some kernels have. Any other is missing only because its container has gone.
_OPTIONAL = {
    "cpu.qos_level": "an openEuler kernel",
    "memory.qos_level": "an openEuler kernel",
    "cpu.cfs_burst_us": "Linux 5.14",
    "cpu.max.burst": "Linux 5.14",
    "memory.high": "cgroup v2",
}


class _Counters(NamedTuple):
    """Nanoseconds: of the clock, and then of CPU."""

    clock: int
    total: int
    pods: int
    burstable: int
    best_effort: int


class Host:
    """With `proc`, usage is that of the whole machine, and otherwise that of its pods."""

    def __init__(self, root: Path, kubelet_root: str = "", proc: Path | None = None) -> None:
        self._root = root
        self._proc = proc
        self._counters: _Counters | None = None
        self._defaults: dict[tuple[str, str], str] = {}  # Of the files that hold a value of ours.
        unified = (root / "cgroup.controllers").exists()
        parent = tuple(filter(None, kubelet_root.split("/")))
        for systemd in (True, False):
            self.layout = Layout(unified, systemd, parent)
            if self._path(self.layout.folder(), "cpu.stat").parent.is_dir():
                return
        raise FileNotFoundError(f"{root} has no cgroup kubepods: check --cgroup-root and --kube-cgroup-root")

    def quotas(self, pod: Pod) -> Quotas:
        """Empty if the pod has no cgroup."""
        folder, found = self.layout.pod_folder(pod), {}
        with suppress(OSError):
            with os.scandir(self._path(folder, self.layout.quota_file).parent) as entries:
                children = sorted(f"{folder}/{each.name}" for each in entries if each.is_dir())
            for each in (folder, *children):
                found[each] = self._quota(each)
        return found

    def usage(self) -> Usage | None:
        """None the first time, and after a failure: CPU usage is the difference between two readings."""
        before, self._counters = self._counters, None
        pods, burstable, best_effort = (
            self._cpu_time(*names) for names in ((), (BURSTABLE,), (BEST_EFFORT,))
        )
        total = self._machine_cpu_time(self._proc) if self._proc else pods
        now = self._counters = _Counters(time.monotonic_ns(), total, pods, burstable, best_effort)
        if before is None or now.pods < before.pods:
            return None
        elapsed = now.clock - before.clock
        total, pods, burstable, best_effort = (
            max(new - old, 0) * 1000 // elapsed for new, old in zip(now[1:], before[1:], strict=True)
        )
        memory = self._machine_memory(self._proc) if self._proc else self._working_set()
        return Usage(total, max(pods - burstable - best_effort, 0), best_effort, memory)

    def apply(self, wanted: Iterable[CgroupWrite]) -> list[Problem]:
        """Takes all that is wanted now, and puts back the defaults of what was wanted only before."""
        values = {(each.folder, each.file): each for each in wanted}
        writes = [
            CgroupWrite(*place, value) for place, value in self._defaults.items() if place not in values
        ]
        self._defaults = {place: each.default for place, each in values.items() if each.default is not None}
        problems = []
        for write in (*writes, *values.values()):
            path = self._path(write.folder, write.file)
            try:
                if path.read_text().strip() != write.value:
                    with open(os.open(path, os.O_WRONLY | os.O_TRUNC), "wb", buffering=0) as file:
                        file.write(write.value.encode())
            except OSError as error:
                if not isinstance(error, FileNotFoundError):
                    problems.append(
                        Problem("CgroupWriteFailed", f"Cannot write {write.file}: {error.strerror}")
                    )
                elif write.file in _OPTIONAL and path.parent.is_dir():
                    message = f"{write.file} is skipped: it needs {_OPTIONAL[write.file]}"
                    problems.append(Problem("CgroupFileMissing", message))
        return problems

    def release_cap(self) -> None:
        """With no agent to raise it again, the cap of a busy moment would starve BestEffort pods for good."""
        lifted = self.layout.quota(self.layout.folder(BEST_EFFORT), None)
        if (lifted.folder, lifted.file) in self._defaults:
            self._defaults = {}
            self.apply([lifted])

    def _path(self, folder: str, file: str) -> Path:
        return self._root / ("" if self.layout.unified else file.partition(".")[0]) / folder / file

    def _quota(self, folder: str) -> int | None:
        try:
            quota = self._path(folder, self.layout.quota_file).read_text().partition(" ")[0].strip()
        except OSError:  # The container has just gone.
            return None
        return int(quota) if quota.isdecimal() else None  # Without one it is `max` or -1.

    def _cpu_time(self, *names: str) -> int:
        folder = self.layout.folder(*names)
        if self.layout.unified:
            return _table(self._path(folder, "cpu.stat"))["usage_usec"] * 1000
        return int(self._path(folder, "cpuacct.usage").read_text())

    def _working_set(self) -> int:
        """As the kubelet counts: without the page cache that can be dropped at once."""
        folder, unified = self.layout.folder(), self.layout.unified
        used = int(self._path(folder, "memory.current" if unified else "memory.usage_in_bytes").read_text())
        statistics = _table(self._path(folder, "memory.stat"))
        return max(used - statistics["inactive_file" if unified else "total_inactive_file"], 0)

    @staticmethod
    def _machine_cpu_time(proc: Path) -> int:
        # The guests' time, which follows these, is in `user` and `nice` already.
        user, nice, system, _idle, _waiting, *rest = map(int, (proc / "stat").read_text().split()[1:9])
        return (user + nice + system + sum(rest)) * 10**9 // os.sysconf("SC_CLK_TCK")

    @staticmethod
    def _machine_memory(proc: Path) -> int:
        kibibytes = _table(proc / "meminfo")
        return (kibibytes["MemTotal:"] - kibibytes["MemAvailable:"]) * 1024


def _table(path: Path) -> dict[str, int]:
    return {name: int(value) for name, value, *_ in map(str.split, path.read_text().splitlines())}
