"""A bottlenose dolphin: its shape, colours, bones and weights. Y runs from its snout to its flukes."""

import functools

import numpy as np

from ...core.geometry.arrays import Floats, Ints
from ...core.lazy_dataclass import dataclass
from .behaviour import Point
from .swim import LENGTH, NECK

Face = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class RingSurface:
    positions: Floats
    faces: list[Face]
    colors: Floats
    """Linear RGB for each vertex."""
    weights: Floats
    """(vertices, bones)."""

    @property
    def triangles(self) -> Ints:
        return np.array([(f[0], f[n], f[n + 1]) for f in self.faces for n in range(1, len(f) - 1)])


def bridged(rings: Ints) -> list[Face]:
    """Quads between closed rings of vertex numbers. Where a number repeats, the face shrinks or goes."""
    beside = np.roll(rings, -1, axis=1)
    quads = np.stack([rings[:-1], rings[1:], beside[1:], beside[:-1]], axis=-1).reshape(-1, 4)
    return [face for quad in quads.tolist() if len(face := tuple(dict.fromkeys(quad))) > 2]


def closed_tube(rings: Floats) -> tuple[Floats, list[Face]]:
    """From (rings, points, 3), with a tip at each end and its faces turned outwards."""
    count, around, _ = rings.shape
    positions = np.vstack([rings.reshape(-1, 3), rings[0].mean(axis=0), rings[-1].mean(axis=0)])
    tips = np.full((2, around), count * around) + np.array([[0], [1]])
    faces = bridged(np.vstack([tips[0], np.arange(count * around).reshape(count, around), tips[1]]))
    volume = np.linalg.det(positions[np.array([face[:3] for face in faces])] - positions.mean(axis=0)).sum()
    return positions, faces if volume > 0 else [face[::-1] for face in faces]


def through(table: Floats, at: Floats) -> Floats:
    """The other columns of a table, on a smooth curve through its rows, where the first column is `at`."""
    from scipy.interpolate import PchipInterpolator

    columns: Floats = PchipInterpolator(table[:, 0], table[:, 1:])(at).T
    return columns


def ramp(values: Floats, start: Floats | float, end: Floats | float) -> Floats:
    """From 0 at `start` to 1 at `end`, without corners."""
    share = np.clip((values - start) / (end - start), 0, 1)
    eased: Floats = share * share * (3 - 2 * share)
    return eased


def mixed(first: Floats, second: Floats, share: Floats) -> Floats:
    return first + (second - first) * share[..., None]


@dataclass(frozen=True)
class Bone:
    name: str
    parent: str
    head: Point
    tail: Point


_JOINTS = (0.0, NECK * LENGTH, 0.86, 1.18, 1.48, 1.76, 2.02, 2.26, LENGTH)
CHAIN = ("Head", "Chest", "Back", "Loin", "Tail 1", "Tail 2", "Tail 3", "Flukes")
JAW, FLIPPERS = "Jaw", ("Flipper.L", "Flipper.R")
MIDDLES = (np.array(_JOINTS[:-1]) + _JOINTS[1:]) / 2 / LENGTH
BONES = (
    *(
        Bone(name, CHAIN[n - 1] if n else "", (0, _JOINTS[n], 0), (0, _JOINTS[n + 1], 0))
        for n, name in enumerate(CHAIN)
    ),
    Bone(JAW, "Head", (0, 0.34, -0.06), (0, 0.01, -0.085)),
    Bone(FLIPPERS[0], "Chest", (0.15, 0.66, -0.125), (0.4, 0.9, -0.29)),
    Bone(FLIPPERS[1], "Chest", (-0.15, 0.66, -0.125), (-0.4, 0.9, -0.29)),
)

