"""Why an export's surfaces may look unlike its source's, and what to try. The likeliest comes first."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.exchange.portability import FORMATS, lost_nodes
from ...core.exchange.reflectance import respelled_inputs, twin_shaders
from ...core.exchange.remedies import edit_remedy
from ...core.exchange.round_trip import RoundTrip
from ...core.findings import Finding, Remedy, Severity
from ...core.geometry.arrays import Floats
from ...core.scene.material_graph import Material
from ...core.scene.rendered_scene import COLOR_ATTRIBUTE, RenderedObject, kind_of
from ...core.scene.shader_flow import IMAGE, feeds_of, live_nodes
from ...core.views.sweep import to_display
from ...core.wording import listed, number
from .export_causes import modifier_stack, options_for, unapplied_modifiers

_SPECULAR = "Specular IOR Level"
_DATA = ("Roughness", "Metallic", "Normal")
_REFLECTANCE = 0.08
"""At a specular level of 1."""
_SLIGHT_STEP = 0.1
"""Of the sRGB range."""
_GLINT_STEP = 0.08
"""What the highlights add to the mean step of a surface."""


def color_causes(
    trip: RoundTrip, source: RenderedObject, arrived: Sequence[RenderedObject]
) -> Iterator[Remedy]:
    name = trip.other.format_name
    before = {t.name for material in source.materials for t in material.textures if not t.missing}
    materials = [material for obj in arrived for material in obj.materials]
    after = [texture for material in materials for texture in material.textures]
    if source.materials and not materials:
        yield from options_for(trip, "the export has no materials", "materials")
    if before and (missing := sorted({texture.name for texture in after if texture.missing})):
        # An image that never had a file is written under a path that names nothing.
        lost = sorted(before.intersection(missing) or before - {t.name for t in after if not t.missing})
        yield from _left_behind(trip, source, lost or missing, ": the export cannot find it")
    yield from _lost_node_causes(trip, source) if trip.other.format in FORMATS else ()
    if before and not after and not any(lost_nodes(m, trip.other.format) for m in _carried(trip, source)):
        yield from _left_behind(trip, source, sorted(before), "")
    yield from _color_attribute_causes(trip, source, materials)
    yield from _color_space_causes(trip, source)
    for material, socket, old, new in _changed_inputs(trip, source, materials):
        cause = f"{socket} of '{material.name}' is {number(old)}, and comes back from {name} as {number(new)}"
        yield from options_for(trip, cause, "material inputs")
        fix = f"Set {socket} to {number(new)}, or use a format that carries it"
        yield edit_remedy(cause, fix, "set_input", materials=[material.name], socket=socket, value=new)
        yield Remedy(f"That is not all that differs, so check too what else {name} cannot carry", cause=cause)
    yield from _image_node_causes(trip, source)
    if mapped := [material.name for material in source.materials if material.nodes_of("ShaderNodeMapping")]:
        cause = f"its Mapping node does not come back from {name} as it was"
        yield edit_remedy(
            cause, "Apply the mapping to the UVs", "mute_nodes", materials=mapped, node_type="MAPPING"
        )
    if trip.options is not None:
        yield from options_for(trip, "the export has no normals", "normals")
        yield from options_for(trip, "the export has no UV maps", "uv maps") if before else ()
        yield from unapplied_modifiers(trip) if modifier_stack(source) else ()


def graded_by_sight(
    finding: Finding, trip: RoundTrip, source: RenderedObject, arrived: Sequence[RenderedObject]
) -> Finding:
    """A plain material's specular level, which old ones have of their own, only adds a little sheen."""
    changed = list(_changed_inputs(trip, source, [material for obj in arrived for material in obj.materials]))
    if not changed or any(socket != _SPECULAR or not material.paint for material, socket, *_ in changed):
        return finding
    if any(lost_nodes(material, trip.other.format) for material in _carried(trip, source)):
        return finding

    def shown(material: Material, level: float) -> Floats:
        return to_display(np.array(material.paint) + _REFLECTANCE * level) / 255

    step = max(float(np.abs(shown(m, old) - shown(m, new)).max()) for m, _, old, new in changed)
    if finding.measures.get("color_step", 1.0) > step + _GLINT_STEP:
        return finding
    return replace(finding, severity=Severity.WARNING, is_remark=step < _SLIGHT_STEP)


def _carried(trip: RoundTrip, source: RenderedObject) -> Sequence[Material]:
    return source.materials if trip.other.format in FORMATS else ()


def _left_behind(
    trip: RoundTrip, source: RenderedObject, names: Sequence[str], detail: str
) -> Iterator[Remedy]:
    cause = f"the texture {listed(names)} was left behind{detail}"
    fix = "Save it as a PNG or JPEG file in the export's folder, and unpack it"
    textures = (texture for material in source.materials for texture in material.textures)
    if trip.other.format in ("fbx", "obj") and any(t.library and t.name in names for t in textures):
        fix = "The exporter looks for a linked image beside this file: make it local, or export with --output"
    by_hand = Remedy(fix, cause=cause)
    for remedy in (*options_for(trip, cause, "textures"), by_hand):
        yield replace(remedy, involves=tuple(names))


