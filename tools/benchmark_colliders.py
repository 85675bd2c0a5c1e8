"""Sets Make Collider beside a single hull, and beside the defaults of convex decompositions.

    python tools/benchmark_colliders.py FILE... [--libraries vhacd,coacd]

All that a file renders is one prop, and one of over 15 m is scaled to 2 m. Each entry gives the pieces, the
widest gap as a multiple of the one that half of all viewers notice, and the processor seconds of the fit.
coacd needs `pip install coacd`. It exits with 1 if one of our fits takes over 10 s.
"""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path

os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import numpy as np

from sceneproof.authoring.collider.clearance import Clearance
from sceneproof.authoring.collider.collider_requests import PLAYER_M
from sceneproof.authoring.collider.decomposition import vhacd
from sceneproof.authoring.collider.fitting import Repertoire, best_of, candidates
from sceneproof.authoring.collider.pieces import BOX, CAPSULE, HULL, SPHERE, ConvexPiece, outermost
from sceneproof.authoring.collider.scoring import Demands, widest_gap
from sceneproof.core.geometry.surface import surface_of
from sceneproof.core.motion.colliders import hull_of
from sceneproof.core.motion.solid import Solid
from sceneproof.core.motion.thresholds import Thresholds
from sceneproof.pipeline.process.job import Job, Source
from sceneproof.pipeline.process.opened_file import OpenedFile

MAX_SECONDS = 10
DOWN = np.array([0.0, 0.0, -1.0])
Method = Callable[[Solid, Demands], Sequence[ConvexPiece]]


def prop_in(path: Path) -> Solid:
    with tempfile.TemporaryDirectory() as scratch:
        scene = OpenedFile(Job(), Source(path), Path(scratch)).read()
    corners = np.concatenate([surface_of(obj).transformed(obj.matrix).corners[:] for obj in scene.objects])
    size = np.ptp(corners.reshape(-1, 3), axis=0).max()
    return Solid(corners * (2 / size if size > 15 else 1))


def ours(solid: Solid, demands: Demands) -> Sequence[ConvexPiece]:
    repertoire = Repertoire(frozenset({BOX, CAPSULE, SPHERE, HULL}))
    return best_of(candidates(Clearance(solid, DOWN), demands, repertoire)).pieces


def by_coacd(solid: Solid, demands: Demands) -> Sequence[ConvexPiece]:
    import coacd

    coacd.set_log_level("error")
    vertices, faces = np.unique(solid.corners.reshape(-1, 3), axis=0, return_inverse=True)
    return [
        ConvexPiece(HULL, points) for points, _ in coacd.run_coacd(coacd.Mesh(vertices, faces.reshape(-1, 3)))
    ]


METHODS: dict[str, Method] = {
    "ours": ours,
    "hull": lambda solid, demands: [ConvexPiece(HULL, outermost(hull_of(solid.vertices)[0]))],
    "vhacd": lambda solid, demands: [ConvexPiece(HULL, points) for points in vhacd(solid.corners)],
    "coacd": by_coacd,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("files", nargs="+", type=Path, metavar="FILE")
    parser.add_argument("--libraries", default="vhacd")
    options, holds = parser.parse_args(), True
    names = ["ours", "hull", *filter(None, options.libraries.split(","))]
    rows = [" ".join([f"{'prop':28} {'triangles':>9}", *(f"{name:>20}" for name in names)])]
    for path in options.files:
        solid, cells = prop_in(path), []
        demands, clearance = Demands(Thresholds(), min(solid.diameter, PLAYER_M)), Clearance(solid, DOWN)
        for name in names:
            start = time.process_time()
            pieces = METHODS[name](Solid(solid.corners), demands)
            seconds = time.process_time() - start
            gap = widest_gap(pieces, clearance, demands.max_gap) / demands.max_gap
            cells.append(f"{len(pieces):6} {gap:5.2f} {seconds:5.1f} s")
            holds &= name != "ours" or seconds <= MAX_SECONDS
        rows.append(" ".join([f"{path.name:28} {len(solid.corners):9,}", *cells]))
    # After the importers' own chatter.
    print("", *rows, sep="\n")
    return int(not holds)


if __name__ == "__main__":
    status = main()
    sys.stdout.flush()
    # bpy may hang on its way out.
    os._exit(status)
