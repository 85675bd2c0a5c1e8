"""Where a mesh goes as Blender evaluates it: through its modifiers, or as a part of other meshes."""

from collections.abc import Iterator

import numpy as np

from ...core.contract.contract_arrays import BoneWeights, ClipFrame, Deformation, RestPoints
from ...core.contract.shipped_objects import ShippedObject, SkinEntry
from ...core.contract.skinning import SkinBinding, skinned
from ...core.contract.vertex_pairing import VertexPairing
from ...core.geometry.arrays import Floats, Ints, transform
from ...core.lazy_dataclass import dataclass
from .clip_matching import ClipMatcher
from .motion_meter import MotionMeter, weight_matrix


@dataclass(frozen=True)
class Misshape:
    """The farthest that a mesh is out of shape in one pose."""

    distance: float
    stance: ClipFrame
    place: Floats
    vertices: int
    mesh: str
    """Today's object that holds that place."""


def approved_binding(meter: MotionMeter, old: ShippedObject, skin: SkinEntry) -> SkinBinding:
    """The reference's vertices and weights, in today's armature."""
    contract = meter.contract
    points = transform(_to_rig(meter, old), contract.old.read(skin.points, RestPoints).positions)
    stored = contract.old.read(skin.digest, BoneWeights)
    return weight_matrix(stored, contract.bone_names(skin.rig, stored), meter.new.bones, points)


def _to_rig(meter: MotionMeter, old: ShippedObject) -> Floats:
    return np.asarray(np.linalg.pinv(meter.old.world @ meter.contract.armature_space(meter.name)) @ old.world)


def misshapes(matcher: ClipMatcher, name: str, skin: SkinEntry) -> Iterator[Misshape]:
    """Nothing is evaluated while the mesh is as it was, or where its weights say it all."""
    meter = matcher.meter(skin.rig)
    contract, old = meter.contract, meter.contract.old.objects[name]
    new = contract.partner(name)
    now = new and new.skin
    if now and (now.digest, now.points, now.stack) == (skin.digest, skin.points, skin.stack):
        return
    own = [contract.partners[name]] if now else []
    heirs = [] if now and now.points == skin.points else _heirs(meter, name, skin)
    if not (heirs or (now and (skin.stack or now.stack))):
        return
    meshes = own + heirs
    if skin.poses:
        stored = contract.old.read(skin.poses, Deformation)
        found = {matcher.frame_today(skin.rig, s): row for row, s in enumerate(stored.stances)}
        today = contract.new.deformation(meter.today, meshes, list(filter(None, found)))
        rows = np.array([found[stance] for stance in today.stances], int)
        to_today = np.linalg.pinv(contract.armature_space(skin.rig))
        points, offsets = transform(to_today, stored.points), stored.offsets[rows] @ to_today[:3, :3].T
        # A clip that plays differently is a fault of its own.
        stances = {
            index: stored.stances[row]
            for index, row in enumerate(rows)
            if not meter.drifts(stored.at(rows[[index]]), today.at(np.array([index])))
        }
    else:
        today, binding = contract.new.deformation(meter.today, meshes), approved_binding(meter, old, skin)
        points, stances = binding.points, dict(enumerate(today.stances))
        offsets = (
            skinned(binding, today, meter.new.bones, skin.preserves_volume) - points if stances else points
        )
    pairing = VertexPairing(points, today.points, [np.eye(4)])
    for index, stance in stances.items() if len(pairing.old) else ():

        def measure(olds: Ints, news: Ints, index: int = index) -> Floats:
            return meter.distances(offsets[index, olds] - today.offsets[index, news])

        gaps, partners = pairing.gaps(measure, meter.tolerance)
        if count := int((gaps > meter.tolerance).sum()):
            worst = partners[gaps.argmax()]
            place = transform(meter.to_world, today.points[worst])
            yield Misshape(float(gaps.max()), stance, place, count, meshes[today.owners[worst]])


def _heirs(meter: MotionMeter, name: str, skin: SkinEntry) -> list[str]:
    """Today's other meshes that have gained vertices of its, as by a join or a separation."""
    contract, found = meter.contract, []
    old = contract.old.objects[name]
    for other, obj in contract.new.objects.items():
        before = contract.old.objects.get(contract.old_names.get(other, ""))
        was, now = (each and each.skin and each.skin.points for each in (before, obj))
        # An exporter cuts every mesh anew.
        has_grown = was != now and not (contract.export and name in contract.partners)
        if before is not old and obj.role is old.role and (before is None or has_grown):
            found.append(other)
    if not found:
        return []
    points = contract.old.read(skin.points, RestPoints).positions
    to_old = np.linalg.pinv(_to_rig(meter, old)) @ np.linalg.pinv(meter.new.world)

    def is_heir(other: str) -> bool:
        vertices = contract.new.rest_mesh(other).vertices
        space = to_old @ contract.new.objects[other].world
        # A prop that only touches it holds little of it, and is little of it.
        return 2 * len(VertexPairing(points, vertices, [space]).old) > min(len(points), len(vertices))

    return list(filter(is_heir, found))
