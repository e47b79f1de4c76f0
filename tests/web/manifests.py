"""Builders, and a way to wait."""

import time


def job(name="train", queue="training", *, replicas=1, pod=None, gpus=1, command="sleep 600", **spec):
    container = {
        "name": "main",
        "image": "busybox",
        "command": ["sh", "-c", command],
        "resources": {"limits": {"cpu": "500m", "nvidia.com/gpu": str(gpus)}},
    }
    template = {"spec": {"restartPolicy": "Never", "containers": [container], **(pod or {})}}
    return {
        "apiVersion": "batch.volcano.sh/v1alpha1",
        "kind": "Job",
        "metadata": {"name": name},
        "spec": {
            "queue": queue,
            "tasks": [{"name": "worker", "replicas": replicas, "template": template}],
            **spec,
        },
    }


def cron_job(name="nightly", *, of=None, **spec):
    template = {"spec": (of or job())["spec"]}
    return {"metadata": {"name": name}, "spec": {"schedule": "@daily", "jobTemplate": template, **spec}}


def job_template(name="train", *, of=None):
    return {"metadata": {"name": name}, "spec": (of or job())["spec"]}


def flow(name="release", step="train", *, patch=None):
    entry = {"name": step} | ({"patch": {"jobSpec": patch}} if patch else {})
    return {"metadata": {"name": name}, "spec": {"flows": [entry]}}


def queue(name, kind="Queue", **spec):
    return {
        "apiVersion": "scheduling.volcano.sh/v1beta1",
        "kind": kind,
        "metadata": {"name": name},
        "spec": spec,
    }


def eventually(probe, timeout=30):
    """The first true answer."""
    deadline = time.monotonic() + timeout
    while not (answer := probe()):
        assert time.monotonic() < deadline, f"still {answer!r}"
        time.sleep(0.03)
    return answer
