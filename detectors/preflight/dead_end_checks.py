"""Drivers, constraints and animation channels that point at nothing."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ...core.findings import Finding, Severity
from ...core.preflight.dead_ends import NO_SLOT, DeadEnd, DeadEnds, Wire
from ...core.scene.rendered_scene import Detail
from ...core.wording import count, listed
from ..data.locations import users
from ..registry import check


@check("rig.broken_driver", severity=Severity.WARNING)
def find_broken_drivers(dead_ends: DeadEnds) -> Iterator[Finding]:
    """A driver reads an object, a bone or a property that is not there, so its value is stuck.

    A variable with a fallback value, or one that the expression leaves out, is no fault.
    """
    fix = "Point the variable at the right target in the Drivers editor, or delete the driver."
    return _findings(dead_ends, Wire.DRIVER, "cannot be evaluated", fix)


@check("rig.broken_constraint", reads=Detail.OBJECTS, severity=Severity.WARNING)
def find_broken_constraints(dead_ends: DeadEnds) -> Iterator[Finding]:
    """A constraint has no target, or names a bone or a vertex group that is not there.

    An Action constraint without an action would do nothing with a target either, and is an info. So is
    one on a lamp, in a scene that has no camera.
    """
    return _findings(
        dead_ends, Wire.CONSTRAINT, "cannot follow a target", "Give it its target, or delete it."
    )


@check("rig.broken_channel", severity=Severity.WARNING)
def find_broken_channels(dead_ends: DeadEnds) -> Iterator[Finding]:
    """A playing action has keys for a bone or a property that is not there, so that motion is lost.

    So it is when an action has no slot chosen. Channels that are muted or flat are no fault. Keys that no
    other name would bring to life are left over, and are infos: for bones on an object without any, for a
    kind of modifier that it lacks, or for a property that this Blender no longer has.
    """
    fix = "Give it its old name back, or correct the channel's path in the Graph Editor."
    return _findings(dead_ends, Wire.CHANNEL, "has keys that move nothing", fix, "there is no ")


def _light_nothing(dead_ends: DeadEnds, names: tuple[str, ...]) -> bool:
    inventory = dead_ends.scene.inventory
    kinds = {facts.kind if (facts := inventory.objects.get(name)) else "" for name in names}
    return kinds == {"LIGHT"} and not inventory.shot_engine


def _findings(dead_ends: DeadEnds, wire: Wire, fault: str, fix: str, preamble: str = "") -> Iterator[Finding]:
    """One for each object. A renamed bone breaks many at once."""
    groups: dict[tuple[str, ...], list[DeadEnd]] = defaultdict(list)
    for end in dead_ends.found:
        if end.wire is wire:
            groups[end.objects].append(end)
    for objects, ends in groups.items():
        ends.sort(key=lambda end: end.is_leftover)
        first, lacks = ends[0].holder, list(dict.fromkeys(lack for end in ends for lack in end.lacks))
        others = f", like {count(len(ends) - 1, 'other')}" * (len(ends) > 1)
        message = f"{first[0].upper()}{first[1:]} {fault}{others}."
        cure = "Choose its Slot in the Action Editor." if lacks == [NO_SLOT] else fix
        finding = users(dead_ends.scene, objects).finding(
            message, preamble + listed(lacks), cure, kinds=lacks
        )
        severity = (
            Severity.INFO if ends[0].is_leftover or _light_nothing(dead_ends, objects) else Severity.WARNING
        )
        yield replace(finding, severity=severity, amount=len(ends))
