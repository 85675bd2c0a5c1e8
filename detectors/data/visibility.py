"""What the viewport, a render and an export disagree about."""

import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from fnmatch import fnmatchcase

import numpy as np

from ...core.findings import Echo, Finding, Severity
from ...core.geometry.arrays import bounds, box_corners, transform
from ...core.lazy_dataclass import dataclass
from ...core.scene.engine_names import companion_of
from ...core.scene.inventory import Hiding, ObjectFacts
from ...core.scene.rendered_scene import Detail, Scene
from ...core.settings import setting
from ...core.wording import count, listed
from ..baseline.lighting_changes import find_lighting_changes
from ..baseline.scene_changes import find_missing
from ..registry import check, id_of
from .locations import in_scope, objects_by_name, users

_HELPER_NAMES = (
    "ucx_*", "ubx_*", "usp_*", "ucp_*", "wgt*", "*-col", "*-colonly", "*-convcol", "*-convcolonly",
    "*-navmesh", "*-occonly", "*-noimp", "*_col", "col_*", "*collider*", "*collision*", "*cutter*", "*proxy*",
    "*trigger*", "*_lod[0-9]", "*_cage", "*_high", "ref", "ref_*", "*reference*", "*blockout*",
    "*helper*",
)  # fmt: skip
# Blender's own way to keep the viewport quick is to switch costly detail off in it, so only these count.
_SHAPING = ("MIRROR", "ARMATURE", "SCREW", "SKIN", "CURVE", "LATTICE", "SIMPLE_DEFORM")
# And these are left on in the viewport alone as an aid or a stand-in.
_VIEWPORT_AIDS = ("DECIMATE", "MASK", "NODES", "TRIANGULATE", "COLLISION", "PARTICLE_SYSTEM", "WIREFRAME")
_FINISHING = ("SUBSURF", "MULTIRES", "BEVEL", "EDGE_SPLIT", "WEIGHTED_NORMAL", "SMOOTH")
_SWITCHES = {"eye": "the eye", "monitor": "Disable in Viewports", "camera": "Disable in Renders"}


@dataclass(frozen=True)
class VisibilitySettings:
    helpers: tuple[str, ...] = setting(
        _HELPER_NAMES, "Names of objects and collections that are not meant to be seen, with * for any text"
    )


@check(
    "scene.visibility",
    reads=Detail.OBJECTS,
    severity=Severity.WARNING,
    echoes=Echo(id_of(find_missing), others=(id_of(find_lighting_changes),)),
)
def find_visibility_accidents(scene: Scene, settings: VisibilitySettings) -> Iterator[Finding]:
    """An object, a light or a modifier is in the viewport but not in renders, or the other way round.

    It warns of an object that renders although it is disabled in viewports, a switch that the Outliner does
    not show by default. What is hidden with the eye while working, kept out of renders, or a light, is only
    an info. A whole collection is one finding. Boolean cutters, colliders, instancing sources, wire helpers,
    animated switches and viewport stand-ins are meant to differ; one of them that is hidden but still
    renders is noted as info. Modifiers that only add detail may be off in the viewport. One that only
    smooths or rounds, and is off in renders, is an info.
    """
    groups: dict[tuple[Hiding, str, str], list[str]] = defaultdict(list)
    shown, odd = objects_by_name(scene), {}
    for name, facts in scene.inventory.objects.items():
        state = facts.visibility
        if not facts.in_scene or state.is_excluded or state.is_animated:
            continue
        if state.viewport and not state.render and (name in shown or facts.kind == "LIGHT"):
            odd[name] = state.viewport
        elif state.render and not state.viewport and (facts.has_surface or facts.kind == "LIGHT"):
            odd[name] = state.render
        elif name in shown and in_scope(scene, name):
            yield from _modifier_findings(scene, name, facts)
    stand_ins = _stand_ins(scene, odd)
    for name, hiding in odd.items():
        role = scene.inventory.objects[name].visibility.role
        if companion_of(name) or _is_helper(name, settings) or _is_helper(hiding.collection, settings):
            role = role or "a helper by its name"
        if in_scope(scene, name) and name not in stand_ins and not (role and hiding.switch == "camera"):
            groups[hiding, "" if hiding.collection else name, role].append(name)
    for (hiding, _, role), names in groups.items():
        way = "render" if hiding.switch == "camera" else "viewport"
        finding = users(scene, names).finding(*_explained(hiding, len(names), role), kinds=[way])
        are_lights = all(scene.inventory.objects[name].kind == "LIGHT" for name in names)
        is_surprise = hiding.switch == "monitor" and not (role or are_lights)
        severity = Severity.WARNING if is_surprise else Severity.INFO
        yield replace(finding, severity=severity, measures={"objects": len(names)}, amount=len(names))


