"""Build every sample scene, and its damaged twin, into OUT_DIR (by default this folder).

    python sample_scenes/build.py [OUT_DIR]
    blender -b --python sample_scenes/build.py [-- OUT_DIR]

Write the committed files with Blender 4.2, so that every supported version opens them.
"""

import argparse
import sys
from pathlib import Path

import bpy

HERE = Path(__file__).resolve().parent


def script_arguments() -> list[str]:
    if "--" in sys.argv:
        return sys.argv[sys.argv.index("--") + 1 :]
    # Inside the Blender executable, the arguments before "--" are Blender's own.
    return [] if bpy.app.binary_path else sys.argv[1:]


def main() -> None:
    parser = argparse.ArgumentParser(prog="build.py", description="Build the sample scenes.")
    parser.add_argument("out_dir", nargs="?", type=Path, default=HERE, metavar="OUT_DIR")
    out_dir = parser.parse_args(script_arguments()).out_dir.resolve()

    # Unlike Python, Blender leaves the script's folder off the import path.
    sys.path.insert(0, str(HERE))
    from scenery import roadside, sky_course
    from scenery.sample import write_sample
    from scenery.shots import billiards, bouncing_ball

    for sample in (roadside.SAMPLE, sky_course.SAMPLE, billiards.SAMPLE, bouncing_ball.SAMPLE):
        write_sample(sample, out_dir)


if __name__ == "__main__":
    main()
