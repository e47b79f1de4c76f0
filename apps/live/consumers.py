"""`/ws/v1/live/`."""

from typing import Any

from channels.generic.websocket import AsyncWebsocketConsumer
from django import db

from apps.common.database import off_loop
from apps.live.hub import Viewer, hub
from apps.tenants.credentials import Credentials

PATH = "/ws/v1/live/"
MAX_SOCKETS = 500  # For each user, in each web process.


class LiveConsumer(AsyncWebsocketConsumer):  # type: ignore[misc]
    """Only sends. The hub listens on the channel layer, once for all the sockets of the process."""

    channel_layer_alias = "none"
    viewer: Viewer | None = None

    async def connect(self) -> None:
        headers = {name.decode("latin-1"): value.decode("latin-1") for name, value in self.scope["headers"]}
        credentials = Credentials.of(headers)
        try:
            access = await off_loop(credentials.access)() if self.scope["path"] == PATH else None
        except db.Error:
            access = None
        if access is None or hub.sockets_of(access.username) >= MAX_SOCKETS:
            await self.close()
            return
        await self.accept()
        self.viewer = Viewer(credentials, access, self.send, self.close)
        hub.join(self.viewer)

    async def __call__(self, *connection: Any) -> None:
        try:
            await super().__call__(*connection)
        finally:
            if self.viewer:
                hub.leave(self.viewer)
