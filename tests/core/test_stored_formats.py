"""What release 0.1.0 wrote, with Blender 4.5. It is never regenerated: a later format adds a folder.

The courtyard has what the samples lack: close-ups, poses, instances, lamps, a sky, a walkthrough, known
findings and a verdict on its shadows. `capture` shows it, and `frames` is the baseline of that.
"""

import json
import shutil
from dataclasses import dataclass
from typing import NamedTuple

import bpy
import numpy as np
import pytest
from workshop import (
    AGAINST_BASELINE,
    ROOT,
    SAMPLES,
    approve,
    named,
    open_file,
    raised,
    read_json,
    save,
    sceneproof,
    shader,
    validate,
)

from sceneproof import __version__
from sceneproof.authoring.tuning.crowd import Crowd
from sceneproof.authoring.tuning.ratings_db import sole_writer
from sceneproof.authoring.tuning.study import StudyFolder
from sceneproof.capture.compat import VERSION
from sceneproof.capture.render.graphics import why_no_eevee
from sceneproof.core.baseline import appearance, poses
from sceneproof.core.baseline.baseline_folder import Baseline
from sceneproof.core.frames import capture_manifest
from sceneproof.core.io.digest import digest, hashed_as
from sceneproof.core.io.npz import unpack
from sceneproof.core.io.records import to_plain
from sceneproof.core.views.sweep import PASSES
from sceneproof.detectors.learned import model_storage

STORED = ROOT / "tests" / "stored" / "0.1.0"
TWINS = ("roadside", "billiards", "bouncing_ball")
SCENES = {name: SAMPLES / f"{name}.blend" for name in TWINS} | {"courtyard": STORED / "courtyard.blend"}
NEVER_FILLED = ("also_found_by", "elements", "illustration", "is_export_loss")
WITHOUT_LOOKS = "billiards"
same_blender = pytest.mark.skipif(VERSION != "4.5", reason="each Blender evaluates a scene its own way")


def as_far_as(stored, now):
    """`now` without the keys that were added since."""
    if isinstance(stored, dict) and isinstance(now, dict):
        return {key: as_far_as(stored[key], now[key]) for key in stored.keys() & now.keys()}
    if isinstance(stored, list) and isinstance(now, list) and len(stored) == len(now):
        return list(map(as_far_as, stored, now))
    return now


def assert_keeps(stored, now):
    assert as_far_as(stored, now) == stored


def manifest_in(baseline):
    """Without the keys of a shadow finding that never held anything, and are no longer written."""
    manifest = read_json(baseline / "manifest.json")
    for scene in manifest["scenes"].values():
        for finding in scene["shadows"]["findings"]:
            for key in NEVER_FILLED:
                assert not finding.pop(key)
    return manifest


def as_read(baseline):
    """All that its files and the cache hold, under the keys of format 1."""
    return to_plain(Baseline(baseline).read())


def skip_shadows_without_eevee(name):
    if name == "courtyard" and (reason := why_no_eevee()):
        pytest.skip(reason)


def looks_in(baseline):
    return {path.name: path.read_bytes() for path in baseline.glob("looks/*")}


@same_blender
@pytest.mark.parametrize("name", SCENES)
def test_an_unchanged_scene_passes_without_a_sweep(name):
    skip_shadows_without_eevee(name)
    report = validate(SCENES[name], baseline=STORED / name)
    known = {item["check"] for item in read_json(STORED / name / "manifest.json")["scenes"]["Scene"]["known"]}
    assert report.status == "passed" and not raised(report)
    assert {finding.check for finding in report.findings} == known
    assert name == WITHOUT_LOOKS or any("; none had to be rendered" in note for note in report.notes)


