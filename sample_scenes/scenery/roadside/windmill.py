"""An eight-sided wooden windmill, with its door and sails towards -Y."""

from mathutils import Matrix

from ..materials import Paint
from ..model import Model
from ..shapes import at

WOOD = Paint("Windmill Wood", "#c79259", texture="wood.png")
STONE = Paint("Windmill Stone", "#d9d0bf")
ROOF = Paint("Windmill Roof", "#cc5238", roughness=0.6)
BEAM = Paint("Windmill Beam", "#6e452c")
CANVAS = Paint("Windmill Canvas", "#faf1dc")
DOOR = Paint("Windmill Door", "#277f8c", roughness=0.5)


def add_windmill(place: Matrix) -> None:
    mill = Model("Windmill", uv_tile_m=2.0)
    _add_tower(mill)
    _add_gallery(mill)
    mill.box((0.9, 0.3, 1.3), BEAM, at(0, -1.4, 0.67))
    mill.box((0.68, 0.1, 1.12), DOOR, at(0, -1.53, 0.64))
    for turn, height, reach in ((0, 3.3, 1.05), (90, 3.3, 1.05), (-90, 3.3, 1.05), (90, 0.9, 1.42)):
        wall = at(turn_deg=(0, 0, turn)) @ at(0, -reach, height)
        mill.box((0.52, 0.2, 0.66), CANVAS, wall)
        mill.box((0.36, 0.1, 0.5), DOOR, wall @ at(y=-0.07))

    hub = at(0, -1.6, 5.05, (-8, 0, 0))
    shaft = ((0.14, -1.0), (0.14, -0.16), (0.27, -0.14), (0.27, 0.14), (0.1, 0.28))
    mill.lathe(shaft, lambda band, _: ROOF if band > 1 else BEAM, hub @ at(turn_deg=(90, 0, 0)), sides=10)
    for turn in (35, 125, 215, 305):
        _add_sail(mill, hub @ at(turn_deg=(0, turn, 0)))
    mill.add_to_scene(place)


def _add_tower(mill: Model) -> None:
    profile = (
        (1.66, 0.0, STONE),
        (1.52, 1.5, BEAM),
        (1.95, 1.64, BEAM),
        (1.95, 1.76, BEAM),
        (1.42, 1.76, WOOD),
        (0.98, 4.55, CANVAS),
        (1.26, 4.6, CANVAS),
        (1.28, 4.72, ROOF),
        (1.1, 5.35, ROOF),
        (0.64, 5.95, ROOF),
        (0.08, 6.3, ROOF),
    )
    mill.lathe([(radius, z) for radius, z, _ in profile], lambda band, _: profile[band][2], at(), sides=8)
    mill.ball(0.15, CANVAS, at(z=6.38))


def _add_gallery(mill: Model) -> None:
    for side in range(8):
        mill.box((0.09, 0.09, 0.62), CANVAS, at(turn_deg=(0, 0, 45 * side + 22.5)) @ at(1.85, 0, 2.05))
        facing = at(turn_deg=(0, 0, 45 * side))
        mill.box((0.06, 1.36, 0.07), CANVAS, facing @ at(1.71, 0, 2.27))
        mill.box((0.04, 0.05, 0.5), CANVAS, facing @ at(1.71, 0, 2.0))


def _add_sail(mill: Model, arm: Matrix) -> None:
    mill.box((0.12, 0.14, 2.8), BEAM, arm @ at(z=1.6))
    mill.box((0.74, 0.024, 2.1), CANVAS, arm @ at(0.4, 0.025, 1.82))
    mill.box((0.05, 0.08, 2.24), BEAM, arm @ at(0.78, 0.005, 1.82))
    for rung in range(5):
        mill.box((0.84, 0.05, 0.045), BEAM, arm @ at(0.42, 0.0, 0.77 + 0.525 * rung))
