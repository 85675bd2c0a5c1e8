"""Edits of a game asset against its baseline: each fault is one finding, and each look-alike is none."""

import json
import shutil

import bpy
import bmesh
import numpy as np
import pytest
from characters import character, clip, empty, game_asset, in_edit_mode, key_of, select_only, swing
from mathutils import Matrix
from workshop import add, approve, edit_mesh, named, new_file, open_file, raised, run_here, save, validate

from sceneproof.capture.compat import curves_of
from sceneproof.capture.contract import read_contract
from sceneproof.pipeline.stages import contract_stage, poses_stage
from sceneproof.pipeline.verb_jobs import AcceptJob, CompareJob, ValidateJob

ONLY = ("contract",)
FAULTS, HARMLESS = {}, []


def fault(check, obj, *words, severity="error"):
    def register(edit):
        FAULTS[edit] = (f"contract.{check}", obj, severity, words)
        return edit

    return register


def harmless(edit):
    HARMLESS.append(edit)
    return edit


@pytest.fixture(scope="module")
def approved(tmp_path_factory):
    new_file()
    game_asset()
    swing(named("HeroRig"), "Bow", "Spine", 0, -0.5, "kept")
    keys = named("Hero").data.shape_keys
    clip(keys, "Grin", keys.key_blocks["Smile"], "value", -1, 1)
    door = add("cube", "Door", size=1, location=(6, 0, 0))
    clip(door, "Open", door, "rotation_euler", 2, 1.2)
    named("Crate")["health"] = 100
    named("Crate").data["mass"] = named("Crate").active_material["friction"] = 0.5
    named("HeroRig").pose.bones["Spine"]["hit_zone"] = "chest"
    named("Crate")["_cache"] = named("Crate")["addon"] = {"secret": 1}
    named("Crate").data.color_attributes.new("Dirt", "FLOAT_COLOR", "POINT")
    named("Crate").data.color_attributes.render_color_index = 0
    named("Crate").data.attributes.new("_WIND", "FLOAT", "POINT").data.foreach_set("value", range(8))
    door.data.materials.append(bpy.data.materials.new("Glass"))
    door.data.polygons[0].material_index = 1
    named("Hero").shape_key_add(name="Wink", from_mix=False).value = 0
    add("cube", "Cutter").hide_render = True
    empty("Reference", (0, 3, 0)).empty_display_type = "IMAGE"
    path = save(tmp_path_factory.mktemp("approved") / "asset.blend")
    approve(path, only=ONLY)
    return path


@pytest.fixture
def edited(approved, tmp_path):
    def run(*edits):
        shutil.copytree(approved.parent, tmp_path, dirs_exist_ok=True)
        open_file(tmp_path / approved.name)
        for edit in edits:
            edit()
        return save(tmp_path / approved.name)

    return run


def faults_of(report):
    return [finding for finding in report.findings if finding.severity != "info"]


@fault("clips", "HeroRig", "'Wave'", "'Head'", "frame 6")
def stashed_clip_broken():
    key_of("Wave").co.y = -2.5


@fault("clips", "HeroRig", "'Bow'")
def kept_clip_broken():
    key_of("Bow").co.y = 0.5


@fault("clips", "HeroRig", "'Kick'")
def other_interpolation_between_the_same_keys():
    key_of("Kick", 0).interpolation = "CONSTANT"


@fault("clips", "Hero", "'Grin'", "'Smile'")
def shape_key_clip_broken():
    key_of("Grin").co.y = 0.2


@fault("clips", "Door", "'Open'")
def object_clip_broken():
    key_of("Open").co.y = 0.6


@fault("clips", "HeroRig", "lost", "'Kick'")
def clip_deleted():
    bpy.data.actions.remove(bpy.data.actions["Kick"])


@fault("clips", "HeroRig", "'Wave'", "'Greet'", severity="warning")
def clip_renamed():
    bpy.data.actions["Wave"].name = "Greet"


@fault("clips", "HeroRig", "length of 14 frames, instead of 10")
def clip_longer():
    key_of("Wave", 2).co.x = 15


@fault("clips", "HeroRig", "starts at frame 101")
def clip_starts_late():
    for key in curves_of(bpy.data.actions["Wave"])[0].keyframe_points:
        for point in (key.co, key.handle_left, key.handle_right):
            point.x += 100


