"""contract.clips: every clip that would ship, by its name, its range and the motion that it gives."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import TypeVar

from ...core.contract.contract_arrays import ClipMotion
from ...core.contract.contract_evidence import Claim, Contract, ContractPart, Illustrator, Matcher, data_path
from ...core.contract.shipped_objects import ClipEntry, ClipUse
from ...core.exchange.remedies import edit_remedy
from ...core.findings import Difference, Finding, Remedy, Repair, Severity, as_vector
from ...core.spans import from_zero
from ...core.wording import count, number
from ..baseline.scene_changes import find_moved
from ..registry import check
from . import contract_wording as words
from .attachments import find_pivot_changes
from .clip_matching import ClipMatch, ClipMatcher
from .clip_pictures import clip_playback
from .motion_meter import Drift
from .rig_bones import broken_bones
from .told_elsewhere import any_of, consequences, dropped, found_by, in_motion

T = TypeVar("T")
_RESTING = "clips of a resting armature"
_LEFT_POSED, _BENDY, _CUT_SHORT = "bones left posed", "bendy bones", "last frames"
_KEPT = "only a fake user keeps it, and the exporter takes the actions that play or are stashed in the NLA"


@check("contract.clips", severity=Severity.ERROR)
def find_clip_changes(contract: Contract, settings: words.ReachSettings) -> Iterator[Finding]:
    """A clip is lost, plays differently, or has another length or start.

    A clip is an action that plays, is stashed in the NLA, or is kept by a fake user and fits an object. Each
    is played alone, at every key and every frame, and judged by where it takes vertices and sockets.
    Redundant keys, baking, stashing and bones that nothing follows do not count. A renamed clip is a
    warning. One bone that goes wrong in many clips is one finding.
    """
    if contract.export and (contract.export.is_flat or contract.export.format == "usd"):
        yield from _never_carried(contract)
        return
    matcher = ClipMatcher(contract, settings.share(contract))
    matches, is_export = matcher.matches(), bool(contract.export)
    lost = _grouped(
        (match for match in matches if not match.now),
        lambda match: match.old.use is ClipUse.KEPT if is_export else (match.object, match.is_playing),
    )
    for groups in _grouped(lost, lambda group: tuple(match.name for match in group)):
        yield _lost(contract, [match for group in groups for match in group])
    if renamed := [match for match in matches if match.is_renamed and not match.is_nameless]:
        yield from (
            _renamed(contract, group) for group in _grouped(renamed, lambda m: m.object * (not is_export))
        )
    retimed = [match for match in matches if _is_retimed(match, matcher, is_export)]
    for group in _grouped(retimed, lambda match: (is_export or match.name, match.is_playing)):
        yield _retimed(contract, group, matcher.scale)
    changed = {match.name for match in retimed}
    drifts = [(match, drift) for match in matches if match.name not in changed for drift in match.drifts]
    led = {match.name for match, _ in drifts if match.old.is_own}
    for found in _grouped((d for d in drifts if d[0].old.is_own or d[0].name not in led), _edit_of(contract)):
        yield _drifted(contract, matcher, found)


def _grouped(items: Iterable[T], key: Callable[[T], Hashable]) -> list[list[T]]:
    groups = defaultdict(list)
    for item in items:
        groups[key(item)].append(item)
    return list(groups.values())


def _edit_of(contract: Contract) -> Callable[[tuple[ClipMatch, Drift]], Hashable]:
    """What the clips that one edit has changed have in common."""

    def key(found: tuple[ClipMatch, Drift]) -> Hashable:
        match, drift = found
        if contract.export:
            topic = _export_cause(contract, match, drift)[0]
            return topic, match.is_playing and topic != _RESTING
        return (match.object, drift.kind, *((drift.culprit, match.is_playing) if match.is_edited else ()))

    return key


def _finding(
    contract: Contract,
    topic: str,
    matches: list[ClipMatch],
    draft: Finding,
    told: Matcher | None = None,
    illustrate: Illustrator | None = None,
) -> Finding:
    """`draft` has the words. What plays is followed by other checks too."""
    objects = list(dict.fromkeys(match.object for match in matches))
    family, names = contract.family(*objects), list(dict.fromkeys(match.name for match in matches))
    has_clips = any(obj.clips for obj in contract.new.objects.values())
    playing = contract.family(*(match.object for match in matches if match.is_playing))
    # No frame shows a name, or the loss of a clip that does not play.
    is_unseen = any(match.is_renamed or not (match.now or match.is_playing) for match in matches)
    elsewhere = any_of(
        told, dropped("animation", family if has_clips else None), dropped("skinning", family),
        None if is_unseen else in_motion(playing),
    )  # fmt: skip
    clips = {name for match in matches for name in (match.name, match.now) if name}
    involved = [
        name for name, obj in contract.old.objects.items() if name in objects or _follows(obj.clips, clips)
    ]
    finding = replace(
        draft,
        object=contract.shown(objects[0]),
        related=tuple(map(contract.shown, objects[1:])),
        location=draft.location or words.origin_of(contract, objects[0]),
        topic=topic + " that play" * bool(playing and not is_unseen)
        if contract.export
        else f"{topic}: {names[0]}",
        spans=words.each_of(names) | draft.spans,
    )
    parts = tuple(ContractPart(name, "clips", clip) for name in involved for clip in clips)
    has_others = all(contract.new.objects[contract.partners[name]].clips for name in objects)
    if contract.export and playing and has_others and not any(match.now for match in matches):
        # The export plays another clip in its place, which is no second fault.
        return contract.claim(finding, Claim(parts, explains=consequences(playing)))
    return contract.claim(finding, Claim(parts, elsewhere, illustrate=illustrate))


def _follows(entries: Mapping[str, ClipEntry], clips: set[str]) -> bool:
    return any(name in entries and not entries[name].is_own for name in clips)


def _names(matches: Iterable[ClipMatch]) -> list[str]:
    return list(dict.fromkeys(match.name for match in matches))


def _never_carried(contract: Contract) -> Iterator[Finding]:
    assert contract.export
    matches = [
        ClipMatch(name, clip, entry)
        for name, obj in contract.old.objects.items()
        if name in contract.judged
        for clip, entry in obj.clips.items()
        if entry.is_own and entry.use is not ClipUse.PLAYING
    ]
    if matches:
        what = "animation" if contract.export.is_flat else "clips beside its one timeline"
        cause = f"{contract.export.format_name} cannot carry {what}"
        found = _lost(contract, matches)
        yield replace(found, cause=cause, fix=words.OTHER_FORMAT, severity=Severity.WARNING, remedies=())


def _lost(contract: Contract, matches: list[ClipMatch]) -> Finding:
    names, topic = _names(matches), "lost clips"
    message = f"It lost {words.named('clip', names)}."
    cause = "its action was deleted, was taken off the object with no fake user, or is no clip of it any more"
    fix, remedies = "Append the action from the approved revision, and stash it.", contract.remedies("clips")
    if contract.export:
        message = words.sentence(f"the export lacks {words.named('clip', names)}")
        cause, fix = "the exporter did not write it", words.CHECK_OPTIONS
    if contract.export and contract.export.format == "fbx" and all(_is_facial(contract, m) for m in matches):
        topic, cause = "clips of shape keys", "the FBX exporter makes no take of a shape key's action"
        fix = "Use glTF, or drive the shape keys from bones, and key those."
    elif contract.export and matches[0].old.use is ClipUse.KEPT:
        topic, cause = "kept clips", _KEPT
        fix = f"Assign it to '{matches[0].object}', and press Stash in the Action Editor."
        stash = Repair("stash_action", "", {"action": names[0], "object": matches[0].object})
        remedies = (*[Remedy(fix, edit=stash)] * (len(matches) == 1), *remedies)
    differences = tuple(Difference(data_path("actions", name), "Action", name, None) for name in names)
    draft = Finding(None, message, cause, fix, differences=differences, remedies=remedies, amount=len(names))
    # A kept action no longer fits an armature that has lost its bones.
    is_kept = all(match.old.use is ClipUse.KEPT for match in matches)
    return _finding(
        contract, topic, matches, draft, broken_bones(contract, matches[0].object) if is_kept else None
    )


def _is_facial(contract: Contract, match: ClipMatch) -> bool:
    return not match.old.is_placed and bool(contract.old.read(match.old.digest, ClipMotion).keys)


def _renamed(contract: Contract, matches: list[ClipMatch]) -> Finding:
    names = {match.name: str(match.now) for match in matches}
    draft = Finding(
        None,
        words.renames("clip", names),
        *words.rename_advice(contract),
        severity=Severity.WARNING,
        differences=tuple(
            Difference(data_path("actions", b, "name"), "Name", a, b) for a, b in names.items()
        ),
        remedies=contract.remedies("clips"),
    )
    return _finding(contract, "renamed clips", matches, draft)


def _is_retimed(match: ClipMatch, matcher: ClipMatcher, is_export: bool) -> bool:
    """When an export's clips start is judged in the file as it is written."""
    if not (match.new and match.old.is_own) or match.keeps_time:
        return False
    return not matcher.is_as_long(match) or (not is_export and abs(match.new.start - match.old.start) > 0.01)


