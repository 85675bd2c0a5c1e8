"""Compares an edited image texel by texel. A close render with the approved texels tells if that shows."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from itertools import filterfalse

import numpy as np

from ...core.baseline.revision import Revision
from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from ...core.scene.material_graph import Texture
from ...core.shading.material_edits import is_read_alike
from ...core.shading.texels import Texels, resized, texel_key, to_linear, to_srgb
from ...core.shading.trials import Aim, Exposure, Outfit, Trials
from ...core.spans import from_zero
from ...core.views.reachability import escapes
from ...core.views.sweep_cameras import sight_directions
from ..baseline.color_change import ColorSettings
from ..data.used_images import uv_areas
from .material_pairs import MaterialPair
from .photos import ShadingChange, is_fair, pictures_of, signed_steps
from .texel_places import Mark, marks_by_render, marks_by_uv, uv_layout
from .texel_steps import texel_steps, used_channels

_CLOSE = Exposure(128, 6)
MIN_EFFECT, MIN_EFFECT_PIXELS = 0.008, 4
"""The texels have said that it changed. The render only has to show that they are not without effect."""
MIN_USED_TEXELS = 1024
"""Fewer are a palette, in which one texel colours whole faces."""


@dataclass(frozen=True, eq=False)
class _TileChange:
    index: int
    """Of today's image node."""
    texture: Texture
    number: int
    old: Floats
    new: Floats
    steps: Floats
    texels: Texels
    """Today's."""
    is_reduced: bool


@lru_cache(maxsize=3)
def _compared(
    old: Texels, new: Texels, channels: tuple[bool, ...], settings: ColorSettings
) -> list[tuple[int, Floats, Floats, Floats]]:
    """Each tile's number, both its forms at one size, and its steps. Many objects may share the image."""
    tiles = []
    for number, before in old.tiles.items():
        now = new.tiles.get(number, np.zeros_like(before))
        size = min(before.shape[1], now.shape[1]), min(len(before), len(now))
        approved, present = resized(before, size), resized(now, size)
        if old.is_color != new.is_color:
            convert = to_linear if old.is_color else to_srgb
            approved = np.dstack([convert(approved[..., :3]), approved[..., 3]])
        tiles.append(
            (number, approved, present, texel_steps(approved, present, np.array(channels), settings))
        )
    return tiles


