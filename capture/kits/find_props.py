"""Which objects of the open scene make up each prop of a kit, and where its origin is."""

import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import bpy
import numpy as np

from ...core.geometry.arrays import Floats, bounds, diagonal, transform
from ...core.lazy_dataclass import dataclass
from ...core.scene.engine_names import companion_of, with_companions
from ...core.scene.lod_names import level_of
from .. import compat
from ..rna import matrix_of
from ..scene.companions import owners_among, renderable
from ..scene.naming import objects_by_name
from ..scene.object_references import objects_read_by, reachable
from ..scene.read_object_facts import has_surface

_ALWAYS_SHIP = ("EMPTY", "ARMATURE")


@dataclass(frozen=True, eq=False)
class Prop:
    name: str
    members: tuple[str, ...]
    origin: Floats
    box: Floats
    """Of what it shows, on the kit's shelf."""
    collection: str | None = None


def world_box(objects: Iterable[bpy.types.Object]) -> Floats:
    return bounds(
        np.concatenate([transform(matrix_of(o.matrix_world), np.array(o.bound_box)) for o in objects])
    )


class Shelf:
    """The scene on show, as a kit."""

    def __init__(self) -> None:
        self.objects = objects_by_name(bpy.context.scene)
        self._names = {obj: name for name, obj in self.objects.items()}
        self.owner_of = owners_among(self.objects)
        rendered = renderable(bpy.context.view_layer.layer_collection)
        self.hidden = {name for name, obj in self.objects.items() if obj not in rendered}
        self._solid = {name for name, obj in self.objects.items() if has_surface(obj)}
        wires = {name for name, obj in self.objects.items() if obj.display_type in ("WIRE", "BOUNDS")}
        tools = {used for obj in rendered for used in objects_read_by(obj)} if wires else set()
        self._models = {
            name
            for name in self._solid - self.hidden
            if self._stands_alone(name) and not (name in wires and self.objects[name] in tools)
        }
        """What makes a prop worth a file: no collider, coarser level or cutter does."""

    def object_props(self) -> list[Prop]:
        """Each object that hangs from nothing, with all that hangs from it."""
        families = defaultdict(list)
        for name in self.objects:
            line = reachable([name], lambda each: [self._head(each)])
            is_circle = self._head(line[-1]) is not None
            families[min(self._models.intersection(line) or line) if is_circle else line[-1]].append(name)
        roots = {root: family for root, family in families.items() if self._models.intersection(family)}
        return [self._object_prop(root, family, roots) for root, family in sorted(roots.items())]

    def named_props(self, names: Sequence[str]) -> list[Prop]:
        """With each of these for its root, also if it hangs from another object."""
        below = defaultdict(list)
        for name in self.objects:
            below[self._head(name)].append(name)
        families = {root: reachable([root], below.__getitem__) for root in names}
        roots = {
            root: family
            for root, family in families.items()
            if self._models.intersection(family)
            and not any(root in other and first not in family for first, other in families.items())
        }
        return [self._object_prop(root, family, roots) for root, family in sorted(roots.items())]

    def collection_props(self, top: bpy.types.Collection) -> list[Prop]:
        """Those in `top`, unless that is a prop itself."""
        found = list(dict.fromkeys(self._prop_collections(top)))
        is_named = top != bpy.context.scene.collection
        if is_named and len(found) < 2 and self._models_in(top) and not self._only_groups(top, is_alone=True):
            found = [top]
        taken = {obj for collection in found for obj in collection.all_objects}
        has_offsets = any(collection.instance_offset.length for collection in found)
        props = []
        for collection in sorted(found, key=lambda collection: collection.name):
            objects = reachable(
                collection.all_objects,
                lambda obj: [*(c for c in obj.children if c not in taken), obj.find_armature()],
            )
            members = self._shipping(with_companions(self._named(objects), self.owner_of))
            origin = self._collection_origin(collection, members, has_offsets)
            is_shared = sum(other.name == collection.name for other in found) > 1
            name = collection.name_full if is_shared else collection.name
            props.append(Prop(name, members, origin, self._box(members), collection.name))
        return props

    def left_out(self, props: Iterable[Prop], within: bpy.types.Collection) -> list[str]:
        solid = self._solid.intersection(self._named(within.all_objects))
        return sorted(solid.difference(*(prop.members for prop in props)))

    def _stands_alone(self, name: str) -> bool:
        """Godot's Wall-col is a model and a collider in one, and a Rock_LOD1 may be the finest there is."""
        companion = companion_of(name)
        if companion is None:
            return True
        is_drawn = companion.is_drawn_by(companion.engine) or level_of(name)
        return bool(is_drawn) and self.owner_of.get(name) not in self._solid

    def _head(self, name: str) -> str | None:
        """What it ships with."""
        obj = self.objects[name]
        above = obj.parent or obj.find_armature()
        return self.owner_of.get(name) or (self._names.get(above) if above else None)

    def _object_prop(self, root: str, family: Sequence[str], roots: Iterable[str]) -> Prop:
        rigs = self._named(self.objects[name].find_armature() for name in family)
        members, level = self._shipping({*family, *rigs}), level_of(root)
        is_free = level and sum(level.family in (n, *(level_of(n) or ())) for n in roots) == 1
        return Prop(
            level.family if level and is_free else root, members, self._place(root), self._box(members)
        )

    def _shipping(self, names: Iterable[str]) -> tuple[str, ...]:
        def ships(name: str) -> bool:
            obj = self.objects[name]
            if companion_of(name) or (obj.type in _ALWAYS_SHIP and name not in self._solid):
                return True
            shows = name not in self.hidden or "hide_render" in compat.animated_paths(obj)
            return shows and (name in self._solid or obj.type in ("LIGHT", "CAMERA"))

        return tuple(sorted(filter(ships, names)))

    def _prop_collections(self, parent: bpy.types.Collection) -> Iterator[bpy.types.Collection]:
        children = [child for child in parent.children if self._models_in(child)]
        for child in children:
            if self._only_groups(
                child, is_alone=len(children) == 1 and parent == bpy.context.scene.collection
            ):
                yield from self._prop_collections(child)
            else:
                yield child

    def _only_groups(self, collection: bpy.types.Collection, is_alone: bool) -> bool:
        """Whether the collections in it are props, such as those of Furniture, and not parts, as of House."""
        is_marked = collection.exporters or collection.asset_data or collection.instance_offset.length
        inner = [child for child in collection.children if self._models_in(child)]
        if is_marked or not inner or self._models.intersection(self._named(collection.objects)):
            return False
        if any(child.exporters or child.asset_data or child.instance_offset.length for child in inner):
            return True
        if len(inner) == 1:
            return not collection.objects and len(collection.children) == 1
        boxes = [self._box(self._models_in(child)) for child in inner]
        return is_alone or not any(_touch(*pair) for pair in itertools.combinations(boxes, 2))

    def _collection_origin(
        self, collection: bpy.types.Collection, members: Sequence[str], has_offsets: bool
    ) -> Floats:
        """Its instance offset. If that was never set, the origin of its main object."""
        if collection.instance_offset.length:
            return np.array(collection.instance_offset)
        models = self._models.intersection(members)
        tops = defaultdict(list)
        for name in sorted(models):
            line = reachable([name], lambda each: [head if (head := self._head(each)) in members else None])
            tops[line[-1]].append(name)
        box = self._box(members)
        stands_over_origin = (box[0, :2] <= 0).all() and (box[1, :2] >= 0).all()
        if stands_over_origin and (has_offsets or len(tops) > 1):
            return np.zeros(3)
        return self._place(
            max(tops, key=lambda top: (top == collection.name, diagonal(self._box(tops[top]))))
        )

    def _models_in(self, collection: bpy.types.Collection) -> set[str]:
        return self._models.intersection(self._named(collection.all_objects))

    def _named(self, objects: Iterable[bpy.types.Object | None]) -> list[str]:
        return [self._names[obj] for obj in objects if obj and obj in self._names]

    def _place(self, name: str) -> Floats:
        return np.array(self.objects[name].matrix_world.translation)

    def _box(self, names: Iterable[str]) -> Floats:
        return world_box(self.objects[name] for name in self._models.intersection(names))


def _touch(first: Floats, second: Floats) -> bool:
    reach = 0.01 * min(diagonal(first), diagonal(second))
    return bool((first[0] <= second[1] + reach).all() and (second[0] <= first[1] + reach).all())
