"""A model as plain arrays in an .npz file. docs/formats.md describes them."""

import dataclasses
import json
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...core.errors import SceneProofError
from ...core.io.npz import Arrays, pack, unpack
from ...core.io.records import from_plain, to_plain
from ...core.profiles.learning_settings import LearningSettings
from .free_space import FreeSpace
from .model import ApprovedHistograms, Model
from .scores import Calibration
from .surfels import ApprovedCloud, Surfels
from .view_based import Learners

FORMAT = 1
_HALVES = ("normals", "reach", "girth")


def encode(model: Model) -> bytes:
    """Without the approved triangles, which the look holds. The same model always gives the same bytes."""
    reference, cloud = model.reference, model.reference.cloud
    notes = {"format": FORMAT, "settings": to_plain(model.settings), "eye_lit": reference.is_eye_lit}
    arrays: dict[str, NDArray[Any]] = {
        "notes": np.frombuffer(json.dumps(notes, sort_keys=True).encode(), np.uint8),
        "to_model": reference.to_model,
        "centres": model.centres,
        "cloud.points": cloud.points,
        "cloud.folds": cloud.folds,
        **{f"cloud.{name}": getattr(cloud, name).astype("<f2") for name in _HALVES},
        **{f"colors.{channel}": colors for channel, colors in cloud.colors.items()},
    }
    groups: dict[str, Any] = {
        "album": model.histograms,
        "learners": model.learners,
        "calibration": model.calibrations,
    }
    records = {f"{group}.{key}": record for group, own in groups.items() for key, record in own.items()}
    for prefix, record in {"witnesses": reference.free_space, **records}.items():
        arrays |= {
            f"{prefix}.{field.name}": getattr(record, field.name) for field in dataclasses.fields(record)
        }
    return pack(arrays)


def decode(content: bytes) -> Model:
    """Raises ValueError for anything that `encode` did not write."""
    return unpack(content, _model_from)


def settings_in(content: bytes) -> LearningSettings:
    return unpack(content, lambda arrays: from_plain(LearningSettings, _notes(arrays)["settings"]))


def _notes(arrays: Arrays) -> dict[str, Any]:
    notes: dict[str, Any] = json.loads(arrays["notes"].tobytes())
    if notes["format"] > FORMAT:
        raise SceneProofError(
            f"what the baseline learned has format {notes['format']}, and this SceneProof reads "
            f"up to {FORMAT}. Update SceneProof."
        )
    return notes


def _model_from(arrays: Arrays) -> Model:
    notes = _notes(arrays)

    def keys(group: str) -> list[str]:
        return list(dict.fromkeys(name.split(".")[1] for name in arrays if name.startswith(f"{group}.")))

    def record(kind: Any, prefix: str) -> Any:
        return kind(*(arrays[f"{prefix}.{field.name}"] for field in dataclasses.fields(kind)))

    normals, reach, girth = (arrays[f"cloud.{name}"].astype(np.float32) for name in _HALVES)
    colors = {channel: arrays[f"colors.{channel}"] for channel in keys("colors")}
    cloud = Surfels(arrays["cloud.points"], normals, reach, girth, arrays["cloud.folds"], colors)
    counts = {len(arrays[name]) for name in arrays if name.startswith(("cloud.", "colors."))}
    if counts != {len(cloud.points)}:
        raise ValueError("the arrays of its cloud differ in length")
    return Model(
        ApprovedCloud(arrays["to_model"], cloud, record(FreeSpace, "witnesses"), bool(notes["eye_lit"])),
        from_plain(LearningSettings, notes["settings"]),
        arrays["centres"],
        {channel: record(ApprovedHistograms, f"album.{channel}") for channel in keys("album")},
        {kind: record(Learners, f"learners.{kind}") for kind in keys("learners")},
        {name: record(Calibration, f"calibration.{name}") for name in keys("calibration")},
    )
