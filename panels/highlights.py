"""What the viewport shows of the findings, merged into a few batches that are kept until it changes."""

from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import field
from functools import partial
from typing import TypeVar

import numpy as np
from bpy.types import Context, Object
from gpu.types import GPUBatch

from ..capture.rna import Dynamic
from ..capture.scene.naming import objects_by_name
from ..core.findings import Illustration, Severity
from ..core.geometry.arrays import Floats, bounds, diagonal, spread_over
from ..core.lazy_dataclass import dataclass
from ..core.palette import Color, heat_colors
from ..core.views.inspection_data import label_colors
from ..detectors.baseline.scene_changes import find_missing
from ..detectors.registry import id_of
from ..ui_state import choices, view_jobs
from ..ui_state.main_loop import view_space
from ..ui_state.results import ListedFinding
from ..ui_state.rows import Kind
from ..ui_state.store import options, state
from . import brushes, flip_view
from .viewport_meshes import Shape, joined, read_shapes

MAX_DOTS, MAX_GHOST_LINES, MAX_PINS = 100_000, 30_000, 60
MAX_UNSEEN_OBJECTS = 200
UNSEEN: Color = (0.0, 0.9, 0.75)
_Key = TypeVar("_Key")
_Built = TypeVar("_Built")


@dataclass
class Highlights:
    tints: dict[Severity, GPUBatch] = field(default_factory=dict)
    heat: GPUBatch | None = None
    ghosts: GPUBatch | None = None
    active_heat: GPUBatch | None = None
    active_ghost: GPUBatch | None = None
    near_ghost: GPUBatch | None = None
    """The part of the active ghost where the shapes differ."""
    lines: GPUBatch | None = None
    active_lines: GPUBatch | None = None
    heat_label: str = ""
    ghost_labels: set[str] = field(default_factory=set)
    line_labels: set[str] = field(default_factory=set)
    pins: list[ListedFinding] = field(default_factory=list)
    """The active one last."""
    counts: Counter[Severity] = field(default_factory=Counter)
    stale: int = 0
    cloud: GPUBatch | None = None
    cloud_veil: GPUBatch | None = None
    unseen: dict[str, GPUBatch] = field(default_factory=dict)
    """By object, in its own space."""
    side: str = ""
    """The one that the view is flipped to. It then shows only the two below."""
    plain_models: list[flip_view.GpuModel] = field(default_factory=list)
    stand_ins: list[flip_view.StandIn] = field(default_factory=list)


_shapes: dict[str, Shape] = {}
_views: dict[tuple[int, int, int], Highlights] = {}
_batches: dict[str, tuple[object, Dynamic]] = {}


def for_view(context: Context) -> Highlights:
    """Turning the view costs a look-up. An edit or a click rebuilds only the batches that it affects."""
    space = view_space(context.area)
    is_special = space.local_view or space.use_local_collections
    key = state.revision, context.view_layer.as_pointer(), space.as_pointer() if is_special else 0
    if key not in _views:
        for old in [old for old in _views if old[0] != state.revision]:
            del _views[old]
        _views[key] = _gather(context)
    return _views[key]


def release() -> None:
    for cache in (_shapes, _views, _batches):
        cache.clear()
    flip_view.forget()


