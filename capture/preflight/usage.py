"""Which data-blocks reach a scene's render.

Blender says what refers to what. From that, only the references that a render surely ignores are left out.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, cached_property

import bpy
import numpy as np

from .. import compat
from ..files.disk_caches import fluids_left_out
from ..rna import Dynamic, read_indices
from ..scene.naming import objects_by_name
from ..scene.object_references import lineage, objects_read_by, reachable, with_sets
from ..scene.switches import (
    is_always_hidden,
    live_compositor_nodes,
    live_nodes_of,
    may_be_on,
    played_strips,
    values_at,
)

_BRING_GEOMETRY = ("NODES", "BOOLEAN", "PARTICLE_SYSTEM", "MESH_SEQUENCE_CACHE")
_ON_NODES = (bpy.types.Image, bpy.types.MovieClip, bpy.types.NodeTree, bpy.types.VectorFont)
"""What a node tree holds only for its nodes' sake. A driver may read other kinds."""


class Usage:
    """Make it while the scenes' switches are as saved. The rest is worked out when it is first asked."""

    def __init__(self, scene: Dynamic) -> None:
        self._posts: dict[Dynamic, list[Dynamic]] = {}
        self.strips: dict[Dynamic, list[Dynamic]] = {}
        self._slots_of = cache(_used_slots)
        self.compositors: list[Dynamic] = []
        self.scenes = reachable([scene], self._feeding)
        """It, and those whose pictures its compositor or its sequencer takes."""

    def users_of(self, block: Dynamic) -> tuple[str, ...] | None:
        """The nearest objects that use it. Empty if only a scene does, and None if nothing does."""
        reached = self._up_to_objects(block)
        if names := tuple(self._names[user] for user in reached if isinstance(user, bpy.types.Object)):
            return names
        return () if reached else None

    def reader_of(self, block: Dynamic) -> str:
        """The part of a scene that reads what no object uses. Empty for a scene's own."""
        if block in self.scenes:
            return ""
        reached = self._up_to_objects(block)
        if any(isinstance(user, bpy.types.World) for user in reached):
            return "the world"
        if any(isinstance(user, bpy.types.Material) for user in reached):
            return "a view layer's override"
        in_strips = _blocks_on(strip for strips in self.strips.values() for strip in strips)
        return "the compositor" if in_strips.isdisjoint(reached) else "the sequencer"

    def is_keyed(self, block: Dynamic) -> bool:
        """Whether a node tree on its way to the render changes over time."""
        trees = (getattr(user, "node_tree", user) for user in self._up_to_objects(block))
        return any(isinstance(tree, bpy.types.NodeTree) and compat.animated_paths(tree) for tree in trees)

    def is_always_in_view(self, block: Dynamic) -> bool:
        """Whether no keys may hide it for a while. The compositor has ways of its own."""
        users = self._up_to_objects(block)
        holders = (each for user in users if isinstance(user, bpy.types.Object) for each in lineage(user))
        is_composited = isinstance(block, bpy.types.Scene) or getattr(block, "type", "") == "COMPOSITING"
        return not (is_composited or self.is_keyed(block) or any(map(compat.animated_paths, holders)))

    def frames_showing(self, block: Dynamic) -> list[int]:
        """Those at which what uses it may render. The scene's own, for what nothing uses."""
        frames = set[int]()
        for user in self._up_to_objects(block) or self.scenes[:1]:
            if user in self.scenes:
                frames.update(compat.rendered_frames(user))
            elif isinstance(user, bpy.types.Object):
                whole = self._drawn.get(user, compat.rendered_frames(self.scenes[0]))
                frames.update((user in self._drawn and list(_unhidden(user, whole))) or whole)
        return sorted(frames)

    def _feeding(self, scene: Dynamic) -> Iterator[Dynamic]:
        tree = compat.compositor_of(scene)
        self.compositors += [tree] if tree else []
        outer = (strip for strips in self.strips.values() for strip in strips if strip.type == "SCENE")
        is_nested = any(strip.scene == scene and strip.scene_input == "SEQUENCER" for strip in outer)
        self.strips[scene], frames = played_strips(scene, is_nested), compat.rendered_frames(scene)
        # An edit plays a nested one at any time.
        strips = [s for s in self.strips[scene] if is_nested or _overlaps(s, frames)]
        self._posts[scene] = [tree, *_blocks_on([*strips, *(live_nodes_of(tree) if tree else ())])]
        nodes = (node for node in live_compositor_nodes(scene) if node.type == "R_LAYERS")
        return (getattr(source, "scene", None) for source in (*strips, *nodes))

    def _up_to_objects(self, block: Dynamic) -> list[Dynamic]:
        start = [block]
        if isinstance(block, bpy.types.Library):
            start = [b for b in self._users if block in (b.library, getattr(_overridden(b), "library", None))]
        start = [each for each in start if each in self._users]
        return reachable(start, lambda b: () if isinstance(b, bpy.types.Object) else self._users[b])

    @cached_property
    def _names(self) -> dict[bpy.types.ID, str]:
        return {obj: name for name, obj in objects_by_name().items()}

    @cached_property
    def _drawn(self) -> dict[Dynamic, range]:
        """The objects whose surfaces may render, each with the frames of its scene."""
        drawn: dict[Dynamic, range] = {}
        for scene in reversed(self.scenes):
            frames = compat.rendered_frames(scene)
            placed = (obj for each in with_sets(scene) for obj in _placed_in(each))
            shown = [obj for obj in placed if any(True for _ in _unhidden(obj, frames))]
            shown += (obj for obj, _ in fluids_left_out() if obj.name in scene.objects)
            drawn |= dict.fromkeys(reachable(shown, _drawn_with), frames)
        return drawn

    @cached_property
    def _users(self) -> dict[Dynamic, list[Dynamic]]:
        """Of each block that a render reads."""
        references, users = defaultdict(list), {scene: list[Dynamic]() for scene in self.scenes}
        for block, referrers in bpy.data.user_map().items():
            for referrer in referrers:
                references[referrer].append(block)

        def follow(user: Dynamic) -> list[Dynamic]:
            found = list(filter(None, self._read_by(user, references[user])))
            for block in found:
                users.setdefault(block, []).append(user)
            return found

        users |= {obj: [] for obj in self._drawn}
        reachable(list(users), follow)
        return users

    def _read_by(self, user: Dynamic, references: list[Dynamic]) -> Iterator[Dynamic]:
        if isinstance(user, bpy.types.Scene):
            yield from (*_settings_of(user), *self._posts[user]) if user in self._posts else ()
            return
        if isinstance(user, bpy.types.Collection):
            # What of it counts depends on who refers to it.
            return
        idle = {_overridden(user), *_idle_in(user, references)}
        for block in (block for block in references if block not in idle):
            # A driver that reads a scene's property does not render that scene.
            if not isinstance(block, bpy.types.Scene):
                yield block
            if isinstance(block, bpy.types.Collection):
                is_instanced = block == getattr(user, "instance_collection", None)
                yield from () if is_instanced and isinstance(user, bpy.types.Object) else block.all_objects
        if user in self._drawn:
            yield from _worn_by(user, self._slots_of)


