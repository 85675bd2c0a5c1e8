"""Faults of an export's file that Blender's importer repairs or never shows, and that an engine does."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ...core.exchange.remedies import edit_remedy
from ...core.exchange.round_trip import RoundTrip
from ...core.exchange.written_file import Blending, ValidatorError, WrittenExport
from ...core.findings import Finding, Remedy, Severity
from ...core.lazy_dataclass import dataclass
from ...core.scene.material_graph import Material
from ...core.scene.rendered_scene import RenderedObject
from ...core.settings import setting
from ...core.wording import count, listed, number
from ..data.depth_layers import MIN_LAYERED_SHARE, MIN_SORTED_ALPHA, has_sorted_alpha, layers_of
from ..data.locations import corners_of, triangles_with, users
from ..registry import NotApplicable, check
from .export_causes import modifier_stack, options_for
from .material_causes import attributes_read
from .shipped import file_of, in_scope, objects_with, source_names

_ASKS_FOR_TANGENTS = ("export_tangents", "use_tspace")
_FAR_FROM_ONE = 10


@dataclass(frozen=True)
class RigScaleSettings:
    in_centimetres: bool = setting(
        False, "Whether the engine takes the file's units to centimetres by scaling the rig"
    )


@check("export.blend", severity=Severity.ERROR)
def find_needless_blending(export: WrittenExport) -> Iterator[Finding]:
    """A material is written as BLEND, though it is opaque or is Dithered in Blender.

    Engines do not sort the faces of a blended object, so far ones are drawn over near ones. glTF gets BLEND
    for anything plugged into Alpha but a clip, whatever the Render Method. An opaque surface that covers
    itself is an error, and the rest are warnings. A Dithered one counts only if it covers itself.
    """
    trip = export.trip
    materials = {m.name: m for obj in trip.reference.scene.in_scope for m in obj.materials if m.has_alpha}
    if trip.other.format != "gltf" or not materials:
        return
    fading = {
        item.owner for item in trip.reference.setup.animated if item.is_material and "Alpha" in item.aspects
    }
    for name, blending in file_of(export).blended.items():
        if name not in materials or name in fading or not (names := objects_with(trip, name)):
            continue
        material, blamed = materials[name], users(trip.reference.scene, names)
        is_dithered = material.settings.get("surface_render_method") == "DITHERED"
        if blending is Blending.NEEDLESS:
            cause = "something is plugged into its Alpha, and for that the exporter writes BLEND"
            message = f"'{name}' is opaque, but is written as BLEND, so its faces are drawn in no order."
            remedy = edit_remedy(cause, "Unplug its Alpha", "unplug", materials=[name], sockets=["Alpha"])
            severity = Severity.ERROR if _covers_itself(trip, material) else Severity.WARNING
        elif is_dithered and has_sorted_alpha(material, MIN_SORTED_ALPHA) and _covers_itself(trip, material):
            cause = "glTF has no dithering, and the exporter ignores the Render Method"
            message = f"'{name}' is Dithered, but is written as BLEND, so its layers are drawn in no order."
            fix = "If it is a cut-out, clip its Alpha with a Math node set to Round"
            remedy, severity = edit_remedy(cause, fix, "clip_alpha", materials=[name]), Severity.WARNING
        else:
            continue
        finding = blamed.finding(message, cause, "Make it opaque, or split its layers into objects.", name)
        yield replace(finding, severity=severity, remedies=(remedy,))


def _covers_itself(trip: RoundTrip, material: Material) -> bool:
    objects = trip.reference.scene.in_scope
    parts = {
        part.mesh: (obj, part) for obj in objects for part in obj.parts if material in part.used_materials
    }
    is_culled = bool(material.settings.get("use_backface_culling"))
    corners = (
        corners_of(part.mesh, triangles_with(part, material), obj.matrix) for obj, part in parts.values()
    )
    return any(layers_of(each, is_culled)[0] > MIN_LAYERED_SHARE for each in corners)


@check("export.vertex_color", severity=Severity.WARNING)
def find_white_vertex_colors(export: WrittenExport) -> Iterator[Finding]:
    """COLOR_0 is plain white, and the painted colours are in a later set, which most engines never read.

    The exporter does that for a colour attribute that no material reads, such as a mask for a game's shader.
    """
    trip = export.trip
    if trip.other.format != "gltf":
        return
    meshes = [mesh for mesh in file_of(export).meshes if mesh.painted_set]
    nodes = (node for mesh in meshes for node in mesh.nodes if _shows_no_attribute(trip, node))
    if names := [name for name in source_names(trip, nodes) if in_scope(trip, name)]:
        later = f"COLOR_{meshes[0].painted_set}"
        cause = "no material reads the painted colour attribute, so the exporter put a white one before it"
        finding = users(trip.reference.scene, names).finding(
            f"Its COLOR_0 is plain white, and the painted colours are in {later}, which most engines ignore.",
            cause,
            "If the paint is to show, plug it into Base Color. If nothing reads it, delete it.",
        )
        yield replace(finding, remedies=options_for(trip, cause, "active color"))


def _shows_no_attribute(trip: RoundTrip, node: str) -> bool:
    """Otherwise COLOR_0 is the artist's own, white or not."""
    group = trip.group_of_other.get(node)
    materials = [
        m for name in (group.references if group else ()) for m in trip.reference.objects[name].materials
    ]
    return bool(materials) and not any(map(attributes_read, materials))


