"""Each prop of a kit is exported alone, at its own origin, and gated on its own."""

import json
from pathlib import Path

import bpy
import numpy as np
import pytest
from workshop import (
    add,
    add_texture,
    approve,
    culled,
    named,
    open_file,
    raised,
    read_json,
    run_here,
    save,
    shader,
)

import sceneproof
from sceneproof.capture.files.exporters import Exporter
from sceneproof.cli.entry import main
from sceneproof.core.errors import SceneProofError
from sceneproof.core.exchange.kit_paths import output_paths
from sceneproof.core.findings import Report
from sceneproof.pipeline.delivery.deliver import deliver
from sceneproof.pipeline.delivery.export_draft import Draft
from sceneproof.pipeline.verb_jobs import Export, ExportCheckJob
from sceneproof.reports.terminal import render

pytestmark = pytest.mark.usefixtures("empty_file")
UNRENDERED = ("shape", "color")


def kit(path, template="game/{name}.gltf", each="object", collection=None, options=None, **job):
    output = template and path.parent / template
    suffix = Path(template).suffix[1:].replace("usdz", "usd") if template else "glb"
    export = Export(suffix, options or {}, None, collection, output, each)
    report = run_here(ExportCheckJob, path, export=export, **job)
    assert not report.error, report.error
    return report


def statuses(report):
    return {shipment.name: shipment.status for shipment in report.exports}


def nodes(path):
    """Each node's place, in glTF's axes."""
    return {
        n["name"]: np.round(n.get("translation", (0, 0, 0)), 4).tolist() for n in read_json(path)["nodes"]
    }


def hang(child, parent):
    bpy.context.view_layer.update()
    child.parent, child.matrix_parent_inverse = parent, parent.matrix_world.inverted()
    return child


def empty(name, location):
    bpy.ops.object.empty_add(location=location)
    bpy.context.object.name = name
    return bpy.context.object


def hidden(obj):
    obj.hide_render = obj.hide_viewport = True
    return obj


def collect(name, *objects, parent=None):
    collection = bpy.data.collections.new(name)
    (parent or bpy.context.scene.collection).children.link(collection)
    for obj in objects:
        obj.users_collection[0].objects.unlink(obj)
        collection.objects.link(obj)
    return collection


@pytest.mark.capture
def test_each_prop_ships_alone_with_its_companions(tmp_path):
    crate = add("cube", "Crate", location=(5, 0, 1))
    hang(add("cube", "Lid", size=0.5, location=(5, 0, 2.25)), crate)
    empty("SOCKET_Crate_00", (6, 0, 1))
    cutter = hidden(hang(add("cube", "Cutter", size=0.5, location=(4, 0, 1)), crate))
    crate.modifiers.new("Hole", "BOOLEAN").object = cutter
    collect("Colliders", add("cube", "UCX_Crate_01", location=(5, 0, 1)))
    bpy.context.view_layer.layer_collection.children["Colliders"].exclude = True
    add("ico_sphere", "Rock_LOD0", subdivisions=3, location=(5.5, 0, 1))
    hidden(add("ico_sphere", "Rock_LOD1", subdivisions=2, location=(5.5, 4, 1)))
    culled(add("cube", "Broken", location=(-9, 0, 0))).data.flip_normals()
    path = save(tmp_path / "kit.blend")
    before = path.read_bytes()

    report = kit(path, options={"export_apply": True})
    assert statuses(report) == {"Broken": "failed", "Crate": "written", "Rock": "written"}
    assert [found for found in raised(report) if found[0] != "mesh.lod"] == [("mesh.flipped_faces", "Broken")]
    (flipped,) = (f for f in report.findings if f.check == "mesh.flipped_faces")
    assert report.status == "failed" and abs(flipped.location[0] + 9) <= 1
    assert nodes(tmp_path / "game/Crate.gltf") == {
        "Crate": [0, 0, 0],
        "Lid": [0, 1.25, 0],
        "SOCKET_Crate_00": [1, 0, 0],
        "UCX_Crate_01": [0, 0, 0],
    }
    document = read_json(tmp_path / "game/Crate.gltf")
    (mesh,) = (mesh for mesh in document["meshes"] if mesh["name"] == "Crate")
    assert document["accessors"][mesh["primitives"][0]["indices"]]["count"] > 36
    assert nodes(tmp_path / "game/Rock.gltf") == {"Rock_LOD0": [0, 0, 0], "Rock_LOD1": [0, 0, 0]}
    assert not list(tmp_path.glob("game/Broken*")) and not list(tmp_path.glob("game/*draft*"))
    assert f"Crate: Wrote {tmp_path / 'game/Crate.gltf'}." in report.notes and path.read_bytes() == before


