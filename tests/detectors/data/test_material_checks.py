import bpy
import numpy as np
import pytest
from data_workshop import alarms, chequer, findings, only_alarm, paint, palette, set_uvs
from workshop import add, add_texture, plug, shader

from sceneproof.capture.files.loading import open_file
from sceneproof.capture.scene.read_materials import MaterialReader
from sceneproof.core.exchange.portability import lost_nodes
from sceneproof.core.scene.shader_flow import feeds_of

pytestmark = [pytest.mark.usefixtures("empty_file"), pytest.mark.capture]


def output(obj):
    return obj.active_material.node_tree.nodes["Material Output"]


def read(material):
    return MaterialReader(with_content=False).material(material)


def lost(obj, target):
    return [(item.node.label, item.socket) for item in lost_nodes(read(obj.active_material), target)]


def test_an_empty_slot_counts_once_a_face_uses_it():
    cube = add("cube")
    cube.data.materials.append(None)
    add("cube", "Never painted").data.materials.clear()
    assert not findings("material.empty_slot")
    cube.data.polygons[4].material_index = 1
    found = only_alarm("material.empty_slot")
    assert found.elements.indices.tolist() == [4] and "slot 2" in found.cause


def test_an_emptied_slot_does_not_stand_out_in_a_grey_blockout():
    add("cube").data.materials[0] = None
    add("cube", "Painted")
    assert findings("material.empty_slot") and not alarms("material.empty_slot")
    add("cube", "Painted too")
    assert alarms("material.empty_slot")
    bpy.ops.object.armature_add()
    bpy.context.object.pose.bones[0].custom_shape = bpy.data.objects["Prop"]
    assert findings("material.empty_slot") and not alarms("material.empty_slot")


def test_a_material_needs_a_surface_or_a_volume():
    cube = add("cube")
    cube.active_material.node_tree.links.clear()
    assert only_alarm("material.no_output").object == "Prop"
    plug(output(cube), "Volume", "ShaderNodeVolumeAbsorption")
    output(add("cube", "For EEVEE")).target = "EEVEE"
    assert not findings("material.no_output")


def test_lost_nodes_come_with_the_input_that_they_feed():
    cube = add("cube")
    paint(cube)
    cube.active_material.node_tree.nodes.new("ShaderNodeTexVoronoi")
    assert not findings("material.unsupported_nodes")
    plug(plug(shader(cube), "Roughness", "ShaderNodeValToRGB"), 0, "ShaderNodeTexNoise")
    assert lost(cube, "glb") == [("Color Ramp", "Roughness"), ("Noise Texture", "Roughness")]
    assert "Noise Texture (Roughness)" in only_alarm("material.unsupported_nodes", format="usd").message


def test_formats_differ_in_what_they_carry():
    cube = add("cube")
    paint(cube, socket="Color", into=plug(shader(cube), "Roughness", "ShaderNodeSeparateColor", 1))
    assert [bool(lost(cube, target)) for target in ("gltf", "usd", "fbx", "obj")] == [
        False,
        False,
        True,
        True,
    ]
    plug(output(cube), "Surface", "ShaderNodeEmission")
    assert (lost(cube, "gltf"), lost(cube, "fbx")) == ([], [("Emission", "Surface")])


def test_coordinates_other_than_uvs_are_lost():
    plug(paint(cube := add("cube")), "Vector", "ShaderNodeTexCoord", "Generated")
    assert lost(cube, "gltf") == [("Texture Coordinate", "Base Color")]


EACH_EXPORTER = pytest.mark.parametrize(
    ("target", "export"),
    [
        ("glb", lambda path: bpy.ops.export_scene.gltf(filepath=path)),
        ("fbx", lambda path: bpy.ops.export_scene.fbx(filepath=path)),
        ("obj", lambda path: bpy.ops.wm.obj_export(filepath=path, export_pbr_extensions=True)),
        ("usdc", lambda path: bpy.ops.wm.usd_export(filepath=path)),
    ],
)


def grouped(node_type, socket):
    group = bpy.data.node_groups.new("Paint", "ShaderNodeTree")
    group.interface.new_socket("Out", in_out="OUTPUT", socket_type=socket.bl_idname)
    inner, outer = group.nodes.new(node_type), socket.id_data.nodes.new("ShaderNodeGroup")
    group.links.new(inner.outputs[0], group.nodes.new("NodeGroupOutput").inputs[0])
    outer.node_tree = group
    socket.id_data.links.new(outer.outputs[0], socket)
    return inner


