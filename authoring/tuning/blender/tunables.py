"""The numbers that a study tunes or a performer drives. Their paths are parsed, never evaluated."""

import contextlib
import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import replace

import bpy
from bpy.types import ID, Context, Object, Scene

from ....capture.compat import animated_paths
from ....capture.rna import Dynamic, dynamic
from ....core.errors import SceneProofError
from ....core.lazy_dataclass import dataclass
from ...swimmer.parameters import FACTS
from ...swimmer.swimmer_rig import catch_up, is_live, is_swimmer
from ..parameter_space import Parameter

_KEY = r'\["((?:[^"\\]|\\.)*)"\]'
_FULL_PATH = re.compile(rf"(?:bpy\.data\.)?([a-z_]+){_KEY}\.?(.+)")
_LAST_STEP = re.compile(rf"(.*?)(?:{_KEY}|(?:^|\.)([A-Za-z]\w*))(?:\[([0-9]{{1,3}})\])?")
_SINGLE_QUOTED = re.compile(rf"""{_KEY}|\['([^'"\\]*)'\]""")
_WIDE = 1e4
"""A soft limit beyond this is Blender's way of saying that there is none."""


@dataclass(frozen=True, eq=False)
class Tunable:
    """It holds Blender's data, so use it at once."""

    block: ID
    path: str
    """Within the block, without the index."""
    owner: Dynamic
    key: str
    is_custom: bool
    index: int | None

    @property
    def whole(self) -> Dynamic:
        return self.owner[self.key] if self.is_custom else getattr(self.owner, self.key)

    @property
    def value(self) -> Dynamic:
        return self.whole if self.index is None else self.whole[self.index]

    @property
    def inner_path(self) -> str:
        return self.path + ("" if self.index is None else f"[{self.index}]")

    @property
    def full_path(self) -> str:
        name = bpy.utils.escape_identifier(self.block.name)
        return f'{collection_of(self.block)}["{name}"]{"" if self.path[0] == "[" else "."}{self.inner_path}'

    @property
    def facts(self) -> dict[str, Dynamic]:
        """Its limits and subtype, by the names that custom properties use."""
        if self.is_custom:
            return dict(self.owner.id_properties_ui(self.key).as_dict())
        rna = self.owner.bl_rna.properties[self.key]
        soft_limits = {"soft_min": rna.soft_min, "soft_max": rna.soft_max}
        return {"min": rna.hard_min, "max": rna.hard_max, "subtype": rna.subtype} | soft_limits

    @property
    def limits(self) -> tuple[float, float]:
        return self.facts.get("min", -math.inf), self.facts.get("max", math.inf)

    @property
    def is_color(self) -> bool:
        return str(self.facts.get("subtype")).startswith("COLOR")

    def set(self, value: float) -> None:
        value = round(value) if isinstance(self.value, int) else float(value)
        if value == self.value:
            return
        if self.index is not None:
            self.whole[self.index] = value
        elif self.is_custom:
            self.owner[self.key] = value
        else:
            setattr(self.owner, self.key, value)
        # Custom properties, such as the inputs of Geometry Nodes, tell nobody that they changed.
        self.block.update_tag()

    def channels(self) -> list["Tunable"]:
        """A colour's red, green and blue, each number of a vector, or the number itself."""
        if self.index is not None or isinstance(self.whole, int | float):
            return [self]
        return [replace(self, index=index) for index in range(3 if self.is_color else len(self.whole))]

    def as_parameter(self) -> Parameter:
        """With a range to start from."""
        facts, value = self.facts, self.value
        low, high = facts.get("soft_min", -math.inf), facts.get("soft_max", math.inf)
        step = 0.0
        if self.is_color:
            low, high = 0, max(value, 1)
        elif self.is_custom and is_swimmer(self.owner) and self.key in FACTS:
            low, high, step = (FACTS[self.key][fact] for fact in ("min", "max", "step"))
        elif high - low > min(_WIDE, 20 * max(abs(value), 1)) or not low <= value <= high:
            reach = abs(value) / 2 or 1
            low, high = max(value - reach, self.limits[0]), min(value + reach, self.limits[1])
        if isinstance(value, int):
            low, high, step = math.floor(low), math.ceil(high), 1
        return Parameter(self.label, float(low), float(high), float(step), float(value), path=self.full_path)

    def fitted(self, parameter: Parameter) -> Parameter:
        """With today's value and path, and a range that the property can really take."""
        self.check_free()
        parameter.check()
        minimum, maximum = self.limits
        low, high, step = max(parameter.min, minimum), min(parameter.max, maximum), parameter.step
        if not (minimum <= parameter.value <= maximum if parameter.is_locked else low < high):
            raise SceneProofError(f"'{parameter.name}' only takes values from {minimum:g} to {maximum:g}")
        if isinstance(self.value, int):
            low, high, step = math.ceil(low), math.floor(high), max(round(step), 1)
        return replace(parameter, min=float(low), max=float(high), step=float(step), path=self.full_path)

    @property
    def curve_path(self) -> str:
        """As an F-curve of `owner.id_data` spells it. A material's nodes keep their own animation."""
        if not self.is_custom:
            # A socket can be named or numbered.
            with contextlib.suppress(ValueError):
                return str(self.owner.path_from_id(self.key))
        return self.path if self.owner.id_data == self.block else self.path.partition(".")[2]

    def check_free(self) -> None:
        self.check_writable()
        holder = self.owner.id_data
        spellings = {self.curve_path, self.path if holder == self.block else self.path.partition(".")[2]}
        if hasattr(holder, "animation_data") and spellings & animated_paths(holder):
            raise SceneProofError(
                f"'{self.label}' is animated or driven, which would override every candidate"
            )

    def check_writable(self) -> None:
        if self.block.library:
            raise SceneProofError(
                f"'{self.block.name}' is linked from another file, so it cannot keep a value"
            )
        if not self.is_custom and self.owner.is_property_readonly(self.key):
            raise SceneProofError(f"{self.full_path} is read-only")
        if self.key in FACTS and is_swimmer(self.block) and not is_live(dynamic(self.block)):
            raise SceneProofError(
                f"'{self.block.name}' is baked, so it ignores its settings; click Swim Live"
            )
        if isinstance(self.owner, bpy.types.NodeSocket) and self.owner.is_linked and not self.owner.is_output:
            raise SceneProofError(f"'{self.label}' has a link plugged in, so its own value is not used")

    @property
    def label(self) -> str:
        owner = self.owner
        modifier = re.match(rf"modifiers{_KEY}", self.path) if isinstance(self.block, Object) else None
        group = modifier and getattr(self.block.path_resolve(modifier[0]), "node_group", None)
        sockets = [i for i in group.interface.items_tree if i.item_type == "SOCKET"] if group else []
        if names := [s.name for s in sockets if re.search(rf"\b{re.escape(s.identifier)}\b", self.path)]:
            name = names[0]
        elif isinstance(owner, bpy.types.NodeSocket):
            name = owner.node.label or owner.node.name if owner.is_output else owner.name
        else:
            title = self.key.replace("_", " ").title()
            own = title if self.is_custom else owner.bl_rna.properties[self.key].name
            name = own if owner == self.block else f"{getattr(owner, 'name', '')} {own}".strip()
        is_quaternion = "QUATERNION" in str(self.facts.get("subtype"))
        letters = "RGBA" if self.is_color else "WXYZ" if is_quaternion else "XYZW"
        channel = "" if self.index is None else f" {letters[self.index] if self.index < 4 else self.index}"
        return f"{self.block.name}: {name}{channel}"


