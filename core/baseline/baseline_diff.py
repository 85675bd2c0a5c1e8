"""What approvals let in between two states of a baseline. It follows from what they store alone."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import field, replace

import numpy as np

from ..animation.track_storage import KIND as ANIMATION
from ..animation.track_storage import TRACK
from ..contract.contract_records import CONTRACT
from ..errors import SceneProofError, describe
from ..geometry.arrays import lengths
from ..io.records import to_plain
from ..lazy_dataclass import dataclass
from ..properties.ledger import object_name
from ..properties.scene_properties import (
    ROOT,
    SceneProperties,
    is_object,
    kind_of_block,
    names_of_block,
    users_in,
)
from ..properties.stored_differences import sentences_between
from ..wording import Units, count, listed, number
from .baseline_folder import Baseline
from .layout import counterparts
from .manifest import PICTURE, PROPERTIES, ApprovedObject, ApprovedScene, Manifest, Record, damaged
from .manifest_files import ApprovalMessage

THE_SCENE = "The scene"
_READ_BY_A_GAME = {
    "bones": "bone",
    "clips": "clip",
    "shape_keys": "shape key",
    "uv_maps": "UV map",
    "colors": "colour attribute",
    "properties": "custom property",
}
_SHARED = {
    "materials": "Material",
    "images": "Image",
    "node_groups": "Node group",
    "collections": "Collection",
    "worlds": "World",
}
"""Blocks that people know by their own name."""


@dataclass(frozen=True)
class ApprovedChange:
    scene: str
    subjects: tuple[str, ...]
    """Objects that changed alike, or one other thing."""
    sentences: tuple[str, ...]
    old: ApprovedObject | None = None
    new: ApprovedObject | None = None
    """The entries of the first."""
    shots: tuple[Record, Record] | None = None
    """The scene's pictures, where they differ."""


@dataclass(frozen=True)
class BaselineDiff:
    name: str
    old: Baseline
    new: Baseline
    changes: tuple[ApprovedChange, ...] = ()
    messages: tuple[ApprovalMessage, ...] = ()
    manifests: tuple[Manifest, Manifest] = field(default_factory=lambda: (Manifest(), Manifest()))
    error: str = ""

    @property
    def summary(self) -> str:
        before, now = (bool(manifest.scenes) for manifest in self.manifests)
        what = "" if before == now else "a new baseline, " if now else "the baseline was removed, "
        return self.error or what + (count(len(self.changes), "change") if self.changes else "no changes")


def diff_of(name: str, old: Baseline, new: Baseline) -> BaselineDiff:
    """A side without a manifest counts as empty."""
    try:
        before, now = (side.read() if side.has_manifest else Manifest() for side in (old, new))
        said = old.messages()
        messages: dict[str, ApprovalMessage] = {}
        # An approval leaves its message once for each scene.
        for each in (message for key, message in new.messages().items() if key not in said):
            earlier = messages.get(each.message, each)
            messages[each.message] = replace(
                earlier, objects=tuple(sorted({*earlier.objects, *each.objects}))
            )
        try:
            changes = tuple(_changes(before, now))
        except (AttributeError, LookupError, TypeError, ValueError) as error:
            raise damaged(f"its records cannot be read ({describe(error)})") from error
    except SceneProofError as error:
        return BaselineDiff(name, old, new, error=str(error))
    return BaselineDiff(name, old, new, changes, tuple(messages.values()), (before, now))


def _changes(before: Manifest, now: Manifest) -> Iterator[ApprovedChange]:
    names = counterparts(*({name: s.names for name, s in side.scenes.items()} for side in (before, now)))
    for name in sorted(before.scenes.keys() - names.values()):
        yield from _SceneDiff(name, before.scenes[name], None).changes()
    for name, scene in now.scenes.items():
        diff = _SceneDiff(name, before.scenes[names[name]] if name in names else None, scene)
        diff.said[THE_SCENE] += [f"It was called '{names.get(name)}'"] * (names.get(name, name) != name)
        yield from diff.changes()


