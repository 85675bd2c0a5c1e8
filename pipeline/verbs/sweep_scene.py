"""Sweeps a scene to be looked at or handed on: the sidebar's scene sweep, and the capture command."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...capture.render.scene_sweep import scene_sweep
from ...capture.scene.viewpoints import viewpoints_of
from ...core.errors import SceneProofError
from ...core.findings import FileReport, FileStatus
from ...core.frames.capture_writer import CaptureWriter
from ...core.geometry.arrays import bounds
from ...core.scene.rendered_scene import Detail, Scene
from ...core.views.inspection_data import SweepSheets, sheets_of_shots
from ...core.views.orbit import orbit
from ...core.views.room_viewpoints import automatic_viewpoints
from ...core.views.shots import Shot, Viewpoint
from ...core.views.walkthrough import free_name
from ...core.wording import count, did_you_mean
from ..process.job import Event, Job, Progress, Source
from ..process.opened_file import OpenedFile
from ..verb_jobs import CaptureJob, SceneSweepJob

AUTOMATIC = "Automatic"
_SHEET_SIZE, _SHEET_SAMPLES = 480, 8
_VIEWS_AROUND = 6
_DARK = "No light reaches these views, so the lit pictures are black."


def render_scene_sweep(job: SceneSweepJob, source: Source, scratch: Path) -> Iterator[Event]:
    opened, scene = yield from _open(job, source, scratch)
    sources = viewpoints_of(opened.blender_scene, job.walkthroughs, size=_SHEET_SIZE)
    if job.automatic_views or not sources:
        yield Progress("Placing viewpoints")
        sources |= _automatic(scene, sources, _SHEET_SIZE)
    engine, done, total = job.engine or "cycles", 0, sum(map(len, sources.values()))
    is_dark = True
    with scene_sweep(opened.blender_scene, scene.objects, scratch, engine, shadows=True) as sweep:
        for name, viewpoints in sources.items():
            shots: list[Shot] = []
            for viewpoint in viewpoints:
                yield Progress(f"Sweeping from {name}", done + len(shots), total)
                shots.append(sweep.shoot(viewpoint, _SHEET_SAMPLES))
            done, is_dark = done + len(shots), is_dark and all(map(_is_dark, shots))
            yield SweepSheets(name, engine, sheets_of_shots(shots))
    yield FileReport(str(source.path), FileStatus.PASSED, notes=(_DARK,) if is_dark else ())


def write_capture(job: CaptureJob, source: Source, scratch: Path) -> Iterator[Event]:
    opened, scene = yield from _open(job, source, scratch)
    sources = viewpoints_of(opened.blender_scene, job.walkthroughs, size=job.size)
    for name in (name for name in job.cameras if name not in sources):
        raise SceneProofError(f"it has no camera, walkthrough or path '{name}'.{did_you_mean(name, sources)}")
    viewpoints = [viewpoint for name in dict.fromkeys(job.cameras or sources) for viewpoint in sources[name]]
    viewpoints += _around(scene, job.objects, job.orbit, job.size)
    if not viewpoints:
        yield Progress("Placing viewpoints")
        viewpoints = _automatic(scene, {}, job.size)[AUTOMATIC]
    matrices = {scene.frame: {obj.name: obj.matrix for obj in scene.objects}}
    for frame in sorted({v.frame for v in viewpoints if v.frame is not None} - {scene.frame}):
        opened.go_to_frame(frame)
        matrices[frame] = {obj.name: obj.matrix for obj in opened.read().objects}
    opened.go_to_frame(scene.frame)
    is_dark = True
    with scene_sweep(opened.blender_scene, scene.objects, scratch, job.engine or "cycles", True) as sweep:
        writer = CaptureWriter(job.output, matrices[scene.frame], scene.units.metres_per_unit)
        for done, viewpoint in enumerate(viewpoints):
            yield Progress(f"Capturing from {viewpoint.source}", done, len(viewpoints))
            standing = matrices[scene.frame if viewpoint.frame is None else viewpoint.frame]
            shot = sweep.shoot(viewpoint, job.samples)
            writer.add(f"{viewpoint.source} {done + 1}", shot, standing)
            is_dark &= _is_dark(shot)
        writer.finish()
    note = f"Wrote {count(len(viewpoints), 'frame')} into {job.output}."
    yield FileReport(str(source.path), FileStatus.PASSED, notes=(note, _DARK) if is_dark else (note,))


def _is_dark(shot: Shot) -> bool:
    return shot.lit is None or not shot.lit.any()


def _open(job: Job, source: Source, scratch: Path) -> Generator[Progress, None, tuple[OpenedFile, Scene]]:
    opened = OpenedFile(job, source, scratch)
    yield Progress("Reading the scene")
    if not (scene := opened.read(Detail.EDGES)).objects:
        raise SceneProofError("the scene shows nothing")
    return opened, scene


def _automatic(scene: Scene, sources: dict[str, list[Viewpoint]], size: int) -> dict[str, list[Viewpoint]]:
    """Rooms are entered. What stands in the open is only circled if nothing else looks at it."""
    placed = automatic_viewpoints(scene, [v for seen in sources.values() for v in seen], size=size)
    placed += [] if sources else _around(scene, None, _VIEWS_AROUND, size)
    name = free_name(AUTOMATIC, sources)
    return {name: [replace(viewpoint, source=name) for viewpoint in placed]} if placed else {}


def _around(scene: Scene, names: tuple[str, ...] | None, amount: int, size: int) -> list[Viewpoint]:
    boxes = {obj.name: obj.world_box for obj in scene.objects}
    for name in (name for name in names or () if name not in boxes):
        raise SceneProofError(f"it shows no object named '{name}'.{did_you_mean(name, boxes)}")
    return orbit(bounds(np.concatenate([boxes[name] for name in names or boxes])), amount, size)
