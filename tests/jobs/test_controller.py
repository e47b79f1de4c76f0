"""The Job controller against the sandbox and a real API server."""

import base64

from cryptography.hazmat.primitives import serialization

from tests.jobs.builders import disruption, job, on, task, template
from tests.support.cluster import create, eventually, read
from volcano_core.cluster.port import ClusterError
from volcano_core.objects import kinds
from volcano_core.objects.kinds import COMMAND, CONFIG_MAP, JOB, POD, POD_GROUP, SECRET, SERVICE, VOLUME_CLAIM
from volcano_core.objects.writes import Patch

RESTART_ON_LOSS = [{"events": ["PodFailed", "PodEvicted"], "action": "RestartJob"}]
CLAIM = {"accessModes": ["ReadWriteOnce"], "resources": {"requests": {"storage": "1Gi"}}}


def uid(manifest):
    return manifest["metadata"]["uid"]


async def test_a_one_pod_job_costs_three_writes_and_then_nothing(world):
    await world.submit(job())
    await world.status("Pending", pending=1, minAvailable=1)
    await world.settle()
    writes = [(type(write).__name__, write.kind.name) for write in world.recorded.writes]
    assert writes == [("Create", "PodGroup"), ("Create", "Pod"), ("Patch", "Job")]
    await world.stop()
    await world.start()
    await world.settle()
    assert len(world.recorded.writes) == 3


async def test_a_job_runs_completes_and_expires(world):
    await world.submit(job(task(replicas=2), ttlSecondsAfterFinished=2))
    await world.run_pods("j-w-0", "j-w-1")
    await world.status("Running", running=2)
    await world.set_pods("Succeeded", "j-w-0", "j-w-1")
    status = await world.status("Completed", succeeded=2, running=0)
    assert [condition["status"] for condition in status["conditions"]] == ["Pending", "Running", "Completed"]
    assert status["taskStatusCount"] == {"w": {"phase": {"Succeeded": 2}}}
    samples = {s.name: (s.labels, s.value) for family in world.controller.collect() for s in family.samples}
    labels = {"job_name": f"{world.namespace}/j", "queue_name": "default"}
    assert samples["volcano_job_completed_phase_count"] == (labels, 1)
    assert samples["volcano_controller_job_to_pod_creation_latency_milliseconds_count"] == ({}, 2)
    await world.count(POD_GROUP, 0)

    async def expired():
        stored = await world.read(JOB, "j")
        return stored is None or "deletionTimestamp" in stored["metadata"]

    await eventually(expired)


async def test_a_flows_job_expires_only_once_the_flow_has_stored_its_end(world):
    flow = await create(world.cluster, kinds.JOB_FLOW, world.namespace, "f", spec={"flows": []})
    owner = {"apiVersion": flow["apiVersion"], "kind": "JobFlow", "name": "f", "uid": uid(flow)}
    metadata = {"ownerReferences": [owner | {"controller": True}]}
    await world.submit(job(metadata=metadata, ttlSecondsAfterFinished=0))
    await world.pods("j-w-0")
    await world.set_pods("Succeeded", "j-w-0")
    await world.status("Completed")
    await world.settle()

    async def deleted():
        stored = await world.read(JOB, "j")
        return not stored or "deletionTimestamp" in stored["metadata"]

    assert not await deleted()
    body = {"status": {"jobStatusList": [{"name": "j", "state": "Completed"}]}}
    await world.cluster.apply(Patch(kinds.JOB_FLOW, world.namespace, "f", body, status=True))
    await eventually(deleted)


async def test_no_pod_outlives_the_last_attempt(world):
    await world.submit(job(task("master"), task("worker"), maxRetry=3, policies=RESTART_ON_LOSS))
    pods = None
    for attempt in range(3):
        pods = await world.run_pods("j-master-0", "j-worker-0", unlike=pods)
        await world.status("Running", retryCount=attempt)
        await world.set_pods("Failed", "j-master-0")
    await world.status("Failed", reason="MaxRetryExceeded", retryCount=3, failed=1, running=0, terminating=0)
    await world.settle()
    assert {name: pod["status"]["phase"] for name, pod in (await world.all(POD)).items()} == {
        "j-master-0": "Failed"
    }