@EACH_EXPORTER
def test_the_real_exporters_enter_groups_and_scale_normal_maps_just_where_we_say_so(tmp_path, target, export):
    shaded, painted, bumpy = cubes = [add("cube", name) for name in ("Shaded", "Painted", "Bumpy")]
    grouped("ShaderNodeBsdfPrincipled", output(shaded).inputs[0]).inputs[0].default_value = (0, 1, 0, 1)
    grouped("ShaderNodeRGB", shader(painted).inputs[0]).outputs[0].default_value = (0, 1, 0, 1)
    image = add_texture(bumpy, tmp_path / "bumps.png", np.full((4, 4, 4), 200, np.uint8), "Normal")
    normal_map = plug(shader(bumpy), "Normal", "ShaderNodeNormalMap")
    normal_map.inputs["Strength"].default_value = 0.5
    image.id_data.links.new(image.outputs[0], normal_map.inputs["Color"])
    predicted = [not lost(cube, target) for cube in cubes]
    if target == "fbx":
        messages = [found.message for found in alarms("material.unsupported_nodes", format="fbx")]
        assert len(messages) == 2 and all("group 'Paint" in message for message in messages)
    export(str(tmp_path / f"out.{target}"))
    open_file(tmp_path / f"out.{target}")

    def has(name, socket, value):
        nodes = read(bpy.data.objects[name].active_material).nodes
        return any(node.inputs.get(socket) == value for node in nodes)

    green = [has(name, "Base Color", (0, 1, 0, 1)) for name in ("Shaded", "Painted")]
    assert predicted == [*green, has("Bumpy", "Strength", 0.5)]


@EACH_EXPORTER
def test_the_real_exporters_keep_an_image_just_where_we_say_so(tmp_path, target, export):
    sockets = ("Base Color", "Roughness", "Metallic", "Alpha", "Emission Color", "Specular IOR Level")
    if target != "usdc" or bpy.app.version >= (5, 3):
        sockets += ("Transmission Weight",)
    sockets += ("Coat Weight", "Subsurface Weight", "Sheen Weight", "IOR")
    predicted = {}
    for index, socket in enumerate(sockets):
        cube = add("cube", f"Cube{index}")
        shader(cube).inputs["Emission Strength"].default_value = 1
        add_texture(cube, tmp_path / f"{index}.png", np.full((4, 4, 4), 100 + index, np.uint8), socket)
        predicted[socket] = not lost(cube, target)
    export(str(tmp_path / f"out.{target}"))
    open_file(tmp_path / f"out.{target}")
    arrived = {}
    for index, socket in enumerate(sockets):
        material = read(bpy.data.objects[f"Cube{index}"].active_material)
        arrived[socket] = any(material.nodes[feed.source.node].texture for feed in feeds_of(material))
    assert predicted == arrived


def blended(primitive, name="Prop"):
    obj = add(primitive, name)
    obj.active_material.surface_render_method = "BLENDED"
    image = paint(obj, np.dstack([chequer(), chequer()[..., 0]]))
    image.id_data.links.new(image.outputs["Alpha"], shader(obj).inputs["Alpha"])
    return obj


def test_blended_layers_in_one_object_sort_wrongly():
    leaves = blended("plane")
    assert not findings("material.blend_overlap")
    array = leaves.modifiers.new("Layers", "ARRAY")
    array.count, array.use_relative_offset, array.use_constant_offset = 4, False, True
    array.constant_offset_displace = (0, 0, 0.3)
    assert only_alarm("material.blend_overlap").measures["share"] > 0.3
    leaves.active_material.surface_render_method = "DITHERED"
    assert not findings("material.blend_overlap")


def test_culling_saves_a_convex_shape_only():
    for obj in (blended("uv_sphere", "Ball"), blended("torus", "Ring")):
        obj.active_material.use_backface_culling = True
    assert only_alarm("material.blend_overlap", min_share=0.03).object == "Ring"


def test_faint_glass_and_clipped_alpha_need_no_sorting():
    glass = add("monkey", "Glass")
    glass.active_material.surface_render_method = "BLENDED"
    shader(glass).inputs["Alpha"].default_value = 0.2
    plug(shader(blended("monkey")), "Alpha", "ShaderNodeMath").operation = "ROUND"
    assert not findings("material.blend_overlap")


def test_albedo_must_lie_between_charcoal_and_snow():
    colours = {
        "Void": (0, 0, 0),
        "Glare": (1, 1, 1),
        "Coal": (0.03,) * 3,
        "Snow": (0.85,) * 3,
        "Red": (1, 0, 0),
    }
    for name, colour in colours.items():
        add("cube", name, colour)
    shader(add("cube", "Dull metal", (0.05,) * 3)).inputs["Metallic"].default_value = 1
    shader(add("cube", "Silver", (0.97,) * 3)).inputs["Metallic"].default_value = 1
    shader(add("cube", "Glass", (1, 1, 1))).inputs["Transmission Weight"].default_value = 1
    assert sorted(found.object for found in alarms("material.albedo")) == ["Dull metal", "Glare", "Void"]


def test_a_textures_albedo_is_judged_where_faces_show_it():
    pixels = palette()
    pixels[32:] = 0
    paint(cube := add("cube"), pixels)
    set_uvs(cube, lambda *_: (0.1, 0.2))
    assert not findings("material.albedo")
    set_uvs(cube, lambda *_: (0.1, 0.6))
    assert "charcoal" in only_alarm("material.albedo").message
