"""The checks, as `sceneproof checks` and the reference page show them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from ..core.io.records import to_plain
from ..core.profiles import OFF, Profile
from ..core.settings import CheckDescription, SettingDescription

_PREFACE = """# Checks

`python3 tools/dev.py docs` writes this page from the checks' declarations, and `sceneproof checks ID`
prints the same text. [Profiles](profiles.md) change severities and settings."""


def listing(checks: Sequence[CheckDescription]) -> str:
    width = max(len(check.id) for check in checks)
    return "\n".join(f"{check.id:<{width}}  {_default(check):<7}  {check.summary}" for check in checks)


def explained(checks: Sequence[CheckDescription]) -> str:
    return "\n\n".join(map(_explained, checks))


def as_json(checks: Sequence[CheckDescription]) -> str:
    return json.dumps({"format": 1, "checks": to_plain(list(checks))}, indent=2) + "\n"


def reference_page(checks: Sequence[CheckDescription], profiles: Mapping[str, Profile]) -> str:
    lines = [_PREFACE, "", _row("Check", *profiles), _row(*["---"] * (1 + len(profiles)))]
    for check in checks:
        severities = (profile.severities.get(check.id, _default(check)) for profile in profiles.values())
        link = f"[`{check.id}`](#{check.id.replace('.', '')})"
        lines.append(_row(link, *("" if severity == OFF else severity for severity in severities)))
    lines += ["", "An empty cell means that the check is off in that profile."]
    for family, members in groupby(checks, key=lambda check: check.id.partition(".")[0]):
        lines += ["", f"## {family}"]
        for check in members:
            lines += _section(check, profiles)
    return "\n".join(lines) + "\n"


def _section(check: CheckDescription, profiles: Mapping[str, Profile]) -> Iterator[str]:
    yield from ("", f"### {check.id}", "", check.explanation + " Needs a baseline." * check.needs_baseline)
    if check.settings:
        yield from ("", _row("Setting", "Default", "Meaning"), _row("---", "---", "---"))
    for setting in check.settings:
        values = [f"`{json.dumps(setting.default)}`"]
        for name, profile in profiles.items():
            value = profile.settings.get(check.id, {}).get(setting.name, setting.default)
            values += [f"{name} `{json.dumps(value)}`"] * (value != setting.default)
        yield _row(f"`{setting.name}`", ", ".join(values), _meaning(setting))


def _row(*cells: str) -> str:
    return "| " + " | ".join(cell.replace("|", "\\|") for cell in cells) + " |"


def _default(check: CheckDescription) -> str:
    return check.severity if check.is_on else OFF


def _meaning(setting: SettingDescription) -> str:
    return setting.meaning + (f" ({', '.join(setting.choices)})" if setting.choices else "")


def _explained(check: CheckDescription) -> str:
    notes = (
        check.severity + ", off by default" * (not check.is_on) + ", needs a baseline" * check.needs_baseline
    )
    lines = [f"{check.id} ({notes})", "", check.explanation]
    if check.settings:
        lines += ["", "Settings:"]
    for setting in check.settings:
        lines += [f"  {setting.name} = {json.dumps(setting.default)}", f"      {_meaning(setting)}"]
    return "\n".join(lines)
