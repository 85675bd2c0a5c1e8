"""Selects the objects of a row, and turns the view to the place of its fault."""

from collections.abc import Sequence

import bpy
import numpy as np
from bpy.types import Area, Context, Depsgraph, Object
from mathutils import Vector

from ..capture.rna import dynamic, matrix_of
from ..capture.scene.naming import objects_by_name
from ..core.geometry.arrays import Floats, bounds, diagonal, transform
from .main_loop import covered_width, main_region, view_space
from .results import ListedFinding
from .store import state

_MARGIN = 1.25
MIN_SHARE = 0.9
"""Of the object's size, so that a small fault is shown with its surroundings."""
_SENSOR_HALF_WIDTH_MM = 36


def selectable(context: Context, obj: Object | None) -> bool:
    return bool(obj and obj.visible_get(view_layer=context.view_layer) and not obj.hide_select)


def leave_mode(context: Context) -> None:
    if context.mode != "OBJECT" and dynamic(bpy.ops.object.mode_set).poll():
        bpy.ops.object.mode_set(mode="OBJECT")


def select(context: Context, objects: Sequence[Object]) -> None:
    """The first becomes active. An artist who is already editing it stays in that mode."""
    if objects and context.mode != "OBJECT" and context.view_layer.objects.active == objects[0]:
        return
    leave_mode(context)
    for obj in list(context.view_layer.objects.selected):
        obj.select_set(False)
    for obj in objects:
        obj.select_set(True)
    if objects:
        context.view_layer.objects.active = objects[0]


def show(context: Context, entries: Sequence[ListedFinding]) -> None:
    known = objects_by_name()
    names = dict.fromkeys(name for entry in entries for name in entry.names)
    select(context, [known[name] for name in names if selectable(context, known.get(name))])
    if len(entries) == 1 and entries[0].finding.frame is not None:
        context.scene.frame_set(entries[0].finding.frame)
    depsgraph = context.evaluated_depsgraph_get()
    spheres = [sphere for entry in entries if (sphere := _bounding_sphere(entry, known, depsgraph))]
    if spheres and context.area and context.area.type == "VIEW_3D":
        box = bounds(np.array([centre + side * radius for centre, radius in spheres for side in (-1, 1)]))
        radius = spheres[0][1] if len(spheres) == 1 else float(np.ptp(box, axis=0).max()) * 0.6
        frame(context.area, box.mean(axis=0), radius)


def frame(area: Area, centre: Floats, radius: float) -> None:
    """Centres it in what the sidebar leaves free, and keeps the direction of view."""
    space, region = view_space(area), main_region(area)
    view = space.region_3d
    if view.view_perspective == "CAMERA":
        rotation = view.view_matrix.inverted().to_quaternion()
        view.view_perspective, view.view_rotation = "PERSP", rotation
    covered = covered_width(area, "UI")
    tangent_a_pixel = 2 * _SENSOR_HALF_WIDTH_MM / space.lens / max(region.width, region.height)
    free_pixels = max(min(region.width - covered, region.height), 100)
    distance = max(_MARGIN * radius / (tangent_a_pixel * free_pixels / 2), 1.5 * space.clip_start + radius)
    aside = view.view_rotation @ Vector((distance * tangent_a_pixel * covered / 2, 0, 0))
    view.view_location, view.view_distance = Vector(centre.tolist()) + aside, distance


def _bounding_sphere(
    entry: ListedFinding, known: dict[str, Object], depsgraph: Depsgraph
) -> tuple[Floats, float] | None:
    """The centre and the radius of what is worth seeing."""
    found, obj = entry.finding, known.get(entry.finding.object or "")
    whole = np.empty((0, 3))
    if obj:
        evaluated = obj.evaluated_get(depsgraph)
        whole = _finite(transform(matrix_of(evaluated.matrix_world), np.array(evaluated.bound_box)))
    place = np.empty((0, 3))
    # The place of a stale finding is where the object was.
    if not (obj and state.is_stale(entry)):
        picture, elements = found.illustration, found.elements
        if picture and picture.points is not None:
            place = picture.points
        elif picture and picture.lines is not None:
            place = np.concatenate(
                [ends.reshape(-1, 3) for ends in (picture.lines, picture.ghost) if ends is not None]
            )
        elif picture and picture.ghost is not None:
            place = np.concatenate([picture.ghost.reshape(-1, 3), whole])
        elif elements and obj and elements.source == found.object:
            place = transform(matrix_of(obj.matrix_world), elements.centres)
        if found.location:
            place = np.concatenate([place, [found.location]])
    place = _finite(place) if len(_finite(place)) else whole
    if not len(place):
        return None
    size = max(diagonal(place), MIN_SHARE * diagonal(whole) if len(whole) else 0)
    return bounds(place).mean(axis=0), size / 2 or 1.0


def _finite(points: Floats) -> Floats:
    kept: Floats = points[np.isfinite(points).all(axis=1)]
    return kept
