"""A recorded way through a scene: the action table of Nantes 2011, section 7.1, with time as its key."""

import functools
import json
import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from ..errors import SceneProofError
from ..findings import Vector, as_vector
from ..geometry.arrays import Floats, affine, lengths, normalized
from ..io.records import from_plain, to_plain
from ..io.typed_json import check_format, parse, refuse_misspellings
from ..lazy_dataclass import dataclass
from .shots import Viewpoint, orthographic, perspective

FORMAT = 1
SCENE_PROPERTY = "sceneproof_walkthroughs"
PATH_PROPERTY = "sceneproof_path"
"""True on a curve object that serves as a walkthrough."""
MAX_POSES, MAX_BYTES = 200_000, 2**26
_WALKING_SPEED = 1.4

Quaternion = tuple[float, float, float, float]


@dataclass(frozen=True)
class CameraPose:
    """A camera with Blender's axes, in world space."""

    seconds: float
    position: Vector
    rotation: Quaternion
    """w, x, y, z."""
    field_of_view: float = 60.0
    """Horizontal, in degrees."""
    ortho_width: float = 0.0
    """Above 0, the view is orthographic and this wide."""

    @classmethod
    def of(
        cls, seconds: float, matrix: Any, field_of_view: float = 60.0, ortho_width: float = 0.0
    ) -> "CameraPose":
        """`matrix` is camera to world. Its scale is dropped."""
        pose = rigid(np.array(matrix, dtype=np.float64))
        return cls(float(seconds), as_vector(pose[:3, 3]), _quaternion(pose), field_of_view, ortho_width)

    @property
    def matrix(self) -> Floats:
        w, x, y, z = normalized(np.array(self.rotation, dtype=np.float64)).tolist()
        cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
        return affine(np.eye(3) + 2 * w * cross + 2 * cross @ cross, self.position)


@dataclass(frozen=True)
class Walkthrough:
    name: str
    poses: tuple[CameraPose, ...]
    aspect: float = 16 / 9
    """Width over height."""
    near: float = 0.1
    far: float = 1000.0

    @property
    def seconds(self) -> float:
        return self.poses[-1].seconds - self.poses[0].seconds

    @cached_property
    def _times(self) -> Floats:
        return np.array([pose.seconds - self.poses[0].seconds for pose in self.poses])

    def at(self, seconds: float) -> CameraPose:
        """Counted from the first pose. Places and lenses blend linearly, rotations by the short arc."""
        index = int(np.searchsorted(self._times, seconds, side="right"))
        if not 0 < index < len(self.poses):
            return self.poses[-1 if index else 0]
        a, b = self.poses[index - 1 : index + 1]
        share = float(seconds - self._times[index - 1]) / (b.seconds - a.seconds)
        is_one_kind = bool(a.ortho_width) == bool(b.ortho_width)
        return CameraPose(
            a.seconds + share * (b.seconds - a.seconds),
            as_vector(np.array(a.position) * (1 - share) + np.array(b.position) * share),
            _slerp(a.rotation, b.rotation, share),
            a.field_of_view + share * (b.field_of_view - a.field_of_view),
            a.ortho_width + is_one_kind * share * (b.ortho_width - a.ortho_width),
        )

    def replay(self, size: int, steps: int = 240) -> list[Viewpoint]:
        """Evenly spread over the poses, so that a long rest takes no more of them than a quick turn."""
        times = np.interp(np.linspace(0, len(self.poses) - 1, steps), range(len(self.poses)), self._times)
        return [self.viewpoint(self.at(seconds), size) for seconds in np.unique(times)]

    def viewpoint(self, pose: CameraPose, size: int) -> Viewpoint:
        """`size` is the picture's longer side, in pixels."""
        width, height = picture_size(self.aspect, size)
        if pose.ortho_width:
            lens = orthographic(pose.ortho_width, width / height, self.near, self.far)
        else:
            lens = perspective(math.radians(pose.field_of_view), width / height, self.near, self.far)
        return Viewpoint(pose.matrix, lens, width, height, self.name)

    def check(self) -> None:
        """Raises ValueError for one that cannot be replayed."""
        if not self.name.strip():
            raise ValueError("it has no name")
        if not 0 < len(self.poses) <= MAX_POSES:
            raise ValueError(f"it has {len(self.poses):,} poses, and needs from 1 to {MAX_POSES:,}")
        if not (0.02 <= self.aspect <= 50 and 0 < self.near < self.far < math.inf):
            raise ValueError("'aspect' must be from 0.02 to 50, and 'near' between 0 and 'far'")
        table = np.array(
            [(p.seconds, *p.position, *p.rotation, p.field_of_view, p.ortho_width) for p in self.poses]
        )
        tame = np.where(np.abs(table) < 1e15, table, np.nan)
        for is_wrong, fault in (
            (np.isnan(tame).any(axis=1), "holds a number that is not finite, or is beyond 1e15"),
            (np.diff(tame[:, 0], prepend=-np.inf) < 0, "is earlier than the one before it"),
            (lengths(tame[:, 4:8]) < 1e-6, "has a 'rotation' of zero"),
            (np.abs(tame[:, 8] - 90) > 89.9, "needs a 'field_of_view' between 0.1 and 179.9 degrees"),
            (tame[:, 9] < 0, "has a negative 'ortho_width'"),
        ):
            if is_wrong.any():
                raise ValueError(f"pose {is_wrong.argmax() + 1} {fault}")


