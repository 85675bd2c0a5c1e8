"""How a stage declares itself, and the one loop that holds any side against any reference."""

import enum
import typing
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from dataclasses import replace
from graphlib import TopologicalSorter

from ...core.discovery import modules_of
from ...core.errors import describe
from ...core.findings import Finding, Severity
from ...core.lazy_dataclass import dataclass
from ...detectors.registry import Kind
from .. import stages
from ..process.job import Event, Progress
from .check_runner import CheckRunner
from .reference import PairedReference, Reference

StageFunction = Callable[..., Iterable[Event]]


class State(enum.Flag):
    """The parts of the open file that a stage may change for good."""

    NOTHING = 0
    DATA_BLOCKS = enum.auto()
    """Opening the file again invalidates every reference to them."""
    MATERIALS = enum.auto()
    LIGHTS = enum.auto()
    CACHES = enum.auto()
    """Playing fills those of cloth and particles."""
    ALL = DATA_BLOCKS | MATERIALS | LIGHTS | CACHES


@dataclass(frozen=True)
class Stage:
    run: StageFunction
    side: type
    reference: type[Reference]
    evidence: Kind
    """What it hands to the checks. It runs only if some check takes that."""
    needs: State
    """What must still be as the file has it."""
    spoils: State
    is_divisible: bool
    """Whether several workers can each do it for some of the objects."""
    joins: Callable[..., Iterable[str]] | None
    """Gives, for a side and a reference, the objects that must stay with one worker."""
    is_last: bool
    """It needs the findings of all others, and opens the file again if it must."""
    before: Kind
    """The evidence of the stages that must wait for it."""


def stage(
    evidence: Kind,
    *,
    needs: State = State.NOTHING,
    spoils: State = State.NOTHING,
    divisible: bool = False,
    joins: Callable[..., Iterable[str]] | None = None,
    last: bool = False,
    before: Kind = (),
) -> Callable[[StageFunction], Stage]:
    """Declare a function of a side, a reference and a runner. Its annotations say which pairs it serves."""

    def declare(run: StageFunction) -> Stage:
        side, reference = map(typing.get_type_hints(run).__getitem__, ("side", "reference"))
        return Stage(run, side, reference, evidence, needs, spoils, divisible, joins, last, before)

    return declare


def stages_for(side: type, reference: type[Reference], divisible_only: bool = False) -> list[Stage]:
    """Those that serve this pair, each before any that spoils what it needs."""
    found = (
        value for module in modules_of(stages) for value in vars(module).values() if isinstance(value, Stage)
    )
    serving = [
        s for s in dict.fromkeys(found) if issubclass(side, s.side) and issubclass(reference, s.reference)
    ]
    serving = sorted(
        (s for s in serving if s.is_divisible or not divisible_only), key=lambda s: -len(s.needs)
    )
    earlier = {s: [other for other in serving if other is not s and _precedes(other, s)] for s in serving}
    return sorted(TopologicalSorter(earlier).static_order(), key=lambda s: s.is_last)


def _precedes(first: Stage, second: Stage) -> bool:
    is_awaited = isinstance(second.evidence, type) and issubclass(second.evidence, first.before)
    return is_awaited or bool(first.needs & second.spoils)


def evidence_of(stages: Iterable[Stage]) -> Kind:
    return tuple(stage.evidence for stage in stages)


def run_stages(
    stages: Sequence[Stage], side: object, reference: Reference, runner: CheckRunner
) -> Iterator[Event]:
    runner.exit.scene = getattr(side, "scene", None)
    reference.brief(runner.exit)
    for stage in stages:
        if not (isinstance(reference, stage.reference) and (checks := runner.checks(stage.evidence))):
            continue
        try:
            for event in stage.run(_as_seen_by(stage, side), reference, runner):
                if isinstance(event, Finding) and isinstance(reference, PairedReference):
                    reference.ledger.note(event)
                yield from runner.exit.admit([event]) if isinstance(event, Finding) else [event]
        except RuntimeError as error:
            runner.fail(checks, f"Blender could not capture the evidence: {describe(error)}")
    yield from runner.exit.close()


def _as_seen_by(stage: Stage, side: object) -> object:
    """What stands in for Grease Pencil is no mesh of the user's, and has none of a mesh's faults."""
    if stage.reference is not Reference:
        return side
    # It needs Blender, which captured frames do not.
    from ..process.opened_file import OpenScene

    return replace(side, scene=side.scene.without_drawings) if isinstance(side, OpenScene) else side


def faults_in(
    stages: Sequence[Stage], side: object, runner: CheckRunner
) -> Generator[Progress, None, list[Finding]]:
    """The errors and warnings that a side has by itself."""
    faults = []
    for event in run_stages(stages, side, Reference(), runner):
        if isinstance(event, Progress):
            yield event
        elif isinstance(event, Finding) and event.severity is not Severity.INFO:
            faults.append(event)
    return faults
