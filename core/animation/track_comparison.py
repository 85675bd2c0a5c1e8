"""Where two tracks of one subject differ by more than anybody could see."""

import enum
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ..geometry.arrays import Bools, Floats, box_corners, lengths, normalized, rounding_gap
from ..lazy_dataclass import dataclass
from .tracks import DRAWING, Certainty, Holder, Quantity, SubjectRole, Track, ValueChannel, runs_of, varies

_LATENESS, _MAX_BLUR = 0.25, 10
"""What moves may be off by this share of a frame's travel, up to so many tolerances. Curves that are
converted or thinned out are."""
_AIM = {SubjectRole.CAMERA: 0.5}
_LIGHT_AIM = 10.0
"""The size in metres that stands in for a camera's or a light's. Its axes are a metre long."""
_AXES = {
    SubjectRole.CAMERA: [0, 1, 2],
    SubjectRole.LIGHT: [0, 1, 2],
    SubjectRole.SPOT_LIGHT: [2],
    SubjectRole.SUN: [2],
    SubjectRole.POINT_LIGHT: [],
}
_SIMULATION_SLACK = 20.0


class Aspect(enum.StrEnum):
    VISIBILITY = "visibility"
    PLACE = "place"
    VALUE = "value"
    CUT = "cut"


@dataclass(frozen=True)
class TrackTolerances:
    place: float
    value: float
    metre: float
    """In the scene's units."""


