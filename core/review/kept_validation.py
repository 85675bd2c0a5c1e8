"""What a validation leaves in a folder, so that its changes are accepted, reverted or shown without it."""

import json
from pathlib import Path

import numpy as np

from ..baseline.appearance import Appearance, decode, encode
from ..baseline.manifest import Row
from ..findings import Finding
from ..geometry.arrays import Floats
from ..io.digest import digest
from ..io.records import from_plain, to_plain
from ..lazy_dataclass import dataclass

Rows = tuple[Row, Row, Row]


@dataclass(frozen=True)
class KeptObject:
    """An approved object that a change names."""

    look: str | None
    approved_rows: Rows
    placement_rows: Rows | None
    """From the approved object space to where it stands today. None if it is gone."""
    to_approved_rows: Rows | None = None
    """From today's object space to the approved one, where they differ."""
    sweep: str = ""
    """The key of how it looked to the validation, if that rendered it."""


@dataclass(frozen=True)
class KeptValidation:
    """Of one scene."""

    scene: str
    baseline: Path
    approved_scene: str
    findings: tuple[Finding, ...]
    """As they were reported, without their pictures."""
    unmerged: tuple[Finding, ...]
    """The changes of shape and colour, each as it was measured on its own object."""
    objects: dict[str, KeptObject]
    new_names: dict[str, str]
    scope: tuple[str, ...] | None
    compared_looks: bool
    """Whether every check of shape and colour ran."""
    inputs: dict[str, str] | None
    """The size and dates of each file that it read. None where those cannot be known."""


@dataclass(frozen=True)
class KeptFolder:
    path: Path

    def write(self, kept: KeptValidation) -> None:
        self._file(kept.scene, ".json").write_text(json.dumps(to_plain(kept)), encoding="ascii")

    def validations(self) -> dict[str, KeptValidation]:
        files = sorted(self.path.glob("kept-*.json"))
        found = (from_plain(KeptValidation, json.loads(file.read_bytes())) for file in files)
        return {kept.scene: kept for kept in found}

    def add_sweep(self, key: str, look: Appearance) -> None:
        # Accept stores it again, and errors would add up.
        self._file(key, ".npz").write_bytes(encode(look, error=0))

    def sweep(self, key: str) -> Appearance | None:
        """In the approved object space, and from the approved cameras."""
        file = self._file(key, ".npz")
        return decode(file.read_bytes()) if key and file.exists() else None

    def _file(self, key: str, suffix: str) -> Path:
        self.path.mkdir(exist_ok=True)
        return self.path / f"kept-{digest(key)}{suffix}"


def matrix_from(rows: Rows) -> Floats:
    return np.array([*rows, (0, 0, 0, 1)], float)
