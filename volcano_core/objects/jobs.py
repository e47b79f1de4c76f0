"""Job (`batch.volcano.sh/v1alpha1`): tasks of replicated pods that run as one gang."""

from datetime import datetime
from enum import StrEnum
from typing import Literal

from msgspec import field

from volcano_core.objects.meta import Count, Int32, Manifest, Object, PositiveCount, Wire
from volcano_core.objects.podgroups import NetworkTopology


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


class LifecyclePolicy(Wire):
    action: str = ""
    event: str = ""
    events: list[str] = []
    exit_code: Int32 | None = None
    timeout: str = ""


class DependsOn(Wire):
    name: list[str] = []
    iteration: Literal["any", "all"] = "all"


class PartitionPolicy(Wire):
    total_partitions: PositiveCount
    partition_size: PositiveCount
    min_partitions: Count = 0
    network_topology: NetworkTopology | None = None


class TaskSpec(Wire):
    name: str = ""
    replicas: Count = 0
    min_available: Count | None = None
    max_retry: Count = 0
    template: Manifest = {}
    policies: list[LifecyclePolicy] = []
    topology_policy: str = ""
    depends_on: DependsOn | None = None
    partition_policy: PartitionPolicy | None = None


class VolumeSpec(Wire):
    mount_path: str
    volume_claim_name: str = ""
    volume_claim: Manifest | None = None


class JobSpec(Wire):
    tasks: list[TaskSpec] = []
    scheduler_name: str = ""
    queue: str = "default"
    min_available: Count = 0
    min_success: PositiveCount | None = None
    max_retry: Count = 3
    ttl_seconds_after_finished: Count | None = None
    priority_class_name: str = ""
    running_estimate: str = ""
    network_topology: NetworkTopology | None = None
    plugins: dict[str, list[str] | None] = {}
    policies: list[LifecyclePolicy] = []
    volumes: list[VolumeSpec] = []


class JobState(Wire):
    phase: str = ""
    reason: str = ""
    message: str = ""
    last_transition_time: datetime | None = None


class JobCondition(Wire):
    status: str = ""
    last_transition_time: datetime | None = None


class TaskState(Wire):
    phase: dict[str, int] = {}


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
