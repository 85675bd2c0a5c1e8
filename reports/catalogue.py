"""The checks, as `sceneproof checks` shows them."""

import json
from collections.abc import Sequence

from ..core.records import to_plain
from ..core.settings import CheckDescription


def listing(checks: Sequence[CheckDescription]) -> str:
    width = max(len(check.id) for check in checks)
    return "\n".join(f"{check.id:<{width}}  {check.severity:<7}  {check.summary}" for check in checks)


def explained(checks: Sequence[CheckDescription]) -> str:
    return "\n\n".join(map(_explained, checks)) or "This family has no checks yet."


def as_json(checks: Sequence[CheckDescription]) -> str:
    return json.dumps({"format": 1, "checks": to_plain(list(checks))}, indent=2) + "\n"


def _explained(check: CheckDescription) -> str:
    lines = [
        f"{check.id} ({check.severity}{', needs a baseline' * check.needs_baseline})",
        "",
        check.explanation,
    ]
    if check.settings:
        lines += ["", "Settings:"]
    for setting in check.settings:
        choices = f" ({', '.join(setting.choices)})" if setting.choices else ""
        lines += [f"  {setting.name} = {json.dumps(setting.default)}", f"      {setting.meaning}{choices}"]
    return "\n".join(lines)
