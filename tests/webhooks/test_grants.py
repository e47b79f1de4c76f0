"""What kubectl may write in a tenant's namespace, on a real API server."""

import pytest
import requests

from tests.jobs.builders import job, task, template
from tests.support.product import Product
from tests.webhooks.site import Refused, User, until
from volcano_core.admission.grants import ADMIN_ACCESS_LABELS, GRANT_ANNOTATION, TENANT_LABEL
from volcano_core.objects.kinds import (
    COMMAND,
    CRON_JOB,
    EVENT,
    JOB,
    JOB_FLOW,
    JOB_TEMPLATE,
    NAMESPACE,
    NAMESPACE_QUEUE,
    POD,
    POD_GROUP,
    PRIORITY_CLASS,
    QUEUE,
)
from volcano_core.objects.names import GROUP_NAME, QUEUE_NAME, QUEUE_RECORD

GRANTED = ["granted", "pool"]
CARDS = "volcano.sh/vgpu-ids-new"
UNGRANTED = "is not among those of the tenant"


def named(name="x", **spec):
    return {"metadata": {"name": name}, "spec": spec}


def pod(annotations=None, name="p", **spec):
    metadata = {"name": name, "annotations": {QUEUE_NAME: "own"} if annotations is None else annotations}
    return {"metadata": metadata, **template(**{"schedulerName": "volcano"} | spec)}


def job_of(pod_template, queue="own", **spec):
    return job(task(template=pod_template), queue=queue, **spec)


def cron_job(of):
    return named(schedule="@daily", jobTemplate={"spec": of["spec"]})


def flow(name="x", step="step", **patch):
    return named(name, flows=[{"name": step} | ({"patch": {"jobSpec": patch}} if patch else {})])


def command(kind, name, action):
    target = {"apiVersion": kind.api_version, "kind": kind.name, "name": name, "uid": "any"}
    return {"metadata": {"name": "order"}, "action": action, "target": target}


@pytest.fixture(scope="module")
def console(site):
    """The web, in a process of its own: the webhooks and controllers have no database."""
    platform = User(site.control_plane)
    for name, spec in {
        "granted": {},
        "own": {"parent": "granted"},
        "foreign": {"allowedNamespaces": ["*"]},
        "pool": {"allowedNamespaces": ["*"]},
    }.items():
        platform.create(QUEUE, named(name, **spec))
    platform.create(PRIORITY_CLASS, {"metadata": {"name": "urgent"}, "value": 1000})
    with Product("--kubeconfig", site.control_plane.kubeconfig, "--components", "web") as product:
        headers = {"Authorization": f"Bearer {product.token('operator', admin=True)}"}

        def call(method, path, body):
            reply = requests.request(method, f"{product.url}/api/v1/{path}", json=body, headers=headers)
            assert reply.json()["mirrored"], reply.text

        yield call


@pytest.fixture
def tenant(member, console):
    name = member.namespace
    console("POST", "tenants/", {"name": name, "namespaces": [name], "queues": GRANTED})
    member.grant = lambda **fields: console("PATCH", f"tenants/{name}/", fields)
    until(lambda: member.refusal(POD, pod(nodeName="large")))  # The API server has seen the label.
    return member


