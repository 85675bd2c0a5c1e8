"""Joins the objects that move as one into bodies."""

from collections import Counter, defaultdict
from dataclasses import replace
from functools import cache, partial
from itertools import compress
from typing import Any

import numpy as np

from ...core.geometry.arrays import FLOAT32_STEP, Floats, box_corners, lengths, transform, translation
from ...core.motion.bodies import CHARACTER, Body
from ...core.motion.rotation_vectors import nearest_rotation
from ...core.motion.solid import Solid
from .colliding_objects import CollidingObject, CollidingObjects, lineage
from .stepping import Recording

_GONE = 0.6
"""Scaled by more than this share, a body is popping in or out, and no longer the same thing."""


def bodies_of(cast: CollidingObjects, recording: Recording) -> tuple[Body, ...]:
    """Those that move come first."""
    moves = cache(lambda obj: obj in recording.matrices and _changes(recording.matrices[obj]))
    by_object = {actor.obj: actor for actor in cast.actors}
    groups: dict[Any, list[CollidingObject]] = defaultdict(list)
    for actor in cast.actors:
        groups[_leader(actor, by_object, recording) if moves(actor.obj) else actor.obj].append(actor)
    bodies, stills = [], _stills([actor for actor in cast.actors if not moves(actor.obj)], recording)
    for leader, actors in groups.items():
        owner = next((actor for actor in actors if actor.obj == leader), None) or max(
            actors, key=lambda actor: (actor.is_shown, float(np.ptp(actor.box, axis=0).sum()))
        )
        carriers = [link for link in lineage(owner.obj) if moves(link)]
        is_loose = owner.obj in recording.simulated or not carriers
        body = _moving(owner, actors, recording) if moves(owner.obj) else stills.get(owner)
        if body:
            parents = tuple(cast.names[link] for link in lineage(owner.obj)[1:])
            bodies.append(
                replace(body, parents=parents, rig=owner.name if is_loose else cast.names[carriers[-1]])
            )
    parts = Counter(body.rig for body in bodies)
    jointed = "it has parts that move, as a vehicle does"
    bodies = [
        replace(body, driven=jointed)
        if parts[body.rig] > 1 and not (body.driven or body.simulated.any())
        else body
        for body in bodies
    ]
    return tuple(sorted(bodies, key=lambda body: (not body.moves, body.name)))


def _changes(matrices: Floats) -> bool:
    return bool(np.isfinite(matrices).all() and (np.ptp(matrices, axis=0) > 4e-7 * np.abs(matrices[0])).any())


def _leader(actor: CollidingObject, actors: dict[Any, CollidingObject], recording: Recording) -> Any:
    """The topmost ancestor to which it is fixed."""
    leader = actor.obj
    if actor.driven == CHARACTER or leader in recording.hidden:
        return leader
    while leader not in recording.simulated and leader.parent in recording.matrices:
        own, carrier = (recording.matrices[obj].astype(np.float64) for obj in (actor.obj, leader.parent))
        best = int(np.abs(np.linalg.det(carrier[:, :3, :3])).argmax())
        drift = np.abs(carrier @ np.linalg.pinv(carrier[best]) @ own[best] - own)[:, :3].max(axis=(0, 1))
        slack = 1e-3 * np.abs(own[best, :3, :3]).max()
        reach = slack * np.ptp(actor.box, axis=0).max() + 30 * FLOAT32_STEP * np.abs(own).max()
        is_fixed = drift[:3].max() <= slack and drift[3] <= reach
        if not is_fixed or (leader.parent in actors and actors[leader.parent].driven == CHARACTER):
            break
        leader = leader.parent
    return leader


