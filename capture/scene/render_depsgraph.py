"""Access to a scene as a render evaluates it.

`evaluated_depsgraph_get()` uses viewport levels and visibility. Only a render engine is handed the
other kind of dependency graph, so this is an engine that draws nothing.
"""

from collections.abc import Callable, Sequence
from typing import Any

import bpy


def visit_rendered(scene: Any, visit: Callable[[Any], None], frames: Sequence[float] = ()) -> None:
    """Call `visit` with the dependency graph of each view layer that renders, now or at each of `frames`.

    It leaves the compositor and the sequencer switched off. No other Python thread may run meanwhile: under a
    context override, Blender takes any thread's hold on the GIL for its own, and crashes.
    """
    failures: list[Exception] = []
    present_context = {"scene": bpy.context.scene, "view_layer": bpy.context.view_layer}
    bpy.context.view_layer.update()

    class Visitor(bpy.types.RenderEngine):
        bl_idname = bl_label = "SCENEPROOF_VISITOR"

        def render(self, depsgraph: Any) -> None:
            try:
                with bpy.context.temp_override(**present_context):
                    for frame in frames:
                        whole, subframe = divmod(round(frame, 4), 1)
                        self.frame_set(int(whole), subframe)
                        visit(depsgraph)
                    if not frames:
                        visit(depsgraph)
            except Exception as error:
                # Blender would print it and carry on.
                failures.append(error)

    settings = scene.render
    sizes = {
        # Blender refuses anything smaller when the output format is a movie.
        "resolution_x": 16,
        "resolution_y": 16,
        "resolution_percentage": 100,
        "use_border": False,
        "use_multiview": False,
        "use_single_layer": False,
    }
    # A compositor or a sequencer could write files.
    quiet = {"use_compositing": False, "use_sequencer": False, "use_freestyle": False, "use_stamp": False}
    before = {name: getattr(settings, name) for name in sizes if name.startswith("resolution")}
    present = scene.frame_current
    for name, value in (sizes | quiet).items():
        setattr(settings, name, value)
    if not any(layer.use for layer in scene.view_layers):
        scene.view_layers[0].use = True
    bpy.utils.register_class(Visitor)
    engine, camera = settings.engine, scene.camera
    stand_in = bpy.data.objects.new("SceneProof camera", bpy.data.cameras.new("SceneProof camera"))
    empty = bpy.data.scenes.new("SceneProof context")
    # The operator copies its context's frame to the scene that it renders.
    empty.frame_current = present
    try:
        settings.engine, scene.camera = Visitor.bl_idname, camera or stand_in
        # An operator evaluates its context's scene before and after, which nothing here needs.
        with bpy.context.temp_override(scene=empty, view_layer=empty.view_layers[0]):
            bpy.ops.render.render(scene=scene.name)
    finally:
        bpy.data.scenes.remove(empty)
        settings.engine, scene.camera = engine, camera
        for name, value in before.items():
            setattr(settings, name, value)
        if frames:
            scene.frame_set(present)
        bpy.data.cameras.remove(stand_in.data)
        bpy.utils.unregister_class(Visitor)
    if failures:
        raise failures[0]
