"""Everything that changes over time and that no surface's shape shows.

It is found from the curves and drivers that the file has, so a property that nobody thought of is still seen.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import bpy
import numpy as np

from ...core.exchange.animation_setup import PLACE, VISIBILITY, AnimatedProperty
from ...core.geometry.arrays import Floats, spread_over
from ...core.lazy_dataclass import dataclass
from .. import compat
from ..rna import Dynamic, dynamic, matrix_of
from ..scene.naming import objects_by_name
from ..scene.object_references import reachable, with_groups

_SAMPLES, _STILL = 24, 1e-4
_ASPECTS = {
    VISIBILITY: "hide_render|hide_viewport",
    "lens": "lens|ortho_scale|sensor_.*",
    "shift": "shift_.",
    "clip": "clip_.*",
    "focus": r"dof\.focus_distance",
    "aperture": r"dof\.aperture_fstop",
    "power": "energy|exposure|Strength",
    "color": "color|temperature|Color",
    "cone": "spot_size|spot_blend",
    "size": "shadow_soft_size|size|size_y|angle",
    "range": "cutoff_distance",
}
_PLAIN_INPUTS = {"diffuse_color": "Base Color", "metallic": "Metallic", "roughness": "Roughness"}
_SHOWN_OF_OBJECT = re.compile(r"hide_render|hide_viewport|visible_\w+|is_holdout|is_shadow_catcher")
"""The rest moves or shapes it, which is judged by its surface, or is for the viewport."""
_UNSHOWN = re.compile(r"show_.*|display_.*|passepartout_.*|background_images.*|preview_.*|line_.*|\[.*")
_HELPERS = ("CAMERA", "LIGHT", "EMPTY")
_NODE_PATH = re.compile(r'nodes\["(?:[^"\\]|\\.)*"\]')


@dataclass(frozen=True)
class _Suspect:
    """One that only playing can judge."""

    found: AnimatedProperty
    read: Callable[[], object]


def animated_properties(scene: bpy.types.Scene) -> tuple[AnimatedProperty, ...]:
    found: list[AnimatedProperty | _Suspect] = []
    materials = [material for material in bpy.data.materials if material.users]
    trees = with_groups(*(material.node_tree for material in materials if compat.uses_nodes(material)))
    read_by_shaders = {path for tree in trees for path in _object_paths_read(tree)}
    for name, obj in objects_by_name(scene).items():
        found += _of_object(scene, name, obj, read_by_shaders)
    for material in materials:
        found += _of_material(scene, material)
    played = _played(scene, [item for item in found if isinstance(item, _Suspect)])
    return tuple(dict.fromkeys([*(item for item in found if isinstance(item, AnimatedProperty)), *played]))


def _of_object(
    scene: bpy.types.Scene, name: str, obj: Dynamic, read_by_shaders: set[str]
) -> Iterator[AnimatedProperty | _Suspect]:
    def describe(block: Dynamic, is_shown: Callable[[str], object], path: str) -> AnimatedProperty | None:
        if not is_shown(path):
            return None
        label = "visibility" if _aspect(path) == VISIBILITY else _label(block, path)
        is_minor = block != obj or path == "hide_viewport"
        return AnimatedProperty(False, name, label, (_aspect(path),), is_minor=is_minor)

    def is_shown_of_data(path: str) -> bool:
        return not _UNSHOWN.fullmatch(path) and (not path.startswith("dof.") or obj.data.dof.use_dof)

    yield from _changing(
        scene,
        obj,
        partial(describe, obj, lambda path: _SHOWN_OF_OBJECT.fullmatch(path) or path in read_by_shaders),
    )
    if obj.type in ("CAMERA", "LIGHT"):
        yield from _changing(scene, obj.data, partial(describe, obj.data, is_shown_of_data))
    if obj.type == "LIGHT" and compat.uses_nodes(obj.data):
        yield from _of_nodes(scene, obj.data.node_tree, AnimatedProperty(False, name, "", (), is_minor=True))
    drivers = obj.animation_data.drivers if obj.animation_data else ()
    constraints = [c.bl_rna.properties["type"].enum_items[c.type].name for c in obj.constraints if c.enabled]
    if obj.type in _HELPERS and (constraints or any(not curve.mute for curve in drivers)):
        by = f"its {constraints[0]} constraint" if constraints else "a driver"
        found = AnimatedProperty(False, name, "motion", (PLACE,), by, is_minor=obj.type == "EMPTY")
        yield _Suspect(found, partial(_local_matrix, obj))


def _of_material(scene: bpy.types.Scene, material: Dynamic) -> Iterator[AnimatedProperty | _Suspect]:
    blank, has_nodes = AnimatedProperty(True, material.name, "", ()), compat.uses_nodes(material)

    def describe(path: str) -> AnimatedProperty | None:
        is_for_viewport = has_nodes and (path in _PLAIN_INPUTS or path.startswith("specular_"))
        if is_for_viewport or _UNSHOWN.fullmatch(path):
            return None
        return replace(blank, label=_label(material, path), aspects=(_PLAIN_INPUTS.get(path, path),))

    yield from _changing(scene, material, describe)
    if has_nodes:
        yield from _of_nodes(scene, material.node_tree, blank)


def _of_nodes(
    scene: bpy.types.Scene, top: Dynamic, blank: AnimatedProperty
) -> Iterator[AnimatedProperty | _Suspect]:
    trees: list[Dynamic] = with_groups(top)
    movies = [node for tree in trees for node in tree.nodes if _plays_a_movie(node)]
    if not movies and not any(tree.animation_data for tree in trees):
        return
    live = set(reachable(map(top.get_output_node, ("CYCLES", "EEVEE")), _feeders))
    for node in (node for node in movies if node in live):
        yield replace(
            blank, label=f"image '{node.image.name}'", aspects=("image",), by="a movie or a sequence"
        )

    def describe(tree: Dynamic, path: str) -> AnimatedProperty | None:
        if not (match := _NODE_PATH.match(path)) or (node := tree.path_resolve(match[0])) not in live:
            return None
        owner = tree.path_resolve(path.rpartition(".")[0])
        is_input = isinstance(owner, bpy.types.NodeSocket) and not owner.is_output
        if (is_input and (owner.is_linked or not owner.enabled)) or _plays_a_movie(node):
            return None
        if node.type == "MAPPING":
            aspects = ["mapping"]
        else:
            aspects = [owner.name] if is_input and _is_shader(node) else _inputs_fed(node)
        label = f"{owner.name if is_input else _label(tree, path)} of the {node.label or node.name} node"
        aspects = aspects if blank.is_material else list(map(_aspect, aspects))
        return replace(blank, label=label, aspects=tuple(aspects) or (path,))

    for tree in trees:
        yield from _changing(scene, tree, partial(describe, tree))


def _changing(
    scene: bpy.types.Scene, block: Dynamic, describe: Callable[[str], AnimatedProperty | None]
) -> Iterator[AnimatedProperty | _Suspect]:
    if not (animation := block.animation_data):
        return
    playing = compat.own_curves(block) if animation.action else []
    strips = (strip for track in animation.nla_tracks for strip in track.strips if strip.action)
    stashed = [curve for strip in strips for curve in compat.played_curves(strip)]
    for curves, span in ((playing, (scene.frame_start, scene.frame_end)), (stashed, None)):
        for curve in curves:
            if (found := _described(block, curve, describe)) and _varies(curve, span or curve.range()[:]):
                yield found
    for curve in animation.drivers:
        if found := _described(block, curve, describe):
            yield _Suspect(replace(found, by="a driver"), partial(block.path_resolve, curve.data_path))


def _described(
    block: Dynamic, curve: bpy.types.FCurve, describe: Callable[[str], AnimatedProperty | None]
) -> AnimatedProperty | None:
    if curve.mute or curve.data_path.startswith("pose."):
        return None
    try:
        block.path_resolve(curve.data_path)
    except ValueError:
        # The curve has outlived its property.
        return None
    return describe(curve.data_path)


def _varies(curve: bpy.types.FCurve, span: tuple[float, ...]) -> bool:
    keys = [point.co.x for point in curve.keyframe_points if span[0] <= point.co.x <= span[1]]
    return bool(
        np.ptp([curve.evaluate(f) for f in (*keys, *np.linspace(span[0], span[1], _SAMPLES))]) > _STILL
    )


def _played(scene: bpy.types.Scene, suspects: list[_Suspect]) -> Iterator[AnimatedProperty]:
    if not suspects:
        return
    span, present = range(scene.frame_start, scene.frame_end + 1), scene.frame_current
    # A little out of step, or a cycle that divides the range would be met at one phase only.
    frames = sorted({span[max(int(at) - n % 3, 0)] for n, at in enumerate(spread_over(len(span), _SAMPLES))})
    rows = []
    for frame in frames:
        scene.frame_set(frame)
        rows.append([_as_numbers(suspect.read()) for suspect in suspects])
    scene.frame_set(present)
    for suspect, values in zip(suspects, zip(*rows, strict=True), strict=True):
        changes = np.flatnonzero(np.abs(np.diff(values, axis=0)).max(axis=1, initial=0) > 10 * _STILL)
        if len(changes):
            least = max(frames[changes[-1]] - frames[changes[0] + 1], 0)
            yield replace(suspect.found, seconds=least * scene.render.fps_base / scene.render.fps)


def _as_numbers(value: object) -> Floats:
    return np.array(hash(value) % 65_521 if isinstance(value, str) else value, float).ravel()


def _local_matrix(obj: Dynamic) -> Floats:
    if not obj.parent:
        return matrix_of(obj.matrix_world)
    bone = (
        obj.parent.pose.bones.get(obj.parent_bone) if obj.parent_type == "BONE" and obj.parent.pose else None
    )
    above = obj.parent.matrix_world @ bone.matrix if bone else obj.parent.matrix_world
    return matrix_of(above.inverted_safe() @ obj.matrix_world)


def _aspect(path: str) -> str:
    return next((aspect for aspect, pattern in _ASPECTS.items() if re.fullmatch(pattern, path)), path)


def _label(block: Dynamic, path: str) -> str:
    if path.endswith("]"):
        return f"property {path}"
    head, _, name = path.rpartition(".")
    prop = (block.path_resolve(head) if head else block).bl_rna.properties.get(name)
    return str(prop.name if prop else name).removeprefix("Default ")


def _object_paths_read(tree: Dynamic) -> Iterator[str]:
    for node in tree.nodes:
        if node.type == "OBJECT_INFO" and (
            node.outputs["Color"].is_linked or node.outputs["Alpha"].is_linked
        ):
            yield "color"
        elif node.type == "ATTRIBUTE" and node.attribute_type != "GEOMETRY":
            yield f'["{bpy.utils.escape_identifier(node.attribute_name)}"]'


def _plays_a_movie(node: Dynamic) -> bool:
    image = getattr(node, "image", None)
    if not image or image.source not in ("MOVIE", "SEQUENCE"):
        return False
    return bool(node.image_user.frame_duration > 1)


def _feeders(node: Dynamic) -> Iterator[Dynamic]:
    yield from (link.from_node for socket in node.inputs for link in socket.links if not link.is_muted)
    inner = dynamic(getattr(node, "node_tree", None))
    yield from (each for each in inner.nodes if each.type == "GROUP_OUTPUT") if inner else ()


def _is_shader(node: Dynamic) -> bool:
    return any(socket.type == "SHADER" for socket in node.outputs)


def _inputs_fed(node: Dynamic) -> list[str]:
    """Of the shaders that its value ends in."""

    def links(start: Dynamic) -> list[Dynamic]:
        return [] if _is_shader(start) else [link for socket in start.outputs for link in socket.links]

    between = reachable([node], lambda start: (link.to_node for link in links(start)))
    ends = (link for start in between for link in links(start))
    names = (
        "mapping" if link.to_node.type == "MAPPING" else link.to_socket.name
        for link in ends
        if _is_shader(link.to_node) or link.to_node.type == "MAPPING"
    )
    found = list(dict.fromkeys(names))
    return ["mapping"] if "mapping" in found else found
