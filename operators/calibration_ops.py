"""Calibrate: plays trials over the 3D view, and takes an answer after each. The scene is not touched."""

import json
import os
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING

import bpy
import blf
import numpy as np
from bpy.types import Context, Event

from ..capture.rna import dynamic
from ..core.errors import SceneProofError
from ..core.geometry.arrays import Floats
from ..ui_state import choices, motion_results
from ..ui_state.store import say
from .base import Button, Outcome

if TYPE_CHECKING:
    from ..authoring.motion.staircase import ThresholdCalibration

_ANSWERS = {"LEFTMOUSE": False, "N": False, "RIGHTMOUSE": True, "D": True}
_INSTRUCTIONS = (
    "You will see collisions in outer space: no gravity, no friction, and all of one material.",
    "After each, say whether it looked natural or distorted. There are no wrong answers.",
    "Press Space to begin.",
)
_QUESTION = ("Natural: left click, or N", "Distorted: right click, or D", "R shows it again")
_PANES = (
    "show_region_ui",
    "show_region_toolbar",
    "show_region_tool_header",
    "show_region_header",
    "show_gizmo",
)


class Player:
    """What is on show, and since when."""

    def __init__(self, calibration: "ThresholdCalibration", on_end: Callable[[], None]) -> None:
        self.calibration, self.on_end = calibration, on_end
        self.started: float | None = None
        self.undo = ExitStack()

    def open(self, context: Context) -> None:
        space, manager, self._area = context.space_data, context.window_manager, context.area
        for name in (name for name in _PANES if getattr(space, name)):
            setattr(space, name, False)
            self.undo.callback(setattr, space, name, True)
        handler = bpy.types.SpaceView3D.draw_handler_add(self._draw, (), "WINDOW", "POST_PIXEL")
        self.undo.callback(bpy.types.SpaceView3D.draw_handler_remove, handler, "WINDOW")
        self.undo.callback(manager.event_timer_remove, manager.event_timer_add(1 / 60, window=context.window))

    def handle(self, event: Event) -> bool:
        """Whether it goes on."""
        from ..authoring.motion.stimuli import ANSWERABLE_SECONDS

        if event.value != "PRESS" or event.is_repeat:
            return True
        if event.type == "ESC":
            return False
        if event.type == "R" or (self.started is None and event.type in ("SPACE", "LEFTMOUSE")):
            self.started = time.monotonic()
        elif self.started and event.type in _ANSWERS and time.monotonic() - self.started > ANSWERABLE_SECONDS:
            self.calibration.answer(_ANSWERS[event.type])
            self.started = time.monotonic()
        return self.calibration.trial is not None

    def _draw(self) -> None:
        from ..authoring.motion import stimuli

        region, trial = bpy.context.region, self.calibration.trial
        if bpy.context.area != self._area or trial is None:
            return
        middle = np.array([region.width, region.height]) / 2
        unit = float((2 * middle / stimuli.SCREEN).min())
        _paint("TRI_FAN", middle * [[0, 0], [2, 0], [2, 2], [0, 2]], np.zeros(4))
        seconds = np.inf if self.started is None else time.monotonic() - self.started
        if seconds < stimuli.SECONDS:
            if stimuli.has_grid(trial):
                rules = np.array([[[at, -20], [at, 20]] for at in range(-20, 21)]).reshape(-1, 2)
                ends = np.concatenate([rules, rules[:, ::-1]])
                _paint("LINES", middle + ends * unit, np.full(len(ends), 0.3))
            points, greys = stimuli.picture(trial, seconds)
            _paint("TRIS", middle + points * unit, greys)
        else:
            for row, line in enumerate(_INSTRUCTIONS if self.started is None else _QUESTION):
                _write(line, middle[0], middle[1] + (1 - row) * 0.45 * unit, 0.21 * unit, 0.9)
        footer = f"{self.calibration.progress:.0%} done. Esc stops, and keeps nothing."
        _write(footer, middle[0], 0.2 * unit, 0.15 * unit, 0.55)


