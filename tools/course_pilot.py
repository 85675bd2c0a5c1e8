"""A scripted performer who plays the course: it watches the flyer, and flaps, leans and shouts to suit."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
from performer_sounds import Samples, room_noise, with_shouts
from performers import Act, Picture, Studio

from sceneproof.authoring.perform.course import FLAME_REACH
from sceneproof.authoring.perform.hearing import Hearing
from sceneproof.authoring.perform.performance import Performance
from sceneproof.authoring.perform.vision import Vision

RATE = 16_000


def play(
    performance: Performance, studio: Studio, most_seconds: float = 150
) -> Iterator[tuple[Picture, Samples]]:
    """Only its pictures and its sound reach the flyer. Yields both, frame by frame, until the course ends."""
    course, flight, fps = performance.course, performance.flight, studio.webcam.fps
    assert course
    vision, hearing = Vision(), Hearing(RATE)
    sound, shouted_at, lean = room_noise(most_seconds + 1, 0.02, "pink", RATE), -9.0, 0.0
    for frame in range(round(most_seconds * fps)):
        if not (cloud := course.next_cloud):
            return
        time, place = frame / fps, complex(*flight.position[::2])
        way = cloud.place - place - 0.4 * complex(*flight.velocity[::2])
        # A body takes time to bend.
        lean += float(np.clip(np.clip(9 * way.real, -26, 26) - lean, -90 / fps, 90 / fps))
        pace = float(np.clip(0.9 + 0.4 * way.imag, 0.45, 2.0))
        falls = way.imag < -1.5 and abs(way.real) < 1.5
        picture = studio.film(Act("stand" if falls else "flap", 0, lean, pace))
        if time > shouted_at + 1 and any(abs(fish.place - place) < FLAME_REACH for fish in course.fish):
            sound, shouted_at = with_shouts(sound, [(time, time + 0.5)], 0.25, RATE), time
        heard = sound[round(max(frame - 1, 0) / fps * RATE) : round(time * RATE)]
        performance.advance(time, replace(vision.see(time, picture), shouting=hearing.hear(heard)))
        yield picture, heard
