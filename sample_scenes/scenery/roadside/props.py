"""The small things beside the road. Each has its origin at its foot."""

from collections.abc import Sequence
from itertools import product
from random import Random

from mathutils import Matrix, Vector

from ..materials import Paint
from ..model import Model, add_object
from ..shapes import at, circle, moved

CRATE_PANEL = Paint("Crate Panel", "#b57d45")
CRATE_FRAME = Paint("Crate Frame", "#e0b072")
BARREL_PAINT = Paint("Barrel Paint", "#2b78c2", roughness=0.4)
BARREL_BAND = Paint("Barrel Band", "#f0ead9", roughness=0.4)
POST = Paint("Sign Post", "#80553a")
BOARDS = (Paint("Sign Yellow", "#f7be38"), Paint("Sign Teal", "#2aa0a4"))
LETTERING = Paint("Sign Lettering", "#fff8e8")
ROCK = Paint("Rock", "#9b9aa0")
CONE_ORANGE = Paint("Cone Orange", "#ff701c", roughness=0.5)
CONE_STRIPE = Paint("Cone Stripe", "#faf7f0", roughness=0.5)


def add_crate(place: Matrix) -> None:
    crate = Model("Crate")
    crate.box((0.86, 0.86, 0.86), CRATE_PANEL, at(z=0.48))
    for x, y in product((-0.42, 0.42), repeat=2):
        crate.box((0.13, 0.13, 0.96), CRATE_FRAME, at(x, y, 0.48))
    for turn in (0, 90, 180, 270):
        side = at(turn_deg=(0, 0, turn))
        for height in (0.075, 0.885):
            crate.box((0.74, 0.11, 0.12), CRATE_FRAME, side @ at(0, -0.42, height))
        crate.box((1.04, 0.05, 0.11), CRATE_FRAME, side @ at(0, -0.435, 0.48, (0, 45, 0)))
    crate.add_to_scene(place)


def add_barrel(place: Matrix) -> None:
    profile = [(0.38, 0.0), (0.38, 0.04), (0.355, 0.06)]
    for rib in (0.35, 0.69):
        profile += [(0.355, rib - 0.035), (0.38, rib), (0.355, rib + 0.035)]
    profile += [(0.355, 0.98), (0.38, 1.0), (0.38, 1.04), (0.34, 1.04), (0.33, 1.0)]
    barrel = Model("Barrel")
    barrel.lathe(profile, lambda band, _: BARREL_BAND if band == 5 else BARREL_PAINT, at(), 20, smooth=True)
    barrel.lathe(((0.055, 0.99), (0.055, 1.03)), BARREL_BAND, at(0.18), sides=8)
    barrel.add_to_scene(place)


def add_signpost(place: Matrix) -> None:
    sign = Model("Signpost")
    sign.lathe(((0.1, 0), (0.09, 2.15), (0, 2.26)), POST, at(), sides=4)
    arrow = ((-0.55, -0.18), (0.5, -0.18), (0.76, 0), (0.5, 0.18), (-0.55, 0.18))
    for paint, height, spin in zip(BOARDS, (1.82, 1.34), (5, 184), strict=True):
        board = at(0, -0.08, height, (90, 0, 0)) @ at(turn_deg=(0, 0, spin))
        sign.loft([moved([Vector((x, y, z)) for x, y in arrow], board) for z in (-0.03, 0.03)], paint)
        for x, width in ((-0.17, 0.48), (0.3, 0.26)):
            sign.box((width, 0.03, 0.08), LETTERING, board @ at(x, 0, 0.03) @ at(turn_deg=(90, 0, 0)))
    sign.add_to_scene(place)


def add_rocks(places: Sequence[Matrix]) -> None:
    """Linked duplicates of one mesh."""
    chance = Random(5)
    rock = Model("Rock")
    for size, spot in ((1.0, at()), (0.42, at(0.82, -0.3))):
        rings = []
        for radius, z, turn in ((0.52, 0, 0), (0.62, 0.25, 10), (0.48, 0.56, 22), (0.22, 0.72, 30)):
            ring = moved(circle(radius, z, 6), at(turn_deg=(0, 0, turn)))
            rings.append([spot @ (point * size * chance.uniform(0.88, 1.12)) for point in ring])
        rock.loft(rings, ROCK)
    mesh = rock.add_to_scene(places[0]).data
    for place in places[1:]:
        add_object("Rock", mesh, place)


def add_cone(place: Matrix) -> None:
    cone = Model("Cone")
    cone.box((0.56, 0.56, 0.06), CONE_ORANGE, at(z=0.03))
    profile = [(0.23 - 0.22 * z, z) for z in (0.05, 0.34, 0.56, 0.82)]
    cone.lathe(profile, lambda band, _: CONE_STRIPE if band == 1 else CONE_ORANGE, at(), smooth=True)
    cone.add_to_scene(place)
