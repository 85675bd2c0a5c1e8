"""The page, in headless Chromium."""

import re
import shutil
import subprocess
import sys
from dataclasses import replace

import bpy
import cv2
import numpy as np
import pytest
from made_up_reports import APPROVED, AWKWARD_NAMES, NOW, crowded, measured, named_everywhere, png
from playwright.sync_api import expect, sync_playwright
from workshop import add, approve, named, new_file, open_file, raised, save, sceneproof, validate

from sceneproof.core.findings import (
    CheckResult,
    CheckStatus,
    Difference,
    FileReport,
    FileStatus,
    Finding,
    Illustration,
    Report,
    Severity,
)
from sceneproof.core.palette import HEAT_RAMP, SEVERITY_COLORS
from sceneproof.reports import html_index, html_report

QUIET = ("--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update")
PICTURES_LOAD = "images => Promise.all(images.map(image => ((image.loading = 'eager'), image.decode())))"


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path:
        pytest.skip("no Chromium on PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a report. Whatever the test does, the page must ask for nothing and raise no error."""
    pages, trouble = [], []

    def open_page(report, as_folder=False, flags=(), **options):
        folder = tmp_path / str(len(pages))
        (folder / html_index.PAGES).mkdir(parents=True)
        path = folder / html_index.INDEX
        for name, text in (
            html_index.pages(report) if as_folder else [(path, html_report.render(report, flags=flags))]
        ):
            (folder / name).write_bytes(text.encode())
        page = browser.new_page(offline=True, **options)
        pages.append(page)
        page.on(
            "request", lambda sent: sent.url.startswith((folder.as_uri(), "data:")) or trouble.append(sent)
        )
        page.on("console", trouble.append)
        page.on("pageerror", trouble.append)
        page.goto(path.as_uri())
        return page

    yield open_page
    for page in pages:
        page.close()
    assert trouble == []


def listed(page):
    return page.locator(".finding h3").evaluate_all(
        "all => all.filter(h3 => !h3.closest('[hidden], details:not([open])')).map(h3 => h3.textContent)"
    )


def pixels(locator):
    return cv2.imdecode(np.frombuffer(locator.screenshot(), np.uint8), cv2.IMREAD_COLOR)[..., ::-1]


def approved_share(slider):
    image = pixels(slider)
    approved, now = ((image[len(image) // 2] == color).all(axis=-1).sum() for color in (APPROVED, NOW))
    return approved / (approved + now)


def test_the_summary_and_what_was_not_checked(show):
    page = show(crowded())
    expect(page.locator("h1")).to_have_text("Failed Not fully checked 4 files")
    expect(page.locator(".tile")).to_have_text(["2 errors", "1,000 warnings", "1 note", "2 checks not run"])
    expect(page.locator("#files tr")).to_contain_text(
        ["barrel.glb", "torn.blend", "quarry.blend", "clean.fbx"]
    )
    expect(page.locator("#not-checked tr")).to_contain_text(
        ["ValueError: no faces", "it is not a .blend file", "the scene has no light"]
    )
    expect(page.locator("#not-checked tr").last).to_contain_text("levels/quarry.blend and props/clean.fbx")


def test_checks_that_are_merely_off_are_not_counted_as_gaps(show):
    checks = (
        CheckResult("uv.overlap", CheckStatus.SKIPPED, "off in the profile", is_off=True),
        CheckResult("shadow.acne", CheckStatus.SKIPPED, "no light", is_moot=True),
        CheckResult("shape.changed", CheckStatus.SKIPPED, "there is no baseline"),
    )
    page = show(Report((FileReport("a.blend", FileStatus.PASSED, checks),)))
    expect(page.locator(".tile").last).to_have_text("1 check not run")
    expect(page.locator("#not-checked tr")).to_have_text(["Skippedthere is no baselineshape.changed"])
    expect(page.locator("#idle code")).to_have_text(["uv.overlap", "shadow.acne"])


def test_the_index_gives_reasons_and_leads_to_each_checks_findings(show):
    page = show(crowded(), as_folder=True)
    reasons = page.locator("#files tr", has_text="quarry").locator("td").last
    expect(reasons.locator("li")).to_contain_text(
        ["Crate: A dent.", "Rock.0000", "Rock.0001", "and 998 more"]
    )
    expect(reasons.locator("p")).to_have_text("Apart from that, 1 check did not run: the scene has no light")
    page.locator(".tile.info").click()
    expect(page.locator("#files tr:visible a")).to_have_text(["props/barrel.glb"])
    expect(page.locator("#by-check tr:visible code")).to_have_text(["name.default"])
    page.locator(".tile.info").click()
    page.locator("#by-check tr", has_text="shape.changed").get_by_text("props/barrel.glb").click()
    expect(page.locator("output")).to_have_text("1 of 2")
    assert listed(page) == ["Barrel"]


def test_an_unreadable_file_shows_its_reason_and_no_count_of_errors(show):
    page = show(Report(crowded().files[3:]))
    expect(page.locator("h1")).to_have_text("Not checked torn.blend")
    expect(page.locator("header dd").first).to_have_text("it is not a .blend file")
    expect(page.locator(".tile, #findings")).to_have_count(0)


def test_a_tile_shows_only_its_severity_until_it_is_pressed_again(show):
    page = show(crowded())
    page.locator(".tile.error").click()
    assert listed(page) == ["Crate", "Barrel"]
    page.locator(".tile.info").click()
    assert listed(page) == ["Scene"]
    page.locator(".tile.info").click()
    expect(page.locator("output")).to_have_text("1,003 of 1,003")


def test_a_phone_enlarges_a_picture_whose_slider_goes_on_working(show):
    page = show(Report(crowded().files[1:2]), viewport={"width": 380, "height": 700}, has_touch=True)
    small = page.locator(".slider").bounding_box()["width"]
    page.get_by_label("Enlarge", exact=True).first.tap()
    large = page.locator("dialog .slider")
    assert large.bounding_box()["width"] > max(2 * small, 350)
    large.locator("input").press("End")
    assert approved_share(large) == 1
    page.get_by_text("Close").tap()
    expect(page.locator("dialog figure")).to_have_count(0)
    assert page.locator(".slider").bounding_box()["width"] == small


def test_the_baseline_the_date_and_the_colours_of_a_move_are_named(show):
    shown = Illustration({"difference": png(NOW)}, legend={"Where it was": 0.0, "Where it is": 1.0})
    moved = Finding("Cone", "It moved.", check="scene.moved", illustration=shown)
    page = show(Report((FileReport("a.blend", FileStatus.FAILED, (), (moved,), baseline="shared/a"),)))
    expect(page.locator("header dd")).to_have_text(
        ["shared/a", re.compile(r"20\d\d-\d\d-\d\d \d\d:\d\d UTC")]
    )
    expect(page.locator(".scale")).to_have_text("Where it wasWhere it is")
    for swatch, color in zip(page.locator(".scale svg").all(), (HEAT_RAMP[0], HEAT_RAMP[-1]), strict=True):
        assert pixels(swatch)[5, 5] == pytest.approx(np.array(color) * 255, abs=1)


def test_the_command_holds_exactly_what_is_ticked(show):
    def changed(path, *ids):
        changes = (Finding(f"Prop {key}", "It moved.", check="scene.moved", change_id=key) for key in ids)
        return FileReport(
            path, FileStatus.FAILED, (), (*changes, Finding("Rock", "Flipped.", check="mesh.x"))
        )

    files = changed("my level.blend", "a1", "a2"), changed("-b.blend", "b1"), changed("50%.blend", "c1")
    page = show(Report(files), flags=("--scene", "Night 2"))
    command, flags = page.get_by_label("The command"), '--scene "Night 2" --change'
    expect(page.locator(".tick")).to_have_count(4)
    expect(command).to_be_hidden()
    page.get_by_label("Approve this change of Prop a2").check()
    page.get_by_label("Approve this change of Prop b1").check()
    expect(command).to_have_value(f'sceneproof approve "my level.blend" ./-b.blend {flags} a2 b1')
    page.get_by_text("Clear").click()
    page.locator("[type=search]").fill("c1")
    page.get_by_text("Tick all shown").click()
    expect(command).to_have_value(f"sceneproof approve utf8:{b'50%.blend'.hex()} {flags} c1")
    page.get_by_text("Copy").click()
    page.locator("[type=search]").fill("")
    page.keyboard.press("ControlOrMeta+V")
    expect(page.locator("[type=search]")).to_have_value(command.input_value())


def test_the_pasted_command_approves_what_was_ticked_and_nothing_else(browser, tmp_path):
    new_file()
    for x, name in enumerate(("A", "B", "C", "Accident")):
        add("cube", name, location=(4 * x, 0, 0))
    (tmp_path / "my art").mkdir()
    paths = [save(tmp_path / "my art" / name) for name in ("$(x) 50%!'.blend", "h\u00e4ll [1].blend")]
    only = ("scene.moved", "scene.missing")
    for path in paths:
        approve(path, only=only)
        open_file(path)
        for height, name in enumerate("ABC", 1):
            named(name).location.z = 3 * height
        bpy.data.objects.remove(named("Accident"))
        save(path)
    sceneproof("validate", "my art", "--only", ",".join(only), "--html", "r.html", cwd=tmp_path)
    with browser.new_page(offline=True) as page:
        page.goto((tmp_path / "r.html").as_uri())
        page.get_by_label("Tick by cause").select_option(index=1)
        page.get_by_label("Approve this change of B").last.check()
        command = page.get_by_label("The command").input_value()
    subprocess.run(
        f'"{sys.executable}" -m {command}', shell=True, cwd=tmp_path, check=True, capture_output=True
    )
    left = [[name for _, name in raised(validate(path, only=only))] for path in paths]
    assert left == [["Accident"], ["Accident", "A", "C"]]


def test_differences_stand_in_a_table_as_text(show):
    edit = Difference('objects["<b>"].is_holdout', "Holdout", False, True)
    bulk = Difference("meshes", "Geometry", "#1e1885a0c3", "#51b44197de")
    finding = Finding("<b>", "It differs.", check="picture.changed", differences=(edit, bulk))
    page = show(Report((FileReport("shot.blend", FileStatus.FAILED, findings=(finding,)),)))
    expect(page.locator(".differences th")).to_have_text(["Property", "Approved", "Now"])
    expect(page.locator(".differences td")).to_have_text(
        ['Holdoutobjects["<b>"].is_holdout', "off", "on", "Geometrymeshes", "changed"]
    )


def test_a_clean_file(show):
    page = show(
        Report((FileReport("props/clean.blend", FileStatus.PASSED, notes=("Nothing was compared.",)),))
    )
    expect(page.locator("h1")).to_have_text("Passed clean.blend")
    expect(page.locator("header")).to_contain_text("Nothing was compared.")


def test_a_thousand_of_a_kind_fold_into_a_row(show):
    page = show(crowded())
    assert listed(page) == ["Crate", "Rock.0000", "Rock.0001", "Rock.0002", "Barrel", "Scene"]
    fold = page.locator(".fold summary")
    expect(fold).to_contain_text("997 more of uv.overlap")
    fold.press("Enter")
    assert len(listed(page)) == 1003


def test_filters(show):
    page = show(crowded())
    page.locator("[value=warning]").uncheck()
    assert listed(page) == ["Crate", "Barrel", "Scene"]
    page.get_by_label("File", exact=True).select_option(label="props/barrel.glb")
    assert listed(page) == ["Barrel", "Scene"]
    page.get_by_label("Check", exact=True).select_option("shape.changed")
    assert listed(page) == ["Barrel"]
    expect(page.locator("output")).to_have_text("1 of 1,003")
    page.locator("[value=error]").uncheck()
    expect(page.locator("#no-match")).to_be_visible()
    page.locator("[type=reset]").click()
    expect(page.locator("output")).to_have_text("1,003 of 1,003")


def test_search_by_keyboard_reaches_what_is_folded_away(show):
    page = show(crowded())
    page.keyboard.press("/")
    page.keyboard.type("overlap rock.0777\n")
    assert listed(page) == ["Rock.0777"]
    page.locator("[type=search]").fill("cube.099")
    assert listed(page) == ["Scene"]
    page.locator("#files a", has_text="quarry").click()
    assert "Crate" in listed(page)


def test_the_slider_follows_the_mouse_and_the_keys(show):
    # The second finding's pictures are the first one's, stored once.
    page = show(crowded())
    first, second = page.locator(".slider").all()
    assert approved_share(second) == pytest.approx(0.5, abs=0.02)
    second.click(position={"x": second.bounding_box()["width"] * 0.8, "y": 40})
    assert approved_share(second) == pytest.approx(0.8, abs=0.02)
    assert approved_share(first) == pytest.approx(0.5, abs=0.02)
    second.locator("input").press("Home")
    assert approved_share(second) == 0
    second.locator("input").press("End")
    assert approved_share(second) == 1
    heat_map = page.locator("figure", has_text="Difference").first
    expect(heat_map).to_contain_text("5 cm")
    assert tuple(pixels(heat_map)[50, 50]) == (240, 240, 30)


def test_light_and_dark_share_the_palette(show):
    report = Report(crowded().files[1:2])
    light, dark = (
        pixels(show(report, color_scheme=mode).locator(".finding").first) for mode in ("light", "dark")
    )
    assert np.median(light[:, :200]) > 220
    assert np.median(dark[:, :200]) < 60
    error = tuple(round(255 * channel) for channel in SEVERITY_COLORS[Severity.ERROR])
    assert tuple(light[100, 1]) == tuple(dark[100, 1]) == error


def test_without_scripts_the_findings_still_show(show):
    page = show(crowded(), java_script_enabled=False)
    expect(page.locator("h3", has_text="Crate")).to_be_visible()
    expect(page.locator("#filters")).to_be_hidden()


def test_names_stay_text(show):
    def report(names):
        unreadable = [FileReport(name, FileStatus.ERROR, error=name) for name in names]
        return Report((*map(named_everywhere, names), *unreadable))

    structure = "all => all.map(element => [element.tagName, ...element.getAttributeNames()])"
    page, plain = show(report(AWKWARD_NAMES)), show(report([f"n{n}" for n in range(len(AWKWARD_NAMES))]))
    assert page.locator("*").evaluate_all(structure) == plain.locator("*").evaluate_all(structure)
    for selector in (".finding h3", ".message", ".file h2", "#files a"):
        assert page.locator(selector).all_text_contents() == list(AWKWARD_NAMES.values())
    assert page.evaluate("window.ran") is None
    assert "&lt;script&gt;" in show(Report((named_everywhere("<script>"),))).locator("title").inner_html()


def test_long_names_fit_a_phone(show):
    page = show(Report((named_everywhere("W" * 300),) * 2), viewport={"width": 380, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 380


def test_many_pictures_are_shrunk_and_none_is_dropped(show):
    noise = np.random.default_rng(0).integers(100, 140, (40, 384, 384, 3))
    finding = Finding("Rock", "A dent.", check="shape.changed")
    findings = tuple(replace(finding, illustration=Illustration({"now": png(image)})) for image in noise)
    report = Report((FileReport("a.blend", FileStatus.FAILED, findings=findings),))
    assert len(html_report.render(report)) < sum(len(f.illustration.pictures["now"]) for f in findings) / 3
    assert len(show(report).locator("img").evaluate_all(PICTURES_LOAD)) == 40


def test_only_a_measured_picture_has_a_scale_and_an_export_is_not_called_approved(show):
    three = {"approved": png(APPROVED), "now": png(NOW), "difference": png(NOW)}
    findings = (
        Finding("Crate", "It is gone.", check="scene.missing", illustration=Illustration(three)),
        Finding(
            "Fence", "It is shorter.", check="shape.changed", is_export_loss=True,
            illustration=Illustration(three, heat_label="2 m"),
        ),
    )  # fmt: skip
    crate, fence = (
        show(Report((FileReport("a.blend", FileStatus.FAILED, (), findings),))).locator("article").all()
    )
    expect(crate.locator("figcaption")).to_have_text(["ApprovedNow", "Difference"])
    expect(fence.locator("figcaption")).to_have_text(["SourceExport", "Difference02 m"])


def test_what_was_measured_is_on_the_page(show):
    page = show(Report((measured(),)))
    page.locator("img").evaluate_all(PICTURES_LOAD)
    expect(page.locator(".finding")).to_contain_text("10 to 24, worst at 12")
    expect(page.locator(".finding figcaption")).to_contain_text(["Consistency", "Confidence"])
    expect(page.locator(".plots h3")).to_have_text(["Height", "Map"])
    expect(page.locator(".coverage li")).to_have_text(["Cage82%", "Ball100%"])
