"""Putting properties into the scene's study, and rating or picking its candidates."""

# mypy: disable-error-code="valid-type"

from dataclasses import replace

import bpy
from bpy.props import BoolProperty, FloatProperty, IntProperty, StringProperty
from bpy.types import Context, Event

from ..authoring.swimmer.parameters import FACTS
from ..authoring.swimmer.swimmer_rig import active_rig, is_swimmer
from ..authoring.tuning.blender import study_rows
from ..authoring.tuning.blender.tunables import Tunable, resolve, resolve_in
from ..authoring.tuning.study import BEST_RATING
from ..capture.rna import Dynamic, dynamic
from ..core.errors import SceneProofError
from ..ui_state import rating_session
from ..ui_state.store import as_sentence, redraw, say
from .base import Button, Outcome, Requirements

_RANGE = ("min", "max", "step")
_NOT_RATING: Requirements = {
    "Apply the best candidate or cancel the rating first": lambda _: not rating_session.current
}
_RATING: Requirements = {"Start rating first": lambda _: rating_session.current}
_READY: Requirements = {
    **_RATING,
    "The next candidate is being made": lambda _: not rating_session.running().is_waiting,
}


def _rows(context: Context) -> Dynamic:
    return dynamic(context.scene).sceneproof_study


def _optimiser(context: Context) -> str:
    return str(dynamic(context.window_manager).sceneproof_optimiser)


def _is_row_chosen(context: Context) -> bool:
    return bool(dynamic(context.window_manager).sceneproof_study_row < len(_rows(context)))


class AddToStudy(Button):
    """Let raters tune this property, within a range"""

    bl_idname, bl_label = "sceneproof.add_to_study", "Add to Study"
    bl_options = {"UNDO", "INTERNAL"}
    requires = _NOT_RATING

    path: StringProperty(name="Path", description="Its full data path", options={"SKIP_SAVE"})
    min: FloatProperty(name="Min", description="The lowest value to try", precision=3, options={"SKIP_SAVE"})
    max: FloatProperty(name="Max", description="The highest value to try", precision=3, options={"SKIP_SAVE"})
    step: FloatProperty(
        name="Step",
        description="Values are this far apart. 0 allows any",
        min=0,
        precision=3,
        options={"SKIP_SAVE"},
    )

    def invoke(self, context: Context, event: Event) -> Outcome:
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
        return dialog(self, title=title + " (radians)" * is_angle, confirm_text=self.bl_label)

    def draw(self, context: Context) -> None:
        column = self.layout.column(align=True)
        for name in _RANGE:
            column.prop(self, name)

    def act(self, context: Context) -> None:
        given = {name: getattr(self, name) for name in _RANGE if self.properties.is_property_set(name)}
        _add(context, resolve(self.path).channels(), given)


class AddSwimmerToStudy(Button):
    """Put all 33 parameters of the active swimmer into the study"""

    bl_idname, bl_label = "sceneproof.add_swimmer_to_study", "Add Swimmer's Parameters"
    bl_options = {"UNDO"}
    requires = {**_NOT_RATING, "Select a swimmer": lambda context: is_swimmer(active_rig(context))}

    def act(self, context: Context) -> None:
        _add(context, [resolve_in(active_rig(context), f'["{name}"]') for name in FACTS], {})


class RemoveFromStudy(Button):
    """Take the chosen parameter out of the study"""

    bl_idname, bl_label = "sceneproof.remove_from_study", "Remove from Study"
    bl_options = {"UNDO", "INTERNAL"}
    requires = {**_NOT_RATING, "Pick a parameter in the list": _is_row_chosen}

    def act(self, context: Context) -> None:
        manager, rows = dynamic(context.window_manager), _rows(context)
        rows.remove(manager.sceneproof_study_row)
        manager.sceneproof_study_row = min(manager.sceneproof_study_row, max(len(rows) - 1, 0))


class StartRating(Button):
    """Show one candidate after another, for you to rate from 0 to 5"""

    bl_idname, bl_label = "sceneproof.start_rating", "Start Rating"
    requires = {
        "The study needs a parameter that is not locked": lambda context: (
            not all(row.is_locked for row in _rows(context))
        ),
        **_NOT_RATING,
    }

    def act(self, context: Context) -> None:
        rating_session.start(context, _optimiser(context), is_picking=False)


class StartPicking(Button):
    """Show a few candidates side by side, for you to pick the best. It takes fewer clicks than rating"""

    bl_idname, bl_label = "sceneproof.start_picking", "Start Picking"
    requires = {
        **StartRating.requires,
        "The genetic optimiser takes ratings only": lambda context: _optimiser(context) != "genetic",
    }

    def act(self, context: Context) -> None:
        rating_session.start(context, _optimiser(context), is_picking=True)


