"""Lays two files out as a baseline and a scene, so that the checks against a baseline can judge them."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache

import numpy as np

from ..baseline.layout import Layout, Pair
from ..baseline.manifest import ApprovedObject, likeness
from ..geometry.alignment import align
from ..geometry.arrays import box_corners, diagonal, distorts, inverse, lengths, transform
from ..geometry.gaps import GapMeter
from ..geometry.surface import surface_of, vertices_of
from ..io.digest import digest
from ..scene.rendered_scene import RenderedObject
from .animation_setup import Moment, moments_of, resting
from .grouping import Group
from .round_trip import RoundTrip, SampledFile

_POSE_TOLERANCE = 0.005
"""Of the diagonal. Exporters round weights and resample curves, which moves a pose a little."""
_SAME_POSE = 2e-5


def address_of(obj: RenderedObject, moment: Moment) -> str:
    """Of its look. Objects that look alike share one."""
    return digest(likeness(obj) if obj.fingerprint else (obj.name, moment))


class Pairing:
    """The layout of each moment, and the reference objects that its looks must be captured from."""

    def __init__(self, trip: RoundTrip) -> None:
        self._trip = trip
        self.models: dict[str, tuple[RenderedObject, Moment]] = {}
        """By the address of the look."""
        self._surface = lru_cache(maxsize=8)(lambda address: surface_of(self.models[address][0]))
        # Exporters write the rest position, whatever pose the artist left the rig in.
        self.first = resting(trip.reference.setup, trip.other.setup) if trip.is_export else trip.present
        """The moment at which everything is judged. At the others only shapes and places are."""
        self._keyed_moments = [moment for moment in moments_of(trip.reference.setup) if moment.shape_key]
        # An export with no animation at all is said once, not for each object.
        self._frames = [
            Moment(frame)
            for frame in trip.other.frames
            if (Moment(frame) in trip.reference.changes or Moment(frame) in trip.other.changes)
            and (not trip.is_export or trip.other.moving)
        ]
        self._in_clips = [moment for moment in self._frames if trip.reference.setup.is_in_clips(moment.frame)]

    def first_layout(self) -> Layout:
        trip, scope = self._trip, self._trip.reference.scene.scope
        missing = (name for name in trip.grouping.missing if scope is None or name in scope)
        unseen = {} if trip.is_export else trip.other.scene.over_time.unseen
        return Layout(
            replace(trip.other.scene.over_time, units=trip.reference.scene.units, unseen=unseen),
            tuple(self._pair(group, self.first) for group in self._groups()),
            {name: self._entry(trip.reference.object_at([name], self.first), self.first) for name in missing},
            tuple(trip.other.object_at([name], self.first) for name in trip.grouping.added),
            lambda entry: self._surface(entry.look),
            # Other formats carry no world, and export.lights judges their lamps.
            trip.reference.scene.lighting if trip.reference.format == trip.other.format == "blend" else None,
            moment=self.first,
        )

    def later_layouts(self, first: Layout) -> list[Layout]:
        """Each group at the moments at which it deviates most, if it deviates farther than at first."""
        worst: dict[Moment, list[Pair]] = {}
        for group, at_first in zip(self._groups(), first.pairs, strict=True):
            for moment in dict.fromkeys(self._worst_moments(group, at_first)):
                worst.setdefault(moment, []).append(self._pair(group, moment, at_first))
        unchanged = first.approved_lighting and first.scene.lighting
        later = replace(first, missing={}, added=(), approved_lighting=unchanged, is_first=False)
        return [replace(later, pairs=tuple(pairs), moment=moment) for moment, pairs in worst.items()]

    def _groups(self) -> list[Group]:
        scope = self._trip.reference.scene.scope
        groups = self._trip.grouping.groups
        return [group for group in groups if scope is None or scope & {*group.references, *group.others}]

    def _worst_moments(self, group: Group, at_first: Pair) -> Iterator[Moment]:
        """With a shape key, in shape and in place, so that one kind of fault hides no other."""
        if not (moments := list(self._moments_for(group))):
            return
        trip, meters = self._trip, (GapMeter(), GapMeter())
        reference, other = self._objects(group, self.first)
        floor = (_POSE_TOLERANCE if trip.is_export else _SAME_POSE) * diagonal(reference.world_box)
        corners = transform(reference.matrix, box_corners(reference.box))
        anchors = [transform(inverse(obj.matrix), corners) for obj in (reference, other)]

        def gaps(moment: Moment) -> tuple[float, float]:
            old, new = self._objects(group, moment)
            if moment != self.first and old.parts is reference.parts and new.parts is other.parts:
                drift = transform(old.matrix, anchors[0]) - transform(new.matrix, anchors[1])
                return rest[0], rest[1] + float(lengths(drift).max())
            if trip.is_export and not new.triangle_count * old.triangle_count:
                return rest
            before, after = transform(old.matrix, vertices_of(old)), vertices_of(new)
            in_place = meters[0].gap(before, transform(new.matrix, after), floor / 2)
            if trip.is_export or not old.triangle_count:
                return 0.0, in_place
            in_shape = in_place and meters[1].gap(
                before, transform(old.matrix @ at_first.to_approved, after), floor / 2
            )
            # Faces can go without their vertices.
            return in_shape + 2 * floor * (old.triangle_count != new.triangle_count), in_place

        rest = (0.0, 0.0)
        rest = gaps(self.first)
        found = {moment: gaps(moment) for moment in moments}
        # Between two .blend files, tracks tell where things stand at each frame.
        is_tracked = trip.reference.format == trip.other.format == "blend"
        for is_key, kind in ((True, 0), (True, 1), (False, 0), (False, 1))[: 3 if is_tracked else 4]:
            deviations = {m: gap[kind] for m, gap in found.items() if bool(m.shape_key) == is_key}
            slack = floor if is_key else max(floor, _POSE_TOLERANCE * self._figure_size(group))
            if deviations and max(deviations.values()) > rest[kind] + slack:
                yield max(deviations, key=deviations.__getitem__)

    def _figure_size(self, group: Group) -> float:
        """In an export, a sword or an eye is as far off as the bones that carry it, however small it is."""
        source, name = self._trip.reference, group.references[0]
        skin = source.scene.inventory.skins.get(name)
        carriers = (*source.objects[name].parents, *(skin.armatures if skin else ()))
        return max((self._figure_sizes.get(rig, 0.0) for rig in carriers), default=0.0)

    @cached_property
    def _figure_sizes(self) -> dict[str, float]:
        """By armature, of all that is skinned to it."""
        source, boxes = self._trip.reference, defaultdict(list)
        for name, skin in source.scene.inventory.skins.items() if self._trip.is_export else ():
            for rig in skin.armatures if name in source.objects else ():
                boxes[rig].append(source.objects[name].world_box)
        return {rig: diagonal(np.concatenate(found)) for rig, found in boxes.items()}

    def _moments_for(self, group: Group) -> Iterator[Moment]:
        trip, lost_keys = self._trip, self._trip.lost_shape_keys(group)
        sides = (trip.reference, group.references), (trip.other, group.others)

        def differs(moment: Moment, among: Sequence[tuple[SampledFile, Sequence[str]]] = sides) -> bool:
            return any(name in file.changes.get(moment, ()) for file, names in among for name in names)

        for moment in self._keyed_moments:
            if moment.shape_key not in lost_keys and differs(moment, sides[:1]):
                yield moment
        if self.first != trip.present and differs(self.first):
            yield trip.present
        carriers = {n for name in group.references for n in (name, *trip.reference.objects[name].parents)}
        if trip.stilled.isdisjoint(carriers):
            is_whole = not trip.is_export or not trip.reference.setup.unkeyed.isdisjoint(group.references)
            yield from filter(differs, self._frames if is_whole else self._in_clips)

    def _objects(self, group: Group, moment: Moment) -> tuple[RenderedObject, RenderedObject]:
        reference, other = self._trip.reference, self._trip.other
        return reference.object_at(group.references, moment), other.object_at(group.others, moment)

    def _pair(self, group: Group, moment: Moment, at_first: Pair | None = None) -> Pair:
        reference, other = self._objects(group, moment)
        pair = Pair(reference.name, self._entry(reference, moment), other)
        if not other.triangle_count and at_first:
            return replace(pair, obj=replace(other, matrix=reference.matrix))
        if at_first and self._keeps_space(group, pair, at_first):
            pair = replace(pair, to_approved=at_first.to_approved)
        elif not pair.is_untouched:
            old, new = self._surface(pair.approved.look).vertices, surface_of(other).vertices
            to_approved = align(old, reference.matrix, new, other.matrix, self._trip.is_export)
            pair = replace(pair, to_approved=to_approved)
        if self._trip.is_export and distorts(pair.placement @ inverse(reference.matrix)):
            # No artist meant an export to skew an object, so that is a change of shape and not a move.
            skewed = replace(other, fingerprint="")
            pair = replace(pair, obj=skewed, to_approved=inverse(reference.matrix) @ other.matrix)
        return pair

    def _keeps_space(self, group: Group, pair: Pair, at_first: Pair) -> bool:
        """Aligning anew would pass a wrong pose off as a move, if it shifts the whole mesh."""
        stand_still = pair.approved.rows == at_first.approved.rows and np.allclose(
            pair.obj.matrix, at_first.obj.matrix
        )
        is_revision = not self._trip.is_export and len(group.references) == len(group.others) == 1
        return is_revision or (stand_still and not pair.is_untouched)

    def _entry(self, obj: RenderedObject, moment: Moment) -> ApprovedObject:
        address = address_of(obj, moment)
        self.models.setdefault(address, (obj, moment))
        return ApprovedObject.of(obj, address)
