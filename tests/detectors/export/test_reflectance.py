"""Specular inputs that a format spells otherwise, as in files from before Blender 4."""

import pytest
from export_bench import check, only_fault
from workshop import add, add_texture, blotches, plug, shader

pytestmark = pytest.mark.usefixtures("empty_file")


@pytest.mark.parametrize(("kind", "level"), [("glb", 1.0), ("fbx", 0.5)])
def test_an_old_default_ior_and_a_high_specular_level_are_no_loss(tmp_path, kind, level):
    add_texture(prop := add("cube"), tmp_path / "dark.png", blotches() // 32)
    shader(prop).distribution, shader(prop).inputs["Roughness"].default_value = "GGX", 1
    shader(prop).inputs["IOR"].default_value = 1.45
    shader(prop).inputs["Specular IOR Level"].default_value = level
    assert check(tmp_path, kind, only=("color",)).findings == ()


def test_they_hide_no_other_loss(tmp_path):
    shader(prop := add("cube")).inputs["IOR"].default_value = 1.45
    plug(shader(prop), "Base Color", "ShaderNodeTexChecker")
    assert "Checker" in only_fault(check(tmp_path, only=("color",)), "color.changed").cause
