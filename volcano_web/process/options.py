"""The command line of `volcano-web up`."""

import argparse
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from volcano_core.objects.durations import parse_duration
from volcano_core.objects.installation import HOME
from volcano_core.objects.names import GPU_MODEL
from volcano_core.objects.shards import ShardUse
from volcano_web.arguments import add_cluster_options, config_map_key, count_up_to, existing_file, matching
from volcano_web.environment import setting
from volcano_web.process.sharding_options import add_sharding_options, read_sharding_options

DEFAULT_COMPONENTS = ("web", "projector", "scheduler", "controllers", "hypernode", "tasks", "beat")
COMPONENTS = (*DEFAULT_COMPONENTS, "webhooks")

_port = count_up_to(65535)
_secret = matching(r"[^/:]+/[^/:]+", "NAMESPACE/NAME")
_node_label = matching(r"[^:]+:[^:]*", "KEY:VALUE")


@dataclass(frozen=True, slots=True)
class Options:
    components: frozenset[str]
    kubeconfig: Path | None
    in_cluster: bool
    empty: bool
    host: str
    port: int
    advertise_host: str
    scheduler_conf: Path | None
    scheduler_configmap: str
    controller_configmap: str
    scheduler_names: tuple[str, ...]
    agent_scheduler_name: str
    shard: ShardUse
    agent_shard: ShardUse
    secondary: bool
    sharding_configmap: str | None
    default_queue: str
    node_selector: tuple[str, ...]
    gpu_model_label: str
    lease_seconds: int
    watchdog_seconds: int
    webhook_host: str
    webhook_port: int
    tls_cert_file: Path | None
    tls_key_file: Path | None
    tls_secret: str | None
    tls_name: str | None
    admission_conf: Path | None
    admission_configmap: str
    trusted_users: tuple[str, ...]

    @property
    def sandbox(self) -> bool:
        return not (self.kubeconfig or self.in_cluster)

    @property
    def examples(self) -> bool:
        return self.sandbox and not self.empty

    @property
    def needs_database(self) -> bool:
        return bool(self.components & {"web", "projector", "tasks"})


