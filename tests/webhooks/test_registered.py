"""The webhooks as a real API server calls them."""

import json
import re
import shutil
import ssl
from pathlib import Path
from urllib.error import HTTPError

import pytest

from tests.jobs.builders import job, on, task, template
from tests.webhooks.site import Refused, User, opener, until, write_certificate
from volcano_core.admission.documents import read_documents
from volcano_core.objects import kinds
from volcano_core.objects.kinds import (
    CONFIG_MAP,
    CRON_JOB,
    HYPER_NODE,
    JOB,
    JOB_FLOW,
    NAMESPACE_QUEUE,
    POD,
    POD_GROUP,
    QUEUE,
)
from volcano_core.objects.names import BUDGETS, QUEUE_GATE, QUEUE_NAME, SUBMITTER

SAMPLES = Path(__file__).parents[3] / "shared" / "data" / "manifests"
KINDS = {(kind.api_version, kind.name): kind for kind in vars(kinds).values() if isinstance(kind, kinds.Kind)}
FORGED = {"annotations": {SUBMITTER: "speech-member"}}


def named(name="x", metadata=None, **spec):
    return {"metadata": {"name": name, **(metadata or {})}, "spec": spec}


def pod(name="p", annotations=None, scheduler="volcano"):
    return named(name, {"annotations": annotations}, **template(schedulerName=scheduler)["spec"])


def submitter(manifest):
    return manifest["metadata"].get("annotations", {}).get(SUBMITTER)


def calls(site):
    """How often the API server has called each webhook."""
    metrics = site.control_plane.send("GET", "/metrics").decode()
    counts = {}
    for name, count in re.findall(
        r'admission_webhook_request_total\{.*name="(\w+)\.volcano.*\} (\d+)', metrics
    ):
        counts[name] = counts.get(name, 0) + int(count)
    return counts


def test_a_job_gets_its_defaults_and_its_warnings(member):
    unnamed = {"replicas": 2, "template": template(hostNetwork=True)}
    spec = member.create(JOB, job(unnamed, task("master"), plugins={"mpi": ["--colour=red"]}))["spec"]
    assert (spec["queue"], spec["schedulerName"], spec["minAvailable"]) == ("default", "volcano", 3)
    assert spec["plugins"] == {"mpi": ["--colour=red"], "svc": [], "ssh": []}
    assert (spec["tasks"][0]["name"], spec["tasks"][0]["minAvailable"]) == ("default0", 2)
    assert spec["tasks"][0]["template"]["spec"]["dnsPolicy"] == "ClusterFirstWithHostNet"
    assert "spec.plugins.mpi" in member.warnings[0]


REFUSED = {
    "no tasks": (JOB, named(), "spec.tasks: No task specified in job spec"),
    "the schema's own refusal": (JOB, job(maxRetry=-1), "should be greater than or equal to 0"),
    "an unknown action": (JOB, job(policies=[on("PodFailed", "Panic")]), "invalid policy action"),
    "a negative request": (
        JOB,
        job(task(template=template({"requests": {"cpu": "-1"}}))),
        "spec.tasks[0].template.spec.containers[0].resources.requests.cpu",
    ),
    "a job's missing queue": (JOB, job(queue="absent"), "spec.queue: unable to find job queue"),
    "a group's missing queue": (POD_GROUP, named(queue="namespace/absent"), "unable to find queue"),
    "a guarantee alone": (QUEUE, named(guarantee={"resource": {"cpu": "1"}}), "must be >= guarantee"),
    "a parent that is no name": (QUEUE, named(parent="A B"), "should match"),
    "a namespace not allowed": (NAMESPACE_QUEUE, named(parent="cluster/absent"), "unable to find parent"),
    "no members": (HYPER_NODE, named(tier=1), "member must have at least one member"),
    "a loop": (JOB_FLOW, named(flows=[{"name": "a", "dependsOn": {"targets": ["a"]}}]), "is not DAG"),
    "a bad schedule": (
        CRON_JOB,
        named(schedule="often", jobTemplate={"spec": job()["spec"]}),
        "spec.schedule",
    ),
    "a zero budget": (POD, pod(annotations={BUDGETS[0]: "0"}), "must be a positive integer"),
}


@pytest.mark.parametrize(("kind", "manifest", "fragment"), REFUSED.values(), ids=REFUSED)
def test_refusals(member, kind, manifest, fragment):
    assert fragment in member.refusal(kind, manifest)