class _SceneDiff:
    def __init__(self, name: str, old: ApprovedScene | None, new: ApprovedScene | None) -> None:
        self._name, self._is_paired = name, bool(old and new)
        self._old, self._new = old or ApprovedScene({}), new or ApprovedScene({})
        self._names = _renames(self._old.objects, self._new.objects)
        self._entries = {self._today(name): entry for name, entry in self._old.objects.items()}
        self._come_or_gone = self._entries.keys() ^ self._new.objects.keys()
        self.said: dict[str, list[str]] = defaultdict(list)

    def changes(self) -> Iterator[ApprovedChange]:
        found = [*self._of_objects(), *self._of_known()]
        found += (
            [*self._of_properties(), *self._of_records(), *self._of_settings()] if self._is_paired else []
        )
        for subject, sentence in found:
            self.said[subject].append(sentence)
        old, new = (side.records.get(PICTURE, {}) for side in (self._old, self._new))
        shots = [
            (old[key], new[key])
            for key in sorted(old.keys() & new.keys())
            if new[key].files and old[key].files not in ({}, new[key].files)
        ]
        for pair in shots:
            yield ApprovedChange(
                self._name, ("The picture",), ("What the camera shows was stored anew",), shots=pair
            )
        alike = defaultdict(list)
        for subject, sentences in sorted(self.said.items()):
            entries = self._entries.get(subject), self._new.objects.get(subject)
            key = tuple(dict.fromkeys(sentences)), *(entry and entry.look for entry in entries)
            alike[key if sentences else None].append(subject)
        alike.pop(None, None)
        for names in alike.values():
            told = tuple(dict.fromkeys(self.said[names[0]]))
            yield ApprovedChange(
                self._name, tuple(names), told, self._entries.get(names[0]), self._new.objects.get(names[0])
            )

    def _today(self, name: str) -> str:
        return self._names.get(name, name)

    def _of_objects(self) -> Iterator[tuple[str, str]]:
        yield from ((name, f"It was called '{old}'") for old, name in self._names.items())
        yield from (
            (name, "Added" if name in self._new.objects else "Removed") for name in self._come_or_gone
        )
        units = Units(metres_per_unit=self._new.metres_per_unit)
        for name in self._entries.keys() & self._new.objects.keys():
            yield from (
                (name, said) for said in _between(self._entries[name], self._new.objects[name], units)
            )

    def _of_known(self) -> Iterator[tuple[str, str]]:
        sides = ([item.renamed(self._names) for item in self._old.known], self._new.known)
        old, new = (
            {(name, i.check, i.topic): i for i in side for name in i.objects or (THE_SCENE,)}
            for side in sides
        )
        for key in sorted(old.keys() | new.keys(), key=str):
            name, check, topic = key
            what = f"{check} ({topic})" if topic else check
            if key not in old:
                yield name, f"Now excused as known: {what}"
            elif key not in new and name not in self._come_or_gone:
                yield name, f"No longer excused as known: {what}"
            elif key in new and (
                new[key].amount > old[key].amount or set(new[key].kinds) - set(old[key].kinds)
            ):
                yield name, f"More of it is excused as known: {what}"

    def _of_properties(self) -> Iterator[tuple[str, str]]:
        if not all(side.records.get(PROPERTIES) for side in (self._old, self._new)):
            lamps: Iterator[dict[str, object]] = (
                to_plain(side.lighting.lamps) if side.lighting else {} for side in (self._old, self._new)
            )
            yield from _by_subject(*lamps)
            return
        old, new = (SceneProperties.of(side.records[PROPERTIES]) for side in (self._old, self._new))
        keys = {object_name(key): key for key in new.blocks if is_object(key)}
        before = {
            keys.get(self._today(object_name(k)), k) if is_object(k) else k: v for k, v in old.blocks.items()
        }
        users = users_in(new)
        for key in sorted(before.keys() | new.blocks.keys()):
            if key in before and key in new.blocks:
                sentences = sentences_between(before[key], new.blocks[key], (old.defaults, new.defaults))
                yield from ((_subject_of(key, users), sentence) for sentence in sentences)
            elif is_object(key) and object_name(key) not in self._entries.keys() | self._new.objects.keys():
                yield object_name(key), "Added" if key in new.blocks else "Removed"

    def _of_records(self) -> Iterator[tuple[str, str]]:
        old, new = (side.without_caches().records for side in (self._old, self._new))
        if kinds := sorted(old.keys() - new.keys()):
            yield THE_SCENE, f"No longer recorded: {listed(kinds, 9)}"
        if kinds := sorted(new.keys() - old.keys()):
            yield THE_SCENE, f"Now recorded too: {listed(kinds, 9)}"
        for kind in sorted(old.keys() & new.keys() - {PROPERTIES, PICTURE}):
            before = {self._today(name): record for name, record in old[kind].items()}
            for name in sorted((before.keys() | new[kind].keys()) - self._come_or_gone):
                first, second = before.get(name, Record()), new[kind].get(name, Record())
                yield from ((name or THE_SCENE, said) for said in _between_records(kind, first, second))

    def _of_settings(self) -> Iterator[tuple[str, str]]:
        old, new = self._old, self._new
        if old.frame != new.frame:
            yield THE_SCENE, f"The approved frame went from {old.frame} to {new.frame}"
        versions = old.provenance.blender, new.provenance.blender
        if all(versions) and versions[0] != versions[1]:
            yield THE_SCENE, f"Blender went from {versions[0]} to {versions[1]}"
        if old.lighting and new.lighting and old.lighting.sky.panorama != new.lighting.sky.panorama:
            yield THE_SCENE, "The light of its world changed"
        for name in sorted(old.views.keys() & new.views.keys()):
            yield from [(name, "What it sees changed")] * (old.views[name] != new.views[name])


