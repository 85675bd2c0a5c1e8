"""Finds a file's baseline through Save As: hall_v002.blend follows hall_v001.blend, and that hall.blend."""

import re
from collections.abc import Iterator
from pathlib import Path

from .baseline_folder import SUFFIX, Baseline, default_folder

# A bare number is no version: rock_01 and rock_02 are two rocks.
_VERSION = re.compile(
    r"(?:[ ._-]+|(?<=(?-i:[a-z]))(?=(?-i:V)))(?:v|ver|version|rev)[ ._]?(\d+(?:[._]\d+)*)", re.I
)


def baseline_for(file: Path) -> Path:
    """Its own folder, unless it has none and an earlier version has: then that of the latest of those."""
    own = default_folder(file)
    series, version = split_version(file.name)
    if not version or Baseline(own).exists:
        return own
    earlier = (
        (number, folder)
        for number, folder in _others(file.parent, series, SUFFIX)
        if number < version and Baseline(folder).exists
    )
    return max(earlier, default=((), own))[1]


def has_later_version(file: Path) -> bool:
    series, version = split_version(file.name)
    return any(number > version for number, _ in _others(file.parent, series))


def is_version_of(file: Path, earlier: Path) -> bool:
    """Whether it is that file, or a later version of it."""
    (series, version), (other, before) = split_version(file.name), split_version(earlier.name)
    return file.parent == earlier.parent and series == other and version >= before


def nearest_baseline(file: Path) -> Path | None:
    """That of what may be an earlier version, as h_v1 is of h_v2_jd, and h of h1. It is only suggested."""
    stem, own = _loosely_split(file.stem)
    found = [
        (numbers <= own, numbers, folder)
        for folder in file.parent.glob(f"*{file.suffix}{SUFFIX}")
        for other, numbers in [_loosely_split(Path(folder.stem).stem)]
        if other == stem and folder != default_folder(file) and Baseline(folder).exists
    ]
    return max(found)[-1] if found else None


def _loosely_split(stem: str) -> tuple[str, list[int]]:
    found = _VERSION.search(stem)
    start = found.start() if found else len(stem.rstrip("0123456789").rstrip(" ._-"))
    return stem[:start].casefold(), [*map(int, re.findall(r"\d+", stem[start:]))]


def split_version(name: str) -> tuple[str, tuple[int, ...]]:
    """The name without its version, and the version. Those of folders before it do not count."""
    if not (found := list(_VERSION.finditer(name, name.rfind("/") + 1))):
        return name.casefold(), ()
    last = found[-1]
    return (name[: last.start()] + name[last.end() :]).casefold(), tuple(map(int, re.split("[._]", last[1])))


def _others(folder: Path, series: str, suffix: str = "") -> Iterator[tuple[tuple[int, ...], Path]]:
    for path in folder.glob("*"):
        other, version = split_version(path.name)
        if other == series + suffix:
            yield version, path
