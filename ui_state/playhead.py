"""Goes to a frame. A rigid-body simulation that is not baked is first run up to it, a slice at a time."""

from collections.abc import Iterator

import bpy
from bpy.types import Scene

from . import staleness
from .main_loop import SlicedTask

task = SlicedTask()


def simulate_to(scene: Scene, frame: int) -> None:
    """Blender shows a simulated body where it started, unless every frame before has been played."""
    task.stop()
    world = scene.rigidbody_world
    if world and world.enabled and not world.point_cache.is_baked and frame > world.point_cache.frame_start:
        frames = range(world.point_cache.frame_start, frame + 1)
        task.start(_play(scene.session_uid, scene.frame_current, frames))


def _play(scene_id: int, reached: int, frames: range) -> Iterator[float]:
    for done, frame in enumerate(frames):
        window = staleness.window_showing(scene_id)
        # The artist has taken over the playhead.
        if not window or window.scene.frame_current != reached:
            return
        window.scene.frame_set(reached := frame)
        if not bpy.app.background:
            yield done / len(frames)
