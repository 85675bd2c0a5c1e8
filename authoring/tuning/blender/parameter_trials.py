"""Finds out where each parameter shows, by trying it: in the live preview, only in a render, or nowhere."""

import contextlib
import functools
import math
import operator
from collections.abc import Callable, Generator, Iterator, Sequence
from dataclasses import replace
from typing import TypeVar

import bpy
import numpy as np

from ....capture.motion.simulations import play_up_to
from ....capture.picture.camera_renderer import has_camera
from ....capture.rna import dynamic, read
from ....core.errors import SceneProofError
from ....core.geometry.arrays import Floats
from ....core.picture.camera_picture import Quality
from ....core.views.orbit import orbit
from ....pipeline.process.job import Progress
from ....pipeline.process.opened_file import OpenedFile
from ...swimmer.parameters import FACTS
from ...swimmer.swimmer_rig import is_swimmer
from ..parameter_space import Parameter
from ..study import Display
from .candidate_glb import is_animated, model_of, surfaces_of
from .candidate_renders import CYCLES, SOLID, render
from .tunables import resolve, set_values

T = TypeVar("T")
Trial = Generator[Progress, None, T]

# Not the scene's own values: a strength of 0 there would hide every other parameter of its modifier.
_USUAL, _OTHERWISE = 0.6, 0.25
_COARSE, _FINE = Quality(160 * 90, 8), Quality(480 * 270, 8)
_VISIBLE_LEVELS, _NOISE_MARGIN = 2.0, 3.0
"""Of 255, and in multiples of the noise around a pixel."""
_FILM_FRAMES, _FILM_FRAMES_A_SECOND, _LATER_FRAMES = 36, 12, 4
_POINTS_AN_OBJECT = 2000


