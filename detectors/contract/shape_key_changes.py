"""contract.shape_keys: every shape key, by its name and by the shape that it makes."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from ...core.contract.contract_arrays import KeyOffsets
from ...core.contract.contract_evidence import Claim, Contract, ContractPart, data_path
from ...core.contract.counterparts import same_names
from ...core.contract.shipped_objects import PINNED_KEY
from ...core.findings import Difference, Finding, Illustration, Severity, as_vector
from ...core.geometry.arrays import Floats, Ints, lengths, transform
from ...core.lazy_dataclass import dataclass
from ...core.spans import from_zero
from ..baseline.shape import find_shape_changes
from ..export.losses import find_lost_shape_keys
from ..registry import check
from . import contract_wording as words
from .clay_films import heat_at_rest, shown_samples, side_by_side
from .told_elsewhere import any_of, consequences, dropped, found_by

_SAME_KEY = 0.001
"""Of the diagonal."""


@dataclass(frozen=True, eq=False)
class _KeyGap:
    key: str
    share: float
    """Of the diagonal, for the vertex that is farthest from where the reference's key has it."""
    distance: float
    vertices: Ints
    """Today's, the farthest first."""
    offsets: Floats
    """The reference's for those vertices, in today's object space."""


@check("contract.shape_keys", severity=Severity.ERROR)
def find_shape_key_changes(contract: Contract, settings: words.ReachSettings) -> Iterator[Finding]:
    """A shape key is lost, has stopped working, or makes another shape.

    Each key is compared at full strength, whatever its value. A muted one counts as lost, since it is not
    exported. A renamed key is a warning, and so is another place in the list. Between two files,
    export.shape_keys and shape.changed report what they find first.
    """
    if contract.export and contract.export.is_flat:
        return
    for name, old, new in contract.pairs:
        if not old.shape_keys:
            continue
        if new.frozen_by not in ("", old.frozen_by) and not contract.export:
            yield _frozen(contract, name, new.frozen_by)
        names, spelled = todays_keys(contract, name), _namesakes(contract, name)
        if lost := [key for key in old.shape_keys if key not in names]:
            yield _lost(contract, name, lost)
        if renamed := {key: now for key, now in names.items() if key not in spelled}:
            yield _renamed(contract, name, renamed)
        gaps = (_gap(contract, name, key, now, settings.share(contract)) for key, now in spelled.items())
        if changed := sorted(filter(None, gaps), key=lambda gap: -gap.share):
            yield _reshaped(contract, name, changed)
        places = {now: (old.shape_keys[key].index, new.shape_keys[now].index) for key, now in names.items()}
        order = words.reordered("shape key", places, partial(_path, contract, name))
        if order and not (lost or contract.export):
            finding = replace(order, object=contract.shown(name), location=words.origin_of(contract, name))
            yield contract.claim(finding, Claim(_parts(name, *old.shape_keys, *new.shape_keys)))


def todays_keys(contract: Contract, name: str) -> dict[str, str]:
    """Today's name of each of an object's keys that is still there. A renamed one makes the same shape."""
    if name not in contract.key_names:
        old, new = (
            contract.old.objects[name].shape_keys,
            contract.new.objects[contract.partners[name]].shape_keys,
        )
        names = contract.key_names[name] = _namesakes(contract, name)
        for key in [key for key in old if key not in names]:
            free = sorted(
                new.keys() - names.values(), key=lambda now: (new[now].digest != old[key].digest, now)
            )
            if free and contract.vertex_pairing(name, old[key], new[free[0]]).share > 0.5:
                alike = (now for now in free if not _gap(contract, name, key, now, _SAME_KEY))
                names |= {key: now} if (now := next(alike, None)) else {}
    return contract.key_names[name]


def _namesakes(contract: Contract, name: str) -> dict[str, str]:
    old, new = contract.old.objects[name], contract.new.objects[contract.partners[name]]
    return same_names(list(old.shape_keys), list(new.shape_keys), bool(contract.export))


def _gap(contract: Contract, name: str, key: str, now: str, share: float) -> _KeyGap | None:
    before = contract.old.objects[name]
    old, new = before.shape_keys[key], contract.new.objects[contract.partners[name]].shape_keys[now]
    if old.digest == new.digest:
        return None
    pairing = contract.vertex_pairing(name, old, new)
    was = contract.old.read(old.digest, KeyOffsets).offsets.astype(np.float32)
    offsets = contract.new.read(new.digest, KeyOffsets).offsets @ pairing.to_old[:3, :3].T.astype(np.float32)
    tolerance = share * pairing.size
    gaps, partners = pairing.gaps(
        lambda a, b: lengths(was.take(a, axis=0) - offsets.take(b, axis=0)), tolerance
    )
    if not len(far := np.flatnonzero(gaps > tolerance)):
        return None
    far = far[np.argsort(-gaps[far], kind="stable")]
    distance = float(lengths(before.world[:3, :3] @ (was[pairing.old[far[0]]] - offsets[partners[far[0]]])))
    in_todays = was[pairing.old[far]] @ np.linalg.pinv(pairing.to_old)[:3, :3].T
    return _KeyGap(now, float(gaps[far[0]] / pairing.size), distance, partners[far], in_todays)


