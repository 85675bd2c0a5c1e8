"""Adds SceneProof to Blender, and takes all of it away again."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Any

import bpy

from ..core.discovery import modules_of
from ..operators import export_ops, finding_ops, fix_ops, inspect_ops, validate_ops
from ..panels import details_panel, icons, main_panel, viewport
from ..panels.export_panel import ExportPanel
from ..panels.findings_panel import FindingList, Findings, NotChecked
from ..panels.inspect_panel import Inspect, draw_pass_switch
from ..ui_state import report_page, runner, staleness, store
from . import features, properties
from .classes import register_classes

CLASSES = (
    *properties.CLASSES,
    *validate_ops.CLASSES,
    *finding_ops.CLASSES,
    *fix_ops.CLASSES,
    *export_ops.CLASSES,
    *inspect_ops.CLASSES,
    details_panel.EnlargePictures,
    FindingList,
    # Sub-panels appear in this order.
    *(main_panel.Main, Findings, NotChecked, ExportPanel, Inspect, main_panel.Settings),
)

_undo = ExitStack()


def register() -> None:
    try:
        _register()
    except Exception:
        _undo.close()
        raise


def unregister() -> None:
    _undo.close()


def _register() -> None:
    """Each step notes how it is undone, so that nothing can be forgotten."""
    _undo.callback(
        bpy.utils.unregister_cli_command, bpy.utils.register_cli_command("sceneproof", _run_command)
    )
    register_classes(CLASSES, _undo)
    properties.attach()
    _undo.callback(properties.detach)
    handlers = bpy.app.handlers
    for hook, function in (
        (handlers.load_pre, _forget),
        (handlers.depsgraph_update_post, staleness.on_update),
        (handlers.frame_change_post, staleness.on_frame),
        (handlers.undo_post, staleness.on_undo),
        (handlers.redo_post, staleness.on_undo),
        (bpy.types.VIEW3D_PT_overlay, main_panel.draw_overlay_switch),
        (bpy.types.IMAGE_HT_header, draw_pass_switch),
    ):
        hook.append(function)
        _undo.callback(hook.remove, function)
    for feature in modules_of(features):
        feature.register(_undo)
    _bind_escape()
    viewport.start()
    _undo.callback(viewport.stop)
    _undo.callback(icons.release)
    _undo.callback(_forget)


def _bind_escape() -> None:
    """Cancel's poll lets Esc through when nothing runs. A modal operator would block autosave meanwhile."""
    if config := bpy.context.window_manager.keyconfigs.addon:
        items = config.keymaps.new(name="Window").keymap_items
        _undo.callback(items.remove, items.new("sceneproof.cancel", "ESC", "PRESS"))


@bpy.app.handlers.persistent
def _forget(*_: Any) -> None:
    runner.cancel()
    report_page.stop()
    staleness.stop()
    store.reset()
    viewport.release()


def _run_command(arguments: Sequence[str]) -> int:
    from ..cli.entry import main_in_blender

    return main_in_blender(arguments)