async def test_finished_work_is_not_run_again_when_its_pod_is_removed(world):
    await world.submit(job(task(replicas=3), minAvailable=1))
    await world.run_pods("j-w-0", "j-w-1", "j-w-2")
    await world.set_pods("Succeeded", "j-w-0")
    await world.status("Running", succeeded=1)
    await world.delete(POD, "j-w-0")
    for _ in range(2):
        await world.settle()
        assert set(await world.all(POD)) == {"j-w-1", "j-w-2"}
        assert (await world.read(JOB, "j"))["status"]["succeeded"] == 1
        await world.stop()
        await world.start()
    await world.set_pods("Succeeded", "j-w-1", "j-w-2")
    await world.status("Completed", succeeded=3)


async def test_a_withheld_task_joins_the_gang_when_it_is_released(world):
    work = task("work", 2, minAvailable=1, dependsOn={"name": ["master"]})
    await world.submit(job(task("master", 4, minAvailable=2), work, minAvailable=3))
    masters = [f"j-master-{index}" for index in range(4)]
    await world.pods(*masters)
    await world.set_pods("Running", "j-master-0")
    await world.status(running=1, pending=3)
    [group] = await world.count(POD_GROUP, 1)
    assert (group["spec"]["minMember"], group["spec"]["minTaskMember"]) == (2, {"master": 2})
    assert set(await world.all(POD)) == set(masters)
    await world.set_pods("Running", "j-master-1")
    await world.run_pods(*masters, "j-work-0", "j-work-1")
    await world.status("Running", running=6)
    [group] = await world.count(POD_GROUP, 1)
    assert (group["spec"]["minMember"], group["spec"]["minTaskMember"]) == (3, {"master": 2, "work": 1})


async def test_a_preempted_job_keeps_its_retries_and_its_group(world):
    await world.submit(job(task(replicas=2), maxRetry=1, policies=RESTART_ON_LOSS))
    pods = await world.run_pods("j-w-0", "j-w-1")
    await world.status("Running")
    [group] = await world.count(POD_GROUP, 1)
    await world.set_pods("Running", "j-w-0", conditions=[disruption()])
    await world.delete(POD, "j-w-0")
    await world.pods("j-w-0", "j-w-1", unlike=pods)
    status = await world.status("Pending", reason="Preempted", retryCount=0, pending=2)
    assert status["state"]["message"] == "reclaimed by queue prod"
    assert await world.events(1) == [("Warning", "Preempted", "reclaimed by queue prod")]
    assert [uid(kept) for kept in await world.count(POD_GROUP, 1)] == [uid(group)]
    await world.set_pods("Running", "j-w-0", "j-w-1")
    await world.status("Running", reason="")


async def test_a_job_that_overran_fails_for_good(world):
    await world.submit(job(task(replicas=2), policies=RESTART_ON_LOSS))
    await world.run_pods("j-w-0", "j-w-1")
    await world.set_pods(
        "Running", "j-w-0", conditions=[disruption("volcano: over 1h", "MaxRunTimeExceeded")]
    )
    status = await world.status("Failed", reason="MaxRunTimeExceeded", retryCount=0, running=0, terminating=0)
    assert status["state"]["message"] == "over 1h"
    assert await world.all(POD) == {}


async def test_what_happens_while_no_controller_runs_is_not_lost(world):
    await world.submit(job(task(replicas=2), maxRetry=5, policies=RESTART_ON_LOSS))
    pods = await world.run_pods("j-w-0", "j-w-1")
    # The first may have been a preemption, so it spends no retry.
    for retries, mishap in enumerate((world.delete(POD, "j-w-1"), world.set_pods("Failed", "j-w-0"))):
        await world.status("Running", running=2)
        await world.stop()
        await mishap
        await world.start()
        pods = await world.run_pods("j-w-0", "j-w-1", unlike=pods)
        await world.status("Running", retryCount=retries)


async def test_a_timer_outlasts_its_controller(world):
    await world.submit(job(policies=[on("PodEvicted", "TerminateJob", timeout="1500ms")]))
    pods = await world.run_pods("j-w-0")
    await world.status("Running")
    await world.delete(POD, "j-w-0")
    await world.pods("j-w-0", unlike=pods)
    await world.stop()
    await world.start()
    await world.status("Terminated", reason="PodEvicted")


