"""scene.lighting: lamps and worlds that are not as they were approved."""

from collections import defaultdict
from collections.abc import Iterator
from math import degrees, dist

import numpy as np

from ...core.baseline.layout import Layout
from ...core.findings import Finding, Severity
from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from ...core.scene.lighting import Lamp, Sky, Triple, pair_lamps
from ...core.scene.rendered_scene import Scene
from ...core.settings import setting
from ...core.spans import Spans, from_zero
from ...core.views.sweep import to_display
from ...core.wording import listed, number, percent
from ..registry import NotApplicable, check
from .color_names import color_change_in_words
from .scene_changes import NEW_OR_UNHIDDEN

MIN_TURN_DEGREES, MIN_MOVE_M = 0.5, 0.01
_FIX, _APPROVE = "Put it back as it was.", "If the change is meant, approve the scene."


@dataclass(frozen=True)
class LightingSettings:
    tolerance: float = setting(0.02, "How far a light's power, colour or size may change, as a share")


@check("scene.lighting", severity=Severity.WARNING)
def find_lighting_changes(layout: Layout, settings: LightingSettings) -> Iterator[Finding]:
    """A light was added, removed, moved or changed, or the world looks different.

    The objects that it shines on are not blamed. Lights that changed alike are one finding. Renaming a
    light, rewiring the world's nodes to the same effect, or moving a mesh that carries a light is no change.
    """
    scene, old = layout.scene, layout.approved_lighting
    if old is None or scene.lighting is None:
        raise NotApplicable("the reference holds no lighting to compare with")
    lamps = scene.lighting.lamps
    names = pair_lamps(old.lamps, lamps)
    changes = {
        names.get(name, name): (lamp, lamps.get(names.get(name, ""))) for name, lamp in old.lamps.items()
    }
    described = {name: _lamp_change(name, *pair, scene, settings.tolerance) for name, pair in changes.items()}
    described |= dict.fromkeys(lamps.keys() - names.values(), ("is new", NEW_OR_UNHIDDEN))
    alike = defaultdict(list)
    for name, words in sorted(described.items()):
        if words[0] and (scene.scope is None or name in scene.scope):
            alike[words].append(name)
    for (what, cause), (name, *others) in alike.items():
        lamp = lamps.get(name) or old.lamps[name]
        message = f"The {lamp.kind.lower()} light '{name}' {what}."
        spans = _spans(*changes.get(name, (None, lamp)))
        yield Finding(
            name, message, cause, _FIX, tuple(others), lamp.position, spans=spans, if_meant=_APPROVE
        )
    if scene.scope is None:
        yield from _sky_findings(old.sky, scene.lighting.sky, settings.tolerance)


def _spans(old: Lamp | None, new: Lamp | None) -> Spans:
    if new is None:
        return from_zero(gone=1)
    before, now = _numbers(old) if old else {}, _numbers(new)
    steps = {name: now.get(name, 0.0) - before.get(name, 0.0) for name in before | now}
    if old and (old.kind, old.nodes) != (new.kind, new.nodes):
        steps["rebuilt"] = 1
    return from_zero(**{name: step for name, step in steps.items() if abs(step) > 1e-4})


def _numbers(lamp: Lamp) -> dict[str, float]:
    triples = {
        "power": np.multiply(lamp.color, lamp.power),
        "position": lamp.position,
        "direction": lamp.direction,
        "reach": lamp.reach,
        "copies": np.sum(lamp.copies, axis=0) if lamp.copies else None,
    }
    return lamp.settings | {
        f"{name}_{axis}": float(value)
        for name, triple in triples.items()
        if triple is not None
        for axis, value in zip("rgb" if name == "power" else "xyz", triple, strict=True)
    }


