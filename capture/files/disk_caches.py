"""Keeps simulations away from the user's folders. Blender writes and deletes their caches as it evaluates."""

import contextlib
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy


@contextlib.contextmanager
def diverting_caches(scratch: Path) -> Iterator[None]:
    """Open the file inside it. A copy that is saved later has the author's settings again."""
    diversion, handlers = _Diversion(scratch / "caches"), bpy.app.handlers

    # Opening evaluates the scene, and this is the only handler that comes before that.
    @handlers.persistent
    def on_reading(*_: Any) -> None:
        diversion.apply()

    handlers.version_update.append(on_reading)
    try:
        yield
    finally:
        handlers.version_update.remove(on_reading)
    # These go with the file.
    handlers.save_pre.append(lambda *_: diversion.undo())
    for after_saving in (handlers.save_post, handlers.save_post_fail):
        after_saving.append(lambda *_: diversion.apply())


def unbaked_caches() -> Iterator[Any]:
    return (cache for cache in point_caches() if not cache.is_baked)


def point_caches() -> Iterator[Any]:
    owners = [scene.rigidbody_world for scene in bpy.data.scenes]
    for obj in bpy.data.objects:
        canvases = filter(None, (getattr(m, "canvas_settings", None) for m in obj.modifiers))
        owners += [*obj.modifiers, *obj.particle_systems, *(s for c in canvases for s in c.canvas_surfaces)]
    return filter(None, (getattr(owner, "point_cache", None) for owner in owners))


def fluids_left_out() -> Iterator[tuple[Any, Any]]:
    """Each domain with its modifier. Replay shows only what was played, and the bpy module aborts on any."""
    for obj in bpy.data.objects:
        for modifier in obj.modifiers:
            domain = modifier.type == "FLUID" and modifier.domain_settings
            if domain and (domain.cache_type == "REPLAY" or not bpy.app.binary_path):
                yield obj, modifier


class _Diversion:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._originals: list[tuple[Any, str, Any]] = []

    def apply(self) -> None:
        # Blender would take what an earlier file left there for a bake.
        shutil.rmtree(self._folder, ignore_errors=True)
        self._originals = []
        # Switching a disk cache off would delete its files.
        for index, cache in enumerate(unbaked_caches()):
            if cache.use_disk_cache or cache.use_external:
                self._set(cache, filepath=str(self._folder / str(index)), use_external=True)
        for obj, modifier in fluids_left_out():
            self._set(modifier, show_viewport=False, show_render=False)
            # A keyframe may switch it on again.
            self._set(modifier.domain_settings, cache_directory=str(self._folder / "fluid"))
            # What remains is the domain's box, which no render shows.
            self._set(obj, hide_render=True)

    def undo(self) -> None:
        while self._originals:
            # An object may have been removed since.
            with contextlib.suppress(ReferenceError):
                setattr(*self._originals.pop())

    def _set(self, owner: Any, **values: Any) -> None:
        for name, value in values.items():
            self._originals.append((owner, name, getattr(owner, name)))
            setattr(owner, name, value)
