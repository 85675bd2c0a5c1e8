"""The buttons that validate, approve and cancel."""

# mypy: disable-error-code="valid-type"

from pathlib import Path

import bpy
from bpy.types import Context, Event, Object

from ..capture.rna import Dynamic, dynamic
from ..core.io.project import real_path
from ..core.wording import count
from ..ui_state import choices, on_save, runner, validation_jobs
from ..ui_state.review import accepting
from ..ui_state.rows import family_label
from ..ui_state.store import options, relist, reset, say, state
from .base import Button, JobButton, Outcome


class Validate(JobButton):
    """Find what looks wrong, with unsaved changes included. It runs in the background and changes nothing"""

    bl_idname, bl_label = "sceneproof.validate", "Validate Scene"

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        if (off := choices.switched_off()) and all(
            check.family in off for check in choices.validating_checks()
        ):
            return "Every family of checks is switched off under Inspect"
        return super().why_disabled(context) or choices.why_scope_is_empty(context)

    def act(self, context: Context) -> None:
        validation_jobs.validate(context, validation_jobs.chosen_job(context))


class ValidateChanged(JobButton):
    """Validate only the objects that changed since the last time"""

    bl_idname, bl_label = "sceneproof.validate_changed", "Validate Changed Objects"
    requires = {
        "No object has changed": lambda context: state.changed and state.is_about(dynamic(context.scene))
    }

    def act(self, context: Context) -> None:
        say("")
        validation_jobs.validate_again(context, state.changed)


class RunFamily(JobButton):
    """Run one family of checks"""

    bl_idname, bl_label = "sceneproof.run_family", "Run"
    bl_options = {"INTERNAL"}

    family: bpy.props.StringProperty(name="Family", description="Such as mesh or color")

    @classmethod
    def description(cls, context: Context, properties: Dynamic) -> str:
        checks = [check.described() for check in choices.checks() if check.family == properties.family]
        lines = [f"• {check.summary.removesuffix('.')}" for check in checks]
        return "\n".join([f"Run only the {family_label(properties.family)} checks, now", *lines])

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        return super().why_disabled(context) or choices.why_scope_is_empty(context)

    def act(self, context: Context) -> None:
        validation_jobs.validate(context, validation_jobs.chosen_job(context, (self.family,)), merge=True)


class Approve(JobButton):
    """Store how the objects look now, so that validation can tell what changes. The .blend is not changed"""

    bl_idname, bl_label = "sceneproof.approve", "Approve Baseline"

    @classmethod
    def why_disabled(cls, context: Context) -> str:
        if not choices.baseline_folder(context.scene):
            return "The baseline is kept beside the file. Save the file, or choose a folder under Settings"
        if not (reason := choices.why_scope_is_empty(context)) and _approvable(context) == []:
            reason = "None of these objects shows in a render"
        return super().why_disabled(context) or reason

    def invoke(self, context: Context, event: Event) -> Outcome:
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

    def act(self, context: Context) -> None:
        objects = _approvable(context)
        accepting.approve(context, None if objects is None else choices.names_of(objects))


class Cancel(Button):
    """Stop the job. The findings so far stay, and so does the old baseline"""

    bl_idname, bl_label = "sceneproof.cancel", "Cancel"
    requires = {"Nothing is running": lambda context: runner.running}

    def invoke(self, context: Context, event: Event) -> Outcome:
        # Nobody is waiting for a validation on save, so this Esc is meant for something else.
        if event.type == "ESC" and on_save.is_validating:
            return {"PASS_THROUGH"}
        return self.execute(context)

    def act(self, context: Context) -> None:
        title = runner.running.title if runner.running else ""
        runner.cancel()
        say(f"{title} was cancelled")


class Clear(JobButton):
    """Forget the findings, and remove their highlights from the viewport"""

    bl_idname, bl_label = "sceneproof.clear", "Clear Findings"
    requires = {"There are no findings": lambda context: state.results}

    def act(self, context: Context) -> None:
        kept = state.sweeps, state.cloud, state.review.acceptances
        reset()
        state.sweeps, state.cloud, state.review.acceptances = kept
        runner.expect_job(False)
        options().search = ""
        relist()


def _folder_elsewhere(scene: Dynamic) -> Path | None:
    """The baseline's folder is saved with the scene, so a stranger may have chosen it."""
    folder, file = choices.baseline_folder(scene), choices.saved_path()
    if folder and file and not real_path(folder).is_relative_to(real_path(file.parent)):
        return real_path(folder)
    return None


def _approvable(context: Context) -> list[Object] | None:
    objects = choices.scope(context)
    return objects and [obj for obj in objects if choices.is_rendered(obj)]
