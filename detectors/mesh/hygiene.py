"""Elements that are broken, redundant or of a kind that a target cannot take."""

from collections.abc import Iterator

import numpy as np

from ...core.findings import Echo, Finding, Severity
from ...core.geometry.arrays import FLOAT32_STEP, Ints, bounds, diagonal, lengths
from ...core.geometry.bvh import TriangleTree, triangle_boxes
from ...core.geometry.intersection import crossings
from ...core.geometry.topology import Topology, components, numbered, spots_of, topology_of
from ...core.lazy_dataclass import dataclass
from ...core.scene.material_graph import Material
from ...core.scene.rendered_scene import Detail, Mesh, Scene
from ...core.scene.unique_meshes import unique_meshes
from ...core.settings import setting
from ...core.wording import count, listed
from ..baseline.shape import find_shape_changes
from ..export.as_written import find_missing_tangents
from ..registry import check, id_of
from .marking import Marked, agreeing, slot_mask


@dataclass(frozen=True)
class ManifoldSettings:
    allow_holes: bool = setting(False, "Whether a surface may have open edges")


@dataclass(frozen=True)
class NgonSettings:
    everywhere: bool = setting(False, "Whether to report n-gons on meshes that need no tangents too")


@check("mesh.non_finite", reads=Detail.EDGES, severity=Severity.ERROR, echoes=Echo(id_of(find_shape_changes)))
def find_non_finite(scene: Scene) -> Iterator[Finding]:
    """Vertices have coordinates that are infinite or not a number.

    Their faces vanish, bounds and physics break, and most importers reject the file.
    """
    for unique in unique_meshes(scene):
        mesh = unique.part.mesh
        if np.isfinite(mesh.positions).all():
            continue
        is_lost = ~np.isfinite(mesh.positions).all(axis=1)
        marked, topology = Marked(unique, "VERT", np.flatnonzero(is_lost)), topology_of(mesh)
        # They have no place of their own, so their neighbours mark it.
        near = mesh.corner_vertices[~topology.is_sound[topology.corner_faces]]
        if len(near := np.unique(near[~is_lost[near]])):
            marked.point_at(unique.to_world(mesh.positions[near]))
        lost, faces = int(is_lost.sum()), int((~topology.is_sound).sum())
        yield marked.finding(
            f"{count(lost, 'vertex')} {agreeing(lost, 'has', 'have')} no valid position"
            + (f", so {count(faces, 'face')} {marked.where} cannot be drawn." if faces else "."),
            "a script, a simulation or a modifier divided by zero, or the imported file is damaged",
            "Switch the modifiers off one by one to find the source, or delete the vertices.",
            {"vertices": lost, "faces": faces},
        )


@check("mesh.non_manifold", reads=Detail.EDGES, severity=Severity.ERROR, on=False)
def find_non_manifold(scene: Scene, settings: ManifoldSettings) -> Iterator[Finding]:
    """The surface is not watertight: it has holes, edges with more than two faces, or pinched vertices.

    A slicer then cannot tell inside from outside. Vertices that are only split along a seam are fine.
    """
    for unique in unique_meshes(scene):
        mesh, topology = unique.part.mesh, topology_of(unique.part.mesh)
        is_open, is_forked = (topology.uses == 1) & (not settings.allow_holes), topology.uses > 2
        if is_open.any() or is_forked.any():
            marked = Marked(unique, "EDGE", np.unique(mesh.corner_edges[is_open | is_forked]))
            rim, forks = int(is_open.sum()), len(np.unique(topology.edges[is_forked]))
            rims = components(len(mesh.positions), topology.starts[is_open], topology.ends[is_open])
            holes = len(np.unique(rims[topology.starts[is_open]]))
            faults = [f"{count(holes, 'hole')} with {count(rim, 'open edge')}"] * bool(rim)
            faults += [f"{count(forks, 'edge')} with more than two faces"] * bool(forks)
            yield marked.finding(
                f"It is not watertight {marked.where}: {listed(faults)}.",
                "a face was left inside it, or two solids share an edge" if forks else "faces are missing",
                "Use Select > Select All by Trait > Non Manifold, then delete inner faces and fill holes.",
                {"holes": holes, "open_edges": rim, "forked_edges": forks},
            )
        elif len(pinches := _pinched_vertices(topology)):
            marked = Marked(unique, "VERT", pinches)
            yield marked.finding(
                f"Its surface is pinched to a point at {count(len(pinches), 'vertex')} {marked.where}.",
                "two parts were merged at a single vertex",
                "Rip the vertex apart, or join the parts by a neck that has some width.",
                {"pinched_vertices": len(pinches)},
            )


