"""Changes settings in a studio's sceneproof.toml, and leaves every other character as it is."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..errors import SceneProofError
from ..files import write_atomically
from ..toml_file import TomlFile
from ..waivers import FORMAT

_Flat = dict[tuple[str, ...], Any]


def write_settings(path: Path, check_id: str, values: Mapping[str, float]) -> None:
    """The file is made if there is none."""
    content = with_settings(path, check_id, values)
    try:
        write_atomically(path.resolve(), content)
    except OSError as error:
        raise SceneProofError(f"{path} cannot be written: {error.strerror}") from error


def with_settings(path: Path, check_id: str, values: Mapping[str, float]) -> bytes:
    """TOML has many spellings for one key. Each likely edit is tried, and the parser says which was right."""
    text, encoding = f"format = {FORMAT}\n", "utf-8"
    if path.exists():
        config = TomlFile(path)
        text, encoding = config.stored_text, config.encoding
        if (version := config.content.get("format", FORMAT)) != FORMAT:
            raise config.error(("format",), f"format {version} needs a newer SceneProof")
    elif not path.absolute().parent.is_dir():
        raise SceneProofError(f"{path} cannot be written: there is no such folder")
    for name, value in values.items():
        key = ("checks", *check_id.split("."), name)
        wanted = _meaning(text) | {key: value}
        if wanted == _meaning(text):
            continue
        edited = next((edit for edit in _edits(text, key, repr(value)) if _meaning(edit) == wanted), None)
        if edited is None:
            raise SceneProofError(f"{path} is laid out in a way that leaves no place for {'.'.join(key)}")
        text = edited
    return text.encode(encoding)


def _edits(text: str, key: tuple[str, ...], value: str) -> Iterator[str]:
    end = "\r\n" if "\r\n" in text else "\n"
    spellings = [".".join(key[start:]) for start in reversed(range(len(key)))]
    for match in re.finditer(rf"""{key[-1]}["']?[ \t]*=[ \t]*([^\s,}}#]+)""", text):
        yield text[: match.start(1)] + value + text[match.end(1) :]
    # At the end of the check's own table, before any comment that leads the next.
    for match in re.finditer(rf"(?m)^[\ufeff \t]*\[.*{key[-2]}.*((\n[ \t]*#.*)*\n[ \t]*[\w\"'].*)*", text):
        before = text[: match.end()].removesuffix("\r")
        yield f"{before}{end}{key[-1]} = {value}{text[len(before) :]}"
    gap = end * (1 if text.endswith("\n") else 2)
    # The second is another table to TOML, and the same one to a profile.
    for table in (".".join(key[:-1]), f'{key[0]}."{".".join(key[1:-1])}"'):
        yield f"{text}{gap}[{table}]{end}{key[-1]} = {value}{end}"
    for match in re.finditer(r"\{", text):
        for spelling in (*spellings, f'"{spellings[2]}"'):
            yield from (
                f"{text[: match.end()]} {spelling} = {value}{comma}{text[match.end() :]}" for comma in ", "
            )


def _meaning(text: str) -> _Flat:
    """Empty if it is not TOML, or says one thing twice."""
    try:
        leaves = list(_leaves((), tomllib.loads(text.removeprefix("\ufeff"))))
    except tomllib.TOMLDecodeError:
        return {}
    return dict(leaves) if len(dict(leaves)) == len(leaves) else {}


def _leaves(key: tuple[str, ...], value: Any) -> Iterator[tuple[tuple[str, ...], Any]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves((*key, *name.split(".")), inner)
    else:
        yield key, value
