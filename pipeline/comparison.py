"""Captures the evidence for the checks against a baseline."""

from collections import defaultdict
from collections.abc import Hashable
from dataclasses import replace
from functools import lru_cache

import numpy as np

from ..core.alignment import align
from ..core.baseline import ApprovedScene, Baseline, Entry
from ..core.evidence import Scene
from ..core.layout import Layout, Pair, match
from ..core.revision import Revision
from ..core.surface import Surface, surface_of
from .opened import OpenedFile


class Comparison:
    def __init__(self, baseline: Baseline, approved: ApprovedScene, scene: Scene, use_cache: bool) -> None:
        self._look = lru_cache(maxsize=4)(baseline.look)
        self._use_cache = use_cache
        self.layout: Layout = replace(match(approved.objects, scene), approved_surface=self._surface)

    def narrow(self, names: frozenset[str] | None) -> None:
        if names is None:
            return
        layout = self.layout
        self.layout = replace(
            layout,
            pairs=tuple(pair for pair in layout.pairs if pair.subject.name in names),
            missing={name: entry for name, entry in layout.missing.items() if name in names},
            added=tuple(subject for subject in layout.added if subject.name in names),
        )

    def align(self) -> None:
        self.layout = replace(self.layout, pairs=tuple(map(self._aligned, self.layout.pairs)))

    def suspects(self) -> list[list[Pair]]:
        """The pairs that need a render. Those in one list changed alike, and need only one between them."""
        groups: dict[Hashable, list[Pair]] = defaultdict(list)
        for pair in self.layout.pairs:
            if pair.entry.look and not (self._use_cache and pair.is_untouched):
                frame = (np.round(pair.frame, 6) + 0.0).tobytes()
                groups[pair.entry.look, pair.subject.fingerprint or (pair.subject.name,), frame].append(pair)
        return list(groups.values())

    def revision(self, opened: OpenedFile, group: list[Pair]) -> Revision:
        pair, *others = group
        approved = self._look(pair.entry.look)
        now = opened.studio.replay(pair.subject, approved.sweep.cameras, pair.frame)
        approved = replace(approved, sweep=approved.sweep.widened_to(now.sweep.cameras))
        return Revision(pair, approved, now, self.layout.scene.units, tuple(o.subject.name for o in others))

    def _aligned(self, pair: Pair) -> Pair:
        approved = None if pair.is_untouched else self._surface(pair.entry)
        if approved is None:
            return pair
        now = surface_of(pair.subject)
        return replace(
            pair, frame=align(approved.vertices, pair.entry.matrix, now.vertices, pair.subject.matrix)
        )

    def _surface(self, entry: Entry) -> Surface | None:
        return self._look(entry.look).surface if entry.look else None
