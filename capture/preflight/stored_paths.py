"""Every path that the open file reads from, found by asking RNA which properties are paths."""

import functools
import math
import re
from collections.abc import Iterable, Iterator
from pathlib import Path

import bpy

from ...core.lazy_dataclass import dataclass
from ...core.preflight.file_use import IMAGE, IMAGE_STRIP
from .. import compat
from ..files.blender_paths import blender_path, files_of, is_file, sequence_files
from ..files.dependencies import import_sockets
from ..rna import Dynamic, data_blocks, dynamic
from ..scene.switches import is_animated, live_nodes_of, may_be_on, values_at
from .usage import Usage

_NOT_READ = ("icon_filepath", "filepath_raw", "base_path")
_IS_IDLE = {
    "mode": "INTERNAL", "custom_mode": "INTERNAL", "is_external": False,
    "source": "GENERATED", "is_missing": True, "type": "OUTPUT_FILE",
}  # fmt: skip
"""With any of these values, a struct leaves its path alone."""
_KINDS = {
    "VectorFont": "font",
    "MovieClip": "movie clip",
    "MeshCacheModifier": "mesh cache",
    "ShaderNodeTexIES": "IES profile",
    "NodeSocketStringFilePath": "imported file",
}
_NUMBER = re.compile(r"\d+(?=\D*$)")


@dataclass(frozen=True)
class StoredPath:
    kind: str
    holder: str
    block: bpy.types.ID
    """The data-block that it is in."""
    text: str
    files: tuple[Path, ...]
    """Empty where none is found, and their names cannot be known."""


def stored_paths(usage: Usage) -> Iterator[StoredPath]:
    """Sequences count with the frames that show them."""
    plays_images = any(image.source == "SEQUENCE" for image in bpy.data.images)
    for block in (block for block in data_blocks() if block.users):
        for struct, holder in _structs_in(block, usage):
            for name in _path_properties(struct.__class__):
                if (text := getattr(struct, name)) not in ("", "<builtin>") and _is_read(struct):
                    files = _files(struct, blender_path(text, block.library), usage)
                    yield StoredPath(_kind(struct), _label(holder), block, text, files)
            image: Dynamic = plays_images and getattr(struct, "image", getattr(struct, "default_value", None))
            if isinstance(image, bpy.types.Image) and image.source == "SEQUENCE":
                yield from _played_sequence(struct, image, block, usage)
    for socket in import_sockets():
        for text, block in _constants_into(socket) if socket.is_linked else ():
            path = blender_path(text, socket.id_data.library)
            yield from [StoredPath(_kind(socket), _label(socket.node), block, text, (path,))] * bool(text)
    for scene, strips in usage.strips.items():
        for strip in (strip for strip in strips if strip.type == "IMAGE"):
            folder, frames = blender_path(strip.directory, scene.library), compat.rendered_frames(scene)
            shown = filter(None, (strip.strip_elem_from_frame(f) for f in frames if _is_on(strip, f)))
            files = tuple(dict.fromkeys(folder / element.filename for element in shown))
            text = strip.directory + strip.elements[0].filename
            yield from [StoredPath(IMAGE_STRIP, _label(strip), scene, text, files)] * bool(files)


def _structs_in(block: Dynamic, usage: Usage) -> Iterator[tuple[Dynamic, Dynamic]]:
    """Each with the struct that an artist would call its holder."""
    if isinstance(block, bpy.types.Text) or (
        isinstance(block, bpy.types.Scene) and block not in usage.scenes
    ):
        return
    parts = [block, *getattr(block, "modifiers", ()), *usage.strips.get(block, ())]
    yield from ((part, part) for part in parts)
    if isinstance(block, bpy.types.CacheFile):
        yield from ((layer, block) for layer in block.layers if not layer.hide_layer)
    tree: Dynamic = block if isinstance(block, bpy.types.NodeTree) else getattr(block, "node_tree", None)
    if isinstance(block, bpy.types.Scene) and tree not in usage.compositors:
        return
    for node in live_nodes_of(tree) if tree else ():
        yield node, node
        if tree.type == "GEOMETRY":
            yield from ((socket, node) for socket in node.inputs if not socket.is_linked)


def _constants_into(socket: Dynamic) -> Iterator[tuple[str, Dynamic]]:
    """The text of a String node or of a modifier's input that is wired to it, and the block that has it."""
    link, tree = socket.links[0], socket.id_data
    source = link.from_node
    if source.type == "REROUTE" and source.inputs[0].is_linked:
        yield from _constants_into(source.inputs[0])
    elif source.bl_idname == "FunctionNodeInputString":
        yield source.string, tree
    elif source.type == "GROUP_INPUT":
        for obj in bpy.data.objects:
            for modifier in (m for m in dynamic(obj).modifiers if m.type == "NODES" and m.node_group == tree):
                if may_be_on(modifier, "show_render"):
                    yield str(compat.node_modifier_inputs(modifier).get(link.from_socket.name, "")), obj


