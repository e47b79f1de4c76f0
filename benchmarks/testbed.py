"""Gives each contender a fresh API server with the same data: a copy of etcd, loaded once and cached."""

import hashlib
import shutil
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from pathlib import Path

import msgspec
import psutil

from benchmarks.client import Call, Client, collection, create, kind_of, set_status
from benchmarks.copies import Copies
from benchmarks.observer import Observer, audit_flags
from benchmarks.report import progress
from tests.support.servers import scratch_folder, temporary_control_plane
from volcano_core.cluster.control_plane import ControlPlane, kubernetes_program
from volcano_core.cluster.programs import cache_folder
from volcano_core.objects import crds, kinds
from volcano_core.objects.meta import Manifest

# Upstream does not start until it can list these. Group, kind, plural, scope.
_WATCHED_BY_UPSTREAM = [
    ("batch.volcano.sh", "CronJob", "cronjobs", "Namespaced"),
    ("config.volcano.sh", "ColocationConfiguration", "colocationconfigurations", "Namespaced"),
    ("flow.volcano.sh", "JobFlow", "jobflows", "Namespaced"),
    ("flow.volcano.sh", "JobTemplate", "jobtemplates", "Namespaced"),
    ("nodeinfo.volcano.sh", "Numatopology", "numatopologies", "Cluster"),
    ("shard.volcano.sh", "NodeShard", "nodeshards", "Cluster"),
    ("topology.volcano.sh", "HyperNode", "hypernodes", "Cluster"),
]
_IDLE_PERCENT = 15
_NEW_CRD_SECONDS = 5  # For this long, the API server holds back each create of a new kind.


@dataclass(frozen=True)
class Testbed:
    control_plane: ControlPlane
    client: Client
    observer: Observer


def snapshot(name: str, objects: Sequence[Manifest], copies: Copies | None = None) -> Path:
    """Returns an etcd data folder that holds these objects. A new one replaces the last of its name."""
    definitions = _definitions()
    content = msgspec.json.encode(
        [str(kubernetes_program("etcd")), definitions, objects, copies and copies.count]
    )
    folder = cache_folder() / "benchmarks" / name / hashlib.sha256(content).hexdigest()[:16]
    if folder.exists():
        return folder
    progress(f"Storing {len(objects):,} objects for {name}")
    with (
        temporary_control_plane(crds=False, open_etcd=True) as control_plane,
        _client(control_plane) as client,
    ):
        control_plane.define(definitions)
        time.sleep(_NEW_CRD_SECONDS)
        for _, alike in groupby(objects, kind_of):
            client.send_chains(map(_calls_to_store, alike))
        if copies:
            copies.make(control_plane)
        control_plane.api_server.stop()
        control_plane.etcd.stop()
        shutil.rmtree(folder.parent, ignore_errors=True)
        folder.parent.mkdir(parents=True)
        unfinished = Path(tempfile.mkdtemp(dir=folder.parent))
        shutil.copytree(control_plane.folder / "etcd", unfinished, dirs_exist_ok=True)
        unfinished.rename(folder)
    return folder


@contextmanager
def restored(snapshot: Path) -> Iterator[Testbed]:
    with scratch_folder() as folder:
        shutil.copytree(snapshot, folder / "etcd")
        log = folder / "binds.log"
        with (
            ControlPlane(
                folder, crds=False, open_etcd=True, api_server_flags=audit_flags(log)
            ) as control_plane,
            _client(control_plane) as client,
            closing(Observer(control_plane, log)) as observer,
        ):
            _warm_up(control_plane)
            client.connect()
            yield Testbed(control_plane, client, observer)


def _client(control_plane: ControlPlane) -> Client:
    return Client(control_plane.url, control_plane.token, control_plane.certificate)


def _warm_up(control_plane: ControlPlane) -> None:
    """Waits for the API server to fill its caches, which no contender should pay for."""
    server = control_plane.api_server
    for kind in (kinds.NODE, kinds.POD, kinds.JOB, kinds.POD_GROUP, kinds.QUEUE):
        path = f"{collection(kind)}?resourceVersion=0&labelSelector=matches-nothing"
        server.wait_until(partial(control_plane.send, "GET", path), timeout=600)
    process = psutil.Process(server.process.pid)
    server.wait_until(lambda: process.cpu_percent(interval=0.3) < _IDLE_PERCENT, timeout=600)


def _calls_to_store(manifest: Manifest) -> list[Call]:
    kind = kind_of(manifest)
    if kind.has_status and "status" in manifest and kind is not kinds.NODE:  # Only a Node is born with one.
        about = manifest["metadata"]
        status = set_status(kind, about["name"], manifest["status"], about.get("namespace", ""))
        return [create(manifest), status]
    return [create(manifest)]


def _definitions() -> list[Manifest]:
    """The product's CRDs, and schemaless ones for the other kinds that upstream watches."""
    definitions = {definition["metadata"]["name"]: definition for definition in crds.definitions()}
    anything = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    versions = [{"name": "v1alpha1", "served": True, "storage": True, "schema": anything}]
    for group, kind, plural, scope in _WATCHED_BY_UPSTREAM:
        spec = {"group": group, "names": {"kind": kind, "plural": plural}, "scope": scope}
        definitions.setdefault(
            f"{plural}.{group}",
            {"metadata": {"name": f"{plural}.{group}"}, "spec": spec | {"versions": versions}},
        )
    return list(definitions.values())
