"""The docs' links, their worked examples and the output that they show."""

import re
import shutil

import bpy
import bundle
import pytest
from workshop import ROOT, SAMPLES, add, read_json, save, sceneproof

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text(encoding="utf-8"), flags=re.S)


def links(page):
    """The file and the anchor of each link into the repository."""
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in found]


def anchors(page):
    """As GitHub makes them."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for target, anchor in links(page):
        assert target.exists()
        assert not anchor or anchor in anchors(target), f"{target.name}#{anchor}"


def test_every_page_and_picture_is_linked():
    linked = {target for page in PAGES for target, _ in links(page) if target != page}
    assert {*ROOT.glob("docs/*.md"), *ROOT.glob("docs/images/*")} <= linked


def test_pages_that_the_source_names_exist():
    modules = [module for marker in ROOT.glob("*/__init__.py") for module in marker.parent.rglob("*.py")]
    named = {name for m in modules for name in re.findall(r"docs/[\w-]+\.md", m.read_text(encoding="utf-8"))}
    assert named and [name for name in named if not (ROOT / name).exists()] == []


def test_paths_in_the_architecture_exist():
    paths = re.findall(r"`([\w/]+(?:/|\.py))`", prose(ROOT / "docs" / "architecture.md"))
    assert paths and [path for path in paths if "/" in path and not (ROOT / path).exists()] == []


def test_worked_examples_need_no_other_edit(empty_file, tmp_path):
    """In a copy of the source, which Python finds first because it is in the working folder."""
    source = tmp_path / "sceneproof"
    for path in (*bundle.shipped_files(), "__main__.py"):
        (source / path).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / path, source / path)
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    for path, code in re.findall(r"```python\n# (\S+)\n(.*?)```", page, re.S):
        (source / path).write_text(code, encoding="utf-8")

    add("cube", "Hut", location=(40, 0, 0))
    bpy.context.scene.timeline_markers.new("Played", frame=1)
    bpy.context.scene.timeline_markers.new("Old", frame=-1)
    before = save(tmp_path / "before.blend")
    add("cube", "Tower", size=30)
    bpy.context.scene.timeline_markers.new("New", frame=-2)
    after = save(tmp_path / "after.blend")

    flags = ("--only", "budget.height,scene.markers", "--json", "report.json")
    done = sceneproof("compare", before, after, *flags, cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "")
    findings = read_json(tmp_path / "report.json")["files"][0]["findings"]
    assert {(f["check"], f["object"] or f["frame"], f["severity"]) for f in findings} == {
        ("budget.height", "Tower", "warning"),
        ("scene.markers", -1, "info"),
        ("scene.markers", -2, "warning"),
    }


def test_readme_shows_what_the_demo_prints(tmp_path):
    (shown,) = re.findall(r"```text\n(.*?)```", (ROOT / "README.md").read_text(encoding="utf-8"), re.S)
    objects = [word for name in re.findall(r"^error +(\w+):", shown, re.M) for word in ("--object", name)]
    flags = ("--baseline", tmp_path / "baseline", *objects)
    assert sceneproof("approve", SAMPLES / "roadside.blend", *flags).returncode == 0
    printed = sceneproof("validate", SAMPLES / "roadside_damaged.blend", *flags).stdout
    assert objects and [line for line in shown.splitlines() if line not in printed] == []
