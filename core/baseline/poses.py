"""The shapes that a deforming object takes over time, and the .npz file that stores them."""

import json
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import field, replace
from functools import cached_property

import numpy as np

from ..geometry.arrays import Floats, diagonal, lengths, spread_over
from ..geometry.surface import Surface, surface_of, vertices_of
from ..io.npz import Arrays, pack, unpack
from ..io.records import from_plain, to_plain
from ..lazy_dataclass import dataclass
from ..scene.rendered_scene import RenderedObject
from .appearance import byte_planes, face_arrays, joined, notes_array, surface_from
from .facts import Facts, facts_of

MAX_STORED_VERTICES = 250_000
MIN_POSES, MAX_POSES = 8, 64
_EXACT = 5e-5
"""Of the diagonal: a blend this near needs no further pose."""
_STEP = 5e-6
"""Of the diagonal: far below any tolerance, and it leaves small whole numbers that compress."""


@dataclass(frozen=True, eq=False)
class Pose:
    frame: int
    facts: Facts
    surface: Surface
    """In object space."""


@dataclass(frozen=True, eq=False)
class Blend:
    """A frame whose coordinates are weighted sums of those of the stored poses.

    Skinning and shape keys are linear, so a few poses give all others.
    """

    frame: int
    facts: Facts
    weights: Floats
    error: float
    """How far a vertex is from where it really was."""


@dataclass(frozen=True, eq=False)
class Animation:
    poses: list[Pose]
    basis: list[int] = field(default_factory=list)
    """Which of the poses are blended. They have the same faces."""
    blends: list[Blend] = field(default_factory=list)

    @cached_property
    def frames(self) -> dict[int, Pose | Blend]:
        both: list[Pose | Blend] = [*self.poses, *self.blends]
        return {item.frame: item for item in both}

    @cached_property
    def coordinates(self) -> Floats:
        """A row for each axis of each pose of the basis, and one that shifts."""
        rows = np.concatenate([self.poses[index].surface.vertices.T for index in self.basis])
        return np.vstack([rows, np.ones(rows.shape[1])])

    @cached_property
    def solver(self) -> Floats:
        """From a shape's coordinates to the weights that come nearest to it."""
        return np.linalg.pinv(self.coordinates, 1e-9)

    def at(self, frame: int, today: Floats | None = None) -> tuple[Pose, float]:
        """The pose, and its error. `today` holds the same vertices as they are now, in the same order."""
        item = self.frames[frame]
        if isinstance(item, Pose):
            return item, 0.0
        vertices, error = (item.weights @ self.coordinates).T, item.error
        if (
            today is not None
            and today.shape == vertices.shape
            and lengths(today - vertices).max() < 4 * error
        ):
            # A change that would drown in the error still shows in the weights.
            change = ((today.T @ self.solver - item.weights) @ self.coordinates).T
            if lengths(change).max() > 10 * _EXACT * diagonal(vertices):
                vertices, error = today - change, 0.0
        return Pose(frame, item.facts, replace(self.poses[self.basis[0]].surface, vertices=vertices)), error


