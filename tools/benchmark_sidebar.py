"""Shows that Blender stays smooth with 1,000 findings. It needs a window, and the extension enabled.

    blender --python tools/benchmark_sidebar.py [-- OBJECTS]

It validates a field of balls that each have flipped faces, and then turns the view around them.
It exits with 1 if the highlights make a frame take over twice as long.
"""

import importlib
import os
import statistics
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from typing import Any

import bpy
from mathutils import Quaternion

MAX_RATIO = 2.0
FRAMES = 30


def build(objects: int) -> None:
    bpy.data.batch_remove(bpy.data.objects)
    bpy.ops.mesh.primitive_ico_sphere_add(subdivisions=2, radius=0.4)
    ball, side = bpy.data.objects[0], round(objects**0.5)
    for face in ball.data.polygons[:10]:
        face.flip()
    for index in range(objects):
        copy = bpy.data.objects.new(f"Ball.{index:04}", ball.data.copy())
        # Identical meshes might be reported together.
        copy.data.transform([[1 + index / objects / 10, 0, 0, 0], [0, 1, 0, 0], [0, 0, 1, 0], [0, 0, 0, 1]])
        copy.location = index % side - side / 2, index // side - side / 2, 0
        bpy.context.scene.collection.objects.link(copy)
    bpy.data.objects.remove(ball)


def milliseconds(action: Callable[[], object]) -> float:
    start = time.perf_counter()
    action()
    return (time.perf_counter() - start) * 1000


def measure(objects: int) -> Iterator[None]:
    """Each step lets Blender's main loop turn once."""
    package = next(name for name in bpy.context.preferences.addons.keys() if name.endswith("sceneproof"))  # noqa: SIM118
    runner, store = (importlib.import_module(f"{package}.ui_state.{name}") for name in ("runner", "store"))
    window = bpy.context.window_manager.windows[0]
    area = next(area for area in window.screen.areas if area.type == "VIEW_3D")
    regions, view = {region.type: region for region in area.regions}, area.spaces.active.region_3d

    def in_view(operator: Any, **options: Any) -> None:
        with bpy.context.temp_override(window=window, area=area, region=regions["WINDOW"]):
            operator(**options)

    def frame() -> None:
        view.view_rotation = Quaternion((0, 0, 1), 0.02) @ view.view_rotation
        in_view(bpy.ops.wm.redraw_timer, type="DRAW_WIN_SWAP", iterations=1)

    build(objects)
    area.spaces.active.show_region_ui, view.view_distance = True, 1.3 * objects**0.5
    yield
    yield
    regions["UI"].active_panel_category = "SceneProof"
    yield
    start_ms = milliseconds(lambda: in_view(bpy.ops.sceneproof.validate))
    # Polled from here, so that each poll can be timed.
    bpy.app.timers.unregister(runner.tick)
    polls = []
    while not runner.is_idle():
        polls.append(milliseconds(runner.tick))
        yield
    if len(store.state.shown) < objects:
        raise RuntimeError(f"only {len(store.state.shown)} findings. {store.state.message}")
    store.state.toggled = {row.key for row in store.state.rows}
    store.relist()
    times: dict[bool, list[float]] = {False: [], True: []}
    for is_on in (False, True) * 3:
        store.options().show_highlights = is_on
        frame()
        times[is_on] += [milliseconds(frame) for _ in range(FRAMES // 3)]
    plain, lit = (statistics.median(times[is_on]) for is_on in (False, True))
    print(f"{len(store.state.shown):,} findings in {len(store.state.rows):,} rows")
    print(f"a frame without highlights: {plain:.0f} ms")
    highlights = importlib.import_module(f"{package}.panels.highlights")
    store.state.active_index = 5
    store.redraw(viewport=True)
    costs = {
        "a frame with highlights": lit,
        "new highlights after a click": milliseconds(
            lambda: in_view(highlights.for_view, context=bpy.context)
        ),
        "the same highlights again": milliseconds(lambda: in_view(highlights.for_view, context=bpy.context)),
        "starting to validate": start_ms,
        "the longest poll": max(polls),
    }
    for name, cost in costs.items():
        print(f"{name}: {cost:.1f} ms, {cost / plain:.2f} of that frame", flush=True)
    os._exit(int(lit / plain > MAX_RATIO))


def step(steps: Iterator[None]) -> float:
    try:
        next(steps)
    except Exception:
        traceback.print_exc()
        os._exit(2)
    return 0.1


if __name__ == "__main__":
    benchmark = measure(int(sys.argv[-1]) if "--" in sys.argv else 1000)
    bpy.app.timers.register(lambda: step(benchmark), first_interval=1)
