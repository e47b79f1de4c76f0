"""Keeps a link to the extender for as long as the configuration names one and this scheduler leads."""

import asyncio
from typing import TYPE_CHECKING

from volcano_core.cluster.port import Cluster
from volcano_core.engine.extender.desk import Desk
from volcano_core.engine.extender.messages import Sitting
from volcano_core.runtime.scheduler.outside_services import OutsideServices
from volcano_core.runtime.scheduler.terms import Tell

if TYPE_CHECKING:
    from volcano_core.runtime.scheduler.extender.link import ExtenderLink


class ExtenderFeed:
    """Used on the engine's thread."""

    def __init__(self, cluster: Cluster, services: OutsideServices, tell: Tell) -> None:
        self._cluster = cluster
        self._services = services
        self._tell = tell
        self._link: ExtenderLink | None = None

    def follow(self, desk: Desk | None, loop: asyncio.AbstractEventLoop) -> None:
        if self._link and self._link.desk is not desk:
            self.stop()
        if desk and not self._link:
            from volcano_core.runtime.scheduler.extender.link import ExtenderLink

            self._link = ExtenderLink(desk, self._cluster, self._services, self._tell, loop)

    def hold(self, sitting: Sitting) -> None:
        assert self._link
        self._link.hold(sitting)

    def stop(self) -> None:
        if self._link:
            self._link.stop()
        self._link = None
