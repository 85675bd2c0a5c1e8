"""A digest of all that the shadow checks rest on. A change of colour is no part of it."""

from collections.abc import Container, Sequence
from dataclasses import astuple, replace

import numpy as np

from ..io.digest import digest
from ..scene.rendered_scene import Mesh, RenderedObject
from .lamps import ShadowSetup
from .render_planning import PlannedRender
from .shadow_renders import LitScene


def fingerprint_of(frames: Sequence[LitScene], renders: Sequence[PlannedRender], rules: object) -> str:
    """Empty where that cannot be known, or where judging anew costs no more than this."""
    if not renders and not frames[0].setup.is_eevee and not frames[0].setup.shadowless:
        return ""
    meshes: dict[Mesh, str] = {}
    parts = [_render_digest(render) for render in renders]
    for frame in frames:
        objects = [_object_digest(obj, frame.setup, meshes) for obj in frame.scene.objects]
        if not all(objects) or frame.setup.hidden_casters:
            return ""
        parts += [digest(*astuple(lamp)) for lamp in frame.setup.lamps]
        parts.append(
            digest(
                _settings_of(frame.setup),
                objects,
                frame.scene.units,
                frame.scene.camera_positions,
            )
        )
    return digest(parts, rules)


def settings_digest(renders: Sequence[tuple[PlannedRender, ShadowSetup]], rules: object) -> str:
    """Of one light and the cameras that see it, and of no object."""
    parts = []
    for render, setup in renders:
        view, own = render.viewpoint, replace(setup, ambient=0.0, shadowless=frozenset(), hidden_casters={})
        pose = np.round(view.pose, 4) + 0.0 if view.source else None
        parts.append(digest(*astuple(render.lamp), _settings_of(own), view.frame, pose))
    return digest(sorted(set(parts)), rules)


def reach_digest(renders: Sequence[tuple[PlannedRender, LitScene, Container[str]]]) -> str:
    """Of each view with the named objects, and the lights that outshine it. Empty if that cannot be known."""
    meshes: dict[Mesh, str] = {}
    parts = []
    for render, lit_scene, names in renders:
        setup, objects = lit_scene.setup, [obj for obj in lit_scene.scene.objects if obj.name in names]
        shapes = [_object_digest(obj, setup, meshes) for obj in objects]
        if not all(shapes) or any(name in names for name in setup.hidden_casters):
            return ""
        lamps = [digest(*astuple(lamp)) for lamp in setup.lamps]
        shadowless = sorted(
            {n for o in objects for n in (o.name, *(p.source for p in o.parts))} & setup.shadowless
        )
        parts.append(
            digest(_render_digest(render), shapes, lamps, setup.ambient, shadowless, lit_scene.scene.units)
        )
    return digest(parts)


def _settings_of(setup: ShadowSetup) -> list[object]:
    return [sorted(s) if isinstance(s, frozenset) else s for s in astuple(replace(setup, lamps=()))]


def _render_digest(render: PlannedRender) -> str:
    # The last bits of a planned view depend on the processor.
    matrices = (np.round(matrix, 4) + 0.0 for matrix in (render.viewpoint.pose, render.viewpoint.projection))
    return digest(render.lamp.name, render.viewpoint.frame, *matrices)


def _object_digest(obj: RenderedObject, setup: ShadowSetup, meshes: dict[Mesh, str]) -> str:
    # Its materials decide whether an object should cast the shadow that it lacks.
    names = {obj.name, *(part.source for part in obj.parts)}
    may_lack = names & setup.shadowless or all(obj.name in lamp.unblocked_by for lamp in setup.casting)
    if may_lack or any(material.has_alpha or material.displaces for material in obj.materials):
        return obj.fingerprint and digest(obj.name, obj.matrix, obj.fingerprint)
    for mesh in (part.mesh for part in obj.parts if part.mesh not in meshes):
        meshes[mesh] = digest(mesh.positions, mesh.corner_vertices, mesh.face_starts, mesh.flat_faces)
    shapes = [(part.source, meshes[part.mesh], digest(part.placements)) for part in obj.parts]
    return digest(obj.name, obj.matrix, shapes, [material.name for material in obj.materials])
