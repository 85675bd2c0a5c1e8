"""Objects that are gone, new or somewhere else."""

from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...core.baseline.layout import Layout, Pair
from ...core.baseline.manifest import ApprovedObject
from ...core.findings import Finding, Illustration, Severity, as_vector
from ...core.frames.captured_objects import CapturedLayout
from ...core.geometry.arrays import (
    BOX_EDGES,
    Floats,
    box_corners,
    diagonal,
    inverse,
    lengths,
    rounding_error,
    transform,
)
from ...core.lazy_dataclass import dataclass
from ...core.scene.rendered_scene import Scene
from ...core.settings import setting
from ...core.spans import Spans, from_zero
from ...core.wording import Units, count, listed, number
from ..registry import check
from .change_causes import APPROVE_OBJECT
from .illustrations import ghost_of

MAX_GHOSTS = 100
NEW_OR_UNHIDDEN = "it was added, or was hidden from renders before"


@dataclass(frozen=True)
class MoveSettings:
    tolerance: float = setting(0.001, "How far an object may move, as a share of its diagonal")


@check("scene.missing", severity=Severity.ERROR)
def find_missing(layout: Layout | CapturedLayout) -> Iterator[Finding]:
    """An approved object is gone, or no longer shows in renders.

    A renamed object is not missing: it is recognised by its look, its place or its mesh. A deleted
    scene is one finding. A baseline whose file is gone is a warning, in a run over its folder.
    """
    scene = layout.scene
    if layout.gone:
        yield _all_gone(layout)
        return
    # A lost library is one fault, however many objects came from it.
    groups: dict[str, list[str]] = defaultdict(list)
    for name in layout.missing:
        groups[scene.unloaded.get(name) or f"only {name}"].append(name)
    for index, (name, *others) in enumerate(groups.values()):
        entry = layout.missing[name]
        message, cause, fix = _describe_absence(name, scene)
        yield Finding(
            name,
            message,
            cause,
            fix,
            if_meant=APPROVE_OBJECT,
            related=tuple(others),
            kind_of_edit="gone",
            location=as_vector(entry.world_box.mean(axis=0)),
            illustration=_ghost(layout, entry, in_detail=index < MAX_GHOSTS),
        )


def _all_gone(layout: Layout) -> Finding:
    had = count(len(layout.missing), "approved object")
    if layout.gone == "file":
        fix = "Restore it, or move or delete its baseline too."
        message = f"The file is gone, and its baseline holds {had}."
        return Finding(None, message, "it was deleted, moved or renamed", fix, severity=Severity.WARNING)
    return Finding(
        None,
        f"The scene '{layout.scene.name}' is gone, with {had}.",
        "it was deleted",
        "Append it from the approved revision.",
        if_meant="If that is meant, approve the whole file.",
        related=tuple(layout.missing),
    )


def _describe_absence(name: str, scene: Scene) -> tuple[str, str, str]:
    relocate = "Relocate the library in the Outliner."
    if reason := scene.unseen.get(name):
        fix = relocate if name in scene.unloaded else "Make it show again."
        return "It no longer shows in renders.", reason, fix
    if scene.missing_libraries:
        cause = f"it was deleted, or came from the missing {listed(scene.missing_libraries)}"
        return "It is gone from the scene.", cause, relocate
    cause = "it was deleted, joined into another object or unlinked"
    return "It is gone from the scene.", cause, "Append it from the approved revision."


@check("scene.added", severity=Severity.WARNING)
def find_added(layout: Layout | CapturedLayout) -> Iterator[Finding]:
    """An object shows in renders that was never approved.

    A holdout or a shadow catcher that was switched off is an error.
    """
    originals = {pair.obj.fingerprint: pair.obj.name for pair in reversed(layout.pairs)}
    reference = "baseline" if layout.moment is None else "reference"
    for obj in layout.added:
        original = originals.get(obj.fingerprint) if obj.fingerprint else None
        size = diagonal(obj.world_box)
        yield Finding(
            obj.name,
            f"A new object, {layout.scene.units.length(size)} across, is not in the {reference}.",
            f"it is a copy of '{original}'" if original else NEW_OR_UNHIDDEN,
            "Delete it if it was left in by accident.",
            if_meant=APPROVE_OBJECT,
            kind_of_edit="added",
            location=as_vector(obj.world_box.mean(axis=0)),
            measures={"extent_m": layout.scene.units.metres(size)},
            spans=from_zero(extent_m=layout.scene.units.metres(size)),
        )


@check("scene.moved", severity=Severity.WARNING)
def find_moved(layout: Layout | CapturedLayout, settings: MoveSettings) -> Iterator[Finding]:
    """An object was moved, turned or scaled.

    Objects that moved along with a parent are one finding. Applying a transform or setting the origin
    moves nothing.
    """
    moved = [
        pair
        for pair in layout.pairs
        if not (pair.stands_still or pair.approved.is_hidden)
        and _is_displaced(pair, np.eye(4), settings.tolerance)
    ]
    for index, (name, group) in enumerate(_by_mover(moved, layout, settings.tolerance).items()):
        pair = next((pair for pair in group if pair.obj.name == name), group[0])
        riders = tuple(other.obj.name for other in group if other.obj.name != name)
        message, measures = _describe(pair, layout.scene.units)
        yield Finding(
            name,
            f"It {message}" + (f", and took {count(len(riders), 'object')} along." if riders else "."),
            _cause(pair, name),
            "Put it back.",
            if_meant=APPROVE_OBJECT,
            related=riders,
            kind_of_edit="moved",
            location=as_vector(pair.obj.world_box.mean(axis=0)),
            measures=measures,
            spans=_spans(pair, measures, layout.scene.units),
            illustration=_ghost(layout, pair.approved, in_detail=index < MAX_GHOSTS),
        )


