"""Where an image's pixels come from, and whether they are there."""

import glob
import re
from pathlib import Path
from typing import Any

from ...core.io.digest import digest, digest_file
from ...core.scene.material_graph import Texture
from ..files.blender_paths import blender_path
from ..rna import plain


def read_texture(image: Any, with_content: bool) -> Texture:
    packed = [entry.packed_file for entry in image.packed_files]
    files = [] if packed or image.source in ("GENERATED", "VIEWER") else files_of(image)
    present = [path for path in files if is_file(path)]
    content = ""
    if with_content:
        content = digest([digest(entry.data) for entry in packed]) if packed else _content(image, present)
    return Texture(
        name=re.split(r"[\\/]", image.filepath)[-1] or image.name,
        image=image.name,
        path=image.filepath,
        source=image.source,
        colorspace=image.colorspace_settings.name,
        alpha_mode=image.alpha_mode,
        packed=bool(packed),
        missing=len(present) < len(files),
        content=content,
        library=image.library.filepath if image.library else "",
    )


def files_of(image: Any) -> list[Path]:
    """The files that Blender would read: one for each tile of a UDIM image."""
    path = blender_path(image.filepath, image.library)
    if image.source != "TILED":
        return [path]
    return [Path(_tile_path(str(path), tile.number)) for tile in image.tiles]


def is_file(path: Path) -> bool:
    """False also behind a folder that is locked, and for a name that this system cannot hold."""
    try:
        return path.is_file()
    except OSError:
        return False


def sequence_files(frame: Path) -> list[Path]:
    pattern = re.sub(r"\d+(?=\D*$)", "*", glob.escape(frame.stem)) + frame.suffix
    return sorted(frame.parent.glob(pattern)) if pattern else []


def _tile_path(pattern: str, number: int) -> str:
    row, column = divmod(number - 1001, 10)
    return pattern.replace("<UDIM>", str(number)).replace("<UVTILE>", f"u{column + 1}_v{row + 1}")


def _content(image: Any, files: list[Path]) -> str:
    """Always from the bytes: an edit can keep a file's size and date."""
    if image.source == "GENERATED":
        names = ("generated_type", "generated_color", "generated_width", "generated_height")
        return digest([plain(getattr(image, name)) for name in names])
    if image.source == "SEQUENCE" and files:
        files = sequence_files(files[0])
    try:
        return digest([digest_file(path) for path in files])
    except OSError:
        return ""
