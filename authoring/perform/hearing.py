"""Finds shouts: power in 50 ms windows, a high-pass filter and a threshold (Hämäläinen, 3.4.1).

The thesis takes every loud sound for one. Here it must also stand out from talking, which is told by its
bass: a raised voice gains little below 300 Hz, so that band gives the level of speech at any gain.
"""

from collections import deque

import numpy as np

from ...core.geometry.arrays import Floats
from .flight_controls import eased

WINDOW_SECONDS = 0.05

_CUTOFF = 0.1
_VOICE_HERTZ, _BASS_HERTZ = (150, 4000), (80, 300)
MIN_POWER = 0.02**2
"""Of a shout, where full scale is 1."""
_BACKGROUND_SECONDS = 1.5
MAX_SHOUT_WINDOWS = 24
_OVER_TALK = 7.0
"""How many times the power of a shout must exceed the level of talk, and its own bass."""
MIN_SPOKEN_BASS = 0.05
"""As a share of the power. With this much bass a sound is talk, even if its bass alone is faint."""
_TALK_WINDOWS, _HELD_WINDOWS, _ROOM_WINDOWS = 80, 6, 200
_SILENT_POWER, _FULL_POWER = 10**-5.5, 0.25**2
_SONES_EXPONENT = 0.3
"""Ten times the power sounds twice as loud."""


class Hearing:
    def __init__(self, rate: int) -> None:
        length = round(rate * WINDOW_SECONDS)
        hertz = np.fft.rfftfreq(length, 1 / rate)
        self._taper = np.hanning(length) ** 0.5
        self._bands = np.array(
            [(low <= hertz) & (hertz <= high) for low, high in (_VOICE_HERTZ, _BASS_HERTZ)]
        )
        self._waiting: Floats = np.empty(0, np.float32)
        self._powers: deque[float] = deque(maxlen=_ROOM_WINDOWS)
        self._talk = deque([0.0] * _TALK_WINDOWS, _TALK_WINDOWS)
        """The level of each recent window, or 0 if it was a shout or the room alone."""
        self._filtered = self._background = self._room_bass = self._unsteadiness = self._peak = 0.0
        self._shout_windows = self._windows = 0

    @property
    def loudness(self) -> float:
        """Of the newest window: 0 for the room's own noise, and 1 from -12 dBFS on."""
        if not self._powers:
            return 0.0
        room = max(4 * min(self._powers), _SILENT_POWER)
        low, now, high = np.power((room, self._powers[-1], max(_FULL_POWER, 4 * room)), _SONES_EXPONENT)
        return float(np.interp(now, (low, high), (0, 1)))

    def hear(self, samples: Floats) -> bool:
        """Whether there is a shout in these new samples, of which there may be any number."""
        waiting, length = np.concatenate([self._waiting, samples]), len(self._taper)
        whole = len(waiting) // length * length
        self._waiting = waiting[whole:]
        if not whole:
            return self._shout_windows > 0
        # Rumble and mains hum are left out, because their power swings from one window to the next.
        spectra = np.fft.rfft(waiting[:whole].reshape(-1, length) * self._taper)
        powers = 4 * np.abs(spectra) ** 2 @ self._bands.T / length**2
        return sum(self._is_shout(power, bass) for power, bass in powers.tolist()) > 0

    def _is_shout(self, power: float, bass: float) -> bool:
        if not self._powers:
            self._background, self._room_bass = power, bass
        last = self._powers[-1] if self._powers else power
        self._powers.append(power)
        self._filtered = (power - last + (1 - _CUTOFF) * self._filtered) / (1 + _CUTOFF)
        # The first few windows say little about how much the room's noise varies.
        margin = 0.8 + 8 / (self._windows + 1)
        noise = max(margin * self._background, 5 * self._unsteadiness)
        threshold, excess = max(MIN_POWER, noise), power - self._background
        is_loud = excess > max(threshold, 0.05 * self._peak)
        is_sudden = self._filtered > threshold or power > 1.5 * last
        voiced_bass = max(bass - 3 * self._room_bass, 0.0)
        is_raised = power > _OVER_TALK * max(voiced_bass, *self._talk)
        if self._shout_windows >= MAX_SHOUT_WINDOWS:
            # It has become the room's steady noise.
            self._background, self._room_bass = power, bass
            self._filtered, self._shout_windows, self._peak = 0.0, 0, 0.0
        elif (is_loud and is_raised and (self._shout_windows or is_sudden)) or self._is_held():
            if not self._shout_windows and not is_raised:
                # Its start was taken for talk.
                for back in range(1, _HELD_WINDOWS + 3):
                    self._talk[-back] = 0.0
            self._shout_windows += 1
            self._peak = max(self._peak, power)
        else:
            if self._shout_windows:
                # The filter's undershoot would hide the next shout.
                self._filtered, self._shout_windows, self._peak = 0.0, 0, 0.0
            self._learn(
                min(power, self._background + threshold), min(bass, 3 * self._room_bass + _SILENT_POWER)
            )
        talk = max(voiced_bass, 0.4 * excess) if voiced_bass > MIN_SPOKEN_BASS * excess else voiced_bass
        self._talk.append(talk if excess > noise / 4 and not self._shout_windows else 0.0)
        return self._shout_windows > 0

    def _is_held(self) -> bool:
        """A deep or muffled shout has the bass of speech, but no syllable stays so level for so long."""
        held = list(self._powers)[-_HELD_WINDOWS:]
        talk = max(list(self._talk)[: -_HELD_WINDOWS - 2])
        return min(held) > max(0.5 * max(held), _OVER_TALK * talk, 10 * MIN_POWER, 3 * self._background)

    def _learn(self, power: float, bass: float) -> None:
        self._windows += 1
        rate = max(WINDOW_SECONDS / _BACKGROUND_SECONDS, 1 / self._windows)
        self._unsteadiness = eased(self._unsteadiness, max(power - self._background, 0) * 2, rate)
        # A noise that ends is forgotten at once.
        self._background = eased(self._background, power, 0.3 if power < 0.3 * self._background else rate)
        self._room_bass = eased(self._room_bass, bass, 0.3 if bass < 0.3 * self._room_bass else rate)
