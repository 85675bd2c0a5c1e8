"""Measures how far texels are stretched on a surface, and whether the image shows it."""

from collections.abc import Iterable

import numpy as np

from ...core.geometry.arrays import Bools, Bytes, Floats, Ints, dot, lengths, normalized, spread_over
from ...core.geometry.topology import components
from ...core.lazy_dataclass import dataclass
from .locations import sample_surface
from .used_images import VISIBLE_STEP, Mapped, is_detailed, shows_detail, uv_areas

COLLAPSED = 1000.0
"""The stretch of UVs that have no area."""

_SAMPLES = 400
_GRAIN, _WIDE_FACE = 1.3, 1 / 12
MIN_STREAK = 0.06
"""As a share of the surface's width. Below it, the pattern just seems to wrap around an edge."""


@dataclass(frozen=True, eq=False)
class Smear:
    mapped: Mapped
    is_smeared: Bools
    stretch: Floats
    share: float
    typical: float
    follows_grain: bool
    """Whether the image is itself streaked that way, as wood is."""


class _Texels:
    """How the image's coordinates change along two perpendicular directions of each triangle."""

    def __init__(self, corners: Floats, uvs: Floats, size: Ints) -> None:
        self._first, self._second = corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0]
        base = np.maximum(lengths(self._first), 1e-30)
        self._along = dot(self._first, self._second) / base
        height = np.sqrt(np.maximum(dot(self._second, self._second) - self._along**2, 0))
        self.areas: Floats = base * height / 2
        across = _edge(uvs, 1, size) / base
        a, c = across
        b, d = (_edge(uvs, 2, size) - across * self._along) / np.maximum(height, 1e-20)
        self._rates = np.stack([a, b, c, d])
        turning, mirroring = np.sqrt((a + d) ** 2 + (c - b) ** 2), np.sqrt((a - d) ** 2 + (c + b) ** 2)
        major, minor = turning + mirroring, np.abs(turning - mirroring)
        self.is_point: Bools = major == 0
        self.stretch: Floats = np.where(
            minor * COLLAPSED > major, major / np.maximum(minor, 1e-300), COLLAPSED
        )

    def directions(self, picked: Ints) -> tuple[Floats, Floats]:
        """The direction in the image that stays sharp, and the one in the world that streaks run in."""
        a, b, c, d = self._rates[:, picked]
        in_image = np.arctan2(2 * (a * c + b * d), a**2 + b**2 - c**2 - d**2) / 2
        on_face = np.arctan2(2 * (a * b + c * d), a**2 + c**2 - b**2 - d**2)[:, None] / 2
        first = normalized(self._first[picked])
        second = normalized(self._second[picked] - first * self._along[picked, None])
        sharp = np.column_stack([np.cos(in_image), np.sin(in_image)])
        return sharp, second * np.cos(on_face) - first * np.sin(on_face)


def _edge(uvs: Floats, corner: int, size: Ints) -> Floats:
    """(2, triangles) in texels, from the first corner. Axis by axis is several times as fast."""
    return np.stack([(uvs[:, corner, axis] - uvs[:, 0, axis]) * size[axis] for axis in (0, 1)])


def find_smear(mapped: Mapped, corners: Floats, limits: Iterable[tuple[float, float]]) -> Smear | None:
    """Each limit is a stretch, and the share of the surface that may exceed it."""
    # A wholly empty map is reported as missing.
    if (header := mapped.facts.header) is None or not mapped.uvs.any():
        return None
    size = np.array([header.width, header.height])
    texels = _Texels(corners, mapped.uvs, size)
    return next((smear for limit in limits if (smear := _smear(mapped, corners, texels, size, *limit))), None)


