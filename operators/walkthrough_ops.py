"""The buttons that record walkthroughs and look after them."""

from dataclasses import replace
from typing import Any

import bpy

from ..capture.files.blender_paths import blender_path
from ..capture.scene.viewpoints import walks_along
from ..core.errors import SceneProofError
from ..core.views import walkthrough
from ..core.views.walkthrough import PATH_PROPERTY, Walkthrough
from ..core.wording import count
from ..ui_state import walkthroughs
from ..ui_state.store import options, redraw
from .base import Button
from .inspect_ops import show_suffix, write_file

_NO_VIEWPORT = "It needs a 3D view"


class Record(Button, bpy.types.Operator):
    """Store the way that you move through the scene, so that validation looks from there too"""

    bl_idname, bl_label = "sceneproof.record_walkthrough", "Record Walkthrough"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        if walkthroughs.recording or walkthroughs.replay:
            return "A walkthrough is being recorded or replayed"
        if options().recorded == "OBJECT" and not context.view_layer.objects.active:
            return "Click the object to follow"
        return _why_read_only(context) or ("" if walkthroughs.viewport_of(context) else _NO_VIEWPORT)

    def act(self, context: Any) -> None:
        # One that cannot be read must not be found out after the walk.
        walkthrough.stored_in(context.scene)
        is_object = options().recorded == "OBJECT"
        walkthroughs.start_recording(context, context.view_layer.objects.active if is_object else None)


class StopRecording(Button, bpy.types.Operator):
    """End the recording, and keep it in the scene"""

    bl_idname, bl_label = "sceneproof.stop_recording", "Stop Recording"
    bl_options = {"UNDO"}

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return "" if walkthroughs.recording else "Nothing is being recorded"

    def act(self, context: Any) -> None:
        walk = walkthroughs.stop_recording()
        self.report({"INFO"}, f"Recorded '{walk.name}': {count(len(walk.poses), 'pose')}")


class _AboutOne(Button):
    name: bpy.props.StringProperty(name="Walkthrough", description="Its name", options={"HIDDEN"})  # type: ignore[valid-type]

    def chosen(self, context: Any) -> Walkthrough:
        stored = [walk for walk in walkthrough.stored_in(context.scene) if walk.name == self.name]
        curve = context.scene.objects.get(self.name)
        if found := stored or (walks_along(curve, 16 / 9) if curve and curve.type == "CURVE" else []):
            return found[0]
        raise SceneProofError(f"the scene has no walkthrough or path '{self.name}'")


class Replay(_AboutOne, bpy.types.Operator):
    """Move the viewport along this walkthrough, or stop doing so. The view then goes back to where it was"""

    bl_idname, bl_label = "sceneproof.replay_walkthrough", "Replay Walkthrough"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        if walkthroughs.recording:
            return "A walkthrough is being recorded"
        return "" if walkthroughs.viewport_of(context) else _NO_VIEWPORT

    def act(self, context: Any) -> None:
        if walkthroughs.replay and walkthroughs.replay.walk.name == self.name:
            walkthroughs.stop_replay()
        else:
            walkthroughs.start_replay(context, self.chosen(context))


class Rename(_AboutOne, bpy.types.Operator):
    """Rename this walkthrough"""

    bl_idname, bl_label = "sceneproof.rename_walkthrough", "Rename Walkthrough"
    bl_options, bl_property = {"UNDO"}, "new_name"

    new_name: bpy.props.StringProperty(name="Name", description="What reports call it")  # type: ignore[valid-type]

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return _why_read_only(context)

    def invoke(self, context: Any, event: Any) -> Any:
        self.new_name = self.name
        return context.window_manager.invoke_props_dialog(self, confirm_text="Rename")

    def act(self, context: Any) -> None:
        chosen, stored = self.chosen(context), walkthrough.stored_in(context.scene)
        if not self.new_name.strip():
            raise SceneProofError("a walkthrough needs a name")
        name = walkthrough.free_name(
            self.new_name.strip(), (walk.name for walk in stored if walk is not chosen)
        )
        walkthrough.store_all(context.scene, (replace(w, name=name) if w is chosen else w for w in stored))
        redraw()


