"""The flight, what it runs into, how it is baked, and the rules of the course."""

import cmath
import math

import bpy
import numpy as np
import pytest
import workshop
from mathutils import Vector

from sceneproof.authoring.perform.blender.flight_scene import FlightOptions, FlightScene
from sceneproof.authoring.perform.blender.keyframes import bake, keep_walkthrough
from sceneproof.authoring.perform.flight import HOVER_THRUST, Flight, Mode
from sceneproof.authoring.perform.flight_controls import Controls
from sceneproof.authoring.perform.performance import Performance
from sceneproof.capture.compat import own_curves
from sceneproof.core.errors import SceneProofError
from sceneproof.core.views import walkthrough

COURSE = workshop.SAMPLES / "sky_course.blend"


def asking(thrust=0.6, lean=0.0, shouting=False):
    return Controls(0, thrust > 0, thrust, lean, shouting)


def flown(controls, seconds=3, mode=Mode.SIDE_VIEW, fps=24):
    performance = Performance(Flight(np.zeros(3), mode=mode), fps)
    performance.advance(seconds, controls)
    return performance.flight


def recording(name, **options):
    flight_scene = FlightScene(
        bpy.context.scene, bpy.context.evaluated_depsgraph_get(), FlightOptions(name, **options)
    )
    flight_scene.performance.is_recording = True
    return flight_scene


def add_camera(**options):
    bpy.ops.object.camera_add(rotation=(math.pi / 2, 0, 0), **options)
    return bpy.context.object


def test_it_waits_then_climbs_hovers_or_sinks_by_thrust():
    heights = [flown(asking(thrust)).position[2] for thrust in (0, 0.1, HOVER_THRUST, 0.6)]
    assert heights[0] == 0
    assert heights[1] < -1 and heights[2] == pytest.approx(0) and heights[3] > 3


def test_a_gentle_lean_steers_and_a_hard_one_overcomes_the_clipped_moment():
    right, left, hard = flown(asking(lean=20)), flown(asking(lean=-20)), flown(asking(0.9, 40), seconds=10)
    assert right.position[0] > 3 and 0 < right.tilt < 0.2
    assert left.position == pytest.approx(right.position * (-1, 1, 1))
    assert hard.tilt > 2 * math.pi


def test_it_rights_itself_and_drag_limits_its_fall():
    performance = Performance(Flight(np.zeros(3), tilt=1.2, is_airborne=True), 30)
    performance.advance(8, asking(0))
    assert abs(performance.flight.tilt) < 0.01
    assert -3 < performance.flight.velocity[2] < -2


def test_in_3d_lean_turns_the_heading_and_the_path_follows():
    ahead, right = (flown(asking(lean=lean), 1.5, Mode.FREE) for lean in (0, 20))
    assert ahead.position[0] == 0 and ahead.position[1] > 2
    assert right.heading < -1 and right.position[0] > 1


def test_the_scenes_frame_rate_does_not_change_the_flight():
    assert flown(asking(lean=15), fps=12).position == pytest.approx(
        flown(asking(lean=15), fps=60).position, rel=0.02
    )


@pytest.mark.capture
@pytest.mark.parametrize("speed", [1, 60])
def test_the_flyer_stays_inside_thin_and_instanced_walls(empty_file, speed):
    room = workshop.add("cube", "Room", size=1, scale=(1, 1, 1))
    room.scale = (6, 9, 4)
    holder = workshop.add("plane", "Holder", size=0.001, location=(0, 0, -1.9))
    room.parent, holder.instance_type, room.location = holder, "FACES", (0, 0, 1.9)
    add_camera()
    flight_scene = recording("Camera", speed=speed)
    for second, lean in enumerate((0, 0, 30, -10, 0, 25, 0), 1):
        flight_scene.performance.advance(second * 1.5, asking(0.9 * (second != 5), lean))
    places = np.array([frame.motion[:3, 3] for frame in flight_scene.performance.frames])
    assert (np.abs(places) <= np.array([3, 4.5, 2]) - 0.28).all()
    assert np.abs(places).max(axis=0)[1:] == pytest.approx([4.2, 1.7], abs=0.02)


def test_an_object_that_stands_on_the_floor_takes_off_and_lands_on_it(empty_file):
    workshop.add("plane", "Floor", size=200)
    workshop.add("cube", "Sled", location=(0, 0, 0.1), scale=(1, 1, 0.1))
    performance = recording("Sled", mode=Mode.SIDE_VIEW).performance
    performance.advance(2, asking(lean=10))
    assert performance.flight.position[2] > 3
    performance.advance(9, asking(0))
    assert performance.flight.position[1:] == pytest.approx((0, 1), abs=0.01)


