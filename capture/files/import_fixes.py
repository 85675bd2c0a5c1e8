"""Undoes the slips of Blender's importers, so that they are not blamed on the file."""

import math
import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace

import bpy

from ..rna import Dynamic, dynamic
from ..scene.object_references import lineage
from ..written.read_fbx import take_names
from .usd_layers import load_pxr

_DATA_INPUTS = ("Roughness", "Metallic", "Specular IOR Level")
_MAX_FRAME = 1_048_574
_MAX_SLIDER = 10
_WHOLE_NAME = "sceneproof_whole_name"
_KEPT_BYTES = 59
"""Of a name, before the number that tells it from its namesakes. Blender 5 keeps more."""


def cover_animation(path: Path) -> None:
    """Importers leave the frame range alone, unless a USD file states one."""
    times = [time for action in bpy.data.actions for time in action.frame_range[:]]
    if bpy.data.cache_files and (pxr := load_pxr()):
        with suppress(UnicodeEncodeError):
            stage = pxr.Usd.Stage.Open(str(path))
            if not stage.HasAuthoredTimeCodeRange():
                times += (time for layer in stage.GetUsedLayers() for time in layer.ListAllTimeSamples())
    for scene in bpy.data.scenes:
        scene.frame_start = math.floor(max(min([scene.frame_start, *times]), 0))
        scene.frame_end = math.ceil(min(max([scene.frame_end, *times]) - 1e-3, _MAX_FRAME))


@contextmanager
def keeping_node_names() -> Iterator[None]:
    """Around a glTF import, which numbers nodes of one name as it meets them.

    The pieces of instances all have their source's name, and so take those of the instancers that follow.
    """
    made: list[tuple[Dynamic, str]] = []

    class Listener:
        def gather_import_node_after_hook(
            self, _vnode: object, node: Dynamic, obj: Dynamic, *_: object
        ) -> None:
            if node and node.name:
                made.append((obj, node.name))

    # The importer asks every enabled add-on for hooks, itself too.
    importer: Dynamic = sys.modules.get("io_scene_gltf2", SimpleNamespace())
    importer.glTF2ImportUserExtension = Listener
    try:
        yield
    finally:
        del importer.glTF2ImportUserExtension
    if len({name for _, name in made}) < len(made):
        for index, (obj, _) in enumerate(made):
            obj.name = f"{_WHOLE_NAME}{index}"
        # Of namesakes, the one nearest to the root keeps the plain name.
        made.sort(key=lambda pair: len(lineage(pair[0])))
        first = {name: obj for obj, name in reversed(made)}
        for obj, name in sorted(made, key=lambda pair: first[pair[1]] != pair[0]):
            obj.name = name


def widen_sliders() -> None:
    """Importers leave a shape key's range at 0 to 1, which clamps the weights that the file has."""
    for key in (key for keys in bpy.data.shape_keys for key in keys.key_blocks):
        key.slider_min, key.slider_max = -_MAX_SLIDER, _MAX_SLIDER


def split_gltf_scenes() -> None:
    """The importer makes an empty scene of each but the default one, and excludes its objects from that."""
    main = bpy.context.scene
    empty = [scene for scene in bpy.data.scenes if scene != main and not scene.objects]
    excluded = [layer.collection for layer in main.view_layers[0].layer_collection.children if layer.exclude]
    bpy.data.batch_remove(empty)
    # Nodes of no scene, which no reader shows, come last.
    for collection in excluded[: len(empty)]:
        bpy.data.scenes.new(collection.name).collection.children.link(collection)
        main.collection.children.unlink(collection)


def mend_import(path: Path) -> None:
    if path.suffix.lower() == ".fbx":
        _mend_absolute_paths(path.parent)
        _keep_whole_names(path)
    trees = (material.node_tree for material in bpy.data.materials if material.node_tree)
    for shader in [node for tree in trees for node in tree.nodes if node.type == "BSDF_PRINCIPLED"]:
        color = _texture_on(shader.inputs["Base Color"])
        _mend_cut_out(shader, color)
        sockets = [
            node.inputs["Color"] for node in dynamic(shader).id_data.nodes if node.type == "NORMAL_MAP"
        ]
        sockets += [shader.inputs[name] for name in _DATA_INPUTS]
        # Neither format stores colour spaces, and every reader takes these inputs as data.
        for texture in filter(None, map(_texture_on, sockets)):
            if not color or texture.image != color.image:
                texture.image.colorspace_settings.is_data = True


def whole_name(action: bpy.types.Action) -> str:
    """As the importer would have named it, if names could be of any length."""
    return str(dynamic(action).get(_WHOLE_NAME, action.name))


def _keep_whole_names(path: Path) -> None:
    """The importer puts an object's name before each take's, and makes the actions in the file's order."""
    cut = defaultdict(list)
    for action in sorted(bpy.data.actions, key=lambda action: action.session_uid):
        if len(name := action.name.encode()) > _KEPT_BYTES:
            # The cut may have taken part of a character along.
            cut[name[: _KEPT_BYTES - 3]].append(action)
    takes = take_names(path) if cut else []
    for start, actions in cut.items():
        names = (f"{actions[0].name.partition('|')[0]}|{take}".encode() for take in takes)
        whole = [name for name in names if name.startswith(start) and len(name) > _KEPT_BYTES]
        for action, name in zip(actions, whole, strict=True) if len(whole) == len(actions) else ():
            dynamic(action)[_WHOLE_NAME] = name.decode()


def _mend_absolute_paths(folder: Path) -> None:
    """The importer takes a path from the root for one inside the file's folder."""
    for image in bpy.data.images:
        found = Path(image.filepath)
        if not image.packed_file and found.is_relative_to(folder) and not found.exists():
            meant = Path(folder.anchor) / found.relative_to(folder)
            if meant.is_file():
                image.source, image.filepath = "FILE", str(meant)


def _mend_cut_out(shader: Dynamic, color: Dynamic) -> None:
    """One file for both colour and transparency means its alpha channel, not its brightness."""
    alpha = _texture_on(shader.inputs["Alpha"])
    if color and alpha and alpha.image.filepath == color.image.filepath:
        shader.id_data.links.new(color.outputs["Alpha"], shader.inputs["Alpha"])


def _texture_on(socket: Dynamic) -> Dynamic:
    nodes = (link.from_node for link in socket.links)
    return next((node for node in nodes if node.type == "TEX_IMAGE" and node.image), None)
