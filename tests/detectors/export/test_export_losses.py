"""Real round trips through Blender's exporters: each loss is found, with its cause."""

import math

import bpy
import numpy as np
import pytest
from export_bench import COLOR, EACH_FORMAT, SHAPE, WITH_ANIMATION, cause_of, gate, keyed_cube, rigged
from workshop import (
    add,
    add_texture,
    blotches,
    named,
    new_file,
    open_file,
    plug,
    raised,
    save,
    scatter,
    shader,
)

pytestmark = pytest.mark.usefixtures("empty_file")
WITH_MODIFIERS = {"glb": {"export_apply": True}, "fbx": {}, "usd": {"export_subdivision": "TESSELLATE"}}


def with_shape_key(prop):
    prop.shape_key_add(name="Basis")
    key = prop.shape_key_add(name="Big smile")
    key.value = 0
    key.data[0].co *= 1.5


@pytest.mark.capture
@pytest.mark.parametrize("kind", ["glb", "gltf", "fbx", "usd", "obj"])
def test_textured_hierarchy_loses_nothing(export, tmp_path, kind):
    child, parent = add("monkey", "Prop.001"), add("cube", "Big parent", location=(0, 0, -3))
    squares = (np.indices((64, 64)) // 8).sum(axis=0) % 2
    add_texture(child, tmp_path / "wood.png", np.uint8([(25, 50, 200), (200, 75, 25)])[squares])
    child.parent, child.location.z, child.rotation_euler.z = parent, 3, math.radians(45)
    parent.scale, parent.rotation_euler.x = (2, 2, 2), 0.4
    report = export(kind)
    assert raised(report) == [] and "Compared 2 objects" in report.notes[0]


@EACH_FORMAT
def test_procedural_node_is_said_once(export, kind):
    plug(shader(add("cube")), "Base Color", "ShaderNodeTexVoronoi")
    add("cone", "Second", location=(4, 0, 0)).data.materials[0] = named().active_material
    (finding,) = export(kind).findings
    assert finding.check == "color.changed" and {finding.object, *finding.related} == {"Prop", "Second"}
    assert "Voronoi Texture node on Base Color" in finding.cause and finding.fix.startswith("Bake")


@pytest.mark.parametrize(("kind", "options"), [("glb", {}), ("fbx", {"use_mesh_modifiers": "off"})])
def test_apply_modifiers_off(export, kind, options):
    add("cube").modifiers.new("Subdivision", "SUBSURF").levels = 2
    assert "Apply Modifiers was off" in cause_of(export(kind, **options), SHAPE)


@EACH_FORMAT
def test_modifiers_applied(export, kind):
    add("cube").modifiers.new("Subdivision", "SUBSURF").levels = 2
    assert raised(export(kind, **WITH_MODIFIERS[kind])) == []


@EACH_FORMAT
def test_viewport_levels_below_render_levels(export, kind):
    modifier = add("cube").modifiers.new("Subdivision", "SUBSURF")
    modifier.levels, modifier.render_levels = 0, 3
    options = WITH_MODIFIERS[kind] | ({"evaluation_mode": "VIEWPORT"} if kind == "usd" else {})
    assert "viewport levels at 0 and render levels at 3" in cause_of(export(kind, **options), SHAPE)


def test_instances_not_realised(export):
    scatter(add("grid", size=20, x_subdivisions=2, y_subdivisions=2), add("cone", "Tree"))
    report = export(export_apply=True, use_renderable=True, export_gn_mesh=False)
    (finding,) = report.findings
    assert finding.object == "Prop" and "instances are not realised" in finding.cause


@EACH_FORMAT
def test_collection_instance_arrives_as_its_pieces(export, kind):
    kit = bpy.data.collections.new("Kit")
    for part in (add("cube", "Base"), add("cone", "Roof", (0.8, 0.1, 0.1), location=(0, 0, 2))):
        bpy.context.collection.objects.unlink(part)
        kit.objects.link(part)
    bpy.ops.object.collection_instance_add(collection="Kit", location=(3, 0, 0), rotation=(0, 0, 1))
    assert raised(export(kind)) == []


@EACH_FORMAT
def test_instances_that_are_named_like_their_contents(export, kind):
    kit = bpy.data.collections.new("Board")
    for part in (add("cube", "Board"), add("cone", "Knife", location=(0, 0, 2))):
        bpy.context.collection.objects.unlink(part)
        kit.objects.link(part)
    for x in (0, 12, 4, 16, 8):
        bpy.ops.object.collection_instance_add(collection="Board", location=(x, 0, 0))
    assert raised(export(kind)) == []


@pytest.mark.parametrize("is_textured", [False, True])
def test_an_emission_shader_arrives_as_a_black_surface_that_glows(export, tmp_path, is_textured):
    image = add_texture(prop := add("uv_sphere"), tmp_path / "screen.png", blotches() // 4)
    glow = plug(shader(prop).id_data.nodes["Material Output"], "Surface", "ShaderNodeEmission")
    glow.inputs["Color"].default_value = (1, 0.4, 0.1, 1)
    if is_textured:
        glow.id_data.links.new(image.outputs["Color"], glow.inputs["Color"])
    assert raised(export()) == []


def test_an_excluded_collection_is_kept_out_by_visible_objects(export):
    add("cone", "Hero", location=(4, 0, 0))
    scene, prop = bpy.context.scene, add("cube")
    scene.collection.children.link(collection := bpy.data.collections.new("Drafts"))
    prop.users_collection[0].objects.unlink(prop)
    collection.objects.link(prop)
    scene.view_layers[0].layer_collection.children["Drafts"].exclude = True
    assert ". Switch on Visible Objects" in cause_of(export(), [("scene.added", "Prop")])


@pytest.mark.parametrize("kind", ["fbx", "usd"])
def test_point_filtering_is_lost(export, tmp_path, kind):
    add_texture(add("cube"), tmp_path / "pixels.png", blotches()[::8, ::8]).interpolation = "Closest"
    assert "Closest interpolation of an image in 'Prop paint'. Set it" in cause_of(export(kind), COLOR)


def test_the_choice_of_a_uv_map_is_lost(export, tmp_path):
    node = add_texture(prop := add("cube"), tmp_path / "wood.png", blotches())
    for corner in prop.data.uv_layers.new(name="Second").data:
        corner.uv *= 2
    plug(node, "Vector", "ShaderNodeUVMap").uv_map = "Second"
    assert "chooses. Map its images by the first" in cause_of(export("fbx"), COLOR)


@EACH_FORMAT
def test_shear(export, kind):
    child = add("cube", rotation=(0, 0, math.radians(45)))
    parent = add("cube", "Parent", location=(0, 0, -3))
    parent.scale.x = 3
    bpy.context.view_layer.update()
    # As Ctrl+P would leave it, before the parent is scaled once more.
    child.parent, child.matrix_parent_inverse = parent, parent.matrix_world.inverted()
    parent.scale.x = 6
    assert "cannot carry shear" in cause_of(export(kind), SHAPE)


@EACH_FORMAT
def test_shear_that_only_the_parent_inverse_undoes(export, kind):
    child, table = add("cube", rotation=(0.5, 0, 0)), add("cube", "Table", location=(0, 0, -3))
    table.scale = (2, 1, 0.1)
    child.parent, child.matrix_parent_inverse = table, table.matrix_basis.inverted()
    cause = cause_of(export(kind), SHAPE)
    assert "shear in its parent's space" in cause and "Apply the parent's scale" in cause


@pytest.mark.parametrize(("kind", "check"), [("glb", "scene.moved"), ("fbx", "scene.missing")])
def test_object_of_another_view_layer(export, kind, check):
    scene, prop = bpy.context.scene, add("cube", location=(0, 0, 3))
    add("plane", "Floor")
    scene.collection.children.link(collection := bpy.data.collections.new("Foreground"))
    prop.users_collection[0].objects.unlink(prop)
    collection.objects.link(prop)
    scene.view_layers.new("Second")
    scene.view_layers[0].layer_collection.children["Foreground"].exclude = True
    cause = cause_of(export(kind), [(check, "Prop")])
    assert "another view layer" in cause and ". Include its collection" in cause


def test_curve_that_is_coarser_in_the_viewport(export):
    bpy.ops.curve.primitive_bezier_circle_add()
    bpy.context.object.name, curve = "Prop", bpy.context.object.data
    curve.bevel_depth, curve.resolution_u, curve.render_resolution_u = 0.2, 2, 12
    cause = cause_of(export("fbx"), SHAPE)
    assert "viewport resolution at 2 and render resolution at 12. Make the viewport" in cause


def test_roughness_map_read_as_srgb(export, tmp_path):
    prop = add("uv_sphere")
    node = add_texture(prop, tmp_path / "rough.png", np.full((16, 16, 3), 128, np.uint8))
    node.id_data.links.remove(node.outputs[0].links[0])
    node.id_data.links.new(node.outputs[0], shader(prop).inputs["Roughness"])
    assert "reads rough.png as sRGB" in (cause := cause_of(export(), COLOR)) and ". Set its Color" in cause


def test_box_projection_is_named(export, tmp_path):
    add_texture(add("monkey"), tmp_path / "wood.png", blotches()).projection = "BOX"
    assert "the Box projection of the Image Texture node" in cause_of(export(), COLOR)


def test_painted_image_that_never_had_a_file_is_named(export):
    image = bpy.data.images.new("Painted", 16, 16)
    image.pixels = np.random.default_rng(0).random(16 * 16 * 4)
    image.pack()
    plug(shader(add("cube")), "Base Color", "ShaderNodeTexImage").image = image
    assert "the texture Painted was left behind" in cause_of(export("fbx"), COLOR)


@EACH_FORMAT
def test_hidden_object_that_ships_is_an_error(export, kind):
    add("cone", "Hero", location=(4, 0, 0))
    add("cube").hide_render = True
    report = export(kind, **({"evaluation_mode": "VIEWPORT"} if kind == "usd" else {}))
    assert "a hidden object shipped" in cause_of(report, [("scene.added", "Prop")])
    assert report.status == "failed"


@pytest.mark.parametrize(
    ("kind", "key"), [("glb", "use_selection"), ("fbx", "use_selection"), ("usd", "selected_objects_only")]
)
def test_left_out_of_the_selection(export, kind, key):
    add("cube")
    add("cone", "Hero", location=(4, 0, 0))
    assert "only selected objects" in cause_of(export(kind, **{key: True}), [("scene.missing", "Prop")])


@pytest.mark.parametrize(
    ("kind", "options"), [("glb", {"export_image_format": "NONE"}), ("fbx", {}), ("obj", {})]
)
def test_texture_left_behind(export, tmp_path, kind, options):
    add_texture(add("cube"), tmp_path / "wood.png").image.pack()
    (tmp_path / "wood.png").unlink()
    assert "wood.png was left behind" in cause_of(export(kind, **options), COLOR)


@pytest.mark.capture
@EACH_FORMAT
def test_animated_rig_with_a_shape_key_loses_nothing(export, kind):
    with_shape_key(rigged())
    bpy.context.scene.render.fps = 30
    bpy.context.scene.frame_set(12)
    assert raised(export(kind, **WITH_ANIMATION[kind])) == []


def test_influences_dropped_show_only_in_motion(export):
    rigged(bone_count=7)
    report = export()
    assert "follow up to 6 bones, and the export keeps 4" in cause_of(report, SHAPE)
    assert report.findings[0].frame == 25 and report.findings[0].message.startswith("At frame 25, ")
    bpy.ops.wm.open_mainfile(filepath=report.path)
    assert raised(export(export_all_influences=True)) == []


def test_pose_that_was_never_keyed_is_only_a_warning(export):
    rigged(keyed=False)
    report = export()
    assert "posed but not keyed" in cause_of(report, SHAPE) and report.status == "passed"


@EACH_FORMAT
def test_each_animated_object_plays_its_own_action(export, kind):
    for name, axis in (("Prop", 0), ("Other", 2)):
        prop = add("cube", name, location=(0, 3 * axis, 0))
        for frame in (0.8, 30):
            prop.location[axis] = frame / 10
            prop.keyframe_insert("location", frame=frame)
    assert raised(export(kind, **WITH_ANIMATION[kind])) == []


@pytest.mark.parametrize(("kind", "options"), [("glb", {"export_apply": True}), ("fbx", {})])
def test_shape_keys_lost_to_a_modifier(export, kind, options):
    with_shape_key(add("cube"))
    named().modifiers.new("Subdivision", "SUBSURF").levels = 2
    assert "drops shape keys" in cause_of(export(kind, **options), [("export.shape_keys", "Prop")])


def test_shape_keys_switched_off_in_usd(export):
    with_shape_key(add("cube"))
    assert "export_shapekeys" in cause_of(
        export("usd", export_shapekeys=False), [("export.shape_keys", "Prop")]
    )


def test_what_obj_can_never_carry_is_said_once(export):
    for index in range(3):
        prop = add("cube", f"Prop{index}", location=(3 * index, 0, 0))
        with_shape_key(prop)
        for frame in (1, 30):
            prop.location.z = frame / 10
            prop.keyframe_insert("location", frame=frame)
    findings = export("obj").findings
    assert [f.cause for f in findings] == ["OBJ cannot carry animation", "OBJ cannot carry shape keys"]
    assert all(len(finding.related) == 3 for finding in findings)


@pytest.mark.parametrize(("mode", "expected"), [("SPEC", []), ("COMPAT", [("export.lights", "Point")])])
def test_lights_in_other_units(export, mode, expected):
    bpy.ops.object.light_add(type="POINT")
    assert raised(export(export_lights=True, export_import_convert_lighting_mode=mode)) == expected


@pytest.mark.parametrize("kind", ["glb", "fbx", "obj"])
def test_cut_out_and_normal_map_lose_nothing(export, tmp_path, kind):
    prop, mask = add("plane"), np.uint8(blotches(2)[..., 0] > 128) * 255
    node = add_texture(prop, tmp_path / "leaf.png", np.dstack([blotches(), mask]))
    node.id_data.links.new(node.outputs["Alpha"], shader(prop).inputs["Alpha"])
    bumps = add_texture(
        prop, tmp_path / "bumps.png", np.maximum(blotches(3), np.uint8((230, 0, 0))), "Normal"
    )
    bumps.image.colorspace_settings.name = "Non-Color"
    node.id_data.links.new(
        bumps.outputs[0], plug(shader(prop), "Normal", "ShaderNodeNormalMap").inputs["Color"]
    )
    assert raised(export(kind)) == []


def test_shape_key_in_use_on_a_smooth_mesh(export):
    add("monkey").data.shade_smooth()
    with_shape_key(named())
    named().data.shape_keys.key_blocks[1].value = 1
    assert raised(export()) == []


def test_decal_left_out_is_no_piece_of_the_floor(export):
    add("plane", "Prop", (0.8, 0, 0), size=1, location=(0, 0, 0.001))
    add("plane", "Floor", size=4)
    assert raised(export(use_selection=True)) == [("scene.missing", "Prop")]


@pytest.mark.parametrize(
    ("kind", "scale", "check", "words"),
    [("fbx", 100, "export.matching", "100 times the size"), ("obj", 2, "shape.changed", "100% larger")],
)
def test_export_at_another_size(export, tmp_path, kind, scale, check, words):
    add_texture(add("monkey"), tmp_path / "wood.png")
    (finding,) = (f for f in export(kind, global_scale=scale).findings if f.severity != "info")
    assert finding.check == check and words in finding.message


@pytest.mark.parametrize("severity", ["error", "warning", "info"])
@pytest.mark.parametrize("check", ["export.dropped", "export.textures"])
def test_profile_decides_the_severity(tmp_path, check, severity):
    (tmp_path / "sceneproof.toml").write_text(f'[checks."{check}"]\nseverity = "{severity}"\n')
    if check == "export.dropped":
        keyed_cube()
    else:
        add_texture(add("cube"), tmp_path / "wood.png")
    report = gate(tmp_path, "a.obj", path_mode="ABSOLUTE")
    assert [f.severity for f in report.findings if f.check == check] == [severity]
    assert (report.status == "failed") == (severity == "error")


def test_a_path_arrives_in_usd_as_a_tube(export):
    add("cube")
    bpy.ops.curve.primitive_bezier_circle_add(radius=4)
    bpy.context.object.name = bpy.context.object.data.name = "Path"
    assert "as a tube. Disable the curve" in cause_of(export("usd"), [("scene.added", "Path")])
    bpy.data.objects["Path"].hide_render = True
    assert raised(export("usd")) == []


@pytest.mark.parametrize(("kind", "options"), [("fbx", {"embed_textures": True}), ("obj", {})])
def test_a_linked_texture_is_delivered_though_the_exporter_seeks_it_elsewhere(
    export, tmp_path, kind, options
):
    (folder := tmp_path / "library").mkdir()
    add_texture(add("cube"), folder / "wood.png", blotches()).image.filepath = "//wood.png"
    library = folder / "props.blend"
    bpy.ops.wm.save_as_mainfile(filepath=str(library), relative_remap=False)
    new_file()
    save(tmp_path / "scene.blend")
    with bpy.data.libraries.load(str(library), link=True, relative=True) as (source, target):
        target.materials = source.materials
    add("cube").active_material = target.materials[0]
    assert "make it local" in cause_of(export(kind, path_mode="COPY", **options), COLOR)
    open_file(tmp_path / "scene.blend")
    assert raised(gate(tmp_path, f"prop.{kind}")) == []
