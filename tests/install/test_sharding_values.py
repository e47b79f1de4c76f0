"""What the chart renders for a divided cluster."""

import json

import pytest

from tests.install.helm import render, rendered
from volcano_core.controllers.shards.configuration import read_sharding
from volcano_web.process.options import parse_options


def options(objects, component):
    pod = objects["Deployment"][f"volcano-web-{component}"]["spec"]["template"]["spec"]
    return parse_options(pod["containers"][0]["args"][1:])


def test_a_mode_turns_the_controller_on():
    objects = rendered(
        {"custom": {"agent_scheduler_sharding_mode": "soft", "scheduler_sharding_name": "main"}}
    )
    scheduler = options(objects, "scheduler")
    assert (scheduler.shard, scheduler.agent_shard) == (("main", "none"), ("agent-scheduler", "soft"))
    name = options(objects, "controllers").sharding_configmap.removeprefix("volcano-system/")
    sharding = read_sharding(objects["ConfigMap"][name]["data"]["sharding.yaml"])
    assert [each.name for each in sharding.shards] == ["main", "agent-scheduler"]
    assert "nodeshards" in json.dumps(objects["ClusterRole"]["volcano-web-controllers"])


def test_a_secondary_scheduler_has_its_own_name_shard_and_lease():
    custom = {"scheduler_sharding_mode": "hard", "controller_enabled_controllers": "*,-sharding-controller"}
    objects = rendered({"custom": custom, "secondarySchedulers": ["small"]})
    small, controllers = options(objects, "scheduler-small"), options(objects, "controllers")
    assert (small.secondary, small.scheduler_names, small.shard) == (True, ("small",), ("small", "hard"))
    assert options(objects, "scheduler").scheduler_names == ("volcano",)
    assert (controllers.scheduler_names, controllers.sharding_configmap) == (("volcano", "small"), None)
    assert "volcano-web-scheduler-small" in json.dumps(objects["Role"]["volcano-web-scheduler"])
    [webhook] = objects["ValidatingWebhookConfiguration"]["volcano-admission-service-pods-validate"][
        "webhooks"
    ]
    assert '["volcano", "small"]' in webhook["matchConditions"][0]["expression"]
    selectors = [json.dumps(each["spec"]["selector"]) for each in objects["Deployment"].values()]
    assert len(set(selectors)) == len(selectors)


@pytest.mark.parametrize(
    ("custom", "named"),
    [({}, "scheduler_sharding_mode"), ({"scheduler_sharding_mode": "hard"}, "configmap_data")],
)
def test_one_without_a_shard_is_refused(custom, named):
    result = render({"custom": custom, "secondarySchedulers": ["small"]})
    assert result.returncode and named in result.stderr
