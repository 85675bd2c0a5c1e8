"""A change to something that is instanced is one fault, however many instancers show it."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

from ...core.baseline.facts import OWN, Facts
from ...core.baseline.revision import Revision
from ...core.findings import Finding, Severity
from ...core.scene.rendered_scene import Scene
from ...core.wording import count, listed
from ..registry import id_of
from .shape import find_shape_changes


def instancing(scene: Scene) -> set[tuple[str, str]]:
    """Each instancer, with an object that it instances."""
    return {
        (obj.name, part.origin)
        for obj in scene.objects
        for part in obj.parts
        if part.origin not in ("", obj.name)
    }


class InstanceBlame:
    """Holds back the findings on instancers and on their sources, until all of them are in."""

    def __init__(self, scene: Scene) -> None:
        self._sources = {source for _, source in instancing(scene)}
        self._watched: dict[str | None, tuple[Facts, Facts, tuple[str, ...]]] = {}
        self._held: dict[tuple[str, str], list[tuple[Finding, int]]] = defaultdict(list)

    def watch(self, revision: Revision) -> None:
        """Before what is found in it arrives."""
        self._watched[revision.name] = revision.approved.facts, revision.now.facts, revision.lookalikes

    def take(self, finding: Finding) -> Finding | None:
        if finding.severity is Severity.INFO or finding.object not in self._watched:
            return finding
        old, new, lookalikes = self._watched[finding.object]
        if changed := _changed_sources(old, new, finding.check):
            shown = sum(new.copies[name].count for name in changed) * (1 + len(lookalikes))
            self._held[finding.check, changed[0]].append((finding, shown))
        elif own := self._sources & {finding.object, *lookalikes}:
            self._held[finding.check, min(own)].insert(0, (finding, 0))
        else:
            return finding
        return None

    def rest(self) -> Iterator[Finding]:
        for (_, source), held in self._held.items():
            first, instances = held[0][0], sum(shown for _, shown in held)
            if not instances:
                yield from (finding for finding, _ in held)
                continue
            instancers = [name for finding, shown in held if shown for name in _blamed(finding)]
            others = dict.fromkeys(name for finding, _ in held for name in _blamed(finding) if name != source)
            where = f"It shows in {count(instances, 'instance')}, on {listed(instancers)}."
            if held[0][1]:
                # Measured on an instancer, so its words are about that.
                is_shape = first.check == id_of(find_shape_changes)
                first = replace(
                    first,
                    message=f"Its {'shape' if is_shape else 'colour'} changed.",
                    cause=f"the mesh of '{source}' was changed" if is_shape else first.cause,
                    fix=f"Restore '{source}'." if is_shape else first.fix,
                    involves=() if is_shape else first.involves,
                )
            yield replace(
                first,
                object=source,
                message=f"{first.message} {where}",
                related=tuple(others),
                measures=first.measures | {"instances": instances},
            )


def _blamed(finding: Finding) -> tuple[str, ...]:
    return (finding.object or "", *finding.related)


def _changed_sources(old: Facts, new: Facts, check: str) -> list[str]:
    """Empty where the instancer itself, or how it places them, may be the cause."""
    if old.copies.keys() != new.copies.keys():
        return []
    pairs = {name: (copies, new.copies[name]) for name, copies in old.copies.items()}
    if check == id_of(find_shape_changes):
        changed = [name for name, (a, b) in pairs.items() if a.shape != b.shape]
        changed += [OWN for a, b in pairs.values() if a.placements != b.placements]
    else:
        changed = [name for name, (a, b) in pairs.items() if a.paint != b.paint]
    return [] if OWN in changed else changed
