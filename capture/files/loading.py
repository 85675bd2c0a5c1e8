"""Opens any supported file in this process. Only the worker does so, and it never saves."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import bpy

from ...core.errors import SceneProofError
from ...core.io.scene_files import blend_version, check_readable, too_new, why_unopened
from ...core.io.text_formats import statements
from ...core.wording import did_you_mean, listed
from ..picture.shown_scenes import edits_or_composites
from ..rna import Dynamic, data_blocks, dynamic
from .image_limit import check_image_sizes
from .import_fixes import cover_animation, mend_import, split_gltf_scenes
from .linked_libraries import check_libraries
from .usd_layers import check_layers

_IMPORTERS: dict[str, tuple[str, dict[str, object]]] = {
    ".glb": ("import_scene.gltf", {"disable_bone_shape": True}),
    ".gltf": ("import_scene.gltf", {"disable_bone_shape": True}),
    ".fbx": ("import_scene.fbx", {"anim_offset": 0}),
    ".obj": ("wm.obj_import", {}),
    ".stl": ("wm.stl_import", {}),
    ".ply": ("wm.ply_import", {}),
    **{suffix: ("wm.usd_import", {}) for suffix in (".usd", ".usda", ".usdc", ".usdz")},
}
_HELPERS = ("EMPTY", "CAMERA", "LIGHT", "LIGHT_PROBE", "ARMATURE", "LATTICE", "SPEAKER")
# These importers shrug at garbage and report success.
_LENIENT = {".obj", ".stl", ".ply"}
_listeners: list[Callable[[Path], None]] = []


def open_file(path: Path, allow_scripts: bool = False) -> None:
    suffix = path.suffix.lower()
    check_readable(path)
    # Or a frame of a shot's pre-roll would become 0 wherever it is copied.
    bpy.context.preferences.edit.use_negative_frames = True
    if suffix == ".blend":
        _check_blend(path)
        bpy.context.preferences.filepaths.use_scripts_auto_execute = allow_scripts
        open_blend(path, allow_scripts)
    else:
        try:
            _import(path, suffix)
        except RuntimeError as error:
            raise _unreadable(path, error) from error
    _mend_names()
    check_libraries()
    check_image_sizes()
    _leave_edit_mode()
    for listener in _listeners:
        listener(path)


def open_blend(path: Path, allow_scripts: bool, load_ui: bool = False) -> None:
    if load_ui or bpy.data.filepath == str(path):
        # Or a failure would leave its older self open, and pass for success.
        close_file()
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=load_ui, use_scripts=allow_scripts)
    except RuntimeError as error:
        # Blender raises for any error that it reports, also for one that leaves the file open.
        if not bpy.data.filepath or not path.samefile(bpy.data.filepath):
            raise _unreadable(path, error) from error


@contextmanager
def after_opening(listener: Callable[[Path], None]) -> Iterator[None]:
    _listeners.append(listener)
    try:
        yield
    finally:
        _listeners.remove(listener)


def check_content(path: Path) -> None:
    """Of a file that is judged in its own right. An export that holds nothing is a finding instead."""
    if path.suffix.lower() != ".blend" and not any(map(_is_something, bpy.data.objects)):
        raise SceneProofError("Blender imports nothing from it that could be judged")


def _is_something(obj: bpy.types.Object) -> bool:
    points = getattr(obj.data, "vertices", getattr(obj.data, "points", obj.data))
    return bool(points or obj.animation_data or obj.modifiers)


def close_file() -> None:
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True, load_ui=False)


def close_caches() -> None:
    """An imported animation keeps its USD or Alembic file open, and Windows cannot remove that."""
    if bpy.data.cache_files:
        # Removing only the caches leaves the readers of constraints open.
        close_file()


def active_scene_name() -> str:
    return str(bpy.context.scene.name)


def scene_names() -> list[str]:
    return [scene.name for scene in bpy.data.scenes]


def has_content(name: str) -> bool:
    """A linked scene is its library's to answer for, unless it is the one on screen."""
    scene = bpy.data.scenes[name]
    objects = _objects_with_sets(scene)
    is_edit = edits_or_composites(scene)
    if scene == bpy.context.scene and (objects or is_edit):
        return True
    is_shot = scene.camera or any(obj.type == "LIGHT" for obj in objects)
    has_surfaces = any(obj.type not in _HELPERS or obj.is_instancer for obj in objects)
    return not scene.library and (has_surfaces or is_edit or bool(is_shot and scene.world))


def object_names(name: str) -> set[str]:
    return {alias for obj in _objects_with_sets(bpy.data.scenes[name]) for alias in (obj.name, obj.name_full)}


def _objects_with_sets(scene: bpy.types.Scene | None) -> list[bpy.types.Object]:
    return [*scene.objects, *_objects_with_sets(scene.background_set)] if scene else []


