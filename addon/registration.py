"""Adds SceneProof to Blender, and takes all of it away again."""

from collections.abc import Sequence
from typing import Any

import bpy

_commands: list[Any] = []


def register() -> None:
    _commands.append(bpy.utils.register_cli_command("sceneproof", _run_command))


def unregister() -> None:
    while _commands:
        bpy.utils.unregister_cli_command(_commands.pop())


def _run_command(arguments: Sequence[str]) -> int:
    from ..pipeline.cli import main_in_blender

    return main_in_blender(arguments)
