"""Outside files that are lost or tied to one machine, and `deps`."""

import ctypes
import shutil
import wave
from pathlib import Path

import bpy
import cv2
import numpy as np
import pytest
from small_shot import strips
from workshop import (
    add,
    add_camera,
    blotches,
    named,
    new_file,
    open_file,
    plug,
    raised,
    read_json,
    save,
    sceneproof,
    shader,
    validate,
)

from sceneproof.capture import compat

pytestmark = [pytest.mark.usefixtures("empty_file"), pytest.mark.capture]
ONLY = ("file", "texture.missing")


@pytest.fixture
def path(tmp_path):
    bpy.context.scene.frame_end = 4
    return save(tmp_path / "shot.blend")


def findings(path, **options):
    return validate(save(path), only=ONLY, **options).findings


def link(name, data):
    bpy.context.collection.objects.link(obj := bpy.data.objects.new(name, data))
    return obj


def font(file):
    shutil.copy(next(Path(bpy.utils.system_resource("DATAFILES")).rglob("Inter.woff2")), file)
    link("User", bpy.data.curves.new("Text", "FONT")).data.font = bpy.data.fonts.load(str(file))


def volume(file):
    file.touch()
    link("User", bpy.data.volumes.new("Smoke")).data.filepath = str(file)


def mesh_cache(file):
    file.touch()
    add("cube", "User").modifiers.new("Cache", "MESH_CACHE").filepath = str(file)


def alembic(file):
    cube = add("cube", "User")
    bpy.ops.wm.alembic_export(filepath=str(file), as_background_job=False)
    bpy.ops.cachefile.open(filepath=str(file), relative_path=False)
    cube.modifiers.new("Cache", "MESH_SEQUENCE_CACHE").cache_file = bpy.data.cache_files[0]


def ies(file):
    file.touch()
    tree = compat.enable_nodes(link("User", bpy.data.lights.new("Lamp", "POINT")).data)
    node = plug(tree.nodes["Emission"], "Strength", "ShaderNodeTexIES")
    node.mode, node.filepath = "EXTERNAL", str(file)


def sound(file):
    with wave.open(str(file), "wb") as stream:
        stream.setparams((1, 2, 8000, 0, "NONE", ""))
        stream.writeframes(bytes(8000))
    link("User", bpy.data.speakers.new("Speaker")).data.sound = bpy.data.sounds.load(str(file))


def image_strip(file):
    cv2.imwrite(str(file), blotches())
    strips().new_image("Plate", str(file), 1, 1)


USES = {
    "brand.woff2": font, "plume.vdb": volume, "walk.mdd": mesh_cache, "crowd.abc": alembic, "spot.ies": ies,
    "voice.wav": sound, "plate.png": image_strip,
}  # fmt: skip


@pytest.mark.parametrize("name", USES)
def test_each_kind_of_file_is_missed_only_when_it_is_gone(path, name):
    USES[name](file := path.with_name(name))
    assert findings(path) == ()
    # Windows keeps a file that Blender has open.
    new_file()
    file.unlink()
    (found,) = validate(path, only=ONLY).findings
    assert (found.check, found.severity) == ("file.missing", "error")
    assert name in found.message
    assert found.object == (None if name == "plate.png" else "User")


def test_a_font_from_another_blenders_folder_is_found_in_this_one(path):
    font(path.with_name("brand.woff2"))
    bpy.data.objects["User"].data.font.filepath = "/opt/blender-4.1/4.1/datafiles/fonts/Inter.woff2"
    (found,) = findings(path)
    assert "comes with Blender" in found.cause and bpy.utils.system_resource("DATAFILES") in found.fix


