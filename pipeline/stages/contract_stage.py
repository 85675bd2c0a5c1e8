"""Records and compares what a game reads by name."""

from collections.abc import Generator, Iterator, Mapping
from dataclasses import replace

import numpy as np

from ...capture.contract.read_contract import ContractReader, find_instanced
from ...capture.motion.posing import frame_rate
from ...core.baseline.layout import Comparison
from ...core.baseline.manifest import Records
from ...core.contract.contract_approval import approved_objects
from ...core.contract.contract_arrays import ContractArrays, encode_arrays
from ...core.contract.contract_evidence import ClipRequest, Contract, ContractPart, Crossing, within_scope
from ...core.contract.contract_records import CONTRACT, RecordedContract, record_of
from ...core.contract.counterparts import pair_objects
from ...core.contract.shipped_objects import ObjectRole, ShippedObject
from ...core.exchange.round_trip import RoundTrip
from ...core.findings import Finding
from ...detectors.contract.contract_blame import ContractBlame, with_edits
from ...detectors.registry import all_checks
from ..checking.check_runner import CheckRunner
from ..checking.file_reference import FileReference
from ..checking.recorder import Recording, Store, recorder
from ..checking.reference import BaselineReference, PairedReference
from ..checking.stage import State, stage
from ..process.job import Event, Progress
from ..process.opened_file import OpenScene

MAX_PLAYBACKS = 4
"""For one file. Each takes a second or two."""


@stage(Contract, needs=State.ALL)
def compare_contracts(side: OpenScene, reference: PairedReference, runner: CheckRunner) -> Iterator[Event]:
    records = yield from reference.records(CONTRACT)
    if records is None:
        reason = "approved before clips, bones and other names were recorded: approve again"
        runner.skip(runner.checks(Contract), reason)
        return
    if reference.is_same_file:
        return
    yield Progress("Comparing clips, bones and names")
    trip = reference.trip if isinstance(reference, FileReference) else None
    if trip:
        names = trip.twins
    else:
        names = (
            reference.whole if isinstance(reference, BaselineReference) else reference.layouts[0]
        ).new_names
    contract = _paired(side, RecordedContract(records, reference.load), names, trip)
    contract.playbacks_left = MAX_PLAYBACKS * runner.illustrates
    found = []
    for finding in runner.findings(contract):
        claim = contract.claims[finding.object, finding.topic]
        pictures = claim.illustrate and claim.illustrate()
        finding = with_edits(finding, claim, contract, reference.ledger)
        found.append((replace(finding, illustration=pictures or finding.illustration), claim))
    if trip:
        trip.kept_keys.update((name, key) for name, keys in contract.key_names.items() for key in keys)
    if found:
        runner.exit.merge(Comparison, ContractBlame(found, runner.exit.raised))
    yield from (finding for finding, claim in found if not claim.is_told_by)


def _paired(
    side: OpenScene, old: RecordedContract, rendered: Mapping[str, str], trip: RoundTrip | None
) -> Contract:
    unseen = [
        name for name, obj in old.objects.items() if obj.role in (ObjectRole.EMPTY, ObjectRole.COMPANION)
    ]
    shown = side.file.blender_scene
    instanced = find_instanced(shown, old.objects, rendered)
    rendered = {name: name if name in instanced else now for name, now in rendered.items()}
    new, rate = ContractReader(shown, side.scene, unseen, instanced), frame_rate(shown)
    conversion, export, units = np.eye(4), None, side.scene.units
    if trip:
        conversion, units = trip.other.conversion, trip.reference.scene.units
    if trip and (trip.is_export or trip.other.format != trip.reference.format):
        scale, rate = rate / trip.reference.setup.frames_a_second, trip.reference.setup.frames_a_second
        setup = trip.reference.setup
        export = Crossing(
            trip.other.format, trip.options is not None, scale, setup.disabled, setup.resting_rigs
        )
    partners, scope = (
        pair_objects(old.objects, new.objects, rendered, conversion, bool(export)),
        side.scene.scope,
    )
    if scope is not None:
        scope |= {name for name, now in partners.items() if now in scope}
    judged = within_scope(old.objects, scope)
    holders = {name: each.holder for name, each in instanced.items()}
    return Contract(old, new, partners, judged, units, rate, conversion, export, bool(trip), holders)