class Delete(_AboutOne, bpy.types.Operator):
    """Delete this walkthrough from the scene"""

    bl_idname, bl_label = "sceneproof.delete_walkthrough", "Delete Walkthrough"
    bl_options = {"UNDO"}

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return _why_read_only(context)

    def act(self, context: Any) -> None:
        chosen = self.chosen(context)
        walkthrough.store_all(
            context.scene, (w for w in walkthrough.stored_in(context.scene) if w is not chosen)
        )


class _WithFile:
    filepath: bpy.props.StringProperty(name="File", description="A walkthrough file", subtype="FILE_PATH")  # type: ignore[valid-type]
    filter_glob: bpy.props.StringProperty(default="*.json", options={"HIDDEN"})  # type: ignore[valid-type]


class Save(_AboutOne, _WithFile, bpy.types.Operator):
    """Save this walkthrough as a file, for another scene or for --walkthrough"""

    bl_idname, bl_label = "sceneproof.save_walkthrough", "Save Walkthrough"

    check_existing: bpy.props.BoolProperty(default=True, options={"HIDDEN"})  # type: ignore[valid-type]

    def invoke(self, context: Any, event: Any) -> set[str]:
        self.filepath = f"{bpy.path.clean_name(self.name)}.json"
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def check(self, context: Any) -> bool:
        return show_suffix(self, ".json")

    def act(self, context: Any) -> None:
        path = blender_path(bpy.path.ensure_ext(self.filepath, ".json"))
        write_file(path, walkthrough.encode(self.chosen(context)).encode())
        self.report({"INFO"}, f"Saved '{self.name}' in {path}")


class Load(Button, _WithFile, bpy.types.Operator):
    """Add a walkthrough from a file to the scene"""

    bl_idname, bl_label = "sceneproof.load_walkthrough", "Load Walkthrough"
    bl_options = {"UNDO"}

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return _why_read_only(context)

    def invoke(self, context: Any, event: Any) -> set[str]:
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def act(self, context: Any) -> None:
        walk = walkthrough.read_file(blender_path(self.filepath))
        walkthrough.store(
            context.scene, walk.name, walk.poses, aspect=walk.aspect, near=walk.near, far=walk.far
        )


class UseCurve(Button, bpy.types.Operator):
    """Let the active curve serve as a walkthrough: the view travels along it, looking ahead"""

    bl_idname, bl_label = "sceneproof.use_curve", "Use Curve"
    bl_options = {"UNDO"}

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        curve = context.view_layer.objects.active
        if not curve or curve.type != "CURVE":
            return "Click a curve"
        if curve.get(PATH_PROPERTY):
            return "This curve already serves as a walkthrough"
        return "The curve is linked from another file" if curve.library else ""

    def act(self, context: Any) -> None:
        curve = context.view_layer.objects.active
        if not walks_along(curve, 1):
            raise SceneProofError(f"the curve '{curve.name}' has no length")
        curve[PATH_PROPERTY] = True


class DropCurve(_AboutOne, bpy.types.Operator):
    """Stop using this curve as a walkthrough. The curve stays"""

    bl_idname, bl_label = "sceneproof.drop_curve", "Stop Using Curve"
    bl_options = {"UNDO"}

    def act(self, context: Any) -> None:
        curve = context.scene.objects.get(self.name)
        if not curve or curve.library:
            raise SceneProofError(f"this file has no curve '{self.name}' of its own")
        curve.pop(PATH_PROPERTY, None)


def _why_read_only(context: Any) -> str:
    return "The scene is linked from another file" if context.scene.library else ""


CLASSES = (Record, StopRecording, Replay, Rename, Delete, Save, Load, UseCurve, DropCurve)
