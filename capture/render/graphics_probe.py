"""A script for a Blender of its own, which answers one question for `graphics` and may die of it."""

import json
import os
import sys
from pathlib import Path
from typing import Any

import bpy


def open_graphics() -> str:
    """The name of the backend. An engine that only asks for a context compiles no shaders."""
    backends = []

    class Idle(bpy.types.RenderEngine):
        bl_idname = bl_label = "SCENEPROOF_IDLE"
        bl_use_gpu_context = True

        def render(self, depsgraph: Any) -> None:
            import gpu

            backends.append(f"{gpu.platform.backend_type_get()} {gpu.platform.device_type_get()}")

    bpy.utils.register_class(Idle)
    render = bpy.context.scene.render
    render.engine, render.resolution_x, render.resolution_y = Idle.bl_idname, 4, 4
    bpy.ops.render.render()
    return str(backends[0])


def read_devices() -> list[Any]:
    """The kind of device that the user's saved preferences give Cycles, and the ids of those ticked."""
    bpy.ops.wm.read_userpref()
    cycles = bpy.context.preferences.addons["cycles"].preferences
    return [cycles.compute_device_type, [device.id for device in cycles.devices if device.use]]


if __name__ == "__main__":
    question, folder = sys.argv[-2:]
    try:
        # A crash log then goes with the folder.
        bpy.context.preferences.filepaths.temporary_directory = folder
        answer = open_graphics() if question == "graphics" else read_devices()
        Path(folder, "answer.json").write_text(json.dumps(answer), encoding="ascii")
    finally:
        os._exit(0)
