"""The roadside's two images."""

import numpy as np

from ..images import Pixels, uv_grid

SIZE_PX = 256
PLANK_SHADES = (1.0, 0.9, 1.05, 0.95, 1.02, 0.87, 0.98, 0.92)


def frond_half_width(along: float) -> float:
    """The frond's outline in UV units, from its stalk (0) to its tip (1)."""
    return float(0.025 + 0.17 * np.sin(np.pi * along**0.8))


def paint_wood() -> Pixels:
    """Level planks that tile in both directions."""
    u, v = uv_grid(SIZE_PX)
    plank, across = np.divmod(v * len(PLANK_SHADES), 1)
    grain = np.sin(2 * np.pi * (3 * across + 0.3 * np.sin(2 * np.pi * (2 * u + 0.37 * plank))))
    shade = np.take(PLANK_SHADES, plank.astype(int)) * (1 + 0.03 * grain)
    shade *= np.where(across > 0.88, 0.66, 1.0)
    return np.asarray(shade[..., None] * (0.82, 0.6, 0.38))


def paint_leaf() -> Pixels:
    """One upright frond. Green fills the clear pixels too, so that filtering leaves no dark fringe."""
    u, v = uv_grid(SIZE_PX)
    outward = np.abs(u - 0.5) / np.vectorize(frond_half_width)(v)
    leaflet = ((v - 0.7 * np.abs(u - 0.5)) * 13) % 1
    is_leaflet = (np.abs(leaflet - 0.5) < 0.62 * np.sqrt(np.clip(1 - outward, 0, 1))) & (v < 0.99)
    is_rib = (np.abs(u - 0.5) < 0.008) & (v < 0.99)
    lightness = np.where(is_rib, 1.0, np.clip(0.55 * v + 0.3 * outward, 0, 0.85))[..., None]
    color = (1 - lightness) * (0.1, 0.48, 0.25) + lightness * (0.5, 0.78, 0.25)
    return np.dstack([color, is_leaflet | is_rib])
