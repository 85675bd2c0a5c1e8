"""In the worker: flies an object through a scene as a performance says, and saves a copy."""

from collections.abc import Iterator
from pathlib import Path

import bpy

from ...capture.performing.casting import course_flyer
from ...capture.performing.keeping import bake, keep_walkthrough
from ...capture.performing.stage import FlightOptions, Stage
from ...core.errors import SceneProofError
from ...core.findings import FileReport, FileStatus
from ..job import Event, Job, Source
from ..opened import OpenedFile
from .command import BakeRequest


def bake_copy(job: Job, source: Source, scratch: Path, request: BakeRequest) -> Iterator[Event]:
    scene = OpenedFile(job, source, scratch).blender_scene
    flyer = request.flyer or getattr(course_flyer(scene), "name", None)
    if flyer is None:
        raise SceneProofError("name the object or camera to fly with --object")
    scene.frame_set(scene.frame_start)
    options = FlightOptions(flyer, request.mode, request.speed, request.clearance)
    stage = Stage(scene, bpy.context.evaluated_depsgraph_get(), options)
    performance = stage.performance
    performance.is_recording = True
    for controls in request.frames:
        performance.advance(controls.time, controls)
    notes = [
        keep_walkthrough(stage, scene) if request.as_walkthrough else bake(stage, scene, scene.frame_start)
    ]
    if performance.course:
        notes.append(performance.course.score)
    _save_copy(request.output)
    yield FileReport(str(source.path), FileStatus.PASSED, notes=tuple(notes))


def _save_copy(path: Path) -> None:
    bpy.context.preferences.filepaths.file_preview_type = "NONE"
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(path), copy=True, relative_remap=True)
    except (RuntimeError, OSError) as error:
        reason = " ".join(str(error).removeprefix("Error: ").split())
        raise SceneProofError(f"the copy {path} cannot be written: {reason}") from error
