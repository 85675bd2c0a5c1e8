"""Pairs each approved object with the object that it is today, through renames and moves."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Mapping
from dataclasses import field, replace
from typing import ClassVar, Literal

import numpy as np

from ..exchange.animation_setup import Moment
from ..geometry.alignment import align
from ..geometry.arrays import Floats, inverse, lengths
from ..geometry.surface import Surface, vertices_of
from ..lazy_dataclass import dataclass
from ..scene.lighting import Lighting, pair_lamps
from ..scene.rendered_scene import RenderedObject, Scene
from .manifest import ApprovedObject

MIN_LIKENESS = 0.6
SAME_SPACE: Floats = np.eye(4)


class Comparison:
    """Evidence that sets a side against its reference. What is found in it is a change."""

    needs_baseline: ClassVar[bool] = True


@dataclass(frozen=True, eq=False)
class Pair:
    approved_name: str
    approved: ApprovedObject
    obj: RenderedObject
    to_approved: Floats = field(default_factory=lambda: SAME_SPACE)
    """Today's object space to the approved one. They differ once a transform is applied."""
    is_regrouped: ClassVar[bool] = False
    """Whether `obj` is put together from other objects, or cut from one."""

    @property
    def is_untouched(self) -> bool:
        return bool(self.obj.fingerprint) and self.obj.fingerprint == self.approved.fingerprint

    @property
    def is_reinstanced(self) -> bool:
        """Whether an empty's instance became the object itself, or the reverse. An empty has no data."""
        return bool(self.approved.data_name) != bool(self.obj.data_name)

    @property
    def stands_still(self) -> bool:
        """A quick yes for most objects. A no says nothing."""
        return self.to_approved is SAME_SPACE and self.obj.matrix.tobytes() == self.approved.matrix.tobytes()

    @property
    def placement(self) -> Floats:
        """Approved object space to the world, where the object stands today."""
        return self.obj.matrix @ inverse(self.to_approved)


@dataclass(frozen=True, eq=False)
class Regrouping:
    """Approved objects that were joined, separated or made real, and those that they are today."""

    references: tuple[str, ...]
    others: tuple[str, ...]
    pieces: tuple[Pair, ...]
    """One for each approved object."""


@dataclass(frozen=True, eq=False)
class Layout(Comparison):
    scene: Scene
    pairs: tuple[Pair, ...]
    missing: dict[str, ApprovedObject]
    added: tuple[RenderedObject, ...]
    approved_surface: Callable[[ApprovedObject], Surface | None] = lambda entry: None
    """Reads an entry's shape, to draw it as a ghost."""
    approved_lighting: Lighting | None = None
    gone: Literal["", "scene", "file"] = ""
    """Where the whole approved scene no longer exists: what was deleted."""
    moment: Moment | None = None
    """The state that both files were put into. None against a baseline."""
    is_first: bool = True
    """False at the further moments, at which only shapes and places are compared."""
    regrouped: tuple[Regrouping, ...] = ()
    """Against a baseline. Their objects are neither among the pairs, nor missing, nor added."""

    @property
    def pairs_and_pieces(self) -> tuple[Pair, ...]:
        return (*self.pairs, *(piece for group in self.regrouped for piece in group.pieces))

    @property
    def new_names(self) -> dict[str, str]:
        old, new = self.approved_lighting, self.scene.lighting
        lamps = pair_lamps(old.lamps, new.lamps) if old and new else {}
        return lamps | {pair.approved_name: pair.obj.name for pair in self.pairs}


def match(approved: Mapping[str, ApprovedObject], scene: Scene, lighting: Lighting | None = None) -> Layout:
    """Hidden levels of detail are paired among themselves. Whether they are all there is for the contract."""
    shown, hidden = (
        _match(
            {name: entry for name, entry in approved.items() if entry.is_hidden == is_hidden},
            {obj.name: obj for obj in scene.objects if obj.is_hidden == is_hidden},
            scene,
        )
        for is_hidden in (False, True)
    )
    return replace(shown, pairs=shown.pairs + hidden.pairs, approved_lighting=lighting)


