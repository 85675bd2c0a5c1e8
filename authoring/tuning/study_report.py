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
from .tables import Cell, Table, tables_of

_GENERATION = Axis("Generation", whole=True)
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
    counts = (f"{count(len(crowd.database.ratings[medium]), 'rating')} on {medium}" for medium in MEDIA)
    summary = f"{' and '.join(counts)}."
    if not tables["t_tests"].rows:
        summary += " Comparing the media needs two ratings in each."
    names = ("index.html", *plots, *(f"{name}.csv" for name in tables))
    is_a_report = (output / "mean_ratings.svg").exists()
    if options.output and not is_a_report and (taken := [n for n in names if (output / n).exists()]):
        raise SceneProofError(f"{output / taken[0]} is no part of a study's report; name another --output")
    output.mkdir(parents=True, exist_ok=True)
    for name, table in tables.items():
        write_atomically(output / f"{name}.csv", _as_csv(table))
    for name, svg in plots.items():
        write_atomically(output / name, svg.encode())
    page = _page(crowd.study.question, summary, tables, list(plots))
    write_atomically(output / "index.html", page.encode())
    say(summary)
    say(f"Wrote {output / 'index.html'}, with {len(tables)} CSV files and {len(plots)} plots beside it.")


def _plots(crowd: Crowd, tables: dict[str, Table]) -> Iterator[tuple[str, str]]:
    def line(name: str, table: Table, column: str, **where: str) -> Series:
        return Series(name, table.column("generation", **where), table.column(column, **where), marks=True)

    means, gaps, values = tables["mean_ratings"], tables["distances"], tables["parameters"]
    lines = [line(medium, means, "mean", medium=medium) for medium in MEDIA]
    yield "mean_ratings.svg", plot("Mean rating", lines, _GENERATION, Axis("Rating", limits=(0, BEST_RATING)))
    if gaps.rows:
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
        lines = [line(medium, values, "mean", medium=medium, parameter=parameter.name) for medium in MEDIA]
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


def _page(question: str, summary: str, tables: dict[str, Table], plots: Sequence[str]) -> str:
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
        tag("p", summary),
        tag("p", ((tag("a", f"{name}.csv", href=f"{name}.csv"), " ") for name in tables)),
        pictures([name for name in plots if name not in own]),
        map(shown, ("best", "t_tests", "anova")),
        tag("h2", "Each parameter over the generations"),
        pictures(own),
    )
    head = tag("meta", charset="utf-8"), tag("meta", name="viewport", content="width=device-width")
    parts = tag("head", head, tag("title", question), tag("style", _STYLE)), tag("body", body)
    return f"<!doctype html>{tag('html', parts, lang='en')}"
