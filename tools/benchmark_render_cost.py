"""Holds the estimate of the `render` profile against a real render of the same frame.

    python tools/benchmark_render_cost.py FILE.blend...

Each file is set to Cycles at 640 x 360 with 64 samples, so that the real render stays affordable.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import bpy

import sceneproof

_RENDER = """import bpy, os, resource, sys, time
bpy.ops.wm.open_mainfile(filepath=sys.argv[1], use_scripts=False)
start = time.perf_counter()
bpy.ops.render.render()
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024, flush=True)
os._exit(0)
"""


def affordable(file: Path, copy: Path) -> Path:
    bpy.ops.wm.open_mainfile(filepath=str(file.resolve()), use_scripts=False)
    scene = bpy.context.scene
    scene.render.engine, scene.cycles.samples, scene.frame_end = "CYCLES", 64, scene.frame_start
    scene.render.resolution_x, scene.render.resolution_y, scene.render.resolution_percentage = 640, 360, 100
    scene.frame_set(scene.frame_start)
    bpy.ops.wm.save_as_mainfile(filepath=str(copy))
    return copy


def main(files: list[str]) -> None:
    for file in map(Path, files):
        with tempfile.TemporaryDirectory() as folder:
            copy = affordable(file, Path(folder, file.name))
            (estimate,) = sceneproof.validate(
                copy, scene=bpy.context.scene.name, only=["render.cost"], use_cache=False
            ).findings
            done = subprocess.run([sys.executable, "-c", _RENDER, copy], capture_output=True, check=True)
        seconds, megabytes = map(float, done.stdout.split()[-2:])
        time, memory = estimate.measures["frame_s"] / seconds, estimate.measures["peak_mb"] / megabytes
        print(f"{file.name}: time {time:.2f}x of {seconds:.1f} s, memory {memory:.2f}x of {megabytes:.0f} MB")


if __name__ == "__main__":
    main(sys.argv[1:])
