"""A profile's [[rules]]: checks and limits for the objects of some names or collections."""

from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from ..lazy_dataclass import dataclass
from ..scene.inventory import OutlinerPlace


@dataclass(frozen=True)
class ObjectRule:
    name: str
    file: Path
    """The profile that holds it."""
    objects: tuple[str, ...]
    """Patterns, as are the next two. With none, any object fits."""
    collections: tuple[str, ...]
    excepted: tuple[str, ...]
    is_mandatory: bool
    checks: frozenset[str]
    """Those that it has a say in."""

    def select(self, outliner: Mapping[str, OutlinerPlace]) -> frozenset[str]:
        """An empty or an armature stands for what hangs from it."""
        excepted = {name for name in outliner if any_fits([name], self.excepted)}
        fitting = {
            name
            for name, place in outliner.items()
            if (not self.objects or any_fits([name], self.objects))
            and (not self.collections or any_fits(place.collections, self.collections))
        }
        lines = {name: {name, *place.holders} for name, place in outliner.items()}
        return frozenset(name for name, line in lines.items() if line & fitting and not line & excepted)


def fits(name: str, pattern: str) -> bool:
    """A name with brackets in it also fits itself."""
    return name == pattern or fnmatchcase(name, pattern)


def any_fits(names: Iterable[str], patterns: tuple[str, ...]) -> bool:
    return any(fits(name, pattern) for name in names for pattern in patterns)
