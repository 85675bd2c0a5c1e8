"""Where an object is, whether it shows, and what its animated values are, at each frame."""

import enum
from dataclasses import field, replace
from functools import cached_property

import numpy as np

from ..geometry.arrays import Array, Bools, Floats, lengths
from ..lazy_dataclass import dataclass

SCENE = ""
"""The subject that holds the scene's own values. No object can have this name."""
UNIT_BOX: Floats = np.array([[-0.5] * 3, [0.5] * 3])
"""Of what has no extent of its own."""


class SubjectRole(enum.StrEnum):
    SURFACE = "surface"
    CAMERA = "camera"
    LIGHT = "light"
    POINT_LIGHT = "point light"
    SPOT_LIGHT = "spot light"
    SUN = "sun"
    HELPER = "helper"
    SCENE = "scene"

    @property
    def is_light(self) -> bool:
        return self in (SubjectRole.LIGHT, SubjectRole.POINT_LIGHT, SubjectRole.SPOT_LIGHT, SubjectRole.SUN)


class Holder(enum.StrEnum):
    """The data-block that a value lies in, as seen from an object or the scene."""

    OBJECT = "object"
    DATA = "data"
    DATA_NODES = "data nodes"
    MATERIAL = "material"
    MATERIAL_NODES = "material nodes"
    GROUP = "node group"
    SCENE = "scene"
    WORLD = "world"
    WORLD_NODES = "world nodes"
    COMPOSITOR = "compositor"


class Certainty(enum.StrEnum):
    """Whether another value shows in the picture."""

    SURE = "sure"
    LIKELY = "likely"
    """A render decides. Where there can be none, it counts as a change."""
    POSSIBLE = "possible"
    """Only a render makes it a change."""


class Quantity(enum.StrEnum):
    NUMBER = "number"
    LEVEL = "level"
    """A brightness or a colour, which the eye judges by its ratio."""
    CHOICE = "choice"


@dataclass(frozen=True)
class ValueChannel:
    """One property that is keyed or driven."""

    holder: Holder
    block: str
    """The name of a material or a node group; empty for the others."""
    path: str
    """From the holder. For a socket it ends in `inputs` or `outputs`, whose order varies with the version."""
    socket: str = ""
    label: str = field(default="", compare=False)
    quantity: Quantity = field(default=Quantity.NUMBER, compare=False)
    effect: Certainty = field(default=Certainty.SURE, compare=False)
    switch: str = field(default="", compare=False)
    """Another socket of its node. While that is zero, this one counts for nothing."""


DRAWING = ValueChannel(Holder.DATA, "", "layers", label="Drawing", quantity=Quantity.CHOICE)
"""A number for what a Grease Pencil object's layers show."""


@dataclass(frozen=True, eq=False)
class Track:
    """Each array has a row for every frame, or one for all."""

    frames: range | None
    """None for what nothing can move, and so holds at any frame."""
    matrices: Floats
    """(n, 4, 4), into the world."""
    enabled: Bools
    """Whether it takes part in the render, whatever its size."""
    box: Floats
    """In object space."""
    values: dict[ValueChannel, Floats] = field(default_factory=dict)
    """(n, components)."""

    def over(self, frames: range) -> "Track":
        """With a row for each of these frames, which must lie within its own."""
        start = frames.start - self.frames.start if self.frames else 0

        def rows(array: Array) -> Array:
            if len(array) == 1:
                return np.broadcast_to(array, (len(frames), *array.shape[1:]))
            return array[start : start + len(frames)]

        values = {channel: rows(array) for channel, array in self.values.items()}
        return replace(
            self, frames=frames, matrices=rows(self.matrices), enabled=rows(self.enabled), values=values
        )

    @cached_property
    def sizes(self) -> Floats:
        """The diagonal of its box in the world. Zero where it is scaled to a line or a point."""
        axes = self.matrices[:, :3, :3].transpose(0, 2, 1)
        has_area = lengths(np.cross(axes, np.roll(axes, 1, axis=1))).max(axis=1) > 0
        return np.asarray(lengths(lengths(axes) * (self.box[1] - self.box[0])) * has_area)


def common_frames(first: range, second: range | None) -> range:
    return first if second is None else range(max(first.start, second.start), min(first.stop, second.stop))


def runs_of(flags: Bools, first_frame: int) -> list[tuple[int, int]]:
    """The first and the last frame of each stretch in which the flags are set."""
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).reshape(-1, 2) + first_frame
    return [(start, stop - 1) for start, stop in edges.tolist()]


def varies(rows: Array) -> bool:
    """By more than the rounding of single precision."""
    values = rows.astype(np.float64, copy=False)
    return bool((np.ptp(values, axis=0) > 2e-6 * max(float(np.abs(values).max(initial=0)), 1e-3)).any())