def _gather(context: Context) -> Highlights:
    for name in state.retouched & _shapes.keys():
        del _shapes[name]
    state.retouched.clear()
    highlights, objects = Highlights(), objects_by_name()

    def is_visible(name: str) -> bool:
        return name in objects and objects[name].visible_get(viewport=view_space(context.area))

    if state.review.side and state.is_about(context.scene) and context.mode == "OBJECT":
        return _flipped(context, {name: obj for name, obj in objects.items() if is_visible(name)})
    flip_view.forget()
    if state.cloud and is_visible(state.cloud.object):
        _add_cloud(highlights, context, objects)
    if unseen := view_jobs.unseen_in(context.scene):
        highlights.unseen = {
            n: b for n, b in _cached("unseen", unseen, _unseen_batches).items() if is_visible(n)
        }
    if not (options().show_highlights and state.watcher and state.is_about(context.scene)):
        return highlights
    current = [entry for entry in state.shown if not state.is_stale(entry)]
    highlights.stale = len(state.shown) - len(current)
    highlights.counts = Counter(entry.finding.severity for entry in current)
    # What may just have moved is left out until that is settled, and so is what the point cloud shows.
    absent = state.watcher.unsure | ({state.cloud.object} if state.cloud else set())
    worst: dict[str, Severity] = {}
    entries = []
    for entry in sorted(current, key=lambda entry: -entry.finding.severity.rank):
        is_hidden = entry.finding.object in objects and not is_visible(entry.names[0])
        # An object that is missing because it was hidden still gets its ghost.
        if is_hidden and entry.finding.check != id_of(find_missing):
            continue
        if absent.isdisjoint(entry.names):
            entries.append(entry)
            worst |= dict.fromkeys(entry.names, entry.finding.severity)
        # What is animated is never settled on another frame, such as the one that a click goes to.
        elif state.watcher.animated >= absent.intersection(entry.names) and _holds_at(entry, context):
            entries.append(entry)
    # A tint would hide the selection of Edit Mode, and the colours of the paint modes.
    worst = {
        name: level for name, level in worst.items() if is_visible(name) and objects[name].mode == "OBJECT"
    }
    _read_shapes(context, {name: objects[name] for name in worst})
    for severity in Severity:
        if batch := _shape_batch(severity.value, [name for name in worst if worst[name] is severity]):
            highlights.tints[severity] = batch
    _add_illustrations(highlights, entries)
    return highlights


def _flipped(context: Context, visible: dict[str, Object]) -> Highlights:
    stand_ins, added = flip_view.stand_ins(), flip_view.added_objects()
    rest = {name: obj for name, obj in visible.items() if name not in stand_ins and choices.is_rendered(obj)}
    _read_shapes(context, rest)

    def plain(is_new: bool) -> flip_view.GpuModel | None:
        shapes = frozenset(_shapes[n] for n in rest if (n in added) == is_new and len(_shapes[n].triangles))
        build = partial(flip_view.plain_model, is_new=is_new)
        return _cached(f"plain {is_new}", shapes, lambda _: build(joined(list(shapes)))) if shapes else None

    models, looks = filter(None, map(plain, (False, True))), filter(None, stand_ins.values())
    return Highlights(side=state.review.side, plain_models=list(models), stand_ins=list(looks))


def _holds_at(entry: ListedFinding, context: Context) -> bool:
    """Paths hold at any frame, and other marks at their own."""
    picture = entry.finding.illustration
    return bool(picture and picture.shows_paths) or entry.finding.frame == context.scene.frame_current


def _add_illustrations(highlights: Highlights, entries: list[ListedFinding]) -> None:
    active = state.entry if state.entry in entries else None
    pictures = tuple(e.finding.illustration for e in entries if e.finding.illustration)
    with_heat = tuple(picture for picture in pictures if picture.points is not None)
    # The ghost of an object that is still in its place would only be a wireframe on top of it.
    elsewhere = tuple(p for p in pictures if p.ghost is not None and p.points is None)
    highlights.heat = _cached("heat", with_heat, _heat_batch)
    highlights.ghosts = _cached("ghosts", elsewhere, _ghost_batch)
    highlights.lines = _cached("lines", tuple(p for p in pictures if p.lines is not None), _lines_batch)
    for entry in entries:
        if picture := entry.finding.illustration:
            if picture.lines is not None:
                highlights.line_labels.add("Path taken" if picture.shows_paths else "Outline of the fault")
            if picture.ghost is not None and (entry is active or picture.points is None):
                shape = "Shape in the source" if entry.finding.is_export_loss else "Approved shape"
                highlights.ghost_labels.add("Expected path" if picture.shows_paths else shape)
    if active and (picture := active.finding.illustration):
        highlights.active_lines = _cached("active lines", (picture,), _lines_batch)
        highlights.active_heat = _cached("active heat", (picture,), _heat_batch)
        highlights.active_ghost = _cached("active ghost", (picture,), _ghost_batch)
        highlights.near_ghost = _cached("near ghost", picture, _near_ghost_batch)
        highlights.heat_label = picture.heat_label
    folded = {entry for row in state.rows if row.kind is Kind.FOLD for entry in row.entries}
    pins = [entry for entry in entries if entry not in folded and entry is not active][-MAX_PINS:]
    highlights.pins = [entry for entry in (*pins, active) if entry and entry.finding.location]


