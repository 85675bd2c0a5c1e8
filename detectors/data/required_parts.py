"""What a studio asks its assets to have: a collider, certain bones, certain clips."""

import glob
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import field, replace

from ...core.findings import Finding, Repair, Severity
from ...core.lazy_dataclass import dataclass
from ...core.profiles.object_rules import any_fits
from ...core.scene.engine_names import GODOT, Purpose, companion_of, drawn_together, owners
from ...core.scene.lod_names import level_of
from ...core.scene.rendered_scene import Detail, RenderedObject, Scene
from ...core.settings import setting
from ...core.wording import count, did_you_mean, listed
from ..registry import NotApplicable, check
from .locations import in_scope, objects_by_name, users

_NAME = "{name}"


@dataclass(frozen=True)
class ColliderNames:
    names: tuple[str, ...] = setting(
        (), "How your colliders are named, such as {name}_Collider*; if empty, as Unreal or Godot name them"
    )

    def __post_init__(self) -> None:
        for pattern in (pattern for pattern in self.names if _NAME not in pattern):
            raise ValueError(f"'{pattern}' lacks {_NAME}, which stands for the name of the collider's mesh")


@dataclass(frozen=True)
class BoneNames:
    names: tuple[str, ...] = setting((), "The bones that each rig must have; * stands for any text")


@dataclass(frozen=True)
class ClipNames:
    names: tuple[str, ...] = setting((), "The clips that each character must have; * stands for any text")


@check("required.collider", reads=Detail.OBJECTS | Detail.OUTLINER, severity=Severity.ERROR, on=False)
def find_missing_colliders(scene: Scene, settings: ColliderNames) -> Iterator[Finding]:
    """An object that renders has no collider.

    A collider may be hidden, but needs faces. One that is named after an empty serves all that hangs from the
    empty, and one in an instanced collection serves the instance. Copies of a mesh are one finding.
    """
    outliner, lacking = scene.inventory.outliner, defaultdict(list)
    served = _by_own_names(scene, settings.names) if settings.names else _by_engine_names(scene)
    any_collider = tuple(pattern.replace(_NAME, "*") for pattern in settings.names)
    for obj in drawn_together(scene).in_scope:
        if not (place := outliner.get(obj.name)):
            continue
        own = (obj.name, *place.instanced)
        is_own = any_fits(own, any_collider) if any_collider else any(map(_is_collider, own))
        if not is_own and served.isdisjoint([obj.name, *place.holders]):
            lacking[obj.data_name or place.instanced or (obj.name,)].append(obj.name)
    for names in lacking.values():
        stem = _without_level(names[0])
        wanted = [pattern.replace(_NAME, stem) for pattern in settings.names]
        wanted = wanted or [f"UCX_{stem} (Unreal)", f"{stem}-colonly (Godot)"]
        finding = users(scene, names).finding(
            "It has no collider.",
            "no mesh with faces is named as its collider",
            f"Add a simple mesh around it, and name that {' or '.join(wanted)}.",
        )
        arguments = {"objects": names, "pattern": next(iter(settings.names), "")}
        yield replace(finding, repair=Repair("make_collider", "Make Collider", arguments))


def _is_collider(name: str) -> bool:
    return bool((companion := companion_of(name)) and companion.purpose is Purpose.COLLIDER)


def _without_level(name: str) -> str:
    return level.family if (level := level_of(name)) else name


def _by_engine_names(scene: Scene) -> set[str]:
    """The objects that have a collider."""
    facts = {name: each for name, each in scene.inventory.objects.items() if each.in_scene}
    empties = {name for name, each in facts.items() if each.kind == "EMPTY"}
    served = set()
    for name, owner in owners({name: each.parent for name, each in facts.items()}, empties).items():
        if not ((companion := companion_of(name)) and companion.purpose is Purpose.COLLIDER):
            continue
        # Godot makes a box or a ball of an empty.
        is_shape = companion.engine == GODOT and name in empties and not companion.is_drawn_by(GODOT)
        # An empty that only keeps the Outliner tidy does not pass a stray collider on to all its children.
        is_bound = owner not in empties or owner in companion.owner_names or owner in objects_by_name(scene)
        if is_bound and (facts[name].has_surface or is_shape):
            served.add(owner)
    families = {_without_level(name) for name in served}
    return {name for name in facts if _without_level(name) in families}


