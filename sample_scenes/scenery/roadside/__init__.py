"""A stylised roadside: a car passes a windmill, a pond and a palm."""

from ..model import CONTACT_DEPTH_M
from ..sample import Sample
from ..shapes import at
from ..staging import add_camera, add_daylight, use_cycles
from .car import add_car
from .damage import damage
from .ground import KNOLL, add_ground, on_ground
from .palm import add_palm
from .props import add_barrel, add_crate, add_rocks, add_signpost
from .road import add_road, on_road
from .textures import paint_leaf, paint_wood
from .windmill import add_windmill


def build() -> None:
    add_ground()
    add_road()
    add_car(on_road(1.4, -0.95))
    add_windmill(at(KNOLL.x, KNOLL.y, KNOLL.z - CONTACT_DEPTH_M, (0, 0, 14)))
    add_palm(on_ground(6.45, 3.9))
    add_crate(on_ground(-0.9, 1.3, turn_deg=18))
    add_barrel(on_ground(0.4, 1.55))
    add_signpost(on_ground(6.1, -4.1, turn_deg=22))
    add_rocks([on_ground(7.7, 2.6, 20), on_ground(0.45, 6.0, 30), on_ground(0.9, -5.6, 265)])

    use_cycles()
    add_daylight("#a9d3ea", sun_turn_deg=(47, 0, -26))
    add_camera(position=(17.5, -30.0, 18.0), target=(0.0, 0.0, 1.15), lens_mm=56)


SAMPLE = Sample("roadside", {"wood.png": paint_wood, "leaf.png": paint_leaf}, build, damage)