def _match(entries: dict[str, ApprovedObject], objects: dict[str, RenderedObject], scene: Scene) -> Layout:
    pairs: list[Pair] = []

    def pair(approved_name: str, name: str) -> None:
        pairs.append(Pair(approved_name, entries.pop(approved_name), objects.pop(name)))

    def pair_by(
        key: Callable[[str, ApprovedObject | RenderedObject], Hashable], in_place: bool = False
    ) -> None:
        waiting = defaultdict(list)
        for name, entry in entries.items():
            waiting[key(name, entry)].append(name)
        waiting.pop(None, None)
        for name, obj in list(objects.items()):
            if candidates := waiting.get(key(name, obj)):
                nearest = 0
                if len(candidates) > 1:
                    places = np.array([entries[other].matrix[:3, 3] for other in candidates])
                    nearest = int(lengths(places - obj.matrix[:3, 3]).argmin())
                if not in_place or _shares_origin(entries[candidates[nearest]], obj):
                    pair(candidates.pop(nearest), name)

    def look_and_place(item: ApprovedObject | RenderedObject) -> Hashable:
        return (item.fingerprint, item.matrix.astype(np.float32).tobytes()) if item.fingerprint else None

    pair_by(lambda name, item: (key := look_and_place(item)) and (name, key))
    # Before names, so that two objects which swapped names stay themselves.
    pair_by(lambda name, item: look_and_place(item))
    pair_by(lambda name, item: name)
    # A hidden object is still there under its own name, so no other can be it.
    hidden = {name: entries.pop(name) for name in list(entries) if name in scene.unseen}
    for approved_name, name in _lookalikes(entries, objects):
        pair(approved_name, name)
    # Turned, scaled or much edited, but on its spot. Another name and another place is another object.
    pair_by(lambda name, item: item.fingerprint or None, in_place=True)
    pair_by(
        lambda name, item: (item.data_name, item.triangle_count) if item.data_name else None, in_place=True
    )
    pairs.sort(key=lambda found: found.obj.name)
    missing = dict(sorted({**entries, **hidden}.items()))
    return Layout(scene, tuple(pairs), missing, tuple(objects.values()))


def narrowed(layout: Layout) -> Layout:
    """Only the objects in the scene's scope."""
    scope = layout.scene.scope
    if scope is None:
        return layout
    return replace(
        layout,
        pairs=tuple(pair for pair in layout.pairs if pair.obj.name in scope),
        missing={name: entry for name, entry in layout.missing.items() if name in scope},
        added=tuple(obj for obj in layout.added if obj.name in scope),
        regrouped=tuple(group for group in layout.regrouped if scope & {*group.references, *group.others}),
    )


def aligned(layout: Layout) -> Layout:
    def align_pair(pair: Pair) -> Pair:
        approved = None if pair.is_untouched else layout.approved_surface(pair.approved)
        if approved is None:
            return pair
        now = vertices_of(pair.obj)
        return replace(pair, to_approved=align(approved.vertices, pair.approved.matrix, now, pair.obj.matrix))

    return replace(layout, pairs=tuple(map(align_pair, layout.pairs)))


def counterparts(before: Mapping[str, set[str]], now: Mapping[str, set[str]]) -> dict[str, str]:
    """What each scene was called, given the objects of each. A renamed one is known by those."""
    renames = sorted(
        (-len(objects & had), -len(objects), name, old)
        for old, had in before.items()
        if old not in now
        for name, objects in now.items()
        if name not in before and (objects & had or len(now) == 1)
    )
    kept = {name: name for name in now if name in before}
    return kept | dict(one_to_one((name, old) for *_, name, old in renames))


def one_to_one(candidates: Iterable[tuple[str, str]]) -> list[tuple[str, str]]:
    """Takes each pair, the best first, unless one of its two is taken."""
    chosen: dict[str, str] = {}
    taken = set()
    for first, second in candidates:
        if first not in chosen and second not in taken:
            chosen[first] = second
            taken.add(second)
    return list(chosen.items())


def _shares_origin(entry: ApprovedObject, obj: RenderedObject) -> bool:
    shift = lengths(entry.matrix[:3, 3] - obj.matrix[:3, 3])
    # The origins of a kit may all lie at the world's, far from its pieces.
    old, new = _padded_world_box(entry), _padded_world_box(obj)
    return bool(
        shift <= 0.02 * lengths(old[1] - old[0]) and (old[0] <= new[1]).all() and (new[0] <= old[1]).all()
    )


def _lookalikes(
    entries: Mapping[str, ApprovedObject], objects: Mapping[str, RenderedObject]
) -> list[tuple[str, str]]:
    """Objects that were renamed and edited at once still fill much the same box in the world."""
    if not entries or not objects:
        return []
    old_names, boxes = list(entries), np.array([_padded_world_box(entry) for entry in entries.values()])
    data_names = np.array([entry.data_name for entry in entries.values()])
    candidates = []
    for name, obj in objects.items():
        low, high = _padded_world_box(obj)
        shared = np.clip(np.minimum(boxes[:, 1], high) - np.maximum(boxes[:, 0], low), 0, None).prod(axis=1)
        overlap = shared / ((boxes[:, 1] - boxes[:, 0]).prod(axis=1) + (high - low).prod() - shared)
        likeness = overlap + 0.45 * (data_names == obj.data_name)
        candidates += [(-likeness[i], old_names[i], name) for i in np.flatnonzero(likeness >= MIN_LIKENESS)]
    return one_to_one((old_name, name) for _, old_name, name in sorted(candidates))


def _padded_world_box(item: ApprovedObject | RenderedObject) -> Floats:
    """Padding gives a flat object a volume."""
    box = item.world_box
    padding = 0.02 * float(lengths(box[1] - box[0])) + 1e-9
    return np.asarray(box + np.array([[-padding], [padding]]))
