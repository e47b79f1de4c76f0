"""Where the kubelet puts cgroups, and the names and formats of their files in v1 and v2."""

from dataclasses import dataclass

from volcano_core.colocation.views import Pod

PERIOD = 100_000  # Microseconds.
MIN_QUOTA = 1_000  # The kernel refuses less.
BEST_EFFORT = "besteffort"
BURSTABLE = "burstable"


@dataclass(frozen=True, slots=True)
class CgroupWrite:
    folder: str  # Under the hierarchy's root; in v1, under that of the controller which the file names.
    file: str
    value: str
    default: str | None = None  # To be written back once this is no longer wanted.


@dataclass(frozen=True, slots=True)
class Layout:
    unified: bool  # cgroup v2.
    systemd: bool  # The kubelet's driver; otherwise cgroupfs.
    parent: tuple[str, ...] = ()  # The kubelet's `cgroupRoot`.

    def folder(self, *names: str) -> str:
        """Of `kubepods`, or of a cgroup below it."""
        path = [*self.parent, "kubepods", *names]
        if not self.systemd:
            return "/".join(path)
        # A slice's name spells out its ancestors, with dashes between them.
        path = [name.replace("-", "_") for name in path]
        return "/".join("-".join(path[: depth + 1]) + ".slice" for depth in range(len(path)))

    def pod_folder(self, pod: Pod) -> str:
        qos = pod.status.qos_class.lower()
        return self.folder(*([qos] if qos in (BEST_EFFORT, BURSTABLE) else []), f"pod{pod.metadata.uid}")

    @property
    def quota_file(self) -> str:
        return "cpu.max" if self.unified else "cpu.cfs_quota_us"

    def quota(self, folder: str, microseconds: int | None) -> CgroupWrite:
        value = f"{microseconds or 'max'} {PERIOD}" if self.unified else str(microseconds or -1)
        return CgroupWrite(folder, self.quota_file, value)

    def burst(self, folder: str, microseconds: int) -> CgroupWrite:
        file = "cpu.max.burst" if self.unified else "cpu.cfs_burst_us"
        return CgroupWrite(folder, file, str(microseconds), "0")

    def weight(self, folder: str, millicores: int) -> CgroupWrite:
        """One core gets the kernel's default."""
        if self.unified:
            return CgroupWrite(folder, "cpu.weight", str(min(max(millicores // 10, 1), 10_000)))
        return CgroupWrite(folder, "cpu.shares", str(min(max(millicores * 1024 // 1000, 2), 262_144)))

    def memory_limit(self, folder: str, size: int) -> CgroupWrite:
        return CgroupWrite(folder, "memory.max" if self.unified else "memory.limit_in_bytes", str(size))


def quota_of(millicores: int) -> int:
    return max(millicores * PERIOD // 1000, MIN_QUOTA)
