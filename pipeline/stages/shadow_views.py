"""Decides which shadow maps to render, and says what that leaves out."""

from dataclasses import dataclass

from ...capture.scene.viewpoints import viewpoints_of
from ...core.shadows.lamps import PlacedLamp
from ...core.shadows.render_planning import SIZE, PlannedRender, RayGrid, best_renders, overviews
from ...core.shadows.shadow_renders import LitScene
from ...core.views.room_viewpoints import automatic_viewpoints
from ...core.views.thinning import thinned
from ...core.wording import listed
from ..process.opened_file import OpenedFile

MAX_GLANCES, MAX_TAKES, MAX_TAKES_OF_A_LAMP = 24, 6, 2


@dataclass(frozen=True)
class ShadowPlan:
    takes: tuple[PlannedRender, ...] = ()
    notes: tuple[str, ...] = ()


def plan_takes(opened: OpenedFile, lit_scene: LitScene, is_forced: bool) -> ShadowPlan:
    sources = viewpoints_of(opened.blender_scene, opened.walkthroughs, size=SIZE)
    viewpoints = thinned([viewpoint for views in sources.values() for viewpoint in views], MAX_GLANCES)
    lamps, glances = lit_scene.setup.casting, [RayGrid(lit_scene, viewpoint) for viewpoint in viewpoints]
    takes, unseen = _takes(lamps, glances, is_forced)
    if unseen:
        placed = [*automatic_viewpoints(lit_scene.scene, max_views=6, size=SIZE), *overviews(lit_scene)]
        more, unseen = _takes(unseen, [RayGrid(lit_scene, viewpoint) for viewpoint in placed], is_forced)
        takes += more
    chosen = best_renders(takes, MAX_TAKES, MAX_TAKES_OF_A_LAMP)
    doubted, rendered = ({take.lamp for take in group} for group in (takes, chosen))
    groups = {
        "Shadow maps with fine or default settings were not rendered: {}.": set(lamps)
        - doubted
        - set(unseen),
        "No view shows the light of {}, so its shadows were not judged.": set(unseen),
        f"Only {MAX_TAKES} shadow maps are rendered at a time. Left unchecked: {{}}.": doubted - rendered,
    }
    notes = [
        text.format(listed(sorted({lamp.name for lamp in group}))) for text, group in groups.items() if group
    ]
    if lit_scene.setup.has_coarse_sky:
        notes.append(
            "The shadows of the world's own sun were not judged, and its Resolution Limit is raised."
        )
    return ShadowPlan(tuple(chosen), tuple(notes))


def _takes(
    lamps: list[PlacedLamp], glances: list[RayGrid], is_forced: bool
) -> tuple[list[PlannedRender], list[PlacedLamp]]:
    """What is worth rendering, and the lamps that light nothing in these views."""
    showing = {lamp: [glance for glance in glances if glance.lights(lamp)] for lamp in lamps}
    takes = [take for lamp in lamps for glance in showing[lamp] if (take := glance.plan(lamp, is_forced))]
    return takes, [lamp for lamp in lamps if not showing[lamp]]
