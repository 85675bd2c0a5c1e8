"""What a modifier paints at later frames, on an object that no camera sees."""

import bpy
import pytest
from animation_workshop import IN_TIME, edited, key
from workshop import add, add_texture, named, new_material, plug, raised, run_here, validate

from sceneproof.pipeline.verb_jobs import AcceptJob

pytestmark = pytest.mark.usefixtures("empty_file")
CHANGED = [("color.changed", "Prop")]


def scrolling(folder):
    add_texture(belt := add("plane"), folder / "belt.png")
    key(belt.modifiers.new("Scroll", "UV_WARP"), "offset", {1: 0, 20: 0.25}, 0)


def test_a_texture_that_scrolls_otherwise_is_found_and_accepted(tmp_path):
    scrolling(tmp_path)
    path = edited(tmp_path, lambda: key(named().modifiers["Scroll"], "offset", {20: 0.5}, 0), IN_TIME)
    report = validate(path, only=IN_TIME)
    assert raised(report) == CHANGED and report.findings[0].frame == 20
    assert not run_here(AcceptJob, path, shown=report.findings, only=IN_TIME).error
    assert raised(validate(path, only=IN_TIME)) == []


def test_a_texture_that_is_shifted_by_whole_tiles_is_no_change(tmp_path):
    scrolling(tmp_path)
    path = edited(tmp_path, lambda: setattr(named().modifiers["Scroll"], "offset", (0, 1)), IN_TIME)
    assert raised(validate(path, only=IN_TIME)) == []


def test_a_material_that_nodes_put_on_later_is_judged(tmp_path):
    tree = bpy.data.node_groups.new("Heat", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    plug(dress := plug(tree.nodes.new("NodeGroupOutput"), 0, "GeometryNodeSetMaterial"), 0, "NodeGroupInput")
    dress.inputs["Material"].default_value = new_material("Hot")
    key(dress.inputs["Selection"], "default_value", {1: False, 10: True})
    add("cube").modifiers.new("Heat", "NODES").node_group = tree

    def repaint():
        bpy.data.materials["Hot"].node_tree.nodes["Principled BSDF"].inputs[0].default_value = (0, 0, 1, 1)

    report = validate(edited(tmp_path, repaint, IN_TIME), only=IN_TIME)
    assert raised(report) == CHANGED and "Base Color of 'Hot'" in report.findings[0].cause
