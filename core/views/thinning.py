"""Many viewpoints to a few distinct ones, and a digest that tells whether they are still the same."""

from collections.abc import Sequence

import numpy as np

from ..geometry.arrays import diagonal, lengths
from ..io.digest import digest
from .shots import Viewpoint

_STEPS_ALONG_A_PATH = 12
_DIGEST_STEP = 2e-3


def thinned(viewpoints: Sequence[Viewpoint], max_views: int) -> list[Viewpoint]:
    """In their order. Each is picked as the one least like those so far, until the rest are near one."""
    if len(viewpoints) < 2:
        return list(viewpoints)
    poses = np.array([viewpoint.pose for viewpoint in viewpoints])
    focals = np.array([abs(viewpoint.projection[0, 0]) for viewpoint in viewpoints])
    # The near plane is the only hint at the scene's scale. It keeps a shaking camera from counting as a path.
    stride = max(diagonal(poses[:, :3, 3]) / _STEPS_ALONG_A_PATH, 5 * abs(viewpoints[0].clip_range[0]), 1e-9)
    turn = 0.4 if viewpoints[0].is_orthographic else float(np.arctan(1 / np.median(focals)))
    features = np.column_stack([poses[:, :3, 3] / stride, poses[:, :3, 2] / turn, np.log2(focals) * 2])
    chosen, gaps = [0], lengths(features - features[0])
    while len(chosen) < max_views and gaps.max() > 1:
        # Rounding must not choose between equals, as on a circle.
        chosen.append(int(np.argmax(gaps >= gaps.max() - 1e-3 * (gaps.max() - 1))))
        gaps = np.minimum(gaps, lengths(features - features[chosen[-1]]))
    return [viewpoints[index] for index in sorted(chosen)]


def digest_of(viewpoints: Sequence[Viewpoint]) -> str:
    """Of where they look and through which lens. Names, picture sizes, clipping and rounding do not count."""
    numbers = [
        (*v.pose[:3].ravel(), np.log(abs(v.projection[0, 0])), *v.projection[:2, 2:].ravel(), v.frame or 0)
        for v in viewpoints
    ]
    shapes = [round(float(np.log(abs(v.projection[1, 1] / v.projection[0, 0]))) * 20) for v in viewpoints]
    # The offset keeps round numbers, which people type, away from the border between two steps.
    return digest(np.floor(np.array(numbers) / _DIGEST_STEP + 0.382).astype("<i8"), shapes)
