"""Renders an object in an edited material and in the approved one, with reflection, refraction and volumes.

Both renders are made now, with the same random numbers, so approval renders and stores no picture for this.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.baseline.revision import Revision
from ...core.geometry.arrays import Bools, Floats, bounds, diagonal, lengths
from ...core.geometry.bvh import TriangleTree
from ...core.scene.material_graph import CULLING, MATERIAL_SETTINGS, Material
from ...core.scene.shader_flow import live_nodes
from ...core.shading.material_edits import MaterialEdit, is_read_alike, with_node
from ...core.shading.texels import texel_key
from ...core.shading.trials import Aim, Exposure, Outfit, Photo, Trials
from ...core.spans import from_zero
from ...core.views.line_of_sight import points_on
from ...core.views.sweep_cameras import sight_directions
from ..baseline.change_causes import explain
from ..baseline.color_change import ColorSettings
from ..baseline.deviation import Deviation, reachable_samples
from ..baseline.regions import patches
from .material_pairs import MaterialPair
from .photos import ShadingChange, is_fair, pictures_of, signed_steps

_TRIAL, _PICTURE = Exposure(56, 12), Exposure(128, 12)
_BLUR = 1.2
_SAMPLES = 96
MIN_PATCH_PIXELS, MIN_DRIFT_PIXELS = 10, 150
MAX_EDITS_TRIED = 8


def transport_change(
    revision: Revision, deviation: Deviation, trials: Trials, pair: MaterialPair, settings: ColorSettings
) -> ShadingChange | None:
    edits = [edit for edit in pair.edits if trials.scene_uses_eevee or not edit.is_for_eevee]
    if not edits:
        return None
    old, new = _approved_outfit(pair, pair.old, trials), Outfit(pair.new, pair.new)
    # EEVEE takes many times as long, so it is asked only about what Cycles ignores.
    for needs_eevee in sorted({edit.is_for_eevee for edit in edits}):
        exposure = replace(_TRIAL, needs_eevee=needs_eevee)
        for aim in _aims(revision, deviation, pair):
            before, now = (trials.photograph(outfit, aim, exposure) for outfit in (old, new))
            points = np.where(np.isnan(before.points), now.points, before.points)
            counts = _counting(revision, pair, points, aim)
            signed = signed_steps(before, now, _BLUR) * counts[..., None]
            if not _noticed(signed, settings).any():
                continue
            # Noise differs from seed to seed, and a change does not.
            again = (trials.photograph(outfit, aim, replace(exposure, seed=1)) for outfit in (old, new))
            second = signed_steps(next(again), next(again), _BLUR)
            signed = np.where(signed * second > 0, np.sign(signed) * np.minimum(abs(signed), abs(second)), 0)
            if not (pixels := _noticed(signed, settings)).any():
                continue
            swept = pair.present or pair
            if not is_fair(
                revision, trials, _approved_outfit(swept, swept.old, trials), Outfit(swept.new, swept.new)
            ):
                return None
            showing = _showing(edits, pair, trials, (aim, exposure, before), pixels)
            change = _change(revision, pair, signed[pixels], points[pixels], aim, showing)
            # Of the objects that share one edit, only the first is shown.
            if revision.illustrates and change.cause not in trials.pictured:
                trials.pictured.add(change.cause)
                large = replace(_PICTURE, needs_eevee=needs_eevee)
                before, now = (trials.photograph(outfit, aim, large) for outfit in (old, new))
                steps = np.abs(signed_steps(before, now, 2 * _BLUR)).max(axis=-1)
                change = replace(change, pictures=pictures_of(before, now, steps, 1.5 * settings.drift))
            return change
    return None


def _approved_outfit(pair: MaterialPair, graph: Material, trials: Trials) -> Outfit:
    """With today's images wherever there are some, since texels are compared by themselves."""
    present = {texel_key(t): t for node in (*pair.new.nodes, *pair.new.eevee_nodes) if (t := node.texture)}
    for first, second in pair.images:
        before, now = pair.old.nodes[first], pair.new.nodes[second]
        if before.texture and now.texture and is_read_alike(before, now):
            graph = with_node(graph, first, replace(graph.nodes[first], texture=now.texture))
    nodes, for_eevee = (
        tuple(replace(n, texture=n.texture and present.get(texel_key(n.texture), n.texture)) for n in each)
        for each in (graph.nodes, graph.eevee_nodes)
    )
    graph = replace(graph, nodes=nodes, eevee_nodes=for_eevee)
    gone = [node.texture for node in live_nodes(graph) if node.texture and not node.texture.image]
    images = {texel_key(t): texels for t in gone if (texels := trials.approved_texels(t))}
    return Outfit(pair.new, graph, images)


