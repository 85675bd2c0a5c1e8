"""The rating page in Firefox, which Marionette drives."""

import base64
import subprocess
import time

import bpy
import cv2
import numpy as np
import pytest
from crowd_server import Server, in_order, new_study, picks, program, ratings, with_three_js
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette
from workshop import add, add_camera, save

PREFERENCES = {
    # Without name look-ups, nothing but the test's own server is in reach.
    "network.dns.disabled": True,
    "network.captive-portal-service.enabled": False,
    "network.connectivity-service.enabled": False,
    # Software GL would take both cores.
    "webgl.force-enabled": True,
    "layout.frame_rate": 2,
}
# A canvas can only be read in the frame that draws it. Its clock is set, so that the frame is a known one.
FRAMES = """
    const [milliseconds, done] = arguments;
    window.time += milliseconds;
    const canvases = [...document.querySelectorAll("figure:not([hidden]) canvas")];
    requestAnimationFrame(() => done(canvases.map((canvas) => canvas.toDataURL())));
"""


@pytest.fixture
def screen(monkeypatch):
    """Without one, Firefox has no WebGL."""
    command = [program("Xvfb"), "-displayfd", "1", "-nolisten", "tcp", "-screen", "0", "640x720x24"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as server:
        monkeypatch.setenv("DISPLAY", f":{int(server.stdout.readline())}")
        monkeypatch.delenv("WAYLAND_DISPLAY", raising=False)
        yield
        server.terminate()


@pytest.fixture
def firefox(screen, tmp_path):
    options = {"bin": program("firefox-esr", "firefox"), "prefs": PREFERENCES, "workspace": str(tmp_path)}
    log = str(tmp_path / "firefox.log")
    driver = Marionette(port=0, gecko_log=log, startup_timeout=300, **options)
    try:
        driver.start_session()
        driver.timeout.script = 120
        driver.set_window_rect(width=520, height=640)
        yield driver
    finally:
        driver.cleanup()


def until(firefox, expression):
    deadline = time.monotonic() + 120
    while not (value := firefox.execute_script(f"return {expression}")):
        status = firefox.find_element("id", "status").text
        assert time.monotonic() < deadline and "cannot" not in status, (expression, status)
        time.sleep(0.2)
    return value


def on_show(firefox, count="", task="rate"):
    until(firefox, f"document.getElementById('count').textContent === '{count}'")
    ready = f"[data-task={task}]:has(#ratings [aria-disabled=false])"
    return [*map(int, until(firefox, f"document.querySelector('{ready}')?.dataset.candidate").split(","))]


def press(firefox, key):
    firefox.actions.sequence("key", "keyboard").key_down(key).key_up(key).perform()


def reds(firefox, milliseconds):
    addresses = firefox.execute_async_script(FRAMES, [milliseconds], sandbox=None)
    contents = (np.frombuffer(base64.b64decode(each.partition(",")[2]), np.uint8) for each in addresses)
    frames = (cv2.imdecode(each, cv2.IMREAD_COLOR).astype(int) for each in contents)
    return [frame[..., 2] > frame[..., 0] + 40 for frame in frames]


def test_a_moving_scene_is_rated_by_keyboard_across_a_reload_and_then_picked(firefox, empty_file, tmp_path):
    prop, scene = add("cube", color=(0.8, 0.05, 0.05)), bpy.context.scene
    add_camera((0, -12, 2))
    scene.frame_start, scene.frame_end = 240, 264
    for frame, prop.location.x in ((240, -2), (264, 2)):
        prop.keyframe_insert("location", frame=frame)
    parameter = '--parameter=objects["Prop"].scale[2]=0.3:2'
    study = with_three_js(new_study(tmp_path / "study", "--scene", save(tmp_path / "cube.blend"), parameter))
    with Server(study) as server:
        firefox.navigate(server.link)
        (first,) = on_show(firefox)
        assert "Keys 0 to 5" in firefox.find_element("id", "keys").text
        firefox.execute_script("window.time = 0; performance.now = () => window.time", sandbox=None)
        firefox.execute_script("document.getElementById('ratings').children[2].focus()")
        press(firefox, Keys.TAB)
        press(firefox, Keys.RETURN)
        (second,) = on_show(firefox, "1 rated")
        (before,), (after,) = reds(firefox, 100), reds(firefox, 700)
        assert np.nonzero(after)[1].mean() > np.nonzero(before)[1].mean() + 30, (
            "it plays from its first frame"
        )
        press(firefox, Keys.RETURN)
        on_show(firefox, "2 rated")
        assert first != second and ratings(study, "desktop") == [(first, 3), (second, 3)]

        firefox.refresh()
        on_show(firefox, "2 rated")
        press(firefox, Keys.BACK_SPACE)
        assert on_show(firefox, "1 rated") == [second] and ratings(study, "desktop") == [(first, 3)]

        firefox.execute_script("window.time = 0; performance.now = () => window.time", sandbox=None)
        firefox.find_element("css selector", "[value=pick]").click()
        shown = on_show(firefox, "1 rated", "pick")
        assert len(shown) == 4 and in_order(study, shown, [red.sum() for red in reds(firefox, 500)])
        press(firefox, "3")
        until(firefox, "document.getElementById('count').textContent === '1 rated, 1 picked'")
    assert picks(study) == [shown[2]]
