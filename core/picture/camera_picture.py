"""One frame as the scene's camera renders it, and how carefully that is done."""

import hashlib
from collections.abc import Sequence

import numpy as np

from ..geometry.arrays import Bytes
from ..io.npz import Arrays, pack, unpack
from ..lazy_dataclass import dataclass


@dataclass(frozen=True)
class Quality:
    pixels: int
    samples: int
    seed: int = 0

    def percentage(self, width: int, height: int) -> int:
        """Blender's Resolution Scale. It shrinks the sequencer's strips too, as no other size would."""
        return min(max(round(100 * (self.pixels / (width * height)) ** 0.5), 1), 100)


STORED = Quality(pixels=256 * 144, samples=8)
RESEEDED = Quality(STORED.pixels, STORED.samples, seed=1)
CAREFUL = Quality(STORED.pixels // 4, 8 * STORED.samples, seed=2)
THUMBNAIL = Quality(STORED.pixels // 16, STORED.samples // 2)
THUMBNAILS = "thumbnails"
"""Among the files of a shot's record."""


@dataclass(frozen=True, eq=False)
class Picture:
    frame: int
    pixels: Bytes
    """(rows, columns, 4) as a display shows them, with the colour multiplied by alpha."""
    refusal: str = ""
    """Why Blender renders nothing, in its own words."""

    @classmethod
    def refused(cls, frame: int, refusal: str) -> "Picture":
        return cls(frame, np.zeros((1, 1, 4), np.uint8), refusal)


def encode_pictures(pictures: Sequence[Picture]) -> bytes:
    """Of one size. Side by side, what stands still costs little."""
    planes = np.hstack([picture.pixels for picture in pictures]).transpose(2, 0, 1)
    steps = np.diff(planes, axis=2, prepend=np.uint8(0))
    # Git takes a picture that is half like the last for a rename, and two branches' renames conflict. With
    # symbols of its own it shares no bytes with any other, and compresses as well.
    symbols = np.frombuffer(hashlib.shake_128(steps.tobytes()).digest(1024), "<u4").argsort(kind="stable")
    arrays = {"frame": np.array([p.frame for p in pictures]), "refusal": np.array(pictures[0].refusal)}
    coded = {"symbols": symbols.astype(np.uint8), "steps": symbols.argsort().astype(np.uint8)[steps]}
    return pack(arrays | coded, {"steps"})


def decode_pictures(content: bytes) -> list[Picture]:
    def build(arrays: Arrays) -> list[Picture]:
        steps = arrays["symbols"][arrays["steps"]]
        if steps.dtype != np.uint8 or steps.ndim != 3 or len(steps) != 4 or not steps.size:
            raise ValueError("it holds no picture")
        pixels, frames = steps.cumsum(axis=2, dtype=np.uint8).transpose(1, 2, 0), arrays["frame"].ravel()
        if not 0 < len(frames) <= pixels.shape[1]:
            raise ValueError("its frames do not fit its pictures")
        return [
            Picture(int(frame), np.ascontiguousarray(part), str(arrays["refusal"]))
            for frame, part in zip(frames, np.hsplit(pixels, len(frames)), strict=True)
        ]

    return unpack(content, build)