@pytest.mark.capture
@pytest.mark.parametrize("rotation_mode", ["ZXY", "QUATERNION", "AXIS_ANGLE"])
def test_baked_keys_replay_the_flight_under_a_turned_and_scaled_parent(empty_file, rotation_mode):
    bpy.ops.object.empty_add(location=(1, 2, 3), rotation=(0.3, 0.2, 1))
    parent, flyer = bpy.context.object, workshop.add("cone", rotation=(0.4, 0, 0.5), location=(1, 0, 0))
    parent.scale, flyer.scale, flyer.delta_location = (2, 2, 2), (1, -0.5, 1), (0, 0.5, 0)
    flyer.parent, flyer.rotation_mode = parent, rotation_mode
    flight_scene = recording("Prop")
    flight_scene.performance.advance(6, asking(lean=30))
    bake(flight_scene, bpy.context.scene, 10)
    for index in (0, 40, 144):
        bpy.context.scene.frame_set(10 + index)
        expected = flight_scene.performance.frames[index].motion @ flight_scene.start_pose
        assert np.array(flyer.matrix_world) == pytest.approx(expected, abs=1e-3)
    assert flyer["perform_lean"] == 30
    turns = [[key.co.y for key in c.keyframe_points] for c in own_curves(flyer) if "rotation" in c.data_path]
    assert rotation_mode == "AXIS_ANGLE" or max(np.abs(np.diff(turn)).max() for turn in turns) < 0.5


@pytest.mark.capture
def test_baking_keeps_other_keys_and_spares_whoever_shares_the_action(empty_file):
    flyer = workshop.add("cube")
    for frame in (1, 20, 200):
        flyer.keyframe_insert("location", frame=frame)
    twin = flyer.copy()
    flight_scene = recording("Prop")
    flight_scene.performance.advance(1, asking())
    bake(flight_scene, bpy.context.scene, 10)
    assert [key.co.x for key in own_curves(twin)[2].keyframe_points] == [1, 20, 200]
    assert [key.co.x for key in own_curves(flyer)[2].keyframe_points] == [1, *range(10, 35), 200]


def test_a_walkthrough_has_the_cameras_path_and_lens(empty_file):
    camera = add_camera(location=(0, 0, 2))
    flight_scene = recording("Camera")
    flight_scene.performance.advance(2, asking())
    keep_walkthrough(flight_scene, bpy.context.scene)
    (kept,) = walkthrough.stored_in(bpy.context.scene)
    assert kept.seconds == 2 and camera.animation_data is None
    assert kept.poses[0].position == pytest.approx((0, 0, 2))
    assert kept.poses[-1].position == pytest.approx(flight_scene.performance.flight.position, abs=0.1)
    assert kept.poses[0].field_of_view == pytest.approx(math.degrees(camera.data.angle))


@pytest.fixture
def course():
    bpy.ops.wm.open_mainfile(filepath=str(COURSE), use_scripts=False)
    return recording("Tuft")


def put(flight_scene, name, offset=(0, 0, 0)):
    flight = flight_scene.performance.flight
    flight.position, flight.is_airborne = np.add(workshop.named(name).location, offset) * (1, 0, 1), True


def shown(flight_scene, name):
    flight_scene.show()
    return workshop.named(name).evaluated_get(bpy.context.evaluated_depsgraph_get())


@pytest.mark.capture
def test_a_cloud_rains_and_the_sun_turns_to_the_next_without_any_script(course):
    put(course, "Cloud Re")
    course.performance.advance(1, asking(HOVER_THRUST))
    assert list(course.performance.course.rained_at) == ["Cloud Re"]
    rain = shown(course, "Cloud Re Rain 1")
    assert rain.scale.x == 1 and rain.location.z < -2
    assert shown(course, "Cloud Mi Rain 1").scale.x < 0.1
    way = (workshop.named("Cloud Mi").location - workshop.named("Sunny").location).xz
    pointer = (shown(course, "Sunny Pointer").matrix_world.to_3x3() @ Vector((1, 0, 0))).xz
    assert pointer.angle(way) < 0.05
    assert shown(course, "Timer Hand").rotation_euler.y == pytest.approx(math.tau / 60, rel=0.05)


@pytest.mark.capture
def test_an_apple_recolours_the_flyer_until_the_scene_is_put_back(course):
    before = tuple(workshop.named("Tuft").color)
    put(course, "Apple Pink", (0, 0, 0.4))
    course.performance.advance(0.5, asking(HOVER_THRUST))
    pink = tuple(workshop.named("Apple Pink").color)
    assert tuple(shown(course, "Tuft").material_slots[0].material.diffuse_color) == pytest.approx(pink)
    assert shown(course, "Apple Pink").scale.x < 0.1
    course.restore()
    assert tuple(workshop.named("Tuft").color) == before and workshop.named("Apple Pink")["eaten"] == 0


@pytest.mark.parametrize("shouting", [False, True])
def test_a_fish_knocks_the_flyer_down_unless_fire_scares_it_off(course, shouting):
    put(course, "Fish Finn", (3.5, 0, 0))
    height = course.performance.flight.position[2]
    course.performance.advance(2, asking(HOVER_THRUST, shouting=shouting))
    assert (course.performance.flight.position[2] < height - 1) != shouting
    assert (shown(course, "Fish Finn").location.x < -15) == shouting
    assert (shown(course, "Tuft Flame").scale.x > 0.9) == shouting


def test_the_windmill_spins_up_and_blows_the_flyer_away(course):
    put(course, "Windmill", (-2.5, 0, 0))
    course.performance.advance(1.5, asking(HOVER_THRUST))
    away = complex(*course.performance.flight.position[::2]) - complex(
        *workshop.named("Windmill").location.xz
    )
    assert abs(away) > 6 and abs(cmath.phase(-away)) < 0.1
    assert shown(course, "Windmill Sails").rotation_euler.y > 3


def test_a_course_from_a_later_version_is_refused(course):
    bpy.context.scene["sceneproof_course"] = 2
    with pytest.raises(SceneProofError, match="Update SceneProof"):
        recording("Tuft")
