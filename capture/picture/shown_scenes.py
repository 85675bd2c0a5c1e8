"""What a scene's render is made from: its camera, its strips, its compositor, and other scenes."""

import bpy

from .. import compat
from ..rna import Dynamic
from ..scene.object_references import reachable, with_groups
from ..scene.switches import live_compositor_nodes, showing_strips


def picture_strips(scene: bpy.types.Scene) -> list[Dynamic]:
    return [strip for strip in compat.sequencer_strips(scene) if strip.type != "SOUND"]


def scenes_shown_by(scene: bpy.types.Scene) -> list[bpy.types.Scene]:
    """Itself first."""
    return reachable(
        [scene],
        lambda each: (getattr(user, "scene", None) for user in (*picture_strips(each), *_nodes(each))),
    )


def edits_or_composites(scene: bpy.types.Scene) -> bool:
    """Whether it renders a picture with no camera of its own."""
    sources = live_compositor_nodes(scene)
    layers = {node.scene or scene for node in sources if node.type == "R_LAYERS"}
    return bool(showing_strips(scene)) or (bool(sources) and scene not in layers)


def _nodes(scene: bpy.types.Scene) -> list[Dynamic]:
    return [node for tree in with_groups(compat.compositor_of(scene)) for node in tree.nodes]
