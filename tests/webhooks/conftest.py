from dataclasses import dataclass
from pathlib import Path

import pytest

from tests.support.product import Product
from tests.support.servers import temporary_control_plane
from tests.webhooks.site import REGISTRY, User, write_certificate
from volcano_core.admission.webhooks.configurations import webhook_configurations
from volcano_core.cluster.control_plane import ControlPlane
from volcano_core.cluster.processes import free_ports
from volcano_core.cluster.simulated_nodes import node_manifest


@dataclass
class Site:
    control_plane: ControlPlane
    product: Product
    url: str
    certificate: Path
    key: Path


@pytest.fixture(scope="package")
def site(tmp_path_factory):
    """The webhooks are registered before the product first starts, as when a chart is installed."""
    folder, [port] = tmp_path_factory.mktemp("tls"), free_ports(1)
    certificate, key, url = folder / "tls.crt", folder / "tls.key", f"https://127.0.0.1:{port}"
    authority = write_certificate(certificate, key)
    with temporary_control_plane() as plane:
        for each in webhook_configurations(url=url, ca_bundle=authority, trusted_users=["admin"]):
            plane.send("POST", f"{REGISTRY}/{each['kind'].lower()}s", each)
        plane.send("POST", "/api/v1/nodes", node_manifest("large", cpu="200", memory="1Ti", gpus=8))
        with Product(
            *("--kubeconfig", plane.kubeconfig, "--components", "scheduler,controllers,webhooks"),
            *("--webhook-port", str(port), "--tls-cert-file", certificate, "--tls-key-file", key),
        ) as product:
            yield Site(plane, product, url, certificate, key)
            assert "Traceback" not in product.output, product.output


@pytest.fixture
def member(site):
    return User(site.control_plane, "vision-member")


@pytest.fixture
def platform(site):
    return User(site.control_plane)
