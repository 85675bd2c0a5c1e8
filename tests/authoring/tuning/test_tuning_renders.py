"""Whatever a study accepts shows: in the live preview if it can, and otherwise in Blender's own renders."""

import json
import time

import bpy
import cv2
import numpy as np
import pytest
from crowd_server import Server, lit_prop, new_study, tune
from small_shot import invert_in_compositor
from workshop import add, named, open_file, plug, save, shader

from sceneproof.authoring.tuning.blender.candidate_renders import jpeg_of
from sceneproof.authoring.tuning.blender.parameter_trials import ParameterTrials
from sceneproof.authoring.tuning.blender.tunables import resolve
from sceneproof.authoring.tuning.parameter_space import Parameter
from sceneproof.core.errors import SceneProofError
from sceneproof.pipeline.process.job import Job, Source
from sceneproof.pipeline.process.opened_file import OpenedFile

pytestmark = pytest.mark.usefixtures("empty_file")
NODES = 'materials["Prop paint"].node_tree.nodes'
METALLIC = f'{NODES}["Principled BSDF"].inputs["Metallic"].default_value', 0, 1
SIZE = 'objects["Prop"].scale[2]', 0.5, 2


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(jpeg, np.uint8), cv2.IMREAD_COLOR).astype(int)


def measured(folder, ranges, for_page=True, is_picking=True):
    """The parameters are named by their place."""
    opened = OpenedFile(Job(), Source(save(folder / "scene.blend")), folder)
    parameters = [
        Parameter(str(place), low, high, 0, resolve(path).value, path=path)
        for place, (path, low, high) in enumerate(ranges)
    ]
    trials = ParameterTrials(opened, parameters)
    steps = trials.for_page() if for_page else trials.for_viewport((), is_picking)
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value, opened


@pytest.mark.capture
def test_the_page_plays_shapes_and_paint_and_gets_renders_of_the_rest(tmp_path):
    checks = plug(shader(lit_prop()), "Base Color", "ShaderNodeTexChecker")
    bpy.ops.object.empty_add()
    named("Camera").parent = named("Empty")
    rendered = [
        ('cameras["Lens"].lens', 20, 80),
        ('objects["Empty"].location[0]', -1, 1),
        ('lights["Sun"].energy', 1, 5),
        ('objects["Sun"].rotation_euler[0]', 0, 1.5),
        ('scenes["Scene"].view_settings.gamma', 0.7, 1.4),
        (f'{NODES}["{checks.name}"].inputs["Scale"].default_value', 2, 6),
    ]
    nowhere = [('objects["Prop"].pass_index', 0, 9), ('cameras["Lens"].clip_end', 100, 200)]
    display, _ = measured(tmp_path, [*rendered, METALLIC, SIZE, *nowhere])
    assert (display.only_rendered, display.unseen) == (tuple("012345"), ("8", "9"))
    assert display.frames == (1,) and not display.pose
    display, _ = measured(tmp_path, [METALLIC, SIZE])
    assert not display.only_rendered + display.unseen
    assert measured(tmp_path, [METALLIC, SIZE], for_page=False)[0].only_rendered == ("0",)


@pytest.mark.capture
def test_what_the_camera_misses_is_seen_from_elsewhere_and_what_is_hidden_is_refused(tmp_path):
    lit_prop().location.y = -30
    display, _ = measured(tmp_path, [METALLIC])
    assert display.pose and display.only_rendered == ("0",)
    add("cube", "Crate", location=named().location, size=3)
    assert measured(tmp_path, [METALLIC])[0].unseen == ("0",)


