"""`--lock NAME` and `--lock NAME=VALUE`."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from ...core.errors import SceneProofError
from ...core.wording import did_you_mean
from .parameter_space import Parameter


def locked(parameters: Sequence[Parameter], locks: Iterable[str]) -> tuple[Parameter, ...]:
    by_name = {parameter.name: parameter for parameter in parameters}
    for lock in locks:
        name, _, text = (lock, "", "") if lock in by_name or "=" not in lock else lock.rpartition("=")
        if not (parameter := by_name.get(name := name.strip())):
            raise SceneProofError(f"there is no parameter '{name}' to lock.{did_you_mean(name, by_name)}")
        try:
            value = float(text) if text else parameter.value
        except ValueError:
            raise SceneProofError(f"'{name}' cannot be locked at '{text}', which is not a number") from None
        if text and not parameter.min <= value <= parameter.max:
            raise SceneProofError(f"'{name}' runs from {parameter.min:g} to {parameter.max:g}, not to {text}")
        by_name[name] = replace(parameter, is_locked=True, value=value)
    return tuple(by_name.values())
