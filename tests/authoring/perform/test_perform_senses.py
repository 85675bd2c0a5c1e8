"""Vision and hearing, on generated performers and sounds."""

from dataclasses import replace

import cv2
import numpy as np
import pytest
from performer_sounds import NOISES, room_noise, with_shouts, with_talk
from performers import Act, Person, Studio, Webcam

from sceneproof.authoring.perform.differencing import first_minimum
from sceneproof.authoring.perform.hearing import Hearing
from sceneproof.authoring.perform.take import Signal
from sceneproof.authoring.perform.vision import Vision
from sceneproof.authoring.perform.wings import is_peaked

WEBCAM = Webcam((240, 180), fps=15, noise=6, blur_pixels=1, flicker=0.04)
RATE = 16_000


def watch(acts, person=Person(), webcam=WEBCAM, at_frame=lambda frame, studio: None):  # noqa: B008
    studio, vision, seen = Studio(person, webcam), Vision(), []
    for frame, (_, picture) in enumerate(studio.frames(acts)):
        seen.append(vision.see(frame / webcam.fps, picture))
        at_frame(frame + 1, studio)
    return seen


def mean(seen, name):
    return np.mean([getattr(controls, name) for controls in seen])


@pytest.mark.parametrize(
    ("person", "bystander", "lean"),
    [
        (Person(), "", 20),
        (Person(0.45, place=0.3, is_striped=True), "pace", -12),
        (Person(1.2, build=1.3, has_sleeves=False, elbow_degrees=20), "stand", 8),
        (Person(0.7, place=0.62, bounce=0.015, rest_degrees=-15), "stand", -28),
    ],
)
def test_lean_is_positive_when_the_head_tilts_to_the_right(person, bystander, lean):
    seen = watch([Act("flap", 2, lean)], person, replace(WEBCAM, bystander=bystander))
    leans = np.array([controls.lean_degrees for controls in seen if controls.flying])
    assert len(leans) >= 0.8 * len(seen)
    assert np.mean(leans * lean > 0) >= 0.95
    assert np.median(leans) == pytest.approx(lean, abs=4)


def leaning(start, end, seconds=1.0):
    return [
        Act("stand", 1 / WEBCAM.fps, lean) for lean in np.linspace(start, end, round(seconds * WEBCAM.fps))
    ]


@pytest.mark.parametrize("person", [Person(1.4), Person(0.7, place=0.4, is_striped=True)])
def test_leaning_alone_drives_lean_and_steers_no_flyer(person):
    acts = [Act("stand", 0.2), *leaning(0, 20), Act("stand", 1, 20), *leaning(20, -10), *leaning(-10, 0, 2)]
    seen = watch(acts, person)
    truth = np.array([act.lean_degrees for act in acts for _ in range(round(act.seconds * WEBCAM.fps))])
    assert [Signal.LEAN.level(controls) for controls in seen] == pytest.approx(0.5 + truth / 50, abs=0.08)
    assert not any(controls.flying or controls.lean_degrees for controls in seen)


def test_a_mirror_swaps_the_sides_of_a_lean():
    vision, frames = Vision(), Studio(Person(1.4), WEBCAM).frames(leaning(0, 15))
    seen = [vision.see(n / WEBCAM.fps, picture, mirror=True) for n, (_, picture) in enumerate(frames)]
    assert seen[-1].any_lean_degrees == pytest.approx(-15, abs=3)


def test_someone_who_walks_into_place_can_lean_there():
    seen = watch([Act("walk", 0.5), Act("stand", 0.3), *leaning(0, -20), Act("stand", 1, -20)])
    assert seen[-1].any_lean_degrees == pytest.approx(-20, abs=4)


def test_someone_who_straightens_as_they_stop_flapping_is_upright():
    seen = watch([Act("stand", 0.2), Act("flap", 1, 20), Act("stand", 2)])
    assert seen[16].any_lean_degrees > 15 and abs(seen[-1].any_lean_degrees) < 2


@pytest.mark.parametrize(("kind", "person"), [("walk", Person()), ("sign", Person(1.4))])
def test_walking_and_gestures_are_no_lean(kind, person):
    assert max(abs(controls.any_lean_degrees) for controls in watch([Act(kind, 2.5)], person)) < 4


@pytest.mark.parametrize("person", [Person(), Person(0.5, is_striped=True)])
def test_standing_and_walking_are_not_flight(person):
    seen = watch([Act("stand", 1), Act("walk", 2.5)], person, replace(WEBCAM, bystander="pace", bands=0.02))
    assert mean(seen, "flying") < 0.05


@pytest.mark.parametrize(
    ("kind", "person"),
    [
        ("sign", Person(1.4)),
        ("sign", Person(1.1, has_sleeves=False)),
        ("jack", Person(0.65, swing_degrees=70)),
    ],
)
def test_signing_and_jumping_are_not_flight(kind, person):
    assert mean(watch([Act(kind, 4, 0, 1.1)], person), "flying") < 0.05


def test_a_flapper_who_bobs_still_flies():
    assert mean(watch([Act("flap", 2)], Person(0.65, bounce=0.015, is_striped=True)), "flying") > 0.8


