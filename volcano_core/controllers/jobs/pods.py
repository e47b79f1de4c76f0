"""Makes a job's pods from its templates."""

import msgspec

from volcano_core.admission.metadata import MAX_LABEL
from volcano_core.controllers.jobs.blueprint import JOB_NAME, Blueprint
from volcano_core.controllers.jobs.plugins import load_plugins
from volcano_core.controllers.jobs.plugins.base import Draft
from volcano_core.controllers.jobs.roster import JOB_VERSION, RESTART_NUMBER, Slot
from volcano_core.controllers.marks import inherited_annotations, inherited_labels
from volcano_core.objects.jobs import Job
from volcano_core.objects.meta import Manifest
from volcano_core.objects.names import GROUP_NAME, QUEUE_RECORD, TASK_SPEC

PARTITION_ID = "volcano.sh/partition-id"
JOB_FORWARDING = "volcano.sh/job-forwarding"
_TASK_INDEX = "volcano.sh/task-index"


class PodFactory:
    """Holds what the pods of one job have in common."""

    def __init__(self, blueprint: Blueprint) -> None:
        self.blueprint = blueprint
        self.plugins = load_plugins(blueprint)

    def make(self, job: Job, slot: Slot, group: str, restart: int, forwarding: bool = False) -> Manifest:
        blueprint, (name, index) = self.blueprint, slot
        task = blueprint.tasks[name]
        template = msgspec.json.decode(task.encoded_template)
        own, spec = template.get("metadata", {}), template["spec"]
        marks = {TASK_SPEC: name, _TASK_INDEX: str(index)} | ({JOB_FORWARDING: "true"} if forwarding else {})
        labels = own.get("labels", {}) | marks | self._labels(job)
        annotations = own.get("annotations", {}) | marks | self._annotations(job, group)
        annotations |= {"volcano.sh/template-uid": f"{blueprint.name}-{name}", RESTART_NUMBER: str(restart)}
        if partitions := task.spec.partition_policy:
            labels[PARTITION_ID] = str(index // partitions.partition_size)
        if task.spec.topology_policy:
            annotations["volcano.sh/numa-topology-policy"] = task.spec.topology_policy
        spec["schedulerName"] = spec.get("schedulerName") or blueprint.spec.scheduler_name
        if blueprint.spec.priority_class_name and not spec.get("priorityClassName"):
            spec["priorityClassName"] = blueprint.spec.priority_class_name
        draft = Draft(task, index, annotations, spec)
        self._mount_claims(draft)
        for plugin in self.plugins:
            plugin.edit(draft)
        metadata = blueprint.metadata(blueprint.pod_name(name, index))
        return {"metadata": metadata | {"labels": labels, "annotations": annotations}, "spec": spec}

    def _labels(self, job: Job) -> dict[str, str]:
        # A label takes no slash, and no Queue has an underscore in its name.
        queue = self.blueprint.spec.queue.replace("/", "_")[:MAX_LABEL].rstrip(".-")
        return self.blueprint.selector | inherited_labels(job.metadata.labels) | {QUEUE_RECORD: queue}

    def _annotations(self, job: Job, group: str) -> dict[str, str]:
        return inherited_annotations(job.metadata.annotations) | {
            GROUP_NAME: group,
            JOB_NAME: self.blueprint.name,
            QUEUE_RECORD: self.blueprint.spec.queue,
            JOB_VERSION: str(job.status.version),
            "volcano.sh/job-retry-count": str(job.status.retry_count),
        }

    def _mount_claims(self, draft: Draft) -> None:
        blueprint = self.blueprint
        added = set()
        for volume, claim in zip(blueprint.spec.volumes, blueprint.claims, strict=True):
            name = f"{blueprint.name[:50].replace('.', '-')}-{blueprint.suffix(claim)}"
            if claim not in added:
                added.add(claim)
                draft.add_volume({"name": name, "persistentVolumeClaim": {"claimName": claim}})
            draft.mount(draft.containers, {"name": name, "mountPath": volume.mount_path})
