"""Judges the cameras and walkthroughs that the baseline lacks."""

import functools
from collections.abc import Iterator

import numpy as np

from ...capture.render.graphics import why_no_eevee
from ...capture.render.scene_sweep import scene_sweep
from ...capture.render.shader_probes import add_probes
from ...capture.scene.viewpoints import MAX_VIEWPOINTS, SIZE, viewpoints_of
from ...core.baseline.appearance import EEVEE
from ...core.baseline.layout import Layout, Pair
from ...core.baseline.manifest import ApprovedScene
from ...core.baseline.revision import Revision
from ...core.geometry.arrays import Bytes, Floats, inverse, spread_over
from ...core.lazy_dataclass import dataclass
from ...core.profiles.learning_settings import LearningSettings
from ...core.scene.rendered_scene import Detail, RenderedObject
from ...core.views import walkthrough
from ...core.views.shots import Viewpoint
from ...core.views.thinning import digest_of, thinned
from ...core.wording import count, listed
from ...detectors.views.view_maps import ViewMaps
from ...detectors.views.view_scores import ViewScores
from ..checking.check_runner import CheckRunner
from ..checking.reference import BaselineReference
from ..checking.stage import State, stage
from ..checking.view_models import WITHOUT_LEARNING, Models
from ..process.job import Event, Progress
from ..process.opened_file import OpenedFile, OpenScene
from ..verb_jobs import ValidateJob

MAX_VIEWS = 48


@dataclass(frozen=True, eq=False)
class _View:
    viewpoint: Viewpoint
    shown: list[tuple[Pair, Floats]]
    """The objects in its frustum, each with the matrix from its approved object space to the world."""


def _joined(side: OpenScene, reference: BaselineReference) -> list[str]:
    """What a new view shows is merged into every object's finding."""
    return [obj.name for obj in side.scene.objects] if _new_sources(side.file, reference.approved) else []


@stage(Revision, needs=State.LIGHTS | State.CACHES, spoils=State.MATERIALS, joins=_joined)
def compare_new_views(side: OpenScene, reference: BaselineReference, runner: CheckRunner) -> Iterator[Event]:
    opened, job, (layout,), baseline = side.file, runner.job, reference.layouts, reference.baseline
    pairs = [pair for pair in layout.pairs if pair.approved.look and not pair.obj.is_hidden]
    if not pairs or not (new := _new_sources(opened, reference.approved)):
        return
    settings = LearningSettings(**runner.profile.learning)
    scores = ViewScores(runner.checks(Revision), settings.false_alarm_rate, layout.scene.units)
    runner.exit.merge(Revision, scores)
    suspects = [pair for pair in pairs if not (job.use_cache and pair.is_untouched)]
    views = list(_views(opened, [v for seen in new.values() for v in seen], suspects))
    names = listed([f"'{name}'" for name in new])
    if views:
        chosen = [views[index] for index in spread_over(len(views), MAX_VIEWS)]
        yield from _score(opened, layout, chosen, Models(baseline, settings), scores, runner)
        judged = count(len(scores.judged), "object")
        share = count(len(chosen), "view") + (f" of {len(views)}" if len(views) > len(chosen) else "")
        runner.notes.append(f"The baseline lacks {names}. Judged {judged} in {share} from there.")
        runner.figures += scores.figures()
    else:
        runner.notes.append(f"The baseline lacks {names}. No object in view from there has been edited.")
    if not all(pair.approved.learned for pair in pairs):
        runner.notes.append(WITHOUT_LEARNING)


def _new_sources(opened: OpenedFile, approved: ApprovedScene) -> dict[str, list[Viewpoint]]:
    if isinstance(opened.job, ValidateJob) and opened.job.walkthroughs_only:
        walks = map(walkthrough.read_file, opened.walkthroughs)
        return {walk.name: thinned(walk.replay(SIZE), MAX_VIEWPOINTS) for walk in walks}
    served, sources = set(approved.views.values()), viewpoints_of(opened.blender_scene, opened.walkthroughs)
    return {name: seen for name, seen in sources.items() if digest_of(seen) not in served}


