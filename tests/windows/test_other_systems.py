"""A shot with clips that one operating system approved passes on another, with no render.

Each run leaves its project in SCENEPROOF_APPROVED_HERE, and judges those in SCENEPROOF_APPROVED_ELSEWHERE.
"""

import os
import shutil
import sys
from pathlib import Path

import bpy
import pytest
from characters import game_asset, key_of
from small_shot import key, scene, small_shot
from workshop import add_texture, approve, named, open_file, raised, save, validate

HERE, ELSEWHERE = (os.environ.get(f"SCENEPROOF_APPROVED_{place}") for place in ("HERE", "ELSEWHERE"))


@pytest.fixture
def renders():
    written = []
    bpy.app.handlers.render_write.append(note := bpy.app.handlers.persistent(lambda *_: written.append(1)))
    yield written
    bpy.app.handlers.render_write.remove(note)


@pytest.mark.skipif(not HERE, reason="SCENEPROOF_APPROVED_HERE names no folder")
def test_approve_for_the_other_systems(renders):
    folder = Path(HERE, sys.platform)
    small_shot()
    game_asset()
    add_texture(named("Vase"), folder / "textures" / "глазурь.png")
    # Each system's compiler rounds sines and bevels in its own way.
    named("Vase").rotation_euler = (0.1, 0.2, 0.7)
    named("Vase").modifiers.new("Bevel", "BEVEL").segments = 2
    named("Ball").modifiers.new("Subdivision", "SUBSURF").render_levels = 1
    named("HeroRig").location.x = -2.5
    key(named("Crate"), "rotation_euler", {1: (0, 0, 0), 11: (0, 0, 1.1)})
    key(scene().camera.data, "lens", {1: 35, 11: 42})
    save(path := folder / "shot.blend")
    bpy.ops.file.make_paths_relative()
    approve(save(path))
    assert renders


@pytest.mark.skipif(not ELSEWHERE, reason="SCENEPROOF_APPROVED_ELSEWHERE names no folder")
def test_what_they_approved_passes_with_no_render_and_still_guards(renders, tmp_path):
    theirs = [folder for folder in Path(ELSEWHERE).iterdir() if folder.name != sys.platform]
    assert theirs
    for folder in theirs:
        path = shutil.copytree(folder, tmp_path / folder.name) / "shot.blend"
        for is_saved_here in (False, True):
            renders.clear()
            if is_saved_here:
                # Or the file's bytes alone could show that nothing has changed.
                open_file(path)
                save(path)
            report = validate(path)
            assert (report.status, raised(report), len(renders)) == ("passed", [], 0), folder.name

        open_file(path)
        key_of("Wave").co.y *= -1
        scene().view_settings.exposure = 1
        assert raised(validate(save(path))) == [("contract.clips", "HeroRig"), ("picture.changed", None)]