def picture_size(aspect: float, size: int) -> tuple[int, int]:
    return max(round(size * min(aspect, 1)), 4), max(round(size / max(aspect, 1)), 4)


def rigid(matrix: Floats) -> Floats:
    """Without scale, shear or mirroring, and still looking the same way."""
    back = normalized(matrix[:3, 2])
    right = normalized(np.cross(matrix[:3, 1], back))
    axes = np.column_stack([right, np.cross(back, right), back]) if right.any() else np.eye(3)
    return affine(axes, matrix[:3, 3])


def along(name: str, points: Floats, aspect: float = 16 / 9) -> Walkthrough:
    """A walk along a line of points, upright and looking ahead. At least two of them must differ."""
    points = points[np.concatenate([[True], lengths(np.diff(points, axis=0)) > 0])]
    steps = np.diff(points, axis=0)
    times = np.concatenate([[0], np.cumsum(lengths(steps))]) / _WALKING_SPEED
    poses = []
    for seconds, point, ahead in zip(times, points, normalized(np.vstack([steps, steps[-1]])), strict=True):
        matrix = np.eye(4)
        matrix[:3, 1:] = np.column_stack([(0, 0, 1) if abs(ahead[2]) < 0.999 else (0, 1, 0), -ahead, point])
        poses.append(CameraPose.of(seconds, matrix))
    return Walkthrough(name, tuple(poses), aspect)


def _quaternion(matrix: Floats) -> Quaternion:
    (xx, xy, xz), (yx, yy, yz), (zx, zy, zz) = matrix[:3, :3]
    # Each row is a multiple of the quaternion, and the longest is the most exact.
    rows = np.array(
        [
            [1 + xx + yy + zz, zy - yz, xz - zx, yx - xy],
            [zy - yz, 1 + xx - yy - zz, xy + yx, xz + zx],
            [xz - zx, xy + yx, 1 - xx + yy - zz, yz + zy],
            [yx - xy, xz + zx, yz + zy, 1 - xx - yy + zz],
        ]
    )
    w, x, y, z = normalized(rows[rows.diagonal().argmax()]).tolist()
    return w, x, y, z


def _slerp(first: Quaternion, second: Quaternion, share: float) -> Quaternion:
    a, b = normalized(np.array([first, second], dtype=np.float64))
    b = -b if a @ b < 0 else b
    angle = max(math.acos(min(a @ b, 1)), 1e-6)
    w, x, y, z = normalized(math.sin((1 - share) * angle) * a + math.sin(share * angle) * b).tolist()
    return w, x, y, z


def encode(walkthrough: Walkthrough) -> str:
    """JSON with a line for each pose."""
    head = {"format": FORMAT, **to_plain(walkthrough)}
    poses = ",\n".join(f" {json.dumps(pose)}" for pose in head.pop("poses"))
    return f'{json.dumps(head)[:-1]}, "poses": [\n{poses}\n]}}\n'


def read_file(path: Path) -> Walkthrough:
    try:
        if path.stat().st_size > MAX_BYTES:
            raise ValueError(f"it is larger than {MAX_BYTES // 2**20} MB")
        return _from_plain(parse(path.read_bytes()), path.stem)
    except OSError as error:
        raise SceneProofError(f"the walkthrough {path} cannot be read: {error.strerror}") from error
    except (ValueError, OverflowError) as error:
        raise SceneProofError(f"the walkthrough {path} cannot be read: {error}") from error


def stored_in(scene: Any) -> tuple[Walkthrough, ...]:
    """`scene` is Blender's, which holds them as text in a custom property."""
    return _decode_all(str(scene.get(SCENE_PROPERTY, "[]")))


def store_all(scene: Any, walkthroughs: Iterable[Walkthrough]) -> None:
    if text := ",".join(map(encode, walkthroughs)):
        scene[SCENE_PROPERTY] = f"[{text}]"
    elif SCENE_PROPERTY in scene:
        del scene[SCENE_PROPERTY]


def store(scene: Any, name: str, poses: Sequence[CameraPose], **lens: float) -> Walkthrough:
    """Add a walkthrough to a scene. `lens` is aspect, near and far. A name that is taken gets a number."""
    others = stored_in(scene)
    walkthrough = Walkthrough(free_name(name, {other.name for other in others}), tuple(poses), **lens)
    try:
        walkthrough.check()
    except ValueError as error:
        raise SceneProofError(f"the walkthrough '{name}' cannot be stored: {error}") from error
    store_all(scene, [*others, walkthrough])
    return walkthrough


def free_name(name: str, taken: Iterable[str]) -> str:
    used = set(taken)
    return next(n for n in (name, *(f"{name}.{i + 1:03}" for i in range(len(used)))) if n not in used)


@functools.lru_cache(maxsize=2)
def _decode_all(text: str) -> tuple[Walkthrough, ...]:
    try:
        return tuple(_from_plain(plain, "Walkthrough") for plain in parse(text))
    except (ValueError, TypeError, OverflowError) as error:
        raise SceneProofError(
            f"the scene's walkthroughs (its custom property '{SCENE_PROPERTY}') cannot be read: {error}"
        ) from error


def _from_plain(plain: Any, name: str) -> Walkthrough:
    check_format(plain, FORMAT)
    refuse_misspellings(plain, Walkthrough)
    for pose in plain["poses"] if isinstance(plain.get("poses"), list) else ():
        refuse_misspellings(pose, CameraPose, " in a pose")
    walkthrough = from_plain(Walkthrough, {"name": name} | plain)
    walkthrough.check()
    return walkthrough