@check("mesh.degenerate", reads=Detail.EDGES, severity=Severity.WARNING, on=False)
def find_degenerate(scene: Scene) -> Iterator[Finding]:
    """Faces have no area, so they have no normal and no tangent.

    A face counts if it is no wider than the rounding of its coordinates. Small or slender faces are fine.
    """
    for unique in unique_meshes(scene):
        topology = topology_of(unique.part.mesh)
        starts, ends = (topology.positions.take(some, axis=0) for some in (topology.starts, topology.ends))
        longest = np.maximum.reduceat(lengths(ends - starts), topology.face_starts)
        rounding = FLOAT32_STEP * np.abs(topology.centres).max(axis=1)
        faces = np.flatnonzero(topology.is_sound & (topology.areas <= longest * rounding / 2))
        if len(faces):
            marked = Marked(unique, "FACE", faces)
            yield marked.finding(
                f"{count(len(faces), 'face')} {marked.where} {agreeing(len(faces), 'has', 'have')} no area.",
                "an extrusion was cancelled, a bevel was clamped, or vertices were scaled onto each other",
                "Use Mesh > Clean Up > Degenerate Dissolve.",
                {"faces": len(faces)},
            )


@check("mesh.doubled", reads=Detail.EDGES, severity=Severity.WARNING, on=False)
def find_doubled(scene: Scene) -> Iterator[Finding]:
    """Faces lie exactly on other faces, or open edges meet without being merged.

    A card with a face for each side is fine, and so are the seams that an importer or an Edge Split
    modifier makes.
    """
    for unique in unique_meshes(scene):
        mesh, topology = unique.part.mesh, topology_of(unique.part.mesh)
        is_split = scene.is_imported or any(m.kind == "Edge Split" for m in unique.owner.modifiers)
        if len(doubles := _doubled_faces(topology)):
            marked, noun, cause = Marked(unique, "FACE", doubles), "face", "geometry was duplicated in place"
        elif not is_split and len(doubles := _unmerged_vertices(mesh, topology)):
            marked, noun = Marked(unique, "VERT", doubles), "vertex"
            cause = "parts were joined but not merged"
        else:
            continue
        yield marked.finding(
            f"{count(len(doubles), noun)} {marked.where} "
            f"{agreeing(len(doubles), 'lies on another', 'lie on others')}.",
            cause,
            "Select all and use Mesh > Clean Up > Merge by Distance.",
            {"faces" if noun == "face" else "vertices": len(doubles)},
        )


@check("mesh.loose", reads=Detail.EDGES, severity=Severity.WARNING, on=False)
def find_loose(scene: Scene) -> Iterator[Finding]:
    """Vertices or edges belong to no face.

    They never render, but they enlarge the bounds and confuse slicers and collision generators.
    """
    for unique in unique_meshes(scene):
        mesh = unique.part.mesh
        edges = np.flatnonzero(np.bincount(mesh.corner_edges, minlength=len(mesh.edges)) == 0)
        is_loose = np.bincount(mesh.corner_vertices, minlength=len(mesh.positions)) == 0
        is_alone = is_loose.copy()
        is_alone[mesh.edges[edges]] = False
        if not (alone := int(is_alone.sum())) and not len(edges):
            continue
        marked = Marked(unique, "VERT", np.flatnonzero(is_loose)) if alone else Marked(unique, "EDGE", edges)
        found = [count(n, noun) for n, noun in ((alone, "vertex"), (len(edges), "edge")) if n]
        yield marked.finding(
            f"{listed(found)} {marked.where} {agreeing(alone + len(edges), 'belongs', 'belong')} to no face.",
            "their faces were deleted, or they were guides for modelling",
            "Select all and use Mesh > Clean Up > Delete Loose.",
            {"vertices": alone, "edges": len(edges)},
            amount=alone + len(edges),
        )


@check(
    "mesh.ngons",
    reads=Detail.EDGES,
    severity=Severity.WARNING,
    on=False,
    echoes=Echo(id_of(find_missing_tangents)),
)
def find_ngons(scene: Scene, settings: NgonSettings) -> Iterator[Finding]:
    """A mesh with a normal map has faces of more than four sides, so it is exported without tangents.

    The engine then makes up its own, and the normal map may light differently. One n-gon anywhere in the
    mesh is enough. Meshes that need no tangents are fine.
    """
    for unique in unique_meshes(scene):
        part = unique.part
        faces = np.flatnonzero(part.mesh.face_sizes > 4)
        mapped = [material for material in part.used_materials if _needs_tangents(material)]
        if not len(faces) or not (slot_mask(part, mapped).any() or settings.everywhere):
            continue
        marked = Marked(unique, "FACE", faces)
        yield marked.finding(
            f"{count(len(faces), 'face')} {marked.where} {agreeing(len(faces), 'has', 'have')} more than "
            "four sides" + (f", so no tangents can be exported for '{mapped[0].name}'." if mapped else "."),
            "caps, booleans and dissolved edges leave n-gons",
            "Triangulate them in Edit Mode (Face > Triangulate Faces).",
            {"faces": len(faces), "most_sides": int(part.mesh.face_sizes.max())},
        )