def resolve(full_path: str) -> Tunable:
    """As Copy Full Data Path writes it, with or without "bpy.data."."""
    text = _SINGLE_QUOTED.sub(lambda key: key[0] if key[2] is None else f'["{key[2]}"]', full_path.strip())
    if not (parts := _FULL_PATH.fullmatch(text)) or parts[1] not in _collections():
        raise SceneProofError(f"'{full_path}' is not a data path such as objects[\"Cube\"].location[2]")
    name = bpy.utils.unescape_identifier(parts[2])
    if (block := getattr(bpy.data, parts[1]).get(name)) is None:
        raise SceneProofError(f"there is no '{name}' among the file's {parts[1].replace('_', ' ')}")
    return resolve_in(block, parts[3])


def resolve_in(block: ID, path: str) -> Tunable:
    try:
        if not (parts := _LAST_STEP.fullmatch(path)):
            raise ValueError(path)
        owner = block.path_resolve(parts[1]) if parts[1] else block
        key, index = parts[3] or bpy.utils.unescape_identifier(parts[2]), parts[4] and int(parts[4])
        if parts[3] and key not in owner.bl_rna.properties:
            raise KeyError(key)
        bare = path if parts[4] is None else path[: parts.start(4) - 1]
        tunable = Tunable(block, bare, owner, key, not parts[3], None if parts[4] is None else int(index))
        value = tunable.value
    except (ValueError, KeyError, AttributeError, IndexError, TypeError):
        raise SceneProofError(f"'{block.name}' has no property {path}") from None
    is_row = hasattr(value, "__len__") and not isinstance(value, str) and not hasattr(value, "keys")
    if type(value[0] if is_row and len(value) else value) not in (int, float):
        raise SceneProofError(f"{path} of '{block.name}' is not a number or a colour")
    return tunable


