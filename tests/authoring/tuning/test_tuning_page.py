"""The rating page in headless Chromium, on a screen and in an emulated headset."""

import base64
import contextlib
import math
import re
import shutil

import bpy
import bundle
import cv2
import numpy as np
import psutil
import pytest
from crowd_server import Server, in_order, lit_prop, new_study, picks, program, ratings, with_three_js
from playwright.sync_api import expect, sync_playwright
from small_shot import key
from workshop import new_file, save

IWER = "iwer@2.5.0", ["build/iwer.min.js"]
SOFTWARE_GL = ("--use-angle=swiftshader", "--enable-unsafe-swiftshader")
QUIET = ("--disable-quic", "--disable-background-networking", "--disable-component-update")
QUESTION = '<img src=x onerror="alert(1)"> & $good?'
FAILURES = "ERR_FAILED|ERR_CONNECTION|ERR_SOCKET_NOT_CONNECTED|ERR_EMPTY|status of (409|503)"
PATIENCE = {"timeout": 120_000}
# Software GL would take both cores, so frames are only drawn when a test asks, on a clock of its own.
CLOCK = """{
    let now = 0, waiting = new Map(), last = 0;
    performance.now = () => now;
    window.requestAnimationFrame = (callback) => (waiting.set(++last, callback), last);
    window.cancelAnimationFrame = (id) => waiting.delete(id);
    for (const name of ["clear", "drawArrays", "drawElements"]) {
        const draw = WebGL2RenderingContext.prototype[name];
        WebGL2RenderingContext.prototype[name] = function (...all) {
            if (window.isSeen) draw.apply(this, all);
        };
    }
    window.drawFrames = (count, milliseconds, isSeen = false) => {
        window.isSeen = isSeen;
        for (let frame = 0; frame < count; frame++) {
            const due = waiting;
            [waiting, now] = [new Map(), now + milliseconds];
            due.forEach((callback) => callback(now));
        }
    };
}"""
NO_WEBGL = """;
    const getContext = HTMLCanvasElement.prototype.getContext;
    HTMLCanvasElement.prototype.getContext = function (kind) {
        return kind === "2d" ? getContext.call(this, kind) : null;
    };
"""
HEADSET = """;
    window.headset = new IWER.XRDevice(IWER.metaQuest3);
    headset.installRuntime({forceInstall: true});
"""


@pytest.fixture(scope="module")
def browser():
    path = program("chromium", "chromium-browser", "google-chrome")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=SOFTWARE_GL + QUIET)
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def lens_study(browser, tmp_path_factory):
    """Its renders are films of two frames, because only the second has anything in view."""
    new_file()
    key(lit_prop(), "location", {1: (0, 0, 99), 2: (0, 0, 0)})
    bpy.context.scene.frame_end = 3
    scene = save(tmp_path_factory.mktemp("lens") / "shot.blend")
    folder = new_study(scene.with_name("study"), "--scene", scene, '--parameter=cameras["Lens"].lens=20:100')
    with Server(with_three_js(folder)) as running:
        yield folder, running


@pytest.fixture(scope="module")
def study(browser, tmp_path_factory):
    options = "--swimmer", "--optimiser", "genetic", "--question", QUESTION
    return with_three_js(new_study(tmp_path_factory.mktemp("study"), *options))


@pytest.fixture(scope="module")
def server(study):
    with Server(study, "--share", "127.0.0.1") as running:
        yield running


@contextlib.contextmanager
def visit(browser, server, script="", anchor="", **options):
    page, trouble = browser.new_page(**options), []
    page.set_default_timeout(PATIENCE["timeout"])
    page.add_init_script(CLOCK + script)
    page.on("pageerror", trouble.append)
    page.on(
        "console",
        lambda said: said.type == "error" and not re.search(FAILURES, said.text) and trouble.append(said),
    )
    try:
        page.goto(server.link + anchor)
        yield page
    finally:
        page.close()
    assert trouble == []


def on_show(page, medium="desktop"):
    expect(page.locator("body")).to_have_attribute("data-medium", medium, **PATIENCE)
    expect(page.locator("#ratings button").first).to_be_enabled(**PATIENCE)
    return int(page.get_attribute("body", "data-candidate"))


