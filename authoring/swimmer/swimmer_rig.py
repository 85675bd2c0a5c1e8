"""An armature that swims. Its settings are custom properties, so the file plays without the add-on."""

from collections.abc import Sequence
from typing import Any

import bpy
from mathutils import Vector

from ...core.errors import SceneProofError
from ...core.io.digest import digest
from .parameters import FACTS, PARAMETERS, Temperament
from .swim_action import Rigging, write_swim

SEED, VIEWER, IN_PLACE = "swimmer_seed", "swimmer_viewer", "swimmer_in_place"
_BONES, _FOLLOWS = "swimmer_bones", "swimmer_follows"
_FORMAT = 1


def is_swimmer(obj: Any) -> bool:
    return isinstance(obj, bpy.types.Object) and obj.type == "ARMATURE" and _BONES in obj


def active_rig(context: Any) -> Any:
    """The active armature, or the one that the active object hangs from."""
    active = context.object
    return next((obj for obj in (active, active and active.parent) if obj and obj.type == "ARMATURE"), None)


def swimmers_in(scene: Any) -> list[Any]:
    return [obj for obj in scene.objects if is_swimmer(obj) and not obj.library]


def make_swimmer(
    rig: Any, scene: Any, chain: Sequence[str], jaw: str = "", flippers: Sequence[str] = (), seed: int = 0
) -> None:
    """`chain` runs from the head to the tail. Settings that the rig already has are kept."""
    Rigging(tuple(chain), jaw, tuple(flippers)).check(rig)
    for parameter in PARAMETERS:
        limits = {"min": parameter.min, "max": parameter.max, "step": 100 * max(parameter.step, 0.05)}
        digits = 0 if parameter.step >= 1 else 2
        _declare(
            rig, parameter.name, parameter.value, FACTS[parameter.name]["meaning"], precision=digits, **limits
        )
    _declare(rig, SEED, seed, "Another seed is another swim in the same manner", min=0)
    _declare(rig, IN_PLACE, False, "Bend the body but do not travel, as a game or a path constraint needs")
    viewer = camera_place(rig, scene) or (0.0, -6.0, 0.5)
    _declare(rig, VIEWER, viewer, "Whom it visits, in the armature's own space", subtype="TRANSLATION")
    left, right = (*flippers, "", "")[:2]
    # Only the ends: bones between them may be added or renamed.
    rig[_BONES] = {
        "format": _FORMAT,
        "head": chain[0],
        "tail": chain[-1],
        "jaw": jaw,
        "left": left,
        "right": right,
    }
    swim_live(rig, scene)


def camera_place(rig: Any, scene: Any) -> tuple[float, ...] | None:
    if not scene.camera:
        return None
    return tuple(rig.matrix_world.inverted_safe() @ scene.camera.matrix_world.translation)


def is_live(rig: Any) -> bool:
    """Whether its action follows its settings. A baked one is the artist's, and is never written again."""
    action = rig.animation_data and rig.animation_data.action
    return bool(action and _FOLLOWS in action)


def swim_live(rig: Any, scene: Any) -> None:
    animation = rig.animation_data or rig.animation_data_create()
    if animation.use_tweak_mode:
        raise SceneProofError(f"leave the NLA's tweak mode on '{rig.name}' first")
    rigging, signature = _rigging(rig), _signature(rig, scene)
    action = animation.action
    if not is_live(rig):
        if action:
            action.use_fake_user = True
        action = bpy.data.actions.new(f"{rig.name} Live")
    elif action.users - action.use_fake_user > 1:
        # A duplicate shares its original's action.
        action = action.copy()
    temperament = Temperament(
        **{p.name: min(max(_number(rig, p.name, p.value), p.min), p.max) for p in PARAMETERS}
    )
    viewer = Vector(rig.get(VIEWER, (0, -6, 0.5)))
    write_swim(
        rig, action, scene, rigging, temperament, int(_number(rig, SEED, 0)), viewer, bool(rig.get(IN_PLACE))
    )
    action[_FOLLOWS] = signature


def bake(rig: Any, scene: Any) -> Any:
    """A plain action over the scene's frames."""
    swim_live(rig, scene)
    action = rig.animation_data.action
    del action[_FOLLOWS]
    action.name, action.use_fake_user = f"{rig.name} Swim", True
    return action


def is_behind(rig: Any, scene: Any) -> bool:
    return is_live(rig) and rig.animation_data.action[_FOLLOWS] != _signature(rig, scene)


def catch_up(scene: Any) -> None:
    """Every live swimmer swims as its settings now say."""
    for rig in swimmers_in(scene):
        if rig.mode != "EDIT" and is_behind(rig, scene):
            swim_live(rig, scene)


def _declare(rig: Any, name: str, value: Any, meaning: str, **options: Any) -> None:
    if name not in rig:
        rig[name] = value
        rig.id_properties_ui(name).update(description=meaning, default=value, **options)


def _number(rig: Any, name: str, default: float) -> float:
    value = rig.get(name)
    return float(value) if isinstance(value, int | float) else default


def _rigging(rig: Any) -> Rigging:
    names = rig[_BONES]
    if names["format"] > _FORMAT:
        raise SceneProofError(f"the swimmer '{rig.name}' was made by a newer SceneProof; update this one")
    tail = rig.data.bones.get(names["tail"])
    lineage = [bone.name for bone in (tail, *tail.parent_recursive)] if tail else []
    if names["head"] not in lineage:
        raise SceneProofError(
            f"'{rig.name}' has no chain from '{names['head']}' to '{names['tail']}' any more. "
            "Select its backbone and click Swim with Selected Bones"
        )
    chain = lineage[lineage.index(names["head"]) :: -1]
    return Rigging(tuple(chain), names["jaw"], (names["left"], names["right"]))


def _signature(rig: Any, scene: Any) -> str:
    settings = [_number(rig, name, 0) for name in (*FACTS, SEED, IN_PLACE)]
    bones = [(bone.name, *bone.head_local, *bone.tail_local) for bone in rig.data.bones]
    timing = scene.frame_start, scene.frame_end, scene.render.fps, scene.render.fps_base
    return digest(repr((settings, tuple(rig.get(VIEWER, ())), bones, timing)))