class TexelChanges:
    """Of one material's images."""

    def __init__(
        self, revision: Revision, trials: Trials, pair: MaterialPair, settings: ColorSettings
    ) -> None:
        self._revision, self._trials, self._pair, self._settings = revision, trials, pair, settings
        self._is_remapped = False

    def first_that_shows(self) -> ShadingChange | None:
        for tile in self._tiles():
            for mark in filterfalse(self._is_sealed_in, self._marks(tile) if tile.steps.any() else ()):
                if (change := self._tried(tile, mark)) or self._is_remapped:
                    return change
        return None

    def is_only_saved_lossily(self) -> bool:
        """Whether all that happened to the material is that its images went through a lossy format."""
        tiles = set()
        for tile in () if self._pair.edits else self._tiles():
            layout = uv_layout(self._revision, self._pair.new, self._pair.new.nodes[tile.index])
            used = tile.steps.size * (min(float(uv_areas(layout.uvs).sum()), 1) if layout else 1)
            drift = np.abs((tile.new - tile.old).mean(axis=(0, 1))).max()
            if not tile.texels.is_lossy or tile.steps.any() or used < MIN_USED_TEXELS:
                return False
            if drift > self._settings.drift / 2 or tile.is_reduced:
                return False
            tiles.add(tile.index)
        return bool(tiles) and len(tiles) == len(self._pair.images)

    def _tiles(self) -> Iterator[_TileChange]:
        pair = self._pair
        for first, second in pair.images if pair.is_whole else ():
            before, now = pair.old.nodes[first], pair.new.nodes[second]
            if not (before.texture and now.texture and is_read_alike(before, now)):
                continue
            old = self._trials.approved_texels(before.texture)
            if not old or not (new := self._trials.present_texels(now.texture)):
                continue
            if (channels := used_channels(pair.new, second)).any():
                for number, approved, present, steps in _compared(old, new, tuple(channels), self._settings):
                    is_reduced = 2 * len(present) < len(old.tiles[number])
                    yield _TileChange(second, now.texture, number, approved, present, steps, new, is_reduced)

    def _marks(self, tile: _TileChange) -> Iterator[Mark]:
        material = self._pair.new
        if layout := uv_layout(self._revision, material, material.nodes[tile.index]):
            return marks_by_uv(layout, material.nodes[tile.index], tile.number, tile.steps)
        return marks_by_render(self._revision, self._trials, material, tile.index, tile.steps)

    def _is_sealed_in(self, mark: Mark) -> bool:
        """In an opaque hollow. One that is a room, or holds a camera, was approved with close-ups."""
        revision = self._revision
        if revision.approved.closeups or any(m.is_see_through for m in revision.now.facts.materials):
            return False
        ways = np.vstack([mark.normal, -mark.normal, sight_directions(revision.now.sweep.cameras)])
        points = np.vstack([mark.target, mark.points])
        return not escapes(revision.present_surface.tree, points, ways, 1e-4 * revision.size).any()

    def _tried(self, tile: _TileChange, mark: Mark) -> ShadingChange | None:
        import cv2

        revision, trials, material = self._revision, self._trials, self._pair.new
        # Only what changed is put back, so that the noise of a JPEG is the same in both.
        around = cv2.dilate(tile.steps, np.ones((5, 5), np.uint8))[..., None] > 0
        old, new = (
            Outfit(
                material,
                material,
                {texel_key(tile.texture): replace(tile.texels, tiles={tile.number: values})},
            )
            for values in (np.where(around, tile.old, tile.new), tile.new)
        )
        for aim in self._aims(mark):
            before, now = (trials.photograph(outfit, aim, _CLOSE) for outfit in (old, new))
            steps = np.abs(signed_steps(before, now, 0.8)).max(axis=-1)
            if np.count_nonzero(steps > MIN_EFFECT) >= MIN_EFFECT_PIXELS:
                break
        else:
            return None
        is_mapped_alike = revision.approved.facts.layers == revision.now.facts.layers and not self._pair.edits
        swept = (replace(outfit, graph=(self._pair.present or self._pair).new) for outfit in (old, new))
        if (not is_mapped_alike or revision.pair.is_regrouped) and not is_fair(revision, trials, *swept):
            self._is_remapped = True
            return None
        changed = tile.steps > 0
        red, green, blue, _ = (tile.new[changed] - tile.old[changed]).mean(axis=0)
        return ShadingChange(
            mark.points,
            mark.steps,
            mark.extent,
            min(mark.area / (float(revision.present_surface.areas.sum()) or mark.area), 1.0),
            f"shows other texels of the texture {tile.texture.name}",
            from_zero(0.02, red=red, green=green, blue=blue) | from_zero(texels=changed.sum()),
            pictures_of(before, now, steps, max(MIN_EFFECT, steps.max() / 4)) if revision.illustrates else {},
        )

    def _aims(self, mark: Mark) -> Iterator[Aim]:
        """From in front, and then from where the lamp's highlight lies on it, for a map of roughness."""
        revision = self._revision
        width = min(max(3 * mark.extent, 64 * mark.texel), 400 * mark.texel, revision.size)
        ways = np.vstack([mark.normal, sight_directions(revision.now.sweep.cameras)])
        origins = np.tile(mark.target, (len(ways), 1))
        free = np.minimum(revision.present_surface.tree.cast(origins, ways, width / 200)[0], 2.2 * width)
        facing = ways @ mark.normal
        for wanted in (1.0, 0.85):
            best = int((free * (facing > 0.2) * (2 - np.abs(facing - wanted))).argmax())
            if (distance := 0.9 * float(free[best])) > 0 and np.isfinite(facing[best]):
                yield Aim(mark.target, ways[best], distance, min(width, 1.5 * distance))
