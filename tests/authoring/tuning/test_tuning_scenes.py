"""Studies of a scene's properties: their paths, the screening of candidates, previews, and `tune apply`."""

import json
import struct
import time
from pathlib import Path

import bpy
import pytest
from crowd_server import Server, new_study, small_cycles, tune
from workshop import add, culled, named, open_file, plug, save, shader

from sceneproof.authoring.swimmer import swimmer_rig
from sceneproof.authoring.tuning.blender import study_rows
from sceneproof.authoring.tuning.blender.candidate_glb import preview_of
from sceneproof.authoring.tuning.blender.tunables import resolve, resolve_button
from sceneproof.authoring.tuning.crowd import Crowd
from sceneproof.authoring.tuning.study import StudyFolder
from sceneproof.capture.compat import node_modifier_inputs
from sceneproof.core.errors import SceneProofError

pytestmark = pytest.mark.usefixtures("empty_file")
COLOR = 'materials["Prop paint"].node_tree.nodes["Principled BSDF"].inputs[0].default_value'


def contents(glb):
    return json.loads(glb[20 : 20 + struct.unpack_from("<I", glb, 12)[0]])


def add_lift(obj):
    """A Geometry Nodes modifier that lifts the mesh by its input. Returns that input's path."""
    tree = bpy.data.node_groups.new("Lift", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    key = tree.interface.new_socket("Height", socket_type="NodeSocketFloat").identifier
    source, move = tree.nodes.new("NodeGroupInput"), tree.nodes.new("GeometryNodeTransform")
    tree.links.new(source.outputs[0], move.inputs[0])
    tree.links.new(source.outputs[1], plug(move, "Translation", "ShaderNodeCombineXYZ").inputs["Z"])
    tree.links.new(move.outputs[0], tree.nodes.new("NodeGroupOutput").inputs[0])
    (modifier := obj.modifiers.new("Lift", "NODES")).node_group = tree
    step = f".properties.inputs.{key}.value" if hasattr(modifier, "properties") else f'["{key}"]'
    return f'objects["{obj.name}"].modifiers["Lift"]{step}'


@pytest.mark.capture
def test_each_kind_of_property_is_named_and_set():
    prop = add("cube")
    lift = add_lift(prop)
    prop.modifiers.new('A "row".[1]', "ARRAY")
    prop["depth"] = [1.0, 2.0]
    lamp = bpy.data.lights.new("Lamp", "POINT")
    for path, name, read in (
        (lift, "Prop: Height", lambda: node_modifier_inputs(prop.modifiers["Lift"])["Height"]),
        (
            r'objects["Prop"].modifiers["A \"row\".[1]"].count',
            'Prop: A "row".[1] Count',
            lambda: prop.modifiers[1].count,
        ),
        (f"bpy.data.{COLOR}[1]", "Prop paint: Base Color G", lambda: shader(prop).inputs[0].default_value[1]),
        ("lights['Lamp'].energy", "Lamp: Power", lambda: lamp.energy),
        ('objects["Prop"]["depth"][1]', "Prop: Depth Y", lambda: prop["depth"][1]),
    ):
        tunable = resolve(path)
        parameter = tunable.fitted(tunable.as_parameter())
        assert parameter.name == name and parameter.min <= parameter.value <= parameter.max < 1e4
        resolve(parameter.path).set(3.0)
        assert read() == 3
    assert prop.evaluated_get(bpy.context.evaluated_depsgraph_get()).data.vertices[0].co.z == 2
    clicked = resolve_button(shader(prop).inputs[0], "default_value", -1)
    assert [channel.full_path for channel in clicked.channels()] == [f"{COLOR}[{n}]" for n in range(3)]
    modifier, key = prop.modifiers["Lift"], "Socket_2"
    shown = (
        (getattr(modifier.properties.inputs, key), "value")
        if hasattr(modifier, "properties")
        else (modifier, key)
    )
    assert resolve_button(*shown, -1).full_path == lift
    assert resolve_button(prop, "location", 2).full_path == 'objects["Prop"].location[2]'


@pytest.mark.capture
@pytest.mark.parametrize(
    ("path", "cause"),
    [
        ("__import__('os').getcwd()", "not a data path"),
        ('objects["Prop"].location[1+1]', "no property"),
        ('objects["Prop"].location.length', "no property"),
        ('objects["Prop"].__class__', "no property"),
        ('objects["Prop"].select_set(False).location', "no property"),
        ('objects["Prop"].location[7]', "no property"),
        ('objects["Gone"].location', "no 'Gone' among the file's objects"),
        *(
            (f'objects["Prop"].{name}', "not a number")
            for name in ("name", "hide_render", "modifiers", "data")
        ),
        ('objects["Prop"].users', "read-only"),
        ('objects["Prop"].scale[0]', "animated or driven"),
        (COLOR.replace("[0]", '["Metallic"]'), "animated or driven"),
        (f"{COLOR}[0]", "link plugged in"),
    ],
)
def test_what_cannot_be_tuned_says_why(path, cause):
    prop = add("cube")
    prop.keyframe_insert("scale")
    shader(prop).inputs["Metallic"].keyframe_insert("default_value")
    plug(shader(prop), "Base Color", "ShaderNodeTexNoise")
    with pytest.raises(SceneProofError, match=cause):
        resolve(path).check_free()
    assert prop.select_get()


@pytest.mark.capture
def test_a_preview_plays_a_modifiers_motion_and_leaves_the_scene_alone(tmp_path):
    add("grid", "Sea").modifiers.new("Wave", "WAVE")
    scene = bpy.context.scene
    scene.collection.objects.link(bpy.data.objects.new("Soft box", bpy.data.lights.new("Soft box", "AREA")))
    scene.frame_end, scene.frame_current = 12, 5
    played = contents(preview_of(scene, tmp_path))
    (mesh,) = played["meshes"]
    assert len(mesh["weights"]) == 12
    assert "weights" in [channel["target"]["path"] for channel in played["animations"][0]["channels"]]
    assert played["extras"]["lights"][0]["object"] in [node["name"] for node in played["nodes"]]
    assert (len(bpy.data.objects), len(bpy.data.actions), scene.frame_current) == (2, 0, 5)
    assert not named("Sea").hide_render


@pytest.mark.capture
def test_a_preview_of_an_animated_scene_shows_what_geometry_nodes_scatter(tmp_path):
    open_file(Path(__file__).parents[2] / "stored" / "0.1.0" / "courtyard.blend")
    named("Crate").keyframe_insert("location", frame=1)
    bpy.context.scene.frame_start, bpy.context.scene.frame_end = 5, 8
    played = contents(preview_of(bpy.context.scene, tmp_path))
    scatter = next(node for node in played["nodes"] if node["name"] == "Pebbles")
    assert sum("mesh" in played["nodes"][child] for child in scatter["children"]) > 1


def test_a_scene_study_never_serves_a_spike_and_applies_to_a_copy(tmp_path, capsys):
    ball = add("uv_sphere", segments=24, ring_count=12)
    ball.vertex_groups.new(name="Tip").add([100], 1, "REPLACE")
    horn = ball.modifiers.new("Horn", "DISPLACE")
    horn.vertex_group, horn.mid_level, horn.strength = "Tip", 0, 0
    # A fault that the scene has by itself must not rule out every candidate.
    culled(add("cube", "Old crate", location=(5, 0, 0))).data.polygons[0].flip()
    detach, color = study_rows.attach(), resolve(f"{COLOR}[2]")
    study_rows.add_row(bpy.context.scene, color, color.as_parameter())
    small_cycles()
    original = save(tmp_path / "ball.blend")
    detach()
    before = original.read_bytes()
    ranges = ('objects["Prop"].modifiers["Horn"].strength=0:6:6', 'objects["Prop"].location[2]=0:1')
    study = new_study(tmp_path / "study", "--scene", original, *(f"--parameter={text}" for text in ranges))
    said = capsys.readouterr().out
    assert "[mesh.spike]" in said and "renders" not in said

    with Server(study) as server:
        seen, deadline = set(), time.monotonic() + 240
        while len(seen) < 14 and time.monotonic() < deadline:
            candidate = server.candidate()
            if candidate["id"] in seen:
                time.sleep(0.2)
                continue
            seen.add(candidate["id"])
            blue = candidate["values"]["Prop paint: Base Color B"]
            assert candidate["values"]["Prop: Horn Strength"] == 0
            materials = contents(server.ask(f"/api/previews/{candidate['id']}")[1])["materials"]
            paint = next(material for material in materials if material["name"] == "Prop paint")
            assert paint["pbrMetallicRoughness"]["baseColorFactor"][2] == pytest.approx(blue, abs=1e-5)
            assert server.rate(candidate["id"], round(5 * blue))[0] == 200
        assert len(seen) == 14
        folder = StudyFolder(study)
        with Crowd(folder.read(), folder.database) as crowd:
            broken = next(candidate for candidate, fault in crowd.database.faults.items() if fault)
        assert server.ask(f"/api/previews/{broken}")[0] == server.rate(broken, 5)[0] == 404

    assert tune("apply", study, "--output", original) == 2
    assert tune("apply", study) == 0
    open_file(study / "best.blend")
    assert shader(named()).inputs[0].default_value[2] > 0.7 and named().modifiers["Horn"].strength == 0
    assert original.read_bytes() == before
    folder.scene_copy.unlink()
    original.unlink()
    assert tune("apply", study) == 2 and "copy of the scene" in capsys.readouterr().err


def test_applying_a_swimmer_study_makes_a_scene_with_that_swimmer(tmp_path):
    folder = StudyFolder(
        new_study(tmp_path / "study", "--swimmer", "--optimiser=genetic", "--lock=change_time=2")
    )
    with Crowd(folder.read(), folder.database) as crowd:
        liked = crowd.serve("vr")
        crowd.rate("vr", liked, 5)
        values = crowd.values(liked)
    assert tune("apply", folder.path, "--output", tmp_path / "out" / "pod.blend") == 0
    open_file(tmp_path / "out" / "pod.blend")
    rig = named("Swimmer")
    assert {name: rig[name] for name in values} == values and rig["change_time"] == 2
    assert swimmer_rig.is_live(rig) and not swimmer_rig.is_behind(rig, bpy.context.scene)
