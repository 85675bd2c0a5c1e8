"""Measures Perform on generated performers and sounds, or on real ones: accuracy, cost and latency.

    python tools/benchmark_perform.py [vision] [leaning] [hearing] [speed] [--performers N] [--seed FIRST]
    python tools/benchmark_perform.py --recordings FOLDER

FOLDER has a folder of videos or sounds for each kind, such as signing/, flapping/, speech/ and screams/.
Seeds below 100 were used for tuning, so the default starts above them.
"""

import argparse
import time
from collections import defaultdict
from itertools import takewhile
from pathlib import Path

import cv2
import numpy as np
from performer_sounds import NOISES, room_noise, with_shouts
from performers import Act, Person, Studio, Webcam, random_setup

from sceneproof.authoring.perform.devices.senses import Devices, Senses
from sceneproof.authoring.perform.flight_controls import Controls
from sceneproof.authoring.perform.hearing import WINDOW_SECONDS, Hearing
from sceneproof.authoring.perform.key_fitting import TOLERANCE, fit_keys
from sceneproof.authoring.perform.take import Drive, Signal, Take
from sceneproof.authoring.perform.vision import Vision
from sceneproof.core.geometry.arrays import Floats

_SETTLING_SECONDS = 0.3
"""After flapping ends, flight is not yet counted as false."""
_SOUNDS = (".wav", ".ogg", ".flac", ".mp3")
_VIDEO_SECONDS, _SOUND_SECONDS = 8, 16
"""So that one long recording does not outweigh the others."""


def measure_vision(seeds: range) -> None:
    """Each performer stands, flaps with a lean to either side, stands and walks."""
    tallies: dict[str, list[Floats]] = defaultdict(list)
    errors: list[float] = []
    for seed in seeds:
        (person, webcam), random = random_setup(seed), np.random.default_rng([seed, 1])
        pace, leans = (
            np.exp(random.uniform(np.log(0.6), np.log(3.5))),
            random.uniform(6, 32, 2) * (-1) ** seed,
        )
        flaps = [Act("flap", 2, lean, pace) for lean in (leans[0], -leans[1])]
        acts = [Act("stand", 0.6), *flaps, Act("stand", 0.8), Act("walk", 1.6)]
        vision, tally, flapped_at = Vision(), np.zeros((3, 2)), -1.0
        for frame, (act, picture) in enumerate(Studio(person, webcam, seed).frames(acts)):
            seen = vision.see(frame / webcam.fps, picture)
            if act.kind == "flap":
                flapped_at = seen.time
                tally[0] += seen.flying, 1
                tally[1] += seen.lean_degrees * act.lean_degrees > 0, seen.flying
                errors += [abs(seen.lean_degrees - act.lean_degrees)] * seen.flying
            elif seen.time - flapped_at > _SETTLING_SECONDS:
                tally[2] += seen.flying, 1
        for group in ("all", f"bystander: {webcam.bystander or 'none'}"):
            tallies[group].append(tally / webcam.fps)
    print(f"{'':18}performers  flapping found  right sign  false flight")
    for group, found in sorted(tallies.items()):
        recall, sign, false = np.divide(*np.sum(found, axis=0).T)
        print(f"{group:18}{len(found):10}{recall:16.1%}{sign:12.1%}{false:14.1%}")
    print(f"median error of lean: {np.median(errors):.1f} degrees")


def measure_leaning(seeds: range) -> None:
    """Without flapping, each performer leans to one side, holds it, leans to the other and straightens."""
    errors: dict[str, list[Floats]] = defaultdict(list)
    for seed in seeds:
        person, webcam = random_setup(seed)
        times, vision, studio = np.arange(0, 4, 1 / webcam.fps), Vision(), Studio(person, webcam, seed)
        leans = np.interp(times, (0.2, 1, 1.5, 2.8, 3.6), (0, 20, 20, -20, 0)) * (-1) ** seed
        seen = [
            vision.see(t, studio.film(Act("stand", 0, lean))) for t, lean in zip(times, leans, strict=True)
        ]
        errors[webcam.bystander or "none"].append(
            np.abs([now.any_lean_degrees for now in seen] - leans).mean()
        )
    for group, found in sorted(errors.items()):
        print(
            f"leaning alone, bystander: {group}: {len(found)} performers, "
            f"mean error {np.mean(found):.1f} degrees, worst {np.max(found):.1f}"
        )


