"""Discovery's configuration: reading it with each source's outcome, trying a change, and storing it."""

from collections import Counter, defaultdict
from contextlib import suppress
from typing import Annotated

import msgspec
from drf_spectacular.utils import extend_schema
from msgspec import Meta
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import hints, schema
from apps.common.config_maps import read_config_map, revision_of, until_no_conflict, write_key
from apps.common.errors import Refused, kept_in_git
from apps.common.formats import whole_list
from apps.common.gateway import gateway
from apps.tenants.audit import audited
from apps.tenants.views import AdminViewSet
from apps.topology.settings_form import DiscoveryForm, form_errors, form_of, text_of
from apps.topology.survey import labels_of
from volcano_core.admission.discovery import Discovery, LabelSource, read_discovery
from volcano_core.admission.errors import FieldError, Invalid, convert, refuse
from volcano_core.controllers.discovery import from_labels, plan_discovery
from volcano_core.objects.discovery import STATUS_CONFIG_MAP, Outcome
from volcano_core.objects.gitops import GitOwner
from volcano_core.objects.insight import Message
from volcano_core.objects.kinds import HYPER_NODE, NODE
from volcano_core.objects.writes import Create, Delete, Patch

_TOPIC = "discovery"
_MAX_CHARACTERS = 64 * 1024


class DiscoveryDraft(Message, forbid_unknown_fields=True):
    """Either `text` or `form`. With the `revision` that the edit was made on, a write is conditional."""

    text: str | None = None
    form: DiscoveryForm | None = None
    revision: Annotated[str, Meta(max_length=100)] | None = None


class DiscoverySettings(Message):
    """`form` is null if it cannot hold the text. `outcomes` is what the `hypernode` component last found."""

    text: str
    form: DiscoveryForm | None
    revision: str
    location: str
    managed_by: GitOwner | None
    outcomes: dict[str, Outcome]


class FoundHyperNode(Message):
    name: str
    title: str
    tier: int
    tier_name: str
    members: int


class DiscoveryPreview(Message):
    """What the node labels would give. UFM is not asked."""

    text: str
    form: DiscoveryForm | None
    errors: list[FieldError]
    hypernodes: list[FoundHyperNode] = []
    nodes_outside: int = 0
    created: int = 0
    changed: int = 0
    deleted: int = 0
    problems: list[str] = []


class NodeLabel(Message):
    key: str
    nodes: int
    values: int


_DRAFT = schema.body(schema.one(DiscoveryDraft))


@extend_schema(tags=["topology"])
class DiscoveryViewSet(AdminViewSet):
    @extend_schema(responses={200: schema.one(DiscoverySettings)})
    def retrieve(self, request: Request) -> Response:
        """How HyperNodes are discovered, and how that went."""
        place = gateway().discovery_place
        stored, owner = read_config_map(place.namespace, place.name)
        return Response(_settings(stored.data.get(place.key) if stored else None, owner))

    @extend_schema(request=_DRAFT, responses={200: schema.one(DiscoverySettings)})
    def update(self, request: Request) -> Response:
        """Replaces the configuration. The ConfigMap's other keys stay."""
        place, draft = gateway().discovery_place, convert(dict(request.data), DiscoveryDraft)
        text, found = _read(draft)
        refuse(found.errors)

        def attempt() -> None:
            stored, owner = read_config_map(place.namespace, place.name)
            old = stored.data.get(place.key) if stored else None
            if owner:
                raise kept_in_git(owner)
            if draft.revision not in (None, revision_of(old)):
                raise Refused(409, "revision", "someone has changed the configuration since it was read")
            if text != old:
                action, before = ("create", None) if old is None else ("update", {"text": old})
                with audited(
                    self.access.username, action, "Discovery", "", place.name, before, {"text": text}
                ):
                    write_key(place.namespace, place.name, stored, place.key, text)
                hints.publish(_TOPIC)

        until_no_conflict(attempt)
        return Response(_settings(text, None))

    @extend_schema(request=_DRAFT, responses={200: schema.one(DiscoveryPreview)})
    def preview(self, request: Request) -> Response:
        """Checks a configuration, and stores nothing."""
        text, found = _read(convert(dict(request.data), DiscoveryDraft))
        preview = DiscoveryPreview(text, form_of(text), found.errors)
        if isinstance(source := found.sources.get("label"), LabelSource):
            _try_labels(source, preview)
        return Response(preview)

    @extend_schema(operation_id="discovery_labels_list", responses={200: schema.page(NodeLabel)})
    def labels(self, request: Request) -> Response:
        """The label keys that nodes have, with the numbers of nodes and of different values."""
        values: dict[str, list[str]] = defaultdict(list)
        for node in gateway().watched(NODE):
            for key, value in node.metadata.labels.items():
                values[key].append(value)
        return whole_list(NodeLabel(key, len(values[key]), len(set(values[key]))) for key in sorted(values))


def _read(draft: DiscoveryDraft) -> tuple[str, Discovery]:
    if (draft.text is None) == (draft.form is None):
        raise Invalid([FieldError("text", "give either text or form")])
    text = text_of(draft.form) if draft.form else (draft.text or "").removeprefix("\ufeff")
    if len(text) > _MAX_CHARACTERS:
        raise Invalid([FieldError("text", f"must be at most {_MAX_CHARACTERS:,} characters")])
    found = read_discovery(text)
    return text, found._replace(errors=list(form_errors(draft.form, found.errors))) if draft.form else found


def _settings(text: str | None, owner: GitOwner | None) -> DiscoverySettings:
    place, outcomes = gateway().discovery_place, {}
    status, _ = read_config_map(place.namespace, STATUS_CONFIG_MAP)
    for source, outcome in (status.data if status else {}).items():
        with suppress(msgspec.DecodeError):  # The component writes it again.
            outcomes[source] = msgspec.json.decode(outcome, type=Outcome)
    location = f"the key {place.key} of the ConfigMap {place.namespace}/{place.name}"
    return DiscoverySettings(text or "", form_of(text or ""), revision_of(text), location, owner, outcomes)


def _try_labels(source: LabelSource, preview: DiscoveryPreview) -> None:
    nodes, existing = labels_of(gateway().watched(NODE)), gateway().watched(HYPER_NODE)
    found = from_labels(source.networks, nodes, existing)
    plan = plan_discovery("label", found, existing)
    writes = Counter(type(write) for stage in plan.stages for write in stage)
    inside = {name for each in found.values() for kind, name in each.members if kind == "Node"}
    preview.hypernodes = sorted(
        (
            FoundHyperNode(name, each.labels[each.tier_name], each.tier, each.tier_name, len(each.members))
            for name, each in found.items()
        ),
        key=lambda each: (-each.tier, each.tier_name, each.title),
    )
    preview.nodes_outside, preview.problems = len(nodes) - len(inside), plan.problems
    preview.created, preview.changed, preview.deleted = writes[Create], writes[Patch], writes[Delete]
