"""Does to the worker's copy what a fix asks the artist to do, so that the fix can be tried."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence

import bpy
import bmesh

from ...core.findings import Repair
from .. import compat
from ..contract.clip_playing import AT_REST
from ..render.node_building import add_node, add_nodes_modifier
from ..render.overrides import Overrides
from ..rna import Dynamic, dynamic
from ..scene.naming import objects_by_name
from ..scene.object_references import lineage, with_groups
from .export_pitfalls import split_settings, zero_scale_keys

_STAND_IN = "SceneProof trial"
_PLACE = ("location", "rotation_quaternion", "scale")


def make_edit(edit: Repair) -> None:
    """The arguments `objects` and `materials` hold names. Blender raises RuntimeError for what it refuses."""
    # A linked material may have the name of a local one.
    known: dict[str, Dynamic] = {
        "objects": objects_by_name().items(),
        "materials": [(material.name, material) for material in bpy.data.materials],
    }
    arguments = {
        key: [block for name, block in known[key] if name in value] if key in known else value
        for key, value in edit.arguments.items()
    }
    _EDITS[edit.kind](**arguments)


def _run(operator: Dynamic, obj: Dynamic, **options: object) -> None:
    for other in bpy.context.view_layer.objects:
        other.select_set(other == obj)
    bpy.context.view_layer.objects.active = obj
    operator(**options)


def _for_each(operator: Dynamic, objects: Sequence[Dynamic], **options: object) -> None:
    """The selection may say what is exported, so it is put back."""
    selected = {obj.name_full for obj in bpy.context.view_layer.objects if obj.select_get()}
    for obj in objects:
        _run(operator, obj, **options)
    for obj in bpy.context.view_layer.objects:
        obj.select_set(obj.name_full in selected)


def _match_viewport(objects: list[Dynamic]) -> None:
    for modifier in (modifier for obj in objects for modifier in obj.modifiers):
        modifier.show_viewport = modifier.show_render
    for owner, name, rendered in (setting for obj in objects for setting in split_settings(obj)):
        setattr(owner, name, rendered)


def _realize_instances(objects: list[Dynamic]) -> None:
    with_nodes = [obj for obj in objects if any(modifier.type == "NODES" for modifier in obj.modifiers)]
    for obj in with_nodes:
        tree = add_nodes_modifier(obj, _STAND_IN).node_group
        real = add_node(tree, "GeometryNodeRealizeInstances", {0: add_node(tree, "NodeGroupInput")})
        add_node(tree, "NodeGroupOutput", {0: real})
    others = [obj for obj in objects if obj not in with_nodes]
    _for_each(bpy.ops.object.duplicates_make_real, others)
    _remove_modifiers([obj for obj in others if obj.particle_systems], "PARTICLE_SYSTEM")


def _convert_to_mesh(objects: list[Dynamic]) -> None:
    _for_each(bpy.ops.object.convert, objects, target="MESH")


def _apply_parents_scale(objects: list[Dynamic]) -> None:
    parents = dict.fromkeys(parent for obj in objects for parent in reversed(lineage(obj)[1:]))
    _for_each(bpy.ops.object.transform_apply, list(parents), location=False, rotation=False, scale=True)


def _remove_modifiers(objects: list[Dynamic], kind: str = "") -> None:
    for obj in objects:
        for modifier in [m for m in obj.modifiers if m.type != "ARMATURE" and kind in ("", m.type)]:
            obj.modifiers.remove(modifier)


def _unhide(objects: list[Dynamic]) -> None:
    def visit(layer: Dynamic) -> None:
        if any(obj in objects for obj in layer.collection.all_objects):
            layer.exclude = layer.hide_viewport = layer.collection.hide_viewport = False
            for child in layer.children:
                visit(child)

    for layer in bpy.context.view_layer.layer_collection.children:
        visit(layer)
    for obj in objects:
        obj.hide_viewport = obj.hide_select = False
        obj.hide_render &= obj.type != "ARMATURE"
        obj.hide_set(False)
        obj.select_set(True)


def _limit_weights(objects: list[Dynamic], limit: int) -> None:
    _for_each(bpy.ops.object.vertex_group_limit_total, objects, group_select_mode="BONE_DEFORM", limit=limit)


def _skin_plainly(objects: list[Dynamic]) -> None:
    for modifier in (m for obj in objects for m in obj.modifiers if m.type == "ARMATURE" and m.object):
        modifier.use_deform_preserve_volume = False
        for bone in modifier.object.data.bones:
            bone.bbone_segments = 1


def _clear_pose(objects: list[Dynamic]) -> None:
    rigs = (rig for obj in objects for rig in (obj.find_armature(), obj.parent) if rig and rig.pose)
    for bone in (bone for rig in rigs for bone in rig.pose.bones):
        bone.matrix_basis.identity()


def _key_rest_pose(objects: list[Dynamic], actions: list[str]) -> None:
    """On every channel that an action leaves alone."""
    for rig in objects:
        with Overrides() as changes:
            data = rig.animation_data_create()
            changes.callback(compat.assign_action, data, data.action, compat.slot_of(data))
            for action in [action for action in bpy.data.actions if action.name in actions]:
                compat.play_action(data, action, None)
                keyed = {(curve.data_path, curve.array_index) for curve in compat.own_curves(rig)}
                for bone, (name, rest) in itertools.product(rig.pose.bones, AT_REST.items()):
                    changes.override(bone, **{name: rest})
                    for index in range(len(rest)):
                        if (bone.path_from_id(name), index) not in keyed:
                            bone.keyframe_insert(name, index=index, frame=action.frame_range[0])


def _clear_shape_keys(objects: list[Dynamic]) -> None:
    for keys in filter(None, (getattr(obj.data, "shape_keys", None) for obj in objects)):
        for key in keys.key_blocks:
            key.value = 0


def _triangulate(objects: list[Dynamic]) -> None:
    for data in {obj.data for obj in objects if obj.type == "MESH"}:
        mesh = bmesh.new()
        mesh.from_mesh(data)
        bmesh.ops.triangulate(mesh, faces=[face for face in mesh.faces if len(face.verts) > 4])
        mesh.to_mesh(data)
        mesh.free()


def _bake_motion(objects: list[Dynamic]) -> None:
    """As Bake Action does with Visual Keying, Clear Constraints and Clear Parents."""
    scene = bpy.context.scene
    present, places = scene.frame_current, {}
    for frame in range(scene.frame_start, scene.frame_end + 1):
        scene.frame_set(frame)
        places[frame] = [obj.matrix_world.copy() for obj in objects]
    if scene.rigidbody_world and any(obj.rigid_body for obj in objects):
        scene.rigidbody_world.enabled = False
    for index, obj in enumerate(objects):
        obj.animation_data_clear()
        obj.constraints.clear()
        obj.parent, obj.rotation_mode = None, "QUATERNION"
        for frame, matrices in places.items():
            obj.matrix_world = matrices[index]
            for path in _PLACE:
                obj.keyframe_insert(path, frame=frame)
    scene.frame_set(present)


def _scale_to_hide(objects: list[Dynamic]) -> None:
    for obj in (obj for obj in objects if obj.animation_data and obj.animation_data.action):
        switches = [c for c in compat.own_curves(obj) if c.data_path in ("hide_render", "hide_viewport")]
        frames = {
            round(point.co.x) - before for c in switches for point in c.keyframe_points for before in (0, 1)
        }
        shown, scale = {f: not any(c.evaluate(f) for c in switches) for f in frames}, obj.scale.copy()
        for curve in switches:
            curve.mute = True
        obj.hide_render = obj.hide_viewport = False
        for frame, is_shown in shown.items():
            obj.scale = scale * is_shown
            obj.keyframe_insert("scale", frame=max(frame, bpy.context.scene.frame_start))


def _avoid_zero_scale(objects: list[Dynamic]) -> None:
    for point in (point for obj in objects for point in zero_scale_keys(obj)):
        point.co.y = point.handle_left.y = point.handle_right.y = 0.001
    bpy.context.scene.frame_set(bpy.context.scene.frame_current)


def _start_at_first_frame(actions: list[str]) -> None:
    found = [bpy.data.actions[name] for name in actions if name in bpy.data.actions]
    shift = 1 - math.floor(min((action.frame_range[0] for action in found), default=1))
    for curve in (curve for action in found for curve in compat.curves_of(action)):
        for point in curve.keyframe_points:
            for position in (point.co, point.handle_left, point.handle_right):
                position.x += shift
    scene = bpy.context.scene
    scene.frame_start = min(scene.frame_start, 1)


def _stash_action(action: str, object: str) -> None:
    stashed, track = (
        bpy.data.actions[action],
        objects_by_name()[object].animation_data_create().nla_tracks.new(),
    )
    track.mute, track.name = True, action
    track.strips.new(action, int(stashed.frame_range[0]), stashed)


def _nodes(materials: list[Dynamic]) -> Iterator[Dynamic]:
    trees: list[Dynamic] = with_groups(*(material.node_tree for material in materials))
    return iter([node for tree in trees for node in tree.nodes])


def _unplug(materials: list[Dynamic], sockets: list[str]) -> None:
    """Stands in for baking too: what an input then gets is something that every format carries."""
    for node in _nodes(materials):
        if not (node.type == "OUTPUT_MATERIAL" or any(out.type == "SHADER" for out in node.outputs)):
            continue
        tree = node.id_data
        for socket in (socket for socket in node.inputs if socket.name in sockets and socket.is_linked):
            tree.links.remove(socket.links[0])
            if socket.name == "Surface":
                tree.links.new(tree.nodes.new("ShaderNodeBsdfPrincipled").outputs[0], socket)
            elif socket.name == "Alpha":
                socket.default_value = 1


def _set_input(materials: list[Dynamic], socket: str, value: float) -> None:
    for node in (node for node in _nodes(materials) if node.type == "BSDF_PRINCIPLED"):
        node.inputs[socket].default_value = value
    for material in materials if socket == "Specular IOR Level" else ():
        material.specular_intensity = value


def _read_as_data(images: list[str]) -> None:
    for image in (image for image in bpy.data.images if image.name in images):
        dynamic(image.colorspace_settings).name = "Non-Color"


def _mute_nodes(materials: list[Dynamic], node_type: str) -> None:
    for node in _nodes(materials):
        node.mute |= node.type == node_type


def _filter_linearly(materials: list[Dynamic]) -> None:
    for node in (node for node in _nodes(materials) if node.type == "TEX_IMAGE"):
        node.interpolation = "Linear"


def _use_pose_position(objects: list[Dynamic]) -> None:
    for rig in objects:
        rig.data.pose_position = "POSE"


def _clip_alpha(materials: list[Dynamic]) -> None:
    for node in (node for node in _nodes(materials) if node.type == "BSDF_PRINCIPLED"):
        if (alpha := node.inputs["Alpha"]).is_linked:
            rounded = add_node(
                node.id_data, "ShaderNodeMath", {0: alpha.links[0].from_socket}, operation="ROUND"
            )
            node.id_data.links.new(rounded.outputs[0], alpha)


def _show_color_attribute(objects: list[Dynamic]) -> None:
    material = bpy.data.materials.new(_STAND_IN)
    tree = compat.enable_nodes(material)
    shader = next(node for node in tree.nodes if node.type == "BSDF_PRINCIPLED")
    tree.links.new(tree.nodes.new("ShaderNodeVertexColor").outputs[0], shader.inputs["Base Color"])
    for obj in (obj for obj in objects if obj.type == "MESH"):
        obj.data.materials.clear()
        obj.data.materials.append(material)


def _share_color_attribute(materials: list[Dynamic], name: str) -> None:
    for node in _nodes(materials):
        if node.type == "VERTEX_COLOR":
            node.layer_name = name
        elif node.type == "ATTRIBUTE" and node.outputs["Color"].is_linked:
            dynamic(node).attribute_name = name


_EDITS: dict[str, Callable[..., None]] = {
    "apply_parents_scale": _apply_parents_scale,
    "avoid_zero_scale": _avoid_zero_scale,
    "bake_motion": _bake_motion,
    "clear_pose": _clear_pose,
    "clear_shape_keys": _clear_shape_keys,
    "clip_alpha": _clip_alpha,
    "convert_to_mesh": _convert_to_mesh,
    "filter_linearly": _filter_linearly,
    "key_rest_pose": _key_rest_pose,
    "limit_weights": _limit_weights,
    "match_viewport": _match_viewport,
    "mute_nodes": _mute_nodes,
    "read_as_data": _read_as_data,
    "realize_instances": _realize_instances,
    "remove_modifiers": _remove_modifiers,
    "scale_to_hide": _scale_to_hide,
    "set_input": _set_input,
    "share_color_attribute": _share_color_attribute,
    "show_color_attribute": _show_color_attribute,
    "skin_plainly": _skin_plainly,
    "start_at_first_frame": _start_at_first_frame,
    "stash_action": _stash_action,
    "triangulate": _triangulate,
    "unhide": _unhide,
    "unplug": _unplug,
    "use_pose_position": _use_pose_position,
}
