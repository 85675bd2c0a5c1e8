"""contract.weights: which bones a mesh follows, judged in the poses of every clip."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.contract.contract_arrays import BoneWeights, ClipMotion, RestPoints
from ...core.contract.contract_evidence import Claim, Contract, ContractPart, Matcher, data_path
from ...core.contract.shipped_objects import ClipUse, RestBone, ShippedObject, SkinEntry, bone_lineage
from ...core.contract.skinning import BEND, SkinBinding, skinned
from ...core.exchange.remedies import edit_remedy
from ...core.findings import Difference, Finding, Illustration, Remedy, Severity, as_vector
from ...core.geometry.arrays import Floats, Ints, affine, diagonal, lengths, spread_over, transform
from ...core.geometry.nearest import nearest_points
from ...core.lazy_dataclass import dataclass
from ...core.spans import from_zero
from ...core.wording import count
from ..baseline.scene_changes import find_missing
from ..baseline.shape import find_shape_changes
from ..registry import check
from . import contract_wording as words
from .clay_films import heat_at_rest, shown_samples, side_by_side
from .clip_matching import ClipMatcher
from .evaluated_skins import Misshape, approved_binding, misshapes
from .motion_meter import MotionMeter, as_today, farthest, weight_matrix
from .rig_bones import broken_bones
from .told_elsewhere import any_of, dropped, found_by, in_motion

MAX_PROBES = 800
MAX_DUAL_QUATERNION_FRAMES = 24
_SAME_WEIGHTS = 2e-3


@dataclass(frozen=True, eq=False)
class _Reweighting:
    """The reference's vertices in today's armature, under the old weights and under today's."""

    old: SkinBinding
    new: SkinBinding
    changed: Ints
    """Those that differ most come first."""
    partners: Ints
    """Today's vertex for each."""
    volumes: tuple[bool, bool]

    @property
    def influences(self) -> list[int]:
        """The most bones that a vertex followed, and follows."""
        return [int(np.diff(binding.weights.indptr).max()) for binding in (self.old, self.new)]

    def posed(self, rows: Ints, motion: ClipMotion, bones: dict[str, RestBone]) -> tuple[Floats, Floats]:
        # Where both preserve volume, plain blending tells them apart as well, and faster.
        old, new = self.volumes if self.volumes[0] != self.volumes[1] else (False, False)
        return skinned(self.old.subset(rows), motion, bones, old), skinned(
            self.new.subset(rows), motion, bones, new
        )


@check("contract.weights", severity=Severity.ERROR)
def find_weight_changes(contract: Contract, settings: words.ReachSettings) -> Iterator[Finding]:
    """A mesh follows its bones otherwise, in some clip.

    The old weights and today's are compared in the approved poses of every clip, playing or not. An
    armature without clips is bent at every bone. Normalising weights, reordering vertex groups, and a change
    that no clip shows do not count. Preserve Volume counts by its result. A mesh with other modifiers,
    envelopes or a mask, and one that was joined or separated, is also evaluated in up to 12 of those poses.
    """
    matcher = ClipMatcher(contract, settings.share(contract))
    for name, old in () if contract.export and contract.export.is_flat else contract.old.objects.items():
        skin = old.skin if name in contract.judged else None
        if skin and skin.rig in contract.partners and contract.old.objects[skin.rig].bones:
            meter, new = matcher.meter(skin.rig), contract.partner(name)
            change = new and _reweighting(meter, name, old, skin, new)
            if change and len(change.changed) and (found := list(_judged(meter, name, change))):
                yield from found
            elif shapes := list(misshapes(matcher, name, skin)):
                yield _misshapen(meter, name, skin, shapes)


