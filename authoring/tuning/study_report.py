"""`tune report`: a study's tables as CSV, its plots as SVG, and one page with both."""

import csv
import io
import math
import re
from argparse import Namespace
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from ...core.errors import SceneProofError
from ...core.io.safe_writes import write_atomically
from ...core.wording import count
from ...pipeline.process.wheels import provide_libraries
from ...reports.markup import Markup, tag
from ...reports.plots import Axis, Series, plot
from ...reports.terminal import say
from .crowd import Crowd
from .study import BEST_RATING, MEDIA, StudyFolder
from .tables import ENOUGH, Cell, Table, tables_of

_GENERATION = Axis("Generation", whole=True)
_OWN_PLOT = r"ratings|mean_ratings|distances|t_tests|parameter_\d\d+_[a-z0-9_]*"
_STYLE = Markup(
    ":root{color-scheme:light dark;font:15px system-ui,sans-serif}"
    "body{max-width:88em;margin:auto;padding:1em}"
    "img{max-width:100%}table{border-collapse:collapse;display:block;overflow:auto}"
    "td,th{padding:.2em .7em;text-align:right;white-space:nowrap;border-bottom:1px solid #8884}"
    "td:first-child,th:first-child{text-align:left}"
)


def report(options: Namespace) -> None:
    provide_libraries()
    folder = StudyFolder(options.study)
    output: Path = options.output or folder.path / "report"
    with Crowd(folder.read(), folder.database) as crowd:
        tables = tables_of(crowd)
    plots = dict(_plots(crowd, tables))
    summary = _summary(crowd, tables)
    names = ("index.html", *plots, *(f"{name}.csv" for name in tables))
    is_a_report = (output / "mean_ratings.csv").exists()
    if options.output and not is_a_report and (taken := [n for n in names if (output / n).exists()]):
        raise SceneProofError(f"{output / taken[0]} is no part of a study's report; name another --output")
    output.mkdir(parents=True, exist_ok=True)
    for outdated in output.glob("*.svg") if is_a_report else ():
        if re.fullmatch(_OWN_PLOT, outdated.stem) and outdated.name not in plots:
            outdated.unlink()
    for name, table in tables.items():
        write_atomically(output / f"{name}.csv", _as_csv(table))
    for name, svg in plots.items():
        write_atomically(output / name, svg.encode())
    page = _page(crowd.study.question, summary, tables, list(plots))
    write_atomically(output / "index.html", page.encode())
    for line in summary:
        say(line)
    beside = f"{len(tables)} CSV files and {count(len(plots), 'plot')}"
    say(f"Wrote {output / 'index.html'}, with {beside} beside it.")


def _summary(crowd: Crowd, tables: dict[str, Table]) -> list[str]:
    """With what is left out for want of answers."""
    if not (rated := [medium for medium in MEDIA if crowd.answers(medium)]):
        return ["Nobody has rated yet, so there is nothing to report."]
    lines = [" and ".join(f"{crowd.tally(medium)} on {medium}" for medium in MEDIA) + "."]
    lines += [f"The best on {m} is {crowd.describe(m, crowd.contenders(m)[0])}." for m in rated]
    a_generation = crowd.populations[MEDIA[0]].ratings_a_generation
    if max(tables["parameters"].column("generation")) < 2:
        lines.append(f"Trends are plotted from the second generation on; one is {a_generation} ratings.")
    if not tables["t_tests"].rows:
        needed = ENOUGH if crowd.study.takes_picks else a_generation
        lines.append(f"Comparing the media needs {needed} ratings in each.")
    return lines


