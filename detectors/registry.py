"""How a check declares itself. The sidebar, the command line and the docs all read these declarations."""

import inspect
import typing
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from types import UnionType
from typing import Any, TypeVar

from .. import detectors
from ..core.discovery import modules_of
from ..core.errors import SceneProofError
from ..core.findings import Echo, Finding, Severity
from ..core.lazy_dataclass import dataclass
from ..core.profiles.object_rules import ObjectRule
from ..core.scene.rendered_scene import Detail, Scene
from ..core.settings import CheckDescription, NoSettings, describe
from ..core.wording import did_you_mean

_FAMILY_ORDER = (
    "shape", "color", "picture", "animation", "contract", "scene", "shadow", "mesh", "uv", "texture", "file",
    "material", "rig", "transform", "name", "budget", "required", "motion", "render", "export", "engine",
)  # fmt: skip
"""In lists. Any other family comes after these."""

Kind = type | UnionType | tuple["Kind", ...]
"""Of evidence: a class, or several."""
Detector = TypeVar("Detector", bound=Callable[..., Iterable[Finding]])


class NotApplicable(Exception):
    """Raised by a detector that has nothing to judge. The check is listed as skipped, with this reason."""


@dataclass(frozen=True)
class Check:
    id: str
    evidence: tuple[type, ...]
    """The kinds that its detector takes."""
    severity: Severity
    detector: Callable[..., Iterable[Finding]]
    settings_type: type[Any]
    reads: Detail = Detail.NONE
    is_on: bool = True
    """False for a check that only some profiles switch on."""
    is_approvable: bool = True
    """False if its findings count even where the baseline or the reference had them too."""
    echoes: Echo | None = None
    settings: Any = None
    """What the profile made of `settings_type`; None for its defaults."""
    is_severity_stated: bool = False
    """Whether `severity` comes from a profile, which outranks the detector's own grading."""
    variants: tuple["Check", ...] = ()
    """The check as each of the profile's rules has it."""
    rule: ObjectRule | None = None
    """The one that this is the variant for."""
    is_general: bool = True
    """False if only rules switch it on."""

    @property
    def family(self) -> str:
        return self.id.partition(".")[0]

    def takes(self, kind: Kind) -> bool:
        return any(issubclass(own, kind) for own in self.evidence)

    def described(self) -> CheckDescription:
        explanation = inspect.getdoc(self.detector) or self.id
        needs_baseline = any(getattr(kind, "needs_baseline", False) for kind in self.evidence)
        settings, per_object = describe(self.settings_type), self.evidence == (Scene,)
        return CheckDescription(
            self.id, self.severity, self.is_on, needs_baseline, explanation, settings, per_object
        )

    def run(self, evidence: object, settings: object = None) -> Iterator[Finding]:
        arguments = (
            () if self.settings_type is NoSettings else (settings or self.settings or self.settings_type(),)
        )
        yield from map(self.graded, self.detector(evidence, *arguments))

    def graded(self, finding: Finding) -> Finding:
        """The finding under this check's id, at the severity that it counts with."""
        if variant := next((v for v in self.variants if v.rule and v.rule.name == finding.rule), None):
            return variant.graded(finding)
        if finding.is_remark:
            severity = Severity.INFO
        elif self.is_severity_stated:
            severity = self.severity
        elif finding.is_grave:
            severity = Severity.ERROR
        else:
            severity = max(self.severity, finding.severity, key=lambda severity: severity.rank)
        return replace(
            finding,
            check=self.id,
            severity=severity,
            is_approvable=self.is_approvable,
            echoes=self.echoes,
            rule=self.rule.name if self.rule else "",
        )


_declared: dict[Callable[..., Iterable[Finding]], Check] = {}


def check(
    check_id: str,
    *,
    severity: Severity,
    reads: Detail = Detail.NONE,
    on: bool = True,
    approvable: bool = True,
    echoes: Echo | None = None,
) -> Callable[[Detector], Detector]:
    """Declare a detector. Its docstring explains it, and its annotations name its evidence and settings."""

    def declare(detector: Detector) -> Detector:
        hints = typing.get_type_hints(detector)
        kind, settings_type = next(iter(hints.values())), hints.get("settings", NoSettings)
        evidence = typing.get_args(kind) or (kind,)
        _declared[detector] = Check(
            check_id, evidence, severity, detector, settings_type, reads, on, approvable, echoes
        )
        return detector

    return declare


def id_of(detector: Callable[..., Iterable[Finding]]) -> str:
    """So that no id is spelled outside its check."""
    return _declared[detector].id


def all_checks() -> list[Check]:
    """In the order of their families."""
    modules_of(detectors)
    ranks = {family: rank for rank, family in enumerate(_FAMILY_ORDER)}
    return sorted(_declared.values(), key=lambda found: (ranks.get(found.family, len(ranks)), found.id))


def families_of(checks: Iterable[Check]) -> list[str]:
    return list(dict.fromkeys(found.family for found in checks))


def select(only: Sequence[str] = (), skip: Sequence[str] = (), checks: Sequence[Check] = ()) -> list[Check]:
    """What `only` and `skip`, which hold ids and families, leave of `checks` or of the built-in ones."""
    checks = checks or all_checks()
    valid = [*families_of(checks), *(found.id for found in checks)]
    for name in (*only, *skip):
        if name not in valid:
            raise SceneProofError(f"'{name}' is neither a check nor a family.{did_you_mean(name, valid)}")
    chosen = (found for found in checks if not only or found.id in only or found.family in only)
    return [found for found in chosen if found.id not in skip and found.family not in skip]
