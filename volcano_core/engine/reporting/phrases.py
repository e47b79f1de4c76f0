"""The rules' reasons, which are Volcano's and Kubernetes', in a researcher's words."""

import re
from functools import lru_cache
from typing import NamedTuple

from volcano_core.objects.quantities import CPU, GPU, GPU_MODEL_PREFIX, MEMORY, format_quantity, is_bytes


class Phrase(NamedTuple):
    plain: str
    remedy: str = ""


def noun(resource: str, *, one: bool = False) -> str:
    resource = resource.removeprefix("requests.")
    name = {GPU: "GPU", CPU: "CPU"}.get(resource)
    if resource.startswith(GPU_MODEL_PREFIX):
        name = f"{resource.removeprefix(GPU_MODEL_PREFIX)} GPU"
    return resource if name is None else name if one else f"{name}s"


def amount(resource: str, size: int, more: bool = False) -> str:
    """Such as `2 GPUs`, `1 more CPU` and `1.5Gi more memory`."""
    if is_bytes(resource):
        power = min(max(size.bit_length() - 1, 0) // 10, 5)
        figure = f"{size / 1024**power:.4g}{('', 'Ki', 'Mi', 'Gi', 'Ti', 'Pi')[power]}"
    elif (figure := format_quantity(resource, size)).endswith("m"):
        figure = f"{size / 1000:.3f}".rstrip("0")
    joint = " more " if more else " of " if resource == MEMORY else " "
    return f"{figure}{joint}{noun(resource, one=figure == '1')}"


def counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'' if count == 1 else 's'}"


# Each completes "… on 3 nodes". The first that matches is used.
_OF_NODES = {
    r".* pod number exceeded": Phrase("no free pod slot"),
    r".* scheduler node shard": Phrase("a place outside its scheduler's shard"),
    r".* were unschedulable": Phrase("a cordon", "an end to the cordon"),
    r".* node affinity/selector": Phrase(
        "labels that do not match its node selector or affinity", "a wider node selector or node affinity"
    ),
    r".* untolerated taint (node\.kubernetes\.io/(?:not-ready|unreachable))": Phrase("a node failure"),
    r".* untolerated taint (node(?:-role)?\.kubernetes\.io/.*)": Phrase(r"the untolerated taint \1"),
    r".* untolerated taint (.*)": Phrase(r"the untolerated taint \1", r"a toleration for the taint \1"),
    r"node\(s\) were set aside for maintenance": Phrase(
        "room that is set aside for maintenance", "a runningEstimate that ends before the maintenance begins"
    ),
    r"node\(s\) were set aside (.*)": Phrase(
        r"room that is set aside \1",
        "a runningEstimate that ends before the room that is set aside is needed",
    ),
    r"the (CPU|memory) load of the node exceeds .*": Phrase(
        r"too high a measured \1 load", r"the measured \1 load falling"
    ),
    r".* for revocable pods only": Phrase(
        "room that is only for revocable pods",
        'the annotation volcano.sh/revocable-zone: "*", which lets it be evicted when their hours end',
    ),
    r".* revocable zone (\S+), outside its hours (\S+)-(\S+)": Phrase(
        r"the revocable zone \1 closed until \2", r"the opening of zone \1 at \2, by the scheduler's clock"
    ),
    r".* revocable zone (\S+), which has no hours": Phrase(
        r"no hours set for the revocable zone \1", r"hours for zone \1 in the scheduler's configuration"
    ),
    r".* outside the HyperNode .*": Phrase("a place outside the network domain that it is kept to"),
    r".* free ports .*": Phrase("a host port that is taken", "another host port, or none"),
    r".* pod affinity rules": Phrase(
        "none of the pods that its pod affinity requires", "a preferred pod affinity, not a required one"
    ),
    r".* pod anti-affinity rules": Phrase(
        "a conflict with its pod anti-affinity", "a preferred pod anti-affinity, not a required one"
    ),
    r".* existing pods anti-affinity rules": Phrase("a conflict with another pod's anti-affinity"),
    r".* spread constraints \(missing required label\)": Phrase(
        "no label for its topology spread", "a topologyKey that the nodes have as a label"
    ),
    r".* spread constraints": Phrase(
        "too much skew for its topology spread", "a larger maxSkew, or whenUnsatisfiable: ScheduleAnyway"
    ),
    r".* device quota": Phrase("devices beyond its queue's quota", "a larger device quota for its queue"),
    r".* cannot allocate all claims": Phrase("too few free devices for its claims"),
    r".* too few matching devices for request (.*)": Phrase(
        r"too few matching devices for request \1", r"fewer devices or wider selectors in request \1"
    ),
    r".* wait for a shared resourceclaim": Phrase("a wait for a device claim that it shares"),
    r".* resourceclaim in full use": Phrase("its device claim already shared by as many pods as it can be"),
    r".* cannot reach the devices .*": Phrase("no access to the devices that its claim already has"),
    r".* are still being examined": Phrase("a check of devices or volumes that is still under way"),
    r".* exceed max volume count": Phrase("no free volume attachment"),
    r".* PersistentVolume's node affinity|.* volume zone": Phrase(
        "no access to its volumes", "volumes that more nodes can reach"
    ),
    r".* persistent volumes to bind": Phrase(
        "no volume for its claims", "a volume that suits its claims, or a storage class that makes one"
    ),
    r".* enough free storage": Phrase("too little storage for its volumes", "smaller volume claims"),
    r".* CSI driver": Phrase("no storage driver for its volumes"),
    r".* (no .*) of the mode, type or UUID asked for": Phrase(
        r"\1 of the mode, type or UUID asked for", "any mode, type and UUID of card"
    ),
    r".* had (no .*) with enough left": Phrase(
        r"\1 with enough memory or cores left", "a smaller share of a card's memory or cores"
    ),
    r".* container (.*) cannot be assigned by numa": Phrase(
        r"no NUMA alignment for container \1", "a looser topologyPolicy, or fewer CPUs"
    ),
    r".* did not pin CPUs under (.*)": Phrase(r"no CPU pinning under \1", "the nodes' own topologyPolicy"),
    r"proportional of resource (.*) check failed": Phrase(r"CPU or memory that is kept for idle \1"),
    r"node group resource limit annotation invalid": Phrase(
        "an invalid annotation of node group limits in its queue"
    ),
    r"node group resource limit exceeded": Phrase(
        "its queue's limit for the node group reached", "a higher limit for its queue in the node group"
    ),
    r"node group .*|.* node group affinity": Phrase(
        "a node group that its queue may not use", "more node groups for its queue"
    ),
    r"node\(s\) with insufficient gpu-model/(\S+) (.*)": Phrase(
        r"no more \1 GPUs \2", r"a larger quota of \1 GPUs"
    ),
    r"node\(s\) (?:had|found) (.*)": Phrase(r"\1"),
    r"node\(s\) listed (.*)": Phrase(r"a list of cards with \1"),
}

