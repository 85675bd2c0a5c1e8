"""Hands both files to the checks on what an export loses."""

from collections.abc import Iterator

from ...core.exchange.round_trip import RoundTrip
from ..checking.check_runner import CheckRunner
from ..checking.file_reference import FileReference
from ..checking.stage import State, stage
from ..process.job import Event
from ..process.opened_file import OpenScene


@stage(RoundTrip, needs=State.ALL)
def compare_setups(side: OpenScene, reference: FileReference, runner: CheckRunner) -> Iterator[Event]:
    return runner.findings(reference.trip)