def test_what_no_render_reads_is_not_missing(path):
    volume(path.with_name("hidden.vdb"))
    bpy.data.objects["User"].hide_render = True
    muted = add("cube").modifiers.new("Cache", "MESH_CACHE")
    muted.filepath, muted.show_render = "//gone.mdd", False
    image = bpy.data.images.new("Reference", 4, 4)
    image.source, image.filepath = "FILE", "//gone.png"
    add_camera((0, -5, 0)).data.background_images.new().image = image
    shader(add("cube", "Other")).id_data.nodes.new("ShaderNodeTexImage").image = image
    path.with_name("hidden.vdb").unlink()
    assert findings(path) == ()


def test_the_frames_of_a_sequence_that_the_range_shows(path):
    for number in (1, 2, 4):
        cv2.imwrite(str(path.with_name(f"fire_{number:03}.png")), blotches())
    node = plug(shader(add("plane")), "Base Color", "ShaderNodeTexImage")
    node.image = bpy.data.images.load(str(path.with_name("fire_001.png")))
    node.image.source, node.image_user.frame_duration = "SEQUENCE", 9
    (found,) = findings(path)
    assert (found.object, found.cause) == ("Prop", "there is no fire_003.png")
    bpy.context.scene.frame_end = 2
    assert findings(path) == ()


def test_a_baked_cloth_needs_every_frame(path):
    cache = add("grid").modifiers.new("Cloth", "CLOTH").point_cache
    cache.frame_end, cache.use_disk_cache = 4, True
    bpy.ops.ptcache.bake_all()
    assert findings(path) == ()
    next(path.parent.rglob("*_000003_*.bphys")).unlink()
    assert "lacks 1 of 4 frames" in validate(path, only=ONLY).findings[0].message


@pytest.mark.parametrize("target", ["DISK", "PACKED"])
def test_a_bake_of_geometry_nodes(path, target):
    tree = bpy.data.node_groups.new("Simulation", "GeometryNodeTree")
    for side in ("INPUT", "OUTPUT"):
        tree.interface.new_socket("Geometry", in_out=side, socket_type="NodeSocketGeometry")
    end = plug(tree.nodes.new("NodeGroupOutput"), 0, "GeometryNodeSimulationOutput")
    (start := tree.nodes.new("GeometryNodeSimulationInput")).pair_with_output(end)
    tree.links.new(start.outputs["Geometry"], end.inputs["Geometry"])
    plug(start, "Geometry", "NodeGroupInput")
    modifier = (obj := add("cube")).modifiers.new("Nodes", "NODES")
    modifier.node_group, modifier.bake_target = tree, target
    checks = ("file.missing", "render.unbaked")
    assert raised(validate(save(path), only=checks)) == [("render.unbaked", "Prop")]
    modifier = (obj := bpy.data.objects["Prop"]).modifiers[0]
    bake = {"session_uid": obj.session_uid, "modifier_name": "Nodes", "bake_id": modifier.bakes[0].bake_id}
    bpy.ops.object.geometry_node_bake_single(**bake)
    assert raised(validate(save(path), only=checks)) == []
    for frame in path.parent.rglob("00004_00000.json"):
        frame.unlink()
        assert validate(path, only=checks).findings[0].cause == "there is no 00004_00000.json"
    shutil.rmtree(path.with_name("blendcache_shot"), ignore_errors=True)
    assert raised(validate(path, only=checks)) == [("file.missing", "Prop")] * (target == "DISK")


def test_other_letter_case_and_absolute_paths(path):
    volume(path.with_name("Plume.vdb"))
    assert raised(validate(save(path), only=("file.absolute_path",))) == [("file.absolute_path", "User")]
    bpy.data.volumes[0].filepath = "//plume.vdb"
    (found,) = findings(path, profile="render")
    assert "//Plume.vdb" in found.cause


def test_deps_lists_what_must_travel(path):
    font(path.with_name("brand.woff2"))
    mesh_cache(cache := path.with_name("walk.mdd"))
    cache.unlink()
    done = sceneproof("deps", save(path), "--json", listing := path.with_name("deps.json"))
    assert (done.returncode, done.stdout.splitlines()) == (1, [str(path.with_name("brand.woff2"))])
    assert "walk.mdd is missing" in done.stderr
    assert [(f["kind"], f["missing"], f["users"]) for f in read_json(listing)["files"]] == [
        ("font", False, ["User"]),
        ("mesh cache", True, ["User.001"]),
    ]


