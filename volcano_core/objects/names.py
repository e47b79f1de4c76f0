"""Annotation and label keys that more than one component reads or writes."""

GROUP_NAME = "scheduling.k8s.io/group-name"
TASK_SPEC = "volcano.sh/task-spec"
PREEMPTABLE = "volcano.sh/preemptable"
COOLDOWN_TIME = "volcano.sh/cooldown-time"
SUBMITTER = "volcano.sh/submitter"
