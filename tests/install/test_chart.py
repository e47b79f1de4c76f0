"""What the chart renders."""

import base64
import json
import tomllib

import pytest
import yaml

from tests.install.helm import CHART, render, rendered
from volcano_core.admission.webhooks.configurations import webhook_configurations
from volcano_core.objects.crds import definitions
from volcano_web.install.chart import generated_files
from volcano_web.process.options import COMPONENTS


def components(objects):
    return {name.removeprefix("volcano-web-") for name in objects["Deployment"]}


def pod(objects, component):
    return objects["Deployment"][f"volcano-web-{component}"]["spec"]["template"]["spec"]


def registered(objects):
    return objects.get("MutatingWebhookConfiguration", {}) | objects.get("ValidatingWebhookConfiguration", {})


def test_the_generated_files_are_those_of_the_code():
    stored = {file.name: file.read_text() for file in (CHART / "generated").iterdir()}
    stale = [name for name, text in generated_files().items() if stored.pop(name) != text]
    assert not stale and not stored, "run: python -m volcano_web.install.chart"
    version = tomllib.loads((CHART.parents[1] / "pyproject.toml").read_text())["project"]["version"]
    assert pod(rendered(), "web")["containers"][0]["image"] == f"volcano-web:{version}"


def test_it_renders_the_same_twice_and_holds_no_key():
    assert render().stdout == render().stdout
    assert [each.get("data") for each in rendered()["Secret"].values()] == [None]


CONSOLE = {"web", "projector", "tasks", "beat"}
MODES = {
    "full": (set(COMPONENTS), len(definitions()), True, True),
    "console": (CONSOLE, 0, False, True),
    "hypernode": ({"hypernode"}, 1, False, False),
}


@pytest.mark.parametrize("mode", MODES)
def test_modes(mode):
    objects = rendered({"mode": mode})
    definitions = objects.get("CustomResourceDefinition", {})
    assert (
        components(objects),
        len(definitions),
        bool(registered(objects)),
        "StatefulSet" in objects,
    ) == MODES[mode]


@pytest.mark.parametrize("every_pod", [False, True])
def test_the_webhooks_are_registered_as_the_code_would(every_pod):
    webhooks = {"existingSecret": "ours", "caBundle": "PEM", "everyPod": every_pod}
    objects = rendered({"webhooks": webhooks, "custom": {"scheduler_name": "batch"}})
    arguments = pod(objects, "webhooks")["containers"][0]["args"]
    expected = webhook_configurations(
        ca_bundle=b"PEM",
        service={"namespace": "volcano-system", "name": "volcano-web-webhooks", "port": 8443},
        scheduler_names=["batch"],
        trusted_users=[each.partition("=")[2] for each in arguments if each.startswith("--trusted-user")],
        every_pod=every_pod,
    )
    assert {name: each["webhooks"] for name, each in registered(objects).items()} == {
        each["metadata"]["name"]: each["webhooks"] for each in expected
    }
    assert {"name": "tls", "secret": {"secretName": "ours"}} in pod(objects, "webhooks")["volumes"]
    assert "webhookconfigurations" not in json.dumps(objects["ClusterRole"])


def test_every_secret_can_be_an_existing_one():
    keys = ["databaseUrl", "redisUrl", "emailUrl", "oidcClientSecret", "secretKey", "metricsToken"]
    objects = rendered(
        {
            "secrets": {key: {"existingSecret": "ours", "key": key.lower()} for key in keys},
            "webhooks": {"certManagerIssuer": {"kind": "ClusterIssuer", "name": "internal"}},
            "custom": {"metrics_enable": True},
        }
    )
    assert not {"Secret", "Job", "StatefulSet"} & objects.keys()
    used = {
        tuple(reference.values())
        for component in components(objects)
        for variable in pod(objects, component)["containers"][0]["env"]
        if (reference := variable.get("valueFrom", {}).get("secretKeyRef"))
    }
    assert used == {(key.lower(), "ours") for key in keys}
    [certificate] = objects["Certificate"].values()
    assert pod(objects, "webhooks")["volumes"][1]["secret"]["secretName"] == certificate["spec"]["secretName"]


