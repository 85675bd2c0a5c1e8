"""In the worker: flies an object through a scene as a performance says, and saves a copy."""

from collections.abc import Iterator
from pathlib import Path

import bpy

from ....core.errors import SceneProofError
from ....core.findings import FileReport, FileStatus
from ....pipeline.process.edited_scene import check_replaceable, edited_scene
from ....pipeline.process.job import Event, Source
from ..bake_request import BakeJob
from .course_objects import course_flyer
from .flight_scene import FlightOptions, FlightScene
from .keyframes import bake, keep_walkthrough


def bake_copy(job: BakeJob, source: Source, scratch: Path) -> Iterator[Event]:
    with edited_scene(job, source, scratch, job.output) as scene:
        check_replaceable(job.output, job.overwrite)
        playhead = scene.frame_current, scene.frame_subframe
        notes = _fly(scene, job)
        scene.frame_set(playhead[0], subframe=playhead[1])
    yield FileReport(str(source.path), FileStatus.PASSED, notes=tuple(notes))


def _fly(scene: bpy.types.Scene, job: BakeJob) -> list[str]:
    flyer = job.flyer or getattr(course_flyer(scene), "name", None)
    if flyer is None:
        raise SceneProofError("name the object or camera to fly with --object")
    scene.frame_set(scene.frame_start)
    options = FlightOptions(flyer, job.mode, job.speed, job.clearance)
    flight_scene = FlightScene(scene, bpy.context.evaluated_depsgraph_get(), options)
    performance = flight_scene.performance
    performance.is_recording = True
    for controls in job.frames:
        performance.advance(controls.time, controls)
    notes = [
        keep_walkthrough(flight_scene, scene)
        if job.as_walkthrough
        else bake(flight_scene, scene, scene.frame_start)
    ]
    if performance.course:
        notes.append(performance.course.score)
    return notes
