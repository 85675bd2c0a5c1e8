"""Sets a performance up in a scene, shows its frames there, and puts everything back."""

import math

import bpy
import numpy as np
from bpy.types import Depsgraph, Object, Scene
from mathutils import Matrix, Quaternion, Vector

from ....capture.rna import dynamic, matrix_of
from ....core.geometry.arrays import Floats
from ....core.lazy_dataclass import dataclass
from ... import own_values
from ..course import Channels
from ..flight import Flight, Mode
from ..performance import FlightFrame, Performance
from .course_objects import actors_of, course_flyer, find_flyer, read_course, world_box
from .obstacles import Obstacles

_POINT_RADIUS_M = 0.3
"""Of a flyer without a surface, such as a camera."""


@dataclass(frozen=True)
class FlightOptions:
    flyer: str
    mode: Mode = Mode.FREE
    speed: float = 1.0
    clearance: float = 0.0
    """How far the flyer's middle stays from surfaces. 0 takes it from the flyer's size."""


class FlightScene:
    """It holds no reference into Blender's data, which undo would invalidate."""

    def __init__(self, scene: Scene, depsgraph: Depsgraph, options: FlightOptions) -> None:
        flyer = find_flyer(scene, options.flyer)
        course = read_course(scene) if flyer == course_flyer(scene) else None
        self.flyer_name, self._scene_id = str(flyer.name), scene.session_uid
        self.start_pose = matrix_of(flyer.matrix_world)
        metre = 1 / scene.unit_settings.scale_length if scene.unit_settings.system != "NONE" else 1.0
        parts = [flyer] if course else [flyer, *flyer.children_recursive]
        # A camera keeps its eye out of walls, whatever hangs on it.
        box = None if flyer.type == "CAMERA" else world_box(parts)
        centre = self.start_pose[:3, 3].copy() if box is None or course else box.mean(axis=0)
        own_radius = 0.0 if box is None else float((box[1] - box[0]).max()) / 2
        radius = options.clearance or own_radius or _POINT_RADIUS_M * metre
        actors = actors_of(scene) if course else [flyer]
        ignored = {obj for actor in actors for obj in (actor, *actor.children_recursive)}
        mode = Mode.SIDE_VIEW if course else options.mode
        obstacles = Obstacles(depsgraph, ignored, centre, radius)
        flight = Flight(centre, _heading(flyer, mode), mode, options.speed * metre, obstacles.slide)
        self.performance = Performance(flight, scene.render.fps / scene.render.fps_base, course)
        self.eye = _eye(flight, radius)
        """Where a walkthrough looks from, if the flyer is no camera."""
        self._placement = _Placement(flyer)
        self._ids = {obj.name: obj.session_uid for obj in actors}
        self._before: Channels = {}
        self._added: list[tuple[str, str]] = []
        for name, path in self.channels(self.performance.frame()):
            obj = dynamic(self.object(name))
            if path.startswith("[") and path[2:-2] not in obj:
                obj[path[2:-2]] = 0.0
                self._added.append((name, path[2:-2]))
            self._before[name, path] = tuple(np.ravel(obj.path_resolve(path)).tolist())

    def object(self, name: str) -> Object | None:
        """The one that had this name at the start, or None if it was deleted."""
        obj: Object | None = bpy.data.objects.get(name)
        wanted = self._ids[name]
        if obj is None or obj.session_uid != wanted:
            obj = next((obj for obj in bpy.data.objects if obj.session_uid == wanted), None)
        return obj

    def channels(self, frame: FlightFrame) -> Channels:
        own = self._placement.moved(frame.motion)
        own |= {f'["{name}"]': (value,) for name, value in frame.driver_values.items()}
        return {(self.flyer_name, path): values for path, values in own.items()} | frame.channels

    def show(self) -> None:
        self._note_own(self._before)
        self._set(self.channels(self.performance.frame()))

    def restore(self) -> None:
        self._placement.rewind()
        self._set(self._before)
        self._note_own({})

    def remove_added(self) -> None:
        """The driver properties that this flight brought."""
        for name, key in self._added:
            if obj := self.object(name):
                obj.pop(key, None)

    def _note_own(self, channels: Channels) -> None:
        values = {
            f'objects["{bpy.utils.escape_identifier(obj.name)}"]'
            + (path if path.startswith("[") else f".{path}[{index}]"): value
            for (name, path), row in channels.items()
            if (obj := self.object(name))
            for index, value in enumerate(row)
        }
        for scene in (scene for scene in bpy.data.scenes if scene.session_uid == self._scene_id):
            own_values.note(scene, own_values.FLIGHT, values)

    def _set(self, channels: Channels) -> None:
        for (name, path), values in channels.items():
            if (obj := self.object(name)) is None:
                continue
            if not path.startswith("["):
                setattr(obj, path, values)
            elif obj.get(path[2:-2]) != values[0]:
                obj[path[2:-2]] = float(values[0])
                # Blender tells drivers nothing when a script sets a custom property.
                obj.update_tag(refresh={"OBJECT"})


