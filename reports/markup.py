"""HTML in which every plain string is text, so that no name can be left unescaped by oversight."""

import html
from collections.abc import Iterable

from .terminal import printable

_VOID = frozenset({"img", "input", "meta"})


class Markup(str):
    """HTML that is ready. Any other string is escaped on its way into a tag."""


Content = str | None | Iterable["Content"]


def tag(element: str, /, *children: Content, **attributes: str | int | bool | None) -> Markup:
    """In an attribute's name, `class_` stands for class and `data_file` for data-file."""
    written = "".join(
        f' {name.rstrip("_").replace("_", "-")}="{_attribute(value)}"'
        for name, value in attributes.items()
        if value is not None and value is not False
    )
    rest = "" if element in _VOID else f"{joined(children)}</{element}>"
    return Markup(f"<{element}{written}>{rest}")


def _attribute(value: str | int) -> str:
    return "" if value is True else joined(value if isinstance(value, str) else str(value))


def joined(content: Content) -> Markup:
    if isinstance(content, Markup):
        return content
    if isinstance(content, str):
        return Markup(html.escape(printable(content)))
    return Markup("".join(map(joined, content or ())))
