"""What a baseline is called. This module is light, so that finding one costs little."""

from pathlib import Path

SUFFIX = ".sceneproof"
MANIFEST = "manifest.json"


def default_folder(file: Path) -> Path:
    return file.with_name(file.name + SUFFIX)
