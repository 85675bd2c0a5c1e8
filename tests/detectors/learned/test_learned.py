"""The detectors for new views, on real renders of a glossy, textured head."""

import json
from dataclasses import replace

import bpy
import numpy as np
import pytest
from workshop import (
    ROOT,
    add,
    add_camera,
    add_texture,
    approve,
    named,
    new_file,
    open_file,
    raised,
    save,
    shader,
    validate,
)

from sceneproof.capture.render.plain_lamp import plain_lamp
from sceneproof.core.errors import SceneProofError
from sceneproof.core.geometry.arrays import normalized, sphere_directions
from sceneproof.core.io.npz import pack, unpack
from sceneproof.core.profiles.learning_settings import LearningSettings
from sceneproof.core.views.orbit import viewpoint_towards
from sceneproof.core.views.shots import Shot
from sceneproof.core.views.sweep import to_display
from sceneproof.detectors.learned import model_storage
from sceneproof.detectors.learned.color_histograms import COLOR_DESCRIPTORS
from sceneproof.detectors.learned.descriptors import SHAPE_DESCRIPTORS
from sceneproof.detectors.learned.model_building import model_of_shots
from sceneproof.detectors.learned.scores import LABELS, Calibration, joint_chance, verdicts
from sceneproof.detectors.learned.view_based import hexagonal_grid
from sceneproof.detectors.views.shot_scoring import RELIT, Placed, score_shot

SETTINGS = LearningSettings(radius=0.35)
BOX, SUN, HERE = (
    np.array([[-1.4, -0.9, -1], [1.4, 0.9, 1]]),
    normalized(np.array([0.3, -0.8, 0.5])),
    np.eye(4),
)


def view(back, size=(128, 96), seed=0):
    return viewpoint_towards(BOX, normalized(np.array(back, float)), 1.3, size, np.random.default_rng(seed))


def shoot(folder, viewpoints, sun=SUN):
    with plain_lamp(bpy.context.scene, folder, sun) as lamp:
        takes = list(map(lamp.shoot, viewpoints))
    lits = (to_display(0.3 * p.albedo + p.diffuse * p.irradiance[..., None] + p.highlights) for p in takes)
    return [
        Shot(p.viewpoint, p.depth, lit, ids=p.marked.astype(int), names=("Prop",))
        for p, lit in zip(takes, lits, strict=True)
    ]


def build_head(folder):
    new_file()
    head = add("monkey")
    head.pass_index = 1
    add_texture(head, folder / "paint.png")
    shader(head).inputs["Roughness"].default_value = 0.35
    bpy.ops.object.shade_smooth()
    return head


@pytest.fixture(scope="module")
def world(tmp_path_factory):
    """A model of the head's front, and new shots of it by name."""
    folder = tmp_path_factory.mktemp("head")
    head, front = build_head(folder), view((0.2, -1, 0.2), (200, 150))
    fronts = [back for back in sphere_directions(160) if back[1] < -0.5]
    seen = [(shot, "Prop", HERE) for shot in shoot(folder, [view(b, seed=i) for i, b in enumerate(fronts)])]
    new = [front, front.resized(400), view((0, 1, 0))]
    shots = dict(zip(("sound", "large", "behind"), shoot(folder, new), strict=True))
    (shots["relit"],) = shoot(folder, [front], normalized(np.array([-0.7, -0.5, 0.5])))
    wall = add("cube", "Wall", location=(0.9, -1.6, 0.3), size=1.2)
    wall.visible_shadow = False
    (shots["occluded"],) = shoot(folder, [front])
    wall.hide_render = True
    top = max(head.data.vertices, key=lambda vertex: vertex.co.z)
    top.co.z += 0.3
    (shots["spike"],) = shoot(folder, [front])
    return seen, model_of_shots(seen, SETTINGS, learn=True), shots, np.array(top.co)


def judged(world, shot, matrix=HERE):
    return score_shot(shot, [Placed("Prop", world[1], matrix)], SETTINGS)


def found(world, shot):
    return {verdict.kind: verdict for verdict in verdicts(judged(world, shot).scores, 0.01)}


def with_patch(shot, **values):
    """Changes a square in the middle of the face."""
    column, row, _ = shot.viewpoint.project(np.array([[0, -0.75, 0.1]]))[0].astype(int)
    passes = {name: getattr(shot, name).copy() for name in values}
    for name, value in values.items():
        passes[name][row - 12 : row + 12, column - 12 : column + 12] = value
    return replace(shot, **passes), (row, column)


@pytest.mark.parametrize("name", ["sound", "large", "occluded"])
def test_every_detector_judges_a_sound_view_and_none_objects(world, name):
    assert {score.detector for score in judged(world, world[2][name]).scores} == set(LABELS)
    assert not found(world, world[2][name])


def test_a_side_that_was_never_approved_is_not_called_wrong(world):
    assert not found(world, world[2]["behind"])
    assert not any(s.detector.startswith(("ann", "som")) for s in judged(world, world[2]["behind"]).scores)


def test_an_object_that_is_wholly_hidden_gets_no_verdict(world):
    shot = world[2]["sound"]
    assert not judged(world, replace(shot, depth=np.full_like(shot.depth, 0.5), ids=shot.ids * 0)).scores


def test_a_spike_is_found_and_measured(world):
    (verdict,) = found(world, world[2]["spike"]).values()
    assert verdict.kind == "shape" and "hausdorff" in verdict.detectors
    assert np.linalg.norm(verdict.strongest.location - world[3]) < 0.1
    assert 0.2 < verdict.strongest.distance < 0.32


