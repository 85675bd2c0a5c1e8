"""What a stored look keeps of its sweeps."""

from dataclasses import replace

import bpy
import numpy as np
import pytest
from workshop import add, add_texture, new_file, shader

from sceneproof.capture.render.isolated_renderer import IsolatedRenderer
from sceneproof.capture.scene.read_scene import read_scene
from sceneproof.core.baseline.appearance import decode, encode, repeats
from sceneproof.core.baseline.light_codec import pack_light, unpack_light
from sceneproof.core.io.npz import pack, unpack
from sceneproof.core.scene.rendered_scene import Detail
from sceneproof.core.views.sweep import blank_sweep


@pytest.fixture(scope="module")
def looks(tmp_path_factory):
    folder = tmp_path_factory.mktemp("looks")
    new_file()
    add("monkey", "Plain", color=(0.7, 0.2, 0.1), location=(900, 0, 0), rotation=(1, 2, 3)).scale = 1, -2, 1
    cage, texels = add("cube", "Cage"), np.random.default_rng(0).integers(0, 256, (16, 16, 4), np.uint8)
    texels[..., 3] = 255 * (texels[..., 3] > 128)
    texture = add_texture(cage, folder / "cage.png", texels)
    texture.id_data.links.new(texture.outputs["Alpha"], shader(cage).inputs["Alpha"])
    objects = read_scene(bpy.context.scene, Detail.LOOKS).objects
    renderer = IsolatedRenderer(bpy.context.scene, folder)
    looks = {obj.name: renderer.capture(obj) for obj in objects}
    plain, (obj,) = looks["Plain"], (obj for obj in objects if obj.name == "Plain")
    cameras = replace(plain.sweep.cameras, poses=plain.sweep.cameras.poses[:2], cuts=True, windows=None)
    closeup = renderer.sweep(obj, plain.surface, cameras, np.eye(4), plain.engine)
    whole = replace(plain.sweep.cameras, windows=np.tile([[0, 0], [96, 96]], (14, 1, 1)))
    too_small = replace(whole, windows=np.tile([[40, 40], [50, 50]], (14, 1, 1)))
    for name, cameras in {"Whole": whole, "Outgrown": too_small}.items():
        looks[name] = replace(
            plain, sweep=renderer.sweep(obj, plain.surface, cameras, np.eye(4), plain.engine)
        )
    return looks | {"Cut": replace(plain, closeups=(closeup,))}


def assert_kept(look, error):
    back = decode(encode(look, error))
    for rendered, stored in zip((look.sweep, *look.closeups), (back.sweep, *back.closeups), strict=True):
        for name, allowed in {"color": error, "lit": error, "shine": 2 * error}.items():
            assert np.abs(getattr(rendered, name).astype(int) - getattr(stored, name)).max() <= allowed
        for name in ("covered", "ids", "backfacing", "opacity", "grain"):
            assert np.array_equal(getattr(rendered, name), getattr(stored, name))
        assert not (np.abs(rendered.depth - stored.depth) > rendered.cameras.pixel_size / 31).any()
        assert repeats(stored, rendered)


@pytest.mark.parametrize("error", [0, 1])
@pytest.mark.parametrize("name", ["Plain", "Cage", "Cut"])
def test_a_stored_look_is_within_its_error(looks, name, error):
    assert_kept(looks[name], error)


@pytest.mark.parametrize("name", ["Plain", "Outgrown"])
def test_leaving_out_the_background_changes_no_view(looks, name):
    cropped, whole = looks[name].sweep, looks["Whole"].sweep
    assert repeats(cropped, whole) and (cropped.covered != whole.covered).sum() <= 4
    assert np.array_equal(decode(encode(looks[name])).sweep.cameras.windows, cropped.cameras.windows)


def test_a_look_without_its_images_keeps_its_shape_and_its_cameras(looks):
    whole, bare = (decode(encode(looks["Cut"]), with_images) for with_images in (True, False))
    assert bare.facts == whole.facts and np.array_equal(bare.surface.vertices, whole.surface.vertices)
    for full, blank in zip((whole.sweep, *whole.closeups), (bare.sweep, *bare.closeups), strict=True):
        assert np.array_equal(blank.cameras.poses, full.cameras.poses) and not blank.covered.any()
        assert blank.cameras.pixel_size == full.cameras.pixel_size


def test_depth_that_the_triangles_do_not_give_is_kept(looks):
    look = looks["Plain"]
    assert_kept(replace(look, surface=replace(look.surface, triangles=look.surface.triangles[:-30])), 1)
    assert_kept(replace(look, surface=replace(look.surface, triangles=look.surface.triangles[:0])), 1)
    assert_kept(replace(look, sweep=blank_sweep(look.sweep.cameras)), 1)


@pytest.mark.parametrize(
    ("name", "damaged"),
    [
        ("outlines", np.zeros((2, 2000, 2000), np.uint8)),
        ("outlines", np.zeros((2, 50, 50), np.uint8)),
        ("residuals", np.zeros(7, np.int8)),
        ("nonzero", np.zeros(7, np.uint8)),
        ("coding", np.array([1, 0], np.uint8)),
        ("windows", np.zeros(3, np.uint16)),
    ],
)
def test_arrays_that_do_not_fit_together_are_refused(looks, name, damaged):
    with pytest.raises(ValueError):
        decode(pack(unpack(encode(looks["Plain"]), dict) | {name: damaged}))


def test_a_plain_prop_is_small_and_always_the_same(looks):
    assert encode(looks["Plain"]) == encode(looks["Plain"])
    assert len(encode(looks["Plain"])) < 50_000


@pytest.mark.parametrize("error", [0, 1])
@pytest.mark.parametrize("levels", [(0, 255), (0, 1, 254, 255), range(256)])
def test_noise_of_any_contrast_is_within_the_error(error, levels):
    random = np.random.default_rng(0)
    covered = random.random((2, 30, 30)) < 0.8
    passes = [random.choice(np.array(levels, np.uint8), (channels, covered.sum())) for channels in (3, 1, 3)]
    restored = unpack_light(covered, pack_light(covered, *passes, error).__getitem__)
    for before, after, allowed in zip(passes, restored, (error, 2 * error, error), strict=True):
        assert np.abs(before.astype(int) - after).max() <= allowed