def lineup(page):
    expect(page.locator("#picks button").first).to_be_enabled(**PATIENCE)
    return [*map(int, page.get_attribute("body", "data-candidate").split(","))]


def rated(page, count):
    expect(page.locator("#count")).to_have_text(f"{count} rated", **PATIENCE)


def next_frames(page, milliseconds, canvases="document.querySelectorAll('figure:not([hidden]) canvas')"):
    """The blue, green and red of each candidate."""
    addresses = page.evaluate(f"drawFrames(1, {milliseconds}, true), [...{canvases}].map(c => c.toDataURL())")
    contents = (np.frombuffer(base64.b64decode(each.partition(",")[2]), np.uint8) for each in addresses)
    return [np.moveaxis(cv2.imdecode(each, cv2.IMREAD_COLOR).astype(int), 2, 0) for each in contents]


def next_frame(page, milliseconds):
    """Below the surface."""
    return next_frames(page, milliseconds, "document.querySelectorAll('[aria-label$=\" 1\"]')")[0][:, 150:]


def reds(frames):
    return [int((red > blue + 40).sum()) for blue, _, red in frames]


def skin(page, milliseconds):
    """Where the next frame shows dolphin: the only thing below the surface that is grey."""
    blue, _, red = next_frame(page, milliseconds)
    return red > 0.55 * blue


def test_a_phone_rates_a_moving_swimmer(browser, server, study):
    with visit(
        browser, server, viewport={"width": 320, "height": 520}, has_touch=True, is_mobile=True
    ) as page:
        first = on_show(page)
        before, after = skin(page, 600), skin(page, 400)
        assert min(before.sum(), after.sum()) > 500 and (before ^ after).sum() > 200
        assert page.title() == page.text_content("h1") == QUESTION
        assert not any(letter.isdigit() for letter in page.inner_text("#status") + page.inner_text("#scale"))
        boxes = [button.bounding_box() for button in page.locator("#ratings button").all()]
        assert all(box["width"] > 40 and box["x"] + box["width"] < 320 and box["y"] < 480 for box in boxes)
        previews = "performance.getEntriesByType('resource').filter(e => e.name.includes('previews')).length"
        while page.evaluate(previews) < 2:
            page.wait_for_timeout(200)
        page.touchscreen.tap(boxes[4]["x"] + 20, boxes[4]["y"] + 20)
        rated(page, 1)
        second = on_show(page)
        # The server stores this one, but its answer is lost.
        page.route("**/api/ratings", lambda route: (route.fetch(), route.abort()), times=1)
        page.keyboard.press("0")
        rated(page, 2)
    assert ratings(study, "desktop") == [(first, 4), (second, 0)]


def test_films_are_picked_without_webgl_which_3d_asks_for_in_words(browser, lens_study, server):
    study, running = lens_study
    with visit(browser, running, NO_WEBGL, "#pick", viewport={"width": 600, "height": 500}) as page:
        shown = lineup(page)
        first, second, again = (reds(next_frames(page, milliseconds)) for milliseconds in (0, 100, 80))
        assert first == again == [0] * 4 and in_order(study, shown, second)
        boxes = [tile.bounding_box() for tile in page.locator("figure:visible").all()]
        assert len({(box["x"], box["y"]) for box in boxes}) == 4
        page.mouse.click(boxes[1]["x"] + 30, boxes[1]["y"] + 30)
        expect(page.locator("#count")).to_have_text("1 picked", **PATIENCE)
        assert picks(study) == [shown[1]]
        page.locator("#back").dispatch_event("click")
        expect(page.locator("#count")).to_have_text("", **PATIENCE)
        assert lineup(page) == shown and picks(study) == []
    with visit(browser, server, NO_WEBGL) as page:
        expect(page.locator("#status")).to_contain_text("Switch on hardware acceleration", **PATIENCE)


def test_a_server_that_hangs_is_named_and_loses_no_rating(browser, lens_study):
    study, running = lens_study
    with visit(browser, running) as page:
        shown, process = on_show(page), psutil.Process(running.process.pid)
        process.suspend()
        try:
            page.keyboard.press("2")
            expect(page.locator("#status")).to_contain_text("The server is slow to answer", **PATIENCE)
        finally:
            process.resume()
        rated(page, 1)
    assert ratings(study, "desktop") == [(shown, 2)]