WAYS_ROUND = {
    "spec.nodeName": template(nodeName="large"),
    "spec.schedulerName": template(schedulerName="default-scheduler"),
    "spec.priorityClassName": template(priorityClassName="urgent"),
    "spec.terminationGracePeriodSeconds": template(terminationGracePeriodSeconds=3601),
    "spec.hostNetwork": template(hostNetwork=True),
    "capabilities.add[0]": template(container={"securityContext": {"capabilities": {"add": ["IPC_LOCK"]}}}),
    QUEUE_NAME: template() | {"metadata": {"annotations": {QUEUE_NAME: "foreign"}}},
    GROUP_NAME: template() | {"metadata": {"annotations": {GROUP_NAME: "other"}}},
}
GPUS = {"nvidia.com/gpu": "1"}
REFUSED = [
    (JOB, job(queue="foreign"), UNGRANTED),
    (JOB, job(), f"default {UNGRANTED}"),
    (CRON_JOB, cron_job(job(queue="foreign")), f"spec.jobTemplate.spec.queue: the queue foreign {UNGRANTED}"),
    (JOB_TEMPLATE, named(**job(queue="foreign")["spec"]), UNGRANTED),
    (JOB_FLOW, flow(queue="foreign"), "spec.flows[0].patch.jobSpec.queue"),
    *(
        (kind, manifest, field)
        for field, way in WAYS_ROUND.items()
        for kind, manifest in [
            (JOB, job_of(way)),
            (CRON_JOB, cron_job(job_of(way))),
            (JOB_TEMPLATE, named(**job_of(way)["spec"])),
            (JOB_FLOW, flow(tasks=[task(template=way)])),
        ]
    ),
    (POD_GROUP, named(queue="foreign"), UNGRANTED),
    (POD_GROUP, named(queue="own", priorityClassName="urgent"), "priority class is not granted"),
    (POD, pod({QUEUE_NAME: "foreign"}), UNGRANTED),
    (POD, pod({QUEUE_NAME: "foreign"}, schedulerName="agent-scheduler"), UNGRANTED),
    (POD, pod({}, schedulerName="agent-scheduler"), f"default {UNGRANTED}"),
    (POD, pod({}), f"default {UNGRANTED}"),
    (POD, pod(nodeName="large"), "spec.nodeName"),
    (POD, pod({QUEUE_NAME: "own", CARDS: "GPU-0,NVIDIA,80000,100:"}), CARDS),
    (POD, pod(container={"env": [{"name": "NVIDIA_VISIBLE_DEVICES", "value": "all"}]}), "env[0]: NVIDIA"),
    (POD, pod(schedulerName="default-scheduler"), "spec.schedulerName"),
    (POD, pod(priorityClassName="urgent"), "spec.priorityClassName"),
    (NAMESPACE_QUEUE, named(parent="cluster/foreign"), UNGRANTED),
    (NAMESPACE_QUEUE, named(parent="cluster/pool", priority=1), "takes an administrator"),
    (NAMESPACE_QUEUE, named(parent="cluster/pool", deserved=GPUS), "takes an administrator"),
    (COMMAND, command(QUEUE, "foreign", "CloseQueue"), "may only be for a Job"),
]
ALLOWED = [
    (JOB, job(queue="own")),
    (CRON_JOB, cron_job(job(queue="own"))),
    (JOB_TEMPLATE, named(**job(queue="own")["spec"])),
    (JOB_FLOW, flow(queue="own")),
    (POD_GROUP, named(queue="own")),
    (POD, pod()),
    (POD, pod({GROUP_NAME: "an-operators"})),
    (NAMESPACE_QUEUE, named(parent="cluster/pool")),
    (COMMAND, command(JOB, "j", "AbortJob")),
]


def test_only_what_is_granted_is_stored(tenant, site):
    for kind, manifest, expected in REFUSED:
        assert expected in (tenant.refusal(kind, manifest) or "allowed"), (kind.name, manifest)
    outsider = User(site.control_plane, "someone")
    for kind, manifest in ALLOWED:
        assert tenant.refusal(kind, manifest) is None
    assert outsider.refusal(POD, pod(nodeName="large")) is outsider.refusal(JOB, job(queue="foreign")) is None

    tenant.grant(capabilities=["IPC_LOCK"])
    assert tenant.refusal(JOB, job_of(WAYS_ROUND["capabilities.add[0]"])) is None
    assert tenant.refusal(JOB, job_of(WAYS_ROUND["spec.hostNetwork"]))