def _paint(kind: str, points: Floats, greys: Floats) -> None:
    import gpu
    from gpu_extras.batch import batch_for_shader

    shader = gpu.shader.from_builtin("SMOOTH_COLOR")
    colors = np.column_stack([greys, greys, greys, np.ones(len(greys))]).astype(np.float32)
    places = np.column_stack([points, np.zeros(len(points))]).astype(np.float32)
    batch_for_shader(shader, kind, dynamic({"pos": places, "color": colors})).draw(shader)


def _write(line: str, x: float, y: float, size: float, grey: float) -> None:
    blf.size(0, size)
    blf.color(0, grey, grey, grey, 1)
    blf.position(0, x - blf.dimensions(0, line)[0] / 2, y, 0)
    blf.draw(0, line)


player: Player | None = None


def stop() -> None:
    global player
    if player:
        player.undo.close()
    player = None


def _is_in_viewport(context: Context) -> bool:
    return bool(context.area and context.area.type == "VIEW_3D")


class PlayTrials(bpy.types.Operator):
    """Show the trials of the calibration that is set up"""

    bl_idname, bl_label = "sceneproof.play_trials", "Play Trials"
    bl_options = {"INTERNAL"}

    @classmethod
    def poll(cls, context: Context) -> bool:
        cls.poll_message_set("Start a calibration in a 3D view first")
        return bool(player) and _is_in_viewport(context)

    def invoke(self, context: Context, event: Event) -> Outcome:
        assert player
        player.open(context)
        context.window_manager.modal_handler_add(self)
        return {"RUNNING_MODAL"}

    def modal(self, context: Context, event: Event) -> Outcome:
        context.area.tag_redraw()
        if player and player.handle(event):
            return {"RUNNING_MODAL"}
        ended = player
        stop()
        if ended:
            ended.on_end()
        return {"FINISHED"}

    def cancel(self, context: Context) -> None:
        stop()


class Calibrate(Button):
    """Watch collisions and say which look wrong. What you notice becomes the thresholds in your profile"""

    bl_idname, bl_label = "sceneproof.calibrate", "Calibrate"
    requires = {
        "The trials play in a 3D view": lambda context: not bpy.app.background and _is_in_viewport(context),
        "The profile is kept beside the file. Save the file first": lambda _: choices.saved_path(),
        "Choose a kind of distortion": lambda _: motion_results.chosen().kinds,
        "A calibration is running": lambda _: not player,
    }

    def act(self, context: Context) -> None:
        from ..authoring.motion.staircase import ThresholdCalibration
        from ..cli.tools.run_calibration import keep, profile_for

        global player
        chosen, named = motion_results.chosen(), choices.profile(context.scene) or ""
        own_file = Path(named) if named.lower().endswith(".toml") else None
        profile = profile_for(Path(bpy.data.filepath), own_file)
        calibration = ThresholdCalibration(sorted(chosen.kinds), chosen.rounds)

        def end() -> None:
            try:
                say(
                    "Calibrate was stopped, and wrote nothing"
                    if calibration.trial
                    else keep(calibration, profile)
                )
            except SceneProofError as error:
                say(str(error), is_problem=True)

        player = Player(calibration, end)
        dynamic(bpy.ops).sceneproof.play_trials("INVOKE_DEFAULT")


def play_alone(kinds: list[str], rounds: int, seed: int, answers: str) -> None:
    """In a Blender that was started for nothing else, and that ends with the trials."""
    from ..authoring.motion.staircase import ThresholdCalibration

    calibration = ThresholdCalibration(kinds, rounds, seed)

    def end() -> None:
        Path(answers).write_text(json.dumps(calibration.answers), encoding="ascii")
        os._exit(0)

    def begin() -> None:
        global player
        player, window = Player(calibration, end), bpy.context.window_manager.windows[0]
        area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
        with bpy.context.temp_override(window=window, area=area, region=area.regions[-1]):
            dynamic(bpy.ops).sceneproof.play_trials("INVOKE_DEFAULT")

    preferences = bpy.context.preferences
    preferences.use_preferences_save, preferences.view.show_splash = False, False
    bpy.utils.register_class(PlayTrials)
    bpy.app.timers.register(begin, first_interval=0.2)
