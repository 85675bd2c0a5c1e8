"""Registers classes with Blender, and notes how each is taken away again."""

from collections.abc import Iterable
from contextlib import ExitStack

import bpy


def register_classes(classes: Iterable[type], undo: ExitStack) -> None:
    for cls in classes:
        bpy.utils.register_class(cls)
        undo.callback(bpy.utils.unregister_class, cls)
