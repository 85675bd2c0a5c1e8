"""Runs Blender's own exporters, with options from a profile, a collection, a preset and the command line."""

import ast
import re
from collections.abc import Collection, Mapping
from configparser import ConfigParser
from pathlib import Path, PureWindowsPath

import bpy

from ...core.errors import SceneProofError
from ...core.exchange.portability import SELECTION_OPTIONS
from ...core.io.project import real_path
from ...core.scene.engine_names import companion_of
from ...core.wording import did_you_mean
from ..rna import Dynamic, dynamic
from ..scene.companions import companions_of, make_renderable, make_selectable
from ..scene.naming import objects_by_name
from .blender_paths import blender_path
from .loading import find_operator, last_line
from .lone_rig import only_a_rig_plays

_EXPORTERS = {
    "glb": "export_scene.gltf",
    "gltf": "export_scene.gltf",
    "fbx": "export_scene.fbx",
    "usd": "wm.usd_export",
    "obj": "wm.obj_export",
}
_SPARES_MESHES = "export_optimize_disable_viewport"
"""Without it, glTF's exporter deforms every mesh at each frame of each clip, only to read the bones."""
_OURS_TO_SET = {
    "rna_type",
    "filepath",
    "check_existing",
    "filter_glob",
    "will_save_settings",
    "as_background_job",
}


class Exporter:
    """Options are added in rising order of precedence."""

    def __init__(self, file_format: str) -> None:
        self._format, self._name = file_format, _EXPORTERS[file_format]
        self._operator = find_operator(self._name, f"exporter for {file_format}")
        properties = self._operator.get_rna_type().properties
        self._properties = {
            prop.identifier: prop for prop in properties if prop.identifier not in _OURS_TO_SET
        }
        self.companions: tuple[str, ...] = ()
        """What the chosen objects take along."""
        # One scene is checked, so one scene is written.
        self.options: dict[str, Dynamic] = (
            {"use_active_scene": True} if self._name == "export_scene.gltf" else {}
        )

    def set(self, values: Mapping[str, object], origin: str) -> None:
        """Values may be text as typed on a command line."""
        for key, value in values.items():
            if key not in self._properties:
                hint = did_you_mean(key, self._properties)
                raise SceneProofError(f"{origin}: the {self._format} exporter has no option '{key}'.{hint}")
            try:
                self.options[key] = _converted(value, self._properties[key])
            except (ValueError, TypeError) as error:
                raise SceneProofError(f"{origin}: {key} cannot be {value!r}; {error}") from None

    def changes(self, values: Mapping[str, str], current: Mapping[str, object]) -> dict[str, str] | None:
        """Those that differ from the `current` options and the defaults. None if this Blender lacks one."""
        changed = {}
        for key, value in values.items():
            if not (prop := self._properties.get(key)):
                return None
            default = prop.default_flag if getattr(prop, "is_enum_flag", False) else prop.default
            try:
                if _converted(value, prop) != current.get(key, default):
                    changed[key] = value
            except ValueError:
                return None
        return changed

    def use_preset(self, name: str) -> None:
        """A preset is a Python file. It is read and not run, since it may come from anyone."""
        folders = map(Path, bpy.utils.preset_paths(f"operator/{self._name}"))
        saved = {path.stem.casefold(): path for folder in folders for path in folder.glob("*.py")}
        path = Path(name) if Path(name).is_file() else saved.get(name.replace(" ", "_").casefold())
        if path is None:
            raise SceneProofError(f"there is no {self._format} preset '{name}'.{did_you_mean(name, saved)}")
        values = {}
        try:
            for statement in ast.parse(path.read_bytes()).body:
                match statement:
                    case ast.Assign(targets=[ast.Attribute(value=ast.Name(id="op"), attr=key)]):
                        values[key] = ast.literal_eval(statement.value)
        except (SyntaxError, ValueError, OSError) as error:
            raise SceneProofError(f"the preset {path} is not a list of plain values: {error}") from None
        if not values:
            raise SceneProofError(f"the preset {path} sets no option")
        # A preset outlives the version of Blender that saved it.
        known = {key: value for key, value in values.items() if key in self._properties}
        self.set(known, f"the preset {path.name}")

    def use_collection(self, name: str) -> None:
        """Export only this collection, with the settings of its own exporter if it has one."""
        self.options |= self.stored_in(find_collection(name)) | {"collection": name}

    def stored_in(self, collection: bpy.types.Collection) -> dict[str, object]:
        """The settings of its own exporter of this kind."""
        identifier = self._operator.get_rna_type().identifier
        stored = (dynamic(exporter.export_properties) for exporter in collection.exporters)
        if settings := next((item for item in stored if item and item.bl_rna.identifier == identifier), None):
            chosen = (key for key in self._properties if settings.is_property_set(key))
            return {key: getattr(settings, key) for key in chosen}
        return {}

    def for_any_collection(self) -> dict[str, object]:
        """The options with which no collection narrows the export, or moves it to its centre."""
        values = {"collection": "", "use_active_collection": False}
        return {key: value for key, value in values.items() if key in self._properties}

    def use_objects(self, names: Collection[str]) -> None:
        """Export only these, with their armatures, colliders, sockets and levels of detail."""
        chosen = {obj for name, obj in objects_by_name().items() if name in names}
        chosen |= {rig for obj in chosen if (rig := obj.find_armature())}
        chosen |= {
            child
            for obj in chosen
            if obj.type in ("EMPTY", "ARMATURE") and obj.name in names
            for child in obj.children_recursive
        }
        companions = companions_of(chosen)
        for companion in companions.values():
            make_selectable(companion)
            chosen.add(companion)
        self.companions = tuple(companions)
        if self._format == "usd":
            # Its exporter writes no more than the name of what does not render.
            for obj in (obj for obj in chosen if companion_of(obj.name)):
                make_renderable(obj)
        for obj in bpy.context.view_layer.objects:
            obj.select_set(obj in chosen)
        self.options |= {key: True for key in SELECTION_OPTIONS if key in self._properties}

    @property
    def exported_names(self) -> tuple[str, ...] | None:
        """The objects of the chosen collection; None if the whole scene is exported."""
        if (name := self.options.get("collection") or "") not in bpy.data.collections:
            return None
        members = set(bpy.data.collections[name].all_objects)
        return tuple(name for name, obj in objects_by_name().items() if obj in members)

    def write(self, path: Path) -> None:
        options = dict(self.options)
        # A collection's exporter is saved with the scene, so a stranger may have set this.
        if _leads_outside(textures := options.get("export_texture_dir", "")):
            raise SceneProofError(f"the folder for textures, '{textures}', lies outside the export's folder")
        if self._format in ("gltf", "usd"):
            _make_names_plain()
        if self._format == "glb":
            options["export_format"] = "GLB"
        elif self._format == "gltf" and options.get("export_format", "GLB") == "GLB":
            options["export_format"] = "GLTF_SEPARATE"
        if _SPARES_MESHES in self._properties and only_a_rig_plays(options):
            options.setdefault(_SPARES_MESHES, True)
        try:
            outcome = self._operator(filepath=str(path), **options)
        except (RuntimeError, TypeError, ValueError) as error:
            raise SceneProofError(f"the {self._format} exporter failed: {last_line(error, path)}") from error
        if "FINISHED" not in outcome or not path.is_file():
            raise SceneProofError(f"the {self._format} exporter wrote no file")