def test_a_job_may_scale_and_be_applied_again_but_not_change(member):
    member.create(JOB, job())
    assert (
        member.patch(JOB, "j", {"spec": job(task(replicas=3))["spec"]})["spec"]["tasks"][0]["maxRetry"] == 3
    )
    with pytest.raises(Refused, match=r"spec\.queue: job updates may not change fields other than"):
        member.patch(JOB, "j", {"spec": {"queue": "other"}})


WORKLOADS = {
    JOB: job()["spec"],
    POD_GROUP: {"minMember": 1},
    CRON_JOB: {"schedule": "@yearly", "jobTemplate": {"spec": job()["spec"]}},
    JOB_FLOW: {},
}


@pytest.mark.parametrize("kind", WORKLOADS, ids=lambda kind: kind.name)
def test_only_the_platform_submits_for_another(member, platform, kind):
    manifest = named(metadata=FORGED, **WORKLOADS[kind])
    assert submitter(platform.create(kind, manifest)) == "speech-member"
    assert submitter(member.create(kind, manifest)) == "vision-member"
    for change in (FORGED, {"annotations": None}):
        assert submitter(member.patch(kind, "x", {"metadata": change})) == "vision-member"


def test_a_group_that_claims_a_job_as_owner_is_still_reviewed(member):
    stored = member.create(JOB, job())
    owner = {"apiVersion": JOB.api_version, "kind": "Job", "name": "j", "uid": stored["metadata"]["uid"]}
    group = member.create(POD_GROUP, named(metadata=FORGED | {"ownerReferences": [owner]}))
    assert submitter(group) == "vision-member"


def test_a_job_costs_two_calls_from_submission_to_binding(site, member):
    before = calls(site)
    member.create(JOB, job(task(replicas=3)))
    until(lambda: sum("nodeName" in each["spec"] for each in member.list(POD)) == 3)
    until(lambda: member.list(POD_GROUP)[0]["status"]["phase"] == "Running")
    member.patch(JOB, "j", {"metadata": {"labels": {"seen": "yes"}}})
    member.create(POD, pod(annotations={BUDGETS[0]: "0", QUEUE_GATE: "true"}, scheduler="default-scheduler"))
    made = {name: more for name, count in calls(site).items() if (more := count - before.get(name, 0))}
    assert made == {"mutatejob": 1, "validatejob": 1}
    assert submitter(member.list(POD_GROUP)[0]) == "vision-member"


def test_queues_can_be_used_as_soon_as_they_are_written(member):
    parent, child = f"{member.namespace}-parent", f"{member.namespace}-child"
    assert member.create(QUEUE, named(parent))["spec"]["parent"] == "root"
    member.create(QUEUE, named(child, parent=parent))
    assert member.refusal(JOB, job(queue=child)) is None
    with pytest.raises(Refused, match="can not be deleted because it has child queues"):
        member.delete(QUEUE, parent)
    member.delete(QUEUE, child)
    member.delete(QUEUE, parent)


def test_a_namespace_names_the_queue_of_its_workloads(site, platform):
    platform.create(QUEUE, named(queue := platform.namespace))
    member = User(site.control_plane, "vision-member", {QUEUE_NAME: queue})
    assert member.create(POD_GROUP, named())["spec"]["queue"] == queue
    assert member.create(JOB, job())["spec"]["queue"] == queue
    assert member.patch(JOB, "j", {"spec": {"queue": "default"}})["spec"]["queue"] == queue


def test_anti_affinity_is_checked_on_update_too(member):
    member.create(POD_GROUP, named())
    rules = {"podGroupAntiAffinity": {"required": [{"topologyTier": 1}]}}
    with pytest.raises(Refused, match=r"required\[0\]\.podGroupSelector: is required"):
        member.patch(POD_GROUP, "x", {"spec": {"topologyAffinity": rules}})


def test_a_gated_pod_is_released_and_bound(member):
    assert member.create(POD, pod(annotations={QUEUE_GATE: "true"}))["spec"]["schedulingGates"] == [
        {"name": QUEUE_GATE}
    ]
    until(lambda: member.get(POD, "p")["spec"].get("nodeName"))


