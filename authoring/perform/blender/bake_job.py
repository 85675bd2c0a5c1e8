"""In the worker: flies an object through a scene as a performance says, and saves a copy."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import bpy

from ....core.errors import SceneProofError
from ....core.findings import FileReport, FileStatus
from ....pipeline.process.edited_scene import edited_scene
from ....pipeline.process.job import Event, Job, Source
from ..bake_request import BakeRequest
from .course_objects import course_flyer
from .flight_scene import FlightOptions, FlightScene
from .keyframes import bake, keep_walkthrough


def bake_copy(job: Job, source: Source, scratch: Path, request: BakeRequest) -> Iterator[Event]:
    with edited_scene(job, source, scratch, request.output) as scene:
        playhead = scene.frame_current, scene.frame_subframe
        notes = _fly(scene, request)
        scene.frame_set(playhead[0], subframe=playhead[1])
    yield FileReport(str(source.path), FileStatus.PASSED, notes=tuple(notes))


def _fly(scene: Any, request: BakeRequest) -> list[str]:
    flyer = request.flyer or getattr(course_flyer(scene), "name", None)
    if flyer is None:
        raise SceneProofError("name the object or camera to fly with --object")
    scene.frame_set(scene.frame_start)
    options = FlightOptions(flyer, request.mode, request.speed, request.clearance)
    stage = FlightScene(scene, bpy.context.evaluated_depsgraph_get(), options)
    performance = stage.performance
    performance.is_recording = True
    for controls in request.frames:
        performance.advance(controls.time, controls)
    notes = [
        keep_walkthrough(stage, scene) if request.as_walkthrough else bake(stage, scene, scene.frame_start)
    ]
    if performance.course:
        notes.append(performance.course.score)
    return notes
