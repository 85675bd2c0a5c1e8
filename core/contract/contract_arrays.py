"""The arrays behind the digests of a shipped object, and the .npz files that store them."""

import json
from dataclasses import fields, replace
from functools import cached_property
from typing import NamedTuple, Self, TypeVar

import numpy as np

from ..baseline.appearance import byte_planes, joined, notes_array
from ..geometry.arrays import Floats, Ints, spread_over
from ..geometry.surface import Surface
from ..io.npz import Arrays, pack, unpack
from ..lazy_dataclass import dataclass

MAX_LAYER_SAMPLES = 768
MAX_POSED_POINTS = 4096
PRECISION = 2.0**-18
"""Of an array's largest value."""


@dataclass(frozen=True, eq=False)
class ContractArrays:
    """Its fields are arrays, names and flags. Their names are the keys of the file."""

    def thinned(self) -> Self:
        """What is stored of it."""
        return self

    def check(self) -> None:
        """Raises ValueError if its fields do not fit together."""


Stored = TypeVar("Stored", bound=ContractArrays)


@dataclass(frozen=True, eq=False)
class RestPoints(ContractArrays):
    """A mesh's vertices before shape keys and modifiers, in object space."""

    positions: Floats
    faces: str
    """A digest. Meshes that share it have their vertices in the same order."""


@dataclass(frozen=True, eq=False)
class KeyOffsets(ContractArrays):
    """How far a shape key at full strength moves each vertex."""

    offsets: Floats


@dataclass(frozen=True, eq=False)
class LayerValues(ContractArrays):
    """A UV map or an attribute, at face corners."""

    positions: Floats
    values: Floats
    corners: int
    """How many the mesh has."""

    def thinned(self) -> Self:
        some = spread_over(len(self.positions), MAX_LAYER_SAMPLES)
        return replace(self, positions=self.positions[some], values=self.values[some])

    def check(self) -> None:
        if len(self.positions) != len(self.values):
            raise ValueError("its values do not fit its corners")


@dataclass(frozen=True, eq=False)
class PlainMesh(ContractArrays):
    vertices: Floats
    triangles: Ints

    @cached_property
    def surface(self) -> Surface:
        count = len(self.triangles)
        return Surface(self.vertices, self.triangles, np.zeros(count, np.int32), np.zeros(count, bool))

    def check(self) -> None:
        if self.triangles.max(initial=-1) >= len(self.vertices):
            raise ValueError("its triangles do not fit its vertices")


@dataclass(frozen=True, eq=False)
class BoneArrays(ContractArrays):
    """It says where its bones rest, so that they are known again after a rename."""

    bones: tuple[str, ...]
    rests: Floats
    """(bones, 4, 4), in the armature's space."""


@dataclass(frozen=True, eq=False)
class BoneWeights(BoneArrays):
    """One entry for each vertex and bone. A vertex's weights add up to 1."""

    vertices: Ints
    indices: Ints
    weights: Floats

    def check(self) -> None:
        is_whole = len(self.vertices) == len(self.indices) == len(self.weights)
        if not is_whole or self.indices.max(initial=-1) >= len(self.bones):
            raise ValueError("its weights do not fit its bones")


