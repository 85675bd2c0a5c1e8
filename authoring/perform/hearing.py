"""Finds shouts: power in 50 ms windows, a high-pass filter and a threshold (Hämäläinen, 3.4.1)."""

import numpy as np

from ...core.geometry.arrays import Floats
from .flight_controls import eased

WINDOW_SECONDS = 0.05

_CUTOFF = 0.1
_VOICE_HERTZ = (150, 4000)
MIN_POWER = 0.02**2
"""Of a shout, where full scale is 1."""
_BACKGROUND_SECONDS = 1.5
MAX_SHOUT_WINDOWS = 24


class Hearing:
    def __init__(self, rate: int) -> None:
        length = round(rate * WINDOW_SECONDS)
        hertz = np.fft.rfftfreq(length, 1 / rate)
        self._taper = np.hanning(length) ** 0.5
        self._is_voice = (hertz >= _VOICE_HERTZ[0]) & (hertz <= _VOICE_HERTZ[1])
        self._waiting: Floats = np.empty(0, np.float32)
        self._power: float | None = None
        self._filtered = self._background = self._unsteadiness = self._peak = 0.0
        self._shout_windows = self._windows = 0

    def hear(self, samples: Floats) -> bool:
        """Whether there is a shout in these new samples, of which there may be any number."""
        waiting, length = np.concatenate([self._waiting, samples]), len(self._taper)
        whole = len(waiting) // length * length
        self._waiting = waiting[whole:]
        if not whole:
            return self._shout_windows > 0
        # Rumble and mains hum are left out, because their power swings from one window to the next.
        spectra = np.fft.rfft(waiting[:whole].reshape(-1, length) * self._taper)[:, self._is_voice]
        powers = 4 * (np.abs(spectra) ** 2).sum(axis=1) / length**2
        return sum(map(self._is_shout, powers.tolist())) > 0

    def _is_shout(self, power: float) -> bool:
        if self._power is None:
            self._power = self._background = power
        self._filtered = (power - self._power + (1 - _CUTOFF) * self._filtered) / (1 + _CUTOFF)
        has_risen, self._power = power > 1.5 * self._power, power
        # The first few windows say little about how much the room's noise varies.
        margin = 0.8 + 8 / (self._windows + 1)
        threshold = max(MIN_POWER, margin * self._background, 5 * self._unsteadiness)
        is_loud = power - self._background > max(threshold, 0.05 * self._peak)
        if self._shout_windows >= MAX_SHOUT_WINDOWS:
            # It has become the room's steady noise.
            self._background, self._filtered, self._shout_windows, self._peak = power, 0.0, 0, 0.0
        elif is_loud and (self._shout_windows or self._filtered > threshold or has_risen):
            self._shout_windows += 1
            self._peak = max(self._peak, power)
        else:
            if self._shout_windows:
                # The filter's undershoot would hide the next shout.
                self._filtered, self._shout_windows, self._peak = 0.0, 0, 0.0
            self._learn(min(power, self._background + threshold))
        return self._shout_windows > 0

    def _learn(self, power: float) -> None:
        self._windows += 1
        rate = max(WINDOW_SECONDS / _BACKGROUND_SECONDS, 1 / self._windows)
        self._unsteadiness = eased(self._unsteadiness, max(power - self._background, 0) * 2, rate)
        # A noise that ends is forgotten at once.
        self._background = eased(self._background, power, 0.3 if power < 0.3 * self._background else rate)
