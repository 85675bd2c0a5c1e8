"""Settings that change what is delivered, and no single picture."""

from collections import defaultdict
from collections.abc import Callable, Iterator

from ...core.baseline.layout import Comparison
from ...core.findings import Finding, Severity
from ...core.lazy_dataclass import dataclass
from ...core.picture.compositor_nodes import DENOISE, live_node_types
from ...core.properties.ledger import PropertyChange, blamed_on, spans_for
from ...core.properties.renames import likeness_of
from ...core.properties.scene_properties import (
    ANIMATED,
    BLOCK,
    NAME,
    ROOT,
    SILENCED,
    TYPE,
    Plain,
    SceneProperties,
    Struct,
)
from ...core.wording import listed
from ..registry import check

_RANGE, _RATE, _UNITS, _FILM = "frame range", "frame rate", "unit scale", "film"
_SIZE, _FORMAT, _PASSES = "resolution", "output format", "passes"
_NOISE, _SOUND = "noise", "soundtrack"
_TOPICS = {
    "Scene": dict.fromkeys(("frame_start", "frame_end", "frame_step"), _RANGE) | {"audio_volume": _SOUND},
    "SceneStrip": {"volume": _SOUND},
    "UnitSettings": {"scale_length": _UNITS},
    "RenderSettings": {
        **dict.fromkeys(("fps", "fps_base"), _RATE),
        **dict.fromkeys(("resolution_x", "resolution_y", "resolution_percentage"), _SIZE),
        **dict.fromkeys(("pixel_aspect_x", "pixel_aspect_y"), _SIZE),
        **dict.fromkeys(("use_multiview", "views_format"), _FORMAT),
        "use_single_layer": _PASSES,
        "film_transparent": _FILM,
    },
}
_FORMATS_USING = {
    "quality": ("JPEG", "JPEG2000", "WEBP", "AVIF"),
    "exr_codec": ("OPEN_EXR", "OPEN_EXR_MULTILAYER"),
    "compression": (),
    "tiff_codec": (),
}
"""Lossless packing changes nothing."""
_FILE_OUTPUT, _SOUND_STRIP = "CompositorNodeOutputFile", "SoundStrip"
_COMPOSITING = (("use_nodes",), ("render", "use_compositing"), ("compositing_node_group",))
_SAME_SHAPE = 0.01
_SAMPLES = {"CYCLES": ("cycles", "samples"), "BLENDER_EEVEE": ("eevee", "taa_render_samples")}
_DRAFT_SAMPLES, _DRAFT_SHARE, _CLEAN_SAMPLES = 16, 1 / 8, 256


@dataclass(frozen=True)
class DeliveryChanges(Comparison):
    by_topic: dict[str, list[PropertyChange]]

    @staticmethod
    def among(changes: list[PropertyChange]) -> "DeliveryChanges":
        by_topic = defaultdict(list)
        for change in changes:
            if topic := _topic_of(change):
                by_topic[topic].append(change)
        return DeliveryChanges(dict(by_topic))

    def without_what_may_show(self) -> "DeliveryChanges":
        """The picture is the first to judge its shape, its colours, and a switched layer or compositor."""
        kept = {
            topic: changes for topic, changes in self.by_topic.items() if not any(map(_may_show, changes))
        }
        return DeliveryChanges(kept)


@check("scene.delivery", severity=Severity.WARNING)
def find_delivery_changes(delivery: DeliveryChanges) -> Iterator[Finding]:
    """The frame range, frame rate, unit scale, film, passes, resolution, output format or soundtrack changed.

    These change what is delivered, and no single picture. Passes include AOVs, light groups, File Output
    nodes and the view layers that render. A draft's few samples count too, and so does a denoiser that was
    needed and is off. Output paths, other samples, seeds and numbers that give the same size or rate do not.
    """
    for topic, changes in delivery.by_topic.items():
        if topic in _IN_WORDS:
            before, now = (_IN_WORDS[topic](side) for side in changes[0].sides)
            message = f"The {topic} is {now} instead of {before}." if before != now else ""
        elif topic == _NOISE:
            message = "The render is set up like a draft, with far more noise than was approved."
        elif topic == _SOUND:
            is_same = _soundtrack(changes[0].sides[0]) == _soundtrack(changes[0].sides[1])
            message = "" if is_same else "The soundtrack is not the approved one."
        else:
            labels = listed(list(dict.fromkeys(change.difference.label for change in changes)))
            what = "has other passes or layers" if topic == _PASSES else "is written in another format"
            message = f"The render {what}: {labels}."
        if message:
            finding = Finding(
                None, message, topic=topic, if_meant="If the change is meant, approve the scene."
            )
            yield blamed_on(finding, changes, spans=spans_for(changes))


def _topic_of(change: PropertyChange) -> str | None:
    edit, fields = change.edits[0], change.fields
    structs = [s for s in (*edit.owners, edit.approved, edit.now) if isinstance(s, dict)]
    if any(struct.get(TYPE) == _FILE_OUTPUT for struct in structs):
        return _FORMAT if "format" in fields else _PASSES
    if (
        change.kind in ("sounds", "speakers")
        or _is_sound(change)
        or any(map(_sounds_in, (edit.approved, edit.now)))
    ):
        return _SOUND
    if edit.block != ROOT:
        return None
    if fields in _COMPOSITING and any(_FILE_OUTPUT in live_node_types(side) for side in change.sides):
        return _PASSES
    if fields[0] == "view_layers":
        return _PASSES if _changes_passes(change) else None
    if fields[:2] in (("render", "image_settings"), ("render", "ffmpeg")):
        settings = _settings(change.sides[1], "render", "image_settings")
        formats = ("FFMPEG",) if fields[1] == "ffmpeg" else _FORMATS_USING.get(fields[-1])
        # Blender fills these in when the override is switched on.
        modes = {_settings(side, "render", "image_settings").get("color_management") for side in change.sides}
        is_idle = len(fields) > 3 and "settings" in fields[2] and modes != {"OVERRIDE"}
        return _FORMAT if not is_idle and (formats is None or settings["file_format"] in formats) else None
    return _NOISE if _adds_noise(change) else _TOPICS.get(change.struct_type, {}).get(fields[-1])


