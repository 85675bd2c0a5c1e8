"""Changes settings in a studio's sceneproof.toml."""

from collections.abc import Mapping, MutableMapping, Sequence
from pathlib import Path
from typing import Any

from ..io.toml_file import editing


def write_settings(path: Path, check_id: str, values: Mapping[str, float], is_dry_run: bool = False) -> None:
    """The file is made if there is none."""
    with editing(path, is_dry_run) as document:
        for name, value in values.items():
            _set(document, ("checks", *check_id.split("."), name), value)


def _set(table: MutableMapping[str, Any], key: Sequence[str], value: float) -> None:
    """`checks."mesh.spike"` and `checks.mesh.spike` are one key to a profile. The file's spelling is kept."""
    from tomlkit import inline_table

    size = next((size for size in range(len(key), 0, -1) if ".".join(key[:size]) in table), 1)
    name, rest = ".".join(key[:size]), key[size:]
    if not rest or name not in table:
        table[name] = _nested(rest, value)
        return
    if not isinstance(table[name], dict):
        expanded = inline_table()
        expanded["severity"] = table[name].unwrap() if isinstance(table[name], str) else table[name]
        table[name] = expanded
    _set(table[name], rest, value)


def _nested(key: Sequence[str], value: float) -> object:
    return {key[0]: _nested(key[1:], value)} if key else value
