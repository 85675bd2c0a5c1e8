"""A scene with one camera, one lamp, and a turntable that shows any object at any matrices."""

from functools import partial
from pathlib import Path

import bpy
import numpy as np
from mathutils import Euler, Matrix

from ...core.geometry.arrays import Floats
from ...core.views.sweep_passes import PROBE, Passes
from ..rna import Dynamic, dynamic
from .node_building import add_node, add_nodes_modifier
from .overrides import NAME
from .passes import COLOR_PASSES
from .renderer import Renderer, new_scene

# Above the camera's left shoulder: shapes read well, and little that the camera sees is unlit.
_LAMP = Euler((-0.42, -0.36, 0.0)).to_matrix().to_4x4()
_LAMP_STRENGTH = 2.6


class TurntableScene:
    """It lasts as long as the open file."""

    def __init__(self, source: bpy.types.Scene, engine: str, scratch: Path) -> None:
        self.scene = scene = new_scene(source)
        self._renderer = renderer = Renderer(scene, scratch, engine)
        renderer.use_direct_light_only()
        renderer.use_passes(*COLOR_PASSES, "glossy_direct")
        probe = renderer.layer.aovs.add()
        probe.name, probe.type = PROBE, "COLOR"
        scene.eevee.use_shadows = scene.eevee.use_raytracing = False
        dynamic(renderer.camera.data).type, self._step_back = "ORTHO", Matrix()
        self._lamp = renderer.add_lamp("SUN", energy=_LAMP_STRENGTH, angle=0, use_shadow=False)
        self._turntable = renderer.add_object(scene, bpy.data.meshes.new(NAME))
        self._shown = _add_instancer(self._turntable)
        for ray in ("diffuse", "glossy", "transmission", "volume_scatter", "shadow"):
            setattr(self._turntable, f"visible_{ray}", False)
        self._helpers: list[bpy.types.Object] = []

    def show(self, obj: bpy.types.Object, matrices: Floats) -> None:
        """Show `obj`, with its modifiers and instances, once for each matrix from its object space."""
        # Every render call pays for the size of the window's scene.
        if bpy.context.window.scene != self.scene:
            bpy.context.window.scene = self.scene
        self._shown.default_value = obj
        # An instance takes its object colour from its instancer.
        self._turntable.color = obj.color
        for helper in self._helpers:
            self.scene.collection.objects.unlink(helper)
        # Instancing on vertices or faces finds the children only in the scene, and hides them there.
        self._helpers = list(obj.children) if obj.instance_type in ("VERTS", "FACES") else []
        for helper in self._helpers:
            self.scene.collection.objects.link(helper)
        points = self._turntable.data
        points.clear_geometry()
        points.vertices.add(len(matrices))
        columns = matrices.transpose(0, 2, 1).astype(np.float32)
        points.attributes.new("matrix", "FLOAT4X4", "POINT").data.foreach_set("value", columns.ravel())
        points.update()

    def focus(
        self, distance: float, clip: tuple[float, float], pixel_size: float, columns: int, rows: int
    ) -> None:
        """The camera stands `distance` behind each pose."""
        self._step_back = Matrix.Translation((0, 0, distance))
        lens = self._renderer.camera.data
        lens.ortho_scale, lens.clip_start, lens.clip_end = pixel_size * columns, *clip
        self.scene.render.resolution_x, self.scene.render.resolution_y = columns, rows

    def render(self, poses: Floats, lamp_pose: Floats, samples: int, seed: int) -> list[Passes]:
        """An image from each pose, with the lamp beside a camera at `lamp_pose`."""
        self._lamp.matrix_world = Matrix(lamp_pose.tolist()) @ _LAMP
        matrices = [Matrix(pose.tolist()) @ self._step_back for pose in poses]
        return self._renderer.render_from(matrices, samples, seed)


def _add_instancer(obj: bpy.types.Object) -> Dynamic:
    """Geometry nodes, unlike objects, take any matrix: shear too. Returns the socket for the object."""
    new = partial(add_node, add_nodes_modifier(obj, NAME).node_group)
    source = new("GeometryNodeObjectInfo", {"As Instance": True})
    matrices = new("GeometryNodeInputNamedAttribute", {"Name": "matrix"}, data_type="FLOAT4X4")
    inputs = {"Points": new("NodeGroupInput"), "Instance": source.outputs["Geometry"]}
    inputs = {"Instances": new("GeometryNodeInstanceOnPoints", inputs), "Transform": matrices}
    new("NodeGroupOutput", {0: new("GeometryNodeSetInstanceTransform", inputs)})
    return source.inputs["Object"]
