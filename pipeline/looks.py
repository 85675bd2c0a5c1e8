"""Finds or captures the look of each object that is approved. Objects that look alike share one."""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Hashable, Iterator, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace

import numpy as np

from ..capture.studio import engine_for
from ..core.baseline import Baseline, Update
from ..core.closeups import Audience, audience_of
from ..core.digest import digest
from ..core.drafts import Draft
from ..core.evidence import Scene, Subject
from ..core.look import CYCLES, repeats
from ..core.manifest import Entry, likeness
from ..core.shots import Viewpoint
from ..core.surface import surface_of
from .job import Progress
from .opened import OpenedFile


@dataclass(frozen=True, eq=False)
class _Order:
    """Objects that one sweep serves."""

    copies: list[Subject]
    audience: Audience
    staging: str


class Looks:
    def __init__(
        self, opened: OpenedFile, baseline: Baseline, update: Update, previous: Mapping[str, Entry]
    ) -> None:
        """`previous` has the approved entries, under today's names."""
        self._opened, self._baseline, self._update, self._job = opened, baseline, update, opened.job
        intact = set(filter(baseline.holds, {entry.look for entry in previous.values() if entry.look}))
        self._previous = {name: entry for name, entry in previous.items() if entry.look in intact}
        reusable = self._previous.values() if self._job.use_cache else ()
        self._known = {(likeness(entry), entry.staging): entry for entry in reusable if entry.fingerprint}
        self._swept = {
            name: (part, entry)
            for part in map(Baseline, self._job.swept_into)
            for scene in part.read().scenes.values()
            for name, entry in scene.objects.items()
        }
        self._entries: dict[str, Entry] = {}

    def entries(
        self, scene: Scene, viewpoints: list[Viewpoint]
    ) -> Generator[Progress, None, dict[str, Entry]]:
        orders = [order for order in map(self._after_reuse, self._orders(scene, viewpoints)) if order.copies]
        # Cycles leaves a core idle between renders, where the last one is developed and packed.
        # Nothing in here may override the context: see `visit_rendered`.
        with ThreadPoolExecutor(1) as developer:
            waiting: deque[tuple[_Order, Future[Draft | None]]] = deque()
            for done, order in enumerate(orders):
                yield Progress(f"Sweeping {order.copies[0].name}", done, len(orders))
                if not self._still_fits(order):
                    develop = self._opened.studio.begin(order.copies[0], order.audience)
                    waiting.append((order, developer.submit(self._develop, order, develop)))
                while len(waiting) > (2 if done + 1 < len(orders) else 0):
                    earlier, future = waiting.popleft()
                    if draft := future.result():
                        draft = self._opened.studio.finish(earlier.copies[0], draft)
                        developer.submit(self._store, earlier, draft).result()
        return self._entries

    def _orders(self, scene: Scene, viewpoints: list[Viewpoint]) -> Iterator[_Order]:
        groups: dict[Hashable, list[Subject]] = defaultdict(list)
        for subject in scene.subjects:
            groups[likeness(subject) if subject.fingerprint else subject.name].append(subject)
        for copies in groups.values():
            if wanted := [copy for copy in copies if scene.scope is None or copy.name in scene.scope]:
                audience = audience_of(copies, viewpoints, scene.units.metres_per_unit)
                engine = engine_for(wanted[0], self._job.engine)
                eyes = [np.round(matrix @ view.pose, 2) + 0.0 for view, matrix in audience.watchers]
                yield _Order(wanted, audience, digest(engine, *eyes) if eyes or engine != CYCLES else "")

    def _after_reuse(self, order: _Order) -> _Order:
        """Gives out the looks that exist. The order that remains is what must be rendered."""
        for subject in order.copies:
            old, (part, swept) = self._previous.get(subject.name), self._swept.get(subject.name, (None, None))
            key = (likeness(subject), order.staging)
            model: Entry | None = self._known.get(key)
            if part and swept and swept.look and swept.fingerprint == subject.fingerprint:
                self._update.store(part.load(swept.look, bytes))
                model = swept
            elif old and model and key == (likeness(old), old.staging):
                model = old
            if model:
                self._give([subject], model)
        return replace(order, copies=[copy for copy in order.copies if copy.name not in self._entries])

    def _still_fits(self, order: _Order) -> bool:
        """A fingerprint can differ on rounding alone, and that must not rewrite a file."""
        subject = order.copies[0]
        old = self._previous.get(subject.name)
        if not old or (likeness(old)[1], old.staging) != (likeness(subject)[1], order.staging):
            return False
        look = self._baseline.look(str(old.look))
        if not look.has_shape_of(subject):
            return False
        studio, surface = self._opened.studio, surface_of(subject)
        fits = all(
            repeats(sweep, studio.sweep(subject, surface, sweep.cameras, np.eye(4), look.engine))
            for sweep in (look.sweep, *look.closeups)
        )
        if fits:
            self._give(order.copies, old)
        return fits

    def _develop(self, order: _Order, develop: Callable[[], Draft]) -> Draft | None:
        """The draft, if it needs more renders."""
        draft = develop()
        if draft.closeups:
            return draft
        self._store(order, draft)
        return None

    def _store(self, order: _Order, draft: Draft) -> None:
        model = Entry.of(order.copies[0], self._update.add(draft.look))
        coverage = draft.coverage.share if draft.coverage else None
        self._give(order.copies, replace(model, staging=order.staging, coverage=coverage))

    def _give(self, subjects: list[Subject], model: Entry) -> None:
        for subject in subjects:
            old = self._previous.get(subject.name)
            learned = model.learned or (old.learned if old and old.look == model.look else None)
            self._entries[subject.name] = Entry.of(subject).with_look_of(replace(model, learned=learned))
