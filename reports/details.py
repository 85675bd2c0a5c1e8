"""Wording that the terminal, the page and JUnit share."""

import base64
import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from ..core.findings import CheckStatus, Difference, Figure, FileReport, FileStatus, Finding, Report, Severity
from ..core.wording import count, listed, number, percent

SEVERITY_NOUNS = {Severity.ERROR: "error", Severity.WARNING: "warning", Severity.INFO: "note"}
OUTCOMES = {FileStatus.PASSED: "passed", FileStatus.FAILED: "failed", FileStatus.ERROR: "not checked"}
FRAME_RANGE = ("first_frame", "last_frame")
_PLACE_UNITS = {"METRIC": (" m", 1.0), "IMPERIAL": (" ft", 0.3048)}
_DIGEST = re.compile(r"#[0-9a-f]{10}|.* \(#[0-9a-f]{10}\)")
"""Longer than a colour, which a custom property may hold."""
_CHANCES = {
    "plausibility_mean": "an average collision looks right to {} of viewers",
    "plausibility_minimum": "the worst collision looks right to {} of viewers",
}
_STATISTICS = ("_product", "_mean", "_minimum")
_UNITS = ("m", "m2", "cm", "mm", "px", "degrees", "bytes", "mb", "s")


def tally_findings(findings: Iterable[Finding]) -> str:
    """ "2 errors, 1 note"."""
    tally = Counter(finding.severity for finding in findings)
    counts = [count(tally[level], noun) for level, noun in SEVERITY_NOUNS.items() if tally[level]]
    return ", ".join(counts) or "no findings"


def tally_files(files: Iterable[FileReport]) -> str:
    """ "2 passed, 1 failed"."""
    tally = Counter(file.status for file in files)
    return (
        ", ".join(f"{tally[status]} {word}" for status, word in OUTCOMES.items() if tally[status])
        or "none needed checking"
    )


def outcome_of(file: FileReport) -> str:
    is_partly_checked = file.status is FileStatus.ERROR and (file.findings or not file.error)
    return "not fully checked" if is_partly_checked else OUTCOMES[file.status]


def summary_of(file: FileReport) -> str:
    """Its findings, after what kept it from being checked in full."""
    crashes = (check.reason for check in file.checks if check.status is CheckStatus.ERROR)
    tally, reason = tally_findings(file.findings), next(crashes, "")
    return file.error or (f"{reason}; otherwise {tally}" if reason else tally)


def verdicts_of(report: Report) -> dict[FileStatus, str]:
    """A file that could not be checked must not hide that others failed, nor they it."""
    outcomes = set(map(outcome_of, report.files))
    has_failed = any(
        file.status is FileStatus.FAILED
        or (file.status is FileStatus.ERROR and any(f.severity is Severity.ERROR for f in file.findings))
        for file in report.files
    )
    verdicts = {FileStatus.FAILED: OUTCOMES[FileStatus.FAILED]} if has_failed else {}
    if report.exit_code == 2:
        verdicts[FileStatus.ERROR] = outcomes.pop() if len(outcomes) == 1 else "not fully checked"
    return verdicts or {FileStatus.PASSED: OUTCOMES[FileStatus.PASSED]}


def worst_first(files: Iterable[FileReport]) -> list[FileReport]:
    def rank(file: FileReport) -> tuple[int, int]:
        mildest = len(Severity)
        return -list(FileStatus).index(file.status), min(
            (finding.severity.rank for finding in file.findings), default=mildest
        )

    return sorted(files, key=rank)


def leading_findings(findings: Iterable[Finding], limit: int) -> list[Finding]:
    """The most severe. Among equals each check has its turn, so that many of one kind hide no other."""
    turns: Counter[str] = Counter()
    ranked = []
    for finding in findings:
        ranked.append(((finding.severity.rank, turns[finding.check]), finding))
        turns[finding.check] += 1
    return [finding for _, finding in sorted(ranked, key=lambda entry: entry[0])[:limit]]


def place(finding: Finding) -> tuple[float, ...]:
    """The location, or nothing if it has none that can be written down."""
    location = finding.location or ()
    return location if all(map(math.isfinite, location)) else ()


def shown_sides(difference: Difference) -> tuple[str, ...]:
    """Approved and now, as Blender's interface would show them. Digests say nothing, and are left out."""
    sides = tuple(map(_shown_value, (difference.approved, difference.now)))
    return () if any(map(_DIGEST.fullmatch, sides)) else sides


def _shown_value(value: object) -> str:
    if isinstance(value, bool):
        return "on" if value else "off"
    if isinstance(value, float):
        return f"{value:.6g}"
    if isinstance(value, list | tuple):
        return f"({', '.join(map(_shown_value, value))})"
    if isinstance(value, dict):
        return ", ".join(f"{key} {_shown_value(item)}" for key, item in value.items())
    return "none" if value is None or value == "" else str(value)


