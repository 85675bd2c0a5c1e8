"""Which faces of a mesh point the other way from their neighbours, or into their own solid."""

from collections.abc import Iterator

import numpy as np

from ...core.geometry.arrays import Bools, Floats, Ints, bounds, dot, lengths
from ...core.geometry.topology import Topology, components, grouped, numbered, sums_by
from ...core.lazy_dataclass import dataclass

# A box without a bottom is 0.2 open, and a bowl 0.5.
MAX_OPEN = 0.25
MAX_SHELLS = 1000


@dataclass(frozen=True, eq=False)
class Suspect:
    """A shell with faces that may point the wrong way."""

    odd: Ints
    """The faces that point into a solid, or against the greater part of a sheet."""
    rest: Ints
    odd_share: float
    """Of the shell's area."""
    is_solid: bool
    has_openings: bool
    is_panelled: bool = False
    """Whether it is really several sheets, such as the panels of a car, that only together make a solid."""


def suspects_in(topology: Topology) -> list[Suspect]:
    suspects = list(_shells(topology))
    if (topology.twins >= 0).all():
        return suspects
    rims = topology.shells[topology.corner_faces[topology.twins < 0]]
    is_sheet = np.bincount(rims, minlength=len(topology.shell_areas)) > 0
    is_sheet[topology.shells[[shell.odd[0] for shell in suspects]]] = False
    faces = np.flatnonzero(is_sheet[topology.shells])
    if topology.areas[faces].sum() > topology.areas.sum() / 2 and _wrap_inwards(topology, faces):
        suspects.append(Suspect(faces, faces[:0], 1.0, is_solid=True, has_openings=True, is_panelled=True))
    return suspects


def _wrap_inwards(topology: Topology, faces: Ints) -> bool:
    """Whether these faces surround a good part of their box, and nearly all look at its middle."""
    centres, vectors = topology.centres[faces], topology.area_vectors[faces]
    box = bounds(centres)
    cones = dot(vectors, centres - box.mean(axis=0)) / 3
    is_closed = lengths(vectors.sum(axis=0)) < MAX_OPEN * topology.areas[faces].sum()
    return bool(is_closed and -cones.sum() > max(0.2 * np.ptp(box, axis=0).prod(), 0.6 * np.abs(cones).sum()))


def _shells(topology: Topology) -> Iterator[Suspect]:
    """The largest first."""
    shells, areas = topology.shells, topology.shell_areas
    is_turned = _turned(topology)
    signs = np.where(is_turned, -1.0, 1.0)
    volumes = topology.volumes(signs)
    is_mixed = np.bincount(shells, is_turned) > 0
    # A card with a face on each side holds nothing but rounding errors.
    has_depth = np.abs(volumes) > 1e-5 * areas**1.5
    is_suspect = is_mixed | (has_depth & (volumes < 0))
    if not is_suspect.any():
        return
    openings = _openings(topology, is_suspect, signs)
    is_solid = has_depth & (openings <= MAX_OPEN * areas)
    turned_areas = np.bincount(shells, topology.areas * is_turned)
    is_reversed = np.where(is_solid, volumes < 0, turned_areas > areas / 2)
    is_odd = is_turned != is_reversed[shells]
    odd_areas = np.bincount(shells, topology.areas * is_odd)
    chosen = np.flatnonzero(is_suspect & (odd_areas > 0))
    chosen = chosen[np.argsort(-odd_areas[chosen], kind="stable")][:MAX_SHELLS]
    faces = np.flatnonzero(np.isin(shells, chosen))
    members = grouped(shells[faces])
    for shell in chosen:
        own = faces[members[shell]]
        share, has_openings = odd_areas[shell] / areas[shell], openings[shell] > 1e-3 * areas[shell]
        yield Suspect(own[is_odd[own]], own[~is_odd[own]], share, bool(is_solid[shell]), bool(has_openings))


def _turned(topology: Topology) -> Bools:
    """The faces to turn over so that each shell agrees with itself. A Möbius strip is left as it is."""
    if not topology.disagrees.any():
        return np.zeros(len(topology.areas), bool)
    patches = topology.regions((topology.twins >= 0) & ~topology.disagrees)
    corners = np.flatnonzero(topology.disagrees)
    here, there = (2 * patches[topology.corner_faces[c]] for c in (corners, topology.twins[corners]))
    # Each patch has a node for either side, and a disagreement joins one's front to the other's back.
    sides = components(2 * (int(patches.max()) + 1), here, there + 1)
    return (sides[::2] > sides[1::2])[patches]


def _openings(topology: Topology, is_wanted: Bools, signs: Floats) -> Floats:
    """For each wanted shell, the area of the lids that would close it. Cracks need none."""
    corners = np.flatnonzero(topology.twins < 0)
    corners = corners[is_wanted[topology.shells[topology.corner_faces[corners]]]]
    if not len(corners):
        return np.zeros(len(is_wanted))
    faces, starts, ends = topology.corner_faces[corners], topology.starts[corners], topology.ends[corners]
    shells = topology.shells[faces].astype(np.int64)
    nodes = numbered(np.concatenate([shells << 32 | starts, shells << 32 | ends])).reshape(2, -1)
    rims = components(int(nodes.max()) + 1, *nodes)[nodes[0]]
    first, second = (topology.positions[vertices].astype(np.float64) for vertices in (starts, ends))
    lids = lengths(sums_by(rims, np.cross(first, second) * signs[faces, None])) / 2
    rim_shells = np.zeros(len(lids), np.intp)
    rim_shells[rims] = shells
    return np.bincount(rim_shells, lids, len(is_wanted)).astype(np.float64)
