"""Ever closer covers of a surface with spheres, each level splitting the one above."""

import numpy as np

from ...core.geometry.arrays import Floats, Ints, lengths
from ...core.motion.solid import Solid, farthest_apart, scattered

_LEVELS, _BRANCHES = 4, 4
_SURFACE_POINTS, _ROUNDS = 1500, 8


def sphere_levels(solid: Solid) -> list[Floats]:
    """For each level, a centre and a radius in every row."""
    points = np.concatenate([solid.samples, scattered(solid.corners, _SURFACE_POINTS)])
    patches, levels = [points], []
    for _ in range(_LEVELS):
        levels.append(np.array([_cover(patch, solid) for patch in patches]))
        patches = [patch[part] for patch in patches for part in _split(patch)]
    return levels


def _split(points: Floats) -> list[Ints]:
    """By k-means."""
    centres = points[farthest_apart(points, _BRANCHES)]
    for _ in range(_ROUNDS):
        labels = lengths(points[:, None] - centres).argmin(axis=1)
        parts = [np.flatnonzero(labels == label) for label in np.unique(labels)]
        centres = np.array([points[part].mean(axis=0) for part in parts])
    return list(parts)


def _cover(patch: Floats, solid: Solid) -> Floats:
    """The sphere around a patch that sticks out least. Deep in the solid, a large one hugs the surface."""
    middle, front = (patch.min(axis=0) + patch.max(axis=0)) / 2, solid.outside * solid.is_closed
    outward = solid.nearest(middle[None], front).normals[0]
    shares = np.linspace(0, 1, 9)[:, None]
    inward = middle - outward * shares * solid.diameter / 2
    centres = np.concatenate([inward, middle + shares * (solid.mass.centre - middle)])
    radii = lengths(centres[:, None] - patch).max(axis=1)
    best = int((radii + solid.nearest(centres, front).distances).argmin())
    return np.append(centres[best], max(radii[best], 1e-3 * solid.diameter))
