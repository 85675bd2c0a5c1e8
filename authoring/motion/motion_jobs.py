"""Steer Bounce, as work for a child Blender."""

from collections.abc import Iterator, Mapping
from pathlib import Path

import numpy as np
from bpy.types import Object

from ...capture.scene.naming import objects_by_name
from ...core.errors import SceneProofError
from ...core.findings import FileReport, FileStatus
from ...core.geometry.arrays import Floats
from ...core.scene.rendered_scene import Scene
from ...core.wording import did_you_mean
from ...pipeline.process.edited_scene import check_replaceable, edited_scene
from ...pipeline.process.job import Event, Progress, Source
from ...pipeline.process.opened_file import OpenedFile
from ...pipeline.stages.motion_stage import analyse_motion, motion_settings
from . import aiming
from .baking import bake
from .motion_requests import SteeringJob
from .steering import steer


def steer_bounce(job: SteeringJob, source: Source, scratch: Path) -> Iterator[Event]:
    opened = OpenedFile(job, source, scratch)
    find_object(objects_by_name(opened.blender_scene), job.body)
    check_replaceable(job.output, job.overwrite)
    scene = opened.read()
    box = _target_box(opened, scene, job)
    analysis = yield from analyse_motion(opened, scene, motion_settings(job, source.path))
    steering = yield from steer(analysis, job.body, box, lambda done: Progress("Aiming", done, aiming.ROUNDS))
    yield steering
    if steering.is_plausible and job.output:
        with edited_scene(job, source, scratch, job.output) as edited:
            bake(find_object(objects_by_name(edited), job.body), steering)
    status = FileStatus.PASSED if steering.is_plausible else FileStatus.FAILED
    yield FileReport(str(source.path), status, notes=(steering.verdict,))


def find_object(objects: Mapping[str, Object], name: str) -> Object:
    if name not in objects:
        raise SceneProofError(f"the scene has no object named '{name}'.{did_you_mean(name, objects)}")
    return objects[name]


def _target_box(opened: OpenedFile, scene: Scene, job: SteeringJob) -> Floats:
    if job.point:
        return np.array([job.point] * 2)
    if job.target == job.body:
        raise SceneProofError(f"'{job.body}' cannot be its own target")
    place = np.array(
        [find_object(objects_by_name(opened.blender_scene), job.target).matrix_world.translation] * 2
    )
    return next((obj.world_box for obj in scene.objects if obj.name == job.target), place)
