"""Finds the flyer, and the course if the scene holds one."""

import numpy as np
from bpy.types import Object, Scene

from ....capture.rna import dynamic, matrix_of
from ....core.errors import SceneProofError
from ....core.geometry.arrays import Floats, bounds, transform
from ....core.wording import did_you_mean, listed
from ..course import FORMAT, Actor, Course, Role

COURSE_PROPERTY = "sceneproof_course"
"""On the scene it is the course's format, and on an object its role."""

_WITH_SURFACE = ("MESH", "CURVE", "SURFACE", "FONT", "META")


def course_flyer(scene: Scene) -> Object | None:
    if COURSE_PROPERTY not in dynamic(scene):
        return None
    return next((obj for obj in scene.objects if obj.get(COURSE_PROPERTY) == Role.FLYER), None)


def find_flyer(scene: Scene, name: str) -> Object:
    flyer: Object | None = scene.objects.get(name)
    if flyer is None:
        hint = did_you_mean(name, scene.objects.keys())
        raise SceneProofError(f"the scene has no object named '{name}'.{hint}")
    if flyer.library or (flyer.override_library and flyer.override_library.is_system_override):
        raise SceneProofError(f"'{name}' is linked from a library, so it cannot be moved. Override it first")
    return flyer


def actors_of(scene: Scene) -> list[Object]:
    return [obj for obj in scene.objects if COURSE_PROPERTY in dynamic(obj)]


def read_course(scene: Scene) -> Course:
    if scene[COURSE_PROPERTY] != FORMAT:
        raise SceneProofError(
            f"the course has format {scene[COURSE_PROPERTY]}, and this SceneProof plays {FORMAT}. "
            "Update SceneProof"
        )
    actors = [_actor(obj) for obj in actors_of(scene)]
    if missing := sorted({Role.CLOUD, Role.FIELD} - {actor.role for actor in actors}):
        raise SceneProofError(f"the course has no object whose '{COURSE_PROPERTY}' is '{missing[0]}'")
    return Course(actors)


def world_box(objects: list[Object]) -> Floats | None:
    """None if none of them has a surface."""
    corners = [
        transform(matrix_of(obj.matrix_world), np.array(obj.bound_box))
        for obj in objects
        if obj.type in _WITH_SURFACE
    ]
    return bounds(np.concatenate(corners)) if corners else None


def _actor(obj: Object) -> Actor:
    if (role := obj[COURSE_PROPERTY]) not in list(Role):
        roles = listed(list(Role), len(Role))
        raise SceneProofError(f"'{obj.name}' has the role '{role}'; a course knows {roles}")
    place, box = obj.matrix_world.translation, world_box([obj])
    half = np.abs(obj.scale[:]) * obj.empty_display_size if box is None else (box[1] - box[0]) / 2
    half_size = complex(*np.maximum(half[::2], 0.01))
    return Actor(obj.name, Role(role), complex(place.x, place.z), place.y, half_size, tuple(obj.color))
