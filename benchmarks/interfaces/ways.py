"""How a user does each action through each interface. All return what the user would be shown."""

import os
import subprocess
import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import msgspec

from benchmarks.client import Call, Client
from benchmarks.manifests import NAMESPACE
from benchmarks.trial import TrialError
from volcano_client import Client as PythonClient
from volcano_core.cluster.control_plane import ControlPlane
from volcano_core.cluster.programs import installed
from volcano_core.objects.kinds import COMMAND, JOB
from volcano_core.objects.meta import Manifest

KUBECTL, REST, SOCKET = "kubectl", "REST", "WebSocket"
PYTHON, COMMAND_LINE, PAGE = "Python", "command line", "page"
QUEUE = "default"


@dataclass(frozen=True)
class Ways:
    """None where the interface does not offer it. A job is given as the cluster stores it."""

    submit: Callable[[Manifest], object]
    end: Callable[[Manifest], object]
    list_jobs: Callable[[str], object]  # Of a namespace.
    read: Callable[[Manifest], object]
    explain: Callable[[Manifest], object] | None = None
    list_queues: Callable[[], object] | None = None
    reweigh: Callable[[int], object] | None = None


def name_of(job: Manifest) -> str:
    return str(job["metadata"]["name"])


def kubectl(control_plane: ControlPlane) -> Ways:
    run = _program(
        installed("kubernetes-client ==1.34.3") / "kubectl",
        f"--kubeconfig={control_plane.kubeconfig}",
        f"--cache-dir={control_plane.folder / 'kubectl'}",
        f"--namespace={NAMESPACE}",
    )

    def end(job: Manifest) -> bytes:
        """Deleting it would time kube-controller-manager, which collects the pods."""
        target = {"apiVersion": JOB.api_version, "kind": JOB.name, "name": name_of(job)}
        command: Manifest = {
            "apiVersion": COMMAND.api_version,
            "kind": COMMAND.name,
            "action": "TerminateJob",
        }
        command |= {"metadata": {"name": name_of(job)}, "target": target | {"uid": job["metadata"]["uid"]}}
        return run("create", "-f", "-", given=command)

    return Ways(
        submit=lambda job: run("create", "-f", "-", given=job),
        end=end,
        list_jobs=lambda namespace: run("get", "vcjob", "-n", namespace),
        read=lambda job: run("get", "vcjob", name_of(job), "-o", "yaml"),
        explain=lambda job: run("describe", "podgroup", f"{name_of(job)}-{job['metadata']['uid']}"),
        list_queues=lambda: run("get", "queues"),
        reweigh=lambda weight: run("patch", "queue", QUEUE, "--type=merge", "-p", _weighing(weight).decode()),
    )


def rest(client: Client) -> Ways:
    def send(method: str, path: str, body: bytes = b"") -> bytes:
        return client.fetch(Call(method, f"/api/v1/{path}", body))

    def list_jobs(namespace: str) -> bytes:
        pages = [send("GET", f"jobs/?namespace={namespace}&limit=1000")]
        while following := msgspec.json.decode(pages[-1], type=_Page).next:
            pages.append(send("GET", f"jobs/?{urlsplit(following).query}"))
        return b"".join(pages)

    jobs = f"namespaces/{NAMESPACE}/jobs/"
    return Ways(
        submit=lambda job: send("POST", jobs, msgspec.json.encode(job)),
        end=lambda job: send("POST", f"{jobs}{name_of(job)}/terminate/"),
        list_jobs=list_jobs,
        read=lambda job: send("GET", f"{jobs}{name_of(job)}/"),
        explain=lambda job: send("GET", f"{jobs}{name_of(job)}/explanation/"),
        list_queues=lambda: send("GET", "quotas/"),
        reweigh=lambda weight: send("PATCH", f"queues/{QUEUE}/", _weighing(weight)),
    )


def python(client: PythonClient) -> Ways:
    return Ways(
        submit=client.submit,
        end=lambda job: client.cancel(name_of(job)),
        list_jobs=lambda namespace: [job.name for job in client.jobs(namespace=namespace)],
        read=lambda job: client.get(name_of(job)),
        explain=lambda job: client.explain(name_of(job)),
    )


def command_line(url: str, token: str) -> Ways:
    settings = {"VOLCANO_WEB_URL": url, "VOLCANO_WEB_TOKEN": token, "VOLCANO_WEB_NAMESPACE": NAMESPACE}
    run = _program(Path(sys.executable).with_name("volcano-web"), env=settings)
    return Ways(
        submit=lambda job: run("submit", "-", given=job),
        end=lambda job: run("cancel", name_of(job)),
        list_jobs=lambda namespace: run("list", "-n", namespace, "--limit=0"),
        read=lambda job: run("get", name_of(job)),
        explain=lambda job: run("why", name_of(job)),
    )


def vcctl(program: Path, control_plane: ControlPlane) -> Ways:
    run = _program(program, env={"KUBECONFIG": str(control_plane.kubeconfig)})

    def submit(job: Manifest) -> bytes:
        file = control_plane.folder / "job.yaml"
        file.write_bytes(msgspec.json.encode(job))
        return run("job", "run", "-n", NAMESPACE, "-f", str(file))

    return Ways(
        submit=submit,
        end=lambda job: run("job", "suspend", "-n", NAMESPACE, "-N", name_of(job)),
        list_jobs=lambda namespace: run("job", "list", "-n", namespace),
        read=lambda job: run("job", "view", "-n", NAMESPACE, "-N", name_of(job)),
        list_queues=lambda: run("queue", "list"),
        reweigh=lambda weight: run("queue", "operate", "-a", "update", "-n", QUEUE, "-w", str(weight)),
    )


class _Page(msgspec.Struct):
    next: str | None


def _weighing(weight: int) -> bytes:
    return msgspec.json.encode({"spec": {"weight": weight}})


def _program(*command: str | Path, env: Mapping[str, str] | None = None) -> Callable[..., bytes]:
    def run(*arguments: str, given: Manifest | None = None) -> bytes:
        text = msgspec.json.encode(given) if given else b""
        done = subprocess.run(
            [*command, *arguments], input=text, env={**os.environ, **(env or {})}, capture_output=True
        )
        if done.returncode:
            raise TrialError(f"{command[0]} {' '.join(arguments)}: {(done.stderr or done.stdout)[:500]!r}")
        return done.stdout

    return run
