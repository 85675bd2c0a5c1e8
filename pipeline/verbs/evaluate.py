"""The worker's side of `evaluate`: films objects with and without defects, and measures each detector."""

from collections.abc import Iterator
from pathlib import Path

from ...capture.render.defects import DEFORMABLE
from ...capture.render.shader_probes import add_probes
from ...capture.scene.naming import objects_by_name
from ...core.errors import SceneProofError
from ...core.evaluation_results import MAX_OBJECTS, Evaluation, Result, SettingsTrial
from ...core.findings import FileReport, FileStatus
from ...core.geometry.arrays import diagonal
from ...core.profiles.learning_settings import LearningSettings
from ...core.scene.rendered_scene import Detail, RenderedObject, Scene
from ...detectors.evaluation import settings_sweep
from ...detectors.evaluation.bench import Bench
from ..checking.rules import rules_for
from ..checking.scope import scope_of
from ..process.job import CheckJob, Event, Progress, Source
from ..process.opened_file import OpenedFile
from ..verb_jobs import EvaluateJob
from .evaluation_footage import film

_HIDDEN = "from nearly everywhere around it, it is hidden or covers too few pixels"
_NOT_DEFORMABLE = "it has no faces of its own to displace"


def evaluate(job: EvaluateJob, source: Source, scratch: Path) -> Iterator[Event]:
    request = job.request
    settings = LearningSettings(**rules_for(job.to(CheckJob), source.path).profile.learning)
    opened = OpenedFile(job, source, scratch)
    # Gives every object a material with nodes, so that it can be given defects.
    add_probes()
    scene = opened.read(Detail.LOOKS)
    results: list[Result] = []
    trials: list[SettingsTrial] = []
    objects, left_out = _candidates(job, scene)
    for obj in objects:
        if not job.objects and len(results) == MAX_OBJECTS * len(request.styles):
            left_out[obj.name] = f"only {MAX_OBJECTS} objects are measured, unless --object names more"
            continue
        if not (footage := (yield from film(opened, obj, settings.views, request.views, request.seed))):
            left_out[obj.name] = _HIDDEN
            continue
        for style in request.styles:
            block = f"{obj.name}, {style}"
            yield Progress(f"Measuring on {block}")
            bench = Bench(footage, style, settings.seed)
            results.append(bench.run(settings))
            for done, tried in enumerate(
                settings_sweep.plan(settings, request.trials, request.seed + len(results))
            ):
                yield Progress(f"Trying settings on {block}", done, request.trials)
                trials.append(SettingsTrial(block, settings_sweep.levels_of(tried), bench.run(tried).auc))
    if not results:
        why = "".join(f" '{name}': {reason}." for name, reason in list(left_out.items())[:1])
        raise SceneProofError(f"the scene '{scene.name}' has no object to measure on.{why}")
    analyses = tuple(settings_sweep.analyses(trials)) if trials else ()
    profile = settings_sweep.best_profile(trials, settings) if trials else ""
    rate = settings.false_alarm_rate
    yield Evaluation(request, rate, tuple(results), left_out, tuple(trials), analyses, profile)
    yield FileReport(str(source.path), FileStatus.PASSED)


def _candidates(job: EvaluateJob, scene: Scene) -> tuple[list[RenderedObject], dict[str, str]]:
    """Those named; else one of each look, the most detailed first."""
    objects, by_name = objects_by_name(), {obj.name: obj for obj in scene.objects}
    if job.objects:
        scope = scope_of(job.objects, scene, {}) or frozenset()
        names = list(dict.fromkeys([*job.objects, *sorted(scope)]))
    else:
        distinct = {s.fingerprint or s.name: s for s in reversed(scene.objects)}.values()
        names = [s.name for s in sorted(distinct, key=lambda s: (-s.triangle_count, s.name))]
    left_out = {}
    for name in names:
        if (obj := by_name.get(name)) is None:
            left_out[name] = scene.unseen.get(name, _NOT_DEFORMABLE)
        elif objects[name].type not in DEFORMABLE or not (obj.triangle_count and diagonal(obj.world_box) > 0):
            left_out[name] = _NOT_DEFORMABLE
    return [by_name[name] for name in names if name not in left_out], left_out
