"""A digest of all that the shadow checks rest on. A change of colour is no part of it."""

from collections.abc import Sequence
from dataclasses import astuple, replace

from ..digest import digest
from ..evidence import Mesh, Subject
from .evidence import LitScene
from .lamps import ShadowSetup
from .planning import Take


def fingerprint_of(frames: Sequence[LitScene], takes: Sequence[Take], rules: object) -> str:
    """Empty where that cannot be known, or where judging anew costs no more than this."""
    if not takes and not frames[0].setup.is_eevee and not frames[0].setup.shadowless:
        return ""
    meshes: dict[Mesh, str] = {}
    parts = [
        digest(take.lamp.name, take.viewpoint.frame, take.viewpoint.pose, take.viewpoint.projection)
        for take in takes
    ]
    for frame in frames:
        subjects = [_subject(subject, frame.setup, meshes) for subject in frame.scene.subjects]
        if not all(subjects) or frame.setup.hidden_casters:
            return ""
        settings = astuple(replace(frame.setup, lamps=()))
        parts += [digest(*astuple(lamp)) for lamp in frame.setup.lamps]
        parts.append(
            digest(
                [sorted(s) if isinstance(s, frozenset) else s for s in settings],
                subjects,
                frame.scene.units,
                frame.scene.camera_positions,
            )
        )
    return digest(parts, rules)


def _subject(subject: Subject, setup: ShadowSetup, meshes: dict[Mesh, str]) -> str:
    # Its materials decide whether an object should cast the shadow that it lacks.
    names = {subject.name, *(part.source for part in subject.parts)}
    may_lack = names & setup.shadowless or all(subject.name in lamp.unblocked_by for lamp in setup.casting)
    if may_lack or any(material.has_alpha or material.displaces for material in subject.materials):
        return subject.fingerprint and digest(subject.name, subject.matrix, subject.fingerprint)
    for mesh in (part.mesh for part in subject.parts if part.mesh not in meshes):
        meshes[mesh] = digest(mesh.positions, mesh.corner_vertices, mesh.face_starts, mesh.flat_faces)
    shapes = [(part.source, meshes[part.mesh], digest(part.placements)) for part in subject.parts]
    return digest(subject.name, subject.matrix, shapes, [material.name for material in subject.materials])
