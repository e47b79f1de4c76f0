"""What each command does. Each returns its exit code."""

import codecs
import math
import os
import shlex
import sys
import time
from argparse import Namespace
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice

from volcano_client.client import Address, Client
from volcano_client.errors import ApiError, ClientError, Unreachable
from volcano_client.replies import Explanation, Job, Result
from volcano_client.terminal import coloured, complain, print_json, print_table, say

DONE, FAILED, MISUSED, UNAVAILABLE, TIMED_OUT, INTERRUPTED, PIPE_CLOSED = 0, 1, 2, 3, 4, 130, 141
_GPU = "nvidia.com/gpu"
_SILENT_SECONDS = 5  # A job that is still Pending after these is explained.


def run(options: Namespace) -> int:
    try:
        with Client(namespace=options.namespace) as client:
            code = _COMMANDS[options.command](client, options)
        sys.stdout.flush()
    except ApiError as error:
        for problem in list(map(str, error.errors)) or [str(error)]:
            complain(f"volcano-web: {problem}")
        return _code_of(error.status)
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Python flushes it once more.
        return PIPE_CLOSED
    except (ClientError, OSError, UnicodeError) as error:
        complain(f"volcano-web: {error}")
        return (
            UNAVAILABLE
            if isinstance(error, Unreachable)
            else TIMED_OUT
            if isinstance(error, TimeoutError)
            else MISUSED
        )
    except KeyboardInterrupt:
        return INTERRUPTED
    return code


def _code_of(status: int) -> int:
    return DONE if status < 300 else FAILED if status < 500 else UNAVAILABLE


def _submit(client: Client, options: Namespace) -> int:
    key = options.key or os.urandom(16).hex()
    if options.preset:
        # One word is a script, as for ssh. Several are a program and its arguments.
        script = options.words[0] if len(options.words) == 1 else shlex.join(options.words)
        parameters = options.parameters | {"command": script, "env": dict(options.parameters.get("env", ()))}
        manifest = client.preset(options.preset, parameters)
    elif options.file == "-":
        text = sys.stdin.buffer.read()
    else:
        with open(options.file, "rb") as file:
            text = file.read()
    code = UNAVAILABLE
    try:
        if options.preset:
            results = client.submit_many([manifest], key=key, dry_run=options.dry_run)
        else:
            results = client.submit_text(text, key=key, dry_run=options.dry_run)
        code = max(_code_of(result.status) for result in results)
    except ApiError as error:
        code = _code_of(error.status)
        raise
    finally:
        if code == UNAVAILABLE and not options.dry_run:
            complain(
                f"volcano-web: jobs may have been made; to be safe, repeat with --key {shlex.quote(key)}"
            )
    _report(results, options, " (dry run)" if options.dry_run else "", quiet=options.wait)
    if options.wait:
        return max(code, _wait_for(client, [result for result in results if result.ok], options, None))
    return code


def _cancel(client: Client, options: Namespace) -> int:
    results = client.command("cancel", options.jobs)
    _report(results, options, " cancelled")
    return max(_code_of(result.status) for result in results)


def _report(results: Sequence[Result], options: Namespace, ending: str, *, quiet: bool = False) -> None:
    """With `quiet`, standard output is kept for what follows."""
    if options.output == "json" and not quiet:
        return print_json(results)
    for number, result in enumerate(results, 1):
        address = f"{result.namespace}/{result.name}" if result.namespace and result.name else f"job {number}"
        if result.ok:
            (complain if quiet else say)(f"{address}{ending}")
        if forecast := result.job and result.job.forecast:
            _print_explanation(forecast.explanation, "  ")
            if forecast.evicted_jobs:
                say(f"  Running jobs that would lose pods to this submission: {forecast.evicted_jobs}.")
        for problem in () if result.ok else list(map(str, result.errors)) or [result.message]:
            complain(f"{address}: {problem}")
        for warning in result.warnings:
            complain(f"{address}: warning: {warning}")
    return None


def _list(client: Client, options: Namespace) -> int:
    filters = {name: getattr(options, name) for name in ("queue", "submitter", "search")}
    found = client.jobs(
        page_size=min(options.limit + 1, 1000) if options.limit else 1000,
        namespace=options.namespace or os.getenv("VOLCANO_WEB_NAMESPACE"),
        phase=options.phase and options.phase.capitalize(),
        deleted=None if options.history else False,
        **filters,
    )
    jobs = list(islice(found, options.limit or None))
    if options.output == "json":
        print_json(jobs)
    elif jobs:
        print_table(
            [("NAMESPACE", "NAME", "PHASE", "QUEUE", "PODS", "GPUS", "SUBMITTER", "AGE"), *map(_row, jobs)]
        )
    else:
        complain("No jobs.")
    if next(found, None):
        complain(f"These are the newest {options.limit}; --limit 0 lists all.")
    return DONE