def test_volcanos_values():
    tolerations, outside = [{"operator": "Exists"}], {"key": "batch", "operator": "Exists"}
    custom = {
        "scheduler_replicas": 3,
        "scheduler_log_level": 5,
        "scheduler_resources": {"limits": {"memory": "2Gi"}},
        "scheduler_config_override": "actions: allocate\n",
        "scheduler_ns": {"pool": "control"},
        "default_ns": {"pool": "system"},
        "default_tolerations": tolerations,
        "controller_enable": False,
        "hypernode_controller_mode": "disabled",
        "enabled_admissions": "/jobs/mutate, /jobs/validate",
        "webhooks_namespace_selector_expressions": [outside],
        "leader_elect_enable": True,
    }
    basic = {"image_registry": "registry.example", "image_tag_version": "1", "image_pull_secret": "pull"}
    objects = rendered({"custom": custom, "basic": basic, "secrets": {"secretKey": {"value": "a: b"}}})
    assert components(objects) == set(COMPONENTS) - {"controllers", "hypernode"}
    scheduler = pod(objects, "scheduler")
    [container] = scheduler["containers"]
    assert objects["Deployment"]["volcano-web-scheduler"]["spec"]["replicas"] == 3
    assert (container["image"], scheduler["imagePullSecrets"]) == (
        "registry.example/volcano-web:1",
        [{"name": "pull"}],
    )
    assert container["resources"]["limits"] == {"memory": "2Gi"}
    assert {"name": "VOLCANO_WEB_LOG_LEVEL", "value": "debug"} in container["env"]
    assert (scheduler["nodeSelector"], scheduler["tolerations"]) == ({"pool": "control"}, tolerations)
    assert pod(objects, "web")["nodeSelector"] == {"pool": "system"}
    configuration = objects["ConfigMap"]["volcano-scheduler-configmap"]
    assert configuration["data"] == {"volcano-scheduler.conf": "actions: allocate\n"}
    assert base64.b64decode(objects["Secret"]["volcano-web-settings"]["data"]["secretKey"]) == b"a: b"
    narrowed = {
        name.removeprefix("volcano-admission-service-"): outside
        in each["webhooks"][0]["namespaceSelector"]["matchExpressions"]
        for name, each in registered(objects).items()
    }
    assert {name for name in narrowed if "confine" not in name} == {"jobs-mutate", "jobs-validate"}
    assert (narrowed["jobs-mutate"], narrowed["jobs-confine"]) == (True, False)


MISTAKES = {
    "scheduler_kube_api_qps": {"custom": {"scheduler_kube_api_qps": 100}},
    "projector_replicas": {"custom": {"projector_replicas": 0}},
    "leader_elect_enable": {"custom": {"leader_elect_enable": False}},
    "/job/validate": {"custom": {"enabled_admissions": "/job/validate"}},
    "DATABASE_URL": {"settings": {"DATABASE_URL": "postgres://user:password@host/name"}},
    "secretKey": {"secrets": {"secretKey": {"value": "a", "existingSecret": "b"}}},
    "colocation_enable": {"mode": "console", "custom": {"colocation_enable": True}},
    "webhooks.caBundle": {"webhooks": {"existingSecret": "ours"}},
}


@pytest.mark.parametrize("named", MISTAKES)
def test_a_value_that_would_have_no_effect_is_refused_by_name(named):
    result = render(MISTAKES[named])
    assert result.returncode and named in result.stderr


@pytest.mark.parametrize("namespace", ["batch", "kube-system"])
def test_everything_is_in_the_namespace_of_the_release(namespace):
    values = {
        "custom": {"colocation_enable": True, "metrics_enable": True, "scheduler_config_override": "a: b"},
        "webhooks": {"certManagerIssuer": {"kind": "ClusterIssuer", "name": "internal"}},
        "discovery": {"credentialSecrets": ["ufm"]},
    }
    text = render(values, f"--namespace={namespace}").stdout
    assert "volcano-system" not in text
    objects = filter(None, yaml.load_all(text, yaml.CSafeLoader))
    places = [(each["metadata"].get("namespace"), each["kind"], each["metadata"]["name"]) for each in objects]
    assert len(set(places)) == len(places)
    assert {place[0] for place in places} == {None, namespace, "kube-system"}
