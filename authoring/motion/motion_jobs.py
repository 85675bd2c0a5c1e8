"""Compare Proxies and Steer Bounce, as work for a child Blender."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from ...capture.motion.body_assembly import bodies_of
from ...capture.motion.colliding_objects import CollidingObjects
from ...capture.motion.stepping import Recording
from ...capture.scene.naming import objects_by_name
from ...core.errors import SceneProofError
from ...core.findings import FileReport, FileStatus
from ...core.geometry.arrays import Floats, lengths
from ...core.scene.rendered_scene import Detail, Scene
from ...core.wording import did_you_mean
from ...pipeline.process.edited_scene import edited_scene
from ...pipeline.process.job import Event, Job, Progress, Source
from ...pipeline.process.opened_file import OpenedFile
from ...pipeline.process.tasks import Answer
from ...pipeline.stages.motion_stage import analyse_motion, motion_settings
from . import aiming, proxies, rigid_body_edits
from .proxies import ProxyComparison, ProxyRequest
from .proxy_shapes import proxies_of
from .rigid_body_edits import cost_of
from .steering import SteeringRequest, steer

_TIMED_PAIRS, _USUAL_SUBSTEPS = 3, 10


def compare_proxies(job: Job, source: Source, scratch: Path, request: ProxyRequest) -> Iterator[Event]:
    yield Progress(f"Opening {source.path.name}")
    opened, thresholds = OpenedFile(job, source, scratch), motion_settings(job, source.path)
    _find(opened.blender_scene, request.object)
    cast = CollidingObjects(opened.blender_scene, opened.read(Detail.NONE, {request.object}))
    bodies = bodies_of(cast, Recording(range(2), {}, {}, {}, ()))
    body = next((body for body in bodies if body.name == request.object), None)
    if body is None or cast.objects[body.name].type != "MESH":
        raise SceneProofError(f"'{request.object}' is not a mesh with faces that renders")
    world = opened.blender_scene.rigidbody_world
    substeps = world.substeps_per_frame if world else _USUAL_SUBSTEPS
    solid, scale = body.solid, lengths(body.placement[:3, :3].T)
    trials, scores = list(proxies.random_trials(solid, request.collisions, request.seed)), []
    candidates = proxies_of(solid, scale)
    for done, proxy in enumerate(candidates):
        yield Progress(f"Trying the {proxy.name}", done, len(candidates))
        results = [r for trial in trials if (r := proxies.plausibility_of(proxy, solid, trial, thresholds))]
        timed = proxies.random_trials(solid, 5 * _TIMED_PAIRS, request.seed)
        pairs = [(t.at(met), t.waiting) for t in timed if (met := proxy.meeting(t.moving, t.waiting, t.way))]
        pairs = pairs[:_TIMED_PAIRS] or [(trials[0].moving, trials[0].waiting)]
        cost = substeps * cost_of(solid, proxy.shape, proxies.spheres_of(proxy, np.ones(3)), pairs)
        scores.append(proxies.score_of(proxy, results, cost, request.at_once, thresholds, scale))
    comparison = ProxyComparison(request.object, request.at_once, tuple(scores))
    yield Answer.of(comparison)
    best = comparison.recommended
    if best and request.output:
        with edited_scene(job, source, scratch, request.output) as edited:
            rigid_body_edits.apply_proxy(edited, _find(edited, request.object), best.shape, best.spheres)
    status = FileStatus.PASSED if best else FileStatus.FAILED
    yield FileReport(str(source.path), status, notes=(comparison.verdict,), figures=(comparison.figure(),))


def steer_bounce(job: Job, source: Source, scratch: Path, request: SteeringRequest) -> Iterator[Event]:
    yield Progress(f"Opening {source.path.name}")
    opened = OpenedFile(job, source, scratch)
    _find(opened.blender_scene, request.object)
    scene = opened.read()
    box = _target_box(opened, scene, request)
    study = yield from analyse_motion(opened, scene, motion_settings(job, source.path))
    steering = yield from steer(
        study, request.object, box, lambda done: Progress("Aiming", done, aiming.ROUNDS)
    )
    yield Answer.of(steering)
    if steering.is_plausible and request.output:
        with edited_scene(job, source, scratch, request.output) as edited:
            rigid_body_edits.bake(_find(edited, request.object), steering)
    status = FileStatus.PASSED if steering.is_plausible else FileStatus.FAILED
    yield FileReport(str(source.path), status, notes=(steering.verdict,))


def _find(scene: Any, name: str) -> Any:
    in_scene = set(scene.objects)
    objects = {name: obj for name, obj in objects_by_name().items() if obj in in_scene}
    if name not in objects:
        raise SceneProofError(f"the scene has no object named '{name}'.{did_you_mean(name, objects)}")
    return objects[name]


def _target_box(opened: OpenedFile, scene: Scene, request: SteeringRequest) -> Floats:
    if request.point:
        return np.array([request.point] * 2)
    if request.target == request.object:
        raise SceneProofError(f"'{request.object}' cannot be its own target")
    place = np.array([_find(opened.blender_scene, request.target).matrix_world.translation] * 2)
    return next((obj.world_box for obj in scene.objects if obj.name == request.target), place)
