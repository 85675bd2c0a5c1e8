"""Sweeps an object at other frames, where its modifiers move its UVs, its colours or its materials.

Poses hold only shapes, and the picture only what a camera sees. Both looks are made now, by putting back.
"""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from ...capture.motion.deformers import Deformers, follows_simulation, keyframes
from ...capture.properties.put_back import put_back
from ...capture.scene.naming import objects_by_name
from ...core.baseline.layout import Pair
from ...core.baseline.manifest import ApprovedObject
from ...core.baseline.revision import Revision
from ...core.findings import Finding
from ...core.geometry.arrays import spread_over
from ...core.picture.picture_change import PictureChange
from ...core.properties.ledger import PropertyChange, blamed_on
from ...core.properties.scene_properties import block_key
from ...core.scene.rendered_scene import Detail, RenderedObject
from ..checking.check_runner import CheckRunner
from ..checking.reference import PairedReference
from ..checking.revisions import revision_of
from ..checking.stage import stage
from ..explaining.layout_differences import one_for_each_edit
from ..process.job import Event, Progress
from ..process.opened_file import OpenedFile, OpenScene

KEY_FRAMES, OTHER_FRAMES = 4, 4
_PAINTING = {"NODES", "UV_WARP", "UV_PROJECT", "DATA_TRANSFER", "NORMAL_EDIT"}


@stage(Revision, last=True, before=PictureChange)
def compare_later_looks(side: OpenScene, reference: PairedReference, runner: CheckRunner) -> Iterator[Event]:
    if not (runner.checks(Revision, "color") and (suspects := _suspects(side, reference))):
        return
    file, present, found = side.file, side.file.blender_scene.frame_current, []
    file.reopen()
    keys = sorted(set(keyframes(file.blender_scene)).intersection(file.frames) - {present})
    frames = [keys[index] for index in spread_over(len(keys), KEY_FRAMES)]
    frames += [file.frames[index] for index in spread_over(len(file.frames), OTHER_FRAMES + 1)]
    for frame in dict.fromkeys(frame for frame in frames if frame != present):
        yield Progress(f"Sweeping frame {frame}")
        file.go_to_frame(frame)
        for name, changes in list(suspects.items()):
            if finding := _change_at(frame, name, changes, side, runner):
                found.append(finding)
                del suspects[name]
    file.go_to_frame(present)
    yield from one_for_each_edit(found)


def _suspects(side: OpenScene, reference: PairedReference) -> dict[str, list[PropertyChange]]:
    """By object, the changes that the approved frame could not judge."""
    open_, found = {change for change in reference.ledger.unexplained if not change.is_bulk}, {}
    objects, deformers = objects_by_name() if open_ else {}, Deformers()
    for rendered in (pair.obj for pair in reference.layouts[0].pairs if open_ and pair.approved.look):
        obj = objects[rendered.name]
        if any(modifier.type in _PAINTING and modifier.show_render for modifier in obj.modifiers):
            worn = {block_key("materials", m.name) for part in rendered.parts for m in part.used_materials}
            changes = [
                change
                for change in reference.ledger.reaching(rendered.name)
                if change in open_ and change.block not in worn
            ]
            if changes and deformers.may_deform(obj) and not follows_simulation(obj):
                found[rendered.name] = changes
    return found


def _change_at(
    frame: int, name: str, changes: Sequence[PropertyChange], side: OpenScene, runner: CheckRunner
) -> Finding | None:
    file = side.file
    if not (now := _read(file, name, frame)):
        return None
    with put_back(changes):
        if not (then := _read(file, name, frame)) or _paint_of(then) == _paint_of(now):
            return None
        approved = file.renderer.capture(then)
    pair = Pair(name, ApprovedObject.of(then), now)
    revision = revision_of(file.renderer, approved, [pair], side.scene.units, runner.illustrates)
    if not (finding := next(runner.findings(replace(revision, is_traced=True), "color"), None)):
        return None

    def shows(change: PropertyChange) -> bool:
        today = _paint_of(_read(file, name, frame))
        with put_back([change]):
            return _paint_of(_read(file, name, frame)) != today

    message = f"At frame {frame}: {finding.message[0].lower()}{finding.message[1:]}"
    return blamed_on(replace(finding, message=message, frame=frame), [*filter(shows, changes)] or changes)


def _read(file: OpenedFile, name: str, frame: int) -> RenderedObject | None:
    shown = (obj for obj in file.read(Detail.LOOKS | Detail.UVS, only={name}).objects if obj.name == name)
    return next((replace(obj, frame=frame) for obj in shown), None)


def _paint_of(obj: RenderedObject | None) -> object:
    return obj and [(part.mesh.digest, [m.digest for m in part.used_materials]) for part in obj.parts]
