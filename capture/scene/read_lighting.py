"""Reads a scene's lamps and its world."""

import math
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ...core.geometry.arrays import Floats, normalized
from ...core.io.digest import digest
from ...core.scene.lighting import SKY_COLUMNS, SKY_ROWS, Lamp, Lighting, Sky, Triple, as_panorama
from ...core.scene.material_graph import Link, Node
from ...core.scene.rendered_scene import Scene
from .. import compat
from ..render.overrides import Overrides
from ..render.passes import rgb
from ..render.renderer import Renderer, new_scene
from ..rna import dynamic, matrix_of
from .read_materials import MaterialReader

_SETTINGS = {
    "SUN": {"Angle": "angle"},
    "POINT": {"Radius": "shadow_soft_size"},
    "SPOT": {"Radius": "shadow_soft_size", "Spot Size": "spot_size", "Spot Blend": "spot_blend"},
    "AREA": {"Size": "size", "Spread": "spread"},
}
_SHARED = {"Shadow": "use_shadow", "Diffuse": "diffuse_factor", "Glossy": "specular_factor"}
_RAYS = {"Diffuse Visibility": "visible_diffuse", "Glossy Visibility": "visible_glossy"}
_LINKS = {"Light Linking": "receiver_collection", "Shadow Linking": "blocker_collection"}
_PIXELS_A_CELL = 4


def read_lamp(obj: bpy.types.Object, is_instanced: bool, materials: MaterialReader) -> Lamp:
    reach = None
    light, matrix = dynamic(obj.data), np.nan_to_num(matrix_of(obj.matrix_world))
    settings = {
        label: float(getattr(light, name)) for label, name in (_SETTINGS[light.type] | _SHARED).items()
    }
    if light.type == "AREA":
        width, height = np.linalg.norm(matrix[:3, :2], axis=0)
        settings["Size Y"] = (
            light.size_y if light.shape in ("RECTANGLE", "ELLIPSE") else light.size
        ) * height
        settings["Size"] *= width
        # How far it reaches along each axis of the world tells a roll, which its direction does not.
        spans = np.hypot(*(normalized(matrix[:3, :2].T) * [[settings["Size"]], [settings["Size Y"]]]))
        if not is_instanced and not math.isclose(settings["Size"], settings["Size Y"], rel_tol=0.05):
            reach = _triple(spans)
    for name in ("Spot Size", "Angle", "Spread"):
        settings |= {name: math.degrees(settings[name])} if name in settings else {}
    settings |= {label: float(getattr(obj, name)) for label, name in _RAYS.items()}
    for label, name in _LINKS.items():
        linked = getattr(obj.light_linking, name)
        settings[label] = float(1 + len(linked.all_objects)) if linked else 0.0
    power, color = light.energy * 2 ** getattr(light, "exposure", 0), np.array(light.color)
    if getattr(light, "use_temperature", False):
        settings["Temperature"] = light.temperature
    nodes = materials.graph(light) if compat.uses_nodes(light) else ()
    if (glow := _constant_glow(nodes)) is not None:
        power, color, nodes = power * glow[1], color * glow[0], ()
    carrier = obj.parent
    while carrier and carrier.type != "MESH":
        carrier = carrier.parent
    return Lamp(
        light.type.capitalize(),
        _rounded(power),
        _triple(color),
        {name: _rounded(value) for name, value in settings.items()},
        _summary(nodes),
        None if is_instanced or light.type == "SUN" else _triple(matrix[:3, 3]),
        None if is_instanced or light.type == "POINT" else _triple(normalized(-matrix[:3, 2]).round(5)),
        digest(np.round(matrix_of(obj.matrix_basis), 4) + 0.0) if carrier else "",
        reach=reach,
    )


