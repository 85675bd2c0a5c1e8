"""The one state that operators change and panels draw."""

import shutil
import tempfile
import traceback
from collections.abc import Hashable
from dataclasses import field
from pathlib import Path

import bpy
from bpy.types import Scene

from ..capture.rna import Dynamic, dynamic
from ..core.errors import SceneProofError, describe
from ..core.findings import Severity, Shipment
from ..core.lazy_dataclass import dataclass
from ..core.views.inspection_data import SegmentedCloud, SweepSheets
from .main_loop import viewports
from .results import ListedFinding, Results
from .review.review_state import Review
from .rows import Filter, Kind, Row, list_rows
from .watcher import Watcher

ADDON = __name__.rsplit(".", 2)[0]
ANY_FAMILY = "ALL"


@dataclass
class SidebarState:
    results: Results | None = None
    watcher: Watcher | None = None
    shown: list[ListedFinding] = field(default_factory=list)
    """What the filters let through."""
    rows: list[Row] = field(default_factory=list)
    toggled: set[Hashable] = field(default_factory=set)
    active_index: int = -1
    review: Review = field(default_factory=Review)
    changed: set[str] = field(default_factory=set)
    """The objects that were edited after they were validated."""
    message: str = ""
    is_problem: bool = False
    export_outcome: str = ""
    """What came of the last export check, until something else is judged."""
    is_exported: bool = False
    """Whether that is good news."""
    passing_options: dict[str, str] = field(default_factory=dict)
    """With which a trial of the export on show passed."""
    shipments: tuple[Shipment, ...] = ()
    """Of the kit that was exported last."""
    sweeps: dict[str, SweepSheets] = field(default_factory=dict)
    open_pass: str = ""
    cloud: SegmentedCloud | None = None
    revision: int = 0
    """Goes up whenever the viewport may have something else to draw."""
    retouched: set[str] = field(default_factory=set)
    """Objects whose shape the viewport must read again."""

    @property
    def active(self) -> Row | None:
        return self.rows[self.active_index] if 0 <= self.active_index < len(self.rows) else None

    @property
    def entry(self) -> ListedFinding | None:
        """The finding whose details are on show."""
        return self.active.entries[0] if self.active and self.active.kind is not Kind.FOLD else None

    def is_stale(self, entry: ListedFinding) -> bool:
        return bool(self.watcher and self.watcher.is_stale(entry))

    def is_about(self, scene: Scene) -> bool:
        return bool(self.results and self.watcher and self.watcher.scene_id == scene.session_uid)


state = SidebarState()


def options() -> Dynamic:
    """The sidebar's switches. They are on the window manager, which undo and saving both pass over."""
    return dynamic(bpy.data.window_managers[0]).sceneproof


def reset() -> None:
    vars(state).update(vars(SidebarState(revision=state.revision + 1)))


def say(message: str, is_problem: bool = False) -> None:
    state.message, state.is_problem = as_sentence(message), is_problem and bool(message)
    redraw()


def explain(error: Exception) -> str:
    """For what a timer catches. An unexpected error also leaves its traceback in the console."""
    if isinstance(error, SceneProofError):
        return str(error)
    traceback.print_exception(error)
    return describe(error)


def as_sentence(text: str) -> str:
    text = text.strip()
    return text and text[0].upper() + text[1:] + ("" if text.endswith((".", "?", "!")) else ".")


def relist() -> None:
    """After the results or the filters changed. The active row stays the same one, if it is still there."""
    chosen, before, place = options(), state.active, state.active_index
    wanted = Filter(
        frozenset(severity for severity in Severity if getattr(chosen, f"show_{severity}")),
        "" if chosen.family == ANY_FAMILY else chosen.family,
        chosen.search,
    )
    state.shown = list(filter(wanted.admits, state.results.entries)) if state.results else []
    state.rows = list_rows(state.shown, state.toggled)
    if not (state.results and any(entry.run for entry in state.results.entries)):
        state.review.side = ""
    keys = [row.key for row in state.rows]
    if before and before.key in keys:
        state.active_index = keys.index(before.key)
    else:
        state.active_index = min(place, len(keys) - 1)
    # A list in Blender draws one row for each item of a collection, and takes its tooltip from there.
    chosen.rows.clear()
    for row in state.rows:
        is_finding = row.kind is Kind.FINDING and not row.objects
        chosen.rows.add().tooltip = (
            row.entries[0].finding.message.removesuffix(".") if is_finding else row.label
        )
    redraw(viewport=True)


def redraw(viewport: bool = False) -> None:
    state.revision += viewport
    for area in viewports():
        for region in area.regions:
            if region.type == "UI" or (viewport and region.type == "WINDOW"):
                region.tag_redraw()


def scratch_folder() -> Path:
    """Inside Blender's own temporary folder, which goes when Blender quits."""
    parent = bpy.app.tempdir if Path(bpy.app.tempdir).is_dir() else None
    return Path(tempfile.mkdtemp(prefix="sceneproof-", dir=parent or None))


def user_folder(name: str) -> Path | None:
    """One that outlasts Blender. Only an installed extension has any."""
    is_extension = ADDON.startswith("bl_ext.")
    return Path(bpy.utils.extension_path_user(ADDON, path=name, create=True)) if is_extension else None


def discard(folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
