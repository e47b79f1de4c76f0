"""Folders laid out as the kernel, the kubelet and containerd would lay out a node's cgroups."""

import os
import re
import time

CPU = {
    1: {"cpu.stat": "", "cpu.cfs_quota_us": "-1", "cpu.cfs_burst_us": "0", "cpu.shares": "2"},
    2: {
        "cpu.stat": "usage_usec 0\nuser_usec 0",
        "cpu.max": "max 100000",
        "cpu.max.burst": "0",
        "cpu.weight": "1",
    },
}
OTHERS = {
    1: {
        "cpuacct.usage": "0",
        "memory.limit_in_bytes": "9223372036854771712",
        "memory.usage_in_bytes": "0",
        "memory.stat": "inactive_file 0\ntotal_inactive_file 0",
    },
    2: {
        "memory.max": "max",
        "memory.high": "max",
        "memory.low": "0",
        "memory.min": "0",
        "memory.current": "0",
        "memory.stat": "anon 0\ninactive_file 0",
    },
}
FOLDERS = {
    "cgroupfs": {
        "Guaranteed": "kubepods",
        "Burstable": "kubepods/burstable",
        "BestEffort": "kubepods/besteffort",
    },
    "systemd": {
        "Guaranteed": "kubepods.slice",
        "Burstable": "kubepods.slice/kubepods-burstable.slice",
        "BestEffort": "kubepods.slice/kubepods-besteffort.slice",
    },
}


class Tree:
    def __init__(self, root, version=2, driver="systemd", open_euler=False):
        self.root, self.version, self.driver = root, version, driver
        self.classes = FOLDERS[driver]
        self._files = CPU[version] | OTHERS[version]
        if open_euler:
            self._files |= {"cpu.qos_level": "0", "memory.qos_level": "0"}
        root.mkdir(exist_ok=True)
        if version == 2:
            (root / "cgroup.controllers").write_text("cpu memory\n")
        else:
            (root / "cpu,cpuacct").mkdir()
            for name in ("cpu", "cpuacct"):
                (root / name).symlink_to("cpu,cpuacct")
        for folder in self.classes.values():
            self.make(folder)

    def path(self, folder, file):
        return self.root / (re.match(r"\w+", file)[0] if self.version == 1 else "") / folder / file

    def make(self, folder):
        for file, value in self._files.items():
            self.path(folder, file).parent.mkdir(parents=True, exist_ok=True)
            self.write(folder, file, value)
        return folder

    def write(self, folder, file, value):
        draft = self.root / f"draft-{time.monotonic_ns()}"
        draft.write_text(f"{value}\n")
        os.replace(draft, self.path(folder, file))

    def read(self, folder, file):
        return self.path(folder, file).read_text().strip()

    def pod(self, qos, uid, *ids):
        """The pod's folder, and then its containers'."""
        parent = self.classes[qos]
        if self.driver == "cgroupfs":
            pod, names = f"{parent}/pod{uid}", ids
        else:
            prefix = parent.rpartition("/")[2].removesuffix(".slice")
            pod = f"{parent}/{prefix}-pod{uid.replace('-', '_')}.slice"
            names = [f"cri-containerd-{each}.scope" for each in ids]
        return [self.make(folder) for folder in (pod, *(f"{pod}/{name}" for name in names))]

    def use_memory(self, size, cache=0):
        folder = self.classes["Guaranteed"]
        used, inactive = ("memory.usage_in_bytes", "total_inactive_file")
        if self.version == 2:
            used, inactive = ("memory.current", "inactive_file")
        self.write(folder, "memory.stat", f"{inactive} {cache}")
        self.write(folder, used, size + cache)

    def use_cpu(self, qos, seconds):
        """That of Guaranteed is the sum over all pods."""
        if self.version == 2:
            self.write(self.classes[qos], "cpu.stat", f"usage_usec {seconds * 10**6}\nnr_periods 7")
        else:
            self.write(self.classes[qos], "cpuacct.usage", seconds * 10**9)
