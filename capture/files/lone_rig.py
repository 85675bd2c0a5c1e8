"""Whether glTF's exporter writes the same clips with every mesh switched off."""

from collections.abc import Mapping

import bpy

from ..contract.clip_digests import steering_of

_BAKES_MORE = ("export_bake_animation", "export_pointer_animation", "export_gn_mesh")


def only_a_rig_plays(options: Mapping[str, object]) -> bool:
    """One armature holds all the animation, and reads no other object."""
    objects = [obj for obj in bpy.data.objects if obj.users]
    rigs = [obj for obj in objects if obj.type == "ARMATURE"]
    if options.get("export_animation_mode", "ACTIONS") != "ACTIONS" or any(map(options.get, _BAKES_MORE)):
        return False
    if len(rigs) != 1 or rigs[0].parent or rigs[0].hide_viewport or steering_of(rigs[0]):
        return False
    return not any(keys.animation_data for keys in bpy.data.shape_keys) and not any(
        obj.library
        or obj.is_instancer
        or obj.rigid_body
        or (obj != rigs[0] and (obj.animation_data or obj.constraints))
        for obj in objects
    )
