"""Times approve and validate on jobs of two sizes, to show that neither grows faster than the job.

    python tools/benchmark_scaling.py [--kinds objects triangles instances frames textures]

Each is a whole command. Validation follows one edit. It exits with 1 if time or memory grows faster.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import timing
from benchmark_mesh import build as build_ring

SIZES = {
    "objects": (20, 200),
    "triangles": (1_000_000, 10_000_000),
    "instances": (100_000, 1_000_000),
    "frames": (100, 1000),
    "textures": (2590**2, 8192**2),
}
"""Textures are counted in texels."""


def _ball(segments: int = 32) -> Any:
    import bpy

    bpy.ops.mesh.primitive_uv_sphere_add(segments=segments, ring_count=segments // 2)
    return bpy.context.object


def _pull(obj: Any) -> Callable[[], None]:
    def edit() -> None:
        obj.data.vertices[7].co *= 1.5

    return edit


def objects(count: int, folder: Path) -> Callable[[], None]:
    for index in range(count):
        ball = _ball()
        ball.location.x, ball.data.vertices[0].co.z = 3 * index, ball.data.vertices[0].co.z + index * 1e-5
    return _pull(ball)


def triangles(count: int, folder: Path) -> Callable[[], None]:
    import bpy

    build_ring(folder / "ring.blend", "clean", count)
    (folder / "ring.blend").unlink()
    return _pull(bpy.data.objects["Ring"])


def instances(count: int, folder: Path) -> Callable[[], None]:
    import bpy

    bpy.ops.mesh.primitive_cone_add(vertices=5, radius1=0.3, depth=1)
    tuft, field = bpy.context.object, bpy.data.objects.new("Field", bpy.data.meshes.new("Field"))
    bpy.context.collection.objects.link(field)
    places = np.random.default_rng(0).random((count, 3)) * (count**0.5, count**0.5, 0)
    field.data.vertices.add(count)
    field.data.attributes["position"].data.foreach_set("vector", places.astype(np.float32).ravel())
    tuft.parent, field.instance_type = field, "VERTS"
    return lambda: setattr(tuft, "scale", (3, 3, 30))


def frames(count: int, folder: Path) -> Callable[[], None]:
    import bpy

    ball = _ball()
    ball.shape_key_add()
    swell = ball.shape_key_add()
    swell.data[7].co *= 1.2
    bpy.context.scene.frame_end = count
    for frame in range(1, count, 10):
        swell.value, ball.location.x = frame // 10 % 2, frame / 50
        swell.keyframe_insert("value", frame=frame)
        ball.keyframe_insert("location", frame=frame)
    return lambda: setattr(swell.data[7], "co", swell.data[7].co * 1.5)


def textures(count: int, folder: Path) -> Callable[[], None]:
    import bpy
    import cv2

    from sceneproof.capture.compat import enable_nodes

    coarse = np.random.default_rng(0).integers(30, 225, (64, 64, 3), dtype=np.uint8)
    cv2.imwrite(str(folder / "skin.png"), cv2.resize(coarse, (round(count**0.5),) * 2))
    _ball().data.materials.append(material := bpy.data.materials.new("Skin"))
    tree = enable_nodes(material)
    shader, image = tree.nodes["Principled BSDF"], tree.nodes.new("ShaderNodeTexImage")
    image.image = bpy.data.images.load(str(folder / "skin.png"))
    tree.links.new(image.outputs[0], shader.inputs["Base Color"])
    return lambda: setattr(shader.inputs["Metallic"], "default_value", 1)


def build(kind: str, count: int, folder: Path) -> None:
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    edit = globals()[kind](count, folder)
    bpy.context.scene.render.engine = "CYCLES"
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "approved.blend"), compress=False)
    edit()
    bpy.ops.wm.save_as_mainfile(filepath=str(folder / "edited.blend"), compress=False)


def costs(kind: str, count: int) -> tuple[timing.Cost, timing.Cost]:
    """Of approving, and of validating after the edit."""
    with tempfile.TemporaryDirectory() as name:
        folder, against = Path(name), ("--baseline", Path(name, "baseline"))
        timing.python(__file__, "--build", folder, "--kinds", kind, "--count", count)
        return (
            timing.sceneproof("approve", folder / "approved.blend", *against, exit_codes=[0]),
            timing.sceneproof("validate", folder / "edited.blend", *against, exit_codes=[1]),
        )


def measure(kind: str, count: int) -> list[float]:
    figures = [(cost.seconds, cost.peak_gb) for cost in costs(kind, count)]
    print(f"{kind:10} {count:>11,}", *(f"{s:8.1f} s {gb:5.2f} GB" for s, gb in figures), flush=True)
    return [figure for pair in figures for figure in pair]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kinds", nargs="+", choices=list(SIZES), default=list(SIZES))
    parser.add_argument("--build", type=Path, help=argparse.SUPPRESS)
    parser.add_argument("--count", type=int, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.build:
        build(options.kinds[0], options.count, options.build)
        os._exit(0)
    print(f"{'':22} {'approve':>19} {'validate':>19}")
    worst = 0.0
    for kind in options.kinds:
        small, large = (np.array(measure(kind, count)) for count in SIZES[kind])
        print(f"{kind:10} {'growth':>11}", *(f"{ratio:8.1f}x" for ratio in large / small), flush=True)
        worst = max(worst, float((large / small).max()))
    return int(worst > 10)


if __name__ == "__main__":
    sys.exit(main())
