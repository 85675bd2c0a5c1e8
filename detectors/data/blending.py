"""Alpha-blended surfaces that a real-time renderer will draw in the wrong order."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from ...core.findings import Finding, Severity
from ...core.geometry.arrays import Floats, Ints, diagonal, dot, normalized, sphere_directions
from ...core.geometry.bvh import TriangleTree, area_vectors
from ...core.scene.material_graph import PRINCIPLED, Link, Material
from ...core.scene.rendered_scene import Scene
from ...core.scene.shader_flow import constant, live_nodes
from ...core.scene.unique_meshes import unique_meshes
from ...core.settings import setting
from ...core.wording import percent
from ..registry import check
from .locations import areas_of, corners_of, on_triangles, sample_surface, triangles_with, users_of_mesh

_RAYS = 1500
_CLIPS = ("ROUND", "GREATER_THAN", "LESS_THAN")


@dataclass(frozen=True)
class BlendSettings:
    min_share: float = setting(0.05, "The share of lines of sight that must cross the surface twice")
    min_alpha: float = setting(0.5, "Below this even alpha, the order of layers is too faint to see")


@check("material.blend_overlap", severity=Severity.WARNING, on=False)
def find_blend_overlap(scene: Scene, settings: BlendSettings) -> Iterator[Finding]:
    """An alpha-blended surface lies in front of itself, so far faces will be drawn over near ones.

    EEVEE and game engines sort blended objects, but not the faces within one. Single sheets, convex
    shapes with backface culling, faint glass, and dithered or clipped alpha are fine.
    """
    for unique in unique_meshes(scene):
        for material in dict.fromkeys(unique.part.used_materials):
            if not _order_matters(material, settings):
                continue
            triangles = triangles_with(unique.part, material)
            corners = corners_of(unique.part.mesh, triangles, unique.matrix)
            share, layered = _layers(corners, bool(material.settings.get("use_backface_culling")))
            if share > settings.min_share:
                finding = users_of_mesh(scene, unique).finding(
                    f"The blended '{material.name}' covers itself in {percent(share)} of lines of sight.",
                    "faces of one blended object are drawn in their stored order, not from back to front",
                    "Clip the alpha or set Render Method to Dithered, or split the layers into objects.",
                    material.name,
                )
                finding = on_triangles(finding, unique, unique.matrix, triangles[layered])
                yield replace(finding, measures={"share": share}, amount=share)


def _order_matters(material: Material, settings: BlendSettings) -> bool:
    if material.settings.get("surface_render_method") != "BLENDED" or not material.has_alpha:
        return False
    nodes = live_nodes(material)
    if any(node.kind == "ShaderNodeBsdfTransparent" for node in nodes):
        return True
    for alpha in (node.inputs.get("Alpha", 1.0) for node in nodes if node.kind == PRINCIPLED):
        value = constant(material, alpha)
        if not _is_clipped(material, alpha) if value is None else np.mean(value) >= settings.min_alpha:
            return True
    return False


def _is_clipped(material: Material, link: Link) -> bool:
    node = material.nodes[link.node]
    if node.settings.get("operation") == "SUBTRACT":
        return any(isinstance(value, Link) and _is_clipped(material, value) for value in node.inputs.values())
    return node.settings.get("operation") in _CLIPS


def _layers(corners: Floats, is_culled: bool) -> tuple[float, Ints]:
    """The share of lines of sight that meet a second drawn face, and the triangles where they do."""
    areas = areas_of(corners)
    if not areas.any():
        return 0.0, np.empty(0, np.intp)
    normals = normalized(area_vectors(corners))
    picked, origins = sample_surface(corners, areas, _RAYS)
    directions = np.random.default_rng(0).permutation(sphere_directions(_RAYS))
    facing = dot(directions, normals[picked])
    if is_culled:
        directions = directions * -np.sign(facing)[:, None]
    tree, gap = TriangleTree(corners), 1e-4 * diagonal(corners.reshape(-1, 3))
    is_layered, rays = np.zeros(_RAYS, bool), np.arange(_RAYS)
    # Culled back faces are passed through, and a solid has one between each two front faces.
    for _ in range(3):
        distances, met = tree.cast(origins, directions[rays], gap)
        is_drawn = (met >= 0) & ((dot(directions[rays], normals[met]) < 0) | (not is_culled))
        is_layered[rays[is_drawn]] = True
        goes_on = (met >= 0) & ~is_drawn
        rays = rays[goes_on]
        origins = origins[goes_on] + directions[rays] * distances[goes_on, None]
        if not len(rays):
            break
    # A face seen at a grazing angle covers little of the screen.
    return float(np.average(is_layered, weights=np.abs(facing))), np.unique(picked[is_layered])