def find_collection(name: str | None) -> bpy.types.Collection:
    """Without a name, the scene's own."""
    collection = bpy.data.collections.get(name) if name else bpy.context.scene.collection
    if collection is None:
        hint = did_you_mean(str(name), bpy.data.collections.keys())
        raise SceneProofError(f"it has no collection named '{name}'.{hint}")
    return collection


def files_in_use() -> set[Path]:
    """Packed images count too: their file is usually the artist's original."""
    return {real_path(Path(path)) for path in bpy.utils.blend_paths(absolute=True, packed=True) if path}


def anchor_linked_images() -> None:
    """The FBX and OBJ exporters look for a library's images beside the open file."""
    for image in bpy.data.images:
        if image.library and image.filepath.startswith("//"):
            image.filepath = str(blender_path(image.filepath, image.library))


def _make_names_plain() -> None:
    """These exporters name a file after an image or a volume, and follow any path in that name."""
    for block in (*bpy.data.images, *bpy.data.volumes):
        if not (block.library or block.override_library):
            block.name = re.sub(r"[/\\]|(?<=^.):", "_", block.name)
        elif block.users and _leads_outside(block.name):
            raise SceneProofError(
                f"the name '{block.name}' would lead a file out of the export's folder. "
                "Rename it in its library."
            )


def _leads_outside(name: str) -> bool:
    path = PureWindowsPath(name)
    return bool(path.anchor) or ".." in path.parts


def _converted(value: Dynamic, prop: Dynamic) -> object:
    if prop.type == "BOOLEAN":
        if (switch := ConfigParser.BOOLEAN_STATES.get(str(value).lower())) is None:
            raise ValueError("it takes true or false")
        return switch
    if prop.type in ("INT", "FLOAT"):
        try:
            number = int(value) if prop.type == "INT" else float(value)
        except ValueError:
            raise ValueError(f"it takes a {'whole ' * (prop.type == 'INT')}number") from None
        if not prop.hard_min <= number <= prop.hard_max:
            raise ValueError(f"it runs from {prop.hard_min:g} to {prop.hard_max:g}")
        return number
    if prop.type != "ENUM":
        return str(value)
    # An enum that Python fills in lists nothing here, and the exporter checks it.
    valid = {item.identifier.upper(): item.identifier for item in prop.enum_items}
    words = [word.strip().upper() for word in (value.split(",") if isinstance(value, str) else value)]
    if (valid and not valid.keys() >= set(words)) or (len(words) != 1 and not prop.is_enum_flag):
        raise ValueError(f"it takes {', '.join(valid.values())}")
    return {valid.get(word, word) for word in words} if prop.is_enum_flag else valid.get(words[0], words[0])
