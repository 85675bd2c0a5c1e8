"""Captures and judges shadows. What an approval found stands until something that it rests on changes."""

from collections.abc import Generator, Iterator
from dataclasses import replace

import bpy
import numpy as np

from ...capture.render.graphics import why_no_eevee
from ...capture.shadows.shadow_renderer import ShadowRenderer, shadow_renderer
from ...capture.shadows.shadow_setup import read_shadow_setup
from ...core.baseline.known_findings import ShadowVerdict
from ...core.findings import Finding
from ...core.scene.rendered_scene import Detail
from ...core.shadows.render_planning import PlannedRender
from ...core.shadows.shadow_fingerprint import fingerprint_of
from ...core.shadows.shadow_renders import LitScene, ShadowRender, Shadows
from ...core.wording import count, listed
from ...detectors.registry import Check, id_of
from ...detectors.shadow.coarse import find_aliasing, find_blur
from ...detectors.shadow.missing_shadows import find_missing_shadows
from ...detectors.shadow.stray_light import find_acne, find_detached, find_leaks
from ..checking.check_runner import CheckRunner
from ..checking.reference import Reference
from ..checking.stage import State, stage
from ..process.job import Event, Progress
from ..process.opened_file import OpenedFile, OpenScene
from .shadow_cures import with_cure, with_shadow_restored
from .shadow_views import ShadowPlan, plan_renders

MISSING = id_of(find_missing_shadows)
_MAP_CHECKS = (
    id_of(find_aliasing),
    id_of(find_blur),
    id_of(find_acne),
    id_of(find_detached),
    id_of(find_leaks),
)
"""A coarse map shows in several of these ways at once. The first one seen speaks for the lamp."""
MAX_RESTORED = 8


@stage(Shadows, needs=State.ALL & ~State.DATA_BLOCKS, spoils=State.DATA_BLOCKS)
def check_shadows(side: OpenScene, reference: Reference, runner: CheckRunner) -> Iterator[Event]:
    opened, lit_scene = side.file, LitScene(side.scene, read_shadow_setup(side.file.blender_scene))
    if not lit_scene.setup.lamps:
        runner.skip(runner.checks(Shadows), "the scene has no light", is_moot=True)
        return
    if reason := _why_no_maps(lit_scene):
        runner.skip(_map_checks(runner), reason, is_moot=True)
    plan = ShadowPlan()
    if checks := _map_checks(runner):
        yield Progress("Looking for shadows")
        plan = plan_renders(
            opened, lit_scene, any(getattr(c.settings, "always_render", False) for c in checks)
        )
    try:
        findings = yield from _recall_or_check(opened, lit_scene, plan, runner)
    finally:
        # A simulation does not come back with the frame.
        if plan.frames - {None, side.scene.frame}:
            opened.reopen()
    yield from findings


def _why_no_maps(lit_scene: LitScene) -> str:
    if lit_scene.scene.is_imported:
        return "only a .blend file has shadow map settings"
    if not lit_scene.setup.is_eevee:
        return "the scene does not render with EEVEE"
    return "" if lit_scene.setup.casting else "no light casts shadows"


def _map_checks(runner: CheckRunner) -> list[Check]:
    return [check for check in runner.checks(Shadows) if check.id in _MAP_CHECKS]


def _recall_or_check(
    opened: OpenedFile, lit_scene: LitScene, plan: ShadowPlan, runner: CheckRunner
) -> Generator[Progress, None, list[Finding]]:
    frames = _at_frames(opened, lit_scene, plan.frames)
    checks, before = runner.checks(Shadows), opened.shadow_verdict
    rules = [(check.id, check.severity, check.settings) for check in checks]
    fingerprint = fingerprint_of(list(frames.values()), plan.planned, (rules, bpy.app.version))
    # A studio's check may read anything, and the baseline keeps no pictures.
    may_recall = runner.job.use_cache and all(check.id in (*_MAP_CHECKS, MISSING) for check in checks)
    is_unchanged = fingerprint and fingerprint == before.fingerprint
    if may_recall and is_unchanged and not (before.findings and runner.illustrates):
        runner.notes += [*plan.notes, *before.notes]
        return before.restored()
    if _map_checks(runner) and (reason := why_no_eevee()):
        runner.skip(_map_checks(runner), reason)
        plan, fingerprint = ShadowPlan(), ""
    findings, notes = yield from _checked(opened, frames, plan.planned, runner)
    runner.notes += [*plan.notes, *notes]
    if {result.id for result in runner.crashed} & {check.id for check in checks}:
        fingerprint = ""
    opened.shadow_verdict = ShadowVerdict.of(fingerprint, findings, notes)
    return findings


