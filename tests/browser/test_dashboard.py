import re

from playwright.sync_api import expect

from tests.browser.accessibility import assert_accessible
from tests.browser.site import GPU, connection, follow_link, job_names, job_row, press, queue_row, visit


def test_the_printed_link_signs_in_the_first_administrator(page, site):
    follow_link(page, re.search(r"http://\S+/accounts/link/\S+", site.product.output)[0])
    expect(page.get_by_role("button", name="Account: admin")).to_be_visible()
    expect(page.get_by_text("Simulated nodes and history")).to_be_visible()
    expect(page.get_by_role("region", name="GPUs", exact=True)).to_contain_text(re.compile(r"of 128.*H100"))
    expect(queue_row(page, "root")).to_be_visible()
    expect(queue_row(page, "default")).to_be_visible()


def test_a_user_sets_a_password_signs_out_and_returns_to_the_page_asked_for(page, site):
    site.call("POST", "users/", {"username": "newcomer"})
    site.sign_in(page, "newcomer")
    expect(page.get_by_text("No queues to show")).to_be_visible()
    page.get_by_role("button", name="Account: newcomer").click()
    page.get_by_role("menuitem", name="Set password").click()
    for field in ("password1", "password2"):
        page.locator(f"[name={field}]").fill("lava flows uphill")
    page.get_by_role("button", name="Set password").click()
    page.get_by_role("button", name="Account: newcomer").click()
    page.get_by_role("menuitem", name="Sign out").click()
    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading", name="Sign in")).to_be_visible()

    page.goto("/jobs")
    page.get_by_label("Username").fill("newcomer")
    page.get_by_label("Password").fill("lava flows uphill")
    page.get_by_role("button", name="Sign in").click()
    expect(page.get_by_text("No jobs yet")).to_be_visible()
    expect(page).to_have_url("/jobs")


def test_a_submitted_job_appears_and_moves_the_bar_without_a_reload(admin_page, site):
    page = admin_page
    site.add_queue("live", deserved={GPU: 4}, capability={GPU: 8})
    bar = queue_row(page, "live").get_by_role("img", name="GPU:")
    expect(bar).to_have_accessible_name(re.compile("Used 0, Borrowed 0, .*Deserved 4, .*Limit 8"))

    site.submit("mover", queue="live", replicas=3, gpus=2)
    expect(job_row(page, "mover")).to_contain_text("Running")
    expect(bar).to_have_accessible_name(re.compile("Used 6, Borrowed 2"))
    expect(bar.locator("[class*=borrowed]")).to_have_attribute("style", "width: 75%;")

    page.get_by_role("link", name="1 running in live").click()
    expect(job_names(page)).to_have_text(["mover"])
    site.call("DELETE", "namespaces/default/jobs/mover/")
    expect(page.get_by_text("No job matches")).to_be_visible()


def test_an_error_stays_in_view_while_it_is_tried_again(page, site, console_errors):
    site.sign_in(page, "operator", "/jobs/default/absent")
    error = page.get_by_role("main").get_by_role("alert")
    expect(error).to_contain_text("Could not load this job")
    page.route("**/jobs/absent/", lambda route: None)  # Never answered.
    site.submit("hint", queue="default")
    expect(error.get_by_role("button")).to_be_disabled()
    assert [message for message in console_errors if "404" not in message] == []
    console_errors.clear()


def test_a_tenant_sees_only_its_own(page, site):
    for tenant in ("ours", "theirs"):
        site.add_tenant(tenant)
    site.sign_in(page, "ours-member")
    for tenant in ("theirs", "ours"):
        site.submit(f"{tenant}-job", queue=tenant, namespace=tenant)
    expect(page.get_by_role("link", name="1 running in ours")).to_be_visible()
    expect(job_names(page)).to_have_text(["ours-job"])
    expect(page.get_by_role("rowheader")).to_have_text(["ours"])
    expect(page.get_by_role("region", name="GPUs", exact=True)).to_contain_text("in your queues")
    assert "theirs" not in page.content()