def _views(opened: OpenedFile, viewpoints: list[Viewpoint], suspects: list[Pair]) -> Iterator[_View]:
    """Only those that may show a suspect."""
    scene, start = opened.blender_scene, opened.blender_scene.frame_current

    @functools.cache
    def standing(frame: int) -> list[tuple[Pair, RenderedObject]]:
        if frame == start or not suspects:
            return [(pair, pair.obj) for pair in suspects]
        scene.frame_set(frame)
        then = {s.name: s for s in opened.read(Detail.LOOKS, {p.obj.name for p in suspects}).objects}
        # What deforms or changes colour by then was not approved in that state.
        return [(p, s) for p in suspects if (s := then.get(p.obj.name)) and _is_same(s, p.obj)]

    try:
        for viewpoint in viewpoints:
            shown = [
                (pair, obj.matrix @ inverse(pair.to_approved))
                for pair, obj in standing(start if viewpoint.frame is None else viewpoint.frame)
                if viewpoint.may_see(obj.world_box)
            ]
            if shown:
                yield _View(viewpoint, shown)
    finally:
        opened.go_to_frame(start)


def _is_same(then: RenderedObject, now: RenderedObject) -> bool:
    return then.fingerprint == now.fingerprint and (bool(now.fingerprint) or np.allclose(then.box, now.box))


def _score(
    opened: OpenedFile,
    layout: Layout,
    views: list[_View],
    models: Models,
    scores: ViewScores,
    runner: CheckRunner,
) -> Iterator[Progress]:
    from ...capture.render.plain_lamp import plain_lamp
    from ...detectors.views.shot_scoring import Placed, score_shot
    from ...detectors.views.tolerances import Tolerances

    scene = opened.blender_scene
    tolerances = Tolerances(runner.checks(Revision), layout.scene.units.metres_per_unit)
    add_probes()
    eye_lit: dict[_View, Bytes | None] = {}
    if learned := [view for view in views if any(pair.approved.learned for pair, _ in view.shown)]:
        with plain_lamp(scene, opened.scratch) as lamp:
            for done, view in enumerate(learned):
                yield Progress(f"Lighting the view from {view.viewpoint.source}", done, len(learned))
                eye_lit[view] = lamp.shoot(view.viewpoint).lit
    engines = {pair: models.engine_of(pair.approved.look) for view in views for pair, _ in view.shown}
    # Each object is seen by the engine that it was approved with.
    for engine in sorted(set(engines.values())):
        if engine == EEVEE and why_no_eevee():
            continue
        own = {view: [each for each in view.shown if engines[each[0]] == engine] for view in views}
        shown = [obj for obj in layout.scene.objects if not obj.is_hidden]
        with scene_sweep(scene, shown, opened.scratch, engine) as sweep:
            # Only surface colour is judged here, so that the scene's lights blame no one.
            sweep.renderer.override(scene.cycles, max_bounces=0)
            for done, view in enumerate(filter(own.get, views)):
                yield Progress(f"Judging the view from {view.viewpoint.source}", done, len(views))
                shot = sweep.shoot(view.viewpoint)
                placed = [
                    Placed(pair.obj.name, model, matrix, _keeps_its_colors(pair, matrix))
                    for pair, matrix in own[view]
                    if pair.obj.name in shot.shown and (model := models.of(pair.approved))
                ]
                if placed:
                    result = score_shot(shot, placed, models.settings, eye_lit.get(view), tolerances)
                    maps = ViewMaps.of(result, shot.color) if runner.illustrates else None
                    scores.add(result.scores, maps)


def _keeps_its_colors(pair: Pair, matrix: Floats) -> bool:
    is_world_mapped = any(material.is_world_mapped for material in pair.obj.materials)
    return not is_world_mapped or np.allclose(matrix, pair.approved.matrix, atol=1e-5)
