"""Finds the outside files that a scene reads."""

from collections.abc import Iterator

from ...capture.files.dependencies import is_blend
from ...capture.preflight.read_file_uses import read_file_uses
from ...core.findings import Finding
from ...core.preflight.file_use import FileUses
from ..checking.check_runner import CheckRunner
from ..checking.reference import Reference
from ..checking.stage import State, stage
from ..process.opened_file import OpenScene


@stage(FileUses, needs=State.ALL)
def check_files(side: OpenScene, reference: Reference, runner: CheckRunner) -> Iterator[Finding]:
    # An importer brings in nothing but images.
    opened = side.file
    with opened.as_saved():
        uses = tuple(read_file_uses(opened.blender_scene, opened.path)) if is_blend(opened.path) else ()
    return runner.findings(FileUses(side.scene, uses))
