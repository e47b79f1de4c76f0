"""Every link in the manual, and every mention of a page in the code, leads somewhere."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
MANUAL = sorted(ROOT.glob("docs/*.md"))
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "examples/README.md", *MANUAL]
CODE = ["apps", "benchmarks", "deploy", "frontend/src", "volcano_client", "volcano_core", "volcano_web"]


def prose(page):
    return re.sub(r"^```.*?^```", "", page.read_text(), flags=re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.+)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    return re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))


def exists(target, anchor):
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_link_resolves():
    broken = [
        f"{page.name}: {path}#{anchor}"
        for page in PAGES
        for path, anchor in links(page)
        if not exists(page.parent / path if path else page, anchor)
    ]
    assert broken == []


def test_the_readme_lists_every_page():
    listed = {ROOT / path for path, _ in links(ROOT / "README.md")}
    assert set(MANUAL) - listed == set()


def test_the_code_names_only_pages_that_exist():
    broken = [
        f"{file}: {path}#{anchor}"
        for folder in CODE
        for file in (ROOT / folder).rglob("*")
        if file.suffix in {".py", ".ts", ".tsx", ".yaml", ".txt"}
        for path, anchor in re.findall(r"(docs/[\w-]+\.md)#?([\w-]*)", file.read_text())
        if not exists(ROOT / path, anchor)
    ]
    assert broken == []


def test_the_manual_shows_the_built_in_configuration():
    built_in = (ROOT / "volcano_core/engine/presets/default.conf").read_text()
    assert f"```yaml\n{built_in}```" in (ROOT / "docs/configuration.md").read_text()
