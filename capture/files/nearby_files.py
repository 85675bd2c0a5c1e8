"""Looks for files around the user's scene file, and writes paths as that file would."""

import os
import re
from collections import defaultdict
from functools import cached_property
from pathlib import Path

from ...core.io.project import ASSET_FOLDER
from ...core.io.toml_file import absolute
from ...core.scene.inventory import FileSearch
from .blender_paths import relative_path

# The file may lie in a home folder or at the top of a drive.
MAX_ENTRIES = 20_000
MAX_DEPTH = 4


class NearbyFiles:
    def __init__(self, scene_file: Path | None) -> None:
        # A file that was never saved has no surroundings.
        self._folder = absolute(scene_file).parent if scene_file and scene_file.is_file() else None
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def relative(self, path: Path) -> str:
        """With Blender's leading "//", where such a path exists."""
        text = relative_path(path, self._folder) if self._folder else None
        return f"//{text}" if text and not Path(text).anchor else str(path)

    def respelled(self, path: Path) -> Path | None:
        """The path in the letter case that the disk has; None if no single file fits."""
        # The way to the scene's own folder is the user's spelling, not the file's.
        start = next((p for p in path.parents if self._folder and self._folder.is_relative_to(p)), None)
        found = start or Path(path.anchor)
        for part in path.relative_to(found).parts:
            names = self._listing(found).get(part.casefold(), [])
            if part not in names and len(names) != 1:
                return None
            found /= part if part in names else names[0]
        return found

    def search(self, path: Path, name: str = "") -> FileSearch:
        """Where a lost file may be. `name` replaces the file name in the answer, for a UDIM pattern."""
        respelled = self.respelled(path)
        in_other_case = bool(respelled and str(respelled) != str(path) and respelled.is_file())
        found = [respelled] if respelled and in_other_case else self._files.get(path.name.casefold(), [])
        matches = (
            match.with_name(_with_token(match.name, name)) if name else match
            for match in found
            if str(match) != str(path)
        )
        return FileSearch(tuple(sorted(map(self.relative, matches))), in_other_case)

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            self._listings[folder] = defaultdict(list)
            for entry in _entries(folder):
                self._listings[folder][entry.name.casefold()].append(entry.name)
        return self._listings[folder]

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        """Those below the scene's folder, and below the likes of "../textures"."""
        files: dict[str, list[Path]] = defaultdict(list)
        if self._folder is None:
            return files
        siblings = (Path(e.path) for e in _entries(self._folder.parent) if ASSET_FOLDER.fullmatch(e.name))
        folders, seen = [(folder, 0) for folder in dict.fromkeys([self._folder, *siblings])], 0
        for folder, depth in folders:
            for entry in _entries(folder):
                seen += 1
                if not entry.is_dir(follow_symlinks=False):
                    files[entry.name.casefold()].append(Path(entry.path))
                elif depth < MAX_DEPTH and not entry.name.startswith("."):
                    folders.append((Path(entry.path), depth + 1))
            if seen > MAX_ENTRIES:
                break
        return files


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except (OSError, ValueError):
        return []


def _with_token(tile_name: str, pattern: str) -> str:
    """ "Wood.1001.png" and "wood.<UDIM>.png" give "Wood.<UDIM>.png"."""
    token = re.search(r"<UDIM>|<UVTILE>", pattern)
    if token is None:
        return tile_name
    return tile_name[: token.start()] + token[0] + tile_name[len(tile_name) - len(pattern) + token.end() :]
