"""Records and replays walkthroughs from a timer, so that every way of moving about still works meanwhile."""

import math
import time
from dataclasses import field, replace

import bpy
from bpy.types import Area, Context, Object, Scene
from mathutils import Matrix, Quaternion, Vector

from ..capture.rna import Dynamic
from ..core.errors import SceneProofError
from ..core.lazy_dataclass import dataclass
from ..core.views import walkthrough
from ..core.views.walkthrough import MAX_POSES, CameraPose, Walkthrough
from .main_loop import by_uid, main_region, start_timer, stop_timer, view_space, viewports
from .store import redraw, say

_RECORDING_SECONDS, _REPLAY_SECONDS = 0.1, 1 / 60
_SENSOR_HALF_WIDTH_MM = 36


@dataclass
class WalkthroughRecording:
    scene_id: int
    area_id: int
    lens: dict[str, float]
    object_id: int | None
    eye: Matrix | None
    """The viewport in the space of the object, as they stood at the start."""
    began: float = field(default_factory=time.monotonic)
    poses: list[CameraPose] = field(default_factory=list)


@dataclass
class WalkthroughReplay:
    walk: Walkthrough
    area_id: int
    view: dict[str, Dynamic]
    lens: float
    """The viewport as it was."""
    began: float = field(default_factory=time.monotonic)


recording: WalkthroughRecording | None = None
replay: WalkthroughReplay | None = None


def viewport_of(context: Context) -> Dynamic:
    """The 3D view under the button, or else the window's largest."""
    if context.area and context.area.type == "VIEW_3D":
        return context.area
    areas = [area for area in context.screen.areas if area.type == "VIEW_3D"] if context.screen else []
    return max(areas, key=lambda area: area.width * area.height, default=None)


def view_of(context: Context, name: str) -> Walkthrough:
    """What the viewport shows, as a walkthrough of one pose."""
    area = viewport_of(context)
    camera = _camera_in(area, context.scene)
    pose = _camera_pose(camera, context.scene) if camera else _viewport_pose(area)
    return Walkthrough(name, (pose,), **_lens_of(area, camera, context.scene))


def start_recording(context: Context, obj: Object | None = None) -> None:
    global recording
    area, scene = viewport_of(context), context.scene
    camera = _camera_in(area, scene, obj)
    eye = _upright(obj).inverted() @ Matrix(_viewport_pose(area).matrix.tolist()) if obj else None
    lens = _lens_of(area, camera, scene)
    recording = WalkthroughRecording(
        scene.session_uid, area.as_pointer(), lens, obj.session_uid if obj else None, eye
    )
    _record(recording)
    say("")
    start_timer(tick)


def stop_recording() -> Walkthrough:
    global recording
    made, recording = recording, None
    assert made
    _record(made)
    redraw()
    if not (scene := by_uid(bpy.data.scenes, made.scene_id)):
        raise SceneProofError("the scene in which the recording began is gone")
    # The waits for the first move and for the click on Stop are no part of the walk.
    poses = made.poses[len(made.poses) > 1 and _is_same(*made.poses[:2]) :]
    poses = poses[:-1] if len(poses) > 1 and _is_same(*poses[-2:]) else poses
    poses = [replace(pose, seconds=round(pose.seconds - poses[0].seconds, 3)) for pose in poses]
    return walkthrough.store(scene, "Walkthrough", poses, **made.lens)


def start_replay(context: Context, walk: Walkthrough) -> None:
    global replay
    stop_replay()
    area = viewport_of(context)
    space = view_space(area)
    view = {name: getattr(space.region_3d, name) for name in ("view_perspective", "view_distance")}
    view |= {name: getattr(space.region_3d, name).copy() for name in ("view_rotation", "view_location")}
    replay = WalkthroughReplay(walk, area.as_pointer(), view, space.lens)
    _show(area, walk.poses[0], space.region_3d.view_distance)
    redraw()
    start_timer(tick)


def stop_replay() -> None:
    """The viewport goes back to where it was."""
    global replay
    ended, replay = replay, None
    if ended and (area := _area(ended.area_id)):
        view_space(area).lens = ended.lens
        for name, value in ended.view.items():
            setattr(view_space(area).region_3d, name, value)
        redraw()


def forget() -> None:
    global recording
    recording = None
    stop_replay()
    stop_timer(tick)


def tick() -> float | None:
    if recording:
        _record(recording)
        redraw()
    if replay:
        area, seconds = _area(replay.area_id), time.monotonic() - replay.began
        # It rests a moment on its last pose, or a single view would only flash.
        if area and seconds < replay.walk.seconds + 1:
            _show(area, replay.walk.at(seconds), replay.view["view_distance"])
        else:
            stop_replay()
    return _REPLAY_SECONDS if replay else _RECORDING_SECONDS if recording else None


