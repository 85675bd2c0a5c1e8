"""Tells two photos of a trial apart, and whether the trial is a fair one."""

import numpy as np

from ...core.baseline.revision import Revision
from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from ...core.shading.trials import Outfit, Photo, Trials
from ...core.views.sweep import to_display
from ..baseline.change_causes import Cause
from ..pictures import ObjectPicture, as_png, with_heat

_DARK = 0.06
"""Less light than this counts ever less, as on a screen."""
_STEP_PER_E = 0.25
"""In the mid-tones, light that grows e times moves by about this share of the sRGB range."""
_MISFIT_STEP, _MISFIT_PIXELS = 24, 8


@dataclass(frozen=True, eq=False)
class ShadingChange:
    points: Floats
    """In sweep space."""
    steps: Floats
    extent: float
    share: float
    words: str
    spans: dict[str, tuple[float, float]]
    pictures: dict[str, bytes]
    cause: Cause | None = None


def signed_steps(old: Photo, new: Photo, blur: float) -> Floats:
    """For each pixel and channel, on a scale that is like sRGB up to white and logarithmic beyond."""
    import cv2

    before, now = (cv2.GaussianBlur(photo.light.clip(0, 1e12), (0, 0), blur) for photo in (old, new))
    return np.asarray(_STEP_PER_E * np.log((now + _DARK) / (before + _DARK)))


def is_fair(revision: Revision, trials: Trials, old: Outfit, new: Outfit) -> bool:
    """Whether the approved outfit still fits today's mesh. After a bake or new UVs it does not."""
    assert revision.render
    approved = revision.approved.sweep

    def misfit(outfit: Outfit) -> int:
        assert revision.render
        with trials.wearing(outfit):
            sweep = revision.render(approved.cameras)
        pairs = (sweep.color, approved.color), (sweep.lit, approved.lit)
        steps = np.maximum(*(np.abs(a.astype(np.int16) - b).max(axis=-1) for a, b in pairs))
        return int(np.count_nonzero(steps > np.maximum(sweep.grain, approved.grain) * 1.5 + _MISFIT_STEP))

    before = misfit(old)
    return before <= _MISFIT_PIXELS or before <= 1.25 * misfit(new) + _MISFIT_PIXELS


def pictures_of(old: Photo, new: Photo, steps: Floats, min_step: float) -> dict[str, bytes]:
    """Stopped down together, so that a change among lights brighter than white shows too."""
    is_changed = steps > min_step
    lights = np.maximum(old.light, new.light).max(axis=-1)[is_changed]
    exposure = 1 / max(float(np.median(lights)) if len(lights) else 1.0, 1.0)
    approved, now = (to_display(photo.light * exposure) for photo in (old, new))
    heat = np.where(is_changed, steps / max(float(steps.max()), 1e-9), 0)
    images = {"approved": approved, "now": now, "difference": with_heat(now, heat)}
    return {name: ObjectPicture(as_png(image)) for name, image in images.items()}
