"""Plays the timeline, and records where things are. Simulations are stepped, or read from their bake."""

from collections.abc import Callable, Collection, Generator, Sequence
from typing import TypeVar

import bpy
import numpy as np

from ...core.geometry.arrays import Bools, Floats, Ints, normalized
from ...core.lazy_dataclass import dataclass
from ...core.views.shots import Viewpoint
from ..compat import animated_paths
from ..render.overrides import Overrides
from ..rna import Dynamic, matrix_of, read
from .deformers import has_simulation_zone

T = TypeVar("T")

MAX_FRAMES = 20_000
MIN_STILL_OBJECTS = 200
"""From so many on, what moves is played in a scene of its own. Blender visits them all on each frame."""
SIMULATIONS = frozenset({"CLOTH", "SOFT_BODY", "FLUID", "DYNAMIC_PAINT", "PARTICLE_SYSTEM"})
_REPORT_EVERY, _BULK_GAIN = 25, 10


@dataclass(frozen=True, eq=False)
class SteppedFrames:
    """Each array has a row for every frame."""

    frames: range
    matrices: dict[bpy.types.Object, Floats]
    hidden: dict[bpy.types.Object, Bools]
    """For the objects whose visibility in renders is animated."""
    simulated: dict[bpy.types.Object, Bools]
    cameras: tuple[Viewpoint, ...]


def frames_of(scene: bpy.types.Scene, is_imported: bool) -> range:
    """An importer leaves the scene's range alone, whatever the animation's is."""
    first, last = scene.frame_start, scene.frame_end
    if is_imported and bpy.data.actions:
        ranges = np.array([action.frame_range[:] for action in bpy.data.actions])
        first, last = max(int(ranges.min()), 0), int(np.ceil(ranges.max()))
    return range(first, min(last + 1, first + MAX_FRAMES))


def simulation_of(scene: bpy.types.Scene) -> bpy.types.RigidBodyWorld | None:
    """The rigid-body world, if it moves anything."""
    world = scene.rigidbody_world
    if not (world and world.enabled and world.collection):
        return None
    bodies = (obj.rigid_body for obj in world.collection.all_objects)
    return world if any(body and body.type == "ACTIVE" for body in bodies) else None


def prepare(
    scene: bpy.types.Scene, watched: Sequence[bpy.types.Object], unneeded: Collection[bpy.types.Object]
) -> bool:
    """Make stepping quick and harmless. Returns whether only opening the file again can undo it."""
    is_changed = bool(scene.rigidbody_world) or any(map(has_simulation_zone, bpy.data.node_groups))
    for obj in scene.objects:
        for modifier in obj.modifiers:
            if modifier.type in SIMULATIONS or (obj in unneeded and not obj.rigid_body):
                modifier.show_viewport, is_changed = False, True
    # What the viewport does not show, Blender does not move.
    for obj in (obj for obj in watched if not obj.visible_get()):
        obj.hide_viewport, is_changed = False, True
        if obj.name not in scene.collection.objects:
            scene.collection.objects.link(obj)
    return is_changed


