"""Which of Blender's clips an engine's clip is, and at which moments the two are compared."""

import re
from collections.abc import Mapping

import numpy as np

from ..lazy_dataclass import dataclass

_HINTS = re.compile(r"^(loop_mode|loop|cycle)[-_ ]?|[-_ $]?(loop_mode|loop|cycle)\d*$", re.IGNORECASE)
"""Godot takes these out of a clip's name."""
_BAKED_RATE = 30
"""Godot samples a clip again, this often a second."""
_SLACK_FRAMES = 1.5


@dataclass(frozen=True)
class ClipSpan:
    start: float
    end: float
    players: tuple[str, ...] = ()
    aliases: tuple[str, ...] = ()
    """The names of its NLA tracks and strips."""


@dataclass(frozen=True)
class Stance:
    """A state of a Blender scene."""

    frame: float
    at_rest: bool = False
    """With every armature that no clip plays in its rest position."""
    mutes_keys: bool = False
    """Without the shape keys that are animated."""
    clips: tuple[str, ...] = ()
    """They alone play. With none, the scene plays as it is."""
    held_at: float = 0.0
    """The frame at which all else then stays."""


@dataclass(frozen=True)
class MatchedClip:
    clips: tuple[str, ...]
    """Empty for the whole scene, baked as it plays."""
    start: float
    end: float
    seconds: float
    """Its length in the engine."""
    rate: float

    @property
    def is_as_long(self) -> bool:
        """Some exporters keep the time before the first key."""
        return any(
            abs(self.seconds * self.rate - n) < _SLACK_FRAMES for n in (self.end, self.end - self.start)
        )

    @property
    def origin(self) -> float:
        """The frame at which the engine's time is 0."""
        return min((0.0, self.start), key=lambda first: abs(self.seconds * self.rate - (self.end - first)))

    def frame_at(self, seconds: float) -> float:
        return self.origin + seconds * self.rate

    def moments(self, amount: int) -> list[float]:
        """In seconds. Each is a sample of the exporter's, and as near as can be to one of the engine's."""
        frames = np.arange(self.start, self.end + 1e-3)
        times = (frames[frames >= self.origin] - self.origin) / self.rate
        chosen = []
        for part in np.array_split(times[1:], amount):
            if len(part := part[len(part) // 3 :]):
                ticks = part * _BAKED_RATE
                chosen.append(float(part[np.abs(ticks - ticks.round()).round(2).argmin()]))
        return chosen or [max(self.start - self.origin, 0) / self.rate]


def name_key(name: str) -> str:
    """What is left of a name however an engine respells it."""
    return re.sub(r"[\W_]", "", name).casefold()


def match_clips(
    lengths: Mapping[str, float], spans: Mapping[str, ClipSpan], rate: float, frame_range: tuple[int, int]
) -> dict[str, MatchedClip]:
    """By the engine's name, for those of its clips that Blender has."""
    exact: dict[str, list[str]] = {}
    loose: dict[str, list[str]] = {}
    for name, span in spans.items():
        # FBX puts the player's name first, again at each trip through it.
        takes = (f"{player}|" * trips + name for player in span.players for trips in (1, 2))
        for spelling in (name, *span.aliases, *takes):
            exact.setdefault(spelling, []).append(name)
            for key in {name_key(spelling), name_key(_HINTS.sub("", spelling))}:
                loose.setdefault(key, []).append(name)
    matched = {}
    for clip, seconds in lengths.items():
        own = [clip] if clip in spans else exact.get(clip)
        alike = [name for name in loose.get(name_key(clip), ()) if name not in lengths]
        if names := tuple(dict.fromkeys(own or alike)):
            start, end = min(spans[name].start for name in names), max(spans[name].end for name in names)
            matched[clip] = MatchedClip(names, start, end, seconds, rate)
    if len(lengths) == 1 and not matched:
        ((clip, seconds),) = lengths.items()
        starts, ends = ([getattr(span, end) for span in spans.values()] for end in ("start", "end"))
        ranges = [frame_range, *([(min(starts), max(ends))] if spans else [])]
        whole = (MatchedClip((), start, end, seconds, rate) for start, end in ranges)
        matched[clip] = max(whole, key=lambda option: option.is_as_long)
    return matched
