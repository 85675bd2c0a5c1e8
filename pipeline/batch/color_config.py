"""The files of the OpenColorIO configuration that the variable OCIO names. Blender reads them unheard."""

import os
import re
from pathlib import Path

_SEARCH_PATH = re.compile(r"^search_path:(.*(?:\n\s*-.*)*)", re.MULTILINE)
_LUT = re.compile(r"<FileTransform>[^}]*?\bsrc:([^,}\n]+)")
_AROUND = " \t-[]'\""


def color_files() -> set[Path] | None:
    """With every place where one of its LUTs may be. None if a variable has a part in their paths."""
    if not (config := Path(os.getenv("OCIO", ""))).is_file():
        return set()
    text = config.read_text(encoding="utf-8", errors="surrogateescape")
    entries = [entry for listed in _SEARCH_PATH.findall(text) for entry in re.split("[\n,]", listed)]
    # A colon divides two folders, or follows a drive's letter.
    folders = {part.strip(_AROUND) for entry in ["", *entries] for part in (entry, *re.split("[:;]", entry))}
    luts = {name.strip(_AROUND) for name in _LUT.findall(text)}
    paths = {Path(folder, name) for folder in folders for name in luts}
    if any(re.search("[$%]", str(path)) for path in paths):
        return None
    return {config, *(config.parent / path for path in paths)}
