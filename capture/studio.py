"""Sweeps one object at a time, alone and under a fixed light, so that nothing else can be blamed on it."""

from pathlib import Path
from typing import Any

import bpy
import numpy as np
from mathutils import Matrix

from ..core.arrays import Floats, bounds, diagonal, inverse, lengths, transform, translation
from ..core.cameras import Cameras, frame
from ..core.evidence import Subject
from ..core.facts import facts_of, sources_of
from ..core.look import Look
from ..core.surface import Surface, surface_of
from ..core.sweep import Sweep, to_display
from .exr import read_passes
from .rig import Rig
from .shader_probes import PROBE, add_probes, detach_projectors, switch_off_lights
from .survey import objects_by_name

_PLAIN_RESOLUTION, _DETAILED_RESOLUTION = 128, 192
_DETAILED_TRIANGLES, _DETAILED_TEXELS = 5000, 256
_MOST_TILED_INSTANCES = 500
_COLOR_PASSES = ("DiffCol", "GlossCol", "TransCol", "Emit")
_AMBIENT = 0.18
_BACKGROUND_DEPTH = 1e9

_Passes = dict[str, Floats]


class Studio:
    """Changes the open file for good, so it belongs in the worker, after the survey."""

    def __init__(self, source: Any, scratch: Path, engine: str = "cycles") -> None:
        self._objects = objects_by_name()
        self._image = scratch / "sweep.exr"
        _freeze_metaballs(self._objects)
        switch_off_lights()
        add_probes()
        self._projectors = detach_projectors()
        self._rig = Rig(source, engine)

    def capture(self, subject: Subject, studio: Floats | None = None) -> Look:
        """Sweep with cameras that frame the object as it is."""
        surface = surface_of(subject)
        studio = _studio_matrix(subject, surface) if studio is None else studio
        # Hair and displacement reach beyond the vertices by an unknown length.
        slack = 0.25 if {"hair", "displacement"} & set(surface.omitted) else 0.0
        cameras = frame(surface.vertices, studio, _resolution(subject, surface), slack)
        return Look(facts_of(subject), surface, self._sweep(subject, surface, cameras, np.eye(4)))

    def replay(self, subject: Subject, approved: Cameras, to_approved: Floats) -> Look:
        """Sweep with the approved cameras: framing anew would hide a change of size."""
        surface = surface_of(subject).transformed(to_approved)
        cameras = approved.widened_for(transform(approved.studio, surface.vertices))
        return Look(facts_of(subject), surface, self._sweep(subject, surface, cameras, to_approved))

    def _sweep(self, subject: Subject, surface: Surface, cameras: Cameras, to_approved: Floats) -> Sweep:
        for index, name in enumerate(sources_of(subject)):
            self._objects[name][PROBE] = float(index + 1)
            self._objects[name].update_tag()
        stage = cameras.studio @ to_approved
        for stand_in, matrix in self._projectors:
            stand_in.matrix_parent_inverse = Matrix((stage @ inverse(subject.matrix)).tolist()) @ matrix
        across, deep = cameras.reach(transform(cameras.studio, surface.vertices))
        distance = 2 * max(deep, cameras.half_width)
        tiled = (
            across <= cameras.half_width
            and not surface.omitted
            and sum(len(part.placements) for part in subject.parts) <= _MOST_TILED_INSTANCES
            and not any(material.is_world_mapped for material in subject.materials)
        )
        shoot = self._shoot_tiled if tiled else self._shoot_singly
        obj = self._holder_of(subject.members) if subject.members else self._objects[subject.name]
        grainy = "volume" in surface.omitted or any(material.is_grainy for material in subject.materials)
        # A second take with other random numbers shows where the first cannot be trusted.
        takes = [(2, 0), (2, 1)] if grainy else [(1, 0)]
        return _develop(cameras, distance, [shoot(obj, cameras, stage, distance, *take) for take in takes])

    def _holder_of(self, names: tuple[str, ...]) -> Any:
        """One object that shows several, each where it stands in the world."""
        holder = bpy.data.objects.new(PROBE, None)
        holder.instance_type, holder.instance_collection = "COLLECTION", bpy.data.collections.new(PROBE)
        for name in names:
            holder.instance_collection.objects.link(self._objects[name])
        return holder

    def _shoot_tiled(
        self, obj: Any, cameras: Cameras, stage: Floats, distance: float, samples: int, seed: int
    ) -> _Passes:
        """All views in one render: a row of copies, each turned as its camera would see it."""
        views, size = len(cameras.poses), cameras.resolution
        offsets = (np.arange(views) - (views - 1) / 2) * 2 * cameras.half_width
        places = np.array([translation(np.array([offset, 0, 0])) for offset in offsets])
        self._rig.show(obj, places @ cameras.views @ stage)
        self._rig.aim(np.eye(4), distance, cameras.pixel_size, views * size, size)
        self._rig.render(str(self._image), samples, seed)
        passes = read_passes(self._image)
        return {name: image.reshape(size, views, size).swapaxes(0, 1) for name, image in passes.items()}

    def _shoot_singly(
        self, obj: Any, cameras: Cameras, stage: Floats, distance: float, samples: int, seed: int
    ) -> _Passes:
        self._rig.show(obj, stage[None])
        views = []
        for pose in cameras.poses:
            self._rig.aim(pose, distance, cameras.pixel_size, cameras.resolution, cameras.resolution)
            self._rig.render(str(self._image), samples, seed)
            views.append(read_passes(self._image))
        return {name: np.stack([view[name] for view in views]) for name in views[0]}


