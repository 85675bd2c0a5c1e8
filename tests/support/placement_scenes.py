"""Floors and crates, for the checks on where things stand."""

from geometry_bench import BLUE, RED, found
from workshop import add


def blamed(check_id):
    return sorted((finding.object, *finding.related) for finding in found(check_id))


def floor():
    return add("plane", "Floor", RED, size=20)


def crate(name="Crate", x=0.0, y=0.0, lift=0.0, size=1.0):
    return add("cube", name, BLUE, size=size, location=(x, y, size / 2 + lift))


def crate_on_the_floor():
    floor()
    crate()


def stacked_crates():
    crate()
    crate("Upper", lift=1)


def lifted_decal():
    floor()
    add("plane", "Decal", BLUE, location=(0, 0, 0.001))
