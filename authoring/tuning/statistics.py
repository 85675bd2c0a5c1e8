"""The paper's comparisons of two populations. Each is an array of (candidates, parameters)."""

import math
from typing import NamedTuple

import numpy as np

from ...core.geometry.arrays import Floats
from ...core.lazy_dataclass import dataclass

ALPHA = 0.05


@dataclass(frozen=True)
class Sample:
    mean: float
    variance: float
    count: int

    @classmethod
    def of(cls, values: Floats) -> "Sample":
        # Equal values must have no variance at all, or rounding would make a difference significant.
        return cls(float(values.mean()), float((values - values[0]).var(ddof=1)), len(values))


class TTest(NamedTuple):
    t: float
    df: float
    p: float
    t_critical: float


class AnovaRow(NamedTuple):
    source: str
    sum_of_squares: float
    df: int
    mean_square: float = math.nan
    f: float = math.nan
    p: float = math.nan
    f_critical: float = math.nan


def welch(first: Sample, second: Sample) -> TTest:
    """Two-tailed, without assuming equal variances. Not a number where neither sample varies."""
    from scipy import stats

    errors = [sample.variance / sample.count for sample in (first, second)]
    if not sum(errors):
        return TTest(math.nan, math.nan, math.nan, math.nan)
    t = (first.mean - second.mean) / math.sqrt(sum(errors))
    df = sum(errors) ** 2 / (errors[0] ** 2 / (first.count - 1) + errors[1] ** 2 / (second.count - 1))
    return TTest(t, df, float(2 * stats.t.sf(abs(t), df)), float(stats.t.isf(ALPHA / 2, df)))


def two_way_anova(first: Floats, second: Floats) -> list[AnovaRow]:
    """With replication. Every candidate has every parameter, so unequal populations are still orthogonal."""
    from scipy import stats

    everything = np.vstack([first, second])
    (count, parameters), grand, columns = everything.shape, everything.mean(), everything.mean(axis=0)
    within = float(sum(np.sum((each - each.mean(axis=0)) ** 2) for each in (first, second)))
    within_df = (count - 2) * parameters
    interaction = sum(
        len(each) * np.sum((each.mean(axis=0) - each.mean() - columns + grand) ** 2)
        for each in (first, second)
    )
    rows = []
    for source, squares, df in (
        ("medium", sum(each.size * (each.mean() - grand) ** 2 for each in (first, second)), 1),
        ("parameter", count * np.sum((columns - grand) ** 2), parameters - 1),
        ("interaction", interaction, parameters - 1),
    ):
        mean_square = float(squares / df) if df else math.nan
        f = mean_square / (within / within_df) if within else math.nan
        p, critical = stats.f.sf(f, df, within_df), stats.f.isf(ALPHA, df, within_df)
        rows.append(AnovaRow(source, float(squares), df, mean_square, f, float(p), float(critical)))
    total = AnovaRow("total", float(np.sum((everything - grand) ** 2)), everything.size - 1)
    return [*rows, AnovaRow("within", within, within_df, within / within_df), total]


def distances(first: Floats, second: Floats) -> tuple[float, float]:
    """Euclidean and Manhattan, between the two average candidates. Give them as shares of each range."""
    gap = first.mean(axis=0) - second.mean(axis=0)
    return float(np.linalg.norm(gap)), float(np.abs(gap).sum())
