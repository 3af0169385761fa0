"""Every link, anchor and source path in the README and the manual leads somewhere."""

import re

import pytest

from support.daemon import ROOT

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
FOLDERS = ("config", "docs", "kernels", "protocol", "server", "systemd", "tests")

pytestmark = pytest.mark.skipif(not (ROOT / "Makefile").exists(), reason="a bundle has no source tree")


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(), flags=re.S)


def anchors(page):
    """As GitHub derives them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links(page):
    """Each relative link as (the file that it names, its anchor)."""
    for path, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", re.sub(r"`[^`]*`", "", prose(page))):
        yield (page.parent / path).resolve() if path else page, anchor


def test_links_and_anchors_resolve():
    broken = [
        f"{page.name}: {target}#{anchor}"
        for page in PAGES
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]
    assert broken == []


def test_every_page_is_linked_from_another():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert [page for page in PAGES[1:] if page not in linked] == []


def test_source_paths_exist():
    from_the_root = re.compile(rf"(?<![\w/.-])(?:{'|'.join(FOLDERS)})/[\w./-]*")
    missing = [
        f"{page.name}: {path}"
        for page in PAGES
        for path in from_the_root.findall(page.read_text())
        if not (ROOT / path.rstrip(".")).exists()
    ]
    assert missing == []


def test_source_files_named_without_their_folder_exist():
    names = {file.name for folder in FOLDERS for file in (ROOT / folder).rglob("*")}
    missing = [
        f"{page.name}: {name}"
        for page in PAGES
        for name in re.findall(r"`(?:\w+/)*(\w+\.(?:c|h|cu|cuh|cpp))`", prose(page))
        if name not in names
    ]
    assert missing == []
