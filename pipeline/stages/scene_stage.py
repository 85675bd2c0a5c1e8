"""Hands the scene, as it was read, to the checks that need nothing more."""

from collections.abc import Iterator

from ...core.geometry.topology import forget_topologies
from ...core.scene.rendered_scene import Scene
from ...core.wording import listed
from ..checking.check_runner import CheckRunner
from ..checking.reference import PairedReference, Reference
from ..checking.stage import State, stage
from ..explaining.copied_faults import one_for_copies
from ..explaining.regrouped_objects import excuse_placement
from ..explaining.side_effects import await_changes
from ..process.job import Event
from ..process.opened_file import OpenScene


@stage(Scene, needs=State.ALL)
def check_scene(side: OpenScene, reference: Reference, runner: CheckRunner) -> Iterator[Event]:
    if isinstance(reference, PairedReference) and runner.exit.known:
        runner.exit.amend(Scene, excuse_placement(reference))
    rules = {
        variant.rule: None for check in runner.checks(Scene) for variant in check.variants if variant.rule
    }
    if idle := [f"'{rule.name}'" for rule in rules if not rule.select(side.scene.inventory.outliner)]:
        runner.notes.append(f"No object fits the rule {listed(idle, 8)}.")
    await_changes(Scene, reference, runner.exit)
    yield from one_for_copies(runner.findings_with_progress(side.scene), runner.exit.is_excused_by_name)
    forget_topologies()
