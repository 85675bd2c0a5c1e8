"""A manifest as pages of JSON that plain git can merge.

Git refuses two edits of neighbouring lines, and two insertions at one place. So a *piece*, such as an
object's entry, takes one line under a line with its key, and a page never gains or loses a line: a removed
piece becomes null, and the new pieces of an approval get a page of their own.
"""

import json
import re
from collections.abc import Iterator, Mapping
from functools import partial
from typing import Any

from ..io.digest import digest
from ..io.records import to_plain
from .folder_names import MANIFEST as MANIFEST

ADDED = "added"
PieceKey = tuple[str, ...]
Page = dict[PieceKey, Any]

_ANY = None
_BRANCHES = (
    ("scenes", _ANY, "objects"),
    ("scenes", _ANY, "known"),
    ("scenes", _ANY, "views"),
    ("scenes", _ANY, "empty_records"),
    ("scenes", _ANY, "lighting", "lamps"),
    ("scenes", _ANY, "records", _ANY),
)
"""The dictionaries whose items are pieces, as are those of the dictionaries on the way."""
_CONFLICT = re.compile(
    rb"^<{7,}[^\n]*\n(.*?)(?:^\|{7,}[^\n]*\n.*?)?^={7,}\n(.*?)^>{7,}[^\n]*\n?", re.MULTILINE | re.DOTALL
)

as_json = partial(json.dumps, sort_keys=True, ensure_ascii=False, separators=(",", ":"), default=to_plain)


def as_bytes(text: str) -> bytes:
    return f"{text}\n".encode(errors="backslashreplace")


def has_conflict_markers(content: bytes) -> bool:
    return content.startswith(b"<<<<<<<") or b"\n<<<<<<<" in content


def sides_of(content: bytes) -> list[bytes]:
    """Ours and theirs, if git left a conflict in it."""
    return (
        [_CONFLICT.sub(side, content) for side in (rb"\1", rb"\2")]
        if has_conflict_markers(content)
        else [content]
    )


def pieces_of(plain: Mapping[str, Any], above: PieceKey = ()) -> Page:
    onward = [b for b in _BRANCHES if all(step in (_ANY, key) for step, key in zip(b, above, strict=False))]
    branches = {branch[len(above)] for branch in onward if len(branch) > len(above)}
    pieces: Page = {}
    for key, value in plain.items():
        if isinstance(value, dict) and (key in branches or _ANY in branches):
            pieces |= pieces_of(value, (*above, key))
        else:
            pieces[(*above, key)] = value
    return pieces


def nested(pieces: Page) -> dict[str, Any]:
    plain: dict[str, Any] = {}
    for key in sorted(pieces):
        holder = plain
        for step in key[:-1]:
            if not isinstance(holder := holder.setdefault(step, {}), dict):
                raise ValueError(f"{step!r} has the wrong type")
        holder[key[-1]] = pieces[key]
    return plain


def joined_pages(pages: list[Page]) -> tuple[Page, set[PieceKey]]:
    """The pieces that stand, and those on which two pages disagree. Of those the first stands."""
    pieces: Page = {}
    conflicts = set()
    for page in pages:
        for key, value in page.items():
            if value is not None and (first := pieces.setdefault(key, value)) is not value:
                conflicts |= {key} if as_json(first) != as_json(value) else set()
    # One branch may have added to a scene that the other removed.
    gone = {key[1] for page in pages for key in page if key[2:] == ("frame",) and key not in pieces}
    return {key: v for key, v in pieces.items() if len(key) < 2 or key[1] not in gone}, conflicts


def revised_pages(pages: Mapping[str, Page], pieces: Page) -> dict[str, bytes]:
    """Each piece goes where it stands, or else where it once stood."""
    standing = {key for page in pages.values() for key, value in page.items() if value is not None}
    revised = {
        name: {
            key: None if value is None and key in standing else pieces.get(key) for key, value in page.items()
        }
        for name, page in pages.items()
    }
    placed = {key for page in pages.values() for key in page}
    if new := {key: value for key, value in pieces.items() if key not in placed and value is not None}:
        # Named by its keys, so that git notices two branches which add the same object differently.
        revised[f"{ADDED}/{digest(sorted(new))}.json" if pages else MANIFEST] = new
    return {name: _text(page) for name, page in revised.items() if any(v is not None for v in page.values())}


def _text(page: Page) -> bytes:
    plain = nested({key: as_json(value) for key, value in page.items()})
    plain.setdefault("scenes", {})
    return as_bytes("\n".join(["{", *_lines(plain), "}"]))


def _lines(branch: dict[str, Any], indent: str = " ") -> Iterator[str]:
    for index, (key, value) in enumerate(branch.items()):
        comma = "," * (index + 1 < len(branch))
        if isinstance(value, dict):
            yield f"{indent}{as_json(key)}: {{"
            yield from _lines(value, f"{indent} ")
            yield f"{indent}}}{comma}"
        else:
            yield f"{indent}{as_json(key)}:"
            yield f"{indent} {value}{comma}"
