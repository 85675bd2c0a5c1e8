"""What the camera makes of a collision: whether it looks through the gap, and what else draws the eye."""

from collections.abc import Container

import numpy as np

from ..geometry.arrays import Floats, bounds, lengths, normalized
from .bodies import CHARACTER, Body, Motion
from .impacts import Impact
from .separation import Contact

_DRAWS_THE_EYE = 0.25
"""In its own sizes a second."""


def distractors(motion: Motion, colliding: Container[Body], time: float) -> int:
    """How many other things move in the picture."""
    frame = min(int(time), motion.frame_count - 2)
    boxes, later = motion.moving_boxes[frame], motion.moving_boxes[frame + 1]
    speeds = lengths((later - boxes).mean(axis=1)) * motion.fps
    is_lively = speeds > _DRAWS_THE_EYE * np.ptp(boxes, axis=1).mean(axis=1)
    if motion.cameras:
        camera = motion.cameras[frame]
        is_lively &= camera.holds(camera.project(boxes.mean(axis=1)))
    others = (motion.movers[index] for index in np.flatnonzero(is_lively))
    return len(
        {body.rig for body in others if body.is_shown and body.present[frame] and body not in colliding}
    )


def openness(motion: Motion, contact: Contact, colliding: Container[Body], time: float) -> float:
    """1 where the camera looks straight through a gap; 0 where it looks along it or cannot see it."""
    if not motion.cameras:
        return 1.0
    camera, middle = motion.cameras[round(time)], contact.point + contact.normal * contact.gap / 2
    screen = camera.project(middle[None])
    eye = camera.unproject(screen * [1, 1, 1e-3])[0]
    if _is_blocked(motion, eye, middle, colliding, time):
        return 0.0
    return 1 - float(normalized(middle - eye) @ contact.normal) ** 2


def height_ratio(impact: Impact, down: Floats) -> float:
    """How high a body bounces off level ground, over how far it fell. 0 unless it fell from an arc's top."""
    own, ground = impact.parties
    body, frame = own.body, round(impact.time)
    can_vault = not body.solid.radius and own.before.spin.any()
    if ground.body.moves or can_vault or impact.contact.normal @ down < 0.99:
        return 0.0
    heights = (own.before.pose(impact.time).place - body.places) @ down
    fall, rise = (_climb(side) for side in (heights[frame::-1], heights[max(frame, round(own.leaves)) :]))
    drops = np.diff(fall)
    is_thrown = len(drops) < 3 or drops[-1] > 0.4 * drops.max()
    return 0.0 if is_thrown or fall[-1] < 0.25 * body.solid.diameter else float(rise[-1] / fall[-1])


def _climb(heights: Floats) -> Floats:
    """Up to the first top. The first step may still hold the contact."""
    return heights[: 2 + int(np.argmax(np.append(np.diff(heights[1:]) <= 0, True)))]


def _is_blocked(motion: Motion, eye: Floats, point: Floats, colliding: Container[Body], time: float) -> bool:
    low, high = bounds(np.array([eye, point]))
    boxes = np.concatenate([motion.moving_boxes[round(time)], motion.still_boxes])
    for index in np.flatnonzero(((boxes[:, 0] <= high) & (boxes[:, 1] >= low)).all(axis=1)):
        body = motion.bodies[index]
        if body in colliding or body.driven == CHARACTER or not (body.is_shown and body.present[round(time)]):
            continue
        start, end = body.pose(time).to_local(np.array([eye, point]))
        with np.errstate(divide="ignore", invalid="ignore"):
            enters, leaves = np.sort((body.box - start) / (end - start), axis=0)
        is_in_line = not enters.max() > leaves.min()
        if is_in_line and np.isfinite(body.solid.tree.cast(start[None], end - start, 0, np.ones(1))[0][0]):
            return True
    return False
