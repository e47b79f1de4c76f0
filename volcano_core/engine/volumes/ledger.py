"""The ledger of volumes: what is attached to each node, what is in exclusive use, and what is promised."""

from collections import Counter
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

from volcano_core.engine.binds import Preparation
from volcano_core.engine.config.stages import Verdict
from volcano_core.engine.ledgers.ledger import Ledger, tally
from volcano_core.engine.ledgers.reach import EVERYWHERE, beyond, covers, nodes_within
from volcano_core.engine.ledgers.surveys import Denial, Fit
from volcano_core.engine.model.gangs import Task
from volcano_core.engine.model.nodes import NodeState, When
from volcano_core.engine.model.shapes import Obstacle
from volcano_core.engine.model.state import State
from volcano_core.engine.volumes import binding, mounts
from volcano_core.engine.volumes.binding import Source
from volcano_core.engine.volumes.mounts import Disk
from volcano_core.engine.volumes.storage import (
    Attachment,
    Storage,
    Want,
    attachment_of,
    is_available,
    provisioning_reach,
    reach_of,
    size_of,
    zones_of,
)
from volcano_core.objects import kinds
from volcano_core.objects.meta import Key
from volcano_core.objects.pods import Pod
from volcano_core.objects.quantities import Resources
from volcano_core.objects.volumes import SELECTED_NODE, PersistentVolume, StorageClass, VolumeClaim

_IN_USE = Denial("node(s) found a ReadWriteOncePod volume in use by another pod")
_DISK_TAKEN = Denial("node(s) had no available disk")
_OVER_LIMIT = Denial("node(s) exceed max volume count")
_NO_VOLUME = Denial("node(s) didn't find available persistent volumes to bind", curable=False)
_NO_SPACE = Denial("node(s) did not have enough free storage", curable=False)
_NO_DRIVER = Denial("node(s) lacked a volume's CSI driver", curable=False)


class VolumeSettings(NamedTuple):
    binding: bool = True
    zones: bool = True
    limits: bool = True
    bind_seconds: float = 600.0


class Grant(NamedTuple):
    attachments: frozenset[Attachment]
    exclusive: tuple[Key, ...]  # Claims that only one pod may use.
    disks: tuple[Disk, ...]
    sources: tuple[Source, ...] = ()


class _Request(NamedTuple):
    """What a task asks just now."""

    grant: Grant  # With only those sources that are settled already.
    unsettled: list[tuple[Want, VolumeClaim]]  # Smallest first, so that each gets the tightest volume.


