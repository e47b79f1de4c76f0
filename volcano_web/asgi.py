"""The pages, the REST API and the WebSocket. `volcano-web up` serves this once it has a cluster."""

from channels.routing import ProtocolTypeRouter
from django.core.asgi import get_asgi_application

http = get_asgi_application()

from apps.live.consumers import LiveConsumer  # noqa: E402 (it needs the models that the line above loads)

application = ProtocolTypeRouter({"http": http, "websocket": LiveConsumer.as_asgi()})
