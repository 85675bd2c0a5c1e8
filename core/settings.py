"""Settings are frozen dataclasses whose fields explain themselves."""

import dataclasses
from typing import Any, TypeVar

from .findings import Severity
from .io.digest import hashed_as
from .lazy_dataclass import dataclass

T = TypeVar("T")


@hashed_as("NoSettings")
@dataclass(frozen=True)
class NoSettings:
    pass


@dataclass(frozen=True)
class SettingDescription:
    name: str
    default: Any
    meaning: str
    choices: tuple[str, ...]

    @property
    def is_about_scene(self) -> bool:
        """A budget for the whole scene, which no rule for some of its objects can hold."""
        return self.name.startswith("per_scene")


@dataclass(frozen=True)
class CheckDescription:
    id: str
    severity: Severity
    is_on: bool
    """In the default profile."""
    needs_baseline: bool
    explanation: str
    settings: tuple[SettingDescription, ...]
    per_object: bool
    """Whether a profile's rules can set it for some of the objects."""

    @property
    def summary(self) -> str:
        return self.explanation.splitlines()[0]


def setting(default: T, meaning: str, choices: tuple[str, ...] = ()) -> T:
    return dataclasses.field(default=default, metadata={"meaning": meaning, "choices": choices})


def describe(settings: type) -> tuple[SettingDescription, ...]:
    return tuple(
        SettingDescription(field.name, field.default, field.metadata["meaning"], field.metadata["choices"])
        for field in dataclasses.fields(settings)
    )
