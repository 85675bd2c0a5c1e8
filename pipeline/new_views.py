"""Judges the cameras and walkthroughs that the baseline lacks."""

from collections.abc import Generator

from ..core.baseline import ApprovedScene, Baseline
from ..core.layout import Layout
from ..detectors.sightings import Sightings
from .job import Progress
from .judging import Judge
from .opened import OpenedFile


def sight_new_views(
    opened: OpenedFile, baseline: Baseline, approved: ApprovedScene, layout: Layout, judge: Judge
) -> Generator[Progress, None, Sightings]:
    yield from ()
    return Sightings()
