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
