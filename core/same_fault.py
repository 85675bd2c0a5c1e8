"""One fault that two checks saw is shown to people once. Programs filter by check, so they get both."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace
from math import dist, hypot

from .findings import Finding, Report, Severity

FLIPPED = "flipped"
"""The topic of a shape.changed in which faces only turned around."""


def _is_same_place(change: Finding, echo: Finding) -> bool:
    """Both point at the spike's tip."""
    if not change.location or not echo.location:
        return False
    return dist(change.location, echo.location) <= 1e-5 * hypot(*echo.location)


def _names_its_texture(change: Finding, echo: Finding) -> bool:
    return bool(echo.topic) and echo.topic in change.cause


_ECHOES: dict[tuple[str, str], Callable[[Finding, Finding], bool]] = {
    ("shape.changed", "mesh.spike"): _is_same_place,
    ("shape.changed", "mesh.flipped_faces"): lambda change, echo: change.topic == FLIPPED,
    ("shape.changed", "mesh.non_finite"): lambda change, echo: True,
    ("color.changed", "texture.missing"): _names_its_texture,
    ("color.changed", "texture.colorspace"): _names_its_texture,
    ("scene.clipping", "scene.z_fighting"): lambda change, echo: bool(echo.related),
    ("scene.missing", "scene.visibility"): lambda change, echo: True,
    ("scene.missing", "scene.missing_library"): lambda change, echo: True,
}


def echo_pairs(findings: Sequence[Finding]) -> dict[int, int]:
    """For the index of a change against the baseline, that of the one other finding about the same fault."""
    by_object = defaultdict(list)
    for index, finding in enumerate(findings):
        if finding.severity is not Severity.INFO:
            by_object[finding.object].append(index)
    changes, pairs = {change for change, _ in _ECHOES}, {}
    for indices in by_object.values():
        for index in (index for index in indices if findings[index].check in changes):
            echoes = [other for other in indices if _echoes(findings[index], findings[other])]
            # Several, such as four missing textures, are several faults with a repair each.
            if len(echoes) == 1:
                pairs[index] = echoes[0]
    return pairs


def joined(change: Finding, echo: Finding) -> Finding:
    """The change has the better pictures, and the other check knows the elements and the repair."""
    return replace(
        change,
        severity=min(change.severity, echo.severity, key=lambda severity: severity.rank),
        fix=echo.fix if echo.repair else change.fix,
        elements=echo.elements,
        repair=echo.repair,
        also_found_by=echo.check,
    )


def one_for_each_fault(report: Report) -> Report:
    def merged(findings: Sequence[Finding]) -> tuple[Finding, ...]:
        pairs = echo_pairs(findings)
        kept = sorted(set(range(len(findings))) - set(pairs.values()))
        return tuple(joined(findings[i], findings[pairs[i]]) if i in pairs else findings[i] for i in kept)

    return Report(tuple(replace(file, findings=merged(file.findings)) for file in report.files))


def _echoes(change: Finding, echo: Finding) -> bool:
    is_same = _ECHOES.get((change.check, echo.check))
    return bool(is_same and set(echo.related) <= set(change.related) and is_same(change, echo))