def _explained(hiding: Hiding, objects: int, role: str) -> tuple[str, str, str]:
    who = "It is" if objects == 1 else f"It and {count(objects - 1, 'other object')} are"
    owner = f"the collection '{hiding.collection}'" if hiding.collection else "it"
    cause = f"{owner} is hidden with {_SWITCHES[hiding.switch]}"
    if hiding.switch == "camera":
        fix = "Turn the camera icon on in the Outliner, or hide it in the viewport too."
        return f"{who} in the viewport, but will be absent from renders.", cause, fix
    cause += ", which renders ignore" + (f"; it is {role}" if role else "")
    fix = "Show it again, or turn its camera icon off in the Outliner too."
    return f"{who} hidden in the viewport, but will show in renders.", cause, fix


def _modifier_findings(scene: Scene, name: str, facts: ObjectFacts) -> Iterator[Finding]:
    render_only = [m for m in facts.modifiers if m.in_render and not m.in_viewport]
    viewport_only = [m for m in facts.modifiers if m.in_viewport and not m.in_render]
    # Two of one kind are a quick version and a fine one.
    paired = {m.kind for m in render_only} & {m.kind for m in viewport_only}
    odd = [m for m in render_only if m.kind in _SHAPING]
    odd += [m for m in viewport_only if m.kind not in _VIEWPORT_AIDS]
    if odd := [m for m in odd if m.kind not in paired]:
        states = [f"'{m.name}' is off in {'renders' if m.in_viewport else 'the viewport'}" for m in odd]
        finding = users(scene, [name]).finding(
            "It has another shape in renders than in the viewport and in exports.",
            f"the modifier {listed(states)}",
            "Give the modifier's monitor and camera icons the same state.",
            "modifiers",
            (f"{m.kind} {'render' if m.in_viewport else 'viewport'}" for m in odd),
        )
        is_finish = all(modifier.kind in _FINISHING for modifier in odd)
        yield replace(finding, severity=Severity.INFO if is_finish else Severity.WARNING)


def _is_helper(name: str, settings: VisibilitySettings) -> bool:
    plain = re.sub(r"\.\d{3,}$", "", name).lower()
    return bool(plain) and any(fnmatchcase(plain, pattern.lower()) for pattern in settings.helpers)


def _stand_ins(scene: Scene, odd: dict[str, Hiding]) -> set[str]:
    """Pairs of a viewport-only and a render-only object that fill the same space."""
    solid = [name for name in odd if scene.inventory.objects[name].kind != "LIGHT"]
    finals = [name for name in solid if odd[name].switch != "camera"]
    if not finals:
        return set()
    boxes = np.array([objects_by_name(scene)[name].world_box for name in finals])
    paired = set()
    for name in (name for name in solid if odd[name].switch == "camera"):
        facts = scene.inventory.objects[name]
        box = bounds(transform(facts.matrix, box_corners(facts.box)))
        for index in np.flatnonzero(np.abs(boxes - box).max(axis=(1, 2)) < 0.2 * np.ptp(box, axis=0).max()):
            paired |= {name, finals[index]}
    return paired
