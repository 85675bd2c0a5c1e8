"""Bad input gets one line with its cause, and costs nothing that was there."""

import errno
import gzip
import io
import os
import re
import shutil
import struct
import sys
import threading
import zipfile
import zlib
from pathlib import Path

import bpy
import numpy as np
import pytest
from workshop import add, add_texture, approve, named, new_file, run_here, save, validate

from sceneproof.capture.compat import enable_nodes
from sceneproof.core.files import exclusive
from sceneproof.core.packing import unpack
from sceneproof.pipeline.job import Export, Verb

QUICK = ("mesh.non_finite",)


@pytest.fixture
def cube(tmp_path):
    new_file()
    add("cube")
    return uncompressed(tmp_path / "cube.blend")


def uncompressed(path):
    bpy.context.preferences.filepaths.save_version = 0
    bpy.ops.wm.save_as_mainfile(filepath=str(path), compress=False)
    return path


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def error_of(path, verb=Verb.VALIDATE, **options):
    report = run_here(verb, path, **{"only": QUICK} | options)
    assert report.status == "error" and "\n" not in report.error and "SceneProof failed" not in report.error
    return report.error


@pytest.mark.capture
@pytest.mark.parametrize("packing", ["none", "zstd", "gzip"])
def test_compressed_files_work_and_truncated_ones_are_named(cube, packing):
    if packing == "zstd":
        bpy.ops.wm.save_as_mainfile(filepath=str(cube), compress=True)
    whole = gzip.compress(cube.read_bytes()) if packing == "gzip" else cube.read_bytes()
    cube.write_bytes(whole)
    validate(cube, only=QUICK)
    for kept in (5, 40, len(whole) // 2, len(whole) - 3000):
        # The file that is still open has the same path, and must not pass for the cut one.
        cube.write_bytes(whole[:kept])
        assert "truncated" in error_of(cube)


@pytest.mark.parametrize(
    ("suffix", "exporter"),
    [
        ("glb", "export_scene.gltf"),
        ("fbx", "export_scene.fbx"),
        ("stl", "wm.stl_export"),
        ("ply", "wm.ply_export"),
        ("usdc", "wm.usd_export"),
    ],
)
def test_other_formats_in_upper_case_whole_and_truncated(cube, suffix, exporter):
    add("uv_sphere", "Ball")
    group, name = exporter.split(".")
    getattr(getattr(bpy.ops, group), name)(filepath=str(cube.with_suffix(f".{suffix}")))
    path = cube.with_suffix(f".{suffix}").rename(cube.with_name(f"Würfel 箱.{suffix.upper()}"))
    validate(path, only=QUICK)
    whole = path.read_bytes()
    for share in (0.3, 0.9):
        path.write_bytes(whole[: int(len(whole) * share)])
        assert "truncated" in error_of(path) or suffix == "usdc"


@pytest.mark.capture
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_file_from_a_newer_blender(cube, pack):
    cube.write_bytes(pack(re.sub(rb"(?<=v)(0?)\d{3}", rb"\g<1>902", cube.read_bytes(), count=1)))
    assert "saved by a newer Blender, 9.2" in error_of(cube)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a named pipe")
def test_a_pipe_is_not_waited_for(tmp_path):
    os.mkfifo(tmp_path / "pipe.blend")
    assert "pipe" in error_of(tmp_path / "pipe.blend")


@pytest.mark.parametrize("fault", [errno.ENOSPC, errno.EROFS])
def test_disk_that_fails_at_any_write_costs_no_baseline(cube, monkeypatch, fault):
    approve(cube, only=("shape",))
    named().data.vertices[0].co *= 2
    save(cube)
    before = contents(cube.parent)
    for writes_left in range(2):
        verdicts = iter([None] * writes_left)

        def sync(descriptor, verdicts=verdicts):
            if next(verdicts, "fails"):
                raise OSError(fault, os.strerror(fault))

        monkeypatch.setattr(os, "fsync", sync)
        assert os.strerror(fault) in error_of(cube, Verb.APPROVE, only=("shape",))
        assert contents(cube.parent) == before


def test_the_lock_also_holds_for_another_machine(tmp_path, monkeypatch):
    """Each machine has its own temporary folder."""
    order, folder = [], tmp_path / "shared" / "baseline"
    for machine in ("one", "two"):
        (tmp_path / machine).mkdir()

    def second():
        with exclusive(folder):
            order.append("second")

    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "one"))
    with exclusive(folder):
        monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "two"))
        other = threading.Thread(target=second)
        other.start()
        other.join(0.2)
        order.append("first")
    other.join()
    assert order == ["first", "second"] and not contents(tmp_path)


def drive(holder, path, expression, *index):
    holder.driver_add(path, *index).driver.expression = expression


@pytest.mark.capture
def test_disabled_drivers_and_scripts_are_reported(cube, tmp_path):
    marker = tmp_path / "ran"
    drive(named(), "location", "frame * 2", 0)
    drive(add("cone", "Cone"), "location", "[1, 2][0] ** 2", 0)
    assert not any("Scripts" in note for note in validate(save(cube), only=QUICK).notes)
    drive(named(), "location", f"open({str(marker)!r}, 'w').write('x')", 1)
    bpy.data.texts.new("rig_ui.py").use_module = True
    bpy.context.preferences.filepaths.use_scripts_auto_execute = False
    note = validate(save(cube), only=QUICK).notes[-1]
    assert "1 Python driver of 'Prop'" in note and "'rig_ui.py' did not run" in note and not marker.exists()
    report = validate(cube, only=QUICK, allow_scripts=True)
    assert marker.exists() and not any("Scripts" in note for note in report.notes)
    marker.unlink()
    validate(cube, only=QUICK)
    assert not marker.exists()


