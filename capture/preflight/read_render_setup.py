"""The settings that decide whether a farm's frames will be the artist's."""

from collections.abc import Iterator

import bpy

from ...core.preflight.render_job import Culprit, RenderSetup
from ...core.scene.rendered_scene import Scene
from .. import compat
from ..files.caveats import python_drivers
from ..picture.camera_renderer import has_camera
from ..rna import Dynamic
from ..scene.object_references import with_groups, with_sets
from ..scene.switches import live_compositor_nodes, showing_strips
from .bakes import short_simulations, unbaked_simulations
from .usage import Usage

_WORLD = "the rigid body world"


def read_render_setup(scene: Dynamic, rendered: Scene, allow_scripts: bool) -> RenderSetup:
    render, usage, frames = scene.render, Usage(scene), compat.rendered_frames(scene)
    nodes = [n for tree in with_groups(compat.compositor_of(scene)) for n in tree.nodes if not n.mute]
    renders_layers = not nodes or any(node.type == "R_LAYERS" for node in nodes)
    names = {
        n.layer for n in live_compositor_nodes(scene) if n.type == "R_LAYERS" and n.scene in (scene, None)
    }
    read_layers = [layer for layer in scene.view_layers if layer.name in names]
    region = (render.border_max_x - render.border_min_x) * (render.border_max_y - render.border_min_y)
    scripts = [(block, f"the driver of {curve.data_path}") for block, curve in python_drivers(allow_scripts)]
    scripts += [(scene, f"the script '{text.name}'") for text in bpy.data.texts if _may_reach_renders(text)]
    return RenderSetup(
        rendered,
        frames,
        lacks_camera=renders_layers and not showing_strips(scene) and not has_camera(scene),
        unbaked=_culprits(usage, list(_unbaked(usage, frames))),
        ending_early=_culprits(usage, list(_ending_early(usage, frames))),
        needs_python=_culprits(usage, scripts),
        region=region if render.use_border and region < 1 else None,
        overrides=tuple(_overrides(scene, read_layers)),
        idle_layers=tuple(layer.name for layer in read_layers if not layer.use),
        covering_strips=covering_strips(scene) if rendered.objects else (),
        percentage=render.resolution_percentage,
        is_movie=render.is_movie_format,
        outputs=(render.filepath, *(compat.output_folder(n) for n in nodes if n.type == "OUTPUT_FILE")),
    )


def is_only_a_set(scene: Dynamic) -> bool:
    return not has_camera(scene) and any(other.background_set == scene for other in bpy.data.scenes)


def covering_strips(scene: Dynamic) -> tuple[str, ...]:
    """Those that are rendered in place of what its camera sees."""
    strips = showing_strips(scene)
    return () if any(strip.type == "SCENE" for strip in strips) else tuple(strip.name for strip in strips)


def _may_reach_renders(text: bpy.types.Text) -> bool:
    """A rig's panel, such as Rigify's, hooks into nothing that a render runs."""
    source = text.as_string() if text.use_module else ""
    is_panel = "Panel)" in source and not any(hook in source for hook in ("handlers", "driver_namespace"))
    return bool(source) and not is_panel


def _culprits(usage: Usage, found: list[tuple[bpy.types.ID, str]]) -> tuple[Culprit, ...]:
    used = ((usage.users_of(block), holder) for block, holder in found)
    return tuple(Culprit(objects, holder) for objects, holder in used if objects is not None)


def _unbaked(usage: Usage, frames: range) -> Iterator[tuple[bpy.types.ID, str]]:
    # Nothing has been simulated yet at the first frame.
    if frames.stop <= 2:
        return
    yield from ((obj, holder) for obj in bpy.data.objects for holder in unbaked_simulations(obj, frames))
    yield from ((scene, _WORLD) for scene, cache in _rigid_body_caches(usage) if not cache.is_baked)


def _ending_early(usage: Usage, frames: range) -> Iterator[tuple[bpy.types.ID, str]]:
    yield from ((obj, holder) for obj in bpy.data.objects for holder in short_simulations(obj, usage))
    for scene, cache in _rigid_body_caches(usage):
        if cache.frame_end in frames[:-1]:
            yield scene, f"{_WORLD} ends at frame {cache.frame_end}"


def _rigid_body_caches(usage: Usage) -> Iterator[tuple[Dynamic, Dynamic]]:
    for scene in with_sets(*usage.scenes):
        world: Dynamic = scene.rigidbody_world
        if world and world.enabled and world.collection:
            bodies = filter(None, (obj.rigid_body for obj in world.collection.all_objects))
            if any(_is_dynamic(body) for body in bodies):
                yield scene, world.point_cache


def _is_dynamic(body: Dynamic) -> bool:
    is_switched = any(path.startswith("rigid_body.") for path in compat.animated_paths(body.id_data))
    return bool(body.type == "ACTIVE" and (is_switched or (body.enabled and not body.kinematic)))


def _overrides(scene: Dynamic, read_layers: list[Dynamic]) -> Iterator[str]:
    """`read_layers` are those that the compositor takes. Else only a multilayer file holds several."""
    layers = [layer for layer in read_layers or scene.view_layers if layer.use]
    if not read_layers and scene.render.image_settings.file_format != "OPEN_EXR_MULTILAYER":
        layers = layers[:1]
    for name in ("material_override", "world_override"):
        # Beside a plain layer, it is a pass for the compositor.
        if layers and all(getattr(layer, name) for layer in layers):
            label, block = layers[0].bl_rna.properties[name].name, getattr(layers[0], name)
            yield f"the view layer '{layers[0].name}' has the {label} '{block.name}'"
