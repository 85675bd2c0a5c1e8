"""Limits on what a scene may cost. A limit of 0 is no limit."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...core.findings import Finding, Severity
from ...core.lazy_dataclass import dataclass
from ...core.scene.engine_names import drawn_together
from ...core.scene.rendered_scene import Detail, Scene
from ...core.scene.unique_meshes import unique_meshes
from ...core.settings import setting
from ...core.wording import count, listed, number
from ..registry import check
from .locations import in_scope, material_users, users, users_of_mesh
from .used_images import by_file, used_images

_MIPMAPS = 4 / 3
_SIMPLIFY = "Lower the subdivision, decimate it, or bake the detail to a normal map."


@dataclass(frozen=True)
class TriangleSettings:
    per_mesh: int = setting(100_000, "The most triangles in one mesh; 0 for no limit")
    per_prop: int = setting(
        0, "The most triangles in an object with its children and instances; 0 for no limit"
    )
    per_scene: int = setting(0, "The most triangles in the scene, with every instance; 0 for no limit")


@dataclass(frozen=True)
class MaterialSettings:
    per_mesh: int = setting(8, "The most materials on one mesh; 0 for no limit")
    per_scene: int = setting(0, "The most materials in the scene; 0 for no limit")


@dataclass(frozen=True)
class BoneSettings:
    per_armature: int = setting(256, "The most deforming bones in one rig; 0 for no limit")


@dataclass(frozen=True)
class MemorySettings:
    per_scene_mb: float = setting(512.0, "The most video memory for all textures, in MiB; 0 for no limit")
    bytes_per_pixel: float = setting(4.0, "What an 8-bit pixel costs: 4 uncompressed, 1 as BC7 or ASTC 4x4")


@check("budget.triangles", severity=Severity.WARNING, on=False)
def find_too_many_triangles(scene: Scene, settings: TriangleSettings) -> Iterator[Finding]:
    """A mesh, a prop or the whole scene has more triangles than its budget, counted after modifiers.

    Colliders and coarser levels of detail do not count towards a prop.
    """
    props = list(_heavy_props(scene, settings.per_prop)) if settings.per_prop else []
    yield from props
    # The limit for a prop of one mesh says it all, if it is the lower.
    told = {
        finding.object for finding in props if not finding.related and settings.per_prop <= settings.per_mesh
    }
    for unique in unique_meshes(scene):
        if told.issuperset([unique.owner.name, *unique.others]):
            continue
        if 0 < settings.per_mesh < (used := unique.part.mesh.triangle_count):
            modifiers = listed([f"'{modifier.name}'" for modifier in unique.owner.modifiers])
            finding = users_of_mesh(scene, unique).finding(
                f"It has {count(used, 'triangle')}, and the budget is {settings.per_mesh:,}.",
                f"that is with {modifiers} at render settings"
                if modifiers
                else "the mesh itself is that dense",
                _SIMPLIFY,
                unique.part.source if unique.part.is_instanced else "",
            )
            yield _measured(finding, "triangles", used, settings.per_mesh)
    costs = {obj.name: obj.triangle_count for obj in scene.objects}
    if scene.scope is None and 0 < settings.per_scene < (total := sum(costs.values())):
        message = f"The scene has {count(total, 'triangle')}, and the budget is {settings.per_scene:,}."
        finding = Finding(
            None, message, f"most are in {_costliest(costs)}", "Simplify those, or use fewer copies."
        )
        yield _measured(finding, "triangles", total, settings.per_scene)


def _heavy_props(scene: Scene, budget: int) -> Iterator[Finding]:
    props: dict[str, dict[str, int]] = defaultdict(dict)
    for obj in drawn_together(scene).objects:
        if line := [name for name in (obj.name, *obj.parents) if in_scope(scene, name)]:
            props[line[-1]][obj.name] = obj.triangle_count
    for name, costs in props.items():
        if budget < (used := sum(costs.values())):
            finding = users(scene, [name, *costs]).finding(
                f"It has {count(used, 'triangle')} in all, and the budget is {budget:,}.",
                f"most are in {_costliest(costs)}"
                if len(costs) > 1
                else "that is with its modifiers and instances",
                _SIMPLIFY,
                "prop",
            )
            yield _measured(finding, "triangles", used, budget)


@check("budget.materials", severity=Severity.WARNING, on=False)
def find_too_many_materials(scene: Scene, settings: MaterialSettings) -> Iterator[Finding]:
    """A mesh or the whole scene uses more materials than its budget. Each on a mesh is a draw call.

    Slots that no face uses do not count.
    """
    fix = "Merge materials that look alike, or bake them into one atlas."
    for unique in unique_meshes(scene):
        materials = set(unique.part.used_materials)
        if 0 < settings.per_mesh < len(materials):
            finding = users_of_mesh(scene, unique).finding(
                f"It uses {count(len(materials), 'material')}, and the budget is {settings.per_mesh}.",
                _duplicates([material.digest for material in materials]),
                fix,
                unique.part.source if unique.part.is_instanced else "",
            )
            yield _measured(finding, "materials", len(materials), settings.per_mesh)
    used = material_users(scene)
    if scene.scope is None and 0 < settings.per_scene < len(used):
        message = f"The scene uses {count(len(used), 'material')}, and the budget is {settings.per_scene}."
        finding = Finding(None, message, _duplicates([material.digest for material in used]), fix)
        yield _measured(finding, "materials", len(used), settings.per_scene)


@check("budget.bones", reads=Detail.SKIN, severity=Severity.WARNING, on=False)
def find_too_many_bones(scene: Scene, settings: BoneSettings) -> Iterator[Finding]:
    """A rig that skins a mesh has more deforming bones than its budget. Control bones do not count."""
    skins = {name: skin for name, skin in scene.inventory.skins.items() if in_scope(scene, name)}
    for armatures, used in {skin.armatures: len(skin.bones) for skin in skins.values()}.items():
        if 0 < settings.per_armature < used:
            meshes = [name for name, skin in skins.items() if skin.armatures == armatures]
            finding = users(scene, [*meshes, *armatures]).finding(
                f"Its rig '{armatures[0]}' has {count(used, 'deforming bone')}, "
                f"and the budget is {settings.per_armature}.",
                "every bone with Deform on is exported and skinned",
                "Turn Deform off on control bones, and merge bones that add little.",
            )
            yield _measured(finding, "bones", used, settings.per_armature)


@check("budget.texture_memory", reads=Detail.IMAGES, severity=Severity.WARNING, on=False)
def find_too_much_texture(scene: Scene, settings: MemorySettings) -> Iterator[Finding]:
    """The materials' images need more video memory than the budget.

    Each file counts once, with its mipmaps and UDIM tiles. A float image costs twice as much.
    """
    costs: dict[str, float] = {}
    for used in by_file(used_images(scene)):
        if used.feeds and not used.facts.is_missing and (header := used.facts.header):
            pixels = header.width * header.height * max(len(used.facts.tiles), 1) * _MIPMAPS
            size = pixels * settings.bytes_per_pixel * (2 if header.is_float else 1) / 2**20
            costs[used.texture.name] = costs.get(used.texture.name, 0) + size
    if 0 < settings.per_scene_mb < (total := sum(costs.values())):
        message = f"The textures need {number(total)} MiB, and the budget is {number(settings.per_scene_mb)}."
        cause = f"the largest are {_costliest(costs)}"
        finding = Finding(
            None, message, cause, "Halving an image's sides saves three quarters of its memory."
        )
        yield _measured(finding, "memory_mb", total, settings.per_scene_mb)


def _measured(finding: Finding, name: str, used: float, budget: float) -> Finding:
    return replace(finding, measures={name: used, "budget": budget}, amount=used)


def _costliest(costs: Mapping[str, float]) -> str:
    ranked = sorted(costs, key=lambda name: -costs[name])[:3]
    return listed([f"'{name}' ({costs[name]:,.0f})" for name in ranked])


def _duplicates(digests: list[str]) -> str:
    copies = len(digests) - len(set(digests))
    return (
        f"{copies} of them may only repeat another" if copies else "each part was given a material of its own"
    )
