"""Render Sweep and Build Point Cloud, in the worker."""

import sys

import bpy
import cv2
import numpy as np
import pytest
import workshop

from sceneproof.core.views.inspection_data import PASS_LABELS, SegmentedCloud, SweepSheets
from sceneproof.pipeline.process import worker
from sceneproof.pipeline.process.job import Source
from sceneproof.pipeline.process.supervisor import run_to_end
from sceneproof.pipeline.verb_jobs import ObjectSweepJob, PointCloudJob
from sceneproof.reports import ply


@pytest.fixture
def ball(empty_file, tmp_path):
    workshop.add("cube", "Hidden").hide_render = True
    workshop.add("uv_sphere", "Ball", color=(0.8, 0.05, 0.05), location=(5, 0, 0))
    return Source(workshop.save(tmp_path / "ball.blend"))


def captured(verb, source, kind, names=("Ball",)):
    *events, report = worker.work(verb((source,), objects=names), source, source.path.parent)
    return [event for event in events if isinstance(event, kind)], report


def decoded(png):
    return cv2.imdecode(np.frombuffer(png, np.uint8), cv2.IMREAD_UNCHANGED).astype(int)


@pytest.mark.capture
def test_a_sweep_has_every_pass_and_says_what_it_left_out(ball):
    (sweep,), report = captured(ObjectSweepJob, ball, SweepSheets, ("Ball", "Hidden"))
    assert list(sweep.sheets) == list(PASS_LABELS)
    assert report.notes == ("'Hidden' cannot be swept, because it is disabled in renders.",)
    color, depth = decoded(sweep.sheets["color"]), decoded(sweep.sheets["depth"])
    assert color[64, 64, 2] > 2 * color[64, 64, 1] and color[0, 0, 3] == 0
    assert depth[64, 64, 0] > depth[64, 10, 0]


def test_an_unknown_object_is_an_error(ball):
    assert "Did you mean 'Ball'?" in captured(ObjectSweepJob, ball, SweepSheets, ("Bal",))[1].error


def test_a_cloud_lies_on_the_surface_and_blender_reads_its_ply(ball, tmp_path):
    (cloud,), _ = captured(PointCloudJob, ball, SegmentedCloud)
    np.testing.assert_allclose(np.linalg.norm(cloud.points, axis=1), 1, atol=0.02)
    assert len(np.unique(cloud.segments)) > 10
    (tmp_path / "ball.ply").write_bytes(ply.render(cloud))
    workshop.new_file()
    bpy.ops.wm.ply_import(filepath=str(tmp_path / "ball.ply"))
    mesh = bpy.context.object.data
    assert len(mesh.vertices) == len(cloud.points)
    assert mesh.vertices[-1].co[:] == pytest.approx(cloud.points[-1])
    assert mesh.color_attributes[0].data[-1].color_srgb[:3] == pytest.approx(cloud.colors[-1] / 255, abs=0.01)
    assert mesh.attributes["segment"].data[-1].value == cloud.segments[-1]


def test_eevee_sees_what_cycles_sees(ball):
    material = bpy.data.objects["Ball"].active_material
    material.surface_render_method = "BLENDED"
    workshop.save(ball.path)
    events = []
    report = run_to_end(ObjectSweepJob((ball,), objects=("Ball",), engine="eevee"), events.append)
    if report.files[0].error.startswith("EEVEE could not render"):
        pytest.skip(report.files[0].error)
    (eevee,) = (event for event in events if isinstance(event, SweepSheets))
    (cycles,), _ = captured(ObjectSweepJob, ball, SweepSheets)
    assert eevee.sheets["lit"] != cycles.sheets["lit"]
    for name in ("depth", "color", "backfacing", "ids", "lit"):
        assert np.abs(decoded(eevee.sheets[name]) - decoded(cycles.sheets[name])).mean() < 3, name


@pytest.mark.skipif(sys.platform != "linux", reason="hides the drivers through Linux's loaders")
def test_eevee_without_a_graphics_driver_says_so(ball, monkeypatch, tmp_path):
    for name in ("__EGL_VENDOR_LIBRARY_FILENAMES", "VK_ICD_FILENAMES"):
        monkeypatch.setenv(name, str(tmp_path / "absent.json"))
    monkeypatch.delenv("DISPLAY", raising=False)
    (file,) = run_to_end(ObjectSweepJob((ball,), objects=("Ball",), engine="eevee")).files
    assert file.error.startswith("EEVEE could not render. It needs a working OpenGL")
