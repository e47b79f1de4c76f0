"""What the webhooks do when their watches are behind, and when their file changes."""

import json

import pytest

from tests.jobs.builders import job
from tests.support.cluster import create, running
from volcano_core.admission.webhooks.catalogue import WEBHOOKS
from volcano_core.admission.webhooks.review import Request
from volcano_core.cluster.sandbox import SandboxCluster
from volcano_core.objects.kinds import CONFIG_MAP, JOB, NAMESPACE, QUEUE
from volcano_core.objects.names import QUEUE_NAME
from volcano_core.runtime.startup import StartupError
from volcano_core.runtime.watches import Watches
from volcano_core.runtime.webhooks.reviewer import Reviewer, ReviewerOptions
from volcano_web.process.options import parse_options


@pytest.fixture
async def cluster():
    sandbox = SandboxCluster()
    yield sandbox
    await sandbox.close()


def reviewer(cluster, watches=None, **options):
    """Unless they are given, its watches never run, so they know nothing."""
    made = Reviewer(cluster, watches or Watches(cluster), ReviewerOptions(**options))

    async def review(path, manifest):
        request = Request("1", "CREATE", "ns", object=manifest)
        return json.loads(await made.review(WEBHOOKS[path], request))["response"]

    return review


async def test_what_the_watches_lack_is_read_afresh(cluster):
    review = reviewer(cluster)
    await create(cluster, QUEUE, "", "new", spec={})
    await create(cluster, NAMESPACE, "", "ns", {"annotations": {QUEUE_NAME: "new"}})
    child = {"kind": "Queue", "metadata": {"name": "child"}, "spec": {"parent": "new"}}
    assert (await review("/jobs/validate", job(queue="new")))["allowed"]
    assert (await review("/queues/validate", child))["allowed"]
    assert "patch" in await review("/podgroups/mutate", {"spec": {}})
    for queue in ("absent", "a,b=c", "../new"):
        assert (await review("/jobs/validate", job(queue=queue)))["status"]["message"].startswith(
            "spec.queue"
        )


async def test_a_queue_may_name_only_a_policy_that_exists(cluster):
    review = reviewer(cluster)

    async def answer(policy):
        queue = {"kind": "Queue", "metadata": {"name": "q"}, "spec": {"schedulingPolicy": policy}}
        return await review("/queues/validate", queue)

    assert (await answer("spread"))["allowed"]
    assert (await answer("mine"))["status"]["message"].startswith("spec.schedulingPolicy")
    await create(cluster, NAMESPACE, "", "volcano-system")
    await create(cluster, CONFIG_MAP, "volcano-system", "volcano-scheduler-configmap", data={"mine.conf": ""})
    assert (await answer("mine"))["allowed"]


async def test_a_full_backlog_refuses_the_next_job(cluster):
    await create(cluster, NAMESPACE, "", "ns")
    await create(cluster, QUEUE, "", "short", spec={"limits": {"maxQueuedJobs": 1}})
    await create(cluster, QUEUE, "", "other", spec={})
    await create(cluster, JOB, "ns", "first", spec=job(queue="short")["spec"])
    watches = Watches(cluster)
    review = reviewer(cluster, watches)
    async with running(watches.run()):
        await watches.caught_up.wait()
        assert "maxQueuedJobs" in (await review("/jobs/validate", job(queue="short")))["status"]["message"]
        assert (await review("/jobs/validate", job(queue="other")))["allowed"]


async def test_the_file_is_read_again_and_a_broken_one_changes_nothing(cluster, tmp_path):
    file = tmp_path / "admission.conf"
    file.write_text("")
    review = reviewer(cluster, conf_file=file)
    group = "resourceGroups: [{object: {key: namespace, value: [ns]}, schedulerName: other}]"
    for text, patched in (("", False), (group, True), ("resourceGroups: 3", True), ("# none", False)):
        file.write_text(text)
        assert ("patch" in await review("/pods/mutate", {"spec": {}})) == patched


async def test_a_broken_file_stops_the_start(cluster, tmp_path):
    (file := tmp_path / "admission.conf").write_text("resourceGroups: 3")
    with pytest.raises(StartupError, match="resourceGroups"):
        reviewer(cluster, conf_file=file)


@pytest.mark.parametrize(
    ("arguments", "problem"),
    [
        (["--components=webhooks"], "serves a real cluster"),
        (["--components=webhooks", "--in-cluster"], "needs --tls-cert-file"),
        (["--tls-cert-file", __file__], "add that to --components"),
    ],
)
def test_flags_that_do_not_go_together(arguments, problem, capsys):
    with pytest.raises(SystemExit):
        parse_options(arguments)
    assert problem in capsys.readouterr().err