def _smear(
    mapped: Mapped, corners: Floats, texels: _Texels, size: Ints, max_stretch: float, min_share: float
) -> Smear | None:
    areas = texels.areas
    is_suspect = (texels.stretch > max_stretch) & (areas > 0)
    if areas[is_suspect].sum() <= min_share * areas.sum() or (pixels := mapped.facts.pixels) is None:
        return None
    suspects = np.flatnonzero(is_suspect)
    chosen, spots = sample_surface(mapped.uvs[suspects], areas[suspects], _SAMPLES)
    picked = suspects[chosen]
    sharp, streak = texels.directions(picked)

    # One face of a dense mesh holds too few texels to show a streak, so look along its whole patch.
    patches = _patches(mapped.uvs[suspects])
    reach, streak_lengths = np.zeros((2, _SAMPLES)), np.zeros(_SAMPLES)
    for patch in np.unique(patches[chosen]):
        members, here = suspects[patches == patch], patches[chosen] == patch
        members = members[spread_over(len(members), 500)]
        offsets = (mapped.uvs[members].reshape(-1, 2) * size) @ sharp[here].T
        reach[:, here] = np.stack([offsets.min(axis=0), offsets.max(axis=0)])
        streak_lengths[here] = np.ptp(corners[members].reshape(-1, 3) @ streak[here].T, axis=0)
    # A face that spans much of the image speaks for itself: flat colours that change at its edges are meant.
    own = np.einsum("tci,ti->ct", mapped.uvs[picked] * size, sharp)
    reach = np.where(np.ptp(own, axis=0) > _WIDE_FACE * size.max(), [own.min(axis=0), own.max(axis=0)], reach)
    reach = (reach - dot(spots * size, sharp)).clip(-size.max(), size.max())
    # A slanted line would leave the patch's corner of a palette.
    low, high = _bounds_by_patch(mapped.uvs[suspects], patches)[:, patches[chosen]]
    starts, ends = (np.clip(spots + sharp * far[:, None] / size, low, high) for far in reach)
    across = sharp[:, ::-1] * (1, -1) * np.ptp(reach, axis=0)[:, None] / size
    detail = np.minimum(
        shows_detail(mapped, starts, ends, pixels),
        shows_detail(mapped, spots - across, spots + across, pixels),
    )
    shows = (detail > 2 * VISIBLE_STEP) & (streak_lengths > MIN_STREAK * np.sqrt(areas.sum()))
    if texels.is_point[picked].any():
        shows |= texels.is_point[picked] & _is_blank_patch(mapped, areas, is_suspect, spots, pixels)

    share = float(shows.mean() * areas[suspects].sum() / areas.sum())
    if share <= min_share:
        return None
    is_smeared = np.zeros_like(is_suspect)
    is_smeared[suspects] = np.isin(patches, patches[chosen[shows]])
    typical = float(np.median(texels.stretch[picked[shows]]))
    follows_grain = typical < COLLAPSED and _follows_grain(mapped, spots[shows], sharp[shows], pixels)
    return Smear(mapped, is_smeared, texels.stretch, share, typical, follows_grain)


def _follows_grain(mapped: Mapped, spots: Floats, sharp: Floats, pixels: Bytes) -> bool:
    centres = spots + np.random.default_rng(0).uniform(-0.1, 0.1, spots.shape)
    steps = np.linspace(-1, 1, 16) * 8 / min(pixels.shape[:2])
    along = sharp[:, ::-1] * (1, -1)
    grid = centres + steps[:, None, None, None] * sharp + steps[:, None, None] * along
    squares = mapped.colours_at(grid, pixels)
    # Averaging along the grain keeps its lines, and averaging across it wipes them out.
    kept, wiped = (squares.mean(axis=axis).std(axis=0).mean() for axis in (1, 0))
    return bool(kept > _GRAIN * wiped)


def _patches(uvs: Floats) -> Ints:
    """A label for each triangle, the same for those that touch in the UV map."""
    points = np.unique(np.round(uvs, 6) @ (1, 1j), return_inverse=True)[1].reshape(-1, 3)
    labels = components(points.max() + 1, np.repeat(points[:, 0], 2), points[:, 1:].ravel())
    return np.asarray(labels[points[:, 0]])


def _bounds_by_patch(uvs: Floats, patches: Ints) -> Floats:
    box = np.full((2, patches.max() + 1, 2), np.inf) * np.array([1, -1])[:, None, None]
    np.minimum.at(box[0], patches, uvs.min(axis=1))
    np.maximum.at(box[1], patches, uvs.max(axis=1))
    return np.asarray(box)


def _is_blank_patch(mapped: Mapped, areas: Floats, is_suspect: Bools, spots: Floats, pixels: Bytes) -> Bools:
    """Whether faces with all their UVs at these spots are gaps in an otherwise detailed texture."""
    sound = ~is_suspect
    if areas[sound].sum() < areas.sum() / 2:
        return np.zeros(len(spots), bool)
    # A swatch in an atlas is flat for some way around; give each spot the room that its faces would fill.
    room = np.sqrt(uv_areas(mapped.uvs[sound]).sum() * areas[is_suspect].sum() / areas[sound].sum())
    step = min(room, 0.5) * np.array([0.5, 0.3])
    is_gap = shows_detail(mapped, spots - step, spots + step, pixels) > 2 * VISIBLE_STEP
    is_gap |= ~spots.any(axis=1)
    return is_gap & is_detailed(mapped, areas * sound)
