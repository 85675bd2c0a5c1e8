"""Finds the pixels whose colour changed, and that no change of shape explains."""

from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.baseline.revision import Revision
from ...core.baseline.stored_sweeps import MAX_ERROR
from ...core.geometry.arrays import Bools, Floats, Ints
from ...core.geometry.bvh import ray_distances
from ...core.geometry.point_cloud import DEFAULT_RADIUS, Segments, segments_of
from ...core.lazy_dataclass import dataclass
from ...core.settings import setting
from .allowances import (
    at_glancing_angles,
    lying_on,
    on_resplit_quads,
    only_blender_changed,
    painted_layers,
    pixel_points,
    with_other_normals,
)
from .deviation import DEFAULT_TOLERANCE, Deviation, deviation_of
from .histograms import DISTANCES, histograms
from .regions import neighbourhood_max, patches, thick

MIN_SEGMENT_PIXELS = 150
MIN_RESHADED_PIXELS = 50
MIN_RESHADED_SHARE = 0.005
"""Of a set of close-ups, where a highlight that only slid a little fills many pixels."""
MIN_SHARE_ACROSS_VERSIONS = 0.1
MAX_PIXELS_TRACED = 60_000
_UNLIT_CHANNELS = 4
"""Surface colour and opacity come first among the compared channels."""


@dataclass(frozen=True)
class ColorSettings:
    patch_step: float = setting(0.09, "How far a patch of pixels may change, as a share of the sRGB range")
    drift: float = setting(0.025, "How far the mean colour of a whole segment may change, on the same scale")
    distance: str = setting(
        "bhattacharyya", "How the HSV histograms of a segment are compared", tuple(DISTANCES)
    )
    max_distance: float = setting(0.3, "How far apart those histograms may be, from 0 to 1")
    segment_radius: float = setting(
        DEFAULT_RADIUS, "The radius of a segment, as a share of the object's diagonal"
    )


def took_its_paint_along(revision: Revision) -> bool:
    """Whether its triangles show a change of shape, and all else is as it was. No render can add to that."""
    old, new = revision.approved, revision.now
    is_same_mesh = (old.facts.vertices, old.facts.faces) == (new.facts.vertices, new.facts.faces)
    return (
        bool(revision.pair.obj.fingerprint and not revision.pair.is_untouched)
        and old.facts.materials == new.facts.materials
        and not (is_same_mesh and painted_layers(old.facts) != painted_layers(new.facts))
        and not (old.surface.omitted or new.surface.omitted or any(m.has_alpha for m in new.facts.materials))
        and deviation_of(revision, DEFAULT_TOLERANCE).shows
    )


