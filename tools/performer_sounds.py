"""Generated rooms, talk and shouts."""

from collections.abc import Sequence
from typing import Any

import numpy as np

Samples = Any
NOISES = ("white", "pink", "rumble", "hum")


def room_noise(seconds: float, level: float, kind: str, rate: int, seed: int = 0) -> Samples:
    """`level` is the root mean square, where full scale is 1."""
    count = round(seconds * rate)
    hertz = np.maximum(np.fft.rfftfreq(count, 1 / rate), 20)
    slope = {"white": 0.0, "pink": 0.5, "rumble": 1.0, "hum": 0.5}[kind]
    noise = np.fft.irfft(
        np.fft.rfft(np.random.default_rng(seed).standard_normal(count)) / hertz**slope, count
    )
    if kind == "hum":
        times = np.arange(count) / rate
        noise = noise / noise.std() + sum(3 / n * np.sin(2 * np.pi * 50 * n * times) for n in (1, 2, 3, 5))
    return level * noise / noise.std()


def with_talk(room: Samples, level: float, rate: int, pitch: float, seed: int = 0) -> Samples:
    """Syllables of any length and stress. A calm voice is strongest in its lowest harmonics."""
    random, sound, start = np.random.default_rng(seed), room.copy(), rate // 2
    while len(part := sound[start : start + round(random.uniform(0.1, 0.3) * rate)]):
        phase = 2 * np.pi * pitch * random.uniform(0.9, 1.1) * np.arange(len(part)) / rate
        vowel = np.sum([np.sin(n * phase) / n ** random.uniform(0.5, 1.5) for n in range(1, 13)], axis=0)
        part += level * random.uniform(0.4, 1) * vowel * np.hanning(len(part))
        start += len(part) + round(random.choice([0, 0.05, 0.3]) * rate)
    return sound


def with_shouts(
    room: Samples, spans: Sequence[tuple[float, float]], level: float, rate: int, pitch: float = 240.0
) -> Samples:
    """A wavering vowel from the start to the end of each span, in seconds."""
    sound = room.copy()
    for start, end in spans:
        part = sound[round(start * rate) : round(end * rate)]
        times = np.arange(len(part)) / rate
        phase = 2 * np.pi * pitch * times + 3 * np.sin(2 * np.pi * 6 * times)
        vowel = np.sum([np.sin(n * phase) / (1 + abs(n * pitch - 750) / 300) for n in range(1, 9)], axis=0)
        part += level * vowel / vowel.std() * np.minimum(np.minimum(times, times[::-1]) / 0.03, 1)
    return sound.clip(-1, 1)
