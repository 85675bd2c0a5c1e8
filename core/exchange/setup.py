"""How a scene is set up to move and to be lit, and the moments at which two files are compared."""

import re
from dataclasses import dataclass, field

_SAMPLED_SHARES = (0.13, 0.31, 0.5, 0.69, 0.87, 1.0)
"""Of the animation's length. Uneven, so that a cycle is not met at one phase each time."""
MOST_SHAPE_KEYS = 64


@dataclass(frozen=True)
class Light:
    kind: str
    power: float


@dataclass(frozen=True)
class Clip:
    """An action that is playing."""

    name: str
    start_seconds: float
    end_seconds: float


@dataclass(frozen=True)
class ObjectSetup:
    plain_triangles: int
    """Of its mesh before modifiers."""
    viewport_gaps: tuple[str, ...]
    """How its modifiers differ between the viewport and a render, in sentences."""
    shape_keys: tuple[str, ...]
    has_unkeyed_pose: bool
    """Its armature is posed, and no action holds that pose."""


@dataclass(frozen=True)
class Setup:
    frame: int
    frame_range: tuple[int, int]
    frames_a_second: float
    objects: dict[str, ObjectSetup] = field(default_factory=dict)
    lights: dict[str, Light] = field(default_factory=dict)
    clips: dict[str, Clip] = field(default_factory=dict)
    """By the object that plays it; for its shape keys, with "/keys" after the name."""
    has_armatures: bool = False


@dataclass(frozen=True)
class Moment:
    frame: float
    at_rest: bool = False
    """With every armature in its rest position, and every shape key at zero."""
    shape_key: str = ""
    """With this key alone at full strength, on each object that has it."""


def moments_of(setup: Setup) -> list[Moment]:
    """The present one first."""
    moments = [Moment(setup.frame)]
    if setup.has_armatures or shape_keys_of(setup):
        moments.append(Moment(setup.frame, at_rest=True))
    if setup.clips:
        start = min(clip.start_seconds for clip in setup.clips.values()) * setup.frames_a_second
        end = max(clip.end_seconds for clip in setup.clips.values()) * setup.frames_a_second
        start, end = max(start, setup.frame_range[0]), min(end, setup.frame_range[1])
        frames = (int(start + share * (end - start) + 1e-6) for share in _SAMPLED_SHARES if end > start)
        moments += [Moment(frame) for frame in frames if frame >= start - 1e-6]
    moments += [Moment(setup.frame, True, key) for key in shape_keys_of(setup)[:MOST_SHAPE_KEYS]]
    return list(dict.fromkeys(moments))


def resting(reference: Setup, other: Setup) -> Moment:
    """At rest, if both files can be. A format without rigs and keys holds the pose of the moment instead."""
    are_rigged = reference.has_armatures and other.has_armatures
    return Moment(reference.frame, are_rigged or bool(shape_keys_of(reference) and shape_keys_of(other)))


def shape_keys_of(setup: Setup) -> list[str]:
    return list(dict.fromkeys(key for obj in setup.objects.values() for key in obj.shape_keys))


def plain_name(name: str) -> str:
    """As USD and OBJ would write it."""
    return re.sub(r"[\W_]", "_", name)
