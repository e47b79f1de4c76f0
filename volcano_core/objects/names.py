"""Keys and values that more than one component reads or writes."""

GROUP_NAME = "scheduling.k8s.io/group-name"
TASK_SPEC = "volcano.sh/task-spec"
PREEMPTABLE = "volcano.sh/preemptable"
REVOCABLE_ZONE = "volcano.sh/revocable-zone"
COOLDOWN_TIME = "volcano.sh/cooldown-time"
SUBMITTER = "volcano.sh/submitter"
SIMULATED_SUBMITTER = "simulated:"  # Begins the submitter of the sandbox's examples. No user's name can.
SUBMISSION = "volcano.sh/submission"  # Lets a repeated request know the job that it made.
ALLOCATED_HYPERNODE = "volcano.sh/job-allocated-hypernode"
QUEUE_NAME = "scheduling.volcano.sh/queue-name"
QUEUE_RECORD = "volcano.sh/queue-name"  # On a pod: where it counts, should its group be deleted.
QUEUE_GATE = "scheduling.volcano.sh/queue-allocation-gate"
BUDGETS = ("volcano.sh/jdb-min-available", "volcano.sh/jdb-max-unavailable")  # The first one set counts.
CONTROL_PLANE = "node-role.kubernetes.io/control-plane"  # A node's label and taint.
GPU_MODEL = "nvidia.com/gpu.product"  # A node's label.

# A pod's DisruptionTarget condition, by which the scheduler tells the Job controller why it was evicted.
PREEMPTION = "PreemptionByScheduler"
MAX_RUN_TIME_EXCEEDED = "MaxRunTimeExceeded"
EVICTION_PREFIX = "volcano: "  # Of the message.

TRUE = frozenset(["1", "t", "T", "true", "TRUE", "True"])  # The values that Go reads as true.
