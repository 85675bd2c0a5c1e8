"""Finds the reachable surface that no sweep of an object sees, for the viewport to show."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ...capture.scene.viewpoints import viewpoints_of
from ...core.findings import FileReport, FileStatus
from ...core.geometry.arrays import inverse, transform
from ...core.views.closeups import viewers_of
from ...core.views.inspection_data import SegmentedCloud
from ..checking.scope import scope_of
from ..process.job import Event, Job, Progress, Source
from ..process.opened_file import OpenedFile

_MARK = (213, 94, 0)


@dataclass(frozen=True)
class UnseenSurface:
    """The job's `objects` say which."""


def find_unseen(job: Job, source: Source, scratch: Path, request: UnseenSurface) -> Iterator[Event]:
    """A SegmentedCloud for each object that has any, and every object's coverage in the report."""
    yield Progress(f"Opening {source.path.name}")
    opened = OpenedFile(job, source, scratch)
    scene = opened.read()
    scope, shares = scope_of(job.objects, scene, ()), {}
    objects = [obj for obj in scene.objects if scope is None or obj.name in scope]
    viewpoints = [
        view for group in viewpoints_of(opened.blender_scene, job.walkthroughs).values() for view in group
    ]
    for done, obj in enumerate(objects):
        yield Progress(f"Sweeping {obj.name}", done, len(objects))
        viewers = viewers_of([obj], viewpoints, scene.units.metres_per_unit)
        draft = opened.renderer.finish(obj, opened.renderer.begin(obj, viewers)())
        if draft.coverage is None:
            continue
        shares[obj.name] = draft.coverage.share
        if count := len(draft.coverage.unseen):
            points = transform(inverse(draft.look.sweep.cameras.to_sweep), draft.coverage.unseen)
            colors = np.full((count, 3), _MARK, np.uint8)
            yield SegmentedCloud(obj.name, points.astype(np.float32), colors, np.zeros(count, np.int32))
    yield FileReport(str(source.path), FileStatus.PASSED, coverage=shares)
