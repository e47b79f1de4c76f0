"""The ledger of the devices that pods get through ResourceClaims."""

from collections.abc import Hashable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import msgspec
import numpy as np

from volcano_core.engine.binds import Preparation
from volcano_core.engine.config.stages import Preference, Verdict
from volcano_core.engine.dra import quotas
from volcano_core.engine.dra.allocations import Allocation, Choice
from volcano_core.engine.dra.asks import Ask, Offer, Option, TaintRule
from volcano_core.engine.dra.inventory import UNIT, Inventory, Shelf
from volcano_core.engine.dra.records import Record
from volcano_core.engine.dra.search import MAX_PER_POD, Search, Use
from volcano_core.engine.dra.selectors import SelectorError
from volcano_core.engine.dra.stock import Stock
from volcano_core.engine.ledgers.ledger import UNBOUNDED, Ledger, tally
from volcano_core.engine.ledgers.reach import EVERYWHERE, beyond, nodes_within
from volcano_core.engine.ledgers.surveys import Denial, Fit
from volcano_core.engine.model.gangs import Status, Task
from volcano_core.engine.model.nodes import NodeState, Scores, When
from volcano_core.engine.model.shapes import Obstacle
from volcano_core.engine.model.state import State
from volcano_core.objects import kinds
from volcano_core.objects.meta import Key
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import CLASS_QUOTA, Resources, add
from volcano_core.objects.resource_claims import DeviceClass, DeviceTaintRule, ResourceClaim, ResourceSlice
from volcano_core.objects.writes import Write
from volcano_core.quota.model import Shortfall

_OFFERS_PER_SHELF = 64


class Share(NamedTuple):
    """A task's part in one claim."""

    record: Record
    choice: Choice | None
    charges: tuple[tuple[str, int], ...]


class Grant(NamedTuple):
    shares: tuple[Share, ...]
    payer: quotas.Payer | None


