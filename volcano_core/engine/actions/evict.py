"""The actions that evict: each tries one entitlement with the one victim search."""

from collections.abc import Iterator, Sequence

from volcano_core.engine.actions.entitlements import ByPriority, ByQuota, Entitlement
from volcano_core.engine.actions.victims import VictimSearch
from volcano_core.engine.configuration import PREEMPTING
from volcano_core.engine.decisions import EvictPod
from volcano_core.engine.gangs import Gang, Task, charges
from volcano_core.engine.placement import Placer
from volcano_core.engine.policies import Policies
from volcano_core.engine.rejections import Change, Eased, Rejection
from volcano_core.engine.state import State
from volcano_core.objects.quantities import GPU, GPU_MODEL_PREFIX, Resources


def make_room(
    state: State, policies: Policies, placer: Placer, gang: Gang, tasks: Sequence[Task]
) -> tuple[list[EvictPod], list[Rejection]]:
    """Evicts only if room can then be held for all the tasks. Otherwise says what might change that."""
    queue = tasks[0].queue
    policy = policies.of(queue)
    essential = bool(policy.missing(gang)) or not policy.gangs
    rejections: dict[str, Rejection] = {}
    if any(task.pod.spec.preemption_policy == "Never" for task in tasks):
        return [], []
    for action in policy.evicting:
        preempting = action in PREEMPTING
        if not (essential or (not preempting and state.quota.reclaims_for_surplus)):
            continue
        for gpu_model, need in _needs(state, tasks):
            entitlement: Entitlement
            if preempting:
                entitlement = ByPriority(state, policies, gang, queue)
            elif policy.entitles_queues and state.quota.may_claim(queue, need):
                entitlement = ByQuota(state, policies, queue, need)
            else:
                if policy.entitles_queues and state.quota.entitles(queue):
                    wakes = (Change.QUOTAS, *(Eased(each, name) for each in queue.path[:-1] for name in need))
                    rejections[""] = Rejection(action, "", wakes)
                continue
            search = VictimSearch(
                state, policy, placer, gang, tasks, entitlement, policy.whole_gangs[action], gpu_model
            )
            if victims := search.run():
                return [
                    EvictPod(task.pod, task.gang.metadata, action, entitlement.why(task.gang))
                    for task in victims
                    if task.gang
                ], []
            rejections |= {veto.reason: veto for veto in search.vetoes}
            rejections[action] = Rejection(action, "", (Change.ANY_ROOM, Change.QUOTAS))
    return [], list(rejections.values())


def _needs(state: State, tasks: Sequence[Task]) -> Iterator[tuple[str, Resources]]:
    """Where quotas name GPU models, a claim is to the GPUs of one model; only then to any."""
    need = charges(tasks)
    if state.tree.gpu_models and GPU in need:
        for model in sorted(name for name in state.table.total if name.startswith(GPU_MODEL_PREFIX)):
            yield model, charges(tasks, model)
    yield "", need
