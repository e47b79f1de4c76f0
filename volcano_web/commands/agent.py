"""`volcano-web agent`. It runs on every node, so it imports neither Django nor the engine."""

import argparse
import asyncio
import signal
import sys
from contextlib import suppress
from pathlib import Path

from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.colocation.settings import AgentOptions, Feature
from volcano_core.objects.meta import DNS_SUBDOMAIN
from volcano_core.runtime.agent.host import Host
from volcano_core.runtime.agent.loop import Agent
from volcano_web.arguments import add_cluster_options, count_up_to, matching
from volcano_web.process.logs import set_up_logging

_WATCH_SECONDS = 300  # Thousands of agents each renew three watches this often.
# An empty one would select the pods that have no node.
_node_name = matching(DNS_SUBDOMAIN, "the name of a node")
# With `cpu` it would overwrite the node's own.
_resource_name = matching(rf"{DNS_SUBDOMAIN}/[-.\w]+", "like example.com/cpu")


def run(arguments: list[str]) -> None:
    given = _parser().parse_args(arguments)
    options = AgentOptions(
        given.supported_features,
        given.oversubscription_ratio,
        given.extend_resource_cpu_name,
        given.extend_resource_memory_name,
    )
    try:
        host = Host(given.cgroup_root, given.kube_cgroup_root, given.include_system_usage)
    except OSError as error:
        sys.exit(f"volcano-web agent: {error}")
    set_up_logging()
    cluster = KubernetesCluster(given.kubeconfig, watch_seconds=_WATCH_SECONDS)
    asyncio.run(_serve(cluster, Agent(cluster, host, given.node_name, options, given.sample_seconds)))


async def _serve(cluster: KubernetesCluster, agent: Agent) -> None:
    working = asyncio.create_task(agent.run())
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, working.cancel)
    try:
        with suppress(asyncio.CancelledError):
            await working
    finally:
        await cluster.close()


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        "volcano-web agent",
        description="Lends a node's idle CPU and memory to offline pods, and takes them back.",
    )
    add_cluster_options(parser, required=True)
    add, defaults = parser.add_argument, AgentOptions()
    add("--node-name", required=True, type=_node_name, metavar="NAME", help="the node that this machine is")
    add("--cgroup-root", required=True, type=Path, metavar="DIR", help="where its cgroups are mounted")
    add("--kube-cgroup-root", default="", metavar="PATH", help="the kubelet's cgroupRoot, if it has one")
    add(
        "--supported-features",
        type=_features,
        default="*",
        metavar="LIST",
        help=f"which of {','.join(Feature)} may be used; * is all, and -NAME leaves one out (default: *)",
    )
    add(
        "--oversubscription-ratio",
        type=count_up_to(100, least=1),
        default=defaults.ratio,
        metavar="N",
        help="the percentage of what is idle that is lent (default: %(default)s)",
    )
    for resource, name in defaults.batch.items():
        add(
            f"--extend-resource-{resource}-name",
            type=_resource_name,
            default=name,
            metavar="NAME",
            help="(default: %(default)s)",
        )
    add(
        "--include-system-usage",
        type=Path,
        nargs="?",
        const=Path("/proc"),
        metavar="PROC",
        help="count the whole machine's load, from /proc or this folder, and not only that of pods",
    )
    add("--sample-seconds", type=_seconds, default=10.0, metavar="N", help="between samples (default: 10)")
    return parser


def _features(text: str) -> frozenset[Feature]:
    names = {name.strip() for name in text.split(",")}
    if unknown := {name.removeprefix("-") for name in names - {"*"}} - set(Feature):
        raise argparse.ArgumentTypeError(f"{min(unknown)!r} is not one of {','.join(Feature)}")
    return frozenset(each for each in Feature if names & {"*", each} and f"-{each}" not in names)


def _seconds(text: str) -> float:
    with suppress(ValueError):
        if 0.01 <= float(text) <= 3600:
            return float(text)
    raise argparse.ArgumentTypeError("must be a number from 0.01 to 3600")
