"""Faces of one mesh that pass through each other."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.findings import Finding, Severity
from ...core.geometry.arrays import FLOAT32_STEP, diagonal
from ...core.geometry.bvh import TriangleTree, triangle_boxes
from ...core.geometry.intersection import crossings
from ...core.geometry.topology import topology_of
from ...core.scene.rendered_scene import Detail, Scene
from ...core.scene.unique_meshes import unique_meshes
from ...core.settings import setting
from ...core.wording import count
from ..registry import check
from .marking import Marked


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
        pairs, points = [np.empty((2, 0), np.intp)], [np.empty((0, 3))]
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
