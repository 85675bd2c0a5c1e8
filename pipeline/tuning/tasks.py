"""A study's work inside the child Blender."""

import json
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import bpy

from ...authoring.tuning.space import Parameter
from ...authoring.tuning.study import Study
from ...capture import study_rows
from ...capture.dolphin import add_dolphin
from ...capture.loading import close_file, last_line
from ...capture.previews import preview_of
from ...capture.snapshot import take_snapshot
from ...capture.swimmers import catch_up, swim_live, swimmers_in
from ...capture.tunables import resolve, set_values
from ...core.errors import SceneProofError
from ...core.files import write_atomically
from ...core.findings import FileReport, FileStatus
from ...core.records import from_plain
from ..job import Event, Job, Progress, Source
from ..opened import OpenedFile
from ..tasks import Answer
from .locks import locked
from .orders import ORDER_FILE, Applying, Making, Order, Range, Reading, SceneRead, Verdict
from .screening import Screen

_IDLE_SECONDS = 0.03


def read_scene(job: Job, source: Source, scratch: Path, request: Reading) -> Iterator[Event]:
    detach = study_rows.attach()
    try:
        scene = OpenedFile(job, source, scratch).blender_scene
        by_path = {parameter.path: parameter for parameter in study_rows.parameters_of(scene)}
    finally:
        detach()
    for added in (parameter for named in request.ranges for parameter in _parameters(named)):
        others = (parameter.name for path, parameter in by_path.items() if path != added.path)
        by_path[added.path] = replace(added, name=study_rows.unused(added.name, others))
    if not by_path:
        raise SceneProofError(
            "it has no study. In Blender, right-click a property and choose Add to Study, "
            "or name one with --parameter"
        )
    parameters = locked(list(by_path.values()), request.locks)
    Study(parameters).check()
    take_snapshot(request.copy_folder)
    unseen = []
    free = [parameter for parameter in parameters if not parameter.is_locked]
    # Not the scene's own values: a strength of 0 there would hide every other parameter of its modifier.
    usual = {p.name: p.value if p.is_locked else p.min + 0.6 * (p.max - p.min) for p in parameters}
    set_values(scene, parameters, usual)
    reference = preview_of(scene, scratch)
    for done, parameter in enumerate(free):
        yield Progress(f"Trying {parameter.name}", done, len(free))
        for end in (parameter.min, parameter.max):
            set_values(scene, parameters, usual | {parameter.name: end})
            if preview_of(scene, scratch) != reference:
                break
        else:
            unseen.append(parameter.name)
    yield Answer.of(SceneRead(scene.name, parameters, tuple(unseen)))
    yield FileReport(str(source.path), FileStatus.PASSED)


def make_candidates(job: Job, source: Source, scratch: Path, request: Making) -> Iterator[Event]:
    """It waits for orders until it is stopped."""
    opened = OpenedFile(job, source, scratch)
    scene, inbox = opened.blender_scene, request.inbox / ORDER_FILE
    catch_up(scene)
    screen = Screen(opened)
    yield Answer.of(Verdict(None))
    while request.inbox.exists():
        if not inbox.exists():
            time.sleep(_IDLE_SECONDS)
            continue
        order = from_plain(Order, json.loads(inbox.read_bytes()))
        inbox.unlink()
        set_values(scene, request.parameters, order.values)
        if not (fault := screen.fault()) and request.previews:
            write_atomically(request.previews / f"{order.candidate}.glb", preview_of(scene, scratch))
        yield Answer.of(Verdict(order.candidate, fault))
    yield FileReport(str(source.path), FileStatus.PASSED)


def apply_best(job: Job, source: Source, scratch: Path, request: Applying) -> Iterator[Event]:
    """Its verdict's `candidate` is the place, among the contenders, of the one that was written."""
    if request.study.scene:
        verdict = _set_first_sound(OpenedFile(job, source, scratch), request)
    else:
        scene = OpenedFile(job, source, scratch).blender_scene if request.has_scene else _new_pool()
        if not (rigs := swimmers_in(scene)):
            raise SceneProofError("it has no swimmer to tune; add one with Add > Swimmer")
        for rig in rigs:
            for name, value in request.contenders[0].items():
                rig[name] = value
            swim_live(rig, scene)
        verdict = Verdict(0)
    bpy.context.preferences.filepaths.file_preview_type = "NONE"
    try:
        bpy.ops.wm.save_as_mainfile(filepath=str(request.output), copy=True, relative_remap=True)
    except RuntimeError as error:
        raise SceneProofError(
            f"{request.output} cannot be written: {last_line(error, request.output)}"
        ) from error
    yield Answer.of(verdict)
    yield FileReport(str(source.path), FileStatus.PASSED)


def _parameters(named: Range) -> Iterator[Parameter]:
    for tunable in resolve(named.path).channels():
        parameter = tunable.as_parameter()
        if named.numbers:
            low, high, step = (*named.numbers, 0.0)[:3]
            parameter = replace(parameter, min=low, max=high, step=step)
        yield tunable.fitted(parameter)


def _set_first_sound(opened: OpenedFile, request: Applying) -> Verdict:
    screen, faults = Screen(opened), []
    for place, values in enumerate(request.contenders):
        set_values(opened.blender_scene, request.study.parameters, values)
        faults.append(screen.fault())
        if not faults[-1]:
            return Verdict(place, faults[0])
    raise SceneProofError(f"the best candidates are all broken in this scene. {faults[0]}")


def _new_pool() -> Any:
    close_file()
    add_dolphin(bpy.context)
    return bpy.context.scene
