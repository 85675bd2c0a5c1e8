"""Times the validation of an approved EEVEE room with 10 coarse lights, after one prop has moved 10 cm.

    python tools/benchmark_room.py [--props N] [--cpu] [--no-cache]

It exits with 1 if that takes over 10x opening the file, or if a light was not judged. --no-cache also judges
every light anew, and demands the same findings.
"""

import argparse
import json
import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import timing

MAX_OPENINGS, LIGHTS = 10.0, 10
say = partial(print, sep="\n", file=sys.stderr)


def build(folder: Path, props: int) -> None:
    """Point and spot lights under the ceiling, a third of them filtered. Prop0 is in the middle."""
    sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests" / "support"))
    import shadow_scenes  # type: ignore[import-not-found]
    import workshop  # type: ignore[import-not-found]

    workshop.new_file()
    workshop.add("cube", "Room", size=1, location=(0, 0, 1.75)).scale = 12, 10, 3.5
    for index in range(props):
        kind, cell = ("monkey", "cube", "uv_sphere", "cylinder")[index % 4], (index + 5) % 12
        place = 2.4 * (cell % 4) - 3.6, 2.4 * (cell // 4) - 2, 0.45
        workshop.add(kind, f"Prop{index}", location=place, rotation=(0, 0, index)).scale = (0.45,) * 3
    for index in range(LIGHTS):
        place = 2.2 * (index % 5) - 4.4, 5 * (index // 5) - 2.5, 3.1
        coarse = {"shadow_maximum_resolution": 0.1, "shadow_filter_radius": float(index % 3 == 0)}
        kind = ("POINT", "SPOT")[index % 2]
        shadow_scenes.add_light(kind, place, f"Light{index}", energy=200, shadow_soft_size=0.02, **coarse)
    shadow_scenes.add_camera((0, -4.8, 2.8), lens=20)
    workshop.save(folder / "room.blend")
    workshop.named("Prop0").location.x += 0.1
    workshop.save(folder / "moved.blend")


def validate(folder: Path, *options: str) -> tuple[timing.Cost, list[tuple[str, str, str]], list[str]]:
    """The cost, the findings, and the notes that say what was left out."""
    report, against = folder / "report.json", ("--baseline", folder / "baseline", *options)
    cost = timing.sceneproof("validate", folder / "moved.blend", *against, "--json", report)
    (file,) = json.loads(report.read_text(encoding="utf-8"))["files"]
    found = sorted((f["check"], f["object"], f["severity"]) for f in file["findings"])
    skipped = [c["reason"] for c in file["checks"] if c["id"].startswith("shadow.") and c["status"] != "ran"]
    return cost, found, skipped + [note for note in file["notes"] if "hadow" in note and " not " in note]


def measure(folder: Path, props: int = 12, cpu: bool = False, no_cache: bool = False) -> tuple[float, bool]:
    """The validation's time in openings of the file, and whether it judged every light and saw the move."""
    folder.mkdir(parents=True, exist_ok=True)
    timing.python(__file__, "--build", folder, "--props", props)
    approval = timing.sceneproof("approve", folder / "room.blend", "--baseline", folder / "baseline").time(
        cpu
    )
    opening = timing.best_of(3, lambda: timing.opening(folder / "moved.blend"))[0].time(cpu)
    cost, found, left_out = validate(folder)
    faults = [name for check, name, _ in found if check.startswith("shadow.")]
    raised = [(check, name) for check, name, severity in found if severity != "info"]
    say(f"approval {approval:.0f} s, validation {cost.time(cpu):.1f} s, opening {opening:.2f} s")
    say(f"{len(faults)} lights with a fault; raised {raised}", *left_out)
    is_right = not left_out and raised == [("scene.moved", "Prop0")]
    if no_cache:
        anew = validate(folder, "--no-cache")[1]
        say(f"with --no-cache, other findings: {sorted(set(anew) ^ set(found))}")
        is_right &= anew == found
    return cost.time(cpu) / opening, is_right


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--props", type=int, default=12, choices=range(1, 13), metavar="N")
    parser.add_argument("--cpu", action="store_true", help="take processor time, for a busy machine")
    parser.add_argument("--no-cache", action="store_true")
    parser.add_argument("--folder", type=Path, help="keep the scenes and the baseline there")
    parser.add_argument("--build", type=Path, help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.build:
        build(options.build, options.props)
        os._exit(0)
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).resolve()
        ratio, is_right = measure(folder, options.props, options.cpu, options.no_cache)
    print(f"{ratio:.1f}x opening the file")
    return int(not (is_right and ratio <= MAX_OPENINGS))


if __name__ == "__main__":
    sys.exit(main())
