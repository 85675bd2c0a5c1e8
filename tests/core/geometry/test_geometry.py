"""The maths under the verdicts, against slow and obvious answers."""

import cv2
import numpy as np
import pytest

from sceneproof.core.geometry.bvh import Corners, TriangleTree, distance_to_triangles, ray_distances
from sceneproof.core.geometry.point_cloud import adaptive_centres
from sceneproof.core.views.sweep_cameras import unproject
from sceneproof.core.wording import Units
from sceneproof.detectors.baseline.histograms import DISTANCES, histograms


def soup(seed, count=301):
    random = np.random.default_rng(seed)
    sizes = 10 ** random.uniform(-2, 0, (count, 1, 1))
    return random.normal(size=(count, 1, 3)) + random.normal(size=(count, 3, 3)) * sizes, random


@pytest.mark.parametrize(
    ("point", "distance"), [((0.2, 0.2, 3), 3), ((-3, -4, 0), 5), ((0.5, -2, 0), 2), ((1, 1, 0), 0.5**0.5)]
)
def test_distance_to_a_triangle(point, distance):
    triangle = np.array([[(0, 0, 0), (1, 0, 0), (0, 1, 0)]], float)
    assert distance_to_triangles(np.array([point], float), triangle) == pytest.approx([distance])


def test_distance_to_a_collapsed_triangle():
    assert distance_to_triangles(np.array([[0, 0, 2.0]]), np.zeros((1, 3, 3))) == pytest.approx([2])


def test_a_vast_tree_far_from_the_origin_is_exact():
    corners, random = soup(0, 260_000)
    corners = corners + 1e6
    tree = TriangleTree(Corners(corners.reshape(-1, 3), np.arange(corners.size // 3).reshape(-1, 3)))
    points = random.normal(size=(3, 3)) + 1e6
    distances = [distance_to_triangles(np.tile(point, (len(corners), 1)), corners) for point in points]
    assert tree.nearest(points)[1].tolist() == np.argmin(distances, axis=1).tolist()


@pytest.mark.parametrize("seed", range(3))
def test_tree_agrees_with_trying_every_triangle(seed):
    corners, random = soup(seed)
    points, directions = random.normal(size=(2, 50, 3))
    tree, each = TriangleTree(corners), np.ones((len(corners), 1))
    distances = np.array([distance_to_triangles(each * point, corners) for point in points])
    assert tree.nearest(points)[0] == pytest.approx(distances.min(axis=1))
    assert set(zip(*tree.within(points, 0.3), strict=True)) == set(
        zip(*np.nonzero(distances <= 0.3), strict=True)
    )
    reaches = np.array(
        [ray_distances(each * p, each * d, corners) for p, d in zip(points, directions, strict=True)]
    )
    assert tree.cast(points, directions)[0] == pytest.approx(
        np.where(reaches > 0, reaches, np.inf).min(axis=1)
    )


def test_unprojection_undoes_a_perspective_camera():
    points = np.random.default_rng(0).uniform(-1, 1, (20, 3)) - (0, 0, 5)
    to_screen = np.array([[300, 0, -160, 0], [0, -300, -120, 0], [0, 0, -1.02, -0.2], [0, 0, -1, 0]])
    clip = np.column_stack([points, np.ones(20)]) @ to_screen.T
    assert unproject(clip[:, :3] / clip[:, 3:], to_screen) == pytest.approx(points)


def test_clustering_keeps_every_frame_within_the_radius():
    random = np.random.default_rng(0)
    frames = [random.uniform(0, 1, (300, 3)) * (1, 1, 0) + (0.7 * step, 0, 0) for step in range(4)]
    centres = adaptive_centres(frames, 0.25)
    gaps = np.linalg.norm(np.concatenate(frames)[:, None] - centres, axis=-1).min(axis=1)
    assert gaps.max() <= 0.25
    assert len(adaptive_centres(frames * 3, 0.25)) == len(centres) < 80


def histogram_of(colors):
    return histograms(np.array(colors, np.uint8), np.zeros(len(colors), int), 1)


def test_histogram_distances_are_those_of_opencv():
    first, second = (histogram_of(np.random.default_rng(s).integers(0, 120 * s, (500, 3))) for s in (1, 2))

    def opencv(method):
        return cv2.compareHist(first[0].astype("f"), second[0].astype("f"), method)

    assert {name: float(distance(first, second)[0]) for name, distance in DISTANCES.items()} == pytest.approx(
        {
            "bhattacharyya": opencv(cv2.HISTCMP_BHATTACHARYYA),
            "chi_square": opencv(cv2.HISTCMP_CHISQR_ALT) / 4,
            "intersection": 1 - opencv(cv2.HISTCMP_INTERSECT),
            "correlation": 1 - opencv(cv2.HISTCMP_CORREL),
        },
        abs=1e-4,
    )


@pytest.mark.parametrize("name", DISTANCES)
def test_one_level_never_makes_a_new_colour(name):
    for color in (*np.random.default_rng(0).integers(1, 254, (100, 3)), (128, 128, 128), (2, 1, 1)):
        assert DISTANCES[name](histogram_of([color]), histogram_of([np.add(color, (1, 0, -1))])) < 0.3
    assert DISTANCES[name](histogram_of([(200, 30, 30)]), histogram_of([(30, 30, 200)])) > 0.9


@pytest.mark.parametrize(
    ("units", "length", "text"),
    [
        (Units(), 0.42, "42 cm"),
        (Units(), 0.99999, "1 m"),
        (Units(), 2470, "2.47 km"),
        (Units("METRIC", 0.001), 0.5, "0.5 mm"),
        (Units("IMPERIAL"), 0.6096, "2 ft"),
        (Units("NONE"), 3, "3 units"),
    ],
)
def test_lengths_in_words(units, length, text):
    assert units.length(length) == text
