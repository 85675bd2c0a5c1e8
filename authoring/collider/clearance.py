"""How wide a gap shows between a point and a mesh, which may be open or made of overlapping parts."""

import numpy as np

from ...core.geometry.arrays import Bools, Floats, Ints, dot, lengths, sphere_directions, spread_over
from ...core.geometry.bvh import area_vectors
from ...core.geometry.embree import EmbreeMesh
from ...core.geometry.nearest import kd_tree
from ...core.motion.solid import Solid, by_weight, scattered
from .pieces import distinct

_FACE_POINTS, _EDGE_POINTS, MAX_VERTICES = 16_000, 12_000, 12_000
_RAYS = sphere_directions(16)
_MIN_BACK_FACES = 0.3
"""Of the rays from inside a part. The rest may meet other parts that reach into it."""


class Clearance:
    def __init__(self, solid: Solid, down: Floats) -> None:
        self.solid, corners = solid, solid.corners
        faces, on_faces = scattered(corners, _FACE_POINTS)
        edges, on_edges = _along_edges(corners)
        vertices = corners.reshape(-1, 3)
        some = spread_over(len(vertices), 20 * MAX_VERTICES)
        some = some[distinct(vertices[some])]
        some = np.union1d(
            some[spread_over(len(some), MAX_VERTICES)], [vertices.argmin(0), vertices.argmax(0)]
        )
        self.points = np.concatenate([vertices[some], on_edges, on_faces])
        """All over the surface."""
        self.triangles = np.concatenate([some // 3, edges, faces])
        """The one that each lies on."""
        self.spacing = float(np.sqrt(lengths(area_vectors(corners)).sum() / _FACE_POINTS))
        self._index = kd_tree(self.points)
        self._embree = EmbreeMesh(vertices, np.arange(len(vertices)).reshape(-1, 3), *solid.box)
        # A rock that was modelled without its underside is no cave.
        self._rays = _RAYS if solid.is_closed else _RAYS[_RAYS @ down < 0]

    def offsets(self, points: Floats) -> Floats:
        """To each point from the surface."""
        return self.solid.offsets(points, self.triangles[self._index.query(points, eps=0.1)[1]])

    def seen_from(self, point: Floats) -> tuple[Floats, Floats]:
        """Places on the surface all round, the nearest first, and their normals towards the point."""
        hits = self._embree.first_hits(np.tile(point, (len(_RAYS), 1)), _RAYS)
        faces, ways = hits[hits >= 0], _RAYS[hits >= 0]
        normals = self.solid.normals[faces] * -np.sign(dot(self.solid.normals[faces], ways))[:, None]
        heights = dot(point - self.solid.corners[faces, 0], normals)
        distances = heights / np.maximum(-dot(normals, ways), 1e-9)
        order = np.argsort(distances)
        return (point + distances[:, None] * ways)[order], normals[order]

    def widest(self, points: Floats, negligible: float) -> tuple[float, Floats]:
        """The widest gap at any of these points, and that point. There is none inside the mesh."""
        gaps = lengths(self.offsets(points))
        far = np.argsort(-gaps)[: (gaps > negligible).sum()]
        for batch in np.split(far, [16, 128]):
            gaps[batch[is_inside := self.is_inside(points[batch])]] = 0
            if not is_inside.all():
                break
        return float(gaps.max()), points[gaps.argmax()]

    def is_inside(self, points: Floats) -> Bools:
        if not len(points):
            return np.zeros(0, bool)
        ways = np.tile(self._rays, (len(points), 1))
        hits = self._embree.first_hits(points.repeat(len(self._rays), axis=0), ways)
        is_back = dot(self.solid.normals[hits], ways) * self.solid.outside > 0
        is_shut_in = (hits >= 0).reshape(len(points), -1).all(axis=1)
        return np.asarray(is_shut_in & (is_back.reshape(len(points), -1).mean(axis=1) >= _MIN_BACK_FACES))


def _along_edges(corners: Floats) -> tuple[Ints, Floats]:
    """A wire has next to no area."""
    steps = (np.roll(corners, -1, axis=1) - corners).reshape(-1, 3)
    chosen = by_weight(lengths(steps), _EDGE_POINTS)
    shares = np.arange(_EDGE_POINTS)[:, None] * 0.618034 % 1
    return chosen // 3, corners.reshape(-1, 3)[chosen] + shares * steps[chosen]
