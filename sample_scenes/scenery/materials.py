"""Materials that look alike in the Solid viewport and in a render."""

from dataclasses import dataclass

import bpy


def linear_rgba(hex_color: str) -> tuple[float, ...]:
    srgb = (byte / 255 for byte in bytes.fromhex(hex_color.removeprefix("#")))
    return (*(c / 12.92 if c <= 0.04045 else ((c + 0.055) / 1.055) ** 2.4 for c in srgb), 1.0)


@dataclass(frozen=True)
class Paint:
    """The recipe for a material. With a texture, `color` only shows in the viewport."""

    name: str
    color: str
    roughness: float = 0.85
    metallic: float = 0.0
    glow: float = 0.0
    texture: str | None = None
    cut_out: bool = False

    def material(self) -> bpy.types.Material:
        return bpy.data.materials.get(self.name) or self._create()

    def _create(self) -> bpy.types.Material:
        material = bpy.data.materials.new(self.name)
        material.use_nodes = True
        material.diffuse_color = linear_rgba(self.color)
        material.roughness = self.roughness
        material.metallic = self.metallic

        tree = material.node_tree
        shader = tree.nodes["Principled BSDF"]
        shader.inputs["Base Color"].default_value = linear_rgba(self.color)
        shader.inputs["Roughness"].default_value = self.roughness
        shader.inputs["Metallic"].default_value = self.metallic
        if self.glow:
            shader.inputs["Emission Color"].default_value = linear_rgba(self.color)
            shader.inputs["Emission Strength"].default_value = self.glow
        if self.texture:
            texture = tree.nodes.new("ShaderNodeTexImage")
            texture.image = _image(self.texture)
            texture.location = (-560, 300)
            tree.nodes.active = texture
            tree.links.new(texture.outputs["Color"], shader.inputs["Base Color"])
            if self.cut_out:
                tree.links.new(texture.outputs["Alpha"], shader.inputs["Alpha"])
        return material


def _image(file_name: str) -> bpy.types.Image:
    # Loading the file instead would put its absolute path into the scene.
    image = bpy.data.images.new(file_name, 1, 1, alpha=True)
    image.source = "FILE"
    image.filepath = f"//textures/{file_name}"
    return image
