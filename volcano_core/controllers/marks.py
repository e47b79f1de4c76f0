"""The labels and annotations that pass between a job, its pods and their group."""

from collections.abc import Mapping

from volcano_core.objects.names import BUDGETS, COOLDOWN_TIME, PREEMPTABLE, REVOCABLE_ZONE

_LABELS = (PREEMPTABLE, COOLDOWN_TIME)
_ANNOTATIONS = (PREEMPTABLE, COOLDOWN_TIME, REVOCABLE_ZONE)


def inherited_labels(labels: Mapping[str, str]) -> dict[str, str]:
    return {key: labels[key] for key in _LABELS if key in labels}


def inherited_annotations(annotations: Mapping[str, str]) -> dict[str, str]:
    budget = [key for key in BUDGETS if key in annotations][:1]
    return {key: annotations[key] for key in (*_ANNOTATIONS, *budget) if key in annotations}
