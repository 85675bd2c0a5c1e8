"""Finds which of the changes that nothing else explains show in the picture, by putting them back."""

from collections import defaultdict
from collections.abc import Generator, Hashable, Iterable, Iterator, Sequence

from ...capture.compat import VERSION
from ...capture.picture.frame_choice import (
    MAX_EXTRA_FRAMES,
    cut_frames,
    frames_showing,
    frames_to_scan,
    frames_to_store,
    is_still,
    peak_frames,
    strip_frames,
    while_quick,
)
from ...capture.properties.block_keys import keys_of_blocks
from ...capture.scene.naming import objects_by_name
from ...core.picture.camera_picture import STORED, THUMBNAIL, Picture, Quality
from ...core.picture.culprits import OutOfTrials, find_culprits
from ...core.picture.picture_change import PictureChange
from ...core.picture.picture_difference import difference_of, most_different
from ...core.picture.suspects import is_footage
from ...core.properties.ledger import Ledger, PropertyChange
from ...core.properties.scene_properties import COLLECTIONS, LINKS
from ..process.job import Progress
from .picture_trials import NOW, PictureTrials, Undone
from .stored_pictures import StoredPictures

Step = tuple[PropertyChange, ...]
"""Changes that one action of the artist's made, and that are put back as one."""
MAX_SEARCH_RENDERS, MAX_TOLD_APART = 40, 4
_FRAME_SIZE = ("resolution_", "pixel_aspect_")