class Devices(Ledger[Grant]):
    name = "dynamicresources"
    kinds = (kinds.DEVICE_CLASS, kinds.RESOURCE_SLICE, kinds.RESOURCE_CLAIM, *kinds.DEVICE_TAINT_RULES)

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._classes: dict[str, DeviceClass] = {}
        self._rule_objects: dict[str, DeviceTaintRule] = {}
        self._rules: tuple[TaintRule, ...] = ()
        self._inventory = Inventory()
        self._records: dict[Key, Record] = {}
        self._asks: WeakValueDictionary[bytes, Ask] = WeakValueDictionary()
        self._use = {when: Use() for when in When}
        self._quotas = quotas.DeviceQuotas(state)
        self._stock = Stock(self._inventory, self._classes)
        state.tree.count_devices = self._stock.total

    def observe(self, thing: Any, deleted: bool) -> None:
        if isinstance(thing, ResourceClaim):
            self._observe_claim(thing, deleted)
        elif isinstance(thing, ResourceSlice):
            self._inventory.observe(thing, deleted)
            self.ease()
        else:
            store: dict[str, Any] = self._classes if isinstance(thing, DeviceClass) else self._rule_objects
            store[thing.metadata.name] = thing
            if deleted:
                del store[thing.metadata.name]
            self._rules = tuple(TaintRule(each.spec, self._classes) for each in self._rule_objects.values())
            self._stock.classes_changed()
            self._asks.clear()  # New asks have none of the answers that were kept for the old ones.
            for record in self._records.values():
                record.ask = None
            self.state.ledgers.reread(self)

    def settle(self) -> None:
        for reach in self._inventory.update():
            self._stock.pools_changed()
            self.touch(nodes_within(reach, self.state))
        self._quotas.announce()
        super().settle()

    def reads(self, pod: Pod) -> list[Hashable]:
        return [self, *((self, pod.metadata.namespace, name) for name in claim_names(pod))]

    def need(self, pod: Pod, namespace: str, request: Resources) -> Hashable:
        if not pod.spec.resource_claims:
            return None
        needs: list[tuple[Ask | str | None, Record | None]] = []
        for name, templated in claim_names(pod).items():
            record = self._records.get((namespace, name or ""))
            if problem := self._problem(pod, name, record, templated):
                return Obstacle(self.name, problem)
            assert record
            # Claims from one template are interchangeable, so their pods keep one shape.
            needs.append((record.ask, None if templated else record))
        if sum(ask.fewest for ask, _ in needs if isinstance(ask, Ask)) > MAX_PER_POD:
            return Obstacle(self.name, f"its resourceclaims ask for more than {MAX_PER_POD} devices in all")
        return tuple(needs)

    def rules(self, task: Task, when: When) -> Iterator[Verdict]:
        table = self.state.table
        for record in self._claims(task.pod):
            if not (allocation := record.allocation):
                continue
            if self._cannot_join(record, when) or self._revives_beside_others(task, record, when):
                yield Verdict(np.ones(len(table), bool), "node(s) wait for a shared resourceclaim", (self,))
            elif record.is_full_for(task.uid):
                yield Verdict(
                    np.ones(len(table), bool), "node(s) found its resourceclaim in full use", (self,)
                )
            elif allocation.reach != EVERYWHERE:
                reason = "node(s) cannot reach the devices that its resourceclaim already has"
                yield Verdict(beyond(allocation.reach, table), reason, (self,))

    def question(self, task: Task, when: When) -> Hashable:
        asks = _asks([record for record in self._claims(task.pod) if not record.allocation])
        return (*asks, *self._quota(task, asks).items()) if asks else None

    def is_countable(self, task: Task) -> bool:
        wanting = [record for record in self._claims(task.pod) if not record.allocation]
        readers = {self.state.ledgers.readers((self, *each.claim.metadata.key)) for each in wanting}
        return readers == {1}

    def times(self, task: Task, node: NodeState, when: When | None) -> int:
        asks = _asks([record for record in self._claims(task.pod) if not record.allocation])
        offers = partial(self._offers, self._inventory.shelves(node))
        try:
            return Search(asks, offers, Use() if when is None else self._use[when], {}).times(UNBOUNDED)
        except SelectorError:
            return 0

    def likeness(self, task: Task, node: NodeState, when: When) -> Hashable:
        return tuple(map(id, self._inventory.by_reach.near(node)))

    def fit(self, task: Task, node: NodeState, when: When) -> Fit[Grant] | Denial:
        records = self._claims(task.pod)
        wanting = [record for record in records if not record.allocation]
        asks = _asks(wanting)
        offers = partial(self._offers, self._inventory.shelves(node))
        try:
            search = Search(asks, offers, self._use[when], self._quota(task, asks))
        except SelectorError as error:
            return Denial(f"node(s) had devices for which {error}", curable=False)
        if denial := search.run():
            return denial
        choices = {
            record: Choice(record.claim, ask, [p for p in search.picks if p.claim == i], node.name, not when)
            for i, (record, ask) in enumerate(zip(wanting, asks, strict=True))
        }
        return Fit(self._grant(task, records, choices), search.score)

    def held(self, task: Task, node: NodeState, granted: Grant | None) -> Grant:
        choices = {each.record: each.choice for each in granted.shares if each.choice} if granted else {}
        return self._grant(task, self._claims(task.pod), choices)

    def count(self, task: Task, node: NodeState, grant: Grant, when: When, sign: int) -> None:
        for record, choice, stored_charges in grant.shares:
            if task.status > Status.BINDING:
                record.bound.add(task.uid)
            if sign > 0:
                record.users[when].add(task.uid)
                record.choice = record.choice or choice
            else:
                record.users[when].remove(task.uid)
            if when is When.SOON and grant.payer and (choice or stored_charges):
                charges = choice.allocation.charges if choice else stored_charges
                self._quotas.count(grant.payer, record, dict(charges), sign)
            if not any(record.users.values()):
                record.choice = None
            self._recount(record)

    def bind(self, task: Task, node: NodeState, grant: Grant) -> Preparation:
        metadata, now = task.pod.metadata, self.state.now
        return Preparation([step for share in grant.shares for step in share.record.steps(metadata, now)])

    def preference(self, scores: Scores) -> Preference:
        return Preference(scores, 1, lambda raw, _, highest: raw / highest)

    def is_local(self, grant: Grant) -> bool:
        allocations = filter(None, (share.record.allocation for share in grant.shares))
        reaches = [
            r for each in allocations for h in each.holds for r in self._inventory.affected_by(h.device)
        ]
        return all(len(list(islice(nodes_within(each, self.state), 2))) < 2 for each in reaches)

    def shortfall(self, tasks: Sequence[Task]) -> Shortfall | None:
        queue = tasks[0].queue
        if not quotas.room(queue):
            return None
        need: Resources = {}
        requested: Resources = {}
        for record, placed in {r: task.node for task in tasks for r in self._claims(task.pod)}.items():
            certain = record.ask.certain if isinstance(record.ask, Ask) else {}
            charges = dict(record.allocation.charges) if record.allocation else certain
            if not self._quotas.pays_for(queue, record):
                add(requested, certain)
                need |= {name: need.get(name, 0) + amount for name, amount in charges.items()}
            elif placed:
                need = dict.fromkeys(charges, 0) | need  # The queue's sums include it already.
        return quotas.shortfall(queue, need, requested)

    def charges(self, task: Task, resource: str) -> bool:
        allocations = filter(None, (share.record.allocation for share in task.grants[self].shares))
        return any(resource in dict(each.charges) for each in allocations)

    def leftovers(self, task: Task) -> Iterator[Write]:
        waiting = task.gang.waiting.keys() if task.gang else set()
        for record in self._claims(task.pod):
            unused = not record.users[When.NOW] and record.reserved_for <= waiting
            if record.stored and record.ours_to_free and unused:
                yield record.release()

    def _cannot_join(self, record: Record, when: When) -> bool:
        """Whether another pod's choice, made of devices that were not free yet, is of no use `when`.

        Pods that hold room keep such a choice alive for each other, so it is judged anew each time.
        """
        choice, pools = record.choice, self._inventory.pools
        if record.stored or not choice or choice.firm:
            return False
        if choice.ask is not record.ask or any(pools.get(d.pool.id) is not d.pool for d in choice.devices):
            return True  # They let go of it in turn, and the last chooses again.
        return any(map(self._use[when].is_overbooked, choice.devices))

    def _revives_beside_others(self, task: Task, record: Record, when: When) -> bool:
        """An ending claim's devices look free, so the pod's other claims could be given the same ones."""
        ending = record.stored is not None and record.counted[when] is None
        return ending and not all(each.stored for each in self._claims(task.pod))

    def _observe_claim(self, claim: ResourceClaim, deleted: bool) -> None:
        key = claim.metadata.key
        record = self._records[key] = self._records.get(key) or Record(claim)
        if not deleted and record.only_gains_finalizer(claim):  # The first write of each bind.
            record.claim = claim
            return
        before, consumers = dict(record.counted), record.reserved_for
        record.update(claim)
        if deleted:
            record.deleted = True
            del self._records[key]
        self._recount(record)
        freed = any(old and old != record.counted[when] for when, old in before.items())
        if freed or (consumers and record.reserved_for - consumers and self._is_awaited(record)):
            self.ease()
        self.state.ledgers.reread((self, *key))

    def _is_awaited(self, record: Record) -> bool:
        """Whether room is held with its devices, by pods that took the claim to be ending."""
        devices = (
            self._inventory.device(hold.device) for hold in (record.stored.holds if record.stored else ())
        )
        return any(map(self._use[When.SOON].is_overbooked, filter(None, devices)))

    def _recount(self, record: Record) -> None:
        for when, use in self._use.items():
            if (new := record.holding(when)) != (old := record.counted[when]):
                record.counted[when] = new
                for allocation, sign in ((old, -1), (new, 1)):
                    if allocation:
                        self._count(use, allocation, sign)

    def _count(self, use: Use, allocation: Allocation, sign: int) -> None:
        for device, consumed in allocation.holds:
            tally(use.whole if consumed is None else use.shares, [device], sign)
            for name, amount in consumed or ():
                tally(use.consumed, [(device, name)], sign * amount)
        for reach in {each for hold in allocation.holds for each in self._inventory.affected_by(hold.device)}:
            self.touch(nodes_within(reach, self.state))

    def _claims(self, pod: Pod) -> list[Record]:
        found = [self._records.get((pod.metadata.namespace, name or "")) for name in claim_names(pod)]
        return [record for record in found if record]

    def _problem(self, pod: Pod, name: str | None, record: Record | None, templated: bool) -> str:
        if name is None:
            return "a resourceclaim has not been made from its template yet"
        if record is None:
            return f'resourceclaim "{name}" not found'
        metadata, spec = record.claim.metadata, record.claim.spec.devices
        if metadata.deletion_timestamp:
            return f'resourceclaim "{name}" is being deleted'
        if templated and not (metadata.controller and metadata.controller.uid == pod.metadata.uid):
            return f'resourceclaim "{name}" was not made for this pod'
        if record.ask is None:
            try:
                key = msgspec.msgpack.encode(spec)
                record.ask = self._asks[key] = self._asks.get(key) or Ask(spec, self._classes)
            except ValueError as error:
                record.ask = str(error)
        return (
            f'resourceclaim "{name}": {record.ask}'
            if isinstance(record.ask, str) and not record.stored
            else ""
        )

    def _grant(self, task: Task, records: list[Record], choices: dict[Record, Choice]) -> Grant:
        shares = []
        for record in records:
            choice = choices.get(record) or (None if record.stored else record.choice)
            shares.append(
                Share(record, choice, record.stored.charges if record.stored and not choice else ())
            )
        gang = task.gang
        return Grant(tuple(shares), (gang.queue, gang.namespace) if gang and gang.queue else None)

    def _quota(self, task: Task, asks: list[Ask]) -> Resources:
        """The limits that the choice of devices could pass, though what the claims ask for does not."""
        if not (task.gang and task.gang.queue and (room := quotas.room(task.gang.queue))):
            return {}
        most, open_ended = sum(ask.most for ask in asks), any(ask.open_ended for ask in asks)
        tight = {}
        for name, left in room.items():
            capacity = name.partition(f".{CLASS_QUOTA}")[0]
            each = -(-self._inventory.largest.get(capacity, 0) // UNIT) if capacity != name else open_ended
            if each and left < most * each:
                tight[name] = left
        return tight

    def _offers(self, shelves: list[Shelf], option: Option) -> list[Offer]:
        found: list[Offer] = []
        for pool, devices, known in shelves:
            if option not in known:
                if len(known) >= _OFFERS_PER_SHELF:
                    known.clear()
                known[option] = option.offers(devices, self._rules, self.pace)
            if not pool.problem:
                found += known[option]
            elif known[option] and (option.count is None or len(shelves) == 1):
                raise SelectorError(f"the pool of driver {pool.id[0]} {pool.problem}")
        return found


def claim_names(pod: Pod) -> dict[str | None, bool]:
    """With whether each comes from a template. None stands for those that have not been made yet."""
    names: dict[str | None, bool] = {}
    made = {each.name: each.resource_claim_name for each in pod.status.resource_claim_statuses}
    for each in pod.spec.resource_claims:
        if each.resource_claim_name:
            names[each.resource_claim_name] = False
        elif made.get(each.name) != "":  # Which says that it needs none after all.
            names[made.get(each.name)] = True
    return names


def _asks(records: list[Record]) -> list[Ask]:
    return [record.ask for record in records if isinstance(record.ask, Ask)]
