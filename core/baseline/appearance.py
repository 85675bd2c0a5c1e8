"""An object's look, and the .npz file that stores it."""

import json
from dataclasses import field, replace

import numpy as np

from ..geometry.arrays import Array, Bytes, Floats, diagonal
from ..geometry.surface import Surface, surface_of
from ..io.npz import Arrays, pack, unpack
from ..io.records import from_plain, to_plain
from ..lazy_dataclass import dataclass
from ..scene.rendered_scene import RenderedObject
from ..views.reachability import Access
from ..views.sweep import Sweep
from .facts import Facts, facts_of
from .stored_sweeps import MAX_ERROR, RESIDUALS, StoredSweeps

CYCLES, EEVEE = "cycles", "eevee"


@dataclass(frozen=True, eq=False)
class Appearance:
    facts: Facts
    surface: Surface
    """In object space."""
    sweep: Sweep
    """The turntable."""
    closeups: tuple[Sweep, ...] = ()
    """Views inside its rooms and closer to its detail."""
    engine: str = CYCLES
    access: Access = field(default_factory=Access)
    blender: str = ""
    """The version that rendered it, such as "4.5"."""

    def has_shape_of(self, obj: RenderedObject) -> bool:
        """Whether the same data built it, give or take Blender's rounding from one load to the next."""
        mine, theirs = self.surface, surface_of(obj)
        return (
            replace(self.facts, layers={}) == replace(facts_of(obj), layers={})
            and np.array_equal(mine.triangles, theirs.triangles)
            and mine.vertices.shape == theirs.vertices.shape
            and bool(np.abs(mine.vertices - theirs.vertices).max() <= 1e-6 * diagonal(mine.vertices))
        )


def repeats(first: Sweep, second: Sweep) -> bool:
    """Whether a replay gave the stored images, but for a few pixels on seams."""
    if first.lit.shape != second.lit.shape or abs(first.bend_from(second)) > 0.15:
        return False
    pairs = ((first.lit, second.lit), (first.color, second.color))
    return all(np.count_nonzero(np.abs(a.astype(np.int16) - b) > 1 + MAX_ERROR) <= 12 for a, b in pairs)


def encode(look: Appearance, error: int = MAX_ERROR) -> bytes:
    """The same look always gives the same bytes. `error` is how many levels a colour may be off."""
    has_holes = look.engine != CYCLES or any(material.has_alpha for material in look.facts.materials)
    sweeps = StoredSweeps(look.surface, look.sweep.cameras.to_sweep, not (has_holes or look.surface.omitted))
    notes = {
        "facts": to_plain(look.facts),
        "omitted": look.surface.omitted,
        "engine": look.engine,
        "blender": look.blender,
        "closeups": len(look.closeups),
        "elbow_room": look.access.elbow_room,
        "viewers": look.access.viewers.tolist(),
    }
    arrays = {
        "notes": notes_array(notes),
        "vertices": byte_planes(look.surface.vertices.T.astype("<f4")),
        **face_arrays(look.surface),
        "studio": look.sweep.cameras.to_sweep,
        **sweeps.arrays(look.sweep, "", error),
    }
    for index, closeup in enumerate(look.closeups):
        arrays |= sweeps.arrays(closeup, f"closeup{index}_", error)
    return pack(arrays, {name for name in arrays if name.endswith(RESIDUALS)})


def decode(content: bytes, with_images: bool = True) -> Appearance:
    """Raises ValueError for anything that `encode` did not write. The images take nearly all of the time."""
    return unpack(content, lambda arrays: _look_from(arrays, with_images))


def notes_array(notes: object) -> Bytes:
    return np.frombuffer(json.dumps(notes, sort_keys=True).encode(), np.uint8)


def face_arrays(surface: Surface, prefix: str = "") -> dict[str, Array]:
    return {
        f"{prefix}triangles": byte_planes(np.diff(surface.triangles.T, prepend=0).astype("<i4")),
        f"{prefix}materials": surface.materials.astype("<i4"),
        f"{prefix}creased": surface.creased,
    }


def surface_from(arrays: Arrays, vertices: Floats, omitted: list[str], prefix: str = "") -> Surface:
    triangles = np.cumsum(joined(arrays[f"{prefix}triangles"], "<i4"), axis=1, dtype=np.int32).T
    if triangles.size and not 0 <= triangles.min() <= triangles.max() < len(vertices):
        raise ValueError("its triangles name vertices that it lacks")
    return Surface(
        vertices, triangles, arrays[f"{prefix}materials"], arrays[f"{prefix}creased"], tuple(omitted)
    )


def _look_from(arrays: Arrays, with_images: bool) -> Appearance:
    notes = json.loads(arrays["notes"].tobytes())
    if (engine := notes["engine"]) not in (CYCLES, EEVEE):
        raise ValueError("it names no engine")
    surface = surface_from(arrays, joined(arrays["vertices"], "<f4").T, notes["omitted"])
    sweeps = StoredSweeps(surface, arrays["studio"])
    return Appearance(
        from_plain(Facts, notes["facts"]),
        surface,
        sweeps.sweep(arrays, "", with_images),
        tuple(sweeps.sweep(arrays, f"closeup{index}_", with_images) for index in range(notes["closeups"])),
        engine,
        Access(float(notes["elbow_room"]), np.array(notes["viewers"], float).reshape(-1, 3)),
        str(notes["blender"]),
    )


def byte_planes(values: Array) -> Bytes:
    return np.moveaxis(np.ascontiguousarray(values)[..., None].view(np.uint8), -1, 0)


def joined(planes: Bytes, kind: str) -> Array:
    return np.ascontiguousarray(np.moveaxis(planes, 0, -1)).view(kind)[..., 0]
