"""Why an export differs from its source, and what to do about it."""

from collections.abc import Iterator, Sequence

import numpy as np

from ...core.exchange.animation_setup import Moment, plain_name
from ...core.exchange.portability import FORMATS, SELECTION_OPTIONS, lost_nodes
from ...core.exchange.round_trip import RoundTrip, SampledFile
from ...core.geometry.arrays import Floats, dot, normalized
from ...core.scene.material_graph import PRINCIPLED, Material
from ...core.scene.rendered_scene import SHAPE_KEY, RenderedObject, kind_of
from ...core.wording import listed, number
from ..baseline.change_causes import Cause

_APPLIES_MODIFIERS = {
    "gltf": ("export_apply", False),
    "fbx": ("use_mesh_modifiers", True),
    "obj": ("apply_modifiers", True),
}
_OPTIONS = {
    "modifiers": {
        "gltf": "Apply Modifiers (export_apply)",
        "fbx": "Apply Modifiers (use_mesh_modifiers)",
        "obj": "Apply Modifiers (apply_modifiers)",
        "usd": "the subdivision scheme Tessellate (export_subdivision)",
    },
    "influences": {"gltf": "Include All Bone Influences (export_all_influences)"},
    "shape keys": {"gltf": "Shape Keys (export_morph)", "usd": "Shape Keys (export_shapekeys)"},
    "animation": {
        "gltf": "Animation (export_animations)",
        "fbx": "Bake Animation (bake_anim)",
        "usd": "Animation (export_animation)",
    },
    "skinning": {"gltf": "Skinning (export_skins)", "usd": "Armatures (export_armatures)"},
    "lights": {"gltf": "Punctual Lights (export_lights)", "usd": "Lights (export_lights)"},
    "light units": {"gltf": "that the Lighting Mode is Standard (export_import_convert_lighting_mode=SPEC)"},
    "textures": {
        "gltf": "Images to Automatic (export_image_format) and Keep Original off (export_keep_originals)",
        "fbx": "Path Mode to Copy and embed the textures (path_mode=COPY, embed_textures=true)",
        "obj": "Path Mode to Copy (path_mode=COPY)",
        "usd": "Export Textures to New Path (export_textures_mode=NEW)",
    },
    "hidden objects": {
        "gltf": "Renderable Objects (use_renderable)",
        "fbx": "Visible Objects (use_visible)",
        "usd": "Visible Only, with render settings (visible_objects_only, evaluation_mode)",
    },
    "pose": {"gltf": "Use Rest Position Armature (export_rest_position_armature)"},
}
"""Each exporter's options, as its dialog names them and as --set takes them."""


def shape_causes(
    trip: RoundTrip, source: RenderedObject, arrived: Sequence[RenderedObject]
) -> Iterator[Cause]:
    """For an object that changed shape, moved or is missing. The likeliest cause comes first."""
    setup, name = trip.reference.setup.objects.get(source.name), trip.other.format_name
    triangles = sum(obj.triangle_count for obj in arrived)
    own = sum(len(part.mesh.triangles) for part in source.parts if not part.is_instanced)
    stack = [modifier.kind for modifier in source.modifiers if modifier.kind not in ("Armature", "Collision")]
    key, default = _APPLIES_MODIFIERS.get(trip.other.format, ("", True))
    is_plain = bool(setup and triangles == setup.plain_triangles)
    is_unapplied = is_plain if trip.options is None else not trip.options.get(key, default)
    unapplied = Cause(
        "Apply Modifiers was off, so the export has the mesh without its modifiers",
        f"Switch on {option(trip, 'modifiers')}.",
    )
    if _skew(source).any() and not any(np.allclose(_skew(s), _skew(source), atol=1e-3) for s in arrived):
        yield Cause(
            f"its transform has shear, from a parent's uneven scale, and {name} cannot carry shear",
            "Apply the parent's scale before exporting.",
        )
    if setup and own < source.triangle_count > triangles and any(part.is_instanced for part in source.parts):
        yield Cause(
            "its instances are not realised, and the exporter left them out",
            "Add a Realize Instances node or use Make Instances Real, "
            f"and switch on {option(trip, 'modifiers')}.",
        )
    if stack and is_unapplied and (trip.options is not None or not (setup and setup.viewport_gaps)):
        yield unapplied
    if setup and setup.viewport_gaps:
        yield Cause(
            f"the exporter uses viewport settings, and {listed(setup.viewport_gaps)}",
            f"Make the viewport levels and switches match the render's, with {option(trip, 'modifiers')} on.",
        )
    if unmeshed := sorted({part.unmeshed for part in source.parts if part.unmeshed}):
        yield Cause(
            f"the {name} export does not carry {listed(unmeshed)}", "Convert that to a mesh before exporting."
        )
    if any(material.displaces for material in source.materials):
        yield Cause(f"{name} cannot carry a material's displacement", "Use a Displace modifier instead.")
    if stack and is_plain:
        yield unapplied
    if not setup and all(part.source == source.name for part in source.parts):
        yield Cause(
            f"it is not a mesh, and the {name} export does not hold its surface", "Convert it to a mesh."
        )


