"""The renders of the candidates on show, laid out side by side in the viewport."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from bpy.types import Context
from mathutils import Matrix

from ....capture.rna import Dynamic, dynamic
from ..study import Display

Box = tuple[float, float, float, float]
"""Left, bottom, width and height."""
_GAP_PIXELS, _LOOK_SECONDS = 8, 0.4


class PictureWall:
    def __init__(self, paths: Sequence[Path], display: Display) -> None:
        import cv2

        films = (cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_COLOR)[..., ::-1] for path in paths)
        self.pictures = [np.stack(np.split(film, len(display.frames))) for film in films]
        """Each is (frames, rows, columns, RGB)."""
        self.textures: dict[tuple[int, int], Dynamic] = {}
        """By place and frame, for whoever draws them."""
        self.is_film, self._display, self.began = len(display.frames) > 1, display, time.monotonic()

    @property
    def frame(self) -> int:
        seconds = time.monotonic() - self.began
        return int(seconds * self._display.frames_a_second) % len(self._display.frames)

    def boxes(self, room: Box) -> list[Box]:
        """In reading order, and in as many columns as make them largest."""
        (left, bottom, width, height), count = room, len(self.pictures)
        aspects = [picture.shape[2] / picture.shape[1] for picture in self.pictures]
        widest = max(aspects)
        tall, columns = max(
            (min(width / columns / widest, height / math.ceil(count / columns)), -columns)
            for columns in range(1, count + 1)
        )
        columns, rows = -columns, math.ceil(count / -columns)
        size, boxes = max(tall - _GAP_PIXELS, 1), []
        for place, aspect in enumerate(aspects):
            x = left + width / 2 + (place % columns - (columns - 1) / 2) * tall * widest
            y = bottom + height / 2 - (place // columns - (rows - 1) / 2) * tall
            boxes.append((x - size * aspect / 2, y - size / 2, size * aspect, size))
        return boxes

    def place_at(self, point: tuple[int, int], room: Box) -> int | None:
        """None at first, so that a double click does not pick what nobody has seen."""
        if time.monotonic() - self.began < _LOOK_SECONDS:
            return None
        hits = (0 <= point[0] - x <= w and 0 <= point[1] - y <= h for x, y, w, h in self.boxes(room))
        return next((place for place, is_hit in enumerate(hits) if is_hit), None)


def viewport_pose(context: Context) -> tuple[float, ...]:
    """Empty outside a viewport."""
    if not (view := getattr(context.space_data, "region_3d", None)):
        return ()
    pose = dynamic(Matrix).LocRotScale(view.view_location, view.view_rotation, None)
    pose @= Matrix.Translation((0, 0, view.view_distance))
    if view.view_perspective == "CAMERA" and context.scene.camera:
        pose = context.scene.camera.matrix_world.normalized()
    return tuple(value for row in pose for value in row)
