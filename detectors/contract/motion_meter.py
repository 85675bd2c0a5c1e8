"""How far two versions of a clip take an object, and all that follows it, apart."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.contract.contract_arrays import BoneWeights, ClipMotion, KeyOffsets, PlainMesh
from ...core.contract.contract_evidence import Contract
from ...core.contract.shipped_objects import ObjectRole, RestBone, bone_lineage
from ...core.contract.skinning import SkinBinding, in_space, skinned
from ...core.geometry.arrays import Floats, bounds, box_corners, diagonal, lengths, rounding_error, transform
from ...core.lazy_dataclass import dataclass
from .shape_key_changes import todays_keys

MAX_VALUES = 4_000_000
"""Of points times frames, at once."""


@dataclass(frozen=True)
class Drift:
    """The farthest that a point gets from where the reference's clip has it."""

    distance: float
    frame: float
    place: Floats
    kind: str
    """ "bone", "shape key" or "object"."""
    culprit: str = ""
    """The bone or the shape key where it starts."""


def as_today(contract: Contract, rig: str, motion: ClipMotion) -> ClipMotion:
    """A motion of the reference's armature, in the space of today's and under its bones' names."""
    if not motion.bones:
        return motion
    names = contract.bone_names(rig, motion)
    renamed = replace(motion, bones=tuple(names.get(name, "") for name in motion.bones))
    keyed = tuple(names.get(name, name) for name in motion.keyed_bones)
    return replace(in_space(renamed, contract.armature_space(rig)), keyed_bones=keyed)


def weight_matrix(
    weights: BoneWeights, names: Mapping[str, str], bones: Mapping[str, RestBone], points: Floats
) -> SkinBinding:
    """`names` gives today's name of each bone. One that is gone has no column."""
    order = {name: column for column, name in enumerate(bones)}
    columns = np.array([order.get(names.get(name, ""), -1) for name in weights.bones], int)[weights.indices]
    kept = (columns >= 0) & (weights.vertices < len(points))
    return SkinBinding.of(points, weights.vertices[kept], columns[kept], weights.weights[kept], len(bones))


def farthest(gaps: Floats) -> tuple[int, int]:
    frame, point = np.unravel_index(gaps.argmax(), gaps.shape)
    return int(frame), int(point)


