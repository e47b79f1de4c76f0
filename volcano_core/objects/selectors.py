"""Label selectors in a hashable form, and what they match."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

from volcano_core.objects.meta import LabelSelector, Requirement


class Clause(NamedTuple):
    key: str
    operator: str
    values: frozenset[str] = frozenset()

    def holds(self, value: str | None) -> bool:
        """`value` is None where the label is absent."""
        match self.operator:
            case "In":
                return value in self.values
            case "NotIn":
                return value not in self.values
            case "Exists":
                return value is not None
            case "DoesNotExist":
                return value is None
            case "Gt" | "Lt" if value is not None and "_" not in value:  # Python would read 1_0 as ten.
                try:
                    (bound,) = map(int, self.values)
                    return int(value) > bound if self.operator == "Gt" else int(value) < bound
                except ValueError:
                    return False
        return False


Selector = tuple[Clause, ...]  # All must hold, so an empty one matches everything.
NOTHING: Selector = (Clause("", "In"),)


def clauses(labels: Mapping[str, str], requirements: Iterable[Requirement] = ()) -> Selector:
    return (
        *(Clause(key, "In", frozenset([value])) for key, value in sorted(labels.items())),
        *(Clause(each.key, each.operator, frozenset(each.values)) for each in requirements),
    )


def compile_selector(selector: LabelSelector | None) -> Selector:
    return NOTHING if selector is None else clauses(selector.match_labels, selector.match_expressions)


def matches(selector: Selector, labels: Mapping[str, str]) -> bool:
    return all(clause.holds(labels.get(clause.key)) for clause in selector)
