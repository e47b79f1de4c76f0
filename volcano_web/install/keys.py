"""`volcano-web make-keys`, which the chart runs: a template that drew random keys would differ each time."""

import argparse
import asyncio
import secrets
import sys

from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.port import ClusterError, create_if_missing
from volcano_core.objects.kinds import SECRET
from volcano_core.objects.writes import Create
from volcano_core.runtime.lease import LEASE_NAMESPACE
from volcano_web.arguments import add_cluster_options

_NAME = "volcano-web-keys"
_KEYS = ("secretKey", "metricsToken", "postgresqlPassword", "redisPassword")


def run(arguments: list[str]) -> None:
    parser = argparse.ArgumentParser(
        "volcano-web make-keys",
        description=f"Creates the Secret {LEASE_NAMESPACE}/{_NAME}, with random keys, unless it exists.",
    )
    add_cluster_options(parser, required=True)
    try:
        asyncio.run(_create(KubernetesCluster(parser.parse_args(arguments).kubeconfig)))
    except ClusterError as error:
        sys.exit(f"volcano-web make-keys: {error}")


async def _create(cluster: KubernetesCluster) -> None:
    keys = {key: secrets.token_hex(32) for key in _KEYS}
    secret = {"metadata": {"namespace": LEASE_NAMESPACE, "name": _NAME}, "stringData": keys}
    try:
        await create_if_missing(cluster, Create(SECRET, secret))
    finally:
        await cluster.close()
