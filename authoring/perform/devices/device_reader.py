"""The child process that holds the devices. Pictures go through a pipe, and never reach the disk."""

import json
import os
import threading
import time
from typing import BinaryIO, NoReturn

import numpy as np

from ....core.errors import SceneProofError, describe
from ....core.io.launcher import take_standard_input
from ....core.io.records import to_plain
from ..vision import Vision
from .device_feed import MARK, MOVING_BIT, DeviceUpdate, MirrorPicture
from .senses import Devices, Senses

_PICTURE_SECONDS = 0.06


def serve(inputs: Devices) -> NoReturn:
    threading.Thread(target=_end_with_parent, args=(take_standard_input(),), daemon=True).start()
    parent = os.fdopen(os.dup(1), "wb")
    # Libraries print what they like, and could do so in the middle of a line.
    for stream in (1, 2):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
    try:
        _perform(Senses(inputs), parent)
    except Exception as error:
        reason = (
            str(error) if isinstance(error, SceneProofError) else f"Perform failed with {describe(error)}"
        )
        _tell(parent, DeviceUpdate(error=reason, is_over=True))
    finally:
        os._exit(0)


def _perform(senses: Senses, parent: BinaryIO) -> None:
    inputs, started, pictured_at = senses.inputs, None, -1.0
    for controls in senses.follow():
        started = started or time.monotonic()
        if inputs.camera is None:
            time.sleep(max(0.0, started + controls.time - time.monotonic()))
        picture = None
        if (inputs.video or inputs.camera is not None) and controls.time - pictured_at > _PICTURE_SECONDS:
            picture, pictured_at = _picture(senses.vision), controls.time
        _tell(parent, DeviceUpdate(controls, picture, tuple(senses.warnings)))
    _tell(parent, DeviceUpdate(warnings=tuple(senses.warnings), is_over=True))


def _picture(vision: Vision) -> MirrorPicture:
    grey = vision.small.mean(axis=2).astype(np.uint8) // 2
    wings = vision.wings if vision.is_flying else None
    centres = (
        [(place.real / len(grey), place.imag / len(grey)) for place in (wings.left, wings.right)]
        if wings
        else []
    )
    return MirrorPicture(grey | vision.moving * MOVING_BIT, vision.aspect, vision.activity, tuple(centres))


def _tell(parent: BinaryIO, news: DeviceUpdate) -> None:
    parent.write(b"\n" + MARK + json.dumps(to_plain(news)).encode() + b"\n")
    parent.flush()


def _end_with_parent(pipe: BinaryIO) -> None:
    """The system releases the devices of a process that ends, even if a driver hangs in it."""
    while os.read(pipe.fileno(), 1024):
        pass
    os._exit(0)
