"""What the sequencer and the compositor make of a shot is checked too."""

import wave

import bpy
import pytest
from small_shot import compositor, key, scene, small_shot, strips
from workshop import approve, named, open_file, save, validate

from sceneproof.capture.compat import compositor_of

pytestmark = pytest.mark.capture
CHECKS = ("picture", "scene.moved", "scene.delivery")


@pytest.fixture
def path(tmp_path):
    small_shot()
    scene().frame_end = 2
    return tmp_path / "shot.blend"


def store(path):
    approve(save(path), only=CHECKS)
    open_file(path)


def found(path):
    """The file is open again afterwards."""
    findings = validate(save(path), only=CHECKS).findings
    open_file(path)
    return sorted((finding.check, *(each.label for each in finding.differences)) for finding in findings)


def show_new_scene():
    """Gives the one that was shown."""
    shot, bpy.context.window.scene = scene(), bpy.data.scenes.new("Edit")
    render = scene().render
    render.engine, render.resolution_x, render.resolution_y, scene().frame_end = "CYCLES", 96, 54, 2
    return shot


def test_a_scene_of_strips_is_checked_and_leaves_a_shot_its_own_findings(path):
    shot = show_new_scene()
    strips().new_scene("Shot", shot, 1, 1)
    store(path)
    named("Vase").location.x = 2
    assert [check for check, *_ in found(path)] == ["scene.moved"]
    strips()["Shot"].mute = True
    assert ("picture.changed", "Mute") in found(path)
    strips().remove(strips()["Shot"])
    assert "picture.changed" in [check for check, *_ in found(path)]


@pytest.mark.parametrize("kind", ["Object", "Material"])
def test_a_rename_that_empties_a_matte_is_found_and_its_fix_cures(path, kind):
    def selected(name):
        return named(name) if kind == "Object" else named("Vase").active_material

    setattr(bpy.context.view_layer, f"use_pass_cryptomatte_{kind.lower()}", True)
    tree, layers, output = compositor()
    matte = tree.nodes.new("CompositorNodeCryptomatteV2")
    matte.name, matte.scene, matte.layer_name = "Matte", scene(), f"ViewLayer.Crypto{kind}"
    matte.matte_id = selected("Vase").name
    tree.links.new(layers.outputs[0], matte.inputs[0])
    tree.links.new(matte.outputs["Matte"], output)
    store(path)
    selected("Vase").name = "Urn"
    (finding,) = validate(save(path), only=CHECKS).findings
    assert finding.check == "picture.changed" and "Urn" in finding.fix
    open_file(path)
    compositor_of(scene()).nodes["Matte"].matte_id = "Urn"
    assert found(path) == []


def test_a_scene_that_composites_another_is_checked(path):
    shot = show_new_scene()
    tree, layers, output = compositor()
    layers.scene, invert = shot, tree.nodes.new("CompositorNodeInvert")
    tree.links.new(layers.outputs[0], invert.inputs["Color"])
    tree.links.new(invert.outputs[0], output)
    store(path)
    scene().view_settings.exposure = -2
    assert found(path) == [("picture.changed", "Exposure")]
    scene().view_settings.exposure, scene().render.use_compositing = 0, False
    assert found(path) == [("picture.changed", "Compositing")]


def record(path, pitch):
    with wave.open(str(path), "w") as file:
        file.setparams((1, 1, 8000, 0, "NONE", ""))
        file.writeframes(bytes(step * pitch % 256 for step in range(2000)))


def test_another_soundtrack_is_a_change_of_the_delivery(path):
    def edited(**values):
        before = {name: getattr(strips()[0], name) for name in values}
        for name, value in values.items():
            setattr(strips()[0], name, value)
        findings = found(path)
        for name, value in before.items():
            setattr(strips()[0], name, value)
        return findings

    record(voice := path.with_name("voice.wav"), 5)
    key(strips().new_sound("Voice", str(voice), 1, 1), "pan", {1: 0, 2: 1})
    store(path)
    assert edited(name="Take 2", channel=4, show_waveform=False) == []
    assert edited(volume=0.2) == [("scene.delivery", "Volume")]
    assert edited(mute=True) == [("scene.delivery", "Mute")]
    for edit in (
        lambda: setattr(scene().sequence_editor.channels[1], "mute", True),
        lambda: setattr(scene(), "audio_volume", 0.5),
        lambda: key(strips()[0], "pan", {2: -1}),
        lambda: record(voice, 9),
        lambda: strips().remove(strips()[0]),
    ):
        approved = save(path).read_bytes(), voice.read_bytes()
        edit()
        assert [check for check, *_ in found(path)] == ["scene.delivery"]
        path.write_bytes(approved[0])
        voice.write_bytes(approved[1])
        open_file(path)
