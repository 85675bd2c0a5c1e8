"""Reads the weights that tie meshes to armatures."""

from collections import Counter
from collections.abc import Hashable, Mapping
from itertools import chain

import bpy
import numpy as np

from ...core.geometry.arrays import Bools, Floats, Ints
from ...core.scene.inventory import Skin
from .. import compat
from ..rna import Dynamic, dynamic, read, read_indices

# Blender's Armature modifier leaves a vertex with less than this where it is.
MIN_WEIGHT = 1e-4
_MAKE_WEIGHTS = ("DATA_TRANSFER", "VERTEX_WEIGHT_", "NODES", "MASK")


def weight_table(mesh: Dynamic) -> Floats:
    """A row for each weight: its vertex, its group and its value."""
    # Blender offers no array access to weights, and neither bmesh nor slices are quicker than this.
    entries = ((i, entry.group, entry.weight) for i, v in enumerate(mesh.vertices) for entry in v.groups)
    return np.fromiter(chain.from_iterable(entries), np.float64).reshape(-1, 3)


def read_skins(objects: Mapping[str, bpy.types.Object]) -> dict[str, Skin]:
    skins: dict[str, Skin] = {}
    shared: dict[Hashable, Skin] = {}
    for name, obj in objects.items():
        if obj.type != "MESH":
            continue
        stack = [modifier for modifier in dynamic(obj).modifiers if modifier.show_render]
        deformers = [modifier for modifier in stack if modifier.type == "ARMATURE" and modifier.object]
        rigs = [modifier.object for modifier in deformers]
        if obj.parent and obj.parent_type == "ARMATURE":
            rigs.append(obj.parent)
        rigs = [rig for rig in dict.fromkeys(rigs) if rig.type == "ARMATURE" and not rig.data.is_missing]
        if not rigs:
            continue
        earlier = stack[: stack.index(deformers[-1])] if deformers else []
        is_generated = any(modifier.type.startswith(_MAKE_WEIGHTS) for modifier in earlier)
        options = tuple(
            (m.vertex_group, m.invert_vertex_group, m.use_bone_envelopes, m.use_vertex_groups)
            for m in deformers
        )
        key = (obj if is_generated else obj.data, tuple(rig.data for rig in rigs), options, obj.parent_type)
        if key not in shared:
            shared[key] = _skin(obj, rigs, deformers, is_generated)
        skins[name] = shared[key]
    return skins


def _skin(
    obj: bpy.types.Object, rigs: list[bpy.types.Object], deformers: list[Dynamic], is_generated: bool
) -> Skin:
    mesh = obj.evaluated_get(bpy.context.evaluated_depsgraph_get()).data if is_generated else obj.data
    bones = dict.fromkeys(bone.name for rig in rigs for bone in rig.data.bones if bone.use_deform)
    names = [group.name for group in obj.vertex_groups]
    table = weight_table(mesh)
    table = table[(table[:, 2] > MIN_WEIGHT) & (table[:, 1] < len(names))]
    vertices, groups = table[:, :2].astype(np.intp).T
    deforms = np.array([name in bones for name in names], bool)[groups]
    in_faces, needs_weight = np.zeros((2, len(mesh.vertices)), np.bool_)
    in_faces[read_indices(mesh.loops, "vertex_index")] = True
    needs_weight[:] = not deformers
    for modifier in deformers:
        if modifier.vertex_group in names:
            masked = np.zeros_like(needs_weight)
            masked[vertices[groups == names.index(modifier.vertex_group)]] = True
            needs_weight |= masked != modifier.invert_vertex_group
        else:
            needs_weight[:] = True
    if any(m.use_bone_envelopes for m in deformers) or (obj.parent and obj.parent_type == "BONE"):
        needs_weight[:] = False
    idle = np.unique(groups[~np.isin(vertices, vertices[deforms]) & needs_weight[vertices]])
    tears = _tears(mesh, needs_weight & in_faces, vertices[deforms])
    return Skin(
        armatures=tuple(rig.name for rig in rigs),
        bones=tuple(bones),
        has_trunk=_has_trunk(rigs),
        tears=tears,
        pivots=_pivots(obj, rigs if tears else []),
        idle_groups=tuple(names[group] for group in idle),
        positions=read(mesh.vertices, "co", np.float32, 3),
        in_faces=in_faces,
        needs_weight=needs_weight & in_faces,
        vertices=vertices[deforms],
        groups=groups[deforms],
        weights=table[deforms, 2],
        is_editable=not (is_generated or obj.library or obj.data.library),
    )


def _has_trunk(rigs: list[bpy.types.Object]) -> bool:
    bones = [bone for rig in rigs for bone in rig.data.bones if bone.use_deform]
    roots = Counter((bone.parent_recursive or [bone])[-1] for bone in bones)
    return 2 * max(roots.values(), default=0) > len(bones)


def _pivots(obj: bpy.types.Object, rigs: list[bpy.types.Object]) -> Floats:
    roots = [(rig, bone) for rig in rigs for bone in rig.pose.bones if not bone.parent]
    curves = (curve for action in bpy.data.actions for curve in compat.curves_of(action)) if roots else ()
    shifted = {
        curve.data_path
        for curve in curves
        if curve.data_path.endswith("location") and any(key.co.y for key in curve.keyframe_points)
    }
    heads = (
        obj.matrix_world.inverted_safe() @ rig.matrix_world @ bone.bone.head_local
        for rig, bone in roots
        if not (bone.location.length or bone.path_from_id("location") in shifted)
    )
    return np.array([head[:] for head in heads]).reshape(-1, 3)


def _tears(mesh: Dynamic, needs_weight: Bools, weighted: Ints) -> bool:
    is_loose = needs_weight.copy()
    is_loose[weighted] = False
    if not is_loose.any():
        return False
    ends = is_loose[read_indices(mesh.edges, "vertices", 2)]
    return bool((ends[:, 0] != ends[:, 1]).any())
