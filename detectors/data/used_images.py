"""The images that a scene really uses, and how they lie on its meshes."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import field
from functools import lru_cache

import numpy as np

from ...core.geometry.arrays import Bytes, Floats, Ints
from ...core.lazy_dataclass import dataclass
from ...core.scene.inventory import ImageFacts
from ...core.scene.material_graph import Material, Node, Texture
from ...core.scene.rendered_scene import Mesh, Part, Scene
from ...core.scene.shader_flow import IMAGE, Connection, feeds_of, live_nodes, uv_source
from .locations import in_scope, material_users, sample_surface, triangles_with

VISIBLE_STEP = 12
"""A difference between 8-bit values that the eye notices at once."""


@dataclass(eq=False)
class UsedImage:
    texture: Texture
    facts: ImageFacts
    objects: list[str] = field(default_factory=list)
    feeds: list[tuple[Material, Connection]] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Mapped:
    """An image on the triangles of one mesh."""

    material: Material
    node: Node
    texture: Texture
    facts: ImageFacts
    triangles: Ints
    uvs: Floats
    """(triangles, 3, 2), after any Mapping node."""

    @property
    def feeds(self) -> list[Connection]:
        return [
            feed for feed in feeds_of(self.material) if self.material.nodes[feed.source.node] is self.node
        ]

    def colours_at(self, uvs: Floats, pixels: Bytes) -> Floats:
        extension = self.node.settings.get("extension", "REPEAT")
        if extension == "MIRROR":
            uvs = 1 - np.abs(uvs % 2 - 1)
        elif extension == "REPEAT" or self.facts.tiles:
            uvs = uvs % 1
        size = np.array(pixels.shape[1::-1])
        cells = (uvs * size).clip(0, size - 1).astype(np.intp)
        return np.asarray(pixels[cells[..., 1], cells[..., 0]], np.float32)


@lru_cache(maxsize=1)
def used_images(scene: Scene) -> tuple[UsedImage, ...]:
    images = scene.inventory.images
    found: dict[ImageFacts, UsedImage] = {}
    for material, names in material_users(scene).items():
        by_texture = defaultdict(list)
        for feed in feeds_of(material):
            by_texture[material.nodes[feed.source.node].texture].append((material, feed))
        for texture, feeds in by_texture.items():
            if texture and texture in images:
                used = found.setdefault(images[texture], UsedImage(texture, images[texture]))
                used.objects += names
                used.feeds += feeds
    by_name = {(p.texture.image, p.texture.library): p for p in found.values()}
    for texture, name in scene.inventory.other_textures:
        if texture in images and in_scope(scene, name):
            used = by_name.setdefault((texture.image, texture.library), UsedImage(texture, images[texture]))
            used.objects += [name] if name else []
    return tuple(by_name.values())


def by_file(images_used: tuple[UsedImage, ...]) -> list[UsedImage]:
    """Appending and importing make several images of one file, and a fault in that file is one fault."""
    merged: dict[object, UsedImage] = {}
    for used in images_used:
        first = merged.setdefault(used.facts.file or used, UsedImage(used.texture, used.facts))
        first.objects += used.objects
        first.feeds += used.feeds
    return list(merged.values())


def uv_map(mesh: Mesh, name: str) -> Floats | None:
    return mesh.uvs.get(name or mesh.render_uv or next(iter(mesh.uvs), ""))


def mapped_images(scene: Scene, part: Part) -> Iterator[Mapped]:
    """Each image that a UV map of this mesh places in a way that can be followed."""
    for material in dict.fromkeys(part.used_materials):
        for node in live_nodes(material):
            facts = scene.inventory.images.get(node.texture) if node.texture else None
            source = uv_source(material, node) if node.kind == IMAGE and facts else None
            if not (node.texture and facts and source) or source.matrix is None:
                continue
            if (uvs := uv_map(part.mesh, source.name)) is not None:
                triangles = triangles_with(part, material)
                uvs = uvs if np.isfinite(uvs).all() else np.nan_to_num(uvs, posinf=0, neginf=0)
                if (source.matrix != np.eye(2, 3)).any():
                    uvs = uvs @ source.matrix[:, :2].T + source.matrix[:, 2]
                corners = uvs.take(part.mesh.triangle_corners.take(triangles, axis=0), axis=0).astype(float)
                yield Mapped(material, node, node.texture, facts, triangles, corners)


@lru_cache(maxsize=256)
def is_plain(facts: ImageFacts) -> bool:
    """Whether it is one colour all over, so that no mapping can go wrong."""
    if facts.pixels is None or len(facts.tiles) > 1:
        return False
    return all(int(np.ptp(facts.pixels[..., channel])) < VISIBLE_STEP for channel in range(4))


def uv_areas(uvs: Floats) -> Floats:
    first, second = uvs[:, 1] - uvs[:, 0], uvs[:, 2] - uvs[:, 0]
    return np.asarray(np.abs(first[:, 0] * second[:, 1] - first[:, 1] * second[:, 0]) / 2)


def shows_detail(mapped: Mapped, starts: Floats, ends: Floats, pixels: Bytes) -> Floats:
    """How far the image jumps, or swings back and forth, along each line. A gradient gives 0."""
    steps = np.linspace(0.02, 0.98, 48)[:, None]
    colours = mapped.colours_at(starts[:, None] + (ends - starts)[:, None] * steps, pixels)
    rise = (colours - np.minimum.accumulate(colours, axis=1)).max(axis=1)
    fall = (np.maximum.accumulate(colours, axis=1) - colours).max(axis=1)
    jump = np.abs(np.diff(colours, axis=1)).max(axis=(1, 2))
    # Over a few pixels, a gradient jumps too.
    is_edge = (jump > 4 * VISIBLE_STEP) & (np.abs((ends - starts) * pixels.shape[1::-1]).max(axis=1) > 12)
    return np.asarray(np.maximum(np.minimum(rise, fall).max(axis=1), jump * is_edge))


def is_detailed(mapped: Mapped, areas: Floats) -> bool:
    """Whether the triangles, weighed by these areas, show more than flat colours and gradients."""
    if (pixels := mapped.facts.pixels) is None:
        return False
    uvs = mapped.uvs[sample_surface(mapped.uvs, areas, 200)[0]]
    # The faces of a dense mesh are too small to hold detail, but no palette is covered so fully.
    cells = np.unique(np.floor(uvs.mean(axis=1) % 1 * 8) @ (1, 8))
    if len(cells) > 32 and uv_areas(mapped.uvs[areas > 0]).sum() > 0.25:
        return not is_plain(mapped.facts)
    # Only within faces: between them a palette changes too.
    weights = np.random.default_rng(0).dirichlet(np.full(3, 1.5), 16)
    colours = mapped.colours_at(weights @ uvs, pixels)
    gradients = weights @ np.linalg.pinv(weights) @ colours
    return bool(np.mean(np.abs(colours - gradients).max(axis=(1, 2)) > VISIBLE_STEP / 2) > 0.1)
