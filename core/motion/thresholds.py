"""How large each distortion is when half of all viewers notice it, and the plausibility that follows."""

from dataclasses import fields

import numpy as np
from numpy.typing import ArrayLike

from ..geometry.arrays import Floats
from ..lazy_dataclass import dataclass
from ..settings import setting

NOTICED = 0.5
"""Below this plausibility, most viewers would notice."""


@dataclass(frozen=True)
class Thresholds:
    """The paper's text gives the delay, and which of each pair is larger. Every other value is our own."""

    expansion_degrees: float = setting(30.0, "Widening of the watched body's angle (our default)")
    contraction_degrees: float = setting(18.0, "Narrowing of the watched body's angle (our default)")
    unwatched_degrees: float = setting(45.0, "Turn of a body that is not watched, either way (our default)")
    faster: float = setting(0.6, "Share of speed gained (our default)")
    slower: float = setting(0.4, "Share of speed lost (our default)")
    simple_spin_faster: float = setting(1.4, "Share of spin gained by a plain shape (our default)")
    simple_spin_slower: float = setting(0.5, "Share of spin lost by a plain shape (our default)")
    complex_spin_faster: float = setting(1.0, "Share of spin gained by an intricate shape (our default)")
    complex_spin_slower: float = setting(0.65, "Share of spin lost by an intricate shape (our default)")
    visible_gap_diameters: float = setting(0.15, "A gap that the camera looks through (our default)")
    hidden_gap_diameters: float = setting(0.55, "A gap that the camera looks along (our default)")
    overlap_diameters: float = setting(0.2, "How far bodies sink into each other (our default)")
    delay_seconds: float = setting(0.06, "A wait between contact and response (O'Sullivan et al. 2003)")

    def __post_init__(self) -> None:
        for field in fields(Thresholds):
            if not getattr(self, field.name) > 0:
                raise ValueError(f"{field.name} must be above 0")

    def of_angle(self, degrees: ArrayLike, watched: float, in_plane: ArrayLike = 1.0) -> Floats:
        """Equation 3. `watched` is the chance that the viewer looks at this body.

        The paper's angles all lie in the plane of the collision. We take a turn out of it for a widening.
        """
        attended = split_gaussian(degrees, self.expansion_degrees, self.contraction_degrees)
        share = np.square(in_plane)
        attended = attended**share * split_gaussian(degrees, self.expansion_degrees) ** (1 - share)
        mixed: Floats = watched * attended + (1 - watched) * split_gaussian(degrees, self.unwatched_degrees)
        return mixed

    def of_speed(self, gain: ArrayLike) -> Floats:
        return split_gaussian(gain, self.faster, self.slower)

    def of_height(self, ratio: ArrayLike) -> Floats:
        """Of a bounce over the fall before it. Only a gain counts, by our own rule twice as much as speed."""
        return split_gaussian(np.maximum(np.subtract(ratio, 1), 0), self.faster / 2)

    def of_spin(self, gain: ArrayLike, complexity: float) -> Floats:
        """`complexity` runs from 0 for a plain shape to 1 for an intricate one."""
        faster = self.simple_spin_faster + complexity * (self.complex_spin_faster - self.simple_spin_faster)
        slower = self.simple_spin_slower + complexity * (self.complex_spin_slower - self.simple_spin_slower)
        return split_gaussian(gain, faster, slower)

    def of_gap(self, diameters: ArrayLike, openness: float = 1.0) -> Floats:
        """An overlap is negative. `openness` is 1 where the camera looks through the gap, and 0 along it."""
        keenness = openness / self.visible_gap_diameters + (1 - openness) / self.hidden_gap_diameters
        return split_gaussian(diameters, 1 / keenness, self.overlap_diameters)

    def of_delay(self, seconds: ArrayLike) -> Floats:
        return split_gaussian(seconds, self.delay_seconds)


def split_gaussian(distortion: ArrayLike, above: float, below: float | None = None) -> Floats:
    """Equation 1: 1 without distortion, and a half at the threshold on either side of it."""
    distortion = np.asarray(distortion, float)
    plausibility: Floats = 0.5 ** ((distortion / np.where(distortion < 0, below or above, above)) ** 2)
    return plausibility
