"""Why an export's shapes and objects may differ from its source's, and what to try, the likeliest first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.exchange.animation_setup import Moment, plain_name
from ...core.exchange.export_options import option_remedies
from ...core.exchange.remedies import edit_remedy, enabling, in_sentence
from ...core.exchange.round_trip import RoundTrip, SampledFile
from ...core.findings import Remedy
from ...core.geometry.arrays import Floats, diagonal, skew_cosines
from ...core.geometry.surface import vertices_of
from ...core.scene.rendered_scene import SHAPE_KEY, RenderedObject, kind_of
from ...core.wording import listed

_UNKEYED = "a constraint, a path, a driver or physics moves it, and the exporter wrote only what is keyed"
_UNPARENT = "Clear its parent, and model the shape that it is to have"
_REALIZE = "Add a Realize Instances node, or use Make Instances Real"
_APPLIES_MODIFIERS = {
    "gltf": ("export_apply", False),
    "fbx": ("use_mesh_modifiers", True),
    "obj": ("apply_modifiers", True),
}


def options_for(trip: RoundTrip, cause: str, *topics: str) -> tuple[Remedy, ...]:
    return option_remedies(trip.other.format, *topics, cause=cause)


def modifier_stack(source: RenderedObject) -> list[str]:
    return [modifier.kind for modifier in source.modifiers if modifier.kind not in ("Armature", "Collision")]


def unapplied_modifiers(trip: RoundTrip) -> tuple[Remedy, ...]:
    cause = "Apply Modifiers was off, so the export has the mesh without its modifiers"
    if trip.other.format == "usd":
        cause = "the export has the mesh before its subdivision, and leaves that to whatever reads it"
    return options_for(trip, cause, "modifiers")


def shape_causes(
    trip: RoundTrip, source: RenderedObject, arrived: Sequence[RenderedObject]
) -> Iterator[Remedy]:
    """For an object that changed shape, moved or is missing."""
    setup, name, own = trip.reference.setup.objects.get(source.name), trip.other.format_name, [source.name]
    triangles = sum(obj.triangle_count for obj in arrived)
    realised = sum(len(part.mesh.triangles) for part in source.parts if not part.is_instanced)
    stack, gaps = modifier_stack(source), trip.reference.setup.viewport_gaps.get(source.name)
    key, default = _APPLIES_MODIFIERS.get(trip.other.format, ("", True))
    is_plain = bool(setup and triangles == setup.plain_triangles)
    is_unapplied = is_plain if trip.options is None else not trip.options.get(key, default)

    def with_modifiers(remedy: Remedy) -> Remedy:
        return replace(
            remedy, options={k: v for r in unapplied_modifiers(trip) for k, v in r.options.items()}
        )

    yield from _unevaluated(trip, source.name)
    keeps_skew = any(np.allclose(_skew(s), _skew(source), atol=1e-3) for s in arrived)
    is_askew = source.name in trip.reference.setup.sheared
    if is_askew or (_skew(source).any() and not keeps_skew):
        where = " in its parent's space" * (not _skew(source).any())
        cause = f"its transform has shear{where}, from a parent's uneven scale, and {name} cannot carry shear"
        yield edit_remedy(
            cause, "Apply the parent's scale before exporting", "apply_parents_scale", objects=own
        )
        if not is_askew:
            yield Remedy(_UNPARENT, cause=cause)
    if setup and realised < source.triangle_count > triangles and source.is_instancer:
        cause = "its instances are not realised, and the exporter left them out"
        yield from options_for(trip, cause, "modifiers", "instances") if stack else ()
        yield with_modifiers(edit_remedy(cause, _REALIZE, "realize_instances", objects=own))
    if stack and is_unapplied and not gaps:
        yield from unapplied_modifiers(trip)
        if setup and setup.shape_keys:
            cause = f"the exporter writes either its {listed(stack)} modifier or its shape keys, never both"
            yield Remedy("Apply the modifier to each shape on a copy, and join those as shapes", cause=cause)
    if gaps:
        cause = f"the exporter uses viewport settings, and {listed(gaps)}"
        yield from options_for(trip, cause, "render settings")
        fix = "Make the viewport levels and switches match the render's"
        for unapplied in unapplied_modifiers(trip)[:1] if stack and is_unapplied else ():
            cause, fix = f"{unapplied.cause}; also, {cause}", f"{fix}, and {in_sentence(unapplied.fix)}"
        yield with_modifiers(edit_remedy(cause, fix, "match_viewport", objects=own))
    if unmeshed := sorted({part.unmeshed for part in source.parts if part.unmeshed}):
        cause = f"the {name} export does not carry {listed(unmeshed)}"
        yield from options_for(trip, cause, "hair") if "hair" in unmeshed else ()
        yield Remedy("Rebuild that as a mesh, or leave it out of the export", cause=cause)
    if displacing := [material.name for material in source.materials if material.displaces]:
        cause = f"{name} cannot carry a material's displacement"
        fix = "Model the displacement into the mesh, and unplug it from the material"
        yield edit_remedy(cause, fix, "unplug", materials=displacing, sockets=["Displacement"])
    if stack and (is_plain or trip.options is not None):
        yield from unapplied_modifiers(trip)
    yield from _timed_modifiers(trip, source)
    if not setup and all(part.source == source.name and not part.unmeshed for part in source.parts):
        cause = f"it is not a mesh, and the {name} export does not hold its surface"
        yield edit_remedy(cause, "Convert it to a mesh", "convert_to_mesh", objects=own)
    if is_askew:
        yield Remedy(_UNPARENT, cause=f"its transform has shear, and {name} cannot carry shear")


def pose_causes(
    trip: RoundTrip, source: RenderedObject, arrived: Sequence[RenderedObject], moment: Moment
) -> Iterator[Remedy]:
    setup, own = trip.reference.setup.objects.get(source.name), [source.name]
    if moment.shape_key:
        cause = f"the shape key '{moment.shape_key}' arrived with another shape"
        yield edit_remedy(
            cause, "Apply or remove the modifiers that alter it", "remove_modifiers", objects=own
        )
        return
    yield from _unevaluated(trip, source.name)
    before, after = _max_influences(trip.reference, [source]), _max_influences(trip.other, arrived)
    if is_unkeyed_pose(trip, source):
        cause = "its armature is posed but not keyed, and the exporter wrote the rest position"
        yield edit_remedy(cause, "Clear the pose, or key it", "clear_pose", objects=own)
        # Baking would hide it in a clip that nobody made.
        return
    kept = {plain_name(key): found for obj in arrived for key, found in obj.controls.items()}
    for name, value in () if source.is_moving else source.controls.items():
        if kind_of(name) == SHAPE_KEY and kept.get(plain_name(name), value) != value:
            cause = f"the {name} is at {value}, and arrives at {kept[plain_name(name)]}"
            yield edit_remedy(cause, "Set its value to 0, or key it", "clear_shape_keys", objects=own)
    if before > after > 0:
        cause = (
            f"bone influences were dropped: its vertices follow up to {before} bones, "
            f"and the export keeps {after}"
        )
        yield from options_for(trip, cause, "influences")
        fix = f"Use Weights > Limit Total with {after}"
        yield edit_remedy(cause, fix, "limit_weights", objects=own, limit=after)
    if setup and setup.special_skinning:
        special = listed(setup.special_skinning)
        cause = f"it is skinned with {special}, which {trip.other.format_name} cannot carry"
        yield edit_remedy(cause, f"Do without {special}, and add bones instead", "skin_plainly", objects=own)
        return
    posed, still = trip.reference.object_at(own, moment), trip.reference.objects[source.name]
    if timed := _timed_modifiers(trip, source):
        yield from timed
        return
    if not np.array_equal(posed.matrix, still.matrix):
        yield from motion_causes(trip, own)
    elif before or (setup and setup.shape_keys):
        yield from _unwritten_actions(trip)
        yield from options_for(trip, _UNKEYED, "baking")
    yield from options_for(trip, "the exporter thinned out its keys", "keys")


def _timed_modifiers(trip: RoundTrip, source: RenderedObject) -> tuple[Remedy, ...]:
    file, name, stack = trip.reference, source.name, modifier_stack(source)
    is_rigged = name in file.scene.inventory.skins or any(
        kind_of(key) == SHAPE_KEY for key in source.controls
    )
    poses = (
        changed[name] for moment, changed in file.changes.items() if name in changed and not moment.at_rest
    )
    if (
        is_rigged
        or not stack
        or trip.other.format == "usd"
        or all(_has_shape_of(p, file.objects[name]) for p in poses)
    ):
        return ()
    cause = f"its {listed(stack)} modifier changes it over time, which {trip.other.format_name} cannot carry"
    return (Remedy("Bake that to bones or shape keys, or use USD", cause=cause),)


def _has_shape_of(posed: RenderedObject, still: RenderedObject) -> bool:
    before, after = vertices_of(still), vertices_of(posed)
    return before.shape == after.shape and np.allclose(before, after, atol=1e-4 * diagonal(still.box))


def motion_causes(trip: RoundTrip, names: Sequence[str]) -> Iterator[Remedy]:
    """For objects that move as a whole."""
    yield from options_for(trip, "the exporter was set to leave that out", "animation")
    yield from _unwritten_actions(trip)
    yield from options_for(trip, _UNKEYED, "baking")
    fix = "Bake the motion to keyframes (Object > Animation > Bake Action)"
    yield edit_remedy(_UNKEYED, fix, "bake_motion", objects=list(names))


def _unwritten_actions(trip: RoundTrip) -> tuple[Remedy, ...]:
    cause = "the exporter was set to write only the NLA's strips, and not the action that plays"
    return options_for(trip, cause, "clips")[:1] if trip.reference.setup.clips else ()


def is_unkeyed_pose(trip: RoundTrip, source: RenderedObject) -> bool:
    setup = trip.reference.setup.objects.get(source.name)
    return bool(setup and setup.has_unkeyed_pose)


def left_out_causes(trip: RoundTrip, name: str, subject: str = "it") -> Iterator[Remedy]:
    """For an object of any type that is not in the export. `subject` is how the cause calls it."""
    setup = trip.reference.setup
    if name in setup.hidden:
        cause = f"{subject} is hidden in the viewport, so the exporter left it out"
        yield from options_for(trip, cause, "invisible")
        yield edit_remedy(cause, f"Unhide {subject} for the export", "unhide", objects=[name])
    if trip.reference.scene.scope is None:
        yield from options_for(
            trip, f"only selected objects were exported, and {subject} is not one", "unselected"
        )
    yield from options_for(trip, f"{subject} is disabled in renders, so it was left out", "unrendered")
    yield from options_for(
        trip, f"{subject} was left out by the exporter's Limit To or Object Types", "all objects"
    )


def never_shows(trip: RoundTrip, source: RenderedObject) -> bool:
    """Whether it appears later in the source, and is in the export but does not."""
    if source.frame is None or modifier_stack(source):
        return False
    # USD's importer may name a still object after its mesh.
    names = {plain_name(source.name), plain_name(source.data_name)}
    return not names.isdisjoint(map(plain_name, trip.other.still))


def missing_causes(trip: RoundTrip, source: RenderedObject) -> Iterator[Remedy]:
    yield from _unevaluated(trip, source.name)
    if never_shows(trip, source):
        cause = "it starts from nothing, and the exporter was set to leave its animation out"
        yield from options_for(trip, cause, "animation")
        cause = "the exporter cannot work out the place of what hangs from a scale of 0"
        fix = "Key a scale of 0.001 in place of 0"
        yield edit_remedy(cause, fix, "avoid_zero_scale", objects=[source.name])
    if all(part.is_instanced or part.unmeshed for part in source.parts):
        yield from shape_causes(trip, source, [])
    if source.name in trip.reference.setup.hidden_levels and trip.other.format == "usd":
        yield Remedy("Enable it in renders", cause="USD's exporter leaves out what is disabled in renders")
        return
    yield from left_out_causes(trip, source.name)
    yield from shape_causes(trip, source, [])


def added_causes(trip: RoundTrip, name: str) -> Iterator[Remedy]:
    if name in trip.other.objects and all(part.unmeshed == "hair" for part in trip.other.objects[name].parts):
        cause = f"{trip.other.format_name} writes a curve without a surface, such as a path, as a tube"
        yield Remedy("Disable the curve in renders", cause=cause)
    is_inside = not trip.reference.setup.unrendered_inside.isdisjoint((name, name.rpartition(".")[0]))
    inside = "it is disabled in renders, inside a collection that is instanced" * is_inside
    if reason := trip.reference.scene.unseen.get(name, inside):
        cause = f"a hidden object shipped: in the source {reason}"
        yield from options_for(trip, cause, "hidden objects")
        yield Remedy("Delete it, or export only the objects or the collection that should ship", cause=cause)
    if (original := name.rpartition(".")[0]) in trip.reference.objects:
        if trip.reference.objects[original].is_instancer:
            cause = f"the exporter wrote the instances of '{original}' wrongly"
            yield edit_remedy(cause, _REALIZE, "realize_instances", objects=[original])
        fix = "Convert curves and text to meshes before exporting"
        yield edit_remedy("the exporter wrote an object twice", fix, "convert_to_mesh", objects=[original])
    yield Remedy(
        "Check the exporter's Include options", cause="it is not in the source's scene as that renders"
    )


def _skew(obj: RenderedObject) -> Floats:
    return np.round(skew_cosines(obj.matrix), 3)


def _unevaluated(trip: RoundTrip, name: str) -> Iterator[Remedy]:
    if name in trip.reference.setup.excluded:
        cause = "it renders in another view layer, and the exporter evaluates only the active one"
        yield edit_remedy(cause, "Include its collection in the active view layer", "unhide", objects=[name])
    yield from enabling(name, trip.reference.setup.disabled)


def _max_influences(file: SampledFile, objects: Sequence[RenderedObject]) -> int:
    skins = (file.scene.inventory.skins.get(obj.name) for obj in objects)
    return max((int(skin.influences.max(initial=0)) for skin in skins if skin), default=0)