def _aims(revision: Revision, deviation: Deviation, pair: MaterialPair) -> Iterator[Aim]:
    """All of the material, also against the light; a part from another side; any back faces."""
    surface, cameras = revision.present_surface, revision.now.sweep.cameras
    areas, directions = surface.areas[pair.triangles], sight_directions(cameras)
    if not areas.sum():
        middle, width = bounds(surface.vertices).mean(axis=0), 2 * cameras.half_width
        yield from (Aim(middle, way, 2 * width, width) for way in directions[[4, 10]] if surface.omitted)
        return
    points, among = points_on(surface.corners.of(pair.triangles), areas, _SAMPLES)
    width = min(0.8 * diagonal(points), 2 * float(np.sqrt(areas.sum())))
    is_clear = np.array([*(m.is_see_through for m in revision.now.facts.materials), False])[surface.materials]
    is_clear[pair.triangles] = False
    tree = TriangleTree(surface.corners.of(~is_clear)) if is_clear.any() else surface.tree
    free = np.array([tree.cast(points, way, deviation.tolerance / 2)[0] for way in directions])
    facing = directions @ surface.normals(pair.triangles[among]).T
    is_open = np.isinf(free)
    if not is_open.any():
        # In a room, or where no viewer can get.
        near = np.unique(revision.approved_surface.tree.nearest(points)[1])
        if len(reachable_samples(revision, deviation, near)):
            way, point = np.unravel_index((free * facing).argmax(), free.shape)
            distance = min(0.9 * free[way, point], 2 * width)
            yield Aim(points[point], directions[way], distance, min(width, 1.5 * distance))
        return

    def aim(weights: Floats, share: float) -> Iterator[Aim]:
        if weights.max() > 0:
            way = int(weights.sum(axis=1).argmax())
            seen = points[weights[way] > 0]
            target = seen[lengths(seen - seen.mean(axis=0)).argmin()]
            yield Aim(target, directions[way], 2 * share * width, share * width)

    # Reflections change most at a slant.
    front = is_open * np.clip(facing, 0, 0.7) * (1 + 0.1 * directions[:, 2:])
    for whole in aim(front, 1.0):
        yield from (whole, replace(whole, is_backlit=True))
    yield from aim(front * (directions @ directions[front.sum(axis=1).argmax()] < 0.7)[:, None], 0.4)
    if any(edit.alone and edit.alone.settings != pair.old.settings for edit in pair.edits) or not front.any():
        yield from aim(is_open * np.clip(-facing - 0.1, 0, 0.7), 0.7)


def _counting(revision: Revision, pair: MaterialPair, points: Floats, aim: Aim) -> Bools:
    """Where only some faces had the approved material, the pixels of those. The trial dresses all in it."""
    counts = np.full(points.shape[:2], pair.is_whole)
    if not pair.is_whole and (shown := ~np.isnan(points[..., 0])).any():
        tree = TriangleTree(revision.present_surface.corners.of(pair.triangles))
        counts[shown] = tree.nearest(points[shown])[0] < aim.width / len(points)
    return counts


def _noticed(signed: Floats, settings: ColorSettings) -> Bools:
    """A strong patch, or a faint and wide one."""
    steps = np.abs(signed).max(axis=-1)[None]
    # Red that fades as blue grows is one larger change, of hue.
    strong = patches(
        np.maximum(steps, np.ptp(signed, axis=-1)) > 0.75 * settings.patch_step, MIN_PATCH_PIXELS
    )
    wide = patches(steps > 1.2 * settings.drift, MIN_DRIFT_PIXELS)
    return np.asarray((strong | wide)[0])


def _showing(
    edits: list[MaterialEdit],
    pair: MaterialPair,
    trials: Trials,
    view: tuple[Aim, Exposure, Photo],
    pixels: Bools,
) -> list[MaterialEdit]:
    """Of several edits, those that change these pixels by themselves, the strongest first."""
    aim, exposure, approved = view
    if not 1 < len(edits) <= MAX_EDITS_TRIED:
        return edits
    effects = {}
    for edit in edits:
        if edit.alone:
            photo = trials.photograph(_approved_outfit(pair, edit.alone, trials), aim, exposure)
            effects[edit] = float(np.abs(signed_steps(approved, photo, _BLUR))[pixels].mean())
    floor = max(0.005, 0.25 * max(effects.values(), default=0))
    strong = sorted((edit for edit in effects if effects[edit] > floor), key=lambda edit: -effects[edit])
    return strong or [edit for edit in edits if not edit.alone] or edits


def _change(
    revision: Revision,
    pair: MaterialPair,
    signed: Floats,
    points: Floats,
    aim: Aim,
    edits: list[MaterialEdit],
) -> ShadingChange:
    surface, steps = revision.present_surface, np.abs(signed).max(axis=-1)
    # A volume or a shadow lies on no triangle.
    is_placed = ~np.isnan(points[:, 0])
    points = points[is_placed] if is_placed.any() else aim.target[None]
    worn = surface.corners[pair.triangles].reshape(-1, 3) if len(pair.triangles) else surface.vertices
    red, green, blue = mean = signed.mean(axis=0)
    is_even = abs(mean.mean()) > 0.75 * steps.mean()
    brightness = "is brighter" if mean.mean() > 0 else "is darker"
    words = brightness if is_even else "reflects or passes the light differently"
    if edits[0].label == MATERIAL_SETTINGS[CULLING][0]:
        words = "no longer shows from behind" if pair.new.settings[CULLING] else "now shows from behind too"
    causes = [pair.cause(edit) for edit in edits]
    return ShadingChange(
        points,
        steps[is_placed] if is_placed.any() else steps.max(keepdims=True),
        diagonal(worn),
        float(surface.areas[pair.triangles].sum() / surface.areas.sum()) if len(pair.triangles) else 1.0,
        words,
        from_zero(0.02, red=red, green=green, blue=blue),
        {},
        explain(causes, causes[0]),
    )
