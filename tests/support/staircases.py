"""Generated shadow images: 0 in the dark, 1 in the light."""

import cv2
import numpy as np

WORDS = (
    "WWW MMM vow",
    "Shadow Map 112x112",
    "FPS: 59.94 (D3D10)",
    "ZIGZAG Wavy #E4",
    "the quick brown fox",
    "NMWKXY &%@$",
)


def drawn(is_lit, angle, size=(256, 256), smooth=False):
    """`is_lit(x, y)` in a frame that is turned by `angle` degrees about the picture's middle."""
    fine = 3 if smooth else 1
    rows, columns = (np.indices((size[1] * fine, size[0] * fine), np.float32) + 0.5) / fine
    x, y = columns - size[0] / 2 + 0.21, rows - size[1] / 2 + 0.37
    cos, sin = np.cos(np.radians(angle)), np.sin(np.radians(angle))
    image = is_lit(x * cos + y * sin, y * cos - x * sin).astype(np.float32)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA)


def staircase(step, angle, slope=1.0, **options):
    """A straight edge of this slope, as a map with texels of `step` pixels holds it."""
    return drawn(lambda x, y: np.floor(y / step) > slope * np.floor(x / step) + 0.01, angle, **options)


def blocky_disc(step, radius, angle, **options):
    return drawn(lambda x, y: np.hypot(x // step + 0.5, y // step + 0.5) > radius / step, angle, **options)


def straight_edge(angle, **options):
    return drawn(lambda x, y: y > 0, angle, **options)


def circle(radius, **options):
    return drawn(lambda x, y: np.hypot(x, y) > radius, 0, **options)


def text(font, scale, thickness, smooth=False, size=(640, 480)):
    image = np.full(size[::-1], 255, np.uint8)
    for line, words in enumerate(WORDS):
        place = (5, round((line + 1) * (32 * scale + 6)))
        cv2.putText(image, words, place, font, scale, 0, thickness, cv2.LINE_AA if smooth else cv2.LINE_8)
    return image.astype(np.float32) / 255