# Each is a clause of its own.
_OF_THE_JOB = {
    r"queue (\S+) does not exist": Phrase(r"\g<0>", r"creating queue \1, or submitting to another"),
    r"queue (\S+) is (Closed|Closing)": Phrase(
        r"queue \1 is \2, so it starts no jobs", r"opening queue \1, or submitting to another"
    ),
    r"queue (\S+) has child queues, .*": Phrase(
        r"queue \1 takes no jobs itself, since it has queues below it", r"submitting to a queue below \1"
    ),
    r"queue (\S+) is not ready \(.*": Phrase(r"\g<0>", r"what the Ready condition of queue \1 asks for"),
    r"queue (\S+) is at its limit of .*": Phrase(
        r"\g<0>", r"the end of one of those jobs, or a higher limit in queue \1"
    ),
    r"queue (\S+) is first in, first out, and (.*) is ahead": Phrase(
        r"queue \1 starts jobs in order, and \2 is ahead", "a higher priority than the jobs ahead of it"
    ),
    r"the free (\S+) of queue (\S+) is set aside (.*)": Phrase(
        r"what is free in queue \2 is set aside \3",
        "a runningEstimate that ends before the room that is set aside is needed",
    ),
    r"namespace (\S+) has its fair share of \S+ in queue (\S+)": Phrase(
        r"namespace \1 already has its fair share of queue \2", r"the end of another job of namespace \1"
    ),
    r"its pods have scheduling gates": Phrase(
        "its pods are held by scheduling gates", "removing the gates from their spec.schedulingGates"
    ),
    r"pods that request nothing need the backfill action": Phrase(
        "its pods request no resources, and without the backfill action those are never placed",
        "a request for some CPU or memory",
    ),
    r"waiting for pods that are leaving their nodes": Phrase(
        "room is held for it, and it starts once the pods that are stopping there have gone"
    ),
    r"by its networkTopology, (.*) HyperNode (of tier .*)": Phrase(
        r"by its networkTopology, \1 network domain (HyperNode) \2, and none has room",
        "a higher highestTierAllowed in its networkTopology, or mode: soft",
    ),
    r"by its podGroupAntiAffinity, (.*) HyperNode (of tier .*)": Phrase(
        r"by its podGroupAntiAffinity, \1 network domain (HyperNode) \2, and none has room",
        "a preferred podGroupAntiAffinity, not a required one",
    ),
    r"(.* decide which) HyperNode (.*)": Phrase(r"\1 network domain (HyperNode) \2"),
    r'persistentvolumeclaim (".*") not found': Phrase(
        r"its volume claim \1 does not exist", r"creating the PersistentVolumeClaim \1"
    ),
    r'persistentvolumeclaim (".*?") is not bound yet(.*)': Phrase(
        r"its volume claim \1 has no volume yet\2", r"a volume for the PersistentVolumeClaim \1"
    ),
    r"persistentvolumeclaim (.*)": Phrase(r"its volume claim \1"),
    r'resourceclaim (".*") not found': Phrase(
        r"its device claim \1 does not exist", r"creating the ResourceClaim \1"
    ),
    r"resourceclaim (.*)": Phrase(r"its device claim \1"),
    r"a resourceclaim has not been made .*": Phrase(
        "its device claim has not been made from its template yet",
        "creating the ResourceClaimTemplate, if it does not exist",
    ),
}


@lru_cache(maxsize=4096)
def phrase(reason: str, about_nodes: bool) -> Phrase:
    for pattern, found in (_OF_NODES if about_nodes else _OF_THE_JOB).items():
        if match := re.fullmatch(pattern, reason):
            return Phrase(*map(match.expand, found))
    return Phrase(reason)
