"""In the worker: deals a large scene's sweeps into parts that give, together, what one worker would."""

from collections import defaultdict
from collections.abc import Hashable, Iterator
from dataclasses import replace
from pathlib import Path

import bpy

from ..core.baseline import Baseline, Entry, Manifest, likeness
from ..core.evidence import Need, Scene
from ..core.findings import FileReport, FileStatus
from ..core.layout import match
from .job import Event, Job, Part, Source, Verb
from .judging import Judge
from .opened import OpenedFile
from .rules import rules_for
from .scope import scope_of
from .tasks import Answer

FEWEST_SWEEPS = 8
"""Of a part. Each part opens the file again, which must be worth it."""


def plan(job: Job, source: Source, scratch: Path, request: int) -> Iterator[Event]:
    """Answers with up to `request` parts, or with none for a scene that is not worth splitting."""
    yield from map(Answer.of, _parts(job, source, scratch, request))
    yield FileReport(str(source.path), FileStatus.PASSED)


def _parts(job: Job, source: Source, scratch: Path, most: int) -> Iterator[Part]:
    is_approval, baseline = job.verb is Verb.APPROVE, Baseline(job.baseline_folder(source))
    manifest = baseline.read() if baseline.has_manifest else Manifest()
    if not is_approval and len(manifest.addresses) < 2 * FEWEST_SWEEPS:
        return
    opened = OpenedFile(job, source, scratch)
    if len(bpy.data.objects) < 2 * FEWEST_SWEEPS or not Judge(rules_for(job, source.path)).needs & Need.SWEEP:
        return
    if not is_approval or job.objects is not None:
        opened.prefer_approved_scene(manifest)
    approved = opened.approved_scene(manifest)
    entries = approved.objects if approved else {}
    if approved and entries and (not is_approval or job.objects is not None):
        opened.go_to_frame(approved.frame)
    scene = opened.survey(Need.LAYOUT | Need.SWEEP)
    scene = replace(scene, scope=scope_of(job.objects, scene, entries, job.may_be_gone))
    groups = _groups(job, scene, entries)
    amount = min(most, len(groups) // FEWEST_SWEEPS)
    for index in range(amount if amount > 1 else 0):
        members = [member for group in groups[index::amount] for member in group]
        looks = sorted({look for _, look in members if look})
        yield Part(scene.name, scene.frame, tuple(name for name, _ in members), tuple(looks))


def _groups(job: Job, scene: Scene, entries: dict[str, Entry]) -> list[list[tuple[str, str | None]]]:
    """The names and approved looks of what needs a sweep. Copies, which share one, are in one group."""
    pairs = {pair.subject.name: pair for pair in match(entries, scene).pairs}
    stored = {likeness(entry) for entry in entries.values() if entry.look and entry.fingerprint}
    groups: dict[Hashable, list[tuple[str, str | None]]] = defaultdict(list)
    needed = set()
    for subject in scene.judged:
        pair = pairs.get(subject.name)
        look = pair.entry.look if pair else None
        if job.verb is Verb.APPROVE:
            key: Hashable = likeness(subject) if subject.fingerprint else subject.name
            is_cached = key in stored
        elif pair and look:
            key, is_cached = look, pair.is_untouched
        else:
            continue
        groups[key].append((subject.name, look))
        if not (job.use_cache and is_cached):
            needed.add(key)
    return [group for key, group in groups.items() if key in needed]