@pytest.mark.parametrize("suffix", ["glb", "gltf", "obj", "usdz"])
def test_only_the_changed_prop_is_written_again(tmp_path, suffix):
    first = add("cube", "Crate", location=(3, 0, 0))
    add_texture(first, tmp_path / "wood.png")
    add("cube", "Box", location=(7, 0, 0)).active_material = first.active_material
    path, template = save(tmp_path / "kit.blend"), f"game/{{name}}.{suffix}"
    assert set(statuses(kit(path, template, skip=UNRENDERED)).values()) == {"written"}
    times = {file: file.stat().st_mtime_ns for file in tmp_path.glob("game/[Cw]*")}

    open_file(path)
    named("Box").scale.z, named("Crate").location.y = 2, 4
    assert statuses(kit(save(path), template, skip=UNRENDERED)) == {"Box": "written", "Crate": "unchanged"}
    assert {file: file.stat().st_mtime_ns for file in times} == times


def test_fbx_from_another_process_is_unchanged(tmp_path):
    add_texture(add("cube", "Crate", location=(3, 0, 0)), tmp_path / "game" / "wood.png")
    path, output = save(tmp_path / "kit.blend"), tmp_path / "game/{name}.fbx"
    for expected in ("written", "unchanged"):
        report = sceneproof.export_check(path, each="object", output=output, skip=UNRENDERED)
        assert statuses(report.files[0]) == {"Crate": expected}
    open_file(path)
    named("Crate").data.vertices[0].co.x -= 0.001
    assert statuses(kit(save(path), "game/{name}.fbx", skip=UNRENDERED)) == {"Crate": "written"}


def test_repainted_shared_texture_reaches_every_prop_once(tmp_path):
    first = add("cube", "Crate")
    add_texture(first, tmp_path / "wood.png")
    add("cube", "Box", location=(7, 0, 0)).active_material = first.active_material
    kit(path := save(tmp_path / "kit.blend"), skip=UNRENDERED)
    open_file(path)
    add_texture(add("cube"), tmp_path / "wood.png", np.full((8, 8, 3), 91, np.uint8))
    assert set(statuses(kit(path, skip=UNRENDERED)).values()) == {"written"}
    for name in ("Box", "Crate"):
        (image,) = read_json(tmp_path / f"game/{name}.gltf")["images"]
        assert (tmp_path / "game" / image["uri"]).read_bytes() == (tmp_path / "wood.png").read_bytes()
    assert set(statuses(kit(path, skip=UNRENDERED)).values()) == {"unchanged"}


