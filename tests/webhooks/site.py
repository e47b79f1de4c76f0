"""A real API server that calls the product's webhooks over TLS, and users who write to it."""

import ipaddress
import json
import ssl
import time
import urllib.request
import uuid
from datetime import UTC, datetime, timedelta
from urllib.error import HTTPError

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from volcano_core.objects.kinds import NAMESPACE

REGISTRY = "/apis/admissionregistration.k8s.io/v1"


def write_certificate(certificate_file, key_file):
    """Self-signed, for loopback. Returns the certificate as PEM."""
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, "webhooks")])
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(hours=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ipaddress.ip_address("127.0.0.1"))]), False
        )
        .sign(key, hashes.SHA256())
    )
    pem = serialization.Encoding.PEM
    key_file.write_bytes(
        key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    )
    certificate_file.write_bytes(certificate.public_bytes(pem))
    return certificate_file.read_bytes()


def opener(certificate_file):
    trust = urllib.request.HTTPSHandler(context=ssl.create_default_context(cafile=certificate_file))
    return urllib.request.build_opener(urllib.request.ProxyHandler({}), trust)


def until(check):
    deadline = time.monotonic() + 30
    while not (result := check()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.03)
    return result


class Refused(Exception):
    pass


class User:
    """Works in a new namespace. With no name it is the administrator, which the product runs as too."""

    def __init__(self, control_plane, name="", namespace_annotations=None):
        self._control_plane = control_plane
        self._opener = opener(control_plane.certificate)
        self._as = {"Impersonate-User": name, "Impersonate-Group": "system:masters"} if name else {}
        self.warnings = []
        self.namespace = f"test-{uuid.uuid4().hex[:12]}"
        self.create(NAMESPACE, {"metadata": {"name": self.namespace, "annotations": namespace_annotations}})

    def create(self, kind, manifest, query=""):
        metadata = manifest["metadata"] | ({"namespace": self.namespace} if kind.namespaced else {})
        body = manifest | {"apiVersion": kind.api_version, "kind": kind.name, "metadata": metadata}
        return self._send("POST", kind, query, body)

    def refusal(self, kind, manifest):
        """The message, or None if it would be stored."""
        try:
            self.create(kind, manifest, "?dryRun=All")
        except Refused as refused:
            return str(refused)
        return None

    def get(self, kind, name):
        return self._send("GET", kind, f"/{name}")

    def list(self, kind):
        return self._send("GET", kind, "")["items"]

    def patch(self, kind, name, body):
        return self._send("PATCH", kind, f"/{name}", body)

    def delete(self, kind, name):
        return self._send("DELETE", kind, f"/{name}")

    def _send(self, method, kind, tail, body=None):
        root = "/api/v1" if kind.api_version == "v1" else f"/apis/{kind.api_version}"
        scope = f"/namespaces/{self.namespace}" if kind.namespaced else ""
        content_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        request = urllib.request.Request(
            f"{self._control_plane.url}{root}{scope}/{kind.plural}{tail}",
            None if body is None else json.dumps(body).encode(),
            {"Authorization": f"Bearer {self._control_plane.token}", "Content-Type": content_type} | self._as,
            method=method,
        )
        try:
            with self._opener.open(request, timeout=60) as response:
                self.warnings = response.headers.get_all("Warning", [])
                return json.load(response)
        except HTTPError as error:
            raise Refused(json.load(error)["message"]) from None