class _Placement:
    """Turns motion in the world into the object's own location and rotation. Its scale is never touched."""

    def __init__(self, obj: Object) -> None:
        self._mode = str(obj.rotation_mode)
        self._parent = Matrix()
        if obj.parent and obj.parent_type == "OBJECT":
            self._parent = obj.parent.matrix_world @ obj.matrix_parent_inverse
        elif obj.parent:
            self._parent = obj.matrix_world @ obj.matrix_basis.inverted_safe()
        self._offset, self._location = obj.delta_location.copy(), obj.location + obj.delta_location
        self._delta = obj.delta_rotation_quaternion.normalized()
        self._first_euler = obj.rotation_euler.copy()
        if self._mode == "QUATERNION":
            self._rotation = obj.rotation_quaternion.normalized()
        elif self._mode == "AXIS_ANGLE":
            angle, *axis = obj.rotation_axis_angle
            self._rotation, self._delta = Quaternion(axis, angle), Quaternion()
        else:
            self._rotation = obj.rotation_euler.to_quaternion()
            self._delta = obj.delta_rotation_euler.to_quaternion()
        self.rewind()

    def rewind(self) -> None:
        self._euler, self._quaternion = self._first_euler, self._rotation

    def moved(self, motion: Floats) -> dict[str, tuple[float, ...]]:
        """Each rotation is the spelling nearest to the last, so that keyframes never spin the long way."""
        local = self._parent.inverted_safe() @ Matrix(motion.tolist()) @ self._parent
        turned = self._delta.inverted() @ local.to_quaternion() @ self._delta @ self._rotation
        turned.make_compatible(self._quaternion)
        self._quaternion = turned
        values = {"location": (local @ self._location - self._offset)[:]}
        if self._mode == "QUATERNION":
            return values | {"rotation_quaternion": turned[:]}
        if self._mode == "AXIS_ANGLE":
            axis, angle = turned.to_axis_angle()
            return values | {"rotation_axis_angle": (angle, *axis[:])}
        self._euler = turned.to_euler(self._mode, self._euler)
        return values | {"rotation_euler": self._euler[:]}


def _heading(flyer: Object, mode: Mode) -> float:
    """A camera flies where it looks. Other objects face their own -Y, and in 2D are seen from the front."""
    if flyer.type != "CAMERA" and mode is Mode.SIDE_VIEW:
        return 0.0
    turn = flyer.matrix_world.to_3x3()
    forward = turn @ Vector((0, 0, -1) if flyer.type == "CAMERA" else (0, -1, 0))
    if forward.xy.length < 0.01 * forward.length:
        forward = turn @ Vector((0, 1, 0) if flyer.type == "CAMERA" else (0, 0, 1)) * -forward.z
    return math.atan2(-forward.x, forward.y)


def _eye(flight: Flight, radius: float) -> Floats:
    right, forward, up = flight.axes.T
    pose = np.eye(4)
    pose[:3] = np.column_stack([right, up, -forward, flight.position + 0.5 * radius * forward])
    return pose
