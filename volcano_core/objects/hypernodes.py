"""HyperNode (`topology.volcano.sh/v1alpha1`): nodes, or other HyperNodes, that are close on the network."""

from typing import Annotated, Literal

from msgspec import Meta, field

from volcano_core.objects.meta import DNS_SUBDOMAIN, Condition, Count, LabelSelector, Object, ShortText, Wire


class ExactMatch(Wire):
    name: Annotated[str, Meta(min_length=1, max_length=253, pattern=f"^{DNS_SUBDOMAIN}$")]


class RegexMatch(Wire):
    pattern: Annotated[str, Meta(min_length=1)]  # RE2 syntax, unanchored.


class MemberSelector(Wire):
    exact_match: ExactMatch | None = None
    regex_match: RegexMatch | None = None
    label_match: LabelSelector | None = None


class Member(Wire):
    type: Literal["Node", "HyperNode"]
    selector: MemberSelector = field(default_factory=MemberSelector)


class HyperNodeSpec(Wire):
    tier: Count  # The lower, the closer together.
    tier_name: ShortText = ""
    members: list[Member] = []


class HyperNodeStatus(Wire):
    node_count: Annotated[int, Meta(ge=0)] = 0
    conditions: list[Condition] = []


class HyperNode(Object):
    spec: HyperNodeSpec = field(default_factory=lambda: HyperNodeSpec(0))
    status: HyperNodeStatus = field(default_factory=HyperNodeStatus)
