"""`volcano-web doctor`: checks an installation, and says how to mend what is wrong."""

import argparse
import asyncio
import logging
import sys
from collections.abc import AsyncIterator, Collection, Iterator
from pathlib import Path

import redis

from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.port import ClusterError
from volcano_core.objects.installation import HOME
from volcano_web.arguments import add_cluster_options
from volcano_web.environment import setting
from volcano_web.install.cluster_checks import ClusterChecks, ElsewhereError, deployed_components
from volcano_web.install.findings import Finding
from volcano_web.process.options import DEFAULT_COMPONENTS, component_names

_BACKLOG = 1000
_IN_A_POD = (
    f"kubectl -n {HOME} exec deploy/volcano-web-web -- volcano-web doctor --in-cluster --components web"
)


def run(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "volcano-web doctor",
        description="Checks the cluster that is named, and the database and broker of this environment.",
    )
    add_cluster_options(parser)
    parser.add_argument(
        "--components",
        type=component_names,
        metavar="LIST",
        help="those that should run (default: what the Helm chart installed, or else as for `up`)",
    )
    given = parser.parse_args(arguments)
    logging.disable()  # The findings say it all.
    findings = [("Cluster", Finding("skipped", "None is named.", "Give --kubeconfig or --in-cluster."))]
    if given.kubeconfig or given.in_cluster:
        try:
            findings = asyncio.run(_examine(given.kubeconfig, given.components))
        except ElsewhereError as home:
            sys.exit(f"volcano-web doctor: it is not installed in {HOME}; set VOLCANO_WEB_NAMESPACE={home}")
    deployed = {finding.text.partition(":")[0] for subject, finding in findings if subject == "Pods"}
    if setting("DATABASE_URL") or not deployed:
        findings += [("Database", _database()), *(("Broker", each) for each in _broker())]
    elif "web" in deployed:
        findings.append(
            ("Database", Finding("skipped", "It and the broker are checked in a pod.", _IN_A_POD))
        )
    for subject, finding in findings:
        print(f"{finding.verdict:<9}{subject:<10}{' '.join(finding.text.split())}")
        if finding.remedy:
            print(f"{'':<19}{finding.remedy}")
    return int(any(finding.verdict == "problem" for _, finding in findings))


async def _examine(kubeconfig: Path | None, components: Collection[str] | None) -> list[tuple[str, Finding]]:
    cluster = KubernetesCluster(kubeconfig)
    try:
        deployed = await deployed_components(cluster)
        checks = ClusterChecks(cluster, components or deployed or DEFAULT_COMPONENTS, deployed)
        subjects = {
            "CRDs": checks.crds,
            "RBAC": checks.rbac,
            "Pods": checks.pods,
            "Webhooks": checks.webhooks,
            "Leases": checks.leases,
            "Services": checks.services,
            "Upstream": checks.upstream,
        }
        return [(subject, each) for subject, check in subjects.items() async for each in _guarded(check())]
    except ClusterError as error:
        return [
            ("Cluster", Finding("problem", str(error), "Check that kubectl works with the same credentials."))
        ]
    finally:
        await cluster.close()


async def _guarded(findings: AsyncIterator[Finding]) -> AsyncIterator[Finding]:
    try:
        async for finding in findings:
            yield finding
    except ClusterError as error:
        if error.status == 403:
            yield Finding("skipped", "This user may not look further.")
        else:
            yield Finding("problem", f"Cannot be checked: {error}")


def _database() -> Finding:
    import django
    from django.db import Error, connection
    from django.db.migrations.executor import MigrationExecutor

    try:
        django.setup()
    except OSError as error:
        return Finding(
            "problem", str(error), "Set VOLCANO_WEB_DATA_DIR to a folder that this user can write."
        )
    if connection.vendor == "sqlite" and not Path(connection.settings_dict["NAME"]).exists():
        return Finding("skipped", "There is none yet.", "`volcano-web up` makes one, if it needs one.")
    connection.settings_dict["OPTIONS"].pop("pool", None)  # A pool hides the cause behind its own timeout.
    try:
        executor = MigrationExecutor(connection)
    except Error as error:
        return Finding("problem", str(error), "Check VOLCANO_WEB_DATABASE_URL, and that the server is up.")
    loader = executor.loader
    if set(loader.applied_migrations) - set(loader.disk_migrations):
        remedy = "Run that version, or restore a backup from before the upgrade."
        return Finding("problem", "A newer version has migrated it.", remedy)
    if pending := executor.migration_plan(loader.graph.leaf_nodes()):
        return Finding(
            "warning", f"{len(pending)} migrations are due.", "The next `volcano-web up` applies them."
        )
    return Finding("ok", f"{connection.display_name} answers, and is migrated.")


def _broker() -> Iterator[Finding]:
    if not setting("REDIS_URL"):
        yield Finding("ok", "In memory, which serves one process.")
        return
    try:
        with redis.Redis.from_url(setting("REDIS_URL"), socket_timeout=5, socket_connect_timeout=5) as client:
            waiting = int(str(client.llen("celery")))
    except (redis.RedisError, ValueError) as error:
        yield Finding("problem", str(error), "Check VOLCANO_WEB_REDIS_URL, and that the server is up.")
        return
    if waiting > _BACKLOG:
        yield Finding(
            "problem", f"{waiting:,} tasks wait in Redis.", "Start the component `tasks`, or more of it."
        )
    else:
        yield Finding("ok", f"Redis answers, and {waiting} tasks wait.")
