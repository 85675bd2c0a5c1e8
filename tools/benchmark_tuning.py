"""Compares the two optimisers on the swimmer's 33 parameters, with simulated raters.

Exits with 1 if the surrogate is behind Algorithm 1 for any taste, although it gets a third of the ratings.
"""

import argparse
import sys

import numpy as np
from simulated_raters import CARED_ABOUT, NOISE, TASTES, simulate_study
from threadpoolctl import threadpool_limits

_COLUMNS = (
    "Surrogate: pick after 150",
    "Algorithm 1: best after 600",
    "Surrogate: served 1-200",
    "Surrogate: served 151-200",
    "Algorithm 1: last generation",
)


def compare(taste: str, seed: int) -> tuple[float, ...]:
    learned = simulate_study("surrogate", taste, seed, ratings=200, recommend_after=150)
    bred = simulate_study("genetic", taste, seed, ratings=600, recommend_after=600)
    served = float(learned.served.mean()), float(learned.served[150:].mean())
    return learned.recommended, bred.recommended, *served, bred.newest_generation


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--taste", action="append", choices=list(TASTES))
    options = parser.parse_args()
    print(f"Simulated raters: a hidden taste over {CARED_ABOUT} of 33 parameters, rating noise {NOISE}.")
    print(f"Mean true liking, from 0 to 5, over {options.seeds} seeds.\n")
    print("| Taste |", " | ".join(_COLUMNS), "|\n" + "|---" * (len(_COLUMNS) + 1) + "|")
    is_behind = False
    for taste in options.taste or TASTES:
        with threadpool_limits(1):
            means = np.mean([compare(taste, seed) for seed in range(options.seeds)], axis=0)
        print(f"| {taste} |", " | ".join(f"{mean:.2f}" for mean in means), "|", flush=True)
        is_behind |= bool(means[0] < means[1] or min(means[2:4]) < means[4])
    return int(is_behind)


if __name__ == "__main__":
    sys.exit(main())
