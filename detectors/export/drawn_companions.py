"""Hidden colliders and levels of detail that ship to an engine which takes them for ordinary meshes."""

from collections.abc import Iterator

from ...core.exchange.animation_setup import plain_name
from ...core.exchange.round_trip import RoundTrip
from ...core.findings import Finding, Severity, as_vector
from ...core.scene.engine_names import TARGETS, Purpose, companion_of
from ..data.bindings import EngineTarget
from ..registry import NotApplicable, check


@check("export.drawn", severity=Severity.ERROR)
def find_drawn_companions(trip: RoundTrip, settings: EngineTarget) -> Iterator[Finding]:
    """A hidden collider is in the export, and the target engine would draw it.

    Unreal knows UCX_, UBX_, USP_ and UCP_. Godot knows -colonly and -convcolonly, and draws a -col. Unity
    and glTF viewers know none. A hidden level of detail that would be drawn over its model is a warning.
    """
    if (target := settings.target) not in TARGETS:
        raise NotApplicable("no target is set")
    arrived = {plain_name(name): obj for name, obj in trip.other.objects.items() if obj.triangle_count}
    hidden = (*trip.reference.scene.unseen, *trip.reference.setup.hidden_levels)
    for name in hidden if trip.is_export else ():
        companion, obj = companion_of(name), arrived.get(plain_name(name))
        if not (companion and obj and companion.is_drawn_by(target)):
            continue
        engine = TARGETS[companion.engine]
        yield Finding(
            name if trip.options is not None else obj.name,
            f"This {companion.purpose} is hidden in Blender, but {TARGETS[target]} would draw it.",
            f"{engine} keeps the mesh of a -{companion.mark}"
            if companion.engine == target
            else f"it is named for {engine}, and the export does not carry that it is hidden",
            companion.advice_for(target),
            location=as_vector(obj.world_box.mean(axis=0)),
            severity=Severity.WARNING if companion.purpose is Purpose.LEVEL else Severity.ERROR,
        )
