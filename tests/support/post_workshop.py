"""The sequencer and the compositor, in any Blender."""

import bpy
from workshop import plug


def strips(scene=None):
    editor = (scene or bpy.context.scene).sequence_editor_create()
    return editor.strips if hasattr(editor, "strips") else editor.sequences


def composite(kind):
    """A node that goes straight to the output."""
    scene = bpy.context.scene
    if bpy.app.version >= (5, 0):
        tree = scene.compositing_node_group = bpy.data.node_groups.new("Post", "CompositorNodeTree")
        tree.interface.new_socket("Image", in_out="OUTPUT", socket_type="NodeSocketColor")
        return plug(tree.nodes.new("NodeGroupOutput"), 0, kind)
    scene.use_nodes = True
    return plug(scene.node_tree.nodes["Composite"], 0, kind)
