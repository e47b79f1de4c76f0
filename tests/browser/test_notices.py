from pathlib import Path

import pytest
from playwright.sync_api import expect

NOTICES = {
    "no scheduler": (("--components", "web,projector,controllers"), "No scheduler is reporting"),
    "a misspelt plugin": (("--scheduler-conf", Path(__file__).with_name("misspelt.conf")), "binpak"),
}


@pytest.mark.parametrize(("site", "notice"), NOTICES.values(), ids=NOTICES.keys(), indirect=["site"])
def test_the_overview_says_what_is_wrong(admin_page, notice):
    expect(admin_page.get_by_role("alert")).to_contain_text([notice])
