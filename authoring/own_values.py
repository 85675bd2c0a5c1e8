"""While a tool shows passing values, the scene notes its own, and so does each undo step and autosave."""

import contextlib
import json
from collections.abc import Mapping

import bpy

from ..core.errors import SceneProofError
from .tuning.blender.tunables import resolve

FLIGHT, RATING = "_sceneproof_before_flight", "_sceneproof_before_rating"
TAKE = "_sceneproof_before_take"


def note(scene: bpy.types.Scene, tool: str, values: Mapping[str, float]) -> None:
    """By full data path. No values end the note."""
    if not values:
        scene.pop(tool, None)
    elif scene.get(tool) != (text := json.dumps(values)):
        scene[tool] = text


@bpy.app.handlers.persistent
def put_back(*_: object) -> None:
    """After an undo or a recovery, which may land on a moment in which the tool was running."""
    for scene in (scene for scene in bpy.data.scenes if not scene.library):
        for tool in (TAKE, FLIGHT, RATING):
            for path, value in json.loads(scene.pop(tool, "{}")).items():
                with contextlib.suppress(SceneProofError):
                    resolve(path).set(value)