def parse_options(arguments: list[str]) -> Options:
    parser = argparse.ArgumentParser(
        "volcano-web up", description="Runs Volcano Web: on a sandbox, unless a real cluster is named."
    )
    cluster = add_cluster_options(parser)
    cluster.add_argument("--empty", action="store_true", help="a sandbox with nodes but no examples")
    add = parser.add_argument
    add(
        "--components",
        type=component_names,
        default=",".join(DEFAULT_COMPONENTS),
        metavar="LIST",
        help=f"which of {','.join(COMPONENTS)} to run (default: all but webhooks)",
    )
    add("--host", default="127.0.0.1", help="the address to listen on (default: %(default)s)")
    add("--port", type=_port, default=8000, metavar="N", help="0 picks a free one (default: %(default)s)")
    add(
        "--advertise-host",
        default="",
        metavar="HOST",
        help="where web processes reach this scheduler (default: --host, or this machine's address)",
    )
    configuration = parser.add_mutually_exclusive_group()
    configuration.add_argument(
        "--scheduler-conf", type=existing_file, metavar="FILE", help="scheduler configuration"
    )
    configuration.add_argument(
        "--scheduler-configmap",
        type=config_map_key,
        default=f"{HOME}/volcano-scheduler-configmap",
        metavar="NS/NAME[:KEY]",
        help="the ConfigMap that holds it (default: %(default)s)",
    )
    add(
        "--controller-configmap",
        type=config_map_key,
        default=f"{HOME}/volcano-controller-configmap",
        metavar="NS/NAME[:KEY]",
        help="the ConfigMap that configures discovery (default: %(default)s)",
    )
    add(
        "--scheduler-name",
        dest="scheduler_names",
        type=_name,
        action="append",
        metavar="NAME",
        help="schedule the pods that name this; may be repeated (default: volcano)",
    )
    add("--default-queue", type=_name, default="default", metavar="NAME", help="for work that names no queue")
    add(
        "--node-selector",
        type=_node_label,
        action="append",
        metavar="KEY:VALUE",
        help="use only the nodes that have one of these labels; may be repeated",
    )
    add(
        "--gpu-model-label",
        type=_name,
        default=GPU_MODEL,
        metavar="KEY",
        help="the node label that names the GPU model (default: %(default)s)",
    )
    add(
        "--leader-elect-lease-duration",
        dest="lease_seconds",
        type=_seconds,
        default="15s",
        metavar="TIME",
        help="how long a standby waits for a silent leader (default: %(default)s)",
    )
    add(
        "--unschedulable-job-cache-max-skip-duration",
        dest="watchdog_seconds",
        type=_seconds,
        default="5m",
        metavar="TIME",
        help="how often refused jobs are tried although nothing has changed (default: %(default)s)",
    )
    add_sharding_options(parser)
    _add_webhook_options(parser)
    given = vars(parser.parse_args(arguments))
    given["trusted_users"] = tuple(given["trusted_users"] or [])
    given["scheduler_names"] = tuple(given["scheduler_names"] or ["volcano"])
    given["node_selector"] = tuple(given["node_selector"] or [])
    read_sharding_options(parser, given)
    options = Options(**given)
    tls = [bool(given[f"tls_{name}"]) for name in ("cert_file", "key_file", "secret", "name")]
    if "webhooks" in options.components:
        if options.sandbox:
            parser.error("the webhooks component serves a real cluster: give --kubeconfig or --in-cluster")
        if tls not in ([True, True, False, False], [False, False, True, True]):
            parser.error(
                "the webhooks component needs --tls-cert-file and --tls-key-file, "
                "or --tls-secret and --tls-name"
            )
    elif any(tls) or options.admission_conf:
        parser.error("the TLS options and --admission-conf are for the webhooks: add that to --components")
    if len(options.components & {"tasks", "beat"}) == 1 and not setting("REDIS_URL"):
        parser.error("without VOLCANO_WEB_REDIS_URL, tasks and beat work only together: name both or neither")
    return options


def _add_webhook_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("the webhooks component")
    add = group.add_argument
    add("--webhook-host", default="127.0.0.1", metavar="HOST", help="its address (default: %(default)s)")
    add("--webhook-port", type=_port, default=8443, metavar="N", help="its port (default: %(default)s)")
    add("--tls-cert-file", type=existing_file, metavar="FILE", help="its certificate, as PEM")
    add("--tls-key-file", type=existing_file, metavar="FILE", help="its private key, as PEM")
    add("--tls-secret", type=_secret, metavar="NS/NAME", help="or make and renew both, in this Secret")
    add("--tls-name", type=_name, metavar="HOST", help="the name that such a certificate is for")
    configuration = group.add_mutually_exclusive_group()
    configuration.add_argument(
        "--admission-conf", type=existing_file, metavar="FILE", help="resource groups for pods"
    )
    configuration.add_argument(
        "--admission-configmap",
        type=config_map_key,
        default=f"{HOME}/volcano-admission-configmap",
        metavar="NS/NAME[:KEY]",
        help="the ConfigMap that holds them (default: %(default)s)",
    )
    add(
        "--trusted-user",
        dest="trusted_users",
        action="append",
        metavar="NAME",
        help="a Kubernetes user, beside this process's own, who may submit for others; may be repeated",
    )


def component_names(text: str) -> frozenset[str]:
    names = [name.strip() for name in text.split(",")]
    for name in names:
        if name not in COMPONENTS:
            raise argparse.ArgumentTypeError(
                f"{name!r} is not a component; choose from {','.join(COMPONENTS)}"
            )
    return frozenset(names)


def _name(text: str) -> str:
    if not text.strip():
        raise argparse.ArgumentTypeError("must not be empty")
    return text


def _seconds(text: str) -> int:
    with suppress(ValueError):
        if (seconds := parse_duration(text)) in range(3, 3601):
            return int(seconds)
    raise argparse.ArgumentTypeError("must be whole seconds from 3s to 1h, such as 15s or 1m")