def _needs_tangents(material: Material) -> bool:
    maps = material.nodes_of("ShaderNodeNormalMap")
    # Importers add the node even where there is no picture to plug into it.
    return any(
        node.settings.get("space") == "TANGENT" and not isinstance(node.inputs["Color"][0], float)
        for node in maps
    )


def _pinched_vertices(topology: Topology) -> Ints:
    """Those whose faces form more than one fan."""
    corners = np.flatnonzero(topology.twins >= 0)
    twins = topology.twins[corners]
    beside = np.where(topology.disagrees[corners], twins, topology.next_corners[twins])
    collapsed = np.flatnonzero(topology.uses == 0)
    first, second = np.append(corners, collapsed), np.append(beside, topology.next_corners[collapsed])
    fans = components(len(topology.starts), first, second)
    fan_vertices = np.zeros(fans.max() + 1, np.intp)
    fan_vertices[fans] = topology.starts
    # Closed fans only: cards that touch at a corner are just open edges.
    is_closed = np.bincount(fans, topology.uses == 1) == 0
    return np.flatnonzero(np.bincount(fan_vertices[is_closed]) > 1)


def _doubled_faces(topology: Topology) -> Ints:
    """All but the first of the faces that run through the same points in the same direction."""
    spots = _scrambled(spots_of(topology.positions, bounds(topology.positions)).astype(np.uint64))
    # A sum over directed edges is blind to which corner a face starts at.
    edges = _scrambled(spots[topology.starts] + np.uint64(3) * spots[topology.ends])
    faces = np.flatnonzero(topology.areas > 0)
    kinds = numbered(np.add.reduceat(edges, topology.face_starts)[faces])
    return np.delete(faces, np.unique(kinds, return_index=True)[1])


def _scrambled(values: Ints) -> Ints:
    """The finaliser of SplitMix64."""
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB), (31, 1)):
        values = (values ^ (values >> np.uint64(shift))) * np.uint64(factor)
    return values


def _unmerged_vertices(mesh: Mesh, topology: Topology) -> Ints:
    """Those that welding removed from seams. Corners that only touch, and cards back to back, are apart."""
    is_seam = (topology.twins >= 0) & (mesh.corner_edges != mesh.corner_edges[topology.twins])
    is_card = topology.is_solid & (np.abs(topology.volumes()) <= 1e-6 * topology.shell_areas**1.5)
    is_seam &= ~is_card[topology.shells[topology.corner_faces]]
    corners = np.append(np.flatnonzero(is_seam), topology.next_corners[is_seam])
    vertices = mesh.corner_vertices[corners]
    return np.asarray(np.unique(vertices[vertices != topology.starts[corners]]))


@dataclass(frozen=True)
class CrossingSettings:
    between_parts: bool = setting(True, "Whether separate parts of one mesh count when they overlap")


@check("mesh.self_intersection", reads=Detail.EDGES, severity=Severity.WARNING, on=False)
def find_self_intersection(scene: Scene, settings: CrossingSettings) -> Iterator[Finding]:
    """Faces of one mesh pass through each other.

    Slicers and booleans may then fill or hollow the overlap. Faces that only touch are fine.
    """
    for unique in unique_meshes(scene):
        mesh, topology = unique.part.mesh, topology_of(unique.part.mesh)
        kept = topology.areas[mesh.triangle_faces] > 0
        faces, corners = mesh.triangle_faces[kept], mesh.positions[mesh.triangles[kept]]
        slack = 8 * FLOAT32_STEP * float(np.abs(topology.positions).max())
        pairs: list[Ints] = [np.empty((2, 0), np.intp)]
        points = [np.empty((0, 3))]
        for first, second in TriangleTree(corners).overlapping_batches(*triangle_boxes(corners)):
            wanted = faces[first] < faces[second]
            if not settings.between_parts:
                wanted &= topology.shells[faces[first]] == topology.shells[faces[second]]
            first, second = first[wanted], second[wanted]
            crossed, places = crossings(corners[first], corners[second], slack)
            pairs.append(faces[np.array([first[crossed], second[crossed]])])
            points.append(places)
        found, places = np.concatenate(pairs, axis=1), np.concatenate(points)
        if not len(places):
            continue
        marked = Marked(unique, "FACE", np.unique(found))
        marked.point_at(unique.to_world(places))
        is_folded = (topology.shells[found[0]] == topology.shells[found[1]]).any()
        crossing = len(marked.elements.indices)
        yield marked.finding(
            f"{count(crossing, 'face')} pass through each other {marked.where}, "
            f"over {scene.units.length(diagonal(marked.points))}.",
            "the surface folds through itself"
            if is_folded
            else "parts overlap, and were joined but not fused",
            "Pull the faces apart, or fuse them with a Boolean union (Self Intersection on) or a Remesh.",
            {"faces": crossing},
        )
