"""Workloads from files: a CSV of jobs, and the public traces of Alibaba and Helios."""

from pathlib import Path

from volcano_core.admission.metadata import is_dns_subdomain
from volcano_core.objects.meta import ObjectMeta
from volcano_core.objects.names import GPU_MODEL
from volcano_core.objects.quantities import CPU, GPU, MEMORY, Resources, parse_quantity
from volcano_core.objects.queues import DEFAULT_QUEUE, Queue, QueueSpec
from volcano_core.simulation.sheets import MAX_BYTES, Row, Sheet, decoded, find_header
from volcano_core.simulation.workload import SimulationError, TraceJob, TraceNode, Workload

_JOB_COLUMNS = ("submitted", "duration")
_RESOURCE_COLUMNS = {"gpus": GPU, "cpu": CPU, "memory": MEMORY}
_OTHER_COLUMNS = ("name", "pods", "queue", "namespace", "priority", "estimate")
_HELIOS_COLUMNS = ("job_id", "user", "vc", "submit_s", "duration_s", "gpu_num", "node_num")
_ALIBABA_COLUMNS = ("name", "cpu_milli", "memory_mib", "num_gpu", "creation_time", "deletion_time")
_FILES_OF_JOBS = ("jobs.csv", "openb_pod_list_default.csv")
_VIRTUAL_CLUSTER = "virtual-cluster"
_MAX_PODS = 100_000
_MAX_SECONDS = 10 * 366 * 86_400


def read_trace(path: Path, day_first: bool | None = None) -> tuple[Workload, list[str]]:
    """Tells the format by its columns, and gives the workload with remarks on how it was read.

    The public traces have their nodes in a file beside the jobs. A CSV of jobs has no nodes.
    """
    if path.is_dir():
        path = next((path / name for name in _FILES_OF_JOBS if (path / name).exists()), path)
    data = _read(path)
    text = decoded(path.name, data)
    if find_header(text, _HELIOS_COLUMNS):
        return _helios(Sheet(path.name, data, _HELIOS_COLUMNS), path.with_name("virtual_clusters.csv")), []
    if find_header(text, _ALIBABA_COLUMNS):
        pods = Sheet(path.name, data, _ALIBABA_COLUMNS)
        workload = _alibaba(pods, path.with_name("openb_node_list_all_node.csv"))
        return workload, ["A pod that asks for a part of a GPU takes a whole one."]
    jobs, remarks = read_jobs(path.name, data, day_first)
    return Workload(jobs, []), remarks


def read_jobs(name: str, data: bytes, day_first: bool | None = None) -> tuple[list[TraceJob], list[str]]:
    """The jobs of a CSV, and remarks on how it was read."""
    sheet = Sheet(name, data, _JOB_COLUMNS)
    if not sheet.columns.keys() & _RESOURCE_COLUMNS:
        raise SimulationError(f"{name}: one of the columns gpus, cpu and memory is needed")
    times = sheet.times("submitted", day_first)
    first = min(times)
    jobs: list[TraceJob] = []
    for row, time in zip(sheet.rows, times, strict=True):
        if time - first > _MAX_SECONDS:
            raise row.error("submitted", "it is more than ten years after the earliest job")
        jobs.append(
            TraceJob(
                row.text("name") or f"job-{len(jobs) + 1}",
                time - first,
                _seconds(row, "duration"),
                _request(row),
                row.whole("pods", 1, least=1, most=_MAX_PODS),
                _name(row, "queue") or DEFAULT_QUEUE,
                _name(row, "namespace") or "default",
                row.whole("priority", 0, least=-(2**31)),
                _seconds(row, "estimate") if row.text("estimate") else None,
            )
        )
    known = (*_JOB_COLUMNS, *_RESOURCE_COLUMNS, *_OTHER_COLUMNS)
    return jobs, [f"The column {column} is not read." for column in sheet.columns if column not in known]


def _name(row: Row, column: str) -> str:
    if (name := row.text(column).lower()) and not is_dns_subdomain(name):
        raise row.error(column, f"{name[:50]!r} is not a name of letters, digits and hyphens")
    return name


def _seconds(row: Row, column: str) -> float:
    with row.reading(column) as text:
        if (seconds := row.sheet.seconds(text)) > _MAX_SECONDS:
            raise ValueError(f"{text!r} is more than ten years")
        return seconds


def _request(row: Row) -> Resources:
    request = {GPU: row.whole("gpus", 0)}
    for resource in filter(row.text, (CPU, MEMORY)):
        with row.reading(resource) as text:
            number = text.rstrip("numkKMGTPEi")
            unit = text.removeprefix(number) or ("Gi" if resource == MEMORY else "")
            request[resource] = parse_quantity(
                resource, f"{row.sheet.number(number.strip() or text):f}{unit}"
            )
    return {name: amount for name, amount in request.items() if amount}


def _helios(jobs: Sheet, clusters: Path) -> Workload:
    """Each virtual cluster is a queue with nodes of its own, and each user a namespace."""
    nodes, queues = [], []
    for row in Sheet(clusters.name, _read(clusters), ("vc", "nodes", "gpus")).rows:
        name, count, gpus = row.text("vc"), row.whole("nodes", least=1, most=_MAX_PODS), row.whole("gpus")
        labels = {_VIRTUAL_CLUSTER: name}
        nodes += [TraceNode(f"{name}-{index:04}", {GPU: gpus // count}, labels) for index in range(count)]
        queues.append(Queue(ObjectMeta(name=name), QueueSpec(capability={GPU: gpus})))

    def job(row: Row) -> TraceJob:
        pods = row.whole("node_num", least=1, most=_MAX_PODS)
        return TraceJob(
            row.text("job_id"),
            _seconds(row, "submit_s"),
            _seconds(row, "duration_s"),
            {GPU: -(-row.whole("gpu_num") // pods)},
            pods,
            row.text("vc"),
            row.text("user"),
            node_labels={_VIRTUAL_CLUSTER: [row.text("vc")]},
        )

    return Workload([job(row) for row in jobs.rows], nodes, queues)


def _alibaba(pods: Sheet, node_list: Path) -> Workload:
    def amounts(row: Row, gpus: str) -> Resources:
        found = {CPU: row.whole("cpu_milli"), MEMORY: row.whole("memory_mib") << 20, GPU: row.whole(gpus)}
        return {name: amount for name, amount in found.items() if amount}

    def job(row: Row) -> TraceJob:
        created = _seconds(row, "creation_time")
        started = _seconds(row, "scheduled_time") if row.text("scheduled_time") else created
        models = row.text("gpu_spec")
        return TraceJob(
            row.text("name"),
            created,
            max(_seconds(row, "deletion_time") - started, 0),
            amounts(row, "num_gpu"),
            node_labels={GPU_MODEL: models.split("|")} if models else {},
        )

    nodes = [
        TraceNode(
            row.text("sn"), amounts(row, "gpu"), {GPU_MODEL: model} if (model := row.text("model")) else {}
        )
        for row in Sheet(node_list.name, _read(node_list), ("sn", "cpu_milli", "memory_mib", "gpu")).rows
    ]
    return Workload([job(row) for row in pods.rows], nodes)


def _read(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise SimulationError(f"cannot read {path}: {error.strerror}") from error
