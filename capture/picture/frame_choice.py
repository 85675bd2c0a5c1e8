"""The few frames of a shot that are worth a render."""

import time
from collections.abc import Container, Iterable, Iterator, Sequence
from itertools import pairwise, takewhile

import bpy
import numpy as np

from ...core.geometry.arrays import Floats, spread_over
from .. import compat
from ..motion.deformers import MAX_SIMULATED_FRAMES, Deformers, is_simulated, keyframes
from ..render.overrides import Overrides
from ..rna import Dynamic, data_blocks, dynamic, matrix_of
from .shown_scenes import picture_strips, scenes_shown_by

MAX_STORED_FRAMES, MAX_EXTRA_FRAMES = 9, 3
_SCAN_STEPS, _SCAN_SECONDS = 128, 5.0
_LONG_SHOT, _MAX_STEPS, _MAX_FOLLOWED = 100, 120, 40
_TIMED_NODES = ("CompositorNodeTime", "CompositorNodeSceneTime", "CompositorNodeMovieClip")


def frames_to_store(scene: bpy.types.Scene) -> list[int]:
    """The most telling first: the middle, that of each cut, both ends, and the quarters of a long shot."""
    first, last = _ends(scene)
    middle = (first + last) // 2
    if is_still(scene):
        return [middle]
    others = [_middle(cut) for cut, _ in _cuts(scene) if middle not in cut]
    others = [others[index] for index in spread_over(len(others), MAX_STORED_FRAMES - 1)]
    quarters = [(first + middle) // 2, (middle + last) // 2] * (last - first >= _LONG_SHOT)
    return list(dict.fromkeys([middle, *others, last, first, *quarters]))[:MAX_STORED_FRAMES]


def frames_to_scan(scene: bpy.types.Scene) -> list[int]:
    """For thumbnails: each cut, some keys, and ever finer steps. The last plays a simulation for them all."""
    first, last = _ends(scene)
    played = range(first, last + 1)
    keys = sorted({frame for frame in keyframes(scene) if frame in played})
    keys = [keys[index] for index in spread_over(len(keys), _SCAN_STEPS // 8)]
    counts = (2**level + 1 for level in range(_SCAN_STEPS.bit_length()))
    steps = (played[index] for count in counts for index in spread_over(len(played), count))
    cuts = (_middle(cut) for cut, _ in _cuts(scene))
    return list(dict.fromkeys([last, *cuts, *keys, *steps]))


def while_quick(frames: Sequence[int]) -> Iterator[int]:
    """The first is not timed, since it loads the scene into the engine."""
    yield from frames[:1]
    deadline = time.monotonic() + _SCAN_SECONDS
    yield from takewhile(lambda _: time.monotonic() < deadline, frames[1:])


def cut_frames(scene: bpy.types.Scene, cameras: Container[object], seen: Sequence[int]) -> list[int]:
    """For each of these cameras that is active at no frame that is `seen`, the middle of a cut to it."""
    cuts = _cuts(scene)
    shown = {camera for cut, camera in cuts if any(frame in cut for frame in seen)}
    return list({c: _middle(cut) for cut, c in cuts if c in cameras and c not in shown}.values())


def _cuts(scene: bpy.types.Scene) -> list[tuple[range, bpy.types.Object | None]]:
    first, last = _ends(scene)
    markers = sorted((m for m in scene.timeline_markers if m.camera), key=lambda marker: marker.frame)
    cameras = {first: markers[0].camera if markers else scene.camera}
    cameras |= {max(marker.frame, first): marker.camera for marker in markers if marker.frame <= last}
    return [(range(start, end), cameras[start]) for start, end in pairwise([*cameras, last + 1])]


def _middle(frames: range) -> int:
    return (frames.start + frames.stop - 1) // 2


def _ends(scene: bpy.types.Scene) -> tuple[int, int]:
    first, last = scene.frame_start, scene.frame_end
    if scene.rigidbody_world or any(map(is_simulated, scene.objects)):
        last = min(last, first + MAX_SIMULATED_FRAMES)
    return first, last


def is_still(scene: bpy.types.Scene) -> bool:
    deformers, scenes = Deformers(), scenes_shown_by(scene)
    return not (
        any(animation.action or animation.drivers or animation.nla_tracks for animation in _animations())
        or any(len({marker.camera for marker in each.timeline_markers} - {None}) > 1 for each in scenes)
        or any(each.rigidbody_world or picture_strips(each) for each in scenes)
        or any(image.users and image.source in ("SEQUENCE", "MOVIE") for image in bpy.data.images)
        or any(volume.users and volume.is_sequence for volume in bpy.data.volumes)
        or any(node.bl_idname in _TIMED_NODES for tree in compat.compositor_trees() for node in tree.nodes)
        or any(
            deformers.may_deform(obj) or _is_drawn_in_frames(obj) for each in scenes for obj in each.objects
        )
    )


def strip_frames(scene: bpy.types.Scene, names: Container[object]) -> list[int]:
    """The middle and both ends of each of these strips of the sequencer."""
    spans = [
        (s.frame_final_start, s.frame_final_end - 1)
        for s in compat.sequencer_strips(scene)
        if s.name in names
    ]
    return [(first + last) // 2 for first, last in spans] + [frame for span in spans for frame in span]


def peak_frames(owners: Iterable[Dynamic]) -> list[int]:
    """Where the keys of these data-blocks are at their highest, such as a lamp that only flashes."""
    frames = []
    for owner in (o for block in owners for o in (block, getattr(block, "node_tree", None))):
        animation = getattr(owner, "animation_data", None)
        for curve in compat.own_curves(owner) if animation and animation.action else ():
            keys = sorted((point.co.y, point.co.x) for point in curve.keyframe_points)
            if keys and keys[0][0] != keys[-1][0]:
                frames.append(round(keys[-1][1]))
    return list(dict.fromkeys(frames))


def frames_showing(
    scene: bpy.types.Scene, objects: Sequence[bpy.types.Object], seen: Sequence[int]
) -> list[int]:
    """Where these objects are on screen, if they are far larger there than in any frame that is `seen`."""
    objects = [objects[index] for index in spread_over(len(objects), _MAX_FOLLOWED)]
    played = range(scene.frame_start, scene.frame_end + 1)
    steps = {played[index] for index in spread_over(len(played), _MAX_STEPS)}
    switches = {frame for obj in objects for frame in _visibility_keys(obj) if frame in played}
    frames = list(dict.fromkeys([*seen, *sorted(steps | switches)]))
    if not objects or not seen:
        return []
    areas = _screen_areas(scene, objects, frames)
    chosen = list(range(len(seen)))
    for _ in range(MAX_EXTRA_FRAMES):
        lacking = areas.max(axis=0) > 4 * areas[chosen].max(axis=0)
        if lacking.any():
            chosen.append(int(areas[:, lacking].sum(axis=1).argmax()))
    return [frames[index] for index in chosen[len(seen) :]]


def _screen_areas(
    scene: bpy.types.Scene, objects: Sequence[bpy.types.Object], frames: Sequence[int]
) -> Floats:
    """(frames, objects), as shares of the picture."""
    cuts = sorted((m for m in scene.timeline_markers if m.camera), key=lambda marker: marker.frame)
    cameras = [marker.camera for marker in cuts] or [scene.camera]
    areas, render = np.zeros((len(frames), len(objects))), scene.render
    if not all(camera and camera.type == "CAMERA" for camera in cameras):
        return areas
    with Overrides() as changes:
        aside = changes.add_scene(scene, followed := {*objects, *cameras})
        for obj in followed:
            changes.mute(obj, "hide_viewport")
            changes.override(obj, hide_viewport=False)
        for row, frame in enumerate(frames):
            aside.frame_set(frame)
            depsgraph = dynamic(aside.view_layers[0]).depsgraph
            camera = cameras[max(sum(m.frame <= frame for m in cuts) - 1, 0)].evaluated_get(depsgraph)
            lens = camera.calc_matrix_camera(depsgraph, x=render.resolution_x, y=render.resolution_y)
            to_clip = lens @ camera.matrix_world.inverted_safe()
            for column, obj in enumerate(each.evaluated_get(depsgraph) for each in objects):
                if not obj.hide_render:
                    areas[row, column] = _area(matrix_of(to_clip @ obj.matrix_world), obj)
    return areas


def _area(to_clip: Floats, obj: Dynamic) -> float:
    corners = np.column_stack([np.array(obj.bound_box), np.ones(8)]) @ to_clip.T
    if not (corners[:, 3] > 0).any():
        return 0.0
    on_screen = np.clip(corners[:, :2] / np.maximum(corners[:, 3:], 1e-6), -1, 1)
    # A lamp or an empty has no size, and still counts while it renders.
    return float(np.nan_to_num(np.ptp(on_screen, axis=0).prod() / 4)) + 1e-6


def _visibility_keys(obj: bpy.types.Object) -> Iterator[int]:
    if obj.animation_data and obj.animation_data.action:
        curves = (curve for curve in compat.own_curves(obj) if curve.data_path == "hide_render")
        yield from (round(point.co.x) for curve in curves for point in curve.keyframe_points)


def _animations() -> Iterator[bpy.types.AnimData]:
    for block in data_blocks("animation_data"):
        holders = (block, getattr(block, "node_tree", None)) if block.users else ()
        yield from (holder.animation_data for holder in holders if holder and holder.animation_data)


def _is_drawn_in_frames(obj: Dynamic) -> bool:
    layers = obj.data.layers if obj.type in ("GPENCIL", "GREASEPENCIL") else ()
    return any(len(layer.frames) > 1 for layer in layers)
