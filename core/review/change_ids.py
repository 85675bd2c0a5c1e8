"""A short name for one change of one file. Another edit of the same object gets another."""

import os
import re
from collections.abc import Mapping
from pathlib import Path

from ..findings import Finding
from ..io.digest import digest
from ..io.project import project_folder, real_path

_FILE_DIGITS, _CHANGE_DIGITS = 4, 8
CHANGE_ID = re.compile(f"[0-9a-f]{{{_FILE_DIGITS + _CHANGE_DIGITS}}}")


def file_prefix(file: Path) -> str:
    """What its ids begin with. It is the same in every checkout of the project."""
    return digest(Path(os.path.relpath(real_path(file), project_folder(file))).as_posix())[:_FILE_DIGITS]


def without_prefix(change_id: str) -> str:
    return change_id[_FILE_DIGITS:]


def timed_edit(finding: Finding) -> tuple[object, ...]:
    """What names an edit that shows over time in every scene, whatever its frame range. Empty for others."""
    is_timed = finding.object and finding.differences and "first_frame" in finding.measures
    return (finding.check, *sorted(finding.names), finding.topic, *_edits(finding)) if is_timed else ()


def _edits(finding: Finding) -> list[tuple[str, str, str]]:
    return sorted((each.path, repr(each.approved), repr(each.now)) for each in finding.differences)


def change_digest(finding: Finding, scene: str, added: Mapping[str, object]) -> str:
    """`added` says how each new object looks and where it stands, which no difference tells.

    The place of a fault is left out: putting back a move must not rename the object's other changes.
    """
    if edit := timed_edit(finding):
        return digest(edit)[:_CHANGE_DIGITS]
    # Measurements may differ in their last digits from one machine to the next.
    sizes = sorted((name, f"{low:.1e}", f"{high:.1e}") for name, (low, high) in finding.spans.items())
    return digest(
        (finding.check, finding.object or scene, sorted(finding.related), finding.topic, finding.frame),
        finding.message,
        _edits(finding) or sizes,
        [added.get(name) for name in sorted(finding.names)],
    )[:_CHANGE_DIGITS]
