"""Where an engine's pictures differ from Blender's by more than filtering or blending explains."""

import enum
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..geometry.arrays import Bools, Floats, Ints
from ..lazy_dataclass import dataclass
from .engine_views import BlenderViews, EngineViews, Framing


class DrawnAspect(enum.Enum):
    """An earlier one explains the later ones."""

    SHAPE = "shape"
    COLOR = "base colour"
    GLASS = "transparency"
    METALLIC = "metallic"
    ROUGHNESS = "roughness"
    LIGHT = "shading"
    FACING = "facing"


_DEPTH_PIXELS = 1.5
_POSE_DEPTH_PIXELS, _MIN_POSE_SHARE = 2.0, 0.01
"""Engines sample a clip again and thin out its keys, which moves fast limbs a little."""
_COLOR_LEVELS, _LIGHT_LEVELS, _BLENDED_LEVELS, _FINISH_LEVELS = 16, 28, 64, 40
"""Out of 255. Some renderers blend in sRGB, and others in linear light."""
_MIN_PIXELS, _LEGIBLE_PIXELS, _NOISY_SHARE = 24, 150, 0.1
_MIN_SHARE = {DrawnAspect.SHAPE: 0.004, DrawnAspect.LIGHT: 0.02}
_MIN_COLOR_SHARE, _MIN_MATERIAL_SHARE = 0.01, 0.25
_COVERING_GAP = 0.05
"""Of the view's width: how near to a surface a sheet lies that is meant to cover it."""


@dataclass(frozen=True, eq=False)
class Mismatch:
    object: str
    aspect: DrawnAspect
    pixels: Bools
    share: float
    """Of what the views show of the object."""
    material: str
    """The one that most of these pixels show, if any."""

    @property
    def core(self) -> Bools:
        """The one of its pixels that has most others around it."""
        import cv2

        crowding = cv2.GaussianBlur(_as_image(self.pixels[..., None]), (7, 7), 0).ravel()
        best = (crowding * self.pixels.ravel()).argmax()
        return np.asarray(np.arange(self.pixels.size) == best).reshape(self.pixels.shape)


def mismatches(ours: BlenderViews, theirs: EngineViews, owners: Ints, framing: Framing) -> list[Mismatch]:
    """At most one for each object. `owners` are the engine's ids as numbers of `ours.names`.

    Views without colours are of a pose.
    """
    assert ours.views.ids is not None
    is_theirs = (
        theirs.covered & ~(theirs.depth >= ours.views.depth - framing.cameras.pixel_size) & (owners > 0)
    )
    ids = np.where(is_theirs, owners, ours.views.ids * ours.views.covered)
    sizes, found = np.bincount(ids.ravel(), minlength=len(ours.names) + 1), {}
    for aspect, differing in _differing(ours, theirs, framing):
        pixels = _without_specks(differing, ids > 0)
        counts = np.bincount(ids[pixels], minlength=len(sizes))
        for number in np.flatnonzero(counts[1:] >= _MIN_PIXELS) + 1:
            own, share = pixels & (ids == number), counts[number] / sizes[number]
            materials = np.bincount(ours.materials[own])
            most = int(materials.argmax())
            # A small part with a material of its own, such as an eye, counts by itself.
            is_most_of_one = most and materials[most] >= max(
                _MIN_PIXELS,
                _MIN_MATERIAL_SHARE * np.count_nonzero((ours.materials == most) & (ids == number)),
            )
            least = _MIN_POSE_SHARE if theirs.color is None else _MIN_SHARE.get(aspect, _MIN_COLOR_SHARE)
            if number not in found and (is_most_of_one or share >= least):
                material = ours.material_names[most - 1] if most else ""
                found[number] = Mismatch(ours.names[number - 1], aspect, own, float(share), material)
    return list(found.values())


def shown_materials(ours: BlenderViews, theirs: EngineViews) -> dict[str, bool]:
    """For those that are large enough to judge: whether the texture is so fine that it is only noise."""
    assert ours.views.color is not None and theirs.color is not None
    is_off = ours.is_plain & (_largest(ours.views.color.astype(np.float32) - theirs.color) > _COLOR_LEVELS)
    seen = ours.materials[ours.views.covered]
    sizes, noise = np.bincount(seen), np.bincount(seen, is_off[ours.views.covered])
    large = (number for number in np.flatnonzero(sizes >= _LEGIBLE_PIXELS) if number)
    return {ours.material_names[n - 1]: bool(noise[n] > _NOISY_SHARE * sizes[n]) for n in large}


def hidden_sheets(ours: BlenderViews, theirs: EngineViews, framing: Framing) -> Iterator[Mismatch]:
    """Surfaces that lie face down on another, so that Cycles shows them and the engine never does."""
    assert ours.views.ids is not None
    is_single, width = ours.culled_layers == 1, 2 * framing.cameras.half_width
    gap = theirs.depth - ours.culled_depth
    covers = is_single & (gap > width * 1e-4) & (gap < width * _COVERING_GAP)
    for number, material in np.unique(
        np.column_stack([ours.culled_ids[covers], ours.culled_materials[covers]]), axis=0
    ):
        backs = is_single & (ours.culled_ids == number) & (ours.culled_materials == material)
        fronts = (ours.views.ids == number) & (ours.materials == material) & (ours.culled_layers == 0)
        size = np.count_nonzero(backs)
        is_hidden = np.count_nonzero(backs & covers) > 0.7 * size > 7 * np.count_nonzero(fronts)
        if number and material and size >= _MIN_PIXELS and is_hidden:
            yield Mismatch(
                ours.names[number - 1], DrawnAspect.FACING, backs, 1.0, ours.material_names[material - 1]
            )