def test_collections_and_their_origins(tmp_path):
    top = collect("Kit")
    door = collect("Door", add("cube", "Leaf", location=(10, 0, 1)), parent=top)
    door.instance_offset = (9, 0, 0)
    table = collect("Table", add("cube", "Top", location=(20, 0, 1)), parent=top)
    collect("Legs", add("cube", "Leg", size=0.4, location=(20, 0, -0.2)), parent=table)
    collect("Collision", hidden(add("cube", "Top-colonly", location=(20, 0, 1))))
    add("plane", "Floor", size=60)
    with bpy.context.temp_override(collection=door):
        bpy.ops.collection.exporter_add(name="IO_FH_gltf2")
    door.exporters[0].export_properties.export_copyright = "Ours"
    report = kit(save(tmp_path / "kit.blend"), each="collection", skip=UNRENDERED, profile="godot")
    assert statuses(report) == {"Door": "written", "Table": "written"}
    assert nodes(tmp_path / "game/Door.gltf") == {"Leaf": [1, 1, 0]}
    assert read_json(tmp_path / "game/Door.gltf")["asset"]["copyright"] == "Ours"
    assert nodes(tmp_path / "game/Table.gltf") == {
        "Top": [0, 0, 0],
        "Leg": [0, -1.2, 0],
        "Top-colonly": [0, 0, 0],
    }
    assert any("not exported: Floor" in note for note in report.notes)


def test_what_a_prop_depends_on_moves_with_it(tmp_path):
    wing = add("cube", "Wing", location=(12, 0, 0))
    wing.modifiers.new("Mirror", "MIRROR").mirror_object = empty("Pivot", (10, 0, 0))
    lift = hang(add("cube", "Lift", location=(20, 0, 0)), empty("Shelf", (20, 5, 0)))
    for frame, height in ((1, 0), (5, 3)):
        lift.location.z = height
        lift.keyframe_insert("location", frame=frame)
    bpy.context.scene.frame_set(4)
    pinned = add("cube", "Pinned", location=(30, 0, 0)).constraints.new("LIMIT_LOCATION")
    pinned.use_min_x, pinned.min_x = True, 30
    offset = add("cube", "Sign", location=(40, 0, 1)).constraints.new("COPY_LOCATION")
    offset.target, offset.use_offset = named("Pivot"), True
    path = save(tmp_path / "kit.blend")
    report = kit(path, options={"export_apply": True}, objects=("Wing", "Lift", "Pinned", "Sign"))
    assert statuses(report) == {"Lift": "written", "Pinned": "failed", "Sign": "written", "Wing": "written"}
    assert nodes(tmp_path / "game/Sign.gltf") == {"Sign": [0, 0, 0]}
    verdict = render(Report((report,))).splitlines()[-1]
    assert "ERROR: Pinned" in verdict and "its constraint 'Limit Location' holds it" in verdict
    assert read_json(tmp_path / "game/Wing.gltf")["accessors"][0]["min"][0] == pytest.approx(-5)
    bpy.ops.wm.read_homefile(use_empty=True)
    bpy.ops.import_scene.gltf(filepath=str(tmp_path / "game/Lift.gltf"))
    for frame, height in ((1, 0), (5, 3)):
        bpy.context.scene.frame_set(frame)
        assert named("Lift").matrix_world.translation[:] == pytest.approx((0, 0, height), abs=1e-4)


def test_a_prop_that_fits_itself_turned_keeps_its_uvs_in_an_obj(tmp_path):
    add("cube", "Crate", location=(6, 0, 1)).modifiers.new("Row", "ARRAY").relative_offset_displace.x = 2
    report = kit(save(tmp_path / "kit.blend"), "game/{name}.obj", skip=UNRENDERED)
    assert statuses(report) == {"Crate": "written"}


def test_change_against_the_baseline_holds_back_its_own_prop(tmp_path):
    for x, name in enumerate(("Crate", "Barrel", "Rock")):
        add("cube", name, location=(4 * x, 0, 0))
    hang(add("cube", "Lid", size=0.5, location=(0, 0, 1.25)), named("Crate"))
    approve(path := save(tmp_path / "kit.blend"), only=("shape", "scene"))
    open_file(path)
    bpy.data.objects.remove(named("Lid"))
    named("Barrel").data.vertices[0].co *= 1.5
    report = kit(save(path), None, only=("shape", "scene"))
    assert statuses(report) == {"Barrel": "failed", "Crate": "failed", "Rock": "passed"}
    assert raised(report) == [("scene.missing", "Lid"), ("shape.changed", "Barrel")]


