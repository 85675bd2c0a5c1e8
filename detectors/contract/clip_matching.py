"""Which clip of today is which of the reference's, and where the two play differently."""

import difflib
import re
from collections.abc import Iterator
from dataclasses import field, replace
from functools import cache

import numpy as np

from ...core.contract.contract_arrays import ClipFrame, ClipMotion
from ...core.contract.contract_evidence import ClipRequest, Contract
from ...core.contract.shipped_objects import ClipEntry, ClipUse, ShippedObject
from ...core.lazy_dataclass import dataclass
from .motion_meter import Drift, MotionMeter

_BLENDERS_NAME = re.compile(r".*Action(\.\d+)?")


@dataclass(eq=False)
class ClipMatch:
    object: str
    """By the reference's name."""
    name: str
    old: ClipEntry
    now: str | None = None
    """None where it is lost."""
    new: ClipEntry | None = None
    is_renamed: bool = False
    keeps_time: bool = False
    """Whether today's clip holds it at the same frames, whatever its own range."""
    drifts: list[Drift] = field(default_factory=list)
    motions: tuple[ClipMotion, ClipMotion] | None = None
    """Kept only where they differ."""

    @property
    def is_playing(self) -> bool:
        return ClipUse.PLAYING in (self.old.use, self.new and self.new.use)

    @property
    def is_nameless(self) -> bool:
        """It plays, under a name that Blender made up. Baking gives it another, and no game minds."""
        return self.old.use is ClipUse.PLAYING and bool(_BLENDERS_NAME.fullmatch(self.name))

    @property
    def is_edited(self) -> bool:
        return self.new is not None and self.new.curves != self.old.curves