def record(played: Mapping[int, RenderedObject]) -> Animation:
    """Every frame that has the commonest faces, and as many of the others as fit."""
    by_faces = defaultdict(list)
    for frame, obj in played.items():
        # Equal arrays are one array, within one playing.
        by_faces[tuple((id(p.mesh.corner_vertices), len(p.placements)) for p in obj.parts)].append(frame)
    shapes = {frame: vertices_of(played[frame]) for frame in max(by_faces.values(), key=len, default=[])}
    size = max(map(len, shapes.values()), default=0)
    shapes = {frame: shape for frame, shape in shapes.items() if len(shape) == size}
    max_poses = int(np.clip(MAX_STORED_VERTICES // max(size, 1), MIN_POSES, MAX_POSES))
    others = sorted(played.keys() - shapes.keys())
    basis = _spanning(shapes, max_poses - min(len(others), max_poses // 2))
    kept = sorted([*basis, *(others[index] for index in spread_over(len(others), max_poses - len(basis)))])
    poses = [Pose(f, facts_of(played[f]), surface_of(played[f])) for f in kept]
    # Blends are fitted to the poses as they will be read back.
    stored = decode(encode(Animation(poses, [kept.index(frame) for frame in basis])))
    if not basis:
        return stored
    blends = []
    for frame in sorted(shapes.keys() - set(basis)):
        weights = (shapes[frame].T @ stored.solver).astype(np.float32)
        error = float(lengths((weights @ stored.coordinates).T - shapes[frame]).max())
        blends.append(Blend(frame, facts_of(played[frame]), weights, error))
    return Animation(poses, stored.basis, blends)


def _spanning(shapes: Mapping[int, Floats], max_poses: int) -> list[int]:
    """Each next frame is the one that those chosen before give worst."""
    rests = {frame: np.ascontiguousarray((s - s.mean(axis=0)).T) for frame, s in shapes.items()}
    exact = _EXACT * max(map(diagonal, shapes.values()), default=0)
    chosen: list[int] = []
    while rests and len(chosen) < max_poses:
        errors = {frame: float((rest * rest).sum(axis=0).max()) ** 0.5 for frame, rest in rests.items()}
        worst = max(errors, key=errors.__getitem__)
        rests = {frame: rest for frame, rest in rests.items() if errors[frame] > exact or frame == worst}
        if chosen and errors[worst] <= exact:
            break
        chosen.append(worst)
        _, strengths, axes = np.linalg.svd(rests.pop(worst), full_matrices=False)
        axes = axes[strengths > 1e-3 * strengths[0]]
        for rest in rests.values():
            rest -= (rest @ axes.T) @ axes
    return chosen


def encode(animation: Animation, inputs: str = "") -> bytes:
    """Each pose is stored as its difference from the one before, where they have the same faces.

    `inputs` is a digest of all that made them, where that can be known.
    """
    poses, blends = animation.poses, animation.blends
    step = 2.0 ** np.floor(np.log2(_STEP * max([1e-20, *(diagonal(p.surface.vertices) for p in poses)])))
    arrays, notes, before, last = {}, [], None, np.zeros(0, np.int64)
    for index, pose in enumerate(poses):
        surface, cells = pose.surface, np.round(pose.surface.vertices.T / step).astype(np.int64)
        follows = (
            before is not None and cells.shape == last.shape and np.array_equal(before, surface.triangles)
        )
        change = np.diff(cells - last if follows else cells, prepend=0)
        # Interleaved signs keep the high bytes of small negative numbers at zero.
        arrays[f"{index}_vertices"] = byte_planes(((change << 1) ^ (change >> 63)).astype("<i8"))
        arrays |= {} if follows else face_arrays(surface, f"{index}_")
        notes.append({"frame": pose.frame, "facts": to_plain(pose.facts), "omitted": surface.omitted})
        before, last = surface.triangles, cells
    arrays["weights"] = np.array([blend.weights for blend in blends], np.float32)
    blended = [{"frame": b.frame, "facts": to_plain(b.facts), "error": b.error} for b in blends]
    contents = {"step": step, "poses": notes, "basis": animation.basis, "blends": blended}
    return pack({"notes": notes_array(contents | {"inputs": inputs}), **arrays})


def contents_of(content: bytes) -> tuple[str, set[int]]:
    """Its `inputs` and its frames, without the work of reading its poses."""

    def read(arrays: Arrays) -> tuple[str, set[int]]:
        notes = json.loads(arrays["notes"].tobytes())
        frames = {int(note["frame"]) for note in (*notes["poses"], *notes.get("blends", ()))}
        return str(notes.get("inputs", "")), frames

    return unpack(content, read)


def decode(content: bytes) -> Animation:
    """Raises ValueError for anything that `encode` did not write."""
    return unpack(content, _poses_from)


def _poses_from(arrays: Arrays) -> Animation:
    notes, poses = json.loads(arrays["notes"].tobytes()), []
    faces, last = "", np.zeros(1, np.int64)
    for index, note in enumerate(notes["poses"]):
        change = joined(arrays[f"{index}_vertices"], "<i8")
        cells = np.cumsum((change >> 1) ^ -(change & 1), axis=1)
        if f"{index}_triangles" in arrays:
            faces, last = f"{index}_", cells
        else:
            last = last + cells
        vertices: Floats = last.T * float(notes["step"])
        surface = surface_from(arrays, vertices, note["omitted"], faces)
        poses.append(Pose(int(note["frame"]), from_plain(Facts, note["facts"]), surface))
    blends = [
        Blend(int(note["frame"]), from_plain(Facts, note["facts"]), weights, float(note["error"]))
        for note, weights in zip(notes.get("blends", ()), arrays.get("weights", ()), strict=True)
    ]
    animation = Animation(poses, notes.get("basis", []), blends)
    if blends and blends[0].weights.shape != (3, len(animation.coordinates)):
        raise ValueError("its weights do not fit its poses")
    return animation
