def template(resources=None, container=None, **spec):
    main = {"name": "main", "image": "busybox", "resources": resources or {"requests": {"cpu": "1"}}}
    return {"spec": {"containers": [main | (container or {})], "restartPolicy": "Never", **spec}}


def task(name="w", replicas=1, **fields):
    return {"name": name, "replicas": replicas, "template": template(), **fields}


def job(*tasks, name="j", metadata=None, **spec):
    return {
        "apiVersion": "batch.volcano.sh/v1alpha1",
        "kind": "Job",
        "metadata": {"name": name, "namespace": "ns", **(metadata or {})},
        "spec": {"tasks": list(tasks) or [task()], **spec},
    }


def on(event, action, **fields):
    return {"event": event, "action": action, **fields}


def disruption(message="volcano: reclaimed by queue prod", reason="PreemptionByScheduler"):
    return {"type": "DisruptionTarget", "status": "True", "reason": reason, "message": message}