def _row(job: Job) -> tuple[object, ...]:
    about = job.summary
    seconds = max(0, int((datetime.now(UTC) - about.created_at).total_seconds()))
    units = (("d", 86400), ("h", 3600), ("m", 60))
    age = next((f"{seconds // size}{unit}" for unit, size in units if seconds >= 2 * size), f"{seconds}s")
    gpus = about.requested.get(_GPU, 0)
    return job.namespace, job.name, _phase(job), about.queue, about.replicas, gpus, about.submitter, age


def _phase(job: Job) -> str:
    return f"{job.phase} (deleted)" if job.summary.deleted_at else job.phase


def _get(client: Client, options: Namespace) -> int:
    job = client.get(options.job)
    if options.output == "json":
        print_json(job)
        return DONE
    about = job.summary
    times = {"Submitted": about.created_at, "Started": about.started_at, "Finished": about.finished_at}
    facts = {
        "Job": f"{job.namespace}/{job.name}",
        "Phase": _phase(job),
        "Reason": job.status.get("state", {}).get("message"),
        "Queue": about.queue,
        "Submitter": about.submitter,
        "GPUs": about.requested.get(_GPU),
        **{label: time and f"{time.astimezone():%Y-%m-%d %H:%M:%S %Z}" for label, time in times.items()},
    }
    print_table([(f"{label}:", value) for label, value in facts.items() if value])
    if job.phase == "Pending" and not job.ended:
        print()
        _print_explanation(client.explain(job))
    if pods := client.pods(job):
        print()
        rows = [(pod.name, pod.phase, pod.node, pod.restarts, pod.reason) for pod in pods]
        print_table([("POD", "PHASE", "NODE", "RESTARTS", "REASON"), *rows])
    return DONE


def _why(client: Client, options: Namespace) -> int:
    (print_json if options.output == "json" else _print_explanation)(client.explain(options.job))
    return DONE


def _print_explanation(explanation: Explanation, indent: str = "") -> None:
    summary, start = explanation.summary, explanation.estimated_start
    lines = [
        summary,
        *(f"  {r.message}" for r in explanation.reasons if r.message.lower() not in summary.lower()),
    ]
    if explanation.remedies:
        lines += ["What would help:", *(f"  {remedy}" for remedy in explanation.remedies)]
    if explanation.reservation == "holds":
        lines.append("Room is being set aside for it.")
    if explanation.position and not explanation.never_fits:
        when = f"{start.astimezone():%Y-%m-%d %H:%M %Z}" if start else "unknown"
        lines += [
            f"Number {explanation.position} among the waiting jobs of its queue.",
            f"Estimated start: {when}.",
        ]
    for line in lines:
        say(indent + line)


def _logs(client: Client, options: Namespace) -> int:
    chunks = client.logs(
        options.job, pod=options.pod, container=options.container, follow=options.follow, tail=options.tail
    )
    if sys.stdout.isatty():
        for text in codecs.iterdecode(chunks, "utf-8", "replace"):
            print(coloured(text), end="", flush=True)
    else:
        for chunk in chunks:
            sys.stdout.buffer.write(chunk)
            sys.stdout.buffer.flush()
    return DONE


def _wait(client: Client, options: Namespace) -> int:
    # Each is read first, so that a wrong name is told at once and a name used again is not confused.
    return _wait_for(client, [client.get(job) for job in options.jobs], options, options.timeout)


def _wait_for(client: Client, jobs: Sequence[Address], options: Namespace, timeout: int | None) -> int:
    deadline, ended = time.monotonic() + (math.inf if timeout is None else timeout), []
    for address in jobs:
        job = _wait_aloud(client, address, deadline)
        ended.append(job)
        if options.output != "json":
            say(f"{job.namespace}/{job.name} {_phase(job)}")
    if options.output == "json":
        print_json(ended)
    return DONE if all(job.phase == "Completed" for job in ended) else FAILED


def _wait_aloud(client: Client, address: Address, deadline: float) -> Job:
    """A job that can never start would otherwise look like a long one."""
    if deadline - time.monotonic() > _SILENT_SECONDS:
        with suppress(TimeoutError):
            return client.wait(address, _SILENT_SECONDS)
        if (job := client.get(address)).phase == "Pending":
            with suppress(ClientError):
                complain(f"{job.namespace}/{job.name} waits. {client.explain(job).summary}")
    return client.wait(address, deadline - time.monotonic())


_COMMANDS = {
    "submit": _submit,
    "list": _list,
    "get": _get,
    "why": _why,
    "logs": _logs,
    "wait": _wait,
    "cancel": _cancel,
}
