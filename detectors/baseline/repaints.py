"""Faces that were given another paint where no view resolves them: too small, or round a corner."""

from dataclasses import dataclass

import numpy as np

from ...core.baseline.facts import MaterialFacts
from ...core.baseline.revision import Revision
from ...core.geometry.arrays import Floats, diagonal
from ...core.geometry.surface import NO_MATERIAL
from ...core.views.sweep import to_display
from .color_names import color_change_in_words
from .deviation import Deviation, reachable_samples

_BARE = MaterialFacts("no material", "", False, False, (), {}, {}, (0.8, 0.8, 0.8))


@dataclass(frozen=True, eq=False)
class Repaint:
    points: Floats
    """In sweep space."""
    share: float
    extent: float
    step: float
    words: str


def repaint_in(revision: Revision, deviation: Deviation, min_step: float) -> Repaint | None:
    """The largest, among the triangles that are still in place."""
    if deviation.match is None:
        return None
    old, new = revision.approved_surface, revision.present_surface
    before, now = ((_BARE, *appearance.facts.materials) for appearance in (revision.approved, revision.now))
    was, is_now = deviation.match.counterparts()
    old_slots = old.materials[was] - NO_MATERIAL
    codes, found = old_slots * len(now) + new.materials[is_now] - NO_MATERIAL, []
    for code in np.unique(codes):
        chosen, (first, second) = codes == code, divmod(int(code), len(now))
        # Part of a material that is otherwise still there was given away, and not baked or renamed.
        is_reassigned = (
            2 * chosen.sum() < (old_slots == first).sum() and before[first].name != now[second].name
        )
        step, words = _difference(before[first], now[second], is_reassigned)
        if step <= min_step:
            continue
        triangles = was[chosen]
        area = float(old.areas[triangles].sum())
        if area > (3 * deviation.tolerance) ** 2 and len(
            points := reachable_samples(revision, deviation, triangles)
        ):
            extent = diagonal(old.corners[triangles].reshape(-1, 3))
            found.append(Repaint(points, area / float(old.areas.sum()), extent, step, words))
    return max(found, key=lambda repaint: repaint.share, default=None)


def _difference(old: MaterialFacts, new: MaterialFacts, is_reassigned: bool) -> tuple[float, str]:
    if old.has_alpha or new.has_alpha:
        return 0.0, ""
    if old.paint and new.paint:
        # As in a render, where highlights add a little white to the darks.
        before, after = (to_display(np.array(m.paint or ()) + 0.04).astype(float) for m in (old, new))
        return float(np.abs(after - before).max()) / 255, color_change_in_words(before, after)
    images = [{texture.content for texture in material.textures} for material in (old, new)]
    is_known = all(material.paint or material.textures for material in (old, new))
    return float(
        is_reassigned and is_known and not images[0] & images[1]
    ), f"shows '{new.name}' instead of '{old.name}'"