def _is_sound(change: PropertyChange) -> bool:
    return any(struct[TYPE] == _SOUND_STRIP for struct in change.edits[0].owners)


def _sounds_in(strip: Plain) -> list[Struct]:
    """Itself, or those of a meta strip."""
    if not (isinstance(strip, dict) and TYPE in strip):
        return []
    inner = (each for item in _strips_of(strip) for each in _sounds_in(item))
    return [strip] if strip[TYPE] == _SOUND_STRIP else list(inner)


def _strips_of(struct: Struct) -> list[Struct]:
    """Blender 4.4 renamed them."""
    return struct.get("strips") or struct.get("sequences") or []


def _soundtrack(side: SceneProperties) -> list[str]:
    """Equal for two that sound alike, whatever the names, the channels and what is muted."""
    scene = side.blocks[ROOT]
    editor = scene.get("sequence_editor", {})
    speakers = (block for block in side.blocks.values() if block[TYPE] == "Speaker")
    heard = [
        likeness_of([source | {"channel": 0}, side.blocks[source["sound"][BLOCK]]])
        for source in (*_sounds_in(editor), *speakers)
        if source.get("sound") and not any(map(source.get, ("mute", "muted", SILENCED)))
    ]
    levels = [s.get("volume") for s in _strips_of(editor) if s[TYPE] == "SceneStrip" and "volume" in s]
    has_sound = any(block[TYPE] == "Sound" for block in side.blocks.values())
    levels += [scene["audio_volume"]] if "audio_volume" in scene else []
    return sorted(heard) + [repr(level) for level in levels] * has_sound


def _adds_noise(change: PropertyChange) -> bool:
    """The picture cannot tell, because it is rendered with samples of its own."""
    edit, now = change.edits[0], change.sides[1]
    engine = _settings(now, "render")["engine"]
    if change.fields == _SAMPLES.get(engine):
        return bool(edit.now < _DRAFT_SAMPLES and edit.now <= _DRAFT_SHARE * edit.approved)
    is_raw = engine == "CYCLES" and change.fields == ("cycles", "use_denoising") and not edit.now
    return (
        is_raw
        and _settings(now, "cycles")["samples"] < _CLEAN_SAMPLES
        and DENOISE not in live_node_types(now)
    )


def _may_show(change: PropertyChange) -> bool:
    if _topic_of(change) == _SOUND:
        values = (change.edits[0].approved, change.edits[0].now)
        return any(isinstance(value, dict) and value.get(TYPE) == "MetaStrip" for value in values)
    if _topic_of(change) == _SIZE:
        before, now = map(_shape, change.sides)
        return abs(now / before - 1) > _SAME_SHAPE
    if change.fields[:2] == ("render", "image_settings"):
        is_graded = change.fields[2] in ("color_management", "view_settings", "display_settings")
        return is_graded or "BW" in (change.edits[0].approved, change.edits[0].now)
    return change.fields in (("view_layers", "use"), *_COMPOSITING)


def _shape(side: SceneProperties) -> float:
    render = _settings(side, "render")
    width, height = (render[f"resolution_{axis}"] * render[f"pixel_aspect_{axis}"] for axis in "xy")
    return float(width / height)


def _changes_passes(change: PropertyChange) -> bool:
    name, fields = change.edits[0].steps[0].key, change.fields
    layers = (
        side.in_full(layer)
        for side in change.sides
        for layer in side.blocks[ROOT]["view_layers"]
        if layer[NAME] == name
    )
    is_pass = (
        fields[-1].startswith(("use_pass_", "pass_crypto", "pass_debug"))
        or fields[-1] == "denoising_store_passes"
    )
    is_listed = len(fields) == 1 or fields[1] in ("use", "aovs", "lightgroups")
    return (is_pass or is_listed) and any(layer["use"] for layer in layers)


def _settings(side: SceneProperties, *fields: str) -> Struct:
    struct = side.in_full(side.blocks[ROOT])
    for field in fields:
        struct = side.in_full(struct[field])
    return {name: 1 if value == ANIMATED else value for name, value in struct.items()}


def _range(side: SceneProperties) -> str:
    scene = _settings(side)
    steps = f" in steps of {scene['frame_step']}" if scene["frame_step"] != 1 else ""
    return f"{scene['frame_start']} to {scene['frame_end']}{steps}"


def _rate(side: SceneProperties) -> str:
    render = _settings(side, "render")
    return f"{render['fps'] / render['fps_base']:.5g} fps"


def _size(side: SceneProperties) -> str:
    render = _settings(side, "render")
    width, height = (render[f"resolution_{axis}"] * render["resolution_percentage"] // 100 for axis in "xy")
    aspect = render["pixel_aspect_x"] / render["pixel_aspect_y"]
    return f"{width} x {height}" + (f" with a pixel aspect of {aspect:.4g}" if aspect != 1 else "")


_IN_WORDS: dict[str, Callable[[SceneProperties], str]] = {
    _RANGE: _range,
    _RATE: _rate,
    _SIZE: _size,
    _UNITS: lambda side: f"{_settings(side, 'unit_settings')['scale_length']:.6g}",
    _FILM: lambda side: "transparent" if _settings(side, "render")["film_transparent"] else "opaque",
}
