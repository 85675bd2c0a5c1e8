"""Times `validate --only mesh` against a process that only opens and evaluates the same file.

    python tools/benchmark_mesh.py [--triangles 1000000] [--repeats 3]

Each kind of mesh is measured at the given size and at ten times that.
It exits with 1 if validating takes over 5 times as long as opening, or grows faster than near linearly.
"""

import argparse
import json
import os
import sys
import tempfile
from pathlib import Path

import numpy as np
import timing

MAX_RATIO = 5.0
MAX_GROWTH = 13.0
KINDS = {
    "clean": set(),
    "damaged": {"mesh.flipped_faces", "mesh.spike"},
    "split": set(),
    "quads": set(),
}


def build(path: Path, kind: str, triangles: int) -> None:
    """A lumpy ring: whole, with a spike and flipped faces, with no vertex shared, or made of quads."""
    import bpy

    side = round((triangles / 2) ** 0.5)
    around, across = np.indices((side, side)).reshape(2, -1) * 2 * np.pi / side
    tube = 0.4 + 0.03 * np.sin(9 * around) * np.cos(7 * across)
    radius = 1 + tube * np.cos(across)
    points = np.column_stack([radius * np.cos(around), radius * np.sin(around), tube * np.sin(across)])
    grid = np.arange(side * side).reshape(side, side)
    quads = [np.roll(grid, shift, (0, 1)).ravel() for shift in ((0, 0), (-1, 0), (-1, -1), (0, -1))]
    faces = np.column_stack([quads[corner] for corner in (0, 1, 2, 0, 2, 3)]).reshape(-1, 3)
    if kind == "damaged":
        points[grid[side // 2, 0]] *= 1.5
        faces[:20] = faces[:20, ::-1].copy()
    elif kind == "split":
        points, faces = points[faces.ravel()], np.arange(faces.size).reshape(-1, 3)
    elif kind == "quads":
        faces = np.column_stack(quads)
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    mesh = bpy.data.meshes.new("Ring")
    mesh.vertices.add(len(points))
    mesh.loops.add(faces.size)
    mesh.polygons.add(len(faces))
    mesh.attributes["position"].data.foreach_set("vector", points.astype(np.float32).ravel())
    mesh.loops.foreach_set("vertex_index", faces.astype(np.int32).ravel())
    mesh.polygons.foreach_set("loop_start", np.arange(0, faces.size, faces.shape[1], dtype=np.int32))
    mesh.update(calc_edges=True)
    bpy.context.collection.objects.link(bpy.data.objects.new("Ring", mesh))
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)


def measure(folder: Path, kind: str, triangles: int, repeats: int) -> tuple[float, float]:
    """The best times to open and to validate."""
    path, report = folder / "ring.blend", folder / "report.json"
    timing.python(__file__, "--build", path, "--kinds", kind, "--triangles", triangles)
    opening, validating = timing.best_of(
        repeats,
        lambda: timing.opening(path),
        lambda: timing.sceneproof("validate", path, "--only", "mesh", "--json", report),
    )
    (entry,) = json.loads(report.read_text(encoding="utf-8"))["files"]
    if (found := {finding["check"] for finding in entry["findings"]}) != KINDS[kind]:
        sys.exit(f"The {kind} mesh raised {sorted(found)}, not {sorted(KINDS[kind])}.")
    print(f"{kind:8} {triangles:>11,}", end="")
    for floor, taken in zip(opening[:2], validating[:2], strict=True):
        print(f" {floor:8.2f} s {taken:7.2f} s {taken / floor:5.1f}x", end="")
    print(flush=True)
    return opening.seconds, validating.seconds


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--triangles", type=int, default=1_000_000)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--kinds", nargs="+", choices=list(KINDS), default=list(KINDS))
    parser.add_argument("--build", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.build:
        build(options.build, options.kinds[0], options.triangles)
        os._exit(0)
    print(
        f"{'mesh':8} {'triangles':>11} {'open':>10} {'validate':>9} {'ratio':>6}" + "   and in processor time"
    )
    holds = True
    with tempfile.TemporaryDirectory() as folder:
        for kind in options.kinds:
            opening, validating = measure(Path(folder), kind, options.triangles, options.repeats)
            growth = measure(Path(folder), kind, 10 * options.triangles, 1)[1] / validating
            print(f"{kind:8} takes {growth:.1f} times as long for 10 times the triangles", flush=True)
            holds &= validating <= MAX_RATIO * opening and growth <= MAX_GROWTH
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
