"""Plots as SVG text that stands alone: in a file, in an <img> or inside a page, light or dark."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import cycle, groupby

import numpy as np
from numpy.typing import ArrayLike

from ..core.lazy_dataclass import dataclass
from .markup import Content, Markup, tag

_WIDTH, _HEIGHT = 640, 320
_LEFT, _RIGHT, _TOP, _BOTTOM = 64, _WIDTH - 16, 38, _HEIGHT - 46
_LETTER_PX, _ROW_PX = 6.8, 20
_PAPER, _INK, _GRID = "#fff", "#1b1d21", "#dadde3"
# Okabe and Ito's colours that show on both papers. Dashes and marks repeat the difference without colour.
_COLORS = ("#0b84c9", "#d55e00", "#009e73", "#cc79a7", "#c98a00", "#808891", "#56b4e9")
_DASHES = (None, "7 3", "2 3", "9 3 2 3")
_MARKS = (
    "m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0",
    "m-3.5-3.5h7v7h-7z",
    "m0-5l4.5 8h-9z",
    "m0-5l5 5l-5 5l-5-5z",
    "m0 5l4.5-8h-9z",
)
_DARK = Markup(
    "@media screen and (prefers-color-scheme:dark){.plot{color:#e9eaed}"
    ".plot .paper{fill:#222428}.plot .grid{stroke:#383b42}}"
)
_TICKS = 6


@dataclass(frozen=True)
class Axis:
    label: str
    log: bool = False
    limits: tuple[float, float] | None = None
    """Without them, the axis spans the data."""
    whole: bool = False
    """Whether only whole numbers are labelled, as for frames or generations."""

    def shows(self, value: float) -> bool:
        return math.isfinite(value) and (value > 0 or not self.log)


@dataclass(frozen=True)
class Scale:
    """An axis that is fitted to data and laid between two pixels."""

    axis: Axis
    low: float
    high: float
    start_px: float
    end_px: float

    @classmethod
    def fitted(cls, axis: Axis, values: Iterable[float], start_px: float, end_px: float) -> "Scale":
        shown = [_warped(axis, value) for value in axis.limits or values if axis.shows(value)]
        low, high = min(shown, default=0.0), max(shown, default=1.0)
        if high - low <= 1e-12 * abs(high):
            reach = max(abs(high) / 10, 1.0 if axis.whole or axis.log or not high else 0.0)
            low, high = low - reach, high + reach
        # The margin keeps a mark at the very limit whole.
        margin = (high - low) * 0.04
        return cls(axis, low - margin, high + margin, start_px, end_px)

    def pixel(self, value: float) -> float:
        share = (_warped(self.axis, value) - self.low) / (self.high - self.low)
        return round(self.start_px + min(max(share, 0.0), 1.0) * (self.end_px - self.start_px), 1)

    def ticks(self) -> list[float]:
        if not self.axis.log:
            return _round_values(self.low, self.high, self.axis.whole)
        span = self.high - self.low
        if span < 1:
            return _round_values(10**self.low, 10**self.high, self.axis.whole)
        powers = range(math.floor(self.low), math.ceil(self.high) + 1, math.ceil(span / 8))
        values = (digit * 10.0**power for power in powers for digit in ((1, 2, 5) if span < 2.5 else (1,)))
        return [value for value in values if self.low <= math.log10(value) <= self.high]


def _warped(axis: Axis, value: float) -> float:
    return math.log10(value) if axis.log else float(value)


def _round_values(low: float, high: float, whole: bool) -> list[float]:
    rough = (high - low) / _TICKS
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(digit * power for digit in (1, 2, 5, 10) if digit * power >= rough)
    step = max(step, 1.0) if whole else step
    return [count * step for count in range(math.ceil(low / step), math.floor(high / step) + 1)]


@dataclass(frozen=True, eq=False)
class Series:
    name: str
    x: ArrayLike
    y: ArrayLike
    """A value that is not finite leaves a gap."""
    line: bool = True
    """Without one it is a scatter."""
    marks: bool = False
    labels: Sequence[str] = ()
    """Written beside the points."""


def plot(
    title: str, series: Sequence[Series], x: Axis, y: Axis, levels: Mapping[str, float] | None = None
) -> str:
    """Lines, or a scatter. `levels` are named horizontal rules, such as a pass mark."""
    points = [list(zip(_numbers(each.x), _numbers(each.y), strict=True)) for each in series]
    across = Scale.fitted(x, (point[0] for run in points for point in run), _LEFT, _RIGHT)
    heights = [*(point[1] for run in points for point in run), *(levels or {}).values()]
    up = Scale.fitted(y, heights, _BOTTOM, _TOP)
    styles = list(zip(series, cycle(_COLORS), cycle(_DASHES), cycle(_MARKS)))
    body: list[Content] = [_grid(up), _levels(levels or {}, up)]
    for value in across.ticks():
        at = across.pixel(value)
        body += [_rule(f"M{at} {_TOP}V{_BOTTOM}"), _text(f"{value:.6g}", at, _BOTTOM + 17)]
    for run, (each, *style) in zip(points, styles, strict=True):
        pixels = [(across.pixel(a), up.pixel(b)) if x.shows(a) and y.shows(b) else None for a, b in run]
        body += [_drawn(each, pixels, *style), _labels(each.labels, pixels)]
    left, row = float(_LEFT), 0
    for each, *style in (entry for entry in styles if entry[0].name):
        width = 44 + _LETTER_PX * len(each.name)
        left, row = (_LEFT, row + 1) if not row or left + width > _WIDTH else (left, row)
        at = _HEIGHT + row * _ROW_PX - 10
        key = [(left, at), (left + 22, at)] if each.line and not each.marks else [(left + 11, at)]
        body += [_drawn(each, key, *style), _text(each.name, left + 28, at + 4, "start")]
        left += width
    names = ", ".join(each.name for each in series if each.name)
    return _page(title, f"{y.label} against {x.label}. {names}", x.label, y.label, body, row)


def box_plot(title: str, groups: Mapping[str, ArrayLike], y: Axis) -> str:
    """Tukey's boxes: the median, the quartiles, whiskers within 1.5 of their range, and the rest as marks."""
    shown = {name: [value for value in _numbers(group) if y.shows(value)] for name, group in groups.items()}
    up = Scale.fitted(y, (value for values in shown.values() for value in values), _BOTTOM, _TOP)
    pitch = (_RIGHT - _LEFT) / max(len(shown), 1)
    longest = max(map(len, shown), default=0) * _LETTER_PX
    is_crowded = longest > pitch
    body: list[Content] = [_grid(up)]
    for index, (name, values) in enumerate(shown.items()):
        at = round(_LEFT + (index + 0.5) * pitch, 1)
        below = _BOTTOM + (10 if is_crowded else 17)
        body.append(_text(name, at, below, "end", -60) if is_crowded else _text(name, at, below))
        if values:
            body.append(_box(name, values, at, round(min(pitch * 0.3, 28), 1), up))
    rows = max(math.ceil((longest * 0.87 - 30) / _ROW_PX), 0) if is_crowded else 0
    return _page(title, f"{y.label} for {', '.join(shown)}.", "", y.label, body, rows)


