"""Joins eye and ear. Devices and files, in the sidebar and on the command line, all pass through here."""

import itertools
import math
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from ....core.errors import SceneProofError
from ....core.lazy_dataclass import dataclass
from ..flight_controls import Controls
from ..hearing import Hearing
from .sound import Microphone, SoundFile
from .video import camera_frames, video_frames

if TYPE_CHECKING:
    from ..vision import Vision

_BLIND_INTERVAL_SECONDS = 0.025


@dataclass(frozen=True)
class Devices:
    """With neither a camera nor a video, there is only hearing."""

    camera: int | None = None
    video: Path | None = None
    microphone: str | None = None
    audio: Path | None = None
    mirror: bool = False
    """Whether left and right are swapped, so that the flyer goes to the performer's own side."""
    ends_with_sound: bool = False
    """Without a picture: whether the sound file is the whole performance."""


class Senses:
    def __init__(self, inputs: Devices) -> None:
        self.inputs = inputs
        self.warnings: list[str] = []
        """What went wrong without ending the performance."""

    @cached_property
    def vision(self) -> "Vision":
        """It loads OpenCV, which the sidebar's own process must not."""
        from ..vision import Vision

        return Vision()

    def follow(self) -> Iterator[Controls]:
        """One answer for each frame, as soon as that frame is in. Ending it releases the devices."""
        with ExitStack() as devices:
            ear = self._open_ear()
            if ear:
                devices.enter_context(closing(ear))
            hearing = Hearing(ear.rate) if ear else None
            for controls in self._watch(devices, ear):
                try:
                    if ear and hearing:
                        is_shouting = hearing.hear(ear.until(controls.time))
                        controls = replace(controls, shouting=is_shouting, loudness=hearing.loudness)
                except SceneProofError as error:
                    self.warnings.append(str(error))
                    ear = None
                yield controls

    def _open_ear(self) -> SoundFile | Microphone | None:
        if self.inputs.audio:
            return SoundFile(self.inputs.audio)
        try:
            return None if self.inputs.microphone is None else Microphone(self.inputs.microphone)
        except SceneProofError as error:
            # Flying needs no voice.
            self.warnings.append(str(error))
            return None

    def _watch(self, devices: ExitStack, ear: SoundFile | Microphone | None) -> Iterator[Controls]:
        if self.inputs.video:
            frames = video_frames(self.inputs.video, self.warnings)
        elif self.inputs.camera is not None:
            frames = camera_frames(self.inputs.camera)
        else:
            end = ear.seconds if self.inputs.ends_with_sound and isinstance(ear, SoundFile) else math.inf
            times = (count * _BLIND_INTERVAL_SECONDS for count in itertools.count())
            return map(Controls, itertools.takewhile(lambda time: time <= end, times))
        devices.enter_context(closing(frames))
        return (self.vision.see(seconds, picture, self.inputs.mirror) for seconds, picture in frames)
