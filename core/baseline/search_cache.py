"""Searches that found nothing in a mesh at approval. They are not repeated while it stays the same."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import TypeVar

from ..io.digest import digest

T = TypeVar("T")


class SearchCache:
    def __init__(self, approved: Mapping[str, str] | None = None, version: str = "") -> None:
        """Another `version` of the checks may find more, so it searches again."""
        self._approved, self._version = approved or {}, version
        self._clean: dict[str, set[str]] = defaultdict(set)

    def search(self, mesh_key: str, question: tuple[object, ...], find: Callable[[], list[T]]) -> list[T]:
        """What `find` gives. That must follow from the mesh, its materials and `question` alone."""
        if self.was_clean(mesh_key, question):
            return []
        if not (found := find()):
            self.note_clean(mesh_key, question)
        return found

    def was_clean(self, mesh_key: str, question: tuple[object, ...]) -> bool:
        if is_clean := _tag((self._version, *question)) in self._approved.get(mesh_key, ""):
            self.note_clean(mesh_key, question)
        return is_clean

    def note_clean(self, mesh_key: str, question: tuple[object, ...]) -> None:
        if mesh_key:
            self._clean[mesh_key].add(_tag((self._version, *question)))

    def stored(self, mesh_keys: set[str]) -> dict[str, str]:
        """Today's, and the approved ones of those meshes that were not searched."""
        kept = {key: tags for key, tags in self._approved.items() if key in mesh_keys}
        return kept | {key: " ".join(sorted(tags)) for key, tags in self._clean.items()}

    def with_approved(self) -> dict[str, str]:
        """Today's, and all the approved ones."""
        both = ((key, tags.union(self._approved.get(key, "").split())) for key, tags in self._clean.items())
        return {**self._approved, **{key: " ".join(sorted(tags)) for key, tags in both}}


@lru_cache(maxsize=256)
def _tag(question: tuple[object, ...]) -> str:
    return digest(question)[:8]
