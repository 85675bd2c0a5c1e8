"""Plays what may have changed since the reference, and sets each track beside the approved one."""

from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import field, replace
from functools import cached_property

import numpy as np

from ...capture.animation.helper_effects import effect_of_helpers
from ...capture.animation.timeline import Timeline
from ...capture.animation.track_player import TrackPlayer
from ...core.animation import track_comparison as tracks
from ...core.animation.animation_blame import SubjectGraph
from ...core.animation.approved_tracks import ApprovedTracks
from ...core.animation.track_comparison import Aspect, TrackDeviation, TrackTolerances
from ...core.animation.track_storage import UNBAKED
from ...core.animation.tracks import SCENE, SubjectRole, Track, ValueChannel, common_frames, varies
from ...core.geometry.arrays import Bools, Floats, inverse
from ...core.lazy_dataclass import dataclass
from ..process.opened_file import OpenScene

StillValue = Callable[[str, ValueChannel], Floats | None]
"""What a channel of a subject held in the reference, where it was not animated."""


@dataclass
class Outcome:
    """Of one subject that was played."""

    approved: Track
    now: Track
    deviations: list[TrackDeviation] = field(default_factory=list)
    has_moved: bool = False
    """Whether it is on another path, seen or not."""
    is_left: bool = False
    """Whether it was only moved or hidden as a whole, which other checks tell."""