def _differing(
    ours: BlenderViews, theirs: EngineViews, framing: Framing
) -> Iterator[tuple[DrawnAspect, Bools]]:
    slack = _POSE_DEPTH_PIXELS if theirs.color is None else _DEPTH_PIXELS
    mine, tolerance = ours.views, slack * framing.cameras.pixel_size
    near, far = (np.nan_to_num(side.depth, nan=2 * framing.reach)[..., None] for side in (mine, theirs))
    # An engine may draw a face that Blender culls, or its twin, which Cycles steps over.
    is_culled = (np.abs(far[..., 0] - ours.culled_depth) < tolerance) & (ours.culled_layers == 1)
    is_culled |= (ours.culled_layers > 1) & (far < near - tolerance)[..., 0]
    # FBX has no double-sided faces. Nobody misses the underside of a floor, or the inside of an open base.
    is_below = framing.cameras.towards_viewer[:, 2, None, None] < 0
    is_culled |= is_below & ours.is_back & (far > near + tolerance)[..., 0]
    yield DrawnAspect.SHAPE, _beyond(near, far, tolerance) & ~is_culled
    if theirs.matte is None or theirs.color is None:
        return
    assert mine.matte is not None and mine.color is not None and mine.finish is not None
    both = mine.covered & (np.abs(near - far)[..., 0] < tolerance) & ~ours.is_unpainted & ~is_culled
    plain, is_glass = both & ours.is_plain, ours.glass > 0.1
    yield DrawnAspect.COLOR, plain & _unlike(mine.color, theirs.color, _COLOR_LEVELS, plain)
    seen, through, opaque = (
        picture.astype(np.float32) for picture in (theirs.matte, mine.matte, ours.opaque)
    )
    contrast = _largest(through - opaque)
    is_solid = (contrast > _LIGHT_LEVELS) & (_largest(seen - opaque) < contrast / 3)
    yield DrawnAspect.GLASS, plain & (is_glass | (ours.alpha < 0.6)) & is_solid
    if theirs.finish is not None:
        for aspect, channel in ((DrawnAspect.METALLIC, [0]), (DrawnAspect.ROUGHNESS, [1])):
            first, second = 255 * mine.finish[..., channel], 255 * theirs.finish[..., channel]
            yield aspect, plain & _unlike(first, second, _FINISH_LEVELS, plain)
    # Renderers differ in how they light the back of a normal map, and in how many panes of glass they show.
    lit = both & ~is_glass & ~(ours.is_back & (ours.alpha > 0.98))
    darkest = through * ours.occlusion[..., None] ** (1 / 2.2)
    expected = np.clip(seen, darkest, through)
    levels = np.where(ours.alpha > 0.98, _LIGHT_LEVELS, _BLENDED_LEVELS).astype(np.float32)
    yield DrawnAspect.LIGHT, lit & _unlike(expected, seen, levels, lit)


def _without_specks(pixels: Bools, covered: Bools) -> Bools:
    """Leaves and fine textures flip single pixels. A fault takes a good part of what is drawn around it."""
    import cv2

    if not pixels.any():
        return pixels
    wrong, drawn = (
        cv2.boxFilter(_as_image(mask[..., None]), -1, (5, 5), normalize=False).reshape(pixels.shape)
        for mask in (pixels, covered)
    )
    return np.asarray(pixels & (wrong >= np.maximum(5, 0.3 * drawn)))


def _largest(difference: Floats) -> Floats:
    """Over the channels."""
    return np.asarray(np.maximum.reduce([np.abs(plane) for plane in np.moveaxis(difference, -1, 0)]))


def _as_image(stack: NDArray[Any]) -> Floats:
    """The views one below the other. Their margins keep them apart."""
    return np.ascontiguousarray(stack, np.float32).reshape(-1, stack.shape[2], stack.shape[3])


def _beyond(first: NDArray[Any], second: NDArray[Any], tolerance: float | Floats) -> Bools:
    """Where either has a value that the other has nowhere within a pixel."""
    import cv2

    square, images = np.ones((3, 3), np.uint8), (_as_image(first), _as_image(second))
    excess = np.zeros_like(images[0])
    for own, other in (images, images[::-1]):
        low, high = (edge(other, square).reshape(other.shape) for edge in (cv2.erode, cv2.dilate))
        excess = np.maximum(excess, np.maximum(low - own, own - high))
    return np.asarray(_largest(excess.reshape(first.shape)) > tolerance)


def _unlike(first: NDArray[Any], second: NDArray[Any], levels: float | Floats, valid: Bools) -> Bools:
    """A fine pattern holds every value within a pixel, so a patch that is off in one direction counts too."""
    import cv2

    difference = (first.astype(np.float32) - second) * valid[..., None]
    if not (is_off := _largest(difference) > levels).any():
        return is_off
    drift, unrest, density = (
        _largest(cv2.blur(_as_image(values), (5, 5)).reshape(values.shape))
        for values in (difference, np.abs(difference), is_off[..., None])
    )
    is_patch = (drift > levels) & (drift > 0.8 * unrest) & (density > 0.5)
    return np.asarray(is_off & (_beyond(first, second, levels) | is_patch))
