"""The shapes that a deforming object takes over time, and the .npz file that stores them."""

import json
from dataclasses import dataclass

import numpy as np

from .arrays import Floats, diagonal, lengths, spread_over
from .facts import Facts
from .look import byte_planes, face_arrays, joined, notes_array, surface_from
from .packing import Arrays, pack, unpack
from .records import from_plain, to_plain
from .surface import Surface

_MOST_STORED_VERTICES = 250_000
_FEWEST_POSES = 4
_STEP = 5e-6
"""Of the diagonal: far below any tolerance, and it leaves small whole numbers that compress."""


@dataclass(frozen=True, eq=False)
class Pose:
    frame: int
    facts: Facts
    surface: Surface
    """In object space."""


def well_chosen(poses: list[Pose], still: Surface) -> list[Pose]:
    """All that fit the budget. Each next one is the least like the still shape and those chosen before."""
    size = max((len(pose.surface.vertices) for pose in poses), default=0)
    most = max(_MOST_STORED_VERTICES // max(size, 1), _FEWEST_POSES)
    if len(poses) <= most:
        return poses
    if any(len(pose.surface.vertices) != len(still.vertices) for pose in poses):
        return [poses[index] for index in spread_over(len(poses), most)]
    offsets = np.stack([pose.surface.vertices - still.vertices for pose in poses])
    moving = np.flatnonzero(np.ptp(offsets, axis=0).any(axis=1))
    offsets = offsets[:, moving[spread_over(len(moving), 3000)]]
    # A character that walks away is in no new pose for that.
    offsets -= np.median(offsets, axis=1, keepdims=True) if len(moving) > size / 2 else 0
    gaps, chosen = lengths(offsets).max(axis=1, initial=0), set()
    for _ in range(most):
        chosen.add(best := int(gaps.argmax()))
        gaps = np.minimum(gaps, lengths(offsets - offsets[best]).max(axis=1, initial=0))
    return [poses[index] for index in sorted(chosen)]


def encode(poses: list[Pose]) -> bytes:
    """Each pose is stored as its difference from the one before, where they have the same faces."""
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
    return pack({"notes": notes_array({"step": step, "poses": notes}), **arrays})


def decode(content: bytes) -> list[Pose]:
    """Raises ValueError for anything that `encode` did not write."""
    return unpack(content, _poses_from)


def _poses_from(arrays: Arrays) -> list[Pose]:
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
    return poses