def test_no_name_leaves_the_folder_or_takes_anothers_file(tmp_path):
    names = [
        "../up",
        "a/b",
        "a_b",
        "Crate",
        "crate",
        "CON",
        "nul.001",
        "..",
        ".git",
        "x{file}",
        "é",
        "e\u0301",
    ]
    paths = output_paths(tmp_path / "{name}.glb", Path("kit.blend"), names)
    assert {path.parent for path in paths.values()} == {tmp_path}
    assert len({path.name.casefold() for path in paths.values()}) == len(names)
    plain = {name: paths[name].stem for name in ("a_b", "CON", "nul.001", ".git", "x{file}", "Crate")}
    assert list(plain.values()) == ["a_b", "CON_", "nul_.001", "_git", "x{file}", "Crate"]
    folders = output_paths(tmp_path / "{name}" / "model.glb", Path("kit.blend"), names)
    assert {path.resolve().parents[1] for path in folders.values()} == {tmp_path}

    (tmp_path / "crate.glb").touch()
    assert output_paths(tmp_path / "{name}.glb", Path("kit.blend"), names)["crate"].name == "crate.glb"


def test_several_kits_from_the_command_line(tmp_path, capsys):
    add("cube", "Door/Left")
    for name in ("a", "b"):
        save(tmp_path / f"{name}.blend")
    command = ["export-check", str(tmp_path), "--each", "object", "--only", "mesh,export", "--output"]
    for template, error in (("x.glb", "needs {name}"), ("{name}.glb", "needs {file}")):
        assert main([*command, str(tmp_path / template)]) == 2 and error in capsys.readouterr().err
    assert main([*command, str(tmp_path / "game/{file}/{name}.glb"), "--json", str(tmp_path / "r.json")]) == 0
    exports = [file["exports"] for file in json.loads((tmp_path / "r.json").read_bytes())["files"]]
    expected = {"status": "written", "name": "Door/Left", "objects": ["Door/Left"]}
    assert exports == [[expected | {"path": str(tmp_path / f"game/{n}/Door_Left.glb")}] for n in "ab"]
    with pytest.raises(SceneProofError, match="choose the props with --each"):
        sceneproof.export_check(tmp_path / "a.blend", output="{name}.glb")


def test_named_object_takes_its_companions_along(tmp_path):
    add("cube", "Crate")
    collect("Colliders", add("cube", "UCX_Crate"), add("cube", "UCX_Barrel", location=(5, 0, 0)))
    bpy.context.view_layer.layer_collection.children["Colliders"].exclude = True
    hidden(add("cube", "Crate_LOD1"))
    add("cube", "Barrel", location=(5, 0, 0))
    report = kit(save(tmp_path / "kit.blend"), "crate.gltf", None, objects=("Crate",))
    assert raised(report) == [] and set(nodes(tmp_path / "crate.gltf")) == {
        "Crate",
        "UCX_Crate",
        "Crate_LOD1",
    }


@pytest.mark.capture
def test_export_at_the_collections_centre_has_not_moved(tmp_path):
    collect("Pair", add("cube", "A", location=(10, 0, 0)), add("cone", "B", location=(14, 2, 0)))
    path, centred = save(tmp_path / "kit.blend"), {"at_collection_center": "true"}
    if "collection_center_mode" in bpy.ops.export_scene.gltf.get_rna_type().properties:
        centred = {"collection_center_mode": "CENTER_MASS"}
    assert raised(kit(path, "pair.gltf", None, "Pair", centred)) == []
    assert nodes(tmp_path / "pair.gltf")["B"] == [2, 0, -1]


