"""Steps unbaked simulations from their start, so that what the file had cached makes no difference."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from .deformers import MOST_SIMULATED_FRAMES, is_simulated, writes_while_playing


def divert_disk_caches(scratch: Path) -> None:
    """Blender writes and deletes such files as it goes, and switching the cache off deletes them too."""
    for index, cache in enumerate(_unbaked_caches()):
        if cache.use_disk_cache and not cache.use_external:
            (folder := scratch / f"cache{index}").mkdir(exist_ok=True)
            cache.filepath, cache.use_external = str(folder), True


def simulate(scene: Any, last: int) -> None:
    """Up to frame `last`. The scene stays at its frame."""
    simulated = [obj for obj in bpy.data.objects if obj.users and is_simulated(obj)]
    if not simulated or writes_while_playing(scene):
        return
    present, caches = scene.frame_current, list(_unbaked_caches())
    first = min([scene.frame_start, *(cache.frame_start for cache in caches)])
    first = max(first, scene.frame_start - MOST_SIMULATED_FRAMES)
    for cache in caches:
        # Setting anything drops what it holds.
        cache.frame_step = cache.frame_step
    for obj in simulated:
        obj.update_tag()
    for frame in (*range(first, min(last, scene.frame_start + MOST_SIMULATED_FRAMES) + 1), present):
        scene.frame_set(frame)


def _unbaked_caches() -> Iterator[Any]:
    owners = [scene.rigidbody_world for scene in bpy.data.scenes]
    for obj in bpy.data.objects:
        canvases = filter(None, (getattr(m, "canvas_settings", None) for m in obj.modifiers))
        owners += [*obj.modifiers, *obj.particle_systems, *(s for c in canvases for s in c.canvas_surfaces)]
    caches = filter(None, (getattr(owner, "point_cache", None) for owner in owners))
    return (cache for cache in caches if not cache.is_baked)
