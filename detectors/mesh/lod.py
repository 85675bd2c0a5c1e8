"""mesh.lod: how far each level of detail strays from the full model, as a player would see it."""

import math
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from ...core.exchange.conversion import level_shift
from ...core.findings import Finding, Illustration, Severity, as_vector
from ...core.geometry.arrays import Floats, diagonal, sphere_directions, spread_over, translation
from ...core.geometry.surface import Surface, surface_of
from ...core.lazy_dataclass import dataclass
from ...core.scene.lod_names import SWITCH_PROPERTY, level_of
from ...core.scene.rendered_scene import Detail, RenderedObject, Scene
from ...core.settings import setting
from ...core.views.line_of_sight import points_on
from ...core.views.reachability import escapes
from ...core.wording import number
from ..data.locations import in_scope
from ..registry import check

_SAMPLES = 3000
MAX_RAY_ORIGINS = 2000


@dataclass(frozen=True)
class LevelSettings:
    max_pixels: float = setting(2.0, "How many pixels a level may be off when it is switched to")
    screen_height_pixels: int = setting(1080, "The height of the player's screen")
    field_of_view_degrees: float = setting(60.0, "The camera's vertical field of view")
    first_screen_share: float = setting(
        0.3,
        "The share of the screen's height at which LOD1 is assumed to take over; it halves each level",
    )
    assumed_leeway: float = setting(
        8.0, "How many times max_pixels is allowed where the distance is only assumed"
    )

    def __post_init__(self) -> None:
        if not (0 < self.field_of_view_degrees < 180 and self.max_pixels > 0 and self.first_screen_share > 0):
            raise ValueError("the field of view must be under 180, and it, max_pixels and the share above 0")


@check("mesh.lod", reads=Detail.LEVELS, severity=Severity.WARNING)
def measure_levels(scene: Scene, settings: LevelSettings) -> Iterator[Finding]:
    """A level of detail pops, because it is too far from the full model at its switch distance.

    Objects named like Rock_LOD0 and Rock_LOD1 are compared, also where they are hidden or stand side by
    side. Each level gets an info with its deviation in pixels and the distance from which it is safe. A
    custom property lod_distance on a level gives its switch distance in metres.
    """
    families: dict[str, dict[int, RenderedObject]] = defaultdict(dict)
    for obj in (*scene.objects, *scene.hidden_levels):
        if level := level_of(obj.name):
            families[level.family][level.number] = obj
    for levels in families.values():
        (first, full), *coarser = sorted(levels.items())
        if in_scope(scene, *(obj.name for obj in levels.values())):
            for index, obj in coarser:
                yield from _level_findings(scene, full, obj, index - first, settings)


def _level_findings(
    scene: Scene, full: RenderedObject, level: RenderedObject, steps: int, settings: LevelSettings
) -> Iterator[Finding]:
    model, surface = (surface_of(obj).transformed(obj.matrix) for obj in (full, level))
    if not model.areas.sum() or not surface.areas.sum():
        return
    shift = level_shift(level.matrix[:3, 3] - full.matrix[:3, 3], full.world_box, level.world_box)
    points, distances = _deviation(model.transformed(translation(shift)), surface)
    deviation, units = float(distances.max()), scene.units
    focal_pixels = (
        settings.screen_height_pixels / 2 / math.tan(math.radians(settings.field_of_view_degrees) / 2)
    )
    share = settings.first_screen_share / 2 ** (steps - 1)
    assumed = diagonal(model.vertices) * focal_pixels / (share * settings.screen_height_pixels)
    stated = scene.switch_distances.get(level.name)
    distance = stated / units.metres_per_unit if stated else assumed
    pixels, safe = deviation * focal_pixels / distance, deviation * focal_pixels / settings.max_pixels
    limit = settings.max_pixels * (1 if stated else settings.assumed_leeway)
    shown = distances > 0.1 * deviation
    marked, heat = points[shown].astype(np.float32), (distances[shown] / deviation).astype(np.float32)
    picture = Illustration(points=marked, heat=heat, heat_label=units.length(deviation))
    yield Finding(
        level.name,
        f"It is {number(round(pixels, 1))} px off {full.name} at {'its' if stated else 'an assumed'} switch "
        f"distance of {units.length(distance)}, and safe from {units.length(safe)}.",
        f"it has {len(surface.triangles):,} of {len(model.triangles):,} triangles, "
        f"and strays by {units.length(deviation)}",
        f"Switch to it no nearer than {units.length(safe)} (the property {SWITCH_PROPERTY}), "
        "or keep more detail here.",
        related=(full.name,),
        location=as_vector(points[distances.argmax()]),
        measures={
            "distance_m": units.metres(deviation),
            "deviation_pixels": pixels,
            "switch_distance_m": units.metres(distance),
            "safe_distance_m": units.metres(safe),
        },
        is_remark=pixels <= limit,
        amount=pixels,
        illustration=picture if shown.any() else None,
    )


def _deviation(first: Surface, second: Surface) -> tuple[Floats, Floats]:
    """Points of both surfaces that show from outside, and their distances to the other one."""
    found = []
    for surface, other in ((first, second), (second, first)):
        inner, _ = points_on(surface.corners, surface.areas, _SAMPLES)
        points = np.concatenate([surface.vertices[spread_over(len(surface.vertices), 4 * _SAMPLES)], inner])
        distances = other.tree.nearest(points)[0]
        worst = np.argsort(-distances)
        tried = np.union1d(
            worst[: MAX_RAY_ORIGINS // 2], worst[spread_over(len(worst), MAX_RAY_ORIGINS // 2)]
        )
        seen = escapes(surface.tree, points[tried], sphere_directions(16), 1e-4 * diagonal(points))
        found.append((points[tried[seen]], distances[tried[seen]]))
    points, distances = (np.concatenate(values) for values in zip(*found, strict=True))
    return points, distances