def _lamp_change(name: str, old: Lamp, new: Lamp | None, scene: Scene, tolerance: float) -> tuple[str, str]:
    """What happened to it, or nothing, and why."""
    if new is None:
        return "is gone", scene.unseen.get(name, "it was deleted or unlinked")
    if old.kind != new.kind:
        return f"is no longer of the type {old.kind}", "its type was changed"
    effects = list(_shine(np.array(old.color) * old.power, np.array(new.color) * new.power, tolerance))
    causes = [f"Power went from {number(old.power)} to {number(new.power)}"] * (old.power != new.power)
    causes += ["its Color changed"] * (old.color != new.color)
    causes = causes if effects else []
    for setting_name in sorted(old.settings.keys() & new.settings.keys() | {"Temperature"}):
        before, now = (lamp.settings.get(setting_name, 0.0) for lamp in (old, new))
        if _differs(before, now, tolerance):
            is_switch = setting_name == "Shadow"
            effects.append(
                f"casts {'' if now else 'no '}shadows" if is_switch else f"has another {setting_name}"
            )
            causes.append(f"{setting_name} went from {number(before)} to {number(now)}")
    if old.copies and _have_moved(old.copies, new.copies, MIN_MOVE_M / scene.units.metres_per_unit):
        effects.append("stands in other places")
        causes.append("an object that instances it was moved, added or removed")
    if old.nodes != new.nodes:
        effects.append("has other nodes")
        causes.append("its node tree changed")
    if (not old.mount or old.mount != new.mount) and (moves := list(_moves(old, new, scene))):
        effects += moves
        causes.append("its transform, or that of a parent, changed")
    return listed(effects, 4) if effects else "", "; ".join(causes[:2])


def _have_moved(old: tuple[Triple, ...], new: tuple[Triple, ...], min_distance: float) -> bool:
    return len(old) != len(new) or bool(
        np.abs(np.sort(old, axis=0) - np.sort(new, axis=0)).max() > min_distance
    )


def _moves(old: Lamp, new: Lamp, scene: Scene) -> Iterator[str]:
    if old.position and new.position:
        distance = dist(old.position, new.position)
        if scene.units.metres(distance) > MIN_MOVE_M:
            yield f"moved {scene.units.length(distance)}"
    if old.direction and new.direction:
        angle = degrees(2 * np.arcsin(min(dist(old.direction, new.direction) / 2, 1)))
        is_rolled = old.reach and new.reach and dist(old.reach, new.reach) > 0.02 * max(old.reach)
        if angle > MIN_TURN_DEGREES:
            yield f"turned {number(angle)}°"
        elif is_rolled and old.settings == new.settings:
            yield "was rolled about its own axis"


def _shine(old: Floats, new: Floats, tolerance: float) -> Iterator[str]:
    before, now = (float(np.abs(color).max()) for color in (old, new))
    if _differs(before, now, tolerance):
        if not before or not now:
            yield "gives light now" if now else "gives no light"
        elif now < 2 * before:
            yield f"is {percent(abs(now / before - 1))} {'brighter' if now > before else 'dimmer'}"
        else:
            yield f"is {number(now / before)} times as bright"
    if before and now and np.abs(old / before - new / now).max() > tolerance:
        yield color_change_in_words(
            *(to_display(0.8 * c / c.max()).astype(float) for c in (abs(old), abs(new)))
        )


def _differs(before: float, now: float, tolerance: float) -> bool:
    return abs(now - before) > tolerance * max(abs(before), abs(now)) + 1e-5


def _sky_findings(old: Sky, new: Sky, tolerance: float) -> Iterator[Finding]:
    before, now = old.radiance, new.radiance
    effects = list(_shine(before.mean(axis=0), now.mean(axis=0), tolerance))
    if not effects and np.abs(now - before).mean() > 1.5 * tolerance * before.mean() + 1e-4:
        effects = ["shows another sky, or was turned"]
    digests = old.indirect_digest, new.indirect_digest
    if not effects and all(digests) and digests[0] != digests[1]:
        effects = ["looks the same to the camera, but gives another light"]
    if not effects:
        return
    if lost := [name for name, content in new.images.items() if content == "missing" != old.images.get(name)]:
        cause = f"{listed(lost)} is missing"
    elif back := [name for name, data in new.images.items() if data != "missing" == old.images.get(name)]:
        cause = f"{listed(back)} was missing before, so the approved light is Blender's stand-in for it"
    elif old.name != new.name:
        cause = (
            f"it took the place of '{old.name}'" if old.name and new.name else "the scene's World was changed"
        )
    elif set(old.images.values()) != set(new.images.values()):
        cause = "its image changed"
    else:
        cause = "a value or a link in its nodes changed"
    message = f"The world '{new.name or old.name}' {listed(effects) if new.name else 'is gone'}."
    red, green, blue = (now - before).mean(axis=0)
    spans = from_zero(1e-3, red=red, green=green, blue=blue, difference=np.abs(now - before).mean())
    yield Finding(None, message, cause, _FIX, topic="world", spans=spans, if_meant=_APPROVE)
