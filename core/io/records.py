"""Dataclasses to plain JSON values and back, checked against their type annotations.

A field that is renamed keeps its key with `stored_as`. tests/core/io/test_stored_keys.py pins every key.
"""

import base64
import dataclasses
import enum
import functools
import io
import operator
import types
import typing
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any, TypeVar

T = TypeVar("T")
StoredArray = list[float]
"""Stands for an array's type at run time, in a module that should load without NumPy."""
_Builder = Callable[[Any], Any]
_Field = tuple[str, _Builder]


def stored_as(key: str) -> dict[str, str]:
    """The metadata of a field whose key is not its name."""
    return {"key": key}


@functools.cache
def stored_keys(kind: type) -> dict[str, str]:
    """The name of the field under each key."""
    return {field.metadata.get("key", field.name): field.name for field in dataclasses.fields(kind)}


def to_plain(value: Any) -> Any:
    if type(value) in (float, str, int):
        return value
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
    if dataclasses.is_dataclass(value):
        return {key: to_plain(getattr(value, name)) for key, name in stored_keys(value.__class__).items()}
    import numpy as np

    if isinstance(value, np.generic):
        return value.item()
    if not isinstance(value, np.ndarray):
        raise TypeError(f"a {type(value).__name__} cannot be stored")
    stream = io.BytesIO()
    np.save(stream, value, allow_pickle=False)
    return to_plain(stream.getvalue())


def from_plain(kind: type[T], plain: object) -> T:
    """Rebuild a value of type `kind`. A ValueError names the first key that does not fit."""
    try:
        return typing.cast(T, _builder(typing.cast(Hashable, kind))(plain))
    except OverflowError:
        raise ValueError("a number is too large") from None
    except _Misfit as misfit:
        keys = [*map(repr, misfit.keys), *(() if misfit.is_named else ("the top level",))]
        raise ValueError(f"{' of '.join(keys)} {misfit}") from None


class _Misfit(Exception):
    """Gathers its keys on the way out, up to the first name in a dictionary. Values that fit cost none."""

    keys: tuple[str, ...] = ()
    is_named = False


def _expect(kinds: type | tuple[type, ...], plain: object) -> Any:
    if not isinstance(plain, kinds):
        raise _Misfit("has the wrong type")
    return plain


def _float(plain: object) -> float:
    return plain if isinstance(plain, float) else float(_expect(int, plain))


@functools.cache
def _builder(kind: Any) -> _Builder:
    """Made once for each type, because a manifest has thousands of values of each."""
    if kind is float:
        return _float
    if kind in (str, int, bool):
        return functools.partial(_expect, kind)
    if kind is Any:
        return lambda plain: plain
    origin, arguments = typing.get_origin(kind), typing.get_args(kind)
    if origin in (types.UnionType, typing.Union):
        (present,) = (_builder(argument) for argument in arguments if argument is not type(None))
        return lambda plain: None if plain is None else present(plain)
    if origin is tuple and arguments[-1] is Ellipsis:
        item = _builder(arguments[0])
        return lambda plain: tuple(map(item, _expect(list, plain)))
    if origin is tuple:
        return functools.partial(_row, tuple(map(_builder, arguments)))
    if origin is dict:
        item = _builder(arguments[1])
        return functools.partial(_entries, lambda name: (name, item), True)
    if isinstance(kind, type) and dataclasses.is_dataclass(kind):
        return functools.partial(_record, kind)
    if kind is bytes:
        return lambda plain: base64.b64decode(_expect(str, plain))
    if origin is not None:
        return _array
    return lambda plain: kind(_expect(str, plain))


def _array(plain: object) -> object:
    import numpy as np

    return np.load(io.BytesIO(_builder(bytes)(plain)), allow_pickle=False)


def _row(builders: tuple[_Builder, ...], plain: list[object]) -> tuple[object, ...]:
    if len(_expect(list, plain)) != len(builders):
        raise _Misfit(f"should have {len(builders)} values")
    return tuple(map(operator.call, builders, plain))


def _entries(field_of: Callable[[str], _Field | None], are_names: bool, plain: object) -> dict[str, object]:
    values = {}
    for key, item in _expect(dict, plain).items():
        try:
            if field := field_of(key):
                values[field[0]] = field[1](item)
        except _Misfit as misfit:
            if not misfit.is_named:
                misfit.keys, misfit.is_named = (*misfit.keys, key), are_names
            raise
    return values


@functools.cache
def _fields(kind: type) -> dict[str, _Field]:
    hints = typing.get_type_hints(kind)
    return {key: (name, _builder(hints[name])) for key, name in stored_keys(kind).items()}


def _record(kind: type, plain: dict[str, object]) -> object:
    values = _entries(_fields(kind).get, False, plain)
    try:
        return kind(**values)
    except TypeError:
        raise _Misfit(f"lacks {next(key for key in _fields(kind) if key not in plain)!r}") from None
