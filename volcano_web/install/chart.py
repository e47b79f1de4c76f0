"""The parts of the Helm chart that come from the code. `python -m volcano_web.install.chart` writes them."""

from collections import defaultdict
from pathlib import Path

import yaml

from volcano_core.admission.webhooks.configurations import webhook_configurations
from volcano_core.objects.crds import definitions
from volcano_core.objects.installation import HOME
from volcano_core.objects.meta import Manifest
from volcano_web.commands.crds import WithoutAliases
from volcano_web.install.permissions import PERMISSIONS, Permission

FOLDER = Path(__file__).resolve().parents[2] / "deploy/chart/generated"
_HEADING = "# Written by `python -m volcano_web.install.chart`. Do not edit.\n"
_TRUSTED = [f"system:serviceaccount:{HOME}:volcano-web-{name}" for name in ("web", "controllers")]


def generated_files() -> dict[str, str]:
    contents = {
        "crds.yaml": {each["metadata"]["name"]: each for each in definitions()},
        "webhooks.yaml": _webhooks(),
        "roles.yaml": {component: _roles(permissions) for component, permissions in PERMISSIONS.items()},
    }
    return {
        name: _HEADING
        + yaml.dump(content, None, WithoutAliases, sort_keys=False, default_flow_style=None, width=120)
        for name, content in contents.items()
    }


def _webhooks() -> dict[str, Manifest]:
    """By path. The template fills in the scheduler's name and where the server is."""
    by_path = {}
    for each in webhook_configurations(
        ca_bundle=b"", service={"name": ""}, scheduler_names=["SCHEDULER_NAME"], trusted_users=_TRUSTED
    ):
        by_path[each["webhooks"][0].pop("clientConfig")["service"]["path"]] = each
    return by_path


def _roles(permissions: list[Permission]) -> dict[str, list[Manifest]]:
    """The rules for each namespace, and for `cluster`."""
    verbs: dict[tuple[str, str, tuple[str, ...], str], set[str]] = defaultdict(set)
    for each in permissions:
        verbs[each.namespace, each.group, each.names, each.resource].add(each.verb)
    resources = defaultdict(list)
    for (namespace, group, names, resource), allowed in sorted(verbs.items()):
        resources[namespace, group, names, tuple(sorted(allowed))].append(resource)
    roles: dict[str, list[Manifest]] = {}
    for (namespace, group, names, shared), listed in resources.items():
        rule = {"apiGroups": [group], "resources": listed, "verbs": list(shared)}
        roles.setdefault(namespace or "cluster", []).append(
            rule | ({"resourceNames": [*names]} if names else {})
        )
    return roles


if __name__ == "__main__":
    for name, text in generated_files().items():
        (FOLDER / name).write_text(text)
