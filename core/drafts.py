"""A look whose turntable is developed, and whose close-ups are planned."""

from dataclasses import dataclass, replace

import numpy as np

from .cameras import Cameras
from .closeups import Audience, Coverage, Planner
from .developing import Exposure, develop
from .evidence import Subject
from .facts import facts_of
from .look import EEVEE, Look
from .surface import INSTANCES, Surface
from .sweep import Sweep


@dataclass(frozen=True, eq=False)
class Draft:
    look: Look
    closeups: tuple[Cameras, ...] = ()
    """Still to be rendered."""
    coverage: Coverage | None = None
    """None where the object has no triangles to sample."""

    def finished(self, closeups: tuple[Sweep, ...]) -> "Draft":
        return Draft(
            replace(self.look, closeups=closeups), (), self.coverage and self.coverage.after(closeups)
        )


def draft_of(
    subject: Subject,
    surface: Surface,
    exposure: Exposure,
    engine: str,
    audience: Audience | None,
    detail: float,
) -> Draft:
    look = Look(facts_of(subject), surface, develop(exposure), engine=engine, blender=exposure.blender)
    if audience is None or INSTANCES in surface.omitted or not surface.areas.sum() > 0:
        return Draft(look)
    cut_outs = np.array([material.has_alpha for material in subject.materials], bool)
    planner = Planner(surface, cut_outs, look.sweep, audience)
    # Cut-outs take four samples a pixel, and EEVEE takes long over each view.
    thrift = 2 if engine == EEVEE or len(exposure.takes) > 1 else 1
    closeups = () if "displacement" in surface.omitted else tuple(planner.closeups(detail, thrift))
    return Draft(replace(look, access=planner.access), closeups, planner.coverage)
