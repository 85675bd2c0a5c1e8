"""Gathers deviations by the edit behind them, and finds that edit among the ledger's changes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

import numpy as np

from ...capture.animation.motion_inputs import PLACING
from ...capture.animation.timeline import Timeline
from ...capture.animation.track_player import TrackPlayer
from ...capture.properties.put_back import put_back
from ...core.animation.animation_change import AnimationChange
from ...core.animation.key_lists import key_changes
from ...core.animation.track_comparison import Aspect, TrackDeviation
from ...core.animation.track_storage import BAKED
from ...core.animation.tracks import DRAWING, SCENE, SubjectRole, ValueChannel
from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from ...core.properties.ledger import Ledger, PropertyChange
from ...core.properties.property_words import SLOT_HANDLE
from ..process.opened_file import OpenScene
from .replay import ShotReplay

MAX_TRIALS = 24
_MOVING = (*(path.rstrip("[.") for path in PLACING if path != "field."), "parent")


@dataclass(frozen=True, eq=False)
class AnimationEdit:
    change: AnimationChange
    properties: tuple[PropertyChange, ...]


def topic_of(deviation: TrackDeviation, culprit: str) -> str:
    """What a driver carries from one object to another's material is still an edit of the first."""
    return deviation.topic if culprit == deviation.name else ""


def moves_object(change: PropertyChange) -> bool:
    return change.kind == "objects" and bool(change.fields) and change.fields[0].startswith(_MOVING)


def still_value(ledger: Ledger, name: str, channel: ValueChannel) -> Floats | None:
    """The ledger knows what a property held before it was keyed. NaN for a part that was keyed then too."""
    changes = ledger.reaching(name) if name != SCENE else [c for c in ledger.changes if not c.owners]
    for edit in (edit for change in changes for edit in change.edits if edit.is_animated):
        node = next((step.key for step in edit.steps if step.field == "nodes"), None)
        is_socket = edit.steps[-1].key == channel.socket and channel.path.startswith(f'nodes["{node}"].')
        if (
            is_socket if channel.socket else edit.path.endswith(f".{channel.path}")
        ) and channel.block in edit.block:
            values = edit.approved if isinstance(edit.approved, list) else [edit.approved]
            return np.array([value if isinstance(value, int | float) else np.nan for value in values], float)
    return None


