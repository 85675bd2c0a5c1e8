"""capture.json: the conventions, the objects and the frames of a capture folder."""

import json
import re
from collections import Counter
from dataclasses import field
from typing import TypeVar

from ..io.records import from_plain, stored_as, to_plain
from ..io.typed_json import check_format, parse, refuse_misspellings
from ..lazy_dataclass import dataclass
from . import CAPTURE_MANIFEST
from .conventions import Conventions, Matrix

FORMAT = 1
MANIFEST = CAPTURE_MANIFEST
PASSES = ("lit", "color", "depth", "ids", "shadow")
MAX_FRAMES, MAX_OBJECTS, MAX_BYTES = 100_000, 1_000_000, 2**28

T = TypeVar("T")


@dataclass(frozen=True)
class CapturedObject:
    name: str
    id: int
    matrix: Matrix | None = None
    """Object to world."""
    moves: bool = False
    """Whether it may stand elsewhere in another run, even if it rests in these frames."""
    deforms: bool = False


@dataclass(frozen=True)
class CapturedFrame:
    """Each pass is the path of a file inside the folder."""

    name: str = ""
    view: Matrix | None = None
    """World to camera."""
    projection: Matrix | None = None
    lit: str = ""
    color: str = ""
    depth: str = ""
    ids: str = ""
    shadow: str = ""
    matrices: dict[str, Matrix] = field(default_factory=dict)
    """For the objects that are elsewhere in this frame, by name."""
    hidden: tuple[str, ...] = ()
    """The objects that are not there in this frame."""

    @property
    def files(self) -> dict[str, str]:
        return {name: getattr(self, name) for name in PASSES if getattr(self, name)}

    @property
    def lacking(self) -> list[str]:
        """A shadow-only picture can stand alone."""
        if list(self.files) == ["shadow"]:
            return []
        needed = {"'view'": self.view, "'projection'": self.projection, "'depth'": self.depth}
        needed["'lit' or 'color'"] = self.lit or self.color or self.shadow
        return [name for name, value in needed.items() if not value]


@dataclass(frozen=True)
class Capture:
    conventions: Conventions
    frames: tuple[CapturedFrame, ...]
    objects: tuple[CapturedObject, ...] = ()
    is_complete: bool = field(default=False, metadata=stored_as("complete"))
    """Whether `objects` also has all that no frame shows."""

    def label(self, index: int) -> str:
        return self.frames[index].name or f"frame {index + 1}"


def encode(capture: Capture) -> bytes:
    plain = {"format": FORMAT, **to_plain(capture)}
    for items in ("frames", "objects"):
        plain[items] = [{key: value for key, value in item.items() if value} for item in plain[items]]
    # Each matrix on one line.
    matrix = r"\[\n +\[\n[^\"]*?\]\n +\]"
    text = re.sub(matrix, lambda found: json.dumps(json.loads(found[0])), json.dumps(plain, indent=1))
    return f"{text}\n".encode()


def decode(content: bytes) -> Capture:
    """Raises ValueError."""
    check_format(plain := parse(content), FORMAT)
    refuse_misspellings(plain, Capture)
    refuse_misspellings(plain.get("conventions"), Conventions, " in 'conventions'")
    frames = _items(plain, "frames", CapturedFrame, MAX_FRAMES)
    objects = _items(plain, "objects", CapturedObject, MAX_OBJECTS)
    if "conventions" not in plain:
        raise ValueError("it lacks 'conventions'")
    capture = Capture(_record(Conventions, plain["conventions"], "'conventions'"), frames, objects)
    _check(capture)
    return capture


def _items(plain: dict[str, object], key: str, kind: type[T], limit: int) -> tuple[T, ...]:
    items = plain.get(key, [])
    if not isinstance(items, list) or len(items) > limit:
        raise ValueError(f"'{key}' should be a list of at most {limit:,}")
    for number, item in enumerate(items, 1):
        refuse_misspellings(item, kind, f" in {key[:-1]} {number}")
    return tuple(_record(kind, item, f"{key[:-1]} {number}") for number, item in enumerate(items, 1))


def _record(kind: type[T], plain: object, name: str) -> T:
    try:
        return from_plain(kind, plain)
    except ValueError as error:
        raise ValueError(str(error).replace("the top level", name)) from error


def _check(capture: Capture) -> None:
    if not capture.frames:
        raise ValueError("it lists no frames")
    for obj in capture.objects:
        if not obj.name or not 0 < obj.id < 2**32:
            raise ValueError(
                f"the object '{obj.name}' needs a name and an 'id' from 1 to 2^32 - 1; 0 is the background"
            )
    for kind in ("id", "name"):
        for value, uses in Counter(getattr(obj, kind) for obj in capture.objects).most_common(1):
            if uses > 1:
                raise ValueError(f"{uses} objects have the {kind} {value!r}")
    names = {obj.name for obj in capture.objects}
    for index, frame in enumerate(capture.frames):
        for name in frame.lacking:
            raise ValueError(f"{capture.label(index)} lacks {name}")
        for verb, named in (("places", frame.matrices), ("hides", frame.hidden)):
            for name in sorted({*named} - names):
                raise ValueError(f"{capture.label(index)} {verb} '{name}', which 'objects' does not list")
