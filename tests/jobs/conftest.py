import uuid

import pytest

from tests.jobs.harness import Harness
from tests.support.cluster import create, read
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.objects.kinds import NAMESPACE, QUEUE


@pytest.fixture(params=["sandbox", "kubernetes"])
async def world(request, caplog):
    """A running Job controller. The test plays scheduler and kubelet."""
    if request.param == "sandbox":
        cluster = SandboxCluster()
    else:
        cluster = KubernetesCluster(request.getfixturevalue("control_plane").kubeconfig)
    namespace = f"test-{uuid.uuid4().hex[:12]}"
    await create(cluster, NAMESPACE, "", namespace)
    if not await read(cluster, QUEUE, "", "default"):
        await create(cluster, QUEUE, "", "default", spec={})
    async with Harness(cluster, namespace) as harness:
        yield harness
    await cluster.close()
    assert [r.getMessage() for r in caplog.get_records("call") if r.levelname == "ERROR"] == []
