"""Shows a take on the properties that it drives, plays the scene along, and puts both back."""

import math
from collections.abc import Sequence
from dataclasses import replace

import bpy
import numpy as np
from bpy.types import Scene
from mathutils import Euler

from ....core.errors import SceneProofError
from ....core.geometry.arrays import Floats
from ... import own_values
from ...tuning.blender.tunables import Tunable, resolve
from ..key_fitting import TOLERANCE
from ..take import Drive, Take
from .drive_targets import FollowedTarget, check_keyable, is_angle, is_quaternion


class DrivenChannel:
    """One number, or a quaternion with all the drives that turn it."""

    def __init__(self, tunable: Tunable) -> None:
        self.target = FollowedTarget(tunable)
        self.drives: dict[int, tuple[int, float, float]] = {}
        """By the drive's number in the take: the index that it sets, and its range in Blender's units."""
        self._turn = tunable.whole.normalized() if is_quaternion(tunable) else None
        self._limits = tunable.limits
        self.own: list[float] = []
        """What the scene had, while the take is shown."""
        self._shown: list[float] = []

    def values(self, levels: dict[int, Floats]) -> Floats:
        """A row for each level, and a column for each number."""
        driven = {i: low + (high - low) * levels[n] for n, (i, low, high) in self.drives.items()}
        if self._turn is None:
            return np.clip(np.column_stack([*driven.values()]), *self._limits)
        angles = np.tile(self._turn.to_euler()[:], (len(next(iter(driven.values()))), 1))
        for index, column in driven.items():
            angles[:, index - 1] = column
        turns = [self._turn]
        for row in angles.tolist():
            turns.append(Euler(row).to_quaternion())
            turns[-1].make_compatible(turns[-2])
        return np.array(turns[1:])

    @property
    def tolerance(self) -> float:
        """A quaternion moves half as far as its angle."""
        span = min(abs(high - low) for _, low, high in self.drives.values())
        return TOLERANCE * span / (1 if self._turn is None else 2.02)

    def parts(self, tunable: Tunable) -> list[Tunable]:
        return [tunable] if self._turn is None else replace(tunable, index=None).channels()

    def show(self, tunable: Tunable, values: Sequence[float] | None) -> None:
        """None puts it back. What an edit, an undo or the playhead has set since is the scene's own."""
        parts = self.parts(tunable)
        if (now := [part.value for part in parts]) != self._shown:
            self.own = now
        for part, value in zip(parts, self.own if values is None else values, strict=True):
            part.set(value)
        self._shown = [] if values is None else [part.value for part in parts]


class TakeScene:
    """It holds no reference into Blender's data, which undo would invalidate."""

    def __init__(self, scene: Scene, drives: Sequence[Drive]) -> None:
        self.take = Take(drives, scene.render.fps / scene.render.fps_base)
        self._scene_id = scene.session_uid
        self._playhead: tuple[int, float] | None = None
        """Where the recording began."""
        channels: dict[str, DrivenChannel] = {}
        for number, drive in enumerate(drives):
            tunable = resolve(drive.path)
            check_keyable(tunable)
            unit = math.radians(1) if is_angle(tunable) else 1.0
            low, high = drive.low * unit, drive.high * unit
            if len(set(np.clip((low, high), *tunable.limits))) < 2:
                raise SceneProofError(
                    f"'{tunable.label}' would not move between {drive.low:g} and {drive.high:g}"
                )
            path = replace(tunable, index=None).full_path if is_quaternion(tunable) else tunable.full_path
            channel = channels.setdefault(path, DrivenChannel(tunable))
            if (index := tunable.index or 0) in (taken for taken, *_ in channel.drives.values()):
                raise SceneProofError(f"'{tunable.label}' is driven twice")
            channel.drives[number] = index, low, high
        self.channels = list(channels.values())

    def play_along(self) -> None:
        """Goes to the frame that is being recorded. That sets every animated property, so show after it."""
        if self.take.frames and (scene := self._scene):
            self._playhead = self._playhead or (scene.frame_current, scene.frame_subframe)
            self._go_to(self._playhead[0] + len(self.take.frames) - 1)

    def show(self) -> None:
        levels = dict(enumerate(self.take.levels[:, None]))
        own: dict[str, float] = {}
        for channel in self.channels:
            if tunable := channel.target.find():
                channel.show(tunable, channel.values(levels)[0].tolist())
                own |= dict(
                    zip((part.full_path for part in channel.parts(tunable)), channel.own, strict=True)
                )
        self._note(own)
        if not own:
            raise SceneProofError("nothing is left to drive")

    def restore(self) -> None:
        for channel in self.channels:
            if tunable := channel.target.find():
                channel.show(tunable, None)
        self._note({})
        if self._playhead:
            self._go_to(*self._playhead)

    @property
    def _scene(self) -> Scene | None:
        return next((scene for scene in bpy.data.scenes if scene.session_uid == self._scene_id), None)

    def _go_to(self, frame: int, subframe: float = 0.0) -> None:
        if (scene := self._scene) and (scene.frame_current, scene.frame_subframe) != (frame, subframe):
            scene.frame_set(frame, subframe=subframe)

    def _note(self, own: dict[str, float]) -> None:
        if scene := self._scene:
            own_values.note(scene, own_values.TAKE, own)
