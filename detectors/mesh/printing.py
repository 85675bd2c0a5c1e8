"""What a 3D printer cannot make."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.findings import Finding, Illustration, Severity
from ...core.geometry.arrays import (
    Bools,
    Floats,
    Ints,
    dot,
    is_mirror,
    lengths,
    normalized,
    rounding_gap,
    spread_over,
)
from ...core.geometry.bvh import TriangleTree, area_vectors
from ...core.geometry.topology import topology_of
from ...core.lazy_dataclass import dataclass
from ...core.scene.rendered_scene import Detail, Scene
from ...core.scene.scene_bvh import world_of
from ...core.scene.unique_meshes import UniqueMesh, unique_meshes
from ...core.settings import setting
from ...core.views.line_of_sight import points_on
from ...core.wording import number, percent
from ..registry import check
from .marking import Marked

_SAMPLES = 10_000
_LAYER_MM = 0.2
MAX_PRINT_M = 5.0
_UNIT = "Millimetres in one Blender unit; 0 follows the scene, or takes 1 for a model over 5 m long"


@dataclass(frozen=True)
class WallSettings:
    min_thickness_mm: float = setting(0.8, "The thinnest wall that the printer can make")
    min_area_mm2: float = setting(4.0, "How much thin surface there must be before it is reported")
    millimetres_per_unit: float = setting(0.0, _UNIT)


@dataclass(frozen=True)
class OverhangSettings:
    max_angle_degrees: float = setting(45.0, "How far a wall may lean out from the vertical")
    max_ledge_mm: float = setting(2.0, "The width of a ledge that prints without support")
    max_bridge_mm: float = setting(10.0, "The span that the printer can bridge between two walls")
    millimetres_per_unit: float = setting(0.0, _UNIT)


@check("mesh.thin_walls", reads=Detail.EDGES, severity=Severity.WARNING, on=False)
def find_thin_walls(scene: Scene, settings: WallSettings) -> Iterator[Finding]:
    """Walls are too thin to print.

    Thickness is measured straight into the solid at points spread over its surface. Sharp edges, where the
    two sides meet at an angle, are fine. STL files carry no unit and are usually in millimetres, so a model
    over 5 m long is read that way.
    """
    for unique in unique_meshes(scene):
        unit_mm = settings.millimetres_per_unit or _millimetres_per_unit(scene)
        corners, faces = _world_triangles(unique)
        vectors = area_vectors(corners)
        if not (area := float(lengths(vectors).sum())):
            continue
        points, triangles = points_on(corners, lengths(vectors), _SAMPLES)
        inwards, limit = -normalized(vectors[triangles]), settings.min_thickness_mm / unit_mm
        # A wall of exactly the limit is fine, however it was rounded or faceted.
        tree, start = TriangleTree(corners), float(rounding_gap(points).max())
        depths, across = tree.cast(points, inwards, start, np.full(_SAMPLES, 0.98 * limit))
        thin = np.flatnonzero((across >= 0) & (dot(normalized(vectors[across]), inwards) > 0.85))
        # Behind a thin skin there may be another part that overlaps this one.
        beyond = points[thin] + inwards[thin] * depths[thin, None]
        thin = thin[~_is_buried(tree, vectors, beyond, inwards[thin], start)]
        thin = thin[~_is_buried(tree, vectors, points[thin], -inwards[thin], start)]
        thin_mm2 = len(thin) / _SAMPLES * area * unit_mm**2
        if not len(thin) or thin_mm2 < settings.min_area_mm2:
            continue
        marked = Marked(unique, "FACE", np.unique(faces[np.append(triangles[thin], across[thin])]))
        shown = thin[spread_over(len(thin), 2000)]
        marked.points, marked.location = points[shown], points[thin[depths[thin].argmin()]]
        thinnest_mm = float(depths[thin].min() * unit_mm)
        finding = marked.finding(
            f"Walls {marked.where} are as thin as {number(thinnest_mm)} mm. {number(thin_mm2)} mm² "
            f"({percent(len(thin) / _SAMPLES)} of the surface) are under "
            f"{number(settings.min_thickness_mm)} mm.",
            "it was modelled for the screen, or scaled down",
            "Thicken the walls, or print it larger.",
            {"thickness_m": thinnest_mm / 1000, "area_m2": thin_mm2 / 1e6},
            amount=thin_mm2,
        )
        heat = (limit - depths[shown]) / (limit - depths[thin].min())
        label = f"{number(thinnest_mm)} mm"
        yield replace(finding, illustration=Illustration(points=marked.points, heat=heat, heat_label=label))


@check("mesh.overhang", reads=Detail.EDGES, severity=Severity.WARNING, on=False)
def find_overhangs(scene: Scene, settings: OverhangSettings) -> Iterator[Finding]:
    """Faces lean out too far to print without support.

    The object is taken to be printed as it stands, with its lowest point on the bed. Faces on the bed or on
    another part, narrow ledges and short bridges are fine.
    """
    for unique in unique_meshes(scene):
        unit_mm = settings.millimetres_per_unit or _millimetres_per_unit(scene)
        corners, faces = _world_triangles(unique)
        if not len(faces):
            continue
        vectors, layer = area_vectors(corners), _LAYER_MM / unit_mm + float(rounding_gap(corners).max())
        leans = np.degrees(np.arcsin(np.clip(-normalized(vectors)[:, 2], -1, 1)))
        is_above_bed = corners[..., 2].max(axis=1) > corners[..., 2].min() + layer
        steep = np.flatnonzero((leans > settings.max_angle_degrees + 0.5) & is_above_bed)
        if not len(steep):
            continue
        points, under = points_on(corners[steep], lengths(vectors[steep]), _SAMPLES // 5)
        weight, under = lengths(vectors[steep]).sum() / len(points), steep[under]
        is_free = _hangs_free(corners, points, layer, settings.max_bridge_mm / unit_mm)
        points, under = points[is_free], under[is_free]
        patches, outlines = _patches(unique, faces[steep])
        widths = 2 * weight * np.bincount(patches[faces[under]], minlength=len(outlines)) / outlines
        is_wide = widths[patches[faces[under]]] * unit_mm > settings.max_ledge_mm
        points, under = points[is_wide], under[is_wide]
        if not len(points):
            continue
        is_marked = np.isin(patches[faces[steep]], patches[faces[under]])
        marked = Marked(unique, "FACE", np.unique(faces[steep[is_marked]]))
        marked.point_at(points)
        area_mm2, angle = float(len(points) * weight * unit_mm**2), float(leans[under].max())
        yield marked.finding(
            f"{number(area_mm2)} mm² {marked.where} hang over by up to {angle:.0f}°, with no support.",
            f"the faces lean out more than {number(settings.max_angle_degrees)}° from the vertical",
            "Turn the object, chamfer the overhang, or print with supports.",
            {"area_m2": area_mm2 / 1e6, "angle_degrees": angle},
            amount=area_mm2,
        )


def _patches(unique: UniqueMesh, faces: Ints) -> tuple[Ints, Floats]:
    """Numbers the mesh's faces so that these form connected patches, and measures each patch's outline."""
    topology = topology_of(unique.part.mesh)
    is_chosen = np.isin(topology.corner_faces, faces)
    is_inner = (topology.twins >= 0) & is_chosen & is_chosen[topology.twins]
    patches, vertices = topology.regions(is_inner), unique.to_world(topology.positions)
    edges = lengths(vertices[topology.ends] - vertices[topology.starts]) * ~is_inner
    return patches, np.maximum(np.bincount(patches[topology.corner_faces], edges), 1e-30)


def _millimetres_per_unit(scene: Scene) -> float:
    world = world_of(scene)
    longest_m = scene.units.metres((world.item_highs - world.item_lows).max())
    is_unitless = scene.units.metres_per_unit == 1 and longest_m > MAX_PRINT_M
    return 1.0 if is_unitless else 1000 * scene.units.metres_per_unit


def _world_triangles(unique: UniqueMesh) -> tuple[Floats, Ints]:
    mesh = unique.part.mesh
    kept = topology_of(mesh).areas[mesh.triangle_faces] > 0
    triangles = mesh.triangles[kept][:, :: -1 if is_mirror(unique.matrix) else 1]
    return unique.to_world(mesh.positions[triangles]), mesh.triangle_faces[kept]


def _is_buried(tree: TriangleTree, vectors: Floats, points: Floats, ways: Floats, start: float) -> Bools:
    met = tree.cast(points, ways, start)[1]
    return (met >= 0) & (dot(vectors[met], ways) > 0)


def _hangs_free(corners: Floats, points: Floats, layer: float, bridge: float) -> Bools:
    """Whether each point has neither a part beneath it nor walls close by on two opposite sides."""
    tree, down = TriangleTree(corners), np.array([0.0, 0.0, -1.0])
    lift = float(rounding_gap(points).max()) + layer / 100
    is_free = ~_is_buried(tree, area_vectors(corners), points, down, lift)
    is_free &= tree.cast(points - lift * down, down, 0, np.full(len(points), layer), fronts_only=True)[1] < 0
    for angle in np.radians([0, 45, 90, 135]):
        way, left = np.array([np.cos(angle), np.sin(angle), 0]), np.flatnonzero(is_free)
        starts, ends = points[left] + layer / 2 * down, np.full(len(left), bridge)
        span = sum(tree.cast(starts, side, 0, ends, fronts_only=True)[0] for side in (way, -way))
        is_free[left] = span > bridge
    return is_free
