"""Profiles say which checks run, how severe they are, and what is waived."""

from dataclasses import field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..lazy_dataclass import dataclass

if TYPE_CHECKING:
    from .object_rules import ObjectRule
    from .waivers import Waiver

BUILT_IN = ("default", "gltf", "unity", "unreal", "godot", "print", "render")
OFF = "off"


@dataclass
class Profile:
    name: str = "default"
    """Of the built-in profile that it starts from."""
    severities: dict[str, str] = field(default_factory=dict)
    """By check id; a severity, or OFF."""
    family_severities: dict[str, str] = field(default_factory=dict)
    """For the checks that a later file switches on."""
    settings: dict[str, dict[str, Any]] = field(default_factory=dict)
    mandatory: set[str] = field(default_factory=set)
    """The checks whose findings approval does not excuse."""
    rules: "dict[ObjectRule, Profile]" = field(default_factory=dict)
    """With what each makes of this profile for its objects."""
    waivers: "list[Waiver]" = field(default_factory=list)
    export_options: dict[str, dict[str, Any]] = field(default_factory=dict)
    """By format."""
    learning: dict[str, Any] = field(default_factory=dict)
    """Values for LearningSettings."""
    files: list[Path] = field(default_factory=list)
    """All that it was read from, the base first."""
    origins: dict[str, Path] = field(default_factory=dict)
    """For a check, the last of those that names it."""
