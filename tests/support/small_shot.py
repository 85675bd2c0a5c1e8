"""A shot that renders in a few hundredths of a second: a floor, a chrome ball, a vase, a sun and a camera."""

import bpy
from workshop import add, add_camera, new_file, shader

from sceneproof.capture.compat import enable_nodes


def scene():
    return bpy.context.scene


def small_shot(engine="CYCLES"):
    new_file()
    render = scene().render
    render.engine, render.resolution_x, render.resolution_y, scene().frame_end = engine, 96, 54, 40
    scene().world = bpy.data.worlds.new("World")
    enable_nodes(scene().world).nodes["Background"].inputs[0].default_value = (0.2, 0.25, 0.4, 1)
    add("plane", "Floor", (0.6, 0.6, 0.6), size=12)
    ball = add("uv_sphere", "Ball", (0.9, 0.9, 0.9), location=(-0.6, 0, 1), segments=16, ring_count=8)
    shader(ball).inputs["Metallic"].default_value, shader(ball).inputs["Roughness"].default_value = 1, 0
    ball.data.shade_smooth()
    add("cube", "Vase", (0.05, 0.7, 0.1), size=1, location=(1, -1, 0.5))
    bpy.ops.object.light_add(type="SUN", rotation=(0.7, -0.4, 0))
    bpy.context.object.name, bpy.context.object.data.energy = "Sun", 3
    add_camera((0, -8, 2.5), (0, 0, 0.8))


def compositor():
    """Its tree, the Render Layers node, and the input that becomes the picture."""
    if bpy.app.version < (5, 0):
        scene().use_nodes = True
        nodes = scene().node_tree.nodes
        return scene().node_tree, nodes["Render Layers"], nodes["Composite"].inputs[0]
    tree = scene().compositing_node_group = bpy.data.node_groups.new("Compositor", "CompositorNodeTree")
    tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
    layers, output = tree.nodes.new("CompositorNodeRLayers"), tree.nodes.new("NodeGroupOutput").inputs[0]
    tree.links.new(layers.outputs[0], output)
    return tree, layers, output


def composite(kind):
    """A node that goes straight to the output."""
    tree, _, output = compositor()
    tree.links.new((node := tree.nodes.new(kind)).outputs[0], output)
    return node


def strips(of=None):
    editor = (of or scene()).sequence_editor_create()
    return editor.strips if bpy.app.version >= (4, 4) else editor.sequences


def invert_in_compositor():
    tree, layers, output = compositor()
    invert = tree.nodes.new("CompositorNodeInvert")
    tree.links.new(layers.outputs[0], invert.inputs["Color"])
    tree.links.new(invert.outputs[0], output)


def key(owner, path, values):
    for frame, value in values.items():
        setattr(owner, path, value)
        owner.keyframe_insert(path, frame=frame)
    scene().frame_set(scene().frame_current)
