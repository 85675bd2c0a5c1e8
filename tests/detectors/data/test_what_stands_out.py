"""By default a fault is an error or a warning only if someone could tell."""

import bpy
import pytest
from data_workshop import findings, paint, set_uvs, skin
from geometry_bench import joined
from workshop import add, add_camera, new_file, plug, raised, save, shader, validate

from sceneproof.capture import compat

pytestmark = [pytest.mark.usefixtures("empty_file"), pytest.mark.capture]


def severities(check, **settings):
    return [found.severity for found in findings(check, **settings)]


def smeared():
    paint(cube := add("cube"))
    set_uvs(cube, lambda face, position, uv: position.xy / 2)


def half_painted():
    mesh = add("cube").data
    mesh.materials.append(None)
    mesh.polygons.foreach_set("material_index", [0, 0, 0, 1, 1, 1])


def seamed():
    add_camera((0, -9, 90), (0, 0, 99))
    mesh = add("cube").data
    mesh.shade_smooth()
    mesh.polygons[3].flip()


def flush():
    add("cube")
    return add("cube", "Other", (0.1, 0.1, 0.8), location=(0.5, 0, 0))


@pytest.mark.parametrize(
    ("check", "build"),
    [
        ("uv.stretch", smeared),
        ("material.empty_slot", half_painted),
        ("mesh.flipped_faces", seamed),
        ("scene.z_fighting", flush),
    ],
)
def test_a_blemish_counts_by_how_much_of_the_view_it_covers(check, build, tmp_path):
    build()
    add("plane", "Floor", size=200, location=(0, 0, -1))
    assert severities(check) == ["warning"]
    for x in (-30, 30):
        add("cube", f"House{x}", size=20, location=(x, 0, 9))
    assert severities(check) == ["info"]
    add_camera((3, -5, 3))
    assert severities(check) == ["warning"]
    add_camera((3, -5, 3), (30, 0, 9))
    assert severities(check) == ["info"]
    path = save(tmp_path / "street.blend")
    assert raised(validate(path, only=(check,), profile="render"))


def test_one_piece_inside_out_shows_only_in_an_engine_that_culls():
    (leg := add("cube", "Leg", location=(3, 0, 0))).data.flip_normals()
    joined(add("cube"), leg)
    assert severities("mesh.flipped_faces") == ["info"]
    assert severities("mesh.flipped_faces", culling="always") == ["error"]


def test_cut_out_cards_may_overlap():
    paint(flush(), socket="Alpha")
    assert severities("scene.z_fighting") == ["info"]


def test_the_body_of_a_machine_needs_no_weights_but_that_of_a_skeleton_does():
    propeller = add("cube", "Propeller", location=(0, 0, 3))
    groups, rig = skin(propeller, 2), bpy.context.object
    add("cube", "Body").modifiers.new("Armature", "ARMATURE").object = rig
    assert severities("rig.unweighted") == ["error", "error"]
    groups[0].add(range(8), 1, "REPLACE")
    assert severities("rig.unweighted") == ["info"]
    assert severities("rig.unweighted", allow_still_body=False) == ["error"]
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones[1].parent = rig.data.edit_bones[0]
    bpy.ops.object.mode_set(mode="OBJECT")
    assert severities("rig.unweighted") == ["error"]


@pytest.mark.parametrize(
    ("bones", "chin", "severity"), [(1, -0.6, "info"), (1, 0.6, "error"), (3, -0.6, "error")]
)
def test_a_rig_for_the_jaw_alone_needs_no_weights_on_the_head(tmp_path, bones, chin, severity):
    head = add("monkey")
    skin(head, bones)[0].add([v.index for v in head.data.vertices if v.co.z < chin], 1, "REPLACE")
    assert severities("rig.unweighted") == [severity]
    report = validate(save(tmp_path / "head.blend"), only=("rig.unweighted",), profile="unity")
    assert [found.severity for found in report.findings] == ["error"]


