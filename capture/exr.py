"""Reads the passes of a render back. Blender gives scripts no pixels, so they go through a file."""

from pathlib import Path

import numpy as np

from ..core.arrays import Floats
from . import compat


def read_passes(path: Path) -> dict[str, Floats]:
    """Each channel as a (rows, columns) image, under a name such as "DiffCol.R"."""
    image_io = compat.image_io()
    image = image_io.ImageInput.open(str(path))
    if image is None:
        raise RuntimeError(f"the render left no image: {image_io.geterror()}")
    channels, part = {}, 0
    try:
        while image.seek_subimage(part, 0):
            names = image.spec().channelnames
            pixels = image.read_image(part, 0, 0, len(names), "float")
            for name, values in zip(names, np.moveaxis(pixels, -1, 0), strict=True):
                layer_pass, _, channel = name.rpartition(".")
                channels[f"{compat.pass_name(layer_pass.rpartition('.')[2])}.{channel}"] = values
            part += 1
    finally:
        image.close()
    path.unlink()
    return channels