def _stills(actors: list[CollidingObject], recording: Recording) -> dict[CollidingObject, Body]:
    """All at once, since a level has thousands."""
    played, count = recording.matrices, len(recording.frames)
    found = [played[actor.obj][0] if actor.obj in played else actor.matrix for actor in actors]
    matrices = np.array(found, np.float64).reshape(-1, 4, 4)
    is_finite = np.isfinite(matrices).all(axis=(1, 2))
    actors, matrices = list(compress(actors, is_finite)), matrices[is_finite]
    turns = nearest_rotation(matrices[:, :3, :3])
    placements = np.tile(np.eye(4), (len(actors), 1, 1))
    placements[:, :3, :3] = turns.transpose(0, 2, 1) @ matrices[:, :3, :3]
    own_boxes = np.array([actor.box for actor in actors], np.float64).reshape(-1, 2, 3)
    middles = np.einsum("nij,nj->ni", placements[:, :3, :3], own_boxes.mean(axis=1))
    halves = np.einsum("nij,nj->ni", np.abs(placements[:, :3, :3]), np.ptp(own_boxes, axis=1) / 2)
    boxes = np.stack([middles - halves, middles + halves], axis=1)
    places = np.broadcast_to(matrices[:, None, :3, 3], (len(actors), count, 3))
    turns = np.broadcast_to(turns[:, None], (len(actors), count, 3, 3))
    always, never, unsquashed = (np.broadcast_to(value, count) for value in (True, False, 0.0))
    return {
        actor: Body(
            actor.name,
            places[index],
            turns[index],
            boxes[index],
            partial(_solid, actor, placements[index]),
            present=~recording.hidden[actor.obj] if actor.obj in recording.hidden else always,
            simulated=never,
            squash=unsquashed,
            is_shown=actor.is_shown,
            physics=actor.physics,
            collider=actor.collider and actor.collider.moved(partial(transform, placements[index])),
            driven=actor.driven,
            placement=placements[index],
        )
        for index, actor in enumerate(actors)
    }


def _solid(actor: CollidingObject, placement: Floats) -> Solid:
    return Solid(actor.corners() @ placement[:3, :3].T)


def _moving(owner: CollidingObject, actors: list[CollidingObject], recording: Recording) -> Body | None:
    matrices = recording.matrices[owner.obj].astype(np.float64)
    scales = lengths(matrices[:, :3, :3].transpose(0, 2, 1))
    whole = np.flatnonzero(np.abs(np.linalg.det(matrices[:, :3, :3])) > 1e-6 * scales.max() ** 3)
    if not len(whole):
        return None
    usual = int(whole[lengths(scales[whole] - np.median(scales[whole], axis=0)).argmin()])
    to_body = np.eye(4)
    to_body[:3, :3] = nearest_rotation(matrices[usual, :3, :3]).T @ matrices[usual, :3, :3]
    from_world = to_body @ np.linalg.inv(matrices[usual])
    shown = [actor for actor in actors if actor.is_shown]
    corners = np.concatenate(
        [transform(from_world @ recording.matrices[a.obj][usual], _triangles(a)) for a in shown or actors]
    )
    simulated = recording.simulated.get(owner.obj, np.zeros(len(matrices), bool))
    # Blender's simulation takes the origin for the centre of mass, wherever that is.
    centre = np.zeros(3) if simulated.any() else Solid(corners).mass.centre
    solid = Solid(corners - centre)
    turns = matrices[:, :3, :3] @ np.linalg.inv(to_body[:3, :3])
    places = matrices[:, :3, 3] + turns @ centre
    squash = np.abs(scales / scales[usual] - 1).max(axis=1)
    turns[squash > 1e-4] = nearest_rotation(turns[squash > 1e-4])
    return Body(
        owner.name,
        places,
        turns,
        solid.box,
        lambda: solid,
        present=(squash < _GONE) & ~recording.hidden.get(owner.obj, np.zeros(len(matrices), bool)),
        simulated=simulated,
        squash=squash,
        moves=True,
        is_shown=bool(shown),
        is_patterned=len(shown) > 1 or any(actor.is_patterned for actor in shown),
        physics=owner.physics,
        collider=owner.collider and owner.collider.moved(lambda points: transform(to_body, points) - centre),
        driven=owner.driven,
        placement=translation(-centre) @ to_body,
    )


def _triangles(actor: CollidingObject) -> Floats:
    """Of something that deforms, only the extent counts."""
    if actor.driven != CHARACTER:
        return actor.corners()
    return box_corners(actor.box).take([[0, 3, 5], [0, 5, 6], [0, 6, 3], [3, 6, 5]], axis=0)