def _motion(pair: Pair) -> Floats:
    return pair.placement @ inverse(pair.approved.matrix)


def _is_displaced(pair: Pair, motion: Floats, tolerance: float) -> bool:
    """Whether the object is elsewhere than this motion would have taken it."""
    corners = box_corners(pair.approved.box)
    expected, actual = transform(motion @ pair.approved.matrix, corners), transform(pair.placement, corners)
    limit = tolerance * diagonal(expected) + rounding_error(expected, pair.obj.matrix[:3, 3])
    return bool(lengths(actual - expected).max() > limit)


def _by_mover(moved: list[Pair], layout: Layout, tolerance: float) -> dict[str, list[Pair]]:
    """Moved objects under the highest object whose whole family moved as one."""
    families: dict[str, list[Pair]] = defaultdict(list)
    for pair in (pair for pair in layout.pairs if not pair.approved.is_hidden):
        for name in (pair.obj.name, *pair.obj.parents):
            families[name].append(pair)
    moved_as_one: dict[str, bool] = {}
    groups = defaultdict(list)
    for pair in moved:
        mover = pair.obj.name
        for parent in pair.obj.parents:
            if parent not in moved_as_one:
                moved_as_one[parent] = not any(
                    _is_displaced(kin, _motion(pair), tolerance) for kin in families[parent]
                )
            # Climbing past a parent that holds nothing more would only name something vaguer.
            if moved_as_one[parent] and len(families[parent]) > len(families[mover]):
                mover = parent
        groups[mover].append(pair)
    return groups


def _describe(pair: Pair, units: Units) -> tuple[str, dict[str, float]]:
    motion, centre = _motion(pair), transform(pair.approved.matrix, pair.approved.box.mean(axis=0))
    shift = transform(motion, centre) - centre
    left, scales, right = np.linalg.svd(motion[:3, :3])
    mirrored = np.linalg.det(motion[:3, :3]) < 0
    angle = (
        0.0 if mirrored else float(np.degrees(np.arccos(np.clip((np.trace(left @ right) - 1) / 2, -1, 1))))
    )
    scale, distance = float(scales[np.abs(np.log(scales)).argmax()]), float(lengths(shift))
    parts = []
    if distance > 5e-4 * diagonal(pair.obj.world_box):
        vertical = abs(shift[2]) > 0.95 * distance
        parts.append(f"moved {units.length(distance)}" + (" up" if shift[2] > 0 else " down") * int(vertical))
    if angle > 0.05:
        parts.append(f"turned {number(angle)}°")
    if abs(scale - 1) > 5e-4:
        parts.append(
            f"was {'scaled' if np.ptp(scales) < 1e-3 * scale else 'stretched'} to {number(scale * 100)}%"
        )
    if mirrored:
        parts.append("was mirrored")
    measures = {"distance_m": units.metres(distance), "angle_degrees": angle, "scale_ratio": scale}
    return listed(parts or [f"moved {units.length(distance)}"], 4), measures


def _spans(pair: Pair, measures: dict[str, float], units: Units) -> Spans:
    centre = pair.approved.box.mean(axis=0)
    x, y, z = map(units.metres, transform(pair.placement, centre) - transform(pair.approved.matrix, centre))
    slack = 1e-3 * units.metres(diagonal(pair.approved.world_box)) + 0.05 * measures["distance_m"]
    mirrored = {"mirrored": 1.0} if np.linalg.det(_motion(pair)) < 0 else {}
    return (
        from_zero(slack, x_m=x, y_m=y, z_m=z)
        | from_zero(0.1, angle_degrees=measures["angle_degrees"])
        | from_zero(1e-3, growth=measures["scale_ratio"] - 1, **mirrored)
    )


def _cause(pair: Pair, mover: str) -> str:
    if len(pair.approved.parents) != len(pair.obj.parents):
        return "its parent changed"
    if mover == pair.obj.name and not np.allclose(pair.to_approved, np.eye(4)):
        if pair.obj.modifiers or pair.obj.controls:
            return "its surface moved against its origin, through its mesh or what deforms it"
        return "its geometry moved, in Edit Mode or by a transform that was then applied"
    return "its transform, or that of a parent, changed" if pair.obj.parents else "its transform changed"


def _ghost(layout: Layout, entry: ApprovedObject, in_detail: bool) -> Illustration:
    surface = layout.approved_surface(entry) if in_detail else None
    if surface and len(surface.triangles):
        return Illustration(ghost=ghost_of(surface, entry.matrix))
    corners = transform(entry.matrix, box_corners(entry.box))
    return Illustration(ghost=corners[BOX_EDGES, :].astype(np.float32))
