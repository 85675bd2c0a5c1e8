"""What the Project Rules panel shows. Each edit goes straight into the sceneproof.toml."""

import functools
from dataclasses import field
from pathlib import Path

import bpy

from ...core.errors import SceneProofError
from ...core.io.toml_file import CONFIG_NAME, KeyPath, TomlFile, absolute, find_config
from ...core.lazy_dataclass import dataclass
from ...core.profiles import OFF, Profile
from ...core.profiles.object_rules import ObjectRule
from ...core.profiles.profile_reader import load_profile
from ...core.profiles.profile_writer import add_rule, key_of, write_value
from ...core.settings import CheckDescription, SettingDescription
from .. import choices
from ..store import redraw


@functools.cache
def described() -> dict[str, CheckDescription]:
    return {check.id: check.described() for check in choices.checks()}


@dataclass
class ProfileEditor:
    path: Path | None = None
    """The file that takes the edits, which may not exist yet. None while the scene is not saved."""
    whole: Profile = field(default_factory=Profile)
    extends: str = ""
    unreadable: str = ""
    refusal: str = ""
    """Why the last edit was not made."""
    rule_name: str | None = None
    """None while the settings for all objects are on show."""
    open_check: str = ""
    _read_from: object = None

    def refresh(self) -> None:
        """Reads the files again if another program, or another scene, has changed what they say."""
        scene_file, chosen = choices.saved_path(), choices.profile(bpy.context.scene)
        self.path = scene_file and (find_config(scene_file) or absolute(scene_file).with_name(CONFIG_NAME))

        def stamps() -> object:
            return scene_file, chosen, [_stamp(path) for path in (self.path, *self.whole.files) if path]

        if self._read_from == stamps() and not self.unreadable:
            return
        try:
            checks = list(described().values())
            self.whole = load_profile(scene_file, chosen, checks, choices.families(), knows_all_checks=False)
            content = TomlFile(self.path).content if self.path and self.path.exists() else {}
            self.extends = content.get("extends", "")
            self.unreadable = ""
        except SceneProofError as error:
            self.whole, self.unreadable = Profile(), str(error)
        self._read_from = stamps()

    @property
    def rule(self) -> ObjectRule | None:
        return next((rule for rule in self.whole.rules if rule.name == self.rule_name), None)

    @property
    def profile(self) -> Profile:
        return self.whole.rules[rule] if (rule := self.rule) else self.whole

    @property
    def target(self) -> Path | None:
        """A rule is edited where it stands, which may be in a file further up."""
        return rule.file if (rule := self.rule) else self.path

    def severity(self, check: CheckDescription) -> str:
        return self.profile.severities.get(check.id, check.severity if check.is_on else OFF)

    def value(self, check: CheckDescription, setting: SettingDescription) -> object:
        return self.profile.settings.get(check.id, {}).get(setting.name, setting.default)

    def is_set_here(self, check: CheckDescription) -> bool:
        origin = self.profile.origins.get(check.id)
        return bool(origin and self.target and absolute(origin) == absolute(self.target))

    def write(self, key: KeyPath, value: object, is_general: bool = False) -> None:
        """Into the rule on show, unless `is_general`. None removes the key."""
        rule = None if is_general else self.rule
        write_value(rule.file if rule else self._writable(), rule.name if rule else None, key, value)
        self._reload()

    def write_setting(self, check_id: str, name: str, value: object) -> None:
        (check,) = (check for check in choices.checks() if check.id == check_id)
        try:
            check.settings_type(**self.profile.settings.get(check_id, {}) | {name: value})
        except ValueError as error:
            raise SceneProofError(str(error)) from None
        self.write(key_of(check_id, name), value)

    def add_rule(self, collection: str | None) -> None:
        taken, stem = {rule.name for rule in self.whole.rules}, collection or "Rule"
        numbered = (f"{stem} {number}" for number in range(2, len(taken) + 2))
        name = next(name for name in (stem, *numbered) if name not in taken)
        add_rule(self._writable(), {"name": name} | ({"collections": collection} if collection else {}))
        self.rule_name = name
        self._reload()

    def rename_rule(self, name: str) -> None:
        if not name.strip() or any(rule.name == name for rule in self.whole.rules):
            raise SceneProofError("a rule needs a name of its own")
        self.write(("name",), name)
        self.rule_name = name

    def _writable(self) -> Path:
        if self.unreadable or not self.path:
            raise SceneProofError(self.unreadable or "the rules are kept beside the file. Save it first")
        return self.path

    def _reload(self) -> None:
        self._read_from, self.refusal = None, ""
        self.refresh()
        redraw()


def _stamp(path: Path) -> tuple[Path, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return path, status.st_mtime_ns, status.st_size


editor = ProfileEditor()
