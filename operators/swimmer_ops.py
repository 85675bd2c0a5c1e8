"""Adding a swimmer, making any armature one, and baking it."""

from typing import Any

import bpy

from ..authoring.swimmer import swimmer_rig
from ..core.errors import SceneProofError
from ..pipeline.process.wheels import provide_libraries
from .base import Button


class _OnSwimmer(Button):
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        rig = swimmer_rig.active_rig(context)
        if not swimmer_rig.is_swimmer(rig):
            return "Select a swimmer"
        return _why_not_editable(rig)


class AddSwimmer(Button, bpy.types.Operator):
    """Add a rigged dolphin that swims by itself"""

    bl_idname, bl_label = "sceneproof.add_swimmer", "Swimmer"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return "" if context.mode == "OBJECT" else "Switch to Object Mode"

    def act(self, context: Any) -> None:
        from ..authoring.swimmer.dolphin_object import add_dolphin

        provide_libraries()
        add_dolphin(context, seed=len(swimmer_rig.swimmers_in(context.scene)))


class SwimWithBones(Button, bpy.types.Operator):
    """Make this armature swim, with the selected bones or else its longest chain as the backbone"""

    bl_idname, bl_label = "sceneproof.swim_with_bones", "Swim with Selected Bones"
    bl_options = {"REGISTER", "UNDO"}

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        rig = swimmer_rig.active_rig(context)
        return _why_not_editable(rig) if rig and rig.data.bones else "Select an armature"

    def act(self, context: Any) -> None:
        rig = swimmer_rig.active_rig(context)
        chosen = {bone.name for bone in context.selected_pose_bones_from_active_object or ()}
        bones = [bone for bone in rig.data.bones if bone.name in chosen or not chosen]
        tail = max(bones, key=lambda bone: len(bone.parent_recursive))
        chain = [bone.name for bone in (*reversed(tail.parent_recursive), tail)]
        if not chosen <= set(chain):
            raise SceneProofError("the selected bones branch; select one chain, from the head to the tail")
        chain = chain[min(map(chain.index, chosen), default=0) :]
        others = {bone.name.lower(): bone.name for bone in reversed(rig.data.bones) if bone.name not in chain}

        def named(start: str, end: str = "") -> str:
            return str(next((others[name] for name in others if start in name and name.endswith(end)), ""))

        swimmer_rig.make_swimmer(rig, context.scene, chain, named("jaw"), [named("flipper", s) for s in "lr"])


class BakeSwim(_OnSwimmer, bpy.types.Operator):
    """Keep this swim as an action of its own, which the settings no longer change"""

    bl_idname, bl_label = "sceneproof.bake_swim", "Bake to Action"

    def act(self, context: Any) -> None:
        self.report(
            {"INFO"}, f"Baked '{swimmer_rig.bake(swimmer_rig.active_rig(context), context.scene).name}'."
        )


class SwimLive(_OnSwimmer, bpy.types.Operator):
    """Follow the settings again. The baked action stays in the file"""

    bl_idname, bl_label = "sceneproof.swim_live", "Swim Live"

    def act(self, context: Any) -> None:
        swimmer_rig.swim_live(swimmer_rig.active_rig(context), context.scene)


class ViewerFromCamera(_OnSwimmer, bpy.types.Operator):
    """Make the swimmer visit the place where the scene's camera is now"""

    bl_idname, bl_label = "sceneproof.viewer_from_camera", "Viewer from Camera"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return super().why_disabled(context) or ("" if context.scene.camera else "The scene has no camera")

    def act(self, context: Any) -> None:
        rig = swimmer_rig.active_rig(context)
        rig[swimmer_rig.VIEWER] = swimmer_rig.camera_place(rig, context.scene)
        swimmer_rig.catch_up(context.scene)


def _why_not_editable(rig: Any) -> str:
    if rig.library:
        return "The armature is linked from another file"
    return "Leave Edit Mode" if rig.mode == "EDIT" else ""


CLASSES = (AddSwimmer, SwimWithBones, BakeSwim, SwimLive, ViewerFromCamera)
