"""Whether the host lists of the plugins svc and ssh fit into their objects, without making the lists."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from volcano_core.admission.errors import FieldError
from volcano_core.objects.jobs import TaskSpec

MAX_BYTES = 1 << 20  # Of the values in a ConfigMap or a Secret.

_SSH_ENTRY = len("Host \n  HostName \n  Port \n")
_SSH_KEYS = 2_500  # A generated pair, and the head of the configuration.


def host_list_errors(
    job_name: str, tasks: Sequence[TaskSpec], arguments: Mapping[str, Any]
) -> Iterator[FieldError]:
    if "svc" not in arguments and "ssh" not in arguments:
        return
    hosts = short = full = 0
    for task in tasks:
        count, length, domain = _names(job_name, task)
        hosts, short, full = hosts + count, short + length, full + length + count * (1 + domain)
    sizes = {"svc": 2 * (full + hosts)}  # Once in lines, and once with commas.
    if ssh := arguments.get("ssh"):
        sizes["ssh"] = _SSH_KEYS + short + full + hosts * (_SSH_ENTRY + len(str(ssh.ssh_port)))
    for plugin, size in sizes.items():
        if plugin in arguments and size > MAX_BYTES:
            message = (
                f"its list of {hosts:,} hosts would take {size:,} bytes, and Kubernetes stores at most"
                f" {MAX_BYTES:,}: use fewer replicas, or shorter names for the job and its tasks"
            )
            yield FieldError(f"spec.plugins.{plugin}", message)


def _names(job_name: str, task: TaskSpec) -> tuple[int, int, int]:
    """How many host names the task has, their summed length, and the length of their subdomain."""
    pod = task.template.get("spec")
    pod = pod if isinstance(pod, dict) else {}
    domain, count = len(str(pod.get("subdomain") or job_name)), task.replicas
    if count and (fixed := pod.get("hostname")):
        return 1, len(str(fixed)), domain
    digits = count + sum(count - 10**power for power in range(1, len(str(count))))
    return count, count * len(f"{job_name}-{task.name}-") + digits, domain
