"""What a page says of whole files: verdicts, plots, measures, and how much of each object was seen."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from urllib.parse import quote

from ..core.findings import CheckStatus, Figure, FileReport, FileStatus, Report, Severity
from ..core.wording import count
from .details import (
    coverage_summary,
    figure_url,
    file_measures,
    gaps,
    leading_findings,
    outcome_of,
    share,
    summary_of,
    worst_first,
)
from .html_findings import badge, measure_list
from .markup import Markup, tag
from .terminal import printable

MAX_OBJECTS = 200
MAX_REASONS = 3


def verdict(status: FileStatus, words: str) -> Markup:
    kind = "incomplete" if status is FileStatus.ERROR else status
    return tag("span", words.capitalize(), class_=f"verdict {kind}")


def files_table(report: Report, links: Sequence[str | None]) -> Markup:
    link_of = dict(zip(map(id, report.files), links, strict=True))
    rows = []
    for file in worst_first(report.files):
        name = tag("a", file.path, href=link) if (link := link_of[id(file)]) else file.path
        baseline = file.baseline and tag("p", "Baseline: ", tag("bdi", file.baseline), class_="quiet")
        notes = tag("details", tag("summary", "About this run"), " ".join(file.notes), class_="quiet")
        cells = (
            verdict(file.status, outcome_of(file)),
            (name, baseline, notes if file.notes else None),
            _reasons(file),
        )
        severities = " ".join(sorted({finding.severity for finding in file.findings}))
        rows.append(tag("tr", (tag("td", cell) for cell in cells), data_severities=severities))
    return tag("section", tag("h2", "Files"), tag("table", rows), id="files")


def _reasons(file: FileReport) -> Iterator[Markup]:
    """What is wrong comes before what was left out, which would otherwise read as the cause."""
    yield tag("b", file.error or (summary := summary_of(file))[0].upper() + summary[1:])
    faults = [finding for finding in file.findings if finding.severity is not Severity.INFO]
    items = [
        tag("li", tag("bdi", finding.object or "Scene"), ": ", finding.message, class_=finding.severity)
        for finding in leading_findings(faults, MAX_REASONS)
    ]
    rest = len(faults) - len(items)
    yield tag("ul", items, tag("li", f"and {rest:,} more", class_="none") if rest else None, class_="reasons")
    if left_out := gaps(file):
        (status, reason), *others = left_out
        fate = "crashed or did not run" if status is CheckStatus.ERROR else "did not run"
        what = (
            f"{'Apart from that, ' * bool(faults)}{count(sum(map(len, left_out.values())), 'check')} {fate}"
        )
        more = f" (and {count(len(others), 'other reason')})" * bool(others)
        yield tag("p", f"{what}: {reason}{more}", class_="quiet")


def checks_table(report: Report, links: Sequence[str]) -> Markup | None:
    """Which faults are common in a library. A link opens a file's page with only that check's findings."""
    tallies: dict[tuple[Severity, str], Counter[tuple[str, str]]] = defaultdict(Counter)
    for file, link in zip(report.files, links, strict=True):
        for finding in file.findings:
            tallies[finding.severity, finding.check][file.path, link] += 1
    rows = []
    for (severity, check), files in sorted(
        tallies.items(), key=lambda row: (row[0][0].rank, -row[1].total())
    ):
        fragment = f"#check={quote(printable(check))}"
        items = [
            tag("li", tag("a", path, href=link + fragment), f" ({amount:,})")
            for (path, link), amount in files.most_common()
        ]
        shown, folded = items[:MAX_REASONS], items[MAX_REASONS:]
        more = tag("details", tag("summary", f"{len(folded):,} more"), tag("ul", folded)) if folded else None
        tally = f"{count(files.total(), 'finding')} in {count(len(files), 'file')}"
        cells = badge(severity), tag("code", check), (tally, tag("ul", shown), more)
        rows.append(tag("tr", (tag("td", cell) for cell in cells), data_severities=severity))
    return tag("section", tag("h2", "Findings by check"), tag("table", rows), id="by-check") if rows else None


def overview(report: Report) -> Markup | None:
    parts = [
        (
            tag("h3", file.path) if len(report.files) > 1 else None,
            tag("div", map(_plot, file.figures), class_="plots") if file.figures else None,
            measure_list(file_measures(file.measures)),
            _seen(file),
        )
        for file in report.files
        if file.figures or file.measures or file.coverage
    ]
    return tag("section", tag("h2", "Measured"), parts, id="measured") if parts else None


def _plot(figure: Figure) -> Markup:
    # As an image, an SVG runs no script and keeps its styles to itself.
    image = tag("img", alt=figure.title, src=Markup(figure_url(figure)))
    return tag("figure", tag("h3", figure.title), image, tag("figcaption", figure.caption), class_="plot")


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