def _at_frames(opened: OpenedFile, now: LitScene, frames: set[int | None]) -> dict[int | None, LitScene]:
    """None stands for the present frame."""
    found: dict[int | None, LitScene] = {None: now}
    present = opened.blender_scene.frame_current
    for frame in sorted(frame for frame in frames if frame not in (None, present)):
        opened.go_to_frame(frame)
        found[frame] = LitScene(opened.read(Detail.LOOKS), read_shadow_setup(opened.blender_scene))
    opened.go_to_frame(present)
    return found


def _checked(
    opened: OpenedFile,
    frames: dict[int | None, LitScene],
    planned: tuple[PlannedRender, ...],
    runner: CheckRunner,
) -> Generator[Progress, None, tuple[list[Finding], list[str]]]:
    lit_scene = frames[None]
    found = [] if planned else list(runner.findings(Shadows(lit_scene)))
    if not planned and not any(finding.check == MISSING for finding in found):
        return found, []
    with shadow_renderer(opened.blender_scene, opened.scratch, lit_scene.setup.is_eevee) as renderer:
        renders: list[ShadowRender] = []
        for done, each in enumerate(planned):
            yield Progress(f"Rendering the shadows of {each.lamp.name}", done, len(planned))
            renders += _rendered(renderer, each, frames.get(each.viewpoint.frame, lit_scene))
        if planned:
            found = list(runner.findings(Shadows(lit_scene, tuple(renders))))
        findings = yield from _one_for_each_map(renderer, found, renders, _map_checks(runner))
        absent = [finding for finding in found if finding.check == MISSING]
        for done, finding in enumerate(absent[:MAX_RESTORED]):
            yield Progress(f"Rendering the shadow of {finding.object}", done, len(absent[:MAX_RESTORED]))
            findings += filter(None, [with_shadow_restored(renderer, finding, lit_scene)])
    findings += [*absent[MAX_RESTORED:], *(f for f in found if f.check not in (*_MAP_CHECKS, MISSING))]
    names = listed(sorted({render.lamp.name for render in renders}))
    return findings, [
        f"Compared the shadows of {names} with Cycles', in {count(len(renders), 'view')}."
    ] * bool(names)


def _rendered(renderer: ShadowRenderer, plan: PlannedRender, lit_scene: LitScene) -> Iterator[ShadowRender]:
    """Nothing if the lamp is off at that frame, or casts no shadow in the view."""
    wanted = plan.lamp
    alike = [p for p in lit_scene.setup.casting if (p.name, p.source) == (wanted.name, wanted.source)]
    if lamp := min(alike, key=lambda lamp: np.abs(lamp.matrix - wanted.matrix).sum(), default=None):
        render = renderer.trace(lit_scene, lamp, plan.viewpoint)
        if (render.traced[render.is_reached] < 0.5).any():
            yield renderer.map(render)


def _one_for_each_map(
    renderer: ShadowRenderer, found: list[Finding], renders: list[ShadowRender], checks: list[Check]
) -> Generator[Progress, None, list[Finding]]:
    """One finding for each lamp, and one for all the lamps that a single setting cures."""

    def is_faulty(render: ShadowRender) -> bool:
        return any(any(check.run(Shadows(render.lit_scene, (render,)))) for check in checks)

    by_lamp: dict[str | None, Finding] = {}
    for finding in (f for check in _MAP_CHECKS for f in found if f.check == check):
        by_lamp.setdefault(finding.object, finding)
    by_cure: dict[object, Finding] = {}
    for name, finding in by_lamp.items():
        yield Progress(f"Trying a cure for the shadows of {name}")
        if cured := with_cure(renderer, finding, _showing(finding, renders), is_faulty):
            first = by_cure.setdefault(key := cured.fix if cured.repair else name, cured)
            if first is not cured:
                by_cure[key] = replace(first, related=tuple(dict.fromkeys((*first.related, str(name)))))
    return list(by_cure.values())


def _showing(finding: Finding, renders: list[ShadowRender]) -> ShadowRender:
    """A finding's place is one of the points of its render."""
    own = [e for e in renders if (e.lamp.name, e.viewpoint.frame) == (finding.object, finding.frame)]
    return min(own, key=lambda render: np.abs(render.points - np.array(finding.location)).sum(axis=-1).min())