class ShotReplay:
    def __init__(self, side: OpenScene, approved: ApprovedTracks, tolerances: TrackTolerances) -> None:
        self._side, self._tolerances, self.frames = side, tolerances, side.file.frames
        self.timeline = Timeline(side.file.blender_scene, side.scene)
        self.player = TrackPlayer(self.timeline)
        self.now = self.timeline.subjects(self.frames, approved.expected_names)
        self.approved = approved.under_names_of(self.now)
        self.graph = SubjectGraph(self.approved.subjects, self.now)
        self.outcomes: dict[str, Outcome] = {}

    @cached_property
    def stale(self) -> list[str]:
        """The subjects whose track may not be the approved one."""
        old = self.approved.subjects
        return [
            n for n, new in self.now.items() if n not in old or not new.digest or new.digest != old[n].digest
        ]

    def compare(self, scope: Collection[str] | None, still_value: StillValue = lambda *_: None) -> None:
        """Those in the scope, those that follow them, and all that these follow."""
        names = [n for n in self.stale if scope is None or not {n, *self.graph.leaders(n)}.isdisjoint(scope)]
        if scope is not None:
            wanted = {*names, *(leader for name in names for leader in self.graph.leaders(name))}
            names = [name for name in self.stale if name in wanted]
        old = {
            name: track for name in names if not self.is_frozen(name) and (track := self.approved.track(name))
        }
        lights = [
            name
            for name in names
            if self.now[name].role.is_light and name not in old and self.approved.is_whole
        ]
        channels = {name: track.values.keys() for name, track in old.items()}
        played = self.player.tracks([*old, *lights], self.frames, channels)
        for name, new in played.items():
            before = old.get(name) or replace(new, enabled=np.zeros(1, bool))
            if frames := common_frames(self.frames, before.frames):
                outcome = self.outcomes[name] = Outcome(before.over(frames), new.over(frames))
                outcome.deviations = [d for d in self._deviations(name, outcome, still_value) if d.runs]
        self._compare_gone_lights(scope)
        self._compare_regrouped(scope)
        unseen = [
            name
            for name, found in self.outcomes.items()
            if found.has_moved and not (found.is_left or found.now.enabled.any())
        ]
        for name, effect in effect_of_helpers({name: self.timeline.objects[name] for name in unseen}).items():
            self.outcomes[name].deviations.append(
                replace(self._place(name, self.outcomes[name])[0], effect=effect)
            )

    def is_frozen(self, name: str) -> bool:
        return any(
            subject and subject.is_frozen for subject in (self.now[name], self.approved.subjects.get(name))
        )

    def is_lost(self, name: str) -> bool:
        """Whether it is gone, or no longer shows at any frame although its keys are as they were."""
        outcome = self.outcomes.get(name)
        is_hidden = (
            outcome and not outcome.now.enabled.any() and not self.graph.has_new_keys(name, of_values=True)
        )
        return name not in self.now or bool(is_hidden)

    def culprit(self, deviation: TrackDeviation) -> str | None:
        if deviation.aspect is Aspect.CUT:
            return SCENE
        if deviation.name not in self.now or deviation.name in self.approved.regrouped:
            return deviation.name
        outcome, of_values = self.outcomes[deviation.name], deviation.aspect is not Aspect.PLACE
        # A scale of zero hides too.
        if deviation.aspect is Aspect.VISIBILITY and np.array_equal(
            outcome.approved.enabled, outcome.now.enabled
        ):
            of_values = False
        return self.graph.culprit(deviation.name, of_values, self.moved)

    @cached_property
    def moved(self) -> set[str]:
        return {name for name, outcome in self.outcomes.items() if outcome.has_moved}

    def _deviations(self, name: str, outcome: Outcome, still_value: StillValue) -> Iterator[TrackDeviation]:
        old, new, role, tolerances = outcome.approved, outcome.now, self.now[name].role, self._tolerances
        frames = common_frames(self.frames, old.frames)
        if role is SubjectRole.CAMERA:
            is_active = [np.array(cameras) == name for cameras in self._cameras(frames)]
            old, new = replace(old, enabled=is_active[0]), replace(new, enabled=is_active[1])
            outcome.now = new
        if role is SubjectRole.SCENE:
            cameras = self._cameras(frames)
            # Another camera for the whole shot is a setting like any other.
            if any(len(set(each)) > 1 for each in cameras):
                yield tracks.cut_deviation(frames, *cameras)
        else:
            place, aligned = self._place(name, outcome)
            outcome.has_moved, is_placed = bool(place.runs), name in self.approved.placed
            is_still = not (varies(old.matrices) or varies(new.matrices))
            has_new_keys = self.graph.has_new_keys(name, of_values=False)
            is_carried = (
                place.runs
                and is_placed
                and not has_new_keys
                and tracks.is_carried(place, old, aligned, tolerances)
            )
            if place.runs and (is_carried or (is_still and (is_placed or not has_new_keys))):
                outcome.is_left = True
            else:
                yield replace(place, excess=place.excess * tracks.seen_in_both(old, new, role))
            if role is not SubjectRole.CAMERA:
                yield from self._visibility(name, outcome, aligned)
        at = int(np.clip(self._side.scene.frame - frames.start, 0, len(frames) - 1))
        still = {channel: rows[at] for channel, rows in new.values.items() if channel not in old.values}
        for channel, present in still.items():
            if (value := still_value(name, channel)) is not None and value.shape == present.shape:
                still[channel] = np.where(np.isnan(value), present, value)
        yield from tracks.value_deviations(name, role, old, new, tolerances, still)

    def _visibility(self, name: str, outcome: Outcome, aligned: Track) -> Iterator[TrackDeviation]:
        role = self.now[name].role
        found = tracks.visibility_deviation(name, role, outcome.approved, aligned, self._tolerances)
        at = self._side.scene.frame - found.frames.start
        is_new_light = (
            name not in self.approved.subjects
            and role.is_light
            and 0 <= at < len(found.frames)
            and found.now[at, 0]
        )
        is_rekeyed = self.graph.has_new_keys(name, of_values=True) and name not in self.approved.placed
        if found.runs and (is_new_light or not (varies(found.approved) or varies(found.now) or is_rekeyed)):
            outcome.is_left = True
        else:
            yield found

    def _place(self, name: str, outcome: Outcome) -> tuple[TrackDeviation, Track]:
        """Also today's track in the approved object space, which an applied transform has left."""
        old, new, subjects = outcome.approved, outcome.now, (self.now[name], self.approved.subjects.get(name))
        is_chaotic = any(subject and subject.simulation == UNBAKED for subject in subjects)
        tries = [new]
        if (to_approved := self.approved.spaces.get(name)) is not None:
            tries.insert(0, replace(new, matrices=new.matrices @ inverse(to_approved), box=old.box))
        if self.approved.old_name(name) in self.approved.posed:
            return tracks.place_deviation(name, self.now[name].role, old, old, self._tolerances), tries[0]
        found = [
            tracks.place_deviation(name, self.now[name].role, old, t, self._tolerances, is_chaotic)
            for t in tries
        ]
        # The track may have been approved since the look was.
        return (found[0] if found[-1].runs else found[-1]), tries[0]

    def _cameras(self, frames: range) -> list[list[str]]:
        """The active one at each frame: as approved, and now."""
        sides = (self.approved.subjects.get(SCENE, self.now[SCENE]).cuts, self.now[SCENE].cuts)
        starts = [[frame for frame, _ in cuts[1:]] for cuts in sides]
        return [
            [cuts[index][1] for index in np.searchsorted(later, frames, "right")]
            if cuts
            else [""] * len(frames)
            for cuts, later in zip(sides, starts, strict=True)
        ]

    def _compare_gone_lights(self, scope: Collection[str] | None) -> None:
        """Those that shine at the approved frame are missed there."""
        for name, subject in self.approved.subjects.items():
            is_gone = name not in self.now and subject.role.is_light and name not in self.approved.placed
            old = self.approved.track(name) if is_gone and (scope is None or name in scope) else None
            if old and old.frames and (frames := common_frames(self.frames, old.frames)):
                old, new = old.over(frames), replace(old, enabled=np.zeros(1, bool)).over(frames)
                found = tracks.visibility_deviation(name, subject.role, old, new, self._tolerances)
                self.outcomes[name] = Outcome(old, new, [found] if found.runs else [])

    def _compare_regrouped(self, scope: Collection[str] | None) -> None:
        """What was joined or separated must still move and show as each of its pieces did."""
        groups: Mapping[str, Mapping[str, Track]] = {
            name: pieces
            for name in self.approved.regrouped
            if scope is None or name in scope
            if (pieces := self.approved.pieces(name))
            and (name in self.now or any(t.frames for t in pieces.values()))
        }
        for name, new in self.player.tracks(groups, self.frames).items():
            for piece, old in groups[name].items():
                if not (frames := common_frames(self.frames, old.frames)):
                    continue
                old, carry = (
                    old.over(frames),
                    inverse(self.timeline.rendered[name].matrix) @ self.approved.matrices[piece],
                )
                now = replace(new.over(frames), matrices=new.over(frames).matrices @ carry, box=old.box)
                place = tracks.place_deviation(name, SubjectRole.SURFACE, old, now, self._tolerances)
                seen: Bools = tracks.seen_in_both(old, now, SubjectRole.SURFACE)
                shown = tracks.visibility_deviation(name, SubjectRole.SURFACE, old, now, self._tolerances)
                found = [d for d in (replace(place, excess=place.excess * seen), shown) if d.runs]
                if found or name not in self.outcomes:
                    self.outcomes[name] = Outcome(old, now, found, bool(found))