def test_a_tenant_cannot_widen_its_grant_or_move_what_runs(tenant):
    for tail in ("", "/status"):
        for marks in ({"labels": {TENANT_LABEL: None}}, {"annotations": {GRANT_ANNOTATION: "{}"}}):
            with pytest.raises(Refused, match="is written by Volcano Web"):
                tenant.patch(NAMESPACE, tenant.namespace + tail, {"metadata": marks})

    admin_access = {"metadata": {"labels": {ADMIN_ACCESS_LABELS[0]: "true"}}}
    with pytest.raises(Refused, match="takes a privileged tenant"):
        tenant.patch(NAMESPACE, tenant.namespace, admin_access)

    def default_to(queue):
        tenant.patch(NAMESPACE, tenant.namespace, {"metadata": {"annotations": {QUEUE_NAME: queue}}})

    default_to("own")
    until(lambda: tenant.refusal(JOB, job()) is None)
    tenant.create(POD, pod({}))
    until(lambda: tenant.get(POD, "p")["spec"].get("nodeName"))
    [group] = tenant.list(POD_GROUP)
    assert tenant.get(POD, "p")["metadata"]["annotations"][QUEUE_RECORD] == "own"
    for kind, name, change in [
        (POD, "p", {"metadata": {"annotations": {GROUP_NAME: None}}}),
        (POD, "p", {"metadata": {"annotations": {QUEUE_NAME: "foreign"}}}),
        (POD, "p", {"metadata": {"annotations": {CARDS: "GPU-0,NVIDIA,80000,100:"}}}),
        (POD, "p", {"metadata": {"annotations": {QUEUE_RECORD: None}}}),
        (POD_GROUP, group["metadata"]["name"], {"spec": {"queue": "foreign"}}),
    ]:
        with pytest.raises(Refused, match=r"confinepod"):
            tenant.patch(kind, name, change)

    tenant.create(POD, pod({}, name="agent", schedulerName="agent-scheduler"))
    until(lambda: tenant.get(POD, "agent")["spec"].get("nodeName"))
    assert tenant.get(POD, "agent")["metadata"]["annotations"] == {QUEUE_NAME: "own"}
    assert len(tenant.list(POD_GROUP)) == 1
    for marks in ({QUEUE_NAME: "pool"}, {QUEUE_NAME: None}, {GROUP_NAME: "none"}):
        with pytest.raises(Refused, match="would no longer count"):
            tenant.patch(POD, "agent", {"metadata": {"annotations": marks}})

    tenant.patch(POD, "p", {"metadata": {"annotations": {"volcano.sh/bind-phase": "success"}}})
    joiner = pod({GROUP_NAME: group["metadata"]["name"]}, name="joiner")
    assert tenant.refusal(POD, joiner) is None

    default_to("foreign")
    tenant.grant(queues=["default"], privileged=True)
    until(lambda: tenant.refusal(JOB, job(queue="own")))
    assert f"own {UNGRANTED}" in tenant.refusal(POD, joiner)
    tenant.patch(NAMESPACE, tenant.namespace, admin_access)
    assert tenant.create(JOB, job())["spec"]["queue"] == "default"


def test_a_container_that_asks_for_no_gpu_sees_none(tenant, site):
    def hidden(stored):
        return {"name": "NVIDIA_VISIBLE_DEVICES", "value": "void"} in stored["spec"]["containers"][0].get(
            "env", ()
        )

    asks = [{}, {"nvidia.com/gpu": 0}, {"rdma/hca": 1}, GPUS, {"nvidia.com/mig-1g.10gb": 1}]
    pods = [pod(container={"resources": {"limits": limits}}) for limits in asks]
    assert [hidden(tenant.create(POD, each, "?dryRun=All")) for each in pods] == [True] * 3 + [False] * 2
    assert not hidden(User(site.control_plane, "someone").create(POD, pod(), "?dryRun=All"))
    tenant.create(JOB, job(queue="own"))
    assert hidden(until(lambda: tenant.list(POD))[0])


def test_a_pod_cannot_be_told_to_take_days_to_stop(tenant):
    def delete(options):
        tenant._send("DELETE", POD, "/p", {"dryRun": ["All"], **options})

    def evict(options):
        eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": "p"}}
        tenant._send(
            "POST", POD, "/p/eviction?dryRun=All", eviction | ({"deleteOptions": options} if options else {})
        )

    tenant.create(POD, pod())
    for stop in (delete, evict):
        stop({})
        stop({"gracePeriodSeconds": 3600})
        with pytest.raises(Refused, match="gracePeriodSeconds: may be at most 3600"):
            stop({"gracePeriodSeconds": 3601})
    tenant._send("DELETE", POD, "")


def test_a_withdrawn_grant_holds_back_the_jobs_of_what_is_stored(tenant):
    tenant.create(JOB, job(queue="own"))
    tenant.create(JOB_TEMPLATE, named("step", **job(queue="own")["spec"]))
    tenant.grant(queues=[])
    until(lambda: tenant.refusal(JOB, job(queue="own", name="new")))
    assert UNGRANTED in tenant.refusal(COMMAND, command(JOB, "j", "ResumeJob"))
    tenant.patch(JOB, "j", {"metadata": {"labels": {"still": "mine"}}})

    tenant.create(JOB_FLOW, flow("later"))
    [warning] = until(lambda: [each for each in tenant.list(EVENT) if each["reason"] == "NotGranted"])
    assert (UNGRANTED in warning["message"], len(tenant.list(JOB))) == (True, 1)
    tenant.grant(queues=GRANTED)
    until(lambda: len(tenant.list(JOB)) == 2)
