"""The result of Validate on Save, at the right end of the status bar."""

from typing import Any

from ..ui_state import on_save


def draw_status(header: Any, context: Any) -> None:
    if status := on_save.status:
        row = header.layout.row()
        row.alert = status.is_problem
        row.label(text=f"SceneProof: {status.text}", icon=status.icon, translate=False)
