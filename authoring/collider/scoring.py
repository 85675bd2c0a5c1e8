"""What a set of pieces costs, what gap it leaves, and how plausible its collisions are."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from ...core.geometry.arrays import Floats, lengths, normalized, spread_over
from ...core.lazy_dataclass import dataclass
from ...core.motion.distortion import ObservedResponse, Plausibility
from ...core.motion.response import BodyState, Response, respond
from ...core.motion.solid import Solid, scattered
from ...core.motion.thresholds import NOTICED, Thresholds
from ...core.wording import count, listed
from .clearance import Clearance
from .pieces import BOX, CAPSULE, HULL, MESH, SPHERE, ConvexPiece

AT_ONCE = (10, 50, 100)
NOUNS = {BOX: "box", CAPSULE: "capsule", SPHERE: "sphere", HULL: "hull", MESH: "mesh"}
# Of a touching pair for one frame of ten substeps, as timed in Blender's simulation.
PRIMITIVE_SECONDS, HULL_SECONDS, TRIANGLE_SECONDS = 9e-6, 50e-6, 0.25e-6
_NEAR_TRIANGLES = 1000
"""Of a mesh that stands still, a simulation looks only at those near the contact."""
_GAP_POINTS = 4000


@dataclass(frozen=True)
class Demands:
    thresholds: Thresholds
    diameter: float
    """Of what strikes the collider. Gaps count in these."""
    collisions: int = 40
    seed: int = 0
    at_once: int = 10
    tumbles: bool = False
    """Whether it is itself thrown about, so that its shape decides whether it stands or rolls."""

    @property
    def max_gap(self) -> float:
        return self.thresholds.visible_gap_diameters * self.diameter

    @property
    def max_overlap(self) -> float:
        """Well under the threshold: at that, a barrel could be a capsule."""
        return self.thresholds.overlap_diameters * self.diameter / 4


@dataclass(frozen=True, eq=False)
class ProxyScore:
    name: str
    shape: str
    """As Blender's rigid bodies name it."""
    pieces: tuple[ConvexPiece, ...]
    """None for the mesh itself."""
    cost_seconds: float
    gap: float
    """The widest that shows."""
    overlap: float
    plausibility: float
    """The mean over the collisions, without delay."""
    factors: dict[str, float]
    """The means for angle, speed, spin and gap."""
    with_delay: dict[str, float]
    """The plausibility for each number of collisions at once."""
    passes: bool

    @property
    def in_words(self) -> str:
        if len(self.pieces) < 2:
            return f"a {self.name}" if self.pieces else "the mesh itself"
        counts = Counter(piece.shape for piece in self.pieces)
        return listed([count(counts[shape], noun) for shape, noun in NOUNS.items() if counts[shape]], 4)


def score_of(pieces: Sequence[ConvexPiece], clearance: Clearance, demands: Demands) -> ProxyScore:
    """With no pieces, that of the mesh."""
    if pieces:
        gap, overlap = (
            widest_gap(pieces, clearance, demands.max_gap),
            deepest_overlap(pieces, clearance.points),
        )
        results = _collisions(pieces, clearance, demands)
        cost = sum(HULL_SECONDS if piece.shape == HULL else PRIMITIVE_SECONDS for piece in pieces)
    else:
        gap, overlap, results, faces = 0.0, 0.0, [Plausibility()], len(clearance.solid.corners)
        cost = HULL_SECONDS + TRIANGLE_SECONDS * (faces if demands.tumbles else min(faces, _NEAR_TRIANGLES))
    mean = float(np.mean([result.overall for result in results]))
    factors = dict(zip(Plausibility._fields[:4], np.mean(results, axis=0).tolist(), strict=False))
    counts = sorted({*AT_ONCE, demands.at_once})
    delayed = {str(n): mean * float(demands.thresholds.of_delay(n * cost)) for n in counts}
    fits = gap <= demands.max_gap and overlap <= demands.max_overlap
    shape = "COMPOUND" if len(pieces) > 1 else pieces[0].shape if pieces else MESH
    name = NOUNS.get(shape, f"{len(pieces)} pieces")
    passes = bool(fits and delayed[str(demands.at_once)] >= NOTICED)
    return ProxyScore(name, shape, tuple(pieces), cost, gap, overlap, mean, factors, delayed, passes)


def widest_gap(
    pieces: Sequence[ConvexPiece], clearance: Clearance, max_gap: float, samples: int = _GAP_POINTS
) -> float:
    on_faces = scattered(np.concatenate([piece.hull[0] for piece in pieces]), samples)[1]
    points = np.concatenate([on_faces, *(piece.points for piece in pieces)])
    is_exposed = _heights(pieces, points) > -max_gap / 100
    gap = clearance.widest(points[is_exposed], max_gap / 50)[0]
    return gap if gap > max_gap / 50 else 0.0


def deepest_overlap(pieces: Sequence[ConvexPiece], points: Floats) -> float:
    return float(_heights(pieces, points[spread_over(len(points), 3 * _GAP_POINTS)]).max(initial=0))


def _heights(pieces: Sequence[ConvexPiece], points: Floats) -> Floats:
    return np.asarray(np.min([piece.heights(points) for piece in pieces], axis=0))


def _collisions(pieces: Sequence[ConvexPiece], clearance: Clearance, demands: Demands) -> list[Plausibility]:
    """A ball strikes it at random places that a ball can reach, without gravity or friction."""
    rng, radius = np.random.default_rng(demands.seed), demands.diameter / 2
    corners, planes = (np.concatenate(each) for each in zip(*(piece.hull for piece in pieces), strict=True))
    faces, points = scattered(corners, 10 * demands.collisions + 500, demands.seed)
    normals = planes[faces, :3]
    # Where pieces crowd each other, the places with most room will do.
    room = _heights(pieces, points + radius * normals)
    chosen = rng.permutation(np.flatnonzero(room >= 0.9 * room.max()))[: demands.collisions]
    centres = points[chosen] + radius * normals[chosen]
    ways = normalized(0.7 * normalized(rng.normal(size=centres.shape)) - normals[chosen])
    trials = zip(centres, ways, normals[chosen], clearance.offsets(centres), strict=True)
    return [_collision(clearance.solid, *trial, demands) for trial in trials]


def _collision(
    solid: Solid, centre: Floats, way: Floats, normal: Floats, offset: Floats, demands: Demands
) -> Plausibility:
    """Against the mesh's own response, once the gap is closed along the least separation."""
    radius, still, thresholds = demands.diameter / 2, np.zeros(3), demands.thresholds
    body = BodyState(solid.mass.centre, still, still, 1, solid.mass.inertia)

    def responses(point: Floats, outward: Floats) -> list[Response]:
        ball = BodyState(point + radius * outward, way, still, 1, np.eye(3) * 0.4 * radius**2)
        after = respond(ball, body, point, -outward, np.ones(1), np.zeros(1))
        return [Response(each.velocity[0], each.spin[0]) for each in after]

    shown, exact = responses(centre - radius * normal, normal), responses(centre - offset, normalized(offset))
    complexity = None if solid.radius else solid.complexity
    watchers = (
        ObservedResponse(shown[0], way, 0.5, radius, None),
        ObservedResponse(shown[1], way, 0.5, solid.diameter / 2, complexity, 0, body.inertia),
    )
    scores = [
        seen.plausibilities(expected, thresholds) for seen, expected in zip(watchers, exact, strict=True)
    ]
    angle, speed, spin = np.min(scores, axis=0).tolist()
    gap = (float(lengths(offset)) - radius) / demands.diameter
    return Plausibility(angle, speed, spin, float(thresholds.of_gap(gap)))
