"""What the page says of a whole file: its plots, its measures and how much of each object was seen."""

import math

from ..core.findings import Figure, FileReport, Report
from .details import coverage_summary, figure_url, measure, share
from .markup import Markup, tag

_MOST_OBJECTS = 200


def overview(report: Report) -> Markup | None:
    parts = [
        (tag("h3", file.path) if len(report.files) > 1 else None, _plots(file), _measures(file), _seen(file))
        for file in report.files
        if file.figures or file.measures or file.coverage
    ]
    return tag("section", tag("h2", "Measured"), parts, id="measured") if parts else None


def _plots(file: FileReport) -> Markup | None:
    return tag("div", map(_plot, file.figures), class_="plots") if file.figures else None


def _plot(figure: Figure) -> Markup:
    # As an image, an SVG runs no script and keeps its styles to itself.
    image = tag("img", alt=figure.title, src=Markup(figure_url(figure)))
    return tag("figure", tag("h3", figure.title), image, tag("figcaption", figure.caption))


def _measures(file: FileReport) -> Markup:
    texts = (measure(name, value) for name, value in file.measures.items() if math.isfinite(value))
    return tag("ul", (tag("li", text) for text in texts), class_="measures", aria_label="Measures")


def _seen(file: FileReport) -> Markup | None:
    if not file.coverage:
        return None
    least_first = sorted(file.coverage.items(), key=lambda pair: (pair[1], pair[0]))
    rows = [
        tag("li", tag("bdi", name), tag("meter", value=f"{seen:.3f}", aria_label=name), share(seen))
        for name, seen in least_first[:_MOST_OBJECTS]
    ]
    if rest := len(least_first) - len(rows):
        rows.append(tag("li", f"{rest:,} more, seen at least as well"))
    return tag("details", tag("summary", coverage_summary(file)), tag("ul", rows), class_="coverage")
