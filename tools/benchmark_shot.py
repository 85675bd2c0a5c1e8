"""Times the validation of a long shot, unchanged and after an accident, as ratios within one run.

    python tools/benchmark_shot.py [--frames 1000] [--objects 200] [--repeats 3]

Unchanged, it is held against a process that only opens and evaluates the file. After an accident, against
rendering every frame at the stored size, which a sample of frames stands for. It exits with 1 on a miss.
"""

import argparse
import json
import os
import sys
import tempfile
import time
from functools import partial
from pathlib import Path

import numpy as np
import timing

from sceneproof.core.baseline.baseline_folder import Baseline
from sceneproof.core.io.records import to_plain

MAX_OPENINGS, MAX_SHARE_OF_RENDERING, MAX_PICTURE_BYTES = 2.0, 0.05, 2_000_000
ACCIDENTS = {"lost_key": ("animation.changed", "Prop7"), "other_lens": ("picture.changed", "Camera")}
SAMPLED_FRAMES = 10


def build(folder: Path, frames: int, objects: int) -> None:
    """Props that hover and turn over a floor, each with its own keys, before a moving camera."""
    import bpy

    from sceneproof.capture.compat import curves_of, enable_nodes

    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    scene, random, columns = bpy.context.scene, np.random.default_rng(0), int(np.ceil(objects**0.5))
    scene.render.engine, scene.frame_end, scene.world = "CYCLES", frames, bpy.data.worlds.new("World")
    bpy.ops.mesh.primitive_plane_add(size=8 * columns)
    paints = [bpy.data.materials.new(f"Paint{index}") for index in range(8)]
    for paint in paints:
        enable_nodes(paint).nodes["Principled BSDF"].inputs["Base Color"].default_value = (
            *random.random(3),
            1,
        )
    for index in range(objects):
        bpy.ops.mesh.primitive_torus_add(major_segments=16, minor_segments=8, major_radius=0.8)
        prop, home = bpy.context.object, 4.0 * (np.array(divmod(index, columns)) - (columns - 1) / 2)
        prop.name = f"Prop{index}"
        prop.data.materials.append(paints[index % len(paints)])
        for frame in np.linspace(1, frames, 21).round():
            prop.location = (*(home + random.uniform(-0.6, 0.6, 2)), random.uniform(1.5, 3))
            prop.rotation_euler = random.uniform(-1, 1, 3)
            prop.keyframe_insert("location", frame=frame)
            prop.keyframe_insert("rotation_euler", frame=frame)
    bpy.ops.object.light_add(type="SUN", rotation=(0.6, 0.3, 0))
    bpy.ops.object.camera_add(location=(0, -5 * columns, 4 * columns), rotation=(0.9, 0, 0))
    camera = scene.camera = bpy.context.object
    for frame, x in ((1, -3), (frames, 3)):
        camera.location.x = x
        camera.keyframe_insert("location", frame=frame)

    def save(name: str) -> None:
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / f"{name}.blend"), compress=False)

    scene.frame_set(1)
    save("approved")
    scene.frame_set(frames // 2)
    save("unchanged")
    camera.data.lens, lens = 35, camera.data.lens
    save("other_lens")
    camera.data.lens = lens
    for curve in curves_of(bpy.data.objects["Prop7"].animation_data.action):
        curve.keyframe_points.remove(curve.keyframe_points[10])
    save("lost_key")


def time_frames(folder: Path) -> None:
    """In one renderer, as a loop over all frames would be. The first frame, which loads all, is left out."""
    import bpy

    from sceneproof.capture.picture.camera_renderer import CameraRenderer
    from sceneproof.core.picture.camera_picture import STORED

    bpy.ops.wm.open_mainfile(filepath=str(folder / "approved.blend"))
    scene, taken = bpy.context.scene, []
    with CameraRenderer(scene, folder, allow_scripts=False) as renderer:
        for frame in np.linspace(1, scene.frame_end, SAMPLED_FRAMES + 1).round().astype(int).tolist():
            start = time.perf_counter(), time.process_time()
            renderer.picture(frame, STORED)
            taken.append((time.perf_counter() - start[0], time.process_time() - start[1]))
    (folder / "frame.json").write_text(json.dumps(np.mean(taken[1:], axis=0).tolist()))


def raised(report: Path) -> list[tuple[str, str]]:
    (file,) = json.loads(report.read_text(encoding="utf-8"))["files"]
    return [(f["check"], f["object"]) for f in file["findings"] if f["severity"] != "info"]


def stored_bytes(baseline: Path, kind: str) -> int:
    (scene,) = to_plain(Baseline(baseline).read())["scenes"].values()
    records = scene["records"][kind]
    files = {address for record in records.values() for address in record["files"].values()}
    return len(json.dumps(records)) + sum(
        (baseline / "looks" / f"{name}.npz").stat().st_size for name in files
    )


def measure(folder: Path, options: argparse.Namespace) -> bool:
    sizes = ("--frames", options.frames, "--objects", options.objects)
    timing.python(__file__, "--step", "build", "--folder", folder, *sizes)
    timing.python(__file__, "--step", "render", "--folder", folder)
    rendering = np.array(json.loads((folder / "frame.json").read_text())) * options.frames
    against, report = ("--baseline", folder / "baseline"), folder / "report.json"
    approval = timing.sceneproof("approve", folder / "approved.blend", *against)
    print(f"Rendering every frame would take {rendering[0]:.0f} s. Approving took {approval[0]:.1f} s.")
    holds = True
    for name in ("unchanged", *ACCIDENTS):
        path = folder / f"{name}.blend"
        validate = partial(timing.sceneproof, "validate", path, *against, "--json", report)
        costs = timing.best_of(options.repeats, partial(timing.opening, path), validate)
        opening, taken = np.array(costs)[:, :2]
        yardstick, limit = (
            (rendering, MAX_SHARE_OF_RENDERING) if name in ACCIDENTS else (opening, MAX_OPENINGS)
        )
        (ratio, in_processor_time), found = taken / yardstick, raised(report)
        what = "rendering every frame" if name in ACCIDENTS else "opening the file"
        print(
            f"{name:11}{taken[0]:6.2f} s, {ratio:.3f}x {what} (at most {limit}; "
            f"{in_processor_time:.3f}x in processor time), found {found}"
        )
        holds &= bool(ratio <= limit) and found == ([ACCIDENTS[name]] if name in ACCIDENTS else [])
    picture, tracks = (stored_bytes(folder / "baseline", kind) for kind in ("picture", "animation"))
    print(
        f"The picture adds {picture / 1e6:.2f} MB (at most {MAX_PICTURE_BYTES / 1e6:g}), "
        f"the tracks {tracks / 1e6:.2f} MB."
    )
    return holds and picture <= MAX_PICTURE_BYTES


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--frames", type=int, default=1000)
    parser.add_argument("--objects", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--folder", type=Path, help="keep the scenes and the baseline there")
    parser.add_argument("--step", choices=("build", "render"), help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.step:
        if options.step == "build":
            build(options.folder, options.frames, options.objects)
        else:
            time_frames(options.folder)
        os._exit(0)
    with tempfile.TemporaryDirectory() as scratch:
        (folder := options.folder or Path(scratch)).mkdir(parents=True, exist_ok=True)
        return int(not measure(folder.resolve(), options))


if __name__ == "__main__":
    sys.exit(main())
