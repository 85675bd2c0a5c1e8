"""Generated people before a generated webcam, whose true lean and activity are known."""

import cmath
import math
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import cv2
import numpy as np

Picture = Any
_SUBPIXEL_BITS = 4
_SIZES = ((320, 240), (320, 240), (384, 216), (320, 256), (240, 240))


@dataclass(frozen=True)
class Act:
    kind: str
    """ "flap", "stand", "walk", "sign" or "jack", a jumping jack."""
    seconds: float = 0.0
    lean_degrees: float = 0.0
    flaps_per_second: float = 1.5


@dataclass(frozen=True)
class Person:
    height: float = 0.9
    """As a share of the picture's. Above 1 the legs are out of view."""
    place: float = 0.5
    """Across the picture."""
    build: float = 1.0
    swing_degrees: float = 45.0
    rest_degrees: float = 0.0
    """Where the arms are in mid-flap, above the shoulders' line."""
    lag: float = 0.0
    """Of one arm behind the other, in radians of the flap."""
    bounce: float = 0.0
    """How far the body bobs while flapping, in heights."""
    elbow_degrees: float = 0.0
    is_striped: bool = False
    has_sleeves: bool = True
    shirt: tuple[int, ...] = (50, 60, 190)


@dataclass(frozen=True)
class Webcam:
    size: tuple[int, int] = (320, 240)
    fps: float = 30.0
    noise: float = 3.0
    blur_pixels: float = 0.6
    shutter: float = 0.3
    """The share of each frame's interval that is exposed."""
    flicker: float = 0.02
    bands: float = 0.0
    """Flicker that rolls down the picture."""
    clutter: int = 14
    bystander: str = ""
    """What a second person does: "stand" or "pace" at one side, "cross" behind the performer, or ""."""


def random_setup(seed: int) -> tuple[Person, Webcam]:
    random = np.random.default_rng(seed)
    between = random.uniform
    size, height = _SIZES[random.integers(len(_SIZES))], math.exp(between(math.log(0.38), math.log(1.4)))
    room = max(0.0, 0.5 - 0.55 * height * size[1] / size[0])
    person = Person(
        height,
        0.5 + between(-1, 1) * min(room, 0.22),
        between(0.75, 1.35),
        between(25, 62),
        between(-18, 12),
        between(-0.2, 0.2),
        random.choice([0, 0.004, 0.015]),
        random.choice([0, 10, 25]),
        bool(random.integers(2)),
        bool(random.integers(2)),
        tuple(int(value) for value in random.integers(10, 110, 3) + random.choice([0, 140])),
    )
    webcam = Webcam(
        size,
        random.choice([10, 12, 15, 20, 24, 30, 30, 60]),
        between(1, 12),
        between(0.3, 2.0),
        between(0, 0.9),
        between(0, 0.07),
        random.choice([0, 0, 0.025]),
        random.choice([0, 8, 30]),
        random.choice(["", "stand", "pace", "cross"]),
    )
    return person, webcam


class Studio:
    """Films one frame at a time, so that a script can react to the flight."""

    def __init__(self, person: Person, webcam: Webcam, seed: int = 0) -> None:
        self.person, self.webcam, self.time = person, webcam, 0.0
        self.light, self.knock = 1.0, (0.0, 0.0, 0.0)
        """Set these to switch a lamp, or to bump the camera by (pixels across, pixels down, degrees)."""
        self._random = np.random.default_rng(seed)
        self._room = _room(self._random, webcam)
        self._phase = self._walked = 0.0
        side, size = 0.06 if person.place > 0.5 else 0.94, self._random.uniform(0.35, 0.8)
        self._bystander = Person(
            min(person.height, 1) * size, side, is_striped=seed % 2 == 0, shirt=(40, 90, 30)
        )

    def frames(self, acts: list[Act]) -> Iterator[tuple[Act, Picture]]:
        for act in acts:
            for _ in range(round(act.seconds * self.webcam.fps)):
                yield act, self.film(act)

    def film(self, act: Act) -> Picture:
        webcam, (width, height) = self.webcam, self.webcam.size
        moments = np.linspace(-webcam.shutter / webcam.fps, 0, 4) if webcam.shutter else [0.0]
        picture = np.zeros((height, width, 3), np.float32)
        for moment in moments:
            cv2.accumulate(self._exposure(act, moment), picture)
        if any(self.knock):
            move = cv2.getRotationMatrix2D((width / 2, height / 2), self.knock[2], 1)
            move[:, 2] += self.knock[:2]
            picture = cv2.warpAffine(picture, move, webcam.size, borderMode=cv2.BORDER_REFLECT)
        picture = cv2.GaussianBlur(picture, (0, 0), webcam.blur_pixels)
        bands = webcam.bands * np.sin(np.arange(height) * 14 / height + self._random.uniform(0, math.tau))
        gain = self.light * (1 + webcam.flicker * self._random.uniform(-1, 1) + bands) / len(moments)
        picture *= gain.astype(np.float32)[:, None, None]
        picture += webcam.noise * self._random.standard_normal((height, width, 1), np.float32)
        self.time += 1 / webcam.fps
        self._phase += math.tau * act.flaps_per_second / webcam.fps
        self._walked += (act.kind == "walk") / webcam.fps
        return picture.clip(0, 255).astype(np.uint8)

    def _exposure(self, act: Act, moment: float) -> Picture:
        picture, time = self._room.copy(), self.time + moment
        if kind := self.webcam.bystander:
            act_beside, sway = Act("stand" if kind == "stand" else "walk"), 0.2 if kind == "pace" else 0.02
            _draw(picture, self._bystander, act_beside, time + 1, 0, 0.8 * time * (kind == "cross"), sway)
        phase = self._phase + math.tau * act.flaps_per_second * moment
        _draw(picture, self.person, act, time, phase, self._walked + moment * (act.kind == "walk"))
        return picture


