"""Kubernetes' rules between a pod and a node object: selectors, affinity and taints."""

from collections.abc import Iterable, Iterator

import numpy as np

from volcano_core.engine.model.nodes import Mask, NodeTable, Scores
from volcano_core.engine.model.shapes import Constraints
from volcano_core.objects.kubernetes import Taint
from volcano_core.objects.pods import NodeSelectorTerm, Toleration
from volcano_core.objects.selectors import clauses


def affine(table: NodeTable, constraints: Constraints) -> Mask:
    """The nodes that satisfy the node selector and the required node affinity."""

    def compute() -> Mask:
        mask = table.matching(clauses(constraints.node_selector))
        if constraints.node_affinity and (required := constraints.node_affinity.required):
            any_term = np.zeros(len(table), bool)
            for term in required.node_selector_terms:
                any_term |= _matching(table, term)
            mask &= any_term
        return mask

    return table.remember(("affine", constraints), compute)


def affinity_weights(table: NodeTable, constraints: Constraints) -> Scores:
    weights = np.zeros(len(table))
    for term in constraints.node_affinity.preferred if constraints.node_affinity else ():
        weights += term.weight * _matching(table, term.preference)
    return weights


def untolerated(
    table: NodeTable, constraints: Constraints, *effects: str
) -> Iterator[tuple[Taint, list[int]]]:
    for taint, rows in table.taints:
        if taint.effect in effects and not tolerated(taint, constraints.tolerations):
            yield taint, rows


def tolerated(taint: Taint, tolerations: Iterable[Toleration]) -> bool:
    return any(
        each.effect in ("", taint.effect)
        and each.key in ("", taint.key)
        and (each.operator == "Exists" or (each.operator in ("", "Equal") and each.value == taint.value))
        for each in tolerations
    )


def barring_taints(table: NodeTable, constraints: Constraints) -> dict[str, Mask]:
    """The nodes that the pod may not use, by the key of the taint."""

    def compute() -> dict[str, Mask]:
        barred: dict[str, Mask] = {}
        for taint, rows in untolerated(table, constraints, "NoSchedule", "NoExecute"):
            barred.setdefault(taint.key, np.zeros(len(table), bool))[rows] = True
        return barred

    return table.remember(("barred", constraints), compute)


def _matching(table: NodeTable, term: NodeSelectorTerm) -> Mask:
    selector = clauses({}, term.match_expressions + term.match_fields)
    return table.matching(selector) if selector else np.zeros(len(table), bool)
