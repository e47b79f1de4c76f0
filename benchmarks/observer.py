"""Measures from the servers' own records, so that watching takes no CPU from what is watched."""

import json
import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Callable
from datetime import datetime
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from benchmarks.client import collection
from benchmarks.etcd import Etcd
from benchmarks.manifests import NAMESPACE
from volcano_core.cluster.control_plane import ControlPlane
from volcano_core.objects.kinds import EVENT, Kind
from volcano_core.objects.meta import Object

_POLL_SECONDS = 0.1
_QUIET_SECONDS = 3
_QUIET_WRITES = 8  # Leases are renewed however quiet it is.
_WRITE_VERBS = {"POST", "PUT", "PATCH", "APPLY", "DELETE", "DELETECOLLECTION"}


def audit_flags(log: Path) -> list[str]:
    """Flags that make the API server log the time of each bind, and nothing else."""
    rule = {"level": "Metadata", "resources": [{"group": "", "resources": ["pods/binding"]}]}
    policy = {"apiVersion": "audit.k8s.io/v1", "kind": "Policy", "omitStages": ["RequestReceived"]}
    policy_file = log.with_suffix(".policy")
    policy_file.write_text(json.dumps(policy | {"rules": [rule]}))
    return [f"--audit-policy-file={policy_file}", f"--audit-log-path={log}", "--audit-log-maxsize=10000"]


class Observer:
    def __init__(self, control_plane: ControlPlane, audit_log: Path) -> None:
        self._control_plane = control_plane
        self._etcd = Etcd(control_plane.etcd_url)
        self._log = audit_log.open("rb")
        self._entries = bytearray()
        self._bound = 0
        self._revisions: list[tuple[int, float]] = []  # etcd's revision, and when it was seen.

    def close(self) -> None:
        self._etcd.close()
        self._log.close()

    def wait(self, done: Callable[[], bool], timeout: float) -> bool:
        deadline = time.monotonic() + timeout
        while True:
            self._revisions.append((self._etcd.revision(), time.time()))
            if done():
                return True
            if time.monotonic() > deadline:
                return False
            time.sleep(_POLL_SECONDS)

    def wait_until_quiet(self, timeout: float) -> bool:
        """Waits until hardly anything has been written for a few seconds."""
        first = len(self._revisions)

        def quiet() -> bool:
            revision, now = self._revisions[-1]
            earlier = bisect_left(self._revisions, now - _QUIET_SECONDS, key=lambda seen: seen[1]) - 1
            return earlier >= first and revision - self._revisions[earlier][0] <= _QUIET_WRITES

        return self.wait(quiet, timeout)

    def bound(self) -> int:
        """How many binds have succeeded. It only counts bytes, so it may be polled."""
        scanned = self._entries.rfind(b"\n") + 1
        self._entries += self._log.read()
        self._bound += self._entries.count(b'"code":201', scanned, self._entries.rfind(b"\n") + 1)
        return self._bound

    def bind_times(self) -> dict[str, float]:
        """When the API server finished binding each pod, in seconds since the epoch."""
        self.bound()
        entries = map(json.loads, self._entries.split(b"\n")[:-1])
        return {
            entry["objectRef"]["name"]: datetime.fromisoformat(entry["stageTimestamp"]).timestamp()
            for entry in entries
            if entry["responseStatus"]["code"] == 201
        }

    def scheduled_event_times(self) -> dict[str, float]:
        """For each pod with a Scheduled event, the first poll by which that had been stored."""
        path = f"{collection(EVENT, '')}?fieldSelector=reason=Scheduled,involvedObject.kind=Pod"
        events = self._control_plane.request("GET", path)["items"]
        self.wait(lambda: True, 0)
        return {
            # A resourceVersion is the etcd revision of the write.
            event["involvedObject"]["name"]: self._revisions[
                bisect_left(self._revisions, (int(event["metadata"]["resourceVersion"]), 0))
            ][1]
            for event in events
        }

    def stored(self, kind: Kind[Object]) -> int:
        """How many objects of a namespaced kind exist."""
        folder = f"{kind.api_version.rpartition('/')[0]}/{kind.plural}".lstrip("/")
        return self._etcd.count(f"/registry/{folder}/{NAMESPACE}/")

    def writes(self) -> Counter[str]:
        """Write requests so far by verb and resource, refused ones included."""
        metrics = self._control_plane.send("GET", "/metrics").decode().splitlines(keepends=True)
        wanted = "".join(line for line in metrics if line.startswith("apiserver_request_total{"))
        counts: Counter[str] = Counter()
        for family in text_string_to_metric_families(wanted):
            for sample in family.samples:
                labels = sample.labels
                if labels["verb"] in _WRITE_VERBS:
                    resource = f"{labels['resource']}/{labels['subresource']}".rstrip("/")
                    counts[f"{labels['verb']} {resource}"] += int(sample.value)
        return counts
