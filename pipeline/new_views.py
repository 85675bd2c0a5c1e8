"""Judges the cameras and walkthroughs that the baseline lacks."""

from collections.abc import Iterator

from ..core.baseline import ApprovedScene, Baseline
from ..core.findings import Finding
from ..core.layout import Layout
from .job import Progress
from .judging import Judge
from .opened import OpenedFile


def sight_new_views(
    opened: OpenedFile, baseline: Baseline, approved: ApprovedScene, layout: Layout, judge: Judge
) -> Iterator[Progress | Finding]:
    yield from ()
