"""The sandbox's nodes and queues."""

from collections import Counter
from collections.abc import Iterator

from volcano_core.cluster.port import Cluster, ClusterError, create_if_missing
from volcano_core.cluster.simulated_nodes import node_manifest
from volcano_core.objects.discovery import discovery_place
from volcano_core.objects.kinds import CONFIG_MAP, NAMESPACE, NODE, QUEUE
from volcano_core.objects.meta import Manifest
from volcano_core.objects.quantities import GPU
from volcano_core.objects.writes import Create

H100, A100, L4 = "NVIDIA-H100-80GB-HBM3", "NVIDIA-A100-SXM4-80GB", "NVIDIA-L4"

# Name, spine, the nodes in each rack; GPU model, GPUs, CPUs and memory of each node.
_NODE_POOLS = (
    ("h100", "spine-1", {"rack-1": 4, "rack-2": 4}, H100, 8, 96, "1Ti"),
    ("a100", "spine-2", {"rack-3": 3, "rack-4": 3}, A100, 8, 64, "512Gi"),
    ("l4", "spine-2", {"rack-5": 4}, L4, 4, 48, "192Gi"),
)
_SPINE, _RACK = "example.com/spine", "example.com/rack"
_DISCOVERY = f"""\
networkTopologyDiscovery:
- source: label
  enabled: true
  config:
    networkTopologyTypes:
      gpu-net:
      - nodeLabel: {_SPINE}
      - nodeLabel: {_RACK}
      - nodeLabel: kubernetes.io/hostname
"""

# Name, parent, and GPUs: guaranteed, deserved, at most. A tenant owns the namespace and queue of its name.
_QUEUES = (
    ("language", "root", 32, 56, 80),
    ("language-pretraining", "language", 24, 40, 64),
    ("language-finetuning", "language", 8, 16, 32),
    ("vision", "root", 16, 40, 56),
    ("vision-training", "vision", 12, 32, 48),
    ("vision-evaluation", "vision", 4, 8, 12),
    ("speech", "root", 8, 16, 32),
    ("speech-training", "speech", 4, 12, 24),
    ("speech-transcription", "speech", 2, 4, 8),
)
TENANTS = [name for name, parent, *_ in _QUEUES if parent == "root"]


def _nodes() -> Iterator[Manifest]:
    for pool, spine, racks, model, gpus, cpus, memory in _NODE_POOLS:
        for index, rack in enumerate(Counter(racks).elements(), 1):
            labels = {_SPINE: spine, _RACK: rack}
            yield node_manifest(
                f"{pool}-{index}", cpu=str(cpus), memory=memory, gpus=gpus, model=model, labels=labels
            )


def gpus_of(model: str) -> int:
    return sum(sum(racks.values()) * gpus for _, _, racks, own, gpus, *_ in _NODE_POOLS if own == model)


def capability_of(queue: str) -> int:
    return next(capability for name, *_, capability in _QUEUES if name == queue)


def _queues() -> Iterator[Manifest]:
    for name, parent, guarantee, deserved, capability in _QUEUES:
        spec: Manifest = {
            "parent": parent,
            "guarantee": {"resource": {GPU: guarantee}},
            "deserved": {GPU: deserved},
            "capability": {GPU: capability},
        }
        if name in TENANTS:
            spec["allowedNamespaces"] = [name]  # So that its managers can add sub-queues.
        yield {"metadata": {"name": name}, "spec": spec}


async def create_nodes(cluster: Cluster, controller_configmap: str) -> None:
    """With the labels, and the configuration, from which discovery makes their racks."""
    if await cluster.find(NODE):
        return
    namespace, name, key = discovery_place(controller_configmap)
    await _create_namespace(cluster, namespace)
    configuration = {"metadata": {"namespace": namespace, "name": name}, "data": {key: _DISCOVERY}}
    await create_if_missing(cluster, Create(CONFIG_MAP, configuration))
    for node in _nodes():
        await cluster.apply(Create(NODE, node))


async def create_queues(cluster: Cluster) -> None:
    """Only once, so that a queue which has been deleted stays so."""
    if all([await _create_namespace(cluster, tenant) for tenant in TENANTS]):
        for queue in _queues():
            await cluster.apply(Create(QUEUE, queue))


async def _create_namespace(cluster: Cluster, name: str) -> bool:
    """Whether it is new."""
    try:
        await cluster.apply(Create(NAMESPACE, {"metadata": {"name": name}}))
    except ClusterError as error:
        if error.reason != "AlreadyExists":
            raise
        return False
    return True
