"""Reads the ports that NVIDIA's Unified Fabric Manager knows."""

import aiohttp
import msgspec

from volcano_core.admission.discovery import UfmSource
from volcano_core.cluster.port import Cluster, ClusterError
from volcano_core.objects.kinds import SECRET
from volcano_core.runtime.replies import read_at_most

_SECONDS = 30
_MAX_BYTES = 100 << 20


class UfmError(Exception):
    pass


class _SignIn(msgspec.Struct):
    username: bytes
    password: bytes


class _Secret(msgspec.Struct):
    data: _SignIn


async def read_ports(cluster: Cluster, source: UfmSource, own_namespace: str) -> bytes:
    """The Secret is read each time, so that a new password takes effect."""
    namespace, name = source.secret.namespace or own_namespace, source.secret.name
    try:
        sign_in = msgspec.json.decode(await cluster.get(SECRET, namespace, name), type=_Secret).data
        # A value made with `echo` ends in a newline.
        user, password = (each.decode().rstrip("\r\n") for each in (sign_in.username, sign_in.password))
        headers = {"Authorization": aiohttp.encode_basic_auth(user, password)}
    except (ClusterError, ValueError) as error:
        raise UfmError(f"Secret {namespace}/{name} has no usable username and password: {error}") from error
    try:
        async with (
            aiohttp.ClientSession(headers=headers, timeout=aiohttp.ClientTimeout(_SECONDS)) as session,
            session.get(source.url, ssl=source.verify, allow_redirects=False) as reply,
        ):
            if reply.status != 200:
                raise UfmError(f"UFM answered with status {reply.status}")
            if (body := await read_at_most(reply, _MAX_BYTES)) is None:
                raise UfmError(f"UFM's answer is larger than {_MAX_BYTES >> 20} MiB")
            return body
    except (aiohttp.ClientError, TimeoutError) as error:
        raise UfmError(f"UFM cannot be reached: {str(error) or 'no answer in time'}") from error
