import copy
from pathlib import Path

import msgspec
import pytest

from tests.flows.builders import cron_job, flow, job_template, step, stored
from tests.jobs.builders import task, template
from volcano_core.admission.cron_jobs import admit_cron_job, cron_job_warnings
from volcano_core.admission.documents import read_documents
from volcano_core.admission.errors import Invalid
from volcano_core.admission.flow_patches import patched
from volcano_core.admission.flows import MAX_STEPS, admit_job_flow, admit_job_template, flow_warnings
from volcano_core.objects.cron_jobs import CronJob
from volcano_core.objects.flows import JobFlow, JobTemplate, Step
from volcano_core.objects.jobs import JobSpec
from volcano_core.objects.names import SUBMITTER

ADMIT = {"CronJob": admit_cron_job, "JobFlow": admit_job_flow, "JobTemplate": admit_job_template}
SAMPLES = Path(__file__).parents[3] / "shared/data/manifests"
TEMPLATE = "spec.jobTemplate.spec"
TARGETS = "spec.flows[0].dependsOn.targets"
PATCH = "spec.flows[0].patch"
NOT_CRON = "not a valid cron expression"


def admit(manifest, **options):
    return ADMIT[manifest["kind"]](manifest, **options)


ACCEPTED = {
    "a zone": cron_job("@daily", timeZone="Europe/Paris"),
    "the longest name": cron_job(name="c" * 50),
    "a queue that is yet to exist": cron_job(job={"queue": "later"}),
    "a template": job_template(),
    "no steps": flow(),
    "a repeated step": flow(step("a"), step("a"), step("b", "a")),
    "a diamond": flow(step("d", "b", "c"), step("b", "a"), step("c", "a"), step("a")),
    "a probe": flow(step("a"), step("b", "a", probe={"tcpSocketList": [{"port": 80}]})),
    "a partial patch": flow(step("a", patch={"tasks": [{"name": "w", "replicas": 4}]})),
}


@pytest.mark.parametrize("manifest", ACCEPTED.values(), ids=ACCEPTED.keys())
def test_accepted_as_written(manifest):
    assert admit(copy.deepcopy(manifest)) == manifest


REFUSED = {
    "no schedule": (cron_job(""), "spec.schedule", "schedule is required"),
    "six fields": (cron_job("0 * * * * *"), "spec.schedule", NOT_CRON),
    "minute 60": (cron_job("60 * * * *"), "spec.schedule", "bad minute"),
    "30 February": (cron_job("0 0 30 2 *"), "spec.schedule", "bad day-of-month"),
    "a step of 0": (cron_job("0 0 */0 * *"), "spec.schedule", NOT_CRON),
    "another dialect": (cron_job("0 0 L * *"), "spec.schedule", NOT_CRON),
    "@reboot": (cron_job("@reboot"), "spec.schedule", NOT_CRON),
    "@every with no unit": (cron_job("@every 5"), "spec.schedule", "not a duration"),
    "a long schedule": (cron_job("1," * 10**5 + "1 * * * *"), "spec.schedule", "longer than"),
    "a zone in the schedule": (cron_job("CRON_TZ=UTC 0 * * * *"), "spec.schedule", "should not contain TZ"),
    "an empty zone": (cron_job(timeZone=""), "spec.timeZone", "unknown timeZone"),
    "the local zone": (cron_job(timeZone="Local"), "spec.timeZone", "unknown timeZone"),
    "a folder of zones": (cron_job(timeZone="Europe"), "spec.timeZone", "unknown timeZone"),
    "a long name": (cron_job(name="c" * 53), "metadata.name", "no more than 52 characters"),
    "no room for pod names": (cron_job(name="c" * 52), f"{TEMPLATE}.tasks[0].name", "over 63"),
    "a policy": (cron_job(concurrencyPolicy="Queue"), "spec.concurrencyPolicy", "unsupported value"),
    "a negative limit": (cron_job(failedJobsHistoryLimit=-1), "spec.failedJobsHistoryLimit", "greater than"),
    "a misspelt field": (cron_job(timezone="UTC"), "spec.timezone", "unknown field"),
    "a bad job": (cron_job(job={"minAvailable": 2}), f"{TEMPLATE}.minAvailable", "total replicas"),
    "a huge job": (
        cron_job(job={"tasks": [task(replicas=10**9)]}),
        f"{TEMPLATE}.tasks[0].replicas",
        "at most",
    ),
    "no spec": ({"kind": "CronJob", "metadata": {"name": "c"}, "spec": {}}, "spec.schedule", "is required"),
    "a template without tasks": (job_template(tasks=[]), "spec.tasks", "No task specified"),
    "an unknown target": (flow(step("b", "a")), TARGETS, "jobflow Flow is not DAG: vertex is not defined"),
    "its own target": (flow(step("a", "a")), TARGETS, "jobflow Flow is not DAG"),
    "a loop": (flow(step("a", "b"), step("b", "a")), TARGETS, "a -> b -> a"),
    "a step's name": (flow(step("A")), "spec.flows[0].name", "name of a JobTemplate"),
    "a long job name": (flow(step("a" * 62)), "spec.flows[0].name", "over 63"),
    "too many steps": (flow(*[step("a")] * (MAX_STEPS + 1)), "spec.flows", "at most 500"),
    "too many targets": (flow(step("b", *"a" * 501), step("a")), TARGETS, "at most 500"),
    "a policy in capitals": (flow(jobRetainPolicy="Delete"), "spec.jobRetainPolicy", "unsupported value"),
    "patch.spec": (flow({"name": "a", "patch": {"spec": {}}}), f"{PATCH}.spec", "unknown field"),
    "a misspelt patch": (flow(step("a", patch={"task": []})), f"{PATCH}.jobSpec.task", "unknown field"),
    "a patch's type": (flow(step("a", patch={"tasks": 1})), f"{PATCH}.jobSpec.tasks", "expected"),
    "no name": (flow(name=""), "metadata.name", "must be"),
}


