"""Which lost files a render would miss, by every way in which it can reach them."""

import bpy
import cv2
import pytest
from small_shot import composite, key, strips
from workshop import add, add_camera, blotches, new_file, plug, raised, save, shader, validate

from sceneproof.capture import compat

pytestmark = [pytest.mark.usefixtures("empty_file"), pytest.mark.capture]
ONLY = ("file.missing", "texture.missing")


@pytest.fixture
def path(tmp_path):
    bpy.context.scene.frame_end = 4
    return save(tmp_path / "shot.blend")


def lost_image(text="//lost.png"):
    image = bpy.data.images.new("Lost", 4, 4)
    image.source, image.filepath = "FILE", text
    return image


def painted(name="User", image=None):
    obj = add("cube", name)
    plug(shader(obj), "Base Color", "ShaderNodeTexImage").image = image or lost_image()
    return obj


def spare_material():
    material = (obj := painted()).active_material
    bpy.data.objects.remove(obj)
    return material


def linked_scene(folder):
    """Of a library in which an object lacks its texture."""
    new_file()
    painted()
    add_camera((0, -5, 0))
    library = save(folder / "set.blend")
    new_file()
    save(folder / "shot.blend")
    with bpy.data.libraries.load(str(library), link=True) as (source, target):
        target.scenes = source.scenes
    return target.scenes[0]


def displaced():
    modifier = add("cube", "User").modifiers.new("Displace", "DISPLACE")
    modifier.texture = bpy.data.textures.new("Height", "IMAGE")
    modifier.texture.image, modifier.show_render = lost_image(), False
    return modifier


def in_the_compositor(_):
    composite("CompositorNodeImage").image = lost_image()


def as_a_layers_override(_):
    bpy.context.view_layer.material_override = spare_material()


def in_a_linked_scene_strip(folder):
    scene = linked_scene(folder)
    strips().new_scene("Shot", scene, 1, 1)


def in_a_linked_set(folder):
    scene = linked_scene(folder)
    bpy.context.scene.background_set = scene


def in_a_nested_edit(_):
    strips(reel := bpy.data.scenes.new("Reel")).new_image("Plate", "//lost.png", 1, 1)
    strips().new_scene("Reel", reel, 1, 1).scene_input = "SEQUENCER"


def in_a_modifier_that_comes_on(_):
    key(displaced(), "show_render", {1: False, 3: True})


def on_a_latecomer_beside_a_namesake(folder):
    (folder / "wall").mkdir()
    cv2.imwrite(str(folder / "wall" / "lost.png"), blotches())
    painted("Wall", bpy.data.images.load(str(folder / "wall" / "lost.png")))
    key(painted(), "hide_render", {1: True, 3: False})


def faded_in(_):
    key(mixed_out(_).inputs[0], "default_value", {1: 0, 3: 1})


def on_a_cutter_that_lends_its_material(_):
    on_a_cutter(_).material_mode = "TRANSFER"


@pytest.mark.parametrize(
    "build",
    [
        in_the_compositor,
        as_a_layers_override,
        in_a_linked_scene_strip,
        in_a_linked_set,
        in_a_nested_edit,
        in_a_modifier_that_comes_on,
        on_a_latecomer_beside_a_namesake,
        on_a_cutter_that_lends_its_material,
        faded_in,
    ],
)
def test_a_file_that_a_render_reads_is_missed(path, build):
    build(path.parent)
    add("plane", "Floor")
    (found,) = validate(save(path), only=ONLY).findings
    assert found.severity == "error" and "'lost.png' is missing" in found.message


@pytest.mark.parametrize(
    ("build", "reader"),
    [(in_the_compositor, "the compositor"), (as_a_layers_override, "a view layer's override")],
)
def test_what_no_object_uses_names_the_part_of_the_scene_that_does(path, build, reader):
    build(path.parent)
    add("plane", "Floor")
    assert validate(save(path), only=ONLY).findings[0].message.endswith(f"It is read by {reader}.")


def on_a_cutter(_):
    modifier = add("cube", "Wall", size=1, location=(1, 1, 1)).modifiers.new("Cut", "BOOLEAN")
    modifier.object = painted()
    modifier.object.hide_render = True
    return modifier


def in_a_compositor_that_is_off(_):
    in_the_compositor(_)
    bpy.context.scene.render.use_compositing = False


def under_an_objects_own_material(_):
    slot = painted().material_slots[0]
    slot.link, slot.material = "OBJECT", bpy.data.materials.new("Plain")


def hidden_inside_an_instance(_):
    (obj := painted()).hide_render = True
    obj.users_collection[0].objects.unlink(obj)
    (kit := bpy.data.collections.new("Kit")).objects.link(obj)
    bpy.ops.object.collection_instance_add(collection=kit.name)


def in_a_modifier_that_is_off(_):
    displaced()


def shown_only_after_the_range(_):
    key(painted(), "hide_render", {1: True, 50: False})


def in_a_muted_channel(_):
    strips().new_image("Plate", "//lost.png", 1, 1)
    bpy.context.scene.sequence_editor.channels[1].mute = True


def in_a_sequencer_that_is_off(_):
    strips().new_image("Plate", "//lost.png", 1, 1)
    bpy.context.scene.render.use_sequencer = False


def mixed_out(_):
    mix = plug(shader(add("cube")), "Base Color", "ShaderNodeMixRGB")
    plug(mix, 1, "ShaderNodeRGB")
    plug(mix, 2, "ShaderNodeTexImage").image, mix.inputs[0].default_value = lost_image(), 0
    return mix


def behind_a_muted_mix(_):
    mixed_out(_).mute = True


