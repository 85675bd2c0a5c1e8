"""The motion that playing the surfaces does not show: of cameras, lights, rigs, empties and rigid bodies."""

import bpy
import numpy as np

from ...core.animation.track_storage import PHYSICS, PLACE
from ...core.exchange.round_trip import HelperMotion
from ...core.geometry.arrays import Floats, spread_over
from ..animation.motion_inputs import InputKey, MotionInputs, Trait
from ..scene.naming import objects_by_name
from ..scene.object_references import lineage, objects_read_by
from .deformers import Deformers, keyframes
from .playback import MAX_FRAMES
from .stepping import simulation_of

_SAMPLES, _STILL = 12, 1e-3


def helper_motion(scene: bpy.types.Scene) -> dict[str, HelperMotion]:
    """It is measured, because a constraint or a single key need not move anything."""
    world, deformers = simulation_of(scene), Deformers()
    bodies = set(world.collection.all_objects) if world else set()
    helpers = {name: obj for name, obj in objects_by_name(scene).items() if obj in bodies or _is_helper(obj)}
    motion = dict.fromkeys(helpers, HelperMotion.NONE)
    watched = {name: obj for name, obj in helpers.items() if world or deformers.may_change(obj)}
    frames = range(scene.frame_start, scene.frame_end + 1)
    keys = sorted(set(keyframes(scene)).intersection(frames))
    samples = {span[index] for span in (keys, frames) for index in spread_over(len(span), _SAMPLES)}
    # A simulation only goes on from the frame before.
    samples.update((f for f in frames[:MAX_FRAMES] if f <= world.point_cache.frame_end) if world else ())
    present = scene.frame_current
    first: dict[tuple[str, HelperMotion], Floats] = {}
    for frame in sorted(samples) if watched else ():
        scene.frame_set(frame)
        for name, obj in watched.items():
            for kind, values in _state(obj).items():
                if not np.allclose(values, first.setdefault((name, kind), values), atol=_STILL):
                    motion[name] |= kind
    scene.frame_set(present)
    return motion


def unkeyed_objects(scene: bpy.types.Scene) -> frozenset[str]:
    """Those that physics, a driver, a path or a modifier moves, and so may move while no clip plays.

    What a loop, the NLA or a bone moves too is as long as its clips, unless it is simulated.
    """
    inputs, deformers, found = MotionInputs(scene), Deformers(), set()
    for name, obj in objects_by_name(scene).items():
        shaping = (obj, getattr(obj.data, "shape_keys", None), *objects_read_by(obj))
        if (
            obj.type == "MESH"
            and deformers.may_deform(obj)
            and not any(inputs.curves(b).keyed for b in shaping)
        ):
            found.add(name)
        elif obj.animation_data or obj.constraints or obj.parent or obj.rigid_body:
            sources = inputs.closure([InputKey(obj, PLACE)])
            animated = (pair for source in sources for pair in inputs[source].animated)
            curves = (each for holder, path in animated for each in inputs.curves(holder).keyed.get(path, ()))
            if any(source.part == PHYSICS for source in sources) or (
                any(Trait.UNKEYED in inputs[source].traits for source in sources)
                and not any(layer or _repeats(curve) for layer, curve in curves)
            ):
                found.add(name)
    return frozenset(found)


def _repeats(curve: bpy.types.FCurve) -> bool:
    is_cyclic = any(modifier.type == "CYCLES" for modifier in curve.modifiers)
    return is_cyclic or curve.extrapolation == "LINEAR" or curve.data_path.startswith("pose.")


def still_objects(scene: bpy.types.Scene) -> dict[str, bool]:
    """For each object of an import, whether nothing could move it. A rig may arrive as a tree of empties."""
    driven = {obj for obj in scene.objects if obj.animation_data or obj.constraints}
    above = {link for obj in driven for link in lineage(obj)}
    return {obj.name: obj not in above and driven.isdisjoint(lineage(obj)) for obj in scene.objects}


def _is_helper(obj: bpy.types.Object) -> bool:
    is_keyed = obj.animation_data and obj.animation_data.action
    return obj.type in ("CAMERA", "LIGHT", "ARMATURE") or bool(obj.type == "EMPTY" and is_keyed)


def _state(obj: bpy.types.Object) -> dict[HelperMotion, Floats]:
    bones = obj.pose.bones if obj.pose else ()
    settings = [getattr(obj.data, name, 0) for name in ("lens", "energy", "color")]
    return {
        HelperMotion.PLACE: np.array([obj.matrix_world, *(bone.matrix for bone in bones)]),
        HelperMotion.SETTINGS: np.hstack(settings),
    }