def _path(contract: Contract, name: str, key: str, *rest: str) -> str:
    return data_path("objects", contract.shown(name), "data.shape_keys", ("key_blocks", key), *rest)


def _parts(name: str, *keys: str) -> tuple[ContractPart, ...]:
    return tuple(ContractPart(name, "shape_keys", key) for key in keys)


def _lost(contract: Contract, name: str, keys: list[str]) -> Finding:
    finding = Finding(
        contract.shown(name),
        f"It lost {words.named('shape key', keys)}.",
        "the exporter left it out"
        if contract.export
        else "it was deleted or muted, or both renamed and edited",
        words.CHECK_OPTIONS if contract.export else words.RESTORE,
        location=words.origin_of(contract, name),
        topic="lost shape keys",
        spans=words.each_of(keys),
        differences=tuple(Difference(_path(contract, name, key), "Shape Key", key, None) for key in keys),
        remedies=contract.remedies("shape keys", "no modifiers"),
    )
    own = contract.names_of(name)
    told = any_of(found_by(own, find_lost_shape_keys), dropped("shape keys", own))
    return contract.claim(finding, Claim(_parts(name, *keys), told))


def _frozen(contract: Contract, name: str, setting: str) -> Finding:
    is_pinned = setting == PINNED_KEY
    label, now, before = ("Shape Key Lock", "on", "off") if is_pinned else ("Relative", "off", "on")
    path = data_path("objects", contract.shown(name), setting if is_pinned else f"data.shape_keys.{setting}")
    finding = Finding(
        contract.shown(name),
        "The values of its shape keys no longer move it.",
        f"{label} was switched {now}",
        f"Switch it {before} in the Shape Keys panel.",
        location=words.origin_of(contract, name),
        topic="frozen shape keys",
        differences=(Difference(path, label, not is_pinned, is_pinned),),
    )
    own = contract.names_of(name)
    explains = any_of(consequences(own), found_by(own, find_shape_changes))
    return contract.claim(finding, Claim((ContractPart(name, "frozen_by"),), explains=explains))


def _renamed(contract: Contract, name: str, keys: dict[str, str]) -> Finding:
    finding = Finding(
        contract.shown(name),
        words.renames("shape key", keys),
        *words.rename_advice(contract),
        location=words.origin_of(contract, name),
        severity=Severity.WARNING,
        topic="renamed shape keys",
        spans=words.each_of(keys),
        differences=tuple(
            Difference(_path(contract, name, b, "name"), "Name", a, b) for a, b in keys.items()
        ),
    )
    return contract.claim(finding, Claim(_parts(name, *keys, *keys.values())))


def _reshaped(contract: Contract, name: str, gaps: list[_KeyGap]) -> Finding:
    worst, today, keys = gaps[0], contract.partners[name], [gap.key for gap in gaps]
    to_world, metres = (
        contract.conversion @ contract.new.objects[today].world,
        contract.units.metres(gaps[0].distance),
    )
    verb, which = ("makes", "it") if len(keys) == 1 else ("make", f"'{worst.key}'")
    finding = Finding(
        contract.shown(name),
        words.sentence(f"{words.named('shape key', keys)} {verb} another shape")
        + f" At full strength, {which} takes a vertex {contract.units.length(worst.distance)} out of place.",
        "it arrived with another shape"
        if contract.export
        else "it was sculpted, or has another mask or basis",
        words.CHECK_OPTIONS if contract.export else words.RESTORE,
        location=as_vector(transform(to_world, contract.new.rest_mesh(today).vertices[worst.vertices[0]])),
        measures={"distance_m": metres, "share_of_size": worst.share},
        topic="shapes of keys",
        spans=words.each_of(keys) | from_zero(distance_m=metres),
    )
    # Two files are posed with each key in turn. A baseline sees only a key that is in use.
    is_posed = contract.poses_keys or not contract.new.keys_in_use(today).isdisjoint(keys)
    told = found_by(contract.names_of(name), find_shape_changes) if is_posed else None
    return contract.claim(
        finding, Claim(_parts(name, *keys), told, illustrate=partial(_pictures, contract, today, worst))
    )


def _pictures(contract: Contract, today: str, gap: _KeyGap) -> Illustration | None:
    obj, mesh = contract.new.objects[today], contract.new.rest_mesh(today)
    if not len(shown_samples(contract, np.zeros(1), 0, len(mesh.triangles))):
        return None
    new = mesh.vertices + contract.new.read(obj.shape_keys[gap.key].digest, KeyOffsets).offsets
    old, to_world = new.copy(), contract.conversion @ obj.world
    old[gap.vertices] = mesh.vertices[gap.vertices] + gap.offsets
    old, new = transform(to_world, old), transform(to_world, new)
    marks, heat = heat_at_rest(transform(to_world, mesh.vertices), lengths(new - old))
    pictures = side_by_side(contract, old[None], new[None], mesh.triangles, [0])
    return replace(pictures, points=marks, heat=heat, heat_label=contract.units.length(gap.distance))
