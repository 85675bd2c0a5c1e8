"""The changes behind an object or a light that is gone, new, elsewhere or different."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ...capture.properties.put_back import put_back
from ...capture.scene.naming import objects_by_name
from ...capture.scene.read_lighting import read_lamp, read_sky
from ...capture.scene.read_materials import MaterialReader
from ...core.baseline.layout import SAME_SPACE, Layout
from ...core.findings import Finding
from ...core.geometry.arrays import lengths
from ...core.properties.ledger import Ledger, PropertyChange, blamed_on, carrying
from ...core.properties.scene_properties import COLLECTIONS, GEOMETRY, ROOT, is_pointer
from ...core.scene.rendered_scene import Detail, RenderedObject
from ...core.wording import count, listed
from ...detectors.baseline.lighting_changes import find_lighting_changes
from ...detectors.baseline.scene_changes import NEW_OR_UNHIDDEN, find_added, find_missing, find_moved
from ...detectors.registry import Check, id_of
from ..process.opened_file import OpenedFile

MAX_TRIALS = 12
"""Of each kind. Each serves all findings."""
_TRANSFORM = ("location", "rotation_", "scale", "delta_", "parent", "matrix_parent_inverse")
_PLACING = (*_TRANSFORM, "constraints", "pose", "rigid_body", "custom", "track_axis", "up_axis")
_HIDING = ("hide_render", "visible_camera", "is_holdout", "is_shadow_catcher", COLLECTIONS)
_EMPTYING = (
    "scale",
    "delta_scale",
    "data",
    GEOMETRY,
    "modifiers",
    "nodes",
    "instance_",
    "show_instancer",
    "body",
)
_LAYER_SWITCHES = ("view_layers", "use", "exclude", "holdout", "indirect_only", "children")
_MATTES = {"is_holdout": "holdout", "holdout": "holdout", "is_shadow_catcher": "shadow catcher"}
_PAINT = ("materials", "images", "worlds", "lights", "cameras")

Observe = Callable[[], Mapping[str, object]]


class _Trials:
    """Which objects each change makes a difference to, in one respect."""

    def __init__(self, observe: Observe, may_try: bool) -> None:
        self._observe, self._left = observe, MAX_TRIALS * may_try
        self._today: Mapping[str, object] | None = None
        self._effects: dict[frozenset[PropertyChange], set[str] | None] = {}

    @property
    def were_made(self) -> bool:
        return bool(self._effects)

    def among(self, candidates: list[PropertyChange], names: set[str]) -> tuple[list[PropertyChange], bool]:
        """Those that matter, and whether that is verified: by a trial, or because no other is left."""
        if proved := self.proved(candidates, names):
            return proved, True
        if untried := [change for change in candidates if self._effect([change]) is None]:
            return untried, len(untried) == 1
        jointly = self._jointly(candidates, names)
        return jointly or candidates, bool(jointly)

    def proved(self, candidates: list[PropertyChange], names: set[str]) -> list[PropertyChange]:
        return [change for change in candidates if names & (self._effect([change]) or set())]

    def _jointly(self, candidates: list[PropertyChange], names: set[str]) -> list[PropertyChange]:
        """Those that must all be put back, such as two switches of which either hides an object."""
        if not names & (self._effect(needed := candidates) or set()):
            return []
        for change in candidates:
            if (effect := self._effect(rest := [other for other in needed if other is not change])) is None:
                return []
            needed = rest if names & effect else needed
        return needed

    def _effect(self, changes: list[PropertyChange]) -> set[str] | None:
        """None if they cannot be tried."""
        if (key := frozenset(changes)) and key not in self._effects and len(self._effects) < self._left:
            today = self._today = self._observe() if self._today is None else self._today
            with put_back(changes) as failed:
                then = today if failed else self._observe()
            differing = {name for name in {*today, *then} if today.get(name) != then.get(name)}
            self._effects[key] = None if failed else differing
        return self._effects.get(key)


def _with_cause(finding: Finding, changes: list[PropertyChange], is_verified: bool) -> Finding:
    """Suspects stay out of the cause, which then tells only what was measured."""
    return blamed_on(finding, changes) if is_verified else carrying(finding, changes)


def with_differences(
    findings: Sequence[Finding], layout: Layout, ledger: Ledger, file: OpenedFile, checks: Sequence[Check]
) -> Iterable[Finding]:
    """Those that the same edit explains become one, also across `checks`."""
    if not (ledger.changes and findings):
        return findings
    blame = _LayoutBlame(findings, layout, ledger, file)
    explained = [blame.explained(finding) for finding in findings]
    if blame.has_tried:
        file.settle()
    return _under_one_check(explained, {check.id: check for check in checks})


def _under_one_check(findings: list[Finding], checks: Mapping[str, Check]) -> Iterator[Finding]:
    """A hidden collection takes its lamps with its props. The kinds tell Accept what else to take in."""

    def rank(finding: Finding) -> tuple[int, bool]:
        return checks[finding.check].graded(finding).severity.rank, finding.check == id_of(
            find_lighting_changes
        )

    groups: dict[object, list[Finding]] = {}
    for index, finding in enumerate(findings):
        paths = frozenset(difference.path for difference in finding.differences)
        groups.setdefault((finding.is_remark, paths or index), []).append(finding)
    for group in groups.values():
        first, *others = sorted(group, key=rank)
        absorbed = [other for other in others if other.check != first.check]
        yield replace(
            _joined(first, others),
            kinds=(*first.kinds, *dict.fromkeys(other.check for other in absorbed)),
            involves=(*first.involves, *(name for other in absorbed for name in other.names or ("",))),
        )


def one_for_each_edit(findings: Iterable[Finding]) -> list[Finding]:
    groups: dict[object, list[Finding]] = {}
    for index, finding in enumerate(findings):
        paths = frozenset(difference.path for difference in finding.differences)
        groups.setdefault((finding.check, finding.is_remark, paths or index), []).append(finding)
    return [_joined(first, others) for first, *others in groups.values()]


def _joined(first: Finding, others: list[Finding]) -> Finding:
    names = dict.fromkeys(name for f in (first, *others) for name in _names(f) if name != first.object)
    more = [name for name in names if name not in first.related]
    note = f" The same edit shows on {listed(more) if len(more) < 4 else count(len(more), 'more object')}."
    return replace(first, message=first.message + note, related=tuple(names)) if more else first


def _names(finding: Finding) -> list[str]:
    return [name for name in (finding.object, *finding.related) if name]


def _starts(change: PropertyChange, prefixes: tuple[str, ...]) -> bool:
    return bool(change.fields) and change.fields[0].startswith(prefixes)


def _was_matte(change: PropertyChange) -> str:
    return _MATTES.get(change.fields[-1], "") if change.fields and change.edits[0].approved is True else ""


class _LayoutBlame:
    def __init__(self, findings: Sequence[Finding], layout: Layout, ledger: Ledger, file: OpenedFile) -> None:
        self._layout, self._ledger, self._file = layout, ledger, file
        self._watched = {name for finding in findings for name in _names(finding)}
        self._pairs = {pair.obj.name: pair for pair in layout.pairs}
        # The file is not in the state of a later moment, and an edit would reset its rigid bodies.
        may_try = layout.is_first and not file.blender_scene.rigidbody_world
        self._shown, self._placed, self._bent, self._lit = (
            _Trials(observe, may_try)
            for observe in (self._showing, self._places, self._returns, self._lights)
        )
        self._switches = [
            change
            for change in ledger.changes
            if (change.kind == "collections" and change.fields[0] in ("hide_render", "children"))
            or (change.block == ROOT and change.fields == ("background_set",))
            or (
                change.block == ROOT
                and change.fields[0] in ("view_layers", "collection")
                and change.fields[-1] in _LAYER_SWITCHES
            )
        ]

    @property
    def has_tried(self) -> bool:
        return any(trials.were_made for trials in (self._shown, self._placed, self._bent, self._lit))

    def explained(self, finding: Finding) -> Finding:
        names = {self._ledger.new_names.get(name, name) for name in _names(finding)}
        reaching = list(dict.fromkeys(c for name in sorted(names) for c in self._ledger.reaching(name)))
        if finding.check in (id_of(find_missing), id_of(find_added)):
            return self._came_or_went(finding, names, reaching)
        if finding.check == id_of(find_moved):
            return self._moved(finding, names, reaching)
        if finding.check != id_of(find_lighting_changes):
            return finding
        if not names:
            return _with_cause(finding, *self._lit.among(self._of_the_world(), {""}))
        old, new = self._layout.approved_lighting, self._layout.scene.lighting
        was_there = old and names & {self._layout.new_names.get(name, name) for name in old.lamps}
        if not (was_there and new and names & new.lamps.keys()):
            return self._came_or_went(finding, names, reaching)
        candidates = [change for change in reaching if change.kind != "materials"]
        return _with_cause(finding, *self._lit.among(candidates, names))

    def _came_or_went(self, finding: Finding, names: set[str], reaching: list[PropertyChange]) -> Finding:
        own = [change for change in reaching if not change.fields and change.object in names]
        if own:
            is_new = finding.cause == NEW_OR_UNHIDDEN
            return carrying(replace(finding, cause="it was added") if is_new else finding, own)
        candidates = [
            change
            for change in reaching
            if change.kind not in _PAINT
            and (not change.fields or change.is_animation or _starts(change, (*_HIDING, *_EMPTYING)))
        ]
        changes, is_verified = self._shown.among(candidates + self._switches, names)
        # The reason that the scene gives for a hidden object is no guess.
        has_reason = bool(names & self._layout.scene.unseen.keys()) and not self._switches
        if finding.check == id_of(find_added) and (matte := next(filter(None, map(_was_matte, changes)), "")):
            finding = replace(finding, message=f"It was a {matte}, and now shows in renders.", is_grave=True)
        return _with_cause(finding, changes, is_verified and not has_reason)

    def _moved(self, finding: Finding, names: set[str], reaching: list[PropertyChange]) -> Finding:
        pairs = [self._pairs[name] for name in sorted(names) if name in self._pairs]
        family = names.union(*(pair.obj.parents for pair in pairs))
        candidates = [
            change
            for change in reaching
            if change.kind not in _PAINT
            and (
                change.kind != "objects"
                or not change.fields
                or change.is_animation
                or _starts(change, _PLACING)
            )
        ]
        own = [c for c in candidates if c.kind == "objects" and c.object in family and _starts(c, _TRANSFORM)]
        geometry = [c for c in candidates if c.fields == (GEOMETRY,) and names.intersection(c.owners)]
        if any(not (pair.to_approved == SAME_SPACE).all() for pair in pairs):
            # A pose, a shape key or a modifier can carry the whole surface off, as an edit of the mesh can.
            deformers = [c for c in reaching if c.kind not in _PAINT and c not in own and not c.is_bulk]
            if proved := self._bent.proved(deformers, names):
                return blamed_on(finding, proved)
            if geometry:
                return carrying(finding, own + geometry)
        candidates = [change for change in candidates if change not in geometry]
        changes, is_verified = (own, True) if own == candidates else self._placed.among(candidates, names)
        finding, edited = _with_cause(finding, changes, is_verified), {change.object for change in changes}
        if not is_verified or len(edited) != 1 or edited & names or not (leader := edited.pop()):
            return finding
        message = f"'{finding.object}' follows it: {finding.message[0].lower()}{finding.message[1:]}"
        return replace(finding, object=leader, message=message, related=tuple(_names(finding)))

    def _of_the_world(self) -> list[PropertyChange]:
        if swapped := [c for c in self._ledger.changes if c.block == ROOT and c.fields == ("world",)]:
            return swapped
        now = self._ledger.changes[0].sides[1]
        world = now.blocks[ROOT].get("world")
        used = now.used_by(world) if is_pointer(world) else set()
        return [change for change in self._ledger.changes if change.block in used]

    def _showing(self) -> dict[str, object]:
        has_lights = any(
            obj.type == "LIGHT" for name, obj in objects_by_name().items() if name in self._watched
        )
        scene = self._file.read(Detail.LOOKS) if has_lights else self._file.read(only=self._watched)
        return dict.fromkeys(
            (*(obj.name for obj in scene.objects), *(scene.lighting.lamps if scene.lighting else ())), True
        )

    def _places(self) -> dict[str, object]:
        return {obj.name: obj.matrix.round(5).tolist() for obj in self._file.read(only=self._watched).objects}

    def _returns(self) -> dict[str, object]:
        """Whether each surface has come a good part of the way back to its approved place."""

        def gap(obj: RenderedObject) -> float:
            return float(lengths((obj.box - self._pairs[obj.name].approved.box).mean(axis=0)))

        objects = self._file.read(only=self._watched & self._pairs.keys()).objects
        return {obj.name: gap(obj) < 0.75 * gap(self._pairs[obj.name].obj) for obj in objects}

    def _lights(self) -> dict[str, object]:
        materials, scene = MaterialReader(with_content=False), self._file.blender_scene
        scene.view_layers[0].update()
        lights = {
            n: obj for n, obj in objects_by_name().items() if n in self._watched and obj.type == "LIGHT"
        }
        lamps = {name: read_lamp(obj, False, materials) for name, obj in lights.items()}
        return {"": read_sky(scene.world, materials), **lamps}
