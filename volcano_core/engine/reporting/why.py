"""Why a refused gang waits, in one sentence, and what would let it start."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from volcano_core.engine.model.gangs import Gang, Status
from volcano_core.engine.model.nodes import CORDON, Mask, When
from volcano_core.engine.model.shapes import Shape
from volcano_core.engine.model.state import State
from volcano_core.engine.reporting.phrases import amount, counted, noun, phrase
from volcano_core.engine.waiting.dispatch import Dispatch
from volcano_core.engine.waiting.rejections import Refusal, Rejection
from volcano_core.objects.quantities import PODS, is_bytes
from volcano_core.quota.model import Limit
from volcano_core.quota.tree import QuotaQueue

# What stands in the way, and what would help. `more` is such as "2 more GPUs".
_LIMITS = {
    Limit.CAPABILITY: (
        "queue {queue} has left of its capability",
        "{more} in the capability of queue {queue}",
    ),
    Limit.GUARANTEES: (
        "queue {queue} can have beside what other queues are guaranteed",
        "{more} guaranteed to queue {queue} instead of to others",
    ),
    Limit.ENTITLEMENTS: (
        "queue {queue} may hold for work that cannot be evicted",
        "{more} deserved by queue {queue}, or letting the job be evicted",
    ),
    Limit.REMAINDER: (
        "the cluster and the other queues' guarantees leave to queue {queue}",
        "{more} in the cluster, or smaller guarantees for the queues beside {queue}",
    ),
    Limit.SHARE: (
        "queue {queue} has left of its share",
        "{more} in the share of queue {queue}, which grows with its weight",
    ),
    Limit.CLUSTER: ("the cluster has left", "{more} in the cluster, or freed by jobs that end"),
}
_BY_PLUGIN = {
    "overcommit": ("the cluster has left", "{more} in the cluster, or freed by jobs that end"),
    "resourcequota": ("its namespace's ResourceQuota {name} has left", "{more} in the ResourceQuota {name}"),
}
_TOPOLOGY = ("topology", "network-topology-aware", "group-topology-affinity")
_RULES = ("by its ", "the pods that it has")
_ASIDES = ("evict", "sla", "conformance", "cdp", "pdb")  # They tell what was tried, not what is lacking.


def plainly(rejection: Rejection) -> str:
    if rejection.nodes is not None:
        return f"{_obstacle(rejection)} on {counted(rejection.nodes, 'node')}"
    if shortage := _shortage(rejection):
        return f"it needs {shortage[0]} than {shortage[1]}"
    return phrase(rejection.reason, False).plain


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def _obstacle(rejection: Rejection) -> str:
    if rejection.resource and rejection.resource != PODS:
        return f"too {'little' if is_bytes(rejection.resource) else 'few'} free {noun(rejection.resource)}"
    return phrase(rejection.reason, True).plain


def _shortage(rejection: Rejection) -> tuple[str, str, str] | None:
    """How much more it needs, than what, and the remedy."""
    words = _LIMITS[rejection.limit] if rejection.limit else _BY_PLUGIN.get(rejection.plugin)
    if not (words and rejection.resource and rejection.missing):
        return None
    more, name = amount(rejection.resource, rejection.missing, more=True), rejection.reason.rpartition(" ")[2]
    limit, remedy = (each.format(more=more, queue=rejection.queue, name=name) for each in words)
    return more, limit, remedy


def _is_fault(rejection: Rejection) -> bool:
    """Of the HyperNodes, or of a tier that the gang names."""
    return (
        rejection.plugin in _TOPOLOGY and rejection.nodes is None and not rejection.reason.startswith(_RULES)
    )


def _listed(rejections: list[Rejection]) -> str:
    *most, last = map(plainly, sorted(rejections, key=lambda each: -(each.nodes or 0)))
    return f"{', '.join(most)} and {last}" if most else last


class Why:
    def __init__(self, state: State, dispatch: Dispatch, gang: Gang, refusal: Refusal) -> None:
        self._state = state
        self._dispatch = dispatch
        self._gang = gang
        self._refusal = refusal

    @property
    def _queue(self) -> QuotaQueue:
        assert self._gang.queue
        return self._gang.queue

    @property
    def never(self) -> bool:
        """No job's end would help: the job, the nodes or a capability must change."""
        return self._gang.hopeless or self._beyond_capability is not None

    def sentence(self) -> str:
        gang = self._gang
        if self.never:
            lead = (
                "its other pods can never run as written" if gang.started else "it can never run as written"
            )
            return capitalised(f"{lead}: {self._why_never()}.")
        cause = self._cause()
        return capitalised(f"it runs, but some of its pods wait: {cause}." if gang.started else f"{cause}.")

    def remedies(self) -> list[str]:
        """Each lifts one obstacle. A node rule is named only if it alone keeps a pod off some node."""
        found = [*self._for_ever()] if self.never else []
        for each in self._refusal.reasons:
            if each.nodes is None and not (shortage := _shortage(each)):
                found.append(phrase(each.reason, False).remedy)
            elif each.nodes is None and shortage and not self.never:
                found.append(shortage[2])
        if self._gang.hopeless or self._refusal.shapes:
            found += self._for_nodes(None if self._gang.hopeless else When.NOW)
        return [capitalised(each) for each in dict.fromkeys(found) if each]

    def _cause(self) -> str:
        gang, reasons = self._gang, self._refusal.reasons
        about_nodes = [each for each in reasons if each.nodes]
        others = [each for each in reasons if each.nodes is None]
        if decisive := [each for each in others if each.plugin not in _ASIDES] or (
            not about_nodes and others
        ):
            return plainly(next(filter(_is_fault, decisive), decisive[0]))
        if not about_nodes:
            return "the nodes have no room for all of its pods together"
        if (fitted := len(self._refusal.fitted)) and not gang.started:
            fit = "fits" if fitted == 1 else "fit"
            part = f"only {fitted} of the {gang.missing} pods that it needs {fit}"
            return f"{part}; the rest find {_listed(about_nodes)}"
        if gang.started:
            return f"they find {_listed(about_nodes)}"
        return f"no node can take its {'pod' if len(gang.waiting) == 1 else 'pods'}: {_listed(about_nodes)}"

    def _why_never(self) -> str:
        if not self._gang.hopeless and (beyond := self._beyond_capability):
            queue, resource, need, most = beyond
            limit = f"the capability of queue {queue} is {amount(resource, most)}"
            return f"it needs {amount(resource, need)}, and {limit}"
        if not len(self._state.table):
            return "the cluster has no nodes for this scheduler"
        if fault := next(filter(_is_fault, self._refusal.reasons), None):
            return plainly(fault)
        if self._homeless:
            shape, rejections = self._homeless
            if shape.obstacle:
                return phrase(shape.obstacle.reason, False).plain
            for resource, most in self._too_large(shape, rejections):
                has = f"more than {amount(resource, most)}" if most else "any"
                usable = " that it may use" if any(each.resource is None for each in rejections) else ""
                asked = amount(resource, shape.request[resource])
                return f"a pod asks for {asked}, and no node{usable} has {has}"
            return f"even in an empty cluster it would find {_listed(rejections)}"
        where = "one network domain (HyperNode) that its rules allow" if self._confined else "the nodes"
        if not self._most_pods:
            return f"even when empty, {where} could not hold enough of its pods"
        return f"even when empty, {where} could hold only {self._most_pods} of its {self._gang.missing} pods"

    def _for_ever(self) -> Iterator[str]:
        if beyond := self._beyond_capability:
            queue, resource, need, most = beyond
            yield f"{amount(resource, need - most, more=True)} in the capability of queue {queue}"
            if most:
                yield f"asking for at most {amount(resource, most)} in all"
        if self._homeless:
            for resource, most in self._too_large(*self._homeless):
                yield (
                    f"asking for at most {amount(resource, most)} a pod"
                    if most
                    else f"nodes with {noun(resource)}"
                )
        elif self._gang.hopeless and self._most_pods:
            yield f"a minimum (minAvailable) of at most {counted(self._most_pods, 'pod')}, or smaller pods"

    def _for_nodes(self, when: When | None) -> Iterator[str]:
        gang, ranker = self._gang, self._dispatch.ranker(self._queue)
        task = next((each for each in gang.waiting.values() if each.shape in self._refusal.shapes), None)
        shape = (
            self._homeless[0] if self._homeless else task.shape if task else next(iter(self._shapes), None)
        )
        if shape is None or shape.obstacle:
            return
        verdicts = [
            *ranker.fixed_verdicts(shape, self._queue),
            *(ranker.task_verdicts(task, when) if task and when else ()),
        ]
        refused: dict[str, Mask] = {}
        for _, verdict in verdicts:
            if not verdict.reason.endswith(CORDON.key):  # The cordon has a verdict of its own.
                refused[verdict.reason] = refused.get(verdict.reason, False) | verdict.refused
        rules = sum(refused.values(), np.zeros(len(self._state.table), int))
        lacking = {name: ranker.room(name, when) < size for name, size in shape.request.items()}
        shortages = sum(lacking.values(), np.zeros_like(rules))
        for reason, nodes in refused.items():
            gained = int(np.count_nonzero(nodes & (rules == 1) & (shortages == 0)))
            if gained and (remedy := phrase(reason, True).remedy):
                yield f"{remedy} ({counted(gained, 'more node')} could take a pod)"
        if when is None:
            return
        if (fitted := len(self._refusal.fitted)) and not gang.started:
            yield f"a minimum (minAvailable) of {counted(gang.ready + fitted, 'pod')}"
        for name, nodes in lacking.items():
            if name != PODS and (only := nodes & (rules == 0) & (shortages == 1)).any():
                most, size = int(ranker.room(name, when)[only].max()), shape.request[name]
                if most > 0 and gang.missing == 1:
                    yield f"asking for at most {amount(name, most)} a pod"
                if not fitted:
                    yield f"{amount(name, size - max(most, 0), more=True)} coming free on one node" + (
                        ", for a first pod" if gang.missing > 1 else ""
                    )
        if fitted and not gang.started:
            yield f"room coming free for {counted(gang.missing - fitted, 'more pod')}"

    @cached_property
    def _shapes(self) -> list[Shape]:
        shapes = dict.fromkeys(task.shape for task in self._gang.waiting.values())
        return [*shapes] or [each.shape for each in self._state.templates.get(self._gang.key, ())]

    @cached_property
    def _homeless(self) -> tuple[Shape, list[Rejection]] | None:
        """A pod that no node could take, and why."""
        if not (self._gang.hopeless and len(self._state.table)):
            return None
        ranker, queue = self._dispatch.ranker(self._queue), self._queue
        shape = next((each for each in self._shapes if not ranker.capacity(each, queue)), None)
        return (shape, ranker.shape_rejections(shape, queue)) if shape else None

    def _too_large(self, shape: Shape, rejections: list[Rejection]) -> Iterator[tuple[str, int]]:
        """The resources of which every node that it may use has too little, with the most that one has."""
        eligible = int(np.count_nonzero(self._dispatch.ranker(self._queue).eligible(shape, self._queue)))
        for each in rejections:
            if each.resource and each.resource != PODS and each.missing and each.nodes == eligible:
                yield each.resource, shape.request[each.resource] - each.missing

    @cached_property
    def _most_pods(self) -> int | None:
        """Only where they are all alike."""
        return self._dispatch.capacity(self._gang, self._shapes[0]) if len(self._shapes) == 1 else None

    @property
    def _confined(self) -> bool:
        ranker = self._dispatch.ranker(self._queue)
        return any(
            self._dispatch.capacity(self._gang, each) < ranker.capacity(each, self._queue)
            for each in self._shapes
        )

    @cached_property
    def _beyond_capability(self) -> tuple[str, str, int, int] | None:
        """The queue, the resource, the gang's minimum of it and the capability."""
        gang = self._gang
        need = gang.min_resources or (gang.pending if gang.counts[Status.PENDING] <= gang.missing else {})
        for each in () if gang.started else self._refusal.reasons:
            if (
                each.limit is Limit.CAPABILITY
                and each.resource
                and (queue := self._state.tree.queues.get(each.queue or ""))
            ):
                size = need.get(each.resource, 0)
                if size > (most := queue.capability.get(each.resource, size)):
                    return queue.id, each.resource, size, most
        return None
