"""Colliders, sockets and levels of detail that the target engine would not tie to their mesh."""

import re
from collections.abc import Iterator, Mapping

from ...core.findings import Finding, Severity
from ...core.lazy_dataclass import dataclass
from ...core.scene.engine_names import GODOT, TARGETS, UNITY, UNREAL, Companion, Purpose, companion_of, owners
from ...core.scene.inventory import ObjectFacts
from ...core.scene.lod_names import level_of
from ...core.scene.rendered_scene import Detail, Scene
from ...core.settings import setting
from ...core.wording import did_you_mean, listed
from ..registry import NotApplicable, check
from .locations import in_scope, objects_by_name, users

_Words = tuple[str, str, str]
"""A message, a cause and a fix."""


@dataclass(frozen=True)
class EngineTarget:
    target: str = setting("none", "The engine whose naming rules apply", ("none", *TARGETS))


@check("name.binding", reads=Detail.OBJECTS, severity=Severity.WARNING, on=False)
def find_unbound_companions(scene: Scene, settings: EngineTarget) -> Iterator[Finding]:
    """A collider, socket or level of detail is named so that the engine would not tie it to its mesh.

    Unreal needs the mesh's exact name after UCX_, and an empty for a SOCKET_. Godot's -col works only on a
    mesh. Unity needs Rock_LOD0, Rock_LOD1 and so on. No engine reads another's names.
    """
    if (target := settings.target) not in TARGETS:
        raise NotApplicable("no target is set")
    facts = {name: each for name, each in scene.inventory.objects.items() if each.in_scene}
    empties = {name for name, each in facts.items() if each.kind == "EMPTY"}
    owner_of = owners({name: each.parent for name, each in facts.items()}, empties)
    # A group of levels goes by the name of the empty that holds it.
    meshes = {str(each.parent) for name, each in facts.items() if level_of(name) and each.parent in empties}
    meshes |= {n for n, each in facts.items() if each.has_surface and (level_of(n) or not companion_of(n))}
    for name in (name for name in facts if in_scope(scene, name, owner_of.get(name))):
        if not (companion := companion_of(name)) or companion.purpose is Purpose.LEVEL:
            continue
        owner = owner_of.get(name)
        if companion.engine != target:
            words = _foreign(name, companion, target) if name in objects_by_name(scene) else None
        elif target == UNREAL:
            words = _in_unreal(name, companion, facts[name], owner, meshes)
        else:
            words = _in_godot(companion, facts[name])
        if words:
            yield users(scene, [name, *filter(None, [owner])]).finding(*words)
    if target == UNITY:
        yield from _unity_levels(scene, facts)


def _foreign(name: str, companion: Companion, target: str) -> _Words | None:
    """One that is hidden does harm only if it ships, which the export check sees."""
    if companion.is_drawn_by(companion.engine):
        return None
    return (
        f"It is named as a {companion.purpose}, but {TARGETS[target]} would draw it like any mesh.",
        f"only {TARGETS[companion.engine]} reads the '{companion.mark}' in '{name}'",
        companion.advice_for(target),
    )


def _in_unreal(
    name: str, companion: Companion, facts: ObjectFacts, owner: str | None, meshes: set[str]
) -> _Words | None:
    if companion.purpose is Purpose.SOCKET:
        cause = "a socket must be an empty, and this is a mesh"
        words = ("Unreal would not make a socket of it.", cause, "Replace it by an empty of the same name.")
        return words if facts.has_surface else None
    if not facts.has_surface:
        return "Unreal would make no collider of it.", "it has no faces", "Model it as a closed mesh."
    mark, _, rest = name.partition("_")
    stems = [rest, *(rest[: found.start()] for found in re.finditer("_", rest))]
    bound = [stem for stem in stems if stem in meshes]
    if bound and (owner in bound or owner not in meshes):
        return None
    if bound:
        message = f"Unreal would give this collider to '{bound[0]}', and not to '{owner}'."
    else:
        message = f"Unreal would not bind this collider to {f'{owner!r}' if owner else 'any mesh'}."
    cause = f"what follows {mark}_ must be the mesh's exact name, with nothing after it but the likes of _01"
    if owner in meshes:
        return message, cause, f"Rename it to {mark}_{owner}_01, or with the next free number."
    return message, cause, f"Name it after its mesh.{did_you_mean(companion.stem, meshes)}"


def _in_godot(companion: Companion, facts: ObjectFacts) -> _Words | None:
    if facts.has_surface or companion.mark not in ("col", "convcol"):
        return None
    cause = f"{TARGETS[GODOT]} reads -{companion.mark} only on a mesh, and not on what holds it"
    return "Godot would make no collider of it.", cause, "Move the suffix to the name of each mesh."


def _unity_levels(scene: Scene, facts: Mapping[str, ObjectFacts]) -> Iterator[Finding]:
    families: dict[str, dict[str, int]] = {}
    for name, each in facts.items():
        if each.has_surface and (level := level_of(name)):
            families.setdefault(level.family, {})[name] = level.number
    for family, numbers in families.items():
        if 0 not in numbers.values() and family in facts and facts[family].has_surface:
            numbers[family] = 0
        names = sorted(numbers, key=lambda name: (numbers[name], name))
        wanted = {name: f"{family}_LOD{index}" for index, name in enumerate(names)}
        wrong = [name for name in names if name.casefold() != wanted[name].casefold()]
        if wrong and len(names) > 1 and in_scope(scene, *names):
            yield users(scene, [*wrong, *names]).finding(
                f"Unity would not make one LOD Group of {listed(names)}.",
                "it needs names that end in _LOD0, _LOD1 and so on, from the full model down",
                f"Rename {listed([f'{name!r} to {wanted[name]!r}' for name in wrong])}.",
            )