@pytest.mark.capture
def test_a_change_of_motion_is_a_film_even_if_it_comes_late_and_in_the_dark(tmp_path):
    lit_prop()
    bpy.data.objects.remove(named("Sun"))
    wave = named().modifiers.new("Wave", "WAVE")
    wave.time_offset, wave.height, wave.width, bpy.context.scene.frame_end = 6, 1, 4, 16
    display, opened = measured(
        tmp_path, [('objects["Prop"].modifiers["Wave"].speed', 0.1, 0.5), METALLIC], False
    )
    assert display.is_unlit and display.frames == tuple(range(1, 17, 2)) and display.frames_a_second == 12
    frames = decoded(jpeg_of(opened, display)).reshape(8, 48, 64, 3)
    assert np.abs(frames[1] - frames[0]).mean() < 0.1 < np.abs(frames[6] - frames[0]).mean()
    assert opened.blender_scene.world is None


@pytest.mark.capture
def test_a_scene_that_cannot_be_rendered_still_plays_on_the_page(tmp_path):
    lit_prop()
    bpy.context.scene.render.use_border, bpy.context.scene.render.border_max_x = True, 0
    display, _ = measured(tmp_path, [SIZE])
    assert not display.only_rendered + display.unseen
    with pytest.raises(SceneProofError, match="cannot render"):
        measured(tmp_path, [('cameras["Lens"].lens', 20, 80)])


def test_shapes_are_picked_from_solid_renders_which_must_show_them(tmp_path):
    lit_prop().modifiers.new("Smooth", "SUBSURF")
    only_in_the_viewport = 'objects["Prop"].modifiers["Smooth"].levels', 0, 2
    display, _ = measured(tmp_path, [SIZE, only_in_the_viewport], for_page=False)
    assert (display.only_rendered, display.unseen) == ((), ("1",))
    display, _ = measured(tmp_path, [METALLIC, only_in_the_viewport], for_page=False, is_picking=False)
    assert (display.only_rendered, display.only_live, display.unseen) == (("0",), ("1",), ())


def test_a_lens_is_served_as_composited_renders_also_in_a_study_from_before_them(tmp_path, capsys):
    lit_prop()
    invert_in_compositor()
    scene, lens = save(tmp_path / "shot.blend"), '--parameter=cameras["Lens"].lens=20:100'
    assert (
        tune("new", tmp_path / "study", "--scene", scene, '--parameter=objects["Prop"].pass_index=0:9') == 2
    )
    assert "changes with 'Prop: Pass Index'" in capsys.readouterr().err and not (tmp_path / "study").exists()
    study = new_study(tmp_path / "study", "--scene", scene, lens)
    assert "cannot show Lens: Focal Length" in capsys.readouterr().out
    plain = json.loads((study / "study.json").read_text())
    del plain["scene"]["display"]
    (study / "study.json").write_text(json.dumps(plain))
    for render in study.glob("previews/*.jpg"):
        render.unlink()
    with Server(study) as server:
        while (answer := server.ask("/api/lineup"))[0] == 503:
            time.sleep(0.1)
        shown = sorted(answer[1]["candidates"], key=lambda each: each["values"]["Lens: Focal Length"])
        ids = [each["id"] for each in shown]
        renders = [decoded(server.ask(f"/api/renders/{each}")[1]) for each in ids]
        sizes = [(render[..., 2] < render[0, 0, 2] - 12).sum() for render in renders]
        assert sizes == sorted(sizes) and sizes[3] > 2 * sizes[0] and renders[0][0, 0].min() > 150
        assert server.ask(f"/api/previews/{ids[0]}")[1].startswith(b"glTF")
        for key, best in (("slip", ids[0]), ("meant", ids[3]), ("meant", ids[3])):
            pick = {"shown": ids, "candidate": best, "medium": "desktop"}
            assert server.ask("/api/picks", pick, Idempotency_Key=key)[0] == 200
        assert server.ask("/api/undo", {"key": "slip", "medium": "desktop"}) == (200, {"removed": True})
    assert tune("apply", study, "--top-rated") == 0
    assert "the top-rated candidate of 1 pick" in capsys.readouterr().out
    open_file(study / "best.blend")
    assert bpy.data.cameras["Lens"].lens == pytest.approx(shown[3]["values"]["Lens: Focal Length"])
