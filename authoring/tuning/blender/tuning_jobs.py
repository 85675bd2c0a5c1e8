"""A study's work inside the child Blender."""

import contextlib
import json
import time
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

import bpy

from ....capture.files.loading import close_file
from ....capture.files.lost_files import file_places, find_lost_files, lost_files
from ....capture.files.saved_copies import edited_copy, save_copy
from ....capture.files.snapshot import take_snapshot
from ....capture.rna import dynamic
from ....core.errors import SceneProofError
from ....core.findings import FileReport, FileStatus
from ....core.io.records import from_plain
from ....core.io.safe_writes import write_atomically
from ....core.wording import listed
from ....pipeline.process.job import Event, Job, Source
from ....pipeline.process.opened_file import OpenedFile
from ...swimmer.dolphin_object import add_dolphin
from ...swimmer.swimmer_rig import catch_up, swim_live, swimmers_in
from ..parameter_space import Parameter, locked
from ..study import Study
from ..tuning_requests import (
    BEST,
    ORDER_FILE,
    Applied,
    ApplyJob,
    CandidateOrder,
    CandidatesJob,
    CandidateVerdict,
    Range,
    ReadStudyJob,
    ReadyForOrders,
    SceneRead,
)
from . import study_rows
from .candidate_glb import preview_of
from .candidate_renders import SOLID, jpeg_of
from .parameter_trials import ParameterTrials
from .screening import CandidateScreen
from .tunables import resolve, set_values

_IDLE_SECONDS = 0.03


def read_scene(job: ReadStudyJob, source: Source, scratch: Path) -> Iterator[Event]:
    detach = study_rows.attach()
    try:
        scene = OpenedFile(job, source, scratch).blender_scene
        by_path = {parameter.path: parameter for parameter in study_rows.parameters_of(scene)}
    finally:
        detach()
    for added in (parameter for named in job.ranges for parameter in _parameters(named)):
        others = (parameter.name for path, parameter in by_path.items() if path != added.path)
        by_path[added.path] = replace(added, name=study_rows.unused(added.name, others))
    if not by_path:
        raise SceneProofError(
            "it has no study. In Blender, right-click a property and choose Add to Study, "
            "or name one with --parameter"
        )
    parameters = locked(list(by_path.values()), job.locks)
    Study(parameters).check()
    take_snapshot(job.copy_folder)
    yield SceneRead(scene.name, parameters)
    yield FileReport(str(source.path), FileStatus.PASSED)


def make_candidates(job: CandidatesJob, source: Source, scratch: Path) -> Iterator[Event]:
    """It waits for orders until it is stopped."""
    # The sidebar has only just made its copy.
    opened = (_open_copy if job.for_page else OpenedFile)(job, source, scratch)
    places, inbox = file_places(), job.inbox / ORDER_FILE

    def reopen() -> None:
        """Checking switches the compositor off, and trying values leaves its traces in simulations."""
        opened.reopen()
        find_lost_files(places)
        catch_up(opened.blender_scene)

    catch_up(opened.blender_scene)
    if not (display := job.display):
        trials = ParameterTrials(opened, job.parameters)
        steps = trials.for_page() if job.for_page else trials.for_viewport(job.pose, job.needs_pictures)
        display = yield from steps
        reopen()
    screen = CandidateScreen(opened, job)
    yield ReadyForOrders(display)
    while job.inbox.exists():
        if not inbox.exists():
            time.sleep(_IDLE_SECONDS)
            continue
        order = from_plain(CandidateOrder, json.loads(inbox.read_bytes()))
        inbox.unlink()
        set_values(opened.blender_scene, job.parameters, order.values)
        if not (fault := screen.fault()) and order.candidate != BEST:
            stem = job.previews / str(order.candidate)
            if job.for_page:
                write_atomically(stem.with_suffix(".glb"), preview_of(opened.blender_scene, scratch))
            if display.only_rendered or job.needs_pictures:
                reopen()
                set_values(opened.blender_scene, job.parameters, order.values)
                engine = None if display.only_rendered else SOLID
                write_atomically(stem.with_suffix(".jpg"), jpeg_of(opened, display, engine))
        yield CandidateVerdict(order.candidate, fault)
    yield FileReport(str(source.path), FileStatus.PASSED)


