"""Pairs the reference's objects with the side's, to find what is gone, new or elsewhere."""

from collections.abc import Iterator

from ...core.baseline.layout import Layout
from ...core.baseline.revision import Revision
from ..checking.check_runner import CheckRunner
from ..checking.reference import PairedReference
from ..checking.stage import stage
from ..explaining.layout_differences import with_differences
from ..explaining.regrouped_objects import regrouping_changes
from ..process.job import Event, Progress
from ..process.opened_file import OpenScene


@stage(Layout)
def compare_layouts(side: OpenScene, reference: PairedReference, runner: CheckRunner) -> Iterator[Event]:
    yield Progress("Matching objects")
    if runner.checks(Revision, "shape") and runner.checks(Revision, "color"):
        reference.ledger.clear(regrouping_changes(reference))
    for layout in reference.layouts:
        findings = [reference.explain(finding, layout) for finding in runner.findings(layout)]
        yield from with_differences(findings, layout, reference.ledger, side.file, runner.checks(Layout))