def _retimed(contract: Contract, matches: list[ClipMatch], scale: float) -> Finding:
    ranges = {
        m.name: ([m.old.start, m.old.end], [m.new.start / scale, m.new.end / scale]) for m in matches if m.new
    }
    name, ((start, end), (new_start, new_end)) = next(iter(ranges.items()))
    longer = (new_end - new_start) - (end - start)
    how = f"starts at frame {number(new_start)}, instead of {number(start)}"
    if abs(longer) > 0.01:
        how = f"has a length of {new_end - new_start:g} frames, instead of {end - start:g}"
    others = f" {count(len(ranges) - 1, 'other clip')} changed too." * (len(ranges) > 1)
    draft = Finding(
        None,
        f"The clip '{name}' {how}.{others}",
        "the exporter cut or stretched it"
        if contract.export
        else "its first or last keys, or its range, moved",
        words.CHECK_OPTIONS if contract.export else "Put the keys back, or restore the action.",
        differences=tuple(
            Difference(data_path("actions", clip, "frame_range"), "Frame Range", *both)
            for clip, both in ranges.items()
        ),
        spans=from_zero(later_frames=new_start - start, longer_frames=longer),
        remedies=contract.remedies("keys"),
    )
    return _finding(contract, "range of clips", matches, draft)


