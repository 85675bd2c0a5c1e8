"""Make Collider, as work for a child Blender."""

from collections import defaultdict
from collections.abc import Generator, Hashable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
from bpy.types import Object

from ...capture.motion.colliding_objects import may_move
from ...capture.motion.collision_shapes import is_compound_part, placed_in
from ...capture.rna import matrix_of
from ...capture.scene.naming import objects_by_name
from ...core.errors import SceneProofError
from ...core.findings import FileReport, FileStatus, Finding
from ...core.geometry.arrays import Floats, distorts, is_invertible, lengths, normalized
from ...core.geometry.bvh import area_vectors
from ...core.geometry.surface import surface_of
from ...core.io.digest import digest
from ...core.lazy_dataclass import dataclass
from ...core.motion.solid import Solid
from ...core.motion.thresholds import Thresholds
from ...core.scene.engine_names import BLENDER, GODOT, TARGETS, UNREAL
from ...core.scene.rendered_scene import IN_PLACE, Detail, RenderedObject
from ...core.scene.visible_art import is_art
from ...core.wording import Units
from ...detectors.data.required_parts import find_missing_colliders
from ...detectors.export.drawn_companions import find_drawn_companions
from ...detectors.registry import id_of
from ...pipeline.checking.rules import rules_for
from ...pipeline.process.edited_scene import check_replaceable, edited_scene
from ...pipeline.process.job import CheckJob, Event, Progress, Source
from ...pipeline.process.opened_file import OpenedFile
from ...pipeline.stages.motion_stage import motion_settings
from ...pipeline.verb_jobs import ValidateJob
from ..motion.motion_jobs import find_object
from .clearance import Clearance
from .collider_objects import Children, build_colliders, check_editable, children_among, replaced_by
from .collider_plan import ColliderPlan, FittedCollider
from .collider_requests import BY_NAME, BY_PROFILE, MADE_HERE, ColliderJob
from .fitting import Repertoire, candidates, passed_over
from .pieces import BOX, CAPSULE, HULL, MESH, SPHERE
from .scoring import Demands


@dataclass(frozen=True, eq=False)
class _Prop:
    name: str
    target: str
    corners: Floats
    """In its own space."""
    matrix: Floats
    is_own_mesh: bool
    tumbles: bool

    @property
    def scale(self) -> Floats:
        return lengths(self.matrix[:3, :3].T)

    @property
    def likeness(self) -> Hashable:
        """Copies of much the same proportions can share a collider."""
        proportions = tuple(np.round(4 * np.log(self.scale / self.scale.max())))
        return digest(self.corners), proportions, self.target, self.is_own_mesh, self.tumbles


def make_colliders(job: ColliderJob, source: Source, scratch: Path) -> Iterator[Event]:
    thresholds = motion_settings(job, source.path)
    patterns = dict.fromkeys(job.bodies, job.pattern) or (yield from _lacking(job, source, scratch))
    opened = OpenedFile(job, source, scratch)
    check_replaceable(job.output, job.overwrite)
    in_scene = objects_by_name(opened.blender_scene)
    objects = {name: find_object(in_scene, name) for name in patterns}
    names = {obj: name for name, obj in in_scene.items()}
    children = children_among(in_scene.values())
    members = {name: [obj, *_carried(obj, children)] for name, obj in objects.items()}
    engine, studio_pattern = _conventions(job, source.path)
    scene = opened.read(Detail.NONE, {names[obj] for family in members.values() for obj in family})
    rendered = {in_scene[each.name]: each for each in scene.objects if each.name in in_scene}
    groups, refusals = defaultdict(list), []
    for name, obj in objects.items():
        try:
            target = _target(job, obj, engine, patterns[name] or studio_pattern)
            if job.output or not job.is_comparison:
                check_editable(obj, target)
            prop = _prop(name, target, members[name], rendered)
            groups[prop.likeness].append(prop)
        except SceneProofError as error:
            refusals.append(str(error))
    if refusals and not groups:
        raise SceneProofError(refusals[0])
    fitted = []
    for done, copies in enumerate(groups.values()):
        yield Progress(f"Fitting {copies[0].name}", done, len(groups))
        fitted.append(_fit(copies, job, thresholds, scene.units))
    plan = ColliderPlan(tuple(fitted), tuple(refusals))
    if job.output and (plan.passes or not job.is_comparison):
        with edited_scene(job, source, scratch, job.output) as edited:
            plan = replace(
                plan, replaced=tuple(replaced_by(plan.colliders, named := objects_by_name(edited)))
            )
            build_colliders(edited, plan.colliders, named)
    yield plan
    status = FileStatus.PASSED if plan.passes else FileStatus.FAILED
    yield FileReport(str(source.path), status, notes=(*(each.verdict for each in fitted), *refusals))


