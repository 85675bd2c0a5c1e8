"""Solid objects that cast no shadow."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.findings import Finding, Illustration, Severity, as_vector
from ...core.geometry.arrays import (
    Floats,
    bounds,
    box_corners,
    diagonal,
    normalized,
    rounding_gap,
    spread_over,
    transform,
)
from ...core.lazy_dataclass import dataclass
from ...core.scene.material_graph import PRINCIPLED, Material
from ...core.scene.rendered_scene import Detail, Part, RenderedObject
from ...core.shadows.lamps import PlacedLamp
from ...core.shadows.setting_changes import Change, as_repair, in_words
from ...core.shadows.shadow_renders import LitScene, Shadows
from ...core.views.line_of_sight import exposure, points_on
from ...core.wording import count
from ..data.locations import areas_of, corners_of, triangles_with
from ..pictures import middle_of
from ..registry import check

_SAMPLES, MAX_PLACEMENTS, MAX_LAMPS, MAX_TRIED = 96, 6, 4, 12
_DECAL_GAP = 0.02
"""Of an object's size: a shadow that starts closer to it stays hidden under it."""
_STAND_IN_GAP = 0.2
"""Of an object's size: how far the bounds of a stand-in may lie from its own."""
MIN_SHARE = 0.05
_UPWARDS = normalized(
    np.array([(0.1, 0.07, 1), (1, 0.1, 0.3), (-1, -0.1, 0.3), (-0.1, 1, 0.3), (0.1, -1, 0.3)])
)
_SHINING = ("ShaderNodeEmission", "ShaderNodeBackground", "ShaderNodeHoldout")
_GLASS = ("ShaderNodeBsdfGlass", "ShaderNodeBsdfRefraction")


@dataclass(frozen=True)
class _Reason:
    cause: str
    changes: tuple[Change, ...] = ()


@dataclass(frozen=True, eq=False)
class _Shadow:
    """Where an object's shadow would fall."""

    lamp: PlacedLamp
    receiver: str
    points: Floats


@check("shadow.missing", reads=Detail.EDGES, severity=Severity.WARNING)
def find_missing_shadows(evidence: Shadows) -> Iterator[Finding]:
    """A visible, solid object casts no shadow from any light, although one would fall on something in sight.

    Glass, things that glow, sky domes, lamp housings, decals and ground are meant to cast none. A fill light
    may have its shadows off, as long as another light has them on. Copies of one mesh are one finding.
    """
    lit_scene = evidence.lit_scene
    if not lit_scene.setup.casting:
        yield from _without_any(lit_scene)
        return
    groups: dict[tuple[str, str], list[tuple[RenderedObject, Part, _Reason]]] = defaultdict(list)
    for obj in lit_scene.scene.objects:
        for part in obj.parts:
            if not part.unmeshed and (reason := _reason(lit_scene, obj, part)):
                is_shared = reason.changes and reason.changes[0].name != obj.name
                groups[reason.cause, "" if is_shared else part.data_name].append((obj, part, reason))
    blamed: set[str] = set()
    for members in groups.values():
        for index in spread_over(len(members), MAX_TRIED):
            obj, part, reason = members[index]
            if obj.name not in blamed and (shadow := _shadow(lit_scene, obj, part, lit_scene.setup.casting)):
                names = list(dict.fromkeys([obj.name, *(member.name for member, _, _ in members)]))
                changes = tuple(dict.fromkeys(change for _, _, why in members for change in why.changes))
                blamed.update(names)
                who = (
                    "It casts" if len(names) == 1 else f"It and {count(len(names) - 1, 'other object')} cast"
                )
                message = f"{who} no shadow on '{shadow.receiver}' from '{shadow.lamp.name}'."
                yield _finding(names, message, replace(reason, changes=changes), shadow)
                break