def write_video(path: Path, pictures: list[Picture], fps: float, codec: str = "MJPG") -> Path:
    writer = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*codec), fps, pictures[0].shape[1::-1])
    for picture in pictures:
        writer.write(picture)
    writer.release()
    return path


def _room(random: np.random.Generator, webcam: Webcam) -> Picture:
    wall = random.uniform(115, 150, (3, 4, 3)).astype(np.uint8)
    room = cv2.resize(wall, webcam.size, interpolation=cv2.INTER_CUBIC)
    for _ in range(webcam.clutter):
        corner = random.uniform(0, webcam.size).astype(int)
        far = corner + random.uniform(0.02, 0.25, 2) * webcam.size
        color = random.uniform(70, 180) + random.uniform(-30, 30, 3)
        cv2.rectangle(room, corner.tolist(), far.astype(int).tolist(), color.tolist(), -1)
    return room


def _draw(
    picture: Picture, person: Person, act: Act, time: float, phase: float, walked: float, sway: float = 0.004
) -> None:
    """Points are complex numbers in body heights, with the hips at 0 and up along the imaginary axis."""
    rows, columns = picture.shape[:2]
    size = person.height * rows
    # To and fro across the picture, at a walking pace.
    lap = (person.place - 0.05 + walked * 0.65 * size / columns) % 1.8
    across = (0.05 + min(lap, 1.8 - lap)) * columns + sway * size * math.sin(2.3 * time)
    stride = math.sin(5.6 * time) if act.kind == "walk" else 0.0
    bob = person.bounce * math.sin(phase) if act.kind == "flap" else 0.012 * abs(stride)
    if act.kind == "jack":
        stride, bob = (1 + math.sin(phase)) * 0.7, 0.04 * abs(math.cos(phase))
    hips = complex(across, -0.47 * rows - (0.2 * size if person.height > 0.7 else 0) + bob * size)
    tilt = cmath.exp(-1j * math.radians(act.lean_degrees))
    skin = (120, 160, 215)

    def limb(start: complex, end: complex, width: float, color: tuple[int, ...]) -> None:
        ends = [(hips + point * size) * 2**_SUBPIXEL_BITS for point in (start, end)]
        first, second = ((round(end.real), round(-end.imag)) for end in ends)
        cv2.line(picture, first, second, color, max(1, round(width * size)), cv2.LINE_AA, _SUBPIXEL_BITS)

    for side in (-1, 1):
        limb(0.045 * side, side * (0.06 + 0.18 * stride) - 0.48j, 0.075 * person.build, (70, 45, 40))
    limb(0.05j * tilt, 0.24j * tilt, 0.19 * person.build, person.shirt)
    for level in np.arange(0.02, 0.28, 0.05) if person.is_striped else ():
        limb((level * 1j - 0.07) * tilt, (level * 1j + 0.08 + 0.03j) * tilt, 0.015, (235, 235, 235))
    limb(0.41j * tilt, 0.43j * tilt, 0.11, skin)
    limb((0.47j - 0.02) * tilt, (0.47j + 0.02) * tilt, 0.06, (30, 35, 50))
    for side in (-1, 1):
        if act.kind == "sign":
            # The elbows stay out, and the hands rise and sink before the chest.
            raised, forearm = -60.0, 180 - 50 * math.sin(phase)
        elif act.kind in ("flap", "jack"):
            beat = phase + person.lag * side / 2
            raised = person.rest_degrees + person.swing_degrees * math.sin(beat)
            forearm = raised - person.elbow_degrees * math.cos(beat)
        else:
            raised = forearm = -83 + 28 * stride
        upper, lower = (complex(side * math.cos(a), math.sin(a)) for a in np.radians([raised, forearm]))
        shoulder = 0.1 * side + 0.29j
        elbow, hand = shoulder + 0.18 * upper, shoulder + 0.18 * upper + 0.2 * lower
        limb(shoulder * tilt, elbow * tilt, 0.05 * person.build, person.shirt)
        limb(elbow * tilt, hand * tilt, 0.04 * person.build, person.shirt if person.has_sleeves else skin)
        limb(hand * tilt, hand * tilt, 0.05, skin)
