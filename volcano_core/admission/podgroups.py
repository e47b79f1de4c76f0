"""Admission of PodGroups that other operators, or users, write."""

from collections.abc import Iterator, Mapping
from itertools import chain

from volcano_core.admission.errors import FieldError, convert, refuse
from volcano_core.admission.job_rules import topology_errors
from volcano_core.admission.metadata import selector_errors
from volcano_core.admission.queues import check_submission
from volcano_core.objects.meta import Manifest
from volcano_core.objects.podgroups import PodGroup, PodGroupAffinityTerm, PodGroupSpec
from volcano_core.objects.queues import AnyQueue


def admit_pod_group(
    manifest: Manifest, *, queues: Mapping[str, AnyQueue], old: Manifest | None = None
) -> None:
    """Raises Invalid. A group may stay in a queue that has since closed, but not move to one."""
    group = convert(manifest | {"status": {}}, PodGroup)
    errors = _spec_errors(group.spec)
    moved = old is None or (old.get("spec") or {}).get("queue", PodGroupSpec().queue) != group.spec.queue
    if moved and (
        problem := check_submission(group.spec.queue, group.metadata.namespace, queues, "PodGroup")
    ):
        errors = chain([FieldError("spec.queue", problem)], errors)
    refuse(errors)


def _spec_errors(spec: PodGroupSpec) -> Iterator[FieldError]:
    yield from topology_errors(spec.network_topology, "spec.networkTopology")
    for index, policy in enumerate(spec.sub_group_policy):
        at = f"spec.subGroupPolicy[{index}]"
        yield from topology_errors(policy.network_topology, f"{at}.networkTopology")
        yield from selector_errors(policy.label_selector, f"{at}.labelSelector")
    if spec.topology_affinity and (rules := spec.topology_affinity.pod_group_anti_affinity):
        at = "spec.topologyAffinity.podGroupAntiAffinity"
        for index, term in enumerate(rules.required):
            yield from _term_errors(term, f"{at}.required[{index}]", weighted=False)
        for index, term in enumerate(rules.preferred):
            yield from _term_errors(term, f"{at}.preferred[{index}]", weighted=True)


def _term_errors(term: PodGroupAffinityTerm, at: str, *, weighted: bool) -> Iterator[FieldError]:
    if term.pod_group_selector is None:
        yield FieldError(f"{at}.podGroupSelector", "is required")
    yield from selector_errors(term.pod_group_selector, f"{at}.podGroupSelector")
    yield from selector_errors(term.namespace_selector, f"{at}.namespaceSelector")
    if bool(term.topology_tier_name) == (term.topology_tier is not None):
        yield FieldError(at, "must have exactly one of topologyTierName and topologyTier")
    if weighted and not term.weight:
        yield FieldError(f"{at}.weight", "must be from 1 to 100 on a preferred term")
    elif term.weight and not weighted:
        yield FieldError(f"{at}.weight", "must not be set on a required term")
