"""Every UV map, colour attribute and custom attribute, whether or not a material reads it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import chain

import numpy as np

from ...core.contract.contract_arrays import LayerValues
from ...core.contract.contract_evidence import Claim, Contract, ContractPart, data_path
from ...core.contract.shipped_objects import LayerEntry, ShippedObject
from ...core.contract.vertex_pairing import VertexPairing
from ...core.findings import Difference, Finding, Severity, as_vector
from ...core.geometry.arrays import Floats, spread_over, transform
from ...core.lazy_dataclass import dataclass
from ...core.spans import from_zero
from ...core.wording import count, percent
from ..baseline.color import find_color_changes
from ..baseline.shape import find_shape_changes
from ..pictures import marks, middle_of
from ..registry import check
from . import contract_wording as words
from .told_elsewhere import any_of, found_by

_RECUT_SHARE = 0.1
"""Of the corners. A mesh that was cut into other faces may have lost as many along its seams."""


@dataclass(frozen=True)
class _LayerKind:
    noun: str
    aspect: str
    collection: str
    options: str
    tolerances: tuple[float, float]
    """For a revision, and for an export."""
    capacity: dict[str, int]
    """By format, how many it can carry, where that is limited."""
    edit: str


_UV_MAPS = _LayerKind(
    "UV map",
    "uv_maps",
    "uv_layers",
    "uv maps",
    (5e-4, 2e-3),
    {"obj": 1, "ply": 1, "stl": 0},
    "unwrapped or edited",
)
_COLORS = _LayerKind(
    "colour attribute",
    "colors",
    "color_attributes",
    "color attributes",
    (0.01, 0.02),
    {"obj": 1, "ply": 1, "stl": 0},
    "painted",
)
_ATTRIBUTES = _LayerKind("attribute", "attributes", "attributes", "", (5e-4, 5e-4), {}, "edited")


@check("contract.uv_maps", severity=Severity.ERROR)
def find_uv_map_changes(contract: Contract) -> Iterator[Finding]:
    """A UV map is lost, has other coordinates, or has another place in the list.

    It counts whether or not a material reads it: a game takes its lightmap from the second. A renamed one
    is a warning, and so is one that the format cannot carry. An export may name them in its own way.
    """
    return _changes(contract, _UV_MAPS)


@check("contract.colors", severity=Severity.ERROR)
def find_color_attribute_changes(contract: Contract) -> Iterator[Finding]:
    """A colour attribute is lost, or has other colours.

    It counts whether or not a material reads it: a game's shader may use it as a mask. A renamed one is a
    warning, and so is one that the format cannot carry, or the choice of another for rendering. An export
    may name them in its own way.
    """
    return _changes(contract, _COLORS)


@check("contract.attributes", severity=Severity.ERROR)
def find_custom_attribute_changes(contract: Contract) -> Iterator[Finding]:
    """A custom attribute is lost, or has other values.

    Those of vertices and face corners count if their name starts with an underscore, such as _WIND: glTF
    hands them to a game's shader. A renamed one is a warning. Exports are not judged, since exporters leave
    them out unless they are asked.
    """
    return iter(()) if contract.export else _changes(contract, _ATTRIBUTES)


def _changes(contract: Contract, kind: _LayerKind) -> Iterator[Finding]:
    """Objects that share a mesh, or that an export treats alike, are one finding."""
    if contract.export and kind.capacity.get(contract.export.format) == 0:
        return
    groups: dict[object, list[tuple[Finding, Claim]]] = defaultdict(list)
    for name, old, new in contract.pairs:
        if getattr(old, kind.aspect) and getattr(old, kind.aspect) != getattr(new, kind.aspect):
            for finding, claim in _LayerComparison(contract, kind, name, old, new).findings():
                mesh = None if contract.export else contract.new.mesh_name(contract.partners[name])
                groups[finding.topic, finding.cause, bool(claim.is_told_by), mesh].append((finding, claim))
    for found in groups.values():
        findings, claims = zip(*found, strict=True)
        others = f" So it is with {count(len(found) - 1, 'other object')}." * (len(found) > 1)
        related = tuple(str(finding.object) for finding in findings[1:])
        merged = replace(findings[0], message=findings[0].message + others, related=related)
        parts = tuple(part for claim in claims for part in claim.parts)
        yield contract.claim(merged, Claim(parts, any_of(*(claim.is_told_by for claim in claims))))


class _LayerComparison:
    def __init__(
        self, contract: Contract, kind: _LayerKind, name: str, old: ShippedObject, new: ShippedObject
    ) -> None:
        self._contract, self._kind, self._name, self._world = contract, kind, name, old.world
        self._old: dict[str, LayerEntry] = dict(
            sorted(getattr(old, kind.aspect).items(), key=lambda i: i[1].index)
        )
        self._new: dict[str, LayerEntry] = getattr(new, kind.aspect)
        # A modifier that was applied, or added, may make values of its own.
        self._is_remade = old.is_modified != new.is_modified
        self._wrong = cache(self._wrong_corners)

    def findings(self) -> Iterator[tuple[Finding, Claim]]:
        names, export, noun = self._names(), self._contract.export, self._kind.noun
        if lost := [layer for layer in self._old if layer not in names]:
            yield self._lost(lost)
        if renamed := {a: b for a, b in names.items() if a != b and not export}:
            differences = tuple(Difference(self._path(b, "name"), "Name", a, b) for a, b in renamed.items())
            advice = words.rename_advice(self._contract)
            draft = Finding(None, words.renames(noun, renamed), *advice, severity=Severity.WARNING)
            yield self._found(
                f"renamed {noun}s", [*renamed, *renamed.values()], replace(draft, differences=differences)
            )
        for layer, now in names.items():
            if wrong := self._wrong(layer, now):
                yield self._changed(layer, *wrong)
        if lost or export:
            return
        places = {layer: (self._old[layer].index, self._new[now].index) for layer, now in names.items()}
        if self._kind is _UV_MAPS and (order := words.reordered(noun, places, self._path)):
            yield self._found(order.topic, [*self._old, *self._new], replace(order, severity=Severity.ERROR))
        was, today = (next((n for n in each if each[n].is_default), "") for each in (self._old, self._new))
        if was and today and names[was] != today:
            yield self._other_default(was, today)

    def _names(self) -> dict[str, str]:
        """Today's name of each. An export's are known by their values, and else by their order."""
        export, free = self._contract.export, list(self._new)
        names = {} if export else {layer: layer for layer in self._old if layer in free}
        free = [layer for layer in free if layer not in names]
        for layer in [layer for layer in self._old if layer not in names]:
            alike = (now for now in sorted(free, key=lambda now: now != layer) if not self._wrong(layer, now))
            if (now := next(alike, None)) is not None:
                names[layer] = free.pop(free.index(now))
        left = [layer for layer in self._old if layer not in names]
        return names | (dict(zip(left, free, strict=False)) if export and len(free) == len(left) else {})

    def _wrong_corners(self, layer: str, now: str) -> tuple[float, Floats] | None:
        """The share of the stored corners whose value no corner at that place has today, and their places."""
        contract, entry = self._contract, self._old[layer]
        if entry.digest == self._new[now].digest or (entry.is_rewritten and self._is_remade):
            return None
        old, new = (
            contract.old.read(entry.digest, LayerValues),
            contract.new.read(self._new[now].digest, LayerValues),
        )
        before, after = old.values, new.values
        if contract.export and self._kind is _COLORS:
            before, after = (np.clip(values[:, :3], 0, 1) for values in (before, after))
        tolerance = self._kind.tolerances[bool(contract.export)] + 1e-5 * float(np.abs(before).max())
        stored, is_recut = spread_over(new.corners, len(before)), old.corners != new.corners
        if not is_recut and np.abs(after[stored] - before).max() <= tolerance:
            return None
        reach = 1e-4 * float(np.abs(old.positions).max())
        keeps_order = not is_recut and np.allclose(new.positions[stored], old.positions, atol=reach)
        positions, after = (new.positions[stored], after[stored]) if keeps_order else (new.positions, after)
        spaces, allowed = contract.spaces(self._name), 0.9 if self._is_remade else _RECUT_SHARE
        likeliest, found = VertexPairing(old.positions, positions, spaces, keeps_order), []
        for pairing in chain([likeliest], likeliest.rivals(positions, spaces)):
            gaps, _ = pairing.gaps(lambda a, b: np.abs(before[a] - after[b]).max(axis=1), tolerance)
            wrong = pairing.old[gaps > tolerance]
            share = len(wrong) / max(len(gaps), 1)
            if pairing.share < 0.5 or share <= allowed * is_recut:
                return None
            found.append((share, transform(self._world, old.positions[wrong])))
        return min(found, key=lambda each: each[0])

    def _lost(self, layers: list[str]) -> tuple[Finding, Claim]:
        export, kind = self._contract.export, self._kind
        is_uncarried = bool(
            export and len(self._new) >= kind.capacity.get(export.format, len(self._old) + 99)
        )
        cause, fix = "it was removed, or both renamed and changed", words.RESTORE
        if export:
            cause = (
                f"{export.format_name} carries only one {kind.noun}"
                if is_uncarried
                else "the exporter left it out"
            )
            fix = words.OTHER_FORMAT if is_uncarried else words.CHECK_OPTIONS
        draft = Finding(
            None,
            f"It lost {words.named(kind.noun, layers)}.",
            cause,
            fix,
            severity=Severity.WARNING if is_uncarried else Severity.ERROR,
            differences=tuple(Difference(self._path(layer), kind.noun, layer, None) for layer in layers),
            remedies=() if is_uncarried else self._contract.remedies(kind.options),
        )
        return self._found(f"lost {kind.noun}s", layers, draft, shows=True)

    def _other_default(self, was: str, now: str) -> tuple[Finding, Claim]:
        draft = Finding(
            None,
            f"Its colour attribute for rendering is '{now}', instead of '{was}'.",
            "another one was chosen, and an exporter writes that one first or alone",
            f"Click the camera icon of '{was}' under Color Attributes.",
            severity=Severity.WARNING,
            differences=(Difference(self._path(now), "Render Color", was, now),),
        )
        return self._found("default colour attribute", [was, now], draft, shows=True)

    def _changed(self, layer: str, share: float, places: Floats) -> tuple[Finding, Claim]:
        export, noun = self._contract.export, self._kind.noun
        draft = Finding(
            None,
            f"The {noun} '{layer}' has other values, at {percent(share)} of its corners.",
            "it changed on its way out" if export else f"it was {self._kind.edit}",
            words.CHECK_OPTIONS if export else words.RESTORE,
            location=as_vector(middle_of(places)),
            measures={"share_of_corners": share},
            spans=from_zero(share_of_corners=share),
            illustration=marks(places),
        )
        finding, claim = self._found(f"{noun} '{layer}'", [layer], draft, shows=True)
        # An edit of the mesh takes corners along.
        edited = found_by(self._contract.names_of(self._name), find_shape_changes) if share < 0.5 else None
        return finding, replace(claim, is_told_by=any_of(claim.is_told_by, edited))

    def _found(
        self, topic: str, layers: list[str], draft: Finding, shows: bool = False
    ) -> tuple[Finding, Claim]:
        contract, name = self._contract, self._name
        finding = replace(
            draft,
            object=contract.shown(name),
            topic=topic,
            location=draft.location or words.origin_of(contract, name),
            spans=words.each_of(layers) | draft.spans,
        )
        is_drawn = shows and any(self._old[layer].is_drawn for layer in layers if layer in self._old)
        told = found_by(contract.names_of(name), find_color_changes) if is_drawn else None
        return finding, Claim(tuple(ContractPart(name, self._kind.aspect, layer) for layer in layers), told)

    def _path(self, layer: str, *rest: str) -> str:
        return data_path(
            "objects", self._contract.shown(self._name), "data", (self._kind.collection, layer), *rest
        )
