"""The consistency map and the confidence map of a view, as pictures."""

from typing import TYPE_CHECKING

import numpy as np

from ...core.findings import Figure
from ...core.frames import image_files
from ...core.geometry.arrays import BOX_EDGES, Bools, Bytes, Floats, Ints
from ...core.lazy_dataclass import dataclass
from ...core.views.shots import Shot
from ..pictures import BACKDROP, as_png, with_heat

if TYPE_CHECKING:
    from .shot_scoring import ShotScores

MAX_FIGURE_PIXELS = 960


@dataclass(frozen=True, eq=False)
class ViewMaps:
    shot: Shot
    picture: Bytes
    consistency: Floats
    """From 0 to 1, and NaN where nothing approved should show."""
    confidence: Floats

    @classmethod
    def of(cls, scored: "ShotScores", picture: Bytes | None) -> "ViewMaps":
        import cv2

        shot = scored.shot
        picture = np.zeros((*shot.depth.shape, 3), np.uint8) if picture is None else picture
        # The map follows the approved surface, so it has nothing where a spike stands in the open.
        deviations = np.zeros(shot.depth.shape, np.uint8)
        for score in scored.scores:
            if score.detector == "hausdorff" and score.value > score.threshold:
                deviations[_pixels_of(score.points, shot)] = 1
        is_outlier = cv2.dilate(deviations, np.ones((3, 3), np.uint8)) > 0
        return cls(shot, picture, np.where(is_outlier, 0, scored.consistency), scored.confidence)

    @property
    def doubt(self) -> float:
        """How much of the picture is surely inconsistent."""
        return float(self._heat().mean())

    def pictures(self, name: str, points: Floats) -> dict[str, bytes]:
        """Close on one object, or on the points at fault where no ID map tells where it is."""
        shot, shown = self.shot, np.zeros(self.shot.depth.shape, bool)
        if shot.ids is not None and name in shot.names:
            shown = shot.ids == shot.names.index(name) + 1
        shown[_pixels_of(points, shot)] = True
        return {title: as_png(_square_around(image, shown)) for title, image in self._images.items()}

    def figures(self) -> list[Figure]:
        viewpoint, step = self.shot.viewpoint, -(-max(self.picture.shape) // MAX_FIGURE_PIXELS)
        view = viewpoint.source + ("" if viewpoint.frame is None else f", frame {viewpoint.frame}")
        captions = {
            "consistency": "Coloured where the view differs from the approved look: the brighter, the more.",
            "confidence": "The brighter, the more approved evidence there is. Black was not judged.",
        }
        drawn = self._images
        pngs = {name: image_files.as_png(drawn[name][::step, ::step]) for name in captions}
        return [
            Figure(f"{name.capitalize()}: {view}", caption, png=pngs[name], view=viewpoint.source)
            for name, caption in captions.items()
        ]

    def _heat(self) -> Floats:
        """From the threshold, at a consistency of a half, up."""
        return np.clip(np.nan_to_num(1 - 2 * self.consistency), 0, 1)

    @property
    def _images(self) -> dict[str, Bytes]:
        now = np.where(
            self.shot.covered[..., None] | self.picture.any(axis=-1, keepdims=True), self.picture, BACKDROP
        )
        sure = np.round(np.clip(np.nan_to_num(self.confidence), 0, 1) * 255).astype(np.uint8)
        return {
            "now": now.astype(np.uint8),
            "consistency": with_heat(now, self._heat()),
            "confidence": sure[..., None].repeat(3, axis=-1),
        }


def outlined(shot: Shot, approved: list[Floats], present: list[Floats]) -> bytes:
    """Close on some boxes, each given by its corners: in white where one was, and in colour where it is."""
    import cv2

    pictures = (shot.lit, shot.color, np.full((*shot.depth.shape, 3), BACKDROP, np.uint8))
    picture = np.array(next(picture for picture in pictures if picture is not None))
    shown, steps = np.zeros(shot.depth.shape, bool), np.linspace(0, 1, max(shot.depth.shape))[:, None, None]
    for boxes, color in ((approved, (255, 255, 255)), (present, (255, 64, 160))):
        for corners in boxes:
            starts, ends = corners[BOX_EDGES, :].swapaxes(0, 1)
            lines = np.zeros(shown.shape, np.uint8)
            lines[_pixels_of((starts + steps * (ends - starts)).reshape(-1, 3), shot)] = 1
            picture[lines > 0] = color
            shown |= cv2.dilate(lines, np.ones((25, 25), np.uint8)) > 0
    return as_png(_square_around(picture, shown))


def _pixels_of(points: Floats, shot: Shot) -> tuple[Ints, Ints]:
    screen = shot.viewpoint.project(points)
    columns, rows = np.round(screen[shot.viewpoint.holds(screen), :2]).astype(np.intp).T
    return rows, columns


def _square_around(image: Bytes, shown: Bools) -> Bytes:
    spans = [np.flatnonzero(shown.any(axis=axis) | (not shown.any())) for axis in (1, 0)]
    width = min(max(round(1.2 * max(int(np.ptp(span)) for span in spans)), 64), max(shown.shape))
    for axis, span in enumerate(spans):
        spare = image.shape[axis] - width
        start = int(np.clip((span[0] + span[-1] - width) // 2, 0, max(spare, 0)))
        image = image.take(range(start, start + min(width, image.shape[axis])), axis)
    lacking = [width - side for side in image.shape[:2]]
    return np.pad(image, [*((n // 2, n - n // 2) for n in lacking), (0, 0)], constant_values=BACKDROP)