class Rate(Button):
    """Rate this candidate, from 0 for the worst to 5 for the best, and see the next"""

    bl_idname, bl_label = "sceneproof.rate", "Rate"
    bl_options = {"INTERNAL"}
    requires = {
        **_READY,
        "Start rating first": lambda _: not getattr(rating_session.current, "is_picking", True),
    }

    rating: IntProperty(name="Rating", description="Higher is better", min=0, max=BEST_RATING)

    def act(self, context: Context) -> None:
        rating_session.running().answer(self.rating)


class PickCandidate(Button):
    """This is the best of those shown. A click on its picture does the same"""

    bl_idname, bl_label = "sceneproof.pick", "Pick"
    bl_options = {"INTERNAL"}
    requires = {
        "Start picking first": lambda _: getattr(rating_session.current, "is_picking", False),
        **_READY,
    }

    place: IntProperty(name="Place", description="From 0", min=0, options={"SKIP_SAVE"})

    def invoke(self, context: Context, event: Event) -> Outcome:
        """Without a place, it is a click in the viewport."""
        if not self.properties.is_property_set("place"):
            wall, point = rating_session.wall_in(context), (event.mouse_region_x, event.mouse_region_y)
            if not wall or (place := wall.place_at(point, rating_session.free_box(context))) is None:
                # A miss must not select or drag what the pictures hide.
                return {"CANCELLED"} if wall else {"PASS_THROUGH"}
            self.place = place
        return self.execute(context)

    def act(self, context: Context) -> None:
        rating_session.running().answer(self.place)


KEYS: tuple[tuple[type[Button], str, Dynamic, Dynamic], ...] = ((PickCandidate, "LEFTMOUSE", {}, {}),)


class LookAtCandidate(Button):
    """Look around this candidate in the viewport, or go back to the pictures"""

    bl_idname, bl_label = "sceneproof.look_at_candidate", "Show in Viewport"
    bl_options = {"INTERNAL"}
    requires = _READY

    place: IntProperty(name="Place", description="From 0", min=0)

    def act(self, context: Context) -> None:
        now = rating_session.running()
        now.look_at(None if self.place == now.looked_at or self.place >= len(now.shown) else self.place)


class TakeBack(Button):
    """Take the last rating or pick back, and see what it was about again"""

    bl_idname, bl_label = "sceneproof.take_back", "Back"
    bl_options = {"INTERNAL"}
    requires = {
        **_RATING,
        "There is nothing to take back": lambda _: rating_session.running().answered,
        "The best is being checked": lambda _: not rating_session.running().is_ending,
    }

    def act(self, context: Context) -> None:
        rating_session.running().go_back()


class ApplyBest(Button):
    """End the rating, and keep the values that your answers point to. You may not have seen them"""

    bl_idname, bl_label = "sceneproof.apply_best", "Apply Best"
    bl_options = {"UNDO"}
    requires = {**_RATING, "Rate or pick a candidate first": lambda _: rating_session.answers()}

    top_rated: BoolProperty(
        name="Top-Rated",
        description="End the rating, and keep the best of the candidates that you have seen",
        options={"SKIP_SAVE"},
    )

    @classmethod
    def description(cls, context: Context, properties: Dynamic) -> str:
        return str(properties.bl_rna.properties["top_rated"].description if properties.top_rated else "")

    def execute(self, context: Context) -> Outcome:
        outcome = super().execute(context)
        # While the best is still being checked, nothing has happened that undo could take back.
        return {"CANCELLED"} if rating_session.current else outcome

    def act(self, context: Context) -> None:
        if ended := rating_session.current:
            ended.check_best(self.top_rated)
            redraw()
        if ended and (best := ended.best):
            rating_session.end()
            # Any click during the rating made an undo step that holds a candidate. Undo must not land there.
            bpy.ops.ed.undo_push(message="Before Apply Best")
            ended.set(best)
            say(f"Applied {rating_session.describe(best)}")


class CancelRating(Button):
    """End the rating, and put every value back"""

    bl_idname, bl_label = "sceneproof.cancel_rating", "Cancel"
    bl_options = {"UNDO"}
    requires = _RATING

    def act(self, context: Context) -> None:
        rating_session.end()


class ForgetRatings(Button):
    """Drop the ratings and picks so far, so that the next rating starts afresh"""

    bl_idname, bl_label = "sceneproof.forget_ratings", "Forget Ratings"
    bl_options = {"INTERNAL"}
    requires = _NOT_RATING

    def invoke(self, context: Context, event: Event) -> Outcome:
        return context.window_manager.invoke_confirm(self, event)

    def act(self, context: Context) -> None:
        rating_session.forget_ratings()
        redraw()


def _add(context: Context, tunables: list[Tunable], given: dict[str, Dynamic]) -> None:
    parameters = [tunable.fitted(replace(tunable.as_parameter(), **given)) for tunable in tunables]
    for tunable, parameter in zip(tunables, parameters, strict=True):
        dynamic(context.window_manager).sceneproof_study_row = study_rows.add_row(
            context.scene, tunable, parameter
        )
    redraw()
