"""For each queue that a user sees: what they may do with it, who else manages it, and its policy."""

from collections.abc import Collection
from typing import Literal

import msgspec
from django.db.models import Q

from apps.common.gateway import gateway
from apps.queues.models import Queue, visible_ids
from apps.queues.policy_store import PolicyStore
from apps.tenants.access import Access
from apps.tenants.models import OwnedNamespace, Role
from volcano_core.admission.queue_tree import QueueTree, allows_namespace
from volcano_core.objects import queues
from volcano_core.objects.gitops import GitOwner, git_owner
from volcano_core.objects.insight import Message
from volcano_core.objects.queues import DEFAULT_QUEUE, GLOBAL_POLICY, ROOT_QUEUE, AnyQueue, policy_name

Action = Literal["edit", "move", "delete", "open", "close", "addQueue"]


class QueueOutline(Message):
    """`edit` and `move` of a queue that has `managedBy` only give YAML to commit.

    `namespaces` are those in which the caller may add a NamespaceQueue beneath it. `policyFrom` is the queue
    that names `policy`; it is null if none does, or if the caller may not see that one.
    """

    id: str
    actions: list[Action]
    namespaces: list[str]
    managed_by: GitOwner | None
    policy: str
    policy_from: str | None


def outlines(access: Access) -> list[QueueOutline]:
    features, tree, visible = gateway().features(), QueueTree(gateway().queues), visible_ids(access)
    owners = _git_owners()
    named = features.policies and any(map(policy_name, tree.queues.values()))
    policies = PolicyStore().names if named else ()
    attaching, managed = _Attaching(access, tree), access.namespaces(Role.MANAGER)
    found = []
    for id in sorted(visible & tree.queues.keys()):
        queue = tree.queues[id]
        namespaces = attaching.under(queue) if features.namespace_queues else []
        manages = access.admin or queue.metadata.namespace in managed
        actions = _actions(queue, manages=manages, in_git=id in owners)
        source = _policy_source(queue, tree, policies)
        policy = policy_name(source) if source else GLOBAL_POLICY
        shown = source.id if source and source.id in visible else None
        found.append(QueueOutline(id, actions, namespaces, owners.get(id), policy, shown))
    return found


def _git_owners() -> dict[str, GitOwner]:
    rows = Queue.live().filter(Q(document__contains="argocd") | Q(document__contains="fluxcd"))
    return {
        key: owner
        for key, document in rows.values_list("key", "document")
        if (owner := git_owner(msgspec.json.decode(document)))
    }


def _actions(queue: AnyQueue, *, manages: bool, in_git: bool) -> list[Action]:
    cluster_wide, movable = isinstance(queue, queues.Queue), queue.id != ROOT_QUEUE
    offered: dict[Action, bool] = {
        "edit": True,
        "move": movable,
        "delete": movable and queue.id != DEFAULT_QUEUE and not in_git,
        "open": cluster_wide and queue.state != queues.QueueState.OPEN,
        "close": cluster_wide and movable and queue.state == queues.QueueState.OPEN,
        "addQueue": cluster_wide,
    }
    return [action for action, possible in offered.items() if possible and manages]


def _policy_source(queue: AnyQueue, tree: QueueTree, policies: Collection[str]) -> AnyQueue | None:
    line = (queue, *tree.ancestors(queue), tree.queues.get(ROOT_QUEUE, queue)) if policies else ()
    return next((each for each in line if policy_name(each) in policies), None)


class _Attaching:
    def __init__(self, access: Access, tree: QueueTree) -> None:
        self._tree = tree
        self._admin = access.admin
        self._seats = [seat for seat in access.seats if seat.role.includes(Role.MANAGER)]
        owned = OwnedNamespace.objects.values_list("name", flat=True) if access.admin else ()
        self._known = sorted({"default", *owned})

    def under(self, queue: AnyQueue) -> list[str]:
        line = [queue, *self._tree.ancestors(queue)]
        anchor = next((each for each in line if isinstance(each, queues.Queue)), None)
        if anchor is None or anchor.id == ROOT_QUEUE or not anchor.spec.allowed_namespaces:
            return []
        own = queue.metadata.namespace
        if self._admin:
            allowed = anchor.spec.allowed_namespaces
            names = [own] if own else self._known if allowed == ["*"] else allowed
        else:
            above = {ROOT_QUEUE, *(each.id for each in line)}
            granted = [seat for seat in self._seats if above.intersection(seat.tenant.queues)]
            names = [name for seat in granted for name in seat.namespaces if own in ("", name)]
        return [name for name in names if allows_namespace(anchor, name)]
