"""The approved colours around each sampled pixel."""

import numpy as np

from ...core.geometry.arrays import Bools, Bytes, Floats, Ints, dot, lengths
from ...core.lazy_dataclass import dataclass
from .surfels import KNOWN

MIN_NEIGHBOURS = 3
_SHEEN_FROM, _GAMMA = 0.7, 2.2
_LINEAR = np.linspace(0, 1, 256, dtype=np.float32) ** _GAMMA
_EXPOSURES = (0.88, 1.14)
_SHADES = (0.3, 3.0)
MIN_SHADE_STEP, MAX_TINT, MAX_TURN = 8, 0.35, 0.13
_SOME, _MUCH, _MOSTLY = 0.05, 0.35, 0.4


@dataclass(frozen=True, eq=False)
class Match:
    samples: Ints
    """Rows of the samples. The colours have a row for each."""
    seen: Bytes
    closest: Bytes
    """The approved colour of that place which is most like the one seen."""
    usual: Bytes
    """The one that it has in most views."""
    step: float = 0.0
    """How far most colours are from the closest at most, in levels."""
    is_tinted: bool = False
    """Whether that is mostly one shift of them all."""
    is_shaded: bool = False
    """Whether it is mostly in brightness."""
    is_surely_shaded: bool = False
    """Whether it is so in a way that a lost highlight is not: some of it lighter, or much of it darker."""


def match_exactly(seen: Bytes, around: Bytes, usable: Bools, facing: Floats) -> Match:
    """For pictures that no lamp of the scene touches. `around` is (pixels, neighbours, 4)."""
    samples, approved, usable = _known(around, usable)
    usual = _usual(approved, usable)
    colors = without_sheen(seen[samples], usual.astype(np.uint8), facing[samples])
    closest = approved[np.arange(len(samples)), _squares(approved - colors[:, None], usable).argmin(axis=1)]
    return Match(samples, np.round(colors).astype(np.uint8), closest.astype(np.uint8), usual.astype(np.uint8))


def match_lit_frame(seen: Bytes, around: Bytes, usable: Bools) -> Match:
    """Allows for another exposure, and for shadows that came or went."""
    samples, approved, usable = _known(around, usable)
    if not len(samples):
        return Match(samples, seen[samples], seen[samples], seen[samples])
    usual, colors = _usual(approved, usable), seen[samples].astype(np.float32)
    exposure = np.median((usual.max(axis=1) + 1) / (colors.max(axis=1) + 1))
    colors = np.minimum(colors * np.clip(exposure, *_EXPOSURES), 255)
    steps = _squares(approved - colors[:, None], usable)
    closest = approved[np.arange(len(samples)), steps.argmin(axis=1)]
    gains = np.clip(dot(approved, colors[:, None]) / (dot(approved, approved) + 1), *_SHADES)
    tints = _squares(approved * gains[..., None] - colors[:, None], usable)
    step, tint = np.sqrt([steps.min(axis=1), tints.min(axis=1)])
    # A pixel that is only lighter or darker gives no verdict.
    is_shade = (step >= MIN_SHADE_STEP) & (tint < np.minimum(MAX_TINT * step, MAX_TURN * lengths(colors)))
    is_lighter = is_shade & (seen[samples].max(axis=1) > closest.max(axis=1) + MIN_SHADE_STEP)
    usual_step, usual_tint = np.percentile([step, tint], 75, axis=1).tolist()
    is_shaded = usual_tint < _MOSTLY * usual_step
    is_repainted = ((step > 3 * MIN_SHADE_STEP) & (tint > MAX_TINT * step)).mean() > _SOME / 2
    is_no_highlight = is_lighter.mean() > _SOME or is_shade.mean() > _MUCH
    return Match(
        samples[~is_shade],
        np.round(colors[~is_shade]).astype(np.uint8),
        closest[~is_shade].astype(np.uint8),
        usual[~is_shade].astype(np.uint8),
        usual_step,
        is_tinted=bool(lengths(np.median(colors - closest, axis=0)) > _MOSTLY * usual_step),
        is_shaded=is_shaded,
        is_surely_shaded=bool(is_shaded and is_no_highlight and not is_repainted),
    )


def without_sheen(seen: Bytes, approved: Bytes, facing: Floats) -> Floats:
    """Takes out as much white as Fresnel reflection may have added to the surface colour at that angle."""
    colors, slanted = seen.astype(np.float32), np.flatnonzero(facing < _SHEEN_FROM)
    now, then = _LINEAR[seen[slanted]], _LINEAR[approved[slanted]]
    added = dot(now - then, 1 - then) / (dot(1 - then, 1 - then) + 1e-6)
    sheen = np.clip(added, 0, np.minimum(1.15 - facing[slanted], 0.98) ** 5)[:, None]
    colors[slanted] = 255 * np.clip((now - sheen) / (1 - sheen), 0, 1) ** (1 / _GAMMA)
    return colors


def _known(around: Bytes, usable: Bools) -> tuple[Ints, Floats, Bools]:
    usable = usable & (around[..., 3] == KNOWN)
    samples = np.flatnonzero(usable.sum(axis=1) >= MIN_NEIGHBOURS)
    return samples, around[samples, :, :3].astype(np.float32), usable[samples]


def _usual(approved: Floats, usable: Bools) -> Floats:
    """The one of median brightness."""
    each, brightness = np.arange(len(usable)), np.where(usable, approved @ np.ones(3, np.float32), np.inf)
    return np.asarray(approved[each, np.argsort(brightness, axis=1)[each, usable.sum(axis=1) // 2]])


def _squares(offsets: Floats, usable: Bools) -> Floats:
    return np.where(usable, dot(offsets, offsets), np.inf)
