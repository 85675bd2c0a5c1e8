"""Times `validate --only motion` against a process that only opens and simulates the same file.

    python tools/benchmark_motion.py [FILE.blend ...] [--repeats 3]

With no FILE it uses the sample shots. It exits with 1 if validating takes over 5 times as long.
"""

import argparse
import sys
from functools import partial
from pathlib import Path

import timing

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
        floors, taken = timing.best_of(
            options.repeats,
            partial(timing.python, "-c", SIMULATE, path),
            partial(timing.sceneproof, "validate", path, "--only", "motion"),
        )
        columns = (f"{a:8.2f} s {b:7.2f} s {b / a:5.1f}x" for a, b in zip(floors[:2], taken[:2], strict=True))
        print(f"{path.name:32}", *columns, flush=True)
        holds &= taken.seconds <= MAX_RATIO * floors.seconds
    return int(not holds)


if __name__ == "__main__":
    sys.exit(main())