def test_an_image_that_only_feeds_a_loose_node_is_not_missed(path):
    tree = add("cube").active_material.node_tree
    node = plug(bump := tree.nodes.new("ShaderNodeDisplacement"), "Height", "ShaderNodeTexImage")
    node.image = bpy.data.images.new("height", 4, 4)
    node.image.source, node.image.filepath = "FILE", "//gone/height.png"
    tree.links.new(bump.outputs[0], tree.nodes["Material Output"].inputs["Displacement"])
    assert [found.check for found in findings(path)] == ["texture.missing"]
    bpy.data.objects["Prop"].active_material.node_tree.nodes["Displacement"].outputs[0].links[
        0
    ].is_muted = True
    assert not findings(path)


def test_a_lost_image_in_a_slot_that_no_face_wears_is_not_missed(path):
    cube, spare = add("cube"), add("cube", "Spare")
    image = plug(shader(spare), "Base Color", "ShaderNodeTexImage").image = bpy.data.images.new("gone", 4, 4)
    image.source, image.filepath = "FILE", "//gone.png"
    cube.data.materials.append(spare.active_material)
    bpy.data.objects.remove(spare)
    cube.modifiers.new("Shell", "SOLIDIFY")
    assert not findings(path)
    open_file(path)
    named().modifiers["Shell"].material_offset = 1
    assert [(finding.object, finding.severity) for finding in findings(path)] == [("Prop", "error")]
    open_file(path)
    named().modifiers.clear()
    named().data.polygons[0].material_index = 1
    assert [(finding.object, finding.severity) for finding in findings(path)] == [("Prop", "error")]


def test_a_muted_strip_is_read_once_it_feeds_an_effect(path):
    still = strips().new_image("Still", str(path.with_name("gone.png")), 1, 1)
    still.mute = True
    assert not findings(path)
    open_file(path)
    strips().new_effect(
        "Glow",
        "GLOW",
        2,
        1,
        **{"input1" if bpy.app.version >= (4, 5) else "seq1": strips()[0]},
        **{"length" if bpy.app.version >= (5, 0) else "frame_end": 2},
    )
    assert [finding.topic for finding in findings(path)] == ["gone.png"]


def test_footage_that_is_cut_into_many_strips_is_one_finding(path):
    for cut in range(4):
        strips().new_image("Cut", str(path.parent / "render" / f"{cut}.png"), 1, cut + 1)
    (found,) = findings(path)
    assert found.message == "4 image strips are missing, with 4 frames." and "0.png" in found.cause


def test_a_stored_frame_step_of_zero_counts_as_one(path):
    scene = bpy.context.scene
    strips().new_image("Still", str(path.with_name("gone.png")), 1, 1)
    scene.frame_step = 54321
    # Python cannot set that.
    memory = np.ctypeslib.as_array((ctypes.c_int32 * 256).from_address(scene.render.as_pointer()))
    memory[memory == 54321] = 0
    assert scene.frame_step == 0
    report = validate(save(path), only=("file.missing", "render.leftovers"), profile="render")
    assert [finding.topic for finding in report.findings] == ["gone.png"]


@pytest.mark.skipif(bpy.app.version >= (5, 0), reason="materials always use their nodes")
def test_an_image_in_nodes_that_are_switched_off_is_not_missed(path):
    node = plug(shader(add("cube")), "Base Color", "ShaderNodeTexImage")
    node.image = bpy.data.images.new("Gone", 4, 4)
    node.image.source, node.image.filepath = "FILE", "//gone.png"
    assert len(findings(path)) == 1
    open_file(path)
    bpy.data.materials[0].use_nodes = False
    assert not findings(path)
