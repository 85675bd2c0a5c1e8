"""Lays two files out as a baseline and a scene, so that the checks against a baseline can judge them."""

from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from ..alignment import align
from ..arrays import diagonal, distorts, inverse, spread_over, transform
from ..digest import digest
from ..evidence import Subject
from ..layout import Layout, Pair
from ..manifest import Entry, likeness
from ..surface import Surface, surface_of
from .grouping import Group
from .round_trip import RoundTrip
from .setup import Moment, moments_of, resting

_POSE_TOLERANCE = 0.005
"""Of the diagonal. Exporters round weights and resample curves, which moves a pose a little."""
_SAMPLES = 5000


class Casting:
    """The layout of each moment, and the reference objects that its looks must be captured from."""

    def __init__(self, trip: RoundTrip) -> None:
        self._trip = trip
        self.models: dict[str, tuple[Subject, Moment]] = {}
        """By the address of the look."""
        self._surface = lru_cache(maxsize=8)(self._model_surface)
        # Exporters write the rest position, whatever pose the artist left the rig in.
        self.first = resting(trip.reference.setup, trip.other.setup) if trip.is_export else trip.present
        """The moment at which everything is judged. At the others only shapes and places are."""

    def first_layout(self) -> Layout:
        trip, scope = self._trip, self._trip.reference.scene.scope
        missing = (name for name in trip.grouping.missing if scope is None or name in scope)
        return Layout(
            replace(trip.other.scene, units=trip.reference.scene.units, unseen=self._unseen()),
            tuple(self._pair(group, self.first) for group in self._groups()),
            {
                name: self._entry(trip.reference.subject_at([name], self.first), self.first)
                for name in missing
            },
            tuple(trip.other.subject_at([name], self.first) for name in trip.grouping.added),
            lambda entry: self._surface(entry.look),
            # Other formats carry no world, and export.lights judges their lamps.
            trip.reference.scene.lighting if trip.reference.format == trip.other.format == "blend" else None,
        )

    def later_layouts(self, first: Layout) -> dict[Moment, Layout]:
        """Each group at the moment at which it strays farthest, if it strays farther than at first."""
        worst: dict[Moment, list[Pair]] = {}
        for group in self._groups():
            gaps = {moment: self._gap(group, moment) for moment in self._moments_for(group)}
            if gaps and max(gaps.values()) > self._gap(group, self.first) + _POSE_TOLERANCE:
                # An unkeyed pose is no fault of the export, and must not hide one that is.
                beyond = [m for m, gap in gaps.items() if gap > _POSE_TOLERANCE and m.shape_key]
                moment = max(beyond or gaps, key=lambda m: gaps[m])
                worst.setdefault(moment, []).append(self._pair(group, moment))
        unchanged = first.approved_lighting and first.scene.lighting
        return {
            m: replace(first, pairs=tuple(pairs), missing={}, added=(), approved_lighting=unchanged)
            for m, pairs in worst.items()
        }

    def _groups(self) -> list[Group]:
        scope = self._trip.reference.scene.scope
        groups = self._trip.grouping.groups
        return [group for group in groups if scope is None or scope & {*group.references, *group.others}]

    def _moments_for(self, group: Group) -> Iterator[Moment]:
        trip = self._trip
        lost_keys, is_animated = trip.lost_shape_keys(group), bool(trip.other.moving(trip.present))
        sides = (trip.reference, group.references), (trip.other, group.others)
        for moment in moments_of(trip.reference.setup):
            differs = any(
                take.changes.get(m, {}).keys() & names for take, names in sides for m in (moment, self.first)
            )
            if moment.shape_key:
                is_fair = moment.shape_key not in lost_keys and any(
                    trip.reference.changes.get(moment, {}).keys() & group.references
                )
            else:
                # An export with no animation at all is said once, and not for each object.
                is_fair = not moment.at_rest and (moment == trip.present or is_animated or not trip.is_export)
            if moment != self.first and differs and is_fair:
                yield moment

    def _gap(self, group: Group, moment: Moment) -> float:
        """Vertex to vertex, as a share of the size: cheap, and never less than the true distance."""
        from scipy.spatial import cKDTree

        reference, other = (
            transform(s.matrix, surface_of(s).vertices) for s in self._subjects(group, moment)
        )
        if not len(reference) or not len(other):
            return 0.0
        gaps = (
            cKDTree(b, balanced_tree=False).query(a[spread_over(len(a), 20 * _SAMPLES)], eps=0.1)[0].max()
            for a, b in ((reference, other), (other, reference))
        )
        return float(max(gaps)) / max(diagonal(reference), 1e-30)

    def _subjects(self, group: Group, moment: Moment) -> tuple[Subject, Subject]:
        trip = self._trip
        return trip.reference.subject_at(group.references, moment), trip.other.subject_at(
            group.others, moment
        )

    def _pair(self, group: Group, moment: Moment) -> Pair:
        reference, other = self._subjects(group, moment)
        pair = Pair(reference.name, self._entry(reference, moment), other)
        if not pair.is_untouched:
            vertices = self._surface(pair.entry.look).vertices, surface_of(other).vertices
            pair = replace(
                pair,
                frame=align(vertices[0], reference.matrix, vertices[1], other.matrix, self._trip.is_export),
            )
        if self._trip.is_export and distorts(pair.placement @ inverse(reference.matrix)):
            # No artist meant an export to skew an object, so that is a change of shape and not a move.
            skewed = replace(other, fingerprint="")
            pair = replace(pair, subject=skewed, frame=inverse(reference.matrix) @ other.matrix)
        return pair

    def _entry(self, subject: Subject, moment: Moment) -> Entry:
        address = digest(likeness(subject) if subject.fingerprint else (subject.name, moment))
        self.models.setdefault(address, (subject, moment))
        return Entry.of(subject, address)

    def _model_surface(self, address: str) -> Surface:
        return surface_of(self.models[address][0])

    def _unseen(self) -> dict[str, str]:
        return {} if self._trip.is_export else self._trip.other.scene.unseen
