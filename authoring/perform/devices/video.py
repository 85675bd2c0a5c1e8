"""Timed pictures from a camera or a video file."""

import os
import sys
import time
from collections.abc import Generator
from pathlib import Path
from typing import Any

from ....core.errors import SceneProofError
from ....core.geometry.arrays import Bytes
from ....core.io.scene_files import fault_of

Frames = Generator[tuple[float, Bytes], None, None]

_CAMERA_PATIENCE_SECONDS = 2.0
_USUAL_FPS = 30.0


def check_readable(path: Path, what: str) -> None:
    if fault := "it is a folder" if path.is_dir() else fault_of(path):
        raise SceneProofError(f"the {what} {path}: {fault}")


def video_frames(path: Path, warnings: list[str]) -> Frames:
    """Times are the file's own, so a varying frame rate stays in step with the sound."""
    check_readable(path, "video")
    cv2 = _quiet_opencv()
    capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_FFMPEG)
    if not capture.isOpened():
        capture = cv2.VideoCapture(str(path.absolute()), cv2.CAP_ANY)
    try:
        # FFmpeg would type a text file out, as a terminal does.
        if capture.get(cv2.CAP_PROP_FOURCC) == int.from_bytes(b"ansi", "little"):
            raise SceneProofError(f"the video {path} is text")
        # Phones film on their side, and note how to turn the picture.
        capture.set(cv2.CAP_PROP_ORIENTATION_AUTO, 1)
        fps, promised = capture.get(cv2.CAP_PROP_FPS), capture.get(cv2.CAP_PROP_FRAME_COUNT)
        interval = 1 / (fps if 1 <= fps <= 1000 else _USUAL_FPS)
        count, seconds, last_stamp = 0, 0.0, 0.0
        while (picture := capture.read()[1]) is not None:
            stamp = capture.get(cv2.CAP_PROP_POS_MSEC) / 1000
            if count:
                seconds += stamp - last_stamp if 0 < stamp - last_stamp < 5 else interval
            count, last_stamp = count + 1, stamp
            yield seconds, picture
    finally:
        capture.release()
    if count < 2:
        why = "holds one picture, and no motion" if count else "is damaged, or is no video"
        raise SceneProofError(f"the video {path} {why}")
    if count < 0.9 * promised - 2 and seconds < 0.9 * promised * interval:
        warnings.append(f"the video {path} breaks off after {seconds:.1f} s of {promised * interval:.1f} s")


def camera_frames(number: int) -> Frames:
    cv2 = _quiet_opencv()
    # On Windows the default interface takes many seconds to open.
    interface = {"linux": cv2.CAP_V4L2, "win32": cv2.CAP_DSHOW}.get(sys.platform, cv2.CAP_ANY)
    capture = cv2.VideoCapture(number, interface)
    try:
        if not capture.isOpened():
            raise SceneProofError(_why_closed(number))
        for setting, value in ((cv2.CAP_PROP_FRAME_WIDTH, 640), (cv2.CAP_PROP_FRAME_HEIGHT, 480)):
            capture.set(setting, value)
        started = seen_at = asked_at = time.perf_counter()
        while time.perf_counter() - asked_at < _CAMERA_PATIENCE_SECONDS:
            if (picture := capture.read()[1]) is None:
                time.sleep(0.02)
            else:
                seen_at = time.perf_counter()
                yield seen_at - started, picture
                # A busy Blender holds the reader up, which is not the camera's fault.
                asked_at = time.perf_counter()
    finally:
        capture.release()
    if seen_at == started:
        raise SceneProofError(f"camera {number} sends no picture. Close any other program that uses it")
    raise SceneProofError(f"camera {number} has stopped. Was it unplugged?")


def _why_closed(number: int) -> str:
    if sys.platform == "linux":
        device = Path(f"/dev/video{number}")
        if not device.exists():
            return f"there is no camera {number}. Plug one in, choose another number, or use the keyboard"
        if not os.access(device, os.R_OK | os.W_OK):
            return f"you may not use camera {number}. Join the group that owns {device}"
        return f"camera {number} is busy, or is not one that films. Close any other program that uses it"
    return (
        f"camera {number} cannot be opened. Check that it is plugged in, that no other program uses it, "
        "and that the system's privacy settings let Blender use it"
    )


def _quiet_opencv() -> Any:
    """Its own complaints are many lines that name no cause."""
    os.environ.setdefault("OPENCV_FFMPEG_LOGLEVEL", "-8")
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    import cv2

    # Handing so small a picture to other threads takes longer than working on it.
    cv2.setNumThreads(0)
    return cv2
