"""UV maps that an engine bakes light into."""

import re
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.findings import Finding, Severity
from ...core.geometry.arrays import Bools, Floats
from ...core.geometry.bvh import TriangleTree
from ...core.lazy_dataclass import dataclass
from ...core.scene.rendered_scene import Detail, Scene
from ...core.scene.shader_flow import live_nodes, uv_source
from ...core.scene.unique_meshes import UniqueMesh, unique_meshes
from ...core.settings import setting
from ...core.wording import count, number, percent
from ..mesh.marking import is_rigged
from ..registry import NotApplicable, check
from .locations import areas_of, corners_of, on_triangles, sample_surface, users_of_mesh
from .used_images import uv_areas

_LIGHTMAP_NAME = re.compile(r"light[\W_]*map|(^|[\W_])lm($|[\W_\d])", re.IGNORECASE)
MAX_SAMPLES = 8000
MAX_PAIRS = 2_000_000


@dataclass(frozen=True)
class LightmapSettings:
    uv_map: str = setting(
        "", "The lightmap's UV map; if empty, one named like a lightmap, or else the second"
    )


@dataclass(frozen=True)
class OverlapSettings(LightmapSettings):
    min_share: float = setting(0.005, "The share of the surface that must overlap to count")


@check("uv.lightmap_overlap", reads=Detail.UVS, severity=Severity.WARNING, on=False)
def find_lightmap_overlap(scene: Scene, settings: OverlapSettings) -> Iterator[Finding]:
    """Faces share space in the lightmap's UV map, so light baked for one shows on the other.

    Only the lightmap is judged: texture UVs may be mirrored and stacked. A second UV map that a material
    reads is no lightmap unless it is named so, and a mesh with one map is left to the engine to unwrap.
    """
    for unique, name, uvs in _lightmaps(scene, settings):
        mesh = unique.part.mesh
        areas = areas_of(corners_of(mesh, np.arange(len(uvs)), unique.matrix))
        if not areas.any():
            continue
        # Where many faces are stacked, each sample meets them all.
        depth = uv_areas(uvs).sum() / max(float(np.ptp(uvs.reshape(-1, 2), axis=0).prod()), 1e-30)
        picked, spots = sample_surface(uvs, areas, int(np.clip(MAX_PAIRS / (4 * depth + 1), 16, MAX_SAMPLES)))
        is_flat = uv_areas(uvs) == 0
        solid = np.flatnonzero(~is_flat)
        is_shared = is_flat[picked]
        if len(solid):
            lifted = np.pad(spots, ((0, 0), (0, 1)))
            samples, met = TriangleTree(np.pad(uvs[solid], ((0, 0), (0, 0), (0, 1)))).overlapping(
                lifted, lifted
            )
            is_other = mesh.triangle_faces[solid[met]] != mesh.triangle_faces[picked[samples]]
            is_shared[samples[is_other & _contains(uvs[solid[met]], spots[samples])]] = True
        if (share := float(is_shared.mean())) > settings.min_share:
            finding = users_of_mesh(scene, unique).finding(
                f"In the lightmap '{name}', {percent(share)} of its surface has no space of its own.",
                "islands are stacked, mirrored or collapsed, as they are when the texture's UVs are copied",
                "Select that map and run UV > Lightmap Pack, or Pack Islands with Merge Overlapping off.",
            )
            finding = on_triangles(finding, unique, unique.matrix, np.unique(picked[is_shared]))
            yield replace(finding, measures={"share": share}, amount=share)


@check("uv.lightmap_range", reads=Detail.UVS, severity=Severity.WARNING, on=False)
def find_lightmap_range(scene: Scene, settings: LightmapSettings) -> Iterator[Finding]:
    """Lightmap UVs lie outside the square from 0 to 1, where they pick up other objects' light.

    Only the lightmap is judged: texture UVs may tile.
    """
    for unique, name, uvs in _lightmaps(scene, settings):
        beyond = (np.abs(uvs - 0.5) - 0.5).max(axis=(1, 2))
        if len(triangles := np.flatnonzero(beyond > 1e-3)):
            faces, worst = len(np.unique(unique.part.mesh.triangle_faces[triangles])), float(beyond.max())
            finding = users_of_mesh(scene, unique).finding(
                f"The lightmap '{name}' has {count(faces, 'face')} up to {number(worst)} out of bounds.",
                "the map was copied from tiling UVs, or islands were moved after packing",
                "Select that map and run UV > Pack Islands.",
            )
            heat = beyond[triangles] / worst
            finding = on_triangles(finding, unique, unique.matrix, triangles, heat, number(worst))
            yield replace(finding, measures={"faces": faces, "beyond": worst}, amount=faces)


def _lightmaps(scene: Scene, settings: LightmapSettings) -> Iterator[tuple[UniqueMesh, str, Floats]]:
    named = [(unique, name) for unique in unique_meshes(scene) if (name := _lightmap_name(unique, settings))]
    if not named:
        raise NotApplicable("no mesh has a lightmap UV map")
    for unique, name in named:
        uvs = np.nan_to_num(unique.part.mesh.uvs[name], posinf=0, neginf=0)
        yield unique, name, uvs[unique.part.mesh.triangle_corners].astype(float)


def _lightmap_name(unique: UniqueMesh, settings: LightmapSettings) -> str | None:
    mesh = unique.part.mesh
    if settings.uv_map:
        return settings.uv_map if settings.uv_map in mesh.uvs else None
    if name := next(filter(_LIGHTMAP_NAME.search, mesh.uvs), None):
        return name
    # Engines do not bake light onto skinned meshes.
    if len(mesh.uvs) < 2 or is_rigged(unique.owner):
        return None
    second = list(mesh.uvs)[1]
    sources = (uv_source(m, node) for m in unique.part.used_materials for node in live_nodes(m))
    return None if any(source and (source.name or mesh.render_uv) == second for source in sources) else second


def _contains(triangles: Floats, points: Floats) -> Bools:
    to_corners = triangles - points[:, None]
    following = np.roll(to_corners, -1, axis=1)
    sides = to_corners[..., 0] * following[..., 1] - to_corners[..., 1] * following[..., 0]
    return np.asarray((sides / sides.sum(axis=1, keepdims=True)).min(axis=1) > 1e-4)
