"""Blender's timers, and how a timer finds its window and its data again."""

import time
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar, cast

import bpy
from bpy.types import ID, Area, Region, SpaceView3D, Window

from ..capture.rna import dynamic

Timer = Callable[[], float | None]
_Block = TypeVar("_Block", bound=ID)
_SLICE_SECONDS, _BETWEEN_SLICES_SECONDS = 0.04, 0.01


class SlicedTask:
    """Long work that runs between redraws, so that Blender stays awake. Each step yields the share done."""

    def __init__(self) -> None:
        self.steps: Iterator[float] | None = None
        self.progress = 0.0
        # Blender knows a timer by its identity, and each look-up makes a new bound method.
        self._timer = self.tick

    def start(self, steps: Iterator[float]) -> None:
        self.steps = steps
        if self.tick():
            start_timer(self._timer)

    def stop(self) -> None:
        self.steps = None
        stop_timer(self._timer)

    def tick(self) -> float | None:
        steps, self.steps = self.steps, None
        deadline = time.monotonic() + _SLICE_SECONDS
        for share in steps or ():
            if time.monotonic() > deadline:
                self.steps, self.progress = steps, share
                return _BETWEEN_SLICES_SECONDS
        return None


def start_timer(timer: Timer, seconds: float = 0) -> None:
    if not bpy.app.timers.is_registered(timer):
        bpy.app.timers.register(timer, first_interval=seconds)


def stop_timer(timer: Timer) -> None:
    if bpy.app.timers.is_registered(timer):
        bpy.app.timers.unregister(timer)


def is_rendering() -> bool:
    return bool(dynamic(bpy.app).is_job_running("RENDER"))


def by_uid(blocks: Iterable[_Block], session_uid: int | None) -> _Block | None:
    """Undo invalidates references, and a name can change."""
    return next((block for block in blocks if block.session_uid == session_uid), None)


def windows() -> Iterable[Window]:
    return bpy.data.window_managers[0].windows


def viewports() -> list[Area]:
    return [area for window in windows() for area in window.screen.areas if area.type == "VIEW_3D"]


def view_space(area: Area) -> SpaceView3D:
    return cast(SpaceView3D, area.spaces.active)


def main_region(area: Area) -> Region:
    return next(region for region in area.regions if region.type == "WINDOW")


def covered_width(area: Area, region_type: str) -> int:
    """How many pixels of the view the toolbar or the sidebar hides."""
    overlaps = bpy.context.preferences.system.use_region_overlap
    return sum(region.width for region in area.regions if region.type == region_type and overlaps)
