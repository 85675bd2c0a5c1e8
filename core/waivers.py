"""Findings that a team has decided to live with, and why."""

import glob
import json
import tomllib
from dataclasses import dataclass
from fnmatch import fnmatchcase
from pathlib import Path

from .errors import SceneProofError
from .files import write_atomically
from .findings import Finding
from .toml_file import CONFIG_NAME, TomlFile, absolute, find_config

FORMAT = 1


@dataclass(frozen=True)
class Waiver:
    """All but `reason` are patterns, in which * stands for any text."""

    check: str
    reason: str
    object: str = "*"
    topic: str = "*"
    file: str = "*"
    """Relative to the folder of the file that holds the waiver."""

    def covers(self, finding: Finding) -> bool:
        return (
            (_fits(finding.check, self.check) or finding.check.startswith(f"{self.check}."))
            and _fits(finding.object or "", self.object)
            and _fits(finding.topic, self.topic)
        )

    def applies_to(self, scene_file: Path, config: Path) -> bool:
        pattern = self.file.replace("\\", "/").removeprefix("./")
        return _fits(_relative(scene_file, config).casefold(), pattern.casefold())


def add_waiver(scene_file: Path, finding: Finding, reason: str) -> Path:
    """Append to the sceneproof.toml above the file, or start one beside it. Returns that path."""
    if not reason.strip():
        raise SceneProofError("a waiver needs a reason")
    path = find_config(scene_file) or absolute(scene_file).with_name(CONFIG_NAME)
    text, encoding = f"format = {FORMAT}\n", "utf-8"
    if path.exists():
        config = TomlFile(path)
        text, encoding = config.stored_text, config.encoding
    patterns = {"object": finding.object, "topic": finding.topic, "file": _relative(scene_file, path)}
    values = {"check": finding.check} | {key: glob.escape(name) for key, name in patterns.items() if name}
    lines = [f"{key} = {_quoted(value)}" for key, value in (values | {"reason": reason.strip()}).items()]
    line_end = "\r\n" if "\r\n" in text else "\n"
    text += line_end.join([*[""] * (1 if text.endswith("\n") else 2), "[[waivers]]", *lines, ""])
    try:
        tomllib.loads(text.removeprefix("\ufeff"))
        write_atomically(path.resolve(), text.encode(encoding, errors="replace"))
    except tomllib.TOMLDecodeError:
        raise SceneProofError(f"{path} lists its waivers inline; write them as [[waivers]] tables") from None
    except OSError as error:
        raise SceneProofError(f"{path} cannot be written: {error.strerror}") from error
    return path


def _fits(name: str, pattern: str) -> bool:
    return name == pattern or fnmatchcase(name, pattern)


def _relative(scene_file: Path, config: Path) -> str:
    file, folder = absolute(scene_file), absolute(config).parent
    return file.relative_to(folder).as_posix() if file.is_relative_to(folder) else file.name


def _quoted(text: str) -> str:
    """A JSON string is a TOML string, but for the one control character that JSON lets through."""
    return json.dumps(text, ensure_ascii=False).replace("\x7f", "\\u007f")
