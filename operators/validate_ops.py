"""The buttons that validate, approve and cancel."""

from pathlib import Path
from typing import Any

import bpy

from ..core.wording import count
from ..ui_state import choices, on_save, runner, validation_jobs
from ..ui_state.rows import family_label
from ..ui_state.store import options, relist, reset, say, state
from .base import Button, JobButton


class Validate(JobButton, bpy.types.Operator):
    """Find what looks wrong, with unsaved changes included. It runs in the background and changes nothing"""

    bl_idname, bl_label = "sceneproof.validate", "Validate Scene"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        if (off := choices.switched_off()) and all(
            check.family in off for check in choices.validating_checks()
        ):
            return "Every family of checks is switched off under Inspect"
        return super().why_disabled(context) or choices.why_scope_is_empty(context)

    def act(self, context: Any) -> None:
        validation_jobs.judge(context, validation_jobs.chosen_job(context))


class ValidateChanged(JobButton, bpy.types.Operator):
    """Validate only the objects that changed since the last time"""

    bl_idname, bl_label = "sceneproof.validate_changed", "Validate Changed Objects"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        has_changes = state.changed and state.is_about(context.scene)
        return super().why_disabled(context) or ("" if has_changes else "No object has changed")

    def act(self, context: Any) -> None:
        say("")
        validation_jobs.judge_again(context, state.changed)


class RunFamily(JobButton, bpy.types.Operator):
    """Run one family of checks"""

    bl_idname, bl_label = "sceneproof.run_family", "Run"
    bl_options = {"INTERNAL"}

    family: bpy.props.StringProperty(name="Family", description="Such as mesh or color")  # type: ignore[valid-type]

    @classmethod
    def description(cls, context: Any, properties: Any) -> str:
        checks = [check.described() for check in choices.checks() if check.family == properties.family]
        lines = [f"• {check.summary.removesuffix('.')}" for check in checks]
        return "\n".join([f"Run only the {family_label(properties.family)} checks, now", *lines])

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return super().why_disabled(context) or choices.why_scope_is_empty(context)

    def act(self, context: Any) -> None:
        validation_jobs.judge(context, validation_jobs.chosen_job(context, (self.family,)), merge=True)


class Approve(JobButton, bpy.types.Operator):
    """Store how the objects look now, so that validation can tell what changes. The .blend is not changed"""

    bl_idname, bl_label = "sceneproof.approve", "Approve Baseline"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        if not choices.baseline_folder(context.scene):
            return "The baseline is kept beside the file. Save the file, or choose a folder under Settings"
        if not (reason := choices.why_scope_is_empty(context)) and _approvable(context) == []:
            reason = "None of these objects shows in a render"
        return super().why_disabled(context) or reason

    def invoke(self, context: Any, event: Any) -> Any:
        has_baseline, elsewhere = choices.has_baseline(context.scene), _folder_elsewhere(context.scene)
        if not (has_baseline or elsewhere):
            return self.execute(context)
        message = "Today's look becomes the baseline, faults included."
        objects = _approvable(context)
        what = "the whole scene" if objects is None else count(len(objects), "object")
        return context.window_manager.invoke_confirm(
            self,
            event,
            title=f"Replace the approved look of {what}?" if has_baseline else f"Approve {what}?",
            message=f"{message} It is written to {elsewhere}" if elsewhere else message,
            confirm_text="Approve",
        )

    def act(self, context: Any) -> None:
        objects = _approvable(context)
        validation_jobs.approve(context, None if objects is None else choices.names_of(objects))


class Cancel(Button, bpy.types.Operator):
    """Stop the job. The findings so far stay, and so does the old baseline"""

    bl_idname, bl_label = "sceneproof.cancel", "Cancel"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return "" if runner.running else "Nothing is running"

    def invoke(self, context: Any, event: Any) -> set[str]:
        # Nobody is waiting for a validation on save, so this Esc is meant for something else.
        if event.type == "ESC" and on_save.is_validating:
            return {"PASS_THROUGH"}
        return self.execute(context)

    def act(self, context: Any) -> None:
        title = runner.running.title if runner.running else ""
        runner.cancel()
        say(f"{title} was cancelled")


class Clear(JobButton, bpy.types.Operator):
    """Forget the findings, and remove their highlights from the viewport"""

    bl_idname, bl_label = "sceneproof.clear", "Clear Findings"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return super().why_disabled(context) or ("" if state.results else "There are no findings")

    def act(self, context: Any) -> None:
        exhibits = state.sweeps, state.cloud
        reset()
        state.sweeps, state.cloud = exhibits
        options().search = ""
        relist()


def _folder_elsewhere(scene: Any) -> Path | None:
    """The baseline's folder is saved with the scene, so a stranger may have chosen it."""
    folder, file = choices.baseline_folder(scene), choices.saved_path()
    if folder and file and not folder.resolve().is_relative_to(file.parent.resolve()):
        return folder.resolve()
    return None


def _approvable(context: Any) -> list[Any] | None:
    objects = choices.scope(context)
    return objects and [obj for obj in objects if choices.is_rendered(obj)]


CLASSES = (Validate, ValidateChanged, RunFamily, Approve, Cancel, Clear)
