"""Light where the traced shadow is dark, and darkness where it is lit."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from ...core.findings import Finding, Severity
from ...core.geometry.arrays import Bools, Floats, lengths, rounding_gap
from ...core.io.digest import hashed_as
from ...core.lazy_dataclass import dataclass
from ...core.scene.rendered_scene import Detail
from ...core.settings import setting
from ...core.shadows.shadow_renders import ShadowRender, Shadows
from ...core.wording import number, percent
from ..registry import check
from .coarse import why_coarse
from .edges import distance_to, distance_to_unseen, edges_of, patches, spill
from .shadow_pictures import Place, border_of, sample_of

_LEAK, _GLOW, _GAP, _SPECK = 0.2, 0.08, 0.6, 0.25
"""Shares of the lamp's light."""
_SEALED_MARGIN = 40


@hashed_as("PatchSettings")
@dataclass(frozen=True)
class PatchSettings:
    min_pixels: int = setting(120, "How large a patch must be, in a picture 512 pixels wide")


@check("shadow.leak", reads=Detail.EDGES, severity=Severity.WARNING)
def find_leaks(evidence: Shadows, settings: PatchSettings) -> Iterator[Finding]:
    """Light passes through a solid object in EEVEE, where Cycles has full shadow.

    EEVEE draws the shadow of a large light too pale, which is no fault. Such a light only leaks where it
    should not arrive at all, as in a closed room.
    """
    for render in evidence.exposures:
        if not (patch := _leaks_and_gaps(render, settings.min_pixels)[0]).any():
            continue
        # With nothing in the way it is Cycles that is dark, as on faces that lie on each other.
        if not any(render.casters(*sample_of(patch))[0]):
            continue
        place, share = Place.of(render, border_of(patch) & render.judged), render.mapped[patch].mean()
        yield place.finding(
            f"Light from {place.light} leaks through {place.caster} onto {place.receiver}: "
            f"{percent(share)} of it arrives where none should.",
            _why(place, patch),
            "Make the wall thicker or the light smaller, or the light's shadow map finer.",
            {"leak_share": share, "pixels": patch.sum()},
        )


@check("shadow.detached", reads=Detail.EDGES, severity=Severity.WARNING)
def find_detached(evidence: Shadows, settings: PatchSettings) -> Iterator[Finding]:
    """A shadow starts some way from the foot of its object, which then seems to float."""
    for render in evidence.exposures:
        if (patch := _leaks_and_gaps(render, settings.min_pixels)[1]).any():
            place, gap = Place.of(render, border_of(patch) & render.judged), 2 * distance_to(~patch).max()
            yield place.finding(
                f"The shadow of {place.caster} on {place.receiver} from {place.light} has come loose "
                f"from its foot, by {place.length(gap)}.",
                _why(place, patch),
                "Make the light's shadow map finer, or its filter narrower.",
                {"gap_px": gap, "pixels": patch.sum()},
            )


@check("shadow.acne", reads=Detail.EDGES, severity=Severity.WARNING)
def find_acne(evidence: Shadows, settings: PatchSettings) -> Iterator[Finding]:
    """A surface shades itself in specks or stripes in EEVEE, where Cycles has full light."""
    for render in evidence.exposures:
        edges = edges_of(render)
        margin = spill(render) + _SEALED_MARGIN * _is_soft(render)
        is_open = (
            np.minimum(distance_to(edges.judged & (edges.traced < 0.97)), distance_to_unseen(render)) > margin
        )
        patch = edges.judged & is_open & (edges.mapped < 1 - _SPECK)
        if patch.sum() >= settings.min_pixels:
            place = Place.of(render, border_of(patch) & render.judged, is_cast=False)
            yield place.finding(
                f"Under {place.light}, {place.caster} shades itself in specks where nothing is in the way.",
                _why(place, patch),
                "Make the light's shadow map finer, or bring the scene closer to the world's origin.",
                {"pixels": patch.sum()},
            )


@lru_cache(maxsize=32)
def _leaks_and_gaps(render: ShadowRender, min_pixels: int) -> tuple[Bools, Bools]:
    """The gaps are at the feet of objects."""
    edges, margin, is_soft = edges_of(render), spill(render), _is_soft(render)
    is_dark = edges.judged & (edges.traced < 0.02)
    to_light = distance_to(edges.judged & (edges.traced > 0.1))
    # A blur carries light into a shadow, but never more than half of it.
    is_deep = np.minimum(to_light, distance_to_unseen(render)) > margin
    excess = is_dark & ~is_soft & (edges.mapped > np.where(is_deep, _LEAK, _GAP))
    if is_dark.sum() > 0.8 * edges.judged.sum():
        excess |= is_dark & is_deep & (to_light > _SEALED_MARGIN) & (edges.calmed(render.mapped, 5) > _GLOW)
    leaks, gaps = np.zeros_like(excess), np.zeros_like(excess)
    for patch in patches(excess, min_pixels):
        is_at_the_rim = to_light[patch].min() <= margin[patch].max() + 2 and patch.sum() < is_dark.sum() / 2
        if is_at_the_rim and _is_at_a_foot(render, patch, margin):
            gaps |= patch
        elif (patch & is_deep).sum() >= min_pixels / 2:
            leaks |= patch
    return leaks, gaps


def _is_at_a_foot(render: ShadowRender, patch: Bools, margin: Floats) -> bool:
    rows, columns = sample_of(patch)
    casters, distances = render.casters(rows, columns)
    is_near = distances < 3 * (margin * render.pixel_sizes)[rows, columns]
    return bool(np.mean(is_near & (np.array(casters) != render.receivers(rows, columns))) > 0.15)


def _is_soft(render: ShadowRender) -> Bools:
    return render.lamp.is_soft(render.points.reshape(-1, 3)).reshape(render.depth.shape)


def _why(place: Place, patch: Bools) -> str:
    render = place.render
    if culled := render.lit_scene.culled_materials(place.casters):
        return f"Backface Culling > Shadow is on in the material '{culled[0]}'"
    if np.median(rounding_gap(render.points[patch]) / render.pixel_sizes[patch]) > 0.3:
        distance = render.lit_scene.scene.units.length(float(lengths(render.points[patch]).mean()))
        return f"it is {distance} from the world's origin, where positions are too coarse"
    if np.median(render.texel_pixels[patch]) >= 1.5:
        return why_coarse(render, patch)
    if render.lamp.filter_radius > 2:
        return f"the light has a shadow Filter of {number(render.lamp.filter_radius)}"
    if _is_soft(render)[patch].mean() > 0.5:
        return "the light is large, and EEVEE only estimates its shadow from a map"
    return "the shadow map cannot tell surfaces apart that lie so close together"