def _lacking(job: ColliderJob, source: Source, scratch: Path) -> Generator[Progress, None, dict[str, str]]:
    """As a validation finds them, with the profile's rules and waivers. Each has its pattern for names."""
    found: dict[str, str] = {}
    validation = job.to(ValidateJob, only=(id_of(find_missing_colliders),), excuse_known=False)
    for event in validation.run(source, scratch):
        if isinstance(event, Progress):
            yield event
        elif isinstance(event, Finding) and event.repair and not event.is_remark:
            arguments = event.repair.arguments
            found |= dict.fromkeys(arguments["objects"], arguments["pattern"])
    return found


def _conventions(job: ColliderJob, path: Path) -> tuple[str, str]:
    """The profile's engine, and the studio's pattern for a collider's name."""
    ids = id_of(find_drawn_companions), id_of(find_missing_colliders)
    settings = {check.id: check.settings for check in rules_for(job.to(CheckJob, only=ids), path).checks}
    engine, names = (settings[each] for each in ids)
    return engine.target, next(iter(names.names), "")


def _target(job: ColliderJob, obj: Object, engine: str, pattern: str) -> str:
    if job.target not in (BY_PROFILE, BY_NAME):
        return job.target
    if pattern or engine in (UNREAL, GODOT):
        return pattern or engine
    if job.target == BY_PROFILE and job.bodies and obj.rigid_body:
        return BLENDER
    if engine in TARGETS:
        raise SceneProofError(
            f"{TARGETS[engine]} knows no collider by its name. Say how yours are named: "
            f'set names = ["{{name}}_Collider*"] for {id_of(find_missing_colliders)} in the profile'
        )
    return UNREAL


def _carried(obj: Object, children: Children) -> Iterator[Object]:
    """The children that are parts of its compound, or move with it."""
    for child in children[obj]:
        is_loose = (
            child.rigid_body or child.animation_data or child.constraints or child.parent_type != "OBJECT"
        )
        if not child.get(MADE_HERE) and (is_compound_part(child) or (may_move(obj) and not is_loose)):
            yield from (child, *_carried(child, children))


def _prop(name: str, target: str, family: list[Object], rendered: dict[Object, RenderedObject]) -> _Prop:
    obj, matrix = family[0], matrix_of(family[0].matrix_world)
    if not is_invertible(matrix):
        raise SceneProofError(f"'{name}' is scaled to nothing")
    shown = [each for each in family if each in rendered and (each == obj or is_art(rendered[each]))]
    surfaces = [surface_of(rendered[each]) for each in shown]
    placed = (
        s if each == obj else s.transformed(placed_in(each, obj))
        for each, s in zip(shown, surfaces, strict=True)
    )
    corners = np.concatenate([np.empty((0, 3, 3)), *(surface.corners[:] for surface in placed)])
    if not len(corners := corners[area_vectors(corners).any(axis=1)]):
        raise SceneProofError(f"'{name}' has no faces that render")
    is_own_mesh = (
        shown == [obj] and obj.type == "MESH" and all(p.placements is IN_PLACE for p in rendered[obj].parts)
    )
    # One that has no rigid body yet gets an active one.
    body = obj.rigid_body
    tumbles = body.type == "ACTIVE" and not body.kinematic if body else target == BLENDER
    return _Prop(name, target, corners, matrix, is_own_mesh, tumbles)


def _fit(copies: list[_Prop], job: ColliderJob, thresholds: Thresholds, units: Units) -> FittedCollider:
    """To the largest, whose gaps are the widest."""
    prop = max(copies, key=lambda copy: copy.scale.prod())
    solid, is_even = Solid(prop.corners * prop.scale), not any(distorts(copy.matrix) for copy in copies)
    shapes = {BOX, HULL}
    # Godot would make a hull of many corners of a round piece.
    shapes |= {SPHERE, CAPSULE} if is_even and prop.target in (UNREAL, BLENDER) else set()
    shapes |= {MESH} if prop.target != UNREAL and prop.is_own_mesh else set()
    diameter = min(solid.diameter, job.against_m / units.metres_per_unit)
    demands = Demands(thresholds, diameter, job.collisions, job.seed, job.at_once, prop.tumbles)
    clearance = Clearance(solid, -normalized(prop.matrix[2, :3] / prop.scale))
    repertoire = Repertoire(frozenset(shapes), may_turn=is_even)
    scores = candidates(clearance, demands, repertoire)
    others = passed_over(scores, clearance, demands, repertoire) if job.is_comparison else []
    names = tuple(copy.name for copy in copies)
    return FittedCollider(
        names, prop.target, prop.scale, prop.is_own_mesh, tuple(scores), units, tuple(others)
    )
