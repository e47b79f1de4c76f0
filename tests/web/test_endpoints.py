"""What a process serves besides the API."""

import io
from unittest import mock

import pytest
import requests
from django.core.management import call_command
from django.db import InterfaceError
from prometheus_client import CollectorRegistry, Gauge

from apps.common.database import off_loop
from apps.scheduling.insight import REPORT_PATH, insight_token
from apps.tenants.authentication import is_administrator
from tests.web.test_queues import report
from volcano_web import environment
from volcano_web.process.options import parse_options


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


def test_metrics_name_jobs_and_namespaces_only_for_an_administrator_or_their_token(teams, monkeypatch):
    monkeypatch.setenv("VOLCANO_WEB_METRICS_TOKEN", "for-prometheus")
    url, registry = teams.serve(), CollectorRegistry()
    private = {"job_id": "secret-job", "namespace_name": "secret-home", "queue_name": "secret-home/own"}
    private["podName"] = "secret-pod"
    for label, value in private.items():
        Gauge(f"volcano_by_{label}", "", [label], registry=registry).labels(value).set(1)
    Gauge("volcano_queue_weight", "", ["queue_name"], registry=registry).labels("default").set(1)
    teams.endpoints.collectors.append(registry)
    teams.endpoints.is_administrator = off_loop(is_administrator)

    tokens = ["", "wrong", teams["vision-manager"].token, teams.admin.token, "for-prometheus"]
    pages = [requests.get(f"{url}/metrics", headers=bearer(token)).text for token in tokens]
    assert [page.count("secret-") for page in pages] == [0, 0, 0, 4, 4]
    assert all('volcano_queue_weight{queue_name="default"} 1.0' in page for page in pages)


def test_a_closed_database_connection_makes_nobody_an_administrator():
    with mock.patch("apps.tenants.authentication.token_user", side_effect=InterfaceError("closed")):
        assert is_administrator("token") is False


def test_insight_takes_the_shared_secret(world):
    url = world.serve() + REPORT_PATH
    world.scheduler.current_report = report()
    world.endpoints.scheduler = world.scheduler
    assert requests.get(url, headers=bearer(insight_token(environment.secret_key()))).json()["nodes"] == 2
    for token in ("", world.admin.token, insight_token("another key")):
        assert requests.get(url, headers=bearer(token)).status_code == 401


def test_an_oversized_body_is_refused_before_it_is_read_whole(world):
    url = f"{world.serve()}/api/v1/queues/"
    for body in (b" " * 1_600_000, iter([b" " * 100_000] * 16)):
        assert requests.post(url, body, headers=bearer(world.admin.token)).status_code == 413


@pytest.mark.filterwarnings("ignore:StreamingHttpResponse")
def test_the_api_docs_load_nothing_from_another_host(world):
    url = world.serve()
    page = requests.get(f"{url}/api/v1/docs/").text
    assert "https://" not in page
    assert requests.get(f"{url}/static/drf_spectacular_sidecar/swagger-ui-dist/swagger-ui.css").ok
    assert "/api/v1/jobs/" in requests.get(f"{url}/api/v1/schema/?format=json").json()["paths"]
    assert "slash" in requests.post(f"{url}/api/v1/queues").json()["message"]


def test_the_schema_is_valid_and_the_migrations_are_complete(db):
    schema = io.StringIO()
    call_command("spectacular", "--validate", "--fail-on-warn", stdout=schema)
    call_command("makemigrations", "--check", "--dry-run", stdout=io.StringIO())
    assert "JobSummary" in schema.getvalue()


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        ("--components web,webhooks", "the webhooks component serves a real cluster"),
        ("--components hyper", "'hyper' is not a component"),
        ("--components sheduler", "'sheduler' is not a component"),
        ("--kubeconfig /no/such/file", "no such file"),
        ("--in-cluster --empty", "not allowed with"),
        ("--node-selector gpu", "KEY:VALUE"),
        ("--scheduler-configmap name", "NAMESPACE/NAME"),
        ("--port 70000", "0 to 65535"),
    ],
)
def test_a_wrong_option_is_refused_by_name(arguments, complaint, capsys):
    with pytest.raises(SystemExit):
        parse_options(arguments.split())
    assert complaint in capsys.readouterr().err


def test_the_defaults_touch_no_real_cluster_and_no_other_machine(monkeypatch):
    monkeypatch.setenv("KUBECONFIG", __file__)
    options = parse_options([])
    assert (options.sandbox, options.host) == (True, "127.0.0.1")
