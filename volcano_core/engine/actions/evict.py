"""The actions that evict: each tries one entitlement with the one victim search."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext

from volcano_core.engine.actions.claims import Claim
from volcano_core.engine.actions.entitlements import ByPriority, ByQuota, Entitlement, update_holdings
from volcano_core.engine.actions.victims import VictimSearch
from volcano_core.engine.config.configuration import PREEMPTING, Action
from volcano_core.engine.config.policies import Policies
from volcano_core.engine.config.policy import Policy
from volcano_core.engine.decisions import EvictPod
from volcano_core.engine.extender import consent
from volcano_core.engine.model.gangs import Gang, Task, charges
from volcano_core.engine.model.state import State
from volcano_core.engine.placing.placement import Placer
from volcano_core.engine.plugins.protection import DisruptionBudgets
from volcano_core.engine.topology.eviction import DomainVictimSearch
from volcano_core.engine.topology.placer import DomainPlacer
from volcano_core.engine.waiting.rejections import Change, Eased, Rejection
from volcano_core.objects.quantities import GPU, GPU_MODEL_PREFIX, PODS, Resources
from volcano_core.quota.tree import QuotaQueue

_NEARLY_FULL = 0.8
_RETURN_SECONDS = 5.0  # For an evicted pod's successor to appear.
_NO_VICTIMS = Rejection("evict", "", (Change.VICTIMS, Change.QUOTAS))


def make_room(
    state: State, policies: Policies, placer: Placer, gang: Gang, tasks: Sequence[Task]
) -> tuple[list[EvictPod], list[Rejection]]:
    """Evicts only if room can then be held for all the tasks. Otherwise says what might change that."""
    queue = tasks[0].queue
    policy = policies.of(queue)
    actions = _actions(state, policy, gang)
    if not actions or any(task.pod.spec.preemption_policy == "Never" for task in tasks):
        return [], []
    if policies.stands_in(queue) or yielding(state, gang, tasks):
        return [], []
    bars = [bar for each in policy.preemption_limits if (bar := each.bars_preemption(gang, tasks))]
    if bars and not (actions := [action for action in actions if action not in PREEMPTING]):
        return [], bars
    if answer := state.retries.standing_answer(gang, state.now):
        return [], answer
    vetoes: dict[str, Rejection] = {}
    unentitled: list[Resources] = []
    failed: list[tuple[Action, VictimSearch]] = []
    searching = DomainVictimSearch if isinstance(placer, DomainPlacer) else VictimSearch
    desk, start = state.extender, placer.transaction.mark()
    spared = consent.spared(desk, gang) if desk else None
    for action, past_budgets in _attempts(state, actions, vetoes):
        for gpu_model, need in _needs(state, tasks):
            if action not in PREEMPTING and not state.quota.may_claim(queue, need):
                unentitled.append(need)
                continue
            update_holdings(state, policies)
            entitlement: Entitlement = (
                ByPriority(state, policy, gang, queue, need)
                if action in PREEMPTING
                else ByQuota(state, policies, queue, need, past_budgets)
            )
            claim = Claim(state, policy, placer, gang, tasks, gpu_model)
            protected, budgeted = state.retries.protected[action in PREEMPTING], set()
            if past_budgets:
                met = (protected, *(earlier.protected for _, earlier in failed))
                budgeted = {task for each in met for task, veto in each.items() if _is_budget(veto)}
                protected = {task: veto for task, veto in protected.items() if task not in budgeted}
            search = searching(
                state, policies, placer, claim, entitlement, policy.whole_gangs[action], budgeted
            )
            with policy.quota.any_gpu_model() if gpu_model and policy.quota else nullcontext():
                victims = search.run(protected | spared if spared else protected)
            if (
                victims
                and desk
                and (wait := consent.to_evict(desk, placer.ranker, gang, tasks, victims, action))
            ):
                placer.transaction.undo(start)
                return [], [wait]
            if victims:
                if action not in PREEMPTING:
                    gang.victims += [task.uid for task in victims]
                    gang.yields_to = tuple({*gang.yields_to, *(task.queue for task in victims)})
                    for task in tasks:
                        task.reclaimed_for = True
                return [
                    EvictPod(task.pod, task.gang.metadata, action, entitlement.why(task.gang))
                    for task in victims
                    if task.gang
                ], []
            vetoes |= search.vetoes
            failed.append((action, search))
    rejections = _until_entitled(state, queue, unentitled)
    for action, search in failed:
        state.retries.protected[action in PREEMPTING] |= search.protected
    if failed:
        rejections += [*vetoes.values(), _NO_VICTIMS]
        state.retries.fail(gang, rejections, sum(search.effort for _, search in failed), state.now)
    return [], rejections


def yielding(state: State, gang: Gang, tasks: Sequence[Task]) -> Rejection | None:
    """A gang's end can free more than was claimed. If the claimant borrowed that, it could lose it again."""
    if not gang.victims and state.now >= gang.yields_until:
        gang.yields_to = ()
        return None
    if gang.victims:
        gang.victims = [uid for uid in gang.victims if uid in state.leaving]
        gang.yields_until = state.now + _RETURN_SECONDS
    if gang.missing or all(task.reclaimed_for for task in tasks):
        return None
    quota, queue = state.quota, tasks[0].queue
    for _, need in _needs(state, tasks):
        if quota.may_claim(queue, need) and all(quota.reaches(queue, need, each) for each in gang.yields_to):
            return None
    reason = "it has just taken room back, and borrows more only after the jobs that it evicted"
    return Rejection("evict", reason, (Change.ANY_ROOM,), until=None if gang.victims else gang.yields_until)


