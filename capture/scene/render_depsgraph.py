"""Access to a scene as a render evaluates it.

`evaluated_depsgraph_get()` uses viewport levels and visibility. Only a render engine is handed the
other kind of dependency graph, so this is an engine that draws nothing.
"""

from collections.abc import Callable, Sequence

import bpy

from ..render.overrides import NAME, Overrides

_SWITCHED_OFF = ("compositing", "sequencer", "freestyle", "stamp", "border", "multiview", "single_layer")


def saved_switches() -> list[tuple[object, dict[str, object]]]:
    """The present values of all that `visit_rendered` changes for good."""
    found: list[tuple[object, dict[str, object]]] = []
    for scene in bpy.data.scenes:
        found.append((scene.render, {f"use_{n}": getattr(scene.render, f"use_{n}") for n in _SWITCHED_OFF}))
        found.append((scene.view_layers[0], {"use": scene.view_layers[0].use}))
    return found


def visit_rendered(
    scene: bpy.types.Scene, visit: Callable[[bpy.types.Depsgraph], None], frames: Sequence[float] = ()
) -> None:
    """Call `visit` with the dependency graph of each view layer that renders, now or at each of `frames`.

    It leaves the compositor and the sequencer switched off. No other Python thread may run meanwhile: under a
    context override, Blender takes any thread's hold on the GIL for its own, and crashes.
    """
    failures: list[Exception] = []
    context_scene, context_layer = bpy.context.scene, bpy.context.view_layer
    bpy.context.view_layer.update()

    class Visitor(bpy.types.RenderEngine):
        bl_idname = bl_label = "SCENEPROOF_VISITOR"

        def render(self, depsgraph: bpy.types.Depsgraph) -> None:
            try:
                with bpy.context.temp_override(scene=context_scene, view_layer=context_layer):
                    for frame in frames:
                        whole, subframe = divmod(round(frame, 4), 1)
                        self.frame_set(int(whole), subframe)
                        visit(depsgraph)
                    if not frames:
                        visit(depsgraph)
            except Exception as error:
                # Blender would print it and carry on.
                failures.append(error)

    # A compositor or a sequencer could write files.
    for name in _SWITCHED_OFF:
        setattr(scene.render, f"use_{name}", False)
    if not any(layer.use for layer in scene.view_layers):
        scene.view_layers[0].use = True
    with Overrides() as changes:
        bpy.utils.register_class(Visitor)
        changes.callback(bpy.utils.unregister_class, Visitor)
        changes.callback(bpy.data.cameras.remove, lens := bpy.data.cameras.new(NAME))
        if frames:
            changes.callback(scene.frame_set, scene.frame_current)
        # Blender refuses anything smaller when the output format is a movie.
        changes.override(scene.render, resolution_x=16, resolution_y=16, resolution_percentage=100)
        changes.override(scene.render, engine=Visitor.bl_idname)
        # From 4.5. Drawing it opens the graphics driver, and on Windows Blender crashes where there is none.
        for layer in (layer for layer in scene.view_layers if hasattr(layer, "use_grease_pencil")):
            changes.override(layer, use_grease_pencil=False)
        changes.keep(scene, "camera")
        scene.camera = scene.camera or bpy.data.objects.new(NAME, lens)
        # An operator evaluates its context's scene before and after, which nothing here needs.
        # It also copies that scene's frame to the one that it renders.
        empty = changes.add_scene(scene)
        with bpy.context.temp_override(scene=empty, view_layer=empty.view_layers[0]):
            bpy.ops.render.render(scene=scene.name)
    if failures:
        raise failures[0]
