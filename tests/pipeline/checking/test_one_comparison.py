"""Every pair of sides goes through the same stages, and a new kind of evidence needs only its declaration."""

import shutil
from dataclasses import dataclass

import bpy
import pytest
from workshop import (
    AGAINST_BASELINE,
    add,
    approve,
    named,
    open_file,
    raised,
    run_here,
    save,
    scatter,
    validate,
)

from sceneproof.core.findings import Finding, Severity
from sceneproof.detectors import registry
from sceneproof.pipeline.checking.check_runner import CheckRunner
from sceneproof.pipeline.checking.file_reference import FileReference
from sceneproof.pipeline.checking.reference import BaselineReference, Reference
from sceneproof.pipeline.checking.stage import State, stage, stages_for
from sceneproof.pipeline.process.opened_file import OpenScene
from sceneproof.pipeline.stages import scene_stage
from sceneproof.pipeline.verb_jobs import CompareJob

pytestmark = pytest.mark.usefixtures("empty_file")


def both_ways(folder, edit, only):
    """What a baseline makes of the edit, and what compare does."""
    approve(path := save(folder / "scene.blend"), only=only)
    reference = shutil.copy(path, folder / "reference.blend")
    open_file(path)
    edit()
    save(path)
    return validate(path, only=only), run_here(CompareJob, path, reference=reference, only=only)


@pytest.mark.parametrize("reference", [Reference, BaselineReference, FileReference])
def test_no_stage_spoils_what_a_later_one_needs(reference):
    stages = stages_for(OpenScene, reference)
    assert len(stages) >= 3
    assert not any(early.spoils & late.needs for i, early in enumerate(stages) for late in stages[i + 1 :])


def test_compare_blames_the_edited_source_as_a_baseline_does(tmp_path):
    tree = add("cone", "Tree", location=(0, 9, 0))
    scatter(add("plane", "Field", size=8), tree)
    scatter(add("circle", "Ring", vertices=5, radius=4, location=(20, 0, 0)), tree)

    def grow():
        named("Tree").data.vertices[-1].co.z += 2

    for report in both_ways(tmp_path, grow, AGAINST_BASELINE):
        (finding,) = report.findings
        assert (finding.object, sorted(finding.related)) == ("Tree", ["Field", "Ring"])


def test_compare_judges_shadows_as_a_baseline_does(tmp_path):
    add("plane", "Ground", size=10), add("cube", location=(0, 0, 1))
    bpy.ops.object.light_add(type="SUN", rotation=(0.7, 0, 0))
    bpy.context.scene.render.engine = "CYCLES"
    reports = both_ways(tmp_path, lambda: setattr(named(), "visible_shadow", False), ("shadow",))
    assert [raised(report) for report in reports] == [[("shadow.missing", "Prop")]] * 2


def test_compare_covers_every_scene_as_a_baseline_does(tmp_path):
    add("cube")
    for scene, primitive in (("Menu", "cone"), ("Credits", "ico_sphere")):
        bpy.context.window.scene = bpy.data.scenes.new(scene)
        add(primitive, f"{scene} art")

    def edit():
        named().data.vertices[7].co.z += 1
        bpy.data.scenes["Credits"].name = "Ending"
        bpy.data.scenes.remove(bpy.data.scenes["Menu"])

    for report in both_ways(tmp_path, edit, AGAINST_BASELINE):
        assert {(f.check, f.scene) for f in report.findings} == {
            ("shape.changed", "Scene"),
            ("scene.missing", "Menu"),
        }


def test_compare_judges_a_new_scene_and_the_scene_or_object_that_is_named(tmp_path):
    add("cube")
    bpy.ops.export_scene.gltf(filepath=str(export := tmp_path / "reference.glb"))
    bpy.context.window.scene = bpy.data.scenes.new("Empty")
    reference = save(tmp_path / "reference.blend")
    bpy.data.scenes["Scene"].name = "Level"
    bpy.context.window.scene = bpy.data.scenes.new("Menu")
    add("cube", "Logo", size=7).data.polygons[0].flip()
    other = save(tmp_path / "other.blend")

    def compared(reference, **options):
        return run_here(CompareJob, other, reference=reference, **options)

    assert raised(compared(reference)) == [("mesh.flipped_faces", "Logo"), ("scene.added", "Logo")]
    assert compared(export, scene="Level", only=AGAINST_BASELINE).status == "passed"
    assert compared(export, scene="Menu", only=AGAINST_BASELINE).status == "failed"
    assert "no scene named 'Nope'" in compared(export, scene="Nope").error
    assert compared(shutil.copy(other, tmp_path / "same.blend"), objects=("Prop",)).status == "passed"


@dataclass(frozen=True)
class Markers:
    frames: list[int]


def test_a_new_kind_of_evidence_gets_profiles_known_findings_and_every_reference(tmp_path, monkeypatch):
    monkeypatch.setattr(registry, "_declared", {check.detector: check for check in registry.all_checks()})

    @registry.check("scene.markers", severity=Severity.WARNING)
    def find_stray_markers(markers: Markers):
        yield from (Finding(None, "A marker is early.", topic=str(f)) for f in markers.frames if f < 0)

    @stage(Markers, needs=State.DATA_BLOCKS)
    def read_markers(side: OpenScene, reference: Reference, runner: CheckRunner):
        return runner.findings(Markers([marker.frame for marker in side.file.blender_scene.timeline_markers]))

    monkeypatch.setattr(scene_stage, "read_markers", read_markers, raising=False)
    (tmp_path / "sceneproof.toml").write_text('checks.scene.markers = "error"')
    bpy.context.scene.timeline_markers.new("Old", frame=-1)

    def edit():
        bpy.context.scene.timeline_markers.new("New", frame=-2)

    for report in both_ways(tmp_path, edit, ("scene.markers",)):
        assert sorted((f.topic, f.severity) for f in report.findings) == [("-1", "info"), ("-2", "error")]
