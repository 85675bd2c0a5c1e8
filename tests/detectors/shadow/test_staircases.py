"""Algorithm 6.1 on generated pictures, and the verb that takes pictures from any engine."""

import json

import cv2
import numpy as np
import pytest
from staircases import blocky_disc, circle, drawn, staircase, straight_edge, text

from sceneproof.cli.entry import main
from sceneproof.core.shadows.shadow_renders import ShadowImage
from sceneproof.core.views.shots import Shot, Viewpoint, perspective
from sceneproof.detectors.registry import select
from sceneproof.detectors.shadow.stair_steps import find_staircases


def is_jagged(image, **options):
    return find_staircases(image, **options).edges.any()


def written(path, image):
    assert cv2.imwrite(str(path), np.round(image * 255).astype(np.uint8))
    return str(path)


@pytest.mark.parametrize("step", [3, 4, 7, 12, 20])
@pytest.mark.parametrize("smooth", [False, True])
def test_staircases_are_found_and_measured_at_any_angle(step, smooth):
    size = (80 + 5 * step,) * 2
    for angle in (0, 13, 45, 71, 128, 200, 309):
        found = find_staircases(staircase(step, angle, size=size, smooth=smooth))
        assert found.edges.any(), angle
        assert np.median(found.steps) == pytest.approx(step, abs=1.5, rel=0.2), angle