def _played_sequence(struct: Dynamic, image: Dynamic, block: Dynamic, usage: Usage) -> Iterator[StoredPath]:
    path, user = blender_path(image.filepath, image.library), getattr(struct, "image_user", struct)
    numbers: Iterable[int] | None = None
    if isinstance(struct, bpy.types.NodeSocket):
        if (frame := dynamic(struct.node).inputs.get("Frame")) and not (
            frame.is_linked or is_animated(frame, "default_value")
        ):
            numbers = [frame.default_value]
    elif not (hasattr(user, "frame_duration") and _is_read(struct)):
        return
    elif offsets := values_at(user, "frame_offset", frames := usage.frames_showing(block)):
        steps = (_image_step(user, frame) for frame in frames)
        pairs = [(step, step + round(offset)) for step, offset in zip(steps, offsets, strict=True)]
        # Before its start it shows the frame before its first, unless keys bring it in only then.
        is_seen = usage.is_always_in_view(block)
        numbers = [n for step, n in pairs if step or is_seen or is_file(_numbered(path, [n])[0])]
    files = _numbered(path, _numbers_beside(path) if numbers is None else numbers)
    yield StoredPath(IMAGE, _label(image), block, image.filepath, files)


def _numbers_beside(path: Path) -> range:
    """All that a sequence seems to have, with its gaps."""
    numbers = sorted({_number_of(file) for file in sequence_files(path)}) or [_number_of(path)]
    return range(numbers[0], numbers[-1] + 1, math.gcd(*(n - numbers[0] for n in numbers)) or 1)


@functools.cache
def _path_properties(kind: Dynamic) -> tuple[str, ...]:
    return tuple(
        prop.identifier
        for prop in kind.bl_rna.properties
        if prop.type == "STRING" and prop.subtype == "FILE_PATH" and prop.identifier not in _NOT_READ
        # An add-on's, which may be gone by the next call, and which no render reads.
        if not prop.is_runtime
    )


def _is_read(struct: Dynamic) -> bool:
    if isinstance(struct, bpy.types.Image):
        # A sequence counts where it is played.
        return struct.source in ("FILE", "TILED", "MOVIE") and not struct.packed_files
    if isinstance(struct, bpy.types.Library):
        return not struct.packed_file
    is_idle = any(getattr(struct, name, None) == value for name, value in _IS_IDLE.items())
    is_idle |= isinstance(struct, bpy.types.Modifier) and not may_be_on(struct, "show_render")
    is_plain_camera = isinstance(struct, bpy.types.Camera) and struct.type != "CUSTOM"
    return not (is_idle or is_plain_camera or getattr(struct, "packed_file", None))


def _kind(struct: Dynamic) -> str:
    rna = struct.bl_rna
    return _KINDS.get(rna.identifier, rna.name.removesuffix(" Modifier").lower())


def _label(struct: Dynamic) -> str:
    families = {bpy.types.Node: "node", bpy.types.Modifier: "modifier"}
    family = next((word for base, word in families.items() if isinstance(struct, base)), _kind(struct))
    return f"the {family} '{struct.name}'"


def _files(struct: Dynamic, path: Path, usage: Usage) -> tuple[Path, ...]:
    if isinstance(struct, bpy.types.Image):
        return tuple(files_of(struct))
    is_sequence = getattr(struct, "is_sequence", False) or getattr(struct, "source", "") == "SEQUENCE"
    frames = usage.frames_showing(struct) if is_sequence else []
    if isinstance(struct, bpy.types.Volume) and struct.is_sequence:
        return _numbered(path, (_volume_frame(struct, frame) for frame in frames))
    if isinstance(struct, bpy.types.CacheFile) and struct.is_sequence:
        return _numbered(path, [round(struct.frame)] if struct.override_frame else frames)
    if isinstance(struct, bpy.types.MovieClip) and struct.source == "SEQUENCE":
        # Blender counts its length up to the first gap, so the frames after a gap tell that there is one.
        numbers = [*(_number_of(file) for file in sequence_files(path)), _number_of(path)]
        first = _number_of(path) - struct.frame_start + struct.frame_offset
        return _numbered(path, (first + f for f in frames if min(numbers) <= first + f <= max(numbers))) or (
            path,
        )
    return (path,)


def _image_step(user: Dynamic, frame: int) -> int:
    step, length = frame - user.frame_start + 1, max(user.frame_duration, 1)
    return int((step - 1) % length + 1 if user.use_cyclic else min(max(step, 0), length))


def _volume_frame(volume: Dynamic, frame: int) -> int | None:
    step, length = frame - volume.frame_start, volume.frame_duration
    if not length or (volume.sequence_mode == "CLIP" and not 0 <= step < length):
        return None
    if volume.sequence_mode == "PING_PONG" and length > 1:
        step = length - 1 - abs(step % (2 * length - 2) - (length - 1))
    step = step % length if volume.sequence_mode == "REPEAT" else min(max(step, 0), length - 1)
    return int(step + 1 + volume.frame_offset)


def _is_on(strip: Dynamic, frame: int) -> bool:
    return bool(strip.frame_final_start <= frame < strip.frame_final_end)


def _number_of(path: Path) -> int:
    return int(found[0]) if (found := _NUMBER.search(path.stem)) else 0


def _numbered(path: Path, numbers: Iterable[int | None]) -> tuple[Path, ...]:
    wanted = sorted({number for number in numbers if number is not None})
    if not (digits := _NUMBER.search(path.stem)):
        return (path,)
    head, tail, width = path.stem[: digits.start()], path.stem[digits.end() :], len(digits[0])
    return tuple(path.with_stem(f"{head}{number:0{width}}{tail}") for number in wanted)