def _misshapen(meter: MotionMeter, name: str, skin: SkinEntry, shapes: list[Misshape]) -> Finding:
    contract, export, worst = meter.contract, meter.contract.export, max(shapes, key=lambda s: s.distance)
    clips, now = {shape.stance.clip for shape in shapes}, contract.new.objects[worst.mesh].skin
    fix = "Undo that edit."
    if export and skin.stack:
        cause = f"{export.format_name} carries only weights, not what its modifiers make of each pose"
        fix = "Apply or remove its other modifiers, and use no envelopes or mask in the Armature modifier."
    elif export:
        cause, fix = "it arrived with other weights", words.CHECK_OPTIONS
    elif worst.mesh != contract.partners.get(name):
        how = "other weights or modifiers" if now else "no Armature modifier"
        cause = f"vertices of '{name}' are now in '{worst.mesh}', with {how}"
        fix = "Give them the weights and the modifiers that they had."
    elif now and now.stack != skin.stack:
        cause = "its modifiers changed, or the bones that they use"
    else:
        cause = "its vertex groups or its vertices changed, and its modifiers pass that on"
    metres = contract.units.metres(worst.distance)
    finding = Finding(
        name if export and export.is_ours else worst.mesh,
        f"Its bones take it {_how_far(contract, worst.distance, *worst.stance, len(clips))}",
        cause,
        fix,
        location=as_vector(worst.place),
        related=(name,) * (worst.mesh != contract.partners.get(name) and not export),
        measures={"distance_m": metres, "share_of_size": worst.distance / meter.size},
        topic="weights" if worst.mesh == contract.partners.get(name) else f"weights of {name}",
        is_remark=bool(export) and worst.distance < 2 * meter.tolerance,
        spans=from_zero(distance_m=metres, vertices=worst.vertices),
    )
    is_playing = any(
        clip in clips and entry.use is ClipUse.PLAYING for clip, entry in meter.old.clips.items()
    )
    own = contract.names_of(name) | {worst.mesh}
    told = any_of(_told(meter, own, is_playing), found_by(own, find_shape_changes))
    return contract.claim(finding, Claim((ContractPart(name, "skin" * (name in contract.partners)),), told))


def _how_far(contract: Contract, distance: float, clip: str, frame: float, clips: int) -> str:
    when = f"in the clip '{clip}', at frame {frame:g}" if clip else "once its bones are bent"
    others = f" That shows in {count(clips - 1, 'other clip')} too." * (clips > 1)
    return f"{contract.units.length(distance)} out of shape {when}.{others}"


def _told(meter: MotionMeter, own: frozenset[str], is_playing: bool) -> Matcher:
    return any_of(
        dropped("skinning", own), broken_bones(meter.contract, meter.name), found_by(own, find_missing),
        in_motion(own) if is_playing else None,
    )  # fmt: skip


def _reweighting(
    meter: MotionMeter, name: str, old: ShippedObject, skin: SkinEntry, new: ShippedObject
) -> _Reweighting | None:
    contract, bones = meter.contract, meter.new.bones
    now = new.skin if new.skin and new.skin.rig == meter.today else None
    volumes = skin.preserves_volume, bool(now and now.preserves_volume)
    if now and now.digest == skin.digest and volumes[0] == volumes[1]:
        return None
    before = approved_binding(meter, old, skin)
    points = before.points
    if now is None:
        is_held = new.placement.parent == meter.today and new.placement.bone in bones
        after = SkinBinding.rigid(points, list(bones).index(new.placement.bone) if is_held else 0, len(bones))
        everything = np.arange(len(points))
        return _Reweighting(
            before, replace(after, weights=after.weights * is_held), everything, everything[:0], volumes
        )
    pairing, positions = (
        contract.vertex_pairing(name, skin, now),
        contract.new.read(now.points, RestPoints).positions,
    )
    is_same_mesh = pairing.share > 0.99 and np.isclose(
        diagonal(transform(pairing.to_old, positions)), pairing.size
    )
    if old.is_modified != new.is_modified and not is_same_mesh:
        # A modifier that was applied has made weights of its own.
        return None
    today = weight_matrix(
        contract.new.read(now.digest, BoneWeights), {b: b for b in bones}, bones, positions
    ).weights

    def measure(olds: Ints, news: Ints) -> Floats:
        return np.asarray(abs(before.weights[olds] - today[news]).sum(axis=1)).ravel()

    gaps, partners = pairing.gaps(measure, _SAME_WEIGHTS)
    before = before.subset(pairing.old)
    is_blended = (np.diff(before.weights.indptr) > 1) & (volumes[0] != volumes[1])
    changed = np.flatnonzero((gaps > _SAME_WEIGHTS) | is_blended)
    changed = changed[np.argsort(-gaps[changed], kind="stable")]
    return _Reweighting(before, SkinBinding(before.points, today[partners]), changed, partners, volumes)


