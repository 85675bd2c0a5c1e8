"""A look whose turntable is developed, and whose close-ups are planned."""

from dataclasses import replace

import numpy as np

from ..baseline.appearance import EEVEE, Appearance
from ..baseline.facts import facts_of
from ..geometry.surface import INSTANCES, Surface
from ..lazy_dataclass import dataclass
from ..scene.rendered_scene import RenderedObject
from .closeups import CloseupPlanner, Coverage, Viewers
from .sweep import Sweep
from .sweep_cameras import Cameras


@dataclass(frozen=True, eq=False)
class AppearanceDraft:
    look: Appearance
    closeups: tuple[Cameras, ...] = ()
    """Still to be rendered."""
    coverage: Coverage | None = None
    """None where the object has no triangles to sample."""

    def finished(self, closeups: tuple[Sweep, ...]) -> "AppearanceDraft":
        return AppearanceDraft(
            replace(self.look, closeups=closeups), (), self.coverage and self.coverage.after(closeups)
        )


def draft_of(
    obj: RenderedObject,
    surface: Surface,
    turntable: Sweep,
    blender: str,
    is_grainy: bool,
    engine: str,
    viewers: Viewers | None,
    detail: float,
) -> AppearanceDraft:
    look = Appearance(facts_of(obj), surface, turntable, engine=engine, blender=blender)
    if viewers is None or INSTANCES in surface.omitted or not surface.areas.sum() > 0:
        return AppearanceDraft(look)
    cut_outs = np.array([material.has_alpha for material in obj.materials], bool)
    planner = CloseupPlanner(surface, cut_outs, look.sweep, viewers)
    # Cut-outs take four samples a pixel, and EEVEE takes long over each view.
    cost = 2 if engine == EEVEE or is_grainy else 1
    closeups = () if "displacement" in surface.omitted else tuple(planner.closeups(detail, cost))
    return AppearanceDraft(replace(look, access=planner.access), closeups, planner.coverage)
