"""What a page says of whole files: verdicts, plots, measures, and how much of each object was seen."""

from collections import defaultdict
from collections.abc import Sequence

from ..core.findings import Figure, FileReport, FileStatus, Report, Severity
from ..core.wording import count, listed
from .details import OUTCOMES, coverage_summary, figure_url, share, tally_findings
from .html_findings import badge, measure_list
from .markup import Markup, tag

MAX_OBJECTS = 200


def files_table(report: Report, links: Sequence[str | None]) -> Markup:
    """The worst first."""
    rows = []
    worst_first = (FileStatus.ERROR, FileStatus.FAILED, FileStatus.PASSED)
    linked = zip(report.files, links, strict=True)
    for file, link in sorted(linked, key=lambda pair: worst_first.index(pair[0].status)):
        kind = "incomplete" if file.status is FileStatus.ERROR else file.status
        outcome = (
            "incomplete" if file.status is FileStatus.ERROR and not file.error else OUTCOMES[file.status]
        )
        name = tag("a", file.path, href=link) if link else file.path
        cells = (
            tag("span", outcome.capitalize(), class_=f"verdict {kind}"),
            (name, tag("p", " ".join(file.notes), class_="quiet")),
            file.error or tally_findings(file.findings),
        )
        rows.append(tag("tr", (tag("td", cell) for cell in cells)))
    return tag("section", tag("h2", "Files"), tag("table", rows), id="files")


def checks_table(report: Report) -> Markup | None:
    """Which faults are common in a library."""
    paths: dict[tuple[Severity, str], list[str]] = defaultdict(list)
    for file in report.files:
        for finding in file.findings:
            paths[finding.severity, finding.check].append(file.path)
    rows = []
    for (severity, check), found in sorted(paths.items(), key=lambda row: (row[0][0].rank, -len(row[1]))):
        files = list(dict.fromkeys(found))
        tally = f"{count(len(found), 'finding')} in {count(len(files), 'file')}"
        cells = badge(severity), tag("code", check), (tally, tag("p", listed(files), class_="quiet"))
        rows.append(tag("tr", (tag("td", cell) for cell in cells)))
    return tag("section", tag("h2", "Findings by check"), tag("table", rows)) if rows else None


def overview(report: Report) -> Markup | None:
    parts = [
        (
            tag("h3", file.path) if len(report.files) > 1 else None,
            tag("div", map(_plot, file.figures), class_="plots") if file.figures else None,
            measure_list(file.measures),
            _seen(file),
        )
        for file in report.files
        if file.figures or file.measures or file.coverage
    ]
    return tag("section", tag("h2", "Measured"), parts, id="measured") if parts else None


def _plot(figure: Figure) -> Markup:
    # As an image, an SVG runs no script and keeps its styles to itself.
    image = tag("img", alt=figure.title, src=Markup(figure_url(figure)))
    return tag("figure", tag("h3", figure.title), image, tag("figcaption", figure.caption))


def _seen(file: FileReport) -> Markup | None:
    if not file.coverage:
        return None
    lowest_first = sorted(file.coverage.items(), key=lambda pair: (pair[1], pair[0]))
    rows = [
        tag("li", tag("bdi", name), tag("meter", value=f"{seen:.3f}", aria_label=name), share(seen))
        for name, seen in lowest_first[:MAX_OBJECTS]
    ]
    if rest := len(lowest_first) - len(rows):
        rows.append(tag("li", f"{rest:,} more, seen at least as well"))
    return tag("details", tag("summary", coverage_summary(file)), tag("ul", rows), class_="coverage")
