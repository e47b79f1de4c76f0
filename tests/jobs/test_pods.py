"""The pods and objects that a job and its plugins make."""

import base64
import json
import socket
import subprocess

import msgspec
import pytest

from tests.jobs.builders import job, task, template
from volcano_core.admission import host_lists
from volcano_core.admission.job_plugins import SshArguments, SvcArguments, read_plugins
from volcano_core.controllers.jobs.blueprint import Blueprint
from volcano_core.controllers.jobs.pods import PodFactory
from volcano_core.objects.jobs import Job

TRAINERS = task("master", 2), task("worker", 2), task("log-sink")


def make(manifest, name="w", index=0):
    stored = msgspec.convert(manifest, Job)
    return PodFactory(Blueprint(stored)).make(stored, (name, index), "group", 0)


def attachments(manifest):
    plugins = PodFactory(Blueprint(msgspec.convert(manifest, Job))).plugins
    return {
        (a.kind.name, a.manifest["metadata"]["name"]): a.manifest for p in plugins for a in p.attachments()
    }


def main(pod):
    return pod["spec"]["containers"][0]


def variables(pod):
    return {entry["name"]: entry["value"] for entry in main(pod).get("env", ()) if "value" in entry}


def test_a_pod_carries_its_template_and_the_jobs_marks():
    own = template(tolerations=[{"key": "k"}]) | {"metadata": {"labels": {"app": "a"}}}
    worker = task(replicas=4, template=own, partitionPolicy={"totalPartitions": 2, "partitionSize": 2})
    marks = {"labels": {"volcano.sh/preemptable": "true", "private": "1"}}
    pod = make(job(worker, metadata=marks, queue="namespace/q", priorityClassName="low"), index=3)
    assert pod["metadata"]["name"] == "j-w-3"
    assert pod["spec"] == own["spec"] | {"schedulerName": "volcano", "priorityClassName": "low"}
    assert {key.removeprefix("volcano.sh/"): value for key, value in pod["metadata"]["labels"].items()} == {
        "app": "a",
        "job-name": "j",
        "job-namespace": "ns",
        "task-spec": "w",
        "task-index": "3",
        "partition-id": "1",
        "preemptable": "true",
        "queue-name": "namespace_q",
    }
    annotations = pod["metadata"]["annotations"]
    assert annotations["volcano.sh/queue-name"] == "namespace/q"
    assert annotations["scheduling.k8s.io/group-name"] == "group"


def test_a_claim_listed_twice_is_mounted_at_both_paths():
    pod = make(job(volumes=[{"mountPath": path, "volumeClaimName": "data"} for path in ("/a", "/b")]))
    [volume] = pod["spec"]["volumes"]
    assert main(pod)["volumeMounts"] == [{"name": volume["name"], "mountPath": path} for path in ("/a", "/b")]


TORCH = {"MASTER_ADDR": "j-master-0.j", "MASTER_PORT": "23456", "WORLD_SIZE": "4"}
VARIABLES = {
    "env": ("env", [], ("worker", 1), {"VC_TASK_INDEX": "1", "VK_TASK_INDEX": "1"}),
    "a second pytorch master": ("pytorch", [], ("master", 1), TORCH | {"RANK": "1"}),
    "a pytorch worker": ("pytorch", [], ("worker", 0), TORCH | {"RANK": "2"}),
    "a bystander has no rank": ("pytorch", [], ("log-sink", 0), TORCH),
    "pytorch with no master": ("pytorch", ["--master", "chief"], ("worker", 0), {}),
    "the mpi master": ("mpi", [], ("master", 0), {"MPI_HOST": "j-worker-0.j,j-worker-1.j"}),
    "an mpi worker": ("mpi", [], ("worker", 0), {}),
}


@pytest.mark.parametrize(("plugin", "arguments", "slot", "expected"), VARIABLES.values(), ids=VARIABLES)
def test_variables(plugin, arguments, slot, expected):
    assert variables(make(job(*TRAINERS, plugins={plugin: arguments}), *slot)) == expected


def test_tensorflow():
    pod = make(job(*TRAINERS, plugins={"tensorflow": ["--ps=master", "-port=5"]}), "master", 1)
    assert json.loads(variables(pod)["TF_CONFIG"]) == {
        "cluster": {
            "ps": ["j-master-0.j:5", "j-master-1.j:5"],
            "worker": ["j-worker-0.j:5", "j-worker-1.j:5"],
        },
        "task": {"type": "ps", "index": 1},
    }
    assert variables(make(job(plugins={"tensorflow": []}))) == {}


def test_hcclrank_follows_rank_and_then_the_roles():
    ranked = task(template=template(container={"env": [{"name": "RANK", "value": "7"}]}))
    manifest = job(*TRAINERS, ranked, plugins={"hcclrank": []})
    ranks = [
        make(manifest, name)["metadata"]["annotations"].get("hccl/rankIndex")
        for name in ("w", "master", "worker", "log-sink")
    ]
    assert ranks == ["7", "0", "2", None]