def prepare(state: State, policies: Policies) -> None:
    """Where a claim is to be expected, keeps the first one from having to read every running pod and node."""
    if state.holdings.outdated and state.share_of_cluster(state.used) > _NEARLY_FULL:
        entitles = state.tree.root.promised or state.quota.entitling(state.tree.root)
        if any(each.preempts or (each.reclaims and entitles) for each in policies.named.values()):
            update_holdings(state, policies)
            for resource in (*state.table.divisible, PODS):
                state.table.column(resource)


def _until_entitled(state: State, queue: QuotaQueue, needs: list[Resources]) -> list[Rejection]:
    wakes = {Eased(each, name) for each in state.quota.entitling(queue) for need in needs for name in need}

    def persists() -> bool:
        return not any(state.quota.may_claim(queue, need) for need in needs)

    return [Rejection("evict", "", (*wakes, Change.QUOTAS), persists=persists)] if wakes else []


def _actions(state: State, policy: Policy, gang: Gang) -> list[Action]:
    essential = bool(policy.missing(gang)) or not policy.gangs
    may_reclaim = policy.reclaims and (essential or state.quota.reclaims_for_surplus)
    return [action for action in policy.evicting if (essential if action in PREEMPTING else may_reclaim)]


def _attempts(
    state: State, actions: list[Action], vetoes: dict[str, Rejection]
) -> Iterator[tuple[Action, bool]]:
    """Any tenant can write a disruption budget, so as a last resort a reclaim goes past those it has met."""
    yield from ((action, False) for action in actions)
    if state.quota.outranks_budgets and any(map(_is_budget, vetoes.values())):
        yield from ((action, True) for action in actions if action not in PREEMPTING)


def _is_budget(veto: Rejection) -> bool:
    return veto.plugin == DisruptionBudgets.name


def _needs(state: State, tasks: Sequence[Task]) -> Iterator[tuple[str, Resources]]:
    """Where quotas name GPU models, a claim is to the GPUs of one model; only then to any."""
    need = charges(tasks)
    if state.tree.gpu_models and GPU in need:
        for model in sorted(name for name in state.table.total if name.startswith(GPU_MODEL_PREFIX)):
            yield model, need | {model: need[GPU]}
    yield "", need
