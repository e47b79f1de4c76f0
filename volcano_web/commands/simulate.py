"""`volcano-web simulate`. It needs neither Django nor a cluster."""

import argparse
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path

import click
import msgspec

from apps.simulations.history import as_queue
from volcano_core.admission.documents import read_documents
from volcano_core.admission.errors import Invalid, convert
from volcano_core.objects.quantities import CPU, GPU, MEMORY, parse_resources
from volcano_core.objects.queues import AnyQueue, NamespaceQueue, Queue
from volcano_core.runtime.scheduler.sources import read_files
from volcano_core.simulation.replay import simulate
from volcano_core.simulation.results import Result, Spread
from volcano_core.simulation.scenarios import SCENARIOS
from volcano_core.simulation.traces import read_trace
from volcano_core.simulation.workload import Scenario, SimulationError, Workload, uniform_nodes
from volcano_web.arguments import amount_of, count_up_to

_STEPS = 1000
_MAX_NODES = 20_000
_LISTED_QUEUES = 12
_QUEUE_KINDS: dict[str, type[AnyQueue]] = {"Queue": Queue, "NamespaceQueue": NamespaceQueue}
_NODE_DEFAULTS = {"gpus": 8, "cpu": "128", "memory": "1Ti"}


def run(arguments: list[str]) -> None:
    given = _parser().parse_args(arguments)
    try:
        scenarios = [_scenario(name) for name in given.configuration or ["default", "volcano"]]
        workload = _workload(given)
        hidden = not sys.stderr.isatty()
        with click.progressbar(length=_STEPS, label="Replaying", file=sys.stderr, hidden=hidden) as bar:
            results = simulate(workload, scenarios, lambda part: bar.update(int(part * _STEPS) - bar.pos))
    except SimulationError as error:
        sys.exit(f"volcano-web simulate: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
    for result in results:
        for problem in result.configuration_problems:
            print(f"{result.scenario}: {problem}", file=sys.stderr)
    print(msgspec.json.encode(results).decode() if given.output == "json" else _table(results))


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "volcano-web simulate",
        description="Replays jobs on the scheduler's engine, and compares one or more configurations.",
    )
    add = parser.add_argument
    add("trace", type=Path, help="a CSV of jobs, or the folder or job file of the Alibaba or Helios trace")
    add(
        "-c", "--configuration", action="append", metavar="NAME|FILE",
        help=f"{', '.join(SCENARIOS)} or a file; repeatable (default: default and volcano)",
    )  # fmt: skip
    add("--queues", type=Path, metavar="FILE", help="Queue manifests, for quotas and weights")
    add("--date-order", choices=["day-first", "month-first"], help="for dates such as 01/02/2026")
    add("-o", "--output", choices=["table", "json"], default="table")
    add = parser.add_argument_group("the cluster, for a CSV of jobs").add_argument
    add("--nodes", type=count_up_to(_MAX_NODES), metavar="N", help="how many")
    add("--gpus", type=count_up_to(1024), metavar="N", help="for each node (default: 8)")
    add("--cpu", type=amount_of(CPU), metavar="AMOUNT", help="for each node (default: 128)")
    add("--memory", type=amount_of(MEMORY), metavar="AMOUNT", help="for each node (default: 1Ti)")
    return parser


def _scenario(name: str) -> Scenario:
    if name in SCENARIOS:
        return SCENARIOS[name]
    sources = read_files(Path(name))
    if sources.configuration is None:
        raise SimulationError(
            f"{name} is neither one of {', '.join(SCENARIOS)} nor a file: {sources.problem}"
        )
    return Scenario(name, sources.configuration, dict(sources.policies))


def _workload(given: argparse.Namespace) -> Workload:
    workload, remarks = read_trace(given.trace, given.date_order and given.date_order == "day-first")
    for remark in remarks:
        print(remark, file=sys.stderr)
    size = {name: value for name in ("nodes", *_NODE_DEFAULTS) if (value := getattr(given, name)) is not None}
    if workload.nodes and size:
        raise SimulationError(f"--{next(iter(size))} has no effect: this trace has its own nodes")
    if not (workload.nodes or given.nodes):
        raise SimulationError("a CSV of jobs needs --nodes, the number of nodes to run them on")
    size = _NODE_DEFAULTS | size
    allocatable = parse_resources(
        {GPU: str(size["gpus"]), CPU: str(size["cpu"]), MEMORY: str(size["memory"])}
    )
    nodes = workload.nodes or uniform_nodes(given.nodes, allocatable)
    return Workload(workload.jobs, nodes, workload.queues + (_queues(given.queues) if given.queues else []))


def _queues(file: Path) -> list[Queue]:
    try:
        documents = read_documents(file.read_bytes())
        if any(str(document.get("kind")) not in _QUEUE_KINDS for document in documents):
            raise SimulationError(f"{file}: each document must be a Queue or a NamespaceQueue")
        return [as_queue(convert(document, _QUEUE_KINDS[document["kind"]])) for document in documents]
    except (OSError, Invalid) as error:
        raise SimulationError(f"{file}: {error}") from error


def _table(results: Sequence[Result]) -> str:
    rows = [["", *(result.scenario for result in results)]]
    cells = [dict(_figures(result)) for result in results]
    labels = dict.fromkeys(label for column in sorted(cells, key=len, reverse=True) for label in column)
    rows += [[label, *(column.get(label, "-") for column in cells)] for label in labels]
    first, *widths = (max(map(len, column)) for column in zip(*rows, strict=True))
    return "\n".join("   ".join([row[0].ljust(first), *map(str.rjust, row[1:], widths)]) for row in rows)


def _figures(result: Result) -> Iterator[tuple[str, str]]:
    unit = "GPU" if result.resource == GPU else "CPU"
    yield "Jobs", f"{result.jobs:,}"
    yield "Never started", f"{result.unfinished:,}"
    for label, figure in (("mean", "mean"), ("median", "p50"), ("p99", "p99"), ("longest", "max")):
        yield f"Wait, {label}", _time(result.waits, figure)
    for size in result.by_size:
        amounts = f"{size.up_to // 2 + 1}-{size.up_to}" if size.up_to > 2 else size.up_to
        yield f"Mean wait, {amounts} {unit}{'s' * (size.up_to != 1)}", _time(size.waits, "mean")
    if len(result.by_queue) > 1:
        for queue in sorted(result.by_queue, key=lambda queue: -queue.waits.count)[:_LISTED_QUEUES]:
            yield f"Mean wait, queue {queue.name}", _time(queue.waits, "mean")
        yield "Fairness between queues", f"{result.fairness:.3f}"
    yield f"{unit}s in use", f"{result.utilisation:.1%}"
    yield "Evictions", f"{result.evictions:,}"
    yield "Estimated starts given", f"{result.estimate_errors.count} of {result.estimates_asked}"
    yield "Their median error", _time(result.estimate_errors, "p50")


def _time(spread: Spread, figure: str) -> str:
    seconds = getattr(spread, figure)
    if not spread.count:
        return "-"
    return (
        f"{seconds:.0f} s"
        if seconds < 60
        else f"{seconds / 60:.1f} min"
        if seconds < 3600
        else f"{seconds / 3600:.1f} h"
    )