def _lost_node_causes(trip: RoundTrip, source: RenderedObject) -> Iterator[Remedy]:
    lost = [(m, item) for m in source.materials for item in lost_nodes(m, trip.other.format)]
    if not lost:
        return
    # A procedural texture is the root of the trouble; the nodes after it only pass it on.
    material, item = min(lost, key=lambda pair: not pair[1].node.kind.startswith("ShaderNodeTex"))
    name, sockets = trip.other.format_name, list(dict.fromkeys(each.socket for _, each in lost))
    names = list(dict.fromkeys(each.name for each, _ in lost))
    node = f"node {item.label}" if item.is_walled_off else f"{item.label} node"
    cause = f"{name} cannot carry the {node} on {item.socket} of '{material.name}'"
    if item.is_walled_off:
        fix = "Ungroup it, and bake what is procedural"
    elif "Surface" in sockets:
        fix = "Rebuild the material around one Principled BSDF, and bake what is procedural"
    elif sockets == ["Volume"]:
        fix = "Leave the volume out of the export, and rebuild it in the target"
    else:
        fix = f"Bake {listed(sockets, 6)} to an image texture, and plug that in directly"
    fix += f", in {listed([f'{each!r}' for each in names])}" * (len(names) > 1)
    yield edit_remedy(cause, fix, "unplug", materials=names, sockets=sockets)
    yield Remedy(f"That is not all that differs, so check too what else {name} cannot carry", cause=cause)


def _color_space_causes(trip: RoundTrip, source: RenderedObject) -> Iterator[Remedy]:
    feeds = ((material, feed) for material in source.materials for feed in feeds_of(material))
    textures = (
        m.nodes[f.source.node].texture for m, f in feeds if f.socket in _DATA and f.source.output == "Color"
    )
    as_color = {
        texture.image: texture.name for texture in textures if texture and texture.colorspace == "sRGB"
    }
    if as_color and trip.other.format != "usd":
        names = sorted(as_color.values())
        cause = f"Blender reads {listed(names)} as sRGB, and in {trip.other.format_name} such a map is data"
        remedy = edit_remedy(
            cause, "Set its Color Space to Non-Color", "read_as_data", images=sorted(as_color)
        )
        yield replace(remedy, involves=tuple(names))


def _image_node_causes(trip: RoundTrip, source: RenderedObject) -> Iterator[Remedy]:
    """glTF has room for these."""
    name = trip.other.format_name
    for material in source.materials if trip.other.format != "gltf" else ():
        images = [node for node in live_nodes(material) if node.kind == IMAGE]
        if any(node.settings.get("interpolation") == "Closest" for node in images):
            cause = f"{name} cannot carry the Closest interpolation of an image in '{material.name}'"
            fix = "Set it to Linear here, and choose point filtering in the target"
            yield edit_remedy(cause, fix, "filter_linearly", materials=[material.name])
        if trip.other.format != "usd" and material.nodes_of("ShaderNodeUVMap"):
            cause = f"{name} cannot carry which UV map a UV Map node of '{material.name}' chooses"
            fix = "Map its images by the first UV map"
            yield edit_remedy(cause, fix, "mute_nodes", materials=[material.name], node_type="UVMAP")


def attributes_read(material: Material) -> set[str]:
    """An empty name stands for the active one."""
    nodes = (n for n in live_nodes(material) if n.kind in ("ShaderNodeVertexColor", "ShaderNodeAttribute"))
    return {str(node.settings.get("layer_name", node.settings.get("attribute_name"))) for node in nodes}


def _color_attribute_causes(
    trip: RoundTrip, source: RenderedObject, arrived: Sequence[Material]
) -> Iterator[Remedy]:
    is_painted = any(kind_of(key) == COLOR_ATTRIBUTE for part in source.parts for key in part.mesh.layers)
    read = {name for material in source.materials for name in attributes_read(material)}
    is_shown = any(map(attributes_read, arrived))
    if is_shown and not read:
        reason = "no material shows it" if source.materials else "the object has no material"
        cause = (
            f"its active colour attribute was written as COLOR_0, which tints it, though in Blender {reason}"
        )
        yield from options_for(trip, cause, "tint")
        if not source.materials:
            fix = "Give it a material that shows the colour attribute"
            yield edit_remedy(cause, fix, "show_color_attribute", objects=[source.name])
        yield Remedy("Delete the colour attributes if they are not meant to show", cause=cause)
    elif is_painted and len(read) > 1 and trip.other.format == "gltf":
        names = listed([f"'{name}'" if name else "the active one" for name in sorted(read)])
        cause = f"its materials read the colour attributes {names}, and glTF shows one for the whole mesh"
        fix = "Paint them into one attribute that all its materials read, or separate it by material"
        materials = [material.name for material in source.materials]
        yield edit_remedy(cause, fix, "share_color_attribute", materials=materials, name=max(read))
    if is_painted and read:
        cause = "the colour attribute that its material reads was not written as the one that shows"
        yield from options_for(trip, cause, "color attributes")


def _changed_inputs(
    trip: RoundTrip, source: RenderedObject, arrived: Sequence[Material]
) -> Iterator[tuple[Material, str, float, float]]:
    for material, old, _, new in twin_shaders(source.materials, arrived):
        # glTF folds a strength below 1 into the colour, and loses nothing by that.
        kept = {*respelled_inputs(old, new), *["Emission Strength"] * (trip.other.format == "gltf")}
        for socket in (socket for socket in old.inputs if socket not in kept):
            value, other = old.inputs[socket], new.inputs.get(socket)
            if isinstance(value, float) and isinstance(other, float) and abs(value - other) > 0.06:
                yield material, socket, value, other
