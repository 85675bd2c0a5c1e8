"""What an export loses that no picture of one object shows. These run in compare and export-check."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from ...core.exchange.animation_setup import plain_name
from ...core.exchange.round_trip import HelperMotion, RoundTrip, SampledFile
from ...core.findings import Finding, Severity, as_vector
from ...core.scene.rendered_scene import Detail
from ...core.wording import count, listed, number
from ..registry import check
from .export_causes import option

_STILL_FORMATS = ("obj", "stl", "ply")


@check("export.shape_keys", severity=Severity.ERROR)
def find_lost_shape_keys(trip: RoundTrip) -> Iterator[Finding]:
    """Shape keys of the reference are not in the other file.

    Keys that did arrive are compared one by one at full strength, under shape.changed.
    """
    if trip.other.format in _STILL_FORMATS:
        return
    for group in trip.grouping.groups:
        if lost := trip.lost_shape_keys(group):
            obj = trip.reference.objects[group.references[0]]
            stack = [modifier.kind for modifier in obj.modifiers if modifier.kind != "Armature"]
            if not trip.is_export:
                cause, fix = "they were deleted or renamed", "Restore them from the reference."
            elif stack:
                cause = f"the exporter applied its {listed(stack)} modifier, which drops shape keys"
                fix = f"Apply or remove the modifier first, or switch off {option(trip, 'modifiers')}."
            else:
                cause, fix = "the exporter left shape keys out", f"Switch on {option(trip, 'shape keys')}."
            name, *related = trip.shown_names(group)
            yield Finding(
                name,
                f"It lost {count(len(lost), 'shape key')}: {listed(lost)}.",
                cause,
                fix,
                related=tuple(related),
                location=as_vector(obj.world_box.mean(axis=0)),
                measures={"shape_keys": len(lost)},
                amount=len(lost),
            )


@check("export.lights", severity=Severity.WARNING)
def find_dimmed_lights(trip: RoundTrip) -> Iterator[Finding]:
    """Lights arrive with another strength, as when they are written in other units."""
    if not trip.is_export:
        return
    arrived = {plain_name(name): light for name, light in trip.other.setup.lights.items()}
    by_ratio = defaultdict(list)
    for name, light in trip.reference.setup.lights.items():
        twin = arrived.get(plain_name(name))
        if twin and light.power > 0 and not 0.9 < twin.power / light.power < 1.1:
            by_ratio[twin.power / light.power].append(name)
    if by_ratio:
        ratio = max(by_ratio, key=lambda value: len(by_ratio[value]))
        name, *related = (name for names in by_ratio.values() for name in names)
        yield Finding(
            name,
            f"{count(1 + len(related), 'light')} came back at {number(ratio)} times the strength.",
            f"the {trip.other.format_name} file holds its lights in other units than a reader expects",
            f"Check {option(trip, 'light units')}.",
            related=tuple(related),
            measures={"strength_ratio": ratio},
            amount=max(ratio, 1 / max(ratio, 1e-9)),
        )


@check("export.dropped", severity=Severity.ERROR)
def find_dropped_features(trip: RoundTrip) -> Iterator[Finding]:
    """A whole kind of content is not in the export: animation, shape keys, skinning or lights.

    Each kind is said once, however many objects have it. Lost animation or skinning is an error, and so
    is motion from a Python driver that was not allowed to run. What the format cannot carry is a warning.
    Lights are only an info, since most assets are lit where they are used.
    """
    if not trip.is_export:
        return
    reference, other = trip.reference, trip.other
    is_still = other.format in _STILL_FORMATS
    shipped = {name for group in trip.grouping.groups for name in group.references}

    def dropped(kind: str, names: Sequence[str], never: bool, severity: Severity) -> Iterator[Finding]:
        if names:
            cause = f"{other.format_name} cannot carry {kind}" if never else "the exporter left that out"
            fix = "Use glTF, FBX or USD if that matters." if never else f"Switch on {option(trip, kind)}."
            message = f"The export has no {kind}, which concerns {listed(names)}."
            yield Finding(None, message, cause, fix, related=tuple(names), severity=severity, topic=kind)

    loss = Severity.WARNING if is_still else Severity.ERROR
    still = {plain_name(name): cannot_move for name, cannot_move in other.still.items()}
    helpers = {name: motion for name, motion in reference.helpers.items() if plain_name(name) in still}
    # Only USD carries the likes of a lens, and it does so whenever it has a range of frames.
    is_timeless = other.format == "usd" and len(set(other.setup.frame_range)) == 1
    lost = {
        name
        for name, motion in helpers.items()
        if (motion and is_timeless) or (HelperMotion.PLACE in motion and still[plain_name(name)])
    }
    # Strips of the NLA arrive as actions that do not play.
    if not other.moving and (reference.setup.clips or not other.setup.has_actions):
        moving = reference.moving & shipped
        if is_still or other.format == "usd" or any(_has_channels(reference, name) for name in moving):
            lost |= moving
        else:
            for finding in dropped("animation of modifiers", sorted(moving), True, Severity.WARNING):
                yield replace(finding, fix="Use USD, or bake it to bones or shape keys.")
    for finding in dropped("animation", sorted(lost), is_still, loss):
        is_keyed = is_still or reference.setup.has_actions or is_timeless
        yield finding if is_keyed else replace(finding, fix="Bake the motion to keyframes.")
    exported = shipped | helpers.keys()
    if frozen := {name: drivers for name, drivers in reference.setup.frozen.items() if name in exported}:
        drivers = listed(sorted({driver for drivers in frozen.values() for driver in drivers}))
        yield Finding(
            None,
            f"What Python drives is frozen in the export, which concerns {listed(sorted(frozen))}.",
            f"scripts are off, so the driver on {drivers} did not run",
            "If you trust the file, allow its scripts (--allow-scripts). Or bake the driver to keyframes.",
            related=tuple(sorted(frozen)),
            severity=loss,
            topic="drivers",
        )
    if is_still:
        keyed = [name for name, obj in reference.setup.objects.items() if obj.shape_keys and name in shipped]
        yield from dropped("shape keys", keyed, True, Severity.WARNING)
    stiff = [g for g in trip.grouping.groups if not other.scene.inventory.skins.keys() & g.others]
    skinned = [
        name for group in stiff for name in group.references if name in reference.scene.inventory.skins
    ]
    yield from dropped("skinning", skinned, is_still, loss)
    if reference.scene.scope is None and not other.setup.lights:
        yield from dropped("lights", list(reference.setup.lights), is_still, Severity.INFO)
    elif other.format == "gltf" and other.setup.lights:
        areas = [name for name, light in reference.setup.lights.items() if light.kind == "AREA"]
        for finding in dropped("area lights", areas, True, Severity.WARNING):
            yield replace(finding, fix="Use point, spot or sun lights.")


def _has_channels(file: SampledFile, name: str) -> bool:
    """Whether it moves in a way that glTF and FBX can hold: as a whole, by bones or by shape keys."""
    still, setup = file.objects[name], file.setup.objects.get(name)
    posed = [
        changed[name] for moment, changed in file.changes.items() if name in changed and not moment.at_rest
    ]
    return any(obj.controls != still.controls or (obj.matrix != still.matrix).any() for obj in posed) or (
        name in file.scene.inventory.skins and not (setup and setup.is_simulated)
    )


@check("export.textures", reads=Detail.IMAGES, severity=Severity.WARNING)
def find_textures_left_behind(trip: RoundTrip) -> Iterator[Finding]:
    """The export points at textures outside its own folder, so they will not travel with it.

    Without --output the folder is not known, and this is only an info.
    """
    if not trip.is_export:
        return
    folder = trip.destination or trip.other.path.parent
    images = trip.other.scene.inventory.images
    files = {texture: Path(i.file).resolve() for texture, i in images.items() if i.file and not i.is_missing}
    outside = {texture for texture, file in files.items() if not file.is_relative_to(folder.resolve())}
    users: list[str] = []
    for group in trip.grouping.groups:
        if any(outside & set(m.textures) for n in group.others for m in trip.other.objects[n].materials):
            users += trip.shown_names(group)
    if users:
        names = sorted({texture.name for texture in outside})
        yield Finding(
            users[0],
            f"{listed(names)} {'is' if len(names) == 1 else 'are'} left behind, outside the export's folder.",
            "the export only names its textures by their paths on this machine",
            f"Set {option(trip, 'textures')}.",
            related=tuple(users[1:]),
            amount=len(names),
            severity=Severity.INFO if trip.options is not None and not trip.destination else Severity.WARNING,
        )


@check("export.matching", severity=Severity.WARNING)
def tell_how_files_were_matched(trip: RoundTrip) -> Iterator[Finding]:
    """The two files differ in units or axes, or it is uncertain which object is which.

    An info, unless it is our own export that comes back at another size or attitude.
    """
    if words := trip.conversion.in_words:
        yield Finding(
            None,
            f"It {'is' if trip.conversion.is_certain else 'seems to be'} {words}, and was converted back.",
            "the two files use other units or axes"
            + (", which is uncertain: only their bounds agree" * (not trip.conversion.is_certain)),
            "Check the exporter's scale and axes, unless its reader expects that.",
            severity=Severity.INFO if trip.options is None else Severity.WARNING,
            topic="conversion",
        )
    for group in trip.grouping.groups:
        if group.doubt:
            name, *related = trip.shown_names(group)
            others, references = listed(group.others), listed(group.references)
            yield Finding(
                name,
                f"The match of {others} with the reference's {references} is uncertain.",
                group.doubt,
                "If they are not the same thing, read their findings as one object missing and one added.",
                is_remark=True,
                related=tuple(related),
            )
