"""Where on an object the changed texels of an image lie."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.baseline.revision import Revision
from ...core.geometry.arrays import (
    Bools,
    Floats,
    Ints,
    diagonal,
    is_mirror,
    normalized,
    spread_over,
    transform,
)
from ...core.geometry.bvh import area_vectors
from ...core.lazy_dataclass import dataclass
from ...core.scene.material_graph import Link, Material, Node
from ...core.scene.shader_flow import IMAGE, uv_source
from ...core.shading.material_edits import with_node
from ...core.shading.texels import FIRST_TILE, Texels, texel_key
from ...core.shading.trials import Outfit, Trials
from ..data.locations import areas_of, corners_of, triangles_with
from ..data.used_images import uv_areas, uv_map

MAX_MARKS, MAX_POINTS = 4, 1500
_REPEATS = 3
"""A triangle is followed over this many repeats of its image each way."""
_MAX_COORDINATE = 2**24


@dataclass(frozen=True, eq=False)
class Mark:
    """Changed texels that hang together. All is in sweep space."""

    points: Floats
    steps: Floats
    target: Floats
    normal: Floats
    extent: float
    texel: float
    """The width of one."""
    area: float


@dataclass(frozen=True, eq=False)
class UvLayout:
    uvs: Floats
    """(triangles, 3, 2), as the image node gets them."""
    corners: Floats
    """(triangles, 3, 3) in sweep space."""


def uv_layout(revision: Revision, material: Material, node: Node) -> UvLayout | None:
    """None where something other than a UV map and Mapping nodes places the image."""
    source = uv_source(material, node) if node.kind == IMAGE else None
    if source is None or source.matrix is None:
        return None
    uvs, corners = [], []
    # It may be given as its keys make it at another frame.
    material = next(worn for worn in revision.pair.obj.materials if worn.full_name == material.full_name)
    for part in (part for part in revision.pair.obj.parts if material in part.used_materials):
        if (layer := uv_map(part.mesh, source.name)) is None:
            return None
        matrix = revision.to_sweep @ revision.pair.to_approved @ part.placements[0]
        triangles, order = triangles_with(part, material), slice(None, None, -1 if is_mirror(matrix) else 1)
        own = np.nan_to_num(layer[part.mesh.triangle_corners[triangles]], posinf=0, neginf=0)
        uvs.append((own @ source.matrix[:, :2].T + source.matrix[:, 2])[:, order])
        corners.append(corners_of(part.mesh, triangles, matrix)[:, order])
    return UvLayout(np.concatenate(uvs), np.concatenate(corners))


def marks_by_uv(layout: UvLayout, node: Node, tile: int, steps: Floats) -> Iterator[Mark]:
    """The strongest first."""
    import cv2

    size = np.array(steps.shape[::-1])
    owners, uvs = _within_image(layout.uvs, node, tile)
    rows, columns = np.nonzero(steps)
    cells = uvs * size - 0.5
    is_near = (cells.max(axis=1) > (columns.min() - 3, rows.min() - 3)).all(axis=1)
    is_near &= (cells.min(axis=1) < (columns.max() + 3, rows.max() + 3)).all(axis=1)
    drawn, outlines = np.zeros(steps.shape, np.int32), cells.round().clip(-_MAX_COORDINATE, _MAX_COORDINATE)
    for index, outline in zip(
        np.flatnonzero(is_near).tolist(), outlines[is_near].astype(np.int32), strict=True
    ):
        cv2.fillConvexPoly(drawn, outline, (index + 1,))
    changed = _without_rims(drawn > 0) & (steps > 0)
    labels = (
        cv2.connectedComponents(cv2.dilate(changed.view(np.uint8), np.ones((5, 5), np.uint8)))[1] * changed
    )
    weights = np.bincount(labels[changed], steps[changed], 1)
    for label in (label for label in np.argsort(-weights)[:MAX_MARKS] if weights[label]):
        texels = np.argwhere(labels == label)
        some = texels[spread_over(len(texels), MAX_POINTS)]
        index = drawn[some[:, 0], some[:, 1]] - 1
        corners = layout.corners[owners[index]]
        points = np.einsum("nc,nci->ni", _weights(cells[index], some[:, ::-1]), corners)
        middle = int(np.abs(some - some.mean(axis=0)).sum(axis=1).argmin())
        widths = np.sqrt(areas_of(corners) / np.maximum(uv_areas(cells[index]), 1))
        texel = float(np.median(widths))
        yield Mark(
            points,
            steps[some[:, 0], some[:, 1]],
            points[middle],
            normalized(area_vectors(corners[middle])),
            min(diagonal(points), diagonal(texels.astype(float)[:, [0, 1, 1]] * (1, 1, 0)) * texel) + texel,
            texel,
            len(texels) * texel**2,
        )


def marks_by_render(
    revision: Revision, trials: Trials, material: Material, index: int, steps: Floats
) -> Iterator[Mark]:
    """For any mapping: the material glows with each texel's nearness to a change, and a sweep is searched."""
    import cv2

    node, render = material.nodes[index], revision.render
    assert node.texture
    assert render
    distances = cv2.distanceTransform((steps == 0).view(np.uint8), cv2.DIST_L2, 3)
    glow = Node("ShaderNodeEmission", "", "", {}, {"Color": Link(index, "Color"), "Strength": 1.0})
    output = replace(material.nodes[0], inputs={"Surface": Link(len(material.nodes), "Emission")})
    graph = with_node(replace(material, nodes=(*material.nodes, glow), eevee_nodes=()), 0, output)
    nearness = 0.8 * np.exp(-distances / (max(steps.shape) / 25))
    lit, dark = (
        Outfit(material, graph, {texel_key(node.texture): Texels({FIRST_TILE: np.dstack([tile] * 4)}, False)})
        for tile in (nearness, np.zeros_like(nearness))
    )
    for cameras in (sweep.cameras for sweep in (revision.approved.sweep, *revision.approved.closeups)):
        with trials.wearing(dark):
            unlit = render(cameras)
        with trials.wearing(lit):
            sweep = render(cameras)
        glows = (sweep.color[..., 0].astype(np.int16) - unlit.color[..., 0]) * sweep.covered
        if (pixels := glows > max(100, 0.95 * glows.max())).any():
            points = transform(revision.to_sweep, sweep.points(pixels))
            best, pixel = int(glows[pixels].argmax()), cameras.pixel_size
            way = cameras.towards_viewer[np.nonzero(pixels)[0][best]]
            near = points[np.abs(points - points[best]).max(axis=1) < revision.size / 10]
            strength = np.full(len(near), steps[steps > 0].mean())
            extent = diagonal(near) + pixel
            yield Mark(near, strength, points[best], way, extent, pixel / 4, extent**2 / 2)


