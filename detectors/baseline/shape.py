"""shape.changed: the verdict on a deviation, in an artist's words."""

from collections.abc import Iterator

import numpy as np

from ...core.baseline.revision import Revision
from ...core.findings import Finding, Severity, as_vector
from ...core.geometry.arrays import bounds
from ...core.lazy_dataclass import dataclass
from ...core.settings import setting
from ...core.spans import Spans, from_zero
from ..registry import check
from .allowances import has_other_fallback_font
from .change_causes import APPROVE_OBJECT, Cause, explain, mesh_edit, motion_edit, shape_causes
from .deviation import DEFAULT_TOLERANCE, Deviation, deviation_of, moved_pixels
from .illustrations import illustrate
from .shape_edits import FLIPPED, SPIKE, ShapeEdit, ShapeEdits

_HIDDEN = "Faces changed inside it, where no viewer can get."
_FALLBACK_FONT = Cause(
    "its font is missing, and this Blender has another stand-in", "Relink or pack the font."
)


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
    outliers = moved or deviation.flipped or deviation.hidden
    if not outliers:
        return
    reach = revision.world_length(outliers.reach)
    measures = {"distance_m": revision.units.metres(reach), "share_of_size": outliers.reach / revision.size}
    edits = ShapeEdits.of(revision, deviation) or [
        ShapeEdit("hidden", outliers.reach, outliers.farthest, _HIDDEN)
    ]
    if deviation.flipped and not moved:
        measures = {"extent_m": revision.units.metres(revision.world_length(edits[0].size))}
    is_fallback = has_other_fallback_font(revision)
    cause, fix, _ = _FALLBACK_FONT if is_fallback else _cause(revision, deviation)
    label = revision.units.length(reach) if "distance_m" in measures else "flipped"
    shown = outliers + moved_pixels(revision, deviation) if revision.illustrates else outliers
    yield Finding(
        revision.name,
        " ".join(dict.fromkeys(edit.sentence for edit in edits)),
        cause,
        fix,
        if_meant="" if is_fallback else APPROVE_OBJECT,
        related=revision.lookalikes,
        location=as_vector(revision.to_world(edits[0].place)),
        measures=measures,
        spans=_spans(revision, edits) | revision.region((moved + deviation.flipped or outliers).points),
        involves=(SPIKE,) if all(edit.kind == SPIKE for edit in edits) else (),
        topic=FLIPPED if deviation.flipped and not moved else "",
        is_remark=is_fallback or not deviation.shows,
        illustration=illustrate(
            revision, shown.points, shown.distances / shown.reach, label, with_ghost=True
        ),
    )


def _spans(revision: Revision, edits: list[ShapeEdit]) -> Spans:
    """The largest edit of each kind, and which way its size went along each axis."""
    metres = revision.units.metres(revision.world_length(1))
    sizes = {f"{edit.kind}_m": edit.size * metres for edit in sorted(edits, key=lambda edit: edit.size)}
    old, new = (
        np.ptp(bounds(s.vertices), axis=0) if len(s.vertices) else np.zeros(3)
        for s in (revision.approved_surface, revision.present_surface)
    )
    x, y, z = (new - old) * metres
    return from_zero(**sizes) | from_zero(0.1 * max(sizes.values()), size_x_m=x, size_y_m=y, size_z_m=z)


def _cause(revision: Revision, deviation: Deviation) -> Cause:
    old, new = revision.approved.facts, revision.now.facts
    if deviation.flipped and not (deviation.gained or deviation.lost):
        return Cause("their normals were flipped", "In Edit Mode, use Mesh > Normals > Recalculate Outside.")
    if revision.frame is not None:
        edit = motion_edit(new)
    else:
        edit = mesh_edit(old, new, int(deviation.match.new_vertices.sum()) if deviation.match else 0)
    return explain(shape_causes(old, new, revision.is_traced), edit)
