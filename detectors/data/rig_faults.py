"""Skin weights and shape keys that will not deform as meant."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from ...core.findings import Elements, Finding, Repair, Severity, as_vector
from ...core.geometry.arrays import Bools, Floats, diagonal, lengths, transform
from ...core.lazy_dataclass import dataclass
from ...core.scene.inventory import ModifierFacts, Skin
from ...core.scene.rendered_scene import Detail, Part, RenderedObject, Scene
from ...core.settings import setting
from ...core.wording import count, listed, number, percent
from ..pictures import marks
from ..registry import check
from .locations import lacks_linked_data, users

# The glTF exporter finds the shape keys again after modifiers that keep every vertex and face.
_KEEP_TOPOLOGY = (
    "CAST", "CURVE", "DISPLACE", "HOOK", "LAPLACIAN", "LATTICE", "MESH_DEFORM", "SHRINKWRAP", "SIMPLE_DEFORM",
    "SMOOTH", "CORRECTIVE_SMOOTH", "SURFACE_DEFORM", "WARP", "WAVE", "WEIGHTED_NORMAL", "NORMAL_EDIT",
    "DATA_TRANSFER", "UV_", "VERTEX_WEIGHT_", "COLLISION", "CLOTH", "SOFT_BODY", "MESH_CACHE",
)  # fmt: skip
_HINGE_WIDTH, _MIN_HINGE_LENGTH = 0.03, 0.2
"""Times the size of the mesh."""


@dataclass(frozen=True)
class UnweightedSettings:
    allow_still_body: bool = setting(True, "Whether the target leaves a body without weights where it is")


@dataclass(frozen=True)
class InfluenceSettings:
    limit: int = setting(4, "How many bones may move one vertex")
    tolerance: float = setting(0.01, "The share of a vertex's weight that may be dropped unnoticed")


@dataclass(frozen=True)
class SumSettings:
    tolerance: float = setting(0.01, "How far the sum of a vertex's weights may be from 1")


@dataclass(frozen=True)
class ShapeKeySettings:
    format: str = setting("gltf", "The format that the scene is exported to", ("gltf", "fbx"))


@dataclass(frozen=True, eq=False)
class _Skinned:
    skin: Skin
    obj: RenderedObject
    part: Part
    names: list[str]

    def finding(self, scene: Scene, chosen: Bools, message: str, cause: str, fix: str) -> Finding:
        indices = np.flatnonzero(chosen)
        at_rest, posed = self.skin.positions, self.part.mesh.positions
        centres = np.nan_to_num(
            (posed if len(posed) == len(at_rest) else at_rest)[indices], posinf=0, neginf=0
        )
        points = transform(self.obj.matrix @ self.part.placements[0], centres)
        return replace(
            users(scene, self.names).finding(
                message, cause, fix, self.part.source if self.part.is_instanced else ""
            ),
            location=as_vector(points[lengths(points - np.median(points, axis=0)).argmin()]),
            measures={"vertices": len(indices)},
            amount=len(indices),
            elements=Elements(self.part.source, "VERT", indices, len(at_rest), centres),
            illustration=marks(points),
        )

    def offering(self, repair: Repair) -> Repair | None:
        return repair if self.skin.is_editable and self.part.source == self.names[0] else None


@check("rig.unweighted", reads=Detail.SKIN | Detail.OBJECTS, severity=Severity.ERROR)
def find_unweighted(scene: Scene, settings: UnweightedSettings) -> Iterator[Finding]:
    """Vertices of a skinned mesh follow no bone, and stay behind when it moves.

    Only weights for deforming bones count. Vertices without faces, vertices that the Armature modifier
    masks out, and meshes that envelopes or a parent bone move are fine.

    A body that is meant to stand still is an info. That is a whole piece, where bones only turn separate
    parts such as propellers and no bone carries most of them. Or it is the bulk of a surface on which
    every such bone already has its part, such as a jaw or a lid. So is a straight edge on which a root bone
    turns in place, as where a page is bound or a flag is hoisted.
    """
    working = {rig for skin in scene.inventory.skins.values() if len(skin.weights) for rig in skin.armatures}
    for skinned in _skinned(scene):
        skin = skinned.skin
        is_loose = skin.needs_weight & (skin.influences == 0)
        if not is_loose.any() or lacks_linked_data(scene, *skinned.names, *skin.armatures):
            continue
        fix = "Select them and assign them to a bone's vertex group, or paint them."
        if skin.idle_groups:
            groups = listed([f"'{name}'" for name in skin.idle_groups])
            cause = f"what weights they have are in {groups}, and no deforming bone has such a name"
            fix = "Give the group its bone's name, turn the bone's Deform on, or paint weights for another."
        elif not len(skin.weights):
            cause = "the mesh has no weights at all, as when Automatic Weights fails"
        else:
            cause = "they were added after skinning, or missed in weight painting"
        loose, total = int(is_loose.sum()), int(skin.in_faces.sum())
        rigs = " or ".join(f"'{name}'" for name in skin.armatures)
        message = f"{count(loose, 'vertex')} of {total:,} will not follow {rigs}."
        is_piece = not (skin.has_trunk or skin.tears) and skin.armatures[0] in working
        is_body = (
            settings.allow_still_body
            and not skin.idle_groups
            and (is_piece or _is_bulk(skin, is_loose) or _is_hinge(skin, is_loose))
        )
        finding = skinned.finding(scene, is_loose, message, cause, fix)
        yield replace(finding, severity=Severity.INFO if is_body else Severity.ERROR)


def _is_bulk(skin: Skin, is_loose: Bools) -> bool:
    """Painting that failed or was left off leaves bones without weights too."""
    if not skin.tears or len(np.unique(skin.groups)) < len(skin.bones):
        return False
    if skin.has_trunk and len(skin.bones) > 1:
        return False
    is_larger = diagonal(skin.positions[is_loose]) > diagonal(skin.positions[skin.vertices])
    return bool(is_larger and is_loose.sum() > 2 * np.count_nonzero(skin.influences))


def _is_hinge(skin: Skin, is_loose: Bools) -> bool:
    edge, slack = skin.positions[is_loose], _HINGE_WIDTH * diagonal(skin.positions)
    if len(edge) < 2 or diagonal(edge) < _MIN_HINGE_LENGTH * diagonal(skin.positions):
        return False
    axis = np.linalg.svd(edge - edge.mean(axis=0), full_matrices=False)[2][0]
    return any(lengths(np.cross(edge - pivot, axis)).max() <= slack for pivot in skin.pivots)


@check("rig.too_many_influences", reads=Detail.SKIN, severity=Severity.INFO)
def find_crowded_vertices(scene: Scene, settings: InfluenceSettings) -> Iterator[Finding]:
    """More bones move a vertex than the target allows, so it will deform differently there.

    Blender has no limit, but exporters keep only the strongest weights. Vertices that would lose only a trace
    are fine, and groups that are no deforming bones do not count.
    """
    for skinned in _skinned(scene):
        skin = skinned.skin
        dropped = _dropped_share(skin, settings.limit)
        is_crowded = skin.in_faces & (dropped > settings.tolerance)
        if not is_crowded.any():
            continue
        max_bones, worst = int(skin.influences[is_crowded].max()), float(dropped[is_crowded].max())
        finding = skinned.finding(
            scene,
            is_crowded,
            f"More than {count(settings.limit, 'bone')} pull on {count(int(is_crowded.sum()), 'vertex')}; "
            f"an export drops up to {percent(worst)} of their weight.",
            f"automatic or smoothed weights spread over as many as {max_bones} bones",
            f"In Weight Paint, use Weights > Limit Total with {settings.limit}, then Normalize All.",
        )
        yield replace(
            finding,
            measures=finding.measures | {"most_influences": max_bones, "dropped_share": worst},
            repair=skinned.offering(
                Repair("limit_weights", f"Keep the strongest {settings.limit}", {"limit": settings.limit})
            ),
        )


@check("rig.unnormalized", reads=Detail.SKIN, severity=Severity.WARNING, on=False)
def find_unnormalized(scene: Scene, settings: SumSettings) -> Iterator[Finding]:
    """The bone weights of a vertex do not add up to 1.

    Blender and its glTF exporter make up for that, but FBX and USD files carry the weights as they are.
    """
    for skinned in _skinned(scene):
        skin = skinned.skin
        is_off = skin.in_faces & (skin.influences > 0) & (np.abs(skin.totals - 1) > settings.tolerance)
        if is_off.any():
            low, high = (number(pick(skin.totals[is_off])) for pick in (np.min, np.max))
            finding = skinned.finding(
                scene,
                is_off,
                f"The weights of {count(int(is_off.sum()), 'vertex')} add up to "
                f"{low if low == high else f'between {low} and {high}'} instead of 1.",
                "they were painted with Auto Normalize off, or come from Automatic Weights",
                "In Weight Paint, use Weights > Normalize All on the deform bones.",
            )
            yield replace(
                finding, repair=skinned.offering(Repair("normalize_weights", "Normalize the weights"))
            )


@check("rig.shape_keys_lost", reads=Detail.OBJECTS, severity=Severity.WARNING, on=False)
def find_doomed_shape_keys(scene: Scene, settings: ShapeKeySettings) -> Iterator[Finding]:
    """A mesh has shape keys and modifiers, and an export can keep only one or the other.

    Armature modifiers are fine. For glTF, so are modifiers that only move vertices or change normals.
    """
    owners = defaultdict(list)
    for obj in scene.in_scope:
        for part in obj.parts:
            owners[part.source].append(obj.name)
    for source, names in owners.items():
        facts = scene.inventory.objects.get(source)
        if not facts or not facts.shape_keys or facts.kind != "MESH":
            continue
        if costly := [f"'{m.name}'" for m in facts.modifiers if _costs_shape_keys(m, settings.format)]:
            keys = len(facts.shape_keys)
            finding = users(scene, sorted(names, key=lambda name: name != source)).finding(
                f"Exporting it with {listed(costly)} applied will drop its {count(keys, 'shape key')}.",
                "a modifier cannot be applied to a mesh that has shape keys",
                "Remove the modifier, or apply it to each shape on a copy and join those as shapes.",
                "" if source in names else source,
            )
            yield replace(finding, measures={"shape_keys": keys}, amount=keys)


def _costs_shape_keys(modifier: ModifierFacts, target: str) -> bool:
    # Exporters evaluate the viewport's stack.
    if modifier.kind == "ARMATURE" or not modifier.in_viewport:
        return False
    only_shades = modifier.kind == "NODES" and modifier.name.startswith(("Smooth by Angle", "Auto Smooth"))
    return target == "fbx" or not (only_shades or modifier.kind.startswith(_KEEP_TOPOLOGY))


def _skinned(scene: Scene) -> list[_Skinned]:
    found: dict[Skin, _Skinned] = {}
    pairs = [(s, part) for s in scene.in_scope for part in s.parts if part.source in scene.inventory.skins]
    for obj, part in sorted(pairs, key=lambda pair: pair[1].is_instanced):
        skin = scene.inventory.skins[part.source]
        found.setdefault(skin, _Skinned(skin, obj, part, [])).names.append(obj.name)
    return list(found.values())


def _dropped_share(skin: Skin, limit: int) -> Floats:
    order = np.lexsort((-skin.weights, skin.vertices))
    vertices = skin.vertices[order]
    is_dropped = np.arange(len(order)) - np.searchsorted(vertices, vertices) >= limit
    dropped = np.bincount(vertices, skin.weights[order] * is_dropped, len(skin.positions))
    return np.asarray(dropped / np.maximum(skin.totals, 1e-30))
