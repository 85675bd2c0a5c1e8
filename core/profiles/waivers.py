"""Findings that a team has decided to live with, and why."""

import glob
from pathlib import Path

from ..baseline.versions import split_version
from ..errors import SceneProofError
from ..findings import Elements, Finding
from ..io.toml_editor import editing
from ..io.toml_file import CONFIG_NAME, absolute, find_config
from ..lazy_dataclass import dataclass
from ..spans import Spans, from_zero, lies_within, region_of, spans_of, widened
from .object_rules import fits

_GROWTH = 0.2
"""How much a finding may grow, and still be the one that was waived."""


@dataclass(frozen=True)
class Waiver:
    """The texts but `reason` are patterns, in which * stands for any text."""

    check: str
    reason: str
    object: str = "*"
    topic: str = "*"
    file: str = "*"
    """Relative to the folder of the file that holds the waiver."""
    export_loss: bool | None = None
    """Whether it is for what an export loses, or for all else. None for both."""
    within: Spans | None = None
    """None for a finding of any size."""

    def covers(self, finding: Finding) -> bool:
        return (
            (fits(finding.check, self.check) or finding.check.startswith(f"{self.check}."))
            and fits(finding.object or "", self.object)
            and fits(finding.topic, self.topic)
            and self.export_loss in (None, finding.is_export_loss)
            and (self.within is None or lies_within(_size(finding), self.within))
        )

    def applies_to(self, scene_file: Path, config: Path) -> bool:
        pattern = self.file.replace("\\", "/").removeprefix("./")
        file = _relative(scene_file, config)
        # Like a baseline, it follows a file through Save As.
        (series, version), (waived, since) = split_version(file), split_version(pattern)
        return fits(file.casefold(), pattern.casefold()) or (version > since and fits(series, waived))


def add_waiver(scene_file: Path, finding: Finding, reason: str) -> Path:
    """Append to the nearest sceneproof.toml above the file, or start one beside it. Returns that path."""
    if not reason.strip():
        raise SceneProofError("a waiver needs a reason")
    path = find_config(scene_file) or absolute(scene_file).with_name(CONFIG_NAME)
    names = {"object": finding.object or "", "topic": finding.topic, "file": _relative(scene_file, path)}
    values = {
        "check": finding.check,
        **{key: glob.escape(name) for key, name in names.items()},
        "reason": reason.strip(),
        "export_loss": finding.is_export_loss,
        "within": widened(_size(finding), _GROWTH),
    }
    with editing(path) as editor:
        editor.append("waivers", values)
    return path


def _size(finding: Finding) -> Spans:
    """One more object is one more fault, unless it only shares the mesh or the texture at fault."""
    is_shared = finding.object and (finding.elements or (finding.topic and not finding.spans))
    others = from_zero(other_objects=len(finding.related)) if finding.related and not is_shared else {}
    return _place(finding.elements) | spans_of(finding) | others


def _place(elements: Elements | None) -> Spans:
    if not elements or not len(elements.indices):
        return {}
    if elements.mesh_size:
        return region_of(elements.centres, elements.mesh_size)
    return {"indices": (float(elements.indices.min()), float(elements.indices.max()))}


def _relative(scene_file: Path, config: Path) -> str:
    file, folder = absolute(scene_file), absolute(config).parent
    return file.relative_to(folder).as_posix() if file.is_relative_to(folder) else file.name
