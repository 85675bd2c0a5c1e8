"""Takes what no viewer could tell out of an imported export, so that all else is judged in full."""

from collections.abc import Iterable

import bpy

from ...core.exchange.reflectance import respelled_inputs, twin_shaders
from ...core.scene.rendered_scene import RenderedObject
from ..rna import dynamic


def use_source_speculars(source: Iterable[RenderedObject], arrived: Iterable[RenderedObject]) -> None:
    materials = (dict.fromkeys(m for obj in side for m in obj.materials) for side in (source, arrived))
    for _, old, twin, new in twin_shaders(*materials):
        tree = getattr(bpy.data.materials.get(twin.name), "node_tree", None)
        if node := tree and dynamic(tree).nodes.get(new.name):
            # No format has it, and importers choose another than old files have.
            node.distribution = old.settings.get("distribution", node.distribution)
            for name, value in respelled_inputs(old, new).items():
                node.inputs[name].default_value = value
