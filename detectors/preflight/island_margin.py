"""Baked textures whose islands end where their UVs do."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.findings import Finding, Illustration, Severity
from ...core.geometry.arrays import Bools, Bytes
from ...core.lazy_dataclass import dataclass
from ...core.scene.inventory import ImageFacts
from ...core.scene.rendered_scene import Detail, Scene
from ...core.scene.unique_meshes import unique_meshes
from ...core.settings import setting
from ...core.wording import count, percent
from ..data.locations import users
from ..data.used_images import VISIBLE_STEP, Mapped, mapped_images
from ..pictures import as_png
from ..registry import check

MIN_SIDE, MIN_BORDER, MIN_SHARE = 128, 64, 0.25
_SHIFT, _BASE_SHARE = 4, 0.1


@dataclass(frozen=True)
class MarginSettings:
    margin_px: int = setting(
        2, "The margin that a 512-pixel texture needs; a larger one needs more in proportion"
    )


@check("texture.margin", reads=Detail.IMAGES | Detail.UVS, severity=Severity.WARNING, on=False)
def find_thin_margins(scene: Scene, settings: MarginSettings) -> Iterator[Finding]:
    """A baked texture's background lies right beside its UV islands, so mipmaps bleed it into the seams.

    Only a texture with one flat background is judged. Tiling textures, cut-outs and pixel art are left out.
    So is a background that is also the islands' own base, such as a first coat of paint or the flat normal.
    """
    uses: dict[ImageFacts, list[tuple[tuple[str, ...], Mapped]]] = defaultdict(list)
    for unique in unique_meshes(scene):
        for mapped in mapped_images(scene, unique.part):
            uses[mapped.facts].append(((unique.owner.name, *unique.others), mapped))
    for facts, found in uses.items():
        if not all(_is_unwrapped(mapped) for _, mapped in found) or facts.tiles or facts.is_missing:
            continue
        if (
            not (header := facts.header)
            or min(header.width, header.height) < MIN_SIDE
            or facts.pixels is None
        ):
            continue
        needed = max(settings.margin_px * max(header.width, header.height) // 512, settings.margin_px)
        reach = max(round(needed * facts.pixels.shape[1] / header.width), 1)
        border, bare = _bare_border(facts.pixels, _islands(facts.pixels, [m for _, m in found]), reach)
        if border >= MIN_BORDER and (share := float(bare.sum() / border)) >= MIN_SHARE:
            name = found[0][1].texture.name
            finding = users(scene, (user for names, _ in found for user in names)).finding(
                f"The texture '{name}' will show seams at a distance.",
                f"{percent(share)} of its islands' border has under {count(needed, 'pixel')} of margin",
                f"Bake it again with a Margin of {4 * needed} px, or dilate it.",
                name,
            )
            marked = np.where(bare[..., None], (255, 0, 255), facts.pixels[..., :3]).astype(np.uint8)
            pictures = {"fault": as_png(marked[::-1])}
            yield replace(
                finding, measures={"share": share}, amount=share, illustration=Illustration(pictures)
            )


def _is_unwrapped(mapped: Mapped) -> bool:
    is_filtered = mapped.node.settings.get("interpolation") != "Closest"
    is_inside = not mapped.uvs.size or -0.01 <= mapped.uvs.min() <= mapped.uvs.max() <= 1.01
    return is_filtered and bool(is_inside) and not mapped.material.has_alpha


def _islands(pixels: Bytes, mappings: list[Mapped]) -> Bytes:
    import cv2

    covered = np.zeros(pixels.shape[:2], np.uint8)
    for mapped in mappings:
        corners = np.round((mapped.uvs * pixels.shape[1::-1] - 0.5) * 2**_SHIFT).astype(np.int32)
        # One by one: where several polygons of one call overlap, they cancel.
        for triangle in np.unique(corners, axis=0):
            cv2.fillConvexPoly(covered, triangle, 1, shift=_SHIFT)
    return covered


def _bare_border(pixels: Bytes, covered: Bytes, reach: int) -> tuple[int, Bools]:
    """Of the ring at `reach` from the islands: its size, and where it is background beside another colour."""
    from scipy.ndimage import binary_erosion, distance_transform_edt

    # The rim of a drawn triangle may lie outside the baked texels.
    inner = binary_erosion(covered, border_value=1)
    distance, nearest = distance_transform_edt(~inner, return_indices=True)
    colours, outside = pixels[..., :3].astype(np.int16), distance > 1 + 2 * reach
    if not (inner.any() and outside.any()):
        return 0, outside
    background = np.median(colours[outside], axis=0)
    off_background = np.abs(colours - background).max(axis=-1)
    # Black is what a bake leaves, also inside islands that nothing lights.
    is_base = background.max() > VISIBLE_STEP and (off_background[inner] < VISIBLE_STEP).mean() > _BASE_SHARE
    if is_base or (off_background[outside] < VISIBLE_STEP).mean() < 0.8:
        return 0, outside
    ring = (distance > reach - 0.5) & (distance <= reach + 0.5)
    stands_out = off_background[tuple(nearest)] > 3 * VISIBLE_STEP
    return int(ring.sum()), ring & stands_out & (off_background < VISIBLE_STEP)
