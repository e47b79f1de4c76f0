"""The options of `volcano-web up` that divide a cluster among schedulers."""

import argparse
import re
from typing import Any

from volcano_core.objects.meta import DNS_SUBDOMAIN
from volcano_core.objects.shards import AGENT_SCHEDULER, ShardMode, ShardUse
from volcano_web.arguments import config_map_key

_LONGEST_NAME = 63


def add_sharding_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("sharding and the fast path").add_argument
    modes = [mode.value for mode in ShardMode]
    add(
        "--scheduler-sharding-mode",
        choices=modes,
        default=ShardMode.NONE,
        help="keep to the nodes of a NodeShard, or prefer them (default: %(default)s)",
    )
    add(
        "--scheduler-sharding-name",
        type=_object_name,
        metavar="NAME",
        help="that NodeShard (default: volcano, or a secondary scheduler's name)",
    )
    add(
        "--agent-scheduler-name",
        type=_object_name,
        default=AGENT_SCHEDULER,
        metavar="NAME",
        help="pods that name this are placed one by one, with no PodGroup (default: %(default)s)",
    )
    add("--agent-scheduler-sharding-mode", choices=modes, help="for those pods (default: as for the others)")
    add(
        "--agent-scheduler-sharding-name",
        type=_object_name,
        default=AGENT_SCHEDULER,
        metavar="NAME",
        help="their NodeShard (default: %(default)s)",
    )
    add(
        "--secondary",
        action="store_true",
        help="a further scheduler beside the main one, with a name, a shard and a Lease of its own",
    )
    add(
        "--sharding-configmap",
        type=config_map_key,
        metavar="NS/NAME[:KEY]",
        help="makes the controllers keep the NodeShards that this ConfigMap describes",
    )


def read_sharding_options(parser: argparse.ArgumentParser, given: dict[str, Any]) -> None:
    """Replaces the names and modes in `given` with `shard` and `agent_shard`."""
    names, secondary = given["scheduler_names"], given["secondary"]
    mode, agent_mode = given.pop("scheduler_sharding_mode"), given.pop("agent_scheduler_sharding_mode")
    name = given.pop("scheduler_sharding_name") or (names[0] if secondary else "volcano")
    shard = given["shard"] = ShardUse(name, ShardMode(mode))
    agent_shard = given["agent_shard"] = ShardUse(
        given.pop("agent_scheduler_sharding_name"), ShardMode(agent_mode or mode)
    )
    if given["agent_scheduler_name"] in names:
        parser.error(
            f"--scheduler-name: the main scheduler places the pods of {given['agent_scheduler_name']}"
        )
    if shard.name == agent_shard.name:
        parser.error("--scheduler-sharding-name and --agent-scheduler-sharding-name must differ")
    if given["sharding_configmap"] and "controllers" not in given["components"]:
        parser.error("--sharding-configmap is for the controllers: add that to --components")
    if not secondary:
        return
    if given["components"] != {"scheduler"}:
        parser.error("--secondary needs --components scheduler")
    if shard.mode is ShardMode.NONE:
        parser.error(
            "--secondary needs --scheduler-sharding-mode, or two schedulers would book the same nodes"
        )
    if names != (name,) or name == "volcano" or not _is_object_name(name):
        parser.error("--secondary needs one --scheduler-name of its own, which is also the name of its shard")
    if agent_mode:
        parser.error("--agent-scheduler-sharding-mode is for the main scheduler")


def _is_object_name(text: str) -> bool:
    return len(text) <= _LONGEST_NAME and bool(re.fullmatch(DNS_SUBDOMAIN, text))


def _object_name(text: str) -> str:
    if not _is_object_name(text):
        raise argparse.ArgumentTypeError(f"must be up to {_LONGEST_NAME} small letters, digits, '-' and '.'")
    return text
