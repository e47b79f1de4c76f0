"""Scheduling policies, and the global configuration as the policy `volcano-scheduler`."""

from collections import defaultdict
from datetime import datetime

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.exceptions import NotFound
from rest_framework.request import Request
from rest_framework.response import Response

from apps.common import hints, schema
from apps.common.config_maps import revision_of, until_no_conflict
from apps.common.errors import Refused, kept_in_git
from apps.common.formats import BytesParser, body_of, options_of, whole_list
from apps.common.gateway import gateway
from apps.common.schema import TEXT
from apps.queues.models import PolicyVersion
from apps.queues.policy_history import TOPIC, record
from apps.queues.policy_store import BUILT_IN, Origin, PolicyStore, policy_text
from apps.tenants.audit import audited
from apps.tenants.views import RestrictedViewSet
from volcano_core.admission.errors import FieldError, refuse
from volcano_core.admission.queue_fields import is_policy_name
from volcano_core.objects.gitops import GitOwner
from volcano_core.objects.insight import Message
from volcano_core.objects.queues import GLOBAL_POLICY, policy_name

_KIND = "SchedulingPolicy"


class Policy(Message):
    name: str
    origin: Origin


class PolicyText(Policy):
    """`error` is why the scheduler does not load it; `problems` are the parts that it leaves out."""

    text: str
    revision: str
    built_in_text: str | None
    location: str
    writable: bool
    managed_by: GitOwner | None
    error: str | None
    problems: list[str]
    named_by: list[str]


class PastPolicy(Message):
    """`text` is null for a deletion, and `username` for a change that was made outside this API."""

    id: int
    text: str | None
    username: str | None
    seen_at: datetime


class _WriteOptions(serializers.Serializer[None]):
    dryRun = serializers.BooleanField(default=False, help_text="Check the text, and store nothing.")
    acceptProblems = serializers.BooleanField(
        default=False, help_text="Store it although the scheduler would leave out more of it than before."
    )
    revision = serializers.CharField(
        required=False, help_text="The one that the edit was made on, or `none` for a new policy."
    )


@extend_schema(tags=["policies"])
class PolicyViewSet(RestrictedViewSet):
    queryset = PolicyVersion.objects.all()
    parser_classes = [BytesParser]
    change_parameters = {"update": ("dryRun", "acceptProblems", "revision")}

    @extend_schema(operation_id="policies_list", responses={200: schema.page(Policy)})
    def names(self, request: Request) -> Response:
        """The policies that a queue may name, the global configuration first."""
        if not gateway().features().policies:
            return whole_list([])
        store = PolicyStore()
        names = sorted(store.names, key=lambda name: (name != GLOBAL_POLICY, name))
        return whole_list(Policy(name, store.origin(name)) for name in names)

    @extend_schema(responses={200: schema.one(PolicyText)})
    def retrieve(self, request: Request, name: str) -> Response:
        store = self._store(name)
        return Response(_described(store, name, store.texts[name], store.origin(name)))

    @extend_schema(parameters=[_WriteOptions], request=TEXT, responses={200: schema.one(PolicyText)})
    def update(self, request: Request, name: str) -> Response:
        """Creates or replaces a policy. The body is its text, which is stored with its comments."""
        self.access.require_admin()
        options, text = options_of(request, _WriteOptions), policy_text(body_of(request))

        def attempt() -> Response:
            store = self._store()
            old = store.texts.get(name)
            if not is_policy_name(name) or (
                name != GLOBAL_POLICY and store.place.key(name) == store.place.key(GLOBAL_POLICY)
            ):
                refuse([FieldError("name", "must be up to 248 letters, digits, '-', '_' or '.'")])
            if options.get("revision") == "none" and old is not None:
                raise Refused(409, "name", "is in use")
            if options.get("revision", revision_of(old)) != revision_of(old):
                raise Refused(409, "revision", f"someone has changed {name} since it was read")
            new = _described(store, name, text, store.origin(name) if text == old else "configMap")
            refuse([FieldError("text", new.error)] if new.error else [])
            if not options["acceptProblems"]:
                tolerated = store.check(name, old)[1] if old else []
                refuse(FieldError("text", each) for each in new.problems if each not in tolerated)
            if text != old and not options["dryRun"]:
                self._write(store, name, text)
            return Response(new)

        return until_no_conflict(attempt)

    @extend_schema(responses={204: None})
    def destroy(self, request: Request, name: str) -> Response:
        """Deletes a policy that no queue names. A ready-made one of that name comes back."""

        def attempt() -> Response:
            store = self._store(name)
            if name == GLOBAL_POLICY or name not in store.stored:
                raise Refused(409, "name", f"{name} can be edited, but not deleted")
            if users := _users()[name]:
                more = f" and {len(users) - 5} more" if len(users) > 5 else ""
                raise Refused(409, "name", f"{name} is in use by {', '.join(users[:5])}{more}")
            self._write(store, name, None)
            return Response(status=204)

        return until_no_conflict(attempt)

    @extend_schema(responses={200: schema.one(PastPolicy)})  # The paginator wraps it in a page.
    def list(self, request: Request, name: str) -> Response:
        """Newest first, also of a deleted policy. To go back, PUT an earlier text."""
        self.access.require_admin()
        rows = self.paginate_queryset(self.get_queryset().filter(name=name)) or []
        past = [PastPolicy(row.pk, row.text, row.username or None, row.seen_at) for row in rows]
        return self.get_paginated_response(past)

    def _store(self, having: str = GLOBAL_POLICY) -> PolicyStore:
        self.access.require_admin()
        if not gateway().features().policies:
            raise NotFound("This cluster's scheduler has no policies.")
        store = PolicyStore()
        if having not in store.names:
            raise NotFound(f"There is no policy {having[:253]}.")
        return store

    def _write(self, store: PolicyStore, name: str, text: str | None) -> None:
        if store.file:
            raise Refused(409, "name", f"the scheduler reads {store.file} and its neighbours; edit those")
        if store.managed_by:
            raise kept_in_git(store.managed_by)
        old = store.texts.get(name)
        if store.config_map:
            record(name, store.stored.get(name), store.config_map)
        action = "delete" if text is None else "create" if old is None else "update"
        before, after = (None if each is None else {"text": each} for each in (old, text))
        with audited(self.access.username, action, _KIND, "", name, before, after):
            written = store.write(name, text)
        record(name, text, written, self.access.username)
        hints.publish(TOPIC)


def _users() -> dict[str, list[str]]:
    users = defaultdict(list)
    for id, queue in sorted(gateway().queues.items()):
        users[policy_name(queue)].append(id)
    return users


def _described(store: PolicyStore, name: str, text: str, origin: Origin) -> PolicyText:
    error, problems = store.check(name, text)
    place = store.place
    return PolicyText(
        name=name,
        origin=origin,
        text=text,
        revision=revision_of(text),
        built_in_text=BUILT_IN.get(name),
        location=f"the folder {store.file.parent}"
        if store.file
        else f"the key {place.key(name)} of the ConfigMap {place.namespace}/{place.name}",
        writable=not (store.file or store.managed_by),
        managed_by=store.managed_by,
        error=error or None,
        problems=problems,
        named_by=_users()[name],
    )
