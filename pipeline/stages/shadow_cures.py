"""Finds the setting that cures a shadow's fault, and renders again to see that it does."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from ...capture.shadows.shadow_renderer import ShadowRenderer
from ...core.findings import Finding, Illustration
from ...core.shadows.lamps import MIN_FILTER
from ...core.shadows.render_planning import looking_at
from ...core.shadows.setting_changes import Change, as_repair, changes_of, in_words
from ...core.shadows.shadow_renders import LitScene, ShadowRender
from ...core.views.shots import Shot
from ...detectors.registry import id_of
from ...detectors.shadow.coarse import find_aliasing, find_blur
from ...detectors.shadow.edges import edges_of
from ...detectors.shadow.shadow_pictures import border_of, clay, lines_along, pictures_of
from ...detectors.shadow.stray_light import find_leaks

_DEFAULT_LIMIT, _DEFAULT_STEPS = 0.001, 6
_ALIASING, _BLUR = id_of(find_aliasing), id_of(find_blur)
MAX_TRIALS = 2
MIN_PIXELS = 30


def is_about_edges(finding: Finding) -> bool:
    return finding.check in (_ALIASING, _BLUR)


def with_cure(
    renderer: ShadowRenderer,
    finding: Finding,
    render: ShadowRender,
    is_faulty: Callable[[ShadowRender], bool],
) -> Finding | None:
    """None for a blur that a finer map leaves as it is: that is the light's own softness."""
    cures = list(_cures(finding, render))[:MAX_TRIALS]
    for changes in cures:
        # With its old settings the render is judged as sternly as before, even for a soft light's misfit.
        after = renderer.map(render, changes)
        if not is_faulty(after) or (finding.check == _BLUR and _misfit(after) < 0.5 * _misfit(render)):
            return replace(finding, fix=f"{in_words(changes)}.", repair=as_repair(changes))
    return None if cures and finding.check == _BLUR else finding


def _misfit(render: ShadowRender) -> float:
    edges = edges_of(render)
    return float(np.abs(edges.mapped - edges.traced)[edges.judged].sum())


def _cures(finding: Finding, render: ShadowRender) -> Iterator[list[Change]]:
    """The likeliest first. Each holds those before it."""
    lamp, setup = render.lamp, render.lit_scene.setup
    assert finding.location is not None
    place = np.array([finding.location])
    view = render.viewpoint
    pixel = view.pixel_size(view.project(place)[:, 2])
    changes = []
    if lamp.texel_size(place, 0 * pixel) > np.maximum(0.5 * pixel, lamp.finest_texel(place)):
        limit = min(_DEFAULT_LIMIT, float(f"{pixel[0] / 2:.0e}"))
        if limit < lamp.texel_limit:
            changes.append(Change("light", lamp.source, "shadow_maximum_resolution", limit))
    if setup.resolution_scale < 0.5:
        changes.append(Change("scene", "", "shadow_resolution_scale", 1.0))
    is_edge = is_about_edges(finding)
    if not is_edge:
        culled = render.lit_scene.culled_materials(finding.related)
        changes += [Change("material", name, "use_backface_culling_shadow", False) for name in culled]
        if setup.step_count < _DEFAULT_STEPS:
            changes.append(Change("scene", "", "shadow_step_count", _DEFAULT_STEPS))
    if changes:
        yield changes
    if (lamp.filter_radius < MIN_FILTER and finding.check != id_of(find_leaks)) or lamp.filter_radius > 2:
        yield [*changes, Change("light", lamp.source, "shadow_filter_radius", 1.0)]
    if not is_edge and lamp.is_soft(place).all():
        yield [*changes, Change("light", lamp.source, "use_shadow_jitter", True)]


def with_shadow_restored(renderer: ShadowRenderer, finding: Finding, lit_scene: LitScene) -> Finding | None:
    """Renders a missing shadow's place before and after its repair. None if the two look the same."""
    changes, shown = changes_of(finding.repair), finding.illustration
    lamps = [lamp for lamp in lit_scene.setup.lamps if lamp.name in (finding.object, *finding.related)]
    if not changes or not lamps or shown is None or shown.points is None:
        return finding
    lamp, points = lamps[0], shown.points
    viewpoint, is_seen = looking_at(lit_scene.world, points, lamp.rays_from(points)[0])
    now, cured = (renderer.trace(lit_scene, lamp, viewpoint, trial) for trial in ((), changes))
    gained = now.judged & (now.traced - cured.traced > 0.2)
    if gained.sum() < MIN_PIXELS:
        return None if is_seen.mean() > 0.2 else finding
    edge = border_of(gained)
    pictures = pictures_of({"now": clay(now, now.traced), "fixed": clay(cured, cured.traced)}, edge)
    return replace(
        finding, illustration=Illustration(pictures, lines=lines_along(edge, Shot(viewpoint, now.depth)))
    )