def collection_of(block: ID) -> str:
    return next(name for name, kind in _collections().items() if isinstance(block, kind))


def set_values(scene: Scene, parameters: Iterable[Parameter], values: Mapping[str, float]) -> None:
    for parameter in parameters:
        resolve(parameter.path).set(values[parameter.name])
    catch_up(scene)


def _collections() -> dict[str, type]:
    collections = (p for p in dynamic(bpy.types.BlendData).bl_rna.properties if p.type == "COLLECTION")
    return {p.identifier: getattr(bpy.types, p.fixed_type.identifier) for p in collections}


def resolve_button(shown: Dynamic, key: str, index: int) -> Tunable:
    """A property of any struct. The nodes of a material, a light or a world are reached through it."""
    holder = shown.id_data
    try:
        path = "" if shown == holder else shown.path_from_id()
    except ValueError:
        raise SceneProofError("this property cannot be tuned") from None
    is_custom = key not in shown.bl_rna.properties
    path += f'["{bpy.utils.escape_identifier(key)}"]' if is_custom else f".{key}" if path else key
    if holder.is_embedded_data:
        kinds = bpy.data.materials, bpy.data.lights, bpy.data.worlds, bpy.data.textures, bpy.data.scenes
        owners = (block for kind in kinds for block in dynamic(kind))
        if not (owner := next((b for b in owners if getattr(b, "node_tree", None) == holder), None)):
            raise SceneProofError("this property cannot be tuned")
        holder, path = owner, f"node_tree.{path}"
    tunable = resolve_in(holder, path)
    is_one_of_several = index >= 0 and tunable.channels() != [tunable] and not tunable.is_color
    return replace(tunable, index=index) if is_one_of_several else tunable


def clicked(context: Context) -> Tunable | None:
    """The property under the mouse, if it is a number or a colour."""
    # Only the index is taken from `property`: in Blender 4 its path lacks the way to the struct.
    shown, rna, place = (getattr(context, key, None) for key in ("button_pointer", "button_prop", "property"))
    if shown is None or rna is None or not place or shown.id_data is None:
        return None
    of_interface = bpy.types.Screen, bpy.types.WindowManager, bpy.types.WorkSpace, bpy.types.Brush
    if isinstance(shown.id_data, of_interface) or shown.bl_rna.identifier == "StudyRow":
        return None
    try:
        return resolve_button(shown, rna.identifier, place[2])
    except SceneProofError:
        return None
