"""Runs the checks that need no baseline."""

from collections.abc import Iterator

from ...core.baseline.known_findings import KnownFindings
from ...core.geometry.topology import forget_topologies
from ...core.scene.rendered_scene import Scene
from ..checking.check_runner import CheckRunner
from ..process.job import Event
from ..process.opened_file import OpenedFile
from .motion_stage import judge_motion
from .shadows_stage import judge_shadows


def take_stock(
    opened: OpenedFile, scene: Scene, runner: CheckRunner, known: KnownFindings | None = None
) -> Iterator[Event]:
    """Each step leaves the file as it found it, because the sweeps come after."""
    yield from runner.inspect(scene, known)
    yield from judge_shadows(opened, scene, runner, known)
    yield from judge_motion(opened, scene, runner, known)
    forget_topologies()
