"""The clips that would ship: actions that play, are stashed in the NLA, or are kept by a fake user."""

import math
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import field
from functools import cache, cached_property

import bpy
import numpy as np

from ...core.contract.shipped_objects import ClipUse
from ...core.geometry.arrays import spread_over
from ...core.lazy_dataclass import dataclass
from .. import compat
from ..files.import_fixes import whole_name
from ..rna import Dynamic, read

MAX_CLIP_FRAMES = 2400
_PLACING = ("location", "rotation_", "scale", "delta_", "constraints[")
_POSING = ("pose.bones[", "key_blocks[", "eval_time")
_MEMBER = re.compile(r'(?:pose\.bones|key_blocks)\["((?:[^"\\]|\\.)*)"\]')


@dataclass(eq=False)
class ClipPlayer:
    """An object, or its shape keys, with the action that it plays in a clip."""

    obj: bpy.types.Object
    owner: Dynamic
    action: bpy.types.Action
    slot: Dynamic
    """None before Blender 4.4."""
    use: ClipUse
    aliases: set[str] = field(default_factory=set)

    @cached_property
    def curves(self) -> list[bpy.types.FCurve]:
        return compat.slot_curves(self.action, self.slot)

    @cached_property
    def paths(self) -> set[str]:
        return {curve.data_path for curve in self.curves}

    @property
    def places_object(self) -> bool:
        return self.owner == self.obj and any(path.startswith(_PLACING) for path in self.paths)

    @cached_property
    def members(self) -> set[str]:
        return members_of(self.paths)

    @property
    def moves_something(self) -> bool:
        """Keys on visibility or a colour make no clip. A rig's own properties may drive its bones."""
        kinds = (*_PLACING, *_POSING, *("[",) * (self.obj.type == "ARMATURE"))
        return any(path.startswith(kinds) for path in self.paths)

    @property
    def is_active(self) -> bool:
        data = self.owner.animation_data
        is_alone = data and data.action == self.action and not data.use_tweak_mode
        return bool(is_alone and data.action_influence == 1 and all(track.mute for track in data.nla_tracks))


@dataclass(eq=False)
class BlenderClip:
    name: str
    players: list[ClipPlayer]

    @cached_property
    def span(self) -> tuple[float, float]:
        starts, ends = zip(*(player.action.frame_range[:] for player in self.players), strict=True)
        return round(min(starts), 4), round(max(ends), 4)

    @cached_property
    def frames(self) -> tuple[float, ...]:
        """Every key, and every whole frame between them. Where those are too many, keys come first."""
        start, end = self.span
        times = [
            read(curve.keyframe_points, "co", np.float32, 2)[:, 0] for p in self.players for curve in p.curves
        ]
        keys = np.unique(np.concatenate([[start, end], *times]).astype(np.float64).round(3))
        keys = keys[(keys >= start - 1e-3) & (keys <= end + 1e-3)]
        keys = keys[spread_over(len(keys), MAX_CLIP_FRAMES * 3 // 4)]
        first = math.ceil(start - 1e-3)
        whole = first + spread_over(max(math.floor(end + 1e-3) + 1 - first, 0), MAX_CLIP_FRAMES)
        return tuple(np.union1d(keys, whole).tolist())


def find_clips(objects: Mapping[str, bpy.types.Object], is_imported: bool) -> dict[str, BlenderClip]:
    owners = {owner: obj for obj in objects.values() for owner in (obj, shape_keys_of(obj)) if owner}
    players = [
        player
        for obj in objects.values()
        for owner in filter(None, (obj, shape_keys_of(obj)))
        for player in _assigned(obj, owner)
    ]
    assigned = {(player.action, player.slot) for player in players}
    names_of = cache(_names_of)
    for action in bpy.data.actions:
        # A pose library is no animation. An importer keeps what it brought in by other means.
        if (action.use_fake_user or is_imported) and not action.asset_data:
            slots = (slot for slot in compat.slots_of(action) if (action, slot) not in assigned)
            players += [
                player for slot in slots for player in _kept(action, slot, owners, names_of, is_imported)
            ]
    clips: dict[str, list[ClipPlayer]] = defaultdict(list)
    for player in players:
        if player.moves_something:
            clips[_imported_name(player) if is_imported else player.action.name].append(player)
    return {name: BlenderClip(name, found) for name, found in sorted(clips.items())}


def members_of(paths: Iterable[str]) -> set[str]:
    """The bones or shape keys that these data paths lead to."""
    return {bpy.utils.unescape_identifier(found[1]) for found in map(_MEMBER.match, paths) if found}


def shape_keys_of(obj: bpy.types.Object) -> Dynamic:
    return getattr(obj.data, "shape_keys", None)


def _assigned(obj: bpy.types.Object, owner: Dynamic) -> Iterator[ClipPlayer]:
    if not (data := owner.animation_data):
        return
    found: dict[bpy.types.Action, ClipPlayer] = {}
    if data.action:
        found[data.action] = ClipPlayer(obj, owner, data.action, compat.slot_of(data), ClipUse.PLAYING)
    for track in data.nla_tracks:
        for strip in (inner for meta in track.strips for inner in (meta, *meta.strips) if inner.action):
            player = ClipPlayer(obj, owner, strip.action, compat.slot_of(strip), ClipUse.STASHED)
            player = found.setdefault(strip.action, player)
            player.aliases |= {track.name, strip.name} - {strip.action.name}
            if data.use_nla and not (track.mute or strip.mute):
                player.use = ClipUse.PLAYING
    yield from found.values()


def _kept(
    action: bpy.types.Action,
    slot: Dynamic,
    owners: Mapping[Dynamic, bpy.types.Object],
    names_of: Callable[[Dynamic], set[str]],
    is_imported: bool,
) -> list[ClipPlayer]:
    """Its players are those that it was made for, by name, or else those that have the bones that it keys."""
    made_for = slot.name_display if slot else ""
    probe = ClipPlayer(next(iter(owners.values())), None, action, slot, ClipUse.KEPT) if owners else None
    if probe is None or not probe.paths:
        return []
    members, is_for_keys = probe.members, any(path.startswith("key_blocks[") for path in probe.paths)
    scores = {}
    for owner in owners:
        if isinstance(owner, bpy.types.Key) == is_for_keys:
            own = owner.key_blocks if is_for_keys else owner.pose.bones if owner.pose else ()
            share = sum(name in own for name in members) / len(members) if members else 0.0
            is_named = any(
                name == made_for or action.name.startswith((f"{name}|", f"{name}Action"))
                for name in names_of(owner)
            )
            if share > 0.5 or (is_named and (share or not members or is_imported)):
                scores[owner] = is_named, share
    best = max(scores.values(), default=None)
    return [
        ClipPlayer(owners[o], o, action, slot, ClipUse.KEPT) for o, score in scores.items() if score == best
    ]


def _names_of(owner: Dynamic) -> set[str]:
    """A renamed object's old name lives on in its mesh, and in the slots of the actions that it plays."""
    if not isinstance(owner, bpy.types.Object):
        return {owner.name}
    names = {owner.data.name} if owner.data and owner.data.users == 1 else set()
    names |= {player.slot.name_display for player in _assigned(owner, owner) if player.slot}
    return {owner.name, *(name for name in names if name not in bpy.data.objects)}


def _imported_name(player: ClipPlayer) -> str:
    """The animation's name in the file. Importers add that of the object, which a game never sees."""
    name = whole_name(player.action)
    if name.startswith(f"{player.owner.name}|"):
        return name.removeprefix(f"{player.owner.name}|")
    return next((alias for alias in sorted(player.aliases) if name.startswith(f"{alias}_")), name)
