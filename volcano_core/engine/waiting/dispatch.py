"""Keeps each gang where it belongs: due a turn, asleep after a refusal, or with nothing to ask."""

from collections.abc import Iterable
from functools import cache, partial
from weakref import WeakKeyDictionary

from volcano_core.engine.config.configuration import Action
from volcano_core.engine.config.policies import Policies
from volcano_core.engine.config.policy import Policy
from volcano_core.engine.model.gangs import Gang, Template
from volcano_core.engine.model.nodes import NodeState, When
from volcano_core.engine.model.shapes import UNRELATED, Shape
from volcano_core.engine.model.state import News, State
from volcano_core.engine.placing.minimums import hopeless
from volcano_core.engine.placing.ranking import Ranker
from volcano_core.engine.waiting.agenda import Agenda, next_action
from volcano_core.engine.waiting.rejections import Advanced, Change, Eased, Refusal
from volcano_core.engine.waiting.waitlists import Waitlist, Waitlists
from volcano_core.quota.tree import QuotaQueue

_FEW_NODES = 64  # With more changed than this, waking a gang is cheaper than checking each.


class Dispatch:
    def __init__(self, state: State, policies: Policies) -> None:
        self._state = state
        self._policies = policies
        self.rankers: dict[Policy, Ranker] = {}
        self.waitlists = Waitlists(state)
        self._terms: WeakKeyDictionary[QuotaQueue, tuple[object, object]] = WeakKeyDictionary()
        self.agendas = {
            action: Agenda(state, policies, admitting=action is Action.ENQUEUE)
            for action in (Action.ENQUEUE, Action.ALLOCATE, Action.BACKFILL)
        }

    def ranker(self, queue: QuotaQueue) -> Ranker:
        policy = self._policies.of(queue)
        if policy not in self.rankers:
            self.rankers[policy] = Ranker(self._state, policy)
        return self.rankers[policy]

    def refusal(self, gang: Gang) -> Refusal | None:
        """The freshest answer: that of its line's head, if that has been tried since."""
        waitlist = self.waitlists.of.get(gang)
        return waitlist.refusal if waitlist else gang.refusal

    def file(self, gang: Gang) -> None:
        """Makes the gang due a turn, if it has anything to ask for."""
        self.waitlists.discard(gang)
        for agenda in self.agendas.values():
            agenda.discard(gang)
        queue, action = gang.queue, next_action(gang)
        if gang.hopeless:
            self.judge(gang)
        if queue and action:
            self.agendas[action].add(gang, queue)
        else:
            gang.refusal = gang.reported = None
            self._state.give_up_held(gang)
            self._send_followers(gang)
        if queue and queue.defined.spec.dequeue_strategy == "fifo" and gang.refusal is None:
            self._state.news.signals.add(Advanced(queue))

    def reconsider(self, queue: QuotaQueue) -> None:
        """After an edit to a queue or the configuration. Where the lines hold, their heads will do."""
        state, gangs = self._state, self._state.gangs_in.get(queue, ())
        policy, terms = self._policies.of(queue), self._policies.terms(queue)
        old_terms, old_order = self._terms.get(queue, (None, None))
        self._terms[queue] = terms, policy.order_terms
        lines = self.waitlists.in_queue.get(queue, ()) if old_terms == terms else ()
        for waitlist in lines if old_order != policy.order_terms else ():
            waitlist.reorder(policy.job_key)
        for gang in gangs:
            if not lines or gang not in self.waitlists.of:
                state.stir(gang)
        for gang in self.waitlists.wake_lines(lines):
            state.stir(gang)

    def settle(self, gang: Gang, queue: QuotaQueue, refusal: Refusal | None) -> None:
        """After a turn."""
        if gang.refusal and not gang.refusal.in_line and queue.defined.spec.dequeue_strategy == "fifo":
            self._state.news.signals.add(Advanced(queue))  # Even if refused again, it may no longer be first.
        gang.refusal = refusal
        if refusal:
            self.waitlists.sleep(gang, queue, refusal, self._policies.of(queue).job_key(gang))
            if self._state.reservations or self._state.maintenance:
                self._send_shorter(gang, self._policies.of(queue), refusal)
        else:
            gang.reported = None
            self.file(gang)
        self._send_followers(gang)

    def judge(self, gang: Gang) -> None:
        """Works out whether the nodes could ever hold the gang. If not, it keeps no quota from others."""
        state, queue = self._state, gang.queue
        pods: Iterable[Template] = state.templates.get(gang.key, ())
        needed = max(self._policies.of(queue).missing(gang), 1) if queue else 1
        if len(gang.waiting) >= needed:
            pods = (Template(task.role, task.shape, 1) for task in gang.waiting.values())
        elif gang.key not in state.templates and gang.missing:
            return  # Its pods are still to come.
        was = gang.hopeless
        gang.hopeless = bool(queue and pods) and hopeless(
            gang, pods, needed, cache(partial(self.capacity, gang))
        )
        if gang.hopeless != was:
            state.book(gang)
            state.news.changed[gang] = None
            state.quota.demand_changed()

    def wake(self, news: News) -> None:
        eased = {signal for signal in news.signals if isinstance(signal, Eased)}
        others = news.signals - eased
        if news.accounts:
            others.add(Change.USE)
        woken = self.waitlists.wake(others | {Change.ANY_ROOM} if news.freed else others)
        if eased:
            self._state.quota.demand_changed()
            woken += self.waitlists.wake_helped(eased, partial(_is_eased, eased))
        if news.freed:
            woken += self.waitlists.wake_helped([Change.ROOM], partial(self._has_room, news.freed))
        if news.nodes:
            woken += self.waitlists.wake_helped([Change.NODES], partial(self._could_hold, news.nodes))
        for gang in woken:
            self.file(gang)

    def capacity(self, gang: Gang, shape: Shape) -> int:
        """How many such pods of the gang the empty cluster could hold."""
        assert gang.queue
        ranker, siting = self.ranker(gang.queue), self._policies.of(gang.queue).siting
        if gang.site and siting.terms(gang.site).binding:
            return siting.most_in_one_domain(gang, ranker.slots(shape, gang.queue, None))
        return ranker.capacity(shape, gang.queue)

    def _send_followers(self, gang: Gang) -> None:
        for follower in self.waitlists.followers(gang):
            self.file(follower)

    def _send_shorter(self, gang: Gang, policy: Policy, refusal: Refusal) -> None:
        """Room that is set aside may take a gang behind this one, which ends sooner."""
        refusing = {rejection.plugin for rejection in refusal.rejections}
        keepers = [
            each for each in (policy.reservations, policy.maintenance) if each and each.name in refusing
        ]
        longest = max((each.longest_welcome(gang) for each in keepers), default=0)
        if shorter := self.waitlists.wake_shorter(gang, longest):
            self.file(shorter)

    def _has_room(self, nodes: set[NodeState], waitlist: Waitlist) -> bool:
        shapes, ranker = waitlist.refusal.shapes, self.ranker(waitlist.queue)
        if waitlist.line[0].hopeless:
            return False
        return (
            not shapes
            or len(nodes) > _FEW_NODES
            or any(
                node.row >= 0
                and node.has_room(shape.request, When.SOON)
                and ranker.eligible(shape, waitlist.queue)[node.row]
                for shape in shapes
                for node in nodes
            )
        )

    def _could_hold(self, nodes: set[NodeState], waitlist: Waitlist) -> bool:
        shapes = waitlist.refusal.shapes
        # Any node can complete or end a topology domain, and the loss of one can make a gang hopeless.
        if not shapes or len(nodes) > _FEW_NODES or any(shape.relations is not UNRELATED for shape in shapes):
            return True
        return any(
            all(node.allocatable.get(name, 0) >= amount for name, amount in shape.request.items())
            for shape in shapes
            for node in nodes
        )


def _is_eased(signals: set[Eased], waitlist: Waitlist) -> bool:
    concerned = [each for each in waitlist.refusal.rejections if not signals.isdisjoint(each.wakes)]
    return not concerned or not all(each.persists and each.persists() for each in concerned)
