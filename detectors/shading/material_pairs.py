"""Which approved material each of today's has taken the place of."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property

import numpy as np

from ...core.baseline.revision import Revision
from ...core.geometry.arrays import Ints
from ...core.lazy_dataclass import dataclass
from ...core.scene.material_graph import Material
from ...core.shading.material_edits import MaterialEdit, edits_between, image_pairs
from ...core.shading.trials import Trials
from ..baseline.change_causes import Cause, stem_of
from ..baseline.deviation import Deviation


@dataclass(frozen=True, eq=False)
class MaterialPair:
    old: Material
    new: Material
    triangles: Ints
    """Those of today's surface that wear `new` in place of `old`."""
    is_whole: bool
    """Whether those are all that wear it."""
    frame: int | None = None
    present: "MaterialPair | None" = None
    """If both are as they play at that frame: the pair as it was swept."""

    @cached_property
    def edits(self) -> list[MaterialEdit]:
        return edits_between(self.old, self.new)

    @cached_property
    def images(self) -> list[tuple[int, int]]:
        return image_pairs(self.old, self.new)

    def cause(self, edit: MaterialEdit) -> Cause:
        name = self.new.name
        text = f"{edit.label} of '{name}' {edit.how}"
        if stem_of(self.old.name) != stem_of(name):
            text += f", in place of '{self.old.name}'"
        return Cause(text, f"Set {edit.label.partition(',')[0]} back.", (name,))


def material_pairs(revision: Revision, deviation: Deviation, trials: Trials) -> list[MaterialPair]:
    """Only those that differ."""
    pairs, surface, before = [], revision.present_surface, revision.approved.facts.materials
    for index, new in enumerate(revision.pair.obj.materials):
        if new not in revision.pair.obj.node_materials:
            continue
        for old_index, triangles in _predecessors(revision, deviation, index):
            facts = before[old_index]
            if facts.digest != new.digest and (old := trials.approved_material(facts.digest)):
                is_whole = len(triangles) == np.count_nonzero(surface.materials == index)
                pairs.append(MaterialPair(replace(old, name=facts.name), new, triangles, is_whole))
    return pairs


def _predecessors(revision: Revision, deviation: Deviation, index: int) -> Iterator[tuple[int, Ints]]:
    """By the triangles that are still in place, and for want of any by its name."""
    before, now = revision.approved.facts.materials, revision.now.facts.materials
    own = np.flatnonzero(revision.present_surface.materials == index)
    was, is_now = deviation.match.counterparts() if deviation.match else (own[:0], own[:0])
    is_own = revision.present_surface.materials[is_now] == index
    slots, is_now = revision.approved_surface.materials[was[is_own]], is_now[is_own]
    if len(found := np.unique(slots[slots >= 0])):
        yield from ((int(slot), own if len(found) == 1 else is_now[slots == slot]) for slot in found)
    elif now[index].digest not in {old.digest for old in before}:
        kept = {material.digest for material in now}
        gone = [slot for slot, old in enumerate(before) if old.digest not in kept]
        alike = [slot for slot in gone if stem_of(before[slot].name) == stem_of(now[index].name)]
        yield from ((slot, own) for slot in alike[:1] or gone * (len(gone) == 1))