@check("export.tangents", severity=Severity.WARNING)
def find_missing_tangents(export: WrittenExport) -> Iterator[Finding]:
    """A mesh has a normal map and no tangents, so the engine makes up its own and may light it differently.

    It is a warning where tangents were asked for or other meshes have them, and otherwise an info.
    """
    trip = export.trip
    if not any(m.nodes_of("ShaderNodeNormalMap") for obj in trip.other.scene.objects for m in obj.materials):
        return
    meshes = file_of(export).meshes
    is_asked = any((trip.options or {}).get(key) for key in _ASKS_FOR_TANGENTS)
    is_asked |= any(mesh.has_tangents for mesh in meshes)
    bare = [mesh for mesh in meshes if mesh.untangented]
    nodes = [node for mesh in bare for node in mesh.nodes]
    if not (names := [name for name in source_names(trip, nodes) if in_scope(trip, name)]):
        return
    groups = (trip.group_of_other[node] for node in nodes if node in trip.group_of_other)
    sources = [trip.reference.objects[name] for group in groups for name in group.references]
    maps = listed(list(dict.fromkeys(f"'{name}'" for mesh in bare for name in mesh.untangented)))
    finding = users(trip.reference.scene, names).finding(
        f"It has no tangents for the normal map of {maps}.",
        "the exporter wrote none, as it does for a mesh with no UV map",
        "Unwrap it, or let the engine generate MikkTSpace tangents.",
    )
    severity = Severity.WARNING if is_asked else Severity.INFO
    yield replace(finding, severity=severity, remedies=tuple(_tangent_causes(trip, sources, is_asked)))


def _tangent_causes(trip: RoundTrip, sources: list[RenderedObject], is_asked: bool) -> Iterator[Remedy]:
    switches = options_for(trip, "the exporter leaves tangents out unless it is asked", "tangents")
    asking = {key: value for remedy in switches for key, value in remedy.options.items()}
    setups = trip.reference.setup.objects
    with_ngons = [obj for obj in sources if obj.name in setups and setups[obj.name].has_ngons]
    yield from () if is_asked else switches
    if any("Triangulate" in modifier_stack(obj) for obj in with_ngons):
        cause = "it has n-gons, and its Triangulate modifier does nothing while Apply Modifiers is off"
        yield from (replace(r, options=r.options | asking) for r in options_for(trip, cause, "modifiers"))
    cause = "it has faces of more than four sides, and one is enough for a mesh to get no tangents"
    yield from (replace(r, options=r.options | asking) for r in options_for(trip, cause, "triangles"))
    if with_ngons:
        fix = "Triangulate its n-gons in Edit Mode (Face > Triangulate Faces)"
        remedy = edit_remedy(cause, fix, "triangulate", objects=[obj.name for obj in with_ngons])
        yield replace(remedy, options=asking)


@check("export.rig_scale", severity=Severity.INFO)
def find_scaled_rigs(export: WrittenExport, settings: RigScaleSettings) -> Iterator[Finding]:
    """An FBX rig arrives at scale 100, and so does whatever a game attaches to its bones.

    Blender's default puts the change from metres to centimetres on the armature. Blender's importer takes it
    off again; Unity and Unreal keep it, so their profiles make this a warning.
    """
    trip = export.trip
    if trip.other.format != "fbx" or not trip.other.setup.has_armatures:
        return
    file = file_of(export)
    unit = file.centimetres_per_unit if settings.in_centimetres else 1.0
    scales = {name: scale * unit for name, scale in file.rig_scales.items() if scale * unit >= _FAR_FROM_ONE}
    if scales:
        (name, *related), scale = scales, max(scales.values())
        cause = "the exporter converts metres to centimetres by scaling the armature"
        yield Finding(
            name,
            f"Its skeleton arrives at scale {number(scale)}, and so will whatever is attached to a bone.",
            cause,
            "Set the scene's Unit Scale to 0.01, scale everything by 100, and apply the scale.",
            tuple(related),
            measures={"scale": scale},
            amount=scale,
            remedies=() if settings.in_centimetres else options_for(trip, cause, "rig scale"),
        )


@check("export.validator", severity=Severity.ERROR)
def find_invalid_gltf(export: WrittenExport) -> Iterator[Finding]:
    """The Khronos glTF validator finds an error, for which a strict reader may refuse the file.

    It runs if `gltf_validator` is on the PATH, or if the npm package gltf-validator is installed globally.
    """
    trip = export.trip
    if trip.other.format != "gltf":
        return
    if (errors := export.validate()) is None:
        raise NotApplicable("the Khronos validator is not installed")
    by_code: dict[str, list[ValidatorError]] = defaultdict(list)
    for error in errors:
        by_code[error.code].append(error)
    for code, found in by_code.items():
        names, first = source_names(trip, (error.node for error in found)), found[0]
        finding = users(trip.reference.scene, names).finding(
            f"The Khronos validator finds {count(len(found), 'error')} of the kind {code}: {first.message}",
            f"what is written at {first.pointer or 'its top level'} breaks the glTF specification",
            "Mend that part of the source, or the add-on or the program that wrote it.",
            code,
        )
        yield replace(finding, measures={"errors": len(found)}, amount=len(found))
