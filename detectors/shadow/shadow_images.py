"""Stair steps in a shadow-only picture from any engine."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ...core.findings import Finding, Illustration, as_vector
from ...core.geometry.arrays import Bools, Floats
from ...core.io.digest import hashed_as
from ...core.settings import setting
from ...core.shadows.shadow_renders import ShadowImage
from ...core.views.shots import Shot
from ...core.wording import count
from ..pictures import middle_of
from .edges import Edges, distance_to
from .shadow_pictures import lines_along, pictures_of
from .stair_steps import Staircases, black_and_white, find_staircases

MIN_ERROR = 0.5
"""In pixels. Steps of 3 stray from their true edge by more, and a fine map by less."""


@hashed_as("AliasingSettings")
@dataclass(frozen=True)
class AliasingSettings:
    min_corners: int = setting(6, "How many corners in a row make a staircase")
    corner_threshold: float = setting(
        0.04, "The least Harris response of a corner, where a right angle has 1"
    )
    always_render: bool = setting(
        False, "Render also the lights whose shadow maps have fine or default settings"
    )

    def __post_init__(self) -> None:
        if not 3 <= self.min_corners <= 100:
            raise ValueError("min_corners is from 3 to 100")


def aliasing_in(evidence: ShadowImage, settings: AliasingSettings) -> Iterator[Finding]:
    image, shot = evidence.image, evidence.shot
    judged = distance_to(~shot.covered) > 1 if shot else np.ones(image.shape, bool)
    stairs = find_staircases(image, settings.min_corners, settings.corner_threshold, judged)
    if evidence.reference is not None and stairs.edges.any():
        stairs = off_their_edge(stairs, Edges(_two_tone(image), _two_tone(evidence.reference), judged))
    if not stairs.edges.any():
        return
    step, (row, column) = float(np.median(stairs.steps)), middle_of(np.argwhere(stairs.edges))
    receiver = _receiver(shot, stairs.edges)
    pictures = pictures_of({"now": np.round(np.clip(image, 0, 1) * 255).astype(np.uint8)}, stairs.edges)
    yield Finding(
        receiver or evidence.name,
        f"A shadow's edge in {evidence.name} is a staircase of {count(len(stairs.steps), 'corner')}, "
        f"with steps of {step:.0f} pixels, around pixel ({column}, {row}).",
        "the shadow map is too coarse for this view, unless the caster itself is jagged",
        "Raise the shadow map's resolution, or shorten the distance that it covers.",
        location=as_vector(middle_of(shot.points(stairs.edges & shot.covered))) if shot else None,
        measures={
            "step_px": round(step, 1),
            "corners": len(stairs.steps),
            "column": int(column),
            "row": int(row),
        },
        amount=step,
        illustration=Illustration(pictures, lines=lines_along(stairs.edges, shot) if shot else None),
    )


def off_their_edge(stairs: Staircases, edges: Edges, among: Bools | bool = True) -> Staircases:
    """Without the steps that the true shadow has too."""
    is_off = (edges.error > MIN_ERROR) & among
    column, row = np.round(stairs.corners).astype(np.intp).T
    kept = is_off[row, column]
    return Staircases(stairs.edges & is_off & (kept.sum() >= 3), stairs.corners[kept], stairs.steps[kept])


def _two_tone(image: Floats) -> Floats:
    """Two engines need not agree on how dark a shadow is."""
    rows, columns = image.shape
    return np.asarray(black_and_white(image).reshape(rows, -1, columns, 2).mean(axis=(1, 3)) / 255)


def _receiver(shot: Shot | None, edge: Bools) -> str:
    if shot is None or shot.ids is None:
        return ""
    commonest = int(np.bincount(shot.ids[edge]).argmax())
    return shot.names[commonest - 1] if 0 < commonest <= len(shot.names) else ""
