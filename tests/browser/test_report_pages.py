"""The Overview, Monitoring and Reports pages, on real work in the sandbox and some booked history."""

import csv

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible

_HISTORY = """
import time
from apps.reports.ledger import record_finished
from apps.reports.runs import Run
start = int(time.time()) - 5 * 86400
record_finished(
    Run(uid=who, namespace=team, queue=team, submitter=who, gpu_model="H100", gpus=gpus,
        submitted=start - 8, started=start, ended=start + 100 * 3600)
    for team, who, gpus in [("vision", "=<b>x</b>", 3), ("vision", "vision-member", 2), ("speech", "ci", 7)]
)
"""


def usage_row(page, name):
    return page.get_by_role("table", name="Usage").get_by_role("row").filter(has_text=name)


def test_an_administrator_follows_use_from_the_overview_to_a_spreadsheet(admin_page, site):
    page = admin_page
    for name in ("vision", "speech"):
        site.add_tenant(name)
    site.add_queue("small", capability={"nvidia.com/gpu": 1})
    for name in ("first", "second"):
        site.submit(name, queue="small")
    site.product.command("shell", "-c", _HISTORY)

    expect(page.get_by_role("table", name="Backlog")).to_contain_text("holds 1 of at most 1")
    expect(page.get_by_role("link", name="Running jobs 1 ")).to_be_visible()
    page.reload()
    expect(page.get_by_role("region", name="Waits")).to_contain_text("1 started in the last 24 hours")
    assert_accessible(page)

    page.get_by_role("link", name="Monitoring").click()
    expect(page.get_by_role("img", name="GPU use in root over time")).to_be_visible()
    expect(page.get_by_role("img", name="Recent use of each namespace")).to_contain_text("default in small")
    assert_accessible(page)

    page.get_by_role("link", name="Reports").click()
    expect(usage_row(page, "speech")).to_contain_text("700")
    assert_accessible(page)
    usage_row(page, "vision").get_by_role("button").click()
    page.get_by_label("Group by").select_option("Submitter")
    page.reload()
    expect(usage_row(page, "=<b>x</b>")).to_contain_text("300")
    expect(page.get_by_role("img", name="GPU use over time")).to_contain_text("=<b>x</b>")
    with page.expect_download() as download:
        page.get_by_role("link", name="Download CSV").click()
    rows = csv.DictReader(download.value.path().read_text("utf-8-sig").splitlines())
    assert [(row["submitter"], row["gpuHours"], row["medianWaitSeconds"]) for row in rows] == [
        ("'=<b>x</b>", "300.0", "8.0"),
        ("vision-member", "200.0", "8.0"),
    ]
    page.get_by_label("Period", exact=True).select_option("Last 3 hours")
    expect(page.get_by_text("Nothing ran in this period")).to_be_visible()
    assert_accessible(page)

    page.context.clear_cookies()
    page.set_viewport_size({"width": 390, "height": 800})
    site.sign_in(page, "vision-member", "/reports?by=tenant")
    expect(page.get_by_role("table", name="Usage").get_by_role("row")).to_have_count(2)
    expect(usage_row(page, "vision")).to_contain_text("500")
    assert page.evaluate("document.documentElement.scrollWidth") <= 390
    assert_accessible(page)