def _without_any(lit_scene: LitScene) -> Iterator[Finding]:
    """One switch takes every shadow away, so it is one finding, on the light."""
    setup = lit_scene.setup
    parts = [(obj, part) for obj in lit_scene.scene.objects for part in obj.parts if not part.unmeshed]
    parts = [(obj, part) for obj, part in parts if not _reason(lit_scene, obj, part)]
    parts.sort(key=lambda pair: -np.ptp(pair[0].world_box, axis=0).min())
    shadows = [
        (s.name, shadow)
        for s, part in parts[:MAX_TRIED]
        if (shadow := _shadow(lit_scene, s, part, list(setup.lamps)))
    ]
    if shadows:
        caster, shadow = shadows[0]
        changes = [] if setup.has_shadows else [Change("scene", "", "use_shadows", True)]
        changes += [] if shadow.lamp.casts else [Change("light", shadow.lamp.source, "use_shadow", True)]
        cause = (
            "every light has Shadow off" if setup.has_shadows else "Shadows are off in the render settings"
        )
        message = f"Nothing casts a shadow from it, not even '{caster}' on '{shadow.receiver}'."
        names = [shadow.lamp.name, *(name for name, _ in shadows)]
        yield _finding(names, message, _Reason(cause, tuple(changes)), shadow)


def _finding(names: list[str], message: str, reason: _Reason, shadow: _Shadow) -> Finding:
    return Finding(
        names[0],
        message,
        reason.cause,
        f"{in_words(reason.changes)}." if reason.changes else "Add it to a light's shadow linking.",
        related=tuple(
            name for name in dict.fromkeys([shadow.lamp.name, shadow.receiver, *names]) if name != names[0]
        ),
        location=as_vector(middle_of(shadow.points)),
        illustration=Illustration(points=shadow.points),
        repair=as_repair(reason.changes) if reason.changes else None,
    )


def _reason(lit_scene: LitScene, obj: RenderedObject, part: Part) -> _Reason | None:
    """Why it casts nothing."""
    setup = lit_scene.setup
    if off := sorted({obj.name, part.source} & setup.shadowless):
        whose = "its" if obj.name in off else f"it instances '{off[0]}', whose"
        changes = (Change("object", name, "visible_shadow", True) for name in off)
        return _Reason(f"{whose} ray visibility for shadows is off", tuple(changes))
    if setup.casting and all(obj.name in lamp.unblocked_by for lamp in setup.casting):
        return _Reason("the shadow linking of every light leaves it out")
    materials = part.used_materials
    if materials and all(_dodges_shadow_rays(m) and m.name not in setup.always_opaque for m in materials):
        changes = (
            Change("material", material.name, "use_transparent_shadow", False) for material in materials
        )
        return _Reason(f"the material '{materials[0].name}' is transparent to shadow rays", tuple(changes))
    return None


def _dodges_shadow_rays(material: Material) -> bool:
    """Solid to the eye, and transparent by a Light Path node alone."""
    if not material.has_alpha:
        return False
    outputs = {link.output for link in material.links()}
    mixes = (node.inputs.get("Fac") for node in material.nodes_of("ShaderNodeMixShader"))
    return (
        bool(outputs & {"Is Shadow Ray", "Is Camera Ray"} and material.nodes_of("ShaderNodeBsdfTransparent"))
        and "Alpha" not in outputs
        and not any(isinstance(share, float) and 0 < share < 1 for share in mixes)
        and not any(node.may_differ_from("Alpha", 1.0) for node in material.nodes_of(PRINCIPLED))
    )


def _is_solid(material: Material | None) -> bool:
    """Leaves that are cut out by a texture are solid where they show. A veil of even alpha is not."""
    if material is None:
        return True
    shaders = material.nodes_of(PRINCIPLED)
    glows = (
        node.may_differ_from("Emission Strength", 0.0)
        and node.inputs.get("Emission Color", (0, 0, 0))[:3] != (0, 0, 0)
        for node in shaders
    )
    is_glass = material.nodes_of(*_GLASS) or any(
        node.may_differ_from("Transmission Weight", 0.0) for node in shaders
    )
    if is_glass or material.nodes_of(*_SHINING) or any(glows) or not material.feeds("Surface"):
        return False
    is_cut_out = material.settings.get("surface_render_method") != "BLENDED" and any(
        link.output == "Alpha" for link in material.links()
    )
    return not material.has_alpha or is_cut_out or _dodges_shadow_rays(material)


