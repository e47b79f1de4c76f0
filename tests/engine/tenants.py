"""The miniature cluster with a job controller, NamespaceQueues and budgets."""

from functools import partial

from msgspec.structs import replace

from tests.engine.world import World, configuration, resources
from volcano_core.engine import decisions
from volcano_core.engine.presets import DEFAULT_CONFIGURATION
from volcano_core.engine.reporting import insight
from volcano_core.objects.kubernetes import PodDisruptionBudget
from volcano_core.objects.names import GROUP_NAME
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod
from volcano_core.objects.queues import NamespaceQueue

BUILT_IN = DEFAULT_CONFIGURATION.decode()
PREEMPTING = BUILT_IN.replace("reclaim", "preempt, reclaim")
TREE = {"name": "capacity", "enableHierarchy": True}


def under(*plugins, actions="enqueue, allocate, backfill, reclaim"):
    return configuration(actions, "priority", "gang", "conformance", "predicates", *plugins)


def gpus(count=None, **models):
    return resources(gpu=count, **{f"gpu-model/{model}": n for model, n in models.items()})


class Tenants(World):
    def __init__(self, conf=None, *, cpu=None, gpu=None, **options):
        """`cpu` or `gpu` gives it one node."""
        self.makers = {}  # For each group that has a controller, how to make each of its pods.
        super().__init__(conf, **options)
        if cpu or gpu:
            self.node("n", cpu or 1000, "1Ti", gpu, pods=1000)

    def submit(
        self, name, replicas=1, cpu=1, gpu=None, *,
        min=None, queue="default", priority="", namespace="default", group_annotations=None, **pod,
    ):  # fmt: skip
        """As a Job: it has no pods until it is admitted, and those that disappear are made again."""
        minimum = replicas if min is None else min
        self.makers[namespace, name] = {
            f"{name}-w-{index}": partial(self.pod, group=name, cpu=cpu, gpu=gpu, namespace=namespace, **pod)
            for index in range(replicas)
        }
        self.group(
            name, minimum, namespace=namespace, annotations=group_annotations, queue=queue,
            priorityClassName=priority, minResources=resources(cpu * minimum, gpu=gpu and gpu * minimum),
        )  # fmt: skip

    def jobs(self, prefix, count, *arguments, podless=False, **options):
        for index in range(count):
            (self.submit if podless else self.job)(f"{prefix}{index:02}", *arguments, **options)

    def start(self, *arguments, **options):
        self.job(*arguments, **options)
        self.run()

    def namespace_queue(self, id, parent, *, ready=True, guarantee=None, **spec):
        namespace, name = id.split("/")
        reason = "Ready" if ready else "ParentConstraintViolation"
        status = {"conditions": [{"type": "Ready", "status": str(ready), "reason": reason}]}
        spec |= {"parent": parent, "guarantee": {"resource": guarantee or {}}}
        return self.create(NamespaceQueue, name, namespace, spec=spec, status=status)

    def edit(self, thing, **metadata):
        thing = self.objects[type(thing), *thing.metadata.key]
        self.put(replace(thing, metadata=replace(thing.metadata, **metadata)))

    def budget(self, allowed, labels, **status):
        spec, status = {"selector": {"matchLabels": labels}}, {"disruptionsAllowed": allowed, **status}
        self.create(PodDisruptionBudget, "budget", "default", spec=spec, status=status)

    def running(self, *prefixes):
        """How many pods of the jobs whose names start with each."""
        names = [pod.metadata.name for pod in self.live()]
        return tuple(sum(name.startswith(prefix) for name in names) for prefix in prefixes)

    def admitted(self):
        return sorted(group.metadata.name for group in self.all(PodGroup) if group.status.admitted)

    def figures(self):
        return {queue.id: queue for queue in insight.report(self.engine).queues}

    def bind_order(self):
        return [each.pod.metadata.annotations[GROUP_NAME] for each in self.decided(decisions.BindPod)]

    def remove(self, thing):
        super().remove(thing)
        if isinstance(thing, Pod):
            self._make_pods(thing.metadata.namespace, thing.metadata.annotations.get(GROUP_NAME))

    def delete(self, group):
        self.makers = {key: makers for key, makers in self.makers.items() if key[1] != group}
        super().delete(group)

    def apply(self, decision):
        super().apply(decision)
        if isinstance(decision, decisions.SetGroupStatus):
            self._make_pods(*decision.group.key)

    def _make_pods(self, namespace, group):
        for name, make in self.makers.get((namespace, group), {}).items():
            if (Pod, namespace, name) not in self.objects and self.status(group, namespace).admitted:
                make(name)
