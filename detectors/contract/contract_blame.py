"""Keeps one edit to one finding, where the contract and other checks both see it."""

from collections.abc import Iterator, Mapping
from dataclasses import replace

from ...core.contract.contract_evidence import Claim, Contract
from ...core.findings import Finding, Illustration, Severity, excused
from ...core.properties.ledger import Ledger, PropertyChange
from ...core.properties.scene_properties import names_of_block

MAX_DIFFERENCES = 8
_EDITED_FIELDS = {
    "placement": ("location", "rotation", "scale", "delta", "parent", "matrix"),
    "skin": ("vertex_groups", "modifiers"),
    "clips": ("pose", "constraints", "animation_data"),
    "bones": ("pose",),
}
_EDITED_BLOCKS = {"clips": ("armatures",), "bones": ("armatures",), "shape_keys": ("shape_keys",)}


class ContractBlame:
    """Holds back each finding that another check may tell, until all have run."""

    def __init__(self, found: list[tuple[Finding, Claim]], raised: Mapping[str, set[str | None]]) -> None:
        """`raised` is kept up to date with the objects of each check's errors and warnings."""
        self._found, self._raised = found, raised
        self._seen: list[Finding] = []

    def take(self, finding: Finding) -> Finding:
        if finding.severity is Severity.INFO:
            return finding
        self._seen.append(finding)
        for own, claim in self._found:
            if own is finding:
                continue
            if claim.explains and claim.explains(finding) and own.object in self._raised.get(own.check, ()):
                return excused(finding, f"It follows from the change to '{own.object}'.")
            if claim.is_cause_of and claim.is_cause_of(finding):
                finding = replace(finding, cause=own.cause, fix=own.fix, differences=own.differences)
            playback = own.illustration and own.illustration.playback
            shown = finding.illustration or Illustration()
            if playback and not shown.playback and claim.is_told_by and claim.is_told_by(finding):
                assert own.illustration
                pictures = own.illustration.pictures | shown.pictures
                finding = replace(finding, illustration=replace(shown, pictures=pictures, playback=playback))
        return finding

    def rest(self) -> Iterator[Finding]:
        earlier = [Finding(name, "", check=check) for check, names in self._raised.items() for name in names]
        mine = {own.check for own, _ in self._found}
        others = [*self._seen, *(f for f in earlier if f.check not in mine), *(own for own, _ in self._found)]
        for own, claim in self._found:
            if claim.is_told_by and not any(claim.is_told_by(other) for other in others if other is not own):
                yield own


def with_edits(finding: Finding, claim: Claim, contract: Contract, ledger: Ledger) -> Finding:
    """The ledger's changes behind a finding count as explained. It lists them, unless it has its own."""
    edits: dict[PropertyChange, None] = {}
    for part in claim.parts if ledger.changes else ():
        today = contract.partners.get(part.object, part.object)
        for change in ledger.reaching(today):
            is_own = today in change.owners and (
                change.kind in _EDITED_BLOCKS.get(part.aspect, ())
                or (
                    change.kind == "objects"
                    and "".join(change.fields[:1]).startswith(_EDITED_FIELDS.get(part.aspect, ()))
                )
            )
            is_clip = part.aspect == "clips" and change.kind == "actions"
            if is_own or (is_clip and names_of_block(change.block)[0] == part.name):
                edits[change] = None
    if not claim.is_told_by:
        ledger.explain(edits)
    listed = tuple(change.difference for change in edits)[:MAX_DIFFERENCES]
    return replace(finding, differences=finding.differences or listed)
