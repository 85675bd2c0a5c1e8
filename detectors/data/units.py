"""Scenes that were built or exported in the wrong unit."""

from collections.abc import Generator, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.findings import Finding, Severity
from ...core.geometry.arrays import Floats, lengths
from ...core.lazy_dataclass import dataclass
from ...core.scene.rendered_scene import Detail, RenderedObject, Scene
from ...core.scene.scene_bvh import world_of
from ...core.settings import setting
from ...core.wording import Units, number
from ..registry import NotApplicable, check
from .locations import users

_UNITLESS = (".stl", ".ply", ".obj")
MIN_CHARACTER_BONES = 15
MAX_OUTLIERS = 20
# A person is 1.8 cm or 180 m tall when centimetres and metres are mixed up.
_CHARACTER_SIZES_M = (0.03, 90.0)
_RESCALE = (
    "Scale it by the factor between the units (100 or 1,000) and apply the scale, or correct Unit Scale."
)


@dataclass(frozen=True)
class UnitSettings:
    min_size_m: float = setting(0.001, "How small the whole scene may be")
    max_size_m: float = setting(500.0, "How tall the scene may be, if its typical object is huge too")
    unit_scale: float = setting(0.0, "The Unit Scale that the target needs; 0 for any")
    unitless_m: float = setting(0.0, "The length of one unit in STL, PLY and OBJ files; 0 leaves them out")


@check("scene.units", reads=Detail.SKIN, severity=Severity.WARNING)
def find_wrong_units(scene: Scene, settings: UnitSettings) -> Iterator[Finding]:
    """The scene or a character is so large or so small that its unit was probably mistaken.

    Wide terrain, and a sky dome around things of ordinary size, are fine. A profile can also ask for one
    Unit Scale, because the glTF exporter ignores that setting. No render shows a scene's size, so that is an
    info, except in the profiles for engines and for print.
    """
    units = scene.units
    if scene.inventory.imported_from in _UNITLESS:
        if not settings.unitless_m:
            raise NotApplicable("this format has no units")
        units = Units("METRIC", settings.unitless_m)
    elif settings.unit_scale and not np.isclose(
        units.metres_per_unit, settings.unit_scale, rtol=1e-3, atol=0
    ):
        factor = settings.unit_scale / units.metres_per_unit
        yield Finding(
            None,
            f"The scene will arrive at {number(factor)} times its size.",
            f"its Unit Scale is {number(units.metres_per_unit)}, which the target ignores",
            f"Set Unit Scale to {number(settings.unit_scale)}, and scale everything by {number(1 / factor)}.",
            measures={"unit_scale": units.metres_per_unit},
            topic="unit scale",
        )
        return
    if not scene.objects or units.system == "NONE":
        return
    if not _is_surely_ordinary(scene, units, settings) and (yield from _whole_scene(scene, units, settings)):
        return
    yield from _characters(scene, units)


def _is_surely_ordinary(scene: Scene, units: Units, settings: UnitSettings) -> bool:
    """By the loose boxes of its meshes, which are never smaller and at most some three times larger."""
    world = world_of(scene)
    if not world.parts or any(part.unmeshed for obj in scene.objects for part in obj.parts):
        return False
    extent = world.item_highs.max(axis=0) - world.item_lows.min(axis=0)
    return (
        units.metres(extent[2]) <= settings.max_size_m
        and units.metres(extent.max()) > 10 * settings.min_size_m
    )


def _whole_scene(scene: Scene, units: Units, settings: UnitSettings) -> Generator[Finding, None, bool]:
    """Whether its size leaves no sense in measuring characters."""
    extent = _extent(scene.objects)
    typical = float(np.median([np.ptp(obj.world_box, axis=0).max() for obj in scene.objects]))
    is_huge = (
        units.metres(extent[2]) > settings.max_size_m and units.metres(typical) > settings.max_size_m / 2
    )
    # Landscapes are far wider than tall.
    is_huge &= extent[2] > extent.max() / 4
    if is_huge and _has_outliers(max(scene.objects, key=lambda obj: np.ptp(obj.world_box[:, 2]))):
        return True
    if is_huge or units.metres(extent.max()) < settings.min_size_m:
        size = extent[2] if is_huge else extent.max()
        message = f"The scene is {units.length(size)} {'tall' if is_huge else 'across'}."
        yield _sized(
            Finding(None, message, _mistake(is_huge), _RESCALE, severity=Severity.INFO), units.metres(size)
        )
        return True
    return False


def _characters(scene: Scene, units: Units) -> Iterator[Finding]:
    rigs: dict[str, list[RenderedObject]] = {}
    for obj in scene.objects:
        if (skin := scene.inventory.skins.get(obj.name)) and len(skin.bones) >= MIN_CHARACTER_BONES:
            rigs.setdefault(skin.armatures[0], []).append(obj)
    for armature, objects in rigs.items():
        size = float(_extent(objects).max())
        if not _CHARACTER_SIZES_M[0] < units.metres(size) < _CHARACTER_SIZES_M[1]:
            finding = users(scene, [*(obj.name for obj in objects), armature]).finding(
                f"The character '{armature}' measures {units.length(size)}.",
                _mistake(units.metres(size) > 1),
                _RESCALE,
            )
            yield _sized(finding, units.metres(size))


def _extent(objects: Sequence[RenderedObject]) -> Floats:
    return np.asarray(np.ptp(np.concatenate([obj.world_box for obj in objects]), axis=0))


def _has_outliers(obj: RenderedObject) -> bool:
    """Whether a few vertices that were flung far away give it its size."""
    for part in obj.parts:
        points = part.mesh.positions[np.isfinite(part.mesh.positions).all(axis=1)]
        if len(points):
            distances = np.sort(lengths(points - np.median(points, axis=0)))
            if distances[-min(len(points) // 4 + 1, MAX_OUTLIERS)] < 0.02 * distances[-1]:
                return True
    return False


def _mistake(is_huge: bool) -> str:
    if is_huge:
        return "centimetres or millimetres were probably read as metres"
    return "metres were probably read as centimetres or millimetres"


def _sized(finding: Finding, size_m: float) -> Finding:
    return replace(finding, measures={"size_m": size_m}, amount=max(size_m, 1 / max(size_m, 1e-12)))
