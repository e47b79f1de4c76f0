"""How long Chromium takes from an address to the content of its page."""

from collections.abc import Sequence
from functools import partial

from playwright.sync_api import Page, sync_playwright

from benchmarks.interfaces.user import Action, Size, Times, series
from benchmarks.interfaces.ways import PAGE, QUEUE
from benchmarks.manifests import NAMESPACE
from tests.support.browser import chromium_path

# Seconds since the navigation began. Playwright's own waits poll too seldom for this.
_SHOWN = """async (text) => {
  while (!document.getElementById("content")?.textContent.includes(text)) {
    if (performance.now() > 30000) throw Error(`${location} does not show ${text}`);
    await new Promise(requestAnimationFrame);
  }
  return performance.now() / 1000;
}"""


def page_times(url: str, sign_in_link: str, sizes: Sequence[Size]) -> Times:
    small = sizes[0].name
    visits = {(Action.QUEUES, small): ("/queues", QUEUE)}
    for size in sizes:
        job = f"/jobs/{NAMESPACE}/{size.name}"
        visits[Action.LIST, size.name] = (f"/jobs?namespace={size.name}", "past-")
        visits[Action.READ, size.name] = (job, f"{size.name}-worker-0")
        visits[Action.EXPLAIN, size.name] = (job, "node selector")
    times: Times = {}
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium_path()) as browser,
    ):
        page = browser.new_page(base_url=url, viewport={"width": 1440, "height": 900})
        page.goto(sign_in_link)
        page.get_by_role("button", name="Sign in as").click()
        page.wait_for_url(f"{url}/")
        tools = page.context.new_cdp_session(page)

        def first_visit() -> tuple[float]:
            tools.send("Network.clearBrowserCache")
            return _visit(page, "/", QUEUE)

        [times[Action.FIRST_VISIT, PAGE, small]] = series(first_visit)
        for (action, name), (path, text) in visits.items():
            [times[action, PAGE, name]] = series(partial(_visit, page, path, text))
    return times


def _visit(page: Page, path: str, text: str) -> tuple[float]:
    page.goto("about:blank")  # So that the page before has no share in the time.
    page.goto(path, wait_until="commit")
    return (page.evaluate(_SHOWN, text),)
