"""JSON, JUnit and the terminal, and the flags that write them."""

import json
import re
from importlib.resources import files
from xml.etree import ElementTree

import bpy
import jsonschema
import pytest
from made_up_reports import AWKWARD_NAMES, crowded, measured, named_everywhere
from workshop import add, approve, new_file, read_json, save, sceneproof

from sceneproof.cli.entry import main
from sceneproof.core.findings import (
    CheckStatus,
    Difference,
    FileReport,
    FileStatus,
    Finding,
    Report,
    Severity,
)
from sceneproof.core.wording import Units
from sceneproof.reports import json_report, junit, terminal

SCHEMA = json.loads((files("sceneproof.reports") / "report.schema.json").read_bytes())
NAME = "<b>&\x1b[31m\x01\"Box'"
SHOWN_NAME = r"<b>&\x1b[31m\x01" + "\"Box'"


def closed(schema):
    """The schema with unknown keys forbidden, so that a new key cannot be left out of it."""
    kinds = {name: {"additionalProperties": False, **kind} for name, kind in schema["$defs"].items()}
    return {**schema, "$defs": kinds, "additionalProperties": False}


def parsed(report, **options):
    return ElementTree.fromstring(junit.render(report, **options).encode())


@pytest.fixture(scope="module")
def real_run(tmp_path_factory):
    """A damaged file, one without a baseline and an unreadable one, through the real command line."""
    folder = tmp_path_factory.mktemp("reports")
    new_file()
    add("cube", NAME)
    save(folder / "new.blend")
    approve(save(folder / "damaged & old.blend"))
    box = bpy.data.objects[NAME]
    box.data.vertices[0].co *= 2
    save(folder / "damaged & old.blend")
    (folder / "torn.blend").write_bytes(b"not a scene")
    scenes = ("damaged & old.blend", "new.blend", "torn.blend")
    flags = ("--json", "out/r.json", "--junit", "out/r.xml", "--html", "out/r.html", "--only", "shape,scene")
    return sceneproof("validate", *scenes, *flags, "--markdown", "out/r.md", cwd=folder), folder / "out"


def test_a_real_report_follows_the_schema(real_run):
    done, folder = real_run
    report = read_json(folder / "r.json")
    jsonschema.Draft202012Validator.check_schema(SCHEMA)
    jsonschema.validate(report, closed(SCHEMA))
    assert done.returncode == 2
    assert [file["status"] for file in report["files"]] == ["failed", "passed", "error"]
    assert report["files"][0]["findings"][0]["object"] == NAME


def test_a_real_run_writes_every_format(real_run):
    done, folder = real_run
    damaged, new, torn = ElementTree.parse(folder / "r.xml").getroot()
    assert damaged.find("*[@name='shape.changed']/failure").get("message").startswith(f"{SHOWN_NAME}: ")
    assert new.find("*[@name='shape.changed']/skipped").get("message") == "there is no baseline"
    assert torn.get("errors") == "1"
    assert (folder / "r.html").read_text(encoding="utf-8").count("data:image/png;base64,") == 3
    assert SHOWN_NAME in done.stdout
    assert re.search(r"at: X \S+ m, Y \S+ m, Z \S+ m", done.stdout)
    summary = (folder / "r.md").read_text(encoding="utf-8")
    assert f"- **Error** in `{SHOWN_NAME}` (`shape.changed`): " in summary
    assert "**Not checked** `torn.blend`: " in summary


def test_differences_are_in_every_text_format():
    lens = Difference('cameras["Camera"].lens', "Focal Length", 50.0, 35.0)
    tint = Difference('lights["Sun"].color', "Color", [1.0, 1.0, 1.0], None)
    finding = Finding("Camera", "It differs.", check="picture.changed", differences=(lens, *[tint] * 4))
    report = Report((FileReport("shot.blend", FileStatus.FAILED, findings=(finding,)),))
    content, text = json.loads(json_report.render(report)), terminal.render(report)
    jsonschema.validate(content, closed(SCHEMA))
    assert content["files"][0]["findings"][0]["differences"][0] == vars(lens)
    assert 'changed: Focal Length from 50 to 35  (cameras["Camera"].lens)' in text
    assert "changed: 2 more" in text
    assert parsed(report).find(".//failure").text.count("Color from (1, 1, 1) to none") == 4


def test_digests_are_in_the_json_alone():
    pixels = Difference('images["Bark"]', "Pixels", "bark.png (#1e1885a0c3)", "bark.png (#missing)")
    finding = Finding("Tree", "It differs.", check="color.changed", differences=(pixels,))
    report = Report((FileReport("tree.blend", FileStatus.FAILED, findings=(finding,)),))
    assert "#1e1885a0c3" in json_report.render(report)
    assert 'changed: Pixels  (images["Bark"])' in terminal.render(report)


def test_what_was_measured_is_in_the_json_and_the_terminal():
    report = Report((measured(),))
    content = json.loads(json_report.render(report))
    jsonschema.validate(content, closed(SCHEMA))
    (file,) = content["files"]
    assert (file["coverage"]["Cage"], file["measures"]) == (0.826, {"motion.plausibility_mean": 0.75})
    assert [figure["image"][:14] for figure in file["figures"]] == ["data:image/svg", "data:image/png"]
    text = terminal.render(report)
    assert "frames: 10 to 24, worst at 12" in text and "82% of 'Cage'" in text and "to 75% of viewers" in text


