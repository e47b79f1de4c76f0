"""Decides which waiting gangs get room set aside, keeps their plans current, and limits what that costs.

A namespace has one reservation at a time. What that keeps idle while other jobs want it is the namespace's
debt, in seconds of the whole cluster, and all debts together are forgiven at `reservation.idlePercent`.
"""

import math
from dataclasses import dataclass, field
from functools import cache

from sortedcontainers import SortedSet

from volcano_core.engine.config.policies import Policies
from volcano_core.engine.model.gangs import Gang
from volcano_core.engine.model.nodes import NodeState, When
from volcano_core.engine.model.run_times import Basis
from volcano_core.engine.model.state import News, State
from volcano_core.engine.plugins.reservation import Reservations
from volcano_core.engine.reserving.planner import Planner
from volcano_core.engine.reserving.set_aside import Released, Reservation
from volcano_core.engine.timers import Timers
from volcano_core.engine.waiting.agenda import Line
from volcano_core.engine.waiting.dispatch import Dispatch
from volcano_core.engine.waiting.rejections import Change
from volcano_core.objects.podgroups import GroupPhase

_MOST = 8  # Reservations at a time: each is a filter for every placement.
_CREDIT = 2 * 3600.0  # The debt at which a reservation lapses, before what its gang's wait adds.
_CLEAN = 0.05  # The part of that below which a debt stops nothing.
_REPLAN_SECONDS = (30.0, 600.0)
_PODS_APPEAR_SECONDS = 120.0
_TURN_SECONDS = 24 * 3600.0  # How long a reservation with no end in sight keeps its place from other gangs.
_STRIDE_SECONDS = 0.1  # A pause lasts at least this long, so that each cycle does several small reviews.
_PER_REVIEW = 3e-5  # In seconds.
_NOT_ABOUT_ROOM = frozenset(
    ["queue", "podgroup", "limits", "fifo", "resourcequota", "fairshare", "gate", "extender"]
)


@dataclass(slots=True)
class _Tenant:
    overdue: Line = field(default_factory=Line)
    gangs: Line = field(default_factory=Line)  # Those of them that need several pods.
    offered: bool = False  # Enough for the first of those has just come free.
    debt: float = 0.0
    idle: float = 0.0  # The rate at which that grows.
    podless_since: float | None = None  # When its holder was first seen admitted, and short of pods.

    def add(self, gang: Gang, waiting_since: float) -> None:
        for line in (self.overdue, self.gangs) if gang.missing > 1 else (self.overdue,):
            line.add(gang, (-gang.priority, waiting_since, gang.key))

    def remove(self, gang: Gang) -> None:
        self.overdue.remove(gang)
        if gang in self.gangs:
            self.gangs.remove(gang)


