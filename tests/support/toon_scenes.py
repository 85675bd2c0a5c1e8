"""A material that only EEVEE can draw."""

from workshop import (
    add,
    plug,
)

from sceneproof.core.baseline.baseline_folder import Baseline, default_folder


def toon():
    tree = add("ico_sphere").active_material.node_tree
    ramp = plug(tree.nodes["Material Output"], "Surface", "ShaderNodeValToRGB")
    ramp.name, ramp.color_ramp.interpolation, ramp.color_ramp.elements[1].position = "Bands", "CONSTANT", 0.3
    plug(plug(ramp, 0, "ShaderNodeShaderToRGB"), 0, "ShaderNodeBsdfDiffuse")


def engines(path):
    baseline = Baseline(default_folder(path))
    return {
        name: baseline.look(entry.look).engine
        for name, entry in baseline.read().scenes["Scene"].objects.items()
    }
