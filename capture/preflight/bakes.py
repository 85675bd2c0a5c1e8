"""Simulations: which are baked, and the files that hold their bakes."""

import glob
from collections.abc import Iterable, Iterator
from pathlib import Path

import bpy

from ...core.preflight.file_use import BAKE
from .. import compat
from ..files.blender_paths import bake_folder, blender_path
from ..files.disk_caches import fluid_folder
from ..rna import Dynamic, dynamic
from ..scene.switches import live_nodes_of, may_be_on
from .stored_paths import StoredPath
from .usage import Usage


def bake_paths(usage: Usage, opened: Path) -> Iterator[StoredPath]:
    for obj in dynamic(bpy.data).objects:
        for holder, cache, system in _point_caches(obj):
            if cache.is_baked and (cache.use_disk_cache or cache.use_external):
                frames = usage.frames_showing(obj)
                if system:
                    frames = sorted(set(frames).intersection(_living_frames(system.settings)))
                yield _point_cache_files(obj, holder, cache, frames, opened)
        for modifier in (
            modifier for modifier in obj.modifiers if modifier.type in ("NODES", "FLUID", "OCEAN")
        ):
            for text, folders, baked in _bake_folders(usage, obj, modifier):
                files = {file for folder in folders for file in folder.rglob("*") if file.is_file()}
                if files:
                    files |= {folders[0] / f"{frame:05}_00000.json" for frame in baked}
                yield StoredPath(BAKE, f"the modifier '{modifier.name}'", obj, text, tuple(sorted(files)))


def unbaked_simulations(obj: Dynamic, frames: range) -> Iterator[str]:
    """Each that is computed frame after frame as the scene plays."""
    for holder, cache, system in _point_caches(obj):
        is_unborn = system and system.settings.type != "HAIR" and system.settings.frame_start >= frames.stop
        if not (cache.is_baked or is_unborn):
            yield holder
    for modifier in obj.modifiers:
        if modifier.type == "FLUID" and modifier.fluid_type == "DOMAIN":
            domain = modifier.domain_settings
            if domain.cache_type == "REPLAY" or not domain.has_cache_baked_data:
                yield f"the fluid '{modifier.name}'"
        elif modifier.type == "NODES" and may_be_on(modifier, "show_render"):
            bakes = [bake for bake in modifier.bakes if bake.node]
            done = [bake.node for bake in bakes if compat.is_packed_bake(bake) or _folder_of(modifier, bake)]
            zones = (b.node for b in bakes if b.node.type == "SIMULATION_OUTPUT" and b.node not in done)
            # What only feeds a finished bake is not computed again.
            if any(zone in live_nodes_of(zone.id_data, done) for zone in zones):
                yield f"the simulation zone in '{modifier.name}'"


def short_simulations(obj: Dynamic, usage: Usage) -> Iterator[str]:
    """Each whose cache ends while its object still shows. That of particles ends with their lives."""
    for holder, cache, system in _point_caches(obj):
        if not system and cache.frame_end in usage.frames_showing(obj)[:-1]:
            yield f"{holder} ends at frame {cache.frame_end}"


def _point_caches(obj: Dynamic) -> Iterator[tuple[str, Dynamic, Dynamic]]:
    """Only those that a render reads, each with its particle system if it has one."""
    for modifier in (modifier for modifier in obj.modifiers if may_be_on(modifier, "show_render")):
        if system := getattr(modifier, "particle_system", None):
            settings = system.settings
            is_hair, has_physics = settings.type == "HAIR", settings.physics_type not in ("NO", "KEYED")
            if system.use_hair_dynamics if is_hair else has_physics:
                yield f"the particle system '{system.name}'", system.point_cache, system
        elif canvas := getattr(modifier, "canvas_settings", None):
            surfaces = (s for s in canvas.canvas_surfaces if s.is_active and s.surface_format == "VERTEX")
            yield from ((f"the Dynamic Paint surface '{s.name}'", s.point_cache, None) for s in surfaces)
        elif cache := getattr(modifier, "point_cache", None):
            yield f"the modifier '{modifier.name}'", cache, None


