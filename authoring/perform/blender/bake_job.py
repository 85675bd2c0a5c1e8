"""In the worker: keys a flight or a take as a performance says, and saves a copy."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import bpy

from ....core.errors import SceneProofError
from ....core.findings import FileReport, FileStatus
from ....pipeline.process.edited_scene import check_replaceable, edited_scene
from ....pipeline.process.job import Event, Source
from ...tuning.blender.tunables import resolve
from ..bake_request import BakeJob
from ..take import Drive, Signal
from . import drive_rows
from .course_objects import course_flyer
from .flight_scene import FlightOptions, FlightScene
from .keyframes import bake, keep_walkthrough
from .take_keys import key_take
from .take_scene import TakeScene


def bake_copy(job: BakeJob, source: Source, scratch: Path) -> Iterator[Event]:
    with edited_scene(job, source, scratch, job.output) as scene:
        check_replaceable(job.output, job.overwrite)
        playhead = scene.frame_current, scene.frame_subframe
        notes = _perform(scene, job)
        scene.frame_set(playhead[0], subframe=playhead[1])
    yield FileReport(str(source.path), FileStatus.PASSED, notes=tuple(notes))


def _perform(scene: bpy.types.Scene, job: BakeJob) -> list[str]:
    scene.frame_set(scene.frame_start)
    drives = [each for drive in job.drives for each in _by_channel(drive)] or _stored_drives(scene)
    is_flown = job.must_fly or not drives
    # A scene's own list may hold more than this recording can play.
    usable = [d for d in drives if (job.has_audio if d.signal is Signal.LOUDNESS else job.has_video)]
    if is_flown and not job.has_video:
        raise SceneProofError("a flight needs --video. To animate by voice alone, use --drive loudness")
    if len(usable) < len(drives) and (job.drives or not (usable or is_flown)):
        raise SceneProofError("loudness needs --audio, and the other signals need --video")
    shown = TakeScene(scene, usable)
    notes = _fly(scene, job) if is_flown else []
    if usable:
        shown.take.is_recording = True
        for controls in job.frames:
            shown.take.advance(controls.time, controls)
        said, faults = key_take(shown, scene, scene.frame_start)
        if not said and not is_flown:
            raise SceneProofError("; ".join(faults))
        notes += filter(None, (said, *faults))
    return notes


def _by_channel(drive: Drive) -> list[Drive]:
    return [replace(drive, path=channel.full_path) for channel in resolve(drive.path).channels()]


def _stored_drives(scene: bpy.types.Scene) -> list[Drive]:
    detach = drive_rows.attach()
    try:
        return drive_rows.drives_of(scene)
    finally:
        detach()


def _fly(scene: bpy.types.Scene, job: BakeJob) -> list[str]:
    flyer = job.flyer or getattr(course_flyer(scene), "name", None)
    if flyer is None:
        raise SceneProofError("name the object or camera to fly with --object, or a property with --drive")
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