@same_blender
@pytest.mark.parametrize("name", SCENES)
def test_approving_again_gives_the_same_looks_and_digests(name, tmp_path):
    skip_shadows_without_eevee(name)
    baseline = shutil.copytree(STORED / name, tmp_path / name)
    skip = ("picture", "shape", "color") if name == WITHOUT_LOOKS else ("picture",)
    approve(SCENES[name], baseline=baseline, skip=skip)
    stored = manifest_in(STORED / name)["scenes"]["Scene"]
    now = as_read(baseline)["scenes"]["Scene"]
    old_looks, new_looks = looks_in(STORED / name), looks_in(baseline)
    for key, entry in stored["objects"].items():
        if entry.get("poses"):
            # An approval now holds every frame, among them those that were stored.
            old = poses.decode(old_looks.pop(f"{entry.pop('poses')}.npz"))
            new = poses.decode(new_looks.pop(f"{now['objects'][key]['poses']}.npz"))
            for pose in old.poses:
                assert np.allclose(new.at(pose.frame)[0].surface.vertices, pose.surface.vertices, atol=2e-4)
    # Format 2 adds files beside the looks.
    added = [record["files"] for kind in now["records"].values() for record in kind.values()]
    added += [entry["shading"] or {} for entry in now["objects"].values()]
    for address in {address for files in added for address in files.values()}:
        del new_looks[f"{address}.npz"]
    assert new_looks == old_looks
    for mesh, searches in stored.pop("cleared").items():
        # Each release searches the meshes anew, and a new search adds its own tag.
        tags = now["cleared"][mesh].split()
        assert __version__ != STORED.name or set(searches.split()) <= set(tags)
    # That of 0.1.0 depended on the processor. The findings that it stands for must be the same.
    assert bool(stored["shadows"].pop("fingerprint")) == bool(now["shadows"]["fingerprint"])
    # The courtyard's flipped faces are not culled, so they are now an info, which needs no excuse.
    stored["known"] = [
        k for k in stored["known"] if (name, k["check"]) != ("courtyard", "mesh.flipped_faces")
    ]
    assert_keeps(stored, now)


@same_blender
@pytest.mark.parametrize("name", TWINS)
def test_a_damaged_twin_gives_the_stored_report(name, tmp_path):
    twin = SAMPLES / f"{name}_damaged.blend"
    sceneproof("validate", twin, "--baseline", STORED / name, "--json", tmp_path / "report.json")
    (stored,), (now,) = (
        read_json(p)["files"] for p in (STORED / f"{twin.stem}.json", tmp_path / "report.json")
    )
    assert now.keys() >= stored.keys() and now["status"] == stored["status"]
    assert {c["id"]: c["status"] for c in now["checks"]}.items() >= {
        (c["id"], c["status"]) for c in stored["checks"]
    }
    for old, new in zip(stored["findings"], now["findings"], strict=True):
        assert new.keys() >= old.keys()
        assert_keeps({key: old[key] for key in ("check", "severity", "object", "related", "frame")}, new)
        for key in ("location", "measures"):
            assert as_far_as(old[key], new[key]) == pytest.approx(old[key], rel=1e-3, abs=1e-5)
    for key in ("coverage", "measures"):
        assert as_far_as(stored[key], now[key]) == pytest.approx(stored[key], rel=1e-3, abs=1e-5)


@pytest.mark.parametrize("name", [*SCENES, "frames"])
def test_every_key_of_a_manifest_is_written_back(name, tmp_path, tmp_path_factory, monkeypatch):
    # Other tests have left today's results for the stored baselines in the shared cache.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
    with Baseline(tmp_path).updating() as update:
        update.commit(Baseline(STORED / name).read())
    assert read_json(tmp_path / "manifest.json")["format"] == 2
    assert_keeps(manifest_in(STORED / name), as_read(tmp_path) | {"format": 1})


@pytest.mark.parametrize(
    ("name", "key", "codec"),
    [
        ("courtyard", "poses", poses),
        ("frames", "learned", model_storage),
    ],
)
def test_every_array_is_written_back(name, key, codec):
    (scene,) = read_json(STORED / name / "manifest.json")["scenes"].values()
    addresses = {entry[key] for entry in scene["objects"].values()} - {None}
    assert addresses
    for address in addresses:
        assert_rewritten(STORED / name / "looks" / f"{address}.npz", codec)


@pytest.mark.parametrize(
    ("name", "as_released"),
    [("roadside", "30b56b4a778778b7068a8e30"), ("courtyard", "8c1e38ce1b556e7dda9d876e")],
)
def test_a_look_reads_as_it_did_and_is_written_back(name, as_released):
    (scene,) = read_json(STORED / name / "manifest.json")["scenes"].values()
    passes = []
    for address in sorted({entry["look"] for entry in scene["objects"].values()} - {None}):
        content = (STORED / name / "looks" / f"{address}.npz").read_bytes()
        rewritten = appearance.encode(look := appearance.decode(content), error=0)
        stored, now, back = unpack(content, dict), unpack(rewritten, dict), appearance.decode(rewritten)
        assert_keeps(*(json.loads(arrays["notes"].tobytes()) for arrays in (stored, now)))
        for key in ("vertices", "triangles", "materials", "creased", "studio"):
            np.testing.assert_array_equal(now[key], stored[key], err_msg=key, strict=True)
        for old, new in zip((look.sweep, *look.closeups), (back.sweep, *back.closeups), strict=True):
            passes += (np.nan_to_num(getattr(old, key)) for key in PASSES)
            assert all(np.array_equal(getattr(old, key), getattr(new, key)) for key in PASSES[1:])
            np.testing.assert_array_equal(old.cameras.to_screen, new.cameras.to_screen)
            np.testing.assert_allclose(old.depth, new.depth, atol=old.cameras.pixel_size / 31)
    assert digest(*passes) == as_released


