"""What each detector measures of one object in one frame, before calibration gives it a meaning."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ...core.geometry.arrays import Floats, Ints, diagonal
from ...core.lazy_dataclass import dataclass
from ..baseline.histograms import DISTANCES
from .color_histograms import Histograms, histograms_of
from .descriptors import Description, describe_color, describe_shape, segment_labels
from .model import Model
from .observation import Observation
from .pixel_samples import PixelSamples
from .scores import COLOR, SHAPE

PATCH, BROAD, GONE, LIGHT = "patch", "broad", "gone", "light"
MAX_POINTS, MIN_OUTLIERS, MIN_JUDGED_POINTS = 300, 3, 60
_FLOORS = {
    "hausdorff": 0.001,
    "histogram": 0.01,
    GONE: 0.01,
    PATCH: 10.0,
    BROAD: 1.0,
    LIGHT: 2.0,
    "ann": 0.3,
    "som": 0.3,
}
"""Added to each value: about the least worth noticing. Flawless views would leave no scale otherwise."""


@dataclass(frozen=True, eq=False)
class Measure:
    detector: str
    kind: str
    method: str
    channel: str
    raw: float
    points: Floats
    """In model space, the worst first."""
    distance: float = 0.0
    share: float = 0.0

    @property
    def name(self) -> str:
        return f"{self.method}-{self.channel or self.kind}"

    @property
    def value(self) -> float:
        return self.raw + _FLOORS[self.method]


class Examination:
    """One observation under one model's settings."""

    def __init__(self, model: Model, observation: Observation) -> None:
        self.model, self.observation = model, observation
        self._histograms: dict[str, Histograms] = {}

    def measures(self, channels: list[str]) -> Iterator[Measure]:
        yield from self._gone()
        for channel in channels:
            yield from self._screen(channel)
        if (sampled := self.observation.sampled) is None:
            return
        yield from _hausdorff(sampled)
        for channel in (channel for channel in channels if channel in sampled.matches):
            yield from self._nearest_histograms(sampled, channel)
        for channel, match in sampled.matches.items():
            if self.model.reference.light_varies(channel) and len(match.samples):
                yield Measure(LIGHT, COLOR, LIGHT, channel, match.step, sampled.points[:1])
        yield from self._view_based(sampled)

    def histograms(self, channel: str) -> Histograms | None:
        sampled = self.observation.sampled
        if sampled is not None and channel in sampled.matches and channel not in self._histograms:
            count, descriptor = len(self.model.centres), self.model.settings.color_descriptor
            self._histograms[channel] = histograms_of(
                sampled.matches[channel], self._labels, count, descriptor
            )
        return self._histograms.get(channel)

    def description(self, kind: str, may_be_gone: bool = True) -> Description | None:
        model, sampled = self.model, self.observation.sampled
        if sampled is None:
            return None
        if kind == SHAPE:
            frame, number = self.observation.frame if may_be_gone else None, model.settings.shape_descriptor
            return describe_shape(sampled, self._labels, model.centres, model.reference.cloud, frame, number)
        histograms = self.histograms(model.learned_channel)
        labels = self._labels if model.reference.is_eye_lit else None
        return describe_color(sampled, model.centres, histograms, labels) if histograms else None

    @cached_property
    def _labels(self) -> Ints:
        assert self.observation.sampled is not None
        return segment_labels(self.model.centres, self.observation.sampled.snapped)

    def _gone(self) -> Iterator[Measure]:
        frame = self.observation.frame
        if frame is not None and len(frame.shown) + len(frame.gone) >= MIN_JUDGED_POINTS:
            points = self.model.reference.cloud.points[frame.gone if len(frame.gone) else frame.shown[:1]]
            share = len(frame.gone) / (len(frame.gone) + len(frame.shown))
            width = float(np.sqrt(len(frame.gone) / frame.tested))
            yield Measure("screen", SHAPE, GONE, "", width, _from_the_middle(points), diagonal(points), share)

    def _screen(self, channel: str) -> Iterator[Measure]:
        """A change all over is faint in each node, and a patch is lost in the mean. So both are measured."""
        nodes = self.observation.nodes(channel)
        if nodes is not None and len(nodes.points) >= MIN_JUDGED_POINTS:
            surprise = nodes.surprise[nodes.labels]
            worst = np.flatnonzero(surprise >= surprise.max() / 3)
            worst = worst[np.argsort(-surprise[worst], kind="stable")[:MAX_POINTS]]
            points = self.model.reference.cloud.points[nodes.points[worst]]
            yield Measure("screen", COLOR, PATCH, channel, float(surprise.max()), points)
            yield Measure("screen", COLOR, BROAD, channel, float(np.expm1(np.log1p(surprise).mean())), points)

    def _nearest_histograms(self, sampled: PixelSamples, channel: str) -> Iterator[Measure]:
        """Eq. 4.7. Two more candidates are made of the approved colours of just the part that shows."""
        histograms, approved = self.histograms(channel), self.model.histograms[channel]
        if histograms is not None and histograms.cells.any():
            stored = approved.histograms[approved.folds != sampled.view.fold]
            candidates = np.array([*stored, histograms.closest, histograms.usual])
            distances = DISTANCES[self.model.settings.distance](candidates, histograms.seen)
            nearest = np.where(candidates.any(axis=-1), distances, np.inf).min(axis=0)
            if self.model.settings.distance in ("chi_square", "correlation"):
                # These grow with the square of a change, and the others in step with it.
                nearest = np.sqrt(nearest)
            points = self._points_of(sampled, nearest * (histograms.cells > 0), channel)
            yield Measure("histogram", COLOR, "histogram", channel, _mean(nearest, histograms.cells), points)

    def _view_based(self, sampled: PixelSamples) -> Iterator[Measure]:
        for kind, learners in self.model.learners.items():
            if (description := self.description(kind)) is None:
                continue
            judged, *both = learners.errors(description)
            channel = self.model.learned_channel if kind == COLOR else ""
            for method, errors in zip(("ann", "som"), both, strict=True) if judged.any() else ():
                value = _mean(errors, description.cells * judged)
                points = self._points_of(sampled, errors * judged, channel)
                yield Measure(f"{method}_{kind}", kind, method, channel, value, points)

    def _points_of(self, sampled: PixelSamples, errors: Floats, channel: str) -> Floats:
        """Those of the worst segment, by how far they are off."""
        if channel:
            match = sampled.matches[channel]
            samples, steps = match.samples, np.abs(match.seen.astype(np.int16) - match.usual).sum(axis=1)
        else:
            samples = np.arange(len(sampled.points))
            steps = np.abs(sampled.points - sampled.snapped).sum(axis=1)
        ranks = np.lexsort((-steps, -errors[self._labels[samples]]))
        worst = samples[ranks[:MAX_POINTS]]
        return np.asarray(sampled.points[worst[self._labels[worst] == self._labels[worst[0]]]])


def _hausdorff(sampled: PixelSamples) -> Iterator[Measure]:
    """Directed, as a view shows only part of the object; of the third-farthest point, as seams flicker."""
    if np.count_nonzero(sampled.is_on | (sampled.deviations > 0)) >= MIN_JUDGED_POINTS // 3:
        worst = np.argsort(-sampled.deviations, kind="stable")[:MAX_POINTS]
        deviations = sampled.deviations[worst]
        points = sampled.points[worst[: max(np.count_nonzero(deviations > deviations[0] / 10), 1)]]
        value, share = float(deviations[MIN_OUTLIERS - 1]), float((sampled.deviations > 0).mean())
        yield Measure("hausdorff", SHAPE, "hausdorff", "", value, points, float(deviations[0]), share)


def _mean(errors: Floats, weights: Floats) -> float:
    return float(np.sqrt(np.average(errors**2, weights=weights)))


def _from_the_middle(points: Floats) -> Floats:
    points = points[:MAX_POINTS]
    return points[np.argsort(((points - np.median(points, axis=0)) ** 2).sum(axis=1))]
