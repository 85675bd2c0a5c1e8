"""Renders of one object, sound and with defects, finished as a game engine would hand them over."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from ...core.views.light_passes import LightPasses
from ...core.views.shots import Shot
from ...core.views.sweep import to_display

SOUND, DISPLACED, NOISE, SWAPPED, NO_SPECULAR = "sound", "displacement", "noise", "texture", "specular"
DEFECTS = (DISPLACED, NOISE, SWAPPED, NO_SPECULAR)
DISPLACEMENTS, NOISES = (0.005, 0.05), (0.02, 0.2)
"""Standard deviations: as a share of the object's diagonal, and of the range of a colour."""

_AMBIENT, _SKY = 0.3, (0.4, 0.62, 0.82)
_EXPOSURES = (0.95, 1.05)
_TOON_STEPS, _TOON_LIGHT, _TOON_HIGHLIGHT = (0.12, 0.45), (0.0, 0.35, 0.7), 0.08
_BLOOM_FROM, _BLOOM_WIDTH, MAX_BLUR = 0.5, 0.02, 0.015
MIN_STEP, MIN_SHARE = 5, 0.02


@dataclass(frozen=True, eq=False)
class Footage:
    name: str
    matrix: Floats
    approved: tuple[LightPasses, ...]
    tests: tuple[dict[str, LightPasses], ...]
    """Views apart from the approved ones, each sound and with every defect that needs a render."""
    seed: int

    def approved_shots(self, style: str) -> list[Shot]:
        return [self._finished(passes, style, (0, view)) for view, passes in enumerate(self.approved)]

    def test_shots(self, style: str) -> Iterator[tuple[str, Shot | None]]:
        """None stands for a colour defect that this view does not show."""
        for view, renders in enumerate(self.tests):
            sound = self._finished(renders[SOUND], style, (1, view))
            yield SOUND, sound
            yield NOISE, _with_noise(sound, np.random.default_rng((self.seed, 2, view)))
            for defect in (DISPLACED, SWAPPED, NO_SPECULAR):
                shot = self._finished(renders[defect], style, (1, view))
                yield defect, shot if defect == DISPLACED or _differs(sound, shot) else None

    def _finished(self, passes: LightPasses, style: str, key: tuple[int, int]) -> Shot:
        """The finished picture alone: the detectors get no unlit colour."""
        random = np.random.default_rng((self.seed, *key))
        passes = passes.with_precision(np.float32)
        light = _toon(passes) if style == "toon" else _plain(passes)
        light[np.isnan(passes.depth)] = _SKY
        light *= random.uniform(*_EXPOSURES)
        if style == "bloom":
            light = _with_bloom_and_blur(light, random)
        dithered = to_display(light) + random.integers(-1, 2, (*light.shape[:2], 1))
        # A depth buffer has limited precision: this is that of 16 bits of mantissa.
        depth = passes.depth * (1 + random.uniform(-1, 1, passes.depth.shape).astype(np.float32) / 2**16)
        lit = np.clip(dithered, 0, 255).astype(np.uint8)
        return Shot(passes.viewpoint, depth, lit, ids=passes.marked.astype(np.uint8), names=(self.name,))


def _plain(passes: LightPasses) -> Floats:
    direct = passes.diffuse * passes.irradiance[..., None] + passes.highlights
    return _AMBIENT * passes.albedo + direct + passes.emission


def _toon(passes: LightPasses) -> Floats:
    """Sharp thresholds on the diffuse and the specular light."""
    bands = np.array(_TOON_LIGHT, np.float32)[np.digitize(passes.irradiance, _TOON_STEPS)]
    glints = (passes.highlights.max(axis=-1, keepdims=True) > _TOON_HIGHLIGHT) * np.float32(0.3)
    return _plain(replace(passes, irradiance=bands, highlights=glints))


def _with_bloom_and_blur(light: Floats, random: np.random.Generator) -> Floats:
    import cv2

    width = light.shape[1]
    light = light + cv2.GaussianBlur(np.clip(light - _BLOOM_FROM, 0, 4), (0, 0), _BLOOM_WIDTH * width)
    # The camera's motion smears the picture along a line.
    angle, length = random.uniform(0, np.pi), random.uniform(0, MAX_BLUR * width)
    half = int(length / 2) + 1
    steps = np.linspace(-0.5, 0.5, 32) * length
    kernel = np.zeros((2 * half + 1, 2 * half + 1), np.float32)
    rows, columns = (np.round(steps * turn(angle)).astype(int) + half for turn in (np.sin, np.cos))
    np.add.at(kernel, (rows, columns), 1 / len(steps))
    return np.asarray(cv2.filter2D(light, -1, kernel), np.float32)


def _with_noise(shot: Shot, random: np.random.Generator) -> Shot:
    assert shot.lit is not None
    noise = random.normal(0, 255 * random.uniform(*NOISES), shot.lit.shape) * np.asarray(shot.ids)[..., None]
    return replace(shot, lit=np.clip(np.round(shot.lit + noise), 0, 255).astype(np.uint8))


def _differs(sound: Shot, other: Shot) -> bool:
    """Whether some of the object changed by as much as the weakest noise."""
    assert sound.lit is not None and other.lit is not None
    steps = np.abs(sound.lit.astype(np.int16) - other.lit).max(axis=-1)[sound.ids == 1]
    return bool((steps >= MIN_STEP).mean() >= MIN_SHARE)
