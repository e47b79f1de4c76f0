"""The bare contender: the writes that a scheduler and a controller must make, with nothing to decide."""

from collections.abc import Iterator, Mapping, Sequence

from benchmarks import manifests
from benchmarks.client import Call, Client, bind, create, set_status
from benchmarks.manifests import NAMESPACE
from volcano_core.objects.kinds import JOB, POD_GROUP
from volcano_core.objects.meta import Manifest

Placement = Mapping[str, str]  # The node of each pod.


def binds(placement: Placement) -> list[Call]:
    return [bind(pod, node) for pod, node in placement.items()]


def events(placement: Placement) -> list[Call]:
    return [create(manifests.scheduled_event(pod, node)) for pod, node in placement.items()]


def scheduling(placement: Placement, namespaces: Mapping[str, str] | None = None) -> list[Call]:
    """Every bind, and then every event."""
    pods = [(pod, node, namespaces[pod] if namespaces else NAMESPACE) for pod, node in placement.items()]
    return [bind(*pod) for pod in pods] + [create(manifests.scheduled_event(*pod)) for pod in pods]


class JobCalls:
    """A one-task Job's writes, in stages; the calls of one stage do not wait for each other."""

    def __init__(self, job: Manifest, nodes: Iterator[str]) -> None:
        name, [task] = job["metadata"]["name"], job["spec"]["tasks"]
        spec = task["template"]["spec"]
        placement = {f"{name}-{task['name']}-{index}": next(nodes) for index in range(task["replicas"])}
        requests = spec["containers"][0]["resources"]["requests"]
        self.until_bound: Sequence[Sequence[Call]] = [
            [create(job)],
            [create(manifests.pod_group(name, len(placement), requests))],
            [set_status(POD_GROUP, name, {"phase": "Inqueue"})],
            [create(manifests.pod(pod, name, spec)) for pod in placement],
            binds(placement),
        ]
        self.afterwards = [
            *events(placement),
            set_status(POD_GROUP, name, {"phase": "Running"}),
            set_status(JOB, name, {"state": {"phase": "Pending"}, "pending": len(placement)}),
        ]

    def send(self, client: Client) -> None:
        for stage in (*self.until_bound, self.afterwards):
            client.send(stage)
