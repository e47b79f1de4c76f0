import re
from functools import reduce
from importlib import import_module
from pathlib import Path

import pytest
from websockets.exceptions import InvalidStatus

from apps.jobs import backlog
from apps.live import consumers
from tests.web.sockets import open_socket, receive_until
from tests.web.test_jobs import JOBS, fields, job
from tests.web.test_live import url  # noqa: F401
from volcano_web.process import endpoints

UNITS = {"": 1, "MB": 10**6, "KiB": 2**10, "MiB": 2**20, "GiB": 2**30}
ADMISSION = "volcano_core.admission"
# In the order of the page.
CONSTANTS = f"""
    volcano_web.settings:REQUESTS_PER_SECOND volcano_web.settings:REQUEST_BURST
    volcano_web.process.endpoints:MAX_BODY_BYTES {ADMISSION}.documents:MAX_BYTES apps.manifests.bulk:MAX_ITEMS
    {ADMISSION}.documents:MAX_VALUES {ADMISSION}.documents:MAX_DEPTH
    apps.common.formats:Pagination.max_page_size apps.live.consumers:MAX_SOCKETS apps.jobs.logs:MAX_STREAMS
    volcano_core.runtime.webhooks.server:MAX_BODY_BYTES

    {ADMISSION}.job_rules:MAX_REPLICAS {ADMISSION}.job_rules:MAX_LISTED_REPLICAS
    {ADMISSION}.job_rules:MAX_TASKS {ADMISSION}.job_rules:MAX_VOLUMES {ADMISSION}.job_rules:MAX_POLICIES
    {ADMISSION}.host_lists:MAX_BYTES {ADMISSION}.metadata:MAX_LABEL {ADMISSION}.flows:MAX_STEPS
    {ADMISSION}.schedules:MAX_SCHEDULE_LENGTH

    apps.jobs.backlog:MAX_WAITING {ADMISSION}.queue_tree:MAX_DEPTH apps.queues.imports:MAX_QUEUES
    {ADMISSION}.queue_fields:MAX_RESOURCES {ADMISSION}.queue_fields:MAX_ALLOWED_NAMESPACES
    apps.queues.policy_store:_MAX_BYTES

    apps.tenants.api.serializers:_MAX_NAMES apps.tenants.authentication:MAX_TOKEN_DAYS
    apps.notifications.api.subscriptions:_MAX_SUBSCRIPTIONS apps.maintenance.planning:_MOST_ON_A_NODE
    apps.reports.periods:MOST_STEPS {ADMISSION}.hypernodes:MAX_PATTERNS
    volcano_core.objects.patterns:MAX_PATTERN_LENGTH apps.topology.api.discovery:_MAX_CHARACTERS
    apps.simulations.orders:MAX_JOBS apps.simulations.orders:MAX_NODES
    apps.simulations.orders:MAX_UPLOAD_BYTES apps.simulations.api:MOST_UNFINISHED
    apps.simulations.tasks:MAX_SECONDS apps.simulations.child:_MAX_MEMORY_BYTES
""".split()


def value(constant):
    module, _, name = constant.partition(":")
    return reduce(getattr, name.split("."), import_module(module))


def test_the_manual_states_the_limits_of_the_code():
    page = (Path(__file__).parents[2] / "docs/api.md").read_text().partition("## Limits")[2]
    rows = re.findall(r"^\| (.+) \| ([\d,.]+) ?(\w*) \|$", page, re.MULTILINE)
    stated = {what: float(number.replace(",", "")) * UNITS[unit] for what, number, unit in rows}
    assert stated == dict(zip(stated, map(value, CONSTANTS), strict=True))
    assert stated["A batch's body"] == endpoints._BODY_LIMITS["/api/v1/jobs/batch/"]


def test_a_queue_with_no_limit_of_its_own_still_has_one(teams, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_WAITING", 1)
    monkeypatch.setattr(backlog, "_roomy_until", {})
    monkeypatch.setattr(backlog, "_FASTEST", 10**9)
    member = teams["vision-member"]
    assert member.post(JOBS, job("first")).status_code == 201
    assert fields(member.post(JOBS, job("second"))) == (429, ["spec.queue"])


def test_one_user_has_only_so_many_sockets(teams, url, monkeypatch):  # noqa: F811
    monkeypatch.setattr(consumers, "MAX_SOCKETS", 1)
    with open_socket(url, teams["vision-member"].token) as socket:
        receive_until(socket, "quotas")
        with pytest.raises(InvalidStatus, match="403"), open_socket(url, teams["vision-member"].token):
            pass
        with open_socket(url, teams["vision-viewer"].token) as another:
            assert receive_until(another, "quotas")