def test_a_page_left_open_rates_only_its_own_study(browser, tmp_path):
    own = with_three_js(new_study(tmp_path / "study"))
    with Server(own) as first, visit(browser, first, viewport={"width": 320, "height": 520}) as page:
        shown = on_show(page)
        first.kill()
        page.keyboard.press("4")
        expect(page.locator("#status")).to_contain_text("does not answer", **PATIENCE)
        # The same name, words and seed, so its candidates have the same ids.
        own.rename(tmp_path / "aside")
        with Server(new_study(own), port=first.port):
            with page.expect_response("**/api/ratings") as answer:
                pass
            assert answer.value.status == 409
            expect(page.locator("#status")).to_contain_text("another study", **PATIENCE)
        assert ratings(own, "desktop") == []
        shutil.rmtree(own)
        with Server((tmp_path / "aside").rename(own), port=first.port):
            rated(page, 1)
    assert ratings(own, "desktop") == [(shown, 4)]


def towards(rating):
    """A quaternion that turns -Z to this button of the panel."""
    dip, x = math.radians(25.8), (rating - 2.5) * 0.203
    yaw, pitch = (
        -math.atan2(x, 1.6 * math.cos(dip)) / 2,
        -math.asin(1.6 * math.sin(dip) / math.hypot(1.6, x)) / 2,
    )
    sy, cy, sp, cp = math.sin(yaw), math.cos(yaw), math.sin(pitch), math.cos(pitch)
    return f"{cy * sp}, {sy * cp}, {-sy * sp}, {cy * cp}"


@contextlib.contextmanager
def in_headset(browser, server, anchor=""):
    emulator = (bundle.npm_files(*IWER) / IWER[1][0]).read_text(encoding="utf-8")
    script = f"\n{emulator}\n{HEADSET}"
    with visit(browser, server, script, anchor, viewport={"width": 300, "height": 400}) as page:
        expect(page.locator("body")).to_have_attribute("data-medium", "desktop", **PATIENCE)
        expect(page.locator("#vr")).to_be_visible(**PATIENCE)
        page.locator("#vr").dispatch_event("click")
        yield page


def test_a_headset_rates_a_render_on_a_screen_and_leaves_to_go_on_picking(browser, lens_study):
    study, running = lens_study
    with in_headset(browser, running, "#pick") as page:
        shown = on_show(page, "vr")
        assert reds(next_frames(page, 100, "headset.canvasContainer.querySelectorAll('canvas')"))[0] > 20
        page.evaluate(f"headset.quaternion.set({towards(4)}), drawFrames(9, 250)")
        rated(page, 1)
        page.evaluate("headset.activeSession.end()")
        expect(page.locator("body")).to_have_attribute("data-task", "pick", **PATIENCE)
        expect(page.locator("#back")).to_be_disabled()
    assert ratings(study, "vr") == [(shown, 4)]


def test_a_headset_rates_by_gaze_and_by_controller(browser, server, study):
    with in_headset(browser, server) as page:
        first = on_show(page, "vr")
        before, after = skin(page, 600), skin(page, 400)
        assert min(before.sum(), after.sum()) > 60 and (before ^ after).sum() > 40
        page.evaluate(f"headset.quaternion.set({towards(1)}), drawFrames(2, 250)")
        assert ratings(study, "vr") == [], "a glance is no rating"
        page.evaluate(f"headset.quaternion.set({towards(5)}), drawFrames(7, 250)")
        rated(page, 1)
        second = on_show(page, "vr")
        page.evaluate(f"""
            drawFrames(7, 250);
            const hand = headset.controllers.right;
            hand.position.copy(headset.position);
            hand.quaternion.set({towards(2)});
            for (const value of [0, 1, 0]) hand.updateButtonValue("trigger", value), drawFrames(1, 20);
        """)
        rated(page, 2)
        page.evaluate("headset.activeSession.end()")
        on_show(page, "desktop")
    assert ratings(study, "vr") == [(first, 5), (second, 2)]