def measure_hearing(seeds: range) -> None:
    for level in (0.003, 0.03, 0.1):
        found, false = [], []
        for seed in seeds:
            random = np.random.default_rng(seed)
            rate = int(random.choice([8000, 16_000, 44_100]))
            spans = [
                (start, start + random.uniform(0.15, 1)) for start in random.uniform((1, 4, 7), (2, 5, 8))
            ]
            room = room_noise(10, level, NOISES[seed % len(NOISES)], rate, seed)
            sound = with_shouts(room, spans, random.uniform(0.15, 0.4), rate, random.uniform(130, 450))
            hearing = Hearing(rate)
            heard = np.array([hearing.hear(block) for block in np.split(sound, 200)])
            ends = (np.arange(200) + 1) * WINDOW_SECONDS
            during = np.array([(start < ends) & (ends < end + WINDOW_SECONDS) for start, end in spans])
            found += (during & heard).any(axis=1).tolist()
            false += heard[~during.any(axis=0)].tolist()
        decibels = 20 * np.log10(level)
        print(
            f"noise at {decibels:.0f} dBFS: {sum(found)} of {len(found)} shouts, {np.mean(false):.2%} false"
        )


def measure_recordings(folder: Path) -> None:
    print(f"{'':12}files  seconds  flying or shouting  worst file  files with any  keys a second")
    for kind in sorted(path for path in folder.iterdir() if path.is_dir()):
        paths = sorted(kind.iterdir())
        is_heard = paths[0].suffix.lower() in _SOUNDS
        takes = [_follow(path, is_heard) for path in paths]
        shares = np.array([np.mean([now.flying or now.shouting for now in take]) for take in takes])
        seconds = np.array([take[-1].time for take in takes])
        keys = (
            f"{signal} {sum(_count_keys(take, signal) for take in takes) / seconds.sum():.1f}"
            for signal in Signal
            if (signal is Signal.LOUDNESS) == is_heard
        )
        found = (
            f"{np.average(shares, weights=seconds):20.1%}{shares.max():12.0%}{np.count_nonzero(shares):16}"
        )
        print(f"{kind.name:12}{len(takes):5}{seconds.sum():9.0f}{found}  {', '.join(keys)}")


def _follow(path: Path, is_heard: bool) -> list[Controls]:
    devices = Devices(audio=path, ends_with_sound=True) if is_heard else Devices(video=path)
    end = _SOUND_SECONDS if is_heard else _VIDEO_SECONDS
    return list(takewhile(lambda now: now.time < end, Senses(devices).follow()))


def _count_keys(performed: list[Controls], signal: Signal) -> int:
    take = Take([Drive(signal, "", 0, 1, signal.smoothing)], 24)
    take.is_recording = True
    for controls in performed:
        take.advance(controls.time, controls)
    return len(fit_keys(take.recorded(0)[:, None], TOLERANCE)[0])


def measure_speed() -> None:
    """Processor time on one thread, from the camera's picture to the controls."""
    acts = [Act("stand", 0.3), Act("flap", 1.2, 15)]
    for bystander in ("", "cross"):
        filmed = [picture for _, picture in Studio(Person(), Webcam(bystander=bystander)).frames(acts)]
        for size in ((640, 480), (1920, 1080)):
            pictures, costs = [cv2.resize(picture, size) for picture in filmed], np.zeros((7, len(filmed)))
            for run in costs:
                vision, flying = Vision(), []
                for frame, picture in enumerate(pictures):
                    started = time.process_time()
                    flying.append(vision.see(frame / 30, picture).flying)
                    run[frame] = time.process_time() - started
            cost = costs.min(axis=0)[9:].mean()
            print(
                f"{size[0]} x {size[1]}, bystander: {bystander or 'no'}: {1000 * cost:.1f} ms a frame, "
                f"{30 * cost:.1%} of its interval; flight from flapping frame {flying.index(True) - 8}"
            )
    # A frame's answer needs no later frame, so latency is how soon a change shows in the answers.
    vision, change = Vision(), [Act("flap", 1, 15), Act("flap", 0.3, -15)]
    leans = [
        vision.see(n / 30, p).lean_degrees
        for n, (_, p) in enumerate(Studio(Person(), Webcam()).frames(change))
    ]
    print(
        "lean around a jump from 15 to -15 degrees:",
        f"{leans[29]:.0f} |",
        *(f"{x:.0f}" for x in leans[30:36]),
    )


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure Perform.")
    parser.add_argument("parts", nargs="*", default=["vision", "leaning", "hearing", "speed"])
    parser.add_argument("--performers", type=int, default=48)
    parser.add_argument("--seed", type=int, default=1000)
    parser.add_argument("--recordings", type=Path)
    options = parser.parse_args()
    if options.recordings:
        measure_recordings(options.recordings)
        return
    cv2.setNumThreads(0)
    seeds = range(options.seed, options.seed + options.performers)
    if "vision" in options.parts:
        measure_vision(seeds)
    if "leaning" in options.parts:
        measure_leaning(seeds[: (len(seeds) + 1) // 2])
    if "hearing" in options.parts:
        measure_hearing(seeds)
    if "speed" in options.parts:
        measure_speed()


if __name__ == "__main__":
    main()
