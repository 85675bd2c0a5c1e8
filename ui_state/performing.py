"""The performance that is running, followed from a timer."""

from typing import TYPE_CHECKING

import bpy
from bpy.types import Context, Scene

from ..authoring.perform.blender.drive_rows import rows_of
from ..capture.rna import Dynamic, dynamic
from ..core.errors import SceneProofError
from ..core.lazy_dataclass import dataclass
from . import chimes, staleness
from .main_loop import by_uid, stop_timer, viewports
from .store import as_sentence, explain, redraw

if TYPE_CHECKING:
    from ..authoring.perform.blender.flight_scene import FlightScene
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


def is_flown(context: Context) -> bool:
    """A scene with drives flies only on request."""
    return bool(options().fly) or not any(row.is_used for row in rows_of(context.scene))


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

    running = LiveFlight(context, options(), flyer_name(context) if is_flown(context) else "")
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
    problems = [problem, *live.warnings]
    kept = _keep(live, problems)
    said = [*problems, live.course.score if live.course and live.course.seconds else "", *kept]
    say(" ".join(as_sentence(text) for text in said if text), any(problems))
    _redraw_views()


def cancel() -> None:
    """Stops, and leaves the file as it was before Start."""
    live = running
    for recorder in live.recorders if live else ():
        recorder.frames.clear()
    stop()
    if live and live.scene:
        live.scene.remove_added()
    say("")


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
        running.restore()


def _keep(live: "LiveFlight", problems: list[str]) -> list[str]:
    """As one undo step. Says what it kept, and adds to `problems` what it could not."""
    from ..authoring.perform.blender.take_keys import key_take

    scene = by_uid(bpy.data.scenes, live.scene_id)
    if scene is None or not live.recorders[0].frames:
        return []
    kept = [_keep_flight(live.scene, scene, problems)] if live.scene else []
    if live.driven:
        said, faults = key_take(live.driven, scene, scene.frame_current)
        kept.append(said)
        problems += faults
    if any(kept):
        # Else the next performance would replace this recording.
        options().record = False
        with bpy.context.temp_override(window=staleness.window_showing(live.scene_id) or bpy.context.window):
            if dynamic(bpy.ops.ed.undo_push).poll():
                bpy.ops.ed.undo_push(message="Record Take" if live.driven else "Record Flight")
    return kept


def _keep_flight(flight: "FlightScene", scene: Scene, problems: list[str]) -> str:
    from ..authoring.perform.blender.keyframes import bake, keep_walkthrough

    if not flight.performance.flight.is_airborne:
        problems.append("the flyer never took off, so no flight was recorded")
        return ""
    try:
        if options().keep != "WALKTHROUGH":
            return bake(flight, scene, scene.frame_current)
    except SceneProofError as error:
        # A flight cannot be flown again, so one that cannot become keyframes becomes a walkthrough.
        problems.append(str(error))
    try:
        return keep_walkthrough(flight, scene)
    except SceneProofError as error:
        problems.append(str(error))
        return ""


def _redraw_views() -> None:
    for area in viewports():
        area.tag_redraw()