def test_resource_groups_follow_their_config_map(site, member):
    def pool():
        manifest = pod(annotations={"volcano.sh/resource-group": "gpu"}, scheduler="default-scheduler")
        return member.create(POD, manifest, "?dryRun=All")["spec"].get("nodeSelector", {}).get("pool")

    operator = User(site.control_plane)
    operator.namespace = "volcano-system"
    name, data = "volcano-admission-configmap", "resourceGroups: [{resourceGroup: gpu, labels: {pool: %s}}]"
    assert pool() is None
    operator.create(CONFIG_MAP, {"metadata": {"name": name}, "data": {"volcano-admission.conf": data % "a"}})
    until(lambda: pool() == "a")
    operator.patch(CONFIG_MAP, name, {"data": {"volcano-admission.conf": "resourceGroups: 3"}})
    until(lambda: "Keeping the last good version of volcano-admission.conf" in site.product.output)
    assert pool() == "a"
    operator.delete(CONFIG_MAP, name)
    until(lambda: pool() is None)


def post(site, body, path="/jobs/validate", certificate=None):
    try:
        return opener(certificate or site.certificate).open(site.url + path, body, timeout=30).status
    except HTTPError as error:
        return error.code


def review(manifest):
    request = {"uid": "1", "operation": "CREATE", "namespace": "default", "object": manifest}
    return json.dumps({"apiVersion": "admission.k8s.io/v1", "request": request}).encode()


BODIES = {
    "a review": (review(job()), 200),
    "no JSON": (b"hello", 400),
    "no review": (b"{}", 400),
    "another kind": (review({"kind": "Pod"}), 400),
    "too deep": (review(job()).replace(b'"Never"', b"[" * 5000 + b"]" * 5000), 400),
    "too large": (b" " * (3 * 2**20 + 1), 413),
}


@pytest.mark.parametrize(("body", "status"), BODIES.values(), ids=BODIES)
def test_bodies(site, body, status):
    assert post(site, body) == status


def test_a_renewed_certificate_is_served_without_a_restart(site, tmp_path):
    old = [shutil.copy(file, tmp_path) for file in (site.certificate, site.key)]
    try:
        site.key.write_text("half written")
        assert post(site, review(job())) == 200
        write_certificate(site.certificate, site.key)
        assert post(site, review(job())) == 200
        with pytest.raises(OSError) as caught:
            post(site, review(job()), certificate=old[0])
        assert isinstance(caught.value.reason, ssl.SSLCertVerificationError)
    finally:
        for file in old:
            shutil.copy(file, site.certificate.parent)


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample manifests are not beside the project")
def test_sample_manifests(member):
    manifests = [
        each for file in sorted(SAMPLES.glob("*.yaml")) for each in read_documents(file.read_bytes())
    ]
    refusals = {}
    for manifest in sorted(manifests, key=lambda each: each["kind"] != "Queue"):
        kind = KINDS[manifest["apiVersion"], manifest["kind"]]
        if kind is QUEUE:
            member.create(kind, manifest)
        elif refusal := member.refusal(kind, manifest):
            refusals[manifest["metadata"]["name"]] = refusal
    assert manifests
    assert refusals == {}


INVALID_SAMPLES = {
    "duplicated-policy-event": "spec.policies[1].event: duplicate event",
    "duplicated-task-name": "spec.tasks[1].name: duplicated task name",
    "min-available": "spec.minAvailable: job 'minAvailable' should not be greater than total replicas",
}


@pytest.mark.skipif(not SAMPLES.is_dir(), reason="the sample manifests are not beside the project")
def test_invalid_sample_manifests(member):
    files = {file.stem: file for file in (SAMPLES / "invalid").iterdir()}
    assert files.keys() == INVALID_SAMPLES.keys()
    for name, fragment in INVALID_SAMPLES.items():
        [manifest] = read_documents(files[name].read_bytes())
        assert fragment in member.refusal(JOB, manifest)


def test_while_it_is_killed_no_job_gets_in_unchecked_and_other_pods_go_on(site, member):
    member.create(JOB, job(task(replicas=3), name="acknowledged"))
    site.product.server.process.kill()
    site.product.stop()
    try:
        with pytest.raises(Refused, match="failed calling webhook"):
            member.create(JOB, job(name="meanwhile"))
        member.create(POD, pod(scheduler="default-scheduler"))
    finally:
        site.product.start()
    member.create(JOB, job(name="afterwards"))
    assert sorted(each["metadata"]["name"] for each in member.list(JOB)) == ["acknowledged", "afterwards"]
    until(lambda: sum("nodeName" in each["spec"] for each in member.list(POD)) == 4)
