"""The parameters that an artist has put into a scene's study. They are saved in the .blend file."""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import Any

import bpy
from bpy.props import (
    BoolProperty,
    CollectionProperty,
    FloatProperty,
    IntProperty,
    PointerProperty,
    StringProperty,
)

from ....core.errors import SceneProofError
from ..parameter_space import Parameter
from .tunables import Tunable, resolve_in

_FORMAT = 1


class StudyRow(bpy.types.PropertyGroup):
    format: IntProperty(default=_FORMAT)  # type: ignore[valid-type]
    # A pointer, so that it follows a rename.
    block: PointerProperty(type=bpy.types.ID)  # type: ignore[valid-type]
    path: StringProperty()  # type: ignore[valid-type]
    # Random. The sidebar's ratings are kept under it, whatever the file is called.
    id: StringProperty()  # type: ignore[valid-type]
    min: FloatProperty(name="Min", description="The lowest value to try", precision=3)  # type: ignore[valid-type]
    max: FloatProperty(name="Max", description="The highest value to try", precision=3)  # type: ignore[valid-type]
    step: FloatProperty(  # type: ignore[valid-type]
        name="Step", description="Values are this far apart. 0 allows any", min=0, precision=3
    )
    is_locked: BoolProperty(  # type: ignore[valid-type]
        name="Locked", description="Keep the value that it has now in every candidate"
    )


def attach() -> Callable[[], None]:
    """Returns how to undo it. A worker needs this too, because it runs without the add-on."""
    if hasattr(bpy.types.Scene, "sceneproof_study"):
        return lambda: None
    bpy.utils.register_class(StudyRow)
    bpy.types.Scene.sceneproof_study = CollectionProperty(
        type=StudyRow, name="Study", description="The properties that raters tune"
    )

    def detach() -> None:
        del bpy.types.Scene.sceneproof_study
        bpy.utils.unregister_class(StudyRow)

    return detach


def add_row(scene: Any, tunable: Tunable, parameter: Parameter) -> int:
    """Returns its place. A property that is there already gets the new range."""
    rows = scene.sceneproof_study
    place = next(
        (n for n, r in enumerate(rows) if (r.block, r.path) == (tunable.block, tunable.inner_path)), None
    )
    row = rows.add() if place is None else rows[place]
    row.name = row.name or unused(parameter.name, rows.keys())
    row.id = row.id or secrets.token_hex(8)
    row.format, row.block, row.path = _FORMAT, tunable.block, tunable.inner_path
    row.min, row.max, row.step = parameter.min, parameter.max, parameter.step
    return len(rows) - 1 if place is None else place


def tunable_of(row: Any) -> Tunable:
    if row.format > _FORMAT:
        raise SceneProofError(f"'{row.name}' was added by a newer SceneProof; update this one")
    # The study's own pointer keeps a deleted object in the file.
    if row.block is None or (isinstance(row.block, bpy.types.Object) and not row.block.users_collection):
        raise SceneProofError(f"what '{row.name}' belonged to is gone; remove it from the study")
    return resolve_in(row.block, row.path)


def parameters_of(scene: Any) -> list[Parameter]:
    parameters: list[Parameter] = []
    for row in scene.sceneproof_study:
        tunable, name = tunable_of(row), unused(row.name or row.path, [p.name for p in parameters])
        # Blender stores single precision, in which 0.1 is 0.10000000149.
        low, high, step = (float(f"{number:.7g}") for number in (row.min, row.max, row.step))
        parameter = Parameter(name, low, high, step, float(tunable.value))
        parameters.append(tunable.fitted(replace(parameter, is_locked=row.is_locked)))
    return parameters


def unused(name: str, taken: Iterable[str]) -> str:
    names = set(taken)
    return next(
        n for n in (name, *(f"{name} {number}" for number in range(2, len(names) + 3))) if n not in names
    )
