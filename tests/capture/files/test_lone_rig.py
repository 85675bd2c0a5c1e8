"""The exporter may skip the meshes of a rig only where that changes no byte."""

import bpy
import pytest
from export_bench import character, key
from workshop import add, named, open_file, save

from sceneproof.capture.files.exporters import Exporter
from sceneproof.capture.files.lone_rig import only_a_rig_plays

pytestmark = [pytest.mark.capture, pytest.mark.usefixtures("empty_file")]


def with_a_hat_and_two_clips():
    rig, hat = named("Rig"), add("cone", "Hat")
    hat.parent, hat.parent_type, hat.parent_bone = rig, "BONE", "Bone"
    rig.animation_data.nla_tracks.new().strips.new("Walk", 1, rig.animation_data.action)
    rig.animation_data.action = None
    key(rig, "location", {1: 0, 5: 2}, 2)


def steered():
    named("Rig").pose.bones[0].constraints.new("COPY_ROTATION").target = add("cube", "Lever")


def with_a_keyed_shape():
    named().shape_key_add()
    key(named().shape_key_add(), "value", {1: 0, 9: 1})


@pytest.mark.parametrize(
    ("edit", "is_spared"), [(with_a_hat_and_two_clips, True), (steered, False), (with_a_keyed_shape, False)]
)
def test_the_file_is_the_one_that_blender_writes(tmp_path, edit, is_spared):
    character()
    edit()
    assert only_a_rig_plays({}) == is_spared
    open_file(path := save(tmp_path / "scene.blend"))
    Exporter("glb").write(tmp_path / "ours.glb")
    open_file(path)
    bpy.ops.export_scene.gltf(filepath=str(tmp_path / "plain.glb"), use_active_scene=True)
    assert (tmp_path / "ours.glb").read_bytes() == (tmp_path / "plain.glb").read_bytes()