class ColorChange:
    def __init__(self, revision: Revision, deviation: Deviation, settings: ColorSettings) -> None:
        # Whatever the profile says, the rounding of a stored look is no change.
        floor = (MAX_ERROR + 0.5) / 255
        settings = replace(
            settings, drift=max(settings.drift, floor), patch_step=max(settings.patch_step, floor)
        )
        self._revision, self._deviation, self._settings = revision, deviation, settings
        self._old, self._new = revision.approved.sweep, revision.now.sweep
        self.histogram_distance = 0.0
        # Bending a surface changes how it is lit, also next to the bend.
        names = ("color", "opacity") if deviation.shows else ("color", "opacity", "lit", "shine")
        self._signed = np.concatenate([self._change(name) for name in names], axis=-1)
        if not deviation.shows:
            differing = self._old.covered & (_largest(self._signed) > 2)
            if (relit := with_other_normals(revision, deviation, differing)).any():
                self._signed[relit, _UNLIT_CHANNELS:] = 0
                self._signed[relit & at_glancing_angles(revision)] = 0
        self.steps: Floats = _largest(self._signed) / np.float32(255)
        """For each pixel, the largest change in any pass, from 0 to 1."""
        self.pixels: Bools = self._changed_pixels()

    def _change(self, name: str) -> Ints:
        change: Ints = getattr(self._new, name).astype(np.int16) - getattr(self._old, name)
        change = change.reshape(*self._old.depth.shape, -1)
        # Highlights are stored alone, where a faint one takes up much of the range.
        return change // 2 if name == "shine" else change

    def _changed_pixels(self) -> Bools:
        settings = self._settings
        comparable = self._comparable()
        noticed = comparable & (self.steps > settings.drift)
        is_worth_comparing = self.materials_differ if self._deviation.shows else noticed.sum() >= 4
        if not is_worth_comparing:
            return np.zeros_like(noticed)
        comparable &= ~self._contested(noticed)
        grain = neighbourhood_max(np.maximum(self._old.grain, self._new.grain), 5) / np.float32(255)
        strong = comparable & (self.steps > settings.patch_step + 1.5 * grain)
        # Only histograms can judge a texture that slid within its quad.
        in_place = comparable & ~on_resplit_quads(self._revision, self._deviation, noticed)
        strong &= in_place
        found: Bools = patches(thick(strong), 6) | self._changed_segments(in_place, comparable, strong, grain)
        # Rounding can swing the normal of a sliver, so a change in the lighting alone must be larger.
        repainted = _largest(self._signed[found][:, :_UNLIT_CHANNELS]) > 255 * settings.patch_step
        shown, is_close = self._old.covered.sum(), self._old.cameras.cuts
        counts = repainted.sum() >= 6 or found.sum() >= max(
            MIN_RESHADED_PIXELS, is_close * MIN_RESHADED_SHARE * shown
        )
        if only_blender_changed(self._revision):
            counts &= found.sum() >= MIN_SHARE_ACROSS_VERSIONS * shown
        return found if counts else np.zeros_like(found)

    @cached_property
    def materials_differ(self) -> bool:
        """If they do not, a surface that moved took its colours along."""
        old, new = self._revision.approved.facts, self._revision.now.facts
        # Flipping faces reorders their corners, and modifiers derive their UVs from the shape.
        same_corners = (old.vertices, old.faces) == (new.vertices, new.faces) and not (
            self._deviation.flipped or (self._deviation.shows and new.modifiers)
        )
        return not {m.digest for m in new.materials} <= {m.digest for m in old.materials} or (
            same_corners and painted_layers(old) != painted_layers(new)
        )

    def _comparable(self) -> Bools:
        """The pixels that show the same point of the same surface."""
        old, new, deviation = self._old, self._new, self._deviation
        near: Bools = np.abs(old.depth - new.depth) <= deviation.tolerance / 2 + old.cameras.pixel_size / 16
        if deviation.shows:
            return near & ~self._on_changed_triangles(near)
        materials = (*self._revision.approved.facts.materials, *self._revision.now.facts.materials)
        # With the triangles in place, only a cut-out can change the depth, and that is the material's doing.
        has_alpha = any(material.has_alpha for material in materials)
        return old.covered | new.covered if has_alpha else near

    def _on_changed_triangles(self, pixels: Bools) -> Bools:
        """A texture slides along with the triangles under it, even within their own plane."""
        match = self._deviation.match
        if match is None or self._revision.approved.surface.omitted or not self.materials_differ:
            return pixels
        surfaces = (self._revision.approved_surface, self._revision.present_surface)
        corners = np.concatenate([s.corners[c] for s, c in zip(surfaces, match.changed, strict=True)])
        suspects = pixels & (self.steps > self._settings.drift)
        return lying_on(self._revision, suspects, corners, self._deviation.tolerance)

    def _contested(self, pixels: Bools) -> Bools:
        """The pixels on two coplanar faces, where the order of the faces or rounding picks the winner."""
        old, new = self._revision.approved.surface, self._revision.now.surface
        contested = np.zeros_like(pixels)
        identical = np.array_equal(old.triangles, new.triangles) and np.array_equal(
            old.vertices, new.vertices
        )
        # In a drawing, the order of what overlaps is meant.
        if self._revision.pair.obj.has_strokes:
            return contested
        if (identical and self.materials_differ) or not 0 < pixels.sum() <= MAX_PIXELS_TRACED:
            return contested
        surface, cameras = self._revision.approved_surface, self._old.cameras
        reach = self._deviation.tolerance / 4 + cameras.pixel_size / 16
        directions = -cameras.towards_viewer[np.nonzero(pixels)[0]]
        origins = pixel_points(self._revision, pixels) - directions * reach
        queries, triangles = surface.tree.overlapping(origins - 2 * reach, origins + 2 * reach)
        hits = ray_distances(origins[queries], directions[queries], surface.corners[triangles])
        contested[pixels] = np.bincount(queries[(hits > 0) & (hits < 2 * reach)], minlength=len(origins)) > 1
        return contested

    @cached_property
    def _segments(self) -> Segments:
        return segments_of(self._old, self._settings.segment_radius)

    def _changed_segments(self, in_place: Bools, comparable: Bools, strong: Bools, grain: Floats) -> Bools:
        """Changes too faint, too fine or too grainy for a patch show in the segment as a whole."""
        count, shape = len(self._segments.centres), comparable.shape
        old_labels = np.full(shape, count)
        old_labels[self._old.covered] = self._segments.label(self._old.points(self._old.covered))
        usable = in_place & self._old.covered
        labels = old_labels[usable]
        sizes = np.maximum(np.bincount(labels, minlength=count), 1)

        def mean(values: Floats) -> Floats:
            return np.asarray(np.bincount(labels, values, count) / sizes)

        drift = np.max([np.abs(mean(channel)) for channel in self._signed[usable].T], axis=0) / 255
        uncertainty = 4 * np.sqrt(mean(grain[usable] ** 2) / sizes)
        drifted = (drift > self._settings.drift + uncertainty) & (sizes >= MIN_SEGMENT_PIXELS / 3)

        by_view = np.zeros((count + 1, shape[0]), int)
        np.add.at(by_view, (old_labels[strong], np.nonzero(strong)[0]), 1)
        speckled = ((by_view[:-1] >= 4).sum(axis=1) >= 3) & (mean(strong[usable].astype(float)) > 0.04)

        # Faceting and bumps brighten as much as they darken, and leave the surface colour alone.
        repainted = np.abs(self._signed[usable][:, :3]).max(axis=1) > 2
        reshaded = (self.steps[usable] > self._settings.drift + 1.5 * grain[usable]) & ~repainted
        speckled |= (mean(reshaded.astype(float)) > 0.15) & (sizes >= MIN_SEGMENT_PIXELS)

        apart = self._histograms_apart(old_labels, comparable)
        changed: Bools = np.append((drifted | speckled), False)[old_labels] & in_place
        changed |= np.append(apart, False)[old_labels]
        changed &= self.steps > self._settings.drift
        return changed

    def _histograms_apart(self, old_labels: Ints, comparable: Bools) -> Bools:
        """Histograms need no pixel to stay in place, so they also judge a surface that changed shape."""
        count = len(self._segments.centres)
        old_pixels, new_pixels = self._old.covered, self._new.covered
        if not self._deviation.shows:
            old_pixels, new_pixels = old_pixels & comparable, new_pixels & comparable
        sides = (
            (self._old, old_pixels, old_labels[old_pixels]),
            (self._new, new_pixels, self._segments.label(self._new.points(new_pixels))),
        )
        rows = [histograms(sweep.color[pixels], labels, count) for sweep, pixels, labels in sides]
        sizes = [np.bincount(labels, minlength=count) for _, _, labels in sides]
        smaller, larger = np.minimum(*sizes), np.maximum(*sizes)
        judged = (smaller >= MIN_SEGMENT_PIXELS) & (smaller >= 0.7 * larger)
        distances = np.where(judged, DISTANCES[self._settings.distance](*rows), 0)
        self.histogram_distance = float(distances.max())
        apart: Bools = distances > self._settings.max_distance
        if self._deviation.shows and apart.sum() < max(judged.sum() / 2, count / 6):
            # A few segments differ merely because other parts of the surface moved into them.
            apart[:] = False
        return apart


def _largest(changes: Ints) -> Ints:
    """Over the last axis. Whole planes reduce many times faster than short rows."""
    return np.asarray(np.abs(np.moveaxis(changes, -1, 0), order="C").max(axis=0))
