"""A closing revocable zone, with the Job controller."""

from datetime import UTC, datetime, timedelta

from tests.engine.world import configuration
from tests.jobs.builders import job, task, template
from tests.runtime.test_scheduler import open_site
from tests.support.cluster import eventually
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.objects import kinds
from volcano_core.objects.names import REVOCABLE_ZONE
from volcano_core.objects.writes import Patch


def lending(start, end):
    """In hours from now."""
    now = datetime.now(UTC).astimezone()
    hours = "-".join(f"{now + timedelta(hours=each):%H:%M}" for each in (start, end))
    tdm = {"name": "tdm", "arguments": {"tdm.revocable-zone.night": hours}}
    return configuration("enqueue, allocate, shuffle", "gang", tdm)


async def test_the_owner_reads_why_and_no_retry_is_spent(caplog):
    async for site in open_site(SandboxCluster(), caplog):

        async def status(site=site):
            found = (await site.read(kinds.JOB, "train")).get("status", {})
            return "is closed" in str(found) and found["state"]["phase"] == "Pending" and found

        await site.node("lent")
        labels = {"metadata": {"labels": {REVOCABLE_ZONE: "night"}}}
        await site.cluster.apply(Patch(kinds.NODE, "", site.own("lent"), labels))
        await site.configure(volcano_scheduler=lending(-3, 3))
        await site.start()
        pods = template(container={"command": ["sleep", "999"], "resources": {"limits": {"cpu": "1"}}})
        restart = [{"event": "PodEvicted", "action": "RestartJob"}]
        manifest = job(task("w", 2, template=pods), name="train", policies=restart, maxRetry=1)
        manifest["metadata"]["annotations"] = {REVOCABLE_ZONE: "*"}
        await site.submit(manifest)
        await site.bound(2)

        await site.configure(volcano_scheduler=lending(3, 6))
        assert "shuffle: the revocable zone night is closed" in (await site.event("Evict"))["message"]
        assert (await eventually(status)).get("retryCount", 0) == 0
        await site.configure(volcano_scheduler=lending(-3, 3))
        await site.bound(2)
