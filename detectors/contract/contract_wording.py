"""What the findings on the contract share."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from ...core.contract.contract_evidence import Contract
from ...core.findings import Difference, Finding, Severity, Vector, as_vector
from ...core.lazy_dataclass import dataclass
from ...core.settings import setting
from ...core.spans import Spans
from ...core.wording import count, listed

RESTORE = "Restore it from the approved revision."
OTHER_FORMAT = "Use glTF or FBX if the game needs that."
CHECK_OPTIONS = "Check the exporter's options, and what the format can carry."


@dataclass(frozen=True)
class ReachSettings:
    tolerance: float = setting(0.001, "How far a vertex may be from its place, as a share of the diagonal")
    export_tolerance: float = setting(0.005, "The same for an export, whose curves and weights are rounded")

    def share(self, contract: Contract) -> float:
        return self.export_tolerance if contract.export else self.tolerance


def named(noun: str, names: Sequence[str]) -> str:
    """ "the clip 'Wave'", or "3 clips: 'A', 'B' and 'C'"."""
    quoted = listed([f"'{name}'" for name in names], 4)
    return f"the {noun} {quoted}" if len(names) == 1 else f"{count(len(names), noun)} ({quoted})"


def sentence(words: str) -> str:
    return f"{words[0].upper()}{words[1:]}."


def renames(noun: str, names: Mapping[str, str]) -> str:
    if len(names) == 1:
        return "".join(f"The {noun} '{old}' is now called '{new}'." for old, new in names.items())
    pairs = listed([f"'{old}' is now '{new}'" for old, new in names.items()], 4)
    return f"{count(len(names), noun)} were renamed: {pairs}."


def rename_advice(contract: Contract) -> tuple[str, str]:
    """The cause and the fix."""
    cause = "the exporter gave it another name" if contract.export else "it was renamed"
    return (
        f"{cause}, and a game finds it by name",
        "Give it the old name again, or change it in the game too.",
    )


def reordered(noun: str, places: Mapping[str, tuple[int, int]], path: Callable[[str], str]) -> Finding | None:
    """A draft, if one of these has another index now. `places` has the old one and the new."""
    if not (shifted := [(was + 1, now + 1, name) for name, (was, now) in places.items() if was != now]):
        return None
    was, now, name = min(shifted)
    return Finding(
        None,
        f"The {noun} '{name}' is now number {now} in the list, instead of {was}.",
        f"the {noun}s are in another order, and a game takes them by number",
        "Put them back in order.",
        severity=Severity.WARNING,
        topic=f"order of {noun}s",
        spans=each_of(places),
        differences=(Difference(path(name), "Number", was, now),),
    )


def each_of(names: Iterable[str]) -> Spans:
    """A waiver then covers these names, and no other that is lost later."""
    return dict.fromkeys(names, (0.0, 1.0))


def origin_of(contract: Contract, name: str) -> Vector:
    return as_vector(contract.old.objects[name].world[:3, 3])