def _by_own_names(scene: Scene, patterns: tuple[str, ...]) -> set[str]:
    facts = {name: each for name, each in scene.inventory.objects.items() if each.in_scene}
    any_collider = tuple(pattern.replace(_NAME, "*") for pattern in patterns)
    served, all_stems = set(), set(map(_without_level, facts))
    for collider in (
        name for name, each in facts.items() if each.has_surface and any_fits([name], any_collider)
    ):
        stems = {stem for stem in all_stems if stem in collider and stem != collider}
        named = [
            stem
            for stem in stems
            if any_fits([collider], tuple(pattern.replace(_NAME, glob.escape(stem)) for pattern in patterns))
        ]
        # COL_Rock_Big fits COL_{name}* for Rock too.
        served.add(max(named, key=len, default=""))
    return {name for name in facts if _without_level(name) in served}


@check("required.bones", reads=Detail.OUTLINER | Detail.RIGGING, severity=Severity.ERROR, on=False)
def find_missing_bones(scene: Scene, settings: BoneNames) -> Iterator[Finding]:
    """A character lacks a bone that the project asks for, or has no rig at all.

    The meshes of one armature are one character. An armature that moves nothing, such as a metarig, is judged
    only where there is no character.
    """
    if not settings.names:
        raise NotApplicable("no bones are set")
    for character in _characters(scene):
        bones = [bone for rig in character.rigs for bone in scene.inventory.rigging[rig].bones]
        cause = "" if character.rigs else "no armature deforms or holds it"
        fix = (
            "Add or rename the bones."
            if character.rigs
            else "Bind it to its rig, or except it from the rule."
        )
        yield from _lacking(scene, character, "bone", settings.names, bones, cause, fix)


@check("required.clips", reads=Detail.OUTLINER | Detail.RIGGING, severity=Severity.ERROR, on=False)
def find_missing_clips(scene: Scene, settings: ClipNames) -> Iterator[Finding]:
    """A character or a prop lacks a clip that the project asks for.

    A clip is an action that moves it, its rig or its shape keys: one that plays, is in the NLA, or is kept
    by a fake user.
    """
    if not settings.names:
        raise NotApplicable("no clips are set")
    rigging = scene.inventory.rigging
    for character in _characters(scene):
        players = (rigging[name] for name in (*character.rigs, *character.players) if name in rigging)
        clips = sorted({clip for player in players for clip in player.clips})
        fix = "Add or rename the actions, and push them down in the NLA so that they are saved."
        yield from _lacking(scene, character, "clip", settings.names, clips, "", fix)


@dataclass
class _Character:
    rigs: tuple[str, ...]
    names: list[str]
    """The first is blamed."""
    players: set[str] = field(default_factory=set)
    """The objects whose clips move it."""


def _characters(scene: Scene) -> list[_Character]:
    rigging, outliner = scene.inventory.rigging, scene.inventory.outliner
    found: dict[tuple[str, ...], _Character] = {}
    for obj in (obj for obj in drawn_together(scene).in_scope if obj.name in outliner):
        instanced = outliner[obj.name].instanced
        if own := rigging[obj.name].rigs:
            character = found.setdefault(own, _Character(own, [rig for rig in own if rig in outliner]))
        else:
            inner = {rig: None for name in instanced for rig in rigging[name].rigs if rig != name}
            root = _topmost_mesh(scene, obj)
            character = found.setdefault((root,), _Character((), [root]))
            character.rigs += tuple(inner)
        character.names.append(obj.name)
        character.players |= {obj.name, *obj.parents, *instanced}
    armatures = [name for name, each in rigging.items() if each.rigs == (name,) and name in outliner]
    in_use = {rig for name, each in rigging.items() for rig in each.rigs if rig != name}
    judged = {rig for character in found.values() for rig in character.rigs}
    bare = (rig for rig in armatures if in_scope(scene, rig) and rig not in judged)
    return [*found.values(), *(_Character((rig,), [rig]) for rig in bare if rig in in_use or not judged)]


def _topmost_mesh(scene: Scene, obj: RenderedObject) -> str:
    shown = objects_by_name(scene)
    return [name for name in (obj.name, *obj.parents) if name in shown and in_scope(scene, name)][-1]


def _lacking(
    scene: Scene,
    character: _Character,
    noun: str,
    wanted: tuple[str, ...],
    present: Collection[str],
    cause: str,
    fix: str,
) -> Iterator[Finding]:
    if not (missing := [name for name in wanted if not any_fits(present, (name,))]):
        return
    others = [name for name in present if not any_fits([name], wanted)]
    has = f"it has {listed([f'{name!r}' for name in present], 5) or f'no {noun}s'}"
    finding = users(scene, character.names).finding(
        f"It lacks {count(len(missing), noun)}: {listed([f'{name!r}' for name in missing], 8)}.",
        cause or f"{has}.{did_you_mean(missing[0], others)}".removesuffix("."),
        fix,
        kinds=missing,
    )
    yield replace(finding, amount=len(missing))
