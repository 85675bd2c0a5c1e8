"""The figures of `evaluate`: as text, as JSON, and as a page with ROC curves and box plots."""

import json
from collections import defaultdict
from collections.abc import Iterator

from ..core.evaluation_results import COMBINED, DETECTORS, Analysis, Evaluation, Result
from ..core.findings import Figure
from ..core.io.records import to_plain
from ..core.wording import count
from .details import figure_url
from .markup import Content, Markup, tag
from .plots import Axis, Series, box_plot, plot
from .terminal import printable

FORMAT = 1
_COLUMNS = (*DETECTORS, COMBINED)
_STYLE = Markup(
    ":root{color-scheme:light dark}body{font:15px/1.5 system-ui,sans-serif;max-width:1320px;margin:2em auto;"
    "padding:0 1em}table{border-collapse:collapse;margin:1em 0}th,td{padding:.25em .8em;text-align:right;"
    "border-bottom:1px solid #8885}tr>:first-child{text-align:left}img{max-width:100%;margin:0 8px 8px 0}"
)

_Table = list[list[str]]


def as_json(evaluation: Evaluation) -> str:
    return json.dumps({"format": FORMAT, "auc": evaluation.auc, **to_plain(evaluation)}, indent=1) + "\n"


def as_text(evaluation: Evaluation) -> str:
    parts = [f"{title}\n{_aligned(table)}" for title, table in _tables(evaluation)]
    for analysis in evaluation.analyses:
        parts.append(f"Settings of {analysis.detector}\n{_aligned(_anova(analysis))}\n{analysis.tree}")
    if notes := "\n".join(map(printable, _notes(evaluation))):
        parts.append(notes)
    if evaluation.profile:
        parts.append(f"# The best settings, for sceneproof.toml\n{evaluation.profile}")
    return "\n\n".join(parts)


def as_html(evaluation: Evaluation, file_name: str) -> str:
    title = f"Detectors for new views on {file_name}"
    body: list[Content] = [tag("h1", title), [tag("p", note) for note in _notes(evaluation)]]
    body += [[tag("h2", heading), _html_table(table)] for heading, table in _tables(evaluation)]
    body += [tag("h2", "ROC curves"), map(_roc_plot, evaluation.results)]
    for analysis in evaluation.analyses:
        body += [tag("h2", f"Settings of {analysis.detector}"), _html_table(_anova(analysis))]
        body += [tag("pre", analysis.tree), _box_plots(evaluation, analysis)]
    if evaluation.profile:
        body += [tag("h2", "The best settings"), tag("pre", evaluation.profile)]
    head = tag("head", tag("meta", charset="utf-8"), tag("title", title), tag("style", _STYLE))
    return "<!doctype html>" + tag("html", head, tag("body", body), lang="en") + "\n"


def _label(result: Result) -> str:
    return f"{result.object}, {result.style}"


def _tables(evaluation: Evaluation) -> Iterator[tuple[str, _Table]]:
    results, request = evaluation.results, evaluation.request
    rows = [*((_label(result), result.auc) for result in results), ("mean", evaluation.auc)]
    yield (
        f"Area under the ROC curve, on {count(request.views, 'new view')} of each (seed {request.seed})",
        [["", *_COLUMNS], *([label, *(_cell(auc[name]) for name in _COLUMNS)] for label, auc in rows)],
    )
    kinds = list(results[0].frames)
    yield (
        f"Frames reported, at a false-alarm rate of {evaluation.false_alarm_rate:g}",
        [["", *kinds], *([_label(r), *(f"{r.reported[k]}/{r.frames[k]}" for k in kinds)] for r in results)],
    )


def _cell(auc: float) -> str:
    """Rounded down, so that only a perfect detector shows 1.000."""
    return f"{int(auc * 1000 + 1e-6) / 1000:.3f}"


def _notes(evaluation: Evaluation) -> Iterator[str]:
    by_reason = defaultdict(list)
    for name, reason in evaluation.left_out.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        others = f" and {count(len(names) - 1, 'other')}" if len(names) > 1 else ""
        yield f"Left out '{names[0]}'{others}: {reason}."
    if any(min(result.frames.values()) < result.frames["sound"] for result in evaluation.results):
        yield "A swapped texture or lost specular counts only in the views that show it."


def _anova(analysis: Analysis) -> _Table:
    rows = (
        [e.setting, str(e.degrees), *((f"{e.f:.3g}", f"{e.p:.4f}") if e.degrees else ("-", "too few trials"))]
        for e in analysis.effects
    )
    return [["ANOVA", "df", "F", "p"], *rows]


def _aligned(table: _Table) -> str:
    table = [list(map(printable, row)) for row in table]
    first, *others = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join("  ".join([row[0].ljust(first), *map(str.rjust, row[1:], others)]) for row in table)


def _html_table(table: _Table) -> Markup:
    rows = (
        tag("tr", (tag("td" if index else "th", cell) for cell in row)) for index, row in enumerate(table)
    )
    return tag("table", rows)


def _picture(svg: str, description: str) -> Markup:
    return tag("img", src=figure_url(Figure(description, "", svg)), alt=description)


def _roc_plot(result: Result) -> Markup:
    curves = [
        Series(f"{name} {_cell(result.auc[name])}", curve.false_positives, curve.true_positives)
        for name, curve in result.roc.items()
    ]
    across, up = (Axis(f"{kind} positive rate", limits=(0, 1)) for kind in ("False", "True"))
    return _picture(plot(_label(result), curves, across, up), f"ROC curves for {_label(result)}")


def _box_plots(evaluation: Evaluation, analysis: Analysis) -> Iterator[Markup]:
    for effect in analysis.effects:
        groups = defaultdict(list)
        for trial in evaluation.trials:
            groups[trial.levels[effect.setting]].append(trial.auc[analysis.detector])
        order = sorted(groups, key=lambda level: level if level[0].isalpha() else f"{float(level):09.3f}")
        title = f"{analysis.detector} by {effect.setting}"
        yield _picture(box_plot(title, {level: groups[level] for level in order}, Axis("AUC")), title)
