"""Shells that face inwards on purpose: rooms, skies and cartoon outlines."""

import numpy as np

from ...core.geometry.arrays import Floats, Ints, bounds, diagonal, dot, rounding_gap, sphere_directions
from ...core.geometry.topology import topology_of
from ...core.scene.material_graph import Link, Material
from ...core.scene.rendered_scene import Scene
from ...core.scene.scene_bvh import SceneBVH, world_normals
from ...core.scene.unique_meshes import UniqueMesh
from .marking import points_on_faces, slot_mask, triangles_of, world_area_vectors
from .winding import Suspect

_HEADROOM_M = 1.8
_EMPTY_ROOM_M = 2.1
_HALL_HEIGHT_M = 10.0
MAX_CONTENTS = 50
_MIN_HULL_SHARE, _DARK = 0.4, 0.1


def is_interior(world: SceneBVH, unique: UniqueMesh, shell: Suspect) -> bool:
    """For a solid whose faces mostly point inwards."""
    mesh, topology = unique.part.mesh, topology_of(unique.part.mesh)
    vertices = topology.positions[mesh.triangles[triangles_of(unique, shell.odd)].ravel()]
    box = bounds(unique.to_world(vertices))
    scene, narrowest_m = world.scene, world.scene.units.metres(np.ptp(box, axis=0).min())
    if _holds(world, unique, box, scene.camera_positions) or _is_outline(world, unique, shell.odd, box):
        return True
    if narrowest_m < _HEADROOM_M:
        return False
    margin = 0.01 * np.ptp(box, axis=0)
    is_within = ((world.item_lows >= box[0] - margin) & (world.item_highs <= box[1] + margin)).all(axis=1)
    is_smaller = (world.item_highs - world.item_lows < 0.9 * np.ptp(box, axis=0)).any(axis=1)
    contents = (world.item_lows + world.item_highs)[is_within & is_smaller] / 2
    if _holds(world, unique, box, np.concatenate([scene.lamp_positions, contents])):
        return True
    if narrowest_m < _EMPTY_ROOM_M:
        return False
    if not _has_floor(unique, shell.odd, box):
        # A tunnel or a hall stands on a floor that is another object.
        is_entered = _has_doorway(scene, unique, shell) or _holds(world, unique, box, _markers(scene))
        return shell.has_openings and is_entered
    width, depth, height = np.ptp(box, axis=0)
    # From outside, a closed and empty room is just a block that is inside out.
    volume = abs(topology.volumes()[topology.shells[shell.odd[0]]] * np.linalg.det(unique.matrix))
    stands_alone = (
        is_within.all() and max(width, depth) > 1.1 * height and volume > 0.6 * width * depth * height
    )
    # Any camera is outside by now, and looks at it as a block.
    stands_alone &= scene.units.metres(height) < _HALL_HEIGHT_M and not len(scene.camera_positions)
    return bool(shell.has_openings or stands_alone or _is_furnished(unique, shell, box))


def _holds(world: SceneBVH, unique: UniqueMesh, box: Floats, points: Floats) -> bool:
    """Whether the mesh's faces look at one of these points from most sides."""
    points = points[((points > box[0]) & (points < box[1])).all(axis=1)][:MAX_CONTENTS]
    if not len(points):
        return False
    around = sphere_directions(12)
    directions = np.tile(around, (len(points), 1))
    owner = np.full(len(directions), world.object_numbers[unique.owner.name])
    hits = world.cast(np.repeat(points, len(around), axis=0), directions, only=owner)
    return bool(((dot(hits.normals, directions) < 0).reshape(len(points), -1).mean(axis=1) > 0.6).any())


def _has_floor(unique: UniqueMesh, faces: Ints, box: Floats) -> bool:
    vectors = world_area_vectors(unique.matrix, topology_of(unique.part.mesh).area_vectors[faces])
    is_level = vectors[:, 2] > 3 * np.hypot(vectors[:, 0], vectors[:, 1])
    return bool(vectors[is_level, 2].sum() > 0.25 * np.ptp(box, axis=0)[:2].prod())


def _has_doorway(scene: Scene, unique: UniqueMesh, shell: Suspect) -> bool:
    """Whether its open edges climb high enough to walk under."""
    topology = topology_of(unique.part.mesh)
    is_rim = (topology.uses == 1) & np.isin(topology.corner_faces, shell.odd)
    heights = unique.to_world(topology.positions[topology.starts[is_rim]])[:, 2]
    return bool(len(heights) and scene.units.metres(np.ptp(heights)) >= _HEADROOM_M)


def _markers(scene: Scene) -> Floats:
    """Where empties stand that hold nothing, such as spawn points and waypoints."""
    empties = (facts for facts in scene.inventory.objects.values() if facts.kind == "EMPTY")
    return np.array([facts.matrix[:3, 3] for facts in empties if not facts.has_children]).reshape(-1, 3)


def _is_furnished(unique: UniqueMesh, shell: Suspect, box: Floats) -> bool:
    """Whether most of the rest of the same mesh lies inside."""
    topology = topology_of(unique.part.mesh)
    others = unique.to_world(topology.centres[topology.shells != topology.shells[shell.odd[0]]])
    margin = 1e-3 * np.ptp(box, axis=0)
    return bool(len(others) and ((others > box[0] + margin) & (others < box[1] - margin)).all(1).mean() > 0.5)


def _is_outline(world: SceneBVH, unique: UniqueMesh, faces: Ints, box: Floats) -> bool:
    """An inverted hull hides its back faces, and wraps closely around something that faces outwards.

    Around an open mesh, Solidify makes one solid of the two, and only its ink tells the hull from the rest.
    """
    part, areas = unique.part, topology_of(unique.part.mesh).areas
    culled = [material for material in part.used_materials if hides_backs(material)]
    is_solidified = any(modifier.kind == "Solidify" for modifier in unique.owner.modifiers)
    inks = [material for material in culled if _is_ink(material) or (is_solidified and _reads_side(material))]
    # Once that is applied, a black case that is inside out looks the same, but culls its other side too.
    is_meant = inks == culled or is_solidified
    hull = faces[slot_mask(part, inks * is_meant)[faces]]
    if areas[hull].sum() < _MIN_HULL_SHARE * areas[faces].sum():
        if not slot_mask(part, culled)[faces].all():
            return False
        hull = faces
    points, vectors = points_on_faces(unique, hull, 32)
    inwards, size = world_normals(unique.matrix, vectors), diagonal(box)
    hits = world.cast(points + inwards * (1e-5 * size + rounding_gap(points))[:, None], inwards, 0.15 * size)
    is_own = np.array([item >= 0 and world.mesh(item) is part.mesh for item in hits.items])
    is_own &= np.isin(hits.faces, hull)
    return bool(((dot(hits.normals, inwards) < -0.5) & ~is_own).mean() > 0.6)


def _is_ink(material: Material) -> bool:
    """One colour, and too dark for light to matter, or unlit."""
    if material.textures or material.is_procedural:
        return False
    lit = (node for node in material.nodes if "Bsdf" in node.kind and "Transparent" not in node.kind)
    colors = (node.inputs.get("Base Color", node.inputs.get("Color")) for node in lit)
    return all(not isinstance(color, Link) and max(color[:3]) < _DARK for color in colors if color)


def hides_backs(material: Material) -> bool:
    return bool(material.settings.get("use_backface_culling")) or _reads_side(material)


def _reads_side(material: Material) -> bool:
    return any(link.output == "Backfacing" for link in material.links())
