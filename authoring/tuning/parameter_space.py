"""The parameters of a study, and the values that its candidates may take."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.errors import SceneProofError
from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from ...core.wording import did_you_mean

_MINIMUM = re.compile(r"(?<![a-z])min(?=(imum)?(?![a-z]))")
_HOLDER = re.compile(r'\w+\["(?:[^"\\]|\\.)*"\](?:\.[\w.]+\["(?:[^"\\]|\\.)*"\])?|')
"""A path as far as its modifier, node or bone."""


@dataclass(frozen=True)
class Parameter:
    name: str
    min: float
    max: float
    step: float
    """0 for any value in the range."""
    value: float
    """What it was when the study began. A locked parameter keeps it."""
    is_locked: bool = False
    path: str = ""
    """Where a scene holds it, from `bpy.data`."""
    at_most: str = ""
    """The name of another parameter, which this one never exceeds."""

    def check(self) -> None:
        if not all(map(math.isfinite, (self.min, self.max, self.step, self.value, self.max - self.min))):
            raise SceneProofError(f"the range, step and value of '{self.name}' must be finite numbers")
        if self.is_locked:
            return
        if self.min >= self.max:
            raise SceneProofError(
                f"the minimum of '{self.name}', {self.min:g}, must be below its maximum, {self.max:g}"
            )
        if not 0 <= self.step <= (self.max - self.min) * (1 + 1e-6):
            raise SceneProofError(
                f"the step of '{self.name}', {self.step:g}, must be from 0 to {self.max - self.min:g}"
            )


def _minima_and_maxima(parameters: Sequence[Parameter]) -> Iterator[tuple[Parameter, Parameter]]:
    """Named alike but for that word. Not those that the artist has crossed, as to invert a map."""
    for low, high in itertools.permutations(parameters, 2):
        name = low.name.lower()
        if name != high.name.lower() == _MINIMUM.sub("max", name):
            is_inverted = low.value > high.value and low.is_locked == high.is_locked
            fits = (low.value if low.is_locked else low.min) <= (high.value if high.is_locked else high.max)
            if fits and not is_inverted and len({_HOLDER.findall(p.path)[0] for p in (low, high)}) == 1:
                yield low, high


def _narrowed(parameters: Sequence[Parameter]) -> list[Parameter]:
    """Without the values that would put a minimum above every maximum."""
    by_name = {parameter.name: parameter for parameter in parameters}
    for low, high in _minima_and_maxima(parameters):
        gap = max((low.value if low.is_locked else low.min) - high.min, 0)
        gap = math.ceil(gap / high.step - 1e-6) * high.step if high.step else gap
        by_name[high.name] = replace(high, min=min(high.min + gap, high.max))
        by_name[low.name] = replace(low, max=min(low.max, high.value if high.is_locked else high.max))
    return list(by_name.values())


class Space:
    """A candidate is a row with one value for each parameter that is not locked."""

    def __init__(self, parameters: Sequence[Parameter]) -> None:
        self.free = [parameter for parameter in _narrowed(parameters) if not parameter.is_locked]
        self.names = [parameter.name for parameter in self.free]
        self._held = {parameter.name: parameter.value for parameter in parameters}
        self.low = np.array([parameter.min for parameter in self.free], float)
        self.high = np.array([min(p.max, self._locked_cap(p)) for p in self.free], float)
        self.span = np.maximum(self.high - self.low, 1e-30)
        self._step = np.array([p.step or span * 1e-6 for p, span in zip(self.free, self.span, strict=True)])
        self._levels = np.floor(self.span / self._step + 1e-6) + 1
        self.size = math.prod(map(int, self._levels))
        """How many different candidates there can be, at most."""
        self.caps = [
            (column, self.names.index(parameter.at_most))
            for column, parameter in enumerate(self.free)
            if parameter.at_most in self.names
        ]
        """Pairs of columns, of which the first never exceeds the second."""
        self.pairs = [
            (self.names.index(low.name), self.names.index(high.name))
            for low, high in _minima_and_maxima(parameters)
            if not (low.is_locked or high.is_locked)
        ]
        """The columns of a minimum and its maximum, which change places to stay in order."""

    def __len__(self) -> int:
        return len(self.free)

    def shares(self, values: Floats) -> Floats:
        """From 0 at each parameter's minimum to 1 at its maximum."""
        shares: Floats = (values - self.low) / self.span
        return shares

    def at(self, shares: Floats) -> Floats:
        """The nearest allowed values."""
        return self.capped(self._on_steps(shares))

    def _on_steps(self, shares: Floats) -> Floats:
        steps = np.clip(np.round(shares * self.span / self._step), 0, self._levels - 1)
        # Twelve digits of the range: 0.30000000000000004 is not what anyone typed.
        scale = 10.0 ** np.clip(12 - np.ceil(np.log10(np.abs(self.low) + self.span)), 0, 22)
        values: Floats = np.round((self.low + steps * self._step) * scale) / scale
        return np.clip(values, self.low, self.high)

    def capped(self, values: Floats) -> Floats:
        """Candidates from 0.1.0 can lie outside the narrowed ranges."""
        values = values.copy()
        for pair in map(list, self.pairs):
            is_crossed = values[..., pair[:1]] > values[..., pair[1:]]
            swapped = values.copy()
            swapped[..., pair] = values[..., pair[::-1]]
            values[..., pair] = np.where(is_crossed, self._on_steps(self.shares(swapped)), values)[..., pair]
        values = np.clip(values, self.low, self.high)
        for column, cap in self.caps + self.pairs:
            values[..., column] = np.minimum(values[..., column], values[..., cap])
        return values

    def random(self, count: int, rng: np.random.Generator, beside: Floats | None = None) -> Floats:
        """Every allowed value is as likely. A capped parameter takes its bound from `beside`, if given."""
        shares = np.floor(rng.random((count, len(self))) * self._levels) * self._step / self.span
        values = self.at(shares)
        for column, cap in self.caps:
            bound = (values if beside is None else beside)[:, cap]
            shares[:, column] *= (bound - self.low[column]) / self.span[column]
            shares[:, cap] = 1
            values[:, column] = self.at(shares)[:, column]
        return values

    def choices(self, count: int) -> Floats:
        """(count, parameters) shares, spread over the allowed values. If those are few, they repeat."""
        even = np.linspace(0, 1, count)[:, None] + np.zeros(len(self))
        return self.shares(self._on_steps(even))

    def named(self, values: Sequence[float]) -> dict[str, float]:
        """With the locked parameters."""
        return self._held | dict(zip(self.names, map(float, values), strict=True))

    def _locked_cap(self, parameter: Parameter) -> float:
        return math.inf if parameter.at_most in self.names else self._held.get(parameter.at_most, math.inf)


def locked(parameters: Sequence[Parameter], locks: Iterable[str]) -> tuple[Parameter, ...]:
    by_name = {parameter.name: parameter for parameter in parameters}
    for lock in locks:
        name, _, text = (lock, "", "") if lock in by_name or "=" not in lock else lock.rpartition("=")
        if not (parameter := by_name.get(name := name.strip())):
            raise SceneProofError(f"there is no parameter '{name}' to lock.{did_you_mean(name, by_name)}")
        try:
            value = float(text) if text else parameter.value
        except ValueError:
            raise SceneProofError(f"'{name}' cannot be locked at '{text}', which is not a number") from None
        if text and not parameter.min <= value <= parameter.max:
            raise SceneProofError(f"'{name}' runs from {parameter.min:g} to {parameter.max:g}, not to {text}")
        by_name[name] = replace(parameter, is_locked=True, value=value)
    return tuple(by_name.values())
