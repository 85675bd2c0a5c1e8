"""The performance that is running, followed from a timer."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import bpy
from bpy.types import Context

from ..capture.rna import Dynamic, dynamic
from ..core.errors import SceneProofError
from . import chimes, staleness
from .main_loop import by_uid, stop_timer, viewports
from .store import as_sentence, explain, redraw

if TYPE_CHECKING:
    from .live_flight import LiveFlight

_TICK_SECONDS = 1 / 60


@dataclass
class PerformStatus:
    message: str = ""
    is_problem: bool = False


running: "LiveFlight | None" = None
status = PerformStatus()


def options() -> Dynamic:
    return dynamic(bpy.data.window_managers[0]).sceneproof_perform


def flyer_name(context: Context) -> str:
    """The chosen object, or else the likeliest."""
    from ..authoring.perform.blender.course_objects import course_flyer

    if options().flyer:
        return str(options().flyer)
    likeliest = course_flyer(context.scene) or context.view_layer.objects.active or context.scene.camera
    return str(likeliest.name) if likeliest else ""


def start(context: Context) -> None:
    global running
    from .live_flight import LiveFlight

    running = LiveFlight(context, options(), flyer_name(context))
    say("")
    bpy.app.timers.register(tick, first_interval=_TICK_SECONDS)


def stop(problem: str = "") -> None:
    """Releases the devices, puts the scene back, and keeps the recording if one was recorded."""
    global running
    live, running = running, None
    stop_timer(tick)
    if live is None:
        return
    live.close()
    chimes.release()
    course = live.scene.performance.course
    said = [problem, *live.warnings, course.score if course and course.seconds else ""]
    # A flight cannot be flown again, so one that cannot become keyframes becomes a walkthrough.
    for as_walkthrough in (True,) if options().keep == "WALKTHROUGH" else (False, True):
        try:
            said.append(_keep(live, as_walkthrough))
            break
        except SceneProofError as error:
            said.append(problem := str(error))
    say(" ".join(as_sentence(text) for text in said if text), bool(problem or live.warnings))
    _redraw_views()


def tick() -> float | None:
    if (live := running) is None:
        return None
    try:
        is_over = live.tick(options().record)
    except Exception as error:
        stop(explain(error))
        return None
    if is_over:
        stop()
        return None
    _redraw_views()
    return _TICK_SECONDS


def say(message: str, is_problem: bool = False) -> None:
    status.message, status.is_problem = as_sentence(message), is_problem
    redraw()


def put_back(*_: object) -> None:
    """Before a save or an undo, so that neither catches the flyer in mid-air. The next tick resumes."""
    if running:
        running.scene.restore()


def abandon() -> None:
    """The scene is about to go, and the recording with it."""
    if running:
        running.scene.performance.frames.clear()
    stop()
    say("")


def _keep(live: "LiveFlight", as_walkthrough: bool) -> str:
    from ..authoring.perform.blender.keyframes import bake, keep_walkthrough

    scene = by_uid(bpy.data.scenes, live.scene_id)
    if scene is None or not live.scene.performance.frames:
        return ""
    if not live.scene.performance.flight.is_airborne:
        return "the flyer never took off, so nothing was recorded"
    said = (
        keep_walkthrough(live.scene, scene)
        if as_walkthrough
        else bake(live.scene, scene, scene.frame_current)
    )
    # Else the next flight would replace this recording.
    options().record = False
    with bpy.context.temp_override(window=staleness.window_showing(live.scene_id) or bpy.context.window):
        if dynamic(bpy.ops.ed.undo_push).poll():
            bpy.ops.ed.undo_push(message="Record Flight")
    return said


def _redraw_views() -> None:
    for area in viewports():
        area.tag_redraw()