class ParameterTrials:
    """It leaves the parameters at other values."""

    def __init__(self, opened: OpenedFile, parameters: Sequence[Parameter]) -> None:
        self._opened, self._parameters, self._scene = opened, parameters, opened.blender_scene
        scene, self._now = self._scene, self._scene.frame_current
        later = np.linspace(scene.frame_start, scene.frame_end, _LATER_FRAMES + 1)[1:].round().tolist()
        self._later = tuple(sorted({*map(int, later)} - {self._now})) if _may_change(scene) else ()
        self._needed: set[int] = set()
        """The frames that a film must include. With none, a still will do."""
        free = [parameter for parameter in parameters if not parameter.is_locked]
        # These act at random moments, so no few frames are sure to show them.
        self._free = [p for p in free if not ((t := resolve(p.path)).key in FACTS and is_swimmer(t.block))]
        if self._free != free:
            self._needed.add(self._now)

    def for_viewport(self, pose: tuple[float, ...], needs_pictures: bool) -> Trial[Display]:
        """`pose` is the viewport's. Every shading mode shows what has another shape or place."""
        if still := (yield from self._without_motion()):
            display = yield from self._in_renders(still, pose)
            live = set() if needs_pictures else {p.name for p in self._free if p not in still}
            nowhere = tuple(name for name in display.unseen if name not in live)
            return replace(display, unseen=nowhere, only_live=tuple(n for n in display.unseen if n in live))
        if not needs_pictures:
            return Display((self._now,))
        view, unseen = yield from self._unseen(self._views(pose)[::-1], SOLID)
        return replace(self._timed(view), unseen=tuple(p.name for p in unseen))

    def for_page(self) -> Trial[Display]:
        """The page draws a glTF model. Its camera, lights and colours only stand in for Blender's."""
        still, unmodelled = (yield from self._without_motion()), []
        for parameters, export in (
            (still, surfaces_of),
            ([p for p in self._free if p not in still], model_of),
        ):
            exported = functools.partial(export, self._scene, self._opened.scratch)
            unmodelled += yield from self._unchanged(parameters, _USUAL, exported, operator.ne)
        if not unmodelled:
            # Any engine can tell whether a model's change is in view, and this one starts at once.
            view = self._views(())[0]
            # The model also plays where Blender cannot render, as Grease Pencil without a GPU.
            with contextlib.suppress(SceneProofError):
                view = self._lit(view, CYCLES)
                unmodelled = (yield from self._unseen([view], CYCLES))[1]
            if not unmodelled:
                return self._timed(view)
        return (yield from self._in_renders(unmodelled, ()))

    def _in_renders(self, not_live: list[Parameter], pose: tuple[float, ...]) -> Trial[Display]:
        views = self._views(pose)
        first = self._lit(views[0], None)
        view, unseen = yield from self._unseen([replace(v, is_unlit=first.is_unlit) for v in views], None)
        only_rendered = tuple(p.name for p in self._free if p in not_live and p not in unseen)
        return replace(self._timed(view), only_rendered=only_rendered, unseen=tuple(p.name for p in unseen))

    def _unseen(self, views: list[Display], engine: str | None) -> Trial[tuple[Display, list[Parameter]]]:
        """The view that shows the most, and what it does not. The quickest ways to look come first."""
        now, results = (self._now,), []
        ways = [(_USUAL, now, _COARSE), *((_USUAL, (frame,), _COARSE) for frame in self._later)]
        ways += [(_USUAL, now, _FINE), *[(_OTHERWISE, now, _COARSE)] * (len(self._free) > 1)]
        for view in views:
            left, needed = self._free, set[int]()
            for share, frames, quality in ways:
                before = len(left)
                left = yield from self._unrendered(left, share, replace(view, frames=frames), quality, engine)
                needed |= set(frames if len(left) < before else ())
            results.append((view, left, needed))
            if not left:
                break
        view, left, needed = min(results, key=lambda result: len(result[1]))
        self._needed |= needed if needed - set(now) else set()
        return view, left

    def _unrendered(
        self, parameters: list[Parameter], share: float, view: Display, quality: Quality, engine: str | None
    ) -> Trial[list[Parameter]]:
        import cv2

        def picture(seed: int = 0) -> Floats:
            (pixels,) = render(self._opened, view, replace(quality, seed=seed), engine)
            return np.asarray(cv2.blur(pixels.astype(np.float32), (3, 3)))

        def differ(usual: Floats, other: Floats) -> bool:
            if usual.shape != other.shape:
                return True
            if (gaps := np.abs(other - usual) - _VISIBLE_LEVELS).max() <= 0:
                return False
            # A change out of view still stirs the noise.
            if not noise:
                self._set(share)
                noise.append(cv2.dilate(np.abs(picture(seed=1) - usual), np.ones((5, 5), np.uint8)))
            return bool((gaps > _NOISE_MARGIN * noise[0]).any())

        noise: list[Floats] = []
        return (yield from self._unchanged(parameters, share, picture, differ))

    def _without_motion(self) -> Trial[list[Parameter]]:
        """The parameters that move no point. One that moves them differently over time calls for a film."""
        frames = (self._now, *self._later)

        def differ(usual: list[Floats], other: list[Floats]) -> bool:
            moves = [b - a if a.shape == b.shape else None for a, b in zip(usual, other, strict=True)]
            changed = [f for f, move in zip(frames, moves, strict=True) if move is None or move.any()]
            known = [move for move in moves if move is not None]
            size = max((float(np.abs(move).max(initial=0)) for move in known), default=0)
            varies = any(
                m.shape != known[0].shape or not np.allclose(m, known[0], 0, size / 100) for m in known
            )
            if changed and (varies or len(changed) < len(frames)):
                self._needed.add(changed[0])
            return bool(changed)

        return (yield from self._unchanged(self._free, _USUAL, lambda: self._points_at(frames), differ))

    def _unchanged(
        self, parameters: list[Parameter], share: float, look: Callable[[], T], differ: Callable[[T, T], bool]
    ) -> Trial[list[Parameter]]:
        """Those that look at both ends of their range as they do with all at `share` of theirs."""
        if not parameters:
            return []
        self._set(share)
        usual, unchanged = look(), []
        for parameter in parameters:
            yield Progress(f"Trying {parameter.name}")
            for end in (parameter.min, parameter.max):
                self._set(share, {parameter.name: end})
                if differ(usual, look()):
                    break
            else:
                unchanged.append(parameter)
        return unchanged

    def _set(self, share: float, changes: dict[str, float] | None = None) -> None:
        values = {
            p.name: p.value if p.is_locked else p.min + share * (p.max - p.min) for p in self._parameters
        }
        set_values(self._scene, self._parameters, values | (changes or {}))

    def _points_at(self, frames: Sequence[int]) -> list[Floats]:
        points = {}
        play_up_to(self._scene, max(frames))
        for frame in sorted(frames):
            self._scene.frame_set(frame)
            points[frame] = np.vstack([np.zeros((0, 3)), *_visible_points()])
        self._scene.frame_set(self._now)
        return [points[frame] for frame in frames]

    def _views(self, pose: tuple[float, ...]) -> list[Display]:
        """The scene's camera if it has one, and then this pose or else an overview."""
        if not pose:
            self._set(_USUAL)
            points = self._points_at([self._now])[0]
            box = np.array([points.min(axis=0), points.max(axis=0)] if len(points) else [[-1] * 3, [1] * 3])
            pose = tuple(orbit(box, 1, 64)[0].pose.ravel().tolist())
        return [Display((self._now,), pose=each) for each in [()] * has_camera(self._scene) + [pose]]

    def _lit(self, view: Display, engine: str | None) -> Display:
        """A scene that is still being modelled may have no light at all."""
        if any(obj.type == "LIGHT" and not obj.hide_render for obj in self._scene.objects):
            return view
        self._set(_USUAL)
        return replace(view, is_unlit=not render(self._opened, view, _COARSE, engine)[0].any())

    def _timed(self, view: Display) -> Display:
        """A film plays in real time, from a little before the first frame that it needs."""
        scene = self._scene
        if not self._needed:
            return replace(view, frames=(self._now,))
        first, last = min(self._needed), max(self._needed)
        rate = scene.render.fps / scene.render.fps_base
        step = max(round(rate / _FILM_FRAMES_A_SECOND), math.ceil((last - first + 1) / _FILM_FRAMES), 1)
        length = step * _FILM_FRAMES
        start = max(min((first + last - length) // 2 + 1, scene.frame_end - length + 1), scene.frame_start)
        frames = range(min(start, first), max(scene.frame_end, last) + 1, step)[:_FILM_FRAMES]
        return replace(view, frames=tuple(frames), frames_a_second=rate / step)


def _may_change(scene: bpy.types.Scene) -> bool:
    """Over time. Drivers, particles and movies need no keys."""
    data = dynamic(bpy.data)
    owners = (*data.materials, *data.worlds, *data.lights, *data.cameras, *data.scenes, *data.node_groups)
    blocks = (block for owner in owners for block in (owner, getattr(owner, "node_tree", None)) if block)
    is_driven = any(block.animation_data and block.animation_data.drivers for block in blocks)
    has_movies = any(image.source in ("MOVIE", "SEQUENCE") for image in data.images)
    return bool(is_animated(scene) or is_driven or has_movies or data.particles)


def _visible_points() -> Iterator[Floats]:
    """A sample of each thing that the viewport draws, in the world."""
    samples: dict[int, Floats] = {}
    for instance in bpy.context.evaluated_depsgraph_get().object_instances:
        data = dynamic(instance.object).data
        if instance.show_self and (positions := getattr(data, "attributes", {}).get("position")):
            if (key := data.as_pointer()) not in samples:
                points = read(positions.data, "vector", np.float32, 3)
                limit = 8 if instance.is_instance else _POINTS_AN_OBJECT
                # The mean follows the points that the sample misses.
                mean = points.sum(axis=0, dtype=float) / max(len(points), 1)
                samples[key] = np.vstack([points[:: len(points) // limit + 1], mean])
            matrix = np.array(instance.matrix_world)
            yield samples[key] @ matrix[:3, :3].T + matrix[:3, 3]
