"""Props that are sunk into each other, and their look-alikes."""

import bpy
import numpy as np
import pytest
from geometry_bench import found
from placement_scenes import blamed, crate, crate_on_the_floor, floor, stacked_crates
from workshop import add

pytestmark = pytest.mark.usefixtures("empty_file")


@pytest.mark.parametrize("size", [0.001, 1, 1000])
def test_two_crates_sunk_into_each_other(size):
    crate(size=size)
    crate("Other", x=0.6 * size, y=0.1 * size, size=size)
    (finding,) = found("scene.clipping")
    assert {finding.object, *finding.related} == {"Crate", "Other"}
    assert finding.measures["share"] == pytest.approx(0.36, abs=0.03)
    assert finding.measures["depth_m"] == pytest.approx(0.4 * size, rel=0.05)


def test_props_that_stand_on_the_floor_clip_into_a_wall():
    floor()
    add("cube", "Wall", location=(0, 0, 1.5), scale=(5, 0.15, 1.5))
    crate(x=2, y=0.3)
    add("uv_sphere", "Ball", radius=0.5, location=(-2, 0.4, 0.5))
    assert blamed("scene.clipping") == [("Ball", "Wall"), ("Crate", "Wall")]


def test_a_parent_of_the_whole_level_does_not_excuse_its_props():
    bpy.ops.object.empty_add()
    root = bpy.context.object
    for obj in (floor(), crate(), crate("Other", x=0.5)):
        obj.parent = root
    assert blamed("scene.clipping") == [("Other", "Crate")]


def parented():
    crate("Other", x=0.5).parent = crate()


def rooted_tree():
    add("cube", "Ground", location=(0, 0, -1), scale=(10, 10, 1))
    add("cylinder", "Trunk", radius=0.2, depth=4, location=(3, 0, 1))
    add("ico_sphere", "Crown", location=(3, 0, 3))


def wheels_in_their_arches():
    floor()
    add("cube", "Body", location=(0, 0, 0.8), scale=(2, 0.9, 0.5))
    for x, y in np.ndindex(2, 2):
        place = {"location": (2.4 * x - 1.2, 1.6 * y - 0.8, 0.4), "rotation": (np.pi / 2, 0, 0)}
        add("cylinder", "Wheel", radius=0.4, depth=0.3, **place)


def knob():
    crate()
    add("uv_sphere", "Knob", radius=0.05, location=(0.5, 0, 0.5))


def ball_in_a_ring():
    add("torus")
    add("uv_sphere", "Ball", radius=0.6, location=(0.1, 0, 0))


def wholly_inside():
    crate(size=2)
    crate("Contents", x=0.3, lift=0.5)


def rockery():
    floor()
    for index in range(6):
        add("ico_sphere", "Rock", location=(index, 0, 1))


def grazing():
    crate()
    crate("Other", x=0.97)


@pytest.mark.parametrize(
    "build",
    [
        crate_on_the_floor, stacked_crates, parented, rooted_tree, wheels_in_their_arches, knob,
        ball_in_a_ring, wholly_inside, rockery, grazing,
    ],
)  # fmt: skip
def test_these_do_not_clip(build):
    build()
    assert not found("scene.clipping")


def test_road_bedded_into_the_ground_is_no_clipping():
    add("cube", "Ground", location=(0, 0, -1), scale=(10, 6, 1))
    add("cube", "Road", location=(0, -2, 0.025), scale=(9.9, 2, 0.03))
    assert not found("scene.clipping")
