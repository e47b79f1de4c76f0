"""JobTemplate and JobFlow (`flow.volcano.sh/v1alpha1`): jobs that start when others have completed."""

from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal

from msgspec import Meta, field

from volcano_core.objects.jobs import JobSpec, TaskState
from volcano_core.objects.meta import Count, Manifest, Object, ShortText, Wire

# On a flow's jobs, as label and as annotation. The value is `<namespace>.<name>`.
CREATED_BY_TEMPLATE = "volcano.sh/createdByJobTemplate"
CREATED_BY_FLOW = "volcano.sh/createdByJobFlow"

_Port = Annotated[int, Meta(ge=0, le=65535)]


class JobTemplateStatus(Wire):
    job_depends_on_list: list[str] = []  # The jobs made from the template.


class JobTemplate(Object):
    spec: JobSpec = field(default_factory=JobSpec)
    status: JobTemplateStatus = field(default_factory=JobTemplateStatus)


class FlowPhase(StrEnum):
    PENDING = "Pending"
    RUNNING = "Running"
    SUCCEED = "Succeed"
    FAILED = "Failed"
    TERMINATING = "Terminating"


class HttpHeader(Wire):
    name: str
    value: str


class HttpGet(Wire):
    task_name: ShortText = ""
    path: str = ""
    port: _Port = 0
    http_header: HttpHeader | None = None


class TcpSocket(Wire):
    port: _Port
    task_name: ShortText = ""


class TaskStatus(Wire):
    task_name: ShortText = ""
    phase: Annotated[str, Meta(max_length=63)] = ""


class Probe(Wire):
    """Stored, and warned of: it has no effect."""

    http_get_list: list[HttpGet] = []
    tcp_socket_list: list[TcpSocket] = []
    task_status_list: list[TaskStatus] = []


class StepDependencies(Wire):
    targets: list[str] = []
    probe: Probe | None = None


class StepPatch(Wire):
    job_spec: Manifest = {}  # Untyped, so that the API server gives it no defaults.


class Step(Wire):
    name: Annotated[str, Meta(min_length=1)]  # Also that of its JobTemplate.
    depends_on: StepDependencies | None = None
    patch: StepPatch | None = None

    @property
    def targets(self) -> list[str]:
        return self.depends_on.targets if self.depends_on else []


class JobFlowSpec(Wire):
    flows: list[Step] = []
    job_retain_policy: Literal["retain", "delete"] | None = None

    @property
    def steps(self) -> dict[str, Step]:
        """Of two entries with one name, the later counts."""
        return {step.name: step for step in self.flows}


class PhaseSpan(Wire):
    state: str = ""
    start_timestamp: datetime | None = None
    end_timestamp: datetime | None = None


class StepStatus(Wire):
    name: str = ""  # The job's.
    state: str = ""
    start_timestamp: datetime | None = None
    end_timestamp: datetime | None = None
    restart_count: Count = 0
    running_histories: list[PhaseSpan] = []


class StepCondition(Wire):
    phase: str = ""
    create_time: datetime | None = None
    running_duration: str = ""
    task_status_count: dict[str, TaskState] = {}


class FlowState(Wire):
    phase: Annotated[str, Meta(extra_json_schema={"enum": [phase.value for phase in FlowPhase]})] = ""


class JobFlowStatus(Wire):
    state: FlowState = field(default_factory=FlowState)
    pending_jobs: list[str] = []
    running_jobs: list[str] = []
    failed_jobs: list[str] = []
    completed_jobs: list[str] = []
    terminated_jobs: list[str] = []
    un_know_jobs: list[str] = []
    job_status_list: list[StepStatus] = []
    conditions: dict[str, StepCondition] = {}


class JobFlow(Object):
    spec: JobFlowSpec = field(default_factory=JobFlowSpec)
    status: JobFlowStatus = field(default_factory=JobFlowStatus)

    def job_name(self, step: str) -> str:
        return f"{self.metadata.name}-{step}"
