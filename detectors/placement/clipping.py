"""Solid objects that are sunk into each other."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator
from itertools import chain

import numpy as np

from ...core.findings import Finding, Severity, as_vector
from ...core.geometry.arrays import Bools, Floats, Ints, diagonal, dot, normalized
from ...core.geometry.bvh import BoxTree
from ...core.geometry.topology import topology_of
from ...core.lazy_dataclass import dataclass
from ...core.scene.engine_names import drawn_together
from ...core.scene.rendered_scene import Detail, Scene
from ...core.scene.scene_bvh import SceneBVH, world_of
from ...core.scene.visible_art import visible_art
from ...core.settings import setting
from ...core.wording import percent
from ..data.locations import in_scope
from ..pictures import marks
from ..registry import check
from .contact import common_parent, drops, is_prop, lowest_points, model_of, sizes

_HIDDEN = 0.95  # With this share inside, it is wholly so.
_HABIT = 4  # So many overlaps of the same two models are meant.
_LEVEL = 5  # A parent that spans so many times its children holds a level.
_MAX_PAIRS = 300
_SLENDER = 2.0
_FITTING = 0.15  # Of the larger one's size.
_BEDDED = 0.003  # Of the smaller one's size.
# Up and to each side, so that one leaves an open box, and askew, so that none runs along an edge.
_OUTWARDS = normalized(np.vstack([np.eye(3)[::-1], -np.eye(3)[:2]]) + np.array([0.013, 0.007, 0.019]))


@dataclass(frozen=True)
class ClipSettings:
    min_share: float = setting(0.05, "The share of the smaller object's volume that must be inside the other")


@dataclass(frozen=True, eq=False)
class _Clip:
    small: int
    large: int
    models: frozenset[Hashable]
    share: float
    points: Floats
    """Inside both."""


@check("scene.clipping", reads=Detail.EDGES, severity=Severity.INFO)
def find_clipping(scene: Scene, settings: ClipSettings) -> Iterator[Finding]:
    """A solid object is sunk deep into another that it does not belong to.

    Parts of one model are fine: those with a common parent, a stem or a plate on another's upright axis,
    small fittings, and clusters whose pieces do not each stand on the ground. So are posts, rocks and
    foundations in the ground, things wholly inside another, objects that keys or physics move, and models
    that overlap all over the scene, as bushes do. Most overlaps that remain are meant too, hence an info.
    """
    scene = drawn_together(visible_art(scene))
    world = world_of(scene)
    families, kinds = _family_sizes(world), defaultdict(list)
    for pair in _neighbours(world, settings):
        if not (_is_one_model(world, families, *pair) or _is_planted(world, *pair)):
            kinds[_models(world, *pair)].append(pair)
    # The deepest few of each kind tell whether it is a habit, which spares the others.
    clips = _clips(world, [pair for alike in kinds.values() for pair in alike[: 2 * _HABIT]], settings)
    seen = Counter(clip.models for clip in clips)
    rest = [pair for kind, alike in kinds.items() if 0 < seen[kind] < _HABIT for pair in alike[2 * _HABIT :]]
    for clip in _accidents(world, clips + _clips(world, rest, settings)):
        if in_scope(scene, scene.objects[clip.small].name, scene.objects[clip.large].name):
            yield _finding(world, clip)


def _neighbours(world: SceneBVH, settings: ClipSettings) -> list[tuple[int, int]]:
    """Pairs of props whose boxes share a good part of the smaller box, the deepest first."""
    props = np.array([obj for obj in world.object_items if is_prop(world, obj)], np.intp)
    low, high = world.object_boxes[props].transpose(1, 0, 2)
    first, second = BoxTree(low, high).overlapping(low, high)
    first, second = first[first < second], second[first < second]
    shared = (np.minimum(high[first], high[second]) - np.maximum(low[first], low[second])).prod(axis=1)
    room = (high - low).prod(axis=1)
    shares = shared / np.maximum(np.minimum(room[first], room[second]), 1e-300)
    order = np.lexsort((second, first, -shares))
    order = order[shares[order] > settings.min_share / 2]
    return list(zip(props[first[order]].tolist(), props[second[order]].tolist(), strict=True))


def _family_sizes(world: SceneBVH) -> dict[str, float]:
    """How far the descendants of each parent spread."""
    members = defaultdict(list)
    for obj in world.object_items:
        for parent in world.scene.objects[obj].parents:
            members[parent].append(obj)
    return {name: diagonal(world.object_boxes[some].reshape(-1, 3)) for name, some in members.items()}


def _is_one_model(world: SceneBVH, families: dict[str, float], *pair: int) -> bool:
    """Whether one carries the other, or they share a parent that holds less than a whole level."""
    one, other = (world.scene.objects[obj] for obj in pair)
    parent = common_parent(one, other)
    extent = max(diagonal(world.object_boxes[obj]) for obj in pair)
    return parent is not None and (parent in (one.name, other.name) or families[parent] < _LEVEL * extent)


def _is_planted(world: SceneBVH, *pair: int) -> bool:
    """Whether the narrower one is set into the ground, or is a stem or a plate on the other's axis."""
    narrow, wide = sorted(pair, key=lambda obj: np.ptp(world.object_boxes[obj], axis=0)[:2].prod())
    small, large = boxes = world.object_boxes[[narrow, wide]]
    extents, room = np.ptp(boxes, axis=1)
    if _is_ground(world, wide, narrow):
        # Posts are slender, rocks round and foundations shallow. A crate deep in a level floor is none.
        is_stout = extents.max() <= _SLENDER * extents.min()
        is_deep = is_stout and 0.25 < (large[1, 2] - small[0, 2]) / extents[2] < _HIDDEN
        return not (is_deep and _is_block(world, narrow) and _is_block(world, wide))
    is_centred = np.abs(small[0] + small[1] - large[0] - large[1])[:2].max() < 0.02 * extents[:2].max()
    is_copy = (np.abs(extents - room) <= 0.02 * room).all()
    is_plate = any(_SLENDER * box[2] < box[:2].min() for box in (extents, room))
    # A trunk that carries a crown may be stouter than a mast that is stuck into one.
    is_stem = extents[2] > _SLENDER * (1 if small[0, 2] < large[0, 2] else 2) * extents[:2].max()
    return bool(is_centred and not is_copy and (is_plate or is_stem))


