"""What is new in Volcano 1.16, and the test of each item. docs/compatibility.md has those that differ."""

# ruff: noqa: E501

import json
import re
from pathlib import Path

import pytest

from tests.engine.test_usage import measure, monitored
from tests.engine.world import World
from tests.install.helm import render, rendered
from tests.jobs import test_admission as job_admission
from tests.jobs import test_plan as job_plans
from tests.jobs.builders import job, task
from tests.queues.builders import by_id, queue
from volcano_core.admission.errors import Invalid
from volcano_core.admission.queues import admit_queue
from volcano_core.engine.observing.remit import Remit
from volcano_core.objects.queues import HIERARCHY, HIERARCHY_WEIGHTS
from volcano_web.process.options import parse_options

# Each line is an item, and then its tests as FILE:NAME, without their `test_`, and [ROW] for one row of a table.
PROOFS = """
refused jobs sleep                  engine/wake_ups:an_unrelated_job_takes_only_its_own_turns
  until a node or a queue changes   engine/wake_ups:what_wakes_a_job
  or a label                        engine/wake_ups:the_wanted_label_wakes_a_job_and_a_heartbeat_does_not
  or quota in a tree                engine/quotas:a_backlog_behind_an_ancestor_sleeps_until_a_cousin_ends
  or a device claim                 engine/device_claims:a_claim_and_its_class_may_come_late
  or the watchdog is due            engine/wake_ups:the_safety_net_asks_one_job_of_each_kind
  whose period is a flag            release_notes:the_watchdog_follows_its_flag
  and sleep changes no outcome      engine/random_operations:random_operations
all scores in one pass              engine/against_oracle:scores
NamespaceQueue: quota               engine/quotas:namespace_queues_share_their_sponsors_capability
  reclaim                           engine/quotas:namespace_queues_reclaim_from_each_other
  conditions                        queues/namespace_queues:review
  allowed namespaces                queues/admission:refused[unlisted namespace]
  no foreign parent                 queues/admission:refused[another namespace's parent]
  five levels                       queues/admission:refused[sixth local level]
  references                        queues/admission:submission
  readiness when scheduling         engine/quotas:a_namespace_queue_that_is_not_ready_still_counts
fairshare: decay                    engine/fair_share:decay
  order, queues and resources       engine/fair_share:who_goes_first
  the gate, for podless jobs too    engine/fair_share:the_gate_stops_a_namespace_that_has_its_share
  stored usage                      runtime/scheduler:usage_outlasts_a_restart
  metrics                           engine/gauges:each_namespace_has_its_share_and_its_past_use
group anti-affinity: terms          engine/group_affinity:placement
  with a network limit              engine/group_affinity:a_group_does_not_avoid_itself_and_keeps_its_network_limit
  admission                         webhooks/admission:pod_groups[weights]
the new plugins' arguments          release_notes:the_new_plugins_load_with_nothing_ignored
discovery alone                     topology/component:discovery_keeps_the_topology_through_failures
  by Volcano's chart values         release_notes:values_for_discovery_alone
the other new chart values          release_notes:values_that_name_what_is_always_on
  without a counterpart             release_notes:values_without_a_counterpart_are_refused_by_name
usage: estimates and their undo     engine/usage:volcanos_worked_example
  the estimator's keys              engine/usage:estimates
  until monitoring has caught up    engine/usage:an_estimate_is_of_the_capacity_and_lasts_until_monitoring_has_seen_the_pod
  a burst                           engine/usage:places[a burst spreads before any new figures]
  stale figures                     engine/usage:figures_count_for_five_minutes
DRA: scores for ranked choices      engine/device_claims:the_node_with_the_earlier_choice_wins
  huge counts (the advisory)        engine/known_pitfalls:a_huge_count_of_devices_neither_stalls_nor_wraps_into_quota
limits for each node group          engine/quotas:node_group_limits_overflow_in_the_preferred_order
Ascend: free cuts                   engine/shared_cards:ascend[hami-core]
  their switch; vnpus.configs       engine/known_pitfalls:the_device_settings_turn_on_free_cuts_of_ascend_chips
  health                            engine/known_pitfalls:a_node_that_offers_no_ascend_chip_has_none_whatever_it_lists
  spread, and the lock's key        engine/known_pitfalls:ascend_follows_the_policy_under_hamis_lock
  accounting and preemption         engine/known_pitfalls:ascend_memory_runs_out_and_a_priority_takes_it
vGPU: lists of UUIDs                engine/shared_cards:cards_are_chosen[deny wins over allow]
  a trial leaves nothing            engine/shared_cards:a_gang_that_does_not_fit_takes_nothing
  a bound pod keeps its card        engine/shared_cards:a_pod_has_the_card_that_it_was_bound_with_though_another_was_chosen_since
  bad amounts in annotations        engine/shared_cards:use_is_rebuilt_from_every_record
  no overbooking                    engine/shared_cards:no_card_is_ever_overbooked
  MIG                               engine/shared_cards:mig_gives_the_smallest_free_instance
  nodes without usable cards        engine/shared_cards:a_malformed_node_concerns_only_vgpus_on_it
  turns at the device plugin        runtime/shared_cards:a_gang_reaches_the_device_plugin_one_pod_at_a_time
  reclaim checks the cards          engine/known_pitfalls:reclaim_evicts_only_if_a_card_then_has_room
colocation: the pod's own cgroup    colocation/cgroups:batch_resources_become_limits
  sidecars in requests              objects/requests:requests[a sidecar runs beside the containers]
  wrong settings                    colocation/decisions:a_wrong_setting_is_named
queue gauges; scalar units          engine/gauges:a_queues_figures_follow_its_jobs_and_return_to_zero
  no limit                          engine/gauges:no_limit_is_not_shown_as_a_huge_number
the count of evictions              engine/gauges:an_eviction_of_several_pods_is_one_transaction
the configuration is logged         runtime/scheduler:the_config_map_is_reloaded_and_a_broken_one_is_kept_out
  without its arguments             release_notes:the_outline_says_what_is_in_force_without_its_arguments
NUMA: reports by pod                engine/numa:a_forecast_lasts_until_that_very_pod_is_reported
svc without variables               jobs/pods:svc
volumes as in kube-scheduler        runtime/like_kube_scheduler:both_accept_the_same_pods_on_the_same_nodes
  a claim that is seen late         engine/volumes:a_claim_may_come_late_and_be_bound_later_still
uninstalling keeps the CRDs         install/installed:the_doctor_and_then_the_end
a refused job books nothing         engine/quotas:a_job_that_a_later_plugin_refuses_books_nothing
gates reserve up the tree           engine/quotas:a_pod_past_its_gate_reserves_in_every_ancestor
ended groups stay out of quota      engine/quotas:a_group_that_is_over_holds_no_quota
Closed goes back to Closing         queues/life_cycle:plan_queue[Closed with a PodGroup is Closing]
images after a node's update        engine/known_pitfalls:an_image_counts_once_a_node_has_pulled_it
affinity after a pod's update       engine/wake_ups:what_wakes_a_job[a rival is relabelled]
a node smaller than its use         engine/known_pitfalls:a_node_that_shrinks_below_its_use_keeps_its_pods_on_the_books
missing groups and nodes            engine/known_pitfalls:pods_without_a_group_or_without_any_node_stop_nothing
a gang goes on after one pod        engine/gangs:one_pods_failure_does_not_condemn_its_role
a shard's default range             shards/plans:division[with no arguments the range is all]
HyperNodes: an edit                 engine/known_pitfalls:an_edited_hypernode_changes_its_ancestors_too
  no duplicates                     topology/discovery:a_stale_cache_leads_to_the_same_names
  a bad UFM endpoint                topology/discovery:a_fault_is_named_and_stops_only_its_source
  nominations in soft mode          engine/topology:room_that_is_coming_free_in_a_lower_tier_is_held
  and for subgroups                 engine/topology_eviction:eviction_is_confined_to_a_domain[a rack for each subgroup]
a recreated pod is not patched      webhooks/pod_group_plans:adoption_is_conditional_on_the_uid
deletions that a watch missed       runtime/watches:updates[a Listing after missed changes]
Job: RestartPod keeps the group     jobs/controller:a_targeted_restart_leaves_the_rest_alone
  conditions stay few               release_notes:a_job_has_one_condition_for_each_phase
  a dependency that has ended       jobs/with_scheduler:a_chain_of_short_tasks_completes
  no minPartitions                  release_notes:without_min_partitions_a_task_needs_all_its_replicas
a Terminated job fails its flow     flows/flow_plan:plan[Terminated beside Running fails at once]
CronJob: a status is retried        flows/controllers:a_run_is_not_repeated_while_the_status_cannot_be_stored
  a job that exists already         flows/cron_plan:runs[the job does, if the status was lost]
agent pods: none is dropped         engine/agent_pods:a_refused_bind_is_tried_again_and_a_name_can_be_used_again
  nodes not yet seen                engine/known_pitfalls:a_node_that_only_a_pod_names_is_not_used
every bad subgroup is named         webhooks/admission:pod_groups[every bad subgroup]
  and every bad weight              release_notes:every_bad_hierarchy_weight_is_named
"""


