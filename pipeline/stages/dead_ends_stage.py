"""Finds the drivers, constraints and channels that point at nothing."""

from collections.abc import Iterator

from ...capture.preflight.read_dead_ends import read_dead_ends
from ...core.findings import Finding
from ...core.preflight.dead_ends import DeadEnds
from ..checking.check_runner import CheckRunner
from ..checking.reference import Reference
from ..checking.stage import State, stage
from ..explaining.side_effects import await_changes
from ..process.opened_file import OpenScene


@stage(DeadEnds, needs=State.ALL)
def check_dead_ends(side: OpenScene, reference: Reference, runner: CheckRunner) -> Iterator[Finding]:
    await_changes(DeadEnds, reference, runner.exit)
    with side.file.as_saved():
        found = tuple(read_dead_ends(side.file.blender_scene))
    return runner.findings(DeadEnds(side.scene, found))
