"""The record of a shot's pictures, and whether it still shows what is approved."""

import json
import time
from collections.abc import Generator
from dataclasses import field

from ...capture.compat import VERSION
from ...capture.picture.camera_renderer import CameraRenderer, NoRenderer, why_unknown_engine
from ...capture.picture.frame_choice import frames_to_scan, frames_to_store, is_still, while_quick
from ...core.baseline.manifest import PICTURE as PICTURE
from ...core.baseline.manifest import Record, Records
from ...core.io.digest import digest
from ...core.lazy_dataclass import dataclass
from ...core.picture.camera_picture import (
    STORED,
    THUMBNAIL,
    THUMBNAILS,
    Picture,
    decode_pictures,
    encode_pictures,
)
from ...core.picture.compositor_nodes import composites_in_pixels
from ...core.properties.scene_properties import SceneProperties
from ..checking.recorder import Recording
from ..checking.reference import PairedReference
from ..process.job import Progress
from ..process.opened_file import OpenScene
from ..stages.properties_stage import PROPERTIES

MAX_BYTES, MAX_SECONDS = 1_900_000, 30.0
"""For one shot. Beyond them no further frame is stored."""
_SUBJECT = "camera"


@dataclass(frozen=True)
class StoredPictures:
    by_frame: dict[int, Picture] = field(default_factory=dict)
    """The middle of the shot first."""
    is_current: bool = False
    """False once a part of the scene was approved without them."""
    blender: object = ""
    device: object = ""
    is_merged: bool = False
    thumbnails: dict[int, Picture] = field(default_factory=dict)

    def why_no_judge(self, device: str) -> str:
        """Empty if any difference from them is the scene's own."""
        if not self.by_frame:
            return "no picture was stored" + " since two branches were merged" * self.is_merged
        if not self.is_current:
            return "the stored picture is older than the last approval of a part"
        if self.blender != VERSION:
            return f"the stored picture was made by Blender {self.blender}"
        return f"the stored picture was made in another way ({self.device})" * (self.device != device)


def read_pictures(reference: PairedReference) -> Generator[Progress, None, StoredPictures]:
    if not (record := ((yield from reference.records(PICTURE)) or {}).get(_SUBJECT)):
        return StoredPictures()
    if record.facts.get("is_merged"):
        return StoredPictures(is_merged=True)
    files = {key: reference.load(record.files[key], decode_pictures) for key in sorted(record.files)}
    thumbnails = {picture.frame: picture for picture in files.pop(THUMBNAILS, ())}
    is_current = record.facts.get("properties") == _digest_of((yield from reference.records(PROPERTIES)))
    by_frame = {picture.frame: picture for pictures in files.values() for picture in pictures}
    blender, device = record.facts.get("blender"), record.facts.get("device")
    return StoredPictures(by_frame, is_current, blender, device, thumbnails=thumbnails)


def store_pictures(side: OpenScene, recording: Recording) -> Generator[Progress, None, Records | None]:
    """A part's approval leaves them alone: the rest of the scene may not be as it is approved."""
    file, runner = side.file, recording.runner
    if side.scene.scope is not None or recording.accepted:
        return None
    if not file.has_picture:
        return {}
    facts = {
        "properties": _digest_of(recording.made.get(PROPERTIES)),
        "looks": digest(sorted(obj.fingerprint for obj in side.scene.objects)),
        "blender": VERSION,
    }
    kept = recording.before.get(PICTURE, {}).get(_SUBJECT)
    is_same, scanned = kept and all(kept.facts.get(key) == facts[key] for key in facts), None
    if kept and is_same and all(map(recording.store.holds, kept.files.values())):
        if runner.job.use_cache:
            return None
        # The same frames again, or the clock would rewrite an unchanged baseline.
        scanned = kept.facts.get("scanned")
    in_full = composites_in_pixels(SceneProperties.of(recording.made.get(PROPERTIES, {})))
    file.reopen()
    try:
        if reason := why_unknown_engine(file.blender_scene):
            raise NoRenderer(reason)
        with CameraRenderer(file.blender_scene, file.scratch, runner.job.allow_scripts, in_full) as renderer:
            files, count = yield from _stored_frames(renderer, recording, scanned)
            return {_SUBJECT: Record(facts | {"device": renderer.device, "scanned": count}, files)}
    except NoRenderer as reason:
        runner.notes.append(f"No picture of the shot was stored: {reason}.")
        return {}


def _stored_frames(
    renderer: CameraRenderer, recording: Recording, scanned: object
) -> Generator[Progress, None, tuple[dict[str, str], int]]:
    """Also says how many frames got a thumbnail: as many as were `scanned` before, or as time allows."""
    frames, files = frames_to_store(renderer.scene), dict[str, str]()
    room, deadline = MAX_BYTES, time.monotonic() + MAX_SECONDS
    for index, frame in enumerate(frames):
        yield Progress(f"Rendering frame {frame}", index, len(frames))
        content = encode_pictures([renderer.picture(frame, STORED)])
        if (room := room - len(content)) >= 0:
            files[str(index)] = recording.store.store(content)
        if room < 0 or time.monotonic() > deadline:
            break
    yield Progress("Rendering thumbnails")
    frames = [] if is_still(renderer.scene) else frames_to_scan(renderer.scene)
    chosen = frames[:scanned] if isinstance(scanned, int) else while_quick(frames)
    thumbnails = [renderer.picture(frame, THUMBNAIL) for frame in chosen]
    # An animated render region gives each frame a size of its own.
    alike = [p for p in thumbnails if not p.refusal and p.pixels.shape == thumbnails[0].pixels.shape]
    if alike and len(content := encode_pictures(sorted(alike, key=lambda p: p.frame))) <= room:
        files[THUMBNAILS] = recording.store.store(content)
    return files, len(thumbnails)


def _digest_of(records: Records | None) -> str:
    return digest(json.dumps({subject: r.facts for subject, r in (records or {}).items()}, sort_keys=True))