# Metres: y, the back, the belly, half the width, and the height of the widest place, which is also the lips.
_BODY = np.array([
    (0.000, -0.064, -0.081, 0.007, -0.069), (0.004, -0.056, -0.091, 0.015, -0.069),
    (0.014, -0.048, -0.100, 0.023, -0.070), (0.040, -0.041, -0.108, 0.031, -0.074),
    (0.080, -0.034, -0.114, 0.039, -0.079), (0.112, -0.026, -0.118, 0.046, -0.081),
    (0.121, -0.012, -0.119, 0.048, -0.081), (0.134, 0.018, -0.121, 0.053, -0.081),
    (0.165, 0.060, -0.127, 0.066, -0.079), (0.210, 0.097, -0.136, 0.087, -0.072),
    (0.270, 0.126, -0.150, 0.113, -0.056), (0.320, 0.143, -0.162, 0.132, -0.037),
    (0.400, 0.165, -0.180, 0.158, -0.028), (0.540, 0.199, -0.208, 0.188, -0.020),
    (0.740, 0.232, -0.237, 0.215, -0.010), (0.960, 0.248, -0.248, 0.225, -0.002),
    (1.200, 0.241, -0.233, 0.208, 0.003), (1.450, 0.210, -0.193, 0.168, 0.008),
    (1.700, 0.166, -0.142, 0.115, 0.010), (1.920, 0.133, -0.113, 0.071, 0.008),
    (2.100, 0.100, -0.086, 0.046, 0.005), (2.250, 0.058, -0.050, 0.036, 0.002),
    (2.370, 0.024, -0.021, 0.026, 0.000), (2.470, 0.004, -0.004, 0.005, 0.000),
])  # fmt: skip
# Metres: the distance from the root, the leading and the trailing edge's y, and half the thickness.
_DORSAL_FIN = np.array([
    (0.00, 0.90, 1.62, 0.050), (0.045, 1.00, 1.52, 0.036), (0.08, 1.065, 1.455, 0.026),
    (0.14, 1.135, 1.425, 0.020), (0.21, 1.215, 1.432, 0.014), (0.27, 1.315, 1.468, 0.009),
    (0.30, 1.400, 1.503, 0.005), (0.313, 1.485, 1.515, 0.001),
])  # fmt: skip
_FLIPPER = np.array([
    (0.00, 0.555, 0.77, 0.045), (0.06, 0.590, 0.745, 0.030), (0.11, 0.612, 0.775, 0.022),
    (0.17, 0.648, 0.822, 0.017), (0.24, 0.712, 0.858, 0.012), (0.30, 0.790, 0.893, 0.008),
    (0.34, 0.865, 0.927, 0.005), (0.356, 0.920, 0.940, 0.001),
])  # fmt: skip
_FLUKE = np.array([
    (0.000, 2.16, 2.470, 0.026), (0.018, 2.19, 2.500, 0.025), (0.05, 2.245, 2.528, 0.022),
    (0.11, 2.290, 2.536, 0.018), (0.19, 2.345, 2.532, 0.014), (0.27, 2.425, 2.548, 0.009),
    (0.325, 2.510, 2.580, 0.005), (0.348, 2.580, 2.600, 0.001),
])  # fmt: skip
# Where the belly's white and the back's dark cape end: y, and two heights from -1 to 1.
_MARGINS = np.array([
    (0.00, -0.30, 0.30), (0.10, -0.05, 0.50), (0.17, 0.00, 0.85), (0.36, -0.12, 0.78), (0.65, -0.50, 0.55),
    (1.15, -0.42, 0.22), (1.50, -0.33, 0.50), (1.85, -0.80, 0.50), (2.15, -1.40, -0.10), (2.47, -1.40, -0.90),
])  # fmt: skip
_CAPE, _FLANK, _BELLY = np.array([(0.052, 0.07, 0.098), (0.21, 0.26, 0.315), (0.8, 0.77, 0.76)])
_MOUTH, _BLACK = np.array([(0.42, 0.16, 0.17), (0.004, 0.004, 0.005)])
_MOUTH_CORNER, _EYE = 0.315, (0.368, -0.012)
_AROUND = 24
"""Points from one lip to the other, over the back or under the belly."""


@functools.cache
def dolphin() -> RingSurface:
    parts = [_body(), _dorsal_fin(), _flukes(), _flipper(1), _flipper(-1), _eye(1), _eye(-1)]
    starts = np.cumsum([0, *(len(part.positions) for part in parts)]).tolist()
    return RingSurface(
        np.concatenate([part.positions for part in parts]),
        [tuple(start + v for v in f) for part, start in zip(parts, starts, strict=False) for f in part.faces],
        np.concatenate([part.colors for part in parts]),
        np.concatenate([part.weights for part in parts]),
    )


def _section(y: Floats, angle: Floats) -> Floats:
    """Points of the body. The angle runs from the left lip over the back."""
    back, belly, width, lips = through(_BODY, y.ravel()).reshape(4, *y.shape)
    rise = np.sin(angle)
    # The melon bulges above the narrow beak.
    width = width * (1 + 0.42 * ramp(y, 0.11, 0.16) * ramp(y, 0.5, 0.16) * np.maximum(rise, 0) ** 2)
    z = lips + rise * np.where(rise > 0, back - lips, lips - belly)
    return np.stack(np.broadcast_arrays(width * np.cos(angle), y, z), axis=-1)


