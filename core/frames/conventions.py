"""A renderer's axes and depth, turned into Blender's: Z up, right-handed, in metres, looking along -Z."""

from dataclasses import fields, replace
from functools import cached_property

import numpy as np

from ..geometry.arrays import Floats, affine, distorts, inverse, is_invertible, is_mirror, lengths
from ..lazy_dataclass import dataclass
from ..views.shots import Viewpoint, orthographic, perspective
from ..wording import did_you_mean, listed

Matrix = tuple[tuple[float, ...], ...]
BASE_COLOR, BLENDER_COLOR = "base", "blender"
"""What a colour pass holds. Blender's adds up diffuse, glossy, transmission and emission colour."""

_CHOICES = {
    "up": ("y", "z"),
    "handedness": ("right", "left"),
    "camera_forward": ("-z", "+z"),
    "camera_up": ("+y", "-y"),
    "depth": ("linear", "distance", "opengl", "directx", "reversed_z"),
    "matrices": ("rows", "columns"),
    "first_row": ("top", "bottom"),
    "color": (BASE_COLOR, BLENDER_COLOR),
}
# As glTF, Unity and Unreal exporters turn a Blender scene.
_TO_BLENDER = {
    ("z", "right"): ((1, 0, 0), (0, 1, 0), (0, 0, 1)),
    ("z", "left"): ((1, 0, 0), (0, -1, 0), (0, 0, 1)),
    ("y", "right"): ((1, 0, 0), (0, 0, -1), (0, 1, 0)),
    ("y", "left"): ((-1, 0, 0), (0, 0, -1), (0, 1, 0)),
}
_NEAR, _FAR, _SLACK = 1e-6, 1e9, 1.01


