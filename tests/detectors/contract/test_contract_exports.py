"""What a game reads by name, through Blender's real exporters."""

import bpy
import pytest
from characters import character, clip, empty, game_asset, in_edit_mode, swing
from workshop import add, named, run_here, save

from sceneproof.capture.render.node_building import add_node, add_nodes_modifier
from sceneproof.pipeline.verb_jobs import Export, ExportCheckJob

pytestmark = [pytest.mark.usefixtures("empty_file"), pytest.mark.capture]
PLACES = ("shape", "scene.moved")


@pytest.fixture
def export(tmp_path):
    def run(kind="glb", also=(), scene=None, **options):
        path, only = save(tmp_path / "asset.blend"), ("contract", "export.dropped", *also)
        report = run_here(ExportCheckJob, path, export=Export(kind, options), only=only, scene=scene)
        assert report.status != "error", (report.error, report.checks)
        return [finding for finding in report.findings if finding.severity != "info"]

    return run


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("glb", {"export_extras": True}),
        ("glb", {"export_extras": True, "export_anim_slide_to_zero": True, "export_def_bones": True}),
        ("fbx", {"use_custom_props": True}),
        ("fbx", {"use_custom_props": True, "global_scale": 100, "add_leaf_bones": False}),
    ],
)
def test_conventions_of_a_format_are_no_loss(export, kind, options):
    game_asset()
    bpy.context.scene.render.fps = 30
    named("HeroRig").location.y = 2
    named("Crate")["health"] = 100
    door = add("cube", "Door", size=1, location=(6, 0, 0))
    clip(door, "Open", door, "rotation_euler", 2, 1.2)
    assert [finding.message for finding in export(kind, **options)] == []


@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_the_clip_that_an_importer_plays_first_leaves_no_trace(export, kind):
    lid = add("cube", "Lid")
    close = clip(lid, "Close", lid, "rotation_euler", 0, 1.2, frames=(0, 1, 11))
    assert close.frame_range[0] == 0 and lid.rotation_euler.x == 0
    assert export(kind, PLACES) == []


def test_two_characters_with_long_names_in_one_fbx(export):
    bpy.context.scene.frame_end = 11
    rig, guard = character("SK_MainCharacter_Skeleton"), character("Guard", (2, 0, 0))
    swing(rig, "Two_Handed_Melee_Attack_Spinning_Left", "Head", 0, 0.8)
    swing(rig, "Two_Handed_Melee_Attack_Spinning_Right", "Head", 0, -0.8, "playing")
    swing(guard, "Stand", "Hips", 0, 0.3, "playing")
    assert export("fbx", PLACES) == []


def test_a_small_thing_on_a_bone_is_judged_by_the_size_of_its_character(export):
    swing(rig := character(), "Idle", "Hips", 0, 0.1, "playing")
    ring = add("cube", "Ring", size=0.02)
    ring.parent, ring.parent_type, ring.parent_bone = rig, "BONE", "Head"
    assert export("fbx", PLACES, bake_anim_simplify_factor=2) == []


@pytest.mark.parametrize("kind", ["CORRECTIVE_SMOOTH", "TRIANGULATE"])
def test_what_a_modifier_makes_of_a_pose_is_not_exported(export, kind):
    swing(character(), "Kick", "Spine", 0, 1.5)
    modifier = named("Hero").modifiers.new(kind, kind)
    if bends := kind == "CORRECTIVE_SMOOTH":
        modifier.factor, modifier.iterations = 1, 20
    assert [(f.check, f.object) for f in export()] == [("contract.weights", "Hero")] * bends


def test_a_dropped_target_is_no_leaf_bone(export):
    swing(character(), "Kick", "Spine", 0, 0.9)

    def add_target(bones):
        target = bones.new("Target")
        target.head, target.tail, target.use_deform = bones["Tip"].tail, (0, 1, 2.4), False

    in_edit_mode("HeroRig", add_target)
    assert export("fbx", use_armature_deform_only=True) == []