def _body() -> RingSurface:
    ys = np.concatenate([
        [0, 0.002, 0.006], np.linspace(0.014, 0.1, 7), np.linspace(0.108, 0.14, 6),
        np.linspace(0.152, 0.47, 30), np.linspace(0.49, 2.47, 56),
    ])  # fmt: skip
    half = np.pi * np.concatenate([[0], np.linspace(0.014, 0.986, _AROUND - 2), [1]])
    angles = np.concatenate([half, half + np.pi])
    outside = _section(ys[:, None], angles)
    is_lip = np.isin(np.arange(2 * _AROUND) % _AROUND, (0, _AROUND - 1))
    groove = 0.003 * ramp(ys, 0.335, 0.3) * ramp(ys, 0, 0.006)
    outside[:, is_lip, 0] -= np.sign(outside[:, is_lip, 0]) * groove[:, None]
    is_low = np.broadcast_to(np.arange(2 * _AROUND) >= _AROUND, outside.shape[:2])
    corner = int(np.searchsorted(ys, _MOUTH_CORNER))
    numbers = np.arange(is_low.size).reshape(is_low.shape)
    # Behind the mouth, the upper and the lower lip are one vertex.
    numbers[corner:, _AROUND], numbers[corner:, -1] = numbers[corner:, _AROUND - 1], numbers[corner:, 0]

    # The palate and the tongue close each jaw, and meet in the throat.
    across = np.array([-0.85, 0, 0.85])
    inside = outside[: corner + 1, :1] * np.stack([across, [1] * 3, [1] * 3], axis=-1)
    hollow = np.array([0, 0, 0.08]) * inside[:, 2:, :1] * (np.arange(corner + 1) < corner)[:, None, None]
    palate = numbers.size + np.arange(inside.size // 3).reshape(-1, 3)
    tongue = np.vstack([palate[:-1] + palate.size, palate[-1:]])[:, ::-1]
    ends = [outside[0, ~is_low[0]].mean(axis=0), outside[0, is_low[0]].mean(axis=0), outside[-1].mean(axis=0)]
    positions = np.vstack([*(p.reshape(-1, 3) for p in (outside, inside + hollow, inside - hollow)), ends])
    upper, lower, rear = (len(positions) - 3 + n for n in range(3))
    faces = bridged(np.vstack([numbers[corner:], np.full(2 * _AROUND, rear)]))
    for tip, rim, roof in ((upper, numbers[:, :_AROUND], palate), (lower, numbers[:, _AROUND:], tongue)):
        rings = np.hstack([rim[: corner + 1], roof])
        faces += bridged(np.vstack([np.full(rings.shape[1], tip), rings]))

    markings = _markings(outside, np.sin(angles))
    markings[:, is_lip] = mixed(markings[:, is_lip], _CAPE / 4, ramp(outside[:, is_lip, 1], 0.34, 0.31))
    colors = np.vstack([markings.reshape(-1, 3), np.tile(_MOUTH, (2 * palate.size, 1)), _CAPE, _FLANK, _CAPE])
    is_jaw = np.concatenate([is_low.ravel(), np.repeat([False, True], palate.size), [False, True, False]])
    depth = np.concatenate([np.tile(-np.sin(angles), len(ys)), np.zeros(len(positions) - is_low.size)])
    hinge = _MOUTH_CORNER + 0.16 * np.clip(depth, 0, 1)
    weights = _bound(positions, JAW, is_jaw * ramp(positions[:, 1], hinge, _MOUTH_CORNER - 0.05))
    used, renumbered = np.unique(np.concatenate(faces), return_inverse=True)
    faces = [tuple(part.tolist()) for part in np.split(renumbered, np.cumsum([len(f) for f in faces])[:-1])]
    return RingSurface(positions[used], faces, colors[used], weights[used])


def _markings(points: Floats, height: Floats) -> Floats:
    """Countershading. `height` runs from -1 at the belly to 1 at the back."""
    x, y, z = np.moveaxis(points, -1, 0)
    belly, cape = through(_MARGINS, y.ravel()).reshape(2, *y.shape)
    colors = mixed(_BELLY, _FLANK, ramp(height, belly - 0.2, belly + 0.24))
    colors = mixed(colors, _CAPE, ramp(height, cape - 0.3, cape + 0.26))

    def stripe(start: tuple[float, float], end: tuple[float, float], width: float) -> Floats:
        (dy, dz), offset = np.subtract(end, start), (y - start[0], z - start[1])
        along = np.clip((offset[0] * dy + offset[1] * dz) / (dy * dy + dz * dz), 0, 1)
        return ramp(np.hypot(offset[0] - along * dy, offset[1] - along * dz), width, 0)

    colors = mixed(colors, _CAPE, 0.4 * stripe((0.118, -0.04), _EYE, 0.04))
    eye_patch = stripe((_EYE[0] - 0.012, _EYE[1]), (_EYE[0] + 0.016, _EYE[1]), 0.034)
    colors = mixed(colors, _CAPE, 0.85 * eye_patch)
    colors = mixed(colors, _FLANK * 0.7, 0.7 * stripe((0.39, -0.035), (0.62, -0.125), 0.04))
    blowhole = ramp(np.hypot(x / 1.9, y - 0.385 + 14 * x**2), 0.02, 0.006) * (z > 0)
    return mixed(colors, _BLACK, blowhole)


def _fin(outline: Floats, spans: Floats) -> Floats:
    """Rings of (span, y, thickness) with the section of a wing."""
    leading, trailing, thickness = through(outline, np.abs(spans))[:, :, None]
    angle = np.linspace(0, 2 * np.pi, 20, endpoint=False)
    chord = (1 - np.cos(angle)) / 2
    across = thickness * np.sin(angle) * (1.35 - 0.95 * chord)
    return np.stack(np.broadcast_arrays(spans[:, None], leading + (trailing - leading) * chord, across), -1)


def _towards_tip(outline: Floats, count: int) -> Floats:
    spans: Floats = outline[-1, 0] * np.sin(np.linspace(0, np.pi / 2, count))
    return spans


def _dorsal_fin() -> RingSurface:
    span, y, across = np.moveaxis(_fin(_DORSAL_FIN, _towards_tip(_DORSAL_FIN, 22)), -1, 0)
    back = through(_BODY, y.ravel())[0].reshape(y.shape)
    positions, faces = closed_tube(np.stack([across, y, back - 0.034 + 0.9 * span], axis=-1))
    return RingSurface(positions, faces, np.tile(_CAPE, (len(positions), 1)), _bound(positions))


def _flukes() -> RingSurface:
    half = np.concatenate([[0, 0.008, 0.018], _towards_tip(_FLUKE, 16)[1:]])
    rings = _fin(_FLUKE, np.concatenate([-half[:0:-1], half]))
    positions, faces = closed_tube(rings - np.array([0, 0, 0.16]) * rings[..., :1] ** 2)
    underside = ramp(positions[:, 2] + 0.16 * positions[:, 0] ** 2, 0.002, -0.012)
    return RingSurface(positions, faces, mixed(_CAPE, _FLANK, 0.6 * underside), _bound(positions))


def _flipper(side: int) -> RingSurface:
    span, y, across = np.moveaxis(_fin(_FLIPPER, _towards_tip(_FLIPPER, 18)), -1, 0)
    droop = np.radians(36)
    x = 0.125 + span * np.cos(droop) + across * np.sin(droop)
    z = -0.098 - span * np.sin(droop) + across * np.cos(droop) + 0.12 * span**2
    positions, faces = closed_tube(np.stack([side * x, y, z], axis=-1))
    out = np.concatenate([span.ravel(), span[[0, -1], 0]])
    colors = mixed(_FLANK * 0.8, _CAPE * 1.3, ramp(out, 0.03, 0.17))
    return RingSurface(positions, faces, colors, _bound(positions, FLIPPERS[side < 0], ramp(out, 0.03, 0.13)))


def _eye(side: int) -> RingSurface:
    surface = _section(np.array([_EYE[0]]), np.array([0.1]))[0]
    polar, angle = np.linspace(0.3, np.pi - 0.3, 7)[:, None], np.linspace(0, 2 * np.pi, 12, endpoint=False)
    x, y, z = np.broadcast_arrays(np.cos(polar), np.sin(polar) * np.cos(angle), np.sin(polar) * np.sin(angle))
    # It lies along the cheek, which widens towards the neck.
    out = surface[0] - 0.0025 + 0.007 * x + 0.006 * y
    rings = np.stack([side * out, _EYE[0] + 0.02 * y, _EYE[1] + 0.0115 * z * (1 - 0.35 * y**2)], axis=-1)
    positions, faces = closed_tube(rings)
    return RingSurface(positions, faces, np.tile(_BLACK, (len(positions), 1)), _bound(positions))


def _bound(positions: Floats, bone: str = JAW, share: Floats | None = None) -> Floats:
    """Weights that pass smoothly from one bone of the backbone to the next, less `share` for `bone`."""
    reach = np.array([0.14, 0.26, 0.26, 0.25, 0.23, 0.2, 0.1])
    behind = ramp(positions[:, 1:2], np.array(_JOINTS[1:-1]) - reach, np.array(_JOINTS[1:-1]) + reach)
    weights = np.zeros((len(positions), len(BONES)))
    weights[:, : len(CHAIN)] = -np.diff(behind, axis=1, prepend=1, append=0)
    if share is not None:
        weights *= 1 - share[:, None]
        weights[:, [each.name for each in BONES].index(bone)] = share
    return weights
