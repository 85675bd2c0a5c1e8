"""Captures and judges motion."""

from collections.abc import Iterator

from ..core.evidence import Scene
from ..core.known import KnownFindings
from .job import Event
from .judging import Judge
from .opened import OpenedFile


def judge_motion(
    opened: OpenedFile, scene: Scene, judge: Judge, known: KnownFindings | None
) -> Iterator[Event]:
    yield from ()
