"""Renders the open file with some of its changes put back, and never the same picture twice."""

from collections.abc import Iterable
from contextlib import ExitStack

from ...capture.files.outside_files import outside_files
from ...capture.picture.camera_renderer import CameraRenderer
from ...capture.properties.put_back import put_back
from ...core.picture.camera_picture import STORED, THUMBNAIL, Picture, Quality
from ...core.picture.picture_difference import PictureDifference, difference_of, shows
from ...core.properties.ledger import PropertyChange
from ..checking.check_runner import CheckRunner
from ..process.opened_file import OpenedFile

Undone = frozenset[PropertyChange]
NOW: Undone = frozenset()


class PictureTrials(ExitStack):
    """Each trial opens the file again, so that nothing of one can linger in the next."""

    def __init__(self, file: OpenedFile, runner: CheckRunner, tolerance: float, in_full: bool) -> None:
        super().__init__()
        self.file, self._runner, self.tolerance, self._in_full = file, runner, tolerance, in_full
        self._pictures: dict[tuple[Undone, int, Quality], Picture] = {}
        self._open: tuple[Undone, CameraRenderer] | None = None
        self.renders, self.device = 0, ""
        self.left_out: set[str] = set()
        """Why equal pictures may not mean that nothing changed."""
        self.outside_files: set[str] = set()
        """Those that the pictures may show, where a report is to hold them."""

    def enter(self, undone: Iterable[PropertyChange]) -> list[PropertyChange]:
        """Leaves the file with these put back, and gives those that cannot be."""
        self.close()
        self._open = None
        self.file.reopen()
        with put_back(sorted(undone, key=lambda change: change.difference.path), for_good=True) as stuck:
            return stuck

    def picture(self, undone: Undone, frame: int, quality: Quality = STORED) -> Picture:
        if (key := (undone, frame, quality)) not in self._pictures:
            renderer = self._renderer(undone)
            if (fitted := (undone, frame, renderer.fitted(quality))) not in self._pictures:
                self._pictures[fitted], self.renders = renderer.picture(frame, quality), self.renders + 1
            self._pictures[key] = self._pictures[fitted]
            if refusal := self._pictures[key].refusal:
                self.left_out.add(f"Blender does not render it ({refusal})")
        return self._pictures[key]

    def difference(
        self, first: Undone, second: Undone, frame: int, quality: Quality = STORED
    ) -> PictureDifference:
        # The one that is open comes first, which saves reading the scene into the engine.
        for undone in sorted((first, second), key=lambda each: not (self._open and self._open[0] == each)):
            self.picture(undone, frame, quality)
        before, after = (self.picture(each, frame, quality) for each in (first, second))
        return difference_of(before, after, self.tolerance)

    def differ(self, first: Undone, second: Undone, frame: int) -> bool:
        return shows(lambda quality: self.difference(first, second, frame, quality))

    def differs_from(self, stored: Picture, undone: Undone, made: Quality = STORED) -> bool:
        """The stored picture has only its own few samples, so a third seed stands in for more."""

        def difference(quality: Quality) -> PictureDifference:
            alike = Quality(made.pixels, made.samples, quality.seed)
            return difference_of(stored, self.picture(undone, stored.frame, alike), self.tolerance)

        return shows(difference)

    def thumbnails(self, undone: Undone, frames: Iterable[int]) -> dict[int, Picture]:
        return {frame: self.picture(undone, frame, THUMBNAIL) for frame in frames}

    def _renderer(self, undone: Undone) -> CameraRenderer:
        if self._open is None or self._open[0] != undone:
            self.enter(undone)
            file, job = self.file, self._runner.job
            if self._runner.illustrates:
                self.outside_files.update(outside_files(file.path, job.allowed_folders))
            renderer = self.enter_context(
                CameraRenderer(file.blender_scene, file.scratch, job.allow_scripts, self._in_full)
            )
            self._open, self.device = (undone, renderer), renderer.device
            self.left_out |= renderer.left_out
        return self._open[1]