@fault("clips", "HeroRig", "2 clips", "'Spine'", "constraint")
def constraint_on_a_bone_that_several_clips_use():
    limit = named("HeroRig").pose.bones["Spine"].constraints.new("LIMIT_ROTATION")
    limit.owner_space, limit.use_limit_x = "LOCAL", True


@fault("clips", "HeroRig", "'Spine'")
def bone_made_bendy():
    named("HeroRig").data.bones["Spine"].bbone_segments = 6
    named("HeroRig").pose.bones["Spine"].bbone_curveinx = 0.4


@fault("weights", "Hero", "weights", "'Hips'")
def weights_wrong_in_a_stashed_clip():
    hero = named("Hero")
    side = [vertex.index for vertex in hero.data.vertices if vertex.co.z > 1.5 and vertex.co.x > 0]
    hero.vertex_groups["Head"].remove(side)
    hero.vertex_groups["Hips"].add(side, 1, "REPLACE")


@fault("weights", "Hero", "Preserve Volume")
def preserve_volume_switched_on():
    named("Hero").modifiers[0].use_deform_preserve_volume = True


@fault("weights", "Hero", "no weights")
def armature_modifier_removed():
    named("Hero").modifiers.clear()


@fault("weights", "Hero", "modifiers changed")
def armature_modifier_masked():
    named("Hero").modifiers[0].vertex_group = "Hips"


@fault("bones", "HeroRig", "'Head'", "Deform was switched off")
def deform_switched_off():
    named("HeroRig").data.bones["Head"].use_deform = False


@fault("bones", "HeroRig", "Rest Position")
def left_in_rest_position():
    named("HeroRig").data.pose_position = "REST"


@fault("shape_keys", "Hero", "Relative")
def shape_keys_made_absolute():
    named("Hero").data.shape_keys.use_relative = False


@fault("shape_keys", "Hero", "Shape Key Lock")
def shape_key_pinned():
    named("Hero").show_only_shape_key = True


@fault("shape_keys", "Hero", "lost", "'Smile'")
def shape_key_deleted():
    named("Hero").shape_key_remove(named("Hero").data.shape_keys.key_blocks["Smile"])


@fault("shape_keys", "Hero", "'Smile'", "10 cm")
def shape_key_sculpted():
    named("Hero").data.shape_keys.key_blocks["Smile"].data[5].co.x += 0.1


@fault("shape_keys", "Hero", "'Smile'", "'Beam'", severity="warning")
def shape_key_renamed():
    named("Hero").data.shape_keys.key_blocks["Smile"].name = "Beam"


@fault("bones", "HeroRig", "'Head'", "'Skull'", severity="warning")
def bone_renamed():
    named("HeroRig").data.bones["Head"].name = "Skull"


@fault("bones", "HeroRig", "lost", "'Spine'")
def bone_deleted():
    in_edit_mode("HeroRig", lambda bones: bones.remove(bones["Spine"]))


@fault("bones", "HeroRig", "'Head' hangs from 'Hips'")
def bone_reparented():
    in_edit_mode("HeroRig", lambda bones: setattr(bones["Head"], "parent", bones["Hips"]))


@fault("bones", "HeroRig", "'Spine' turned 90")
def bone_rolled():
    in_edit_mode("HeroRig", lambda bones: setattr(bones["Spine"], "roll", np.pi / 2))


@fault("sockets", "SOCKET_Lid", "gone")
def socket_deleted():
    bpy.data.objects.remove(named("SOCKET_Lid"))


@fault("sockets", "SOCKET_Top", "'SOCKET_Lid'", "'SOCKET_Top'", severity="warning")
def socket_renamed():
    named("SOCKET_Lid").name = "SOCKET_Top"


@fault("sockets", "SOCKET_Hat", "turned")
def socket_turned():
    named("SOCKET_Hat").rotation_euler.x = 0.5


@fault("pivots", "SOCKET_Hat", "'Spine'", "'Head'")
def socket_on_another_bone():
    named("SOCKET_Hat").parent_bone = "Spine"


@fault("colliders", "UCX_Crate", "gone")
def collider_deleted():
    bpy.data.objects.remove(named("UCX_Crate"))


@fault("colliders", "UCX_Crate", "changed shape")
def disabled_collider_reshaped():
    named("UCX_Crate").hide_viewport = True
    named("UCX_Crate").modifiers.new("Bevel", "BEVEL").width = 0.2


@fault("pivots", "Door", "pivot moved 50 cm")
def hinge_moved():
    named("Door").data.transform(Matrix.Translation((0.5, 0, 0)))
    named("Door").location.x -= 0.5


