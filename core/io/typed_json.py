"""JSON that people type, or that other programs write."""

import json
from typing import Any

from ..wording import did_you_mean
from .records import stored_keys


def parse(content: bytes | str) -> Any:
    """A null counts as left out, and 1.0 as 1: many engines write them so. Raises ValueError."""
    try:
        return json.loads(content, parse_float=_number, object_hook=_without_nulls)
    except (ValueError, RecursionError) as error:
        raise ValueError(f"it is not JSON ({error})" if content.strip() else "it is empty") from error


def check_format(plain: object, newest: int) -> None:
    version = plain.get("format") if isinstance(plain, dict) else None
    if type(version) is not int or version < 1:
        raise ValueError(f'it lacks "format": {newest}')
    if version > newest:
        raise ValueError(f"it has format {version}, and this SceneProof reads up to {newest}. Update it")


def refuse_misspellings(plain: object, kind: type, where: str = "") -> None:
    """A wrong key would quietly become a default. One that starts with an underscore is the user's own."""
    known = {"format", *stored_keys(kind)}
    for key in plain if isinstance(plain, dict) else ():
        if key not in known and not key.startswith("_"):
            raise ValueError(f"'{key}'{where} is not a known key.{did_you_mean(key, known)}")


def _number(text: str) -> float:
    value = float(text)
    return int(value) if value.is_integer() else value


def _without_nulls(record: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in record.items() if value is not None}
