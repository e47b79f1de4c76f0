"""Runs the benchmarks and prints their tables. Exits with 1 if a contender failed or placed a pod wrongly."""

import argparse
import os
import platform
import sys
from pathlib import Path

import psutil

from benchmarks.contenders import UPSTREAM_PROGRAMS, Contender
from benchmarks.trial import Run
from benchmarks.workloads import (
    agent_pods,
    backlog,
    binding,
    cards,
    cold_start,
    console,
    deciding,
    deep_queue,
    discovery,
    dra,
    eviction,
    fabric,
    failover,
    foresight,
    interfaces,
    jobs,
    large_job,
    previews,
    soak,
    submissions,
    tree,
    webhooks,
    width,
)

BENCHMARKS = {
    "gangs": binding.gangs,
    "shapes": binding.shapes,
    "relations": width.relations,
    "huge-gang": width.huge_gang,
    "tenants": width.tenants,
    "churn": width.churn,
    "agent-pods": agent_pods.fast_path,
    "jobs": jobs.burst,
    "webhooks": webhooks.overhead,
    "submissions": submissions.throughput,
    "backlog": backlog.latency,
    "previews": previews.previews,
    "tree": tree.against_flat,
    "victims": eviction.victims,
    "claims": deciding.eviction,
    "fabric": fabric.placement,
    "large-job": large_job.start,
    "foresight": foresight.waits,
    "pod-events": deciding.pod_events,
    "discovery": discovery.from_labels,
    "dra": dra.claims,
    "vgpus": cards.binding,
    "fragmentation": cards.fragmentation,
    "console": console.console,
    "interfaces": interfaces.each_action,
    "cold-start": cold_start.first_bind,
    "deep-queue": deep_queue.depths,
    "failover": failover.handovers,
    "soak": soak.steady,
}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    add = parser.add_argument
    add("--only", nargs="+", choices=BENCHMARKS, default=list(BENCHMARKS), help="default: all")
    add("--contenders", nargs="+", type=Contender, choices=list(Contender), help="default: all")
    add("--upstream", type=Path, metavar="DIR", help=f"holds {' and '.join(UPSTREAM_PROGRAMS)}")
    add("--scale", type=float, default=1, help="multiplies every size, from 0.01 to 10 (default: 1)")
    add("--backlog", type=int, default=5_000, metavar="JOBS", help="jobs that cannot run (default: 5000)")
    add("--timeout", type=float, default=600, metavar="SECONDS", help="for each wait (default: 600)")
    arguments = parser.parse_args()
    if not 0.01 <= arguments.scale <= 10:
        parser.error("--scale must be from 0.01 to 10")
    if not 1 <= arguments.backlog <= 500_000:
        parser.error("--backlog must be from 1 to 500000")
    if arguments.timeout <= 0:
        parser.error("--timeout must be above 0")
    if arguments.upstream:
        arguments.upstream = arguments.upstream.expanduser().absolute()
        for name in UPSTREAM_PROGRAMS:
            if not os.access(arguments.upstream / name, os.X_OK):
                parser.error(f"--upstream: {arguments.upstream / name} is not a program")
    elif arguments.contenders is None:
        arguments.contenders = [contender for contender in Contender if contender is not Contender.UPSTREAM]
    elif Contender.UPSTREAM in arguments.contenders:
        parser.error("the contender upstream needs --upstream DIR")
    return arguments


def main() -> int:
    arguments = _arguments()
    contenders = arguments.contenders or list(Contender)
    run = Run(contenders, arguments.upstream, arguments.scale, arguments.backlog, arguments.timeout)
    print(
        f"{os.cpu_count()} cores, {psutil.virtual_memory().total >> 30} GiB, {platform.system()} "
        f"{platform.machine()}, Python {platform.python_version()}; "
        f"{psutil.cpu_percent(interval=0.5):.0f}% busy before the run."
    )
    if run.scale != 1:
        print(f"Sizes are scaled by {run.scale:g}, but the targets are meant for full size.")
    for name in arguments.only:
        known = len(run.failures)
        print(f"\n{BENCHMARKS[name](run)}\n", flush=True)
        for failure in run.failures[known:]:
            print(f"FAILED {failure}\n", flush=True)
    return 1 if run.failures else 0


if __name__ == "__main__":
    sys.exit(main())
