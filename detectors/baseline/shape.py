"""shape.changed: the verdict on a deviation, in an artist's words."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.baseline.revision import Revision
from ...core.findings import Finding, Severity, as_vector
from ...core.geometry.arrays import Floats, bounds, diagonal, dot, inverse, spread_over, transform
from ...core.settings import setting
from ...core.spans import from_zero
from ...core.wording import percent, side_of
from ..registry import check
from .allowances import has_other_fallback_font
from .change_causes import APPROVE_OBJECT, Cause, explain, mesh_edit, motion_edit, shape_causes
from .deviation import DEFAULT_TOLERANCE, Deviation, deviation_of
from .illustrations import illustrate
from .outliers import Outliers

FLIPPED = "flipped"
"""The topic of a change in which faces only turned around."""
_FALLBACK_FONT = Cause(
    "its font is missing, and this Blender has another stand-in", "Relink or pack the font."
)
_LOCAL = 0.45
"""Of the object's diagonal: a change within this much has a place, and a larger one is all over."""


@dataclass(frozen=True)
class ShapeSettings:
    tolerance: float = setting(
        DEFAULT_TOLERANCE,
        "How far the surface may move, as a share of the object's diagonal (less beyond 10 m)",
    )


@check("shape.changed", severity=Severity.ERROR)
def find_shape_changes(revision: Revision, settings: ShapeSettings) -> Iterator[Finding]:
    """The surface is elsewhere, gone or turned inside out.

    Measures the Hausdorff distance between the approved surface and today's, both ways, and compares
    which way they face. Moving the object, applying its transform, reordering its vertices or cutting
    the same surface into other faces is no change. A change that can be seen neither from outside nor
    from a room is only an info. What deforms is also compared at other frames, and a fault there is one
    finding with its range.
    """
    if revision.frame is not None and not len(revision.now.surface.vertices):
        cause = "it is hidden, scaled to zero or has no faces there"
        fix, middle = "Check its keyframes and modifiers.", revision.world_box.mean(axis=0)
        yield Finding(
            revision.name, "It is gone.", cause, fix, location=as_vector(middle), if_meant=APPROVE_OBJECT
        )
        return
    deviation = deviation_of(revision, settings.tolerance)
    moved = deviation.gained + deviation.lost
    strays = moved or deviation.flipped or deviation.hidden
    if not strays:
        return
    reach = revision.world_length(strays.reach)
    measures = {"distance_m": revision.units.metres(reach), "share_of_size": strays.reach / revision.size}
    if moved:
        message, place = _describe_move(revision, deviation)
    elif deviation.flipped:
        message, place = _describe_flip(revision, strays)
        measures = {"extent_m": revision.units.metres(revision.world_length(diagonal(strays.points)))}
    else:
        message, place = "Faces changed inside it, where no viewer can get.", strays.farthest
    is_fallback = has_other_fallback_font(revision)
    cause, fix, _ = _FALLBACK_FONT if is_fallback else _cause(revision, deviation)
    label = revision.units.length(reach) if "distance_m" in measures else "flipped"
    yield Finding(
        revision.name,
        message,
        cause,
        fix,
        if_meant="" if is_fallback else APPROVE_OBJECT,
        related=revision.lookalikes,
        location=as_vector(revision.to_world(place)),
        measures=measures,
        spans=from_zero(distance_m=revision.units.metres(reach)) | revision.region(strays.points),
        topic=FLIPPED if deviation.flipped and not moved else "",
        is_remark=is_fallback or not deviation.shows,
        illustration=illustrate(
            revision, strays.points, strays.distances / strays.reach, label, with_ghost=True
        ),
    )


