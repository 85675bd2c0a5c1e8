"""`sceneproof diff`: what approvals let in between two baselines or two revisions. It starts no Blender."""

import argparse
import os
import sys
from pathlib import Path
from typing import TYPE_CHECKING

from ...core.errors import SceneProofError
from ...core.io import git
from ...core.io.suffixes import SUFFIXES
from ...pipeline.process.job import Job, Source
from ...pipeline.process.wheels import provide_libraries
from ...reports.terminal import printable
from ..shared_options import AddVerb, add_allowed_folders

if TYPE_CHECKING:
    from ...core.baseline.baseline_folder import Baseline


def add_verbs(add_verb: AddVerb) -> None:
    parser = add_verb("diff", "show what approvals let in, between two baselines or two git revisions")
    parser.epilog = "exit codes: 0 whatever differs, 2 a baseline or a revision could not be read"
    add = parser.add_argument
    purpose = (
        "a baseline, its scene or a revision (default: HEAD); 'main...' starts where this branch left main"
    )
    add("old", nargs="?", default="HEAD", metavar="OLD", help=purpose)
    add("new", nargs="?", metavar="NEW", help="the same (default: every baseline of the work tree)")
    add("--html", metavar="PATH", help="write one web page, with pictures")
    add("--markdown", type=Path, metavar="PATH", help="write a short summary, for a pull request")
    add("--json", type=Path, metavar="PATH", help="write every change as JSON")
    add_allowed_folders(parser)
    parser.set_defaults(run=_run)


def _run(options: argparse.Namespace, opened: Source | None) -> int:
    from ...core.baseline.baseline_diff import diff_of
    from ...reports import diff_report
    from ..dispatch import print_summary
    from ..report_files import ReportFiles, write_report

    ReportFiles(options.json, None, options.html, options.markdown).check(Job())
    provide_libraries()
    diffs = [diff_of(_name(new.folder), old, new) for old, new in _pairs(options.old, options.new)]
    for diff in (diff for diff in diffs if diff.error):
        print(printable(f"sceneproof: {diff.error}"), file=sys.stderr)
    print_summary(diff_report.as_text(diffs))
    if options.json:
        write_report(options.json, diff_report.as_json(diffs))
    if options.markdown:
        write_report(options.markdown, diff_report.as_markdown(diffs))
    if options.html:
        title = f"From {options.old} to {options.new}" if options.new else f"Against {options.old}"
        page = Path(
            options.html, "diff.html" * (options.html.endswith(("/", os.sep)) or Path(options.html).is_dir())
        )
        write_report(page, diff_report.as_html(diffs, title, options.allowed_folders or ()))
    return 2 if any(diff.error for diff in diffs) else 0


def _pairs(old: str, new: str | None) -> list[tuple["Baseline", "Baseline"]]:
    from ...core.baseline.committed_baselines import baseline_at, changed_baselines

    first, second = _named(old), _named(new) if new else None
    if first and second:
        return [(first, second)]
    if first and not new:
        old, first, second = "HEAD", None, first
    own = first or second
    top = git.top_of(own.folder if own else Path())
    if first and new:
        return [(first, baseline_at(top, first.folder, git.commit_of(top, new)))]
    start, dots, end = old.partition("..." if "..." in old else "..")
    if dots and new and not second:
        raise SceneProofError(f"'{old}' already names two revisions")
    start, last = start or "HEAD", (end or "HEAD") if dots else None if second else new
    base = git.merge_base(top, start, str(last)) if dots == "..." else git.commit_of(top, start)
    tip = git.commit_of(top, last) if last else None
    if second:
        return [(baseline_at(top, second.folder, base), baseline_at(top, second.folder, tip))]
    return changed_baselines(top, base, tip)


def _named(word: str) -> "Baseline | None":
    """None for what may be a revision."""
    from ...core.baseline.baseline_folder import SUFFIX, Baseline
    from ...core.baseline.versions import baseline_for

    is_scene = (path := Path(word)).suffix.lower() in SUFFIXES
    if (baseline := Baseline(baseline_for(path) if is_scene else path)).has_manifest:
        return baseline
    if is_scene or path.suffix == SUFFIX or path.is_absolute():
        raise SceneProofError(f"there is no baseline in {baseline.folder}")
    return None


def _name(folder: Path) -> str:
    is_below = folder.is_absolute() and folder.is_relative_to(here := Path.cwd())
    return str(folder.relative_to(here) if is_below else folder)