@pytest.mark.parametrize(
    ("row", "is_shifted", "severity"), [(0, False, "info"), (0, True, "error"), (1, False, "error")]
)
def test_the_edge_on_which_a_page_turns_needs_no_weights(row, is_shifted, severity):
    page = add("grid")
    for vertex in page.data.vertices:
        vertex.co = vertex.co.x, 0, vertex.co.y + 1
    skin(page, 1)[0].add([v.index for v in page.data.vertices if abs(v.co.z - row) > 0.01], 1, "REPLACE")
    (root := bpy.context.object.pose.bones[0]).location.x = is_shifted
    root.keyframe_insert("location", frame=9)
    root.location.x = 0
    root.keyframe_insert("location", frame=1)
    assert severities("rig.unweighted") == [severity]


def test_a_dense_coat_that_was_joined_after_skinning_is_no_body():
    skin(joined(add("cube"), add("uv_sphere", "Coat", radius=2)), 1)[0].add(range(8), 1, "REPLACE")
    assert severities("rig.unweighted") == ["error"]


def test_keys_that_no_name_would_revive_are_leftovers(tmp_path):
    for name, path in (("Dropped", "use_render_emitter"), ("Copied", 'modifiers["Cloth"].settings.mass')):
        obj = add("cube", name)
        obj.modifiers.new("Smooth", "SUBSURF")
        for frame, obj.location.x in enumerate((0, 1)):
            obj.keyframe_insert("location", index=0, frame=frame)
        ((_, curves),) = compat.playing_curves(obj)
        next(iter(curves)).data_path = path
    report = validate(save(tmp_path / "a.blend"), only=("rig.broken_channel",))
    assert [found.severity for found in report.findings] == ["info", "info"]


@pytest.mark.parametrize("folder", ["4.0/scripts/addons/toon", "4.2/extensions/user_default/toon", "toon"])
def test_a_lost_shader_library_is_an_error_that_names_its_addon(tmp_path, folder):
    (library := tmp_path / folder / "shaders.blend").parent.mkdir(parents=True)
    bpy.data.node_groups.new("Toon", "ShaderNodeTree").use_fake_user = True
    save(library)
    new_file()
    with bpy.data.libraries.load(str(library), link=True) as (_, linked):
        linked.node_groups = ["Toon"]
    shader(add("cube")).id_data.nodes.new("ShaderNodeGroup").node_tree = linked.node_groups[0]
    path = save(tmp_path / "level.blend")
    library.unlink()
    (found,) = validate(path, only=("scene.missing_library",)).findings
    assert found.severity == "error" and ("add-on 'toon'" in found.cause) == (folder != "toon")


def test_a_piece_without_weights_may_stand_still_unless_it_tears():
    groups = skin(joined(add("cube"), add("cube", "Hips", location=(0, 0, 3))), 2)
    groups[0].add(range(8), 1, "REPLACE")
    assert severities("rig.unweighted") == ["info"]
    groups[0].add([8], 1, "REPLACE")
    assert severities("rig.unweighted") == ["error"]


def test_a_lamp_that_has_lost_its_target_matters_only_in_a_shot(tmp_path):
    def found():
        return raised(validate(save(tmp_path / "a.blend"), only=("rig.broken_constraint",)))

    add("cube")
    bpy.ops.object.light_add(type="SPOT")
    bpy.context.object.constraints.new("TRACK_TO")
    assert not found()
    add_camera((0, -5, 5))
    assert found() == [("rig.broken_constraint", "Spot")]


def test_a_lost_sky_tints_the_shadows_also_behind_a_transparent_film():
    add("cube")
    scene = bpy.context.scene
    add_camera((0, -5, 5))
    scene.world = bpy.data.worlds.new("Sky")
    background = compat.enable_nodes(scene.world).nodes["Background"]
    image = plug(background, "Color", "ShaderNodeTexEnvironment").image = bpy.data.images.new("sky", 4, 4)
    image.source, image.filepath = "FILE", "//gone.hdr"
    bpy.ops.object.light_add(type="SUN")
    bpy.context.object.data.energy, background.inputs["Strength"].default_value = 5, 0.3
    scene.render.film_transparent = True
    assert severities("texture.missing") == ["error"]
