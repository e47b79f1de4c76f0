"""TLS, in-cluster credentials and a restart, with real certificates and a real API server."""

import asyncio
import json
import ssl
import uuid
from contextlib import aclosing
from datetime import UTC, datetime, timedelta

import msgspec
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from kubernetes.config import incluster_config

from tests.support.cluster import create, create_pod, names, refused, take
from volcano_core.cluster.kubernetes import KubernetesCluster
from volcano_core.cluster.port import ClusterError, Listing, Scope
from volcano_core.objects.kinds import NAMESPACE, POD
from volcano_core.objects.writes import Create


def write_identity(folder, name):
    """A self-signed certificate and its key, in NAME.pem."""
    key = ec.generate_private_key(ec.SECP256R1())
    subject = x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])
    now, day = datetime.now(UTC), timedelta(days=1)
    builder = x509.CertificateBuilder(subject, subject, key.public_key(), 1, now - day, now + day)
    builder = builder.add_extension(x509.SubjectAlternativeName([x509.DNSName(name)]), critical=False)
    pem = serialization.Encoding.PEM
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    (folder / f"{name}.pem").write_bytes(builder.sign(key, hashes.SHA256()).public_bytes(pem) + secret)


TRUSTED = {"certificate-authority": "api.test.pem", "tls-server-name": "api.test"}
CLIENT = {"client-certificate": "client.pem", "client-key": "client.pem"}
TLS = {
    "both sides known": (TRUSTED, CLIENT, True),
    "verification switched off": ({"insecure-skip-tls-verify": True}, CLIENT, True),
    "no client certificate": (TRUSTED, {}, False),
    "another server name": ({"certificate-authority": "api.test.pem"}, CLIENT, False),
    "another authority": (TRUSTED | {"certificate-authority": "client.pem"}, CLIENT, False),
}


@pytest.mark.parametrize(("settings", "user", "connects"), TLS.values(), ids=TLS.keys())
async def test_tls_settings(tmp_path, settings, user, connects):
    write_identity(tmp_path, "api.test")
    write_identity(tmp_path, "client")
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(tmp_path / "api.test.pem")
    context.load_verify_locations(tmp_path / "client.pem")
    context.verify_mode = ssl.CERT_REQUIRED

    async def answer(request):
        return web.Response(text="{}")

    server = RawTestServer(answer)
    await server.start_server(ssl=context)
    kubeconfig = {
        "clusters": [{"name": "c", "cluster": {"server": f"https://127.0.0.1:{server.port}", **settings}}],
        "users": [{"name": "u", "user": user}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u"}}],
        "current-context": "x",
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))
    cluster = KubernetesCluster(tmp_path / "kubeconfig")
    try:
        outcome = await cluster.get(NAMESPACE, "", "default")
    except ClusterError as error:
        outcome = error.reason
    await cluster.close()
    await server.close()
    assert outcome == (b"{}" if connects else "NoAnswer")


async def test_in_cluster_credentials(control_plane, tmp_path, monkeypatch):
    (tmp_path / "token").write_text(control_plane.token)
    monkeypatch.setattr(incluster_config, "SERVICE_TOKEN_FILENAME", str(tmp_path / "token"))
    monkeypatch.setattr(incluster_config, "SERVICE_CERT_FILENAME", str(control_plane.certificate))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", control_plane.url.rpartition(":")[2])
    cluster = KubernetesCluster(None)
    assert "default" in names(await cluster.find(NAMESPACE))
    await cluster.close()


@pytest.mark.parametrize("depth", [300, 950, 5000])
async def test_an_object_nested_deeper_than_python_reads_is_cut_short(control_plane, depth):
    cluster, name = KubernetesCluster(control_plane.kubeconfig), f"test-{uuid.uuid4().hex[:12]}"
    # Any object can carry free-form JSON here.
    fields = msgspec.Raw(b'{"f:a":' * depth + b"{}" + b"}" * depth)
    entry = {"manager": "deep", "operation": "Apply", "apiVersion": "v1", "fieldsType": "FieldsV1"}
    metadata = {"name": name, "managedFields": [entry | {"fieldsV1": fields}]}
    scope = Scope(field_selector=f"metadata.name={name}")
    async with aclosing(cluster.watch(NAMESPACE, scope)) as watch:
        await take(watch, 1)
        assert (await cluster.apply(Create(NAMESPACE, {"metadata": metadata}))).count(b"f:a") == depth
        assert await take(watch, 1) == [name]
    (listed,) = await cluster.find(NAMESPACE, scope)
    assert names([listed]) == [name]
    assert listed.count(b"f:a") <= 200
    await cluster.close()


async def test_a_missing_kubeconfig_is_named(tmp_path):
    error = await refused(KubernetesCluster(tmp_path / "absent").find(NAMESPACE))
    assert str(error) == f"cannot use {tmp_path / 'absent'}: there is no such file"


async def test_a_watch_misses_nothing_over_a_restart_of_the_api_server(fresh_control_plane):
    cluster = KubernetesCluster(fresh_control_plane.kubeconfig)
    await create(cluster, NAMESPACE, "", "team")
    async with aclosing(cluster.watch(POD, Scope("team"))) as watch:
        assert await take(watch, 1) == [[]]
        await create_pod(cluster, "team", "before")
        assert await take(watch, 1) == ["before"]
        fresh_control_plane.api_server.stop()
        assert (await refused(cluster.find(POD))).status == 0
        await asyncio.to_thread(fresh_control_plane.start_api_server)
        await create_pod(cluster, "team", "after")
        batch = await anext(watch)
        assert "after" in names(batch.objects if isinstance(batch, Listing) else [c.object for c in batch])
    await cluster.close()