def test_odd_values_follow_the_schema_too():
    report = json.loads(json_report.render(crowded()))
    jsonschema.validate(report, closed(SCHEMA))
    note = report["files"][1]["findings"][1]
    assert (note["location"], note["measures"], note["frame"]) == (None, {"objects": 100}, 12)


@pytest.mark.parametrize(
    ("key", "value"), [("severity", "fatal"), ("location", [1, 2]), ("measures", {"a": "1"}), ("object", 3)]
)
def test_the_schema_refuses_a_wrong_finding(key, value):
    report = json.loads(json_report.render(Report(crowded().files[1:2])))
    report["files"][0]["findings"][0][key] = value
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(report, SCHEMA)


def test_the_schema_knows_every_status():
    kinds = SCHEMA["$defs"]
    assert kinds["file"]["properties"]["status"]["enum"] == list(FileStatus)
    assert kinds["check"]["properties"]["status"]["enum"] == list(CheckStatus)
    assert kinds["finding"]["properties"]["severity"]["enum"] == list(Severity)


def test_junit_counts_each_outcome():
    root = parsed(crowded())
    assert root.attrib == {
        "name": "SceneProof",
        "tests": "13",
        "failures": "2",
        "errors": "2",
        "skipped": "2",
    }
    assert root[1].find("*[@name='mesh.spike']/error").get("message") == "ValueError: no faces"
    assert root[3].find("testcase/error").get("message") == "it is not a .blend file"
    assert "Cube.099" in root[1].findtext("*[@name='name.default']/system-out")


def test_a_warning_fails_a_case_only_when_it_fails_the_run():
    lenient, strict = (
        parsed(crowded(), fail_on=level)[0].find("*[@name='uv.overlap']")
        for level in (Severity.ERROR, Severity.WARNING)
    )
    assert [child.tag for child in lenient] == ["system-out"]
    assert [child.tag for child in strict] == ["failure"]
    assert strict[0].get("message") == "Rock.0000: Its UVs overlap. (and 999 more)"
    assert strict[0].text.count("Rock.") == lenient[0].text.count("Rock.") == 1000


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("a.blend", "a_blend"),
        ("../levels/v1.2/hall.final.blend", "levels.v1_2.hall_final_blend"),
        ("art\\a.fbx", "art.a_fbx"),
    ],
)
def test_junit_has_the_file_after_the_last_dot(path, name):
    (suite,) = parsed(Report((FileReport(path, FileStatus.PASSED),)))
    assert (suite.get("name"), suite[0].get("classname")) == (path, name)


@pytest.mark.parametrize(
    ("units", "place"),
    [
        (Units(), "X 1234.5 m, Y 0 m, Z -30.48 m"),
        (Units("METRIC", 0.01), "X 12.345 m, Y 0 m, Z -0.305 m"),
        (Units("IMPERIAL", 0.01), "X 40.502 ft, Y 0 ft, Z -1 ft"),
        (Units("NONE"), "X 1234.5 units, Y 0 units, Z -30.48 units"),
    ],
)
def test_a_place_has_the_scenes_unit(units, place):
    finding = Finding("Rock", "A dent.", location=(1234.5, -1e-9, -30.48), units=units)
    assert f"at: {place}\n" in terminal.render(Report((FileReport("a", FileStatus.FAILED, (), (finding,)),)))


def test_junit_keeps_a_file_without_checks():
    assert parsed(Report((FileReport("a.blend", FileStatus.PASSED),))).get("tests") == "1"


@pytest.mark.parametrize(("name", "shown"), AWKWARD_NAMES.items(), ids=range(len(AWKWARD_NAMES)))
def test_names_stay_text(name, shown):
    report = Report((named_everywhere(name),))
    assert json.loads(json_report.render(report).encode())["files"][0]["findings"][0]["object"] == name

    (suite,) = parsed(report)
    assert (
        suite.get("name") == suite.findtext("system-out") == suite.find("*/skipped").get("message") == shown
    )
    assert suite.find("*/failure").get("message") == f"{shown}: {shown}"

    plain = terminal.render(Report((named_everywhere("NAME"),)))
    assert terminal.render(report) == plain.replace("NAME", shown)


@pytest.mark.parametrize(
    ("flags", "complaint"),
    [
        (["--html", "scene.glb"], "would overwrite the scene"),
        (["--junit", "other.BLEND"], "would overwrite the scene"),
        (["--json", "same", "--html", "./same"], "two reports cannot both be written to same"),
    ],
)
def test_a_report_replaces_neither_a_scene_nor_another_report(
    flags, complaint, tmp_path, monkeypatch, capsys
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "scene.glb").write_bytes(b"kept")
    assert main(["validate", "scene.glb", *flags]) == 2
    assert complaint in capsys.readouterr().err
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [b"kept"]


def test_a_report_that_cannot_be_written_does_not_cost_the_others(tmp_path):
    new_file()
    scene = save(tmp_path / "empty.blend")
    done = sceneproof("validate", scene, "--only", "shape", "--json", tmp_path, "--junit", tmp_path / "r.xml")
    assert done.returncode == 2
    assert f"the report {tmp_path} cannot be written" in done.stderr
    assert ElementTree.parse(tmp_path / "r.xml").getroot().get("failures") == "0"
