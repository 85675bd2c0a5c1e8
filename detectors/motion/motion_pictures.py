"""What the motion checks' findings share: paths to draw, a diagram, and what the camera misses."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from ...core.findings import Finding, Illustration, excused
from ...core.geometry.arrays import Floats, Ints, bounds, normalized
from ...core.motion.bodies import Body
from ...core.motion.rotation_vectors import cross
from ..pictures import BACKDROP, as_png
from .motion_analysis import MotionAnalysis

_SIDE_PX, _SUBPIXEL_BITS = 384, 4
_CLAYS = ((214, 208, 198), (140, 136, 130))
_TAKEN, _EXPECTED = (255, 90, 210), (255, 255, 255)
SHOWN_SECONDS = 0.5


def as_lines(points: Floats) -> Floats:
    return np.stack([points[:-1], points[1:]], axis=1)


def path_around(analysis: MotionAnalysis, body: Body, time: float) -> Floats:
    """Its places from a little before this time until a little after."""
    margin = SHOWN_SECONDS * analysis.motion.fps
    return body.places[max(int(time - margin), 0) : int(time + margin) + 2]


def illustrated(
    analysis: MotionAnalysis,
    bodies: Sequence[Body],
    time: float,
    taken: Sequence[Floats],
    expected: Sequence[Floats] = (),
) -> Illustration | None:
    """`taken` and `expected` are paths."""
    if not analysis.illustrates:
        return None
    return Illustration(
        pictures={"fault": _diagram(analysis, bodies, time, taken, expected)},
        lines=np.concatenate([as_lines(path) for path in taken]),
        ghost=np.concatenate([as_lines(path) for path in expected]) if expected else None,
        shows_paths=True,
    )


def who_notices(plausibility: float) -> str:
    share = "Nearly all" if plausibility < 0.05 else f"About {round(1 - plausibility, 1):.0%} of"
    return f"{share} viewers would notice."


def as_seen(analysis: MotionAnalysis, finding: Finding, is_seen: bool) -> Finding:
    return (
        finding if is_seen or not analysis.settings.camera_only else excused(finding, "The camera misses it.")
    )


def worst_of(findings: list[Finding], limit: int = 25) -> list[Finding]:
    """A simulation that goes wrong does so for hundreds of bodies, and the worst tell the story."""
    ranked = sorted(findings, key=lambda finding: (finding.severity.rank, -finding.amount))
    if len(ranked) > limit:
        last = ranked[limit - 1]
        ranked[limit - 1] = replace(
            last, message=f"{last.message} {len(ranked) - limit:,} milder ones are not listed."
        )
    return ranked[:limit]


def _diagram(
    analysis: MotionAnalysis,
    bodies: Sequence[Body],
    time: float,
    taken: Sequence[Floats],
    expected: Sequence[Floats],
) -> bytes:
    """The outlines at that time and the paths, seen square on to the plane in which they lie."""
    import cv2

    paths = np.concatenate([*taken, *expected])
    ways = np.linalg.svd(np.cov(paths.T) + 1e-9 * np.ptp(paths) ** 2 * np.diag([2.0, 0.0, 1.0]))[0].T
    facing = ways[2] * (1 if ways[2] @ (0.3, -0.5, 1) > 0 else -1)
    down = analysis.motion.down
    up = -down if abs(facing @ down) < 0.9 else np.array([0.0, 1.0, 0.0])
    right = normalized(cross(up, facing))
    axes = np.array([right, -cross(facing, right)]).T
    box = bounds(paths @ axes)
    scale = _SIDE_PX / (np.ptp(box, axis=0).max() * 1.1 + 2.5 * bodies[0].reach)

    def pixels(points: Floats) -> Ints:
        flat = (points @ axes - box.mean(axis=0)) * scale + _SIDE_PX / 2
        return np.asarray(np.clip(flat, -2e4, 2e4) * 2**_SUBPIXEL_BITS, np.int32)

    picture = np.full((_SIDE_PX, _SIDE_PX, 3), BACKDROP, np.uint8)
    for body, clay in reversed(list(zip(bodies, _CLAYS, strict=False))):
        for triangle in pixels(body.pose(time).to_world(body.solid.corners[:20_000])):
            cv2.fillConvexPoly(picture, triangle, clay, cv2.LINE_AA, _SUBPIXEL_BITS)
    cv2.polylines(picture, [pixels(path) for path in taken], False, _TAKEN, 2, cv2.LINE_AA, _SUBPIXEL_BITS)
    dashes = [dash for path in expected for dash in pixels(as_lines(path))[::2]]
    cv2.polylines(picture, dashes, False, _EXPECTED, 2, cv2.LINE_AA, _SUBPIXEL_BITS)
    legend = [("path taken", _TAKEN), ("expected", _EXPECTED)][: 1 + bool(expected)]
    for row, (words, color) in enumerate(legend):
        cv2.putText(
            picture, words, (10, 22 + 20 * row), cv2.FONT_HERSHEY_SIMPLEX, 0.55, color, 1, cv2.LINE_AA
        )
    return as_png(picture)
