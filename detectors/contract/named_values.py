"""Material names and custom properties."""

import json
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from ...core.contract.contract_evidence import Claim, Contract, ContractPart, data_path
from ...core.contract.shipped_objects import CustomProperty, ShippedObject
from ...core.exchange.animation_setup import plain_name
from ...core.findings import Difference, Finding, Severity
from ...core.wording import listed
from ..baseline.color import find_color_changes
from ..baseline.shape import find_shape_changes
from ..registry import check
from . import contract_wording as words
from .rig_bones import broken_bones
from .told_elsewhere import any_of, found_by

_UNPAINTED = ("stl", "ply")


@check("contract.materials", severity=Severity.ERROR)
def find_material_name_changes(contract: Contract) -> Iterator[Finding]:
    """A material's name is gone from the asset.

    An engine ties its own materials to these names. One that has another name now is a warning, unless its
    object was renamed with it. So is another order of the slots, which is that of an engine's submeshes.
    Where the look changed too, color.changed says so.
    """
    export = contract.export
    if export and export.format in _UNPAINTED:
        return

    def spelling(name: str) -> str:
        """An importer numbers a material that it has to copy."""
        return plain_name(re.sub(r"\.\d+$", "", name)).strip("_") if export else name

    before, today = (
        {spelling(m) for o in s.objects.values() for m in o.materials} for s in (contract.old, contract.new)
    )
    users: dict[tuple[str, str | None], list[str]] = defaultdict(list)
    for name, old, new in contract.pairs:
        slots = {slot: material for material, slot in new.materials.items()}
        for material, slot in old.materials.items() if export or name == contract.partners[name] else ():
            if spelling(material) not in today:
                added = (other for other in new.materials if spelling(other) not in before)
                users[material, slots.get(slot) or next(added, None)].append(name)
    # An exporter treats all alike, and so does a script.
    for is_lost in (True, False):
        if found := {key: names for key, names in users.items() if (key[1] is None) == is_lost}:
            yield _material_finding(contract, found)
    if not export:
        yield from _reordered_slots(contract)


def _reordered_slots(contract: Contract) -> Iterator[Finding]:
    """Unused slots are not exported. Objects whose slots were reordered alike are one finding."""
    users = defaultdict(list)
    for name, old, new in contract.pairs:
        if old.materials != new.materials and old.materials.keys() == new.materials.keys():
            users[tuple(tuple(sorted(o.materials, key=o.materials.__getitem__)) for o in (old, new))].append(
                name
            )
    for (before, now), names in users.items():
        places = {material: (index, now.index(material)) for index, material in enumerate(before)}
        if draft := words.reordered("material", places, partial(data_path, "materials")):
            first, *others = map(contract.shown, names)
            finding = replace(
                draft, object=first, related=tuple(others), location=words.origin_of(contract, names[0])
            )
            parts = tuple(ContractPart(name, "materials", material) for name in names for material in before)
            yield contract.claim(
                finding, Claim(parts, found_by(contract.names_of(*names), find_color_changes))
            )


def _material_finding(contract: Contract, users: dict[tuple[str, str | None], list[str]]) -> Finding:
    objects = list(dict.fromkeys(name for names in users.values() for name in names))
    names, export = dict(users.keys()), contract.export
    renamed = {old: new for old, new in names.items() if new}
    cause = "the exporter left it out" if export else "no face uses it any more"
    advice = (
        words.rename_advice(contract)
        if renamed
        else (cause, words.CHECK_OPTIONS if export else words.RESTORE)
    )
    finding = Finding(
        contract.shown(objects[0]),
        words.renames("material", renamed) if renamed else f"It lost {words.named('material', list(names))}.",
        *advice,
        related=tuple(map(contract.shown, objects[1:])),
        location=words.origin_of(contract, objects[0]),
        severity=Severity.WARNING if renamed else Severity.ERROR,
        topic="renamed materials" if renamed else "lost materials",
        spans=words.each_of(names),
        differences=tuple(
            Difference(data_path("materials", b or a, "name"), "Name", a, b) for a, b in names.items()
        ),
        remedies=contract.remedies("materials"),
    )
    parts = (
        ContractPart(name, "materials", m) for pair, some in users.items() for name in some for m in pair if m
    )
    others = (find_color_changes,) if renamed else (find_color_changes, find_shape_changes)
    return contract.claim(finding, Claim(tuple(parts), found_by(contract.names_of(*objects), *others)))


