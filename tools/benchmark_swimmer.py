"""How much faster than real time three swimmers simulate. Exits with 1 below 10 times."""

import sys
import time

import numpy as np

from sceneproof.authoring.swimmer import swim_preview
from sceneproof.authoring.swimmer.parameters import PARAMETERS, SwimSettings
from sceneproof.authoring.tuning.parameter_space import Space


def main() -> int:
    space, ratios = Space(PARAMETERS), []
    for seed, values in enumerate(space.random(7, np.random.default_rng(0)).tolist()):
        start = time.process_time()
        swim_preview.swims(SwimSettings(**space.named(values)), seed)
        ratios.append(swim_preview.SECONDS / (time.process_time() - start))
    print(
        f"Three swimmers, down to every bone's rotation: {np.median(ratios):.0f} times real time on one core "
        f"(the slowest of {len(ratios)} random candidates: {min(ratios):.0f})."
    )
    return int(min(ratios) < 10)


if __name__ == "__main__":
    sys.exit(main())
