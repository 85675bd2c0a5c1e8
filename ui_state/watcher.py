"""Follows the edits to one scene, so that results can go stale, and come back when an edit is undone."""

import time
import weakref
from collections import Counter
from collections.abc import Iterable

import bpy
from bpy.types import Context, Depsgraph, Object, Scene, ViewLayer

from ..capture.rna import Dynamic
from ..capture.scene.naming import objects_by_name
from .main_loop import by_uid
from .results import ListedFinding, Stamp
from .signatures import Signer

_SLICE_SECONDS = 0.015
_TOUCHED_UNREAD = "touched before it was read"


class Watcher:
    """Holds names only: undo frees the objects themselves."""

    def __init__(self, scene: Scene) -> None:
        self.scene_id: int = scene.session_uid
        self.frame: int = scene.frame_current
        self.now: dict[str, str] = {}
        self.unsure: set[str] = set()
        """Reported as updated, and not read since."""
        self.animated: set[str] = set()
        self.edited: set[str] = set()
        """Differed from some stamp at some time."""
        self._unread: set[str] = set()
        self._instanced: dict[str, frozenset[str]] = {}
        self._strokes: Counter[str] = Counter()
        self._stamps: weakref.WeakSet[Stamp] = weakref.WeakSet()

    @property
    def scene(self) -> Dynamic:
        """None once it is deleted."""
        return by_uid(bpy.data.scenes, self.scene_id)

    def stamp(self, context: Context) -> Stamp:
        """Large scenes are read in slices afterwards, beginning with what the user is most likely to edit."""
        self.frame = context.scene.frame_current
        objects = self._list_objects()
        waiting = self._unread | self.unsure
        stamp = Stamp({name: value for name, value in self.now.items() if name not in waiting}, waiting)
        self._stamps.add(stamp)
        active = context.view_layer.objects.active
        self.settle(context.view_layer, [name for name, obj in objects.items() if obj == active])
        return stamp

    def is_stale(self, entry: ListedFinding) -> bool:
        edited = self.edited.intersection(entry.names)
        return any(part.stamp.differs(name, self.now) for name in edited for part in entry.parts)

    def notice(self, depsgraph: Depsgraph, by_frame: bool) -> set[str]:
        """Returns the objects that may have changed."""
        touched, materials = set(), set()
        for update in depsgraph.updates:
            block = update.id.original
            if isinstance(block, bpy.types.Object):
                touched.add(block.name_full if self._knows(block.name_full) else block.name)
                if not (
                    update.is_updated_geometry or update.is_updated_transform or update.is_updated_shading
                ):
                    self._unread |= {block.name}
                    touched.discard(block.name)
            elif isinstance(block, bpy.types.Material):
                materials.add(block)
            elif isinstance(block, bpy.types.Image) and block.is_dirty:
                self._strokes[block.name] += 1
        touched |= {name for name, members in self._instanced.items() if not members.isdisjoint(touched)}
        if by_frame:
            self.animated |= touched
        else:
            for stamp in self._stamps:
                stamp.signatures |= dict.fromkeys(touched & stamp.waiting, _TOUCHED_UNREAD)
                self.edited |= touched & stamp.waiting
                stamp.waiting -= touched
        self.unsure |= touched
        if materials:
            self._unread |= {
                name
                for name, obj in objects_by_name().items()
                if any(slot.material in materials for slot in obj.material_slots)
            }
        return touched

    def doubt_all(self) -> None:
        self._unread |= self.now.keys()

    def settle(self, view_layer: ViewLayer, first: Iterable[str] = ()) -> bool:
        """Read `first`, and as many of the others as fit in a slice of time. Returns whether all are read."""
        objects, deadline = self._list_objects(), time.monotonic() + _SLICE_SECONDS
        # On another frame an animated object looks different without having been edited.
        resting = self.animated if self.scene.frame_current != self.frame else set()
        urgent = (set(first) & objects.keys()) - resting
        queue = [*urgent, *(self.unsure - resting - urgent), *(self._unread - self.unsure - resting - urgent)]
        signer = Signer(view_layer.depsgraph, self._strokes)
        for name in queue:
            if name not in urgent and time.monotonic() > deadline:
                return False
            self._record(name, signer.sign(objects[name]))
            if members := signer.instanced_by(objects[name]):
                self._instanced[name] = members
        return True

    def _knows(self, name: str) -> bool:
        return name in self.now or name in self._unread

    def _list_objects(self) -> dict[str, Object]:
        present = set(self.scene.objects)
        objects = {name: obj for name, obj in objects_by_name().items() if obj in present}
        for name in (self.now.keys() | self._unread | self.unsure) - objects.keys():
            self._record(name, None)
        self._unread |= objects.keys() - self.now.keys()
        return objects

    def _record(self, name: str, signature: str | None) -> None:
        self._unread.discard(name)
        self.unsure.discard(name)
        if signature is None:
            self.now.pop(name, None)
        else:
            self.now[name] = signature
        for stamp in self._stamps:
            if name in stamp.waiting:
                stamp.waiting.remove(name)
                stamp.signatures[name] = signature or _TOUCHED_UNREAD
            if stamp.differs(name, self.now):
                self.edited.add(name)