@check("contract.properties", severity=Severity.ERROR)
def find_property_changes(contract: Contract) -> Iterator[Finding]:
    """A custom property is lost, or has another value.

    Those of objects, their data, their bones and their materials count. An add-on's own do not, nor do
    controls that are keyed, or that a driver or a shader reads. An export that has none at all is one
    warning, since exporters leave them out unless they are asked.
    """
    export = contract.export
    if export and export.is_flat:
        return
    groups: dict[object, list[tuple[str, str, CustomProperty, CustomProperty | None]]] = defaultdict(list)
    for name, old, new in contract.pairs:
        for key, was in old.properties.items():
            # Its bone may be renamed or its material in another slot, and an export may hang it elsewhere.
            namesakes = [now for now in new.properties.values() if _spelled(now.name) == _spelled(was.name)]
            now = new.properties.get(key)
            if not any(_are_equal(was.value, each.value) for each in ([now] if now else namesakes)):
                now = now or next(iter(namesakes if export else ()), None)
                same = None if export else (was.name, repr(was.value), repr(now and now.value))
                groups[same, now is None].append((name, key, was, now))
    arrived = {_spelled(p.name) for obj in contract.new.objects.values() for p in obj.properties.values()}
    for changes in groups.values():
        has_none = bool(export) and arrived.isdisjoint(
            _spelled(p.name) for obj in contract.old.objects.values() for p in obj.properties.values()
        )
        yield _property_finding(contract, changes, has_none)


def _property_finding(
    contract: Contract, changes: list[tuple[str, str, CustomProperty, CustomProperty | None]], has_none: bool
) -> Finding:
    objects, names = (
        list(dict.fromkeys(items)) for items in zip(*((c[0], c[2].name) for c in changes), strict=True)
    )
    (_, key, was, now), export = changes[0], contract.export
    holders = {_holder(contract.old.objects[obj], path) for obj, path, *_ in changes}
    holder = holders.pop() if len(holders) == 1 else ""
    if now is None:
        noun = "property" if len(names) == 1 else "properties"
        subject = f"Its {holder}" if holder else "It"
        message = f"{subject} lost the custom {noun} {listed([repr(name) for name in names])}."
        cause = "the exporter left custom properties out" if export else "it was removed or renamed"
    else:
        subject = f"Its custom property '{was.name}'"
        subject = f"The custom property '{was.name}' of its {holder}" if holder else subject
        message = f"{subject} is {now.value!r}, instead of {was.value!r}."
        cause = "the format holds such a value in another way" if export else "it was edited"
    finding = Finding(
        contract.shown(objects[0]),
        message,
        cause,
        words.CHECK_OPTIONS if export else "Set it as it was.",
        related=tuple(map(contract.shown, objects[1:])),
        location=words.origin_of(contract, objects[0]),
        severity=Severity.WARNING if has_none else Severity.ERROR,
        topic=f"{'changed' if now else 'lost'} custom properties" if export else f"custom property {key}",
        spans=words.each_of([*names, *([repr(now.value)] if now else ())]),
        differences=tuple(Difference(a.path, a.name, a.value, b and b.value) for *_, a, b in changes),
        remedies=contract.remedies("custom properties"),
    )
    parts = tuple(ContractPart(name, "properties", key) for name, key, *_ in changes)
    bones = [(name, _bone_in(key)) for name, key, *_ in changes]
    went_with_bones = all(bone and bone not in contract.bone_names(rig) for rig, bone in bones)
    told = any_of(*(broken_bones(contract, rig) for rig in objects)) if went_with_bones else None
    return contract.claim(finding, Claim(parts, told))


def _holder(obj: ShippedObject, path: str) -> str:
    """Each has its own Custom Properties panel. Empty for the object itself."""
    if slot := re.match(r"material_slots\[(\d+)]", path):
        names = (name for name, index in obj.materials.items() if index == int(slot[1]))
        return next((f"material '{name}'" for name in names), "material")
    if bone := _bone_in(path):
        return f"bone '{bone}'"
    return "data" if path.startswith("data") else ""


def _bone_in(path: str) -> str:
    quoted = re.match(r'(?:pose|data)\.bones\[("(?:[^"\\]|\\.)*")]', path)
    return str(json.loads(quoted[1], strict=False)) if quoted else ""


def _spelled(name: str) -> str:
    return plain_name(name.removeprefix("userProperties:"))


def _are_equal(first: object, second: object) -> bool:
    """Formats round numbers, and write a switch as a number."""
    if isinstance(first, list) and isinstance(second, list):
        return len(first) == len(second) and all(map(_are_equal, first, second))
    if isinstance(first, int | float) and isinstance(second, int | float):
        is_whole = isinstance(first, int) and isinstance(second, int)
        return first == second if is_whole else math.isclose(first, second, rel_tol=1e-6, abs_tol=1e-9)
    return first == second
