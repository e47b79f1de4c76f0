"""Keeps each version of each policy, whoever wrote it."""

import asyncio
import logging
from collections.abc import Iterable

import msgspec
from django import db

from apps.common import hints
from apps.common.database import off_loop
from apps.queues.models import PolicyVersion
from volcano_core.cluster.port import Cluster, Listing
from volcano_core.objects.kinds import CONFIG_MAP
from volcano_core.objects.kubernetes import ConfigMap
from volcano_core.runtime.policy_places import PolicyPlace

logger = logging.getLogger(__name__)

TOPIC = "policies"
_RETRY_SECONDS = 2


def record(name: str, text: str | None, config_map: ConfigMap, username: str = "") -> None:
    """The API and the watch both report a write, in either order. Only the API knows who made it."""
    uid, version = config_map.metadata.uid, int(config_map.metadata.resource_version or 0)
    text = text and text.replace("\0", "\ufffd")
    versions = PolicyVersion.objects.filter(name=name)
    latest = versions.first()
    stale = latest and uid and latest.source_uid == uid and latest.resource_version >= version
    if not stale and text != (latest.text if latest else None):
        row = PolicyVersion(name=name, text=text, source_uid=uid, resource_version=version)
        PolicyVersion.objects.bulk_create([row], ignore_conflicts=True)
    if username:
        versions.filter(source_uid=uid, resource_version=version).update(username=username)


async def follow(cluster: Cluster, reference: str) -> None:
    """With a watch of its own, so that a console that may not read the ConfigMap still starts."""
    place = PolicyPlace.parse(reference)
    async for batch in cluster.watch(CONFIG_MAP, place.scope):
        if isinstance(batch, Listing):
            states = batch.objects or [b"{}"]
        else:
            states = [b"{}" if change.deleted else change.object for change in batch]
        while True:
            try:
                await off_loop(_record_all)(place, states)
                break
            except db.Error as error:
                logger.warning("Versions of the policies are kept until the database is back: %s", error)
                await asyncio.sleep(_RETRY_SECONDS)


def _record_all(place: PolicyPlace, states: Iterable[bytes]) -> None:
    for raw in states:
        config_map = msgspec.json.decode(raw, type=ConfigMap)
        texts = place.texts(config_map)
        known = PolicyVersion.objects.order_by().values_list("name", flat=True).distinct()
        for name in sorted({*texts, *known}):
            record(name, texts.get(name), config_map)
    hints.publish(TOPIC)
