"""Judges shadow-only pictures that come as files, in this process and without Blender."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ...core.errors import SceneProofError
from ...core.findings import FileReport, FileStatus
from ...core.frames.image_files import MAX_BYTES, MAX_PIXELS, as_values, read_image
from ...core.geometry.arrays import Floats
from ...core.shadows.shadow_renders import ShadowImage
from ..checking.check_runner import CheckRunner
from ..checking.rules import rules_for
from ..process.job import CheckJob

_PLAIN_FORMATS = (b"\x89P", b"\x76\x2f", b"\x93N", b"ve")
"""How PNG, EXR, NumPy and a Git LFS pointer begin."""
_OTHER_FORMATS = {b"\xff\xd8": "JPEG", b"II": "TIFF", b"MM": "TIFF", b"BM": "BMP"}


def check_image(job: CheckJob, path: Path, reference_path: Path | None = None) -> FileReport:
    try:
        runner, image = CheckRunner(job, rules_for(job, path.absolute())), _read(path, "it")
        reference = _read(reference_path, f"the reference {reference_path}") if reference_path else None
        if reference is not None and reference.shape != image.shape:
            sizes = (f"{picture.shape[1]} x {picture.shape[0]}" for picture in (image, reference))
            raise SceneProofError("it is {} pixels, and the reference {}".format(*sizes))
    except SceneProofError as error:
        return FileReport(str(path), FileStatus.ERROR, error=str(error))
    findings = tuple(runner.exit.admit(runner.findings(ShadowImage(path.name, image, reference=reference))))
    if not np.ptp(image):
        runner.notes.append("The picture is of one colour, and shows no shadow.")
    return replace(runner.report(path), findings=findings)


def _read(path: Path, who: str) -> Floats:
    try:
        with path.open("rb") as stream:
            start = stream.read(2)
        other = _OTHER_FORMATS.get(start)
        if start and not other and start not in _PLAIN_FORMATS:
            raise ValueError("it is not a PNG, EXR, JPEG, TIFF, BMP or NumPy file")
        pixels = _decode(path, other) if other else read_image(path, "shadow")
        if (pixels == pixels[0, 0]).all() and (opacity := _alpha(path)) is not None:
            return np.asarray(1 - as_values(opacity), np.float32)
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise SceneProofError(f"{who} cannot be read: {cause}") from error
    grey = np.nan_to_num(as_values(pixels).mean(axis=-1), nan=1, posinf=1, neginf=0)
    return np.asarray(np.maximum(grey, 0) / max(np.percentile(grey, 99), 1), np.float32).clip(0, 1)


def _alpha(path: Path) -> NDArray[np.generic] | None:
    """A shadow catcher's PNG is black all over, and holds the shadow in its alpha."""
    import cv2

    content = path.read_bytes()
    if not content.startswith(b"\x89PNG"):
        return None
    pixels = cv2.imdecode(np.frombuffer(content, np.uint8), cv2.IMREAD_UNCHANGED)
    return np.asarray(pixels[..., 3]) if pixels is not None and pixels.shape[2:] == (4,) else None


def _decode(path: Path, kind: str) -> NDArray[np.generic]:
    import cv2

    if path.stat().st_size > MAX_BYTES:
        raise ValueError("it is larger than 1 GB")
    try:
        pixels = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYDEPTH)
    except cv2.error:
        pixels = None
    if pixels is None or pixels.size > MAX_PIXELS:
        raise ValueError(f"it is a damaged {kind} file, or has more than {MAX_PIXELS:,} pixels")
    return np.asarray(pixels[..., None])
