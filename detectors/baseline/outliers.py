"""Where one surface leaves another."""

from dataclasses import dataclass

import numpy as np

from ...core.geometry.arrays import Bools, Floats, Ints


@dataclass(frozen=True, eq=False)
class Outliers:
    """Studio points of one side that lie beyond the tolerance from the other."""

    points: Floats
    distances: Floats

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, chosen: Bools | Ints) -> "Outliers":
        return Outliers(self.points[chosen], self.distances[chosen])

    def __add__(self, other: "Outliers") -> "Outliers":
        return Outliers(
            np.concatenate([self.points, other.points]), np.concatenate([self.distances, other.distances])
        )

    @property
    def reach(self) -> float:
        return float(self.distances.max(initial=0))

    @property
    def farthest(self) -> Floats:
        point: Floats = self.points[self.distances.argmax()]
        return point


NO_OUTLIERS = Outliers(np.empty((0, 3)), np.empty(0))