def _motions(meter: MotionMeter) -> Iterator[tuple[str, bool, ClipMotion]]:
    """Each clip's name, whether it plays, and its approved poses."""
    contract, bones = meter.contract, meter.new.bones
    for name, clip in meter.old.clips.items():
        motion = as_today(contract, meter.name, contract.old.read(clip.digest, ClipMotion))
        yield name, clip.use is ClipUse.PLAYING, motion
    if not (meter.old.clips or contract.export):
        yield "", False, _bent(bones)


def _bent(bones: dict[str, RestBone]) -> ClipMotion:
    """From rest to a bend of every bone about its own X axis, and then about Z."""
    poses = []
    for axis, angle in [(0, 0.0), (0, BEND), (2, BEND)]:
        plane, turn = np.ix_(*[[a for a in range(3) if a != axis]] * 2), np.eye(3)
        turn[plane] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
        own = {name: bone.matrix @ affine(turn) @ np.linalg.inv(bone.matrix) for name, bone in bones.items()}
        chains = (
            [np.eye(4), np.eye(4), *(own[b] for b in bone_lineage(bones, name))][::-1] for name in bones
        )
        poses.append([np.linalg.multi_dot(chain) for chain in chains])
    joints, rests = np.array(poses), np.array([bone.matrix for bone in bones.values()])
    frames, ones, turns = np.array([0.0, 12, 24]), np.ones(len(bones), int), joints[..., :3, :3]
    still = np.empty((0, 3, 3)), np.empty((0, 3))
    return ClipMotion(
        tuple(bones),
        rests,
        frames,
        ones,
        ones,
        turns,
        joints[..., :3, 3],
        still[0],
        still[1],
        (),
        np.empty((3, 0)),
    )


