"""Kubernetes' rules between a pod and the pods already placed: ports, affinity and spread."""

from collections.abc import Iterator, Sequence

import numpy as np

from volcano_core.engine.config.stages import Verdict
from volcano_core.engine.model.census import ANY_ADDRESS, Subject
from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.nodes import Mask, Scores, When
from volcano_core.engine.model.shapes import Spread
from volcano_core.engine.model.state import State
from volcano_core.engine.plugins.node_rules import affine, barring_taints
from volcano_core.engine.waiting.rejections import Change


def free_ports(state: State, task: Task, when: When) -> Iterator[Verdict]:
    for port in task.shape.relations.ports:
        for rival in (
            (port, port._replace(address="")) if port.address else (port._replace(address=ANY_ADDRESS),)
        ):
            if (taken := state.census.per_node(rival, state.table, when)) is not None:
                yield Verdict(
                    taken > 0, "node(s) didn't have free ports for the requested pod ports", (rival,), True
                )


def required_affinity(state: State, task: Task, when: When) -> Iterator[Verdict]:
    relations = task.shape.relations
    if relations.together:
        selection = relations.together[0].selection
        near = [_in_domain(state, selection, term.topology_key, when) for term in relations.together]
        # The first of a group that seeks its own company may start in any domain.
        first = not any(pods is not None and pods.any() for pods in near) and state.census.selects(
            selection, task
        )
        refused = np.zeros(len(state.table), bool)
        for term, pods in zip(relations.together, near, strict=True):
            refused |= (
                state.table.labels(term.topology_key).codes == 0 if first else pods is None or pods == 0
            )
        yield Verdict(refused, "node(s) didn't match pod affinity rules", (selection, Change.NAMESPACES))
    for term in relations.apart:
        if (pods := _in_domain(state, term.selection, term.topology_key, when)) is not None:
            yield Verdict(pods > 0, "node(s) didn't match pod anti-affinity rules", (term.selection,), True)
    for term in state.census.terms_about(task):
        if not term.weight and (pods := _in_domain(state, term, term.topology_key, when)) is not None:
            reason = "node(s) didn't satisfy existing pods anti-affinity rules"
            yield Verdict(pods > 0, reason, (term, Change.NAMESPACES), True)


def affinity_scores(state: State, task: Task) -> Scores | None:
    """The task's own preferences, and those of placed pods about it."""
    subjects: list[tuple[Subject, str, int]] = [
        (term.selection, term.topology_key, term.weight) for term in task.shape.relations.preferences
    ]
    subjects += [
        (term, term.topology_key, term.weight) for term in state.census.terms_about(task) if term.weight
    ]
    scores = None
    for subject, key, weight in subjects:
        if (pods := _in_domain(state, subject, key, When.SOON)) is not None:
            scores = weight * pods if scores is None else scores + weight * pods
    return scores


def required_spread(state: State, task: Task) -> Iterator[Verdict]:
    spreads = [spread for spread in task.shape.relations.spreads if spread.required]
    if not spreads:
        return
    reason = "node(s) didn't match pod topology spread constraints"
    labelled = _labelled(state, spreads)
    yield Verdict(~labelled, f"{reason} (missing required label)")
    for spread in spreads:
        codes, per_domain, exists = _domains(state, task, spread, labelled)
        fewest = per_domain[exists].min() if exists.sum() >= max(spread.min_domains, 1) else 0
        skew = per_domain[codes] + state.census.selects(spread.selection, task) - fewest
        yield Verdict(labelled & (skew > spread.max_skew), reason, (spread.selection,), True)


def spread_scores(state: State, task: Task, fitting: Mask) -> Scores:
    """From 0 to 1, among the nodes that fit. A node without one of the labels gets nothing."""
    spreads = [spread for spread in task.shape.relations.spreads if not spread.required]
    labelled = _labelled(state, spreads)
    rivals, costs = labelled & fitting, np.zeros(len(state.table))
    for spread in spreads:
        codes, per_domain, _ = _domains(state, task, spread, labelled)
        domains = np.count_nonzero(np.bincount(codes[rivals]))
        costs += per_domain[codes] * np.log(domains + 2) + spread.max_skew - 1
    high = costs[rivals].max(initial=0)
    scores: Scores = labelled * ((high + costs[rivals].min() - costs) / high if high > 0 else 1.0)
    return scores


def _in_domain(state: State, subject: Subject, key: str, when: When) -> Scores | None:
    """For each node, the number of such pods on all nodes with its value of the label."""
    per_node = state.census.per_node(subject, state.table, when)
    if per_node is None:
        return None
    codes = state.table.labels(key).codes
    per_domain = np.bincount(codes, per_node, minlength=1).astype(np.float64, copy=False)
    per_domain[0] = 0
    return per_domain[codes]


def _labelled(state: State, spreads: Sequence[Spread]) -> Mask:
    labelled: Mask = np.all([state.table.labels(spread.topology_key).codes > 0 for spread in spreads], axis=0)
    return labelled


def _domains(state: State, task: Task, spread: Spread, labelled: Mask) -> tuple[np.ndarray, Scores, Mask]:
    """Each node's domain, the pods in each domain, and which domains count."""
    table, constraints = state.table, task.shape.constraints
    counts = labelled & affine(table, constraints) if spread.honours_affinity else labelled
    if spread.honours_taints:
        for barred in barring_taints(table, constraints).values():
            counts = counts & ~barred
    codes, code_of = table.labels(spread.topology_key)
    exists = np.zeros(len(code_of), bool)
    exists[codes[counts]] = True
    # Terminating pods never count here, nor do any for a selector that selects everything.
    per_node = state.census.per_node(spread.selection, table, When.SOON)
    if per_node is None or not spread.selection.filters[0].selector:
        return codes, np.zeros(len(code_of)), exists
    return codes, np.bincount(codes, per_node * counts, len(code_of)).astype(np.float64, copy=False), exists
