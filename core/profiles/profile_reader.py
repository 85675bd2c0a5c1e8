"""Reads a built-in profile and the sceneproof.toml that extends it. docs/profiles.md has the format."""

import copy
import dataclasses
import math
import os
from collections.abc import Collection, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import SceneProofError
from ..findings import Severity
from ..io.suffixes import EXPORT_SUFFIXES
from ..io.toml_file import CONFIG_NAME, FORMAT, KeyPath, TomlFile, absolute, find_config
from ..settings import CheckDescription, SettingDescription, describe
from ..spans import Spans
from ..wording import did_you_mean, listed
from . import BUILT_IN, OFF, Profile
from .learning_settings import LearningSettings
from .object_rules import ObjectRule
from .waivers import Waiver

MANDATORY = "mandatory"
SELECTORS = ("objects", "collections", "except")
"""The keys by which a rule chooses its objects."""
_Entry = tuple[tuple[str, ...], object]
_SEVERITIES = (*Severity, OFF)
_KINDS: dict[type, str] = {
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    str: "text in quotes",
    tuple: "a list of texts in quotes",
    dict: "a table",
    list: "a list of [[{}]] tables",
}


def load_profile(
    scene_file: Path | None,
    chosen: str | None,
    checks: Sequence[CheckDescription],
    families: Collection[str],
    knows_all_checks: bool = True,
) -> Profile:
    """`chosen`, a built-in name or a path, takes the place of what the sceneproof.toml extends.

    Only a worker loads a studio's checks. Any other reader does not know them all, and passes over the rest.
    """
    found = find_config(scene_file) if scene_file else None
    files = _lineage(_locate(chosen, Path())) if chosen else _lineage(found or _built_in("default"))
    if chosen and found and not any(found.samefile(file.path) for file in files):
        files += [file for file in _lineage(found) if not _is_built_in(file.path)]
    profile = Profile([file.path.stem for file in files if _is_built_in(file.path)][-1])
    profile.files = [file.path for file in files]
    reader = partial(_Reader, checks, families, knows_all_checks)
    rules: dict[str, tuple[TomlFile, int]] = {}
    for file in files:
        (own := reader(file, profile)).read(scene_file)
        rules |= {name: (file, index) for index, name in enumerate(own.rule_names())}
    # A rule starts from the whole profile, whichever file it stands in.
    general = dataclasses.replace(profile, waivers=[], rules={}, origins={})
    for file, index in rules.values():
        variant = copy.deepcopy(general)
        rule = reader(file, variant, ("rules", index)).read_rule(file.content["rules"][index])
        profile.rules[rule] = variant
    return profile


def _built_in(name: str) -> Path:
    return Path(__file__).with_name(f"{name}.toml")


def _is_built_in(path: Path) -> bool:
    return path.parent == Path(__file__).parent


def _locate(name: str, folder: Path) -> Path:
    if name.strip().lower() in BUILT_IN:
        return _built_in(name.strip().lower())
    path = folder / name.replace("\\", "/")
    # Unlike Path's, it does not raise for a name that is too long.
    if not os.path.isfile(path):  # noqa: PTH113
        hint = did_you_mean(name.lower(), BUILT_IN) or f" The built-in ones are {listed(BUILT_IN, 9)}."
        raise SceneProofError(f"there is no profile '{name}'.{hint}")
    return path


def _lineage(path: Path) -> list[TomlFile]:
    """The file and all that it extends, the base first.

    A sceneproof.toml that names no base extends the next one above it, so it changes only what it says.
    """
    files = [TomlFile(path)]
    while (file := files[0]).path != _built_in("default"):
        is_nested = file.path.name == CONFIG_NAME and "extends" not in file.content
        above = find_config(absolute(file.path).parent) if is_nested else None
        if above and not any(above.samefile(other.path) for other in files):
            files.insert(0, TomlFile(above))
            continue
        try:
            base = _locate(str(file.content.get("extends", "default")), file.path.parent)
        except SceneProofError as error:
            raise file.error(("extends",), str(error)) from None
        if any(base.samefile(other.path) for other in files):
            raise file.error(("extends",), "the profiles extend one another in a circle")
        files.insert(0, TomlFile(base))
    return files