class Reserver:
    def __init__(self, state: State, policies: Policies, dispatch: Dispatch) -> None:
        self._state = state
        self._policies = policies
        self._dispatch = dispatch
        self._tenants: dict[str, _Tenant] = {}  # By namespace.
        self._debtors: dict[str, _Tenant] = {}  # Those of them that hold a reservation, or have a debt.
        self._crowded_out: set[str] = set()  # They wait for one of the places.
        self._overdue_at: Timers[Gang] = Timers()
        self._reviews: Timers[str] = Timers()
        self._backlog: SortedSet[tuple[float, str]] = SortedSet()  # Reviews that are due, by seniority.
        self._planner = Planner(state, policies, dispatch)
        self._settled = -math.inf
        self._plugin: Reservations | None = None

    @property
    def due(self) -> float:
        planning = -math.inf if self._backlog else min(self._overdue_at.next, self._reviews.next)
        planning = max(planning, self._planner.resumes + _STRIDE_SECONDS)
        return min(planning, self._state.maintenance.next_end(self._state.table, self._settled))

    def follow(self, news: News) -> None:
        """Draws the consequences of what has changed, planning nothing."""
        state = self._state
        state.run_times.note(news.changed, state.now)
        if state.maintenance.next_end(state.table, self._settled) <= state.now:
            news.signals.add(Change.MAINTENANCE)
        self._settle()
        changed = news.changed
        if self._plugin is not self._policies.base.reservations:
            self._plugin, self._overdue_at = self._policies.base.reservations, Timers()
            changed = dict.fromkeys(state.gangs.values()) | changed
        for gang in changed:
            self._note(gang, news)
        if len(news.freed) > 1:
            self._offer(news.freed)
        for namespace, reservation in state.reservations.items():
            if news.nodes or news.queues or Change.MAINTENANCE in news.signals:
                self._reviews.set(namespace, state.now)
            if news.freed or news.accounts:
                was_ready = reservation.ready
                reservation.follow(news.freed, news.changed)
                if reservation.ready and not was_ready:
                    news.stirred[reservation.gang] = None
            if news.freed or news.changed:
                wanted = self._dispatch.waitlists.awaits(Released(namespace))
                self._tenants[namespace].idle = reservation.idle if wanted else 0.0

    def review(self) -> None:
        """Makes and renews the plans that are due, as far as the pace allows."""
        state, now = self._state, self._state.now
        if now < self.due:
            return
        for gang in self._overdue_at.due(now):
            tenant = self._tenants.setdefault(gang.namespace, _Tenant())
            tenant.add(gang, state.run_times.waiting_since(gang))
            if tenant.overdue[0] is gang:
                self._reviews.set(gang.namespace, now)
        while now >= self._planner.resumes:
            for namespace in self._reviews.due(now):
                self._backlog.add(self._seniority(namespace))
            if not self._backlog:
                break
            _, namespace = self._backlog.pop(0)
            if self._plugin and namespace in self._tenants and self._tenants[namespace].overdue:
                self._planner.spend(_PER_REVIEW)
                self._review(self._plugin, namespace)

    def _offer(self, freed: set[NodeState]) -> None:
        """Room that comes free all at once costs nothing to set aside, and is gone a moment later."""
        free = cache(lambda name: sum(node.free(name, When.SOON) for node in freed))
        # With every place taken, only a holder's namespace could keep what it is offered.
        for namespace in self._state.reservations if self._crowded_out else self._tenants:
            tenant = self._tenants[namespace]
            first = tenant.gangs and tenant.gangs[0].priority >= tenant.overdue[0].priority
            need = tenant.gangs[0].min_resources if first else None
            if need and all(free(name) >= need[name] for name in need):
                tenant.offered = True
                self._reviews.set(namespace, self._state.now)

    def _seniority(self, namespace: str) -> tuple[float, str]:
        line = self._tenants[namespace].overdue if namespace in self._tenants else None
        return self._state.run_times.waiting_since(line[0]) if line else math.inf, namespace

    def _note(self, gang: Gang, news: News) -> None:
        state, tenant = self._state, self._tenants.get(gang.namespace)
        overdue = tenant is not None and gang in tenant.overdue
        if not (self._plugin and self.wants_room(gang)):
            self._overdue_at.cancel(gang)
            if overdue:
                self._withdraw(gang, news)
        elif not overdue and gang not in self._overdue_at:
            time = state.run_times.waiting_since(gang) + self._plugin.after
            if gang.refusal or time <= state.now:
                self._overdue_at.set(gang, time)
        elif tenant and overdue and tenant.overdue.rank(gang)[0] != -gang.priority:
            tenant.remove(gang)
            tenant.add(gang, state.run_times.waiting_since(gang))
            self._reviews.set(gang.namespace, state.now)

    def wants_room(self, gang: Gang) -> bool:
        if (
            gang.placed
            or gang.hopeless
            or not (gang.group and gang.queue)
            or gang.metadata.deletion_timestamp
        ):
            return False
        if gang.phase is GroupPhase.COMPLETED or not self._policies.of(gang.queue).missing(gang):
            return False
        return not gang.refusal or _NOT_ABOUT_ROOM.isdisjoint(each.plugin for each in gang.refusal.reasons)

    def _withdraw(self, gang: Gang, news: News) -> None:
        """Takes the gang out of its namespace's line, with the reservation that it may hold."""
        tenant, held = self._tenants[gang.namespace], self._state.reservations.get(gang.namespace)
        if tenant.overdue[0] is gang or (held and held.gang is gang):
            self._reviews.set(gang.namespace, self._state.now)
        tenant.remove(gang)
        if held and held.gang is gang:
            self._release(gang.namespace, news)
        if not tenant.overdue:
            self._crowded_out.discard(gang.namespace)
            if gang.namespace not in self._debtors:
                del self._tenants[gang.namespace]

    def _release(self, namespace: str, news: News) -> None:
        del self._state.reservations[namespace]
        self._tenants[namespace].idle, self._tenants[namespace].podless_since = 0.0, None
        news.signals.add(Released(namespace))
        self._offer_place()

    def _offer_place(self) -> None:
        while self._crowded_out:
            self._reviews.set(self._crowded_out.pop(), self._state.now)

    def _settle(self) -> None:
        elapsed, self._settled = max(self._state.now - self._settled, 0), self._state.now
        if elapsed and self._debtors:
            forgiven = self._forgiveness()
            for namespace, tenant in list(self._debtors.items()):
                tenant.debt = max(tenant.debt + (tenant.idle - forgiven) * elapsed, 0.0)
                if not (tenant.debt or namespace in self._state.reservations):
                    del self._debtors[namespace]
                    if not tenant.overdue:
                        del self._tenants[namespace]

    def _forgiveness(self) -> float:
        debtors = sum(bool(tenant.debt or tenant.idle) for tenant in self._debtors.values())
        return self._plugin.idle_share / max(debtors, 1) if self._plugin else 1.0

    def _review(self, plugin: Reservations, namespace: str) -> None:
        state, tenant, now = self._state, self._tenants[namespace], self._state.now
        held, offered, tenant.offered = state.reservations.get(namespace), tenant.offered, False
        if not (held or self._has_place_for(tenant.overdue[0])):
            self._crowded_out.add(namespace)
            return
        self._crowded_out.discard(namespace)
        if offered and tenant.gangs and not (held and held.gang is tenant.gangs[0]):
            plan = self._planner.plan(tenant.gangs[0], None, [])
            if plan and plan.ready:
                self._adopt(plan, held)
                self._reviews.set(namespace, now + _REPLAN_SECONDS[0])
                return
        gang = held.gang if held and held.ready else tenant.overdue[0]
        waited = now - state.run_times.waiting_since(gang)
        own = held if held and held.gang is gang else None
        soonest, latest = _REPLAN_SECONDS
        self._reviews.set(namespace, now + soonest)
        if gang.admitted and len(gang.waiting) < gang.missing:
            # Only its own pods count now, and a group that never gets any must hold nothing.
            tenant.podless_since = (tenant.podless_since or now) if own else None
            if not (tenant.podless_since and now < tenant.podless_since + _PODS_APPEAR_SECONDS):
                self._put_off(gang, waited)
            return
        if held and tenant.debt > _CREDIT + plugin.idle_share * waited:
            self._release(namespace, state.news)
            return
        wanted = self._crowded_out or len(tenant.overdue) > 1
        if own and wanted and not own.basis and now - own.since > max(_TURN_SECONDS, waited / 2):
            self._put_off(gang, waited)
            return
        plan, coming = self._planner.best_plan(gang, own)
        if plan is None:
            self._put_off(gang, waited)
            return
        if plan.basis is not Basis.DECLARED and waited < plugin.blind_after:
            declared = [each for each in coming if each.end.basis is Basis.DECLARED]
            dated = self._planner.plan(gang, own, declared) if declared else None
            if not (own or (dated and dated.basis is Basis.DECLARED)):
                self._reviews.set(namespace, now + min(plugin.blind_after - waited, latest))
                return
            plan = dated or plan
        if own or self._affordable(tenant, plan):
            self._adopt(plan, held)
            self._reviews.set(namespace, now + min(max((plan.likely_start - now) / 8, soonest), latest))
        else:
            repaid = (tenant.debt - _CLEAN * _CREDIT) / self._forgiveness()
            self._reviews.set(namespace, now + min(max(repaid, soonest), latest))

    def _has_place_for(self, gang: Gang) -> bool:
        seniority = (self._state.run_times.waiting_since(gang), gang.key)
        return sum(each.seniority < seniority for each in self._state.reservations.values()) < _MOST

    def _affordable(self, tenant: _Tenant, plan: Reservation) -> bool:
        """Room with a declared date is mostly backfilled; other room stands idle, so its debts come first."""
        most = _CREDIT if plan.basis is Basis.DECLARED else _CLEAN * _CREDIT
        return tenant.debt <= most or plan.cost <= _CLEAN * _CREDIT

    def _put_off(self, gang: Gang, waited: float) -> None:
        self._withdraw(gang, self._state.news)
        self._overdue_at.set(gang, self._state.now + max(waited / 10, _REPLAN_SECONDS[0]))

    def _adopt(self, plan: Reservation, held: Reservation | None) -> None:
        state, namespace = self._state, plan.gang.namespace
        state.reservations[namespace], self._debtors[namespace] = plan, self._tenants[namespace]
        if held and held.gang is not plan.gang:
            self._offer_place()
        if held and (
            held.room != plan.room
            or held.horizon < plan.horizon
            or held.gang is not plan.gang
            or held.doubted - plan.doubted
            or (held.awaits_quota and not plan.awaits_quota)
        ):
            state.news.signals.add(Released(namespace))
        if not held or held.gang is not plan.gang or (plan.ready and not held.ready):
            state.stir(plan.gang)
            self._tenants[namespace].podless_since = None
        by_seniority = sorted(state.reservations.values(), key=lambda each: each.seniority)
        for place, other in enumerate(by_seniority):
            overlaps = other.seniority > plan.seniority and not other.room.keys().isdisjoint(plan.room)
            if place >= _MOST:
                self._release(other.gang.namespace, state.news)
                self._crowded_out.add(other.gang.namespace)
            elif overlaps and not (held and held.room == plan.room):
                self._reviews.set(other.gang.namespace, state.now)
