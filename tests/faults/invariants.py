"""What must be true of a cluster whatever has failed. Checks take decoded JSON and return complaints."""

from collections import Counter, defaultdict

import msgspec

from volcano_core.objects.names import GROUP_NAME
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import PODS, add, parse_resources
from volcano_core.objects.requests import pod_requests


def holds_room(pod):
    """A terminating pod still does: its containers may be running."""
    return bool(pod["spec"].get("nodeName")) and phase(pod) not in ("Succeeded", "Failed")


def phase(pod):
    return pod.get("status", {}).get("phase", "Pending")


def is_terminating(thing):
    return "deletionTimestamp" in thing["metadata"]


def group_of(pod):
    return pod["metadata"]["namespace"], pod["metadata"].get("annotations", {}).get(GROUP_NAME, "")


def requests(pods):
    total = {}
    for pod in pods:
        add(total, pod_requests(msgspec.convert({"spec": pod["spec"]}, Pod)) | {PODS: 1})
    return total


def overfilled_nodes(nodes, pods):
    """True at every moment: no GPU, nor anything else that a node offers, is booked twice."""
    placed = defaultdict(list)
    for pod in filter(holds_room, pods):
        placed[pod["spec"]["nodeName"]].append(pod)
    complaints = []
    for node in nodes:
        name, offered = node["metadata"]["name"], parse_resources(node["status"]["allocatable"])
        for resource, booked in requests(placed[name]).items():
            if booked > offered.get(resource, 0):
                names = ", ".join(pod["metadata"]["name"] for pod in placed[name])
                complaints.append(
                    f"{name} has {offered.get(resource, 0)} {resource}, and {names} hold {booked}"
                )
    return complaints


def devices_booked_twice(claims):
    """True at every moment, of ResourceClaims for whole devices."""
    holders = defaultdict(list)
    for claim in claims:
        for result in claim.get("status", {}).get("allocation", {}).get("devices", {}).get("results", ()):
            holders[result["driver"], result["pool"], result["device"]].append(claim["metadata"]["name"])
    return [
        f"{'/'.join(device)} is allocated to {names}" for device, names in holders.items() if len(names) > 1
    ]


def exceeded_capabilities(queues, groups, pods):
    """True at every moment, of queues without children whose `capability` was never lowered."""
    queue_of = {(g["metadata"]["namespace"], g["metadata"]["name"]): g["spec"].get("queue") for g in groups}
    complaints = []
    for queue in queues:
        if limits := parse_resources(queue.get("spec", {}).get("capability", {})):
            name = queue["metadata"]["name"]
            staying = (pod for pod in pods if holds_room(pod) and not is_terminating(pod))
            held = requests(pod for pod in staying if queue_of.get(group_of(pod)) == name)
            complaints += [
                f"queue {name} may have {limit} {resource}, and holds {held[resource]}"
                for resource, limit in limits.items()
                if held.get(resource, 0) > limit
            ]
    return complaints


def split_gangs(groups, pods):
    """True once things have settled: a gang that holds room has `minMember` pods bound or succeeded."""
    staying = [pod for pod in pods if not is_terminating(pod)]
    holding = Counter(group_of(pod) for pod in staying if holds_room(pod))
    succeeded = Counter(group_of(pod) for pod in staying if phase(pod) == "Succeeded")
    complaints = []
    for group in groups:
        key, needed = (
            (group["metadata"]["namespace"], group["metadata"]["name"]),
            group["spec"].get("minMember", 0),
        )
        if holding[key] and holding[key] + succeeded[key] < needed:
            complaints.append(
                f"gang {'/'.join(key)} has {holding[key]} pods bound, of the {needed} that it needs"
            )
    return complaints
