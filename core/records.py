"""Dataclasses to plain JSON values and back, checked against their type annotations."""

import base64
import dataclasses
import enum
import functools
import io
import types
import typing
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")


def to_plain(value: Any) -> Any:
    if isinstance(value, enum.Enum):
        return value.value
    if value is None or isinstance(value, str | int | float):
        return value
    if isinstance(value, tuple | list):
        return [to_plain(item) for item in value]
    if isinstance(value, dict):
        return {key: to_plain(item) for key, item in value.items()}
    if isinstance(value, Path):
        return str(value)
    if isinstance(value, bytes):
        return base64.b64encode(value).decode("ascii")
    if isinstance(value, np.generic):
        return value.item()
    if isinstance(value, np.ndarray):
        stream = io.BytesIO()
        np.save(stream, value, allow_pickle=False)
        return to_plain(stream.getvalue())
    return {field.name: to_plain(getattr(value, field.name)) for field in dataclasses.fields(value)}


def from_plain(kind: type[T], plain: Any) -> T:
    """Rebuild a value of type `kind`. A ValueError names the first key that does not fit."""
    try:
        return typing.cast(T, _rebuild(kind, plain, "the top level"))
    except OverflowError:
        raise ValueError("a number is too large") from None


@functools.cache
def _field_types(kind: Any) -> dict[str, Any]:
    hints = typing.get_type_hints(kind)
    return {field.name: hints[field.name] for field in dataclasses.fields(kind)}


def _expect(plain: Any, kinds: type | tuple[type, ...], key: str) -> Any:
    if not isinstance(plain, kinds):
        raise ValueError(f"{key} has the wrong type")
    return plain


def _rebuild(kind: Any, plain: Any, key: str) -> Any:
    if kind is float:
        return float(_expect(plain, (int, float), key))
    if kind in (str, int, bool):
        return _expect(plain, kind, key)
    if kind is Any:
        return plain
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        (present,) = (argument for argument in arguments if argument is not type(None))
        return None if plain is None else _rebuild(present, plain, key)
    if origin is tuple:
        items = _expect(plain, list, key)
        kinds = arguments[:1] * len(items) if arguments[-1] is Ellipsis else arguments
        if len(kinds) != len(items):
            raise ValueError(f"{key} should have {len(kinds)} values")
        return tuple(_rebuild(item_kind, item, key) for item_kind, item in zip(kinds, items, strict=True))
    if origin is dict:
        pairs = _expect(plain, dict, key).items()
        return {name: _rebuild(arguments[1], item, repr(name)) for name, item in pairs}
    if dataclasses.is_dataclass(kind):
        return _rebuild_record(kind, _expect(plain, dict, key), key)
    if kind is bytes:
        return base64.b64decode(_expect(plain, str, key))
    if origin is not None:
        return np.load(io.BytesIO(_rebuild(bytes, plain, key)), allow_pickle=False)
    return kind(_expect(plain, str, key))


def _rebuild_record(kind: Any, plain: dict[str, Any], key: str) -> Any:
    values = {
        name: _rebuild(field_type, plain[name], f"{name!r} of {key}")
        for name, field_type in _field_types(kind).items()
        if name in plain
    }
    try:
        return kind(**values)
    except TypeError:
        absent = next(name for name in _field_types(kind) if name not in plain)
        raise ValueError(f"{key} lacks {absent!r}") from None
