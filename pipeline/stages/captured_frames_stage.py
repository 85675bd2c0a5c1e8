"""Judges the frames of a capture folder, one at a time. It needs no Blender."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.baseline.revision import Revision
from ...core.findings import as_vector
from ...core.frames.capture_reader import CaptureFolder
from ...core.geometry.arrays import inverse, transform
from ...core.shadows.shadow_renders import ShadowImage
from ..checking.check_runner import CheckRunner
from ..checking.frame_shadows import FrameShadows
from ..checking.reference import BaselineReference
from ..checking.stage import stage
from ..process.job import Event, Progress


@stage(Revision | ShadowImage)
def compare_frames(side: CaptureFolder, reference: BaselineReference, runner: CheckRunner) -> Iterator[Event]:
    # The learned detectors take long to load, and a scene's validation finds this module too.
    from ..checking.frame_comparison import FrameComparison

    shadows = FrameShadows(runner)
    views = FrameComparison(reference, runner) if runner.checks(Revision) else None
    for index in range(len(side)):
        yield Progress(f"Judging {side.capture.label(index)}", index, len(side))
        shadows.add(frame := side.frame(index))
        if views:
            views.add(frame)
    if not shadows.seen:
        runner.skip(runner.checks(ShadowImage), "the folder has no shadow-only pictures")
    for finding in (*(views.conclude() if views else ()), *shadows.findings()):
        place = finding.location and transform(
            inverse(side.conventions.to_blender), np.array(finding.location)
        )
        yield replace(finding, location=None if place is None else as_vector(place))
