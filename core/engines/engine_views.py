"""The pictures that Blender and an engine both draw, and the light that they are drawn under."""

import numpy as np

from ..geometry.arrays import (
    Bools,
    Bytes,
    Floats,
    Ints,
    affine,
    bounds,
    bounds_after,
    diagonal,
    normalized,
    translation,
)
from ..lazy_dataclass import dataclass
from ..views.sweep_cameras import Cameras, frame, upright_axes

AMBIENT, SUN, BACKDROP_LIGHT = 0.4, 0.6, 0.042
"""Linear. White that faces the sun comes to 1."""
TOWARDS_SUN = (-0.36, 0.48, 0.8)
"""From the camera: right, up and back."""
MIN_ALPHA = 0.02
"""A surface with less is not the nearest one."""
CORNERS, FEW_CORNERS = tuple(range(4, 12)), (4, 6, 9, 11)
"""Views of a sweep. Any face is turned towards four of the first, and towards one of the second."""


@dataclass(frozen=True, eq=False)
class EngineViews:
    """Each pass is (views, rows, columns), top row first, and None where it was not drawn."""

    depth: Floats
    """From the middle of the view, in Blender's units. NaN is background."""
    matte: Bytes | None = None
    """sRGB, lit without gloss or shadows, and with glass as a tint. All shading models agree on that."""
    color: Bytes | None = None
    """The base colour of the nearest surface, in sRGB."""
    finish: Floats | None = None
    """Its metallic and its roughness, on a last axis."""
    ids: Ints | None = None
    """0 for background, else 1 + an index into the side's own meshes or objects."""

    @property
    def covered(self) -> Bools:
        return np.asarray(~np.isnan(self.depth))


@dataclass(frozen=True, eq=False)
class BlenderViews:
    """The same passes, and what is needed to tell where an engine may differ."""

    views: EngineViews
    names: tuple[str, ...]
    """For `views.ids`."""
    materials: Ints
    """0 for none, else 1 + the index in `material_names`."""
    material_names: tuple[str, ...]
    is_plain: Bools
    """Where one Principled BSDF gives the base colour and the finish."""
    is_unpainted: Bools
    """Where there is no material, and each engine has a default of its own."""
    is_back: Bools
    alpha: Floats
    glass: Floats
    occlusion: Floats
    """Blender exports it and does not draw it, so an engine may do either."""
    opaque: Bytes
    """The matte picture, if the nearest surface hid all behind it."""
    culled_layers: Ints
    """How many back faces were left out in front of the surface."""
    culled_depth: Floats
    culled_ids: Ints
    culled_materials: Ints
    """Of that back face, where there is just one."""


@dataclass(frozen=True, eq=False)
class Framing:
    cameras: Cameras
    reach: float
    """Each camera stands this far from the middle, and sees as far beyond it."""

    @classmethod
    def around(cls, points: Floats, resolution: int, views: tuple[int, ...] = CORNERS) -> "Framing":
        """With a margin, to show what has grown."""
        box = bounds(points)
        every = frame(points, translation(-box.mean(axis=0)), resolution, slack=0.06)
        cameras = Cameras(every.to_sweep, every.poses[list(views)], every.pixel_size, resolution)
        return cls(cameras, 2 * max(diagonal(box), cameras.half_width))

    @classmethod
    def facing(cls, point: Floats, normal: Floats, width: float, resolution: int) -> "Framing":
        """One view of a surface, from so near that whatever encloses it lies behind the camera."""
        # Not quite along the normal, where walls would be edge-on.
        axes = upright_axes(normalized(normal + np.array([[0.031, 0.047, 0.023]])))[0]
        return cls(
            Cameras(translation(-point), affine(axes)[None], width / resolution, resolution), width / 8
        )

    def close_up(self, view: int, resolution: int, points: Floats, widest: float = np.inf) -> "Framing":
        """One view, on these points and some of what surrounds them."""
        old = self.cameras
        low, high = bounds_after(old.views[view] @ old.to_sweep, points)[:, :2]
        width = min(float(np.clip(1.8 * (high - low).max(), old.half_width / 8, 2 * old.half_width)), widest)
        shift = np.append((low + high) / 2, 0) * (width < 2 * old.half_width)
        pose = old.poses[view] @ translation(shift)
        return Framing(Cameras(old.to_sweep, pose[None], width / resolution, resolution), self.reach)

    def points(self, depth: Floats, pixels: Bools) -> Floats:
        """In Blender's world."""
        return self.cameras.unproject(depth, pixels)

    @property
    def eyes(self) -> Floats:
        """(views, 4, 4): camera to Blender's world."""
        step_back = translation(np.array([0, 0, self.reach]))
        return np.asarray(np.linalg.inv(self.cameras.to_sweep) @ self.cameras.poses @ step_back)


def to_srgb(linear: Floats) -> Bytes:
    """Clipped as an engine without tone mapping does."""
    light = np.clip(np.nan_to_num(linear), 0, 1).astype(np.float32)
    encoded = np.where(light < 0.0031308, light * 12.92, 1.055 * light ** (1 / 2.4) - 0.055)
    return np.asarray(encoded * 255 + 0.5, dtype=np.uint8)
