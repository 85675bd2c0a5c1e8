"""Splits a deviation into the edits that an artist would tell apart. Accept takes all, so each is named."""

from collections.abc import Iterator

import numpy as np

from ...core.baseline.revision import Revision
from ...core.geometry.arrays import Floats, affine, bounds, diagonal, dot, inverse, spread_over, transform
from ...core.geometry.nearest import nearest_points
from ...core.geometry.surface import Surface
from ...core.geometry.topology import components, grouped, numbered, spots_of
from ...core.lazy_dataclass import dataclass
from ...core.spans import patch_labels
from ...core.wording import percent, side_of
from ..pictures import middle_of
from .deviation import Deviation, distances_to, flipped_from
from .outliers import NO_OUTLIERS, Outliers

SPIKE, FLIPPED, GONE = "spike", "flipped", "gone"
MAX_NAMED = 4
_LOCAL = 0.45
"""Of the object's diagonal: a change within this much has a place, and a larger one is all over."""


@dataclass(frozen=True, eq=False)
class ShapeEdit:
    kind: str
    size: float
    """In sweep space, as is its place."""
    place: Floats
    sentence: str


@dataclass(frozen=True, eq=False)
class ShapeEdits:
    revision: Revision
    deviation: Deviation
    approved: Surface
    """Resized, once that is known to be one of the edits."""
    tips: Floats
    """The vertices that stand where none stood."""

    @classmethod
    def of(cls, revision: Revision, deviation: Deviation) -> list[ShapeEdit]:
        """The largest first."""
        match, vertices = deviation.match, revision.present_surface.vertices
        tips = vertices[match.new_vertices] if match else vertices[:0]
        finder = cls(revision, deviation, revision.approved_surface, tips)
        gained, lost = deviation.gained, deviation.lost
        edits = finder._resized(gained, lost)
        if not edits:
            edits = (finder._in_patches(gained, lost) if gained or lost else []) + finder._flips_in_place()
        if lost and all(edit.kind != GONE for edit in edits):
            edits += finder._new_holes()
        return edits

    def _in_patches(self, gained: Outliers, lost: Outliers) -> list[ShapeEdit]:
        labels = patch_labels((gained + lost).points, self.revision.size)
        new, old = np.split(labels, [len(gained)])
        if gained and lost and len(self.approved.triangles) == len(self.revision.present_surface.triangles):
            # No face was deleted, so what has left a place belongs with what has come to one.
            old = new[nearest_points(gained.points, lost.points)[1]]
        if len(patches := np.union1d(new, old)) > MAX_NAMED:
            whole = self._move(gained, lost)
            sentence = f"{whole.sentence} It changed in {len(patches):,} places."
            return [ShapeEdit(whole.kind, whole.size, whole.place, sentence)]
        parts = sorted(
            ((gained[new == p], lost[old == p]) for p in patches), key=lambda p: -(p[0] + p[1]).reach
        )
        return [self._move(*part) for part in parts]

    def _move(self, gained: Outliers, lost: Outliers) -> ShapeEdit:
        worst, points = max(gained, lost, key=lambda outliers: outliers.reach), (gained + lost).points
        reach, side, extent = self._length(worst.reach), self._side(worst.farthest), diagonal(points)
        is_local = extent < _LOCAL * self.revision.size
        outwards = gained and self._is_outside(gained.farthest)
        surplus = self._surplus_in(points) if gained and lost else 0
        # Where faces were taken out, a lid over the gap is new surface too.
        if not gained or (surplus < 0 and lost.reach > 2 * gained.reach):
            patch = f"{self._sized('piece', extent)} is gone from its {side}."
            parts = f"Parts of its surface are gone, most of all from its {side}."
            return ShapeEdit(GONE, extent, worst.farthest, patch if is_local else parts)
        kind = "outward" if outwards else "inward"
        sentence = f"Its surface moved by up to {reach}, most on its {side}."
        if self._is_pointed(points):
            # An open sheet has no inside, so there a tip sticks out whichever way it points.
            if gained.reach > 2 * lost.reach or (outwards and worst is gained):
                kind, sentence = SPIKE, f"A spike sticks out {reach} from its {side}."
            else:
                kind, sentence = SPIKE, f"A point on its {side} is pulled {reach} out of place."
        elif not lost:
            sentence = f"New surface reaches {reach} beyond the approved shape, on its {side}."
        elif surplus:
            sentence = f"It was remodelled by up to {reach}, most on its {side}."
        elif is_local:
            what = f"A bulge {reach} high rises from" if outwards else f"A dent {reach} deep is pressed into"
            sentence = f"{what} its {side}."
        return ShapeEdit(kind, worst.reach, worst.farthest, sentence)

    def _flips_in_place(self) -> list[ShapeEdit]:
        flipped, match, present = self.deviation.flipped, self.deviation.match, self.revision.present_surface
        if flipped and match and (self.deviation.gained or self.deviation.lost):
            flipped = flipped_from(self.approved, self.revision, self.deviation.tolerance, match.changed[0])
        if flipped and match and self.deviation.gained:
            # The back of a thin wall that moved can come to lie where its front was.
            corners = present.triangles[present.tree.nearest(flipped.points)[1]]
            flipped = flipped[~match.new_vertices[corners].any(axis=1)]
        return [self._flip(flipped)] if flipped else []

    def _flip(self, flipped: Outliers) -> ShapeEdit:
        middle, extent = middle_of(flipped.points), diagonal(flipped.points)
        patch = f"{self._sized('patch', extent)} on its {self._side(middle)} is"
        what = "Faces all over it are" if extent > 0.85 * self.revision.size else patch
        return ShapeEdit(FLIPPED, extent, middle, f"{what} turned inside out.")

    def _new_holes(self) -> Iterator[ShapeEdit]:
        """Where the surface around it moved too, a hole shows only by its rim."""
        present = self.revision.present_surface
        if not 0 < len(present.triangles) < len(self.approved.triangles):
            return
        old, new = _rims(self.approved), _rims(present)
        if len(new) > len(old):
            centres = np.array([rim.mean(axis=0) for rim in (*old, *new)])
            gaps = nearest_points(centres[: len(old)], centres[len(old) :])[0] if old else map(diagonal, new)
            rim = new[int(np.argmax(list(gaps)))]
            place, extent = middle_of(rim), diagonal(rim)
            sentence = f"A hole or a crack {self._length(extent)} across is open in its {self._side(place)}."
            yield ShapeEdit(GONE, extent, place, sentence)

    def _resized(self, gained: Outliers, lost: Outliers) -> list[ShapeEdit]:
        """If resizing the approved shape explains most of the deviation: that, and whatever it leaves."""
        revision, both = self.revision, gained + lost
        if not gained or diagonal(both.points) < _LOCAL * revision.size or self._is_pointed(both.points):
            return []
        present, to_world = revision.present_surface, revision.pair.placement @ inverse(revision.to_sweep)
        samples = present.vertices[spread_over(len(present.vertices), 300)]
        fits = [(scale, inverse(to_world) @ fit @ to_world) for scale, fit in self._resizings()]
        gaps = [distances_to(self.approved, transform(inverse(fit), samples)) for _, fit in fits]
        close = max(2 * self.deviation.tolerance, 0.05 * both.reach)
        misses = [(gap > close).sum() for gap in gaps]
        allowed = (distances_to(self.approved, samples) > close).sum() / 4
        trials = [(index, close, allowed) for index in np.argsort(misses, kind="stable")]
        for index, limit, max_misses in (*trials, *[(0, 0.25 * both.reach, 0)] * bool(fits)):
            if (gaps[index] > limit).sum() <= max_misses:
                scale, fit = fits[index]
                resize = ShapeEdit("resized", both.reach, both.farthest, self._resize_in_words(scale))
                return [resize, *self._after(fit, gained, lost, limit)]
        return []

    def _resizings(self) -> Iterator[tuple[Floats, Floats]]:
        """Scales along the world's axes, with their matrices. Only the first is spoilt by any spike."""
        old, new = (
            self.revision.to_world(s.vertices) for s in (self.approved, self.revision.present_surface)
        )
        (old_low, old_high), (new_low, new_high) = bounds(old), bounds(new)
        extent = old_high - old_low
        is_thick = extent > 0.01 * extent.max()
        ratios = np.where(is_thick, (new_high - new_low) / np.maximum(extent, 1e-30), 1)
        trials = [
            (np.where(axes, ratios, 1), (new_low - ratios * old_low) * axes) for axes in (1, *np.eye(3))
        ]
        if len(old) == len(new):
            chosen = np.argsort(old[spread_over(len(old), 300)], axis=0)
            a, b = (np.take_along_axis(p[spread_over(len(p), 300)], chosen, 0) for p in (old, new))
            run, rise = (p[len(p) - len(p) // 2 :] - p[: len(p) // 2] for p in (a, b))
            slopes = np.median(
                np.divide(rise, run, out=np.ones_like(run), where=run > 0.01 * extent.max()), 0
            )
            trials.append((slopes, np.median(b - slopes * a, axis=0)))
        for scale, shift in trials:
            if scale.min() > 1e-6 and np.abs(scale - 1).max() >= 0.01:
                yield scale, affine(np.diag(scale), shift)

    def _resize_in_words(self, scale: Floats) -> str:
        old, units = np.ptp(self.revision.world_box, axis=0), self.revision.units
        axis = int(np.abs(old * (scale - 1)).argmax())
        if np.allclose(old * scale, old * scale[axis], rtol=0.01):
            how = "larger" if scale[axis] > 1 else "smaller"
        else:
            how = f"{'longer' if scale[axis] > 1 else 'shorter'} along {'XYZ'[axis]}"
        sizes = f"{units.length(old[axis] * scale[axis])} instead of {units.length(old[axis])}"
        return f"It is {percent(abs(scale[axis] - 1))} {how}: {sizes}."

    def _after(self, fit: Floats, gained: Outliers, lost: Outliers, limit: float) -> list[ShapeEdit]:
        """The edits that are left once the approved shape is resized."""
        resized, undo = self.approved.transformed(fit), inverse(fit)
        new = gained.points[distances_to(self.approved, transform(undo, gained.points)) > limit]
        gained = Outliers(new, distances_to(resized, new)) if len(new) else NO_OUTLIERS
        old = transform(fit, lost.points)
        lost = Outliers(old, distances_to(self.revision.present_surface, old)) if lost else lost
        flipped = flipped_from(resized, self.revision, self.deviation.tolerance)
        lost = lost[lost.distances > limit]
        flips = [self._flip(flipped)] if flipped else []
        if not gained and not lost:
            return flips
        tips = self.tips[spread_over(len(self.tips), 50_000)]
        tips = tips[distances_to(self.approved, transform(undo, tips)) > limit] if len(tips) else tips
        rest = ShapeEdits(self.revision, self.deviation, resized, tips)
        return rest._in_patches(gained, lost) + flips

    def _is_outside(self, point: Floats) -> bool:
        (triangle,) = self.approved.tree.nearest(point[None])[1]
        centre = triangle >= 0 and self.approved.corners[triangle].mean(axis=0)
        return bool(triangle < 0 or dot(point - centre, self.approved.normals(triangle)) >= 0)

    def _surplus_in(self, points: Floats) -> int:
        """How many more triangles lie around these points now. A bulge or a dent only moves them."""
        surfaces, match = (self.approved, self.revision.present_surface), self.deviation.match
        if not match or len(surfaces[0].triangles) == len(surfaces[1].triangles):
            return 0
        low, high = bounds(points) + self.deviation.tolerance * np.array([[-1], [1]])
        old, new = (
            int(
                ((s.vertices >= low) & (s.vertices <= high))
                .all(axis=1)[s.triangles[changed]]
                .any(axis=1)
                .sum()
            )
            for s, changed in zip(surfaces, match.changed, strict=True)
        )
        return new - old

    def _is_pointed(self, points: Floats) -> bool:
        """Whether the vertices that moved there are only a few tips. Seams split one into several."""
        low, high = bounds(points) + self.deviation.tolerance * np.array([[-1], [1]])
        tips = self.tips[((self.tips >= low) & (self.tips <= high)).all(axis=1)]
        max_tips = min(3, len(self.revision.present_surface.vertices) // 4)
        return 0 < len(tips) <= 60 and len(np.unique(tips, axis=0)) <= max_tips

    def _side(self, place: Floats) -> str:
        return side_of(self.revision.to_world(place), self.revision.world_box)

    def _sized(self, noun: str, extent: float) -> str:
        """A single sample has no extent."""
        return f"A {noun} {self._length(extent)} across" if extent else f"A tiny {noun}"

    def _length(self, length: float) -> str:
        return self.revision.units.length(self.revision.world_length(length))


def _rims(surface: Surface) -> list[Floats]:
    """The points around each opening."""
    corners = surface.triangles.ravel()
    spots = numbered(spots_of(surface.vertices, bounds(surface.vertices))).astype(np.int64)[surface.triangles]
    starts, ends = spots.ravel(), np.roll(spots, -1, axis=1).ravel()
    keys = np.minimum(starts, ends) << 32 | np.maximum(starts, ends)
    _, first, uses = np.unique(keys, return_index=True, return_counts=True)
    if not len(rim := first[(uses == 1) & (starts != ends)[first]]):
        return []
    loops = components(int(spots.max()) + 1, starts[rim], ends[rim])[starts[rim]]
    return [surface.vertices[corners[rim[rows]]] for rows in grouped(loops).values()]