def _export_cause(contract: Contract, match: ClipMatch, drift: Drift) -> tuple[str, str, str]:
    """A topic, a cause and a fix."""
    assert contract.export and match.motions
    old, name = match.motions[0], contract.export.format_name
    if match.object in contract.export.resting_rigs:
        cause = f"'{match.object}' is set to Rest Position, so the exporter saw no bone move"
        return _RESTING, cause, "Switch the armature to Pose Position."
    segments = dict(zip(old.bones, old.segments.tolist(), strict=True)).get(drift.culprit, 1)
    if drift.kind == "bone" and segments > 1:
        cause = (
            f"'{drift.culprit}' is a bendy bone of {segments} segments, and {name} carries only plain bones"
        )
        return _BENDY, cause, "Set its Segments to 1, and bend it with a chain of plain bones."
    assert match.new
    if drift.frame - match.old.start > (match.new.end - match.new.start) / contract.export.frame_scale + 0.5:
        return _CUT_SHORT, "the exporter left out its last frame", words.CHECK_OPTIONS
    if contract.export.format == "fbx" and drift.culprit in set(old.bones) - set(old.keyed_bones):
        cause = f"it does not key '{drift.culprit}', and the exporter bakes the pose that bone was left in"
        return _LEFT_POSED, cause, "Clear the pose before exporting."
    return "motion of clips", "the exporter did not bake all that moves it", words.CHECK_OPTIONS


def _export_remedies(
    contract: Contract, matches: list[ClipMatch], topic: str, cause: str, fix: str
) -> tuple[Remedy, ...]:
    rigs = [name for name in dict.fromkeys(m.object for m in matches) if contract.old.objects[name].bones]
    if topic == _BENDY:
        return (edit_remedy(cause, fix, "skin_plainly", objects=sorted(contract.family(*rigs))),)
    if topic == _RESTING:
        return (edit_remedy(cause, fix, "use_pose_position", objects=rigs),)
    thinned = contract.remedies("keys", "animation", cause="the exporter thinned out its keys")
    if topic == _CUT_SHORT:
        fix = "Move the keys so that they start at frame 1"
        return (*thinned, edit_remedy(cause, fix, "start_at_first_frame", actions=_names(matches)))
    if not (rigs and contract.export and contract.export.format == "fbx"):
        return thinned
    unkeyed = "it does not key every channel, and the exporter bakes the pose that the rest were left in"
    keyed = edit_remedy(
        cause if topic == _LEFT_POSED else unkeyed,
        "Key the whole character on the first frame of each clip",
        "key_rest_pose",
        objects=rigs,
        actions=_names(matches),
    )
    return (keyed,) if topic == _LEFT_POSED else (*thinned, keyed)


def _drifted(contract: Contract, matcher: ClipMatcher, found: list[tuple[ClipMatch, Drift]]) -> Finding:
    found.sort(key=lambda each: -each[1].distance)
    (match, drift), matches = found[0], [match for match, _ in found]
    names, meter = _names(matches), matcher.meter(match.object)
    part = f"the {drift.kind} '{drift.culprit}'" if drift.culprit else "the object"
    where = f"at frame {drift.frame:g}" + f" of '{match.name}'" * (len(names) > 1)
    verb = "plays" if len(names) == 1 else "play"
    how = f"{f'what {part} moves' if drift.culprit else 'it'} is {contract.units.length(drift.distance)}"
    topic, cause, fix = f"motion of the {drift.kind}", f"keys that move {part} changed", "Restore the action."
    if contract.export:
        topic, cause, fix = _export_cause(contract, match, drift)
    elif not match.is_edited:
        cause = f"no key changed, but a constraint, a driver or a setting that moves {part} did"
        fix = "Undo that edit."
    measures = {"distance_m": contract.units.metres(drift.distance), "clip_frame": drift.frame}
    assert match.motions
    draft = Finding(
        None,
        words.sentence(f"{words.named('clip', names)} {verb} differently: {where}, {how} out of place"),
        cause,
        fix,
        location=as_vector(drift.place),
        measures=measures | {"share_of_size": drift.distance / max(meter.size, 1e-30)},
        severity=Severity.WARNING if topic == _LEFT_POSED else Severity.ERROR,
        spans=from_zero(distance_m=measures["distance_m"]),
        remedies=_export_remedies(contract, matches, topic, cause, fix) if contract.export else (),
    )
    told = any_of(
        None if match.is_edited and not contract.export else broken_bones(contract, match.object),
        found_by(contract.family(match.object), find_pivot_changes, *[find_moved] * (not match.is_edited))
        if drift.kind == "object"
        else None,
    )
    return _finding(
        contract, topic, matches, draft, told, partial(clip_playback, meter, *match.motions, drift.frame)
    )
