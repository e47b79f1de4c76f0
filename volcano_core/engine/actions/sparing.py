"""What a gang can lose and still go on."""

from volcano_core.engine.config.policies import Policies
from volcano_core.engine.model.gangs import STAYING, Task


class Sparing:
    def __init__(self, policies: Policies) -> None:
        self._policies = policies

    def can_spare(self, task: Task, taken: list[Task]) -> bool:
        """Whether its gang and subgroup go on without it, and without those pods that are `taken`."""
        subgroups = task.gang and task.gang.subgroups
        return self._gang_can_spare(task, taken) and (not subgroups or subgroups.can_spare(task, taken))

    def spare_part(self, task: Task) -> list[Task]:
        """The least that can go with it while its gang goes on: itself, or its subgroup. Else nothing."""
        if self.can_spare(task, []):
            return [task]
        if not (task.gang and task.gang.subgroups):
            return []
        staying = (each for each in task.gang.tasks.values() if each.status in STAYING)
        part = task.gang.subgroups.dispensable(task, staying)
        return part if part and self._gang_can_spare(part[0], part[1:]) else []

    def _gang_can_spare(self, task: Task, taken: list[Task]) -> bool:
        gang = task.gang
        assert gang and gang.queue
        surplus = self._policies.of(gang.queue).surplus(gang)
        if surplus <= len(taken):
            return False
        if (minimum := gang.role_minimums.get(task.role)) and surplus < gang.count(STAYING):
            return gang.ready_by_role[task.role] - sum(each.role == task.role for each in taken) > minimum
        return True
