"""Surfaces made of rings of points, and how several become one mesh."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ...core.geometry.arrays import Floats, Ints

Face = tuple[int, ...]


@dataclass(frozen=True, eq=False)
class RingSurface:
    positions: Floats
    faces: Sequence[Face]
    colors: Floats
    """Linear RGB for each vertex."""
    weights: Floats
    """(vertices, bones)."""

    @property
    def triangles(self) -> Ints:
        return np.array([(f[0], f[n], f[n + 1]) for f in self.faces for n in range(1, len(f) - 1)])


def joined(skins: Sequence[RingSurface]) -> RingSurface:
    starts = np.cumsum([0, *(len(skin.positions) for skin in skins)]).tolist()
    return RingSurface(
        np.concatenate([skin.positions for skin in skins]),
        [tuple(start + v for v in f) for skin, start in zip(skins, starts, strict=False) for f in skin.faces],
        np.concatenate([skin.colors for skin in skins]),
        np.concatenate([skin.weights for skin in skins]),
    )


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
