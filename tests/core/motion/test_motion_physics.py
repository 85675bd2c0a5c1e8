"""The geometry, the mechanics and the psychometric functions, against closed forms."""

import numpy as np
import pytest
from workshop import add, new_file

from sceneproof.capture.motion.collision_shapes import corners_of
from sceneproof.core.motion.response import BodyState, respond
from sceneproof.core.motion.rotation_vectors import rotation, rotation_vector
from sceneproof.core.motion.separation import RigidPose, separation
from sceneproof.core.motion.solid import Solid
from sceneproof.core.motion.thresholds import Thresholds, split_gaussian


def solid(primitive, scale=1, **options):
    new_file()
    return Solid(corners_of(add(primitive, **options)) * scale)


def at(place, turn=(0, 0, 0)):
    return RigidPose(np.array(place, float), rotation(np.array(turn, float)))


def test_equation_1_is_a_half_at_each_threshold():
    deviation = np.sqrt(30**2 / np.log(4))
    assert split_gaussian([0, 30, -18, 12], 30, 18) == pytest.approx(
        [1, 0.5, 0.5, np.exp(-0.5 * (12 / deviation) ** 2)]
    )


def test_the_defaults_keep_the_papers_orderings():
    ours = Thresholds()
    assert ours.delay_seconds == 0.06
    assert ours.unwatched_degrees > ours.expansion_degrees > ours.contraction_degrees
    assert ours.simple_spin_faster > ours.complex_spin_faster > ours.faster > ours.slower
    assert ours.complex_spin_slower > ours.simple_spin_slower > ours.slower
    assert ours.of_gap(0.3, openness=0) > ours.of_gap(0.3, openness=1)


def test_mass_and_inertia_of_a_box_and_a_ball():
    volume, _, inertia = solid("cube", (1, 2, 3), size=1).mass
    assert (volume, *np.diag(inertia)) == pytest.approx((6, 13 / 12, 10 / 12, 5 / 12), rel=1e-4)
    ball = solid("ico_sphere", subdivisions=4)
    assert (ball.radius, ball.mass.inertia[0, 0]) == pytest.approx((1, 0.4), rel=0.01)
    assert solid("cube").complexity < solid("monkey").complexity


@pytest.mark.parametrize("gap", [0.3, 0.0, -0.02])
def test_crossing_edges_meet_away_from_any_vertex(gap):
    bar, other = solid("cube", (6, 1, 1), size=1), solid("cube", (1, 6, 1), size=1)
    above = at((0.7, 0.4, 2**0.5 + gap), (0, np.pi / 4, 0))
    contact = separation(bar, at((0, 0, 0), (np.pi / 4, 0, 0)), other, above, 1)
    assert (contact.gap, *contact.normal, *contact.point[:2]) == pytest.approx(
        (gap, 0, 0, 1, 0.7, 0), abs=0.03
    )


def test_a_ball_in_a_ring_is_clear_of_it_though_inside_its_hull():
    ring, ball = solid("torus", major_radius=2, minor_radius=0.5), solid("uv_sphere", radius=0.5)
    contact = separation(ball, at((0.6, 0, 0)), ring, at((0, 0, 0)), 1)
    assert (contact.gap, contact.normal[0]) == pytest.approx((0.4, 1), abs=0.04)


def test_a_response_keeps_momentum_and_gains_no_energy():
    chance = np.random.default_rng(0)
    for _ in range(20):
        states = [
            BodyState(*chance.normal(size=(3, 3)), chance.uniform(1, 5), np.diag(chance.uniform(1, 2, 3)))
            for _ in "ab"
        ]
        point, normal = chance.normal(size=3), rotation(chance.normal(size=3))[0]
        outcomes = respond(*states, point, normal, np.array([1, 0.4]), np.array([0, 0.6]))

        def totals(motions, states=states):
            pairs = list(zip(states, motions, strict=True))
            angular = sum(s.mass * (np.cross(s.place, v) + s.inertia @ w) for s, (v, w) in pairs)
            energy = sum(s.mass * (v @ v + w @ s.inertia @ w) for s, (v, w) in pairs)
            return (*sum(s.mass * v for s, (v, _) in pairs), *angular), energy

        momentum, energy = totals([(state.velocity, state.spin) for state in states])
        elastic, rough = (totals([(o.velocity[row], o.spin[row]) for o in outcomes]) for row in (0, 1))
        assert elastic[0] == pytest.approx(momentum) and rough[0] == pytest.approx(momentum)
        assert elastic[1] == pytest.approx(energy) and rough[1] <= energy * 1.0001


def test_rotation_vectors_round_trip():
    vectors = np.array([[0, 0, 0], [0.3, -1, 2], [1e-5, 0, 0]])
    assert rotation_vector(rotation(vectors)) == pytest.approx(vectors)