@fault("uv_maps", "Crate", "lost", "'Lightmap'")
def uv_map_removed():
    named("Crate").data.uv_layers.remove(named("Crate").data.uv_layers["Lightmap"])


@fault("uv_maps", "Crate", "'Lightmap'", "'UV2'", severity="warning")
def uv_map_renamed():
    named("Crate").data.uv_layers["Lightmap"].name = "UV2"


@fault("uv_maps", "Crate", "'Lightmap' has other values")
def unused_uv_map_edited():
    named("Crate").data.uv_layers["Lightmap"].data[3].uv.x += 0.1


@fault("colors", "Crate", "'Wear' has other values")
def unused_colors_painted():
    named("Crate").data.color_attributes["Wear"].data[2].color = (1, 1, 1, 1)


@fault("materials", "Crate", "'Crate paint'", "'Wood'", severity="warning")
def material_renamed():
    named("Crate").active_material.name = "Wood"


@fault("materials", "Door", "number 2 in the list", severity="warning")
def material_slots_reordered():
    select_only("Door")
    bpy.ops.object.material_slot_move(direction="DOWN")


@fault("shape_keys", "Hero", "number 2 in the list", severity="warning")
def shape_keys_reordered():
    select_only("Hero")
    named("Hero").active_shape_key_index = 1
    bpy.ops.object.shape_key_move(type="DOWN")


@fault("colors", "Crate", "'Dirt', instead of 'Wear'", severity="warning")
def other_colors_render():
    named("Crate").data.color_attributes.render_color_index = 1


@fault("attributes", "Crate", "lost", "'_WIND'")
def custom_attribute_removed():
    named("Crate").data.attributes.remove(named("Crate").data.attributes["_WIND"])


@fault("attributes", "Crate", "'_WIND' has other values")
def custom_attribute_edited():
    named("Crate").data.attributes["_WIND"].data[2].value = 0


@fault("properties", "Crate", "'health' is 10, instead of 100")
def property_changed():
    named("Crate")["health"] = 10


@fault("properties", "Crate", "'health' is 10, instead of 100")
def property_changed_whose_namesake_is_keyed_elsewhere():
    named("Crate")["health"], named("Door")["health"] = 10, 1
    named("Door").driver_add('["health"]')


@fault("properties", "Crate", "'friction' of its material 'Crate paint' is 0.25")
def property_of_a_material_changed():
    named("Crate").active_material["friction"] = 0.25


@fault("properties", "Crate", "Its data lost the custom property 'mass'")
def property_of_a_mesh_lost():
    del named("Crate").data["mass"]


@fault("properties", "HeroRig", "Its bone 'Spine' lost the custom property 'hit_zone'")
def property_of_a_bone_lost():
    del named("HeroRig").pose.bones["Spine"]["hit_zone"]


@harmless
def redundant_keys_and_baking():
    curve = curves_of(bpy.data.actions["Wave"])[0]
    for frame, value in [(frame, curve.evaluate(frame)) for frame in range(1, 12)]:
        curve.keyframe_points.insert(frame, value).interpolation = "LINEAR"


@harmless
def playing_clip_stashed_and_another_left_playing():
    data = named("HeroRig").animation_data
    data.nla_tracks.new().strips.new("Idle", 1, data.action)
    data.nla_tracks[-1].mute, data.action = True, bpy.data.actions["Kick"]
    bpy.context.scene.frame_set(5)


@harmless
def bone_that_nothing_follows_keyed():
    rig = named("HeroRig")
    rig.animation_data.action, idle = bpy.data.actions["Wave"], rig.animation_data.action
    rig.pose.bones["Tip"].rotation_euler.x = 1
    rig.pose.bones["Tip"].keyframe_insert("rotation_euler", frame=6)
    rig.animation_data.action = idle


@harmless
def weights_scaled_and_groups_sorted():
    for vertex in named("Hero").data.vertices:
        for entry in vertex.groups:
            entry.weight *= 0.5
    select_only("Hero")
    bpy.ops.object.vertex_group_sort(sort_type="NAME")


@harmless
def triangulated_and_reordered():
    def recut(mesh):
        bmesh.ops.triangulate(mesh, faces=mesh.faces)
        mesh.verts.index_update()
        order = np.random.default_rng(0).permutation(len(mesh.verts)).tolist()
        mesh.verts.sort(key=lambda vertex: order[vertex.index])

    for name in ("Hero", "Crate", "UCX_Crate"):
        edit_mesh(named(name), recut)


