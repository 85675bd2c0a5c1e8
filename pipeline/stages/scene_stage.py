"""Hands the scene, as it was read, to the checks that need nothing more."""

from collections.abc import Iterator

from ...core.scene.rendered_scene import Scene
from ..checking.check_runner import CheckRunner
from ..checking.reference import Reference
from ..checking.stage import State, stage
from ..process.job import Event
from ..process.opened_file import OpenScene


@stage(Scene, needs=State.ALL)
def check_scene(side: OpenScene, reference: Reference, runner: CheckRunner) -> Iterator[Event]:
    return runner.findings_with_progress(side.scene)
