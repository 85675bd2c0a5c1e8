"""Shadow maps whose texels show: as stair steps, or as the blur that is meant to hide those."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.findings import Finding, Severity
from ...core.geometry.arrays import Bools
from ...core.io.digest import hashed_as
from ...core.scene.rendered_scene import Detail
from ...core.settings import setting
from ...core.shadows.lamps import MIN_FILTER
from ...core.shadows.shadow_renders import ShadowImage, ShadowRender, Shadows
from ...core.wording import number
from ..registry import check
from .edges import Edges, distance_to, edges_of, patches, shrunk
from .shadow_images import AliasingSettings, aliasing_in, off_their_edge
from .shadow_pictures import Place
from .stair_steps import find_staircases

MIN_TEXEL, MIN_LENGTH = 3, 40
"""In pixels."""
_GRAINY = 1.2
_BLOCKY_ERROR = 1.5
_FINER = "Make the light's shadow map finer: lower its Resolution Limit, or move the light closer."


@hashed_as("BlurSettings")
@dataclass(frozen=True)
class BlurSettings:
    max_blur_px: float = setting(
        8.0, "How wide an edge that should be sharp may be smeared, in the render's pixels"
    )


@check("shadow.aliasing", reads=Detail.EDGES, severity=Severity.WARNING)
def find_aliasing(evidence: Shadows | ShadowImage, settings: AliasingSettings) -> Iterator[Finding]:
    """A shadow's edge is a staircase, because its shadow map is too coarse for the view.

    Runs of corners are sought in EEVEE's shadow-only pass, or in a picture from any engine. Cycles traces
    the same shadow, and the steps that it has too are the caster's own and no fault.
    """
    if isinstance(evidence, ShadowImage):
        yield from aliasing_in(evidence, settings)
        return
    for render in evidence.exposures:
        edges, is_unfiltered = edges_of(render), render.lamp.filter_radius < MIN_FILTER
        picture = np.where(edges.judged & (edges.grain < 0.3), render.mapped, edges.calmed(render.mapped, 1))
        stairs = find_staircases(
            picture, settings.min_corners, settings.corner_threshold, shrunk(edges.judged, 1)
        )
        # The grain of a soft edge has corners too.
        is_coarse = is_unfiltered & (distance_to(_missed_edges(render, edges, 0)) < render.texel_pixels)
        stairs = off_their_edge(stairs, edges, (edges.grain < _GRAINY) | is_coarse)
        # Texels can be so large that no edge in view has enough corners.
        blocky = _missed_edges(render, edges, _BLOCKY_ERROR) & is_unfiltered
        if stairs.edges.any():
            place, step = Place.of(render, stairs.edges), float(np.median(stairs.steps))
            fault = f"has stair steps of {place.length(step)}"
            measures = {"step_px": step, "corners": len(stairs.steps)}
        elif (contour := _contour(edges, blocky)).any():
            place, error = Place.of(render, contour), float(np.median(edges.error[blocky]))
            fault = f"is blocky, and lies {place.length(error)} off its true edge"
            measures = {"offset_px": error}
        else:
            continue
        message = f"The shadow of {place.caster} on {place.receiver} from {place.light} {fault}."
        yield place.finding(message, why_coarse(render, place.edge), _FINER, measures)


@check("shadow.blur", reads=Detail.EDGES, severity=Severity.WARNING)
def find_blur(evidence: Shadows, settings: BlurSettings) -> Iterator[Finding]:
    """A shadow that should be sharp is smeared, because a filter hides a coarse shadow map.

    A large light makes soft shadows in Cycles too, and a wide filter on a fine map is a matter of style.
    Neither is a fault.
    """
    for render in evidence.exposures:
        edges = edges_of(render)
        # An even ramp strays from a sharp edge by a quarter of its width.
        smeared = _missed_edges(render, edges, settings.max_blur_px / 4) & (
            render.lamp.filter_radius >= MIN_FILTER
        )
        if (contour := _contour(edges, smeared)).any():
            place, width = Place.of(render, contour), 4 * float(np.median(edges.error[smeared]))
            yield place.finding(
                f"The shadow of {place.caster} on {place.receiver} from {place.light} is smeared over "
                f"{place.length(width)}, and should be sharp.",
                f"{why_coarse(render, contour)}, and the filter blurs its steps",
                _FINER,
                {"blur_px": width},
            )


def why_coarse(render: ShadowRender, where: Bools) -> str:
    lamp, scale = render.lamp, render.lit_scene.setup.resolution_scale
    points, sizes = render.points[where], render.pixel_sizes[where]
    texel = np.median(render.texel_pixels[where] * sizes)
    if np.median(lamp.texel_size(points, 0 * sizes)) < 0.9 * texel and scale < 1:
        return f"the render settings have a shadow Resolution of {number(scale)}"
    if np.median(lamp.finest_texel(points)) > 0.9 * texel:
        return "the light is too far away for the largest shadow map"
    if np.median(render.texel_pixels[where]) < 1.5:
        return f"the light grazes the surface, and has a shadow Filter of {number(lamp.filter_radius)}"
    return f"the light has a shadow Resolution Limit of {number(lamp.texel_limit)}"


def _missed_edges(render: ShadowRender, edges: Edges, error: float) -> Bools:
    """The stretches of true edge that are sharper than a texel, and that the map misses by this much."""
    is_sharp = (edges.slope > 0.08) & (edges.traced_width < np.maximum(render.texel_pixels, 5))
    # EEVEE misses a penumbra by a part of its width, however fine the map is.
    excess = edges.error - 0.15 * np.maximum(edges.traced_width - 3.5, 0)
    is_off = is_sharp & (excess > error) & (render.texel_pixels >= MIN_TEXEL)
    return np.asarray(is_off & (edges.slope[is_off].sum() >= MIN_LENGTH))


def _contour(edges: Edges, is_off: Bools) -> Bools:
    """The mapped edge beside these, or the true one where the map has lost the shadow."""
    if not is_off.any():
        return is_off
    near = distance_to(is_off) < 3 + 3 * np.median(edges.error[is_off])
    mapped, traced = (
        near & dark & (distance_to(edges.judged & ~dark) <= 1)
        for dark in (edges.judged & (edges.calmed(image, 2) < 0.5) for image in (edges.raw, edges.reference))
    )
    found = patches(mapped, 12) or patches(traced | is_off, 1)
    return np.asarray(np.any(found, axis=0))
