"""Objects are swept with the engine that can draw them."""

import os

import bpy
import pytest
from toon_scenes import engines, toon
from workshop import (
    AGAINST_BASELINE,
    add,
    approve,
    named,
    open_file,
    raised,
    read_json,
    run_here,
    save,
    sceneproof,
    validate,
)

from sceneproof.capture.render.graphics import why_no_eevee
from sceneproof.pipeline.verb_jobs import ValidateJob

pytestmark = pytest.mark.usefixtures("empty_file")


def test_toon_material_is_swept_with_eevee_and_only_its_shape_without_graphics(tmp_path):
    if reason := why_no_eevee():
        pytest.skip(reason)
    toon()
    add("cube", "Crate", location=(4, 0, 0))
    approve(path := save(tmp_path / "scene.blend"), only=AGAINST_BASELINE)
    assert engines(path) == {"Crate": "cycles", "Prop": "eevee"}
    assert raised(validate(path, only=AGAINST_BASELINE, use_cache=False)) == []

    # Cycles draws Shader to RGB as black, and would never reach this band.
    open_file(path)
    named().active_material.node_tree.nodes["Bands"].color_ramp.elements[1].color = (1, 0, 0, 1)
    assert raised(validate(save(path), only=AGAINST_BASELINE)) == [("color.changed", "Prop")]

    open_file(path)
    named().data.vertices[0].co *= 2
    if bpy.app.build_platform != b"Linux":
        return
    no_graphics = {"__EGL_VENDOR_LIBRARY_FILENAMES": "/nonexistent", "VK_ICD_FILENAMES": "/nonexistent"}
    arguments = ("validate", save(path), "--only", "shape,color", "--json", tmp_path / "report.json")
    done = sceneproof(*arguments, env=os.environ | no_graphics)
    (entry,) = read_json(tmp_path / "report.json")["files"]
    assert (done.returncode, [finding["check"] for finding in entry["findings"]]) == (2, ["shape.changed"])
    assert [check["id"] for check in entry["checks"] if check["status"] == "error"] == ["color.changed"]


def test_named_engine_is_kept_by_the_baseline(tmp_path):
    if reason := why_no_eevee():
        pytest.skip(reason)
    toon()
    approve(path := save(tmp_path / "scene.blend"), only=AGAINST_BASELINE, engine="cycles")
    assert engines(path) == {"Prop": "cycles"}
    report = validate(path, only=AGAINST_BASELINE, engine="eevee", use_cache=False)
    assert raised(report) == []
    assert any("approved with cycles" in note for note in report.notes)
    open_file(path)
    named().active_material.node_tree.nodes["Bands"].color_ramp.elements[0].color = (1, 0, 0, 1)
    report = run_here(ValidateJob, save(path), only=AGAINST_BASELINE)
    assert report.status == "error" and any("cannot draw" in check.reason for check in report.checks)
    approve(path, only=AGAINST_BASELINE, engine="eevee")
    assert engines(path) == {"Prop": "eevee"}
