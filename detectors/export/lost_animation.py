"""Animation that never arrives, or that arrives late, in the file as it is written."""

from collections import defaultdict
from collections.abc import Iterator

from ...core.exchange.animation_setup import PLACE, VISIBILITY, AnimatedProperty, plain_name
from ...core.exchange.remedies import edit_remedy
from ...core.exchange.round_trip import RoundTrip
from ...core.exchange.written_file import Channel, WrittenClip, WrittenExport, WrittenFile
from ...core.findings import Finding, Severity
from ...core.lazy_dataclass import dataclass
from ...core.settings import setting
from ...core.wording import listed, number
from ..data.locations import users
from ..registry import check
from .export_causes import motion_causes, options_for
from .losses import STILL_FORMATS, without_animation
from .shipped import file_of, in_scope, objects_with, source_names


@dataclass(frozen=True)
class ClipStartSettings:
    max_delay_s: float = setting(0.25, "How long after time zero a clip's first key may come")


@check("export.animation", severity=Severity.ERROR)
def find_lost_animation(export: WrittenExport) -> Iterator[Finding]:
    """Something changes over time in the source, and the export has no channel for it.

    It covers every keyed or driven property that shows: visibility, a material's values and mapping, movie
    textures, lamps and lenses, and cameras, lamps and empties that a constraint, a path or a driver moves.
    The settings of lamps and cameras, empties, and formats without animation give a warning.
    """
    trip = export.trip
    if not trip.reference.setup.animated:
        return
    file, told = file_of(export), without_animation(trip)
    has_none = trip.other.format in STILL_FORMATS or (trip.other.format == "usd" and not file.channels)
    if told and has_none:
        return
    lost: dict[tuple[bool, str, bool], list[AnimatedProperty]] = defaultdict(list)
    for item in trip.reference.setup.animated:
        if not _arrives(item, file) and not (PLACE in item.aspects and item.owner in told):
            lost[item.is_material, item.owner, PLACE in item.aspects].append(item)
    alike: dict[tuple[str, tuple[str, ...]], list[tuple[list[str], list[AnimatedProperty]]]] = defaultdict(
        list
    )
    for (is_material, owner, moves), items in lost.items():
        if names := _concerned(trip, is_material, owner, moves):
            alike[owner * is_material, tuple(dict.fromkeys(i.label for i in items))].append((names, items))
    for (material, labels), found in alike.items():
        names = list(dict.fromkeys(name for each, _ in found for name in each))
        yield _finding(trip, names, material, labels, [item for _, items in found for item in items])


def _arrives(item: AnimatedProperty, file: WrittenFile) -> bool:
    lengths = (file.channels.get(Channel(item.is_material, plain_name(item.owner), a)) for a in item.aspects)
    return all(seconds is not None and seconds > item.seconds - 0.1 for seconds in lengths)


def _concerned(trip: RoundTrip, is_material: bool, owner: str, moves: bool) -> list[str]:
    """The objects that shipped without it."""
    if is_material:
        return objects_with(trip, owner)
    # A surface that hangs from it has the loss in its own place.
    if moves and any(owner in obj.parents for obj in trip.reference.scene.objects):
        return []
    has_surface = any(owner in group.references for group in trip.grouping.groups)
    has_shipped = has_surface or plain_name(owner) in map(plain_name, trip.other.still)
    return [owner] if has_shipped and in_scope(trip, owner) else []


def _finding(
    trip: RoundTrip, names: list[str], material: str, labels: tuple[str, ...], items: list[AnimatedProperty]
) -> Finding:
    name, first = trip.other.format_name, items[0]
    what = f"In '{material}', the {listed(labels)}" if material else f"Its {listed(labels)}"
    message = f"{what} {'is' if len(labels) == 1 else 'are'} animated in the source, but not in the export."
    if PLACE in first.aspects:
        message = "It moves in the source, and that motion is not in the export."
        cause, fix = f"{first.by} moves it, and the {name} export holds no keys for that", "Key it by hand."
        remedies = tuple(motion_causes(trip, names))
    else:
        cause = f"it is changed by {first.by}, for which the {name} export has no channel"
        fix = "Animate it in the engine, from a script or a shader."
        remedies = options_for(trip, cause, "animated settings")
        if VISIBILITY in first.aspects:
            words = "Key its scale to zero in place of hiding it"
            remedies += (edit_remedy(cause, words, "scale_to_hide", objects=names),)
    is_minor = all(item.is_minor for item in items) or trip.other.format in STILL_FORMATS
    blamed = users(trip.reference.scene, names)
    return Finding(
        names[0],
        message,
        cause,
        fix,
        tuple(names[1:]),
        blamed.location,
        severity=Severity.WARNING if is_minor else Severity.ERROR,
        topic=material or first.aspects[0],
        kinds=labels,
        remedies=remedies,
    )


@check("export.clip_start", severity=Severity.ERROR)
def find_late_clips(export: WrittenExport, settings: ClipStartSettings) -> Iterator[Finding]:
    """A clip's first key comes late, so a game stands still until then, at every turn of a loop.

    glTF plays each clip from time zero. Objects that take turns, each with a single clip, are fine as long as
    the first starts on time.
    """
    trip = export.trip
    if trip.other.format != "gltf" or not trip.other.setup.has_actions:
        return
    clips = file_of(export).clips
    limit = max(settings.max_delay_s, 1.01 / trip.reference.setup.frames_a_second)
    late = [clip for clip in clips if clip.start_seconds > limit and clip.end_seconds > clip.start_seconds]
    together = [clip for clip in clips if _takes_turns(clip, clips)]
    if any(clip.start_seconds <= limit for clip in clips):
        late = [clip for clip in late if clip not in together]
    held = {node for clip in late for node in clip.nodes}
    names = [name for name in source_names(trip, _players(trip, held)) if in_scope(trip, name)]
    if not late or (not names and trip.reference.scene.scope is not None):
        return
    delay, titles = min(clip.start_seconds for clip in late), [clip.name for clip in late]
    frame = round(delay * trip.reference.setup.frames_a_second)
    cause = f"its first key is at frame {frame}, and glTF plays a clip from time zero"
    # Sliding each clip by itself would put objects that take turns out of step.
    can_slide = len({round(clip.start_seconds, 3) for clip in late if clip in together}) < 2
    moved = edit_remedy(
        cause, "Move the keys so that they start at frame 1", "start_at_first_frame", actions=titles
    )
    yield Finding(
        names[0] if names else None,
        f"{listed([f'{title!r}' for title in titles])} {'starts' if len(late) == 1 else 'start'} "
        f"{number(delay)} s late in the export.",
        cause,
        "Move the keys of each clip to the start of the timeline.",
        tuple(names[1:]),
        measures={"delay_s": delay},
        amount=delay,
        remedies=(*(options_for(trip, cause, "clip start") if can_slide else ()), moved),
    )


def _takes_turns(clip: WrittenClip, clips: tuple[WrittenClip, ...]) -> bool:
    others = {node for other in clips if other is not clip for node in other.nodes}
    return not clip.moves_joints and others.isdisjoint(clip.nodes)


def _players(trip: RoundTrip, nodes: set[str]) -> list[str]:
    """The objects among the nodes, and those that are skinned to the others."""
    skins = trip.other.scene.inventory.skins
    skinned = [name for name, skin in skins.items() if nodes.intersection(skin.bones)]
    return list(dict.fromkeys([*sorted(nodes & trip.other.still.keys()), *skinned]))