def _settings_of(scene: Dynamic) -> Iterator[Dynamic]:
    yield from (scene.world, scene.camera, *(marker.camera for marker in scene.timeline_markers))
    yield from with_sets(scene)[1:]
    for layer in _used_layers(scene):
        yield from (layer.material_override, layer.world_override)
    drivers = scene.animation_data.drivers if scene.animation_data else ()
    targets = (target.id for curve in drivers for each in curve.driver.variables for target in each.targets)
    yield from (block for block in targets if not isinstance(block, bpy.types.Scene))


def _idle_in(user: Dynamic, references: list[Dynamic]) -> Iterable[Dynamic]:
    if isinstance(user, bpy.types.Object):
        return _idle_in_object(user)
    if isinstance(user, bpy.types.Camera):
        # Its backgrounds are the artist's reference.
        return (block for block in references if isinstance(block, _ON_NODES))
    if hasattr(user, "materials"):
        # They count for each object that is drawn in them.
        return [*user.materials, *_spare_fonts(user)]
    if not (tree := user if isinstance(user, bpy.types.NodeTree) else getattr(user, "node_tree", None)):
        return ()
    is_off = isinstance(user, bpy.types.Material) and not compat.uses_nodes(user)
    live = set() if is_off else _blocks_on(live_nodes_of(tree))
    live |= {getattr(user, "image", None)}
    return (block for block in references if isinstance(block, _ON_NODES) and block not in live)