@pytest.mark.parametrize(
    "build",
    [
        on_a_cutter,
        in_a_compositor_that_is_off,
        under_an_objects_own_material,
        hidden_inside_an_instance,
        in_a_modifier_that_is_off,
        shown_only_after_the_range,
        in_a_muted_channel,
        in_a_sequencer_that_is_off,
        mixed_out,
        behind_a_muted_mix,
    ],
)
def test_a_file_that_no_render_reads_is_not_missed(path, build):
    build(path.parent)
    add("plane", "Floor")
    assert raised(validate(save(path), only=ONLY)) == []


def sequence(folder, numbers, first=None):
    for number in numbers:
        cv2.imwrite(str(folder / f"fire_{number:04}.png"), blotches())
    image = lost_image(f"//fire_{first or numbers[0]:04}.png")
    image.source = "SEQUENCE"
    user = painted(image=image).active_material.node_tree.nodes["Image Texture"].image_user
    user.frame_duration, user.frame_offset = 4, 0
    return user


def causes(path):
    return [found.cause for found in validate(save(path), only=ONLY).findings]


def test_a_sequence_whose_offset_shows_none_of_its_frames(path):
    sequence(path.parent, range(1001, 1005))
    assert causes(path) == ["there is no fire_0001.png, fire_0002.png, fire_0003.png and 1 more"]


def test_a_sequence_may_be_named_after_a_frame_that_it_never_shows(path):
    sequence(path.parent, range(102, 106), first=101).frame_offset = 101
    assert causes(path) == []


def test_a_keyed_offset_chooses_the_frames(path):
    (user := sequence(path.parent, [1, 2, 5, 6])).frame_duration = 1
    key(user, "frame_offset", {1: 0, 2: 1, 3: 3, 4: 4})
    assert causes(path) == ["there is no fire_0004.png"]


def test_a_driven_offset_may_show_any_frame(path):
    sequence(path.parent, [1, 2, 3, 5]).driver_add("frame_offset").driver.expression = "frame"
    assert causes(path) == ["there is no fire_0004.png"]


@pytest.mark.parametrize("entry", [None, ("hide_render", True, False), ("scale", (0, 0, 0), (1, 1, 1))])
def test_before_its_start_a_sequence_shows_frame_zero_unless_keys_bring_it_in(path, entry):
    sequence(path.parent, [1, 2]).frame_start = 3
    if entry:
        key(bpy.data.objects["User"], entry[0], {2: entry[1], 3: entry[2]})
    add("plane", "Floor")
    assert causes(path) == ["there is no fire_0000.png"] * (not entry)


def test_an_overlay_that_starts_later_needs_no_frame_zero(path):
    sequence(path.parent, [1, 2])
    node = composite("CompositorNodeImage")
    node.image, node.frame_duration, node.frame_start, node.frame_offset = bpy.data.images[0], 2, 3, 0
    bpy.data.objects["User"].active_material = None
    assert causes(path) == []


def test_namesakes_that_two_scenes_lack_are_both_told(path):
    for folder in "ab":
        bpy.context.window.scene = bpy.data.scenes.new(folder)
        strips().new_image("Plate", f"//{folder}/lost.png", 1, 1)
    assert sorted(causes(path)) == ["nothing is at //a/lost.png", "nothing is at //b/lost.png"]


@pytest.mark.parametrize("content", [b"", b"version https://git-lfs.github.com/spec/v1\n"])
def test_a_frame_that_is_there_only_by_name(path, content):
    sequence(path.parent, range(1, 5))
    path.with_name("fire_0003.png").write_bytes(content)
    assert causes(path) == ["fire_0003.png is empty, or a Git LFS pointer that was never pulled"]


@pytest.mark.skipif(bpy.app.version < (4, 5), reason="there are no Import nodes")
@pytest.mark.parametrize("source", ["FunctionNodeInputString", "NodeGroupInput"])
def test_a_path_that_is_wired_to_an_import_node(path, source):
    tree = bpy.data.node_groups.new("Import", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    tree.interface.new_socket("File", socket_type="NodeSocketString")
    node = plug(plug(tree.nodes.new("NodeGroupOutput"), 0, "GeometryNodeImportOBJ"), "Path", source)
    (modifier := add("cube").modifiers.new("Import", "NODES")).node_group = tree
    if source == "NodeGroupInput":
        next(compat.node_modifier_sockets(modifier))[2]("//lost.obj")
    else:
        node.string = "//lost.obj"
    assert causes(path) == ["nothing is at //lost.obj"]


def test_baked_particles_need_the_frames_at_which_they_live(path):
    bpy.context.scene.frame_end = 12
    system = add("cube").modifiers.new("Sparks", "PARTICLE_SYSTEM").particle_system
    system.settings.count, system.settings.frame_end, system.settings.lifetime = 20, 2, 6
    system.point_cache.use_disk_cache = True
    bpy.ops.ptcache.bake_all()
    assert causes(path) == []
    next(path.parent.rglob("*_000005_*.bphys")).unlink()
    assert raised(validate(path, only=ONLY)) == [("file.missing", "Prop")]


def test_what_a_shot_lacks_is_told_once_beside_its_edit(path):
    painted().constraints.new("TRACK_TO")
    add_camera((0, -5, 0))
    strips(edit := bpy.data.scenes.new("Edit")).new_scene("Shot", bpy.context.scene, 1, 1)
    bpy.context.window.scene, only = edit, (*ONLY, "rig.broken_constraint")
    assert [name for _, name in raised(validate(save(path), only=only))] == ["User", "User"]
    assert len(raised(validate(path, only=only, scene="Edit"))) == 2