def test_thrust_follows_the_arms_and_not_the_distance_or_the_frame_rate():
    def thrust(height=0.9, fps=15, pace=1.5):
        seen = watch([Act("flap", 1.6, 0, pace)], Person(height), replace(WEBCAM, fps=fps))
        return mean(seen[len(seen) // 4 :], "thrust")

    usual = thrust()
    assert [thrust(height=0.45), thrust(fps=10), thrust(fps=60)] == pytest.approx([usual] * 3, rel=0.2)
    assert thrust(pace=0.7) < 0.7 * usual
    assert thrust(pace=2.8) > 1.15 * usual


@pytest.mark.parametrize("kind", ["stand", "flap"])
def test_a_lamp_and_a_bump_change_nothing_for_longer_than_an_instant(kind):
    def disturb(frame, studio):
        studio.light = 1.0 if frame < 10 else 0.55 if frame < 30 else 1.3
        studio.knock = (0, 0, 0) if frame < 20 else (7, -5, 1.5)

    seen = watch([Act(kind, 2.6, 15)], at_frame=disturb)[5:]
    assert all(controls.flying == (kind == "flap") for controls in seen)
    assert kind == "stand" or all(abs(controls.lean_degrees - 15) < 8 for controls in seen)


def test_flight_starts_and_ends_with_the_flapping():
    flying = [c.flying for c in watch([Act("stand", 0.4), Act("flap", 1), Act("stand", 0.6)])]
    assert 6 <= flying.index(True) <= 8
    assert not any(flying[6 + 15 + 3 :])


def test_the_hands_follow_the_flap():
    seen = watch([Act("flap", 2.5, 0, 1.0)])[8:]
    raised = [np.sin(2 * np.pi * (controls.time - 0.05)) for controls in seen]
    assert np.corrcoef(raised, [controls.hands for controls in seen])[0, 1] > 0.9


@pytest.mark.parametrize("shape", [(7, 5), (96, 120), (320, 90), (40, 400)])
def test_cuts_snow_and_blank_pictures_of_any_shape_give_sound_answers(shape):
    random, vision = np.random.default_rng(0), Vision()
    for frame in range(60):
        blocks = random.integers(0, 256, (*random.choice([1, 2, 9, 50], 2), 3), np.uint8) * (frame % 7 > 0)
        picture = cv2.resize(blocks, shape[::-1], interpolation=cv2.INTER_NEAREST)
        seen = vision.see(frame / 10, picture)
        assert 0 <= seen.thrust <= 1 and abs(seen.any_lean_degrees) < 60


def test_the_threshold_lies_between_noise_and_motion():
    random = np.random.default_rng(0)
    noise, motion = np.abs(random.normal(3, 1.5, 10_000)), random.uniform(12, 90, 1500)
    assert 7 <= first_minimum(np.concatenate([noise, motion]).astype(np.uint8)) <= 12


def test_the_parabola_peaks_at_a_head_and_not_along_an_arm():
    across = np.linspace(-1, 1, 21)
    assert is_peaked(1.5 * across**2)
    assert not any(map(is_peaked, (across, 0 * across, -np.abs(across), (across + 1) ** 2)))


def hear(sound, block=800):
    hearing = Hearing(RATE)
    return np.array([hearing.hear(sound[start : start + block]) for start in range(0, len(sound), block)])


@pytest.mark.parametrize("kind", NOISES)
@pytest.mark.parametrize("level", [0.002, 0.03, 0.12])
def test_shouts_are_found_and_steady_noise_is_not(kind, level):
    spans = [(1.0, 1.4), (1.7, 2.5), (6.0, 6.2)]
    heard = hear(with_shouts(room_noise(8, level, kind, RATE), spans, 0.25, RATE))
    middles = (np.arange(len(heard)) + 0.5) / 20
    assert heard.tolist() == [any(start < time < end for start, end in spans) for time in middles]


@pytest.mark.parametrize(("level", "pitch"), [(0.04, 110), (0.3, 110), (0.3, 220)])
def test_talk_is_no_shout_but_can_be_shouted_over(level, pitch):
    talk = with_talk(room_noise(8, 0.002, "pink", RATE), level, RATE, pitch)
    assert hear(talk).mean() < 0.05
    assert hear(with_shouts(talk / 5, [(5, 5.5)], 0.3, RATE, 350))[101:110].all()


def test_a_deep_shout_is_found_once_it_is_held():
    sound = room_noise(2, 0.002, "pink", RATE)
    sound[RATE : RATE * 7 // 4] += 0.3 * np.sin(2 * np.pi * 200 * np.arange(RATE * 3 // 4) / RATE)
    assert hear(sound)[26:35].all()


@pytest.mark.parametrize("noise", [0.0, 0.002, 0.02])
def test_loudness_is_0_in_any_room_and_rises_with_the_voice(noise):
    hearing, heard = Hearing(RATE), []
    for level in (0, 0.06, 0.12, 0.3, 0):
        hearing.hear(with_shouts(room_noise(1, noise, "pink", RATE), [(0.5, 1)], level, RATE)[:-1600])
        heard.append(hearing.loudness)
    assert heard[0] == heard[4] == 0 < heard[1] < heard[2] < heard[3] == 1


def test_a_noise_that_sets_in_is_soon_ignored_and_can_be_shouted_over():
    room = room_noise(7, 0.1, "white", RATE)
    room[:RATE] *= 0.02
    heard = hear(with_shouts(room, [(5, 5.5)], 0.3, RATE))
    assert not heard[46:100].any()
    assert heard[100:110].all()


def test_hearing_does_not_depend_on_how_the_samples_are_cut():
    sound = with_shouts(room_noise(2, 0.02, "pink", RATE), [(0.5, 1)], 0.2, RATE)
    assert hear(sound, 160)[4::5].tolist() == hear(sound).tolist()
