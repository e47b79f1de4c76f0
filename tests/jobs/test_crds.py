"""The generated CRDs, as a real API server enforces them."""

import uuid

import pytest

from tests.jobs.builders import job, on, task
from tests.support.cluster import create, refused
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.objects.kinds import JOB, NAMESPACE, POD_GROUP


@pytest.fixture
async def store(control_plane):
    cluster, namespace = KubernetesCluster(control_plane.kubeconfig), f"test-{uuid.uuid4().hex[:12]}"
    await create(cluster, NAMESPACE, "", namespace)
    yield lambda kind, **fields: create(cluster, kind, namespace, "j", **fields)
    await cluster.close()


async def test_a_job_gets_defaults_and_loses_nothing(store):
    future = task(template={"metadata": {"labels": {"a": "b"}}, "spec": {"fieldOfTomorrow": [1]}})
    spec = job(future, plugins={"ssh": None}, networkTopology={"highestTierAllowed": 0})["spec"]
    defaults = {
        "queue": "default",
        "maxRetry": 3,
        "networkTopology": {"highestTierAllowed": 0, "mode": "hard"},
    }
    assert (await store(JOB, spec=spec))["spec"] == spec | defaults


async def test_a_pod_group_is_created_with_its_status(store):
    term = {"podGroupSelector": {"matchLabels": {"a": "b"}}, "namespaceSelector": {}, "topologyTier": 1}
    spec = {
        "queue": "namespace/q",
        "minResources": {"cpu": 2, "memory": "1Gi"},
        "topologyAffinity": {
            "podGroupAntiAffinity": {"required": [term], "preferred": [term | {"weight": 5}]}
        },
    }
    stored = await store(POD_GROUP, spec=spec, status={"phase": "Pending"})
    assert (stored["spec"], stored["status"]) == (spec, {"phase": "Pending"})


REFUSED = {
    "spec.maxRetry": (job(maxRetry=-1), "should be greater than or equal to 0"),
    "spec.tasks[0].name": (job(task("W")), "should match"),
    "spec.volumes[0].mountPath": (job(volumes=[{"mountPath": ""}]), "should be at least 1 chars long"),
    "spec.policies[0].event": (job(policies=[on("Rain", "AbortJob")]), "Unsupported value"),
    "spec.queue": (job(queue="other/q"), "should match"),
}


@pytest.mark.parametrize("field", REFUSED)
async def test_bounds(store, field):
    manifest, fragment = REFUSED[field]
    message = str(await refused(store(JOB, spec=manifest["spec"])))
    assert field in message
    assert fragment in message
