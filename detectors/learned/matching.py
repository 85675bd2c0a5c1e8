"""The approved colours around each sampled pixel."""

from dataclasses import dataclass

import numpy as np

from ...core.arrays import Bools, Bytes, Ints, dot, lengths

_LEAST_NEIGHBOURS = 3
_EXPOSURES = (0.88, 1.14)
_SHADES = (0.3, 3.0)
_LEAST_SHADE_STEP, _MOST_TINT = 8, 0.35


@dataclass(frozen=True, eq=False)
class Match:
    samples: Ints
    """Rows of the reading. The colours have a row for each."""
    seen: Bytes
    closest: Bytes
    """The approved colour of that place which is most like the one seen."""
    usual: Bytes
    """The one that it has in most views."""
    step: float = 0.0
    """How far most colours are from the closest at most, in levels."""
    tint: float = 0.0
    """What is left of that if each may be lighter or darker."""
    drift: float = 0.0
    """How far they have moved together."""


def match_colors(seen: Bytes, around: Bytes, usable: Bools, light_varies: bool) -> Match:
    """`around` is (pixels, neighbours, 4), as the cloud holds colours."""
    usable = usable & (around[..., 3] > 0)
    samples = np.flatnonzero(usable.sum(axis=1) >= _LEAST_NEIGHBOURS)
    if not len(samples):
        return Match(samples, seen[samples], seen[samples], seen[samples])
    usable, approved = usable[samples], around[samples, :, :3].astype(np.float32)
    colors, each = seen[samples].astype(np.float32), np.arange(len(samples))
    brightness = np.where(usable, approved @ np.ones(3, np.float32), np.inf)
    usual = approved[each, np.argsort(brightness, axis=1)[each, usable.sum(axis=1) // 2]]
    if light_varies:
        gain = np.median((usual.max(axis=1) + 1) / (colors.max(axis=1) + 1))
        colors = np.minimum(colors * np.clip(gain, *_EXPOSURES), 255)
    offsets = approved - colors[:, None]
    steps = np.where(usable, dot(offsets, offsets), np.inf)
    closest = approved[each, steps.argmin(axis=1)]
    kept, light = np.ones(len(samples), bool), []
    if light_varies:
        # A pixel that is only lighter or darker lies in a shadow that came or went, and gives no verdict.
        gains = np.clip(dot(approved, colors[:, None]) / (dot(approved, approved) + 1), *_SHADES)
        tints = approved * gains[..., None] - colors[:, None]
        step, tint = np.sqrt([steps.min(axis=1), np.where(usable, dot(tints, tints), np.inf).min(axis=1)])
        kept = (step < _LEAST_SHADE_STEP) | (tint > _MOST_TINT * step)
        drift = lengths(np.median(colors - closest, axis=0))
        light = [*np.percentile([step, tint], 75, axis=1).tolist(), float(drift)]
    seen, closest, usual = (np.round(values[kept]).astype(np.uint8) for values in (colors, closest, usual))
    return Match(samples[kept], seen, closest, usual, *light)