def test_a_bone_left_posed_is_blamed_and_not_the_root_that_deforms_nothing(export):
    rig = character()
    in_edit_mode("HeroRig", lambda bones: setattr(bones.new("Root"), "tail", (0, 1, 0)))
    in_edit_mode("HeroRig", lambda bones: setattr(bones["Hips"], "parent", bones["Root"]))
    rig.data.bones["Root"].use_deform = False
    clip(rig, "Walk", rig.pose.bones["Root"], "location", 1, 2)
    rig.pose.bones["Head"].rotation_euler.x = 0.5
    (finding,) = export("fbx")
    assert "does not key 'Head'" in finding.cause


def test_a_scene_that_is_not_on_screen_keeps_its_places(export):
    first, bpy.context.window.scene = bpy.context.scene, bpy.data.scenes.new("Game")
    add("cube", location=(3, 0, 0))
    bpy.context.window.scene = first
    assert export("glb", PLACES, scene="Game") == []


def test_what_is_disabled_in_viewports_arrives_at_the_origin(export):
    add("cube", "Crate", location=(3, 0, 0))
    add("cube", "UCX_Crate", location=(3, 0, 0)).hide_render = True
    named("UCX_Crate").hide_viewport = empty("SOCKET_Top", (3, 0, 1)).hide_viewport = True
    found = export()
    assert {finding.object for finding in found} == {"UCX_Crate", "SOCKET_Top"}
    assert all("disabled in viewports" in f.cause and f.fix.startswith("Enable it") for f in found)


def test_a_lost_clip_that_plays_is_named(export):
    game_asset()
    (finding,) = export("glb", PLACES, export_animation_mode="NLA_TRACKS")
    assert "lacks the clip 'Idle'" in finding.message and "export_animation_mode=ACTIONS" in finding.fix


def test_fbx_bakes_the_pose_that_another_clip_left(export):
    swing(rig := character(), "Wave", "Head", 2, 0.8)
    swing(rig, "Idle", "Hips", 0, 0.2, "playing")
    bpy.context.scene.frame_set(6)
    (finding,) = export("fbx")
    assert "'Hips'" in finding.cause and finding.fix.startswith("Key the whole character")


def test_a_uv_map_that_a_modifier_does_away_with_is_no_loss(export):
    add("cube").modifiers.new("Remesh", "REMESH").voxel_size = 0.5
    assert export(export_apply=True) == []


def test_a_modifier_that_changes_a_moving_object_over_time_is_the_cause(export):
    flag = add("grid", "Flag")
    flag.modifiers.new("Wave", "WAVE")
    clip(flag, "Hoist", flag, "location", 2, 1, "playing")
    (finding,) = export("glb", PLACES, export_apply=True)
    assert "Wave modifier changes it over time" in finding.cause


def test_clips_that_the_exporter_leaves_out(export):
    game_asset()
    lost, *renamed = export(export_animation_mode="ACTIVE_ACTIONS")
    assert (lost.object, lost.severity) == ("HeroRig", "error") and "'Kick' and 'Wave'" in lost.message
    assert all(finding.severity == "warning" and "'Idle'" in finding.message for finding in renamed)


def test_kept_clip_is_lost_beside_a_second_armature(export):
    swing(rig := character(), "Idle", "Hips", 0, 0.1, "playing")
    swing(rig, "Kick", "Spine", 0, 0.9, "kept")
    character("Guard", (2, 0, 0))
    (finding,) = export()
    assert "'Kick'" in finding.message and "fake user" in finding.cause


def test_bendy_bone_in_a_stashed_clip(export):
    rig = character()
    rig.data.bones["Spine"].bbone_segments = 8
    clip(rig, "Bend", rig.pose.bones["Spine"], "bbone_curveinx", -1, 0.6)
    swing(rig, "Idle", "Hips", 0, 0.1, "playing")
    (finding,) = export()
    assert finding.severity == "error" and "'Spine' is a bendy bone" in finding.cause
    assert finding.fix.startswith("Set its Segments to 1") and "in vain" not in finding.fix


def test_preserve_volume_shows_only_in_a_stashed_clip(export):
    swing(character(), "Twist", "Head", 1, 2.5)
    named("Hero").modifiers[0].use_deform_preserve_volume = True
    (finding,) = export()
    assert finding.check == "contract.weights" and "Preserve Volume" in finding.cause