class Volumes(Ledger[Grant]):
    name = "volumes"
    kinds = (
        kinds.STORAGE_CLASS, kinds.CSI_DRIVER, kinds.CSI_NODE, kinds.STORAGE_CAPACITY,
        kinds.PERSISTENT_VOLUME, kinds.VOLUME_CLAIM, kinds.VOLUME_ATTACHMENT,
    )  # fmt: skip

    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._storage = Storage()
        # How many tasks have each thing: a claim, an attachment anywhere, or (node, disk, read-only).
        self._users: dict[When, dict[Any, int]] = {when: {} for when in When}
        self._attached: dict[When, dict[NodeState, dict[Any, int]]] = {when: {} for when in When}
        self._sources: dict[str, Source] = {}  # By the claim's UID, until it is bound.
        self._spoken_for: dict[Any, int] = {}  # How many tasks count on each of those, and on each volume.
        self._last: tuple[Task, _Request] | None = None

    @property
    def _settings(self) -> VolumeSettings:
        return self.settings or VolumeSettings()

    def observe(self, thing: Any, deleted: bool) -> None:
        self._last, reread = None, self.state.ledgers.reread
        changed = self._storage.observe(thing, deleted)
        for reach in changed:
            self.touch(None if reach == EVERYWHERE else nodes_within(reach, self.state))
            self.ease()
        if isinstance(thing, VolumeClaim):
            reread((self, *thing.metadata.key))
        elif isinstance(thing, PersistentVolume):
            owners = [(owner.namespace, owner.name)] if (owner := thing.spec.claim_ref) else []
            for key in (*owners, *self._storage.naming.get(thing.metadata.name, ())):
                reread((self, *key))
        elif isinstance(thing, StorageClass):
            reread(self)

    def reads(self, pod: Pod) -> list[Hashable]:
        return [self, *((self, *key) for key in mounts.claims(pod, pod.metadata.namespace))]

    def need(self, pod: Pod, namespace: str, request: Resources) -> Hashable:
        if not pod.spec.volumes:
            return None
        keys, disks = mounts.claims(pod, namespace), mounts.disks(pod)
        if not (keys or disks):
            return None
        for key, ephemeral in keys.items() if self._settings.binding else ():
            if problem := mounts.problem(self._storage, pod, key, ephemeral):
                return Obstacle(self.name, problem)
        return *keys, *disks

    def rules(self, task: Task, when: When) -> Iterator[Verdict]:
        table, settings = self.state.table, self._settings
        for claim in self._claims(task.pod):
            if volume := self._storage.volumes.get(claim.spec.volume_name):
                if settings.binding and (reach := reach_of(volume)) != EVERYWHERE:
                    yield Verdict(
                        beyond(reach, table), "node(s) didn't match PersistentVolume's node affinity"
                    )
                for zone in zones_of(volume) if settings.zones else ():
                    yield Verdict(beyond(zone, table), "node(s) had no available volume zone")
        for source in self._request(task).grant.sources:
            yield Verdict(beyond(source.reach, table), _NO_VOLUME.reason, (self,))

    def question(self, task: Task, when: When) -> Hashable:
        grant, unsettled = self._request(task)
        if any(key in self._users[when] for key in grant.exclusive):
            return _IN_USE
        # A volume that is attached nowhere is as good as any other of its driver.
        attachments = Counter(
            each if each in self._users[When.NOW] or self._is_attached(task, each) else each[0]
            for each in self._counting(grant)
        )
        wants = [want if self._size_matters(want) else want.class_name for want, _ in unsettled]
        return (
            (*wants, *grant.disks, frozenset(attachments.items()))
            if wants or grant.disks or attachments
            else None
        )

    def fit(self, task: Task, node: NodeState, when: When) -> Fit[Grant] | Denial:
        grant, unsettled = self._request(task)
        users = self._users[when]
        if any(key in users for key in grant.exclusive):
            return _IN_USE
        sources = list(grant.sources)
        for want, claim in unsettled:
            volume = self._smallest_volume(want, node, sources)
            if not volume and (denial := self._provisioning_denial(want, node)):
                return denial
            sources.append(Source(claim, volume, node.name))
        for disk in grant.disks:
            rivals = () if not disk.exclusive else (False,) if disk.read_only else (False, True)
            if any((node, disk.id, read_only) in users for read_only in rivals):
                return _DISK_TAKEN
        return self._attach_denial(grant, node, when) or Fit(grant._replace(sources=tuple(sources)))

    def held(self, task: Task, node: NodeState, granted: Grant | None) -> Grant:
        unbound = {claim.metadata.uid for claim in self._claims(task.pod) if not claim.bound}
        sources = [each for each in granted.sources if each.claim.metadata.uid in unbound] if granted else []
        return self._grant(task.pod, sources)

    def count(self, task: Task, node: NodeState, grant: Grant, when: When, sign: int) -> None:
        self._last = None
        disks = [(node, disk.id, disk.read_only) for disk in grant.disks]
        tally(self._users[when], [*grant.exclusive, *grant.attachments, *disks], sign)
        attached = self._attached[when]
        tally(attached.setdefault(node, {}), grant.attachments, sign)
        if not attached[node]:
            del attached[node]
        for source in grant.sources if when is When.NOW else ():
            uid = source.claim.metadata.uid
            tally(self._spoken_for, [uid], sign)
            if sign > 0:
                self._sources[uid] = source
            elif uid not in self._spoken_for:
                del self._sources[uid]
            if source.volume:
                tally(self._spoken_for, [source.volume.metadata.uid], sign)
                self.touch(nodes_within(source.reach, self.state))

    def bind(self, task: Task, node: NodeState, grant: Grant) -> Preparation:
        return Preparation(list(binding.steps(grant.sources, self._settings.bind_seconds)))

    def is_local(self, grant: Grant) -> bool:
        return not grant.exclusive

    def _claims(self, pod: Pod) -> list[VolumeClaim]:
        return list(filter(None, map(self._storage.claims.get, mounts.claims(pod, pod.metadata.namespace))))

    def _grant(self, pod: Pod, sources: list[Source]) -> Grant:
        claims, disks = self._claims(pod), mounts.disks(pod)
        attachments = [*map(self._storage.attachment, claims), *(disk.id for disk in disks)]
        exclusive = [claim.metadata.key for claim in claims if "ReadWriteOncePod" in claim.spec.access_modes]
        return Grant(frozenset(filter(None, attachments)), tuple(exclusive), disks, tuple(sources))

    def _request(self, task: Task) -> _Request:
        """The same for every node of a survey."""
        if self._last is None or self._last[0] is not task:
            sources, unsettled = [], []
            for claim in self._claims(task.pod) if self._settings.binding else ():
                if claim.bound:
                    continue
                if node := claim.metadata.annotations.get(SELECTED_NODE):
                    sources.append(Source(claim, None, node))
                elif volume := self._storage.promised_to(claim):
                    sources.append(Source(claim, volume, ""))
                elif (source := self._sources.get(claim.metadata.uid)) and self._stands(source):
                    sources.append(source)
                else:
                    unsettled.append((Want.of(claim), claim))
            unsettled.sort(key=lambda each: each[0].size)
            self._last = task, _Request(self._grant(task.pod, sources), unsettled)
        return self._last[1]

    def _stands(self, source: Source) -> bool:
        """Pods that share a claim would otherwise hand each other a lost volume for ever."""
        if not source.volume:
            return True
        now = self._storage.volumes.get(source.volume.metadata.name)
        return bool(now and now.metadata.uid == source.volume.metadata.uid and is_available(now))

    def _size_matters(self, want: Want) -> bool:
        storage = self._storage
        return want.class_name in storage.available or storage.tracks_capacity(
            storage.classes[want.class_name]
        )

    def _smallest_volume(self, want: Want, node: NodeState, taken: list[Source]) -> PersistentVolume | None:
        available = self._storage.available.get(want.class_name)
        volumes = (
            volume
            for group in (available.near(node) if available else ())
            for volume in group.values()
            if volume.metadata.uid not in self._spoken_for
            and want.accepts(volume)
            and not any(source.volume is volume for source in taken)
        )
        return min(volumes, key=lambda volume: (size_of(volume), volume.metadata.name), default=None)

    def _provisioning_denial(self, want: Want, node: NodeState) -> Denial | None:
        storage = self._storage
        storage_class = storage.classes[want.class_name]
        if not covers(provisioning_reach(storage_class), node):
            return _NO_VOLUME
        if not (want.size and storage.tracks_capacity(storage_class)):
            return None
        groups = (
            storage.capacities[want.class_name].near(node) if want.class_name in storage.capacities else []
        )
        return None if any(size >= want.size for group in groups for size in group.values()) else _NO_SPACE

    def _counting(self, grant: Grant) -> list[Attachment]:
        storage = self._storage
        attachments = grant.attachments if self._settings.limits else ()
        return [each for each in attachments if storage.limited[each[0]] or storage.is_required(each[0])]

    def _is_attached(self, task: Task, attachment: Attachment) -> bool:
        claims = (c for c in self._claims(task.pod) if c.spec.volume_name in self._storage.attached_volumes)
        return attachment in map(self._storage.attachment, claims)

    def _attach_denial(self, grant: Grant, node: NodeState, when: When) -> Denial | None:
        if not (wanted := self._counting(grant)):
            return None
        storage = self._storage
        attached = set(self._attached[when].get(node, ()))
        if when is When.NOW:  # A volume is detached some time after its pod has gone.
            lingering = filter(None, map(storage.volumes.get, storage.attached.get(node.name, {}).values()))
            attached.update(filter(None, map(attachment_of, lingering)))
        limits = storage.limits.get(node.name, {})
        for driver in {each[0] for each in wanted if each not in attached}:
            if driver not in limits and storage.is_required(driver):
                return _NO_DRIVER
            limit = limits.get(driver)
            if limit is not None and sum([each[0] == driver for each in attached.union(wanted)]) > limit:
                return _OVER_LIMIT
        return None