@recorder(CONTRACT, Contract)
def record_contract(side: OpenScene, recording: Recording) -> Generator[Progress, None, Records | None]:
    store, scope, before = recording.store, side.scene.scope, recording.before.get(CONTRACT)
    if before is None and scope is not None and (recording.accepted or recording.new_names):
        # With only some objects recorded, the rest would pass unchecked.
        return None
    yield Progress("Recording clips, bones and names")
    if scope is None:
        reader = ContractReader(side.file.blender_scene, side.scene)
        objects = reader.objects
    else:
        old = RecordedContract(before or {}, lambda address, read: read(store.content(address)))
        contract = _paired(
            replace(side, scene=replace(side.scene, scope=None)), old, recording.new_names, None
        )
        accepted, refused = _parts(contract, recording) if recording.accepted else (None, set())
        assert isinstance(contract.new, ContractReader)
        reader, objects = contract.new, approved_objects(contract, scope, accepted, refused)
    objects = {name: _without_private(obj) for name, obj in objects.items()}
    known = {
        digest: address for record in (before or {}).values() for digest, address in record.files.items()
    }
    addresses = _stored(reader, objects, known, store)
    return {name: record_of(obj, addresses) for name, obj in objects.items()}


def _parts(contract: Contract, recording: Recording) -> tuple[set[ContractPart], set[ContractPart]]:
    """Those that the accepted findings are about or tell, and those of every other change."""
    accepted, refused = set[ContractPart](), set[ContractPart]()
    configured = {check.id: check for check in recording.runner.checks(Contract)}
    # Also those that are switched off: today's facts would take in what they never showed.
    for check in (configured.get(check.id, check) for check in all_checks() if check.takes(Contract)):
        for finding in check.run(contract):
            claim = contract.claims[finding.object, finding.topic]
            is_same = any(_is_same(finding, change) for change in recording.accepted)
            is_told = claim.is_told_by and any(map(claim.is_told_by, recording.accepted))
            (accepted if is_same or is_told else refused).update(claim.parts)
    return accepted, refused


def _is_same(first: Finding, second: Finding) -> bool:
    overlap = {first.object, *first.related} & {second.object, *second.related}
    return (first.check, first.topic) == (second.check, second.topic) and bool(overlap)


def _without_private(obj: ShippedObject) -> ShippedObject:
    return replace(obj, properties={key: item for key, item in obj.properties.items() if not item.is_private})


def _stored(
    reader: ContractReader, objects: Mapping[str, ShippedObject], known: Mapping[str, str], store: Store
) -> dict[str, str]:
    """The address for each digest. What the baseline holds already is neither read nor played."""
    wanted = {digest for obj in objects.values() for digest in obj.digests()}
    todays = {digest for obj in reader.objects.values() for digest in obj.digests()}
    addresses = {d: known[d] for d in wanted & known.keys() if d not in todays or store.holds(known[d])}
    requests = {
        clip.digest: ClipRequest(clip_name, name, reader.clips[clip_name].frames)
        for name, obj in reader.objects.items()
        for clip_name, clip in obj.clips.items()
        if clip.digest in wanted and clip.digest not in addresses
    }
    for request, motion in reader.play(requests.values()):
        addresses[reader.objects[request.object].clips[request.clip].digest] = store.store(
            encode_arrays(motion)
        )
    for digest in sorted(wanted - addresses.keys()):
        addresses[digest] = store.store(encode_arrays(reader.read(digest, ContractArrays)))
    return addresses