async def test_a_standby_writes_nothing_and_then_catches_up(world):
    world.lease.set(False)
    await world.submit(job())
    await world.settle()
    assert world.recorded.writes == []
    world.lease.set(True)
    await world.status("Pending", pending=1)


async def test_suspending_and_resuming_spends_no_retry(world):
    await world.submit(job(maxRetry=1, plugins={"svc": []}, policies=RESTART_ON_LOSS))
    for _ in range(2):
        await world.run_pods("j-w-0")
        await world.status("Running", retryCount=0)
        await world.count(SERVICE, 1)
        await world.command("AbortJob")
        await world.status("Aborted")
        for kind in (POD, POD_GROUP, SERVICE, kinds.NETWORK_POLICY, COMMAND):
            await world.count(kind, 0)
        await world.command("ResumeJob")


async def test_commands_in_a_burst_are_each_taken_once(world):
    await world.submit(job())
    await world.pods("j-w-0")
    for action in ("AbortJob", "ResumeJob", "RestartPod", "RestartJob", "TerminateJob"):
        await world.command(action)
    await world.status("Terminated")
    await world.count(COMMAND, 0)
    assert [reason for _, reason, _ in await world.events(5)] == ["CommandIssued"] * 4 + ["CommandRefused"]


async def test_a_command_for_an_earlier_job_of_that_name_is_dropped(world, monkeypatch):
    monkeypatch.setattr("volcano_core.runtime.controllers.jobs.commands.STRAY_SECONDS", 0)
    await world.submit(job())
    await world.command("TerminateJob", uid="another")
    await world.count(COMMAND, 0)
    await world.status("Pending", pending=1)


async def test_scaling_is_no_eviction_and_refreshes_the_host_lists(world):
    await world.submit(job(task(replicas=3), plugins={"svc": [], "ssh": []}, policies=RESTART_ON_LOSS))
    await world.run_pods("j-w-0", "j-w-1", "j-w-2")
    before = (await world.read(SECRET, "j-ssh"))["data"]
    private = serialization.load_pem_private_key(base64.b64decode(before["id_rsa"]), None)
    assert (
        serialization.load_ssh_public_key(base64.b64decode(before["authorized_keys"])) == private.public_key()
    )
    await world.edit({"tasks": [task(replicas=1)]})
    await world.status("Running", running=1, terminating=0, minAvailable=1)
    await world.edit({"tasks": [task(replicas=2)]})
    await world.pods("j-w-0", "j-w-1")
    await world.status(pending=1, retryCount=0, version=0)
    assert (await world.read(CONFIG_MAP, "j-svc"))["data"]["VC_W_HOSTS"] == "j-w-0.j,j-w-1.j"
    after = (await world.read(SECRET, "j-ssh"))["data"]
    assert after["id_rsa"] == before["id_rsa"]
    assert base64.b64decode(after["config"]).count(b"HostName") == 2
    assert (await world.count(POD_GROUP, 1))[0]["spec"]["minResources"]["cpu"] == "2"


async def test_a_targeted_restart_leaves_the_rest_alone(world):
    await world.submit(job(task(replicas=2), plugins={"svc": []}, policies=[on("PodFailed", "RestartPod")]))
    pods = await world.run_pods("j-w-0", "j-w-1")
    kept = [
        uid(await world.read(SERVICE, "j")),
        uid((await world.count(POD_GROUP, 1))[0]),
        uid(pods["j-w-0"]),
    ]
    await world.set_pods("Failed", "j-w-1")
    await world.status("Pending", retryCount=1, version=0, running=1, pending=1, failed=0)
    now = [await world.read(SERVICE, "j"), *await world.count(POD_GROUP, 1), await world.read(POD, "j-w-0")]
    assert list(map(uid, now)) == kept


async def test_pods_with_every_plugin_are_accepted(world):
    arguments = {"pytorch": ["--wait-master-enabled"], "ray": ["--head=master", "--headContainer=main"]}
    plugins = {name: [] for name in ("env", "tensorflow", "mpi", "hcclrank")} | arguments
    partitions = {"totalPartitions": 1, "partitionSize": 2, "networkTopology": {"highestTierAllowed": 0}}
    await world.submit(job(task("master"), task("worker", 2, partitionPolicy=partitions), plugins=plugins))
    await world.status("Pending", reason="", pending=3)
    assert set(await world.all(SERVICE)) == {"j", "j-head-svc"}
    assert [write for write in world.recorded.writes if write.kind is POD_GROUP][1:] == []