def apply_best(job: ApplyJob, source: Source, scratch: Path) -> Iterator[Event]:
    applied = Applied(0, job.contenders[0])
    if not job.has_scene:
        close_file()
        add_dolphin(bpy.context)
        _set_swimmers(dynamic(bpy.context.scene), applied.values)
        save_copy(job.output)
    else:
        parameters = _parameters_to_write(job, scratch)
        opened = OpenedFile(job, source, scratch)
        if job.study.scene:
            if job.scene is None and job.study.scene.name in opened.scene_names:
                opened.for_job(replace(job, scene=job.study.scene.name), is_fresh=True)
            if source.path.absolute() == job.scene_copy and (lost := lost_files()):
                raise SceneProofError(f"it does not find {listed(lost, 3)}; name the scene with --scene")
            applied = _first_sound(job, opened, parameters)
        name = opened.scene_name
        with edited_copy(source.path, job.output, scratch, job.allow_scripts):
            if job.study.scene:
                set_values(bpy.data.scenes[name], parameters, applied.values)
            else:
                _set_swimmers(bpy.data.scenes[name], applied.values)
    yield applied
    yield FileReport(str(source.path), FileStatus.PASSED)


def _parameters(named: Range) -> Iterator[Parameter]:
    for tunable in resolve(named.path).channels():
        parameter = tunable.as_parameter()
        if named.numbers:
            low, high, step = (*named.numbers, 0.0)[:3]
            parameter = replace(parameter, min=low, max=high, step=step)
        yield tunable.fitted(parameter)


def _open_copy(job: Job, source: Source, scratch: Path) -> OpenedFile:
    """Its paths are relative to where the study was made. The artist's file knows where they lead."""
    opened = OpenedFile(job, source, scratch)
    if lost_files() and source.path.is_file():
        with contextlib.suppress(SceneProofError):
            OpenedFile(replace(job, scene=None), Source(source.path), scratch)
        places = file_places()
        opened = OpenedFile(job, source, scratch)
        find_lost_files(places)
    return opened


def _parameters_to_write(job: ApplyJob, scratch: Path) -> Sequence[Parameter]:
    """One that was locked as it stood is not tuned, and the artist may have changed it since."""
    parameters = job.study.parameters
    if not any(p.is_locked for p in parameters) or not job.scene_copy.is_file():
        return parameters
    OpenedFile(job, Source(job.scene_copy), scratch)
    return [p for p in parameters if not p.is_locked or p.value != resolve(p.path).value]


def _first_sound(job: ApplyJob, opened: OpenedFile, parameters: Sequence[Parameter]) -> Applied:
    try:
        for parameter in parameters:
            resolve(parameter.path).check_free()
    except SceneProofError as error:
        raise SceneProofError(f"{error}; undo that edit, or name an earlier version with --scene") from None
    screen, faults = CandidateScreen(opened, job), []
    for place, values in enumerate(job.contenders):
        set_values(opened.blender_scene, parameters, values)
        faults.append(screen.fault())
        if not faults[-1]:
            return Applied(place, {p.name: values[p.name] for p in parameters}, faults[0])
    raise SceneProofError(f"the best candidates are all broken in this scene. {faults[0]}")


def _set_swimmers(scene: bpy.types.Scene, values: dict[str, float]) -> None:
    if not (rigs := swimmers_in(scene)):
        raise SceneProofError("it has no swimmer to tune; add one with Add > Swimmer")
    for rig in rigs:
        for name, value in values.items():
            rig[name] = value
        swim_live(rig, scene)
