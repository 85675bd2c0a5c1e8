"""Finds the reachable surface that no sweep of an object sees, for the viewport to show."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ..capture.viewpoints import viewpoints_of
from ..core.arrays import inverse, transform
from ..core.closeups import audience_of
from ..core.evidence import Need
from ..core.exhibits import SegmentedCloud
from ..core.findings import FileReport, FileStatus
from .job import Event, Job, Progress, Source
from .opened import OpenedFile
from .scope import scope_of

_MARK = (213, 94, 0)


@dataclass(frozen=True)
class UnseenSurface:
    """The job's `objects` say which."""


def find_unseen(job: Job, source: Source, scratch: Path, request: UnseenSurface) -> Iterator[Event]:
    """A SegmentedCloud for each object that has any, and every object's coverage in the report."""
    yield Progress(f"Opening {source.path.name}")
    opened = OpenedFile(job, source, scratch)
    scene = opened.survey(Need.SCENE)
    scope, shares = scope_of(job.objects, scene, ()), {}
    subjects = [subject for subject in scene.subjects if scope is None or subject.name in scope]
    viewpoints = [
        view for group in viewpoints_of(opened.blender_scene, job.walkthroughs).values() for view in group
    ]
    for done, subject in enumerate(subjects):
        yield Progress(f"Sweeping {subject.name}", done, len(subjects))
        audience = audience_of([subject], viewpoints, scene.units.metres_per_unit)
        draft = opened.studio.finish(subject, opened.studio.begin(subject, audience)())
        if draft.coverage is None:
            continue
        shares[subject.name] = draft.coverage.share
        if count := len(draft.coverage.unseen):
            points = transform(inverse(draft.look.sweep.cameras.studio), draft.coverage.unseen)
            colors = np.full((count, 3), _MARK, np.uint8)
            yield SegmentedCloud(subject.name, points.astype(np.float32), colors, np.zeros(count, np.int32))
    yield FileReport(str(source.path), FileStatus.PASSED, coverage=shares)