def _renames(old: Mapping[str, ApprovedObject], new: Mapping[str, ApprovedObject]) -> dict[str, str]:
    gone = {(entry.fingerprint, entry.rows): name for name, entry in old.items() if name not in new}
    come = {(entry.fingerprint, entry.rows): name for name, entry in new.items() if name not in old}
    return {gone[key]: come[key] for key in gone.keys() & come.keys()}


def _between(old: ApprovedObject, new: ApprovedObject, units: Units) -> Iterator[str]:
    if shift := float(lengths(new.matrix[:3, 3] - old.matrix[:3, 3])):
        yield f"Moved {units.length(shift)}"
    before, now = (lengths(entry.matrix[:3, :3].T) for entry in (old, new))
    if not np.allclose(before, now, rtol=1e-5, atol=0):
        factors = [number(factor) for factor in now / before]
        yield f"Scaled by {factors[0] if len(set(factors)) == 1 else ' x '.join(factors)}"
    turn = (new.matrix[:3, :3] / now) @ np.linalg.inv(old.matrix[:3, :3] / before)
    if not np.allclose(turn, np.eye(3), atol=1e-5):
        angle = np.degrees(np.arccos(np.clip((np.trace(turn) - 1) / 2, -1, 1)))
        yield "Mirrored" if np.linalg.det(turn) < 0 else f"Turned {number(angle)}°"
    if (old.look is None) != (new.look is None):
        yield f"Its look is {'now approved too' if new.look else 'no longer approved'}"
    elif old.fingerprint != new.fingerprint or (not old.fingerprint and old.look != new.look):
        yield (
            "Its look changed"
            if old.look != new.look
            else "Its data changed" + ", but not its look" * bool(new.look)
        )
    if old.triangle_count != new.triangle_count:
        yield f"It went from {old.triangle_count:,} to {count(new.triangle_count, 'triangle')}"
    if old.poses != new.poses:
        yield "The shapes that it takes over time changed"
    if checks := [check for check, spans in new.accepted.items() if spans != old.accepted.get(check)]:
        yield f"Accepted, while its look waits for another change: {listed(checks)}"


def _between_records(kind: str, old: Record, new: Record) -> Iterator[str]:
    if kind == ANIMATION:
        if (tracks := (old.files.get(TRACK), new.files.get(TRACK)))[0] != tracks[1]:
            yield (
                "Its animation changed"
                if all(tracks)
                else f"It is {'now' if tracks[1] else 'no longer'} animated"
            )
    elif kind == CONTRACT:
        for part, noun in _READ_BY_A_GAME.items():
            before, now = (
                {name: _by_content(item, side) for name, item in side.facts.get(part, {}).items()}
                for side in (old, new)
            )
            for name in sorted(n for n in before | now if before.get(n) != now.get(n)):
                verb = "was added" if name not in before else "changed" if name in now else "was removed"
                is_sampled = verb == "changed" and part in ("uv_maps", "colors")
                yield f"The {noun} '{name}'{', or the surface under it,' * is_sampled} {verb}"
        if _by_content(old.facts.get("skin", {}), old) != _by_content(new.facts.get("skin", {}), new):
            yield "Its skin weights changed"
    elif old != new:
        yield f"Its record of {kind} changed"


def _by_content(facts: Mapping[str, object], record: Record) -> dict[str, object]:
    """A digest may follow from more than its file does."""
    return {
        key: record.files.get(value, value) if isinstance(value, str) else value
        for key, value in facts.items()
    }


def _by_subject(old: Mapping[str, object], new: Mapping[str, object]) -> Iterator[tuple[str, str]]:
    for name in {**old, **new}:
        is_both = name in old and name in new
        said = sentences_between(old[name], new[name]) if is_both else ["Added" if name in new else "Removed"]
        yield from ((name, sentence) for sentence in said)


def _subject_of(key: str, users: Mapping[str, set[str]]) -> str:
    if key == ROOT or is_object(key):
        return THE_SCENE if key == ROOT else object_name(key)
    kind, (owner, *others) = kind_of_block(key), sorted(users.get(key, ())) or [""]
    if kind not in _SHARED and is_object(owner) and not others:
        return object_name(owner)
    return f"{_SHARED.get(kind) or kind.replace('_', ' ').capitalize() + ' >'} '{names_of_block(key)[0]}'"
