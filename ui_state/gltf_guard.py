"""Stops Blender's own glTF export on errors, for those who ask for that in the preferences."""

import functools
from collections.abc import Callable

import bpy
from bpy.types import Context

from ..capture.rna import Dynamic, dynamic
from ..core.errors import SceneProofError, describe
from ..core.findings import FileReport, FileStatus, Severity
from ..pipeline.verb_jobs import ValidateJob
from . import choices, export_jobs, runner, staleness, validation_jobs
from .store import as_sentence, say, state

MAX_NAMED = 3


def callback() -> Callable[[dict[str, Dynamic]], None] | None:
    """The exporter asks for this while the user's frame is still current, and calls it at frame 0."""
    preferences = choices.preferences()
    if not (preferences and preferences.guard_gltf):
        return None
    return functools.partial(_guard, bpy.context.scene.frame_current)


def _guard(frame: int, settings: dict[str, Dynamic]) -> None:
    context = bpy.context
    export_frame = context.scene.frame_current
    context.scene.frame_set(frame)
    try:
        reason, details = _objection(context, settings)
    except Exception as error:
        cause = str(error) if isinstance(error, SceneProofError) else describe(error)
        reason, details = f"could not run: {cause}", []
    if not reason:
        context.scene.frame_set(export_frame)
        return
    # The exporter does not tidy up after an exception: not the frame, nor its cursor, nor its log.
    if context.window:
        context.window.cursor_set("DEFAULT")
    if flush := getattr(settings.get("log"), "flush", None):
        flush()
    message = as_sentence(f"The glTF export was stopped, and nothing was written. Validation {reason}")
    say(message, is_problem=True)
    raise SceneProofError("\n".join(["", message, *details, "See the SceneProof tab in the 3D view."]))


def _objection(context: Context, settings: dict[str, Dynamic]) -> tuple[str, list[str]]:
    """Why the export must stop, if it must, and the first errors."""
    reports: list[FileReport] = []
    runner.wait()
    names = _exported_names(context, settings)
    validation_jobs.validate(context, ValidateJob(objects=names, excuse_known=False), then=reports.append)
    runner.wait()
    # The exporter touches objects, which would look like edits to those that were not read yet.
    while not staleness.settle(dynamic(context.view_layer)):
        pass
    if not reports or not state.results:
        raise SceneProofError(state.message)
    if reports[0].status is FileStatus.PASSED:
        return "", []
    errors = [entry.finding for entry in state.results.entries if entry.finding.severity is Severity.ERROR]
    lines = [f"{found.object or 'The scene'}: {found.message}" for found in errors[:MAX_NAMED]]
    return export_jobs.why_stopped(reports[0]), lines


def _exported_names(context: Context, settings: dict[str, Dynamic]) -> tuple[str, ...] | None:
    """None for the whole scene."""
    everything = set(context.scene.objects)
    objects = set(everything)
    if name := settings.get("gltf_collection"):
        collection = dynamic(bpy.data).collections.get((name, None))
        objects = set(collection.all_objects) if collection else set()
        if not objects <= everything:
            raise SceneProofError(f"the collection '{name}' is not in the open scene")
    elif settings.get("gltf_active_collection"):
        is_nested = settings.get("gltf_active_collection_with_nested")
        objects &= set(context.collection.all_objects if is_nested else context.collection.objects)
    if settings.get("gltf_selected"):
        objects = {obj for obj in objects if obj.select_get()}
    if settings.get("gltf_visible"):
        objects = {obj for obj in objects if obj.visible_get()}
    return None if objects == everything else choices.names_of(list(objects))