@pytest.mark.capture
def test_compositor_and_output_settings_write_nothing(cube, tmp_path, monkeypatch):
    scene, out = bpy.context.scene, tmp_path / "out"
    add("plane", "Floor", size=8, location=(0, 0, -1))
    bpy.ops.object.light_add(type="SUN", rotation=(0.6, 0, 0))
    bpy.ops.object.camera_add(location=(0, -8, 3), rotation=(1.2, 0, 0))
    scene.camera, scene.render.filepath, scene.render.engine = bpy.context.object, f"{out}/frame", "CYCLES"
    scene.render.use_placeholder = scene.render.use_render_cache = scene.render.use_freestyle = True
    if hasattr(scene, "compositing_node_group"):
        tree = scene.compositing_node_group = bpy.data.node_groups.new("Post", "CompositorNodeTree")
        writer = tree.nodes.new("CompositorNodeOutputFile")
        writer.directory = str(out)
        writer.file_output_items.new("RGBA", "Image")
    else:
        tree = enable_nodes(scene)
        writer = tree.nodes.new("CompositorNodeOutputFile")
        writer.base_path = str(out)
    tree.links.new(tree.nodes.new("CompositorNodeRLayers").outputs[0], writer.inputs[0])
    script = bpy.data.texts.new("style.py")
    script.write(f"open({str(tmp_path / 'ran')!r}, 'w').close()")
    freestyle = scene.view_layers[0].freestyle_settings
    freestyle.mode, freestyle.modules.new().script = "SCRIPT", script
    # A simulation's cache is an output too.
    named().modifiers.new("Cloth", "CLOTH").point_cache.use_disk_cache = True
    scene.frame_end = 4
    save(cube)
    before = set(tmp_path.rglob("*"))
    monkeypatch.chdir(tmp_path)
    approve(cube, baseline=tmp_path / "baseline")
    validate(cube, baseline=tmp_path / "baseline", use_cache=False)
    shutil.rmtree(tmp_path / "baseline")
    assert set(tmp_path.rglob("*")) == before


def test_names_lead_no_write_outside_the_baseline(cube, tmp_path):
    deep = tmp_path / "a" / "b"
    bpy.context.scene.name = named().active_material.name = named().data.name = "../../up"
    add_texture(named(), tmp_path / "wood.png").image.name = "../../picture"
    add("cone", "C:\\con<>|", location=(4, 0, 0))
    named().name = "../../../escape"
    save(cube)
    before = contents(tmp_path)
    approve(cube, baseline=deep, only=("shape",))
    assert validate(cube, baseline=deep, only=("shape",), use_cache=False).findings == ()
    assert {path: data for path, data in contents(tmp_path).items() if deep not in path.parents} == before


@pytest.mark.skipif(sys.platform == "win32", reason="needs symbolic links")
@pytest.mark.parametrize("name", ["looks", ".incoming"])
def test_a_link_in_a_baseline_leads_no_write_or_delete_elsewhere(cube, tmp_path, name):
    theirs, folder = tmp_path / "theirs", Path(f"{cube}.sceneproof")
    for path in (theirs, folder):
        path.mkdir()
    (theirs / f"{'0' * 24}.npz").write_bytes(b"another baseline's")
    (folder / name).symlink_to(theirs)
    before = contents(theirs)
    run_here(Verb.APPROVE, cube, only=("shape",))
    assert contents(theirs) == before


def test_a_collections_exporter_leads_no_texture_elsewhere(cube, tmp_path):
    add_texture(named(), tmp_path / "wood.png")
    props = bpy.data.collections.new("Props")
    props.objects.link(named())
    bpy.context.scene.collection.children.link(props)
    with bpy.context.temp_override(collection=props):
        bpy.ops.collection.exporter_add(name="IO_FH_gltf2")
    props.exporters[0].export_properties.export_texture_dir = str(tmp_path / "elsewhere")
    assert "lies outside" in error_of(
        save(cube), Verb.EXPORT_CHECK, export=Export("gltf", collection="Props")
    )
    assert not (tmp_path / "elsewhere").exists()


def test_array_that_claims_to_be_huge_is_refused_before_it_is_read():
    header, packed = io.BytesIO(), io.BytesIO()
    np.lib.format.write_array_header_1_0(header, {"descr": "<f8", "fortran_order": False, "shape": (2**40,)})
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr("depth.npy", header.getvalue())
    with pytest.raises(ValueError, match="claims to be larger"):
        unpack(packed.getvalue(), dict)


@pytest.mark.capture
@pytest.mark.parametrize("kind", ["file", "packed", "generated"])
def test_image_past_the_limit_is_refused_before_it_is_unpacked(cube, tmp_path, kind):
    image = add_texture(named(), tmp_path / "huge.png").image
    content = bytearray((tmp_path / "huge.png").read_bytes())
    content[16:24] = struct.pack(">II", 60_000, 60_000)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    (tmp_path / "huge.png").write_bytes(content)
    if kind == "packed":
        image.pack(data=bytes(content), data_len=len(content))
    if kind == "generated":
        image.source, image.generated_width, image.generated_height = "GENERATED", 60_000, 60_000
    assert "'huge.png' has 60,000 x 60,000 pixels" in error_of(save(cube))
