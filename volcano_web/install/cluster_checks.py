"""The doctor's checks of the cluster. None of them changes anything."""

import asyncio
import time
from collections.abc import AsyncIterator, Collection

import msgspec

from volcano_core.admission.webhooks.catalogue import WEBHOOKS
from volcano_core.cluster.port import Cluster, ClusterError, Scope
from volcano_core.objects.crds import definitions
from volcano_core.objects.insight import UnreachableService
from volcano_core.objects.installation import HOME, OUR_LABEL, WEBHOOK_CONFIGURATIONS
from volcano_core.objects.kinds import DAEMON_SET, LEASE, QUEUE, Kind
from volcano_core.objects.kubernetes import Lease
from volcano_core.objects.meta import Manifest, Object
from volcano_core.objects.writes import Create
from volcano_core.runtime import lease
from volcano_core.runtime.scheduler.outside_services import UNREACHABLE_NOTE
from volcano_core.runtime.startup import StartupError, check_definitions
from volcano_core.runtime.upstream import is_held, sign_of_upstream
from volcano_web.install.findings import Finding
from volcano_web.install.permissions import CERTIFICATE_SECRET, PERMISSIONS, Permission

_DEFINITION = Kind(
    "apiextensions.k8s.io/v1", "CustomResourceDefinition", "customresourcedefinitions", Object, False
)
_DEPLOYMENT = Kind("apps/v1", "Deployment", "deployments", Object)
_REVIEW, _SELF_REVIEW = (
    Kind("authorization.k8s.io/v1", name, f"{name.lower()}s", Object, namespaced=False)
    for name in ("SubjectAccessReview", "SelfSubjectAccessReview")
)
_LEASES = {
    "scheduler": lease.SCHEDULER_LEASE,
    "controllers": lease.CONTROLLERS_LEASE,
    "hypernode": lease.HYPERNODE_LEASE,
    "beat": lease.BEAT_LEASE,
}
_APPLY_CRDS = "Run `helm upgrade`, or: volcano-web crds | kubectl apply -f -"
_LISTED = 8


class ElsewhereError(Exception):
    """The chart is installed, but in the namespace that this names."""


async def deployed_components(cluster: Cluster) -> dict[str, Manifest]:
    """The chart's Deployments and DaemonSet, if there are any and the caller may see them."""
    deployed = await _workloads(cluster, HOME)
    if not deployed and (others := await _workloads(cluster, "")):
        raise ElsewhereError(others[0]["metadata"]["namespace"])
    return {each["metadata"]["labels"].get("app.kubernetes.io/component", ""): each for each in deployed}


async def _workloads(cluster: Cluster, namespace: str) -> list[Manifest]:
    found: list[bytes] = []
    try:
        for kind in (_DEPLOYMENT, DAEMON_SET):
            found += await cluster.find(kind, Scope(namespace, label_selector="=".join(OUR_LABEL)))
    except ClusterError as error:
        if error.status != 403:
            raise
    return list(map(msgspec.json.decode, found))


def _some(names: Collection[str]) -> str:
    more = f", and {len(names) - _LISTED} more" if len(names) > _LISTED else ""
    return ", ".join(list(names)[:_LISTED]) + more


def _read_log(component: str) -> str:
    return (
        f"kubectl -n {HOME} logs {'daemonset' if component == 'agent' else 'deploy'}/volcano-web-{component}"
    )