def test_steps_are_found_when_long_skewed_or_curved():
    assert is_jagged(staircase(4, 20, slope=0.2, size=(160, 160)))
    assert is_jagged(drawn(lambda x, y: np.floor(y / 6) > np.floor((x + 0.6 * y) / 10), 10, (160, 160)))
    assert is_jagged(drawn(lambda x, y: np.hypot(x // 8, y // 8) > 7.5, 25, (160, 160)))


@pytest.mark.parametrize(("step", "angle"), [(11, 0), (13, 53), (18, 0), (16, 20)])
def test_a_small_blocky_disc_is_found(step, angle):
    assert is_jagged(blocky_disc(step, 95, angle))


@pytest.mark.parametrize(("step", "slope"), [(4, 1 / 20), (12, 1 / 13)])
def test_an_edge_that_nearly_follows_the_grid_is_found(step, slope):
    assert is_jagged(staircase(step, 0, slope=slope, size=(560, 100)))


def test_square_shapes_and_letters_that_run_together_are_not():
    assert not is_jagged(
        drawn(lambda x, y: (np.minimum(abs(x), abs(y)) > 15) | (np.maximum(abs(x), abs(y)) > 60), 20)
    )
    assert not is_jagged(drawn(lambda x, y: (x % 50 > 14) & (y % 50 > 14), 20))
    for font, scale, thickness in ((1, 1.16, 3), (6, 1.36, 3)):
        page = np.full((70, 320), 255, np.uint8)
        cv2.putText(page, "WAVE ZIGZAG quick brown", (3, 45), font, scale, 0, thickness)
        assert not is_jagged(page / 255)


def test_a_shadow_catchers_picture_is_read_from_its_alpha(tmp_path):
    shadow = 1 - staircase(8, 20, size=(128, 128))
    assert (
        main(["shadow-check", written(tmp_path / "caught.png", np.dstack([0 * shadow] * 3 + [shadow]))]) == 1
    )


def test_steps_are_found_in_a_pale_shadow_on_uneven_ground():
    ground = np.linspace(0.55, 1, 160)
    assert is_jagged((0.6 + 0.4 * staircase(8, 30, size=(160, 160))) * ground)


@pytest.mark.parametrize("smooth", [False, True])
def test_straight_edges_and_circles_are_not(smooth):
    options = {"size": (112, 112), "smooth": smooth}
    assert [angle for angle in range(0, 46, 3) if is_jagged(straight_edge(angle, **options))] == []
    assert [radius for radius in (3, 5, 8, 13, 21, 34, 50) if is_jagged(circle(radius, **options))] == []


@pytest.mark.parametrize(
    "font", [cv2.FONT_HERSHEY_SIMPLEX, cv2.FONT_HERSHEY_DUPLEX, cv2.FONT_HERSHEY_COMPLEX]
)
@pytest.mark.parametrize(("scale", "thickness"), [(0.4, 1), (1, 2), (1, 4)])
def test_text_is_not(font, scale, thickness):
    assert not is_jagged(text(font, scale, thickness, size=(round(380 * scale), round(200 * scale + 50))))


def test_a_run_needs_enough_corners_and_its_straight_neighbours_are_left_out():
    image = drawn(lambda x, y: y // 10 > np.clip(x // 10, -3, 2), 0)
    columns = np.nonzero(find_staircases(image).edges)[1]
    assert 90 < columns.min() < 115 and 140 < columns.max() < 165
    assert not is_jagged(image, min_corners=12)


def test_steps_in_a_far_tile_of_a_large_picture_are_in_their_place():
    image = np.ones((130, 1400), np.float32)
    image[:, 1200:1330] = staircase(8, 0, size=(130, 130))
    found = find_staircases(image)
    assert found.corners[:, 0].min() > 1195 and np.nonzero(found.edges)[1].min() > 1195


def test_a_shot_names_the_receiver_and_puts_the_outline_in_the_world():
    image, viewpoint = staircase(8, 0, size=(96, 96)), Viewpoint(np.eye(4), perspective(1, 1, 0.1, 9), 96, 96)
    shot = Shot(viewpoint, np.full(image.shape, 5.0), ids=np.full(image.shape, 2), names=("Car", "Road"))
    (finding,) = select(["shadow.aliasing"])[0].run(ShadowImage("frame 3", image, shot))
    assert (finding.check, finding.object) == ("shadow.aliasing", "Road")
    assert len(finding.illustration.lines) > 50
    assert finding.illustration.lines[..., 2] == pytest.approx(-5)


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp"])
def test_the_verb_judges_each_file(tmp_path, suffix):
    steps = written(tmp_path / f"steps.{suffix}", staircase(8, 20, size=(128, 128)))
    disc = written(tmp_path / f"disc.{suffix}", circle(40, size=(128, 128)))
    assert main(["shadow-check", steps, disc, "--json", str(tmp_path / "report.json")]) == 1
    files = json.loads((tmp_path / "report.json").read_text())["files"]
    assert [[finding["check"] for finding in file["findings"]] for file in files] == [["shadow.aliasing"], []]


def test_steps_that_the_reference_has_too_are_no_fault(tmp_path):
    steps = written(tmp_path / "steps.png", staircase(8, 0, size=(128, 128)))
    paler = written(tmp_path / "paler.png", 0.4 + 0.6 * staircase(8, 0, size=(128, 128)))
    straight = written(tmp_path / "straight.png", drawn(lambda x, y: y > x + 4, 0, (128, 128)))
    assert main(["shadow-check", steps, "--reference", paler]) == 0
    assert main(["shadow-check", steps, "--reference", straight]) == 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "it is empty"),
        (b"hello", "not a PNG"),
        (b"\xff\xd8\xff", "damaged JPEG"),
    ],
)
def test_a_bad_file_is_named_and_stops_no_other(tmp_path, capsys, content, cause):
    if content is not None:
        (tmp_path / "bad.png").write_bytes(content)
    steps = written(tmp_path / "steps.png", staircase(8, 20, size=(128, 128)))
    assert main(["shadow-check", str(tmp_path / "bad.png"), steps]) == 2
    said = capsys.readouterr()
    assert "bad.png" in said.err and cause in said.err and "staircase" in said.out


def test_pictures_of_odd_sizes(tmp_path, capsys):
    dot, strip = (
        written(tmp_path / "dot.png", np.ones((1, 1))),
        written(tmp_path / "strip.png", np.eye(2, 50)),
    )
    assert main(["shadow-check", dot, strip]) == 0
    assert "shows no shadow" in capsys.readouterr().out
    assert main(["shadow-check", dot, "--reference", strip]) == 2
    assert "it is 1 x 1 pixels, and the reference 50 x 2" in capsys.readouterr().err