def test_screen_space_needs_no_ids_and_its_maps_show_the_place(world):
    shot, place = with_patch(replace(world[2]["sound"], ids=None), lit=(255, 0, 255))
    scored = judged(world, shot)
    assert {kind: verdict.detectors for kind, verdict in found(world, shot).items()} == {"color": ("screen",)}
    assert scored.consistency[place] < 0.5 and scored.confidence[place] > 0.8
    assert np.nanmedian(scored.consistency) > 0.9
    assert np.isnan(scored.consistency[0, 0]) and scored.confidence[0, 0] == 0


def test_a_hole_is_a_change_of_shape(world):
    shot, _ = with_patch(world[2]["sound"], depth=np.nan, ids=0)
    assert list(found(world, shot)) == ["shape"]


def test_noise_is_a_change_of_colour_on_which_detectors_agree(world):
    shot = world[2]["sound"]
    noisy = np.clip(shot.lit + np.random.default_rng(0).normal(0, 30, shot.lit.shape), 0, 255).astype(
        np.uint8
    )
    assert {"histogram", "screen", "som_color"} <= set(
        found(world, replace(shot, lit=noisy))["color"].detectors
    )


def test_a_moved_sun_is_told_from_a_changed_object(world):
    assert not found(world, world[2]["relit"])
    assert judged(world, world[2]["relit"]).withheld == {"Prop": RELIT}


def test_an_object_is_judged_where_it_stands_now(world):
    shot, moved = world[2]["spike"], np.diag([3.0, 3, 3, 1])
    moved[:3, 3] = (50, 0, -7)
    pose = shot.viewpoint.pose.copy()
    pose[:, 3] = moved @ pose[:, 3]
    shot = replace(shot, viewpoint=replace(shot.viewpoint, pose=pose), depth=shot.depth * 3)
    (verdict,) = verdicts(judged(world, shot, moved).scores, 0.01)
    assert verdict.strongest.distance == pytest.approx(
        3 * found(world, world[2]["spike"])["shape"].strongest.distance, 0.01
    )


def test_training_is_seeded_and_a_stored_model_judges_alike(world):
    seen, model, shots, _ = world
    content = model_storage.encode(model)
    assert model_storage.encode(model_of_shots(seen, SETTINGS, learn=True)) == content
    again = judged((seen, model_storage.decode(content)), shots["spike"]).scores
    assert [score.chance for score in again] == [
        score.chance for score in judged(world, shots["spike"]).scores
    ]


def test_too_few_frames_learn_nothing_and_calibrate_nothing(world):
    assert not model_of_shots(world[0][:8], SETTINGS, learn=True).is_learned
    assert not model_of_shots(world[0][:1], SETTINGS, learn=True).calibrations
    assert model_of_shots([(world[0][0][0], "Other", HERE)], SETTINGS, learn=True) is None


def test_the_stored_format_is_still_read_and_a_newer_one_refused(world):
    content = (ROOT / "tests/stored/learned-1.npz").read_bytes()
    stored = (None, model_storage.decode(content))
    assert not found(stored, world[2]["sound"])
    assert "shape" in found(stored, world[2]["spike"])
    arrays = unpack(content, dict)
    notes = json.dumps(json.loads(arrays["notes"].tobytes()) | {"format": 2})
    with pytest.raises(SceneProofError, match="Update SceneProof"):
        model_storage.decode(pack(arrays | {"notes": np.frombuffer(notes.encode(), np.uint8)}))
    with pytest.raises(ValueError, match="differ in length"):
        model_storage.decode(pack(arrays | {"cloud.reach": arrays["cloud.reach"][:5]}))


def test_calibration_keeps_its_rate_for_one_view_and_for_many():
    random = np.random.default_rng(0)
    draws = np.exp(random.normal(size=(300, 34)))
    chances = np.array([list(map(Calibration(row[:24]).chance, row[24:])) for row in draws])
    assert 0.02 < (chances <= 0.05).mean() < 0.065
    assert np.mean([joint_chance(row) <= 0.05 for row in chances]) < 0.08
    calibration = Calibration(np.exp(random.normal(size=24)))
    assert calibration.chance(calibration.threshold(0.001)) == pytest.approx(0.001)


def test_the_descriptors_and_the_grid_are_those_of_the_thesis():
    assert (len(SHAPE_DESCRIPTORS), SHAPE_DESCRIPTORS[9], SHAPE_DESCRIPTORS[6]) == (
        15,
        (0, 4, 5, 6),
        (1, 2, 3),
    )
    assert [COLOR_DESCRIPTORS[n] for n in (6, 7, 12, 17)] == [(20, 0, 0), (8, 2, 0), (13, 7, 0), (10, 5, 5)]
    grid = hexagonal_grid(5)
    assert np.isclose(np.linalg.norm(grid - grid[12], axis=1), 1).sum() == 6


@pytest.mark.capture
def test_approve_learn_catches_a_lost_highlight_and_blames_no_lamp(tmp_path):
    build_head(tmp_path)
    bpy.ops.object.light_add(type="SUN")
    (tmp_path / "sceneproof.toml").write_text("[learning]\nviews = 48\nradius = 0.35\n")
    path, only = save(tmp_path / "scene.blend"), ("shape", "color")
    approve(path, only=only, learn=True)
    open_file(path)
    add_camera((1.5, -5, 1))
    bpy.context.scene.render.resolution_y = 640
    named("Sun").data.color, named("Sun").rotation_euler = (1, 0.2, 0.1), (1, 0, 2)
    assert not raised(validate(save(path), only=only, use_cache=False))
    open_file(path)
    shader(named()).inputs["Roughness"].default_value = 1
    report = validate(save(path), only=only)
    assert raised(report) == [("color.changed", "Prop")]
    assert LABELS["ann_color"] in repr(report.findings) or "ann_color" in repr(report.findings)
