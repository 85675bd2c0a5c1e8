"""color.changed: the verdict on a change of colour, in an artist's words."""

import colorsys
from collections.abc import Iterator

import numpy as np

from ...core.arrays import Bools, Floats, diagonal
from ...core.evidence import Need
from ...core.findings import Finding, Severity, as_vector
from ...core.revision import Revision
from ...core.sweep import Sweep
from ...core.wording import percent, side_of
from ..registry import check
from .allowances import pixel_points
from .causes import Cause, color_causes, explain
from .color_change import ColorChange, ColorSettings
from .deviation import DEFAULT_TOLERANCE, deviation_of
from .illustrations import illustrate

_HUES = (
    (15, "red"), (42, "orange"), (68, "yellow"), (165, "green"), (195, "cyan"),
    (255, "blue"), (285, "purple"), (325, "magenta"), (345, "pink"), (361, "red"),
)  # fmt: skip
_UNKNOWN = Cause(
    "its normals, or something that its materials read, changed", "Compare it with the approved picture."
)


@check("color.changed", needs=Need.SWEEP, severity=Severity.ERROR)
def find_color_changes(revision: Revision, settings: ColorSettings) -> Iterator[Finding]:
    """The surface looks different, and no change of shape explains it.

    Compares surface colour, opacity, highlights and the lit image under a fixed studio light, so the
    scene's own lighting blames no object. It takes a patch of changed pixels, or a segment whose mean
    colour or HSV histogram moved. Rewiring nodes or saving a texture again is no change.
    """
    change = ColorChange(revision, deviation_of(revision, DEFAULT_TOLERANCE), settings)
    pixels = change.pixels
    if not pixels.any():
        return
    old, new = revision.approved.sweep, revision.now.sweep
    points, steps = pixel_points(revision, pixels), change.steps[pixels]
    middle = np.average(points, axis=0, weights=steps)
    place = points[np.argmin(((points - middle) ** 2).sum(axis=1))]
    share = float(pixels.sum() / max((old.covered | new.covered).sum(), 1))
    extent = revision.world_length(diagonal(points) + old.cameras.pixel_size)
    if diagonal(points) < 0.45 * revision.size:
        side = side_of(revision.to_world(place), revision.world_box)
        where = f"A patch {revision.units.length(extent)} across on its {side}"
    else:
        where = "Its whole surface" if share > 0.9 else f"{percent(share).capitalize()} of its surface"
    cause, fix = explain(color_causes(revision.approved.facts, revision.now.facts), _UNKNOWN)
    yield Finding(
        revision.name,
        f"{where} {_how_it_changed(old, new, pixels)}{_part_in_words(revision, pixels)}.",
        cause,
        fix,
        related=revision.lookalikes,
        location=as_vector(revision.to_world(place)),
        measures={
            "share_of_surface": share,
            "extent_m": revision.units.metres(extent),
            "color_step": float(steps.mean()),
            "histogram_distance": change.histogram_distance,
        },
        illustration=illustrate(
            revision, points, steps / steps.max(), f"{steps.max():.0%} change", with_ghost=False
        ),
    )


def _how_it_changed(old: Sweep, new: Sweep, pixels: Bools) -> str:
    def change(name: str) -> Floats:
        values: Floats = getattr(new, name)[pixels].astype(np.float32) - getattr(old, name)[pixels]
        return values

    color, opacity, shine = change("color"), change("opacity"), change("shine")
    lit_step, color_step = (float(np.abs(values).max(axis=1).mean()) for values in (change("lit"), color))
    if abs(opacity.mean()) > max(60, color_step / 2):
        return "is no longer see-through" if opacity.mean() > 0 else "has become see-through"
    had_shine = old.shine[pixels].mean()
    # Highlights add a little white to the surface colour, which is much in the darks of sRGB.
    if (
        had_shine > 4
        and new.shine[pixels].mean() < 0.1 * had_shine
        and color.max(initial=0) < 3
        and color_step < 65
    ):
        return "lost its highlights"
    if color_step < 14 and np.abs(shine).mean() > max(color_step, lit_step / 2):
        return "reflects the light differently"
    if color_step < lit_step / 3:
        return "is shaded differently"
    both = pixels & old.covered & new.covered
    before, after = (sweep.color[both if both.any() else pixels].mean(axis=0) for sweep in (old, new))
    if np.abs(after - before).max() < color_step / 2:
        return "shows another pattern"
    if _color_name(before) != _color_name(after):
        return f"turned from {_color_name(before)} to {_color_name(after)}"
    if np.ptp(after - before) > abs((after - before).mean()):
        return f"is another shade of {_color_name(after)}"
    return "is lighter" if after.mean() > before.mean() else "is darker"


def _color_name(color: Floats) -> str:
    hue, saturation, value = colorsys.rgb_to_hsv(*(color / 255))
    if value < 0.14:
        return "black"
    if saturation < 0.14:
        return "white" if value > 0.85 else "grey"
    name = next(name for limit, name in _HUES if hue * 360 < limit)
    if name == "orange" and (value < 0.72 or saturation < 0.4):
        return "brown" if value < 0.72 else "beige"
    return name


def _part_in_words(revision: Revision, pixels: Bools) -> str:
    """In a collection instance or a scatter, the ID pass tells which source object changed."""
    sources, ids = revision.now.facts.sources, revision.now.sweep.ids[pixels]
    shares = np.bincount(ids[ids > 0] - 1, minlength=len(sources))[: len(sources)] / len(ids)
    return f", on '{sources[shares.argmax()]}'" if len(sources) > 1 and shares.max() > 0.9 else ""
