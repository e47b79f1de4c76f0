"""The fields that are read of a ReplicaSet, StatefulSet, DaemonSet or `batch/v1` Job."""

from msgspec import field

from volcano_core.objects.meta import Object, Wire


class WorkloadSpec(Wire):
    replicas: int | None = None  # None for the kinds that have no such field.


class Workload(Object):
    spec: WorkloadSpec = field(default_factory=WorkloadSpec)
