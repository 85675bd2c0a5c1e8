"""Embree's guess at the first triangle on each ray. It works in single precision."""

import functools

import numpy as np

from .arrays import Floats, Ints, dot, lengths, normalized, rounding_gap


class EmbreeMesh:
    def __init__(self, vertices: Floats, triangles: Ints, low: Floats, high: Floats) -> None:
        """`low` and `high` bound the triangles."""
        from embreex.mesh_construction import TriangleMesh
        from embreex.rtcore_scene import EmbreeScene

        # Small numbers round less. Moving the centre to zero would enlarge those of a mesh that spans it.
        self._shift = np.clip(0, low, high)
        self._centre, self._radius = (low + high) / 2 - self._shift, lengths(high - low)
        self._scene = EmbreeScene(_device())
        TriangleMesh(self._scene, (vertices - self._shift).astype(np.float32), triangles.astype(np.int32))

    def first_hits(self, origins: Floats, directions: Floats) -> Ints:
        """-1 for a miss. Rays start a little early, so that rounding skips nothing."""
        origins, ways = origins - self._shift, normalized(directions)
        origins += ways * np.maximum(dot(self._centre - origins, ways) - self._radius, 0)[:, None]
        origins -= ways * rounding_gap(origins)[:, None]
        hits, is_ray = np.full(len(origins), -1), np.isfinite(origins).all(axis=1) & ways.any(axis=1)
        hits[is_ray] = self._scene.run(origins[is_ray].astype(np.float32), ways[is_ray].astype(np.float32))
        return hits

    def distances(self, origins: Floats, direction: Floats) -> Floats:
        """Along parallel rays that start near the mesh; NaN for a miss. `direction` is a unit vector."""
        starts = np.asarray(origins - self._shift.astype(np.float32), np.float32, order="C")
        found = self._scene.run(starts, direction[None].astype(np.float32), query="DISTANCE")
        return np.where(found < 1e30, found, np.float32(np.nan))


@functools.cache
def _device() -> object:
    from embreex.rtcore import EmbreeDevice

    return EmbreeDevice()