def _develop(cameras: Cameras, distance: float, takes: list[_Passes]) -> Sweep:
    first = takes[0]
    covered = (first["Depth.Z"] > 0) & (first["Depth.Z"] < min(_BACKGROUND_DEPTH, 1.999 * distance))

    def rgb(take: _Passes, name: str) -> Floats:
        if f"{name}.R" not in take:
            return np.zeros((int(covered.sum()), 3), np.float32)
        return np.stack([take[f"{name}.{channel}"][covered] for channel in "RGB"], axis=-1)

    def image(values: Any) -> Any:
        whole = np.zeros(covered.shape + values.shape[1:], values.dtype)
        whole[covered] = values
        return whole

    colors = [np.sum([rgb(take, name) for name in _COLOR_PASSES], axis=0) for take in takes]
    lits = [rgb(take, "Combined") + _AMBIENT * color for take, color in zip(takes, colors, strict=True)]
    shines = [
        (rgb(take, "GlossDir") * rgb(take, "GlossCol")) @ np.full((3, 1), 1 / 3, np.float32) for take in takes
    ]
    alphas = [np.round(np.clip(take["Combined.A"][covered], 0, 1) * 255) for take in takes]
    grain = np.abs(alphas[0] - alphas[-1])
    for pair in (colors, lits, shines) if len(takes) > 1 else ():
        grain = np.maximum(
            grain, np.abs(to_display(pair[0]).astype(np.int16) - to_display(pair[-1])).max(axis=1)
        )
    probe = rgb(first, PROBE)
    return Sweep(
        cameras,
        depth=np.where(covered, first["Depth.Z"] - np.float32(distance), np.float32(np.nan)),
        ids=image(np.clip(np.round(probe[:, 1]), 1, 2**16 - 1).astype(np.uint16)),
        backfacing=image(probe[:, 0] > 0.5),
        color=image(to_display(np.mean(colors, axis=0))),
        lit=image(to_display(np.mean(lits, axis=0))),
        shine=image(to_display(np.mean(shines, axis=0))[:, 0]),
        opacity=image(np.mean(alphas, axis=0).astype(np.uint8)),
        grain=image(grain.astype(np.uint8)),
    )


def _studio_matrix(subject: Subject, surface: Surface) -> Floats:
    """As in the world, but at the origin, where single precision is finest."""
    world = transform(subject.matrix, surface.vertices)
    centre = bounds(world).mean(axis=0)
    stays = any(material.is_world_mapped for material in subject.materials)
    if stays and lengths(centre) < 200 * diagonal(world):
        return subject.matrix
    return translation(-centre) @ subject.matrix


def _resolution(subject: Subject, surface: Surface) -> int:
    names = {texture.image for material in subject.materials for texture in material.textures}
    detailed = (
        len(surface.triangles) > _DETAILED_TRIANGLES
        or bool(surface.omitted)
        or any(max(bpy.data.images[name].size) > _DETAILED_TEXELS for name in names)
    )
    return _DETAILED_RESOLUTION if detailed else _PLAIN_RESOLUTION


def _freeze_metaballs(objects: dict[str, Any]) -> None:
    """A metaball is built from its whole family in the scene, so it cannot leave that scene."""
    balls = {name: obj for name, obj in objects.items() if obj.type == "META" and obj.users_scene}
    for ball in balls.values():
        ball.data.resolution, ball.hide_viewport = ball.data.render_resolution, ball.hide_render
    for name, ball in balls.items():
        mesh = bpy.data.meshes.new_from_object(ball.evaluated_get(bpy.context.evaluated_depsgraph_get()))
        objects[name] = bpy.data.objects.new(PROBE, mesh)