def text_details(finding: Finding, max_listed: int = 3) -> list[tuple[str, str]]:
    """The details and the differences, a line each, where there is no room for a table."""
    edits = [
        f"{each.label}{' from ' * bool(sides := shown_sides(each))}{' to '.join(sides)}  ({each.path})"
        for each in finding.differences[:max_listed]
    ]
    edits += [f"{rest:,} more"] if (rest := len(finding.differences) - len(edits)) else []
    return [*details(finding, max_listed).items(), *(("changed", edit) for edit in edits)]


def details(finding: Finding, max_related: int = 3) -> dict[str, str]:
    """What is known besides the message, under the label that a reader sees."""
    known = {
        "scene": finding.scene,
        "also": listed(finding.related, max_related),
        "cause": finding.cause,
        "fix": finding.fix,
        "rule": rule_of(finding),
        "at": _coordinates(finding),
        "note": finding.also_found_by and f"{finding.also_found_by} finds it too",
        **_when(finding),
    }
    return {label: text for label, text in known.items() if text}


def rule_of(finding: Finding) -> str:
    is_mandatory = not finding.is_approvable and finding.severity is not Severity.INFO
    mandate = "mandatory, so approval does not excuse it" * is_mandatory
    return "; ".join(filter(None, [finding.rule, mandate]))


def _coordinates(finding: Finding) -> str:
    """All in one unit, as in Blender's Location fields."""
    unit, scale = "", 1.0
    if units := finding.units:
        unit, size = _PLACE_UNITS.get(units.system, (" units", 1.0))
        scale = units.metres_per_unit / size
    values = (f"{round(value * scale, 3) + 0.0:.3f}".rstrip("0").rstrip(".") for value in place(finding))
    return ", ".join(f"{axis} {value}{unit}" for axis, value in zip("XYZ", values, strict=False))


def _when(finding: Finding) -> dict[str, str]:
    first, last = (finding.measures.get(name, math.nan) for name in FRAME_RANGE)
    if not first < last:
        return {"frame": "" if finding.frame is None else str(finding.frame)}
    worst = "" if finding.frame is None else f", worst at {finding.frame}"
    return {"frames": f"{first:.0f} to {last:.0f}{worst}"}


def measure(name: str, value: float) -> str:
    """ "distance 0.5 m" from distance_m."""
    amount = f"{value:,.0f}" if abs(value) >= 1000 else number(value)
    quantity, _, unit = name.replace("_", " ").replace(".", ": ", 1).rpartition(" ")
    if quantity and unit in _UNITS:
        return f"{quantity} {amount} {unit}"
    return f"{quantity} {unit} {amount}".lstrip()


def finding_measures(finding: Finding) -> list[str]:
    """Without those that its message and its details put in words."""
    told = (*FRAME_RANGE, "probability")
    measures = finding.measures.items()
    return [
        measure(name, value) for name, value in measures if math.isfinite(value) and not name.startswith(told)
    ]


def file_measures(measures: Mapping[str, float]) -> list[str]:
    """For people. The other statistics of the motion checks are for programs, and stay in the JSON."""
    texts = []
    for name, value in ((name, value) for name, value in measures.items() if math.isfinite(value)):
        whose, _, quantity = name.rpartition(".")
        if quantity in _CHANCES:
            scene = whose.partition(".")[2]
            texts.append(f"{scene}: " * bool(scene) + _CHANCES[quantity].format(percent(value or 1e-9)))
        elif not quantity.endswith(_STATISTICS):
            texts.append(measure(name, value))
    return texts


def share(seen: float) -> str:
    """Rounded down, so that 100% means all of it."""
    return f"{math.floor(seen * 100 + 1e-6)}%"


def coverage_summary(file: FileReport) -> str:
    if not file.coverage:
        return ""
    name, lowest = min(file.coverage.items(), key=lambda pair: (pair[1], pair[0]))
    if len(file.coverage) == 1 or share(lowest) == "100%":
        whose = f"'{name}'" if len(file.coverage) == 1 else "every object"
        return f"The renders showed {share(lowest)} of the reachable surface of {whose}."
    mean = share(sum(file.coverage.values()) / len(file.coverage))
    average = f"The renders showed {mean} of an object's reachable surface on average"
    return f"{average}, and {share(lowest)} of '{name}'."


def figure_url(figure: Figure) -> str:
    kind, content = ("svg+xml", figure.svg.encode(errors="replace")) if figure.svg else ("png", figure.png)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def unchecked(file: FileReport) -> dict[tuple[CheckStatus, str], list[str]]:
    """The ids of the checks that did not run to their end, by status and reason."""
    groups: dict[tuple[CheckStatus, str], list[str]] = defaultdict(list)
    for result in file.checks:
        if result.status is not CheckStatus.RAN:
            groups[result.status, result.reason].append(result.id)
    return groups


def gaps(file: FileReport) -> dict[tuple[CheckStatus, str], list[str]]:
    """Of those, the ones that are on and had something to judge. Crashes come first."""
    wanted = (result for result in file.checks if not (result.is_off or result.is_moot))
    crashes_first = sorted(wanted, key=lambda result: result.status is not CheckStatus.ERROR)
    return unchecked(replace(file, checks=tuple(crashes_first)))
