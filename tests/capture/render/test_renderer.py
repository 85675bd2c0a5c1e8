"""The renderer leaves a scene as it found it."""

import ctypes

import bpy
import numpy as np
import pytest
from shadow_scenes import add_light, yard
from workshop import raised, save, validate

from sceneproof.capture.render.overrides import Overrides
from sceneproof.capture.render.plain_lamp import plain_lamp
from sceneproof.capture.scene.viewpoints import viewpoints_of

pytestmark = [pytest.mark.capture, pytest.mark.usefixtures("empty_file")]


def clear_shadow_pool_size(eevee):
    """As a file of Blender 4.0 has it. Python cannot set that."""
    memory = np.ctypeslib.as_array((ctypes.c_int32 * 64).from_address(eevee.as_pointer()))
    eevee.shadow_pool_size = "16"
    before = memory.copy()
    eevee.shadow_pool_size = "32"
    memory[(before == 16) & (memory == 32)] = 0
    assert eevee.shadow_pool_size == ""


def test_shadows_are_judged_in_a_file_with_an_enum_item_that_blender_lacks(tmp_path):
    bpy.context.scene.render.engine = "CYCLES"
    yard().visible_shadow = False
    add_light()
    clear_shadow_pool_size(bpy.context.scene.eevee)
    report = validate(save(tmp_path / "scene.blend"), only=("shadow",))
    assert raised(report) == [("shadow.missing", "Statue")]


def test_arrays_and_repeated_changes_are_undone_after_an_error():
    statue = yard()
    with pytest.raises(TypeError), Overrides() as changes:
        changes.override(statue, color=(1, 0, 0, 1), pass_index=1)
        changes.add_object(bpy.context.scene, bpy.data.lights.new("Extra", "SUN"))
        changes.override(statue, pass_index=2, rotation_mode="no such mode")
    assert (statue.color[:], statue.pass_index) == ((1, 1, 1, 1), 0)
    assert not bpy.data.lights and len(bpy.data.objects) == 3


def test_a_light_with_keys_on_its_switch_adds_nothing_to_the_plain_lamp(tmp_path):
    yard()
    (view,) = viewpoints_of(bpy.context.scene, size=32)["Camera"]

    def irradiance():
        with plain_lamp(bpy.context.scene, tmp_path) as lamp:
            return lamp.shoot(view).irradiance

    alone, sun = irradiance(), add_light()
    sun.keyframe_insert("hide_render")
    assert alone.any() and np.array_equal(irradiance(), alone)
    assert not sun.hide_render