def _record(made: WalkthroughRecording) -> None:
    """Whatever has gone, such as the object after an undo, only pauses it."""
    area, scene = _area(made.area_id), by_uid(bpy.data.scenes, made.scene_id)
    obj = by_uid(bpy.data.objects, made.object_id)
    if not area or not scene or (made.object_id and not obj) or len(made.poses) >= MAX_POSES:
        return
    camera = _camera_in(area, scene, obj)
    pose = _camera_pose(camera, scene) if camera else _viewport_pose(area)
    if obj and made.eye is not None and not camera:
        first = made.poses[0] if made.poses else pose
        pose = CameraPose.of(0, _upright(obj) @ made.eye, first.field_of_view, first.ortho_width)
    # A rest needs only its two ends.
    if len(made.poses) > 1 and _is_same(pose, made.poses[-1]) and _is_same(pose, made.poses[-2]):
        made.poses.pop()
    made.poses.append(replace(pose, seconds=time.monotonic() - made.began))


def _is_same(first: CameraPose, second: CameraPose) -> bool:
    return replace(first, seconds=second.seconds) == second


def _upright(obj: Object) -> Matrix:
    """Its place and attitude, without its scale."""
    return Matrix(CameraPose.of(0, obj.matrix_world).matrix.tolist())


def _camera_in(area: Area, scene: Scene, followed: Object | None = None) -> Object | None:
    """The camera that is followed or looked through, if any."""
    space = view_space(area)
    if followed is None and space.region_3d.view_perspective == "CAMERA":
        followed = space.camera if space.use_local_camera else scene.camera
    return followed if followed and followed.type == "CAMERA" else None


def _camera_pose(camera: Object, scene: Scene) -> CameraPose:
    corners = camera.data.view_frame(scene=scene)
    width = max(corner.x for corner in corners) - min(corner.x for corner in corners)
    if camera.data.type == "ORTHO":
        return CameraPose.of(0, camera.matrix_world, ortho_width=width)
    return CameraPose.of(0, camera.matrix_world, math.degrees(2 * math.atan(width / 2 / abs(corners[0].z))))


def _viewport_pose(area: Area) -> CameraPose:
    """From the view's settings: its matrices only follow them when it is next drawn."""
    space = view_space(area)
    view, tangent = space.region_3d, _tangent_at_1_mm(area) / space.lens
    is_ortho = view.view_perspective == "ORTHO"
    # An orthographic viewport also shows what lies behind its pivot.
    back = space.clip_end / 2 if is_ortho else view.view_distance
    matrix = Matrix.LocRotScale(view.view_location, view.view_rotation, None) @ Matrix.Translation(
        (0, 0, back)
    )
    return CameraPose.of(
        0, matrix, math.degrees(2 * math.atan(tangent)), is_ortho * 2 * tangent * view.view_distance
    )


def _show(area: Area, pose: CameraPose, distance: float) -> None:
    space, tangent = view_space(area), math.tan(math.radians(pose.field_of_view) / 2)
    view, rotation = space.region_3d, Quaternion(pose.rotation).normalized()
    space.lens = _tangent_at_1_mm(area) / tangent
    view.view_perspective, view.view_rotation = "ORTHO" if pose.ortho_width else "PERSP", rotation
    view.view_distance = pose.ortho_width / (2 * tangent) or distance
    ahead = space.clip_end / 2 if pose.ortho_width else distance
    view.view_location = Vector(pose.position) - rotation @ Vector((0, 0, ahead))
    area.tag_redraw()


def _lens_of(area: Area, camera: Object | None, scene: Scene) -> dict[str, float]:
    clipping = camera.data if camera else view_space(area)
    corner = camera.data.view_frame(scene=scene) if camera else None
    aspect = (corner[0] - corner[2]).x / (corner[0] - corner[2]).y if corner else _aspect(area)
    return {"aspect": min(max(abs(aspect), 0.02), 50), "near": clipping.clip_start, "far": clipping.clip_end}


def _aspect(area: Area) -> float:
    region = main_region(area)
    return float(max(region.width, 1) / max(region.height, 1))


def _tangent_at_1_mm(area: Area) -> float:
    """Of half the view's width. Its sensor spans the longer side."""
    return _SENSOR_HALF_WIDTH_MM * min(_aspect(area), 1)


def _area(pointer: int) -> Area | None:
    return next((area for area in viewports() if area.as_pointer() == pointer), None)