def _is_ground(world: SceneBVH, ground: int, prop: int) -> bool:
    """Whether it is wide and low beside the prop."""
    small, large = boxes = world.object_boxes[[prop, ground]]
    extents, room = np.ptp(boxes, axis=1)
    spare = (room[:2] / extents[:2]).min()
    return bool(spare > (2 if small[1, 2] > large[1, 2] else 5) and room[2] < 0.6 * room[:2].min())


def _is_block(world: SceneBVH, obj: int) -> bool:
    """Whether it fills most of its own box, however it is turned."""
    items = world.object_items[obj]
    rooms = [np.ptp(topology_of(world.mesh(item)).positions, axis=0).prod() for item in items]
    return bool(_volume(world, obj) > 0.7 * np.abs(np.linalg.det(world.item_matrices[items])) @ rooms)


def _volume(world: SceneBVH, obj: int) -> float:
    """Of its closed parts; 0 for foliage, glass panes and other things made of sheets."""
    total = 0.0
    for item in world.object_items[obj]:
        topology, part = topology_of(world.mesh(item)), world.parts[world.item_parts[item]]
        is_solid = topology.shell_areas[topology.is_solid].sum() > 0.5 * topology.areas.sum()
        if is_solid and not any(material.feeds("Volume") for material in part.used_materials):
            scale = abs(np.linalg.det(world.item_matrices[item, :3, :3]))
            total += max(0.0, topology.volumes()[topology.is_solid].sum()) * scale
    return total


def _clips(world: SceneBVH, pairs: list[tuple[int, int]], settings: ClipSettings) -> list[_Clip]:
    pairs = pairs[:_MAX_PAIRS]
    volumes = {obj: _volume(world, obj) for obj in set(chain(*pairs))}
    pairs = [
        (a, b) if volumes[a] < 0.999 * volumes[b] else (b, a) for a, b in pairs if volumes[a] and volumes[b]
    ]
    # A coarse look first, because most boxes that overlap hold shapes that do not.
    pairs = [(clip.small, clip.large) for clip in _sampled(world, pairs, volumes, 64) if clip.share > 0]
    clips = _sampled(world, pairs, volumes, 512 if len(pairs) < 50 else 128)
    return [clip for clip in clips if settings.min_share <= clip.share < _HIDDEN and len(clip.points)]