def pose_causes(
    trip: RoundTrip, source: RenderedObject, arrived: Sequence[RenderedObject], moment: Moment
) -> Iterator[Cause]:
    if moment.shape_key:
        yield Cause(
            f"the shape key '{moment.shape_key}' arrived with another shape",
            "Apply the modifiers that alter it.",
        )
        return
    before, after = _max_influences(trip.reference, [source]), _max_influences(trip.other, arrived)
    if is_unkeyed_pose(trip, source):
        yield Cause(
            "its armature is posed but not keyed, and the exporter wrote the rest position",
            f"Key the pose, clear it, or switch off {option(trip, 'pose')}.",
        )
    kept = {plain_name(key): found for obj in arrived for key, found in obj.controls.items()}
    for name, value in () if source.is_moving else source.controls.items():
        if kind_of(name) == SHAPE_KEY and kept.get(plain_name(name), value) != value:
            yield Cause(
                f"the {name} is at {value}, and arrives at {kept[plain_name(name)]}",
                "Key its value, or set it to 0.",
            )
    if before > after > 0:
        yield Cause(
            f"bone influences were dropped: its vertices follow up to {before} bones, "
            f"and the export keeps {after}",
            f"Use Weights > Limit Total with {after}, or switch on {option(trip, 'influences')}.",
        )
    yield Cause(
        "the export moves it otherwise, as with constraints, drivers, bendy bones or Preserve Volume",
        "Bake the animation to keyframes, and skin it with plain weights.",
    )


def is_unkeyed_pose(trip: RoundTrip, source: RenderedObject) -> bool:
    setup = trip.reference.setup.objects.get(source.name)
    return bool(setup and setup.has_unkeyed_pose)


def color_causes(
    trip: RoundTrip, source: RenderedObject, arrived: Sequence[RenderedObject]
) -> Iterator[Cause]:
    name = trip.other.format_name
    before = {t.name for material in source.materials for t in material.textures if not t.missing}
    materials = [material for obj in arrived for material in obj.materials]
    after = [texture for material in materials for texture in material.textures]
    left_behind = f"Unpack it and set {option(trip, 'textures')}."
    if source.materials and not materials:
        yield Cause("the export has no materials", "Switch on the exporter's option for materials.")
    if before and (missing := sorted({texture.name for texture in after if texture.missing})):
        cause = f"the texture {listed(missing)} was left behind: the export cannot find it"
        yield Cause(cause, left_behind, tuple(missing))
    for material in source.materials if trip.other.format in FORMATS else ():
        lost = lost_nodes(material, trip.other.format)
        # A procedural texture is the root of the trouble; the nodes after it only pass it on.
        for item in sorted(lost, key=lambda item: not item.node.kind.startswith("ShaderNodeTex"))[:1]:
            is_shader = item.socket == "Surface"
            yield Cause(
                f"{name} cannot carry the {item.node.label} node on {item.socket} of '{material.name}'",
                "Rebuild the material around one Principled BSDF, and bake what is procedural."
                if is_shader
                else f"Bake {item.socket} to an image texture, and plug that in directly.",
            )
    if before and not after:
        yield Cause(
            f"the texture {listed(sorted(before))} was left behind", left_behind, tuple(sorted(before))
        )
    yield from _input_causes(source, materials, name)
    if any(material.nodes_of("ShaderNodeMapping") for material in source.materials):
        yield Cause(
            f"its Mapping node does not come back from {name} as it was", "Apply the mapping to the UVs."
        )
    if (trip.options or {}).get("export_normals") is False:
        yield Cause("the export has no normals", "Switch on Normals (export_normals).")


def _input_causes(source: RenderedObject, arrived: Sequence[Material], name: str) -> Iterator[Cause]:
    by_name = {plain_name(material.name): material for material in arrived}
    for material in source.materials:
        twin = by_name.get(plain_name(material.name))
        for old, new in zip(
            material.nodes_of(PRINCIPLED), twin.nodes_of(PRINCIPLED) if twin else (), strict=False
        ):
            for socket, value in old.inputs.items():
                other = new.inputs.get(socket)
                # glTF folds a strength below 1 into the colour, and loses nothing by that.
                if socket == "Emission Strength" and name == FORMATS["gltf"]:
                    continue
                if isinstance(value, float) and isinstance(other, float) and abs(value - other) > 0.06:
                    yield Cause(
                        f"{socket} of '{material.name}' is {number(value)}, "
                        f"and comes back from {name} as {number(other)}",
                        f"Do without {socket}, or use a format that carries it.",
                    )


def missing_causes(trip: RoundTrip, source: RenderedObject) -> Iterator[Cause]:
    if any((trip.options or {}).get(key) for key in SELECTION_OPTIONS) and trip.reference.scene.scope is None:
        yield Cause("only selected objects were exported", "Select it too, or export all objects.")
    if all(part.is_instanced or part.unmeshed for part in source.parts):
        yield from shape_causes(trip, source, [])
    yield Cause(
        "the exporter left it out: it was not selected, is hidden in the viewport, or is of another type",
        "Check the exporter's Include and Limit To options.",
    )


def added_causes(trip: RoundTrip, name: str) -> Iterator[Cause]:
    if reason := trip.reference.scene.unseen.get(name):
        yield Cause(
            f"a hidden object shipped: in the source {reason}",
            f"Delete it, or limit the export with {option(trip, 'hidden objects')}.",
        )
    if name.rpartition(".")[0] in trip.reference.objects:
        yield Cause(
            "the exporter wrote an object twice", "Convert curves and text to meshes before exporting."
        )
    yield Cause("it is not in the source's scene as that renders", "Check the exporter's Include options.")


def _skew(obj: RenderedObject) -> Floats:
    """The cosines between its axes, which are 0 without shear."""
    axes = normalized(obj.matrix[:3, :3].T)
    return np.round(dot(axes, np.roll(axes, 1, axis=0)), 3)


def _max_influences(file: SampledFile, objects: Sequence[RenderedObject]) -> int:
    skins = (file.scene.inventory.skins.get(obj.name) for obj in objects)
    return max((int(skin.influences.max(initial=0)) for skin in skins if skin), default=0)


def option(trip: RoundTrip, topic: str) -> str:
    return _OPTIONS[topic].get(trip.other.format, f"the exporter's option for {topic}")