@dataclass(frozen=True)
class Conventions:
    """Its methods raise ValueError for data that cannot have been made this way."""

    up: str
    handedness: str
    camera_forward: str
    depth: str
    camera_up: str = "+y"
    matrices: str = "rows"
    first_row: str = "top"
    metres_per_unit: float = 1.0
    depth_scale: float = 1.0
    color: str = BASE_COLOR

    def __post_init__(self) -> None:
        for field in fields(self):
            value, choices = getattr(self, field.name), _CHOICES.get(field.name)
            if choices and value not in choices:
                named = listed([f"'{choice}'" for choice in choices], 5).replace(" and ", " or ")
                raise ValueError(f"'{field.name}' is {named}, not '{value}'.{did_you_mean(value, choices)}")
            if not choices and not 1e-9 <= value <= 1e9:
                raise ValueError(f"'{field.name}' is from 1e-9 to 1e9, not {value}")

    @cached_property
    def to_blender(self) -> Floats:
        return affine(np.array(_TO_BLENDER[self.up, self.handedness]) * self.metres_per_unit)

    def placement(self, numbers: Matrix, name: str) -> Floats:
        """An object's matrix."""
        return self.to_blender @ self._affine(numbers, name) @ inverse(self.to_blender)

    def viewpoint(self, view: Matrix, projection: Matrix, shape: tuple[int, ...], name: str) -> Viewpoint:
        """`shape` is the pictures' rows and columns."""
        pose = self.to_blender @ inverse(self._affine(view, "'view'")) @ self._from_blender_camera
        if is_mirror(pose):
            raise ValueError(
                "'view' mirrors the scene: 'handedness', 'camera_forward' or 'camera_up' is wrong"
            )
        if distorts(pose) or abs(lengths(pose[:3, 0]) - 1) > 0.01:
            raise ValueError("'view' scales the scene, and should only move and turn it")
        lens = _seeing(self._lens(projection), _NEAR, _FAR)
        rows, columns = shape[:2]
        if abs(np.log(lens[1, 1] / lens[0, 0] * rows / columns)) > 0.05 + 1 / min(rows, columns):
            raise ValueError(
                f"'projection' is for pictures {lens[1, 1] / lens[0, 0]:.3g} times as wide as tall, "
                f"but these are {columns} x {rows}"
            )
        return Viewpoint(pose, lens, columns, rows, name)

    def planar_depth(self, stored: Floats, projection: Matrix, viewpoint: Viewpoint) -> Floats:
        """In metres along the line of sight. NaN is background."""
        with np.errstate(all="ignore"):
            values = stored.astype(np.float64) * self.depth_scale
            if self.depth in ("linear", "distance"):
                depth = values * self.metres_per_unit
                depth /= _ray_lengths(viewpoint) if self.depth == "distance" else 1
                if (depth < 0).sum() > (depth > 0).sum():
                    raise ValueError(
                        "its depths are negative, and should be distances in front of the camera"
                    )
            else:
                depth = self._from_buffer(values, self._lens(projection))
            return np.where((depth > 0) & (depth < _FAR), depth, np.nan).astype(np.float32)

    def clipped(self, viewpoint: Viewpoint, projection: Matrix, depth: Floats) -> Viewpoint:
        """With the renderer's clipping planes, because what they cut away is not gone.

        Only a depth buffer says where clip space begins. So a plane counts if nothing was drawn beyond it.
        """
        (a, b), (c, d) = self._lens(projection)[2:, 2:]
        starts = {"opengl": [-1], "directx": [0]}.get(self.depth, [-1, 0])
        clip = np.array([*starts, 1] if b * c - a * d > 0 else [1, 0])
        with np.errstate(all="ignore"):
            *nears, far = (clip * d - b) / (clip * c - a)
        nearest, farthest = np.fmin.reduce(depth, None, initial=_FAR), np.fmax.reduce(depth, None, initial=0)
        near = max((plane for plane in nears if _NEAR < plane < min(_SLACK * nearest, _FAR)), default=_NEAR)
        far = far if max(farthest / _SLACK, near) < far < _FAR else _FAR
        return replace(viewpoint, projection=_seeing(viewpoint.projection, near, far))

    def _from_buffer(self, values: Floats, lens: Floats) -> Floats:
        if (np.abs(values - 0.5) > 0.501).any():
            low, high = np.nanmin(values), np.nanmax(values)
            raise ValueError(f"it runs from {low:.4g} to {high:.4g}, but '{self.depth}' depth is from 0 to 1")
        (a, b), (c, d) = lens[2:, 2:]
        is_reversed = self.depth == "reversed_z"
        if (b * c - a * d > 0) == is_reversed:
            way = "grows" if is_reversed else "falls"
            raise ValueError(
                f"the depth that 'projection' gives {way} with distance, unlike '{self.depth}' depth"
            )
        clip = 2 * values - 1 if self.depth == "opengl" else values
        is_cleared = values <= 0 if is_reversed else values >= 1
        return np.where(is_cleared, np.nan, (clip * d - b) / (clip * c - a))

    @cached_property
    def _from_blender_camera(self) -> Floats:
        signs = np.array([1, 1 if self.camera_up == "+y" else -1, 1 if self.camera_forward == "-z" else -1])
        return np.diag([*(signs / self.metres_per_unit), 1])

    def _lens(self, projection: Matrix) -> Floats:
        """From Blender's camera space."""
        lens = self._matrix(projection, "'projection'") @ self._from_blender_camera
        is_perspective = lens[3, 2] != 0 and lens[3, 3] == 0
        is_parallel = lens[3, 2] == 0 and lens[3, 3] > 0
        is_upright = (
            not (lens[2:, :2].any() or lens[0, 1] or lens[1, 0]) and lens[0, 0] > 0 and lens[1, 1] != 0
        )
        if not (is_upright and (is_perspective or is_parallel)):
            raise ValueError(f"'projection' is neither perspective nor orthographic, read as {self.matrices}")
        if lens[3, 2] > 0:
            raise ValueError(f"'projection' is not for a camera that looks along {self.camera_forward}")
        # Vulkan's clip space is upside down; 'first_row' says which way up the pictures are.
        lens[1] *= np.sign(lens[1, 1])
        return np.asarray(lens / (lens[3, 3] - lens[3, 2]))

    def _affine(self, numbers: Matrix, name: str) -> Floats:
        matrix = self._matrix(numbers, name)
        if not np.allclose(matrix[3], (0, 0, 0, 1), atol=1e-5):
            raise ValueError(
                f"{name} does not end in 0, 0, 0, 1 when read as {self.matrices}: see 'matrices'"
            )
        if not is_invertible(matrix) or np.abs(matrix[:3, :3]).max() < 1e-15:
            raise ValueError(f"{name} has a scale of zero")
        return matrix

    def _matrix(self, numbers: Matrix, name: str) -> Floats:
        if [len(row) for row in numbers] != [4] * 4:
            raise ValueError(f"{name} should be 4 lists of 4 numbers")
        matrix = np.array(numbers)
        if not (np.abs(matrix) < 1e15).all():
            raise ValueError(f"{name} holds a number that is not finite, or is beyond 1e15")
        matrix[np.abs(matrix) < 1e-20] = 0
        return matrix if self.matrices == "rows" else matrix.T


def as_numbers(matrix: Floats) -> Matrix:
    return tuple(tuple(float(value) for value in row) for row in matrix)


def _seeing(lens: Floats, near: float, far: float) -> Floats:
    """The same lens with OpenGL's depth row."""
    depth_row = (orthographic if lens[3, 2] == 0 else perspective)(1, 1, near, far)[2]
    return np.array([*lens[:2], depth_row, lens[3]])


def _ray_lengths(viewpoint: Viewpoint) -> Floats:
    """How far each pixel's ray goes for one unit of planar depth."""
    if viewpoint.is_orthographic:
        return np.ones((1, 1))
    ends = viewpoint.unproject_image(1.0)
    return lengths(ends - viewpoint.position).reshape(viewpoint.height, viewpoint.width)
