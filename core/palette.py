"""The colours that pictures, reports and the viewport share. All survive colour blindness."""

import numpy as np

from .findings import Severity
from .geometry.arrays import Floats

Color = tuple[float, float, float]

SEVERITY_COLORS: dict[Severity, Color] = {
    Severity.ERROR: (0.835, 0.369, 0.0),
    Severity.WARNING: (0.941, 0.894, 0.259),
    Severity.INFO: (0.337, 0.706, 0.914),
}
"""sRGB, from the palette of Okabe and Ito."""

HEAT_RAMP: tuple[Color, ...] = (
    (0.42, 0.0, 0.66),
    (0.69, 0.17, 0.56),
    (0.88, 0.39, 0.38),
    (0.99, 0.65, 0.21),
    (0.94, 0.98, 0.13),
)
"""sRGB, after the colour map Plasma. It brightens steadily, so it reads in grey too."""


def heat_colors(heat: Floats) -> Floats:
    """sRGB from 0 to 1 on a new last axis."""
    stops = np.linspace(0, 1, len(HEAT_RAMP))
    return np.stack([np.interp(heat, stops, channel) for channel in zip(*HEAT_RAMP, strict=True)], axis=-1)
