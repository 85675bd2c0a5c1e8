"""The parameters that an artist has put into a scene's study. They are saved in the .blend file."""

import secrets
from collections.abc import Callable, Iterable
from dataclasses import replace

import bpy
from bpy import props
from bpy.types import Scene

from ....capture.rna import dynamic
from ....core.errors import SceneProofError
from ..parameter_space import Parameter
from .tunables import Tunable, resolve_in

_FORMAT = 1


class StudyRow(bpy.types.PropertyGroup):
    format: props.IntProperty(default=_FORMAT)  # type: ignore[valid-type]
    # A pointer, so that it follows a rename.
    block: props.PointerProperty(type=bpy.types.ID)  # type: ignore[valid-type]
    path: props.StringProperty()  # type: ignore[valid-type]
    # Random. The sidebar's ratings are kept under it, whatever the file is called.
    id: props.StringProperty()  # type: ignore[valid-type]
    min: props.FloatProperty(name="Min", description="The lowest value to try", precision=3)  # type: ignore[valid-type]
    max: props.FloatProperty(name="Max", description="The highest value to try", precision=3)  # type: ignore[valid-type]
    step: props.FloatProperty(  # type: ignore[valid-type]
        name="Step", description="Values are this far apart. 0 allows any", min=0, precision=3
    )
    is_locked: props.BoolProperty(  # type: ignore[valid-type]
        name="Locked", description="Keep the value that it has now in every candidate"
    )


def attach() -> Callable[[], None]:
    """Returns how to undo it. A worker needs this too, because it runs without the add-on."""
    if hasattr(Scene, "sceneproof_study"):
        return lambda: None
    bpy.utils.register_class(StudyRow)
    dynamic(Scene).sceneproof_study = dynamic(props).CollectionProperty(
        type=StudyRow, name="Study", description="The properties that raters tune"
    )

    def detach() -> None:
        del dynamic(Scene).sceneproof_study
        bpy.utils.unregister_class(StudyRow)

    return detach


def add_row(scene: Scene, tunable: Tunable, parameter: Parameter) -> int:
    """Returns its place. A property that is there already gets the new range."""
    rows = dynamic(scene).sceneproof_study
    targets, target = [(row.block, row.path) for row in rows], (tunable.block, tunable.inner_path)
    place = targets.index(target) if target in targets else len(rows)
    row = rows[place] if place < len(rows) else rows.add()
    row.name = row.name or unused(parameter.name, rows.keys())
    row.id = row.id or secrets.token_hex(8)
    row.format, row.block, row.path = _FORMAT, *target
    row.min, row.max, row.step = parameter.min, parameter.max, parameter.step
    return place


def tunable_of(row: StudyRow) -> Tunable:
    if row.format > _FORMAT:
        raise SceneProofError(f"'{row.name}' was added by a newer SceneProof; update this one")
    # The study's own pointer keeps a deleted object in the file.
    if row.block is None or (isinstance(row.block, bpy.types.Object) and not row.block.users_collection):
        raise SceneProofError(f"what '{row.name}' belonged to is gone; remove it from the study")
    return resolve_in(row.block, row.path)


def parameters_of(scene: Scene) -> list[Parameter]:
    parameters: list[Parameter] = []
    for row in dynamic(scene).sceneproof_study:
        tunable, name = tunable_of(row), unused(row.name or row.path, [p.name for p in parameters])
        # Blender stores single precision, in which 0.1 is 0.10000000149.
        low, high, step = (float(f"{number:.7g}") for number in (row.min, row.max, row.step))
        parameter = Parameter(name, low, high, step, float(tunable.value))
        parameters.append(tunable.fitted(replace(parameter, is_locked=row.is_locked)))
    return parameters


def unused(name: str, taken: Iterable[str]) -> str:
    names = set(taken)
    numbered = (f"{name} {number}" for number in range(2, len(names) + 3))
    return next(each for each in (name, *numbered) if each not in names)