def _shadow(lit_scene: LitScene, obj: RenderedObject, part: Part, lamps: list[PlacedLamp]) -> _Shadow | None:
    solid = [triangles_with(part, m) for m in dict.fromkeys(part.materials or (None,)) if _is_solid(m)]
    triangles = np.concatenate([np.empty(0, np.intp), *solid])
    if not len(triangles):
        return None
    for placement in part.placements[spread_over(len(part.placements), MAX_PLACEMENTS)]:
        matrix = obj.matrix @ placement
        corners = corners_of(part.mesh, triangles[spread_over(len(triangles), 5000)], matrix)
        areas = areas_of(corners)
        if not areas.any() or _has_stand_in(lit_scene, corners) or _is_around(lit_scene, obj, part, matrix):
            continue
        points, middle = points_on(corners, areas, _SAMPLES)[0], corners[:1, 0]
        brightest = sorted(lamps, key=lambda lamp: -lamp.irradiance(middle, lamp.rays_from(middle)[0])[0])
        for lamp in brightest[:MAX_LAMPS]:
            if shadow := _projected(lit_scene, obj, lamp, points):
                return shadow
    return None


def _has_stand_in(lit_scene: LitScene, corners: Floats) -> bool:
    """A simpler shape in its place, which the camera does not see, casts the shadow for it."""
    own = bounds(corners.reshape(-1, 3))
    gap = _STAND_IN_GAP * diagonal(own)
    return any(np.abs(box - own).max() < gap for box in lit_scene.setup.hidden_casters.values())


def _is_around(lit_scene: LitScene, obj: RenderedObject, part: Part, matrix: Floats) -> bool:
    """A dome or a room around the others, or a lamp's housing, has its shadow off to let light pass."""
    scene, world = lit_scene.scene, lit_scene.world
    assert part.mesh.box is not None
    low, high = bounds(transform(matrix, box_corners(part.mesh.box)))
    number = world.object_numbers[obj.name]
    others = np.delete((world.item_lows + world.item_highs) / 2, world.object_items[number], axis=0)
    lamps = [lamp.matrix[:3, 3] for lamp in lit_scene.setup.lamps if lamp.kind != "SUN"]
    viewers = np.reshape([*lamps, *scene.camera_positions], (-1, 3))
    for points, min_share in ((viewers, 0.0), (others, 0.5)):
        inside = points[((points > low) & (points < high)).all(axis=1)]
        if len(inside) > min_share * len(points):
            rays = np.repeat(inside[spread_over(len(inside), 40)], len(_UPWARDS), axis=0)
            own = np.full(len(rays), number)
            is_stopped = world.cast(rays, np.resize(_UPWARDS, rays.shape), only=own).items >= 0
            if (is_stopped.reshape(-1, len(_UPWARDS)).mean(axis=1) > 0.7).mean() > min_share:
                return True
    return False


def _projected(lit_scene: LitScene, obj: RenderedObject, lamp: PlacedLamp, points: Floats) -> _Shadow | None:
    world, size = lit_scene.world, diagonal(points)
    away = -lamp.rays_from(points)[0]
    hits = world.cast(points, away, skip=np.full(len(points), world.object_numbers[obj.name]))
    falls = np.flatnonzero((hits.items >= 0) & (hits.distances > _DECAL_GAP * size))
    ends = points[falls] + away[falls] * hits.distances[falls, None]
    normals = hits.normals[falls] * -np.sign((hits.normals[falls] * away[falls]).sum(axis=1))[:, None]
    gaps = 1e-3 * size + rounding_gap(ends)
    lifted = ends + normals * gaps[:, None]
    # The object may itself be among the blockers, if a material or a light is what lets the light pass.
    blockers = lit_scene.blockers
    own = np.full(len(ends), blockers.object_numbers.get(obj.name, -1))
    shows = blockers.cast(lifted, *lamp.rays_from(lifted), skip=own).items < 0
    shows &= lit_scene.setup.share_of(lamp, ends, normals) > 0
    shows[shows] = exposure(world, ends[shows], normals[shows], gaps[shows]) > 0.2
    if shows.sum() < MIN_SHARE * len(points):
        return None
    receiver = Counter(world.name(item) for item in hits.items[falls[shows]]).most_common(1)[0][0]
    return _Shadow(lamp, receiver, lifted[shows])
