"""Faces without a working material, and materials that will not look as meant."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.exchange.portability import FORMATS, format_of, lost_nodes
from ...core.findings import Echo, Finding, Severity
from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from ...core.scene.material_graph import PRINCIPLED, Link, Material, Node
from ...core.scene.rendered_scene import Detail, Scene
from ...core.scene.scene_bvh import world_of
from ...core.scene.shader_flow import constant, live_nodes
from ...core.scene.unique_meshes import unique_meshes
from ...core.scene.visible_art import visible_art
from ...core.settings import setting
from ...core.views.prominence import BlemishSettings, faces_stand_out
from ...core.wording import count, listed, percent
from ..baseline.color import find_color_changes
from ..mesh.marking import slot_mask
from ..registry import NotApplicable, check, id_of
from .locations import (
    areas_of,
    corners_of,
    lacks_linked_data,
    material_users,
    on_triangles,
    sample_surface,
    triangles_with,
    users,
    users_of_mesh,
)
from .used_images import mapped_images


@dataclass(frozen=True)
class TargetSettings:
    format: str = setting("gltf", "The format that the scene is exported to", tuple(FORMATS))


@dataclass(frozen=True)
class AlbedoSettings:
    darkest_srgb: int = setting(30, "The lowest brightness, from 0 to 255, of what is not metal")
    brightest_srgb: int = setting(243, "The highest brightness of what is not metal")
    darkest_metal_srgb: int = setting(120, "The lowest brightness of bare metal")
    min_share: float = setting(0.5, "The share of a textured surface that must be out of range to count")


@check("material.empty_slot", reads=Detail.OBJECTS, severity=Severity.WARNING)
def find_empty_slots(scene: Scene, settings: BlemishSettings) -> Iterator[Finding]:
    """Faces use a material slot that is empty, and render in the default grey.

    An empty slot that no face uses is fine, and so is an object that was never given a material. It is a
    warning where the grey stands out: beside painted faces of the same mesh, or in a scene that is mostly
    painted. A wholly grey object is an info in a blockout, and if it is a helper: a bone's shape, a cutter, a
    target, or hidden in the viewport. So are faces that a modifier made, outside a shot, and those that
    cover less of the view than `min_prominence`.
    """
    scene = visible_art(scene)
    parts = [part for obj in scene.objects for part in obj.parts]
    is_mostly_painted = 2 * sum(any(part.materials) for part in parts) > len(parts)
    for unique in unique_meshes(scene):
        part = unique.part
        if None not in part.materials or not (is_bare := slot_mask(part, [None])).any():
            continue
        facts = scene.inventory.objects.get(part.source)
        is_generated = bool(facts and any(m.kind in ("NODES", "BOOLEAN") for m in facts.modifiers))
        # Geometry Nodes gives an empty slot to whatever it makes.
        if not any(part.materials) and not (facts and facts.slots and not is_generated):
            continue
        faces = int(is_bare.sum())
        slots = np.unique(part.mesh.face_materials[is_bare].clip(max=len(part.materials) - 1)) + 1
        if is_generated:
            cause = "a modifier made them without one, or their slot is empty"
            fix = "Add a Set Material node, give the cutter a material, or fill the slot."
        else:
            cause = f"they use slot {listed([str(slot) for slot in slots])}, which is empty"
            fix = "Put a material in the slot, or assign those faces to another."
        message = f"{count(faces, 'face')} of {len(is_bare):,} {'has' if faces == 1 else 'have'} no material."
        finding = users_of_mesh(scene, unique).finding(
            message, cause, fix, part.source if part.is_instanced else ""
        )
        finding = on_triangles(finding, unique, unique.matrix, triangles_with(part, None))
        is_helper = facts and not part.is_instanced and (facts.visibility.role or facts.visibility.viewport)
        stands_out = not is_bare.all() or (is_mostly_painted and not is_helper)
        is_draft = is_generated and not scene.inventory.shot_engine
        shows = stands_out and not is_draft
        shows = shows and faces_stand_out(
            world_of(scene), part.mesh, np.flatnonzero(is_bare), settings.min_prominence
        )
        severity = Severity.WARNING if shows else Severity.INFO
        yield replace(finding, severity=severity, measures={"faces": faces}, amount=faces)


@check(
    "material.no_output",
    reads=Detail.OBJECTS,
    severity=Severity.WARNING,
    echoes=Echo(id_of(find_color_changes)),
)
def find_dead_materials(scene: Scene) -> Iterator[Finding]:
    """A material in use has no shader connected to its output, and renders black.

    A volume alone is fine, and so is an output that is meant for EEVEE only. A material or a node group that
    a missing library has taken along is left to that finding. One with no output in a file from before
    Blender 2.80 was made for Blender Internal, and is an info.
    """
    for material, names in material_users(scene).items():
        is_fed = material.feeds("Surface") or material.feeds("Volume") or material.has_eevee_output
        if not (is_fed or all(lacks_linked_data(scene, name) for name in names)):
            finding = users(scene, names).finding(
                f"The material '{material.name}' renders black.",
                "nothing is plugged into its Surface output"
                if material.nodes
                else "it has no Material Output",
                "Connect a shader to the Surface input of a Material Output node.",
                material.name,
            )
            is_legacy = scene.inventory.predates_eevee and not material.nodes
            yield replace(finding, severity=Severity.INFO if is_legacy else Severity.WARNING)


@check("material.unsupported_nodes", severity=Severity.WARNING, on=False)
def find_unsupported_nodes(scene: Scene, settings: TargetSettings) -> Iterator[Finding]:
    """A material depends on nodes that the target format cannot carry, so it will look different there.

    Only nodes that affect the surface count. Of Blender's exporters, only glTF's looks into node groups.
    """
    label = FORMATS[settings.format]
    if format_of(scene.inventory.imported_from) == settings.format:
        raise NotApplicable(f"the file is already {label}")
    for material, names in material_users(scene).items():
        if lost := lost_nodes(material, settings.format):
            nodes = list(dict.fromkeys(f"{item.label} ({item.socket})" for item in lost))
            finding = users(scene, names).finding(
                f"{label} cannot carry part of '{material.name}': {listed(nodes, 4)}.",
                "the exporter only writes a Principled BSDF with plain values and images",
                "Bake those inputs to images, and plug them straight into a Principled BSDF.",
                material.name,
                (item.socket for item in lost),
            )
            yield replace(finding, measures={"nodes": len(lost)}, amount=len(lost))


@check("material.albedo", reads=Detail.UVS | Detail.IMAGES, severity=Severity.WARNING, on=False)
def find_implausible_albedo(scene: Scene, settings: AlbedoSettings) -> Iterator[Finding]:
    """A base colour is darker than charcoal or brighter than snow, or too dark for bare metal.

    Such surfaces swallow or multiply bounced light. A texture is judged only where faces show it. Glass
    and glowing materials are left out.
    """
    for material, names in material_users(scene).items():
        for shader in (node for node in live_nodes(material) if node.kind == PRINCIPLED):
            levels = _base_levels(scene, material, shader)
            if levels is None or not len(levels):
                continue
            metallic = constant(material, shader.inputs.get("Metallic", 0.0))
            is_metal = isinstance(metallic, float) and metallic > 0.9
            low = settings.darkest_metal_srgb if is_metal else settings.darkest_srgb
            # Polished silver is brighter than snow.
            high = settings.brightest_srgb if isinstance(metallic, float) and not is_metal else 255.5
            too_dark = levels.max(axis=1) < low
            too_bright = (levels.min(axis=1) > high) | (levels > 256).any(axis=1)
            is_off = max(too_dark, too_bright, key=np.sum)
            if (share := float(is_off.mean())) <= settings.min_share:
                continue
            level = float(np.median(levels[is_off].max(axis=1)))
            dark = "too dark for bare metal" if is_metal else "darker than charcoal"
            fault = dark if is_off is too_dark else "brighter than snow"
            extent = f" on {percent(share)} of its surface" if share < 1 else ""
            finding = users(scene, names).finding(
                f"The base colour of '{material.name}' is {fault}{extent}.",
                f"its brightness is {level:.0f} in sRGB, where real surfaces have {low} to {high:.0f}",
                "Bring the colour into that range, and leave shadows and highlights to the lighting.",
                material.name,
                ["dark" if is_off is too_dark else "bright"],
            )
            amount = share * max(low - level, level - high, 1.0)
            yield replace(finding, measures={"brightness_srgb": level, "share": share}, amount=amount)
            break


def _base_levels(scene: Scene, material: Material, shader: Node) -> Floats | None:
    """(n, 3) sRGB values from 0 to 255, spread over the surface; None where they do not apply."""
    glow = constant(material, shader.inputs.get("Emission Color", (0.0,) * 4))
    glows = shader.may_differ_from("Emission Strength", 0.0) and (glow is None or np.ravel(glow)[:3].any())
    if glows or shader.may_differ_from("Transmission Weight", 0.0):
        return None
    base = shader.inputs["Base Color"]
    if (colour := constant(material, base)) is not None:
        linear = np.resize(np.array(colour, float), 3).clip(0)[None]
        encoded = np.where(linear < 0.0031308, linear * 12.92, 1.055 * linear ** (1 / 2.4) - 0.055)
        return np.asarray(255 * encoded)
    if not isinstance(base, Link) or base.output != "Color" or not material.nodes[base.node].texture:
        return None
    samples = []
    for unique in [unique for unique in unique_meshes(scene) if material in unique.part.used_materials][:8]:
        for mapped in mapped_images(scene, unique.part):
            is_colour = mapped.node is material.nodes[base.node] and not mapped.facts.is_linear
            if is_colour and not mapped.facts.is_missing and (pixels := mapped.facts.pixels) is not None:
                areas = areas_of(corners_of(unique.part.mesh, mapped.triangles, unique.matrix))
                colours = mapped.colours_at(sample_surface(mapped.uvs, areas, 500)[1], pixels)
                samples.append(colours[(colours[:, 3] > 127) | (not material.has_alpha), :3])
    return np.concatenate(samples) if samples else None