def _judged(meter: MotionMeter, name: str, change: _Reweighting) -> Iterator[Finding]:
    contract, bones, changed = meter.contract, meter.new.bones, change.changed
    rows = np.union1d(
        changed[: MAX_PROBES // 2], np.sort(changed)[spread_over(len(changed), MAX_PROBES // 2)]
    )
    shown, worst, is_playing = [], None, False
    for clip, plays, whole in _motions(meter):
        is_slow = change.volumes[0] != change.volumes[1]
        motion = whole.at(spread_over(len(whole.frames), MAX_DUAL_QUATERNION_FRAMES)) if is_slow else whole
        before, after = change.posed(rows, motion, bones)
        sample, point = farthest(gaps := meter.distances(after - before))
        if (distance := float(gaps[sample, point])) > meter.tolerance:
            shown.append(clip)
            is_playing |= plays
            if worst is None or distance > worst[0]:
                worst = distance, clip, whole, float(motion.frames[sample]), int(rows[point])
    if worst is None:
        return
    distance, clip, motion, frame, row = worst
    cause, fix, differences = _cause(meter, name, change, row)
    finding = Finding(
        contract.shown(name),
        f"Its weights take it {_how_far(contract, distance, clip, frame, len(shown))}",
        cause,
        fix,
        location=as_vector(transform(meter.to_world, change.old.points[row])),
        measures={"distance_m": contract.units.metres(distance), "share_of_size": distance / meter.size},
        topic="weights",
        # Four influences are what most engines take, and leaving out a fifth seldom shows.
        is_remark=bool(contract.export) and distance < 2 * meter.tolerance,
        spans=from_zero(distance_m=contract.units.metres(distance), vertices=len(changed)),
        differences=differences,
        remedies=_remedies(contract, name, change) if contract.export else (),
    )
    told = _told(meter, contract.names_of(name), is_playing)
    pictures = partial(_playback, meter, name, change, motion, frame)
    explained = _blamed_on_its_mesh(contract, name) if is_playing and not contract.export else None
    parts = (ContractPart(name, "skin"),)
    yield contract.claim(finding, Claim(parts, told, illustrate=pictures, is_cause_of=explained))


def _blamed_on_its_mesh(contract: Contract, name: str) -> Matcher | None:
    """In a pose, other weights look like moved vertices, though those rest where they did."""
    old, new = contract.old.objects[name].skin, contract.new.objects[contract.partners[name]].skin
    if not (old and new and old.points == new.points):
        return None
    is_reshaped = found_by(contract.names_of(name), find_shape_changes)
    return lambda finding: (
        is_reshaped(finding) and all(d.path.endswith(".weights") for d in finding.differences)
    )


def _remedies(contract: Contract, name: str, change: _Reweighting) -> tuple[Remedy, ...]:
    before, after = change.influences
    if not len(change.partners):
        return contract.remedies("skinning")
    fix = f"Use Weights > Limit Total with {after}"
    limits = (
        *contract.remedies("influences"),
        edit_remedy("", fix, "limit_weights", objects=[name], limit=after),
    )
    plain = edit_remedy(
        "", "Switch Preserve Volume off in the Armature modifier", "skin_plainly", objects=[name]
    )
    return (*limits * (before > after), *[plain] * change.volumes[0])


def _cause(
    meter: MotionMeter, name: str, change: _Reweighting, row: int
) -> tuple[str, str, tuple[Difference, ...]]:
    export, path = meter.contract.export, data_path("objects", meter.contract.shown(name))
    if not len(change.partners):
        cause = "it has no weights any more: no Armature modifier ties it to its armature"
        return cause, words.CHECK_OPTIONS if export else "Restore the Armature modifier.", ()
    old, now = (binding.weights[row].toarray()[0] for binding in (change.old, change.new))
    if change.volumes[0] != change.volumes[1] and abs(old - now).sum() <= _SAME_WEIGHTS:
        cause = (
            f"{export.format_name} cannot carry Preserve Volume" if export else "Preserve Volume was switched"
        )
        fix = f"Switch it {'on' if change.volumes[0] and not export else 'off'} in the Armature modifier."
        return cause, fix, (Difference(f"{path}.modifiers", "Preserve Volume", *change.volumes),)
    before, after = change.influences
    if export and before > after:
        cause = f"its vertices follow up to {before} bones, and the export keeps the weights of {after}"
        return cause, f"Use Weights > Limit Total with {after}.", ()
    names = list(meter.new.bones)
    lost, gained = int((old - now).argmax()), int((now - old).argmax())
    moves = [f"from '{names[lost]}'"] * bool(old[lost] > now[lost]) + [f"to '{names[gained]}'"] * bool(
        now[gained] > old[gained]
    )
    differences = tuple(
        Difference(
            data_path("objects", meter.contract.shown(name), ("vertex_groups", names[column])),
            f"Weight of {names[column]}",
            round(float(old[column]), 3),
            round(float(now[column]), 3),
        )
        for column in dict.fromkeys((lost, gained))
        if old[column] != now[column]
    )
    cause = f"the weights of {count(len(change.changed), 'vertex')} changed, at the worst {' '.join(moves)}"
    return (
        cause,
        words.CHECK_OPTIONS if export else "Paint the weights back, or restore the mesh.",
        differences,
    )


def _playback(
    meter: MotionMeter, name: str, change: _Reweighting, motion: ClipMotion, frame: float
) -> Illustration | None:
    """Today's mesh in the approved poses, with today's weights and with the old ones."""
    contract, bones, today = meter.contract, meter.new.bones, meter.contract.partners[name]
    mesh = contract.new.rest_mesh(today)
    if not len(samples := shown_samples(contract, motion.frames, frame, len(mesh.triangles))):
        return None
    points = transform(np.linalg.pinv(meter.new.world) @ contract.new.objects[today].world, mesh.vertices)
    nearest = nearest_points(change.old.points, points)[1]
    shown = replace(
        change,
        old=SkinBinding(points, change.old.weights[nearest]),
        new=SkinBinding(points, change.new.weights[nearest]),
    )
    old, new = (
        transform(meter.to_world, p) for p in shown.posed(np.arange(len(points)), motion.at(samples), bones)
    )
    pictures = side_by_side(contract, old, new, mesh.triangles, motion.frames[samples].tolist())
    gaps = lengths(new - old).max(axis=0)
    marks, heat = heat_at_rest(transform(meter.to_world, points), gaps)
    return replace(pictures, points=marks, heat=heat, heat_label=contract.units.length(gaps.max()))