def _add_cloud(highlights: Highlights, context: Context, objects: dict[str, Object]) -> None:
    cloud, by_segment = state.cloud, options().cloud_colors == "SEGMENT"
    assert cloud

    def build(_: Hashable) -> GPUBatch | None:
        colors = label_colors(cloud.segments) if by_segment else cloud.colors
        return brushes.dot_batch(cloud.points, colors / 255) if len(cloud.points) else None

    highlights.cloud = _cached("cloud", (cloud, by_segment), build)
    _read_shapes(context, {cloud.object: objects[cloud.object]})
    highlights.cloud_veil = _shape_batch("veil", [cloud.object])


def _unseen_batches(unseen: view_jobs.Unseen) -> dict[str, GPUBatch]:
    return {
        cloud.object: brushes.dot_batch(cloud.points, np.tile(UNSEEN, (len(cloud.points), 1)))
        for cloud in unseen.clouds[:MAX_UNSEEN_OBJECTS]
    }


def _read_shapes(context: Context, objects: dict[str, Object]) -> None:
    if unread := {name: obj for name, obj in objects.items() if name not in _shapes}:
        _shapes.update(read_shapes(context.evaluated_depsgraph_get(), unread))


def _shape_batch(role: str, names: list[str]) -> GPUBatch | None:
    shapes = frozenset(_shapes[name] for name in names if len(_shapes[name].triangles))
    return _cached(role, shapes, lambda _: brushes.triangle_batch(joined(list(shapes))) if shapes else None)


def _cached(role: str, key: _Key, build: Callable[[_Key], _Built]) -> _Built:
    if role not in _batches or _batches[role][0] != key:
        _batches[role] = key, build(key)
    built: _Built = _batches[role][1]
    return built


def _heat_batch(pictures: tuple[Illustration, ...]) -> GPUBatch | None:
    points: list[Floats] = []
    heat: list[Floats] = []
    for picture in pictures:
        if picture.points is not None and len(picture.points):
            kept = spread_over(len(picture.points), max(MAX_DOTS // len(pictures), 1))
            points.append(picture.points[kept])
            heat.append(np.ones(len(kept)) if picture.heat is None else picture.heat[kept])
    if not points:
        return None
    # The hottest last, so that it is on top.
    order = np.argsort(np.concatenate(heat))
    return brushes.dot_batch(np.concatenate(points)[order], heat_colors(np.concatenate(heat)[order]))


def _near_ghost_batch(picture: Illustration) -> GPUBatch | None:
    ghost, points = picture.ghost, picture.points
    if ghost is not None and points is not None and len(points):
        low, high = bounds(points) + np.array([[-0.5], [0.5]]) * diagonal(points)
        ghost = ghost[((ghost.max(axis=1) >= low) & (ghost.min(axis=1) <= high)).all(axis=1)]
    return brushes.line_batch(ghost) if ghost is not None and len(ghost) else None


def _ghost_batch(pictures: tuple[Illustration, ...]) -> GPUBatch | None:
    return _thinned_batch([picture.ghost for picture in pictures])


def _lines_batch(pictures: tuple[Illustration, ...]) -> GPUBatch | None:
    return _thinned_batch([picture.lines for picture in pictures])


def _thinned_batch(drawings: list[Floats | None]) -> GPUBatch | None:
    if not (ghosts := [ends for ends in drawings if ends is not None and len(ends)]):
        return None
    # The simple ones stay whole, and the detailed ones share what is left.
    ghosts.sort(key=len)
    left, thinned = MAX_GHOST_LINES, []
    for done, ghost in enumerate(ghosts):
        thinned.append(ghost[spread_over(len(ghost), max(left // (len(ghosts) - done), 12))])
        left -= len(thinned[-1])
    return brushes.line_batch(np.concatenate(thinned))
