"""Reads every property of a scene, and of each data-block that it reaches, by reflection."""

import warnings
from collections import defaultdict

import bpy

from ...core.io.digest import digest
from ...core.properties import scene_properties as keys
from ...core.properties.collection_links import sort_children
from ...core.properties.scene_properties import (
    ANIMATED,
    BLOCK,
    DIGEST,
    NAME,
    ROOT,
    TYPE,
    Holds,
    OpenProperties,
    RnaField,
    Struct,
)
from ...core.scene.rendered_scene import Detail, Scene
from ..animation.key_arrays import key_arrays
from ..files.blender_paths import blender_path
from ..rna import Dynamic
from ..scene.read_materials import MaterialReader
from ..scene.read_meshes import read_mesh
from . import bulk_data, rna_versions
from .struct_reader import Extras, StructReader, item_name

MAX_WEIGHTED_VERTICES = 20_000
_IN_MASTER = [{BLOCK: ROOT}]
_EXTRAS = Extras()


def read_properties(blender_scene: bpy.types.Scene, scene: Scene | None = None) -> OpenProperties:
    """`scene` is the same one as it was read for rendering, which saves hashing meshes and images twice."""
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        return _Reader(blender_scene, scene).read()


class _Reader(StructReader):
    def __init__(self, blender_scene: bpy.types.Scene, scene: Scene | None) -> None:
        super().__init__(blender_scene, _EXTRAS)
        self._sockets: dict[tuple[str, str, str], dict[str, tuple[str, str]]] = {}
        self._homes: dict[object, list[str]] = defaultdict(list)
        self._weighted: set[object] = set()
        shown = [obj for obj in scene.objects if obj.fingerprint] if scene else []
        self._shown = {part.data_name for obj in shown for part in obj.parts}
        plain = (
            obj.parts[0] for obj in shown if not obj.modifiers and len(obj.parts) == 1 and not obj.parents
        )
        self._meshes = {part.data_name: part.mesh for part in plain if not part.is_instanced}
        materials = {material for obj in shown for material in obj.materials}
        self._textures = {(t.image, t.library): t for material in materials for t in material.textures}

    def read(self) -> OpenProperties:
        blocks = {}
        for block in self._pending:
            self._block, self._animated, self._visited = self._keys[block], {}, set()
            blocks[self._block] = self._struct(block)
        for block in self._pending:
            if isinstance(block, bpy.types.Object) and (homes := self._homes[block]) != [ROOT]:
                blocks[self._keys[block]][keys.COLLECTIONS] = [{BLOCK: key} for key in sorted(homes)]
        types = {name: layout.type for name, layout in self._layouts.items()}
        defaults = {name: {n: f.default for n, f in kind.fields.items()} for name, kind in types.items()}
        in_file = frozenset(self._keys.values())
        return OpenProperties(blocks, defaults, self._scene.name, types, self._sockets, in_file)

    @_EXTRAS.of("Scene")
    def _add_scene(self, scene: Dynamic, found: Struct) -> None:
        if any(marker.camera for marker in scene.timeline_markers):
            found["camera"] = ANIMATED

    @_EXTRAS.of("RenderSettings")
    def _add_render_settings(self, render: Dynamic, found: Struct) -> None:
        found["engine"] = rna_versions.engine_name(render.engine)

    @_EXTRAS.of("LayerCollection")
    def _add_layer_collection(self, layer: Dynamic, found: Struct) -> None:
        sort_children(found)

    @_EXTRAS.of("Collection", {keys.EXCLUDED: RnaField("Excluded by Light Linking", default=[])})
    def _add_collection(self, collection: Dynamic, found: Struct) -> None:
        sort_children(found)
        for obj in collection.objects:
            self._pointer(obj)
            self._homes[obj].append(self._block)
        if not collection.is_embedded_data:
            members = (*collection.objects, *collection.children)
            links = zip(
                members, (*collection.collection_objects, *collection.collection_children), strict=False
            )
            if out := [self._pointer(m) for m, link in links if link.light_linking.link_state == "EXCLUDE"]:
                found[keys.EXCLUDED] = out

    @_EXTRAS.of(
        "Object",
        {
            keys.SLOTS: RnaField("Material", Holds.ENTRIES),
            keys.COLLECTIONS: RnaField("Collections", default=_IN_MASTER),
        },
    )
    def _add_object(self, obj: Dynamic, found: Struct) -> None:
        for index, slot in enumerate(obj.material_slots):
            if slot.link == "OBJECT":
                found.setdefault(keys.SLOTS, {})[str(index)] = self._pointer(slot.material) or ""
        if "vertex_groups" in found:
            self._weighted.add(obj.data)
        if "show_only_shape_key" not in found:
            found.pop("active_shape_key_index", None)

    @_EXTRAS.of("Mesh", {keys.GEOMETRY: RnaField("Geometry"), keys.WEIGHTS: RnaField("Vertex Weights")})
    def _add_mesh(self, mesh: Dynamic, found: Struct) -> None:
        name = mesh.name_full
        arrays = None if mesh.shape_keys else self._meshes.get(name)
        found[keys.GEOMETRY] = {DIGEST: (arrays or read_mesh(mesh, Detail.LOOKS)).digest}
        # They are slow to read, and those of what shows are judged by the shapes that it takes.
        if mesh in self._weighted and (
            len(mesh.vertices) <= MAX_WEIGHTED_VERTICES or name not in self._shown
        ):
            found[keys.WEIGHTS] = bulk_data.weights_of(mesh)

    @_EXTRAS.of("Image", {keys.CONTENT: RnaField("Pixels")})
    def _add_image(self, image: Dynamic, found: Struct) -> None:
        texture = self._textures.get((image.name, image.library.filepath if image.library else ""))
        texture = texture or MaterialReader(with_content=True).texture(image)
        found[keys.CONTENT] = {DIGEST: "missing" if texture.missing else texture.content, NAME: texture.name}

    @_EXTRAS.of("ImageStrip", {keys.CONTENT: RnaField("Pixels")})
    def _add_image_strip(self, strip: Dynamic, found: Struct) -> None:
        folder = blender_path(found.pop("directory", ""), strip.id_data.library)
        found[keys.CONTENT] = {DIGEST: bulk_data.files_digest([folder / e.filename for e in strip.elements])}

    @_EXTRAS.of(
        "SoundStrip",
        {
            keys.SILENCED: RnaField("Mute of the channel or meta strip", default=False),
            keys.CURVES: RnaField("Keyframes"),
        },
    )
    def _add_sound_strip(self, strip: Dynamic, found: Struct) -> None:
        """What is heard of it also depends on these, which are recorded among what is seen."""
        scene, inner = strip.id_data, strip
        while inner:
            meta = inner.parent_meta()
            if (meta and meta.mute) or (meta or scene.sequence_editor).channels[inner.channel].mute:
                found[keys.SILENCED] = True
            inner = meta
        curves = rna_versions.playing_curves(scene) if scene.animation_data else []
        own = sorted((c for c in curves if c.data_path.startswith(strip.path_from_id())), key=item_name)
        if own:
            found[keys.CURVES] = {DIGEST: digest(*key_arrays(own).values())}

    @_EXTRAS.of("Text", {keys.CONTENT: RnaField("Text")})
    def _add_text(self, text: Dynamic, found: Struct) -> None:
        found[keys.CONTENT] = {DIGEST: digest(text.as_string())}

    @_EXTRAS.of("Action", {keys.CURVES: RnaField("Keyframes")})
    def _add_action(self, action: Dynamic, found: Struct) -> None:
        found[keys.CURVES] = bulk_data.action_curves(action)

    @_EXTRAS.of("FCurve", {"keyframe_points": RnaField("Keyframes")})
    def _add_fcurve(self, curve: Dynamic, found: Struct) -> None:
        found["keyframe_points"] = bulk_data.curve_keys(curve)

    @_EXTRAS.of("AnimData")
    def _add_anim_data(self, animation: Dynamic, found: Struct) -> None:
        if not animation.action:
            found.pop("action_slot_handle", None)
        # Its defaults in RNA are not those that it is made with.
        if not (animation.action or animation.nla_tracks):
            for name in found.keys() - {TYPE, "drivers"}:
                del found[name]

    @_EXTRAS.of("NlaStrip")
    def _add_nla_strip(self, strip: Dynamic, found: Struct) -> None:
        for name, is_own in (
            ("influence", strip.use_animated_influence),
            ("strip_time", strip.use_animated_time),
        ):
            if not is_own or strip.fcurves.find(name):
                found[name] = ANIMATED

    @_EXTRAS.of("NodesModifier", {keys.NODE_INPUTS: RnaField("Inputs", Holds.SOCKETS)})
    def _add_nodes_modifier(self, modifier: Dynamic, found: Struct) -> None:
        labels = self._sockets[self._block, modifier.name, keys.NODE_INPUTS] = {}
        for key, (label, path, owner, name) in rna_versions.node_modifier_values(modifier).items():
            is_custom, labels[key] = owner == modifier, (label, path)
            value = self._entry(
                owner, *((f"[{name}]", owner[name]) if is_custom else (name, getattr(owner, name)))
            )
            found.setdefault(keys.NODE_INPUTS, {})[key] = value

    @_EXTRAS.of(
        "Node",
        {
            keys.INPUTS: RnaField("Inputs", Holds.SOCKETS),
            keys.OUTPUTS: RnaField("Outputs", Holds.SOCKETS),
            keys.LINKS: RnaField("Links", Holds.ENTRIES),
        },
    )
    def _add_node(self, node: Dynamic, found: Struct) -> None:
        outputs = node.outputs
        # Blender crashes when it is asked for the partner of a zone that has none.
        if not outputs or "paired_output" in node.bl_rna.properties:
            found[keys.IS_OUTPUT] = True
        # Value, RGB and Normal keep their value on an output.
        keeps_values = (len(outputs) == 1 and not node.inputs) or node.type == "NORMAL"
        for field in (keys.INPUTS, keys.OUTPUTS)[: 1 + keeps_values]:
            labels = self._sockets[self._block, node.name, field] = {}
            for index, socket in enumerate(getattr(node, field)):
                labels[key := socket.identifier] = socket.name, f".{field}[{index}]"
                if socket.enabled and hasattr(socket, "default_value"):
                    found.setdefault(field, {})[key] = self._entry(
                        socket, "default_value", socket.default_value
                    )

    @_EXTRAS.of("NodeTree")
    def _add_node_tree(self, tree: Dynamic, found: Struct) -> None:
        nodes = {node[NAME]: node for node in found.get("nodes", ())}
        for link in sorted(tree.links, key=lambda link: int(link.multi_input_sort_id)):
            if (node := nodes.get(link.to_node.name)) and link.to_socket.enabled:
                source = [link.from_node.name, link.from_socket.identifier, *["muted"] * link.is_muted]
                node.setdefault(keys.LINKS, {}).setdefault(link.to_socket.identifier, []).append(source)