async def test_a_plugin_never_touches_an_object_of_someone_else(world):
    await create(world.cluster, CONFIG_MAP, world.namespace, "j-svc", data={"mine": "1"})
    await world.submit(job(plugins={"svc": []}))
    await world.status("Pending", reason="PluginError")
    await world.command("TerminateJob")
    await world.count(SERVICE, 0)
    assert (await world.read(CONFIG_MAP, "j-svc"))["data"] == {"mine": "1"}


async def test_a_job_waits_for_its_claim_and_its_queue_and_says_so(world):
    volumes = [{"mountPath": "/in", "volumeClaimName": "data"}, {"mountPath": "/out", "volumeClaim": CLAIM}]
    await world.submit(job(volumes=volumes, queue="namespace/late"))
    status = await world.status("Pending", reason="PVCError")
    assert "spec.volumes[0].volumeClaimName" in status["state"]["message"]
    assert await world.all(POD_GROUP) == {}
    await create(world.cluster, VOLUME_CLAIM, world.namespace, "data", spec=CLAIM)
    await world.status("Pending", reason="QueueNotFound")
    await create(world.cluster, kinds.NAMESPACE_QUEUE, world.namespace, "late", spec={})
    await world.status("Pending", reason="", pending=1)
    made = (await world.read(JOB, "j"))["spec"]["volumes"][1]["volumeClaimName"]
    assert set(await world.all(VOLUME_CLAIM)) == {"data", made}
    mounted = (await world.read(POD, "j-w-0"))["spec"]["volumes"]
    assert [volume["persistentVolumeClaim"]["claimName"] for volume in mounted[:2]] == ["data", made]


async def test_a_group_refused_for_want_of_its_queue_is_made_as_soon_as_that_exists(world, monkeypatch):
    monkeypatch.setattr("volcano_core.runtime.controllers.jobs.executor.backoff", lambda _: 3600)
    queue, apply = world.namespace, world.recorded.apply

    async def as_the_webhook_does(write):
        if write.kind is kinds.POD_GROUP and not await read(world.cluster, kinds.QUEUE, "", queue):
            raise ClusterError(403, "Forbidden", "unable to find queue")
        return await apply(write)

    world.recorded.apply = as_the_webhook_does
    await world.submit(job(queue=queue))
    await world.status(reason="QueueNotFound")
    await world.settle()
    await create(world.cluster, kinds.QUEUE, "", queue, spec={})
    await world.pods("j-w-0")


async def test_an_invalid_job_gets_one_warning_and_stops_no_other(world):
    await world.submit(job(task(replicas=2**31 - 1), task("v", 2**31 - 1), name="huge"))
    await world.submit(job(task(template={"spec": {"containers": "main"}}), name="odd"))
    await world.submit(job())
    await world.status("Pending", pending=1)
    for name in ("huge", "odd"):
        await world.status("Pending", name, reason="InvalidSpec")
    await world.stop()
    await world.start()
    await world.settle()
    fields = [message.partition(":")[0] for _, _, message in await world.events(2)]
    assert fields == ["spec.tasks[0].replicas", "spec.tasks[0].template.spec.containers"]
    await world.command("TerminateJob", "huge")
    await world.status("Terminated", "huge")


async def test_a_job_whose_pods_are_refused_says_why_and_holds_no_quota_meanwhile(world):
    name = world.namespace
    await world.submit(job(task(replicas=3, template=template(priorityClassName=name))))
    status = await world.status("Pending", reason="FailedCreate")
    assert status["state"]["message"].startswith("spec.tasks[0].template: ")
    assert name in status["state"]["message"]
    await world.count(POD_GROUP, 0)
    await create(world.cluster, kinds.PRIORITY_CLASS, "", name, value=1)
    await world.status("Pending", reason="", pending=3)
    assert [reason for _, reason, _ in await world.events(1)] == ["FailedCreate"]


async def test_a_large_job_gets_each_pod_once(world):
    await world.submit(job(task(replicas=300), schedulerName="another"))
    await world.status("Pending", pending=300)
    pods = [write.manifest for write in world.recorded.writes if write.kind is POD]
    assert len(pods) == 300
    assert {pod["spec"]["schedulerName"] for pod in pods} == {"another"}
