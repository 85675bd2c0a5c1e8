"""Putting properties into the scene's study, and rating its candidates."""

from dataclasses import replace
from typing import Any

import bpy
from bpy.props import FloatProperty, IntProperty, StringProperty

from ..authoring.swimmer.parameters import FACTS
from ..authoring.swimmer.swimmer_rig import active_rig, is_swimmer
from ..authoring.tuning.blender import study_rows
from ..authoring.tuning.blender.tunables import Tunable, resolve, resolve_in
from ..authoring.tuning.study import BEST_RATING
from ..core.errors import SceneProofError
from ..core.wording import count
from ..ui_state import rating_session
from ..ui_state.store import as_sentence, redraw
from .base import Button

_started_playback = False


class _WhileNotRating(Button):
    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return "Apply the best candidate or cancel the rating first" if rating_session.current else ""


class _WhileRating(Button):
    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return "" if rating_session.current else "Start rating first"


class AddToStudy(_WhileNotRating, bpy.types.Operator):
    """Let raters tune this property, within a range"""

    bl_idname, bl_label = "sceneproof.add_to_study", "Add to Study"
    bl_options = {"UNDO", "INTERNAL"}

    path: StringProperty(name="Path", description="Its full data path", options={"SKIP_SAVE"})  # type: ignore[valid-type]
    min: FloatProperty(name="Min", description="The lowest value to try", precision=3, options={"SKIP_SAVE"})  # type: ignore[valid-type]
    max: FloatProperty(name="Max", description="The highest value to try", precision=3, options={"SKIP_SAVE"})  # type: ignore[valid-type]
    step: FloatProperty(  # type: ignore[valid-type]
        name="Step",
        description="Values are this far apart. 0 allows any",
        min=0,
        precision=3,
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Any, event: Any) -> set[str]:
        try:
            channels = resolve(self.path).channels()
            channels[0].check_free()
        except SceneProofError as error:
            self.report({"ERROR"}, as_sentence(str(error)))
            return {"CANCELLED"}
        suggested = [channel.as_parameter() for channel in channels]
        self.min, self.max = min(p.min for p in suggested), max(p.max for p in suggested)
        self.step = suggested[0].step
        title = suggested[0].name if len(channels) == 1 else suggested[0].name.rpartition(" ")[0]
        is_angle = channels[0].facts.get("subtype") in ("ANGLE", "EULER")
        dialog = context.window_manager.invoke_props_dialog
        return set(dialog(self, title=title + " (radians)" * is_angle, confirm_text=self.bl_label))

    def draw(self, context: Any) -> None:
        column = self.layout.column(align=True)
        for name in ("min", "max", "step"):
            column.prop(self, name)

    def act(self, context: Any) -> None:
        given = {
            name: getattr(self, name)
            for name in ("min", "max", "step")
            if self.properties.is_property_set(name)
        }
        _add(context, resolve(self.path).channels(), given)


class AddSwimmerToStudy(_WhileNotRating, bpy.types.Operator):
    """Put all 33 parameters of the active swimmer into the study"""

    bl_idname, bl_label = "sceneproof.add_swimmer_to_study", "Add Swimmer's Parameters"
    bl_options = {"UNDO"}

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return super().why_disabled(context) or (
            "" if is_swimmer(active_rig(context)) else "Select a swimmer"
        )

    def act(self, context: Any) -> None:
        _add(context, [resolve_in(active_rig(context), f'["{name}"]') for name in FACTS], {})


class RemoveFromStudy(_WhileNotRating, bpy.types.Operator):
    """Take the chosen parameter out of the study"""

    bl_idname, bl_label = "sceneproof.remove_from_study", "Remove from Study"
    bl_options = {"UNDO", "INTERNAL"}

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        is_chosen = context.window_manager.sceneproof_study_row < len(context.scene.sceneproof_study)
        return super().why_disabled(context) or ("" if is_chosen else "Pick a parameter in the list")

    def act(self, context: Any) -> None:
        manager, rows = context.window_manager, context.scene.sceneproof_study
        rows.remove(manager.sceneproof_study_row)
        manager.sceneproof_study_row = min(manager.sceneproof_study_row, max(len(rows) - 1, 0))


