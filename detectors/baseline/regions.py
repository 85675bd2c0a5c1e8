"""Tells patches from the single pixels that rounding flips on seams and silhouettes."""

import numpy as np

from ...core.geometry.arrays import Bools, Floats


def thick(mask: Bools) -> Bools:
    """The pixels of a (views, rows, columns) mask that belong to a full 2 x 2 block."""
    blocks = mask[:, 1:, 1:] & mask[:, :-1, 1:] & mask[:, 1:, :-1] & mask[:, :-1, :-1]
    kept = np.zeros_like(mask)
    for rows in (slice(1, None), slice(None, -1)):
        for columns in (slice(1, None), slice(None, -1)):
            kept[:, rows, columns] |= blocks
    return kept


def patches(mask: Bools, min_pixels: int) -> Bools:
    """The connected regions of at least this size."""
    import cv2

    # An empty row under each view keeps the views apart in one tall image.
    spaced = np.pad(mask, ((0, 0), (0, 1), (0, 0)))
    _, labels, stats, _ = cv2.connectedComponentsWithStats(spaced.reshape(-1, mask.shape[2]).view(np.uint8))
    large: Bools = stats[:, cv2.CC_STAT_AREA][labels].reshape(spaced.shape)[:, :-1] >= min_pixels
    return large & mask


def neighbourhood_max(images: Floats, size: int) -> Floats:
    import cv2

    kernel = np.ones((size, size), np.uint8)
    return np.stack([cv2.dilate(image, kernel) for image in images])
