"""The shadow-only pass: the share of direct light that arrives, from 0 in full shadow to 1."""

from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ..core.arrays import Floats

Passes = dict[str, Floats]


def ask_for_shadows(scene: Any, layer: Any) -> None:
    """Switch on the pass that the scene's engine needs for `shadow_only`."""
    setattr(layer, shadow_switch(scene), True)


def shadow_switch(scene: Any) -> str:
    return "use_pass_diffuse_direct" if scene.render.engine == "CYCLES" else "use_pass_shadow"


def shadow_only(passes: Passes, render_again: Callable[[], Passes]) -> Floats:
    """It is 1 where no light would arrive anyway. Cycles has no such pass, and renders a second time."""
    if "Shadow.R" in passes:
        return np.clip(np.nan_to_num(passes["Shadow.R"], nan=1), 0, 1)
    return share_of(direct_light(passes), unshadowed_light(render_again))


def direct_light(passes: Passes) -> Floats:
    name = "DiffDir" if "DiffDir.R" in passes else "Diffuse Direct"
    light: Floats = (passes[f"{name}.R"] + passes[f"{name}.G"] + passes[f"{name}.B"]) / 3
    return light


def unshadowed_light(render: Callable[[], Passes]) -> Floats:
    """With the same seed Cycles aims the same rays, so the noise cancels in the ratio."""
    casting = [light for light in bpy.data.lights if light.use_shadow]
    try:
        for light in casting:
            light.use_shadow = False
        return direct_light(render())
    finally:
        for light in casting:
            light.use_shadow = True


def share_of(arriving: Floats, unshadowed: Floats) -> Floats:
    share = np.divide(arriving, unshadowed, out=np.ones_like(arriving), where=unshadowed > 1e-9)
    return np.clip(np.nan_to_num(share, nan=1), 0, 1)