@pytest.mark.parametrize(
    ("kind", "options", "check", "word"),
    [
        ("fbx", {"object_types": "MESH,ARMATURE"}, "contract.sockets", "SOCKET_"),
        # Blender turns the bones, and not what hangs from them.
        ("fbx", {"primary_bone_axis": "X", "secondary_bone_axis": "Y"}, "contract.sockets", "turned"),
        ("fbx", {"colors_type": "NONE"}, "contract.colors", "'Wear'"),
        ("glb", {"use_renderable": True}, "contract.colliders", "UCX_Crate"),
        ("glb", {"export_texcoords": False}, "contract.uv_maps", "'Lightmap'"),
    ],
)
def test_what_an_option_leaves_out_is_one_error(export, kind, options, check, word):
    game_asset()
    (finding,) = export(kind, **options)
    assert (finding.check, finding.severity) == (check, "error") and word in finding.message


def test_what_a_format_cannot_carry_is_a_warning(export):
    add("cube").data.uv_layers.new(name="Lightmap")
    (finding,) = export("obj")
    assert finding.severity == "warning" and "'Lightmap'" in finding.message


def test_usd_keeps_all_but_the_clips_that_do_not_play(export):
    game_asset()
    finding, *others = export("usd", export_animation=True, evaluation_mode="VIEWPORT")
    assert others == []
    assert finding.severity == "warning" and "'Kick' and 'Wave'" in finding.message


@pytest.mark.parametrize(("kind", "options"), [("glb", {"export_apply": True}), ("fbx", {})])
@pytest.mark.parametrize("writer", ["UV_WARP", "NODES"])
def test_uvs_that_a_modifier_writes_are_not_held_to_the_stored_ones(export, kind, options, writer):
    if writer == "UV_WARP":
        add("monkey").modifiers.new("Scroll", writer).offset = (0.3, 0.1)
    else:
        tree = add_nodes_modifier(add("monkey"), "Planar").node_group
        store = add_node(tree, "GeometryNodeStoreNamedAttribute", data_type="FLOAT2", domain="CORNER")
        store.inputs["Name"].default_value = "UVMap"
        tree.links.new(add_node(tree, "NodeGroupInput").outputs[0], store.inputs[0])
        tree.links.new(add_node(tree, "GeometryNodeInputPosition").outputs[0], store.inputs["Value"])
        add_node(tree, "NodeGroupOutput", {0: store})
    assert export(kind, **options) == []


@pytest.mark.parametrize("kind", ["glb", "fbx"])
def test_an_armature_left_in_rest_position_exports_still_clips(export, kind):
    game_asset()
    named("HeroRig").data.pose_position = "REST"
    (found,) = export(kind)
    assert "Rest Position" in found.cause and found.fix.startswith("Switch the armature to Pose Position")


@pytest.mark.parametrize("kind", ["glb", "fbx"])
@pytest.mark.parametrize("pieces", [1, 2])
def test_a_keyed_instance_keeps_its_clip(export, kind, pieces):
    kit = bpy.data.collections.new("Rock")
    for part in (add("cone", "Rock", location=(0, 0, 3 * index)) for index in range(pieces)):
        bpy.context.collection.objects.unlink(part)
        kit.objects.link(part)
    for x in (0, 12, 4, 8):
        bpy.ops.object.collection_instance_add(collection="Rock", location=(x, 0, 0))
    clip(rock := bpy.context.object, "Roll", rock, "location", 1, 2)
    assert export(kind, also=PLACES) == []


def test_custom_properties_left_out_are_one_warning(export):
    add("cube")["health"] = add("cone", "Other", location=(3, 0, 0))["speed"] = 3
    (finding,) = export()
    assert finding.severity == "warning" and "health" in finding.message and "speed" in finding.message


@pytest.mark.parametrize(("value", "use"), [(-1, "playing"), (2, "stashed")])
def test_a_shape_key_may_play_beyond_the_importers_slider(export, value, use):
    character()
    smile = (keys := named("Hero").data.shape_keys).key_blocks["Smile"]
    smile.slider_min, smile.slider_max, bpy.context.scene.frame_end = -1, 2, 11
    clip(keys, "Grin", smile, "value", -1, value, use)
    assert export(also=PLACES) == []
