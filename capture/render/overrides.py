"""Changes to Blender's data that are taken back afterwards."""

from contextlib import ExitStack
from typing import Any

import bpy

from .. import compat

NAME = "SceneProof"


class Overrides(ExitStack):
    """Closing it undoes each change, the last one first."""

    def override(self, struct: Any, **values: object) -> None:
        for name, value in values.items():
            if getattr(struct, name) != value:
                self.keep(struct, name)
                setattr(struct, name, value)

    def keep(self, struct: Any, *names: str) -> None:
        """These properties come back as they are now, whoever sets them meanwhile."""
        for name in names:
            value = getattr(struct, name)
            # An array is a view of the property.
            self.callback(_restore, struct, name, value[:] if hasattr(value, "__len__") else value)

    def mute(self, owner: Any, *data_paths: str) -> None:
        """Keys and drivers would take these properties back at the start of each render."""
        if not (animation := owner.animation_data):
            return
        strips = (strip for track in animation.nla_tracks for strip in track.strips)
        actions = filter(None, (animation.action, *(strip.action for strip in strips)))
        for curve in (*animation.drivers, *(c for action in actions for c in compat.curves_of(action))):
            if curve.data_path.startswith(data_paths):
                self.override(curve, mute=True)

    def hide(self, obj: Any) -> None:
        self.mute(obj, "hide_render")
        self.override(obj, hide_render=True)

    def add_object(self, scene: Any, data: Any) -> Any:
        """`data` is new, and is removed with its object."""
        obj = bpy.data.objects.new(NAME, data)
        self.callback(bpy.data.batch_remove, (obj, data))
        scene.collection.objects.link(obj)
        return obj


def _restore(struct: Any, name: str, value: object) -> None:
    try:
        setattr(struct, name, value)
    except TypeError:
        # A file can hold an enum item that this Blender lacks. It reads as "", and cannot be set.
        if not isinstance(value, str):
            raise