@harmless
def objects_renamed_with_their_materials():
    named("HeroRig").name, named("Hero").name = 'Rig "ünï"', "SK_Hero"
    named("SK_Hero").active_material.name += "_v2"


@harmless
def whole_assets_moved():
    named("HeroRig").location.y = named("Crate").location.y = 4
    named("HeroRig").rotation_euler.z = named("Crate").rotation_euler.z = 1


@harmless
def rotation_and_scale_applied():
    change = Matrix.Rotation(1, 4, "Z") @ Matrix.Scale(2, 4)
    for name, data in (("Crate", {}), ("Hero", {"shape_keys": True})):
        named(name).data.transform(change, **data)
        named(name).matrix_basis @= change.inverted()
        for child in named(name).children:
            child.matrix_parent_inverse = change


@harmless
def only_added():
    swing(named("HeroRig"), "Jump", "Hips", 0, 1)
    in_edit_mode("HeroRig", lambda bones: setattr(bones.new("Tail"), "tail", (0, 1, 0)))
    named("Hero").shape_key_add(name="Frown").value = 0
    named("Crate").data.uv_layers.new(name="Third")
    named("Crate")["team"] = "red"
    empty("SOCKET_New", (0, 0, 1), named("Crate"))
    character("Guard", (0, 5, 0))


@harmless
def other_colors_selected_and_an_unused_slot_put_first():
    named("Crate").data.color_attributes.active_color_index = 1
    select_only("Door")
    bpy.ops.object.material_slot_add()
    for _ in range(2):
        bpy.ops.object.material_slot_move(direction="UP")


@harmless
def scratch_removed():
    bpy.data.batch_remove([named("Cutter"), named("Reference")])
    del named("Crate")["_cache"], named("Crate")["addon"]


@pytest.mark.capture
@pytest.mark.parametrize("edit", FAULTS, ids=lambda edit: edit.__name__)
def test_fault_is_one_finding_that_can_be_accepted(edited, edit):
    check, name, severity, words = FAULTS[edit]
    path = edited(edit)
    finding, *others = faults_of(validate(path, only=ONLY))
    assert (finding.check, finding.object, finding.severity, others) == (check, name, severity, [])
    assert [word for word in words if word not in f"{finding.message} {finding.cause}"] == []
    assert not run_here(AcceptJob, path, shown=(finding,), only=ONLY).error
    assert raised(validate(path, only=ONLY)) == []


@pytest.mark.capture
@pytest.mark.parametrize("edit", HARMLESS, ids=lambda edit: edit.__name__)
def test_look_alike_is_quiet(edited, edit):
    assert [finding.message for finding in validate(edited(edit), only=ONLY).findings] == []


@pytest.mark.parametrize("edit", [stashed_clip_broken, bone_renamed, collider_deleted, shape_key_renamed])
def test_compare_finds_the_same(approved, edited, edit):
    report = run_here(CompareJob, edited(edit), reference=approved, only=("contract", "export"))
    assert raised(report) == [FAULTS[edit][:2]]


@pytest.mark.parametrize("first", range(3))
def test_accepting_one_change_leaves_the_others(edited, first):
    path = edited(stashed_clip_broken, clip_deleted, bone_renamed)
    found = faults_of(validate(path, only=ONLY))
    assert len(found) == 3
    run_here(AcceptJob, path, shown=(found.pop(first),), only=ONLY)
    assert [f.message for f in faults_of(validate(path, only=ONLY))] == [f.message for f in found]


def test_approving_one_object_leaves_the_others(edited):
    path = edited(stashed_clip_broken, collider_deleted, object_clip_broken)
    approve(path, only=ONLY, objects=("HeroRig", "UCX_Crate"))
    assert raised(validate(path, only=ONLY)) == [("contract.clips", "Door")]
    assert raised(validate(path, only=ONLY, objects=("Hero",))) == []


def test_only_what_differs_is_played(edited, monkeypatch):
    played, sample = [], read_contract.sample_clips

    def spy(scene, clips, *rest):
        played.extend(clip.name for clip in clips)
        return sample(scene, clips, *rest)

    monkeypatch.setattr(read_contract, "sample_clips", spy)
    path = edited(weights_wrong_in_a_stashed_clip)
    assert len(faults_of(validate(path, only=ONLY))) == 1 and played == []
    assert len(faults_of(validate(edited(stashed_clip_broken), only=ONLY))) == 1 and played == ["Wave"]


