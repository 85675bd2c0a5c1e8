"""Sets an object beside its reference's appearance, seen by the same cameras."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from functools import partial

import numpy as np

from ...capture.compat import VERSION
from ...capture.motion.deformers import follows_simulation
from ...capture.render.isolated_renderer import IsolatedRenderer
from ...capture.scene.naming import objects_by_name
from ...core.baseline.appearance import Appearance
from ...core.baseline.facts import facts_of
from ...core.baseline.layout import Layout, Pair
from ...core.baseline.revision import Revision
from ...core.geometry.arrays import transform
from ...core.geometry.surface import surface_of
from ...core.scene.rendered_scene import CUSTOM_NORMALS, RenderedObject
from ...core.views.sweep import blank_sweep
from ...core.wording import Units

SIMULATION_SLACK = 20.0
"""A simulation is chaotic: rounding alone moves it by this many tolerances."""


def slack_for(obj: RenderedObject) -> float:
    original = objects_by_name().get(obj.name)
    return SIMULATION_SLACK if original and follows_simulation(original) else 1.0


def suspects_in(layout: Layout, use_cache: bool) -> list[list[Pair]]:
    """The pairs that need a render. Those in one list changed alike, and need only one between them."""
    groups: dict[Hashable, list[Pair]] = defaultdict(list)
    for pair in layout.pairs_and_pieces:
        if pair.approved.look and not (use_cache and pair.is_untouched):
            frame = (np.round(pair.to_approved, 5) + 0.0).tobytes()
            groups[pair.approved.look, pair.obj.fingerprint or (pair.approved_name,), frame].append(pair)
    return list(groups.values())


def revision_of(
    renderer: IsolatedRenderer | None,
    approved: Appearance,
    group: list[Pair],
    units: Units,
    illustrates: bool,
) -> Revision:
    """With no renderer, both looks have only their triangles."""
    pair, others = group[0], tuple(other.obj.name for other in group[1:])
    obj, cameras = pair.obj, approved.sweep.cameras
    surface, facts = surface_of(obj).transformed(pair.to_approved), facts_of(obj)
    if pair.is_regrouped:
        # The digests of its layers are those of other meshes, and tell nothing.
        layers = {name: digest for name, digest in facts.layers.items() if name == CUSTOM_NORMALS}
        facts = replace(facts, layers=approved.facts.layers | layers)
    if renderer is None:
        approved = replace(approved, sweep=blank_sweep(cameras))
        return Revision(
            pair, approved, replace(approved, facts=facts, surface=surface, blender=VERSION), units, others
        )
    render = partial(renderer.sweep, obj, surface, to_approved=pair.to_approved, engine=approved.engine)
    # The approved cameras: framing anew would hide a change of size.
    cameras = cameras.widened_for(transform(cameras.to_sweep, surface.vertices))
    now = replace(
        approved,
        facts=facts,
        surface=surface,
        sweep=render(cameras),
        closeups=(),
        blender=VERSION,
    )
    approved = replace(approved, sweep=approved.sweep.widened_to(cameras))
    return Revision(pair, approved, now, units, others, illustrates, render, renderer.model_sweep)
