"""Kubernetes' filters and scores, worked out naively for one pod on one node at a time."""

import math
import statistics

from volcano_core.objects.quantities import GPU, parse_resources, summed
from volcano_core.objects.requests import pod_requests

MEBIBYTE = 2**20


def holds(requirement, labels):
    value, values = labels.get(requirement.key), requirement.values
    if requirement.operator in ("Gt", "Lt"):
        sign = 1 if requirement.operator == "Gt" else -1
        return value is not None and value.isdigit() and sign * int(value) > sign * int(values[0])
    return {
        "In": value in values,
        "NotIn": value not in values,
        "Exists": value is not None,
        "DoesNotExist": value is None,
    }[requirement.operator]


def selected(selector, labels):
    return (
        selector is not None
        and selector.match_labels.items() <= labels.items()
        and all(holds(each, labels) for each in selector.match_expressions)
    )


def node_matches(term, node):
    return (
        bool(term.match_expressions or term.match_fields)
        and all(holds(each, node.metadata.labels) for each in term.match_expressions)
        and all(holds(each, {"metadata.name": node.metadata.name}) for each in term.match_fields)
    )


def part(pod, kind, strength):
    rules = getattr(pod.spec.affinity, kind, None)
    return getattr(rules, strength, None) or []


def affine(pod, node):
    required = part(pod, "node_affinity", "required")
    return pod.spec.node_selector.items() <= node.metadata.labels.items() and (
        not required or any(node_matches(term, node) for term in required.node_selector_terms)
    )


def tolerates(pod, key, value, effect):
    return any(
        (not each.effect or each.effect == effect)
        and (not each.key or each.key == key)
        and (each.operator == "Exists" or each.value == value)
        for each in pod.spec.tolerations
    )


def untolerated(pod, node, *effects):
    return sum(t.effect in effects and not tolerates(pod, t.key, t.value, t.effect) for t in node.spec.taints)


def host_ports(pod):
    ports = [port for container in pod.spec.containers for port in container.ports if port.host_port]
    return [(port.protocol, port.host_port, port.host_ip or "0.0.0.0") for port in ports]


