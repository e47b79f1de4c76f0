import random

import msgspec
import pytest

from benchmarks import running
from benchmarks.client import kind_of
from benchmarks.workloads.deep_queue import waiting_jobs
from volcano_core.objects import sharing
from volcano_core.objects.sharing import share

OBJECTS = [*running.rack(), *waiting_jobs()]


def decoded(manifest):
    return msgspec.json.decode(msgspec.json.encode(manifest), type=kind_of(manifest).type)


def shared(manifest, old=None):
    share(new := decoded(manifest), old)
    return new


@pytest.mark.parametrize("remembered", [0, 1 << 18])
def test_sharing_changes_no_object_whatever_came_before(monkeypatch, remembered):
    monkeypatch.setattr(sharing, "_REMEMBERED_BYTES", remembered)
    manifests, last, results = random.Random(1).choices(OBJECTS, k=1000), {}, []
    for manifest in manifests:
        old = last.get(manifest["kind"])
        same_name = old and old.metadata.name == manifest["metadata"]["name"]
        results.append(shared(manifest, old if same_name else None))
        last[manifest["kind"]] = results[-1]
    assert results == list(map(decoded, manifests))


def test_the_pods_of_a_job_share_their_containers():
    one, other = map(shared, [each for each in OBJECTS if each["kind"] == "Pod"][:2])
    assert one.spec.containers is other.spec.containers
    assert one.spec.node_name != other.spec.node_name


def test_a_new_version_shares_what_has_not_changed_and_keeps_the_old_one_as_it_was():
    job = waiting_jobs()[0]
    old = shared(job)
    new = shared(job | {"status": {"pending": 1}}, old)
    assert (new.spec is old.spec, old.status.pending, new.status.pending) == (True, 0, 1)


def test_values_that_only_python_takes_for_equal_stay_apart():
    job, values = waiting_jobs()[0], [1, True, 1.0, "1", [], {}, None, "null"]
    for value in values:
        job["spec"]["tasks"][0]["template"]["extra"] = value
        assert repr(shared(job).spec.tasks[0].template["extra"]) == repr(value)