def _idle_in_object(obj: Dynamic) -> set[Dynamic]:
    working = _held_by(m for m in obj.modifiers if may_be_on(m, "show_render"))
    held = [*_held_by(obj.modifiers), *(slot.material for slot in obj.material_slots)]
    # A constraint may follow the same object or the same cache.
    kept = (bpy.types.Object, bpy.types.CacheFile) if obj.constraints else bpy.types.Object
    idle = {block for block in held if block not in working and not isinstance(block, kept)}
    # An empty's image is the artist's reference.
    return idle | {obj.data} if obj.type == "EMPTY" else idle


def _held_by(modifiers: Iterable[Dynamic]) -> set[Dynamic]:
    held = set()
    for modifier in modifiers:
        inputs = compat.node_modifier_inputs(modifier).values() if modifier.type == "NODES" else ()
        held |= _blocks_on([modifier]) | {value for value in inputs if isinstance(value, bpy.types.ID)}
    return held


def _spare_fonts(text: Dynamic) -> set[Dynamic]:
    if not isinstance(text, bpy.types.TextCurve):
        return set()
    fonts = ((text.font, text.font_italic), (text.font_bold, text.font_bold_italic))
    styles = {(False, False), *((each.use_bold, each.use_italic) for each in text.body_format)}
    return {*fonts[0], *fonts[1]} - {fonts[is_bold][is_italic] for is_bold, is_italic in styles}


def _worn_by(obj: Dynamic, slots_of: Callable[[Dynamic], list[int]]) -> list[Dynamic]:
    """The materials that its faces wear, or that a modifier could hand out."""
    materials = [slot.material for slot in obj.material_slots]
    if obj.type != "MESH" or not materials or any(map(_assigns_materials, obj.modifiers)):
        return materials
    return [materials[min(slot, len(materials) - 1)] for slot in slots_of(obj.data)]


def _used_slots(mesh: Dynamic) -> list[int]:
    """The faces that a modifier makes of mere edges take the first."""
    return list(np.unique(read_indices(mesh.polygons, "material_index").clip(0)).tolist() or [0])


def _assigns_materials(modifier: Dynamic) -> bool:
    slots = (p for p in modifier.bl_rna.properties if p.type == "INT" and "material" in p.identifier)
    return modifier.type in _BRING_GEOMETRY or any(
        getattr(modifier, p.identifier) != p.default for p in slots
    )


def _drawn_with(obj: Dynamic) -> Iterator[Dynamic]:
    """The objects whose surfaces it shows. A cutter or a target only lends its shape."""
    instanced = obj.instance_collection if obj.instance_type == "COLLECTION" else None
    for collection in reachable([instanced], lambda each: (c for c in each.children if not c.hide_render)):
        yield from (member for member in collection.objects if not is_always_hidden(member))
    takes_surfaces = obj.instance_type in ("VERTS", "FACES") or any(
        m.type in ("NODES", "PARTICLE_SYSTEM") or getattr(m, "material_mode", "") == "TRANSFER"
        for m in obj.modifiers
    )
    yield from objects_read_by(obj) if takes_surfaces else ()


def _unhidden(obj: Dynamic, frames: range) -> Iterable[int]:
    if is_always_hidden(obj):
        return ()
    hidden = values_at(obj, "hide_render", frames)
    return frames if hidden is None else (f for f, value in zip(frames, hidden, strict=True) if value < 1)


def _used_layers(scene: Dynamic) -> list[Dynamic]:
    return [layer for layer in scene.view_layers if layer.use] or list(scene.view_layers)


def _placed_in(scene: Dynamic) -> Iterator[Dynamic]:
    def children(layer: Dynamic) -> Iterator[Dynamic]:
        return (child for child in layer.children if not (child.exclude or child.collection.hide_render))

    layers = reachable((layer.layer_collection for layer in _used_layers(scene)), children)
    return (obj for layer in layers for obj in layer.collection.objects)


def _overridden(block: Dynamic) -> Dynamic:
    return block.override_library and block.override_library.reference


def _overlaps(strip: Dynamic, frames: range) -> bool:
    return bool(strip.frame_final_start < frames.stop and frames.start < strip.frame_final_end)


def _blocks_on(structs: Iterable[Dynamic]) -> set[Dynamic]:
    """What nodes, strips or modifiers point at, themselves or by their sockets."""
    values = []
    for struct in structs:
        values += [getattr(struct, p.identifier) for p in struct.bl_rna.properties if p.type == "POINTER"]
        values += [getattr(socket, "default_value", None) for socket in getattr(struct, "inputs", ())]
    return {v for v in values if isinstance(v, bpy.types.ID) and not isinstance(v, bpy.types.Scene)}