class Oracle:
    def __init__(self, nodes, placed, namespace_labels):
        self.nodes = nodes
        by_name = {node.metadata.name: node for node in nodes}
        self.placed = [(pod, by_name[pod.spec.node_name]) for pod in placed]
        self.namespace_labels = namespace_labels

    def allows(self, pod, node):
        cordoned = node.spec.unschedulable
        return (
            all(fill <= 1 for fill in self.fills(pod, node, [*pod_requests(pod), "pods"], math.inf))
            and (not cordoned or tolerates(pod, "node.kubernetes.io/unschedulable", "", "NoSchedule"))
            and affine(pod, node)
            and not untolerated(pod, node, "NoSchedule", "NoExecute")
            and self.ports_are_free(pod, node)
            and self.has_company(pod, node)
            and self.keeps_apart(pod, node)
            and self.keeps_balance(pod, node)
        )

    def fills(self, pod, node, resources, lacking=0):
        pods = [other for other, where in self.placed if where is node] + ([pod] if pod else [])
        used = summed(pod_requests(each) | {"pods": 1} for each in pods)
        room = parse_resources(node.status.allocatable)
        return [used.get(name, 0) / room[name] if room.get(name) else lacking for name in resources]

    def ports_are_free(self, pod, node):
        taken = [port for other, where in self.placed if where is node for port in host_ports(other)]
        return not any(
            mine[:2] == theirs[:2] and (mine[2] == theirs[2] or "0.0.0.0" in (mine[2], theirs[2]))
            for mine in host_ports(pod)
            for theirs in taken
        )

    def selects(self, owner, term, pod):
        namespace = pod.metadata.namespace
        if term.namespaces or term.namespace_selector is not None:
            labels = self.namespace_labels.get(namespace, {})
            within = namespace in term.namespaces or selected(term.namespace_selector, labels)
        else:
            within = namespace == owner.metadata.namespace
        return within and selected(term.label_selector, pod.metadata.labels)

    @staticmethod
    def neighbours(key, one, other):
        return key in one.metadata.labels and one.metadata.labels[key] == other.metadata.labels.get(key)

    def has_company(self, pod, node):
        terms = part(pod, "pod_affinity", "required")
        homes = [where for other, where in self.placed if all(self.selects(pod, t, other) for t in terms)]
        if all(any(self.neighbours(term.topology_key, node, home) for home in homes) for term in terms):
            return True
        return all(
            term.topology_key in node.metadata.labels
            and self.selects(pod, term, pod)
            and not any(term.topology_key in home.metadata.labels for home in homes)
            for term in terms
        )

    def keeps_apart(self, pod, node):
        return not any(
            self.selects(owner, term, subject) and self.neighbours(term.topology_key, node, where)
            for other, where in self.placed
            for owner, subject in ((pod, other), (other, pod))
            for term in part(owner, "pod_anti_affinity", "required")
        )

    def domains(self, pod, spread):
        """The matching pods in each domain that counts."""
        alike = [
            s
            for s in pod.spec.topology_spread_constraints
            if s.when_unsatisfiable == spread.when_unsatisfiable
        ]
        counts = {}
        for node in self.nodes:
            if (
                all(each.topology_key in node.metadata.labels for each in alike)
                and (spread.node_affinity_policy == "Ignore" or affine(pod, node))
                and (
                    spread.node_taints_policy == "Ignore"
                    or not untolerated(pod, node, "NoSchedule", "NoExecute")
                )
            ):
                domain = node.metadata.labels[spread.topology_key]
                here = [other for other, where in self.placed if where is node]
                counts[domain] = counts.get(domain, 0) + sum(self.counts(pod, spread, each) for each in here)
        return counts

    @staticmethod
    def counts(pod, spread, other):
        selector, labels = spread.label_selector, other.metadata.labels
        own = {key: value for key, value in pod.metadata.labels.items() if key in spread.match_label_keys}
        return (
            selected(selector, labels)
            and bool(selector.match_labels or selector.match_expressions or own)
            and own.items() <= labels.items()
            and other.metadata.namespace == pod.metadata.namespace
            and not other.metadata.deletion_timestamp
        )

    def keeps_balance(self, pod, node):
        for spread in pod.spec.topology_spread_constraints:
            if spread.when_unsatisfiable == "DoNotSchedule":
                if spread.topology_key not in node.metadata.labels:
                    return False
                counts = self.domains(pod, spread)
                fewest = min(counts.values()) if len(counts) >= spread.min_domains else 0
                here = counts.get(node.metadata.labels[spread.topology_key], 0)
                if here + selected(spread.label_selector, pod.metadata.labels) - fewest > spread.max_skew:
                    return False
        return True

    def scores(self, scorer, pod, nodes):
        """From 0 to 100 for each of the nodes that fit, without rounding."""
        raw = [getattr(self, scorer)(pod, node, nodes) for node in nodes]
        known = [each for each in raw if each is not None] or [0]
        low, high = min(known), max(known)
        normalise = {
            "nodeaffinity": lambda score: high and score / high,
            "tainttoleration": lambda score: 1 - (high and score / high),
            "podaffinity": lambda score: (high - low) and (score - low) / (high - low),
            "podtopologyspread": lambda score: (high + low - score) / high if high else 1,
        }.get(scorer, lambda score: score)
        return [0 if score is None else 100 * normalise(score) for score in raw]

    def mostrequested(self, pod, node, _):
        return statistics.fmean(self.fills(pod, node, ["cpu", "memory"]))

    def leastrequested(self, pod, node, _):
        return 1 - self.mostrequested(pod, node, _)

    def balancedresource(self, pod, node, _):
        resources = ["cpu", "memory", *pod_requests(pod).keys() & {GPU}]
        before, after = (statistics.pstdev(self.fills(each, node, resources)) for each in (None, pod))
        return 0.75 + (before - after) / 2

    def nodeaffinity(self, pod, node, _):
        return sum(
            t.weight for t in part(pod, "node_affinity", "preferred") if node_matches(t.preference, node)
        )

    def tainttoleration(self, pod, node, _):
        return untolerated(pod, node, "PreferNoSchedule")

    def podaffinity(self, pod, node, _):
        """As Volcano sets it up: other pods' required affinity has no weight."""
        return sum(
            sign * each.weight
            for other, where in self.placed
            for owner, subject in ((pod, other), (other, pod))
            for sign, kind in ((1, "pod_affinity"), (-1, "pod_anti_affinity"))
            for each in part(owner, kind, "preferred")
            if self.selects(owner, each.pod_affinity_term, subject)
            and self.neighbours(each.pod_affinity_term.topology_key, node, where)
        )

    def podtopologyspread(self, pod, node, nodes):
        soft = [s for s in pod.spec.topology_spread_constraints if s.when_unsatisfiable == "ScheduleAnyway"]
        labelled = [each for each in nodes if all(s.topology_key in each.metadata.labels for s in soft)]
        if node not in labelled:
            return None
        cost = 0
        for spread in soft:
            size = len({each.metadata.labels[spread.topology_key] for each in labelled})
            here = self.domains(pod, spread).get(node.metadata.labels[spread.topology_key], 0)
            cost += here * math.log(size + 2) + spread.max_skew - 1
        return cost

    def imagelocality(self, pod, node, _):
        def size(image, node):
            name = image if image.rfind(":") > image.rfind("/") else f"{image}:latest"
            return sum(each.size_bytes for each in node.status.images if name in each.names)

        images = [each.image for each in pod.spec.containers + pod.spec.init_containers]
        present = sum(size(i, node) * statistics.fmean(bool(size(i, n)) for n in self.nodes) for i in images)
        least, most = 23 * MEBIBYTE, 1000 * MEBIBYTE * len(images)
        return (min(max(present, least), most) - least) / (most - least)