def saved_baseline_folder(name: str) -> str:
    """The sidebar's setting. Blender 5 hides it from scripts until its property is defined."""
    if is_undefined := not hasattr(bpy.types.Scene, "sceneproof_baseline"):
        dynamic(bpy.types.Scene).sceneproof_baseline = dynamic(bpy.props).StringProperty()
    try:
        return str(dynamic(bpy.data.scenes[name]).sceneproof_baseline)
    finally:
        if is_undefined:
            del dynamic(bpy.types.Scene).sceneproof_baseline


def show_scene(name: str) -> bpy.types.Scene:
    if name not in bpy.data.scenes:
        names = scene_names()
        hint = did_you_mean(name, names) or f" It has {listed(names, 8)}."
        raise SceneProofError(f"it has no scene named '{name}'.{hint}")
    scene, window = bpy.data.scenes[name], bpy.context.window
    if scene != window.scene:
        # The switch would evaluate it and leave `matrix_world`, which exporters read, as it was.
        scene.view_layers.get(window.view_layer.name, scene.view_layers[0]).update()
    window.scene = scene
    # A baseline holds whole frames, and the playhead may have been left between two.
    if scene.frame_subframe:
        scene.frame_set(scene.frame_current)
    return scene


def find_operator(name: str, purpose: str) -> Dynamic:
    group, _, verb = name.partition(".")
    operator = getattr(getattr(bpy.ops, group), verb)
    try:
        operator.get_rna_type()
    except KeyError:
        raise SceneProofError(f"this build of Blender has no {purpose}") from None
    return operator


def _check_blend(path: Path) -> None:
    """Blender opens some files of the next major version, but silently drops what it does not know."""
    if (saved := blend_version(path)) and saved[0] > bpy.app.version[0]:
        raise SceneProofError(too_new(saved, bpy.app.version))


def _unreadable(path: Path, error: RuntimeError) -> SceneProofError:
    suffix = path.suffix.lower()
    if suffix == ".blend" and (fault := why_unopened(path, bpy.app.version)):
        return SceneProofError(fault)
    if "draco" in last_line(error, path).lower() and "OSError" in str(error):
        return SceneProofError("it is compressed with Draco, and this build of Blender lacks the decoder")
    # That importer only points to the console.
    cause = "it is truncated, or not valid USD" if suffix.startswith(".usd") else last_line(error, path)
    return SceneProofError(f"Blender cannot read it: {cause}")


def _import(path: Path, suffix: str) -> None:
    if suffix == ".usdz" and path.suffix != suffix:
        # The USD of Blender 4 knows a package only by its extension in lower case.
        with tempfile.TemporaryDirectory() as folder:
            _import(shutil.copyfile(path, Path(folder, path.stem + suffix)), suffix)
        return
    close_file()
    name, options = _IMPORTERS[suffix]
    operator = find_operator(name, f"importer for {suffix} files")
    known = operator.get_rna_type().properties
    outcome = operator(filepath=str(path), **{key: value for key, value in options.items() if key in known})
    _mend_names()
    has_geometry = any(mesh.vertices for mesh in bpy.data.meshes) or bpy.data.curves
    if suffix == ".obj" and not any(mesh.polygons for mesh in bpy.data.meshes) and any(statements(path, "f")):
        raise SceneProofError("none of its faces can be read: they name vertices that it does not have")
    if "FINISHED" not in outcome or (suffix in _LENIENT and not has_geometry):
        raise SceneProofError(f"Blender finds no geometry in it; it is corrupt or not a {suffix} file")
    if suffix in (".fbx", ".obj"):
        mend_import(path)
    elif suffix in (".usd", ".usda", ".usdc"):
        check_layers(path)
    elif suffix in (".glb", ".gltf"):
        split_gltf_scenes()
    cover_animation(path)


def _mend_names() -> None:
    """Old files and other programs' exports have names in Windows' encoding, which Python cannot read."""
    for block in data_blocks():
        try:
            _ = block.name
        except UnicodeDecodeError as error:
            if block.library:
                raise
            block.name = error.object.decode("cp1252", errors="replace")
        try:
            _ = getattr(block, "filepath", "")
        except UnicodeDecodeError as error:
            # Only on Windows, where Blender cannot open such a path either. So it must stay missing.
            dynamic(block).filepath = error.object.decode(errors="replace")


def _leave_edit_mode() -> None:
    active = bpy.context.view_layer.objects.active
    if active and active.mode != "OBJECT" and dynamic(bpy.ops.object.mode_set).poll():
        bpy.ops.object.mode_set(mode="OBJECT")


def last_line(error: Exception, path: Path) -> str:
    lines = [line for line in str(error).splitlines() if line.strip() and not line.startswith("Location:")]
    return (lines[-1] if lines else "unknown error").removeprefix("Error: ").replace(str(path), path.name)
