"""Stores today's look of a scene, or of some of its objects, as the baseline."""

from collections.abc import Generator, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np

from ..core.baseline import ApprovedScene, Baseline, Entry, Manifest, Update, likeness
from ..core.evidence import Need, Scene, Subject
from ..core.findings import CheckStatus, FileReport, FileStatus, Finding, Severity
from ..core.known import KnownFinding
from ..core.layout import Layout, match
from ..core.wording import count, listed
from .job import Event, Job, Progress, Source
from .judging import Judge
from .opened import OpenedFile
from .rules import rules_for
from .scope import scope_of
from .stock import take_stock


def approve(job: Job, source: Source, scratch: Path) -> Iterator[Event]:
    yield Progress(f"Opening {source.path.name}")
    opened = OpenedFile(job, source, scratch)
    baseline, judge = Baseline(job.baseline_folder(source)), Judge(rules_for(job, source.path))
    with baseline.updating() as update:
        manifest = baseline.read() if baseline.has_manifest else Manifest()
        yield Progress("Reading the scene")
        if job.objects is not None:
            opened.prefer_approved_scene(manifest)
        before = opened.approved_scene(manifest) or ApprovedScene({})
        if job.objects is not None and before.objects:
            opened.go_to_frame(before.frame)
        scene = opened.survey(judge.needs | Need.LAYOUT)
        layout = match(before.objects, scene)
        scene = replace(scene, scope=scope_of(job.objects, scene, before.objects))
        subjects, objects = scene.judged, _entries_outside(scene.scope, layout)
        known = yield from _known_findings(opened, judge, scene, before, layout)
        previous = {pair.subject.name: pair.entry for pair in layout.pairs}
        looks = _Looks(opened, baseline, update, job.use_cache, before.objects)
        for done, subject in enumerate(subjects):
            yield Progress(f"Sweeping {subject.name}", done, len(subjects))
            old = previous.get(subject.name)
            if judge.needs & Need.SWEEP:
                objects[subject.name] = Entry.of(subject, looks.address(subject, old))
            else:
                objects[subject.name] = _without_new_look(subject, old)
        others = {name: kept for name, kept in manifest.scenes.items() if kept is not before}
        revised = Manifest(others | {scene.name: ApprovedScene(objects, scene.frame, known)})
        update.commit(revised)
    notes = [f"Approved {count(len(subjects), 'object')} of the scene '{scene.name}' into {baseline.folder}."]
    hidden = [name for name in job.objects or () if name in scene.unseen and name not in before.objects]
    if hidden and not subjects:
        notes.append(f"'{hidden[0]}' has no look to approve: {scene.unseen[hidden[0]]}.")
    if revised == manifest:
        notes.append("Nothing had changed.")
    if known:
        notes.append(
            f"It has {count(len(known), 'known finding')}: validate shows such as info, unless worse."
        )
    if not scene.subjects and opened.other_scenes:
        notes.append(f"That scene shows nothing. Choose {listed(opened.other_scenes)} with --scene.")
    crashed = tuple(result for result in judge.results if result.status is CheckStatus.ERROR)
    status = FileStatus.ERROR if crashed else FileStatus.PASSED
    yield FileReport(str(source.path), status, crashed, notes=tuple(notes))


def _known_findings(
    opened: OpenedFile, judge: Judge, scene: Scene, before: ApprovedScene, layout: Layout
) -> Generator[Progress, None, tuple[KnownFinding, ...]]:
    """Today's findings, and the known ones of the checks and objects that this approval leaves out."""
    known = set()
    for event in take_stock(opened, scene, judge):
        if isinstance(event, Progress):
            yield event
        elif isinstance(event, Finding) and event.severity is not Severity.INFO:
            known.add(KnownFinding.of(event))
    ran = {result.id for result in judge.results if result.status is CheckStatus.RAN}
    # Entries outside the scope keep their approved names, and so do their findings.
    names = {old: new for old, new in layout.new_names.items() if scene.scope is None or new in scene.scope}
    for item in (item.renamed(names) for item in before.known):
        if item.check not in ran or (scene.scope is not None and not scene.scope.issuperset(item.objects)):
            known.add(item)
    return tuple(sorted(known))


def _entries_outside(scope: frozenset[str] | None, layout: Layout) -> dict[str, Entry]:
    """The entries that this approval leaves as they are."""
    if scope is None:
        return {}
    kept = {name: entry for name, entry in layout.missing.items() if name not in scope}
    others = [pair for pair in layout.pairs if pair.subject.name not in scope]
    # An entry keeps its approved name, unless one of the objects being approved has taken that name.
    is_clash = any(pair.approved_name in scope for pair in others)
    return kept | {pair.subject.name if is_clash else pair.approved_name: pair.entry for pair in others}


class _Looks:
    """Finds or captures the look of each object. Objects that look alike share one."""

    def __init__(
        self,
        opened: OpenedFile,
        baseline: Baseline,
        update: Update,
        use_cache: bool,
        before: dict[str, Entry],
    ) -> None:
        self._opened, self._baseline, self._update = opened, baseline, update
        self._intact = set(filter(baseline.holds, {entry.look for entry in before.values() if entry.look}))
        self._use_cache = use_cache
        reusable = [entry for entry in before.values() if use_cache and entry.look in self._intact]
        self._known = {likeness(entry): entry.look for entry in reusable}

    def address(self, subject: Subject, old: Entry | None) -> str:
        key = likeness(subject)
        is_kept = old and old.look in self._intact and likeness(old)[1] == key[1]
        kept = old.look if old and is_kept else None
        if (
            subject.fingerprint
            and self._use_cache
            and old
            and kept
            and old.fingerprint == subject.fingerprint
        ):
            return kept
        if not subject.fingerprint or not (address := self._known.get(key)):
            address = self._known[key] = self._capture(subject, kept)
        return address

    def _capture(self, subject: Subject, old_address: str | None) -> str:
        studio = self._opened.studio
        if old_address:
            # A fingerprint can differ on rounding alone, and that must not rewrite a file.
            old = self._baseline.look(old_address)
            if old.has_shape_of(subject) and old.repeats(
                studio.replay(subject, old.sweep.cameras, np.eye(4))
            ):
                return old_address
        return self._update.add(studio.capture(subject))


def _without_new_look(subject: Subject, old: Entry | None) -> Entry:
    """The place is approved; the look that was approved earlier still stands."""
    entry = Entry.of(subject)
    return replace(entry, look=old.look, fingerprint=old.fingerprint) if old and old.look else entry