class ClusterChecks:
    def __init__(self, cluster: Cluster, components: Collection[str], deployed: dict[str, Manifest]) -> None:
        self._cluster = cluster
        self._components = sorted(components)
        self._deployed = deployed
        self._decides = not {"scheduler", "controllers"}.isdisjoint(components)

    async def crds(self) -> AsyncIterator[Finding]:
        try:
            await check_definitions(self._cluster, self._components)
        except StartupError as error:
            yield Finding("problem", str(error))
            return
        if not self._decides:
            yield Finding("ok", "Those that these components need are served.")
            return
        stored = map(msgspec.json.decode, await self._cluster.find(_DEFINITION))
        versions = {each["metadata"]["name"]: each["spec"]["versions"] for each in stored}
        wanted = {each["metadata"]["name"]: each["spec"]["versions"] for each in definitions()}
        if missing := [name for name in wanted if name not in versions]:
            yield Finding("problem", f"Missing: {_some(missing)}.", _APPLY_CRDS)
        if other := [name for name in wanted if versions.get(name, wanted[name]) != wanted[name]]:
            yield Finding(
                "problem", f"Not this version's, so fields may be dropped: {_some(other)}.", _APPLY_CRDS
            )
        if not (missing or other):
            yield Finding("ok", f"All {len(wanted)} are this version's.")

    async def rbac(self) -> AsyncIterator[Finding]:
        for component in self._components:
            needed, account = PERMISSIONS.get(component, []), ""
            if deployment := self._deployed.get(component):
                pod = deployment["spec"]["template"]["spec"]
                account = pod["serviceAccountName"]
                if f"--tls-secret={HOME}/{CERTIFICATE_SECRET}" in pod["containers"][0]["args"]:
                    needed = needed + PERMISSIONS["certificates"]
                if any(each.startswith("--sharding-configmap") for each in pod["containers"][0]["args"]):
                    needed = needed + PERMISSIONS["sharding"]
            answers = await asyncio.gather(*(self._may(account, each) for each in needed))
            lacking = [str(each) for each, allowed in zip(needed, answers, strict=True) if not allowed]
            who = f"Service account {account}" if account else f"For {component}, this user"
            if lacking:
                remedy = "Run `helm upgrade`, or grant the rules in the chart's generated/roles.yaml."
                yield Finding("problem", f"{who} may not: {_some(lacking)}.", remedy)
            elif needed:
                yield Finding("ok", f"{who} has all that it needs.")

    async def _may(self, account: str, permission: Permission) -> bool:
        resource, _, part = permission.resource.partition("/")
        asked = {"verb": permission.verb, "group": permission.group, "namespace": permission.namespace}
        asked |= {"resource": resource, "subresource": part}
        groups = ["system:authenticated", "system:serviceaccounts", f"system:serviceaccounts:{HOME}"]
        who = {"user": f"system:serviceaccount:{HOME}:{account}", "groups": groups} if account else {}
        for name in permission.names or [""]:
            review = {"spec": {"resourceAttributes": asked | {"name": name}, **who}}
            reply = await self._cluster.apply(Create(_REVIEW if account else _SELF_REVIEW, review))
            if not msgspec.json.decode(reply)["status"]["allowed"]:
                return False
        return True

    async def pods(self) -> AsyncIterator[Finding]:
        for component, deployment in self._deployed.items():
            status = deployment["status"]
            ready = status.get("readyReplicas", status.get("numberReady", 0))
            wanted = deployment["spec"].get("replicas", status.get("desiredNumberScheduled"))
            text = f"{component}: {ready} of {wanted} ready."
            if ready >= max(wanted, 1):
                yield Finding("ok", text)
            else:
                remedy = f"See kubectl -n {HOME} get events, and {_read_log(component)}"
                yield Finding("warning" if ready else "problem", text, remedy)

    async def webhooks(self) -> AsyncIterator[Finding]:
        if not (self._decides or {"web", "webhooks"}.intersection(self._components)):
            return
        trial = {"metadata": {"generateName": "volcano-web-doctor-"}, "spec": {"weight": 1}}
        try:
            await self._cluster.apply(Create(QUEUE, trial, dry_run=True))
        except ClusterError as error:
            if "failed calling webhook" not in str(error):
                raise
            remedy = (
                f"See {_read_log('webhooks')}, and let the API server reach that port. If they belong to a "
                "removed Volcano, delete the webhook configurations volcano-admission-service-*."
            )
            yield Finding("problem", f"New queues and jobs are refused: {error}", remedy)
            return
        yield Finding("ok", "A trial queue was admitted.")
        found = [raw for kind in WEBHOOK_CONFIGURATIONS for raw in await self._cluster.find(kind)]
        names = {msgspec.json.decode(raw, type=Object).metadata.name for raw in found}
        confining = [path for path in WEBHOOKS if path.endswith("/confine")]
        if any(f"volcano-admission-service{path.replace('/', '-')}" not in names for path in confining):
            text = "Volcano Web's are not all registered, so tenants' grants do not hold for kubectl."
            remedy = "Install the chart with mode=full, or register them as docs/webhooks.md says."
            yield Finding("problem" if "webhooks" in self._components else "warning", text, remedy)

    async def leases(self) -> AsyncIterator[Finding]:
        for component in filter(_LEASES.__contains__, self._components):
            name = _LEASES[component]
            stored = await self._lease(name)
            if is_held(stored, time.time()):
                yield Finding("ok", f"{name} is held by {stored.spec.holder_identity.partition('_')[0]}.")
            else:
                start = f"Start it: volcano-web up --components {component}"
                remedy = f"See {_read_log(component)}" if component in self._deployed else start
                yield Finding("problem", f"Nobody holds {name}, so `{component}` is not at work.", remedy)

    async def services(self) -> AsyncIterator[Finding]:
        stored = await self._lease(lease.SCHEDULER_LEASE)
        if not is_held(stored, time.time()):
            return
        note = stored.metadata.annotations.get(UNREACHABLE_NOTE, "[]")
        unreachable = msgspec.json.decode(note, type=list[UnreachableService])
        for each in unreachable:
            text = f"{each.name} at {each.address} is unreachable since {each.since:%Y-%m-%d %H:%M} UTC"
            yield Finding("problem", f"{text}: {each.error.rstrip('.')}. {each.effect}", each.remedy)
        if not unreachable:
            yield Finding("ok", "The scheduler reports no metrics source or extender as unreachable.")

    async def _lease(self, name: str) -> Lease:
        try:
            return msgspec.json.decode(await self._cluster.get(LEASE, HOME, name), type=Lease)
        except ClusterError as error:
            if error.status != 404:
                raise
            return Lease()

    async def upstream(self) -> AsyncIterator[Finding]:
        if not (sign := await sign_of_upstream(self._cluster)):
            yield Finding("ok", "Upstream Volcano is not running.")
        elif self._decides:
            remedy = "Scale its schedulers and controllers to zero, or run only the console (mode=console)."
            yield Finding("problem", f"Upstream Volcano is running ({sign}), so ours decide nothing.", remedy)
        else:
            yield Finding("ok", f"Upstream Volcano is in charge ({sign}).")