def record(
    scene: bpy.types.Scene, frames: range, watched: Sequence[bpy.types.Object], report: Callable[[int], T]
) -> Generator[T, None, SteppedFrames]:
    """Now and then it yields a report of how many frames are done. It leaves the scene at the last."""
    world = simulation_of(scene)
    cache = world and world.point_cache
    members = set(world.collection.all_objects) if world else set()
    keyed = {obj: animated_paths(obj) for obj in watched}
    blinking = [obj for obj in watched if "hide_render" in keyed[obj]]
    active = [obj for obj in watched if obj in members and obj.rigid_body and obj.rigid_body.type == "ACTIVE"]
    handed_over = [obj for obj in active if any(path.startswith("rigid_body.") for path in keyed[obj])]
    places = {obj: index for index, obj in enumerate(bpy.data.objects)}
    rows = np.array([places[obj] for obj in watched], np.intp)
    # A simulation only goes on from the frame before, however early it starts.
    for frame in range(cache.frame_start if cache and not cache.is_baked else frames.start, frames.start):
        scene.frame_set(frame)
    matrices, hidden, free, cameras = [], [], [], []
    with Overrides() as changes:
        is_apart = len(scene.objects) >= len(watched) + MIN_STILL_OBJECTS and not _needs_own_scene(scene)
        played = changes.add_scene(scene, filter(None, {*watched, scene.camera})) if is_apart else scene
        for done, frame in enumerate(frames):
            if not done % _REPORT_EVERY:
                yield report(done)
            played.frame_set(frame)
            graph: Dynamic = (bpy.context.view_layer if played == scene else played.view_layers[0]).depsgraph
            if played == scene:
                matrices.append(_matrices(watched, rows, len(places)))
                hidden.append([obj.hide_render for obj in blinking])
            else:
                # Only the scene on screen writes its results back to the objects.
                matrices.append(_each_matrix([obj.evaluated_get(graph) for obj in watched]))
                hidden.append([obj.evaluated_get(graph).hide_render for obj in blinking])
            free.append([_is_free(obj) for obj in handed_over])
            camera = scene.camera and (scene.camera if played == scene else scene.camera.evaluated_get(graph))
            cameras.append(_viewpoint(camera, scene.render, graph, frame))
    paths = np.array(matrices).reshape(len(frames), -1, 4, 4).transpose(1, 0, 3, 2)
    numbers = np.array(frames)
    running = (numbers >= cache.frame_start) & (numbers <= cache.frame_end) if cache else numbers < numbers
    simulated = {obj: running & _is_free(obj) for obj in active}
    simulated |= dict(zip(handed_over, running & np.array(free, bool).T, strict=True))
    return SteppedFrames(
        frames,
        dict(zip(watched, paths, strict=True)),
        dict(zip(blinking, np.array(hidden, bool).T, strict=True)),
        simulated,
        tuple(filter(None, cameras)) if all(cameras) else (),
    )


def _matrices(watched: Sequence[bpy.types.Object], rows: Ints, total: int) -> Floats:
    """Column by column. Reading all objects at once only pays where many of them move."""
    if len(watched) * _BULK_GAIN < total:
        return _each_matrix(watched)
    return np.asarray(read(bpy.data.objects, "matrix_world", np.float32, 16)[rows])


def _each_matrix(objects: Sequence[bpy.types.Object]) -> Floats:
    return np.array([obj.matrix_world.transposed() for obj in objects], np.float32)


def _is_free(obj: bpy.types.Object) -> bool:
    return bool(obj.rigid_body.enabled and not obj.rigid_body.kinematic)


def _needs_own_scene(scene: bpy.types.Scene) -> bool:
    """Simulations and cuts belong to a scene, and drivers and scripts may ask for its frame."""
    data, handlers = bpy.data, bpy.app.handlers
    owners = (*data.objects, *data.cameras, *data.curves, *data.armatures, *data.shape_keys)
    return bool(
        scene.rigidbody_world
        or scene.animation_data
        or any(marker.camera for marker in scene.timeline_markers)
        or handlers.frame_change_pre
        or handlers.frame_change_post
        or any(owner.animation_data and owner.animation_data.drivers for owner in owners)
    )


def _viewpoint(
    camera: bpy.types.Object | None, render: bpy.types.RenderSettings, graph: bpy.types.Depsgraph, frame: int
) -> Viewpoint | None:
    """None for a camera that may see in any direction."""
    if not camera or camera.type != "CAMERA" or camera.data.type not in ("PERSP", "ORTHO"):
        return None
    pose = matrix_of(camera.matrix_world)
    pose[:3, :3] = normalized(pose[:3, :3].T).T
    if not abs(np.linalg.det(pose)) > 0.1:
        return None
    width, height = render.resolution_x, render.resolution_y
    scale_x, scale_y = render.pixel_aspect_x, render.pixel_aspect_y
    lens = camera.calc_matrix_camera(graph, x=width, y=height, scale_x=scale_x, scale_y=scale_y)
    return Viewpoint(pose, matrix_of(lens), width, height, camera.name, frame)
