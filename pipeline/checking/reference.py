"""What a side is held against: nothing, a baseline, or (in file_reference.py) another file."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, lru_cache
from typing import TypeVar

import numpy as np

from ...core.baseline.acceptance import excuse_accepted
from ...core.baseline.appearance import Appearance
from ...core.baseline.baseline_folder import Baseline
from ...core.baseline.known_findings import KnownFindings, carried_over
from ...core.baseline.layout import Comparison, Layout, aligned, match, narrowed
from ...core.baseline.manifest import PROPERTIES, ApprovedObject, ApprovedScene, Records
from ...core.baseline.revision import Revision
from ...core.exchange.grouping import nearest
from ...core.exchange.regrouping import regrouped
from ...core.findings import Finding
from ...core.properties.ledger import Ledger
from ...core.review.change_ids import change_digest
from ...core.scene.rendered_scene import IN_HOLDOUT, Scene
from ...core.wording import Units, count, listed
from ..process.job import Progress
from .finding_exit import FindingExit

T = TypeVar("T")


class Reference:
    """Nothing: only the checks that need no reference can run."""

    def brief(self, exit: FindingExit) -> None:
        """Tells the exit what this reference excuses, and how its findings merge."""


class PairedReference(Reference, ABC):
    """One whose objects are paired with the side's."""

    is_export = False
    is_same_file = False
    """Whether the side is known to be, byte for byte, what all of the reference was taken from."""
    swept_elsewhere: tuple[str, ...] = ()
    """The objects that other workers compare."""
    ledger = Ledger()
    """The properties that differ."""
    witness: Callable[[Revision], None] = staticmethod(lambda revision: None)
    """Hears of each revision in which something was found."""

    @property
    @abstractmethod
    def layouts(self) -> Sequence[Layout]:
        """The first holds everything. The others hold what differs at another moment."""

    @abstractmethod
    def appearance(self, address: str, with_images: bool = True) -> Appearance: ...

    def shading(self, entry: ApprovedObject) -> Mapping[str, str] | None:
        """The addresses of its materials and images, if they can be compared."""
        return entry.shading

    @abstractmethod
    def records(self, kind: str) -> Generator[Progress, None, Records | None]:
        """What the recorder of this kind took from the reference, by the reference's names."""

    @abstractmethod
    def load(self, address: str, read: Callable[[bytes], T]) -> T:
        """A file of a record. `read` raises ValueError for content that it cannot take."""

    def prepare(self, addresses: Sequence[str]) -> Iterable[Progress]:
        """Before any of these appearances is asked for."""
        return ()

    def explain(self, finding: Finding, layout: Layout) -> Finding:
        return finding

    def summary(self, sweeps: int) -> list[str]:
        return []


class BaselineReference(PairedReference):
    file_prefix = ""
    """Of the ids of its changes. Empty where they cannot be accepted one by one."""

    def __init__(
        self,
        baseline: Baseline,
        approved: ApprovedScene,
        scene: Scene | None = None,
        excuses_known: bool = True,
    ) -> None:
        """Without a `scene`, as for captured frames, nothing is paired and no object counts as renamed."""
        self.baseline, self.approved, self._excuses_known = baseline, approved, excuses_known
        self._look = lru_cache(maxsize=4)(baseline.look)
        scene, entries = scene.over_time if scene else Scene("", Units(), 1, ()), approved.objects
        if PROPERTIES not in approved.records:
            # Format 1 took the objects of a holdout collection for ones that show.
            entries = {name: e for name, e in entries.items() if scene.unseen.get(name) != IN_HOLDOUT}
        layout = match(entries, scene, approved.lighting)
        self.whole = replace(
            layout, approved_surface=lambda e: self.appearance(e.look, False).surface if e.look else None
        )
        """Also the objects outside the scene's scope."""

    def brief(self, exit: FindingExit) -> None:
        if self._excuses_known:
            known, names = self.approved.known, self.whole.new_names
            arrived = {name: group.others for group in self._regrouped.regrouped for name in group.references}
            known = (*(item.renamed(names) for item in known), *carried_over(known, arrived))
            exit.known = KnownFindings(known, {}, "Already there at approval.")
        exit.amend(Revision, excuse_accepted(self._regrouped))
        if self.file_prefix:
            exit.amend(Comparison, self._with_id)
        exit.amend(Comparison, lambda found: replace(found, fix=f"{found.fix} {found.if_meant}".strip()))

    def _with_id(self, finding: Finding) -> Finding:
        own = change_digest(finding, self.whole.scene.name, self._added)
        return replace(finding, change_id=self.file_prefix + own)

    @cached_property
    def _added(self) -> dict[str, object]:
        return {obj.name: (obj.fingerprint, (obj.matrix.round(4) + 0.0).tolist()) for obj in self.whole.added}

    @cached_property
    def layouts(self) -> Sequence[Layout]:
        return [aligned(narrowed(self._regrouped))]

    @cached_property
    def _regrouped(self) -> Layout:
        return regrouped(self.whole)

    def explain(self, finding: Finding, layout: Layout) -> Finding:
        """Of an object that was separated, the part nearest to the fault takes the blame."""
        for group in layout.regrouped:
            if finding.location and finding.object in group.others and len(group.others) > 1:
                parts = (obj for obj in layout.scene.objects if obj.name in group.others)
                return replace(finding, object=nearest(parts, np.array(finding.location)).name)
        return finding

    def appearance(self, address: str, with_images: bool = True) -> Appearance:
        return self._look(address, with_images)

    def records(self, kind: str) -> Generator[Progress, None, Records | None]:
        yield from ()
        return self.approved.records.get(kind)

    def load(self, address: str, read: Callable[[bytes], T]) -> T:
        return self.baseline.load(address, read)

    def summary(self, sweeps: int) -> list[str]:
        pairs = self.layouts[0].pairs_and_pieces
        unswept = [pair.obj.name for pair in pairs if not pair.approved.look]
        compared = f"Compared {count(len(pairs) - len(unswept), 'object')} with the baseline"
        lacking = [f"No shape or colour was ever approved for {listed(unswept)}."] if unswept else []
        if not self.approved.has_drawings or any(
            p.approved.look and p.approved.shading is None for p in pairs
        ):
            lacking.append(
                "Not checked: refraction, volumes, bright emission, single texels and Grease Pencil. "
                "It was approved before those were recorded: approve again."
            )
        work = f"{sweeps} had to be examined" if sweeps else "none had to be rendered"
        return [f"{compared}; {work}.", *lacking]