def test_every_named_test_exists():
    missing = []
    for line in PROOFS.strip().splitlines():
        folder, file, name, row = re.fullmatch(r".+? {2,}(\w+/)?(\w+):(\w+)(?:\[(.+)\])?", line).groups("")
        source = (Path(__file__).parent / f"{folder}test_{file}.py").read_text()
        if f"def test_{name}(" not in source or (row and f'"{row}":' not in source):
            missing.append(line)
    assert missing == []


def test_the_new_plugins_load_with_nothing_ignored():
    shares = {
        "targetQueues": "default", "resourceKey": "cpu", "resourceKey.default": "nvidia.com/gpu",
        "halfLifeMinutes": "60", "enableEnqueueGate": "true", "persistState": "true",
        "stateNamespace": "batch", "stateConfigMap": "usage", "flushIntervalSeconds": "10",
    }  # fmt: skip
    estimator = {
        "request_ratio": 0.5, "burst_ratio": 0, "risk_threshold": 0.5, "risk_factor": 1.5,
        "be_cpu": "100m", "be_mem": "100Mi",
    }  # fmt: skip
    usage = {"usage.weight": 2, "cpu.weight": 1, "memory.weight": 1, "estimator": estimator}
    world = World(
        monitored(
            "enqueue, allocate, backfill",
            {"name": "fairshare", "arguments": {f"fairshare.{key}": value for key, value in shares.items()}},
            {"name": "capacity", "enableHierarchy": True},
            {"name": "group-topology-affinity", "arguments": {"weight": 5}},
            {"name": "network-topology-aware", "arguments": {"weight": 5}},
            {"name": "usage", "enablePredicate": False, "arguments": usage},
        )
    )
    world.node("busy")
    measure(world, busy=99)
    world.job("j")
    world.run()
    assert (world.engine.policies.problems, world.bound()) == ([], 1)