@pytest.mark.parametrize(("manifest", "field", "fragment"), REFUSED.values(), ids=REFUSED.keys())
def test_refused(manifest, field, fragment):
    with pytest.raises(Invalid) as refusal:
        admit(manifest)
    [error] = refusal.value.errors
    assert (error.field, fragment in error.message) == (field, True), error


@pytest.mark.skipif(not SAMPLES.exists(), reason="the sample manifests are not here")
@pytest.mark.parametrize("file", ["cronjob.yaml", "jobflow.yaml", "jobtemplates.yaml"])
def test_volcanos_samples_are_accepted(file):
    manifests = read_documents((SAMPLES / file).read_bytes())
    assert manifests
    assert [admit(manifest) for manifest in manifests] == manifests


def test_a_plugin_without_arguments_is_kept():
    admitted = admit(cron_job(job={"plugins": {"ssh": None}, "minSuccess": None}))
    assert admitted["spec"]["jobTemplate"]["spec"] == {"tasks": [task()], "plugins": {"ssh": []}}


def test_the_submitter_is_set_once():
    first = admit(cron_job(metadata={"annotations": {SUBMITTER: "admin"}}), submitter="vision-member")
    assert first["metadata"]["annotations"] == {SUBMITTER: "vision-member"}
    second = admit(cron_job("@daily"), old=first, submitter="vision-manager")
    assert second["metadata"]["annotations"] == {SUBMITTER: "vision-member"}
    with pytest.raises(Invalid, match="may not be changed"):
        admit(cron_job(metadata={"annotations": {SUBMITTER: "admin"}}), old=first)


def test_an_invalid_object_may_be_relabelled_but_not_changed_into_another():
    old, labelled = cron_job("never"), cron_job("never", metadata={"labels": {"a": "b"}})
    assert admit(labelled, old=old) == labelled
    with pytest.raises(Invalid):
        admit(cron_job("sometimes"), old=old)


def test_what_has_no_effect_is_named():
    steps = step("a"), step("a", patch={"queue": "default"}), step("b", "a", probe={})
    assert [found.field for found in flow_warnings(stored(flow(*steps), JobFlow).spec)] == [
        "spec.flows[0]",
        "spec.flows[1].patch.jobSpec.queue",
        "spec.flows[2].dependsOn.probe",
    ]
    hasty = cron_job("@every 10s", job={"plugins": {"svc": ["--no-such-flag"]}})
    hasty["spec"]["jobTemplate"]["metadata"] = {"name": "mine"}
    assert [found.field for found in cron_job_warnings(stored(hasty, CronJob).spec)] == [
        "spec.schedule",
        "spec.jobTemplate.metadata.name",
        f"{TEMPLATE}.plugins.svc",
    ]


def main(**fields):
    return [{"name": "w", "template": {"spec": {"containers": [{"name": "main", **fields}]}}}]


def running(**container):
    return {"tasks": [task(template=template(container=container))]}


SECRET = {"name": "B", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}}
PATCHES = {
    "a field": ({}, {"queue": "q"}, {"queue": "q"}),
    "what an API server fills in": (
        {"queue": "q", "maxRetry": 9},
        {"queue": "default", "maxRetry": 3},
        {"queue": "q", "maxRetry": 9},
    ),
    "a task by name": (
        {"tasks": [task("m"), task("w")]},
        {"tasks": [{"name": "w", "replicas": 4}]},
        {"tasks": [task("m"), task("w", 4)]},
    ),
    "a task by its default name": (
        {"tasks": [{"replicas": 1}]},
        {"tasks": [{"name": "default0", "replicas": 2}]},
        {"tasks": [{"name": "default0", "replicas": 2}]},
    ),
    "a new task": ({}, {"tasks": [task("x")]}, {"tasks": [task(), task("x")]}),
    "a command, whole": (running(command=["a", "b"]), {"tasks": main(command=["c"])}, running(command=["c"])),
    "one variable, whole": (
        running(env=[{"name": "A", "value": "1"}, {"name": "B", "value": "2"}]),
        {"tasks": main(env=[SECRET])},
        running(env=[{"name": "A", "value": "1"}, SECRET]),
    ),
    "a repeated entry, with nothing to merge into": (
        {},
        {"tasks": main(env=[{"name": "B", "value": "1"}, SECRET])},
        running(env=[SECRET]),
    ),
    "a Go client's empty values": ({}, {"tasks": main(resources={}, image=None)}, {}),
    "a plugin": ({"plugins": {"env": []}}, {"plugins": {"ssh": None}}, {"plugins": {"env": [], "ssh": []}}),
}


@pytest.mark.parametrize(("base", "patch", "expected"), PATCHES.values(), ids=PATCHES.keys())
def test_patch(base, patch, expected):
    spec = stored(job_template(**base), JobTemplate).spec
    untouched = copy.deepcopy(spec)
    result = patched(spec, msgspec.convert(step("a", patch=patch), Step))
    assert result == msgspec.convert(job_template(**expected)["spec"], JobSpec)
    assert spec == untouched