def test_ray():
    head = task("head", template=template(container={"name": "head", "ports": [{"containerPort": 6379}]}))
    manifest = job(head, task("worker"), plugins={"ray": ["--workerContainer=main"]})
    assert [port["containerPort"] for port in main(make(manifest, "head"))["ports"]] == [6379, 8265, 10001]
    assert main(make(manifest, "worker"))["command"] == [
        "sh",
        "-c",
        "ray start --block --address=j-head-0.j:6379",
    ]
    ports = attachments(manifest)["Service", "j-head-svc"]["spec"]["ports"]
    assert [port["targetPort"] for port in ports] == [6379, 8265, 10001]


def test_svc():
    manifest = job(task("a-b", 2), task(replicas=2, template=template(hostname="one")), plugins={"svc": []})
    made = attachments(manifest)
    assert list(made) == [("ConfigMap", "j-svc"), ("Service", "j"), ("NetworkPolicy", "j")]
    assert made["ConfigMap", "j-svc"]["data"] == {
        "a_b.host": "j-a-b-0.j\nj-a-b-1.j",
        "VC_A_B_HOSTS": "j-a-b-0.j,j-a-b-1.j",
        "VC_A_B_NUM": "2",
        "w.host": "one.j",
        "VC_W_HOSTS": "one.j",
        "VC_W_NUM": "2",
    }
    pod = make(manifest, "a-b", 1)
    assert (pod["spec"]["hostname"], pod["spec"]["subdomain"], len(main(pod)["env"])) == ("j-a-b-1", "j", 4)
    quiet = job(plugins={"svc": ["--inject-hosts-env=false", "--disable-network-policy"]})
    assert ("env" in main(make(quiet)), len(attachments(quiet))) == (False, 2)


def test_ssh_with_a_given_key():
    arguments = ["--ssh-private-key", "secret", "--ssh-public-key=open", "--ssh-key-file-path=/home/u/.ssh"]
    manifest = job(plugins={"ssh": arguments})
    files = {
        name: base64.b64decode(data)
        for name, data in attachments(manifest)["Secret", "j-ssh"]["data"].items()
    }
    assert (files["id_rsa"], files["authorized_keys"]) == (b"secret", b"open")
    assert files["config"].endswith(b"Host j-w-0\n  HostName j-w-0.j\n  Port 22\n")
    assert make(manifest)["spec"]["volumes"][0]["secret"]["defaultMode"] == 0o644


def test_a_bad_argument_is_reported_and_spoils_no_other():
    arguments, warnings = read_plugins(
        {"ssh": ["--ssh-port=70000", "--ssh-public-key=k"], "svc": ["--nope", "-publish-not-ready-addresses"]}
    )
    assert arguments == {
        "svc": SvcArguments(publish_not_ready_addresses=True),
        "ssh": SshArguments(ssh_public_key="k"),
    }
    assert list(map(str, warnings)) == [
        "spec.plugins.svc: unknown argument '--nope'",
        "spec.plugins.ssh: --ssh-port: should be less than or equal to 65535",
    ]


@pytest.mark.parametrize(("listening", "exit_code"), [(True, 0), (False, 1)])
def test_a_pytorch_worker_waits_for_its_masters_port(listening, exit_code):
    with socket.socket() as master:
        master.bind(("127.0.0.1", 0))
        if listening:
            master.listen()
        arguments = ["--wait-master-enabled", "--wait-master-timeout=0", f"--port={master.getsockname()[1]}"]
        [waiter] = make(job(*TRAINERS, plugins={"pytorch": arguments}), "worker")["spec"]["initContainers"]
        command = ["127.0.0.1" if word == "j-master-0.j" else word for word in waiter["command"]]
        assert subprocess.run(command, capture_output=True, timeout=20).returncode == exit_code


@pytest.mark.parametrize(("plugin", "kind"), [("svc", "ConfigMap"), ("ssh", "Secret")])
def test_a_job_is_invalid_if_its_host_list_would_not_fit(plugin, kind, monkeypatch):
    fixed = task("head", 9, template=template(hostname="head", subdomain="elsewhere"))
    manifest = job(task(replicas=1_234), fixed, task("idle", 0), plugins={plugin: []})
    values = attachments(manifest)[kind, f"j-{plugin}"]["data"].values()
    size = sum(len(base64.b64decode(value) if plugin == "ssh" else value) for value in values)
    room_for_keys = 2_500 if plugin == "ssh" else 0
    for limit, fits in ((size + room_for_keys, True), (size + room_for_keys - 100, False)):
        monkeypatch.setattr(host_lists, "MAX_BYTES", limit)
        problem = Blueprint(msgspec.convert(manifest, Job)).problem
        assert problem.partition(":")[0] == ("" if fits else f"spec.plugins.{plugin}")