@dataclass(frozen=True, eq=False)
class TrackDeviation:
    """Each array has a row for every frame."""

    name: str
    role: SubjectRole
    aspect: Aspect
    frames: range
    excess: Floats
    """In tolerances, so that more than 1 shows."""
    approved: Floats
    now: Floats
    """For a place, matrices. NaN for a value that no longer counts."""
    channel: ValueChannel | None = None
    effect: Certainty = Certainty.SURE
    box: Floats | None = None
    cameras: tuple[str, ...] = ()
    """What the numbers of a cut stand for."""
    is_rewired: bool = False
    """Whether the value counts, or is animated, on one side alone."""

    @cached_property
    def runs(self) -> list[tuple[int, int]]:
        return runs_of(self.excess > 1, self.frames.start)

    @property
    def worst(self) -> int:
        """An index. Of those that are as bad up to rounding, the first."""
        return int((self.excess >= max(self.excess.max() * 0.9999, np.nextafter(1, 2))).argmax())

    @property
    def telling_frames(self) -> tuple[int, ...]:
        middles = ((first + last) // 2 for first, last in sorted(self.runs, key=lambda run: run[0] - run[1]))
        return tuple(dict.fromkeys([self.frames[self.worst], *middles]))[:3]

    @property
    def topic(self) -> str:
        """What several objects may share, or a part of the scene."""
        if self.channel and self.channel.holder in (Holder.WORLD, Holder.WORLD_NODES):
            return Holder.WORLD.value
        return self.channel.block if self.channel else self.aspect.value * (self.aspect is Aspect.CUT)


def showing(track: Track, role: SubjectRole) -> Bools:
    return track.enabled & (track.sizes > 0) if role is SubjectRole.SURFACE else track.enabled


def place_deviation(
    name: str,
    role: SubjectRole,
    old: Track,
    new: Track,
    tolerances: TrackTolerances,
    is_chaotic: bool = False,
) -> TrackDeviation:
    """At all frames, whether it shows or not. Both tracks are in the approved object space."""
    assert old.frames
    before, now = (_probes(track.matrices, old.box, role, tolerances.metre) for track in (old, new))
    size = _AIM.get(role, _LIGHT_AIM) * tolerances.metre if role in _AXES else float(old.sizes.max())
    limit = tolerances.place * (size or float(new.sizes.max()))
    steps = np.pad(lengths(np.diff(before, axis=0)).max(axis=1), 1)
    blur = np.minimum(_LATENESS * np.minimum(steps[:-1], steps[1:]), _MAX_BLUR * limit)
    limits = limit * (_SIMULATION_SLACK if is_chaotic else 1) + blur + 2 * rounding_gap(before).max(axis=1)
    gaps = lengths(now - before).max(axis=1)
    # The worst frame is the one with the widest gap, however fast it moves there.
    excess = np.where(gaps > limits, 1 + gaps / (limit + 1e-30), 0)
    return TrackDeviation(
        name, role, Aspect.PLACE, old.frames, excess, old.matrices, new.matrices, box=old.box
    )


def is_carried(place: TrackDeviation, old: Track, new: Track, tolerances: TrackTolerances) -> bool:
    """Whether one move, the same at every frame, takes the approved path to today's."""
    at = int(old.sizes.argmax())
    move = new.matrices[at] @ np.linalg.pinv(old.matrices[at])
    moved = replace(old, matrices=move @ old.matrices)
    return not place_deviation(place.name, place.role, moved, new, tolerances).runs


def visibility_deviation(
    name: str, role: SubjectRole, old: Track, new: Track, tolerances: TrackTolerances
) -> TrackDeviation:
    assert old.frames
    before, now = showing(old, role), showing(new, role)
    # What has shrunk to a speck is as good as hidden, and so is a light that is off.
    is_faint = [
        ~_shines(track) | (track.sizes < tolerances.place * track.sizes.max()) for track in (old, new)
    ]
    differs = (before != now) & ~np.where(before, is_faint[0], is_faint[1])
    return TrackDeviation(
        name, role, Aspect.VISIBILITY, old.frames, 2.0 * differs, 1.0 * before[:, None], 1.0 * now[:, None]
    )


def seen_in_both(old: Track, new: Track, role: SubjectRole) -> Bools:
    return showing(old, role) & showing(new, role) & (_shines(old) | _shines(new))


def value_deviations(
    name: str,
    role: SubjectRole,
    old: Track,
    new: Track,
    tolerances: TrackTolerances,
    still: dict[ValueChannel, Floats],
) -> Iterator[TrackDeviation]:
    """`still` has the approved value of each channel that only today's track has."""
    assert old.frames
    seen, gained = (
        seen_in_both(old, new, role),
        {c: rows for c, rows in new.values.items() if c not in old.values},
    )
    approved = old.values | {c: np.broadcast_to(still[c], rows.shape) for c, rows in gained.items()}
    moved: set[ValueChannel] = set()
    for channel, before in approved.items():
        now, effect = new.values.get(channel), channel.effect
        if now is None or now.shape != before.shape:
            twins = (
                c for c, rows in gained.items() if not (_excess(channel, before, rows, tolerances) > 1).any()
            )
            if twin := next(twins, None):
                # A node was renamed or replaced. Whether it does the same, a render can tell.
                effect = Certainty.POSSIBLE
                moved.add(twin)
            now, excess = np.full(before.shape, np.nan), _excess(channel, before, before[:1], tolerances)
        elif channel in moved:
            continue
        else:
            excess = _excess(channel, before, now, tolerances)
        for switch in (
            c
            for c in approved
            if (c.block, c.path, c.socket) == (channel.block, channel.path, channel.switch)
        ):
            if channel.switch:
                excess = excess * (
                    approved[switch].any(axis=1) | new.values.get(switch, approved[switch]).any(axis=1)
                )
        if channel == DRAWING and _is_redrawn_throughout(before, now):
            effect = Certainty.POSSIBLE
        is_rewired = channel in gained or channel not in new.values
        yield TrackDeviation(
            name,
            role,
            Aspect.VALUE,
            old.frames,
            excess * seen,
            before,
            now,
            channel,
            effect,
            is_rewired=is_rewired,
        )


def cut_deviation(frames: range, old: list[str], new: list[str]) -> TrackDeviation:
    """The lists name the active camera at each frame."""
    cameras, numbers = np.unique([*old, *new], return_inverse=True)
    before, now = numbers.reshape(2, -1, 1).astype(float)
    differs = 2.0 * (before != now)[:, 0]
    return TrackDeviation(
        "", SubjectRole.SCENE, Aspect.CUT, frames, differs, before, now, cameras=tuple(cameras.tolist())
    )


def _probes(matrices: Floats, box: Floats, role: SubjectRole, metre: float) -> Floats:
    """(frames, points, 3): what a viewer would see move."""
    axes, origins = matrices[:, :3, :3].transpose(0, 2, 1), matrices[:, None, :3, 3]
    if role not in _AXES:
        return np.asarray(box_corners(box) @ axes + origins)
    # Only an area light grows with its scale.
    tips = (axes if role is SubjectRole.LIGHT else normalized(axes))[:, _AXES[role]] * metre
    return tips if role is SubjectRole.SUN else np.concatenate([origins, origins + tips], axis=1)


def _shines(track: Track) -> Bools:
    power = track.values.get(ValueChannel(Holder.DATA, "", "energy"))
    return np.ones(len(track.enabled), bool) if power is None else power.any(axis=1)


def _excess(channel: ValueChannel, before: Floats, now: Floats, tolerances: TrackTolerances) -> Floats:
    if before.shape[1] != now.shape[1]:
        return np.full(len(before), 2.0)
    gaps = np.abs(now - before).max(axis=1)
    if channel.quantity is Quantity.CHOICE:
        return np.where(gaps > 0.5, 2.0, 0.0)
    sizes = np.maximum(np.abs(before), np.abs(now))
    peak = float(sizes.max())
    if channel.quantity is Quantity.LEVEL:
        limits = tolerances.value * (sizes[:, :3].max(axis=1) + 0.1 * min(peak, 1) + 0.005 * peak)
    else:
        # An offset or a focal length shows by how far it travels, and not by how large it is.
        travel = float(np.ptp(before, axis=0).max())
        limits = tolerances.value * (
            0.25 * np.minimum(sizes.max(axis=1), travel) + 0.05 * min(peak, 1) + 0.01 * peak
        )
    return np.asarray(np.where(gaps > limits + 1e-6, 1 + gaps / (peak + 1e-30), 0))


def _is_redrawn_throughout(before: Floats, now: Floats) -> bool:
    """With the same timing, as after Apply Transform. The object's appearance tells whether that shows."""
    is_drawn = before != 0
    same_timing = np.array_equal(np.diff(before, axis=0) != 0, np.diff(now, axis=0) != 0)
    return (
        same_timing
        and bool(((before != now) == is_drawn).all())
        and (len(np.unique(before[is_drawn])) > 1 or not varies(before))
    )