def _sampled(
    world: SceneBVH, pairs: list[tuple[int, int]], volumes: dict[int, float], samples: int
) -> list[_Clip]:
    if not pairs:
        return []
    small, large = np.array(pairs).T
    boxes = world.object_boxes
    low, high = np.maximum(boxes[small, 0], boxes[large, 0]), np.minimum(boxes[small, 1], boxes[large, 1])
    # Irrational strides fill a box evenly.
    spread = (np.arange(samples)[:, None] + 0.5) * (0.8191725134, 0.6710436067, 0.5497004779) % 1
    points = low[:, None] + spread * (high - low)[:, None]
    is_shared = np.ones(points.shape[:2], bool)
    for objects in (small, large):
        is_shared[is_shared] = _is_inside(world, points[is_shared], objects[np.nonzero(is_shared)[0]])
    shared = is_shared.mean(axis=1) * (high - low).prod(axis=1)
    return [
        _Clip(a, b, _models(world, a, b), float(shared[row] / volumes[a]), points[row, is_shared[row]])
        for row, (a, b) in enumerate(pairs)
    ]


def _is_inside(world: SceneBVH, points: Floats, objects: Ints) -> Bools:
    """From inside, every ray ends on the back of a face. None is sent down, where models are often open."""
    inside = np.arange(len(points))
    for direction in _OUTWARDS:
        hits = world.cast(points[inside], direction, only=objects[inside])
        inside = inside[dot(hits.normals, direction) > 0]
    return np.isin(np.arange(len(points)), inside)


def _accidents(world: SceneBVH, clips: list[_Clip]) -> Iterator[_Clip]:
    """Those of two objects that each stand on their own, or that are strangers and no part of a cluster."""
    if not clips:
        return
    partners = Counter(obj for clip in clips for obj in (clip.small, clip.large))
    size, involved, habits = sizes(world), np.array(sorted(partners)), Counter(clip.models for clip in clips)
    slack = 0.02 * size[involved]
    standing = set(involved[drops(world, involved, lowest_points(world, involved), slack, slack) == 0])
    for clip in clips:
        small, large = clip.small, clip.large
        # A road or a rug is so thin that bedding it in takes a good share of its volume.
        if habits[clip.models] >= _HABIT or _depth(world, clip) < _BEDDED * size[small]:
            continue
        parent = common_parent(world.scene.objects[small], world.scene.objects[large])
        is_part = partners[small] > 1 or bool(parent)
        # The ground has no fittings, and what else is sunk into it makes no cluster.
        if not _is_ground(world, large, small):
            is_part |= partners[large] > 1 or size[small] <= _FITTING * size[large]
        if {small, large} <= standing or not is_part:
            yield clip


def _models(world: SceneBVH, *objects: int) -> frozenset[Hashable]:
    return frozenset(model_of(world.scene.objects[obj]) for obj in objects)


def _depth(world: SceneBVH, clip: _Clip) -> float:
    """The overlap's narrowest width, along the axes of the world or of either object."""
    frames = (world.scene.objects[obj].matrix[:3, :3].T for obj in (clip.small, clip.large))
    axes = np.vstack([np.eye(3), *map(normalized, frames)])
    return float(np.ptp(clip.points @ axes.T, axis=0).min())


def _finding(world: SceneBVH, clip: _Clip) -> Finding:
    objects, units = world.scene.objects, world.scene.units
    small, large = objects[clip.small], objects[clip.large]
    depth = _depth(world, clip)
    return Finding(
        small.name,
        f"It is sunk {units.length(depth)} into '{large.name}', with {percent(clip.share)} of its volume.",
        "one of the two was moved, scaled or replaced by a larger model",
        "Move them apart. If they are parts of one model, give them a common parent.",
        related=(large.name,),
        location=as_vector(clip.points.mean(axis=0)),
        measures={"depth_m": units.metres(depth), "share": clip.share},
        topic=large.name,
        amount=clip.share,
        illustration=marks(clip.points),
    )
