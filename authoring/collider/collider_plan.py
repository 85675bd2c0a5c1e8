"""The colliders that a worker has fitted, ready to be built."""

import numpy as np

from ...core.findings import Figure
from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass
from ...core.wording import Units, count
from ...reports.motion_plots import PASS_MARK, PLAUSIBILITY
from ...reports.plots import Axis, Series, plot
from .fitting import best_of
from .pieces import BOX, CAPSULE, HULL, MESH, SPHERE
from .scoring import ProxyScore


@dataclass(frozen=True, eq=False)
class FittedCollider:
    objects: tuple[str, ...]
    """Copies of a mesh share one."""
    target: str
    """An engine, Blender, or else a studio's pattern for names."""
    scale: Floats
    """From the object's own space into that of the pieces."""
    is_own_mesh: bool
    """False where it also covers children."""
    scores: tuple[ProxyScore, ...]
    units: Units
    passed_over: tuple[ProxyScore, ...] = ()
    """Only for a comparison."""

    @property
    def compared(self) -> list[ProxyScore]:
        order = (SPHERE, BOX, CAPSULE, HULL, "COMPOUND", MESH)
        return sorted((*self.scores, *self.passed_over), key=lambda score: order.index(score.shape))

    @property
    def best(self) -> ProxyScore:
        return best_of(self.scores)

    @property
    def verdict(self) -> str:
        best, (name, *copies) = self.best, self.objects
        who = f"'{name}' and {count(len(copies), 'copy')}" if copies else f"'{name}'"
        gap = f", with a gap of at most {self.units.length(best.gap)}" if best.gap else ""
        if best.passes:
            return f"The cheapest plausible collider for {who} is {best.in_words}{gap}."
        return f"No collider for {who} would go unnoticed. The closest is {best.in_words}{gap}."

    def figure(self) -> Figure:
        scores = self.compared
        costs = [score.cost_seconds * 1e3 for score in scores]
        names = [score.name for score in scores]
        prompt = np.array([score.plausibility for score in scores])
        series = [Series("No delay", costs, prompt, False, labels=names)]
        for at_once in scores[0].with_delay:
            delayed = np.array([score.with_delay[at_once] for score in scores])
            # Where the delay costs nothing, a mark would only hide the first.
            delayed[delayed >= prompt - 0.02] = np.nan
            series.append(Series(f"{at_once} at once", costs, delayed, False))
        title = f"Collision shapes for {self.objects[0]}"
        cost = Axis("Cost of one collision in a frame (ms)", log=True)
        return Figure(title, self.verdict, plot(title, series, cost, PLAUSIBILITY, PASS_MARK))


@dataclass(frozen=True, eq=False)
class ColliderPlan:
    colliders: tuple[FittedCollider, ...]
    refusals: tuple[str, ...] = ()
    """Why each of the other objects gets none."""
    replaced: tuple[str, ...] = ()
    """The artist's own colliders that the saved copy lacks."""

    @property
    def passes(self) -> bool:
        return not self.refusals and all(each.best.passes for each in self.colliders)
