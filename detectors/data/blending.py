"""Alpha-blended surfaces that a real-time renderer will draw in the wrong order."""

from collections.abc import Iterator
from dataclasses import replace

from ...core.findings import Echo, Finding, Same, Severity
from ...core.lazy_dataclass import dataclass
from ...core.scene.rendered_scene import Scene
from ...core.scene.unique_meshes import unique_meshes
from ...core.settings import setting
from ...core.wording import percent
from ..export.as_written import find_needless_blending
from ..registry import check, id_of
from .depth_layers import MIN_LAYERED_SHARE, MIN_SORTED_ALPHA, has_sorted_alpha, layers_of
from .locations import corners_of, on_triangles, triangles_with, users_of_mesh


@dataclass(frozen=True)
class BlendSettings:
    min_share: float = setting(
        MIN_LAYERED_SHARE, "The share of lines of sight that must cross the surface twice"
    )
    min_alpha: float = setting(
        MIN_SORTED_ALPHA, "Below this even alpha, the order of layers is too faint to see"
    )
    exported: bool = setting(False, "Whether it is for export, where Dithered is written as blended too")


@check(
    "material.blend_overlap",
    severity=Severity.WARNING,
    on=False,
    echoes=Echo(id_of(find_needless_blending), Same.TOPIC),
)
def find_blend_overlap(scene: Scene, settings: BlendSettings) -> Iterator[Finding]:
    """An alpha-blended surface lies in front of itself, so far faces will be drawn over near ones.

    EEVEE and game engines sort blended objects, but not the faces within one. Single sheets, convex
    shapes with backface culling, faint glass and clipped alpha are fine. So is Dithered, but only in
    Blender: no exporter writes it.
    """
    for unique in unique_meshes(scene):
        for material in dict.fromkeys(unique.part.used_materials):
            is_blended = settings.exported or material.settings.get("surface_render_method") == "BLENDED"
            if not (is_blended and has_sorted_alpha(material, settings.min_alpha)):
                continue
            triangles = triangles_with(unique.part, material)
            corners = corners_of(unique.part.mesh, triangles, unique.matrix)
            share, layered = layers_of(corners, bool(material.settings.get("use_backface_culling")))
            if share > settings.min_share:
                finding = users_of_mesh(scene, unique).finding(
                    f"The blended '{material.name}' covers itself in {percent(share)} of lines of sight.",
                    "faces of one blended object are drawn in their stored order, not from back to front",
                    "Clip the alpha with a Math node set to Round, or split the layers into objects.",
                    material.name,
                )
                finding = on_triangles(finding, unique, unique.matrix, triangles[layered])
                yield replace(finding, measures={"share": share}, amount=share)