class StartRating(_WhileNotRating, bpy.types.Operator):
    """Play one candidate after another, for you to rate from 0 to 5"""

    bl_idname, bl_label = "sceneproof.start_rating", "Start Rating"

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        if all(row.is_locked for row in context.scene.sceneproof_study):
            return "The study needs a parameter that is not locked"
        return super().why_disabled(context)

    def act(self, context: Any) -> None:
        global _started_playback
        rating_session.start(context, context.window_manager.sceneproof_optimiser)
        _started_playback = not bpy.app.background and not context.screen.is_animation_playing
        if _started_playback:
            bpy.ops.screen.animation_play()


class Rate(_WhileRating, bpy.types.Operator):
    """Rate this candidate, from 0 for the worst to 5 for the best, and see the next"""

    bl_idname, bl_label = "sceneproof.rate", "Rate"
    bl_options = {"INTERNAL"}

    rating: IntProperty(name="Rating", description="Higher is better", min=0, max=BEST_RATING)  # type: ignore[valid-type]

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        is_waiting = rating_session.current and rating_session.current.is_waiting
        return "The next candidate is being checked" if is_waiting else super().why_disabled(context)

    def act(self, context: Any) -> None:
        if rating_session.current:
            rating_session.current.rate(self.rating)


class ApplyBest(_WhileRating, bpy.types.Operator):
    """End the rating, and keep the values that your ratings point to"""

    bl_idname, bl_label = "sceneproof.apply_best", "Apply Best"
    bl_options = {"UNDO"}

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return super().why_disabled(context) or ("" if rating_session.ratings() else "Rate a candidate first")

    def execute(self, context: Any) -> set[str]:
        outcome = super().execute(context)
        # While the best is still being checked, nothing has happened that undo could take back.
        return {"CANCELLED"} if rating_session.current else outcome

    def act(self, context: Any) -> None:
        if ended := rating_session.current:
            ended.check_best()
            redraw()
        if ended and (best := ended.best):
            _end(context)
            # Any click during the rating made an undo step that holds a candidate. Undo must not land there.
            bpy.ops.ed.undo_push(message="Before Apply Best")
            ended.set(best)
            self.report({"INFO"}, f"Applied the best of {count(rating_session.ratings(), 'rating')}.")


class CancelRating(_WhileRating, bpy.types.Operator):
    """End the rating, and put every value back"""

    bl_idname, bl_label = "sceneproof.cancel_rating", "Cancel"
    bl_options = {"UNDO"}

    def act(self, context: Any) -> None:
        _end(context)


class ForgetRatings(_WhileNotRating, bpy.types.Operator):
    """Drop the ratings so far, so that the next rating starts afresh"""

    bl_idname, bl_label = "sceneproof.forget_ratings", "Forget Ratings"
    bl_options = {"INTERNAL"}

    def invoke(self, context: Any, event: Any) -> set[str]:
        return set(context.window_manager.invoke_confirm(self, event))

    def act(self, context: Any) -> None:
        rating_session.forget_ratings()
        redraw()


def _add(context: Any, tunables: list[Tunable], given: dict[str, float]) -> None:
    parameters = [
        tunable.fitted(replace(tunable.as_parameter(), **given))  # type: ignore[arg-type]
        for tunable in tunables
    ]
    for tunable, parameter in zip(tunables, parameters, strict=True):
        context.window_manager.sceneproof_study_row = study_rows.add_row(context.scene, tunable, parameter)
    redraw()


def _end(context: Any) -> None:
    if _started_playback and context.screen and context.screen.is_animation_playing:
        bpy.ops.screen.animation_cancel(restore_frame=False)
    rating_session.end()


CLASSES = (
    *(AddToStudy, AddSwimmerToStudy, RemoveFromStudy),
    *(StartRating, Rate, ApplyBest, CancelRating, ForgetRatings),
)
