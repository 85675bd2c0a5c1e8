"""Ray casts keep double precision, although Embree has only single."""

import numpy as np
import pytest

from sceneproof.core.geometry import bvh
from sceneproof.core.geometry.arrays import dot
from sceneproof.core.geometry.bvh import TriangleTree, area_vectors, ray_distances

pytestmark = pytest.mark.capture
FLOOR = np.array([[(0, 0, 0), (1, 0, 0), (1, 1, 0)], [(0, 0, 0), (1, 1, 0), (0, 1, 0)]], float)
UP = np.array([0, 0, 1.0])


@pytest.mark.parametrize("fronts_only", [False, True])
@pytest.mark.parametrize(("size", "offset", "away"), [(1, 0, 1), (0.01, 1e6, 1), (1e-4, 0, 1e7), (1e4, 0, 0)])
def test_rays_hit_what_trying_every_triangle_finds(size, offset, away, fronts_only):
    """With `away` at 0 they start on the surface."""
    random = np.random.default_rng(0)
    corners = (random.normal(size=(300, 1, 3)) + random.normal(size=(300, 3, 3)) / 2) * size + offset
    ways = random.normal(size=(300, 3)) * size
    origins, start = corners.mean(axis=1) - ways * away, 1e-9
    reaches = np.array([ray_distances(origins, ways, np.tile(each, (300, 1, 1))) for each in corners])
    counts = (reaches > start) & ~(fronts_only & (dot(area_vectors(corners)[:, None], ways) > 0))
    expected = np.where(counts, reaches, np.inf).min(axis=0)
    assert np.isfinite(expected).sum() > 100
    distances, _ = TriangleTree(corners).cast(origins, ways, start, fronts_only=fronts_only)
    np.testing.assert_array_equal(distances, expected)


def test_seams_rims_and_corners_are_hit_from_just_above():
    place = np.array([1234.567, -0.1, 7654.321])
    spots = np.array([(x, y, 0) for x in (0, 0.3, 1) for y in (0, 0.3, 1)])
    distances, _ = TriangleTree(FLOOR + place).cast(spots + place + UP * 1e-9, -UP)
    assert distances == pytest.approx(1e-9, rel=0.01)


def test_a_front_face_is_found_on_a_back_face_and_nothing_beyond_the_end():
    tree = TriangleTree(np.concatenate([FLOOR, FLOOR[:, ::-1]]))
    origins, ways = np.array([(0.6, 0.2, z) for z in (1, -1, 3)]), np.array([-UP, UP, -UP])
    assert tree.cast(origins, ways, ends=np.full(3, 2), fronts_only=True)[1].tolist() == [0, 2, -1]


def test_rays_that_are_none_miss():
    origins, ways = np.array([(0.5, 0.2, 1), (np.nan, 0, 0), (1e30, 0, 0)]), np.array([0 * UP, UP, UP])
    assert TriangleTree(FLOOR).cast(origins, ways)[1].tolist() == [-1, -1, -1]


def test_a_tree_with_large_leaves_answers_as_one_without(monkeypatch):
    random = np.random.default_rng(0)
    corners = random.normal(size=(1003, 1, 3)) + random.normal(size=(1003, 3, 3)) / 8
    points, ways = random.normal(size=(2, 9, 3))

    def answers():
        tree = TriangleTree(corners)
        touching = sorted(zip(*tree.overlapping(points - 0.3, points + 0.3), strict=True))
        return touching, np.array(tree.nearest(points)).tolist(), np.array(tree.cast(points, ways)).tolist()

    expected = answers()
    monkeypatch.setattr(bvh, "_LARGE_TREE", 1000)
    assert answers() == expected and len(expected[0]) > 20