def _numbers(values: ArrayLike) -> list[float]:
    return [float(value) for value in np.asarray(values, float).ravel()]


def _box(name: str, values: list[float], at: float, half: float, up: Scale) -> Markup:
    lower, median, upper = _numbers(np.percentile(values, [25, 50, 75]))
    reach = 1.5 * (upper - lower)
    inside = [value for value in values if lower - reach <= value <= upper + reach]
    whiskers = (
        f"M{at} {up.pixel(min(inside))}V{up.pixel(lower)}M{at} {up.pixel(upper)}V{up.pixel(max(inside))}"
    )
    box = f"M{at - half:.1f} {up.pixel(lower)}V{up.pixel(upper)}h{2 * half}V{up.pixel(lower)}z"
    outliers = "".join(f"M{at} {up.pixel(value)}{_MARKS[0]}" for value in sorted(set(values) - set(inside)))
    return tag(
        "g",
        tag(
            "title", f"{name}: median {median:.3g}, quartiles {lower:.3g} and {upper:.3g}, n = {len(values)}"
        ),
        tag("path", d=box, fill=_COLORS[0], fill_opacity="0.25"),
        tag("path", d=whiskers + outliers, fill="none"),
        tag(
            "path", d=f"M{at - half:.1f} {up.pixel(median)}h{2 * half}", stroke="currentColor", stroke_width=2
        ),
        stroke=_COLORS[0],
        stroke_width="1.5",
    )