def test_approving_again_changes_no_byte(edited, tmp_path):
    path = edited()
    before = {file: file.read_bytes() for file in tmp_path.rglob("*.sceneproof/**/*.*")}
    approve(path, only=ONLY)
    assert before and {file: file.read_bytes() for file in tmp_path.rglob("*.sceneproof/**/*.*")} == before


def test_changed_clip_is_played_beside_the_approved_one(edited):
    (finding,) = validate(edited(stashed_clip_broken), only=ONLY, illustrate=True).findings
    playback = finding.illustration.playback
    approved, now = playback.films["approved"], playback.films["now"]
    assert playback.frames == tuple(range(1, 12))
    assert approved[0] == now[0] and approved[5] != now[5] == finding.illustration.pictures["now"]


def test_change_of_the_playing_clip_is_told_once(empty_file, tmp_path):
    game_asset()
    only = ("contract", "shape")
    approve(path := save(tmp_path / "asset.blend"), only=only)
    open_file(path)
    key_of("Idle").co.y = 0.6
    (finding,) = faults_of(validate(save(path), only=only, illustrate=True))
    assert finding.check == "shape.changed" and finding.illustration.playback
    run_here(AcceptJob, path, shown=(finding,))
    assert raised(validate(path, only=only)) == []


def test_character_is_played_only_once_what_moves_it_differs(empty_file, tmp_path, monkeypatch):
    swing(character(), "Nod", "Head", 0, 0.8, "playing")
    bpy.context.scene.frame_end = 11
    approve(path := save(tmp_path / "hero.blend"))
    played, play = [], poses_stage.play
    monkeypatch.setattr(poses_stage, "play", lambda *arguments: played.append(1) or play(*arguments))
    with monkeypatch.context() as untouched:
        untouched.delattr(contract_stage, "ContractReader")
        assert raised(validate(path)) == []
    open_file(path)
    named("Hero").select_set(True)
    assert raised(validate(save(path), only=("shape",))) == [] and not played
    open_file(path)
    weights_wrong_in_a_stashed_clip()
    (finding,) = faults_of(validate(save(path), only=("shape", *ONLY)))
    assert (finding.check, finding.object) == ("shape.changed", "Hero") and "the weights of" in finding.cause


def test_origin_is_free_where_only_shape_keys_animate(empty_file, tmp_path):
    flag = add("cube", "Flag")
    flag.shape_key_add(name="Basis")
    flag.shape_key_add(name="Gust").data[0].co.x += 1
    clip(flag.data.shape_keys, "Flutter", flag.data.shape_keys.key_blocks["Gust"], "value", -1, 1)
    approve(path := save(tmp_path / "flag.blend"), only=ONLY)
    open_file(path)
    named("Flag").data.transform(Matrix.Translation((1, 0, 0)), shape_keys=True)
    named("Flag").location.x = -1
    assert raised(validate(save(path), only=ONLY)) == []


def test_damaged_record_and_older_baseline_are_told(edited):
    manifest = (path := edited()).with_name("asset.blend.sceneproof") / "manifest.json"
    content = json.loads(manifest.read_text())
    records = content["scenes"]["Scene"]["records"]
    records["contract"]["HeroRig"]["facts"]["bones"]["Hips"]["rest"] = [1, 2]
    manifest.write_text(json.dumps(content))
    assert "damaged" in run_here(ValidateJob, path, only=ONLY).error
    del records["contract"]
    manifest.write_text(json.dumps(content))
    checks = validate(path, only=(*ONLY, "scene.missing")).checks
    assert [check.id for check in checks if "approve again" not in check.reason] == ["scene.missing"]


def test_a_kept_clip_stays_with_a_prop_that_was_renamed(tmp_path):
    new_file()
    (door := add("cube", "Cube")).data.name = "Cube"
    clip(door, "CubeAction", door, "rotation_euler", 2, 1.2, "kept")
    approve(path := save(tmp_path / "door.blend"), only=ONLY)
    open_file(path)
    named("Cube").name = "Door"
    assert raised(validate(save(path), only=("contract.clips",))) == []
    approve(path, only=ONLY)
    open_file(path)
    bpy.data.actions.remove(bpy.data.actions[0])
    assert raised(validate(save(path), only=ONLY)) == [("contract.clips", "Door")]
