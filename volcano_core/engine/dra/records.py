"""One ResourceClaim: what the cluster says of it, and what the engine has assumed."""

from collections.abc import Iterator

import msgspec

from volcano_core.engine.binds import Await, Send, Step
from volcano_core.engine.dra.allocations import Allocation, Choice, read
from volcano_core.engine.dra.asks import Ask
from volcano_core.engine.model.nodes import When
from volcano_core.objects import kinds
from volcano_core.objects.meta import Manifest, ObjectMeta, timestamp
from volcano_core.objects.resource_claims import AllocatedDevice, ResourceClaim
from volcano_core.objects.writes import Patch

FINALIZER = "resource.kubernetes.io/delete-protection"
MAX_CONSUMERS = 256


class Record:
    def __init__(self, claim: ResourceClaim) -> None:
        self.ask: Ask | str | None = None  # Or why there is none. None until a pod needs it.
        self.choice: Choice | None = None  # Lasts while a task that was placed with it does.
        self.users: dict[When, set[str]] = {When.NOW: set(), When.SOON: set()}
        self.bound: set[str] = set()  # The pods that have been seen on a node with it.
        self.counted: dict[When, Allocation | None] = {When.NOW: None, When.SOON: None}
        self.deleted = False
        self.update(claim)

    def update(self, claim: ResourceClaim) -> None:
        self.claim = claim
        self.stored = read(claim, claim.status.allocation) if claim.status.allocation else None
        self.reserved_for = {each.uid for each in claim.status.reserved_for}
        self.bound &= self.reserved_for | self.users[When.NOW]

    def only_gains_finalizer(self, claim: ResourceClaim) -> bool:
        old, new = self.claim.metadata, claim.metadata
        return (
            old.finalizers != new.finalizers
            and not (self.stored or claim.status.allocation or new.deletion_timestamp)
            and (old.uid, old.owner_references) == (new.uid, new.owner_references)
        )

    @property
    def allocation(self) -> Allocation | None:
        return self.stored or (self.choice.allocation if self.choice else None)

    @property
    def ours_to_free(self) -> bool:
        """A scheduler allocated it, so Kubernetes frees its devices when its last pod has gone."""
        return FINALIZER in self.claim.metadata.finalizers

    def holding(self, when: When) -> Allocation | None:
        if self.users[when]:
            return self.allocation
        ending = (
            when is When.SOON and self.ours_to_free and self.reserved_for and self.reserved_for <= self.bound
        )
        return None if self.deleted or ending else self.stored

    def is_full_for(self, uid: str) -> bool:
        users = self.users[When.NOW]
        if len(users) + len(self.reserved_for) < MAX_CONSUMERS:
            return False
        return len((users | self.reserved_for) - {uid}) >= MAX_CONSUMERS

    def steps(self, pod: ObjectMeta, now: float) -> Iterator[Step]:
        """The API server refuses a second, different allocation, so these need not name a version."""
        metadata, choice = self.claim.metadata, None if self.stored else self.choice
        result = choice.result if choice else self.claim.status.allocation
        awaited = [each for each in result.devices.results if each.binding_conditions] if result else []
        status: Manifest = {"reservedFor": [{"resource": "pods", "name": pod.name, "uid": pod.uid}]}
        undo = [self._status({"reservedFor": [{"$patch": "delete", "uid": pod.uid}]})]
        if choice:
            if not self.ours_to_free:
                body = {"metadata": {"uid": metadata.uid, "finalizers": [FINALIZER]}}
                yield Send(Patch(kinds.RESOURCE_CLAIM, *metadata.key, body, strategic=True))
            status["allocation"] = msgspec.to_builtins(choice.result)
            if awaited:
                status["allocation"]["allocationTimestamp"] = timestamp(choice.dated(now))
        if choice or self.ours_to_free:
            undo.append(
                self._status({"allocation": None, "devices": None})
            )  # Refused while others reserve it.
        if choice or pod.uid not in self.reserved_for:
            yield Send(self._status(status), undo)
        if awaited:
            what = f'the devices of resourceclaim "{metadata.name}" to be prepared'
            yield Await(kinds.RESOURCE_CLAIM, metadata.key, lambda claim, _: _prepared(claim, awaited), what)

    def release(self) -> Patch:
        patch = self._status({"allocation": None, "devices": None, "reservedFor": None})
        patch.body["metadata"]["resourceVersion"] = self.claim.metadata.resource_version
        return patch

    def _status(self, status: Manifest) -> Patch:
        body = {"metadata": {"uid": self.claim.metadata.uid}, "status": status}
        return Patch(kinds.RESOURCE_CLAIM, *self.claim.metadata.key, body, status=True, strategic=True)


def _prepared(claim: ResourceClaim | None, awaited: list[AllocatedDevice]) -> bool | str:
    if claim is None or claim.status.allocation is None:
        return "its resourceclaim has lost its devices"
    met = {
        (each.driver, each.pool, each.device, condition.type)
        for each in claim.status.devices
        for condition in each.conditions
        if condition.status == "True"
    }
    for each in awaited:
        for failure in each.binding_failure_conditions:
            if (each.driver, each.pool, each.device, failure) in met:
                return f"device {each.device} could not be prepared: {failure}"
    return all((e.driver, e.pool, e.device, type) in met for e in awaited for type in e.binding_conditions)
