"""Names that break a studio's convention, or an engine's."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ...core.errors import SceneProofError
from ...core.findings import Finding, Severity
from ...core.lazy_dataclass import dataclass
from ...core.scene.rendered_scene import Detail, Scene
from ...core.settings import setting
from ...core.wording import count, listed
from ..registry import NotApplicable, check
from .locations import in_scope, material_users, users
from .used_images import used_images

_DEFAULT_NAME = re.compile(
    r"(Cube|Plane|Circle|Sphere|Icosphere|Cylinder|Cone|Torus|Grid|Suzanne|Text|Mball|B[eé]zierC(urve|ircle)"
    r"|Nurbs(Curve|Circle|Path)|Material)(\.\d{3,})?"
)


@dataclass(frozen=True)
class PatternSettings:
    objects: str = setting(
        "", "A regular expression that the whole name of each object that renders must match"
    )
    meshes: str = setting("", "The same for mesh data")
    armatures: str = setting("", "The same for armature objects")
    bones: str = setting("", "The same for deforming bones")
    materials: str = setting("", "The same for materials in use")
    images: str = setting("", "The same for the file names of images in use")


@dataclass(frozen=True)
class ClashSettings:
    replaced: str = setting('.:@/"%', "The characters that the target turns into underscores")
    ignore_case: bool = setting(True, "Whether the target takes upper and lower case to be the same")


@dataclass(frozen=True)
class CharacterSettings:
    invalid: str = setting("", "The characters that the target does not allow in a name")


@check(
    "name.pattern", reads=Detail.OBJECTS | Detail.SKIN | Detail.IMAGES, severity=Severity.WARNING, on=False
)
def find_misnamed(scene: Scene, settings: PatternSettings) -> Iterator[Finding]:
    """A name does not follow the project's pattern.

    Linked objects are left out, since they are named in their own file. The bones of one armature are
    one finding.
    """
    if settings == PatternSettings():
        raise NotApplicable("no pattern is set")
    patterns = {kind: _compiled(kind, text) for kind, text in vars(settings).items() if text}
    for kind, noun, name, owners in _names(scene):
        if kind in patterns and not patterns[kind].fullmatch(name):
            yield users(scene, owners).finding(
                f"The {noun} name '{name}' does not follow the convention.",
                f"names of {kind} must match {patterns[kind].pattern}",
                f"Rename the {noun}.",
                "" if kind in ("objects", "armatures") else f"{noun} {name}",
            )
    rigs = {skin.armatures[0]: skin for name, skin in scene.inventory.skins.items() if in_scope(scene, name)}
    for armature, skin in rigs.items() if "bones" in patterns else ():
        if wrong := [f"'{bone}'" for bone in skin.bones if not patterns["bones"].fullmatch(bone)]:
            yield users(scene, [armature]).finding(
                f"The convention is broken by {count(len(wrong), 'bone')}: {listed(wrong)}.",
                f"names of bones must match {settings.bones}",
                "Rename the bones; their vertex groups follow.",
                "bones",
                wrong,
            )


@check("name.default", reads=Detail.OBJECTS, severity=Severity.INFO, on=False)
def find_default_names(scene: Scene) -> Iterator[Finding]:
    """Objects or materials still have the names that Blender gave them, such as Cube.004.

    All such objects are one finding, and all such materials another.
    """
    unnamed: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for kind, noun, name, owners in _names(scene):
        if kind in ("objects", "materials") and _DEFAULT_NAME.fullmatch(name):
            unnamed[noun][f"'{name}'"] = owners
    for noun, names in unnamed.items():
        yield users(scene, (owner for owners in names.values() for owner in owners)).finding(
            f"{count(len(names), noun)} never got a name: {listed(list(names))}.",
            "engines name their assets after these, and those of different files then collide",
            "Rename them (F2, or Edit > Batch Rename).",
            noun,
            names,
        )


@check("name.clash", reads=Detail.OBJECTS, severity=Severity.WARNING, on=False)
def find_clashes(scene: Scene, settings: ClashSettings) -> Iterator[Finding]:
    """Two objects or two materials get the same name in the target, such as Door.L and Door_L.

    The importer then merges or renumbers them, and references by name reach the wrong one.
    """
    underscores = str.maketrans(dict.fromkeys(settings.replaced, "_"))
    alike: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(dict)
    for kind, noun, name, owners in _names(scene):
        if kind in ("objects", "materials"):
            key = name.translate(underscores)
            alike[noun, key.casefold() if settings.ignore_case else key][f"'{name}'"] = owners
    for (noun, key), names in alike.items():
        if len(names) > 1:
            yield users(scene, (owner for owners in names.values() for owner in owners)).finding(
                f"The {noun}s {listed(list(names))} will have the same name in the engine.",
                "they differ only in letter case or in characters that the importer replaces",
                "Rename all but one.",
                f"{noun} {key}",
                names,
            )


@check("name.characters", reads=Detail.OBJECTS, severity=Severity.WARNING, on=False)
def find_invalid_characters(scene: Scene, settings: CharacterSettings) -> Iterator[Finding]:
    """The name of an object or a material has characters that the target does not allow.

    The asset then has another name in the engine than here. All such objects are one finding, and all such
    materials an info.
    """
    if not settings.invalid:
        raise NotApplicable("no characters are set")
    wrong: dict[str, dict[str, list[str]]] = defaultdict(dict)
    for kind, noun, name, owners in _names(scene):
        if kind in ("objects", "materials") and set(name) & set(settings.invalid):
            wrong[noun][name] = owners
    for noun, names in wrong.items():
        characters = [repr(letter) for letter in sorted(set("".join(names)) & set(settings.invalid))]
        finding = users(scene, (owner for owners in names.values() for owner in owners)).finding(
            f"The engine will rename {count(len(names), noun)}: {listed([f'{name!r}' for name in names])}.",
            f"{listed(characters, 8)} {'is' if len(characters) == 1 else 'are'} invalid in its names",
            "Use underscores instead (F2, or Edit > Batch Rename).",
            noun,
            names,
        )
        yield replace(finding, is_remark=noun == "material")


def _names(scene: Scene) -> Iterator[tuple[str, str, str, list[str]]]:
    """The setting that governs each name, what it names, the name, and the objects that have it."""
    shown, meshes = {obj.name for obj in scene.in_scope}, defaultdict(list)
    for name, facts in scene.inventory.objects.items():
        if facts.is_linked or not facts.in_scene or not in_scope(scene, name):
            continue
        if facts.kind == "ARMATURE":
            yield "armatures", "armature", name, [name]
        elif name in shown:
            yield "objects", "object", name, [name]
            if facts.kind == "MESH":
                meshes[facts.data_name].append(name)
    yield from (("meshes", "mesh", name, owners) for name, owners in meshes.items())
    yield from (("materials", "material", m.name, owners) for m, owners in material_users(scene).items())
    yield from (("images", "image", p.texture.name, p.objects) for p in used_images(scene) if p.feeds)


def _compiled(kind: str, text: str) -> re.Pattern[str]:
    try:
        return re.compile(text)
    except re.error as error:
        raise SceneProofError(f"the pattern for {kind}, {text}, is no regular expression: {error}") from error