class ClipMatcher:
    def __init__(self, contract: Contract, share: float) -> None:
        self._contract, self._export = contract, contract.export
        self.scale = contract.export.frame_scale if contract.export else 1.0
        self.meter = cache(lambda name: MotionMeter(contract, name, share))
        self._of_object = cache(self._by_name)

    def matches(self) -> list[ClipMatch]:
        """Only a clip whose keys, bones, constraints or drivers differ is played."""
        pairs = self._contract.pairs
        own = [match for name, old, new in pairs if old.clips for match in self._own(name, old, new)]
        leaders = {match.name: match for match in own if match.now}
        todays = {
            name: clip for obj in self._contract.new.objects.values() for name, clip in obj.clips.items()
        }
        led = []
        for name, old, new in pairs:
            for clip, entry in old.clips.items():
                leader = leaders.get(clip, ClipMatch(name, clip, entry, clip, todays.get(clip)))
                if not entry.is_own and leader.now and leader.new:
                    found = new.clips.get(leader.now, replace(leader.new, digest=""))
                    led.append(ClipMatch(name, clip, entry, leader.now, found, keeps_time=leader.keeps_time))
        self._play([m for m in (*own, *led) if m.new and m.new.digest != m.old.digest and not m.is_renamed])
        return [match for match in (*own, *led) if match.now or not self._is_no_loss(match, todays)]

    def frame_today(self, rig: str, stance: ClipFrame) -> ClipFrame | None:
        """None where its clip is lost. An export's bones have other axes to be bent about."""
        if not stance.clip:
            return None if self._export else stance
        if (match := self._of_object(rig).get(stance.clip)) and match.now:
            return ClipFrame(match.now, round(stance.frame * self.scale + self._shift(match), 3))
        is_led = stance.clip in self.meter(rig).new.clips
        return ClipFrame(stance.clip, stance.frame * self.scale) if is_led else None

    def _by_name(self, name: str) -> dict[str, ClipMatch]:
        meter = self.meter(name)
        return {match.name: match for match in self._own(name, meter.old, meter.new)}

    def _own(self, name: str, old: ShippedObject, new: ShippedObject) -> Iterator[ClipMatch]:
        free = {clip: entry for clip, entry in new.clips.items() if entry.is_own}
        matches = [ClipMatch(name, clip, entry) for clip, entry in old.clips.items() if entry.is_own]
        for is_exact in (True, False):
            for match in (match for match in matches if not match.now):
                if now := self._namesake(match, free, is_exact):
                    match.now, match.new = now, free.pop(now)
        for match in matches:
            if not match.now and (renamed := self._lookalike(match, free)):
                match = renamed
                del free[str(match.now)]
            yield match

    def _namesake(self, match: ClipMatch, free: dict[str, ClipEntry], is_exact: bool) -> str | None:
        """FBX puts an object's name before a clip's, and an exporter may go by the NLA's names."""
        if is_exact or not self._export:
            own = (
                match.name,
                *[f"{self._contract.partners[match.object]}|{match.name}"] * bool(self._export),
            )
            return next((name for name in own if name in free), None)
        found = (
            now for name in (match.name, *match.old.aliases) for now in free if f"|{name}|" in f"|{now}|"
        )
        return next(found, None)

    def _lookalike(self, match: ClipMatch, free: dict[str, ClipEntry]) -> ClipMatch | None:
        """A clip of another name that plays the same."""

        def unlikeness(name: str) -> tuple[bool, float]:
            return free[name].curves != match.old.curves, -difflib.SequenceMatcher(
                None, match.name, name
            ).ratio()

        may_be_merged = match.is_nameless or bool(self._export and match.old.use is ClipUse.PLAYING)
        for name in sorted(free, key=unlikeness):
            candidate = replace(match, now=name, new=free[name], is_renamed=True)
            candidate.keeps_time = not self.is_as_long(candidate)
            if candidate.keeps_time and not may_be_merged:
                continue
            if free[name].digest != match.old.digest:
                self._play([candidate])
            if not candidate.drifts:
                return candidate
        return None

    def is_as_long(self, match: ClipMatch) -> bool:
        """An exporter rounds each end to a whole frame."""
        assert match.new
        change = (match.new.end - match.new.start) / self.scale - (match.old.end - match.old.start)
        return abs(change) <= (1.01 if self._export else 0.01)

    def _is_no_loss(self, match: ClipMatch, todays: dict[str, ClipEntry]) -> bool:
        if match.old.use is ClipUse.KEPT and not self._export:
            # Whom a kept action is for is a guess, which another armature can change.
            return match.name in todays and todays[match.name].curves == match.old.curves
        if not (self._export or match.is_nameless):
            return False
        motion = self._contract.old.read(match.old.digest, ClipMotion)
        tracks = (motion.turns, motion.shifts, motion.own_turns, motion.own_shifts, motion.key_values)
        is_still = all(np.allclose(track, track[:1], atol=1e-4) for track in tracks)
        return is_still and (match.old.use is ClipUse.PLAYING or not (motion.bones or motion.keys))

    def _play(self, matches: list[ClipMatch]) -> None:
        waiting: dict[ClipRequest, list[tuple[ClipMatch, ClipMotion]]] = {}
        for match in matches:
            old = self._contract.old.read(match.old.digest, ClipMotion)
            whole = np.flatnonzero(old.frames == old.frames.round())
            # An export holds whole frames, and straight lines between them.
            old = old.at(whole) if self._export and len(whole) else old
            frames = (old.frames * self.scale + self._shift(match)).round(3)
            request = ClipRequest(
                str(match.now), self._contract.partners[match.object], tuple(frames.tolist())
            )
            waiting.setdefault(request, []).append((match, old))
        for request, new in self._contract.new.play(waiting):
            for match, old in waiting.pop(request):
                match.drifts = self.meter(match.object).drifts(old, new)
                match.motions = (old, new) if match.drifts else None

    def _shift(self, match: ClipMatch) -> float:
        """How much later today's clip starts. FBX starts each at zero, and other exporters may round it."""
        assert match.new
        shift = match.new.start - match.old.start * self.scale
        is_rounded = self._export and self._export.format != "fbx" and abs(shift) < 0.999 * self.scale
        # A key that was added or removed at the start moves no other.
        is_trimmed = not self.is_as_long(match) and abs(match.new.end - match.old.end * self.scale) < 0.01
        return 0.0 if match.keeps_time or is_rounded or is_trimmed else shift
