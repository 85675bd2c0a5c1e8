"""Changes to shadow settings: what a cure is tried with, and what Fix then does."""

from collections.abc import Sequence
from typing import NamedTuple

from ..findings import Repair
from ..wording import listed, number

REPAIR = "set_shadows"
SETTINGS = {
    ("light", "use_shadow"): "Shadow",
    ("light", "shadow_maximum_resolution"): "Resolution Limit",
    ("light", "shadow_filter_radius"): "shadow Filter",
    ("light", "use_shadow_jitter"): "shadow Jitter",
    ("scene", "use_shadows"): "Shadows",
    ("scene", "shadow_resolution_scale"): "shadow Resolution",
    ("scene", "shadow_step_count"): "shadow Steps",
    ("object", "visible_shadow"): "Ray Visibility > Shadow",
    ("material", "use_backface_culling_shadow"): "Backface Culling > Shadow",
    ("material", "use_transparent_shadow"): "Transparent Shadows",
}
"""All that a change may touch, with the names that Blender shows."""


class Change(NamedTuple):
    kind: str
    name: str
    """Of the object, for a light too, or of the material. Empty for the scene."""
    setting: str
    value: float


def in_words(changes: Sequence[Change]) -> str:
    """Such as "Set Resolution Limit of 'Sun' to 0.001"."""
    groups: dict[tuple[str, float], list[str]] = {}
    for change in changes:
        owner = f"'{change.name}'" if change.name else "the render settings"
        groups.setdefault((SETTINGS[change.kind, change.setting], change.value), []).append(owner)
    steps = [
        f"turn {'on' if value else 'off'} {label} in {listed(owners)}"
        if isinstance(value, bool)
        else f"set {label} in {listed(owners)} to {number(value)}"
        for (label, value), owners in groups.items()
    ]
    sentence = listed(steps, len(steps))
    return sentence[:1].upper() + sentence[1:]


def as_repair(changes: Sequence[Change]) -> Repair:
    return Repair(REPAIR, in_words(changes), {"changes": [list(change) for change in changes]})


def changes_of(repair: Repair | None) -> list[Change]:
    return [Change(*change) for change in repair.arguments["changes"]] if repair else []
