"""Captures the evidence for the checks against a baseline."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import numpy as np

from ...capture.compat import VERSION
from ...capture.render.isolated_renderer import IsolatedRenderer
from ...core.baseline.appearance import Appearance
from ...core.baseline.facts import facts_of
from ...core.baseline.layout import Layout, Pair
from ...core.baseline.revision import Revision
from ...core.geometry.alignment import align
from ...core.geometry.arrays import transform
from ...core.geometry.surface import surface_of
from ...core.views.sweep import blank_sweep
from ...core.wording import Units


def narrowed(layout: Layout) -> Layout:
    """Only the objects in the scene's scope."""
    scope = layout.scene.scope
    if scope is None:
        return layout
    return replace(
        layout,
        pairs=tuple(pair for pair in layout.pairs if pair.obj.name in scope),
        missing={name: entry for name, entry in layout.missing.items() if name in scope},
        added=tuple(obj for obj in layout.added if obj.name in scope),
    )


def aligned(layout: Layout) -> Layout:
    def align_pair(pair: Pair) -> Pair:
        approved = None if pair.is_untouched else layout.approved_surface(pair.entry)
        if approved is None:
            return pair
        now = surface_of(pair.obj)
        return replace(pair, frame=align(approved.vertices, pair.entry.matrix, now.vertices, pair.obj.matrix))

    return replace(layout, pairs=tuple(map(align_pair, layout.pairs)))


def suspects_in(layout: Layout, use_cache: bool) -> list[list[Pair]]:
    """The pairs that need a render. Those in one list changed alike, and need only one between them."""
    groups: dict[Hashable, list[Pair]] = defaultdict(list)
    for pair in layout.pairs:
        if pair.entry.look and not (use_cache and pair.is_untouched):
            frame = (np.round(pair.frame, 5) + 0.0).tobytes()
            groups[pair.entry.look, pair.obj.fingerprint or (pair.obj.name,), frame].append(pair)
    return list(groups.values())


def revision_of(
    studio: IsolatedRenderer | None, approved: Appearance, group: list[Pair], units: Units, illustrates: bool
) -> Revision:
    """With no studio, both looks have only their triangles."""
    pair, others = group[0], tuple(other.obj.name for other in group[1:])
    obj, cameras = pair.obj, approved.sweep.cameras
    surface = surface_of(obj).transformed(pair.frame)
    if studio is None:
        approved = replace(approved, sweep=blank_sweep(cameras))
        return Revision(
            pair, approved, replace(approved, facts=facts_of(obj), surface=surface), units, others
        )
    render = partial(studio.sweep, obj, surface, to_approved=pair.frame, engine=approved.engine)
    # The approved cameras: framing anew would hide a change of size.
    cameras = cameras.widened_for(transform(cameras.studio, surface.vertices))
    now = replace(
        approved,
        facts=facts_of(obj),
        surface=surface,
        sweep=render(cameras),
        closeups=(),
        blender=VERSION,
    )
    approved = replace(approved, sweep=approved.sweep.widened_to(cameras))
    return Revision(pair, approved, now, units, others, illustrates, render, studio.model_sweep)
