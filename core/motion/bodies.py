"""A shot as evidence: rigid bodies, their paths, and the camera that watches them."""

from collections.abc import Callable
from dataclasses import field
from functools import cached_property

import numpy as np

from ..geometry.arrays import Bools, Floats, Ints, box_corners, lengths, normalized, transform
from ..lazy_dataclass import dataclass
from ..views.shots import Viewpoint
from ..wording import Units
from .colliders import Collider
from .rotation_vectors import rotation, rotation_vector
from .separation import RigidPose
from .solid import Solid

CHARACTER = "it deforms, or a bone carries it"


@dataclass(frozen=True)
class Physics:
    """A body's rigid-body settings."""

    mass: float
    restitution: float
    friction: float
    damping: float = 0.0
    """The share of its speed that it loses in a second."""
    is_in_world: bool = True
    """Blender simulates only the Rigid Body World's collection. A game engine reads the settings alone."""


@dataclass(frozen=True, eq=False)
class Body:
    """Objects that move as one. Each array has a row for every frame."""

    name: str
    places: Floats
    """Of its centre of mass, which is the origin of its own space."""
    turns: Floats
    box: Floats
    """In its own space, which has the world's scale."""
    make_solid: Callable[[], Solid]
    present: Bools
    simulated: Bools
    squash: Floats
    """By what share its scale differs from the usual one."""
    moves: bool = False
    is_shown: bool = True
    """False for what only stops other things: a hidden collider, or a shadow catcher."""
    is_patterned: bool = False
    is_baked: bool = False
    """Whether its keys were made by a simulation."""
    physics: Physics | None = None
    collider: Collider | None = None
    driven: str = ""
    """Why its setup says that it is not a free body."""
    parents: tuple[str, ...] = ()
    rig: str = ""
    """The topmost moving object that carries it, or itself."""
    placement: Floats = field(default_factory=lambda: np.eye(4))
    """From the object's space into the body's."""

    def from_object(self, points: Floats) -> Floats:
        return transform(self.placement, points)

    @cached_property
    def solid(self) -> Solid:
        return self.make_solid()

    @cached_property
    def steps(self) -> Floats:
        """From each frame to the next."""
        return np.diff(self.places, axis=0)

    @cached_property
    def spins(self) -> Floats:
        """Likewise. More than half a turn a frame reads as less, to us as to the viewer."""
        return rotation_vector(self.turns[1:] @ self.turns[:-1].transpose(0, 2, 1))

    @cached_property
    def reach(self) -> float:
        """Of its farthest point from its centre."""
        return (self.moves and self.solid.radius) or float(lengths(box_corners(self.box)).max())

    @cached_property
    def simulated_inertia(self) -> Floats:
        """For a mass of 1, as Blender has it: that of the box around the shape, before the object's scale."""
        shapes = (self.collider and self.collider.shapes) or (self.box,)
        sides = np.ptp(np.concatenate(shapes), axis=0) / lengths(self.placement[:3, :3].T)
        squares = sides**2 * (0.6 if self.collider and self.collider.kind == "sphere" else 1)
        return np.asarray(np.diag(squares.sum() * 1.000001 - squares) / 12)

    def pose(self, time: float) -> RigidPose:
        frame = min(max(int(time), 0), len(self.places) - 2)
        if not self.moves:
            return RigidPose(self.places[0], self.turns[0])
        share = time - frame
        turn = rotation(self.spins[frame] * share) @ self.turns[frame]
        return RigidPose(self.places[frame] + share * self.steps[frame], turn)

    def world_boxes(self) -> Floats:
        """(frames, 2, 3)."""
        middles = self.places + self.turns @ self.box.mean(axis=0)
        halves = np.abs(self.turns) @ (np.ptp(self.box, axis=0) / 2)
        if self.solid.radius:
            halves = np.minimum(halves, self.solid.radius)
        return np.stack([middles - halves, middles + halves], axis=1)

    def is_related(self, other: "Body") -> bool:
        is_parented = self.name in other.parents or other.name in self.parents
        return self.rig == other.rig or is_parented


@dataclass(frozen=True, eq=False)
class Motion:
    bodies: tuple[Body, ...]
    """Those that move come first."""
    first_frame: int
    frame_count: int
    fps: float
    gravity: Floats
    """What a simulated body gains in a frame."""
    units: Units = field(default_factory=Units)
    cameras: tuple[Viewpoint, ...] = ()
    """One for each frame, or none."""

    @cached_property
    def movers(self) -> tuple[Body, ...]:
        return tuple(body for body in self.bodies if body.moves)

    @cached_property
    def down(self) -> Floats:
        return normalized(self.gravity) if self.gravity.any() else np.array([0.0, 0.0, -1.0])

    @cached_property
    def moving_boxes(self) -> Floats:
        """(frames, movers, 2, 3)."""
        return np.stack([body.world_boxes() for body in self.movers], axis=1)

    @cached_property
    def still_boxes(self) -> Floats:
        stills = self.bodies[len(self.movers) :]
        places = np.array([body.places[0] for body in stills]).reshape(-1, 3)
        turns = np.array([body.turns[0] for body in stills]).reshape(-1, 3, 3)
        boxes = np.array([body.box for body in stills]).reshape(-1, 2, 3)
        middles = places + np.einsum("nij,nj->ni", turns, boxes.mean(axis=1))
        halves = np.einsum("nij,nj->ni", np.abs(turns), np.ptp(boxes, axis=1) / 2)
        return np.stack([middles - halves, middles + halves], axis=1)

    def frame_of(self, time: float) -> int:
        return self.first_frame + round(time)

    def near(self, body: Body, first: int, last: int, reach: float) -> list[Body]:
        """The unrelated bodies whose boxes come within reach of a mover's in these frames."""
        window = self.moving_boxes[first : last + 1]
        lows = np.concatenate([window[:, :, 0].min(axis=0), self.still_boxes[:, 0]])
        highs = np.concatenate([window[:, :, 1].max(axis=0), self.still_boxes[:, 1]])
        own = self._indices[body]
        found: Ints = np.flatnonzero(
            ((lows <= highs[own] + reach) & (highs >= lows[own] - reach)).all(axis=1)
        )
        others = (self.bodies[index] for index in found)
        return [other for other in others if other.present[first] and not body.is_related(other)]

    def sees(self, point: Floats, radius: float, time: float) -> bool:
        """Whether any of a ball is in the picture. With no camera, everything may be."""
        if not self.cameras:
            return True
        camera = self.cameras[round(time)]
        column, row, depth = camera.project(point[None])[0]
        if abs(depth) <= radius:
            return bool(lengths(point - camera.position) < 3 * radius)
        margin = radius / float(camera.pixel_size(np.array(abs(depth))))
        is_inside = -margin < column < camera.width + margin and -margin < row < camera.height + margin
        return bool(depth > 0 and is_inside)

    def pixel_size(self, point: Floats, time: float) -> float:
        """What the picture cannot resolve there; 0 with no camera."""
        if not self.cameras:
            return 0.0
        camera = self.cameras[round(time)]
        return abs(float(camera.pixel_size(camera.project(point[None])[:, 2])[0]))

    @cached_property
    def _indices(self) -> dict[Body, int]:
        return {body: index for index, body in enumerate(self.bodies)}
