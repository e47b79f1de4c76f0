"""Each preset, from its parameters to the pods that the controller makes of it."""

import json
import re
import subprocess
from string import Template

import pytest

from apps.submissions.presets import PRESETS, render
from apps.submissions.presets.parameters import PresetParameters, full_gpu_model
from tests.examples.test_examples import run  # noqa: F401
from volcano_core.admission.errors import Invalid, convert
from volcano_core.admission.job_warnings import job_warnings
from volcano_core.admission.jobs import admit_job
from volcano_core.admission.pod_security import Allowances, check_job
from volcano_core.objects import kinds
from volcano_core.objects.jobs import JobSpec
from volcano_core.objects.queues import Queue

SCRIPT = """printf '%s\\n' 'it'"'"'s $(RANK) $$ ${local_rank} `id`' "$TOKEN"\necho second"""
PRINTED = "it's $(RANK) $$ ${local_rank} `id`\n$(HOME)\nsecond\n"
QUEUES = {"default": convert({"metadata": {"name": "default"}}, Queue)}


def rendered(preset, **parameters):
    given = convert({"command": SCRIPT, **parameters}, PresetParameters)
    return render(PRESETS[preset], given, "default", gpu_model_label="model", lock_memory=False)


@pytest.mark.parametrize("preset", PRESETS)
def test_a_tier_becomes_a_hard_limit(preset):
    assert rendered(preset, highestTier=1)["spec"]["networkTopology"] == {
        "mode": "hard",
        "highestTierAllowed": 1,
    }
    assert "networkTopology" not in rendered(preset)["spec"]


async def complete(run, preset):  # noqa: F811
    manifest = rendered(preset, workers=2, gpus=4, env={"TOKEN": "$(HOME)"}) | {"metadata": {"name": "a"}}
    admitted = admit_job(manifest, queues=QUEUES, submitter="")
    check_job(admitted, Allowances())
    assert list(job_warnings(convert(admitted["spec"], JobSpec))) == []
    await run.submit(admitted)
    await run.status("Completed", "a", retryCount=0)
    return run


def started(cluster, pod):
    """The command and the variables, with `$(NAME)` and `$$` replaced as a kubelet does."""
    variables = {}

    def expanded(text):
        return re.sub(r"\$\$|\$\(([^)]*)\)", lambda it: variables.get(it[1], it[0]) if it[1] else "$", text)

    for name, value in cluster.environment(pod).items():
        variables[name] = expanded(value)
    return [expanded(word) for word in cluster.container(pod)["command"]], variables


def output(command, variables, tools=None, **scripts):
    for name, script in scripts.items():
        (tools / name).write_text(f"#!/bin/sh\n{script}\n")
        (tools / name).chmod(0o755)
    return subprocess.check_output(command, env=variables | {"PATH": f"{tools}:/usr/bin:/bin"}, text=True)


async def test_pytorch(run):  # noqa: F811
    await complete(run, "pytorch")
    for rank, pod in enumerate(["a-master-0", "a-worker-0"]):
        command, variables = started(run, pod)
        options = dict(word.removeprefix("--").split("=") for word in command[1:6])
        assert run.resolve(options.pop("master_addr")) == "a-master-0"
        assert options == {
            "nnodes": "2",
            "nproc_per_node": "4",
            "node_rank": str(rank),
            "master_port": "23456",
        }
        program = command[command.index("--no_python") + 1 :]
        assert (
            output([Template(word).safe_substitute(local_rank=0) for word in program], variables) == PRINTED
        )


async def test_tensorflow(run):  # noqa: F811
    await complete(run, "tensorflow")
    command, variables = started(run, "a-worker-1")
    config = json.loads(variables["TF_CONFIG"])
    assert (config["task"], len(config["cluster"]["worker"])) == ({"type": "worker", "index": 1}, 2)
    assert output(command, variables) == PRINTED


async def test_mpi(run, tmp_path):  # noqa: F811
    await complete(run, "mpi")
    command, variables = started(run, "a-master-0")
    (tmp_path / "worker.host").write_text(run.file("a-master-0", "/etc/volcano/worker.host"))
    command[2] = command[2].replace("/tmp/", f"{tmp_path}/").replace("/etc/volcano/", f"{tmp_path}/")
    words = output(command, variables, tmp_path, mpirun=r"""printf '%s\0' "$@" """).split("\0")[:-1]

    assert (tmp_path / "hosts").read_text() == "a-worker-0.a slots=4\na-worker-1.a slots=4\n"
    assert {words[index + 1] for index, word in enumerate(words) if word == "-x"} == {"TOKEN", "PATH"}
    assert output(words[-3:], variables) == PRINTED