@dataclass(frozen=True, eq=False)
class ClipMotion(BoneArrays):
    """What one object does in one clip."""

    frames: Floats
    lengths: Floats
    segments: Ints
    """Of each bone. A bendy one has a joint at each end of each segment, and any other has one joint."""
    turns: Floats
    """(frames, joints, 3, 3). With `shifts`, it takes a point of the armature from rest to its pose."""
    shifts: Floats
    own_turns: Floats
    """(frames, 3, 3). With `own_shifts`, the object in its parent's space. Empty if nothing moves it."""
    own_shifts: Floats
    keys: tuple[str, ...]
    key_values: Floats
    """(frames, keys)."""
    keyed_bones: tuple[str, ...] = ()

    @cached_property
    def first_joints(self) -> Ints:
        """Of each bone, and then the number of joints."""
        return np.cumsum([0, *np.where(self.segments > 1, self.segments + 1, 1)], dtype=np.intp)

    @property
    def places(self) -> Floats:
        """(frames, 3, 4)."""
        return np.concatenate([self.own_turns, self.own_shifts[..., None]], axis=-1)

    def at(self, samples: Ints) -> Self:
        timed = ("frames", "turns", "shifts", "key_values", "own_turns", "own_shifts")
        arrays = {name: getattr(self, name) for name in timed}
        return replace(self, **{name: array[samples] for name, array in arrays.items() if len(array)})

    def check(self) -> None:
        count = len(self.frames)
        fits = self.turns.shape == (count, self.first_joints[-1], 3, 3) and len(self.own_turns) in (0, count)
        if not fits or self.key_values.shape != (count, len(self.keys)):
            raise ValueError("its poses do not fit its frames")


class ClipFrame(NamedTuple):
    """A frame of a clip. With no clip, each bone is bent about the axis that `frame` numbers."""

    clip: str
    frame: float


@dataclass(frozen=True, eq=False, kw_only=True)
class Deformation(ClipMotion):
    """A few poses of an armature, and where they take the evaluated vertices of meshes, in its space."""

    clips: tuple[str, ...]
    """For each of the frames."""
    points: Floats
    offsets: Floats
    """(frames, points, 3)."""
    owners: Ints
    """Which of the meshes each point is of."""

    @property
    def stances(self) -> list[ClipFrame]:
        return list(map(ClipFrame, self.clips, self.frames.tolist()))

    def thinned(self) -> Self:
        some = spread_over(len(self.points), MAX_POSED_POINTS)
        return replace(
            self, points=self.points[some], offsets=self.offsets[:, some], owners=self.owners[some]
        )

    def check(self) -> None:
        super().check()
        if self.offsets.shape != (len(self.frames), len(self.points), 3) or len(self.clips) != len(
            self.frames
        ):
            raise ValueError("its points do not fit its poses")


def encode_arrays(value: ContractArrays) -> bytes:
    """Each row is stored as its difference from the one before, in whole steps, which compresses well."""
    value, arrays, notes = value.thinned(), {}, {}
    for name in (each.name for each in fields(value)):
        item = notes[name] = getattr(value, name)
        if isinstance(item, np.ndarray):
            notes[name] = step = _step_for(name, item)
            cells = np.rint(np.nan_to_num(item, posinf=0, neginf=0) / step) if step else item
            cells = cells.astype("<i4")
            cells[1:] -= cells[:-1].copy()
            # Interleaved signs keep the high bytes of small negative numbers at zero.
            arrays[name] = byte_planes(np.moveaxis((cells << 1) ^ (cells >> 31), 0, -1))
    return pack({"notes": notes_array(notes), **arrays}, residuals=arrays)


def decode_arrays(content: bytes, kind: type[Stored]) -> Stored:
    """Raises ValueError for anything that `encode_arrays` did not write."""

    def build(arrays: Arrays) -> Stored:
        values = {}
        for name, note in json.loads(arrays["notes"].tobytes()).items():
            values[name] = tuple(note) if isinstance(note, list) else note
            if name in arrays:
                change = joined(arrays[name], "<i4")
                cells = np.moveaxis(np.cumsum((change >> 1) ^ -(change & 1), axis=-1), -1, 0)
                values[name] = cells * float(note) if note else cells
        (value := kind(**values)).check()
        return value

    return unpack(content, build)


def _step_for(name: str, array: Floats) -> float:
    """0 for whole numbers."""
    if array.dtype.kind != "f":
        return 0.0
    largest = float(np.abs(array).max(initial=1e-12, where=np.isfinite(array)))
    # A key between two frames must be met again.
    return float(2.0 ** np.ceil(np.log2(largest)) * (2.0**-28 if name == "frames" else PRECISION))
