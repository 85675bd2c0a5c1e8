"""Which checks run on one file, and how: the declarations, the profile and the job's own choices together."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ...core.baseline.layout import Layout
from ...core.errors import SceneProofError
from ...core.findings import CheckResult, CheckStatus, Severity
from ...core.lazy_dataclass import dataclass
from ...core.profiles import BUILT_IN, OFF, Profile
from ...core.profiles.profile_reader import load_profile
from ...core.scene.rendered_scene import Detail
from ...detectors.registry import Check, Kind, all_checks, families_of, select
from ...detectors.studio_checks import load_studio_checks
from ...reports.catalogue import reference_page
from ..process.job import CheckJob


@dataclass(frozen=True)
class Rules:
    checks: tuple[Check, ...]
    not_run: tuple[CheckResult, ...]
    """Checks that the profile switches off, and a studio's files that did not load."""
    profile: Profile


def rules_for(job: CheckJob, scene_file: Path, evidence: Kind = object) -> Rules:
    """A check that takes other evidence is left out. Listing it as skipped would bury what matters."""
    built_in = all_checks()
    studio = load_studio_checks(job.check_folders, {check.id for check in built_in})
    available = [*built_in, *studio.checks]
    try:
        descriptions = [check.described() for check in available]
        profile = load_profile(scene_file, job.profile, descriptions, families_of(available))
        chosen = select(job.only, job.skip, available)
    except SceneProofError as error:
        # A check is unknown when its file did not load, and that is the cause worth telling.
        broken = "".join(f" {failure.id} did not load: {failure.reason}" for failure in studio.failures[:1])
        raise SceneProofError(f"{error}{broken}") from None
    chosen = [check for check in chosen if check.takes(evidence)]
    if job.checks_an_export:
        # An artist may add or move an object on purpose. An exporter may not.
        chosen = [replace(c, severity=Severity.ERROR) if c.takes(Layout) else c for c in chosen]
    configured = [_with_rules(check, profile, job.only) for check in chosen]
    reason = f"off in the profile '{profile.name}'"
    off = (CheckResult(c.id, CheckStatus.SKIPPED, reason, is_off=True) for c in configured if not c.is_on)
    return Rules(tuple(check for check in configured if check.is_on), (*studio.failures, *off), profile)


def check_reference() -> str:
    """The text of docs/checks.md."""
    checks, families = [check.described() for check in all_checks()], families_of(all_checks())
    return reference_page(checks, {name: load_profile(None, name, checks, families) for name in BUILT_IN})


def _with_rules(check: Check, profile: Profile, named: Sequence[str]) -> Check:
    rules = ((rule, own) for rule, own in profile.rules.items() if check.id in rule.checks)
    variants = tuple(replace(_configured(check, own), rule=rule) for rule, own in rules)
    general, is_ruled = _configured(check, profile), any(variant.is_on for variant in variants)
    is_general = general.is_on or (check.id in named and not is_ruled)
    reads = check.reads | (Detail.OUTLINER if variants else Detail.NONE)
    return replace(
        general, is_on=is_general or is_ruled, is_general=is_general, variants=variants, reads=reads
    )


def _configured(check: Check, profile: Profile) -> Check:
    severity = profile.severities.get(check.id, check.severity if check.is_on else OFF)
    try:
        settings = check.settings_type(**profile.settings.get(check.id, {}))
    except ValueError as error:
        raise SceneProofError(f"the profile's settings for {check.id} are wrong: {error}") from None
    return replace(
        check,
        severity=check.severity if severity == OFF else Severity(severity),
        is_on=severity != OFF,
        is_approvable=check.is_approvable and check.id not in profile.mandatory,
        settings=settings,
        is_severity_stated=profile.severities.get(check.id, OFF) != OFF,
    )
