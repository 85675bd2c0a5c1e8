"""Tells the ledger which changes playing has settled, and at which frames a render should judge the rest."""

from collections import defaultdict
from collections.abc import Iterator

import bpy

from ...capture.motion.deformers import Deformers
from ...capture.rna import dynamic
from ...core.animation.track_comparison import TrackDeviation
from ...core.animation.tracks import SCENE, Holder, ValueChannel
from ...core.properties.ledger import Ledger, PropertyChange
from ...detectors.animation.track_changes import what_differs
from .edit_search import moves_object
from .replay import ShotReplay

_FOLLOWED = ("scene", "objects", "actions", "cameras", "lights", "materials", "worlds", "node_groups")
_POSED = ("shape_keys", "armatures", "curves", "lattices")
_NOT_FOLLOWED = (
    "particles",
    "textures",
    "lightprobes",
    "linestyles",
    "masks",
    "movieclips",
    "volumes",
    "cache_files",
)
MAX_OWNERS = 3


def harmless_changes(
    replay: ShotReplay, ledger: Ledger, doubts: list[TrackDeviation], has_poses: bool
) -> Iterator[PropertyChange]:
    """Among the unexplained. `has_poses` says that another stage compares what deforms, at every frame."""
    open_names = {deviation.name for deviation in doubts} | {
        name for name in replay.now if replay.is_frozen(name)
    }
    open_names |= {name for name, outcome in replay.outcomes.items() if outcome.is_left}
    unfollowed = _unfollowed_actions()
    for change in ledger.unexplained:
        reached = change.reaches or {SCENE}
        if not open_names.isdisjoint(reached):
            continue
        if change.is_animation:
            is_followed = change.kind in (*_FOLLOWED, *_POSED) and not any(
                f'["{n}"]' in change.difference.path for n in unfollowed
            )
            # Of an object inside an instance, only what it does to the instancer's shape is followed.
            is_followed = is_followed and all(map(replay.timeline.is_member, change.owners))
            if is_followed and (has_poses or not _may_pose(replay, change)):
                yield change
        elif moves_object(change) and _keeps_its_path(replay, str(change.object)):
            yield change


def posing_changes(replay: ShotReplay, ledger: Ledger) -> list[PropertyChange]:
    """Edits of animation that bend or carry a surface, and leave their own object on its path."""
    timed = (c for c in ledger.unexplained if c.is_animation and replay.moved.isdisjoint(c.owners))
    return [change for change in timed if _may_pose(replay, change)]


def edited_deformers(replay: ShotReplay, ledger: Ledger) -> set[str]:
    objects, deformers = replay.timeline.objects, Deformers()
    reached = {name for change in ledger.changes for name in change.reaches}
    return {name for name in reached & objects.keys() if deformers.may_deform(objects[name])}


def keys_of_new_modifiers(ledger: Ledger, doubts: list[TrackDeviation]) -> dict[str, list[PropertyChange]]:
    """By the path of each, the edits of animation that change nothing but its values."""
    found = defaultdict(list)
    added = [c for c in ledger.changes if c.fields == ("modifiers",) and c.edits[0].approved is None]
    for change in (change for change in ledger.unexplained if added and change.is_animation):
        own = [c for c in added if c.object in change.owners]
        paths = [f".{d.channel.path}" if d.channel else "" for d in doubts if d.name in change.reaches]
        keyed = [next((c for c in own if path.startswith(c.edits[0].path)), None) for path in paths]
        for modifier in set(filter(None, keyed)) if all(keyed) else ():
            found[modifier.difference.path].append(change)
    return found


def hand_over(replay: ShotReplay, ledger: Ledger, doubts: list[TrackDeviation], approved_frame: int) -> None:
    for change in ledger.unexplained:
        own = [doubt for doubt in doubts if doubt.name in (change.reaches or {SCENE})]
        frames = [frame for doubt in own for frame in doubt.telling_frames]
        if change.is_animation:
            ledger.played[change] = [what_differs(doubt) for doubt in own if doubt.channel]
        for name in change.owners[:MAX_OWNERS]:
            frames += _best_frames(replay, name, approved_frame)
        if frames:
            ledger.look_at([change], list(dict.fromkeys(frames))[:3])


def _best_frames(replay: ShotReplay, name: str, approved_frame: int) -> list[int]:
    """Where it shows most, if that is not so at the approved frame."""
    subject = replay.approved.subjects.get(name)
    if not (subject and subject.frames and (track := replay.approved.track(name)) and track.frames):
        return []
    power = track.values.get(ValueChannel(Holder.DATA, "", "energy"))
    presence = track.enabled * track.sizes * (1 if power is None else abs(power[:, 0]))
    at = approved_frame - track.frames.start
    is_faint = not 0 <= at < len(presence) or presence[at] < 0.5 * presence.max()
    return (
        [track.frames[int(presence.argmax())]] if is_faint and presence.min() < 0.5 * presence.max() else []
    )


def _keeps_its_path(replay: ShotReplay, name: str) -> bool:
    """An applied transform comes with another mesh, and only the two together change nothing."""
    return name in replay.outcomes and name not in replay.moved and name not in replay.approved.spaces


def _may_pose(replay: ShotReplay, change: PropertyChange) -> bool:
    owners = filter(None, map(replay.timeline.objects.get, change.owners))
    return change.kind in _POSED or any(obj.pose or getattr(obj.data, "shape_keys", None) for obj in owners)


def _unfollowed_actions() -> set[str]:
    blocks = (block for kind in _NOT_FOLLOWED for block in getattr(bpy.data, kind))
    playing = filter(None, (dynamic(block).animation_data for block in blocks))
    users = (
        user for data in playing for user in (data, *(s for track in data.nla_tracks for s in track.strips))
    )
    return {bpy.utils.escape_identifier(user.action.name) for user in users if user.action}
