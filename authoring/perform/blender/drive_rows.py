"""The properties that an artist has given to the performer's signals. They are saved in the .blend file."""

# mypy: disable-error-code="valid-type"

import contextlib
import secrets
from collections.abc import Callable

import bpy
from bpy import props
from bpy.types import Scene

from ....capture.rna import Dynamic, dynamic
from ....core.errors import SceneProofError
from ...tuning.blender.tunables import Tunable, resolve_in
from ..take import Drive, Signal
from .drive_targets import FollowedTarget, is_deleted

_FORMAT = 1
SIGNALS = (
    (Signal.LEAN.value, "Lean", "Which way the body leans. Upright is the middle of the range", 0),
    (Signal.FLAP.value, "Flap", "How high the hands are in each flap. Rest is the middle of the range", 1),
    (Signal.THRUST.value, "Thrust", "How hard the arms flap", 2),
    (Signal.LOUDNESS.value, "Loudness", "How loud the voice is", 3),
)
ENDS = {
    Signal.LEAN: ("Left", "Right"),
    Signal.FLAP: ("Hands Down", "Hands Up"),
    Signal.THRUST: ("Still", "Hard"),
    Signal.LOUDNESS: ("Silent", "Loud"),
}

_followed: dict[tuple[str, int], FollowedTarget] = {}


def _suit_smoothing(row: Dynamic, context: object) -> None:
    row.smoothing = Signal(row.signal).smoothing


class DriveRow(bpy.types.PropertyGroup):
    format: props.IntProperty(default=_FORMAT)
    id: props.StringProperty()
    block: props.PointerProperty(type=bpy.types.ID)
    path: props.StringProperty()
    signal: props.EnumProperty(name="Signal", items=dynamic(SIGNALS), options=set(), update=_suit_smoothing)
    low: props.FloatProperty(description="The value at the signal's low end", precision=3, options=set())
    high: props.FloatProperty(description="The value at the signal's high end", precision=3, options=set())
    smoothing: props.FloatProperty(
        name="Smoothing",
        description="How many seconds it takes to follow the signal. More gives fewer keys",
        min=0,
        max=5,
        options=set(),
    )
    is_used: props.BoolProperty(
        name="Perform", description="Drive it in the next take", default=True, options=set()
    )


def attach() -> Callable[[], None]:
    """Returns how to undo it. A worker needs this too, because it runs without the add-on."""
    if hasattr(Scene, "sceneproof_drives"):
        return lambda: None
    bpy.utils.register_class(DriveRow)
    dynamic(Scene).sceneproof_drives = dynamic(props).CollectionProperty(
        type=DriveRow, name="Drives", description="The properties that a performer drives"
    )

    def detach() -> None:
        del dynamic(Scene).sceneproof_drives
        bpy.utils.unregister_class(DriveRow)

    return detach


def rows_of(scene: Scene) -> Dynamic:
    return dynamic(scene).sceneproof_drives


def set_drive(scene: Scene, tunable: Tunable, signal: Signal, low: float, high: float) -> int:
    """Returns its row. A property that has one already gets the new signal and range."""
    rows = rows_of(scene)
    found = [n for n, row in enumerate(rows) if (row.block, row.path) == (tunable.block, tunable.inner_path)]
    row = rows[found[0]] if found else rows.add()
    row.format, row.id, row.block, row.path = _FORMAT, secrets.token_hex(8), tunable.block, tunable.inner_path
    row.name, row.signal, row.smoothing = tunable.label, signal.value, signal.smoothing
    row.low, row.high, row.is_used = low, high, True
    follow_renames()
    return found[0] if found else len(rows) - 1


def target_of(row: DriveRow) -> Tunable:
    if row.format > _FORMAT:
        raise SceneProofError(f"'{row.name}' was added by a newer SceneProof; update this one")
    if not is_deleted(row.block):
        with contextlib.suppress(SceneProofError):
            return resolve_in(row.block, row.path)
    raise SceneProofError(f"'{row.name}' is gone; remove it from Perform's list")


def drives_of(scene: Scene) -> list[Drive]:
    return [
        Drive(Signal(row.signal), target_of(row).full_path, row.low, row.high, row.smoothing)
        for row in rows_of(scene)
        if row.is_used
    ]


def senses_used(scene: Scene, is_flown: bool) -> tuple[bool, bool]:
    """Whether anything follows the body, and the voice."""
    signals = {row.signal for row in rows_of(scene) if row.is_used}
    return is_flown or bool(signals - {Signal.LOUDNESS}), is_flown or Signal.LOUDNESS in signals


def follow_renames(*_: object) -> None:
    """Blender repairs the paths of F-curves when a bone or a shape key is renamed, but not ours."""
    rows = (row for scene in bpy.data.scenes if not scene.library for row in rows_of(scene) if row.block)
    for row in rows:
        with contextlib.suppress(SceneProofError):
            if (key := (row.id, row.block.session_uid)) not in _followed:
                _followed[key] = FollowedTarget(target_of(row))
            if (found := _followed[key].find()) and (found.inner_path, found.label) != (row.path, row.name):
                row.path, row.name = found.inner_path, found.label
