"""Self-signed certificates for the webhooks, kept in a Secret and renewed without a gap.

The Secret holds the pair in use and its successor. The API server is told to trust both, and the one before,
so a successor has been trusted for months when it comes into use, and a copy that lags is trusted still.
"""

import asyncio
import base64
import logging
import secrets
import ssl
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from volcano_core.cluster.port import Cluster, ClusterError, Scope
from volcano_core.objects.installation import OUR_LABEL, WEBHOOK_CONFIGURATIONS, Secret
from volcano_core.objects.kinds import Kind
from volcano_core.objects.writes import Patch
from volcano_core.runtime.watches import Watches

logger = logging.getLogger(__name__)

_SECRET = Kind("v1", "Secret", "secrets", Secret)
_LIFETIME = timedelta(days=365)
_TURN = timedelta(days=120)
_CLOCK_SKEW = timedelta(hours=1)
_LOOK_SECONDS, _RETRY_SECONDS = 3600, 2


def renewed(data: Mapping[str, bytes], host: str, now: datetime) -> dict[str, bytes] | None:
    """What the Secret should hold instead, if anything."""
    current, successor = (_age(data, slot, host, now) for slot in ("tls", "next"))
    if current is not None and successor is not None and successor < _TURN:
        return None
    certificate, key = _pair(host, now) if successor is None else (data["next.crt"], data["next.key"])
    next_certificate, next_key = _pair(host, now)
    earlier = b"" if current is None else data["tls.crt"]
    return {
        "tls.crt": certificate,
        "tls.key": key,
        "next.crt": next_certificate,
        "next.key": next_key,
        "ca.crt": earlier + certificate + next_certificate,
    }


def _age(data: Mapping[str, bytes], slot: str, host: str, now: datetime) -> timedelta | None:
    """None unless that pair can serve `host` now."""
    try:
        certificate = x509.load_pem_x509_certificate(data[f"{slot}.crt"])
        key = serialization.load_pem_private_key(data[f"{slot}.key"], None)
        names = certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        trusted = data[f"{slot}.crt"] in data["ca.crt"]
    except (KeyError, ValueError, TypeError, x509.ExtensionNotFound):
        return None
    fits = trusted and x509.DNSName(host) in names and key.public_key() == certificate.public_key()
    valid = certificate.not_valid_before_utc <= now < certificate.not_valid_after_utc
    return now - certificate.not_valid_before_utc if fits and valid else None


def _pair(host: str, now: datetime) -> tuple[bytes, bytes]:
    key = ec.generate_private_key(ec.SECP256R1())
    # Some clients try only the first trusted certificate that has the issuer's name.
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, f"volcano-web {secrets.token_hex(4)}")])
    certificate = (
        x509.CertificateBuilder(
            name, name, key.public_key(), x509.random_serial_number(), now - _CLOCK_SKEW, now + _LIFETIME
        )
        .add_extension(x509.SubjectAlternativeName([x509.DNSName(host)]), critical=False)
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    private = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    return certificate.public_bytes(pem), private


class Certificates:
    """Any number of copies may run: the Secret is written only if it is as it was read."""

    def __init__(self, cluster: Cluster, watches: Watches, secret: str, host: str) -> None:
        self._cluster = cluster
        self._watches = watches
        self._host = host
        namespace, _, name = secret.partition("/")
        self._key = (namespace, name)
        self._news = asyncio.Event()
        self._secrets = watches.subscribe(_SECRET, self._note, Scope.named(name, namespace))
        ours = Scope(label_selector="=".join(OUR_LABEL))
        self._registered = {
            kind: watches.subscribe(kind, self._note, ours) for kind in WEBHOOK_CONFIGURATIONS
        }
        self._served = b""
        self._current = self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.sni_callback = self._choose
        self.ready = asyncio.Event()  # Set once there is a certificate, and the API server has been told.

    async def run(self) -> None:
        await self._watches.caught_up.wait()
        while True:
            self._news.clear()
            pause = _LOOK_SECONDS
            try:
                await self._reconcile()
            except ClusterError as error:
                pause = _RETRY_SECONDS
                if error.status != 409:  # Another copy was quicker.
                    logger.warning("Cannot keep the webhooks' certificate: %s", error)
            with suppress(TimeoutError):
                async with asyncio.timeout(pause):
                    await self._news.wait()

    def _note(self, _: object) -> None:
        self._news.set()

    def _choose(self, connection: ssl.SSLObject | ssl.SSLSocket, _name: str | None, _context: object) -> None:
        connection.context = self._current

    async def _reconcile(self) -> None:
        secret = self._secrets.get(self._key)
        if secret is None:
            logger.error("Secret %s does not exist. Create it, empty", "/".join(self._key))
            return
        if data := renewed(secret.data, self._host, datetime.now(UTC)):
            body = {"metadata": {"resourceVersion": secret.metadata.resource_version}, "data": data}
            await self._cluster.apply(Patch(_SECRET, *self._key, body))
            logger.info("Renewed the webhooks' certificate")
            return  # The watch brings it.
        self._serve(secret.data["tls.crt"] + secret.data["tls.key"])
        await self._publish(base64.b64encode(secret.data["ca.crt"]).decode())
        self.ready.set()

    def _serve(self, pair: bytes) -> None:
        if pair != self._served:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            with tempfile.NamedTemporaryFile(buffering=0) as file:  # The ssl module reads only files.
                file.write(pair)
                context.load_cert_chain(file.name)
            self._served, self._current = pair, context

    async def _publish(self, bundle: str) -> None:
        for kind, configurations in self._registered.items():
            for configuration in list(configurations.values()):
                about = configuration.metadata
                stale = [
                    {"name": webhook.name, "clientConfig": {"caBundle": bundle}}
                    for webhook in configuration.webhooks
                    if webhook.client_config.ca_bundle != bundle
                ]
                if stale:
                    body = {"metadata": {"resourceVersion": about.resource_version}, "webhooks": stale}
                    await self._cluster.apply(Patch(kind, "", about.name, body, strategic=True))
