"""What an object's edited materials and images do to its look, where the sweeps see nothing."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from itertools import chain

from ...core.baseline.revision import Revision
from ...core.shading.material_edits import following
from ..baseline.allowances import only_blender_changed
from ..baseline.change_causes import Cause
from ..baseline.color_change import ColorSettings
from ..baseline.deviation import Deviation
from .light_transport import transport_change
from .material_pairs import MaterialPair, material_pairs
from .photos import ShadingChange
from .texel_changes import TexelChanges


class ShadingComparison:
    """It reads and renders nothing for materials that are as approved."""

    def __init__(self, revision: Revision, deviation: Deviation, settings: ColorSettings) -> None:
        self._revision, self._deviation, self._settings = revision, deviation, settings

    @cached_property
    def _pairs(self) -> list[MaterialPair]:
        trials = self._revision.trials
        return material_pairs(self._revision, self._deviation, trials) if trials else []

    @property
    def causes(self) -> dict[str, list[Cause]]:
        """By the digest of each edited material."""
        return {pair.new.digest: [pair.cause(edit) for edit in pair.edits] for pair in self._pairs}

    def first_change(self) -> ShadingChange | None:
        for pair in chain(self._pairs, self._at_other_frames()):
            if change := self._change_in(pair):
                return replace(change, words=change.words + f" at frame {pair.frame}" * bool(pair.present))
        return None

    def _change_in(self, pair: MaterialPair) -> ShadingChange | None:
        revision, trials, settings = self._revision, self._revision.trials, self._settings
        assert trials
        if change := TexelChanges(revision, trials, pair, settings).first_that_shows():
            return change
        # Another Blender rewires an old file's nodes, and the approved ones then mean something else.
        if only_blender_changed(revision) and not all(edit.alone for edit in pair.edits):
            return None
        return transport_change(revision, self._deviation, trials, pair, settings)

    def _at_other_frames(self) -> Iterator[MaterialPair]:
        """An edit may show only once a key or a driver has turned something up."""
        trials = self._revision.trials
        for pair in self._pairs:
            for frame, state in trials.keyed_states(pair.new) if trials else ():
                later = replace(
                    pair, old=following(pair.old, pair.new, state), new=state, frame=frame, present=pair
                )
                # Any other difference is one of the keys, which the animation tells.
                if [edit.how for edit in later.edits] == [edit.how for edit in pair.edits]:
                    yield later

    def is_only_saved_lossily(self) -> bool:
        """A sweep that resolves single texels sees the fringes of a JPEG."""
        revision, trials = self._revision, self._revision.trials
        old, new = revision.approved.facts, revision.now.facts
        if not (trials and self._pairs) or (old.layers, old.controls) != (new.layers, new.controls):
            return False
        is_same_mesh = not revision.pair.is_regrouped and (old.modifiers, old.faces) == (
            new.modifiers,
            new.faces,
        )
        is_same_mesh &= len(old.materials) == len(new.materials)
        changes = (TexelChanges(revision, trials, pair, self._settings) for pair in self._pairs)
        return is_same_mesh and all(each.is_only_saved_lossily() for each in changes)
