"""Evidence that is captured to be looked at, not judged."""

import colorsys
import math
from collections.abc import Sequence

import numpy as np

from ..geometry.arrays import Array, Bools, Bytes, Floats, Ints
from ..lazy_dataclass import dataclass
from .shots import Shot
from .sweep import Sweep

PASS_LABELS = {
    "lit": ("Lit", "The object under a fixed lamp"),
    "color": ("Colour", "Diffuse, glossy, transmission and emission colour together"),
    "depth": ("Depth", "Distance from the camera: near is bright"),
    "ids": ("Object ID", "One colour for the object, and one for each object that it instances"),
    "backfacing": ("Facing", "Front faces in blue and back faces in orange"),
    "shine": ("Shine", "The highlights alone"),
    "opacity": ("Opacity", "Solid is white and clear is black"),
    "grain": ("Grain", "Where two renders with different random numbers disagree"),
}
"""The name and the meaning of each pass of a sweep."""
SCENE_PASS_LABELS = {
    "lit": ("Lit", "The scene under its own lights"),
    "color": PASS_LABELS["color"],
    "depth": PASS_LABELS["depth"],
    "ids": ("Object ID", "One colour for each object. Instances have that of their instancer"),
    "shadow": ("Shadow", "The shadows alone: black where no direct light arrives"),
}

_COLUMNS = 5
_FRONT, _BACK = (0, 114, 178), (230, 159, 0)


@dataclass(frozen=True, eq=False)
class SweepSheets:
    object: str
    """Or the camera or walkthrough of a scene sweep."""
    engine: str
    sheets: dict[str, bytes]
    """A PNG file for each pass, with all the views side by side."""

    @property
    def labels(self) -> dict[str, tuple[str, str]]:
        return SCENE_PASS_LABELS if "shadow" in self.sheets else PASS_LABELS


@dataclass(frozen=True, eq=False)
class SegmentedCloud:
    object: str
    points: Floats
    """In object space."""
    colors: Bytes
    segments: Ints


def sheets_of(sweep: Sweep) -> dict[str, bytes]:
    depths = sweep.depth[sweep.covered]
    near, far = (depths.min(), depths.max()) if depths.size else (0, 0)
    nearness = 1 - 0.85 * np.nan_to_num(sweep.depth - near) / max(far - near, 1e-30)
    images: dict[str, Array] = {name: getattr(sweep, name) for name in PASS_LABELS} | {
        "depth": np.round(nearness * 255),
        "ids": label_colors(sweep.ids),
        "backfacing": np.where(sweep.backfacing[..., None], _BACK, _FRONT),
    }
    return _sheets(images, sweep.covered, _COLUMNS)


def sheets_of_shots(shots: Sequence[Shot]) -> dict[str, bytes]:
    """They must be of one size, and have every pass."""
    images = {name: np.stack([getattr(shot, name) for shot in shots]) for name in SCENE_PASS_LABELS}
    covered = ~np.isnan(images["depth"])
    for depth, seen in zip(images["depth"], covered, strict=True):
        # By rank, so that a far horizon leaves the foreground its shades.
        ranks = np.quantile(depth[seen], np.linspace(0, 1, 9)) if seen.any() else np.zeros(9)
        depth[:] = np.interp(np.nan_to_num(depth), ranks, np.linspace(255, 40, 9))
    images |= {"ids": label_colors(images["ids"]), "shadow": np.round(images["shadow"] * 255)}
    return _sheets(images, covered, math.ceil(math.sqrt(len(shots))))


def _sheets(images: dict[str, Array], covered: Bools, columns: int) -> dict[str, bytes]:
    import cv2

    sheets = {}
    for name, image in images.items():
        rgb = image if image.ndim == 4 else image[..., None].repeat(3, axis=-1)
        bgra = np.concatenate([rgb[..., ::-1], covered[..., None] * 255], axis=-1).astype(np.uint8)
        sheets[name] = cv2.imencode(".png", _side_by_side(bgra, columns))[1].tobytes()
    return sheets


def label_colors(labels: Ints) -> Bytes:
    """8-bit sRGB on a new last axis. Neighbouring numbers differ in brightness as well as in hue."""
    steps = range(int(labels.max(initial=0)) + 1)
    table = [colorsys.hsv_to_rgb(n * 0.618 % 1, 0.75 - n % 2 * 0.3, 1 - n % 3 * 0.22) for n in steps]
    return np.asarray(np.round(np.array(table) * 255).astype(np.uint8)[labels])


def _side_by_side(views: Bytes, columns: int) -> Bytes:
    count, height, width = views.shape[:3]
    rows = math.ceil(count / columns)
    padded = np.pad(views, ((0, rows * columns - count), (0, 0), (0, 0), (0, 0)))
    return padded.reshape(rows, columns, height, width, 4).swapaxes(1, 2).reshape(rows * height, -1, 4)
