import json

from websockets.sync.client import connect


def open_socket(url, token=None, **headers):
    if token:
        headers["Authorization"] = f"Bearer {token}"
    return connect(f"{url.replace('http', 'ws')}/ws/v1/live/", additional_headers=headers, proxy=None)


def receive_until(socket, type, condition=lambda message: True):
    """Every message up to the first of that type which meets the condition."""
    messages = []
    while not (messages and messages[-1]["type"] == type and condition(messages[-1])):
        messages.append(json.loads(socket.recv(timeout=30)))
    return messages
