"""Runs the checks that need no baseline."""

from collections.abc import Iterator

from ..core.evidence import Scene
from ..core.known import KnownFindings
from ..core.topology import forget_topologies
from .job import Event
from .judging import Judge
from .motion import judge_motion
from .opened import OpenedFile
from .shadows import judge_shadows


def take_stock(
    opened: OpenedFile, scene: Scene, judge: Judge, known: KnownFindings | None = None
) -> Iterator[Event]:
    """Each step leaves the file as it found it, because the sweeps come after."""
    yield from judge.inspect(scene, known)
    yield from judge_shadows(opened, scene, judge, known)
    yield from judge_motion(opened, scene, judge, known)
    forget_topologies()