def read_sky(world: bpy.types.World | None, materials: MaterialReader) -> Sky:
    if world is None:
        return Sky(panorama=as_panorama(np.zeros(3)))
    if not compat.uses_nodes(world):
        return Sky(world.name, panorama=as_panorama(np.array(world.color)))
    nodes = materials.graph(world)
    if (glow := _constant_glow(nodes)) is not None:
        return Sky(world.name, panorama=as_panorama(glow[0] * glow[1]))
    textures = [node.texture for node in nodes if node.texture]
    hides = any(node.kind == "ShaderNodeLightPath" or "Volume" in node.kind for node in nodes)
    return Sky(
        world.name,
        digest(
            [(n.kind, n.settings, n.inputs) for n in nodes], [(t.content, t.colorspace) for t in textures]
        ),
        images={texture.name: "missing" if texture.missing else texture.content for texture in textures},
        indirect_digest=_summary(nodes) if hides else "",
    )


def with_sky_rendered(
    scene: Scene, source: bpy.types.Scene, scratch: Path, approved: Lighting | None
) -> Scene:
    """A world of many nodes is judged by how it looks, so that rewiring them raises nothing."""
    if scene.lighting is None or (sky := scene.lighting.sky).panorama:
        return scene
    is_same = approved and approved.sky.fingerprint == sky.fingerprint
    panorama = approved.sky.panorama if approved and is_same else _render_panorama(source, scratch)
    return replace(scene, lighting=replace(scene.lighting, sky=replace(sky, panorama=panorama)))


def _render_panorama(source: bpy.types.Scene, scratch: Path) -> str:
    with Overrides() as changes:
        changes.callback(bpy.data.scenes.remove, scene := new_scene(source))
        scene.world = _without_fog(source.world)
        changes.callback(bpy.data.worlds.remove, scene.world)
        scene.world.cycles.sampling_method = "NONE"
        # A GPU takes longer to start than this takes to render.
        renderer = changes.enter_context(Renderer(scene, scratch, may_use_gpu=False))
        camera, render = dynamic(renderer.camera), scene.render
        camera.data.type, camera.data.panorama_type = "PANO", "EQUIRECTANGULAR"
        camera.rotation_euler.x, render.film_transparent = math.pi / 2, False
        render.resolution_x, render.resolution_y = SKY_COLUMNS * _PIXELS_A_CELL, SKY_ROWS * _PIXELS_A_CELL
        image = rgb(renderer.render(), "Combined")
    # Whether a ray meets the sun's disc is chance.
    image = np.minimum(image, 10 * np.percentile(image, 90) + 1e-3)
    return as_panorama(image.reshape(SKY_ROWS, _PIXELS_A_CELL, SKY_COLUMNS, -1, 3).mean(axis=(1, 3)))


def _without_fog(world: bpy.types.World) -> bpy.types.World:
    """A copy. Cycles lets no sky through a world's volume, however thin."""
    tree = (copy := world.copy()).node_tree
    for link in [k for k in tree.links if k.to_node.type == "OUTPUT_WORLD" and k.to_socket.name == "Volume"]:
        tree.links.remove(link)
    return copy


def _constant_glow(nodes: tuple[Node, ...]) -> tuple[Floats, float] | None:
    """The colour and strength of a tree that is one Emission or Background node."""
    if len(nodes) == 2 and nodes[1].kind in ("ShaderNodeEmission", "ShaderNodeBackground"):
        return np.array(nodes[1].inputs["Color"][:3]), nodes[1].inputs["Strength"]
    return None


def _summary(nodes: tuple[Node, ...]) -> str:
    """Only what every version of Blender reads alike."""
    shared = ("Color", "Strength", "Temperature", "Rotation", "Density")
    values = [
        (node.kind, name, np.round(value, 4).tolist())
        for node in nodes
        for name, value in node.inputs.items()
        # A socket of a newer Blender has no value.
        if name in shared and not isinstance(value, Link | None)
    ]
    images = [node.texture.content for node in nodes if node.texture]
    return digest(sorted(values, key=repr), sorted(images)) if nodes else ""


def _rounded(value: float) -> float:
    return float(f"{value:.7g}") + 0.0 if math.isfinite(value) else 0.0


def _triple(values: Iterable[float]) -> Triple:
    x, y, z = map(_rounded, values)
    return x, y, z
