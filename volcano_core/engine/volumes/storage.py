"""The cluster's storage objects, indexed for the questions that placement asks."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from volcano_core.engine.ledgers.reach import EVERYWHERE, ByReach, Reach, only, selected_by
from volcano_core.objects.meta import Key
from volcano_core.objects.pods import DiskSources
from volcano_core.objects.quantities import MAX_AMOUNT, Quantity, QuantityError, parse_quantity
from volcano_core.objects.selectors import Clause, Selector, compile_selector, matches
from volcano_core.objects.volumes import (
    STORAGE,
    CsiDriver,
    CsiNode,
    PersistentVolume,
    StorageCapacity,
    StorageClass,
    VolumeAttachment,
    VolumeClaim,
    class_name,
)

Attachment = tuple[str, str]  # A CSI driver, and its name for a volume.

# Kubernetes hands its old built-in disks to these drivers. By field, with the old provisioner's name.
_MIGRATED = {
    "aws_elastic_block_store": ("aws-ebs", "ebs.csi.aws.com"),
    "azure_disk": ("azure-disk", "disk.csi.azure.com"),
    "cinder": ("cinder", "cinder.csi.openstack.org"),
    "gce_persistent_disk": ("gce-pd", "pd.csi.storage.gke.io"),
    "portworx_volume": ("portworx-volume", "pxd.portworx.com"),
}
_DRIVER_OF = {f"kubernetes.io/{old}": driver for old, driver in _MIGRATED.values()}
_ZONE_LABELS = {
    f"{domain}/{name}": f"topology.kubernetes.io/{name}"
    for domain in ("failure-domain.beta.kubernetes.io", "topology.kubernetes.io")
    for name in ("zone", "region")
}


class Want(NamedTuple):
    """All that an unbound claim asks of a volume."""

    size: int
    class_name: str
    access_modes: frozenset[str]
    mode: str
    attributes_class: str
    selector: Selector

    @classmethod
    def of(cls, claim: VolumeClaim) -> "Want":
        spec = claim.spec
        return cls(
            _size(spec.resources.requests.get(STORAGE)),
            class_name(claim),
            frozenset(spec.access_modes),
            spec.volume_mode,
            spec.volume_attributes_class_name,
            compile_selector(spec.selector) if spec.selector else (),
        )

    def could_use(self, volume: PersistentVolume) -> bool:
        spec = volume.spec
        kind = (spec.volume_mode, spec.volume_attributes_class_name)
        return size_of(volume) >= self.size and kind == (self.mode, self.attributes_class)

    def accepts(self, volume: PersistentVolume) -> bool:
        return (
            self.could_use(volume)
            and self.access_modes.issubset(volume.spec.access_modes)
            and matches(self.selector, volume.metadata.labels)
        )


class Storage:
    def __init__(self) -> None:
        self.claims: dict[Key, VolumeClaim] = {}
        self.volumes: dict[str, PersistentVolume] = {}
        self.classes: dict[str, StorageClass] = {}
        self.drivers: dict[str, CsiDriver] = {}
        self.limits: dict[str, dict[str, int | None]] = {}  # By node, for each driver that it has.
        self.limited: Counter[str] = Counter()  # How many nodes limit each driver.
        self.available: dict[str, ByReach[PersistentVolume]] = {}  # By class.
        self.capacities: dict[str, ByReach[int]] = {}  # By class: the largest volumes that can be made.
        self.promised: dict[Key, dict[str, PersistentVolume]] = {}  # By the claim that they name.
        self.naming: dict[str, dict[Key, None]] = {}  # By volume: the claims that name it.
        self.attached: dict[str, dict[str, str]] = {}  # By node: the volume of each VolumeAttachment.
        self.attached_volumes: Counter[str] = Counter()
        self._objects: dict[tuple[type, Key], Any] = {}

    def observe(self, thing: Any, deleted: bool) -> set[Reach]:
        """Returns where pods' prospects may have changed, besides those of the pods that name it."""
        key = (type(thing), thing.metadata.key)
        old = self._objects.pop(key, None)
        changed = set(self._index(old, present=False)) if old else set()
        if not deleted:
            self._objects[key] = thing
            changed.update(self._index(thing, present=True))
        return changed

    def _index(self, thing: Any, present: bool) -> Iterator[Reach]:
        name, sign = thing.metadata.name, 1 if present else -1
        match thing:
            case VolumeClaim():
                _file(self.claims, thing.metadata.key, thing, present)
                _file_under(self.naming, thing.spec.volume_name, thing.metadata.key, None, present)
            case PersistentVolume(spec=spec):
                _file(self.volumes, name, thing, present)
                if spec.claim_ref:
                    _file_under(
                        self.promised, (spec.claim_ref.namespace, spec.claim_ref.name), name, thing, present
                    )
                elif is_available(thing):
                    yield _shelve(self.available, class_name(thing), reach_of(thing), name, thing, present)
                if self.attached_volumes[name]:
                    yield from (only(node) for node, each in self.attached.items() if name in each.values())
            case StorageClass() | CsiDriver():
                _file(self.classes if isinstance(thing, StorageClass) else self.drivers, name, thing, present)
                yield EVERYWHERE
            case CsiNode(spec=spec):
                limits = {driver.name: driver.allocatable.count for driver in spec.drivers or ()}
                _file(self.limits, name, limits, present)
                self.limited.update({driver: sign for driver, limit in limits.items() if limit is not None})
                yield only(name)
            case StorageCapacity(maximum_volume_size=largest):
                size, reach = _size(thing.capacity if largest is None else largest), thing.node_topology
                where = (compile_selector(reach),)
                yield _shelve(
                    self.capacities, thing.storage_class_name, where, thing.metadata.key, size, present
                )
            case VolumeAttachment(spec=spec):
                volume = spec.source.persistent_volume_name
                _file_under(self.attached, spec.node_name, name, volume, present)
                self.attached_volumes[volume] += sign
                if not self.attached_volumes[volume]:
                    del self.attached_volumes[volume]
                yield only(spec.node_name)

    def promised_to(self, claim: VolumeClaim) -> PersistentVolume | None:
        for volume in self.promised.get(claim.metadata.key, {}).values():
            ours = volume.spec.claim_ref and volume.spec.claim_ref.uid in ("", claim.metadata.uid)
            if ours and not volume.metadata.deletion_timestamp and Want.of(claim).could_use(volume):
                return volume
        return None

    def attachment(self, claim: VolumeClaim) -> Attachment | None:
        """Until it has a volume, its class says which driver that will have."""
        if volume := self.volumes.get(claim.spec.volume_name):
            return attachment_of(volume)
        if storage_class := self.classes.get(class_name(claim)):
            return _DRIVER_OF.get(storage_class.provisioner, storage_class.provisioner), claim.metadata.uid
        return None

    def tracks_capacity(self, storage_class: StorageClass) -> bool:
        driver = self.drivers.get(storage_class.provisioner)
        return bool(driver and driver.spec.storage_capacity)

    def is_required(self, driver: str) -> bool:
        """Whether a node without it takes none of its volumes."""
        return driver in self.drivers and self.drivers[driver].spec.prevent_pod_scheduling_if_missing


