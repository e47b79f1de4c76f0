from datetime import datetime

import msgspec

from tests.jobs.builders import task
from volcano_core.objects.jobs import Job


def at(text):
    """Unix time. A bare time of day is on 1 March 2027, UTC."""
    return datetime.fromisoformat(text if "T" in text else f"2027-03-01T{text}Z").timestamp()


def iso(text):
    return f"2027-03-01T{text}Z"


def _manifest(api_version, kind, name, metadata, spec):
    return {"apiVersion": api_version, "kind": kind, "metadata": {"name": name, **metadata}, "spec": spec}


def cron_job(schedule="*/5 * * * *", name="c", metadata=None, job=None, **spec):
    spec = {"schedule": schedule, "jobTemplate": {"spec": {"tasks": [task()], **(job or {})}}, **spec}
    return _manifest("batch.volcano.sh/v1alpha1", "CronJob", name, metadata or {}, spec)


def job_template(name="a", *tasks, **spec):
    spec = {"tasks": list(tasks) or [task()], **spec}
    return _manifest("flow.volcano.sh/v1alpha1", "JobTemplate", name, {}, spec)


def step(name, *targets, patch=None, probe=None):
    needs = {"targets": list(targets)} | ({} if probe is None else {"probe": probe})
    return (
        {"name": name}
        | ({"dependsOn": needs} if targets else {})
        | ({"patch": {"jobSpec": patch}} if patch else {})
    )


def flow(*steps, name="f", metadata=None, **spec):
    return _manifest(
        "flow.volcano.sh/v1alpha1", "JobFlow", name, metadata or {}, {"flows": list(steps), **spec}
    )


def stored(manifest, type, status=None):
    """As a watch would deliver it, created at 12:01."""
    metadata = manifest["metadata"] | {"namespace": "ns", "uid": "u", "creationTimestamp": iso("12:01:00")}
    return msgspec.convert(manifest | {"metadata": metadata, "status": status or {}}, type)


def made_job(name, phase, created="12:05:00", since="12:06:00", **metadata):
    about = {"name": name, "namespace": "ns", "uid": f"uid-{name}", "creationTimestamp": iso(created)}
    state = {"phase": phase, "lastTransitionTime": iso(since)} if phase else {}
    return msgspec.convert({"metadata": about | metadata, "status": {"state": state}}, Job)


def told(writes):
    """`+name` for a creation and `-name` for a deletion."""
    return [f"-{w.name}" if hasattr(w, "name") else f"+{w.manifest['metadata']['name']}" for w in writes]
