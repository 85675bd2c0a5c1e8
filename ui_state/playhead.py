"""Goes to a frame. A rigid-body simulation that is not baked is first run up to it, a slice at a time."""

import time

import bpy
from bpy.types import Scene

from . import staleness
from .main_loop import Timer, stop_timer

_SLICE_SECONDS, _BETWEEN_SLICES_SECONDS = 0.05, 0.01

_pending: Timer | None = None


def simulate_to(scene: Scene, frame: int) -> None:
    """Blender shows a simulated body where it started, unless every frame before has been played."""
    global _pending
    stop()
    world = scene.rigidbody_world
    if not (world and world.enabled) or world.point_cache.is_baked or frame <= world.point_cache.frame_start:
        return
    scene_id, frames = scene.session_uid, iter(range(world.point_cache.frame_start, frame + 1))
    reached = scene.frame_current

    def advance() -> float | None:
        nonlocal reached
        window = staleness.window_showing(scene_id)
        # The artist has taken over the playhead.
        if not window or window.scene.frame_current != reached:
            return None
        deadline = time.monotonic() + _SLICE_SECONDS
        for reached in frames:
            window.scene.frame_set(reached)
            if time.monotonic() > deadline and not bpy.app.background:
                return _BETWEEN_SLICES_SECONDS
        return None

    if advance():
        _pending = advance
        bpy.app.timers.register(advance)


def stop() -> None:
    global _pending
    if _pending:
        stop_timer(_pending)
    _pending = None