def _plots(crowd: Crowd, tables: dict[str, Table]) -> Iterator[tuple[str, str]]:
    """Only those in which some line has two points."""

    def line(name: str, table: Table, column: str, **where: str) -> Series:
        return Series(name, table.column("generation", **where), table.column(column, **where), marks=True)

    def by_medium(table: Table, **where: str) -> list[Series]:
        media = dict.fromkeys(str(row[0]) for row in table.rows)
        lines = [line(medium, table, "mean", medium=medium, **where) for medium in media]
        return lines if any(np.size(each.x) > 1 for each in lines) else []

    gaps, rating = tables["distances"], Axis("Rating", limits=(0, BEST_RATING))
    given = {medium: tables["ratings"].column("rating", medium=medium) for medium in MEDIA}
    if lines := by_medium(tables["mean_ratings"]):
        yield "mean_ratings.svg", plot("Mean rating", lines, _GENERATION, rating)
    elif max(map(len, given.values())) > 1:
        lines = [Series(name, np.arange(len(y)) + 1, y, line=False) for name, y in given.items() if y]
        yield "ratings.svg", plot("Each rating", lines, Axis("In the order given", whole=True), rating)
    if len(gaps.rows) > 1:
        lines = [line(name.title(), gaps, name) for name in ("euclidean", "manhattan")]
        yield "distances.svg", plot("Distance between desktop and VR", lines, _GENERATION, Axis("Ranges"))
    if (tests := tables["t_tests"]).rows:
        t = np.array(tests.column("t"))
        limit = float(np.nanmax([*tests.column("t_critical"), 0]))
        names = [name if abs(value) > limit else "" for name, value in zip(crowd.space.names, t, strict=True)]
        marks = Series("", np.arange(len(t)) + 1, t, line=False, labels=names)
        levels = {"": limit, "p = 0.05": -limit}
        title = "Welch's t-tests: above 0 is higher in VR"
        yield "t_tests.svg", plot(title, [marks], Axis("Parameter", whole=True), Axis("t"), levels)
    for number, parameter in enumerate(crowd.space.free, 1):
        if not (lines := by_medium(tables["parameters"], parameter=parameter.name)):
            return
        slug = re.sub("[^a-z0-9]+", "_", parameter.name.lower())[:60].strip("_")
        axis = Axis("Mean value", limits=(parameter.min, parameter.max))
        yield f"parameter_{number:02}_{slug}.svg", plot(parameter.name, lines, _GENERATION, axis)


def _as_csv(table: Table) -> bytes:
    stream = io.StringIO()
    csv.writer(stream).writerows([_inert(cell) for cell in row] for row in (table.header, *table.rows))
    # Without the mark, Excel reads other alphabets as mojibake.
    text = stream.getvalue()
    return text.encode("utf-8" if text.isascii() else "utf-8-sig", errors="replace")


def _inert(cell: Cell) -> Cell:
    """A spreadsheet would run a name that starts like a formula."""
    if isinstance(cell, str):
        return f"'{cell}" if re.match(r"[\t\r]|\s*[-=+@]", cell) else cell
    return "" if math.isnan(cell) else cell


def _readable(cell: Cell) -> str:
    return cell if isinstance(cell, str) else "" if math.isnan(cell) else f"{cell:.6g}"


def _page(question: str, summary: Sequence[str], tables: dict[str, Table], plots: Sequence[str]) -> str:
    def shown(name: str) -> list[Markup]:
        table = tables[name]
        rows = (tag("tr", (tag("td", _readable(cell)) for cell in row)) for row in table.rows)
        header = tag("tr", (tag("th", word.replace("_", " ")) for word in table.header))
        return [tag("h2", table.title), tag("table", header, rows)] if table.rows else []

    def pictures(names: Sequence[str]) -> Iterator[Markup]:
        return (tag("img", src=name, alt=name.removesuffix(".svg").replace("_", " ")) for name in names)

    own = [name for name in plots if name.startswith("parameter_")]
    body = (
        tag("h1", question),
        (tag("p", line) for line in summary),
        tag(
            "p", ((tag("a", f"{name}.csv", href=f"{name}.csv"), " ") for name in tables if tables[name].rows)
        ),
        pictures([name for name in plots if name not in own]),
        map(shown, ("best", "t_tests", "anova")),
        [tag("h2", "Each parameter over the generations"), pictures(own)] if own else [],
    )
    head = tag("meta", charset="utf-8"), tag("meta", name="viewport", content="width=device-width")
    parts = tag("head", head, tag("title", question), tag("style", _STYLE)), tag("body", body)
    return f"<!doctype html>{tag('html', parts, lang='en')}"