class EditSearch:
    def __init__(self, side: OpenScene, replay: ShotReplay, ledger: Ledger) -> None:
        self._side, self._replay, self._ledger, self._trials = side, replay, ledger, MAX_TRIALS
        self._by_owner = defaultdict(list)
        for change in ledger.changes:
            for owner in change.owners or (SCENE,):
                self._by_owner[owner].append(change)

    def edits(self, deviations: Sequence[TrackDeviation]) -> Iterator[AnimationEdit]:
        by_culprit: dict[tuple[str, str], list[TrackDeviation]] = defaultdict(list)
        for deviation in deviations:
            if (culprit := self._replay.culprit(deviation)) is not None:
                by_culprit[culprit, topic_of(deviation, culprit)].append(deviation)
        # Objects may share a material, an action or their data.
        shared = defaultdict(list)
        for culprit, topic in by_culprit:
            timed = frozenset(change for change in self._by_owner[culprit] if change.is_animation)
            shared[topic, culprit if culprit == SCENE else None if topic else timed or culprit].append(
                culprit
            )
        for (topic, _), culprits in shared.items():
            found = sorted(
                (d for name in culprits for d in by_culprit[name, topic]), key=lambda d: _rank(d, culprits)
            )
            properties = self._properties(culprits[0], found)
            change = AnimationChange(
                culprits[0],
                topic,
                tuple(found),
                tuple(culprits[1:]),
                tuple(self._causes(culprits[0], topic, found, properties)),
                tuple(each.difference for each in properties),
                self._side.scene.units,
                self._side.scene.frame,
            )
            yield AnimationEdit(change, tuple(properties))

    def _properties(self, culprit: str, found: list[TrackDeviation]) -> list[PropertyChange]:
        """Where there are several, those that make it play otherwise when they are put back."""
        candidates, subject = self._by_owner[culprit], self._replay.now.get(found[0].name)
        if culprit not in self._replay.now:
            return [*candidates, *(c for d in found for c in self._by_owner[d.name] if moves_object(c))]
        if len(candidates) < 2:
            return candidates
        likely = [change for change in candidates if _is_likely(change, culprit, found)]
        candidates = candidates if len(candidates) <= self._trials else likely
        if len(candidates) > self._trials or not subject or subject.simulation:
            return likely
        self._trials -= len(candidates)
        today, telling = self._sample(found), []
        for change in candidates:
            with put_back([change]) as refused:
                if change in likely if refused else self._sample(found) != today:
                    telling.append(change)
        return telling or likely

    def _sample(self, found: list[TrackDeviation]) -> list[object]:
        timeline = Timeline(self._side.file.blender_scene, self._side.scene)
        player, samples = TrackPlayer(timeline), list[object]()
        for deviation in {(d.aspect, d.channel): d for d in reversed(found)}.values():
            name, channel = deviation.name, deviation.channel
            for frame in deviation.telling_frames if deviation.aspect is not Aspect.CUT else ():
                (track,) = player.tracks(
                    [name], range(frame, frame + 1), {name: [channel] if channel else []}
                ).values()
                rows = track.values.get(channel, ()) if channel else track.matrices * track.enabled[0]
                samples.append(np.round(rows, 5).tolist())
            samples += timeline.cuts if deviation.aspect is Aspect.CUT else ()
        self._replay.player.has_spoilt |= player.has_spoilt
        return samples

    def _causes(
        self, culprit: str, topic: str, found: list[TrackDeviation], changes: list[PropertyChange]
    ) -> Iterator[str]:
        old, new = self._replay.graph.approved.get(culprit), self._replay.now.get(culprit)
        if not new:
            yield f"'{culprit}' was deleted"
            return
        if culprit in self._replay.approved.regrouped:
            yield "it was joined or separated, and its pieces had other animation"
        labels = {d.channel.label for d in found if d.channel} if topic else None
        keys = [
            {k: v for k, v in side.items() if labels is None or k in labels}
            for side in (old.keys if old else {}, new.keys)
        ]
        if any(deviation.aspect is Aspect.CUT for deviation in found) and old:
            # Blender removes a camera's markers with it.
            gone = (name for _, name in old.cuts if name not in self._replay.timeline.objects)
            yield from (f"the camera '{name}' was deleted" for name in dict.fromkeys(gone))
        of_keys = [change for change in changes if change.is_animation and not _swaps_keys(change)]
        clauses = key_changes(*keys) if of_keys or not changes else []
        yield from clauses
        yield from (
            c.sentence for c in changes if not (c in of_keys and clauses) or "timeline_markers" in c.fields
        )
        if not (clauses or changes) and any(s.simulation == BAKED for s in self._replay.now.values()):
            yield "its simulation was baked anew"


def _swaps_keys(change: PropertyChange) -> bool:
    """Another action or slot plays other keys, of which none was edited."""
    edit = change.edits[0]
    is_other_action = change.fields[-1:] == ("action",) and edit.approved and edit.now
    return bool(is_other_action) or change.fields[-1:] == (SLOT_HANDLE,)


def _rank(deviation: TrackDeviation, culprits: list[str]) -> tuple[bool, bool, int, float]:
    """A helper's own path says less than what it does to others."""
    order = list(Aspect).index(deviation.aspect)
    return (
        deviation.role is SubjectRole.HELPER,
        deviation.name != culprits[0],
        order,
        -float(deviation.excess.max()),
    )


def _is_likely(change: PropertyChange, culprit: str, found: list[TrackDeviation]) -> bool:
    if change.is_animation or not change.fields:
        return True
    if any(deviation.aspect is Aspect.PLACE for deviation in found):
        is_leader = any(deviation.name != culprit for deviation in found)
        is_shape = change.kind in ("curves", "armatures", "meshes") or change.fields[0] == "pose"
        is_clock = (
            change.fields[0].endswith(("gravity", "rigidbody_world")) or "frame_map" in change.fields[-1]
        )
        if moves_object(change) or is_clock or (is_leader and is_shape):
            return True
    if any(deviation.channel == DRAWING for deviation in found) and change.kind.startswith("grease_pencil"):
        return True
    is_rewired = any(deviation.is_rewired for deviation in found)
    return change.fields[0] == "hide_render" or (
        is_rewired and change.fields[-1] in ("materials", "world", "data")
    )
