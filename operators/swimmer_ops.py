"""Adding a swimmer, making any armature one, and baking it."""

from bpy.types import Context

from ..authoring.swimmer import swimmer_rig
from ..authoring.swimmer.swimmer_rig import active_rig
from ..capture.rna import Dynamic
from ..core.errors import SceneProofError
from ..pipeline.process.wheels import provide_libraries
from .base import Button, Requirements


def _rig(context: Context) -> Dynamic:
    """Only after a requirement has made sure that there is one."""
    return active_rig(context)


_EDITABLE_RIG: Requirements = {
    "The armature is linked from another file": lambda context: not _rig(context).library,
    "Leave Edit Mode": lambda context: _rig(context).mode != "EDIT",
}


class _OnSwimmer(Button):
    bl_options = {"REGISTER", "UNDO"}
    requires = {
        "Select a swimmer": lambda context: swimmer_rig.is_swimmer(active_rig(context)),
        **_EDITABLE_RIG,
    }


class AddSwimmer(Button):
    """Add a rigged dolphin that swims by itself"""

    bl_idname, bl_label = "sceneproof.add_swimmer", "Swimmer"
    bl_options = {"REGISTER", "UNDO"}
    requires = {"Switch to Object Mode": lambda context: context.mode == "OBJECT"}

    def act(self, context: Context) -> None:
        from ..authoring.swimmer.dolphin_object import add_dolphin

        provide_libraries()
        add_dolphin(context, seed=len(swimmer_rig.swimmers_in(context.scene)))


class SwimWithBones(Button):
    """Make this armature swim, with the selected bones or else its longest chain as the backbone"""

    bl_idname, bl_label = "sceneproof.swim_with_bones", "Swim with Selected Bones"
    bl_options = {"REGISTER", "UNDO"}
    requires = {
        "Select an armature": lambda context: (rig := active_rig(context)) and rig.data.bones,
        **_EDITABLE_RIG,
    }

    def act(self, context: Context) -> None:
        rig = _rig(context)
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


class BakeSwim(_OnSwimmer):
    """Keep this swim as an action of its own, which the settings no longer change"""

    bl_idname, bl_label = "sceneproof.bake_swim", "Bake to Action"

    def act(self, context: Context) -> None:
        self.report({"INFO"}, f"Baked '{swimmer_rig.bake(_rig(context), context.scene).name}'.")


class SwimLive(_OnSwimmer):
    """Follow the settings again. The baked action stays in the file"""

    bl_idname, bl_label = "sceneproof.swim_live", "Swim Live"

    def act(self, context: Context) -> None:
        swimmer_rig.swim_live(_rig(context), context.scene)


class ViewerFromCamera(_OnSwimmer):
    """Make the swimmer visit the place where the scene's camera is now"""

    bl_idname, bl_label = "sceneproof.viewer_from_camera", "Viewer from Camera"
    requires = {**_OnSwimmer.requires, "The scene has no camera": lambda context: context.scene.camera}

    def act(self, context: Context) -> None:
        rig = _rig(context)
        rig[swimmer_rig.VIEWER] = swimmer_rig.camera_place(rig, context.scene)
        swimmer_rig.catch_up(context.scene)
