"""The dolphin and its swims as the rating page reads them. Z is up, and the viewer is at the origin."""

import functools
import json

import numpy as np

from . import rotations
from .dolphin import BONES, MIDDLES, dolphin
from .parameters import SwimSettings
from .swim import LENGTH, NECK, simulate

SECONDS, FRAMES_A_SECOND = 32, 30
# They cross in front of the viewer, who looks along +Y.
_STARTS = (((-2.2, 5.5, 0.3), 1.35), ((2.5, 8.0, -1.0), -1.2), ((-4.0, 9.0, 1.4), 0.9))
_NECK = np.array([0, NECK * LENGTH, 0])


@functools.cache
def body() -> bytes:
    skin, names = dolphin(), [bone.name for bone in BONES]
    strongest = np.argsort(-skin.weights, axis=1)[:, :4]
    arrays = {
        "positions": skin.positions,
        "colors": skin.colors,
        "triangles": skin.triangles,
        "joints": strongest,
        "weights": np.take_along_axis(skin.weights, strongest, axis=1),
    }
    bones = [{"parent": names.index(b.parent) if b.parent else None, "head": b.head} for b in BONES]
    plain = {name: np.round(values, 5).ravel().tolist() for name, values in arrays.items()}
    timing = {"swimmers": len(_STARTS), "framesASecond": FRAMES_A_SECOND}
    return json.dumps(plain | timing | {"bones": bones}, separators=(",", ":")).encode()


@functools.lru_cache(maxsize=32)
def swims(params: SwimSettings, seed: int) -> bytes:
    """Little-endian floats by swimmer and frame: the snout's place, then XYZW for each bone."""
    seconds, tracks = np.arange(SECONDS * FRAMES_A_SECOND) / FRAMES_A_SECOND, []
    for number, (start, yaw) in enumerate(_STARTS):
        motion = simulate(params, seed * len(_STARTS) + number, seconds, (0, 0, 0), start, yaw)
        poses = rotations.from_turns(np.hstack([motion.bends(MIDDLES), motion.jaw[:, None], motion.flippers]))
        poses[:, 0] = rotations.times(motion.headings, poses[:, 0])
        snouts = motion.necks - rotations.turned(poses[:, 0], _NECK)
        tracks.append(np.hstack([snouts, np.roll(poses, -1, axis=2).reshape(len(seconds), -1)]))
    return np.array(tracks, "<f4").tobytes()