def is_available(volume: PersistentVolume) -> bool:
    return volume.status.phase == "Available" and not (
        volume.spec.claim_ref or volume.metadata.deletion_timestamp
    )


def size_of(volume: PersistentVolume) -> int:
    return _size(volume.spec.capacity.get(STORAGE))


def reach_of(volume: PersistentVolume) -> Reach:
    return selected_by(volume.spec.node_affinity.required)


def zones_of(volume: PersistentVolume) -> Iterator[Reach]:
    """A node with no zone or region at all passes: its cluster has only one."""
    unlabelled = tuple(Clause(label, "DoesNotExist") for label in _ZONE_LABELS)
    for label, current in _ZONE_LABELS.items():
        zones = frozenset(zone.strip() for zone in volume.metadata.labels.get(label, "").split("__"))
        if "" not in zones:
            renamed = (Clause(label, "DoesNotExist"), Clause(current, "In", zones))
            yield (Clause(label, "In", zones),), renamed, unlabelled


def provisioning_reach(storage_class: StorageClass) -> Reach:
    if storage_class.provisioner in ("", "kubernetes.io/no-provisioner"):
        return ()
    terms = [term.match_label_expressions for term in storage_class.allowed_topologies]
    reach = tuple(
        tuple(Clause(each.key, "In", frozenset(each.values)) for each in term) for term in terms if term
    )
    return reach if terms else EVERYWHERE


def attachment_of(volume: PersistentVolume) -> Attachment | None:
    csi = volume.spec.csi
    return (csi.driver, csi.volume_handle) if csi else next(iter(migrated(volume.spec)), None)


def migrated(sources: DiskSources) -> Iterable[Attachment]:
    for field, (_, driver) in _MIGRATED.items():
        if disk := getattr(sources, field):
            yield driver, (disk.volume_id or disk.pd_name or disk.disk_uri).rpartition("/")[2]


def _size(written: Quantity | None) -> int:
    try:
        return parse_quantity(STORAGE, written or 0)
    except QuantityError:  # The API server has checked it, so only its exponent can be beyond reading.
        return MAX_AMOUNT


def _file(index: dict[Any, Any], key: object, thing: object, present: bool) -> None:
    if present:
        index[key] = thing
    else:
        del index[key]


def _file_under(index: dict[Any, Any], group: object, key: object, thing: object, present: bool) -> None:
    _file(index.setdefault(group, {}), key, thing, present)
    if not index[group]:
        del index[group]


def _shelve(
    index: dict[str, ByReach[Any]], group: str, reach: Reach, key: Any, thing: Any, present: bool
) -> Reach:
    if present:
        index.setdefault(group, ByReach()).add(reach, key, thing)
    else:
        index[group].remove(reach, key)
        if not index[group].groups:
            del index[group]
    return reach
