"""Judges the shape and colour of each object that may have changed, from every kind of view."""

from collections.abc import Callable, Iterator

from ...capture.render.graphics import why_no_eevee
from ...core.baseline.appearance import EEVEE, Appearance
from ...core.baseline.baseline_folder import Baseline
from ...core.baseline.layout import Layout, Pair
from ...core.baseline.manifest import ApprovedScene
from ...core.errors import describe
from ...core.findings import Finding, Severity
from ...core.scene.rendered_scene import Need
from ...core.wording import count, listed
from ...detectors.baseline.instance_blame import InstanceBlame
from ..checking.check_runner import CheckRunner
from ..checking.comparison import revision_of, suspects_in
from ..process.job import Event, Progress
from ..process.opened_file import OpenedFile
from .new_views_stage import sight_new_views
from .poses_stage import compare_poses


def judge_looks(
    opened: OpenedFile,
    baseline: Baseline,
    approved: ApprovedScene,
    layout: Layout,
    look: Callable[[str], Appearance],
    runner: CheckRunner,
) -> Iterator[Event]:
    job, suspects = opened.job, suspects_in(layout, opened.job.use_cache)
    sightings = yield from sight_new_views(opened, baseline, approved, layout, runner)
    elsewhere, reshaped = set(job.swept_elsewhere), set()
    mine = [group for group in suspects if group[0].obj.name not in elsewhere]
    for event in _sweep(opened, layout, mine, look, runner):
        if isinstance(event, Finding):
            # First, so that a change that is waived or accepted hides none in motion.
            event = runner.weigh(sightings.merged(event))
            if event.check.startswith("shape") and event.severity is not Severity.INFO:
                reshaped |= {event.object, *event.related}
        yield event
    # What is out of shape at rest is so in motion too, and one finding is enough.
    settled = reshaped | elsewhere
    intact = [pair for pair in layout.pairs if pair.entry.look and pair.obj.name not in settled]
    for event in compare_poses(opened, baseline, layout, intact, runner):
        yield runner.weigh(sightings.merged(event)) if isinstance(event, Finding) else event
    yield from map(runner.weigh, sightings.rest())

    unswept = [pair.obj.name for pair in layout.pairs if not pair.entry.look]
    compared = count(len(layout.pairs) - len(unswept), "object")
    runner.notes.append(f"Compared {compared} with the baseline, in {count(len(suspects), 'sweep')}.")
    if unswept:
        runner.notes.append(f"No shape or colour was ever approved for {listed(unswept)}.")
    runner.coverage |= {p.obj.name: p.entry.coverage for p in layout.pairs if p.entry.coverage is not None}


def _sweep(
    opened: OpenedFile,
    layout: Layout,
    groups: list[list[Pair]],
    look: Callable[[str], Appearance],
    runner: CheckRunner,
) -> Iterator[Progress | Finding]:
    sources, unrendered, overruled = InstanceBlame(layout.scene), [], set()
    for done, group in enumerate(groups):
        name, approved = group[0].obj.name, look(str(group[0].entry.look))
        yield Progress(f"Sweeping {name}", done, len(groups))
        overruled |= {approved.engine} - {opened.job.engine or approved.engine}
        # Triangles tell a change of shape without any render.
        is_blind = approved.engine == EEVEE and bool(why_no_eevee())
        unrendered += [name] * is_blind
        try:
            studio = None if is_blind else opened.studio
            revision = revision_of(studio, approved, group, layout.scene.units, runner.illustrates)
        except RuntimeError as error:
            runner.fail(Need.SWEEP, f"'{name}' could not be rendered: {describe(error)}")
            continue
        findings = list(runner.findings(Need.SWEEP, revision, "shape" if is_blind else ""))
        if not (findings or is_blind or group[0].is_untouched) and _hides_colour(group[0], approved, opened):
            reason = f"'{name}' was edited, and was approved with Cycles, which cannot draw its material"
            runner.fail(Need.SWEEP, f"{reason}. Approve it with EEVEE, or pass --engine cycles", "color")
        yield from [finding for finding in findings if not sources.holds(finding, revision)]
    yield from sources.merged()
    if unrendered:
        reason = f"{listed(unrendered)} can only be compared with EEVEE, as approved: {why_no_eevee()}"
        runner.fail(Need.SWEEP, reason, "color")
    for engine in sorted(overruled):
        runner.notes.append(f"Objects that were approved with {engine} were swept with it again.")


def _hides_colour(pair: Pair, approved: Appearance, opened: OpenedFile) -> bool:
    needs_eevee = any(material.needs_eevee for material in pair.obj.materials)
    return needs_eevee and approved.engine != EEVEE and opened.job.engine is None
