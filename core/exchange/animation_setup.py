"""How a scene is set up to move and to be lit, and the moments at which two files are compared."""

import re
from dataclasses import field

from ..lazy_dataclass import dataclass

PLACE, VISIBILITY = "place", "visibility"


@dataclass(frozen=True)
class AnimatedProperty:
    """It changes over time, and no surface's shape shows that."""

    is_material: bool
    owner: str
    """The material, or the object; also for the settings of a lamp or a camera."""
    label: str
    aspects: tuple[str, ...]
    """What a file must animate to carry it: PLACE, VISIBILITY, "mapping", "lens", a shader's input."""
    by: str = "keyframes"
    seconds: float = 0.0
    """How long it goes on at least, where no keys say so."""
    is_minor: bool = False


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
class Strip:
    """The one strip of the NLA that plays on an object."""

    clip: Clip
    """Its action, in the action's own time."""
    part_seconds: tuple[float, float]
    """The part of that which it plays."""
    start_seconds: float
    scale: float
    repeat: float
    is_reversed: bool
    extrapolation: str


@dataclass(frozen=True)
class ObjectSetup:
    plain_triangles: int
    """Of its mesh before modifiers."""
    shape_keys: tuple[str, ...]
    has_unkeyed_pose: bool
    """Its armature is posed, and no action holds that pose."""
    is_simulated: bool = False
    has_ngons: bool = False
    """Before modifiers."""
    special_skinning: tuple[str, ...] = ()
    """What deforms it beyond plain weights, such as "bendy bones"."""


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
    has_actions: bool = False
    """Playing or not."""
    frozen: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By object: the Python drivers that may move or shape it, and were not allowed to run."""
    cameras: tuple[str, ...] = ()
    hidden: frozenset[str] = frozenset()
    """In the viewport."""
    disabled: frozenset[str] = frozenset()
    """In viewports, where Blender then does not evaluate them."""
    excluded: frozenset[str] = frozenset()
    """From the active view layer, the only one that an exporter evaluates."""
    viewport_gaps: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By object: how its modifiers and its resolution differ between the viewport and a render."""
    sheared: frozenset[str] = frozenset()
    """In a parent's space, which is how formats store a place. In the world they may be square."""
    resting_rigs: frozenset[str] = frozenset()
    """The armatures that are set to Rest Position."""
    vanishing_rigs: tuple[str, ...] = ()
    """The armatures that are keyed to a scale of 0."""
    unrendered_inside: frozenset[str] = frozenset()
    """The objects of instanced collections that are disabled in renders."""
    animated: tuple[AnimatedProperty, ...] = ()
    """Only of the source of an export, as are the next."""
    hidden_levels: tuple[str, ...] = ()
    """The levels of detail that were made to render, as they do in a game."""
    unplayed: tuple[str, ...] = ()
    """The objects that only show once the NLA has played, where no import can be made to play it alike."""
    strips: dict[str, Strip] = field(default_factory=dict)
    """By object, those that an import must play for what only shows later."""
    unkeyed: frozenset[str] = frozenset()
    """The objects that physics or a driver moves. They are compared through the whole range."""

    @property
    def frames_in_clips(self) -> list[int]:
        """Of its range."""
        return list(filter(self.is_in_clips, range(self.frame_range[0], self.frame_range[1] + 1)))

    def is_in_clips(self, frame: float) -> bool:
        """From the start of the first to the end of the last. Any frame is, if no action plays."""
        seconds, clips = frame / self.frames_a_second, self.clips.values()
        start = min((clip.start_seconds for clip in clips), default=seconds)
        return start - 1e-6 <= seconds <= max((clip.end_seconds for clip in clips), default=seconds) + 1e-6


@dataclass(frozen=True)
class Moment:
    frame: float
    at_rest: bool = False
    """With every armature in its rest position, and every shape key at zero."""
    shape_key: str = ""
    """With this key alone at full strength, on each object that has it."""


def moments_of(setup: Setup) -> list[Moment]:
    """Those at the present frame, the file's own state first."""
    moments = [Moment(setup.frame)]
    if setup.has_armatures or shape_keys_of(setup):
        moments.append(Moment(setup.frame, at_rest=True))
    moments += [Moment(setup.frame, True, key) for key in shape_keys_of(setup)]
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
