"""Builds a Blender object from a stored look."""

from typing import Any

import bpy
import numpy as np

from ...core.baseline.appearance import Appearance
from ...core.geometry.arrays import transform
from ...core.views.sweep_cameras import Cameras
from ...core.views.sweep_passes import PROBE


def model_of(look: Appearance, cameras: Cameras) -> Any:
    """Only what these cameras may see. Materials keep their colour if they have just one."""
    surface, is_kept = look.surface, np.zeros(len(look.surface.triangles), bool)
    for matrix in cameras.to_screen:
        screen = transform(matrix, surface.vertices)[:, :2].astype(np.float32)[surface.triangles]
        is_kept |= ((screen.max(axis=1) > -1) & (screen.min(axis=1) < cameras.resolution)).all(axis=1)
    used, corners = np.unique(surface.triangles[is_kept], return_inverse=True)
    mesh = bpy.data.meshes.new(PROBE)
    mesh.from_pydata(surface.vertices[used].tolist(), [], corners.reshape(-1, 3).tolist())
    for paint in (None, *(material.paint for material in look.facts.materials)):
        mesh.materials.append(material := bpy.data.materials[PROBE].copy())
        shader = next(node for node in material.node_tree.nodes if node.type == "BSDF_PRINCIPLED")
        if paint:
            shader.inputs["Base Color"].default_value = (*paint, 1)
    mesh.polygons.foreach_set("material_index", (surface.materials[is_kept] + 1).astype(np.int32))
    return bpy.data.objects.new(PROBE, mesh)