class MotionMeter:
    """Both versions move today's meshes, so that only the clip can make them differ."""

    def __init__(self, contract: Contract, name: str, share: float) -> None:
        self.contract, self.name, self._share = contract, name, share
        self.today = contract.partners[name]
        self.old, self.new = contract.old.objects[name], contract.new.objects[self.today]

    def drifts(self, old: ClipMotion, new: ClipMotion) -> list[Drift]:
        """Those beyond the tolerance, of its bones, its shape keys and itself. Both have the same samples."""
        found = (self._of_bones(old, new), self._of_keys(old, new), self._of_object(old, new))
        return [drift for drift in found if drift]

    @cached_property
    def meshes(self) -> dict[str, PlainMesh]:
        """It and what follows it, in its own space."""
        objects, names = self.contract.new.objects, self.contract.todays_followers.get(self.today, [])
        names = [*names, self.today] if self.new.role is not ObjectRole.RIG else names
        to_own, meshes = np.linalg.pinv(self.new.world), {}
        for name in (name for name in names if objects[name].role is not ObjectRole.RIG):
            mesh = self.contract.new.rest_mesh(name)
            points = np.nan_to_num(transform(to_own @ objects[name].world, mesh.vertices), posinf=0, neginf=0)
            meshes[name] = replace(mesh, vertices=points)
        return {name: mesh for name, mesh in meshes.items() if len(mesh.vertices)}

    @cached_property
    def bindings(self) -> dict[str, SkinBinding]:
        """Of the meshes that an armature's bones move."""
        objects, bones, found = self.contract.new.objects, self.new.bones, {}
        for name, mesh in self.meshes.items() if bones else ():
            line = [objects[n] for n in (name, *objects[name].placement.parents) if n in objects]
            holder = next((o.placement.bone for o in line if o.placement.parent == self.today), "")
            if (skin := objects[name].skin) and skin.rig == self.today:
                weights = self.contract.new.read(skin.digest, BoneWeights)
                found[name] = weight_matrix(weights, {bone: bone for bone in bones}, bones, mesh.vertices)
            elif holder in bones:
                found[name] = SkinBinding.rigid(mesh.vertices, list(bones).index(holder), len(bones))
        return found

    @cached_property
    def box(self) -> Floats:
        clouds = [bounds(mesh.vertices) for mesh in self.meshes.values()]
        if self.new.bones and not any(self.contract.new.objects[name].skin for name in self.meshes):
            clouds.append(SkinBinding.around(self.new.bones, list(self.new.bones)).points)
        return bounds(np.concatenate(clouds or [np.zeros((1, 3))]))

    @cached_property
    def to_world(self) -> Floats:
        return self.contract.conversion @ self.new.world

    @cached_property
    def size(self) -> float:
        return diagonal(transform(self.to_world, box_corners(self.box)))

    @cached_property
    def tolerance(self) -> float:
        return self._share * self.size

    def distances(self, offsets: Floats) -> Floats:
        """In the world, of offsets in its own space."""
        return lengths(offsets @ self.to_world[:3, :3].T)

    def key_offsets(self, key: str) -> Floats:
        return self.contract.new.read(self.new.shape_keys[key].digest, KeyOffsets).offsets

    def key_tracks(self, old: ClipMotion, new: ClipMotion) -> dict[str, tuple[Floats, Floats]]:
        """By today's name. A key that a clip leaves alone is at zero."""
        names = todays_keys(self.contract, self.name)
        before = {
            names[key]: values for key, values in zip(old.keys, old.key_values.T, strict=True) if key in names
        }
        after, zero = dict(zip(new.keys, new.key_values.T, strict=True)), np.zeros(len(old.frames))
        keys = (
            before
            if self.contract.export
            else [key for key in names.values() if key in before or key in after]
        )
        return {key: (before.get(key, zero), after.get(key, zero)) for key in keys}

    def paths(self, old: ClipMotion, new: ClipMotion) -> tuple[Floats, Floats]:
        """Today's object space to the world, at each frame of each version, with its parent at rest."""
        contract, still = self.contract, self.new.local
        parent = self.to_world @ np.linalg.pinv(still)
        after = np.broadcast_to(parent[:3] @ _square(new.places, still), (len(old.frames), 3, 4))
        if not len(old.own_turns):
            return np.broadcast_to(self.to_world[:3], after.shape), after
        was = self.old.local
        spaces = [contract.armature_space(self.name)] if self.old.bones else [np.eye(4)]
        spaces += contract.spaces(self.name)[1:] * contract.stands_still(self.name)
        # Its parent may have been moved, or had a transform applied.
        parents = [self.old.world @ np.linalg.pinv(was), *[parent] * bool(self.old.placement.parents)]
        readings = (p[:3] @ _square(old.places, was) @ space for p in parents for space in spaces)
        return min(readings, key=lambda before: float(np.abs(before - after).sum())), after

    @cached_property
    def _probes(self) -> SkinBinding:
        """With no mesh to tell, or with modifiers that add to one, every deforming bone counts."""
        objects, bones = self.contract.new.objects, self.new.bones
        skinned_meshes = [objects[name] for name in self.bindings if objects[name].skin]
        is_open = not skinned_meshes or any(mesh.is_modified for mesh in skinned_meshes)
        parts = [binding.subset(binding.outermost()) for binding in self.bindings.values()]
        return SkinBinding.joined(
            [*parts, SkinBinding.around(bones, [n for n, b in bones.items() if b.deforms and is_open])]
        )

    def _of_bones(self, old: ClipMotion, new: ClipMotion) -> Drift | None:
        if not (old.bones and self.new.bones and len(self._probes.points)):
            return None
        old, bones, probes = as_today(self.contract, self.name, old), self.new.bones, self._probes
        steps = np.array_split(
            np.arange(len(old.frames)), 1 + len(old.frames) * len(probes.points) // MAX_VALUES
        )
        gaps = np.concatenate(
            [
                self.distances(skinned(probes, new.at(s), bones) - skinned(probes, old.at(s), bones))
                for s in steps
            ]
        )
        sample, point = farthest(gaps)
        if gaps[sample, point] <= self.tolerance:
            return None
        # The first bone on the way from the root that is out of place.
        tied = [
            name for name, weight in zip(bones, probes.weights[point].toarray()[0], strict=True) if weight
        ]
        chain = list(dict.fromkeys(b for name in tied for b in reversed([*bone_lineage(bones, name)])))
        # One that deforms nothing is not sampled, though it does deform once it is imported.
        chain = [name for name in chain if name in tied or (name in old.bones and name in new.bones)]
        around, at = SkinBinding.around(bones, chain), np.array([sample])
        # A slight turn near the root shows only far from it.
        columns = np.array([list(bones).index(name) for name in chain])
        levers = SkinBinding.rigid(probes.points[[point] * len(chain)], columns, len(bones))
        near, far = (
            self.distances(skinned(each, new.at(at), bones) - skinned(each, old.at(at), bones))
            for each in (around, levers)
        )
        own = np.maximum(near.reshape(len(chain), -1).max(axis=1), far.ravel())
        culprit = chain[int((own > min(self.tolerance / 2, own.max() / 2)).argmax())]
        place = transform(self.to_world, probes.points[point])
        return Drift(float(gaps[sample, point]), float(old.frames[sample]), place, "bone", culprit)

    def _of_keys(self, old: ClipMotion, new: ClipMotion) -> Drift | None:
        drifts = []
        for key, (before, after) in self.key_tracks(old, new).items() if old.keys or new.keys else ():
            changes = np.abs(after - before)
            if changes.max() > 1e-4 and self.today in self.meshes:
                reach, sample = self.distances(self.key_offsets(key)), int(changes.argmax())
                place = transform(self.to_world, self.meshes[self.today].vertices[reach.argmax()])
                drifts.append(
                    Drift(float(reach.max() * changes[sample]), old.frames[sample], place, "shape key", key)
                )
        worst = max(drifts, key=lambda drift: drift.distance, default=None)
        return worst if worst and worst.distance > self.tolerance else None

    def _of_object(self, old: ClipMotion, new: ClipMotion) -> Drift | None:
        if not len(old.own_turns) and not len(new.own_turns):
            return None
        corners = np.column_stack([box_corners(self.box), np.ones(8)])
        before, after = (corners @ path.transpose(0, 2, 1) for path in self.paths(old, new))
        sample, corner = farthest(gaps := lengths(after - before))
        travel = diagonal(before.reshape(-1, 3))
        # An exporter thins curves out by a share of their range, and a long way is stored less finely.
        slack = (self._share / 2 if self.contract.export else 2e-5) * travel + 64 * rounding_error(before)
        if gaps[sample, corner] <= self.tolerance + slack:
            return None
        return Drift(
            float(gaps[sample, corner]), float(old.frames[sample]), after[sample].mean(axis=0), "object"
        )


def _square(places: Floats, otherwise: Floats) -> Floats:
    if not len(places):
        return otherwise[None]
    return np.concatenate([places, np.broadcast_to(np.eye(4)[3], (len(places), 1, 4))], axis=1)
