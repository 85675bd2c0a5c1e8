"""The viewpoints that a scene's cameras and walkthroughs stand for."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import bpy
import numpy as np

from ...core.geometry.arrays import Floats, diagonal, spread_over, transform
from ...core.views import walkthrough
from ...core.views.shots import Viewpoint, perspective
from ...core.views.thinning import thinned
from ...core.views.walkthrough import PATH_PROPERTY, Walkthrough, along, free_name, picture_size, rigid
from ..render.overrides import Overrides
from ..rna import Dynamic, dynamic, matrix_of, read, read_indices

SIZE, MAX_VIEWPOINTS = 640, 12
"""A picture's longer side in pixels, and how many viewpoints one source gives at most."""
MAX_FRAMES = 120

_Frames = list[int | None]


def viewpoints_of(
    scene: bpy.types.Scene, walkthroughs: Sequence[Path] = (), *, size: int = SIZE
) -> dict[str, list[Viewpoint]]:
    """For each camera, walkthrough and path, by name, the active camera first. Changes nothing."""
    aspect = _aspect(scene.render)
    seen = _camera_viewpoints(scene, *picture_size(aspect, size))
    walks = [*walkthrough.stored_in(scene), *map(walkthrough.read_file, walkthroughs)]
    for curve in _paths(scene, seen):
        walks += walks_along(curve, aspect)
    for walk in walks:
        name = free_name(walk.name, seen)
        seen[name] = replace(walk, name=name).replay(size)
    return {name: thinned(viewpoints, MAX_VIEWPOINTS) for name, viewpoints in seen.items() if viewpoints}


def active_viewpoint(scene: bpy.types.Scene, size: int) -> Viewpoint | None:
    """At the present frame. None with no camera, or with one that no matrix describes."""
    camera, render = scene.camera, scene.render
    if not camera or getattr(camera.data, "type", "") not in ("PERSP", "ORTHO"):
        return None
    width, height = picture_size(_aspect(render), size)
    depsgraph = bpy.context.evaluated_depsgraph_get()
    evaluated = camera.evaluated_get(depsgraph)
    pose, lens = rigid(matrix_of(evaluated.matrix_world)), _lens(evaluated, depsgraph, width, height)
    return Viewpoint(pose, lens, width, height, camera.name, scene.frame_current)


def _aspect(render: bpy.types.RenderSettings) -> float:
    return render.resolution_x * render.pixel_aspect_x / (render.resolution_y * render.pixel_aspect_y)


def walks_along(curve: bpy.types.Object, aspect: float) -> list[Walkthrough]:
    """One for each spline of a curve object."""
    return [along(curve.name, line, aspect) for line in _lines_of(curve) if diagonal(line) > 0]


def _camera_viewpoints(scene: bpy.types.Scene, width: int, height: int) -> dict[str, list[Viewpoint]]:
    frames = _frames_of_cameras(scene)
    names = {camera: camera.name_full if camera.library else camera.name for camera in frames}
    seen: dict[str, list[Viewpoint]] = {name: [] for name in names.values()}
    if not frames:
        return seen
    with Overrides() as changes:
        aside = changes.add_scene(scene, frames)
        for camera in frames:
            changes.override(camera, hide_viewport=False)
        for frame in sorted({f for wanted in frames.values() for f in wanted}, key=lambda f: f or 0):
            aside.frame_set(scene.frame_current if frame is None else frame)
            depsgraph = dynamic(aside.view_layers[0]).depsgraph
            for camera in (camera for camera, wanted in frames.items() if frame in wanted):
                evaluated = camera.evaluated_get(depsgraph)
                pose, lens = matrix_of(evaluated.matrix_world), _lens(evaluated, depsgraph, width, height)
                if np.isfinite(pose).all() and np.isfinite(lens).all():
                    seen[names[camera]].append(
                        Viewpoint(rigid(pose), lens, width, height, names[camera], frame)
                    )
    return seen


