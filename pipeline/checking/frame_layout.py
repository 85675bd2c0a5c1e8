"""Finds what is gone, new or elsewhere in captured frames, and hands that to the checks of a layout."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.baseline.layout import Pair
from ...core.findings import Finding, Illustration, as_vector
from ...core.frames.capture_reader import CaptureFolder, Frame
from ...core.frames.captured_objects import CapturedLayout, Trace
from ...core.geometry.arrays import Floats, bounds, box_corners, inverse, transform
from ...core.scene.engine_names import companion_of
from ...core.scene.rendered_scene import IN_PLACE, Mesh, Part, RenderedObject, Scene
from ...core.views.shots import Shot
from ...core.wording import Units, listed
from ...detectors.baseline.scene_changes import find_added, find_missing
from ...detectors.learned.model_frame import model_frame
from ...detectors.learned.object_views import ObjectView
from ...detectors.registry import id_of
from ...detectors.views.view_maps import outlined
from .check_runner import CheckRunner
from .frame_pairing import FramePairing
from .view_models import Models

WHOLE = "The whole scene"
"""The parent of all, and the one object of frames that were approved without ID maps."""
MIN_PIXELS, MAX_PICTURED = 12, 30


class FrameLayout:
    def __init__(
        self, side: CaptureFolder, pairing: FramePairing, models: Models, runner: CheckRunner
    ) -> None:
        self._side, self._pairing, self._models, self._runner = side, pairing, models, runner
        self._units = Units(metres_per_unit=float(pairing.to_metres[0, 0]))
        seen = {pairing.owners.get(name) for name, trace in pairing.traces.items() if trace.pixels}
        self._unseen = [name for name in pairing.entries if name not in seen and self._is_expected(name)]
        self._unlisted = set(pairing.unlisted)
        self._gaps: dict[str, tuple[int, int]] = {}
        """For an object that never shows: the most pixels at which a frame lacks it, and that frame."""

    def add(self, index: int, frame: Frame) -> None:
        """`frame` is in approved names."""
        for name in self._unseen if frame.shot else ():
            assert frame.shot
            if name not in frame.hidden and (name in self._unlisted or frame.shot.ids is not None):
                pixels = self._pixels_lacking(name, frame.shot, self._pairing.placement(name, frame))
                if pixels >= max(MIN_PIXELS, self._gaps.get(name, (0, 0))[0] + 1):
                    self._gaps[name] = pixels, index

    @property
    def missing(self) -> list[str]:
        if not any(check.detector is find_missing for check in self._runner.checks(CapturedLayout)):
            return []
        is_complete = self._side.capture.is_complete
        return [
            name for name in self._unseen if name in self._gaps or (is_complete and name in self._unlisted)
        ]

    def conclude(self) -> Iterator[Finding]:
        pairing, notes = self._pairing, self._runner.notes
        paired = [name for name in pairing.leads if name not in self._gaps and self._is_chosen(name)]
        pairs = tuple(self._pair(name) for name in sorted(paired) if not pairing.conduct(name).travels)
        chosen = {name: trace for name, trace in pairing.added.items() if self._is_chosen(name)}
        added = tuple(self._new_object(name, trace) for name, trace in chosen.items() if self._is_new(trace))
        scene = Scene("", self._units, 1, (*(pair.obj for pair in pairs), *added))
        layout = CapturedLayout(scene, pairs, {name: pairing.entries[name] for name in self.missing}, added)
        if travelling := sorted(name for name in paired if pairing.conduct(name).travels):
            notes.append(
                f"The place of {listed(travelling)} was not judged, because it changes as the game runs."
            )
        if unapproved := sorted(
            {n for n, trace in chosen.items() if trace.pixels} - {obj.name for obj in added}
        ):
            notes.append(f"No shape or colour was ever approved for {listed(unapproved)}.")
        for number, finding in enumerate(self._runner.findings(layout)):
            yield self._in_the_game(finding, self._runner.illustrates and number < MAX_PICTURED)

    def _is_chosen(self, name: str) -> bool:
        return self._runner.job.objects is None or name in self._runner.job.objects

    def _is_expected(self, name: str) -> bool:
        """No frame holds colliders, coarser levels, Grease Pencil, or what shows only later in the scene."""
        entry = self._pairing.entries[name]
        if (entry.triangle_count and companion_of(name)) or entry.frame is not None or entry.is_hidden:
            return False
        # Only the paints of a drawing are stored as no material.
        is_drawing = entry.look and entry.shading == {} and self._models.facts_of(entry.look).materials
        return self._is_chosen(name) and not is_drawing and not self._pairing.conduct(name).is_passing

    def _pixels_lacking(self, name: str, shot: Shot, placement: Floats) -> int:
        entry = self._pairing.entries[name]
        corners = transform(placement, box_corners(entry.box))
        if self._pairing.conduct(name).is_unseen or not shot.viewpoint.may_see(bounds(corners)):
            return 0
        if (model := self._models.of(entry)) is None:
            # Too little was approved of it for a surface, so the middle of its box stands in.
            steps = np.indices((5, 5, 5)).reshape(3, -1).T / 8 + 0.25
            screen = shot.viewpoint.project(
                transform(placement, entry.box[0] + steps * np.ptp(entry.box, axis=0))
            )
            screen = screen[shot.viewpoint.holds(screen) & (name in self._unlisted)]
            pixels = np.round(screen[:, 1::-1]).astype(np.intp)
            return len(np.unique(pixels[~(shot.depth[*pixels.T] < screen[:, 2])], axis=0))
        view = ObjectView(shot, placement @ inverse(model.reference.to_model), None)
        if (frame := model_frame(model.reference, view)) is None:
            return 0
        if name not in self._unlisted:
            return 0 if self._pairing.conduct(name).deforms else len(np.unique(frame.gone_pixels, axis=0))
        through = np.round(view.project(model.reference.cloud.points[frame.seen_through])[:, 1::-1])
        # Where a rug lay, the floor shows at the same depth.
        replaced = frame.pixels[:0] if shot.ids is None else frame.pixels[shot.ids[*frame.pixels.T] > 0]
        return len(np.unique(np.concatenate([through, replaced]), axis=0))

    def _is_new(self, trace: Trace) -> bool:
        if trace.conduct.is_passing:
            return False
        if facts := self._pairing.facts:
            return bool(trace.pixels) or (facts.is_complete and self._side.capture.is_complete)
        # Format 1 lacks the objects that few frames showed. But it knows what space was empty.
        is_in_empty_space = np.zeros(len(trace.points), bool)
        for entry in self._pairing.entries.values() if trace.pixels else ():
            if model := self._models.of(entry):
                to_model = model.reference.to_model @ inverse(self._pairing.to_metres @ entry.matrix)
                is_in_empty_space |= model.reference.free_space.saw_empty(
                    transform(to_model, trace.points), -1
                )
        return bool(is_in_empty_space.sum() > len(trace.points) / 3)

    def _pair(self, name: str) -> Pair:
        pairing, entry = self._pairing, self._pairing.entries[name]
        matrix, conduct = inverse(pairing.to_metres) @ pairing.placement(name), pairing.conduct(name)
        if conduct.turns:
            matrix[:3, :3] = entry.matrix[:3, :3]
        parents = (*entry.parents, WHOLE)
        return Pair(name, replace(entry, parents=parents), _boxed(name, matrix, entry.box, parents))

    def _new_object(self, name: str, trace: Trace) -> RenderedObject:
        box = np.zeros((2, 3)) if trace.box is None else trace.box
        return _boxed(name, inverse(self._pairing.to_metres) @ trace.placement, box)

    def _in_the_game(self, finding: Finding, is_pictured: bool) -> Finding:
        """In a game's words, in metres, and with a frame that shows the place."""
        pairing, name = self._pairing, finding.object or ""
        before, after, frame = [], [], None
        if finding.check == id_of(find_missing):
            is_listed, frame = name not in self._unlisted, self._gaps.get(name, (0, None))[1]
            words = (
                "It is not drawn." if is_listed else "It is gone from the build.",
                "it is hidden or culled, or its shader draws nothing"
                if is_listed
                else "it was deleted or hidden, or did not load",
                "Bring it back.",
            )
            before = [transform(pairing.placement(name), box_corners(pairing.entries[name].box))]
        elif finding.check == id_of(find_added):
            trace = pairing.added[name]
            words = (
                finding.message
                if trace.pixels
                else "A new object, which no frame shows, is not in the baseline.",
                "it was added, or was hidden before",
                finding.fix,
            )
            if trace.box is not None:
                after, frame = [transform(trace.placement, box_corners(trace.box))], trace.best_frame
        else:
            words = finding.message, "its transform, or that of a parent, changed", finding.fix
            moved = [other for other in (name, *finding.related) if other in pairing.leads]
            most = max(moved, key=lambda other: pairing.leads[other].pixels)
            entry, corners = pairing.entries[most], box_corners(pairing.entries[most].box)
            before = [transform(pairing.to_metres @ entry.matrix, corners)]
            after = [transform(pairing.placement(most), corners)]
            frame = pairing.leads[most].best_frame if pairing.leads[most].pixels else None
        shot = self._side.frame(frame).shot if is_pictured and frame is not None else None
        shows = "" if frame is None else f" It shows from '{self._side.capture.label(frame)}'."
        return replace(
            finding,
            message=words[0] + shows,
            cause=words[1],
            fix=words[2],
            location=finding.location and as_vector(transform(pairing.to_metres, np.array(finding.location))),
            illustration=Illustration({"now": outlined(shot, before, after)}) if shot else None,
        )


def _boxed(name: str, matrix: Floats, box: Floats, parents: tuple[str, ...] = ()) -> RenderedObject:
    none = np.empty(0, np.int32)
    mesh = Mesh(box_corners(box), none, none, none, None)
    return RenderedObject(name, matrix, (Part(name, mesh, (), IN_PLACE),), parents)
