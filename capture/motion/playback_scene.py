"""Plays the few things that move apart from a large set, all of which Blender would visit on each frame."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import bpy

MIN_SET = 200
"""Objects that stay put. Fewer cost too little to matter."""


@contextmanager
def playback_scene(scene: Any, watched: Sequence[Any]) -> Iterator[Any]:
    """A scene of only these and the camera, or the scene itself. Blender brings in what they depend on."""
    if len(scene.objects) < len(watched) + MIN_SET or _needs_own_scene(scene):
        yield scene
        return
    stage = bpy.data.scenes.new("SceneProof stage")
    try:
        for name in ("fps", "fps_base", "frame_map_old", "frame_map_new"):
            setattr(stage.render, name, getattr(scene.render, name))
        for obj in {*watched, scene.camera} - {None}:
            stage.collection.objects.link(obj)
        yield stage
    finally:
        bpy.data.scenes.remove(stage)


def _needs_own_scene(scene: Any) -> bool:
    """Simulations and cuts belong to a scene, and drivers and scripts may ask for its frame."""
    data, handlers = bpy.data, bpy.app.handlers
    owners = (*data.objects, *data.cameras, *data.curves, *data.armatures, *data.shape_keys)
    return bool(
        scene.rigidbody_world
        or scene.animation_data
        or any(marker.camera for marker in scene.timeline_markers)
        or handlers.frame_change_pre
        or handlers.frame_change_post
        or any(owner.animation_data and owner.animation_data.drivers for owner in owners)
    )
