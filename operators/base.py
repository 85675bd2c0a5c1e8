"""What SceneProof's operators share: a disabled button says why, and bad input is a message."""

from typing import Any

import bpy

from ..core.errors import SceneProofError
from ..ui_state import runner, staleness
from ..ui_state.results import ListedFinding
from ..ui_state.store import as_sentence, say, state


class Button:
    """A mixin for `bpy.types.Operator`."""

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return ""

    def act(self, context: Any) -> None:
        raise NotImplementedError

    @classmethod
    def poll(cls, context: Any) -> bool:
        if reason := cls.why_disabled(context):
            cls.poll_message_set(reason)  # type: ignore[attr-defined]
        return not reason

    def execute(self: Any, context: Any) -> set[str]:
        try:
            self.act(context)
        except SceneProofError as error:
            say(str(error), is_problem=True)
            self.report({"ERROR"}, as_sentence(str(error)))
            return {"CANCELLED"}
        return {"FINISHED"}


class JobButton(Button):
    """Starts a job, so it waits for the one that runs."""

    @classmethod
    def why_disabled(cls, context: Any) -> str:
        return runner.why_busy() or ("Blender is rendering" if bpy.app.is_job_running("RENDER") else "")


def why_no_finding(context: Any) -> str:
    if state.results and not state.is_about(context.scene):
        return "The findings are about another scene"
    return "" if state.entry else "Pick a finding in the list"


def why_not_current(context: Any) -> str:
    if state.entry and state.is_stale(state.entry):
        return "The object changed after it was validated. Validate it again"
    return why_no_finding(context)


def active_entry() -> ListedFinding:
    if state.entry is None:
        raise SceneProofError("pick a finding in the list")
    return state.entry


def current_entry(context: Any) -> ListedFinding:
    """The active finding, once it is certain that no edit has slipped in since the last look."""
    entry = active_entry()
    staleness.settle(context.view_layer, entry.names)
    if reason := why_not_current(context):
        raise SceneProofError(reason)
    return entry
