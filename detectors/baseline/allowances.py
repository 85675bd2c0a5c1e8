"""Where two renders of the same surface differ only because of how it was cut up or stored."""

import numpy as np

from ...core.baseline.facts import Facts, MaterialFacts
from ...core.baseline.revision import Revision
from ...core.geometry.arrays import Bools, Floats, distorts, transform
from ...core.geometry.bvh import TriangleTree
from ...core.scene.rendered_scene import COLOR_ATTRIBUTE, CUSTOM_NORMALS, MATERIAL_ASSIGNMENT, UV_MAP, kind_of
from .deviation import Deviation


def painted_layers(facts: Facts) -> dict[str, str]:
    kinds = (UV_MAP, COLOR_ATTRIBUTE, MATERIAL_ASSIGNMENT)
    return {key: digest for key, digest in facts.layers.items() if kind_of(key) in kinds}


def pixel_points(revision: Revision, pixels: Bools) -> Floats:
    """Positions in sweep space, in the order of `array[pixels]`: the approved ones, where there are any."""
    old, new = revision.approved.sweep, revision.now.sweep
    depth = np.where(old.covered, old.depth, new.depth)
    return transform(revision.to_sweep, old.cameras.unproject(depth, pixels))


def lying_on(revision: Revision, pixels: Bools, corners: Floats, tolerance: float) -> Bools:
    """Those of the pixels that show one of these triangles."""
    lying = np.zeros_like(pixels)
    if len(corners) and pixels.any():
        reach = tolerance + revision.approved.sweep.cameras.pixel_size / 16
        points = pixel_points(revision, pixels)
        lying[pixels] = np.bincount(TriangleTree(corners).within(points, reach)[0], minlength=len(points)) > 0
    return lying


def with_other_normals(revision: Revision, deviation: Deviation, pixels: Bools) -> Bools:
    """Those of the pixels whose normal Blender works out differently now, through no one's fault."""
    # Smooth normals are averaged in object space, so applying an uneven scale shifts them all.
    if distorts(revision.pair.to_approved):
        return pixels
    old, new = ((f.faces, CUSTOM_NORMALS in f.layers) for f in (revision.approved.facts, revision.now.facts))
    if old == new:
        return np.zeros_like(pixels)
    # Cycles lights a bent flat face by its triangles, and an export lights it as one.
    creases = [s.corners[s.creased] for s in (revision.approved_surface, revision.present_surface)]
    return lying_on(revision, pixels, np.concatenate(creases), deviation.tolerance)


def on_resplit_quads(revision: Revision, deviation: Deviation, pixels: Bools) -> Bools:
    """Normals and textures are interpolated along a quad's diagonal, so they shift with it."""
    if deviation.match is None or not deviation.match.changed[0].any():
        return np.zeros_like(pixels)
    corners = revision.approved_surface.corners[deviation.match.resplit()[0]]
    return lying_on(revision, pixels, corners, deviation.tolerance)


def only_blender_changed(revision: Revision) -> bool:
    """Versions of Cycles shade sharp edges differently, and give their nodes other sockets."""
    if revision.approved.blender == revision.now.blender:
        return False
    old, new = revision.approved.facts, revision.now.facts

    def is_same(before: MaterialFacts, now: MaterialFacts) -> bool:
        shared = before.inputs.keys() & now.inputs.keys()
        return before.textures == now.textures and all(
            before.inputs[name] == now.inputs[name] for name in shared
        )

    before, now = ((facts.faces, len(facts.materials), painted_layers(facts)) for facts in (old, new))
    return before == now and all(map(is_same, old.materials, new.materials))


def has_other_fallback_font(revision: Revision) -> bool:
    """Each version of Blender has its own stand-in for a font that is missing."""
    old, new = revision.approved, revision.now
    is_lost = revision.pair.obj.has_lost_font
    return is_lost and old.blender != new.blender and old.facts.controls == new.facts.controls


def at_glancing_angles(revision: Revision) -> Bools:
    """There the surface colour follows the normal too, through Fresnel."""
    sweep = revision.approved.sweep
    slopes = np.hypot(*np.gradient(sweep.depth, sweep.cameras.pixel_size, axis=(1, 2)))
    return np.asarray(~(slopes < 1))
