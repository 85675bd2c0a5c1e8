"""Catches the buttons of a collection's OBJ, USD, STL, PLY or Alembic exporter.

Buttons and exporters are written in C, and nothing can stop them. But each evaluates its collection before it
writes. That is the moment to copy the old files, which are put back as soon as the button has done its work.
The export is then made again, behind the guard.
"""

import shutil
import threading
from pathlib import Path

import bpy
from bpy.types import Depsgraph, Scene

from ...core.lazy_dataclass import dataclass
from .. import staleness
from ..main_loop import is_rendering, start_timer
from ..store import discard, explain, say, scratch_folder
from . import collection_exports
from .collection_exports import CollectionExporter, exporters_under

_SIDECARS = (".mtl",)


@dataclass(frozen=True)
class _OldFiles:
    folder: Path
    times: dict[Path, int]


_kept: dict[CollectionExporter, _OldFiles] = {}


def on_evaluation(scene: Scene, depsgraph: Depsgraph) -> None:
    if threading.current_thread() is not threading.main_thread() or bpy.app.background:
        return
    layer = depsgraph.view_layer
    if collection_exports.is_exporting or depsgraph == layer.depsgraph or is_rendering():
        return
    evaluated = {obj.original for obj in depsgraph.objects}
    for each in exporters_under(layer.layer_collection):
        is_native = each.settings and each.settings.bl_rna.identifier.startswith("WM_OT_")
        if is_native and each not in _kept and not evaluated.isdisjoint(each.collection.all_objects):
            old = _kept[each] = _OldFiles(scratch_folder(), _own_files(each))
            for path in old.times:
                shutil.copy2(path, old.folder)
            start_timer(_export_again)


def forget() -> None:
    while _kept:
        discard(_kept.popitem()[1].folder)


def _own_files(exporter: CollectionExporter) -> dict[Path, int]:
    suffixes = (exporter.path.suffix, *_SIDECARS * (exporter.path.suffix == ".obj"))
    return {path: time for path, time in exporter.files().items() if path.suffix in suffixes}


def _export_again() -> None:
    try:
        undone = [each for each, old in _kept.items() if _put_back(each, old)]
        forget()
        if undone and (window := staleness.window_showing(bpy.context.scene.session_uid)):
            with bpy.context.temp_override(window=window):
                lines, is_complete = collection_exports.export(bpy.context, undone)
                if not is_complete:
                    _pop_up(lines)
    except Exception as error:
        forget()
        say(explain(error), is_problem=True)


def _put_back(exporter: CollectionExporter, old: _OldFiles) -> bool:
    """Whether it had been exported."""
    changed = [path for path, time in _own_files(exporter).items() if old.times.get(path) != time]
    for path in changed:
        if path in old.times:
            shutil.copy2(old.folder / path.name, path)
        else:
            path.unlink()
    return bool(changed)


def _pop_up(lines: list[str]) -> None:
    """Blender has just said that it exported."""

    def draw(menu: bpy.types.Menu, context: bpy.types.Context) -> None:
        for line in lines:
            menu.layout.label(text=line, translate=False)

    bpy.context.window_manager.popup_menu(draw, title="SceneProof took the export back", icon="ERROR")