def _point_cache_files(
    obj: Dynamic, holder: str, cache: Dynamic, frames: list[int], opened: Path
) -> StoredPath:
    library = obj.library if cache.use_library_path else None
    if cache.use_external:
        text, folder, stem = cache.filepath, blender_path(cache.filepath, library), cache.name
    else:
        folder = bake_folder(blender_path(library.filepath) if library else opened.absolute())
        text, stem = f"//{folder.name}", cache.name or obj.name.encode().hex().upper()
    ending = f"_{cache.index:02}.bphys" if cache.index >= 0 else ".bphys"
    files = set(folder.glob(f"{glob.escape(stem)}_{'[0-9]' * 6}{ending}"))
    if files and cache.frame_step == 1:
        cached = (frame for frame in frames if cache.frame_start <= frame <= cache.frame_end)
        files |= {folder / f"{stem}_{frame:06}{ending}" for frame in cached}
    return StoredPath(BAKE, holder, obj, text, tuple(sorted(files)))


def _living_frames(settings: Dynamic) -> range:
    """Those at which some particle is surely alive. No other is written."""
    life, span = settings.lifetime * (1 - settings.lifetime_random), settings.frame_end - settings.frame_start
    kills = any(obj.collision and obj.collision.use_particle_kill for obj in bpy.data.objects)
    if kills or settings.use_die_on_collision or any(settings.texture_slots):
        life = 1
    if settings.type == "HAIR" or settings.count * life <= 2 * span:
        return range(0)
    return range(int(settings.frame_start) + 2, int(settings.frame_end + life - span / settings.count) - 1)


def _bake_folders(
    usage: Usage, obj: Dynamic, modifier: Dynamic
) -> Iterator[tuple[str, list[Path], Iterable[int]]]:
    """Also the frames that the first folder must have a file for."""
    if modifier.type == "FLUID":
        if modifier.fluid_type == "DOMAIN" and modifier.domain_settings.has_cache_baked_data:
            folder = blender_path(text := fluid_folder(obj, modifier), obj.library)
            parts = ("config", "data", "noise", "mesh", "particles", "guiding")
            yield text, [folder / part for part in parts], ()
    elif not may_be_on(modifier, "show_render"):
        return
    elif modifier.type == "OCEAN":
        if modifier.is_cached:
            yield modifier.filepath, [blender_path(modifier.filepath, obj.library)], ()
    else:
        for bake in modifier.bakes:
            if (text := _folder_of(modifier, bake)) and not compat.is_packed_bake(bake):
                folders = [blender_path(text, obj.library) / part for part in ("meta", "blobs")]
                yield text, folders, _baked_frames(usage, obj, bake)


def _baked_frames(usage: Usage, obj: Dynamic, bake: Dynamic) -> Iterator[int]:
    """Of those that show the object. A library's own range is not known."""
    scene = usage.scenes[0]
    if bake.use_custom_simulation_frame_range:
        first, last = bake.frame_start, bake.frame_end
    elif obj.library or obj.override_library:
        return
    elif scene.use_custom_simulation_range:
        first, last = scene.simulation_frame_start, scene.simulation_frame_end
    else:
        first, last = scene.frame_start, scene.frame_end
    if bake.node and (bake.node.type == "SIMULATION_OUTPUT" or bake.bake_mode == "ANIMATION"):
        yield from (frame for frame in usage.frames_showing(obj) if first <= frame <= last)


def _folder_of(modifier: Dynamic, bake: Dynamic) -> str:
    """Empty for one that was never baked to the disk."""
    shared = modifier.bake_directory and f"{modifier.bake_directory}/{bake.bake_id}"
    text = str(bake.directory if bake.use_custom_path else shared)
    has_files = text and (blender_path(text, modifier.id_data.library) / "meta").is_dir()
    return text if has_files or compat.was_baked(bake) else ""
