"""What the sidebar remembers while changes are being decided on."""

import uuid
from collections.abc import Callable
from dataclasses import field
from pathlib import Path

from bpy.types import Context

from ...core.lazy_dataclass import dataclass
from ..results import ListedFinding, Results, Stamp
from .kept_run import KeptRun

APPROVED, NOW = "APPROVED", "NOW"
WHOLE_SCENE = ""
"""Among names of objects."""


@dataclass(eq=False)
class Acceptance:
    """One click on Accept or Approve."""

    scene_id: int
    names: frozenset[str]
    entries: tuple[ListedFinding, ...] = ()
    results: Results | None = None
    """Those that the entries were taken from."""
    token: str = field(default_factory=lambda: uuid.uuid4().hex)
    """Its step in the baseline's history."""
    folder: Path | None = None
    """The baseline, once anything is written."""


@dataclass
class Review:
    ticked: set[str] = field(default_factory=set)
    """Ids of changes, which outlast a new validation."""
    side: str = ""
    """APPROVED or NOW while the viewport is flipped."""
    acceptances: list[Acceptance] = field(default_factory=list)
    """Those that can be undone, the latest last."""
    unconfirmed: set[str] = field(default_factory=set)
    """The objects that no validation has seen since a change of theirs was accepted or put back."""
    once_confirmed: list[Callable[[Context], None]] = field(default_factory=list)
    """One for each Revert among those."""
    latest: tuple[KeptRun, Stamp] | None = None
    """The last validation, while changes are left."""
    meant: dict[tuple[str, str], str | None] = field(default_factory=dict)
    """For each check and object whose change was accepted, the object's signature. Revert keeps it up."""


def names_in(entries: list[ListedFinding]) -> frozenset[str]:
    return frozenset(name for entry in entries for name in entry.names or (WHOLE_SCENE,))
