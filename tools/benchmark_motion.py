"""Times `validate --only motion` against a process that only opens and simulates the same file.

    python tools/benchmark_motion.py [FILE.blend ...] [--repeats 3]

With no FILE it uses the sample shots. It exits with 1 if validating takes over 5 times as long.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
from benchmark_mesh import seconds

MAX_RATIO = 5.0
SAMPLES = Path(__file__).resolve().parents[1] / "sample_scenes"
SIMULATE = """
import bpy, os, sys
bpy.ops.wm.open_mainfile(filepath=sys.argv[1])
scene = bpy.context.scene
for frame in range(scene.frame_start, scene.frame_end + 1):
    scene.frame_set(frame)
os._exit(0)
"""


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, metavar="FILE")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    print(f"{'file':32} {'simulate':>10} {'validate':>9} {'ratio':>6}   and in processor time")
    holds = True
    for path in options.files or [SAMPLES / "billiards.blend", SAMPLES / "bouncing_ball.blend"]:
        validate = ("-m", "sceneproof", "validate", str(path), "--only", "motion")
        # In turns, so that a busy machine slows both.
        times = [(seconds("-c", SIMULATE, path), seconds(*validate)) for _ in range(options.repeats)]
        floors, taken = np.min(times, axis=0)
        columns = (f"{a:8.2f} s {b:7.2f} s {b / a:5.1f}x" for a, b in zip(floors, taken, strict=True))
        print(f"{path.name:32}", *columns, flush=True)
        holds &= taken[0] <= MAX_RATIO * floors[0]
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
