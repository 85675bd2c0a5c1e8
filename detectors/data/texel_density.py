"""Textures that are much blurrier or sharper than those around them."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.findings import Finding, Severity
from ...core.geometry.arrays import Floats, lengths
from ...core.lazy_dataclass import dataclass
from ...core.scene.rendered_scene import Detail, Scene
from ...core.scene.shader_flow import Route
from ...core.scene.unique_meshes import UniqueMesh, unique_meshes
from ...core.settings import setting
from ...core.wording import number, percent
from ..registry import NotApplicable, check
from .locations import areas_of, corners_of, on_triangles, placements_of, users
from .used_images import Mapped, is_detailed, mapped_images, uv_areas

MIN_FOR_A_NORM = 3


@dataclass(frozen=True)
class DensitySettings:
    target_px_per_m: float = setting(0.0, "The density to keep to; 0 takes what is usual in the scene")
    max_ratio: float = setting(4.0, "How many times lower or higher a density may be")
    min_share: float = setting(0.1, "The share of a material's surface that must be off to count")


@dataclass(frozen=True, eq=False)
class _Measured:
    unique: UniqueMesh
    mapped: Mapped
    names: list[str]
    matrix: Floats
    areas: Floats
    density: Floats

    @property
    def typical(self) -> float:
        return _median(self.density, self.areas)


@check("uv.texel_density", reads=Detail.UVS | Detail.IMAGES, severity=Severity.WARNING, on=False)
def find_uneven_density(scene: Scene, settings: DensitySettings) -> Iterator[Finding]:
    """A colour texture has far fewer or far more pixels a metre than the rest of the scene.

    With no target, the norm is the median of the textured objects, or the object's own median where
    there are fewer than three, and only what is blurrier is reported. Palettes and flat areas of an
    image look the same at any density, and are left out.
    """
    # The norm comes from the whole scene, also when only some objects are judged.
    whole = scene if scene.scope is None else replace(scene, scope=None)
    measured = [found for unique in unique_meshes(whole) for found in _measure(scene, unique)]
    if not measured:
        raise NotApplicable("no mesh has a detailed colour texture")
    usual = settings.target_px_per_m
    if not usual and len({found.names[0] for found in measured}) >= MIN_FOR_A_NORM:
        usual = float(np.median([found.typical for found in measured]))
    reported: set[str] = set()
    for found in measured:
        norm = usual or found.typical
        is_off = found.density < norm / settings.max_ratio
        if settings.target_px_per_m:
            is_off |= found.density > norm * settings.max_ratio
        is_off &= found.areas > 0
        share = float(found.areas[is_off].sum() / found.areas.sum())
        if (
            share <= settings.min_share
            or found.names[0] in reported
            or not is_detailed(found.mapped, found.areas * is_off)
        ):
            continue
        reported.add(found.names[0])
        density = _median(found.density[is_off], found.areas[is_off])
        finding = users(scene, found.names).finding(
            f"'{found.mapped.texture.name}' has {number(density)} pixels a metre on {percent(share)} of its "
            f"surface, where {number(norm)} is {'the target' if settings.target_px_per_m else 'usual'}.",
            "the object was scaled after texturing, or its UV islands or its image are out of proportion",
            "Scale those islands (UV > Average Islands Scale), tile the texture, or resize the image.",
        )
        yield replace(
            on_triangles(finding, found.unique, found.matrix, found.mapped.triangles[is_off]),
            measures={"px_per_m": density, "norm_px_per_m": norm, "share": share},
            amount=max(norm / density, density / norm),
        )


def _measure(scene: Scene, unique: UniqueMesh) -> Iterator[_Measured]:
    # Copies of about one size are measured once.
    sizes: dict[float, tuple[Floats, list[str]]] = {}
    for name, matrix in placements_of(scene, unique):
        size = round(float(np.log2(np.sort(lengths(matrix[:3, :3].T))[1:].prod())))
        sizes.setdefault(size, (matrix, []))[1].append(name)
    for mapped in filter(_is_colour, mapped_images(scene, unique.part)):
        if (header := mapped.facts.header) is None:
            continue
        texels = uv_areas(mapped.uvs) * header.width * header.height
        for matrix, names in sizes.values():
            areas = (
                areas_of(corners_of(unique.part.mesh, mapped.triangles, matrix)) * scene.units.metres(1) ** 2
            )
            density = np.sqrt(texels / np.maximum(areas, 1e-30))
            found = _Measured(unique, mapped, names, matrix, np.where(texels > 0, areas, 0), density)
            if found.areas.any() and is_detailed(mapped, found.areas):
                yield found


def _is_colour(mapped: Mapped) -> bool:
    return any(
        feed.socket in ("Base Color", "Color")
        and "Normal" not in mapped.material.nodes[feed.end].kind
        and (feed.route < Route.REWORKED or not mapped.facts.is_linear)
        for feed in mapped.feeds
    )


def _median(values: Floats, weights: Floats) -> float:
    order = np.argsort(values)
    totals = np.cumsum(weights[order])
    middle = np.searchsorted(totals, totals[-1] / 2, side="right").clip(max=len(order) - 1)
    return float(values[order[middle]])
