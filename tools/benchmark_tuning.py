"""Compares picks with ratings, and the two optimisers, on the swimmer's 33 parameters with simulated raters.

Exits with 1 if the surrogate is behind Algorithm 1 for any taste, although it gets a third of the ratings,
or if 60 picks are behind 200 ratings. Lineups were tuned on seeds from 1000 up.
"""

import argparse
import sys

import numpy as np
from simulated_raters import CARED_ABOUT, NOISE, TASTES, simulate_picks, simulate_study
from threadpoolctl import threadpool_limits

_COLUMNS = (
    "Estimate after 60 picks",
    "After 200 ratings",
    "After 150 ratings",
    "Algorithm 1: best after 600",
    "Surrogate: served 1-200",
    "Surrogate: served 151-200",
    "Algorithm 1: last generation",
)


def compare(taste: str, seed: int) -> tuple[float, ...]:
    learned = simulate_study("surrogate", taste, seed, (150, 200))
    bred = simulate_study("genetic", taste, seed, (600,))
    estimates = simulate_picks(taste, seed, 60), learned.recommended[200], learned.recommended[150]
    served = float(learned.served.mean()), float(learned.served[150:].mean())
    return *estimates, bred.recommended[600], *served, bred.newest_generation


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    parser.add_argument("--taste", action="append", choices=list(TASTES))
    options = parser.parse_args()
    print(f"Simulated raters: a hidden taste over {CARED_ABOUT} of 33 parameters, rating noise {NOISE}.")
    print(f"Mean true liking, from 0 to 5, over {options.seeds} seeds.\n")
    print("| Taste |", " | ".join(_COLUMNS), "|\n" + "|---" * (len(_COLUMNS) + 1) + "|")
    rows = {}
    for taste in options.taste or TASTES:
        with threadpool_limits(1):
            rows[taste] = np.mean([compare(taste, seed) for seed in range(options.seeds)], axis=0)
    for name, means in rows.items():
        print(f"| {name} |", " | ".join(f"{mean:.2f}" for mean in means), "|")
    return int(any(m[0] < m[1] or m[2] < m[3] or min(m[4:6]) < m[6] for m in rows.values()))


if __name__ == "__main__":
    sys.exit(main())