def _frames_of_cameras(scene: bpy.types.Scene) -> dict[bpy.types.Object, _Frames]:
    """A camera that markers switch to is only taken while it is on."""
    cuts: list[Dynamic] = sorted(
        (marker for marker in scene.timeline_markers if marker.camera and not marker.camera.hide_render),
        key=lambda marker: marker.frame,
    )
    # The first marker's camera also has the frames before it.
    starts = [scene.frame_start, *(marker.frame for marker in cuts[1:]), scene.frame_end + 1]
    active_spans: dict[bpy.types.Object, list[range]] = {}
    for marker, start, end in zip(cuts, starts, starts[1:], strict=False):
        active_spans.setdefault(marker.camera, []).append(range(max(start, starts[0]), min(end, starts[-1])))
    others = sorted(
        (o for o in scene.objects if o.type == "CAMERA" and not o.hide_render), key=lambda o: o.name
    )
    frames: dict[bpy.types.Object, _Frames] = {}
    for camera in dict.fromkeys([scene.camera, *active_spans, *others]):
        if camera is None or camera.type != "CAMERA":
            continue
        spans = [span for span in active_spans.get(camera, ()) if span]
        if _may_move(camera):
            spans = spans or [range(starts[0], starts[-1])]
            each = max(MAX_FRAMES // len(spans), 2)
            frames[camera] = [span[index] for span in spans for index in spread_over(len(span), each)]
        elif spans and not any(scene.frame_current in span for span in spans):
            frames[camera] = [spans[0][0]]
        else:
            frames[camera] = [None]
    return frames


def _may_move(obj: bpy.types.Object, depth: int = 0) -> bool:
    if any(getattr(owner, "animation_data", None) for owner in (obj, obj.data)) or obj.rigid_body:
        return True
    targets = [getattr(constraint, "target", None) for constraint in obj.constraints]
    # Constraints may form a ring. One without a target may follow a tracked shot or a cache.
    return (
        depth > 8
        or None in targets
        or any(_may_move(o, depth + 1) for o in filter(None, [obj.parent, *targets]))
    )


def _lens(camera: bpy.types.Object, depsgraph: bpy.types.Depsgraph, width: int, height: int) -> Floats:
    if camera.data.type in ("PERSP", "ORTHO"):
        return matrix_of(camera.calc_matrix_camera(depsgraph, x=width, y=height))
    # No matrix describes a panorama, so the middle of it stands in.
    return perspective(math.radians(100), width / height, camera.data.clip_start, camera.data.clip_end)


def _paths(scene: bpy.types.Scene, seen: dict[str, list[Viewpoint]]) -> list[bpy.types.Object]:
    """The curves that are marked, and those that a camera is set to follow but does not travel along."""
    curves = [obj for obj in scene.objects if obj.type == "CURVE" and obj.get(PATH_PROPERTY)]
    for camera in (obj for obj in scene.objects if obj.type == "CAMERA" and seen.get(obj.name)):
        if diagonal(np.array([viewpoint.position for viewpoint in seen[camera.name]])) == 0:
            curves += [
                c.target
                for c in dynamic(camera).constraints
                if c.type == "FOLLOW_PATH" and c.target and c.enabled
            ]
    return sorted(set(curves), key=lambda curve: curve.name)


def _lines_of(curve: bpy.types.Object) -> list[Floats]:
    """The splines as world-space points, without the bevel or the filling that the curve may have."""
    data = dynamic(curve.data).copy()
    bare = bpy.data.objects.new("SceneProof path", data)
    try:
        data.dimensions, data.bevel_mode = "3D", "ROUND"
        data.bevel_depth = data.extrude = data.offset = 0
        mesh = bare.to_mesh()
        if mesh is None or not len(mesh.edges):
            return []
        points = transform(matrix_of(curve.matrix_world), read(mesh.vertices, "co", np.float32, 3))
        edges = read_indices(mesh.edges, "vertices", 2)
    finally:
        bpy.data.objects.remove(bare)
        bpy.data.curves.remove(data)
    chains = np.split(edges, np.flatnonzero(edges[1:, 0] != edges[:-1, 1]) + 1)
    lines = (points[np.append(chain[:, 0], chain[-1, 1])] for chain in chains)
    return [line for line in lines if np.isfinite(line).all()]
