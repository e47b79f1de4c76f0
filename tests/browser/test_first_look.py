"""The first five minutes: from the link that `up` prints, through the guide's three stops."""

import re
from types import SimpleNamespace

import pytest
from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.site import follow_link, press, queue_row, visit
from tests.support.product import Product

_OPENING_MS = 90_000  # The history, the first jobs and the first page all come at once.


@pytest.fixture(scope="module")
def site():
    with Product() as product:
        yield SimpleNamespace(product=product)


def test_a_newcomer_sees_a_reclaim_a_waiting_gang_and_a_tenants_view(page, site):
    page.set_default_timeout(_OPENING_MS)
    follow_link(page, re.search(r"http://\S+/accounts/link/\S+", site.product.output)[0])
    guide = page.get_by_role("region", name="Three things to look at")
    expect(guide).to_contain_text(re.compile(r"foundation-\w+ needs 48 GPUs"), timeout=_OPENING_MS)
    expect(guide).to_contain_text("speech-training had more than its share", timeout=_OPENING_MS)
    assert_accessible(page)
    guide.get_by_role("link", name="See what happened to it").click()
    expect(page.get_by_text("another queue took its own back").first).to_be_visible()
    visit(page, "Overview")
    guide.get_by_role("link", name="See why it waits").click()
    expect(page.get_by_role("status").filter(has_text="Why it waits")).to_contain_text("GPU")

    visit(page, "Flows")
    expect(page.get_by_role("list", name="Steps").get_by_role("link", name="fetch-images")).to_be_visible()
    expect(page.get_by_role("table", name="CronJobs")).to_contain_text("caption-uploads")

    visit(page, "Overview")
    press(guide, "View as speech")
    expect(page.get_by_role("region", name="Tenant’s view")).to_contain_text("Viewing speech")  # noqa: RUF001
    expect(queue_row(page, "speech-training")).to_be_visible()
    expect(queue_row(page, "vision")).to_have_count(0)
    assert_accessible(page)
    assert page.request.get("/api/v1/reports/usage/").json()["total"]["gpuHours"] > 1000
    press(page, "Back to administrator")
    press(guide, "Dismiss this guide")
    page.reload()
    expect(queue_row(page, "vision")).to_be_visible()
    expect(guide).to_have_count(0)

    quotas = page.request.get("/api/v1/quotas/").json()["results"]
    assert [row["problem"] for row in quotas if row["problem"]] == []
    assert "Traceback" not in site.product.output
