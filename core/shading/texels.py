"""An image's texels at the size at which they are compared, and the .npz file that stores them."""

import json

import numpy as np

from ..baseline.appearance import notes_array
from ..geometry.arrays import Bytes, Floats
from ..io.digest import digest
from ..io.npz import Arrays, pack, unpack
from ..io.records import from_plain
from ..lazy_dataclass import dataclass
from ..scene.material_graph import Texture

FIRST_TILE = 1001
FULL_SIZE, MAX_SIZE, _MAX_REDUCTION = 1024, 2048, 4
_JPEG_QUALITY = 88
_SMALL_BYTES = 30_000
"""Up to this, a tile is stored without loss."""


@dataclass(frozen=True, eq=False)
class Texels:
    tiles: dict[int, Floats]
    """RGBA by UDIM number, bottom row first, with straight alpha. Colours are in sRGB, and data as it is."""
    is_color: bool
    is_lossy: bool = False
    """Whether its file is of a format that only approximates."""


def texel_key(texture: Texture) -> str:
    """Equal for images that give a shader the same values."""
    return digest(texture.content, texture.colorspace, texture.alpha_mode)


def compared_size(width: int, height: int) -> tuple[int, int]:
    """A mark of a few texels outlasts a reduction to a quarter."""
    longest = max(width, height)
    scale = min(longest, max(FULL_SIZE, longest / _MAX_REDUCTION), MAX_SIZE) / longest
    return max(round(width * scale), 1), max(round(height * scale), 1)


def resized(tile: Floats, size: tuple[int, int]) -> Floats:
    import cv2

    return tile if tile.shape[1::-1] == size else cv2.resize(tile, size, interpolation=cv2.INTER_AREA)


def to_srgb(linear: Floats) -> Floats:
    """Not clipped."""
    return np.where(linear < 0.0031308, linear * 12.92, 1.055 * np.abs(linear) ** (1 / 2.4) - 0.055)


def to_linear(srgb: Floats) -> Floats:
    return np.where(srgb < 0.04045, srgb / 12.92, (np.abs(srgb + 0.055) / 1.055) ** 2.4)


def value_range(tile: Floats) -> tuple[float, float]:
    """From 0 to 1, and wider for an image of floats that goes beyond."""
    return min(float(tile.min()), 0.0), max(float(tile.max()), 1.0)


def encode_texels(texels: Texels) -> bytes:
    arrays, ranges = {}, {}
    for number, tile in texels.tiles.items():
        low, high = ranges[str(number)] = value_range(tile)
        colors = (tile[..., :3] - low) * (255 / (high - low)) + 0.5
        arrays[f"color{number}"] = _compressed(colors.astype(np.uint8))
        arrays[f"alpha{number}"] = _compressed((tile[..., 3].clip(0, 1) * 255 + 0.5).astype(np.uint8))
    return pack({"notes": notes_array({"ranges": ranges, "is_color": texels.is_color}), **arrays})


def decode_texels(content: bytes) -> Texels:
    """Raises ValueError for anything that `encode_texels` did not write."""
    return unpack(content, _texels_from)


def _compressed(image: Bytes) -> Bytes:
    """As a PNG file, or a JPEG one with all its chroma where that saves much."""
    import cv2

    image = image[..., ::-1] if image.ndim == 3 else image
    exact = cv2.imencode(".png", image)[1]
    options = [cv2.IMWRITE_JPEG_QUALITY, _JPEG_QUALITY, cv2.IMWRITE_JPEG_OPTIMIZE, 1]
    options += [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_444]
    near = cv2.imencode(".jpg", image, options)[1]
    return np.asarray(exact if len(exact) <= max(_SMALL_BYTES, len(near)) else near)


def _texels_from(arrays: Arrays) -> Texels:
    import cv2

    notes, tiles = json.loads(arrays["notes"].tobytes()), {}
    for number, (low, high) in from_plain(dict[str, tuple[float, float]], notes["ranges"]).items():
        try:
            colors = cv2.imdecode(arrays[f"color{number}"], cv2.IMREAD_COLOR)[..., ::-1]
            alpha = cv2.imdecode(arrays[f"alpha{number}"], cv2.IMREAD_GRAYSCALE)
        except cv2.error as error:
            raise ValueError("it holds no image") from error
        tiles[int(number)] = np.dstack(
            [colors * np.float32((high - low) / 255) + low, alpha / np.float32(255)]
        )
    if not tiles:
        raise ValueError("it holds no image")
    return Texels(tiles, bool(notes["is_color"]))
