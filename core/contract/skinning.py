"""Moves points by a clip's bones, as the Armature modifier does."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from ..geometry.arrays import Floats, Ints, dot, lengths, nearest_rotation, transform
from ..lazy_dataclass import dataclass
from .contract_arrays import ClipMotion
from .shipped_objects import RestBone, bone_lineage

BEND = 0.5
"""In radians, at each bone of an armature without clips."""
_AROUND_A_BONE = np.array([(x, y, z) for y in (0, 0.5, 1) for x, z in ((0.25, 0), (-0.125, 0.2))])


@dataclass(frozen=True, eq=False)
class SkinBinding:
    """Points in an armature's space, and what ties them to its bones."""

    points: Floats
    weights: Any
    """A sparse matrix of SciPy's, with a row for each point and a column for each bone of the armature."""

    @classmethod
    def of(cls, points: Floats, rows: Ints, columns: Ints, weights: Floats, bone_count: int) -> "SkinBinding":
        from scipy.sparse import csr_matrix

        return cls(points, csr_matrix((weights, (rows, columns)), shape=(len(points), bone_count)))

    @classmethod
    def rigid(cls, points: Floats, bones: Ints | int, bone_count: int) -> "SkinBinding":
        rows = np.arange(len(points))
        return cls.of(points, rows, np.broadcast_to(bones, rows.shape), np.ones(len(points)), bone_count)

    @classmethod
    def around(cls, bones: Mapping[str, RestBone], names: Sequence[str]) -> "SkinBinding":
        """A few points along each of the named bones."""
        clouds = [transform(bones[name].matrix, _AROUND_A_BONE * bones[name].length) for name in names]
        columns = {name: column for column, name in enumerate(bones)}
        own = np.repeat(np.array([columns[name] for name in names], int), len(_AROUND_A_BONE))
        return cls.rigid(np.concatenate([np.empty((0, 3)), *clouds]), own, len(bones))

    @classmethod
    def joined(cls, parts: Sequence["SkinBinding"]) -> "SkinBinding":
        from scipy.sparse import vstack

        return cls(np.concatenate([p.points for p in parts]), vstack([p.weights for p in parts], "csr"))

    def subset(self, rows: Ints) -> "SkinBinding":
        return SkinBinding(self.points[rows], self.weights[rows])

    def outermost(self) -> Ints:
        """For each bone, the points that it moves most: those that a wrong pose would take farthest."""
        columns, chosen = self.weights.tocsc(), [np.empty(0, int)]
        for start, end in zip(columns.indptr[:-1], columns.indptr[1:], strict=True):
            if end > start:
                rows, weights = columns.indices[start:end], columns.data[start:end, None]
                reach = (self.points[rows] - self.points[rows].mean(axis=0)) * weights
                chosen.append(rows[[*reach.argmin(axis=0), *reach.argmax(axis=0), weights.argmax()]])
        return np.asarray(np.unique(np.concatenate(chosen)))


def in_space(motion: ClipMotion, to_own: Floats) -> ClipMotion:
    """Its bones in another armature space, which `to_own` takes to the one that they are in."""
    if np.allclose(to_own, np.eye(4), atol=1e-7):
        return motion
    back = np.linalg.pinv(to_own)
    moved = motion.turns @ to_own[:3, 3] + motion.shifts
    turns = back[:3, :3] @ motion.turns @ to_own[:3, :3]
    return replace(motion, turns=turns, shifts=transform(back, moved), rests=back @ motion.rests)


def skinned(
    binding: SkinBinding, motion: ClipMotion, bones: Mapping[str, RestBone], preserves_volume: bool = False
) -> Floats:
    """(frames, points, 3). A bone that the motion lacks moves with its nearest ancestor."""
    weights, points = _joint_weights(binding, motion, bones), binding.points
    matrices = np.concatenate([motion.turns, motion.shifts[..., None]], axis=-1)
    if preserves_volume and weights.nnz:
        return np.array([_by_dual_quaternions(points, weights, pose) for pose in matrices])
    # As changes from rest, so that a point without weights stays where it is.
    count, joints = matrices.shape[:2]
    changes = (matrices - np.eye(3, 4)).transpose(1, 3, 0, 2).reshape(joints * 4, count * 3)
    entries = weights.tocoo()
    scaled = entries.data[:, None] * np.column_stack([points, np.ones(len(points))])[entries.row]
    places = np.repeat(entries.row, 4), (entries.col[:, None] * 4 + np.arange(4)).ravel()
    spread = type(weights)((scaled.ravel(), places), shape=(len(points), joints * 4))
    return np.asarray(points + (spread @ changes).reshape(len(points), count, 3).transpose(1, 0, 2))


def _joint_weights(binding: SkinBinding, motion: ClipMotion, bones: Mapping[str, RestBone]) -> Any:
    """A point of a bendy bone is shared between the two ends of the segment beside it."""
    known = {name: index for index, name in enumerate(motion.bones)}
    stand_ins = [next((known[b] for b in bone_lineage(bones, name) if b in known), -1) for name in bones]
    entries = binding.weights.tocoo()
    own = np.array(stand_ins, int)[entries.col]
    rows, own, weights = entries.row[own >= 0], own[own >= 0], entries.data[own >= 0]
    joints, share = motion.first_joints[own], np.zeros(len(own))
    bendy = np.flatnonzero(motion.segments[own] > 1)
    if len(bendy):
        rests, segments = motion.rests[own[bendy]], motion.segments[own[bendy]]
        axes = rests[:, :3, 1] * motion.lengths[own[bendy], None]
        along = dot(binding.points[rows[bendy]] - rests[:, :3, 3], axes) / dot(axes, axes)
        along = np.clip(along, 0, 1 - 1e-9) * segments
        joints[bendy] += along.astype(int)
        share[bendy] = along % 1
    values = np.concatenate([weights * (1 - share), (weights * share)[bendy]])
    places = np.concatenate([rows, rows[bendy]]), np.concatenate([joints, joints[bendy] + 1])
    return type(binding.weights)((values, places), shape=(len(binding.points), motion.first_joints[-1]))


def _by_dual_quaternions(points: Floats, weights: Any, pose: Floats) -> Floats:
    """Preserve Volume: what a joint stretches is blended plainly, and what it turns and shifts as a screw."""
    from scipy.spatial.transform import Rotation

    turns = nearest_rotation(pose[:, :, :3])
    stretches = (weights @ (turns.transpose(0, 2, 1) @ pose[:, :, :3] - np.eye(3)).reshape(-1, 9)).reshape(
        -1, 3, 3
    )
    real, shifts = Rotation.from_matrix(turns).as_quat(), pose[:, :, 3]
    vectors = real[:, 3:] * shifts + np.cross(shifts, real[:, :3])
    dual = np.column_stack([vectors, -dot(shifts, real[:, :3])]) / 2
    signed = weights.tocoo(copy=True)
    leaders = np.zeros(len(points), int)
    leaders[signed.row] = signed.col
    signed.data *= np.where(dot(real[signed.col], real[leaders[signed.row]]) < 0, -1, 1)
    real, dual = signed @ real, signed @ dual
    size = np.maximum(lengths(real), 1e-12)[:, None]
    axis, scalar, dual = real[:, :3] / size, real[:, 3:] / size, dual / size
    points = points + dot(stretches, points[:, None])
    turned = points + 2 * np.cross(axis, np.cross(axis, points) + scalar * points)
    return np.asarray(turned + 2 * (scalar * dual[:, :3] - dual[:, 3:] * axis + np.cross(axis, dual[:, :3])))
