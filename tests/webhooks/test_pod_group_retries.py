"""The PodGroup controller when the cluster refuses it."""

from tests.jobs.harness import Recorded, Switch
from tests.support.cluster import create, eventually, running
from volcano_core.cluster.port import ClusterError
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.objects.kinds import NAMESPACE, POD_GROUP, REPLICA_SET
from volcano_core.runtime.controllers import pod_groups as pod_group_controller
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.writer import Writer


class Forbidding(Recorded):
    async def apply(self, write):
        raise ClusterError(403, "Forbidden", "not allowed")


async def test_a_refused_deletion_is_logged_and_tried_ever_more_slowly(monkeypatch, caplog):
    failures = []
    monkeypatch.setattr(pod_group_controller, "backoff", lambda count: failures.append(count) or 0.01)
    cluster = SandboxCluster()
    await create(cluster, NAMESPACE, "", "ns")
    owner = await create(cluster, REPLICA_SET, "ns", "w", spec={"replicas": 0})
    await create(cluster, POD_GROUP, "ns", f"podgroup-{owner['metadata']['uid']}", spec={})
    forbidding = Forbidding(cluster, "ns")
    watches = Watches(forbidding)
    controller = pod_group_controller.PodGroupController(
        watches, Writer(forbidding), Switch(), ["volcano"], "default"
    )

    async def tried_thrice():
        return len(failures) >= 3

    async with running(watches.run()), running(controller.run()):
        await eventually(tried_thrice)
    await cluster.close()
    assert failures[:3] == [1, 2, 3]
    assert "Cannot delete PodGroup" in caplog.text