def test_the_outline_says_what_is_in_force_without_its_arguments():
    tiers = [[{"name": "gang"}, {"name": "sla", "arguments": {"sla-waiting-time": "1h"}}], [{"name": "drf"}]]
    world = World(json.dumps({"actions": "allocate", "tiers": [{"plugins": each} for each in tiers]}))
    world.configure("actions: dance")
    assert world.engine.policies.outline == (
        "actions allocate; plugins gang, sla | drf; policies binpack, fair, spread, volcano-scheduler"
    )


@pytest.mark.parametrize(
    ("flags", "turns"), [([], 0), (["--unschedulable-job-cache-max-skip-duration=1m"], 4)]
)
def test_the_watchdog_follows_its_flag(flags, turns):
    world = World(remit=Remit(watchdog_seconds=parse_options(flags).watchdog_seconds))
    world.node("n")
    world.job("j", nodeSelector={"no": "where"})
    world.run()
    assert world.run(250) == turns


def test_values_for_discovery_alone():
    off = {f"{each}_enable": False for each in ("controller", "scheduler", "admission")}
    objects = rendered({"custom": {"hypernode_controller_mode": "standalone", **off}})
    assert list(objects["Deployment"]) == ["volcano-web-hypernode"]
    assert not {"StatefulSet", "Job", "MutatingWebhookConfiguration"} & objects.keys()


def test_values_that_name_what_is_always_on():
    custom = {
        "scheduler_feature_gates": "UnschedulableJobCache=true,SchedulingGatesQueueAdmission=true",
        "namespace_queue_enable": True,
        "hypernode_controller_mode": "standalone",
    }
    result = render({"custom": custom})
    assert (result.returncode, result.stdout) == (0, render().stdout)


def test_values_without_a_counterpart_are_refused_by_name():
    custom = {
        "scheduler_feature_gates": "UnschedulableJobCache=false",
        "namespace_queue_enable": False,
        "scheduler_unschedulable_job_cache_debug_metrics": True,
        "scheduler_job_updater_worker_num": 8,
        "scheduler_task_updater_worker_num": 8,
        "admission_init_ttl": 60,
        "agent_scheduler_replicas": 2,
    }
    result = render({"custom": custom})
    assert result.returncode and [name for name in custom if name not in result.stderr] == []


def test_a_job_has_one_condition_for_each_phase():
    earlier = [{"status": phase} for phase in ("Running", "Restarting", "Pending")]
    seen = job_plans.observe(job_plans.pair(), job_plans.RUNNING, "Pending", conditions=earlier)
    conditions = job_plans.stored_after(seen).status.conditions
    assert [each.status for each in conditions] == ["Restarting", "Pending", "Running"]


def test_without_min_partitions_a_task_needs_all_its_replicas():
    partitioned = task(replicas=4, partitionPolicy={"totalPartitions": 2, "partitionSize": 2})
    spec = job_admission.admit(job(partitioned))["spec"]
    assert (spec["minAvailable"], spec["tasks"][0]["minAvailable"]) == (4, 4)


def test_every_bad_hierarchy_weight_is_named():
    annotations = {HIERARCHY: "root/a/b", HIERARCHY_WEIGHTS: "1/x/-2"}
    with pytest.raises(Invalid, match="'x' is an invalid number, and '-2' must be larger than 0"):
        admit_queue(queue("b", annotations=annotations), queues=by_id())
