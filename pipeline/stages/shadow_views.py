"""Decides which shadow maps to render, and says what that leaves out."""

from ...capture.scene.viewpoints import viewpoints_of
from ...core.lazy_dataclass import dataclass
from ...core.shadows.lamps import PlacedLamp
from ...core.shadows.render_planning import SIZE, PlannedRender, RayGrid, best_renders, overviews
from ...core.shadows.shadow_renders import LitScene
from ...core.views.room_viewpoints import automatic_viewpoints
from ...core.views.thinning import thinned
from ...core.wording import listed
from ..process.opened_file import OpenedFile

MAX_VIEWS, MAX_RENDERS, MAX_RENDERS_OF_A_LAMP = 24, 6, 2


@dataclass(frozen=True)
class ShadowPlan:
    planned: tuple[PlannedRender, ...] = ()
    notes: tuple[str, ...] = ()

    @property
    def frames(self) -> set[int | None]:
        return {render.viewpoint.frame for render in self.planned}


def plan_renders(opened: OpenedFile, lit_scene: LitScene, is_forced: bool) -> ShadowPlan:
    sources = viewpoints_of(opened.blender_scene, opened.walkthroughs, size=SIZE)
    viewpoints = thinned([viewpoint for views in sources.values() for viewpoint in views], MAX_VIEWS)
    lamps, grids = lit_scene.setup.casting, [RayGrid(lit_scene, viewpoint) for viewpoint in viewpoints]
    planned, unseen = _worth_rendering(lamps, grids, is_forced)
    if unseen:
        placed = [*automatic_viewpoints(lit_scene.scene, max_views=6, size=SIZE), *overviews(lit_scene)]
        more, unseen = _worth_rendering(
            unseen, [RayGrid(lit_scene, viewpoint) for viewpoint in placed], is_forced
        )
        planned += more
    chosen = best_renders(planned, MAX_RENDERS, MAX_RENDERS_OF_A_LAMP)
    trusted = set(lamps) - {render.lamp for render in planned} - set(unseen)
    groups = {
        "Shadow maps with fine or default settings were not rendered: {}.": trusted,
        "No view shows the light of {}, so its shadows were not judged.": set(unseen),
    }
    notes = [
        text.format(listed(sorted({lamp.name for lamp in group}))) for text, group in groups.items() if group
    ]
    if lit_scene.setup.has_coarse_sky:
        notes.append(
            "The shadows of the world's own sun were not judged, and its Resolution Limit is raised."
        )
    return ShadowPlan(tuple(chosen), tuple(notes))


def _worth_rendering(
    lamps: list[PlacedLamp], grids: list[RayGrid], is_forced: bool
) -> tuple[list[PlannedRender], list[PlacedLamp]]:
    """What is worth rendering, and the lamps that light nothing in these views."""
    showing = {lamp: [grid for grid in grids if grid.lights(lamp)] for lamp in lamps}
    planned = [render for lamp in lamps for grid in showing[lamp] if (render := grid.plan(lamp, is_forced))]
    return planned, [lamp for lamp in lamps if not showing[lamp]]
