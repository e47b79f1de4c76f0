"""AdmissionReview (`admission.k8s.io/v1`): what the API server asks, and the answer."""

import dataclasses
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import jsonpatch
import msgspec
from msgspec import field

from volcano_core.admission.errors import FieldError, Invalid
from volcano_core.admission.resource_groups import ResourceGroup
from volcano_core.objects.jobs import Job
from volcano_core.objects.kubernetes import Namespace, PriorityClass
from volcano_core.objects.meta import Key, Manifest, Wire
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.queues import DEFAULT_QUEUE, AnyQueue
from volcano_core.objects.shards import AGENT_SCHEDULER

_MAX_WARNINGS = 20


class User(Wire):
    username: str = ""


class Request(Wire):
    uid: str
    operation: Literal["CREATE", "UPDATE", "DELETE"]
    namespace: str = ""
    user_info: User = field(default_factory=User)
    object: Manifest | None = None  # None for a deletion.
    old_object: Manifest | None = None  # None for a creation.

    @property
    def manifest(self) -> Manifest:
        return self.object or self.old_object or {}


class _Review(Wire):
    api_version: Literal["admission.k8s.io/v1"]
    request: Request


@dataclass(frozen=True, slots=True)
class Context:
    """What a webhook knows beside the request."""

    queues: Mapping[str, AnyQueue]  # By id.
    namespaces: Mapping[Key, Namespace]
    resource_groups: Sequence[ResourceGroup] = ()
    trusted_users: Collection[str] = ()  # Those who may name another as the submitter.
    scheduler_names: Sequence[str] = ("volcano",)
    agent_name: str = AGENT_SCHEDULER
    default_queue: str = DEFAULT_QUEUE
    policies: Collection[str] | None = None  # The scheduling policies that exist, if that is known.
    full_backlog: str | None = None  # Why the queue of the Job under review takes no more.
    priority_classes: Mapping[Key, PriorityClass] = dataclasses.field(default_factory=dict)
    commanded: Job | None = None  # The target of the Command under review.
    joined: PodGroup | None = None  # The group that the pod under review enters.


# A mutation returns the changed object, and leaves refusing to the validation: the schema and other
# webhooks have their turn in between. A validation raises Invalid, or returns its warnings.
Mutation = Callable[[Request, Context], Manifest]
Validation = Callable[[Request, Context], Iterable[FieldError]]

_decode_review = msgspec.json.Decoder(_Review).decode


def read_request(body: bytes) -> Request:
    """Raises msgspec.DecodeError."""
    return _decode_review(body).request


def patched(request: Request, changed: Manifest) -> bytes:
    if changed == request.manifest:
        return allowed(request)
    # Both sides lose what they share, or the library would walk all of it.
    patch = jsonpatch.make_patch(*_without_common(request.manifest, changed)).patch
    return _response(request, allowed=True, patchType="JSONPatch", patch=msgspec.json.encode(patch))


def allowed(request: Request, warnings: Iterable[FieldError] = ()) -> bytes:
    return _response(request, allowed=True, warnings=list(map(str, islice(warnings, _MAX_WARNINGS))))


def refused(request: Request, invalid: Invalid) -> bytes:
    return _response(request, allowed=False, status={"code": 400, "message": str(invalid)})


def _response(request: Request, **fields: object) -> bytes:
    response = {"uid": request.uid, **fields}  # msgspec writes bytes as base64, which a patch must be.
    return msgspec.json.encode(
        {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
    )


def _without_common(old: object, new: object) -> tuple[object, object]:
    if isinstance(old, dict) and isinstance(new, dict):
        before = {key: value for key, value in old.items() if key not in new}
        after = {key: value for key, value in new.items() if key not in old}
        for key in old.keys() & new.keys():
            if old[key] != new[key]:
                before[key], after[key] = _without_common(old[key], new[key])
        return before, after
    return old, new
