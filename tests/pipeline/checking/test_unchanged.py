"""What is skipped for being unchanged never changes a verdict."""

import bpy
import bmesh
import cv2
import numpy as np
import pytest
from mathutils import Matrix
from workshop import (
    add,
    add_texture,
    approve,
    blotches,
    edit_mesh,
    named,
    open_file,
    save,
    scatter,
    shader,
    validate,
)

from sceneproof.capture.compat import enable_nodes

pytestmark = pytest.mark.usefixtures("empty_file")
NAMES = ("Ball", "Twin", "Crate")


def build(folder):
    ball = add("uv_sphere", "Ball", segments=16, ring_count=8)
    add_texture(ball, folder / "skin.png")
    bpy.context.collection.objects.link(twin := bpy.data.objects.new("Twin", ball.data))
    twin.location.x = 3
    add("cube", "Crate", location=(6, 0, 0))
    scatter(add("plane", "Bed", location=(0, 5, 0), size=3), add("cone", "Bush", vertices=5))
    bpy.ops.object.light_add(type="POINT", location=(0, 0, 5))
    bpy.context.scene.world = bpy.data.worlds.new("World")
    enable_nodes(bpy.context.scene.world)
    bpy.context.scene.render.engine = "CYCLES"


def spike(obj, rng, folder):
    obj.data.vertices[rng.integers(len(obj.data.vertices))].co *= 2.5


def flip(obj, rng, folder):
    edit_mesh(obj, lambda mesh: mesh.faces[int(rng.integers(len(mesh.faces)))].normal_flip())


def smear(obj, rng, folder):
    obj.scale.z *= 25


def tint(obj, rng, folder):
    shader(obj).inputs["Roughness"].default_value = 0.1
    shader(obj).inputs["Base Color"].default_value = (*rng.random(3), 1)


def repaint(obj, rng, folder):
    cv2.imwrite(str(folder / "skin.png"), blotches(int(rng.integers(1, 99))))


def rename(obj, rng, folder):
    obj.name += " again"


def shift(obj, rng, folder):
    obj.location.y -= 2


def regrow(obj, rng, folder):
    named("Bush").data.vertices[5].co.z += 1


def relight(obj, rng, folder):
    named("Point").data.energy *= 3


EDITS = (spike, flip, smear, tint, repaint, rename, shift, regrow, relight)


@pytest.mark.parametrize("seed", range(3))
def test_no_cache_finds_the_same_after_random_edits(tmp_path, seed):
    build(tmp_path)
    approve(path := save(tmp_path / "scene.blend"))
    open_file(path)
    rng, objects = np.random.default_rng(seed), [named(name) for name in NAMES]
    # The seeds between them try every edit.
    for index in np.random.default_rng(0).permutation(len(EDITS))[seed::3]:
        EDITS[index](objects[rng.integers(len(objects))], rng, tmp_path)
    cached, fresh = (validate(save(path) if keep else path, use_cache=keep) for keep in (True, False))
    assert cached.findings
    assert sorted(map(repr, cached.findings)) == sorted(map(repr, fresh.findings))
    assert cached.checks == fresh.checks


def test_stricter_settings_search_a_cleared_mesh_again(tmp_path):
    ball = add("uv_sphere", segments=48, ring_count=24)
    ball.data.vertices[500].co *= 1.3
    approve(path := save(tmp_path / "scene.blend"), only=("mesh.spike",))
    assert not validate(path, only=("mesh.spike", "scene.moved")).findings
    (tmp_path / "sceneproof.toml").write_text('[checks."mesh.spike"]\nmin_reach = 1.5\n')
    assert [finding.check for finding in validate(path, only=("mesh.spike", "scene.moved")).findings] == [
        "mesh.spike"
    ]


def test_layers_that_were_apart_are_searched_again_once_their_object_is_flattened(tmp_path):
    sheets = add("plane")
    above = Matrix.Translation((0, 0, 0.1))
    edit_mesh(
        sheets, lambda mesh: bmesh.ops.create_grid(mesh, x_segments=1, y_segments=1, size=1, matrix=above)
    )
    approve(path := save(tmp_path / "scene.blend"), only=("scene.z_fighting",))
    options = {"only": ("scene.z_fighting", "scene.missing")}
    assert not validate(path, **options).findings
    open_file(path)
    named().scale.z = 1e-4
    assert [finding.check for finding in validate(save(path), **options).findings] == ["scene.z_fighting"]