def test_the_tree_works_by_keyboard(admin_page, site):
    page = admin_page
    site.add_queue("branch")
    site.add_queue("twig", parent="branch", capability={"memory": "64Gi"})
    expect(queue_row(page, "twig")).to_be_visible()
    page.get_by_role("button", name="Queues below branch").press("Enter")
    expect(queue_row(page, "twig")).to_be_hidden()
    page.keyboard.press("Enter")
    expect(queue_row(page, "twig")).to_be_visible()
    for key in ("Tab", "Tab", "Enter"):
        page.keyboard.press(key)
    expect(page.get_by_role("dialog", name="twig")).to_contain_text("64 GiB")
    expect(page.get_by_role("button", name="Close")).to_be_focused()
    page.keyboard.press("Escape")
    expect(page.get_by_role("button", name="twig")).to_be_focused()

    page.get_by_role("radio", name="GPU").press("ArrowLeft")
    expect(queue_row(page, "twig")).to_contain_text("64 GiB")
    expect(page).to_have_url("/?resource=memory")


def test_a_tree_of_2000_queues_draws_only_what_is_in_view(page, site):
    site.sign_in(page, "operator", "/account")
    root = next(row for row in site.call("GET", "quotas/").json()["results"] if row["id"] == "root")
    rows = [root] + [root | {"id": f"q{n}", "name": f"q{n}", "parent": "root"} for n in range(1, 2001)]
    page.route("/api/v1/quotas/", lambda route: route.fulfill(json={"results": rows}))
    page.route_web_socket("**/ws/v1/live/", lambda socket: None)
    page.goto("/queues")
    queue_row(page, "q1").hover()
    page.mouse.wheel(0, 1_000_000)
    expect(queue_row(page, "q2000")).to_be_in_viewport()
    assert page.get_by_role("rowheader").count() < 50
    page.get_by_role("searchbox", name="Find a queue").fill("q1234")
    expect(page.get_by_role("rowheader")).to_have_text(["root", "q1234"])


def test_every_page_fits_a_phone(admin_page):
    page = admin_page
    links = page.get_by_role("navigation").get_by_role("link").filter(has_not_text="API reference")
    expect(links.filter(has_text="Policies")).to_be_visible()
    names = links.all_text_contents()
    page.set_viewport_size({"width": 360, "height": 740})
    for name in names:
        press(page, "Navigation")
        visit(page, name)
        expect(page.get_by_role("heading", level=1)).to_contain_text(name)
        expect(page.get_by_role("status", name="Loading")).to_have_count(0)
        assert page.evaluate("document.documentElement.scrollWidth") == 360, name


def test_the_chosen_colours_last_and_reach_the_password_page(admin_page):
    page = admin_page
    page.get_by_role("button", name="Use dark colours").click()
    for path, heading in {"/": "Latest jobs", "/accounts/password/set/": "password"}.items():
        page.goto(path)
        expect(page.locator("body")).to_have_css("background-color", "rgb(13, 16, 22)")
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        expect(page.get_by_role("status", name="Loading")).to_have_count(0)
        assert_accessible(page)


def test_a_dropped_socket_is_shown_and_catches_up(admin_page, site, console_errors):
    page = admin_page
    site.product.stop()
    expect(connection(page)).to_have_text("Reconnecting")
    expect(queue_row(page, "root")).to_be_visible()
    # Offline, the page cannot hear of the job: it has to find it afterwards.
    page.context.set_offline(True)
    site.product.start()
    site.submit("missed", queue="default")
    expect(connection(page)).to_have_text("Reconnecting")
    page.context.set_offline(False)
    expect(connection(page)).to_have_text("Live")
    expect(job_row(page, "missed")).to_be_visible()
    assert [error for error in console_errors if "net::ERR_" not in error] == []
    console_errors.clear()
