"""One live performance: takes controls from the child process and the keys, and moves the scene by them."""

import time
from dataclasses import replace
from pathlib import Path

from bpy.types import Context

from ..authoring.perform.blender.flight_scene import FlightOptions, FlightScene
from ..authoring.perform.devices.device_feed import DeviceFeed, MirrorPicture
from ..authoring.perform.devices.senses import Devices
from ..authoring.perform.devices.video import check_readable
from ..authoring.perform.flight import Mode
from ..authoring.perform.flight_controls import Controls, from_keys
from ..capture.files.blender_paths import blender_path
from ..capture.rna import Dynamic
from ..core.errors import SceneProofError
from ..pipeline.process.wheels import provide_libraries
from . import chimes

MAX_TICK_SECONDS = 0.5
"""After a longer freeze of Blender the flight goes on from where it was."""
_STALE_SECONDS = 0.5


class LiveFlight:
    def __init__(self, context: Context, options: Dynamic, flyer: str) -> None:
        self.inputs = _inputs(options)
        self.has_picture = options.body != "KEYBOARD"
        self.scene_id = int(context.scene.session_uid)
        chosen = FlightOptions(flyer, Mode(options.mode.lower()), options.speed, options.clearance)
        self.scene = FlightScene(context.scene, context.evaluated_depsgraph_get(), chosen)
        self.keys: dict[str, str] = {}
        """What each key that is down asks for."""
        self.picture: MirrorPicture | None = None
        self.warnings: tuple[str, ...] = ()
        self._sensed = self._typed = Controls()
        self._time, self._ticked_at, self._sensed_at = 0.0, time.monotonic(), 0.0
        self._notes = 0
        self.feed: DeviceFeed | None = None
        if self.inputs != Devices():
            provide_libraries()
            try:
                self.feed = DeviceFeed(self.inputs)
            except OSError as error:
                raise SceneProofError(f"a second Blender cannot be started: {error}") from error

    @property
    def is_opening(self) -> bool:
        return self.has_picture and self.picture is None

    def tick(self, is_recording: bool) -> bool:
        """Whether it is over."""
        performance = self.scene.performance
        if performance.frames and not is_recording:
            return True
        if self.scene.object(self.scene.flyer_name) is None:
            raise SceneProofError(f"'{self.scene.flyer_name}' was deleted")
        performance.is_recording = is_recording
        now = time.monotonic()
        elapsed, self._ticked_at = min(now - self._ticked_at, MAX_TICK_SECONDS), now
        if self._read_feed(now):
            return True
        if not self.inputs.video and not self.is_opening:
            self._time += elapsed
            performance.advance(self._time, self._merged(now))
        self.scene.show()
        if performance.course and len(performance.course.rained_at) > self._notes:
            chimes.play(self._notes)
            self._notes += 1
        return False

    def close(self) -> None:
        if self.feed:
            self.feed.close()
        self.scene.restore()

    def _read_feed(self, now: float) -> bool:
        for update in self.feed.poll() if self.feed else ():
            if update.error:
                raise SceneProofError(update.error)
            self.picture, self.warnings = update.picture or self.picture, update.warnings
            if update.is_over:
                return True
            if update.controls:
                self._sensed, self._sensed_at = update.controls, now
                if self.inputs.video:
                    # By the file's clock, so that a slow viewport gets the same flight as the command line.
                    self._time = update.controls.time
                    self.scene.performance.advance(self._time, self._merged(now))
        return False

    def _merged(self, now: float) -> Controls:
        """The keys always work, and take over while they are down."""
        self._typed = from_keys(self._typed, set(self.keys.values()), self._time)
        sensed = self._sensed if now - self._sensed_at < _STALE_SECONDS else Controls()
        body = self._typed if self._typed.flying else sensed
        return replace(body, time=self._time, shouting=sensed.shouting or self._typed.shouting)


def _inputs(options: Dynamic) -> Devices:
    return Devices(
        camera=options.camera if options.body == "CAMERA" else None,
        video=_file(options.video, "video") if options.body == "VIDEO" else None,
        microphone=options.microphone.strip() if options.voice == "MICROPHONE" else None,
        audio=_file(options.audio, "sound") if options.voice == "FILE" else None,
        mirror=options.body == "CAMERA" or (options.body == "VIDEO" and options.mirror),
    )


def _file(chosen: str, what: str) -> Path:
    if not chosen:
        raise SceneProofError(f"choose the {what} file")
    path = blender_path(chosen)
    check_readable(path, what)
    return path
