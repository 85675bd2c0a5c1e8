"""Finds or captures the look of each object that is approved. Objects that look alike share one."""

from collections import defaultdict, deque
from collections.abc import Callable, Generator, Hashable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np

from ...capture.render.isolated_renderer import engine_for
from ...core.baseline.appearance import CYCLES, Appearance, repeats
from ...core.baseline.baseline_folder import Baseline, Update
from ...core.baseline.layout import Layout
from ...core.baseline.manifest import ApprovedObject, likeness
from ...core.geometry.surface import surface_of
from ...core.io.digest import digest
from ...core.lazy_dataclass import dataclass
from ...core.scene.rendered_scene import RenderedObject, Scene
from ...core.views.appearance_draft import AppearanceDraft
from ...core.views.closeups import Viewers, viewers_of
from ...core.views.shots import Viewpoint
from ..checking.file_with_baseline import FileWithBaseline
from ..checking.shading_files import ShadingStore
from ..process.job import Progress


@dataclass(frozen=True, eq=False)
class _SweepGroup:
    """Objects that one sweep serves."""

    copies: list[RenderedObject]
    viewers: Viewers
    view_digest: str


class AppearanceStore:
    def __init__(
        self,
        opened: FileWithBaseline,
        baseline: Baseline,
        update: Update,
        layout: Layout,
        swept_into: Sequence[Path] = (),
        swept: Callable[[str], Appearance | None] = lambda name: None,
    ) -> None:
        """`swept` gives what a validation has rendered of an object as it is now."""
        self._validated = swept
        self._opened, self._baseline, self._update, self._job = opened, baseline, update, opened.job
        previous = layout.missing | {pair.obj.name: pair.approved for pair in layout.pairs}
        intact = set(filter(baseline.holds, {entry.look for entry in previous.values() if entry.look}))
        self._previous = {name: entry for name, entry in previous.items() if entry.look in intact}
        reusable = self._previous.values() if self._job.use_cache else ()
        self._known = {(likeness(entry), entry.view_digest): entry for entry in reusable if entry.fingerprint}
        self._swept = {
            name: (part, entry)
            for part in map(Baseline, swept_into)
            for scene in part.read().scenes.values()
            for name, entry in scene.objects.items()
        }
        self._entries: dict[str, ApprovedObject] = {}
        self._own_views: dict[str, str] = {}

    def entries(
        self, scene: Scene, viewpoints: list[Viewpoint], with_shading: bool = True
    ) -> Generator[Progress, None, dict[str, ApprovedObject]]:
        groups = [group for group in map(self._after_reuse, self._groups(scene, viewpoints)) if group.copies]
        # Cycles leaves a core idle between renders, where the last one is developed and packed.
        # Nothing in here may override the context: see `visit_rendered`.
        with ThreadPoolExecutor(1) as developer:
            waiting: deque[tuple[_SweepGroup, Future[AppearanceDraft | None]]] = deque()
            for done, group in enumerate(groups):
                yield Progress(f"Sweeping {group.copies[0].name}", done, len(groups))
                # What a validation has found to differ does not fit.
                if (swept := self._validated(group.copies[0].name)) or not self._still_fits(group):
                    develop = self._opened.renderer.begin(group.copies[0], group.viewers, swept)
                    waiting.append((group, developer.submit(self._develop, group, develop)))
                while len(waiting) > (2 if done + 1 < len(groups) else 0):
                    earlier, future = waiting.popleft()
                    if draft := future.result():
                        draft = self._opened.renderer.finish(earlier.copies[0], draft)
                        developer.submit(self._store, earlier, draft).result()
        return self._with_shading(scene) if with_shading else self._entries

    def _with_shading(self, scene: Scene) -> dict[str, ApprovedObject]:
        """Also for a look that is kept, which may be older than these files."""
        stored = {key: a for entry in self._previous.values() for key, a in (entry.shading or {}).items()}
        intact = {key: address for key, address in stored.items() if self._baseline.holds(address)}
        store = ShadingStore(self._update.store, intact)
        objects = (obj for obj in scene.objects if obj.name in self._entries)
        return {obj.name: replace(self._entries[obj.name], shading=store.files_of(obj)) for obj in objects}

    def _groups(self, scene: Scene, viewpoints: list[Viewpoint]) -> Iterator[_SweepGroup]:
        groups: dict[Hashable, list[RenderedObject]] = defaultdict(list)
        for obj in scene.objects:
            groups[likeness(obj) if obj.fingerprint else obj.name].append(obj)
        for copies in groups.values():
            if wanted := [copy for copy in copies if scene.scope is None or copy.name in scene.scope]:
                viewers = viewers_of(copies, viewpoints, scene.units.metres_per_unit)
                engine = engine_for(wanted[0], self._job.engine)
                are_alike = len(copies) == 1 or not viewers.watchers
                for copy in wanted:
                    own = viewers if are_alike else viewers_of([copy], viewpoints, viewers.metres_per_unit)
                    self._own_views[copy.name] = _view_digest(own, engine)
                yield _SweepGroup(wanted, viewers, _view_digest(viewers, engine))

    def _after_reuse(self, group: _SweepGroup) -> _SweepGroup:
        """Gives out the looks that exist. The group that remains is what must be rendered."""
        for obj in group.copies:
            old, (part, swept) = self._previous.get(obj.name), self._swept.get(obj.name, (None, None))
            key = (likeness(obj), group.view_digest)
            model: ApprovedObject | None = self._known.get(key)
            if part and swept and swept.look and swept.fingerprint == obj.fingerprint:
                self._update.store(part.load(swept.look, bytes))
                model = swept
            elif old and (likeness(old), old.view_digest) in self._known and likeness(old) == key[0]:
                # Or two branches that each move a copy would both rewrite the entries of all.
                is_seen_alike = old.view_digest == key[1] or old.own_views == self._own_views[obj.name]
                model = old if is_seen_alike else model
            if model:
                self._give([obj], model)
        return replace(group, copies=[copy for copy in group.copies if copy.name not in self._entries])

    def _still_fits(self, group: _SweepGroup) -> bool:
        """A fingerprint can differ on rounding alone, and that must not rewrite a file."""
        obj = group.copies[0]
        old = self._previous.get(obj.name)
        if not old or (likeness(old)[1], old.view_digest) != (likeness(obj)[1], group.view_digest):
            return False
        look = self._baseline.look(str(old.look))
        if not look.has_shape_of(obj):
            return False
        renderer, surface = self._opened.renderer, surface_of(obj)
        fits = all(
            repeats(sweep, renderer.sweep(obj, surface, sweep.cameras, np.eye(4), look.engine))
            for sweep in (look.sweep, *look.closeups)
        )
        if fits:
            self._give(group.copies, old)
        return fits

    def _develop(self, group: _SweepGroup, develop: Callable[[], AppearanceDraft]) -> AppearanceDraft | None:
        """The draft, if it needs more renders."""
        draft = develop()
        if draft.closeups:
            return draft
        self._store(group, draft)
        return None

    def _store(self, group: _SweepGroup, draft: AppearanceDraft) -> None:
        model = ApprovedObject.of(group.copies[0], self._update.add(draft.look))
        coverage = draft.coverage.share if draft.coverage else None
        self._give(group.copies, replace(model, view_digest=group.view_digest, coverage=coverage))

    def _give(self, objects: list[RenderedObject], model: ApprovedObject) -> None:
        for obj in objects:
            old = self._previous.get(obj.name)
            learned = model.learned or (old.learned if old and old.look == model.look else None)
            self._entries[obj.name] = ApprovedObject.of(obj).with_look_of(
                replace(model, learned=learned, own_views=self._own_views[obj.name])
            )


def _view_digest(viewers: Viewers, engine: str) -> str:
    eyes = [np.round(matrix @ view.pose, 2) + 0.0 for view, matrix in viewers.watchers]
    return digest(engine, *eyes) if eyes or engine != CYCLES else ""
