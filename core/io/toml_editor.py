"""Edits a profile one statement at a time, so that all other lines and every comment stay as they are.

tomlkit only writes the values. Its own edits put keys under the wrong table beside dotted keys, and part a
comment from the table below it.
"""

import contextlib
import re
import tomllib
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from ..errors import SceneProofError
from ..lazy_dataclass import dataclass
from .project import real_path
from .safe_writes import write_atomically
from .toml_file import ASSIGNMENT, FORMAT, KeyPath, TomlFile, parts_of

SEVERITY = "severity"
"""A text in the place of a table is short for this key of it."""
_TOKEN = re.compile(
    r'''"""(?:\\.|[^\\])*?"{3,5}|\'\'\'.*?'{3,5}|"(?:\\.|[^"\\])*"|'[^']*'|#[^\n]*|[][{}\n]''', re.DOTALL
)


@dataclass
class _Statement:
    text: str
    table: KeyPath
    key: KeyPath | None = None
    """None for a comment or an empty line. A header's is its table."""

    @property
    def is_assignment(self) -> bool:
        return self.key not in (None, self.table)

    def rewrite(self, value: object) -> None:
        """None leaves only its comments."""
        comments = [token for token in _TOKEN.findall(self.text) if token.startswith("#")]
        code = ""
        if value is not None and (head := ASSIGNMENT.match(self.text)):
            is_trailed = comments and self.text.endswith(f"{comments[-1]}\n")
            end = (
                self.text[len(self.text.removesuffix(f"{comments[-1]}\n").rstrip()) :] if is_trailed else "\n"
            )
            code, comments = f"{head[0]} {_written(value)}{end}", comments[:-1] if is_trailed else comments
        self.text = "".join(f"{comment}\n" for comment in comments) + code


class TomlEditor:
    def __init__(self, text: str) -> None:
        self.text = text

    @property
    def content(self) -> dict[str, Any]:
        return tomllib.loads(self.text)

    def set(self, key: KeyPath, value: object) -> None:
        """None removes the key, and all below it."""
        statements = list(_statements(self.text))
        holders = [each for each in statements if each.is_assignment and _starts(key, each.key)]
        holders.sort(key=lambda each: -len(each.key or ()))
        for holder in holders if value is None else holders[:1]:
            (old,) = tomllib.loads(ASSIGNMENT.sub("value =", holder.text, count=1)).values()
            if (new := _changed(old, key[len(holder.key or ()) :], value)) != old or type(new) is not type(
                old
            ):
                holder.rewrite(new)
        if value is None:
            for each in (each for each in statements if _starts(each.key, key)):
                each.rewrite(None)
        elif not holders:
            _insert(statements, key, value)
        self.text = "".join(each.text for each in statements)

    def append(self, name: str, values: Mapping[str, object]) -> None:
        """One more of the [[name]] tables."""
        if not isinstance(tables := self.content.get(name, []), list):
            raise ValueError(f"'{name}' should be a list of [[{name}]] tables")
        if any(each.is_assignment and each.key == (name,) for each in _statements(self.text)):
            self.set((name,), [*tables, dict(values)])
        else:
            self.text += f"\n[[{name}]]\n" + "".join(f"{key} = {_written(v)}\n" for key, v in values.items())


@contextlib.contextmanager
def editing(path: Path, is_dry_run: bool = False) -> Iterator[TomlEditor]:
    """The file is made if there is none, and otherwise keeps its encoding and its line ends."""
    if not path.absolute().parent.is_dir():
        raise SceneProofError(f"{path} cannot be written: there is no such folder")
    old = TomlFile(path) if path.exists() else None
    try:
        yield (editor := TomlEditor(f"{old.text.rstrip()}\n".lstrip("\n") if old else f"format = {FORMAT}\n"))
        tomllib.loads(text := editor.text.rstrip() + "\n")
        content = (old.mark + text.replace("\n", old.line_end)).encode(old.encoding) if old else text.encode()
        if not is_dry_run:
            write_atomically(real_path(path), content)
    except (OSError, ValueError) as error:
        raise SceneProofError(f"{path} cannot be written: {getattr(error, 'strerror', error)}") from error


def _statements(text: str) -> Iterator[_Statement]:
    table: KeyPath = ()
    repeats: Counter[str | int] = Counter()
    start = depth = 0
    for token in _TOKEN.finditer(text):
        depth += (token[0] in ("[", "{")) - (token[0] in ("]", "}"))
        if token[0] != "\n" or depth:
            continue
        lines, start = text[start : token.end()], token.end()
        code = _TOKEN.sub(lambda found: found[0] * (found[0][0] != "#"), lines).strip()
        if code.startswith("["):
            first, *rest = parts_of(code.strip("[]"))
            repeats[first] += code.startswith("[[") and not rest
            table = (first, repeats[first] - 1, *rest) if repeats[first] else (first, *rest)
            yield _Statement(lines, table, table)
        else:
            head = ASSIGNMENT.match(code)
            yield _Statement(lines, table, (*table, *parts_of(head[1])) if head else None)


def _insert(statements: list[_Statement], key: KeyPath, value: object) -> None:
    """After the last key of the nearest table above it."""
    table = max([(), *(each.table for each in statements if _starts(key[:-1], each.table))], key=len)
    own = [index for index, each in enumerate(statements) if each.table == table and each.key]
    if table or len(key) == 1 or any(_starts(statements[index].key, key[:1]) for index in own):
        line = f"{'.'.join(map(str, key[len(table) :]))} = {_written(value)}\n"
        statements.insert(own[-1] + 1 if own else 0, _Statement(line, table))
    else:
        lines = f"\n[{'.'.join(map(str, key[:-1]))}]\n{key[-1]} = {_written(value)}\n"
        statements.append(_Statement(lines, key[:-1]))


def _changed(old: Any, key: KeyPath, value: object) -> Any:
    """`old` with `value` at `key`. None stands for nothing."""
    if not key or (isinstance(old, str) and key == (SEVERITY,)):
        return value
    if isinstance(old, list):
        items = (
            _changed(item, key[1:], value) if index == key[0] else item for index, item in enumerate(old)
        )
        return [item for item in items if item is not None]
    if not isinstance(old, dict):
        return old if value is None else _changed({} if old is None else {SEVERITY: old}, key, value)
    names = sorted((name for name in old if _starts(key, parts_of(name))), key=len) or [str(key[0])]
    new = {name: item for name, item in old.items() if value is not None or not _starts(parts_of(name), key)}
    for name in names if value is None else names[-1:]:
        new[name] = _changed(old.get(name), key[len(parts_of(name)) :], value)
    return {name: item for name, item in new.items() if item is not None} or None


def _starts(key: KeyPath | None, prefix: KeyPath | None) -> bool:
    return key is not None and prefix is not None and key[: len(prefix)] == prefix


def _written(value: Any) -> str:
    import tomlkit

    if isinstance(value, dict):
        pairs = (f"{tomlkit.key(name).as_string()} = {_written(item)}" for name, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_written, value))}]"
    return str(tomlkit.item(value).as_string())