def _drawn(
    series: Series,
    pixels: Sequence[tuple[float, float] | None],
    color: str | None,
    dash: str | None,
    mark: str | None,
) -> Iterator[Markup]:
    runs = [[f"{p[0]:g} {p[1]:g}" for p in run if p] for shown, run in groupby(pixels, bool) if shown]
    if series.line:
        path = "".join("M" + "L".join(run) for run in runs)
        yield tag("path", d=path, fill="none", stroke=color, stroke_width=2, stroke_dasharray=dash)
    # A line through one point would not show.
    marked = [point for run in runs if series.marks or not series.line or len(run) == 1 for point in run]
    if marked:
        yield tag("path", d="".join(f"M{point}{mark}" for point in marked), fill=color, fill_opacity="0.85")


def _labels(labels: Sequence[str], pixels: Sequence[tuple[float, float] | None]) -> Iterator[Markup]:
    taken: list[tuple[float, float, float]] = []
    for label, pixel in zip(labels, pixels, strict=False):
        if label and pixel:
            width = _LETTER_PX * len(label)
            left = pixel[0] + 8 if pixel[0] + 8 + width < _WIDTH else pixel[0] - 8 - width
            free = (
                pixel[1] + step
                for step in (-5, 14, -18, 27)
                if not any(
                    a < left + width and left < b and abs(y - pixel[1] - step) < 12 for a, b, y in taken
                )
            )
            taken.append((left, left + width, next(free, pixel[1] - 5)))
            yield _text(label, left, taken[-1][2], "start")


def _grid(up: Scale) -> Iterator[Markup]:
    for value in up.ticks():
        yield _rule(f"M{_LEFT} {up.pixel(value)}H{_RIGHT}")
        yield _text(f"{value:.6g}", _LEFT - 6, up.pixel(value) + 4, "end")


def _levels(levels: Mapping[str, float], up: Scale) -> Iterator[Markup]:
    for name, value in levels.items():
        if up.axis.shows(value):
            at = up.pixel(value)
            yield tag("path", d=f"M{_LEFT} {at}H{_RIGHT}", stroke="currentColor", stroke_dasharray="4 4")
            yield _text(name, _RIGHT - 4, at + 14, "end")


def _rule(path: str) -> Markup:
    return tag("path", d=path, stroke=_GRID, class_="grid")


def _text(words: str, x: float, y: float, anchor: str = "middle", turn: int = 0) -> Markup:
    place = f"translate({x:.1f} {y:.1f})" + (f" rotate({turn})" if turn else "")
    return tag("text", words, transform=place, text_anchor=anchor)


def _page(title: str, summary: str, x_label: str, y_label: str, body: Content, extra_rows: int) -> str:
    height = _HEIGHT + extra_rows * _ROW_PX + (6 if extra_rows else 0)
    return tag(
        "svg",
        tag("title", title),
        tag("desc", summary),
        tag("style", _DARK),
        tag("rect", width=_WIDTH, height=height, rx=6, fill=_PAPER, class_="paper"),
        tag("text", title, x=_LEFT, y=24, font_size=14, font_weight=600),
        _text(x_label, (_LEFT + _RIGHT) / 2, _BOTTOM + 36),
        _text(y_label, 16, (_TOP + _BOTTOM) / 2, turn=-90),
        body,
        xmlns="http://www.w3.org/2000/svg",
        viewBox=f"0 0 {_WIDTH} {height}",
        width=_WIDTH,
        height=height,
        role="img",
        class_="plot",
        color=_INK,
        fill="currentColor",
        font_family="Inter, system-ui, sans-serif",
        font_size=12,
    )