def _describe_move(revision: Revision, deviation: Deviation) -> tuple[str, Floats]:
    gained, lost = deviation.gained, deviation.lost
    both, worst = gained + lost, max(gained, lost, key=lambda strays: strays.reach)
    place, reach = worst.farthest, _length(revision, worst.reach)
    side = side_of(revision.to_world(place), revision.world_box)
    extent = diagonal(both.points)
    if not gained:
        if extent < _LOCAL * revision.size:
            return f"A piece {_length(revision, extent)} across is gone from its {side}.", place
        return f"Parts of its surface are gone, most of all from its {side}.", place
    outwards = _sticks_out(revision, gained.farthest)
    if _is_pointed(revision, deviation):
        # An open sheet has no inside, so there a tip sticks out whichever way it points.
        if gained.reach > 2 * lost.reach or (outwards and worst is gained):
            return f"A spike sticks out {reach} from its {side}.", place
        return f"A point on its {side} is pulled {reach} out of place.", place
    if extent >= _LOCAL * revision.size and (resized := _resized(revision, both)):
        return resized, place
    if not lost:
        return f"New surface reaches {reach} beyond the approved shape, on its {side}.", place
    if extent < _LOCAL * revision.size:
        kind = f"A bulge {reach} high rises from" if outwards else f"A dent {reach} deep is pressed into"
        return f"{kind} its {side}.", place
    return f"Its surface moved by up to {reach}, most on its {side}.", place


def _describe_flip(revision: Revision, flipped: Outliers) -> tuple[str, Floats]:
    middle = flipped.points[np.argmin(((flipped.points - flipped.points.mean(axis=0)) ** 2).sum(axis=1))]
    extent = diagonal(flipped.points)
    if extent > 0.85 * revision.size:
        return "Faces all over it are turned inside out.", middle
    side = side_of(revision.to_world(middle), revision.world_box)
    return f"A patch {_length(revision, extent)} across on its {side} is turned inside out.", middle


def _resized(revision: Revision, strays: Outliers) -> str:
    """A sentence if the approved shape, stretched into today's box, explains the deviation."""
    points = revision.to_world(revision.present_surface.vertices)
    old_box, new_box = revision.world_box, bounds(points)
    old, new = old_box[1] - old_box[0], new_box[1] - new_box[0]
    axis = int(np.abs(new - old).argmax())
    change = float(new[axis] - old[axis])
    if old[axis] <= 0.01 * old.max() or abs(change) < 0.01 * old[axis]:
        return ""
    undone = old_box[0] + (points[spread_over(len(points), 300)] - new_box[0]) * old / np.maximum(new, 1e-30)
    staged = transform(revision.to_sweep @ inverse(revision.pair.placement), undone)
    if revision.approved_surface.tree.nearest(staged)[0].max() > 0.25 * strays.reach:
        return ""
    sizes = f"{revision.units.length(new[axis])} instead of {revision.units.length(old[axis])}"
    if np.allclose(new, old * new[axis] / old[axis], rtol=0.01):
        return f"It is {percent(abs(change) / old[axis])} {'larger' if change > 0 else 'smaller'}: {sizes}."
    word = "longer" if change > 0 else "shorter"
    return f"It is {percent(abs(change) / old[axis])} {word} along {'XYZ'[axis]}: {sizes}."


def _sticks_out(revision: Revision, point: Floats) -> bool:
    surface = revision.approved_surface
    (triangle,) = surface.tree.nearest(point[None])[1]
    return bool(
        triangle < 0 or dot(point - surface.corners[triangle].mean(axis=0), surface.normals(triangle)) >= 0
    )


def _is_pointed(revision: Revision, deviation: Deviation) -> bool:
    """Whether the vertices that moved are only a few tips. Seams split one tip into several vertices."""
    if deviation.match is None:
        return False
    tips = revision.present_surface.vertices[deviation.match.new_vertices]
    return 0 < len(tips) <= 60 and len(np.unique(tips, axis=0)) <= min(
        3, len(revision.present_surface.vertices) // 4
    )


def _cause(revision: Revision, deviation: Deviation) -> Cause:
    old, new = revision.approved.facts, revision.now.facts
    if deviation.flipped and not (deviation.gained or deviation.lost):
        edit = Cause("their normals were flipped", "In Edit Mode, use Mesh > Normals > Recalculate Outside.")
    elif revision.frame is not None:
        edit = motion_edit(new)
    else:
        edit = mesh_edit(old, new, int(deviation.match.new_vertices.sum()) if deviation.match else 0)
    return explain(shape_causes(old, new), edit)


def _length(revision: Revision, studio_length: float) -> str:
    return revision.units.length(revision.world_length(studio_length))