class PictureJudge:
    def __init__(
        self, trials: PictureTrials, ledger: Ledger, stored: StoredPictures, stuck: Iterable[PropertyChange]
    ) -> None:
        """`stuck` are all the ledger's changes that cannot be put back."""
        self._trials, self._ledger, self._stored, self._stuck = trials, ledger, stored, frozenset(stuck)
        self._groups: list[list[Step]] = []
        self._lumps: list[PictureChange] = []
        self._frames: dict[Step, int] = {}
        self._blamed: set[PropertyChange] = set()
        self._renders_left = MAX_SEARCH_RENDERS
        self.unjudged: list[PropertyChange] = []
        self.why_unjudged = ""
        self.scanned = 0
        """At how many frames of an animated shot the changes that showed nowhere were looked for."""

    def judge(self, suspects: Sequence[PropertyChange]) -> Generator[Progress, None, list[PictureChange]]:
        free = [change for change in suspects if change not in self._stuck]
        for frame in self._frames_for(free):
            yield Progress(f"Rendering frame {frame}")
            if self._blamed or not self._is_as_stored(frame):
                self._search(free, frame)
            if self._blamed.issuperset(free):
                break
        if fixed := [change for change in suspects if change in self._stuck]:
            yield from self._hold_against_stored(fixed, frozenset(free))
        return [*(self._evidence(group, frozenset(free)) for group in self._merged()), *self._lumps]

    def _frames_for(self, changes: Sequence[PropertyChange]) -> Iterator[int]:
        """The later ones are only worked out if some change has shown at none of the earlier."""
        if not changes:
            return
        scene = self._trials.file.blender_scene
        played = range(scene.frame_start, scene.frame_end + 1)
        hints = dict.fromkeys(frame for change in changes for frame in self._ledger.frames_of(change))
        usual = [frame for frame in self._stored.by_frame if frame in played]
        usual += [frame for frame in frames_to_store(scene) if frame not in usual][: max(3 - len(usual), 0)]
        yield from (seen := list(dict.fromkeys([*list(hints)[: 2 * MAX_EXTRA_FRAMES], *usual])))
        rest = [change for change in changes if change not in self._blamed]
        scanned: list[int] = []
        # An object may be out of sight only now, or only as approved.
        for undone in (NOW, rest):
            self._trials.enter(undone)
            if is_still(scene := self._trials.file.blender_scene):
                continue
            scanned = scanned or frames_to_scan(scene)
            objects, edited = objects_by_name(), {change.block for change in rest}
            reached = [
                objects[name] for name in sorted(objects.keys() & {n for c in rest for n in c.reaches})
            ]
            blocks = [block for block, key in keys_of_blocks(scene).items() if key in edited]
            peaks = peak_frames([*blocks, *(obj.data for obj in reached if obj.type == "LIGHT")])
            strips = {s.key for c in rest if "sequence_editor" in c.fields for s in c.edits[0].steps}
            peaks = [frame for frame in (*strip_frames(scene, strips), *peaks) if frame in played]
            peaks = peaks[:MAX_EXTRA_FRAMES]
            likely = [*cut_frames(scene, set(reached), seen), *frames_showing(scene, reached, seen), *peaks]
            seen += (extra := [frame for frame in dict.fromkeys(likely) if frame not in seen])
            yield from extra
        yield from self._scan(frozenset(changes), scanned, seen)

    def _scan(self, changes: Undone, frames: Sequence[int], seen: Sequence[int]) -> Iterator[int]:
        """Where thumbnails with and without the changes differ most. It needs no guess at the reason."""
        trials, now = self._trials, dict[int, Picture]()
        while rest := changes - self._blamed:
            now = now or trials.thumbnails(NOW, while_quick(frames))
            peaks = most_different(trials.thumbnails(rest, now), now, trials.tolerance)
            yield from [frame for frame in peaks if frame not in seen][:MAX_EXTRA_FRAMES]
            if self._blamed.isdisjoint(rest):
                self.scanned = len(now)
                return

    def _is_as_stored(self, frame: int) -> bool:
        """A yes saves the render with the changes put back. A no may have any cause."""
        if not (self._stored.is_current and (stored := self._stored.by_frame.get(frame))):
            return False
        if self._stored.blender != VERSION:
            # Its noise is another, and putting back what it converted on opening would break the scene.
            return not self._trials.differs_from(stored, NOW)
        difference = difference_of(stored, self._trials.picture(NOW, frame), self._trials.tolerance)
        return bool(difference.size.max() < 1)

    def _search(self, changes: Sequence[PropertyChange], frame: int) -> None:
        """With all these put back, the scene is as approved but for what other findings tell."""
        trials, undone = self._trials, frozenset(changes)
        pool = [change for change in changes if change not in self._blamed]
        if not trials.differ(frozenset(pool), NOW, frame):
            return
        limit = trials.renders + self._renders_left

        def differ(first: Sequence[Step], second: Sequence[Step]) -> bool:
            if trials.renders >= limit:
                raise OutOfTrials
            return trials.differ(undone.difference(*first), undone.difference(*second), frame)

        untold = find_culprits(_steps_of(pool), differ, self._groups)
        self._renders_left = limit - trials.renders
        if lump := [change for step in untold for change in step]:
            before, after = (trials.picture(each, frame) for each in (undone, undone.difference(lump)))
            self._lumps.append(PictureChange(tuple(lump), before, after, is_narrowed=len(untold) == 1))
        for step in (*untold, *(step for group in self._groups for step in group)):
            self._frames.setdefault(step, frame)
            self._blamed.update(step)
        if self._renders_left <= 0 and not untold and self._blamed.intersection(pool):
            self._search(changes, frame)

    def _hold_against_stored(self, fixed: list[PropertyChange], free: Undone) -> Iterator[Progress]:
        """With all else put back, what still differs from the stored picture is due to what cannot be."""
        trials, explained = self._trials, frozenset(self._ledger.explained)
        undone, thumbnails = free | (explained - self._stuck), self._stored.thumbnails
        differing, quality = yield from self._first_to_differ(undone)
        hinted = {frame for change in fixed for frame in self._ledger.frames_of(change)}
        is_covered = self._stored.by_frame and hinted <= self._stored.by_frame.keys()
        if any(map(is_footage, fixed)):
            # Any one of its frames may be another.
            scene = trials.file.blender_scene
            is_covered = is_covered and all(
                f in thumbnails for f in range(scene.frame_start, scene.frame_end + 1)
            )
        if differing is None and is_covered:
            self.scanned = min(self.scanned or len(thumbnails), len(thumbnails))
            return
        reason = self._stored.why_no_judge(trials.device)
        reason = reason or "other findings change the picture too" * bool(explained & self._stuck)
        if reason or not differing:
            self.unjudged, self.why_unjudged = (
                fixed,
                reason or "no picture was stored of the frames that it reaches",
            )
        else:
            # A mesh and the scale that was applied to it are one edit.
            is_narrowed = len({change.object or change.block for change in fixed}) == 1
            after = trials.picture(undone, differing.frame, quality)
            self._lumps.append(PictureChange(tuple(fixed), differing, after, is_narrowed))

    def _first_to_differ(self, undone: Undone) -> Generator[Progress, None, tuple[Picture | None, Quality]]:
        trials, thumbnails = self._trials, self._stored.thumbnails
        for stored in self._stored.by_frame.values():
            yield Progress(f"Rendering frame {stored.frame}")
            if not self._is_as_stored(stored.frame) and trials.differs_from(stored, undone):
                return stored, STORED
        yield Progress("Rendering thumbnails")
        now = trials.thumbnails(undone, sorted(thumbnails, reverse=True))
        peaks = (thumbnails[f] for f in most_different(thumbnails, now, trials.tolerance)[:MAX_EXTRA_FRAMES])
        return next((peak for peak in peaks if trials.differs_from(peak, undone, THUMBNAIL)), None), THUMBNAIL

    def _merged(self) -> list[list[Step]]:
        """The same switch on several objects is one edit."""
        alike: dict[Hashable, list[Step]] = defaultdict(list)
        for group in self._groups:
            alike[frozenset(_likeness(change) for step in group for change in step)] += group
        return list(alike.values())

    def _evidence(self, group: list[Step], undone: Undone) -> PictureChange:
        frame, changes = self._frames[group[0]], tuple(change for step in group for change in step)
        # The first is blamed, and an object only joins a collection for the sake of what uses that.
        changes = tuple(sorted(changes, key=lambda change: change.fields == (COLLECTIONS,)))
        # Where it is the only accident, the picture as it is now shows just that.
        after = NOW if self._blamed.issubset(changes) else undone.difference(changes)
        return PictureChange(changes, self._trials.picture(undone, frame), self._trials.picture(after, frame))


def _steps_of(changes: Sequence[PropertyChange]) -> list[Step]:
    alike, steps = defaultdict(list), defaultdict[Hashable, list[PropertyChange]](list)
    for change in changes:
        alike[_likeness(change)].append(change)
    for change in changes:
        # Half of a rewiring is a node tree that nobody made.
        if change.fields[-1:] == (LINKS,):
            steps[change.block].append(change)
        elif change.kind == "scene" and change.fields[-1].startswith(_FRAME_SIZE):
            steps[_FRAME_SIZE].append(change)
        else:
            is_batch = len(alike[_likeness(change)]) > MAX_TOLD_APART
            steps[_likeness(change) if is_batch else change].append(change)
    return [tuple(step) for step in steps.values()]


def _likeness(change: PropertyChange) -> Hashable:
    difference = change.difference
    return change.kind, change.fields, difference.label, repr(difference.now)
