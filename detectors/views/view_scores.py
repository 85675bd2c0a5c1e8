"""Merges the scores of all new views and all detectors into one finding an object."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np

from ...core.findings import Figure, Finding, Illustration, as_vector
from ...core.geometry.arrays import spread_over
from ...core.wording import Units, count, listed
from ..baseline.color import find_color_changes
from ..baseline.shape import find_shape_changes
from ..learned.scores import COLOR, LABELS, SHAPE, VIEW_BASED, Score, Verdict, verdicts
from ..registry import Check
from .view_maps import ViewMaps

_KINDS: dict[object, str] = {find_shape_changes: SHAPE, find_color_changes: COLOR}
_BEYOND_DOUBT = 0.01
"""Of the false-alarm rate."""
MAX_FIGURED_VIEWS, MAX_POINTS = 3, 4000
_ADVICE = "Compare it with the approved look. Approve it again if the change is meant."


class ViewScores:
    """Takes the views one at a time, and keeps the pictures of only the telling ones."""

    def __init__(
        self, checks: Iterable[Check] = (), false_alarm_rate: float = 0.01, units: Units | None = None
    ) -> None:
        self._checks = {_KINDS[check.detector]: check for check in checks if check.detector in _KINDS}
        self._rate, self._units = false_alarm_rate, units or Units()
        self._scores: list[Score] = []
        self._worst_views: dict[tuple[str, str, str], tuple[Score, ViewMaps]] = {}
        self._figured: dict[str, tuple[float, ViewMaps]] = {}
        self._verdicts: dict[tuple[str, str], Verdict] | None = None
        self._reported: set[str] = set()

    @property
    def judged(self) -> set[str]:
        """The objects about which some detector had something to say."""
        return {score.name for score in self._scores}

    @property
    def idle_checks(self) -> list[Check]:
        """Those for which no view gave any evidence."""
        kinds = {score.kind for score in self._scores}
        return [check for kind, check in self._checks.items() if kind not in kinds]

    def add(self, scores: Sequence[Score], maps: ViewMaps | None) -> None:
        """Without `maps` nothing is illustrated."""
        self._verdicts = None
        for score in scores:
            is_alarm = score.chance <= self._rate
            kept = spread_over(len(score.points), MAX_POINTS if is_alarm else 1)
            self._scores.append(replace(score, points=score.points[kept]))
            key = score.name, score.kind, score.detector
            is_worst = key not in self._worst_views or _rank(score) < _rank(self._worst_views[key][0])
            if maps and is_alarm and is_worst and not score.is_tolerated:
                self._worst_views[key] = score, maps
        if maps and scores:
            source, doubt = maps.shot.viewpoint.source, maps.doubt
            if doubt > self._figured.get(source, (-1, None))[0]:
                self._figured[source] = doubt, maps
            self._figured = dict(sorted(self._figured.items(), key=lambda f: -f[1][0])[:MAX_FIGURED_VIEWS])

    def figures(self) -> list[Figure]:
        return [figure for _, maps in self._figured.values() for figure in maps.figures()]

    def take(self, finding: Finding) -> Finding:
        """A sweep's finding, with the evidence that new views add."""
        names = [finding.object or "", *finding.related]
        self._reported.update(names)
        found = [v for name in names if (v := self._all().get((name, finding.check)))]
        if not found:
            return finding
        verdict = min(found, key=lambda verdict: verdict.chance)
        maps = {name: png for name, png in self._pictures(verdict).items() if name != "now"}
        picture = finding.illustration
        return replace(
            finding,
            message=f"{finding.message} {_agreement(verdict, 'It also shows')}",
            measures=finding.measures | _measures(verdict),
            illustration=picture and replace(picture, pictures=picture.pictures | maps),
        )

    def rest(self) -> Iterator[Finding]:
        """What the sweeps passed, and only new views can show.

        A replayed sweep compares shape and surface colour exactly, and outranks any statistics about them.
        What it cannot know is how the surface looks from other directions.
        """
        for verdict in self._all().values():
            knows_more = VIEW_BASED.intersection(verdict.detectors)
            is_sure = verdict.chance <= self._rate * (1 if len(knows_more) > 1 else _BEYOND_DOUBT)
            if verdict.name not in self._reported and knows_more and is_sure:
                yield self._finding(verdict)

    def findings(self) -> Iterator[Finding]:
        """Every verdict, where there is no sweep to ask."""
        return map(self._finding, self._all().values())

    def _all(self) -> dict[tuple[str, str], Verdict]:
        if self._verdicts is None:
            every = sorted(verdicts(self._scores, self._rate), key=lambda v: (v.name, v.kind))
            self._verdicts = {(v.name, self._checks[v.kind].id): v for v in every if v.kind in self._checks}
        return self._verdicts

    def _finding(self, verdict: Verdict) -> Finding:
        score, check = verdict.strongest, self._checks[verdict.kind]
        what, cause = self._in_words(verdict)
        measures = _measures(verdict)
        if score.distance:
            measures["distance_m"] = self._units.metres(score.distance)
        finding = Finding(
            verdict.name,
            f"{what} {_agreement(verdict, 'It shows')}",
            cause,
            _ADVICE,
            location=as_vector(score.location),
            frame=score.viewpoint.frame,
            measures=measures,
            amount=measures.get("distance_m", 1.0),
            illustration=Illustration(self._pictures(verdict), score.points.astype(np.float32)),
        )
        return check.graded(finding)

    def _in_words(self, verdict: Verdict) -> tuple[str, str]:
        if verdict.kind == SHAPE:
            reach = verdict.strongest.distance
            if "hausdorff" in verdict.detectors and reach:
                what = f"Its surface lies up to {self._units.length(reach)} from the approved one."
            elif "screen" in verdict.detectors:
                what = "Approved surface is gone, or has moved."
            else:
                what = "Its outline is not the approved one."
            cause = "its mesh, its level of detail or its vertex shader changed, or its matrix is misstated"
            return what, cause
        if VIEW_BASED.issuperset(verdict.detectors):
            return "It reflects the light differently.", "its highlights, roughness or normal map changed"
        return "Its colours are not the approved ones.", "a texture, a material or its UVs changed"

    def _pictures(self, verdict: Verdict) -> dict[str, bytes]:
        worst_view = self._worst_views.get((verdict.name, verdict.kind, verdict.strongest.detector))
        return worst_view[1].pictures(verdict.name, worst_view[0].points) if worst_view else {}


def _rank(score: Score) -> tuple[float, float]:
    return score.chance, -score.value


def _agreement(verdict: Verdict, opening: str) -> str:
    source = verdict.strongest.viewpoint.source
    several = f"in {count(verdict.views, 'new view')}, best from"
    views = f"{'from' if verdict.views == 1 else several} '{source}'"
    detectors = listed([LABELS[detector] for detector in verdict.detectors], len(LABELS))
    return f"{opening} {views} ({'agreed' if len(verdict.detectors) > 1 else 'found'} by {detectors})."


def _measures(verdict: Verdict) -> dict[str, float]:
    agreed = {f"detector.{detector}": 1.0 for detector in verdict.detectors}
    return {"views": float(verdict.views), "chance": verdict.chance, **agreed}