@pytest.mark.capture
def test_instance_of_an_excluded_collection_is_a_prop(tmp_path):
    trees = collect("Trees", add("cone", "Tree", location=(-9, 3, 1)))
    trees.instance_offset = (-9, 3, 0)
    bpy.context.view_layer.layer_collection.children["Trees"].exclude = True
    grove = empty("Grove", (0, 12, 0))
    grove.instance_type, grove.instance_collection = "COLLECTION", trees
    report = kit(save(tmp_path / "kit.blend"))
    assert statuses(report) == {"Grove": "written"} and raised(report) == []
    assert nodes(tmp_path / "game/Grove.gltf") == {"Grove": [0, 0, 0], "Tree": [0, 1, 0]}


def test_collider_that_renders_does_not_fight_with_its_mesh(tmp_path):
    for name in ("Crate", "UCX_Crate_00"):
        add("cube", name)
    report = kit(save(tmp_path / "kit.blend"), "game/{name}.fbx", profile="unreal")
    assert raised(report) == [] and report.exports[0].objects == ("Crate", "UCX_Crate_00")


def test_a_character_takes_only_its_own_clips(tmp_path):
    for x, name in enumerate(("Hero", "Bat")):
        bpy.ops.object.armature_add(location=(5 * x, 0, 0))
        rig = bpy.context.object
        rig.name = rig.data.bones[0].name = name
        body = add("cube", f"{name}Body", location=(5 * x, 0, 0))
        body.vertex_groups.new(name=name).add(range(8), 1, "REPLACE")
        hang(body, rig).modifiers.new("Rig", "ARMATURE").object = rig
        for frame in (1, 4):
            rig.pose.bones[0].location.x = frame - 1
            rig.pose.bones[0].keyframe_insert("location", frame=frame)
        kept, rig.animation_data.action = rig.animation_data.action, None
        kept.name, kept.use_fake_user, rig.pose.bones[0].location.x = f"{name}Walk", True, 0
    assert set(statuses(kit(save(tmp_path / "kit.blend"), skip=UNRENDERED)).values()) == {"written"}
    for name in ("Hero", "Bat"):
        assert [clip["name"] for clip in read_json(tmp_path / f"game/{name}.gltf")["animations"]] == [
            f"{name}Walk"
        ]


@pytest.mark.capture
@pytest.mark.parametrize("suffix", ["glb", "gltf", "fbx", "obj", "usdc", "usdz"])
def test_rounding_errors_are_no_change_but_any_edit_is(tmp_path, suffix):
    """A Bevel's UVs differ like this from one load to the next."""
    cube, output = add("monkey"), tmp_path / f"prop.{suffix}"
    add_texture(cube, tmp_path / "wood.png")
    cube.data.shade_smooth()

    def is_written():
        exporter = Exporter("usd" if suffix.startswith("usd") else suffix)
        draft = Draft(output, tmp_path / "sceneproof-job", exporter.options)
        exporter.write(draft.path)
        return deliver(draft, ()).is_new

    assert is_written()
    for corner in list(cube.data.uv_layers[0].data)[::3]:
        corner.uv.x += 2e-7
    assert not is_written()
    cube.data.uv_layers[0].data[0].uv.x += 0.001
    assert is_written()
    cube.data.vertices[0].co.z += 0.0001
    assert is_written()
    shader(cube).inputs["Metallic"].default_value = 0.01
    assert is_written()
    cube.name = "Other"
    assert is_written()


def test_disabled_collider_stays_with_its_prop(tmp_path):
    add("cube", "Crate", location=(5, 0, 1))
    hidden(add("cube", "UCX_Crate_00", location=(5, 0, 1)))
    approve(path := save(tmp_path / "kit.blend"), only=("contract", "scene"))
    assert raised(kit(path, "crate.usdz", None, objects=("Crate",), skip=UNRENDERED)) == []
    for moved, expected in ((("Crate", "UCX_Crate_00"), "passed"), (("UCX_Crate_00",), "failed")):
        open_file(path)
        for name in moved:
            named(name).location.y += 3
        assert statuses(kit(save(path), None, only=("contract", "scene"))) == {"Crate": expected}
