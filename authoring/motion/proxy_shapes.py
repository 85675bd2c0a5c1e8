"""The shapes that could stand in for a mesh, and where two of a kind first touch."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ...core.geometry.arrays import Floats, Ints, dot, farthest_apart, lengths, normalized
from ...core.motion.colliders import hull_of, primitive
from ...core.motion.separation import RigidPose
from ...core.motion.solid import Solid, scattered

EXACT = "mesh"
_CAPSULE_SPHERES = 41
_LEVELS, _BRANCHES = 4, 4
_SURFACE_POINTS, _ROUNDS = 1500, 8


class Meeting(NamedTuple):
    travel: float
    point: Floats
    normal: Floats
    """From the one that moves to the one that waits."""


@dataclass(frozen=True, eq=False)
class Proxy:
    name: str
    shape: str
    """As Blender's rigid bodies name it."""
    spheres: Floats | None = None
    """A centre and a radius in each row."""
    points: Floats | None = None
    """Whose hull it is, if it is not made of spheres."""

    def meeting(self, moving: RigidPose, waiting: RigidPose, way: Floats) -> Meeting | None:
        """None if they pass each other."""
        if self.spheres is None:
            return self._hulls_meet(moving, waiting, way)
        centres, radii = self.spheres[:, :3], self.spheres[:, 3]
        targets = waiting.to_world(centres)
        between = targets - moving.to_world(centres)[:, None]
        along = between @ way
        room = (radii + radii[:, None]) ** 2 - dot(between, between) + along**2
        travels = np.where(room > 0, along - np.sqrt(np.abs(room)), np.inf)
        own, other = np.unravel_index(travels.argmin(), travels.shape)
        if np.isinf(travel := float(travels[own, other])):
            return None
        normal = normalized(between[own, other] - travel * way)
        return Meeting(travel, targets[other] - normal * radii[other], normal)

    def _hulls_meet(self, moving: RigidPose, waiting: RigidPose, way: Floats) -> Meeting | None:
        """The shortest travel after which some point is inside both: a linear programme."""
        from scipy.optimize import linprog

        planes, size = self._planes
        ours, theirs = (planes[:, :3] @ pose.turn.T for pose in (moving, waiting))
        rows = np.block([[ours, -(ours @ way)[:, None]], [theirs, np.zeros((len(planes), 1))]])
        limits = np.concatenate([ours @ moving.place - planes[:, 3], theirs @ waiting.place - planes[:, 3]])
        found = linprog([0, 0, 0, 1], rows, limits / size, bounds=(None, None), options={"presolve": False})
        if not found.success:
            return None
        normal = normalized(-found.ineqlin.marginals[: len(planes)] @ ours)
        return Meeting(float(found.x[3] * size), found.x[:3] * size, normal)

    @cached_property
    def _planes(self) -> tuple[Floats, float]:
        assert self.points is not None
        return hull_of(self.points)[1], float(np.ptp(self.points, axis=0).max())


def proxies_of(solid: Solid, scale: Floats) -> list[Proxy]:
    """The solid is about its object's origin, with the object's `scale` applied. The last is the mesh."""
    half = np.ptp(solid.box, axis=0) / 2
    # Blender fits round shapes before it scales them, and then by one axis only.
    unscaled = half / scale
    ball, tube = unscaled.max() * scale[0], unscaled[:2].max() * scale[1]
    heights = np.linspace(-1, 1, _CAPSULE_SPHERES) * max(unscaled[2] - unscaled[:2].max(), 0) * scale[2]
    trees = enumerate(sphere_levels(solid))
    return [
        Proxy("sphere", "SPHERE", spheres=np.array([[0, 0, 0, ball]])),
        Proxy("box", "BOX", points=primitive("box", half)),
        Proxy("capsule", "CAPSULE", spheres=np.array([[0, 0, height, tube] for height in heights])),
        Proxy("hull", "CONVEX_HULL", points=solid.samples),
        *(Proxy(f"sphere tree {level}", "COMPOUND", spheres=spheres) for level, spheres in trees),
        Proxy(EXACT, "MESH", points=solid.samples),
    ]


def sphere_levels(solid: Solid) -> list[Floats]:
    """Ever closer covers of the surface, each splitting the one above. A row is a centre and a radius."""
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