class _Reader:
    def __init__(
        self,
        checks: Sequence[CheckDescription],
        families: Collection[str],
        knows_all_checks: bool,
        file: TomlFile,
        profile: Profile,
        within: KeyPath = (),
    ) -> None:
        """`within` is the key of the rule that it reads."""
        self._file, self._families, self._profile, self._within = file, families, profile, within
        self._checks, self._knows_all_checks = {check.id: check for check in checks}, knows_all_checks

    def read(self, scene_file: Path | None) -> None:
        content = self._file.content
        self._typed(("format",), content.get("format", FORMAT), int)
        self._refuse_unknown(
            (), content, ("format", "extends", "checks", "rules", "waivers", "export", "learning")
        )
        self._read_checks(self._entries(content))
        for index, table in enumerate(self._typed(("waivers",), content.get("waivers", []), list)):
            waiver = self._waiver(("waivers", index), table)
            if scene_file and waiver.applies_to(scene_file, self._file.path):
                self._profile.waivers.append(waiver)
        exports = self._typed(("export",), content.get("export", {}), dict)
        self._refuse_unknown(("export",), exports, list(EXPORT_SUFFIXES))
        for name, options in exports.items():
            self._profile.export_options.setdefault(name, {}).update(
                self._typed(("export", name), options, dict)
            )
        self._read_learning(self._typed(("learning",), content.get("learning", {}), dict))

    def rule_names(self) -> list[str]:
        names: list[str] = []
        for index, table in enumerate(self._typed(("rules",), self._file.content.get("rules", []), list)):
            key = ("rules", index)
            self._refuse_unknown(
                key, self._typed(key, table, dict), ("name", *SELECTORS, MANDATORY, "checks")
            )
            if not (name := self._typed((*key, "name"), table.get("name", ""), str)).strip():
                raise self._error(key, "this rule has no name")
            if name in names:
                raise self._error((*key, "name"), f"there already is a rule '{name}'")
            names.append(name)
        return names

    def read_rule(self, table: dict[str, Any]) -> ObjectRule:
        entries, named = self._entries(table), set()
        for key, _ in entries:
            check = self._checks.get(".".join(key[1:3]))
            meant = [check] if check else self._members(key[1])
            if meant and not any(each.per_object for each in meant):
                problem = f"'{check.id if check else key[1]}' cannot differ by object"
                raise self._error(key[:3], f"{problem}. Set it under [checks], or waive it")
            if check and any(each.name == key[-1] and each.is_about_scene for each in check.settings):
                raise self._error(key, f"'{key[-1]}' is about the whole scene. Set it under [checks]")
            named |= {each.id for each in meant if each.per_object and (check or self._is_on(each))}
        is_mandatory = self._typed((MANDATORY,), table.get(MANDATORY, False), bool)
        implied = [(("checks", *name.split("."), MANDATORY), True) for name in named if is_mandatory]
        own = {key for key, _ in entries}
        self._read_checks([*(entry for entry in implied if entry[0] not in own), *entries])
        objects, collections, excepted = (self._patterns(name, table) for name in SELECTORS)
        return ObjectRule(
            table["name"], self._file.path, objects, collections, excepted, is_mandatory, frozenset(named)
        )

    def _patterns(self, name: str, table: dict[str, Any]) -> tuple[str, ...]:
        value = table.get(name)
        patterns: tuple[str, ...] = (
            () if value is None else self._typed((name,), [value] if isinstance(value, str) else value, tuple)
        )
        if value is not None and name != "except" and not (patterns and all(patterns)):
            raise self._error((name,), f"'{name}' is empty. Leave it out to select any")
        return patterns

    def _entries(self, table: dict[str, Any]) -> list[_Entry]:
        return list(self._leaves(("checks",), self._typed(("checks",), table.get("checks", {}), dict)))

    def _read_checks(self, entries: list[_Entry]) -> None:
        # A family's first, so that a check's own wins wherever it is written.
        entries = sorted(entries, key=lambda entry: ".".join(entry[0][1:3]) in self._checks)
        for key, value in entries:
            is_limit = key[3:] not in ((), ("severity",)) and not (self._is_mandate(key) and value is False)
            if check := self._checks.get(".".join(key[1:3])):
                self._profile.origins[check.id] = self._file.path
                if is_limit:
                    self._switch_on(check)
        for key, value in sorted(entries, key=lambda entry: not self._is_mandate(entry[0])):
            if self._is_mandate(key):
                self._read_mandate(key, self._typed(key, value, bool))
            else:
                self._read_check_entry(key, value)

    def _is_mandate(self, key: tuple[str, ...]) -> bool:
        """A studio's check or setting may have that name, and keeps it."""
        if check := self._checks.get(".".join(key[1:3])):
            return key[3:] == (MANDATORY,) and all(setting.name != MANDATORY for setting in check.settings)
        return key[1] in self._families and key[2:] == (MANDATORY,)

    def _read_mandate(self, key: tuple[str, ...], is_mandatory: bool) -> None:
        """What must hold is an error. A severity in the same file is read later, and wins."""
        name = ".".join(key[1:-1])
        meant = [self._checks[name]] if name in self._checks else self._members(name)
        if not (checks := [check for check in meant if not check.needs_baseline]):
            raise self._error(
                key, f"'{name}' finds changes from what was approved, and so cannot be mandatory"
            )
        for check in checks:
            (self._profile.mandatory.add if is_mandatory else self._profile.mandatory.discard)(check.id)
            if is_mandatory and self._is_on(check):
                self._profile.severities[check.id] = Severity.ERROR

    def _members(self, family: str) -> list[CheckDescription]:
        return [check for check in self._checks.values() if check.id.startswith(f"{family}.")]

    def _error(self, key: KeyPath, problem: str) -> SceneProofError:
        return self._file.error((*self._within, *key), problem)

    def _read_learning(self, table: dict[str, object]) -> None:
        settings = {setting.name: setting for setting in describe(LearningSettings)}
        self._refuse_unknown(("learning",), table, list(settings))
        for name, value in table.items():
            self._profile.learning[name] = self._setting(("learning", name), value, settings[name])
            try:
                LearningSettings(**self._profile.learning)
            except ValueError as error:
                raise self._error(("learning", name), str(error)) from None

    def _leaves(self, key: tuple[str, ...], value: object) -> Iterator[_Entry]:
        if isinstance(value, dict) and (value or len(key) == 1):
            for name, inner in value.items():
                yield from self._leaves((*key, *name.split(".")), inner)
        else:
            yield key, value

    def _read_check_entry(self, key: tuple[str, ...], value: object) -> None:
        family, check_id = key[1], ".".join(key[1:3])
        if family in self._families and key[2:] in ((), ("severity",)):
            if value != {}:
                self._set_family_severity(family, self._severity(key, value))
            return
        check = self._checks.get(check_id)
        if check is None and not self._knows_all_checks:
            return
        if check is None:
            valid = [*self._checks, *self._families, f"{family}.severity", f"{family}.{MANDATORY}"]
            raise self._error(key[:3], f"there is no check '{check_id}'.{did_you_mean(check_id, valid)}")
        name, settings = ".".join(key[3:]), {setting.name: setting for setting in check.settings}
        if name in settings:
            self._profile.settings.setdefault(check_id, {})[name] = self._setting(key, value, settings[name])
        elif name not in ("", "severity"):
            self._refuse_unknown(key[:3], [name], ["severity", *settings, MANDATORY])
        elif value != {}:
            self._profile.severities[check_id] = self._severity(key, value)

    def _is_on(self, check: CheckDescription) -> bool:
        return self._profile.severities.get(check.id, check.severity if check.is_on else OFF) != OFF

    def _switch_on(self, check: CheckDescription) -> None:
        """Whoever sets a limit wants it checked. An "off" in the same file is read later, and wins."""
        if self._is_on(check):
            return
        of_family = self._profile.family_severities.get(check.id.partition(".")[0], OFF)
        if of_family == OFF and check.id in self._profile.mandatory:
            self._profile.severities[check.id] = Severity.ERROR
        elif of_family == OFF and check.is_on:
            del self._profile.severities[check.id]
        else:
            self._profile.severities[check.id] = check.severity if of_family == OFF else of_family

    def _set_family_severity(self, family: str, severity: str) -> None:
        """It does not switch on the checks of the family that are off."""
        self._profile.family_severities[family] = severity
        for check in filter(self._is_on, self._members(family)):
            self._profile.severities[check.id] = severity

    def _severity(self, key: KeyPath, value: object) -> str:
        return self._choice(key, self._typed(key, value, str).strip().lower(), _SEVERITIES)

    def _setting(self, key: KeyPath, raw: object, setting: SettingDescription) -> object:
        value = self._typed(key, raw, type(setting.default))
        if isinstance(value, int | float) and not (
            math.isfinite(value) and (value >= 0 or setting.default < 0)
        ):
            raise self._error(key, f"'{key[-1]}' cannot be {value}")
        return self._choice(key, value, setting.choices) if setting.choices else value

    def _waiver(self, key: KeyPath, table: Any) -> Waiver:
        names = [field.name for field in dataclasses.fields(Waiver)]
        self._refuse_unknown(key, self._typed(key, table, dict), names)
        kinds = {"export_loss": bool, "within": dict}
        values = {
            name: self._typed((*key, name), value, kinds.get(name, str)) for name, value in table.items()
        }
        if "within" in values:
            values["within"] = self._spans((*key, "within"), values["within"])
        for name in ("check", "reason"):
            if not values.get(name, "").strip():
                raise self._error(key, f"this waiver has no {name}")
        valid = [*self._checks, *self._families]
        if self._knows_all_checks and values["check"] not in valid and "*" not in values["check"]:
            hint = did_you_mean(values["check"], valid)
            raise self._error((*key, "check"), f"there is no check '{values['check']}'.{hint}")
        return Waiver(**values)

    def _spans(self, key: KeyPath, table: dict[str, list[float]]) -> Spans:
        for name, span in table.items():
            is_pair = isinstance(span, list) and [type(end) in (int, float) for end in span] == [True, True]
            if not is_pair or span[0] > span[1]:
                raise self._error((*key, name), f"'{name}' should be [lowest, highest], not {span!r}")
        return {name: (low, high) for name, (low, high) in table.items()}

    def _typed(self, key: KeyPath, value: object, kind: type) -> Any:
        if kind is float and type(value) is int:
            return float(value)
        if kind is tuple and isinstance(value, list) and all(isinstance(item, str) for item in value):
            return tuple(value)
        if type(value) is not kind:
            raise self._error(
                key, f"'{key[-1]}' should be {_KINDS.get(kind, kind.__name__).format(key[-1])}, not {value!r}"
            )
        return value

    def _choice(self, key: KeyPath, value: str, choices: Sequence[str]) -> str:
        if value not in choices:
            hint = did_you_mean(value, choices)
            raise self._error(key, f"'{value}' is not one of {', '.join(choices)}.{hint}")
        return value

    def _refuse_unknown(self, key: KeyPath, names: Collection[str], valid: Sequence[str]) -> None:
        for name in names:
            if name not in valid:
                hint = did_you_mean(name.lower(), valid) or f" Valid keys are {listed(valid, 12)}."
                raise self._error((*key, *name.split(".")), f"unknown key '{name}'.{hint}")