@pytest.mark.parametrize("base", [NamedTuple, object])
def test_a_digest_follows_no_name_of_a_class_or_a_field(base):
    class Renamed(base):
        index: int
        socket: str

    kind = hashed_as("Link", "node", "output")(dataclass(Renamed) if base is object else Renamed)
    assert digest([kind(1, "Color")]) == digest(b"[Link(node=1, output='Color')]")


def test_trained_detectors_are_written_back():
    assert_rewritten(STORED.with_name("learned-1.npz"), model_storage)


def assert_rewritten(path, codec):
    content = path.read_bytes()
    stored, now = unpack(content, dict), unpack(codec.encode(codec.decode(content)), dict)
    assert_keeps(*(json.loads(arrays.pop("notes").tobytes()) for arrays in (stored, now)))
    for name, array in stored.items():
        np.testing.assert_array_equal(now[name], array, err_msg=name, strict=True)


def test_a_capture_folder_is_written_back_and_passes_against_its_baseline():
    content = (STORED / "capture" / "capture.json").read_bytes()
    assert_keeps(json.loads(content), json.loads(capture_manifest.encode(capture_manifest.decode(content))))
    done = sceneproof("validate", "--frames", STORED / "capture", "--baseline", STORED / "frames")
    assert done.returncode == 0 and "Compared 1 object" in done.stdout and "no findings" in done.stdout


def test_a_study_of_a_scene_is_written_back_with_its_ratings(tmp_path):
    folder = StudyFolder(shutil.copytree(STORED / "study", tmp_path / "study"))
    folder.write(study := folder.read())
    assert_keeps(read_json(STORED / "study" / "study.json"), read_json(folder.path / "study.json"))
    with sole_writer(folder.database), Crowd(study, folder.database) as crowd:
        assert crowd.contenders("vr")[0] == {"Sun: Power": 4.5, "Torch: Power": 2.61973}
        assert not list(folder.path.glob("*-shm")), "a network share has no shared memory"


@pytest.mark.capture
def test_stored_pixels_close_ups_poses_and_lighting_still_judge(tmp_path):
    options = {"baseline": STORED / "courtyard", "only": (*AGAINST_BASELINE, "scene.lighting")}
    report = validate(SCENES["courtyard"], use_cache=False, **options)
    assert not report.findings and any("; 6 had to be examined" in note for note in report.notes)
    open_file(SCENES["courtyard"])
    bpy.data.materials["Lining paint"].node_tree.nodes["Principled BSDF"].inputs["Metallic"].default_value = 1
    named("Flag").data.shape_keys.key_blocks["Flutter"].data[0].co.z = 0.9
    named("Sign").data.vertices[7].co.z += 0.2
    shader(named("Pebble")).inputs["Base Color"].default_value = (0, 0, 1, 1)
    named("Torch").data.energy *= 2
    assert raised(validate(save(tmp_path / "scene.blend"), **options)) == [
        ("color.changed", "Pebble"),
        ("color.changed", "Room"),
        ("scene.lighting", "Torch"),
        ("shape.changed", "Flag"),
        ("shape.changed", "Sign"),
    ]


@pytest.mark.capture
def test_sharp_edges_that_another_blender_shades_differently_raise_nothing():
    options = {"objects": ("Car",), "only": ("shape", "color"), "use_cache": False}
    report = validate(SCENES["roadside"], baseline=STORED / "roadside", **options)
    assert not report.findings and any("; 1 had to be examined" in note for note in report.notes)


def test_every_check_and_setting_that_a_profile_could_name_is_still_there(tmp_path):
    sceneproof("checks", "--json", tmp_path / "checks.json")
    checks = read_json(tmp_path / "checks.json")["checks"]
    now = {check["id"]: {setting["name"] for setting in check["settings"]} for check in checks}
    for check_id, *settings in map(str.split, (STORED / "profile-keys.txt").read_text().splitlines()):
        assert now[check_id] >= set(settings), check_id
