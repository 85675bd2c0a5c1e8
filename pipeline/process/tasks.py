"""Work in a child Blender for the tools: one function, one typed request, and answers of any record type."""

import importlib
import typing
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

from ...core.io.records import from_plain, to_plain

T = TypeVar("T")


@dataclass(frozen=True)
class Task:
    function: str
    """As "module:name" within `pipeline`. It takes (job, source, scratch, request) and yields events."""
    request: Any

    @classmethod
    def of(cls, function: str, request: object) -> "Task":
        """Named, not passed: the function's module imports bpy, which the caller need not load."""
        return cls(function, to_plain(request))

    def run(self, job: object, source: object, scratch: Path) -> Iterator[Any]:
        module, _, name = self.function.partition(":")
        function = getattr(importlib.import_module(f"...{module}", __package__), name)
        request = from_plain(typing.get_type_hints(function)["request"], self.request)
        yield from function(job, source, scratch, request)


@dataclass(frozen=True)
class Answer:
    """An event that carries a tool's own record."""

    kind: str
    content: Any

    @classmethod
    def of(cls, record: object) -> "Answer":
        return cls(type(record).__name__, to_plain(record))

    def read(self, kind: type[T]) -> T | None:
        """None if it carries another type."""
        return from_plain(kind, self.content) if self.kind == kind.__name__ else None
