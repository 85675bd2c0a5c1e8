"""Adds SceneProof to Blender, and takes all of it away again."""

from collections.abc import Callable, Sequence
from contextlib import ExitStack

import bpy
from bpy.app import handlers

from .. import operators, panels
from ..authoring import own_values
from ..authoring.perform.blender import drive_rows
from ..authoring.tuning.blender import study_rows
from ..capture.rna import Dynamic, dynamic
from ..core.discovery import modules_of
from ..operators import calibration_ops, review_ops, tuning_ops
from ..operators.validate_ops import Cancel
from ..panels import icons, main_panel, mirror, perform_panel, swimmer_panel, tuning_panel, viewport
from ..panels.clip_loop import loop
from ..panels.inspect_panel import draw_pass_switch
from ..ui_state import (
    live_swimmers,
    motion_results,
    on_save,
    performing,
    playhead,
    rating_session,
    report_page,
    runner,
    staleness,
    store,
    validation_jobs,
    view_jobs,
    walkthroughs,
)
from ..ui_state.guard import interception
from ..ui_state.main_loop import stop_timer
from . import properties

_FOUND = [
    cls
    # A panel must come after its parent.
    for module in dict.fromkeys((main_panel, *modules_of(panels), *modules_of(operators)))
    for cls in vars(module).values()
    if isinstance(cls, type) and cls.__module__ == module.__name__ and "bl_idname" in vars(cls)
]
CLASSES = (*properties.CLASSES, *_FOUND)
# Before another file is opened, and when the add-on is disabled.
_ON_LEAVING_FILE = (
    *(runner.leave_file, report_page.task.stop, staleness.stop, store.reset, viewport.release),
    *(calibration_ops.stop, playhead.task.stop, motion_results.forget, performing.cancel),
    *(rating_session.leave_file, walkthroughs.forget, view_jobs.hide_unseen),
)

_undo = ExitStack()


def register() -> None:
    """Each step notes how it is undone, so that nothing can be forgotten."""
    try:
        _add_types()
        _add_handlers()
        _add_to_interface()
        _start_services()
    except Exception:
        _undo.close()
        raise


def unregister() -> None:
    _undo.close()


def _add_types() -> None:
    _undo.callback(study_rows.attach())
    _undo.callback(drive_rows.attach())
    for cls in CLASSES:
        bpy.utils.register_class(cls)
        _undo.callback(bpy.utils.unregister_class, cls)
    for owner, definitions in (
        (bpy.types.WindowManager, properties.on_window_manager()),
        (bpy.types.Scene, properties.on_scene()),
    ):
        for name, definition in definitions.items():
            setattr(owner, name, definition)
            _undo.callback(delattr, owner, name)
    _undo.callback(_unset_options)


def _add_handlers() -> None:
    undo_pre, undo_post = (handlers.undo_pre, handlers.redo_pre), (handlers.undo_post, handlers.redo_post)
    # Before any other handler: a tool that is still running shows its values again.
    _handle(own_values.put_back, *undo_post, handlers.load_post, is_first=True)
    _handle(staleness.on_update, handlers.depsgraph_update_post)
    _handle(staleness.on_frame, handlers.frame_change_post)
    _handle(staleness.on_undo, *undo_post)
    _handle(on_save.before_save, handlers.save_pre)
    _handle(on_save.after_save, handlers.save_post)
    _handle(on_save.forget, handlers.load_post)
    _handle(performing.put_back, handlers.save_pre, *undo_pre)
    _handle(drive_rows.follow_renames, handlers.depsgraph_update_post, handlers.load_post, *undo_post)
    _handle(live_swimmers.on_edit, handlers.depsgraph_update_post, *undo_post)
    _handle(rating_session.before_save, handlers.save_pre)
    _handle(rating_session.note_renames, *undo_pre)
    _handle(rating_session.show_again, handlers.save_post, handlers.save_post_fail, *undo_post)
    _handle(_leave_file, handlers.load_pre)
    # An exporter may have been enabled since.
    _handle(interception.follow_preference, handlers.load_post)


def _add_to_interface() -> None:
    _append(bpy.types.VIEW3D_PT_overlay, main_panel.draw_overlay_switch)
    _append(bpy.types.STATUSBAR_HT_header, main_panel.draw_save_status)
    _append(bpy.types.IMAGE_HT_header, draw_pass_switch)
    _append(bpy.types.VIEW3D_MT_add, swimmer_panel.draw_add_entry)
    _append(bpy.types.UI_MT_button_context_menu, tuning_panel.draw_context_entry)
    _append(bpy.types.UI_MT_button_context_menu, perform_panel.draw_context_entry)
    view = bpy.types.SpaceView3D
    for draw, when in (
        (viewport.draw_scene, "POST_VIEW"),
        (mirror.draw, "POST_PIXEL"),
        (viewport.draw_labels, "POST_PIXEL"),
        (tuning_panel.draw_pictures, "POST_PIXEL"),
    ):
        _undo.callback(view.draw_handler_remove, view.draw_handler_add(draw, (), "WINDOW", when), "WINDOW")
    _undo.callback(icons.release)
    _undo.callback(loop.stop)
    # Cancel's poll lets Esc through when nothing runs. A modal operator would block autosave meanwhile.
    if config := bpy.context.window_manager.keyconfigs.addon:
        items = config.keymaps.new(name="Window").keymap_items
        _undo.callback(items.remove, items.new(Cancel.bl_idname, "ESC", "PRESS"))
        items = config.keymaps.new(name="3D View Generic", space_type="VIEW_3D").keymap_items
        for operator, key, modifiers, values in (
            *review_ops.KEYS,
            *tuning_ops.KEYS,
        ):
            item = dynamic(items).new(operator.bl_idname, key, "PRESS", **modifiers)
            _undo.callback(items.remove, item)
            for name, value in values.items():
                setattr(item.properties, name, value)


def _start_services() -> None:
    command = dynamic(bpy.utils).register_cli_command("sceneproof", _run_command)
    _undo.callback(bpy.utils.unregister_cli_command, command)
    _append(validation_jobs.on_validating, on_save.withdraw)
    if not bpy.app.background:
        # Later, so that Blender's own start comes first.
        bpy.app.timers.register(on_save.follow_preference, first_interval=2, persistent=True)
    _undo.callback(stop_timer, on_save.follow_preference)
    _undo.callback(stop_timer, live_swimmers.tick)
    _undo.callback(runner.keep_warm, False)
    _undo.callback(on_save.forget)
    _undo.callback(interception.withdraw)
    interception.follow_preference()
    _undo.callback(_leave_file)


def _handle(function: Callable[..., None], *hooks: Dynamic, is_first: bool = False) -> None:
    for hook in hooks:
        hook.insert(0 if is_first else len(hook), handlers.persistent(function))
        _undo.callback(hook.remove, function)


def _append(owner: Dynamic, function: Callable[..., None]) -> None:
    owner.append(function)
    _undo.callback(owner.remove, function)


def _leave_file(*_: object) -> None:
    # Each runs, even if one before it fails.
    with ExitStack() as steps:
        for step in reversed(_ON_LEAVING_FILE):
            steps.callback(step)


def _unset_options() -> None:
    """The values would outlive their definition, and come back when the add-on is enabled again."""
    for manager in getattr(bpy.data, "window_managers", ()):
        manager.property_unset("sceneproof")
        manager.property_unset("sceneproof_redraw")


def _run_command(arguments: Sequence[str]) -> int:
    from ..cli.entry import main_in_blender

    return main_in_blender(arguments)
