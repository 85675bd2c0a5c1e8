"""Grease Pencil as a mesh in plain paint: strokes as tubes, and fills as faces.

Only a graphics driver can draw the real thing. A mesh is compared like any other, on any machine.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from ..geometry.arrays import Bools, Floats, Ints, diagonal, dot, lengths, normalized
from ..io.digest import digest
from ..lazy_dataclass import dataclass
from .material_graph import Link, Material, Node
from .rendered_scene import MATERIAL_ASSIGNMENT, Mesh

_PAPER = np.array([0.32, 0.27, 0.2])
"""What shows through a stroke that is not opaque."""
_LEVELS = 32
_MIN_OPACITY = 0.01
_STACK_HEIGHT = 2e-4
"""Of the diagonal. Later fills lie on top of earlier ones, by less than counts as a change of shape."""


@dataclass(frozen=True, eq=False)
class Drawing:
    positions: Floats
    radii: Floats
    colors: Floats
    """Linear RGBA of each point."""
    offsets: Ints
    """Where each stroke starts, and where the last one ends."""
    is_cyclic: Bools
    fill_colors: Floats
    """Of each stroke."""
    fill_triangles: Ints
    material_names: NDArray[np.str_]
    """Of each stroke."""

    @property
    def strokes(self) -> Ints:
        """Of each point."""
        return np.repeat(np.arange(len(self.offsets) - 1), np.diff(self.offsets))


_Faces = tuple[Floats, Ints, Floats, NDArray[np.str_]]
"""Vertices and triangles, with the colour and the material's name of each triangle."""


def drawn_mesh(drawings: Sequence[Drawing]) -> tuple[Mesh, tuple[Material, ...]] | None:
    """With a material for each colour. None if nothing shows."""
    if not drawings:
        return None
    points = np.concatenate([drawing.positions for drawing in drawings])
    normal, height = _facing(points), _STACK_HEIGHT * diagonal(points) / len(drawings)
    pieces: list[_Faces] = []
    for level, drawing in enumerate(drawings):
        lifts = height * (level + drawing.strokes / len(drawing.is_cyclic))
        pieces += [_fills(drawing, normal, lifts), _tubes(drawing, normal)]
    starts = np.cumsum([0, *(len(piece[0]) for piece in pieces)])
    triangles = np.concatenate([piece[1] + start for piece, start in zip(pieces, starts, strict=False)])
    colors, names = np.concatenate([p[2] for p in pieces]), np.concatenate([p[3] for p in pieces])
    if not (shown := colors[:, 3] > _MIN_OPACITY).any():
        return None
    used, corners = np.unique(triangles[shown], return_inverse=True)
    materials, slots = _paints(colors[shown], names[shown])
    mesh = Mesh(
        np.concatenate([piece[0] for piece in pieces])[used].astype(np.float32),
        corners.ravel().astype(np.int32),
        np.arange(0, corners.size, 3, dtype=np.int32),
        slots,
        None,
        {MATERIAL_ASSIGNMENT: digest(slots)},
    )
    return mesh, materials


def _facing(points: Floats) -> Floats:
    """The normal of the plane that fits best: to the front, the top or the right."""
    centred = points - points.mean(axis=0)
    normal = np.linalg.eigh(centred.T @ centred)[1][:, 0]
    return np.asarray(normal if normal @ (0.31, -0.8, 0.52) > 0 else -normal)


def _fills(drawing: Drawing, normal: Floats, lifts: Floats) -> _Faces:
    triangles, positions = drawing.fill_triangles, drawing.positions
    first, second, third = positions[triangles].transpose(1, 0, 2)
    is_turned = np.cross(second - first, third - first) @ normal < 0
    strokes = drawing.strokes[triangles[:, 0]]
    return (
        positions + lifts[:, None] * normal,
        np.where(is_turned[:, None], triangles[:, ::-1], triangles),
        drawing.fill_colors[strokes],
        drawing.material_names[strokes],
    )


def _tubes(drawing: Drawing, normal: Floats) -> _Faces:
    """A ring of four vertices around each point, which is the same whichever way the stroke runs."""
    positions, strokes, own = drawing.positions, drawing.strokes, np.arange(len(drawing.positions))
    first, last, is_cyclic = (
        drawing.offsets[strokes],
        drawing.offsets[strokes + 1] - 1,
        drawing.is_cyclic[strokes],
    )
    after = np.where(own < last, own + 1, np.where(is_cyclic, first, own))
    before = np.where(own > first, own - 1, np.where(is_cyclic, last, own))
    tangents = positions[after] - positions[before]
    spare = np.cross(normal, np.eye(3)[np.abs(normal).argmin()])
    sides = np.cross(tangents, normal)
    sides = normalized(np.where((lengths(sides) > 1e-6 * lengths(tangents))[:, None], sides, spare))
    tangents = normalized(np.where((dot(tangents, tangents) > 0)[:, None], tangents, np.cross(normal, sides)))
    ups, radii = np.cross(sides, tangents), drawing.radii[:, None, None]
    # The fifth and sixth vertex are the tips of round ends, which also make a dot of a single point.
    rings = positions[:, None] + radii * np.stack([sides, -ups, -sides, ups, -tangents, tangents], axis=1)
    corner, turned = np.arange(4), np.roll(np.arange(4), -1)
    links, heads, tails = own[after != own], own[before == own], own[after == own]
    here, there = 6 * links[:, None], 6 * after[links, None]
    faces = (
        (links, (here + corner, here + turned, there + turned)),
        (links, (here + corner, there + turned, there + corner)),
        (
            heads,
            (6 * heads[:, None] + turned, 6 * heads[:, None] + corner, 6 * heads[:, None] + 4 + 0 * corner),
        ),
        (
            tails,
            (6 * tails[:, None] + corner, 6 * tails[:, None] + turned, 6 * tails[:, None] + 5 + 0 * corner),
        ),
    )
    owners = np.concatenate([points.repeat(4) for points, _ in faces])
    triangles = np.concatenate([np.stack(corners, axis=-1).reshape(-1, 3) for _, corners in faces])
    return rings.reshape(-1, 3), triangles, drawing.colors[owners], drawing.material_names[strokes[owners]]


def _paints(colors: Floats, names: NDArray[np.str_]) -> tuple[tuple[Material, ...], Ints]:
    """Few enough to be materials, and nearer to each colour than counts as a change."""
    flat = _PAPER + (colors[:, :3] - _PAPER) * colors[:, 3:]
    levels = np.round(np.sqrt(flat) * _LEVELS).astype(np.int64)
    _, first, slots = np.unique(levels @ (1, 2**8, 2**16), return_index=True, return_inverse=True)
    output = Node("ShaderNodeOutputMaterial", "Material Output", "", {}, {"Surface": Link(1, "BSDF")})

    def paint(index: int) -> Material:
        inputs = {"Color": (*((levels[index] / _LEVELS) ** 2).tolist(), 1.0)}
        return Material(str(names[index]), (output, Node("ShaderNodeBsdfDiffuse", "Color", "", {}, inputs)))

    return tuple(map(paint, first)), slots.astype(np.int32)
