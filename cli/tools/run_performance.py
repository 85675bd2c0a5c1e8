"""What `sceneproof perform` does."""

import argparse
import contextlib
import json
import sys
from dataclasses import replace
from pathlib import Path

from ...authoring.perform.bake_request import BakeJob
from ...authoring.perform.devices.senses import Devices, Senses
from ...authoring.perform.devices.video import check_readable
from ...authoring.perform.flight import Mode
from ...authoring.perform.flight_controls import Controls
from ...authoring.perform.take import Drive, Signal
from ...core.errors import SceneProofError
from ...core.findings import FileReport
from ...core.wording import count
from ...pipeline.process.job import Source
from ...pipeline.process.wheels import provide_libraries
from ...pipeline.verb_jobs import check_output
from ...reports.terminal import printable
from ..report_files import is_same_file, write_report
from ..run_job import job_from, result_of

FORMAT = 1
_LARGEST = 1e30


def perform(options: argparse.Namespace, opened: Source | None) -> int:
    if not options.video and not options.audio:
        raise SceneProofError("name the recording with --video, --audio or both")
    drives = tuple(_drive(*words) for words in options.named_drives or ())
    wants_scene = options.object or options.output or options.keep or drives
    source = Source(options.file) if options.file else opened if wants_scene else None
    if wants_scene and not source:
        raise SceneProofError("name the FILE that holds the scene to fly through or animate")
    output = _copy_path(source, options.output, options.overwrite) if source else None
    others = filter(None, (options.video, options.audio, output, source.path if source else None))
    if (path := options.json) and (
        path.suffix.lower() == ".blend" or any(is_same_file(path, o) for o in others)
    ):
        raise SceneProofError(f"the report {path} would overwrite a scene or a recording")
    provide_libraries()
    senses = Senses(
        Devices(video=options.video, audio=options.audio, mirror=options.mirror, ends_with_sound=True)
    )
    frames = tuple(senses.follow())
    for warning in senses.warnings:
        print(f"sceneproof: warning: {printable(warning)}", file=sys.stderr)
    if options.json:
        write_report(options.json, as_json(frames))
    # Standard output may be where the JSON went.
    stream = sys.stderr if options.json and not options.json.is_file() else sys.stdout
    print(_summary(frames), file=stream)
    if source and output:
        job = job_from(BakeJob, options, sources=(source,), frames=frames, output=output.absolute())
        job = replace(
            job,
            flyer=options.object,
            mode=Mode(options.mode),
            as_walkthrough=options.keep == "walkthrough",
            drives=drives,
            must_fly=bool(options.object or options.keep),
            has_video=bool(options.video),
            has_audio=bool(options.audio),
        )
        report = result_of(job, FileReport)
        for note in (*report.notes, f"Wrote {output}"):
            print(printable(f"{note}."), file=stream)
    return 0


def _drive(name: str, path: str, *ends: str) -> Drive:
    try:
        signal = Signal(name.lower())
    except ValueError:
        raise SceneProofError(f"--drive takes one of {', '.join(Signal)}, not '{name}'") from None
    with contextlib.suppress(ValueError):
        low, high = map(float, ends)
        if abs(low) + abs(high) < _LARGEST:
            return Drive(signal, path, low, high, signal.smoothing)
    raise SceneProofError(f"the range of --drive is two numbers, not '{' '.join(ends)}'")


def as_json(frames: tuple[Controls, ...]) -> str:
    """With a line for each frame."""
    lines = (
        json.dumps(
            {
                "time": round(frame.time, 6),
                "flying": frame.flying,
                "thrust": round(frame.thrust, 4),
                "lean_degrees": round(frame.lean_degrees, 2),
                "shouting": frame.shouting,
            }
        )
        for frame in frames
    )
    return f'{{"format": {FORMAT}, "frames": [\n ' + ",\n ".join(lines) + "\n]}\n"


def _summary(frames: tuple[Controls, ...]) -> str:
    flying = sum(frame.flying for frame in frames) / len(frames)
    shouts = sum(
        now.shouting and not last.shouting for last, now in zip((Controls(), *frames), frames, strict=False)
    )
    length = f"{count(len(frames), 'frame')} in {frames[-1].time:.1f} s"
    return f"{length}: flying in {flying:.1%}, {count(shouts, 'shout')}."


def _copy_path(source: Source, named: Path | None, overwrite: bool) -> Path:
    check_readable(source.snapshot or source.path, "scene")
    output = named or source.path.with_name(f"{source.path.stem}_flight.blend")
    if is_same_file(output, source.path):
        raise SceneProofError(f"the output {output} would overwrite the scene; the keys go into a copy")
    check_output(output, (".blend",), source.path)
    if not named and output.exists() and not overwrite:
        raise SceneProofError(f"{output} exists. Name it, or another file, with --output")
    return output