async def test_ray(run, tmp_path):  # noqa: F811
    await complete(run, "ray")
    join, _ = started(run, "a-worker-0")
    assert join[2:] == ["--block", "--address=a-head-0.a:6379", "--num-gpus=4"]
    command, variables = started(run, "a-head-0")
    assert (variables["VC_WORKER_NUM"], variables["NVIDIA_VISIBLE_DEVICES"]) == ("2", "void")
    assert output(command, variables, tmp_path, ray="", python="") == PRINTED
    assert len(run.made[kinds.POD]) == 3


def test_the_parameters_reach_the_pod():
    volumes = [
        {"claim": "data", "mountPath": "/data", "readOnly": True},
        {"claim": "data", "mountPath": "/out"},
        {"secret": "keys", "mountPath": "/keys"},
    ]
    spec = rendered(
        "tensorflow",
        gpus=2,
        cpu=6,
        gpuModel="H100",
        secrets=["hub"],
        imagePullSecrets=["pull"],
        volumes=volumes,
    )["spec"]["tasks"][0]["template"]["spec"]
    [container] = spec["containers"]
    assert container["resources"] == {"limits": {"cpu": "6", "memory": "32Gi", "nvidia.com/gpu": "2"}}
    assert container["envFrom"] == [{"secretRef": {"name": "hub"}}]
    assert (spec["nodeSelector"], spec["imagePullSecrets"]) == ({"model": "H100"}, [{"name": "pull"}])
    assert spec["volumes"] == [
        {"name": "shm", "emptyDir": {"medium": "Memory"}},
        {"name": "volume-0", "persistentVolumeClaim": {"claimName": "data"}},
        {"name": "volume-1", "secret": {"secretName": "keys"}},
    ]
    assert container["volumeMounts"] == [
        {"name": "shm", "mountPath": "/dev/shm"},
        {"name": "volume-0", "mountPath": "/data", "readOnly": True},
        {"name": "volume-0", "mountPath": "/out"},
        {"name": "volume-1", "mountPath": "/keys"},
    ]


@pytest.mark.parametrize(
    ("parameters", "field"),
    [
        ({"command": " "}, "command"),
        ({"command": "torchrun train.py"}, "command"),
        ({"name": "7b"}, "name"),
        ({"workers": 0}, "workers"),
        ({"cpu": "many"}, "cpu"),
        ({"memory": 64}, "memory"),
        ({"gpus": 0, "gpuModel": "H100"}, "gpuModel"),
        ({"runningEstimate": "2 days"}, "runningEstimate"),
        ({"env": {"RANK": "0"}}, "env"),
        ({"secrets": ["No"]}, "secrets"),
        ({"volumes": [{"claim": "a", "mountPath": "/dev/shm/"}]}, "volumes[0].mountPath"),
        ({"volumes": [{"mountPath": "/a"}]}, "volumes[0]"),
    ],
)
def test_a_wrong_parameter_is_named(parameters, field):
    with pytest.raises(Invalid) as refusal:
        rendered("pytorch", **parameters)
    assert [error.field for error in refusal.value.errors] == [field]


def test_memory_is_locked_only_for_a_tenant_that_may(teams):
    for granted in ([], ["IPC_LOCK"]):
        teams.admin.patch("tenants/vision/", {"capabilities": granted, "queues": ["training"]})
        member = teams["vision-member"]
        manifest = member.post("namespaces/vision/presets/mpi/", {"command": "a", "name": "n" * 63}).json()
        assert ("IPC_LOCK" in str(manifest)) == bool(granted)
        assert member.post("namespaces/vision/jobs/", manifest).json()["spec"]["queue"] == "training"


def test_a_gpu_model_may_be_named_as_people_say_it():
    known = ["NVIDIA-A100-40GB", "NVIDIA-A100-40GB-MIG-1g.5gb", "NVIDIA-H100-80GB-HBM3", "NVIDIA-L4", "L40S"]
    asked = ["h100", "H100-80GB-HBM3", "L4", "NVIDIA-A100-40GB", "A10"]
    assert [full_gpu_model(each, known) for each in asked] == [known[2], known[2], known[3], known[0], "A10"]
    with pytest.raises(Invalid, match="could be NVIDIA-A100-40GB or NVIDIA-A100-40GB-MIG"):
        full_gpu_model("A100", known)
