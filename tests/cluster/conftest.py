import uuid

import pytest

from tests.support.cluster import create
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.objects.kinds import NAMESPACE


@pytest.fixture(params=["sandbox", "kubernetes"])
async def cluster(request, tmp_path):
    if request.param == "sandbox":
        adapter = SandboxCluster(tmp_path)
    else:
        adapter = KubernetesCluster(request.getfixturevalue("control_plane").kubeconfig, page_size=2)
    yield adapter
    await adapter.close()


@pytest.fixture
async def namespace(cluster):
    """Also a unique name for objects at cluster scope."""
    name = f"test-{uuid.uuid4().hex[:12]}"
    await create(cluster, NAMESPACE, "", name)
    return name
