"""Times export-check and validate on a rigged character, against what Blender itself takes.

    python tools/benchmark_character.py [--runs 3] [--keep FOLDER] [--cpu]

The character has 100,000 triangles, 50 shape keys, 100 bones and 20 clips. Each time is of a whole process,
and the best of its runs. It exits with 1 if a ratio misses its target.
"""

import argparse
import os
import sys
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import timing

BONES, KEYS, CLIPS, CLIP_FRAMES, HEIGHT = 100, 50, 20, 48, 2.0
TARGETS = {"export-check": 1.3, "validate": 2.0}
_ROUND_TRIP = """import bpy, os, sys
bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
bpy.ops.export_scene.gltf(filepath=sys.argv[2])
bpy.ops.wm.read_homefile(use_empty=True)
bpy.ops.import_scene.gltf(filepath=sys.argv[2])
os._exit(0)
"""


def build(path: Path) -> None:
    import bpy

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.mesh.primitive_uv_sphere_add(segments=250, ring_count=201)
    body: Any = bpy.context.object
    body.name = "Hero"
    body.data.shade_smooth()
    body.data.materials.append(bpy.data.materials.new("Skin"))
    body.data.materials[0].use_nodes = True
    points = np.array([vertex.co for vertex in body.data.vertices]) * (0.3, 0.2, HEIGHT / 2) + (
        0,
        0,
        HEIGHT / 2,
    )
    body.data.vertices.foreach_set("co", points.astype(np.float32).ravel())
    rig, random = _rigged(body, points), np.random.default_rng(0)
    body.shape_key_add(name="Basis")
    for index in range(KEYS):
        centre, key = (
            points[random.integers(len(points))],
            body.shape_key_add(name=f"Key{index:02}", from_mix=False),
        )
        bump = np.clip(1 - np.linalg.norm(points - centre, axis=1, keepdims=True) / 0.2, 0, 1) ** 2
        key.data.foreach_set("co", (points + bump * (centre * (1, 1, 0)) * 0.2).astype(np.float32).ravel())
        key.value = 0
    for index in range(CLIPS):
        _add_clip(rig, f"Clip{index:02}", random, plays=index == CLIPS - 1)
    bpy.context.scene.frame_end = CLIP_FRAMES
    bpy.context.scene.frame_set(1)
    bpy.ops.wm.save_as_mainfile(filepath=str(path))


def _rigged(body: Any, points: Any) -> Any:
    """A spine of bones. Each vertex follows the four nearest."""
    import bpy

    bpy.ops.object.armature_add()
    rig: Any = bpy.context.object
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.remove(rig.data.edit_bones[0])
    parent, step = None, HEIGHT / BONES
    for index in range(BONES):
        bone = rig.data.edit_bones.new(f"Bone{index:02}")
        bone.head, bone.tail, bone.parent = (0, 0, index * step), (0, 0, (index + 1) * step), parent
        parent = bone
    bpy.ops.object.mode_set(mode="OBJECT")
    groups = [body.vertex_groups.new(name=bone.name) for bone in rig.data.bones]
    for height in np.unique(points[:, 2]):
        ring, weights = (
            np.flatnonzero(points[:, 2] == height),
            2 - np.abs(np.arange(BONES) + 0.5 - height / step),
        )
        for index in np.flatnonzero(weights > 0.01):
            groups[index].add(ring.tolist(), weights[index] / weights[weights > 0.01].sum(), "REPLACE")
    body.parent = body.modifiers.new("Armature", "ARMATURE").object = rig
    return rig


def _add_clip(rig: Any, name: str, random: np.random.Generator, plays: bool) -> None:
    data = rig.animation_data_create()
    for frame in np.linspace(1, CLIP_FRAMES, 5).round():
        for bone in rig.pose.bones:
            turn = np.array([1, *random.normal(0, 0.01 * (1 < frame < CLIP_FRAMES), 3)])
            bone.rotation_quaternion = turn / np.linalg.norm(turn)
            for path in ("location", "rotation_quaternion"):
                bone.keyframe_insert(path, frame=frame)
    data.action.name = name
    if not plays:
        track = data.nla_tracks.new()
        track.name, track.mute = name, True
        track.strips.new(name, 1, data.action)
        data.action = None


def measure(folder: Path, runs: int, cpu: bool) -> bool:
    path = folder / "character.blend"
    if not path.exists():
        build(path)
    timing.sceneproof("approve", path, "--baseline", folder / "baseline")
    pairs = {
        "export-check": ((_ROUND_TRIP, path, folder / "own.glb"), ("--format", "glb")),
        "validate": ((f"{timing.OPEN}os._exit(0)", path), ("--baseline", folder / "baseline")),
    }
    holds = True
    for verb, (yardstick, flags) in pairs.items():
        command = partial(timing.sceneproof, verb, path, *flags, exit_codes=[0])
        costs = timing.best_of(runs, partial(timing.python, "-c", *yardstick), command)
        floor, ours = (cost.time(cpu) for cost in costs)
        print(f"{verb}: {ours:.2f} s, Blender {floor:.2f} s: {ours / floor:.2f}x (at most {TARGETS[verb]}x)")
        holds &= ours <= TARGETS[verb] * floor
    return holds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--keep", type=Path, help="build the character here, or take the one that is here")
    parser.add_argument("--cpu", action="store_true", help="take processor time, for a machine that is busy")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).resolve()
        folder.mkdir(parents=True, exist_ok=True)
        return int(not measure(folder, options.runs, options.cpu))


if __name__ == "__main__":
    code = main()
    sys.stdout.flush()
    # bpy 4.5 can hang in its own clean-up.
    os._exit(code)
