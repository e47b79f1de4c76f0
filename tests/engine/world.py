"""A miniature cluster around the engine: it applies each decision and echoes it, on a virtual clock."""

import itertools
from collections import Counter

import msgspec
from msgspec.structs import replace

from volcano_core.engine import decisions
from volcano_core.engine.config.policies import Sources
from volcano_core.engine.engine import Engine
from volcano_core.engine.observing.remit import Remit
from volcano_core.engine.reporting import insight
from volcano_core.objects.kubernetes import Namespace, Node, PriorityClass
from volcano_core.objects.meta import Condition, timestamp
from volcano_core.objects.names import GROUP_NAME, TASK_SPEC
from volcano_core.objects.podgroups import PodGroup
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import GPU, parse_quantity
from volcano_core.objects.queues import Queue

HELM = """
actions: "enqueue, allocate, backfill"
tiers:
- plugins:
  - name: priority
  - {name: gang, enablePreemptable: false}
  - name: conformance
- plugins:
  - name: overcommit
  - {name: drf, enablePreemptable: false}
  - name: predicates
  - name: proportion
  - name: nodeorder
  - name: binpack
"""


def configuration(actions, *plugins):
    """One tier. A plugin is a name or a whole entry."""
    entries = [{"name": plugin} if isinstance(plugin, str) else plugin for plugin in plugins]
    return msgspec.json.encode({"actions": actions, "tiers": [{"plugins": entries}]}).decode()


def helm(actions):
    return HELM.replace("enqueue, allocate, backfill", actions)


def resources(cpu=None, memory=None, gpu=None, **others):
    return {
        name: n for name, n in {"cpu": cpu, "memory": memory, GPU: gpu, **others}.items() if n is not None
    }


