"""Images from the channels of a render."""

import numpy as np

from ...core.geometry.arrays import Floats
from ...core.views.sweep_passes import Passes

COLOR_PASSES = ("diffuse_color", "glossy_color", "transmission_color", "emit")
_BACKGROUND_DEPTH = 1e9


def rgb(passes: Passes, name: str) -> Floats:
    """Black for a pass that the engine lacks, as EEVEE does transmission."""
    black = np.zeros_like(passes["Depth.Z"])
    return np.nan_to_num(np.stack([passes.get(f"{name}.{channel}", black) for channel in "RGB"], axis=-1))


def depth_of(passes: Passes, far: float = np.inf) -> Floats:
    """NaN for the background, which EEVEE puts at the `far` clipping plane."""
    depth = passes["Depth.Z"]
    return np.where((depth > 0) & (depth < min(_BACKGROUND_DEPTH, 0.9995 * far)), depth, np.float32(np.nan))


def direct_light(passes: Passes) -> Floats:
    return np.asarray((passes["DiffDir.R"] + passes["DiffDir.G"] + passes["DiffDir.B"]) / 3)


def share_of(arriving: Floats, unshadowed: Floats) -> Floats:
    """From 0 in full shadow to 1. With one seed Cycles aims the same rays for both, so the noise cancels."""
    share = np.divide(arriving, unshadowed, out=np.ones_like(arriving), where=unshadowed > 1e-9)
    return np.clip(np.nan_to_num(share, nan=1), 0, 1)