def _within_image(uvs: Floats, node: Node, tile: int) -> tuple[Ints, Floats]:
    """A copy of each triangle for each repeat of the image that it touches, and which triangle that is."""
    extension = node.settings.get("extension", "REPEAT")
    if node.texture and node.texture.source == "TILED":
        return np.arange(len(uvs)), uvs - divmod(tile - FIRST_TILE, 10)[::-1]
    if extension not in ("REPEAT", "MIRROR"):
        return np.arange(len(uvs)), uvs
    middle = np.floor(uvs.mean(axis=1))
    first = np.maximum(np.floor(uvs.min(axis=1)), middle - _REPEATS // 2)
    last = np.maximum(np.ceil(uvs.max(axis=1)) - 1, first)
    owners, copies = [], []
    for step in np.ndindex(_REPEATS, _REPEATS):
        owners.append(touching := np.flatnonzero((first + step <= last).all(axis=1)))
        cell = (first[touching] + step)[:, None]
        shifted = uvs[touching] - cell
        copies.append(np.where((extension == "MIRROR") & (cell % 2 == 1), 1 - shifted, shifted))
    return np.concatenate(owners), np.concatenate(copies)


def _without_rims(used: Bools) -> Bools:
    """The texels on an island's outline are half in its margin. Islands that are all outline stay."""
    import cv2

    inner = cv2.erode(used.view(np.uint8), np.ones((3, 3), np.uint8))
    return np.asarray((inner > 0) | (used & (cv2.dilate(inner, np.ones((9, 9), np.uint8)) == 0)))


def _weights(triangles: Floats, points: Ints) -> Floats:
    """Barycentric, and within each triangle even if that has no area."""
    edges = (triangles[:, 1:] - triangles[:, :1]).transpose(0, 2, 1)
    offsets = np.einsum("nij,nj->ni", np.linalg.pinv(edges), points - triangles.mean(axis=1))
    weights = (np.column_stack([-offsets.sum(axis=1), offsets]) + 1 / 3).clip(0, 1)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True))
