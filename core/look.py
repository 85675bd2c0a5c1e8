"""An object's look, and the .npz file that stores it."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from .arrays import Bytes, diagonal
from .cameras import Cameras
from .evidence import Subject
from .facts import Facts, facts_of
from .packing import pack, unpack
from .records import from_plain, to_plain
from .surface import Surface, surface_of
from .sweep import Sweep

DEPTH_STEPS_A_PIXEL = 16
_DEPTH_ZERO = 2**15


@dataclass(frozen=True, eq=False)
class Look:
    facts: Facts
    surface: Surface
    """In object space."""
    sweep: Sweep

    def has_shape_of(self, subject: Subject) -> bool:
        """Whether the same data built it, give or take Blender's rounding from one load to the next."""
        mine, theirs = self.surface, surface_of(subject)
        return (
            replace(self.facts, layers={}) == replace(facts_of(subject), layers={})
            and np.array_equal(mine.triangles, theirs.triangles)
            and mine.vertices.shape == theirs.vertices.shape
            and bool(np.abs(mine.vertices - theirs.vertices).max() <= 1e-6 * diagonal(mine.vertices))
        )

    def repeats(self, other: "Look") -> bool:
        """Whether a replay gave the same images, but for a few pixels on seams."""
        if self.sweep.lit.shape != other.sweep.lit.shape:
            return False
        pairs = ((self.sweep.lit, other.sweep.lit), (self.sweep.color, other.sweep.color))
        return all(np.count_nonzero(np.abs(a.astype(np.int16) - b) > 1) <= 12 for a, b in pairs)


def encode(look: Look) -> bytes:
    """The same look always gives the same bytes. docs/baselines.md describes the arrays."""
    surface, sweep, cameras = look.surface, look.sweep, look.sweep.cameras
    steps = np.round(sweep.depth * (DEPTH_STEPS_A_PIXEL / cameras.pixel_size)) + _DEPTH_ZERO
    depth = np.nan_to_num(np.clip(steps, 1, 2**16 - 1)).astype(np.uint16)
    notes = {"facts": to_plain(look.facts), "omitted": surface.omitted}
    arrays: dict[str, NDArray[Any]] = {
        "notes": np.frombuffer(json.dumps(notes, sort_keys=True).encode(), np.uint8),
        "vertices": _byte_planes(surface.vertices.T.astype("<f4")),
        "triangles": _byte_planes(np.diff(surface.triangles.T, prepend=0).astype("<i4")),
        "materials": surface.materials.astype("<i4"),
        "creased": surface.creased,
        "studio": cameras.studio,
        "poses": cameras.poses,
        "pixel_size": np.array(cameras.pixel_size),
        "depth": _byte_planes(_predicted(depth).astype("<u2")),
        "ids": sweep.ids.astype("<u2"),
        "backfacing": sweep.backfacing,
        "color": _color_planes(sweep.color),
        "lit": _color_planes(sweep.lit),
        "shine": _predicted(sweep.shine),
        "opacity": sweep.opacity,
        "grain": sweep.grain,
    }
    return pack(arrays)


def decode(content: bytes) -> Look:
    """Raises ValueError for anything that `encode` did not write."""
    return unpack(content, _look_from)


def _look_from(arrays: Any) -> Look:
    notes = json.loads(arrays["notes"].tobytes())
    steps = _restored(_joined(arrays["depth"], "<u2"))
    cameras = Cameras(arrays["studio"], arrays["poses"], float(arrays["pixel_size"]), steps.shape[1])
    depth = (steps.astype(np.float32) - _DEPTH_ZERO) * (cameras.pixel_size / DEPTH_STEPS_A_PIXEL)
    surface = Surface(
        _joined(arrays["vertices"], "<f4").T,
        np.cumsum(_joined(arrays["triangles"], "<i4"), axis=1, dtype=np.int32).T,
        arrays["materials"],
        arrays["creased"],
        tuple(notes["omitted"]),
    )
    sweep = Sweep(
        cameras,
        depth=np.where(steps > 0, depth, np.nan).astype(np.float32),
        ids=arrays["ids"],
        backfacing=arrays["backfacing"],
        color=_colors(arrays["color"]),
        lit=_colors(arrays["lit"]),
        shine=_restored(arrays["shine"]),
        opacity=arrays["opacity"],
        grain=arrays["grain"],
    )
    return Look(from_plain(Facts, notes["facts"]), surface, sweep)


# Deflate finds repeats, not slopes. These lossless filters turn smooth images into runs of small numbers.


def _predicted(images: NDArray[Any]) -> NDArray[Any]:
    zero = images.dtype.type(0)
    return np.diff(np.diff(images, axis=-1, prepend=zero), axis=-2, prepend=zero)


def _restored(residuals: NDArray[Any]) -> NDArray[Any]:
    kind = residuals.dtype
    return np.cumsum(np.cumsum(residuals, axis=-2, dtype=kind), axis=-1, dtype=kind)


def _color_planes(images: Bytes) -> Bytes:
    red, green, blue = np.moveaxis(images, -1, 0)
    return _predicted(np.stack([green, red - green, blue - green]))


def _colors(planes: Bytes) -> Bytes:
    green, red, blue = _restored(planes)
    return np.stack([red + green, green, blue + green], axis=-1)


def _byte_planes(values: NDArray[Any]) -> Bytes:
    return np.moveaxis(np.ascontiguousarray(values)[..., None].view(np.uint8), -1, 0)


def _joined(planes: Bytes, kind: str) -> NDArray[Any]:
    return np.ascontiguousarray(np.moveaxis(planes, 0, -1)).view(kind)[..., 0]
