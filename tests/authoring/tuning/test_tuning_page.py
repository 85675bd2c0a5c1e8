"""The rating page in headless Chromium, on a screen and in an emulated headset."""

import base64
import contextlib
import math
import re
import shutil
import sqlite3

import bpy
import bundle
import cv2
import numpy as np
import pytest
from crowd_server import Server, new_study
from playwright.sync_api import expect, sync_playwright
from workshop import add, add_camera, save

IWER = "iwer@2.5.0", ["build/iwer.min.js"]
SOFTWARE_GL = ("--use-angle=swiftshader", "--enable-unsafe-swiftshader")
QUIET = ("--disable-quic", "--disable-background-networking", "--disable-component-update")
QUESTION = '<img src=x onerror="alert(1)"> & $good?'
FAILURES = "ERR_FAILED|ERR_CONNECTION|ERR_SOCKET_NOT_CONNECTED|ERR_EMPTY|status of 409"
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
HEADSET = """;
    window.headset = new IWER.XRDevice(IWER.metaQuest3);
    headset.installRuntime({forceInstall: true});
"""


@pytest.fixture(scope="module")
def browser():
    path = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not path or not shutil.which("npm"):
        pytest.skip("the page's tests need Chromium and npm on PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=path, args=SOFTWARE_GL + QUIET)
        yield launched
        launched.close()


@pytest.fixture(scope="module")
def study(browser, tmp_path_factory):
    options = "--swimmer", "--optimiser", "genetic", "--question", QUESTION
    folder = new_study(tmp_path_factory.mktemp("study"), *options)
    shutil.copytree(bundle.three_js(), folder / "node_modules" / "three")
    return folder


@pytest.fixture(scope="module")
def server(study):
    with Server(study, "--share", "127.0.0.1") as running:
        yield running


@contextlib.contextmanager
def visit(browser, server, script="", **options):
    page, trouble = browser.new_page(**options), []
    page.set_default_timeout(PATIENCE["timeout"])
    page.add_init_script(CLOCK + script)
    page.on("pageerror", trouble.append)
    page.on(
        "console",
        lambda said: said.type == "error" and not re.search(FAILURES, said.text) and trouble.append(said),
    )
    try:
        page.goto(server.link)
        yield page
    finally:
        page.close()
    assert trouble == []


def on_show(page, medium="desktop"):
    expect(page.locator("body")).to_have_attribute("data-medium", medium, **PATIENCE)
    expect(page.locator("#ratings button").first).to_be_enabled(**PATIENCE)
    return int(page.get_attribute("body", "data-candidate"))


def ratings(study, medium):
    with contextlib.closing(sqlite3.connect(study / "ratings.sqlite")) as database:
        return database.execute("SELECT candidate, rating FROM ratings WHERE medium = ?", [medium]).fetchall()


def rated(page, count):
    expect(page.locator("#count")).to_have_text(f"{count} rated", **PATIENCE)


def next_frame(page, milliseconds):
    """Its blue, green and red, below the question."""
    address = page.evaluate(
        f"drawFrames(1, {milliseconds}, true), document.querySelector('canvas').toDataURL()"
    )
    content = np.frombuffer(base64.b64decode(address.partition(",")[2]), np.uint8)
    return np.moveaxis(cv2.imdecode(content, cv2.IMREAD_COLOR)[150:].astype(int), 2, 0)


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


def test_a_scene_plays_at_once_from_its_first_frame(browser, empty_file, tmp_path):
    prop, scene = add("cube", color=(0.8, 0.05, 0.05)), bpy.context.scene
    add_camera((0, -12, 2))
    scene.frame_start, scene.frame_end = 240, 264
    for frame, prop.location.x in ((240, -2), (264, 2)):
        prop.keyframe_insert("location", frame=frame)
    parameter = '--parameter=objects["Prop"].scale[2]=0.9:1.1'
    own = new_study(tmp_path / "study", "--scene", save(tmp_path / "cube.blend"), parameter)
    shutil.copytree(bundle.three_js(), own / "node_modules" / "three")
    with Server(own) as running, visit(browser, running, viewport={"width": 320, "height": 520}) as page:
        on_show(page)
        before, after = (red > blue + 40 for blue, _, red in (next_frame(page, 100), next_frame(page, 700)))
    assert np.nonzero(after)[1].mean() > np.nonzero(before)[1].mean() + 30


def test_a_page_left_open_rates_only_its_own_study(browser, tmp_path):
    own = new_study(tmp_path / "study")
    shutil.copytree(bundle.three_js(), own / "node_modules" / "three")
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


def test_a_headset_rates_by_gaze_and_by_controller(browser, server, study):
    emulator = (bundle.npm_files(*IWER) / IWER[1][0]).read_text(encoding="utf-8")
    with visit(browser, server, f"\n{emulator}\n{HEADSET}", viewport={"width": 300, "height": 400}) as page:
        on_show(page)
        page.locator("#vr").dispatch_event("click")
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
