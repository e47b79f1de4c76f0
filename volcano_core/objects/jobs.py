"""Job (`batch.volcano.sh/v1alpha1`): tasks of replicated pods that run as one gang."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, field

from volcano_core.objects.meta import (
    Count,
    DnsLabel,
    DnsSubdomain,
    Int32,
    Manifest,
    Object,
    OwnerReference,
    PositiveCount,
    ShortText,
    Wire,
)
from volcano_core.objects.podgroups import NetworkTopology, QueueReference, StoredCount


class JobPhase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    RESTARTING = "Restarting"
    ABORTING = "Aborting"
    ABORTED = "Aborted"
    COMPLETING = "Completing"
    COMPLETED = "Completed"
    TERMINATING = "Terminating"
    TERMINATED = "Terminated"
    FAILED = "Failed"


class Action(StrEnum):
    """What a policy or a Command may ask of a job."""

    ABORT_JOB = "AbortJob"
    RESTART_JOB = "RestartJob"
    RESTART_TASK = "RestartTask"
    RESTART_POD = "RestartPod"
    RESTART_PARTITION = "RestartPartition"
    TERMINATE_JOB = "TerminateJob"
    COMPLETE_JOB = "CompleteJob"
    RESUME_JOB = "ResumeJob"


class JobEvent(StrEnum):
    """What a policy may react to."""

    ANY = "*"
    POD_PENDING = "PodPending"
    POD_FAILED = "PodFailed"
    POD_EVICTED = "PodEvicted"
    UNKNOWN = "Unknown"
    TASK_COMPLETED = "TaskCompleted"
    TASK_FAILED = "TaskFailed"
    JOB_UPDATED = "JobUpdated"


# The schema lets the internal events through, and admission refuses them.
_EVENTS = [event.value for event in JobEvent] + ["PodRunning", "OutOfSync", "CommandIssued"]
_EventName = Annotated[str, Meta(extra_json_schema={"enum": _EVENTS})]
_PhaseName = Annotated[str, Meta(extra_json_schema={"enum": [phase.value for phase in JobPhase]})]


class LifecyclePolicy(Wire):
    action: str = ""
    event: _EventName = ""
    events: list[_EventName] = []
    exit_code: Int32 | None = None
    timeout: str = ""

    @property
    def all_events(self) -> set[str]:
        return {self.event, *self.events} if self.event else set(self.events)


class DependsOn(Wire):
    name: list[str] = []
    iteration: Literal["any", "all"] = "all"


class PartitionPolicy(Wire):
    total_partitions: PositiveCount
    partition_size: PositiveCount
    min_partitions: StoredCount = 0
    network_topology: NetworkTopology | None = None


class TaskSpec(Wire):
    name: DnsLabel = ""
    replicas: Count = 0
    min_available: Count | None = None
    max_retry: Count = 0
    template: Manifest = {}
    policies: list[LifecyclePolicy] = []
    topology_policy: Literal["none", "best-effort", "restricted", "single-numa-node"] | None = None
    depends_on: DependsOn | None = None
    partition_policy: PartitionPolicy | None = None


class VolumeSpec(Wire):
    mount_path: Annotated[str, Meta(min_length=1, pattern="^[^:]+$")]
    volume_claim_name: ShortText = ""
    volume_claim: Manifest | None = None


class JobSpec(Wire):
    tasks: Annotated[list[TaskSpec], Meta(extra_json_schema={"minItems": 1})] = []
    scheduler_name: Annotated[str, Meta(max_length=63)] = ""
    queue: QueueReference = "default"
    min_available: Count = 0
    min_success: PositiveCount | None = None
    max_retry: Count = 3
    ttl_seconds_after_finished: Count | None = None
    priority_class_name: DnsSubdomain = ""
    running_estimate: str = ""
    network_topology: NetworkTopology | None = None
    plugins: dict[str, list[str] | None] = {}
    policies: list[LifecyclePolicy] = []
    volumes: list[VolumeSpec] = []


class JobState(Wire):
    phase: _PhaseName = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None


class JobCondition(Wire):
    status: str = ""
    last_transition_time: datetime | None = None


class TaskState(Wire):
    phase: dict[str, Int32] = {}


class JobStatus(Wire):
    state: JobState = field(default_factory=JobState)
    min_available: Count = 0
    pending: Count = 0
    running: Count = 0
    succeeded: Count = 0
    failed: Count = 0
    terminating: Count = 0
    unknown: Count = 0
    task_status_count: dict[str, TaskState] = {}
    version: Count = 0
    retry_count: Count = 0
    running_duration: str = ""
    controlled_resources: dict[str, str] = {}
    conditions: list[JobCondition] = []


class Job(Object):
    spec: JobSpec = field(default_factory=JobSpec)
    status: JobStatus = field(default_factory=JobStatus)

    @property
    def group_name(self) -> str:
        """The name of the job's PodGroup."""
        return f"{self.metadata.name}-{self.metadata.uid}"


class CommandTarget(OwnerReference):
    block_owner_deletion: bool = False


class Command(Object):
    """`bus.volcano.sh/v1alpha1`: a request to act on a Job or a Queue, deleted once it is taken."""

    action: str = ""
    target: CommandTarget | None = None
    reason: str = ""
    message: str = ""

    def is_for(self, subject: Object | None) -> bool:
        """Given the object that has its target's name. It does not outlive that to act on a namesake."""
        return bool(subject and self.target and self.target.uid in ("", subject.metadata.uid))