class World:
    def __init__(self, conf=None, *, policies=None, remit=None):
        self.now = 1_800_000_000.0
        self.remit = remit or Remit()
        self.engine = Engine(self.remit, self.stopwatch)
        self.objects = {}
        self.log = []  # Every decision.
        self.autostart = True  # Bound pods run at once.
        self.autoremove = True  # Evicted pods are gone at once.
        self.refuses_bind = lambda pod: False
        self._uids = itertools.count()
        self.configure(conf, policies)
        self.queue("root", reclaimable=False)
        self.queue("default")
        for name, value in (("low", 10), ("mid", 50), ("high", 100)):
            self.create(PriorityClass, name, value=value)
        self.create(Namespace, "default")

    def configure(self, conf, policies=None):
        texts = {name: text.encode() for name, text in (policies or {}).items()}
        self.sources = Sources(conf.encode() if conf else None, texts)
        self.engine.configure(self.sources)

    def create(self, type, name, namespace="", labels=None, annotations=None, **fields):
        old = self.objects.get((type, namespace, name))
        metadata = {
            "name": name,
            "namespace": namespace,
            "uid": old.metadata.uid if old else f"uid-{next(self._uids)}",
            "creationTimestamp": old.metadata.creation_timestamp if old else timestamp(self.now),
            "labels": labels or {},
            "annotations": annotations or {},
        }
        return self.put(msgspec.convert({"metadata": metadata, **fields}, type))

    def put(self, thing):
        self.objects[type(thing), *thing.metadata.key] = thing
        self.tell(thing)
        return thing

    def remove(self, thing):
        self.tell(self.objects.pop((type(thing), *thing.metadata.key)), deleted=True)

    def tell(self, thing, deleted=False):
        self.engine.observe(thing, deleted)

    def stopwatch(self):
        return 0.0

    def all(self, type):
        return [thing for key, thing in self.objects.items() if key[0] is type]

    def node(self, name, cpu=8, memory="64Gi", gpu=None, *, pods=110, model=None, labels=None, **spec):
        labels = {"kubernetes.io/hostname": name, **(labels or {})}
        if model:
            labels["nvidia.com/gpu.product"] = model
        status = {"allocatable": resources(cpu, memory, gpu, pods=pods), "images": spec.pop("images", [])}
        return self.create(Node, name, labels=labels, spec=spec, status=status)

    def queue(self, name, *, guarantee=None, annotations=None, state="", **spec):
        spec["guarantee"] = {"resource": guarantee or {}}
        return self.create(Queue, name, annotations=annotations, spec=spec, status={"state": state})

    def group(self, name, min_member=1, *, namespace="default", annotations=None, phase="", **spec):
        spec["minMember"] = min_member
        return self.create(PodGroup, name, namespace, None, annotations, spec=spec, status={"phase": phase})

    def pod(
        self, name, group, cpu=1, memory=None, gpu=None, *,
        namespace="default", role=None, labels=None, annotations=None, **spec,
    ):  # fmt: skip
        marks = {GROUP_NAME: group, TASK_SPEC: role, **(annotations or {})}
        container = {"name": "main", "image": "app", "resources": {"requests": resources(cpu, memory, gpu)}}
        spec = {"schedulerName": "volcano", "containers": [container], **spec}
        return self.create(Pod, name, namespace, labels, {k: v for k, v in marks.items() if v}, spec=spec)

    def job(
        self, name, replicas=1, cpu=1, memory=None, gpu=None, *,
        min=None, queue="default", priority="", namespace="default", group_annotations=None, **pod,
    ):  # fmt: skip
        """A PodGroup with `minResources`, and all of its pods."""
        minimum = replicas if min is None else min
        amounts = {r: parse_quantity(r, q) * minimum for r, q in resources(cpu, memory, gpu).items()}
        wanted = {r: f"{n}m" if r == "cpu" else n for r, n in amounts.items()}
        self.group(
            name, minimum, namespace=namespace, annotations=group_annotations,
            queue=queue, priorityClassName=priority, minResources=wanted,
        )  # fmt: skip
        for index in range(replicas):
            self.pod(f"{name}-w-{index}", name, cpu, memory, gpu, namespace=namespace, **pod)

    def pods(self, group=None):
        return [pod for pod in self.all(Pod) if group in (None, pod.metadata.annotations.get(GROUP_NAME))]

    def live(self, group=None):
        return [
            pod
            for pod in self.pods(group)
            if pod.spec.node_name
            and not pod.metadata.deletion_timestamp
            and pod.status.phase in ("Pending", "Running")
        ]

    def bound(self, *groups):
        counts = tuple(len(self.live(group)) for group in groups or [None])
        return counts if len(counts) > 1 else counts[0]

    def spread(self, group=None):
        return dict(Counter(pod.spec.node_name for pod in self.live(group)))

    def status(self, group, namespace="default"):
        return self.objects[PodGroup, namespace, group].status

    def decided(self, type):
        return [decision for decision in self.log if isinstance(decision, type)]

    def evicted(self):
        return sorted(decision.pod.metadata.name for decision in self.decided(decisions.EvictPod))

    def explain(self, group, namespace="default"):
        return insight.explain(self.engine, (namespace, group))

    def told(self, group, namespace="default"):
        """The explanation's sentence, with its detail."""
        explanation = self.explain(group, namespace)
        return " ".join([explanation.summary, *(reason.message for reason in explanation.reasons)])

    def set_phase(self, pod, phase):
        started = pod.status.start_time or timestamp(self.now)
        return self.put(replace(pod, status=replace(pod.status, phase=phase, start_time=started)))

    def terminate(self, pod):
        return self.put(replace(pod, metadata=replace(pod.metadata, deletion_timestamp=timestamp(self.now))))

    def finish(self, group):
        for pod in self.live(group):
            self.set_phase(pod, "Succeeded")

    def delete(self, group):
        for thing in self.pods(group) + [each for each in self.all(PodGroup) if each.metadata.name == group]:
            self.remove(thing)

    def restart(self):
        self.engine = Engine(self.remit, self.stopwatch)
        self.engine.configure(self.sources)
        for thing in self.objects.values():
            self.engine.observe(thing)

    def run(self, seconds=3):
        """Returns the number of turns that gangs were given."""
        end, turns = self.now + seconds, 0
        for _ in range(10_000):
            if self.engine.next_cycle > end:
                self.now = end
                return turns
            self.now = max(self.now, self.engine.next_cycle)
            cycle = self.engine.cycle(self.now)
            turns += cycle.attempts.total() + ("enqueue" in cycle.seconds)
            self.carry_out(cycle.decisions)
        raise AssertionError("the engine never comes to rest")

    def carry_out(self, decisions):
        self.log += decisions
        for decision in decisions:
            self.apply(decision)

    def apply(self, decision):
        match decision:
            case decisions.BindPod(pod) if self.refuses_bind(pod):
                self.engine.pod_write_failed(pod.metadata.uid, "refused", self.now)
            case decisions.BindPod(pod, node):
                pod = self.objects[Pod, *pod.metadata.key]
                assert not pod.spec.node_name, "bound twice"
                scheduled = Condition("PodScheduled", "True", last_transition_time=timestamp(self.now))
                status = replace(pod.status, conditions=[scheduled])
                metadata = replace(pod.metadata, annotations=pod.metadata.annotations | decision.annotations)
                pod = self.put(Pod(metadata, replace(pod.spec, node_name=node), status))
                if self.autostart:
                    self.set_phase(pod, "Running")
            case decisions.EvictPod(pod):
                pod = self.terminate(self.objects[Pod, *pod.metadata.key])
                if self.autoremove:
                    self.remove(pod)
            case decisions.OpenGate(pod):
                self.put(replace(pod, spec=replace(pod.spec, scheduling_gates=[])))
            case decisions.ExplainPod(pod, reason, message, node):
                if (pod := self.objects.get((Pod, *pod.metadata.key))) and not pod.spec.node_name:
                    conditions = [Condition("PodScheduled", "False", reason, message)]
                    self.put(
                        replace(
                            pod, status=replace(pod.status, conditions=conditions, nominated_node_name=node)
                        )
                    )
            case decisions.SetGroupStatus(group, status):
                self.put(replace(self.objects[PodGroup, *group.key], status=status))
