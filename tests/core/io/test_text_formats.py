"""What Blender's importers would misread without a word is refused, with its cause."""

import bpy
import pytest
from workshop import run_here

from sceneproof.pipeline.verb_jobs import ValidateJob

OBJ = "mtllib wood.mtl\nv 0.0 0 0\nv 1.5 0 0\nv 0 1.5 0\nusemtl Old Oak\nf 1 2 3\n"
MTL = "newmtl Old Oak\nKd 0.5 0.25 0.125\n"
STL = (
    "solid a, b\nfacet normal 0 0 1\nouter loop\n"
    "vertex 0 0 0\nvertex 1.5 0 0\nvertex 0 1.5 0\nendloop\nendfacet\nendsolid\n"
)
PLY = (
    "ply\nformat ascii 1.0\ncomment 1,5\nelement vertex 2\n"
    "property float x\nproperty float y\nproperty float z\nend_header\n0 0 0\n1.5 1.5 0\n"
)
BOM = "\ufeff"


def error_of(folder, files):
    for name, content in files.items():
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return run_here(ValidateJob, folder / next(iter(files)), only=("mesh.non_finite",)).error


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({"a.obj": OBJ}, "wood.mtl is missing"),
        ({"a.obj": "# scan\n" * 20_000 + OBJ}, "wood.mtl is missing"),
        ({"a.obj": OBJ.replace("wood", "b.mtl wood"), "b.mtl": "", "wood.mtl": MTL}, "several libraries"),
        ({"a.usda": '#usda 1.0\ndef Mesh "M" {}\n'}, "imports nothing"),
        ({"a.obj": OBJ, "wood.mtl": ""}, "wood.mtl does not define 'Old Oak'"),
        ({"a.obj": OBJ, "wood.mtl": MTL.replace("Oak", "Ash")}, "wood.mtl does not define 'Old Oak'"),
        ({"a.obj": OBJ, "wood.mtl": BOM + MTL}, "wood.mtl cannot be used: it starts with a byte order mark"),
        ({"a.obj": OBJ, "wood.mtl": MTL.encode("utf-16")}, "wood.mtl cannot be used: it is UTF-16"),
        ({"a.obj": OBJ, "wood.mtl": MTL.replace(".", ",")}, "decimal commas, as in 'Kd 0,5"),
        ({"a.obj": OBJ, "wood.mtl": MTL.replace("\n", "\r")}, "carriage return"),
        ({"a.obj": BOM + OBJ, "wood.mtl": MTL}, "byte order mark"),
        ({"a.obj": OBJ.encode("utf-16"), "wood.mtl": MTL}, "UTF-16"),
        ({"a.obj": OBJ.replace("1.5", "1,5"), "wood.mtl": MTL}, "decimal commas, as in 'v 1,5 0 0'"),
        ({"a.obj": OBJ.replace("f 1 2 3", "f 7 8 9"), "wood.mtl": MTL}, "none of its faces"),
        ({"a.stl": STL.replace("1.5", "1,5")}, "decimal commas"),
        ({"a.ply": PLY.replace("1.5", "1,5")}, "decimal commas"),
        ({"a.gltf": '{"asset": {"version": "2.0"}}'}, "imports nothing"),
        ({"a.usda": '#usda 1.0\ndef Xform "root" {}\n'}, "imports nothing"),
        ({"a.usda": '#usda 1.0\n(subLayers = [@./set.usda@])\ndef Cube "a" {}\n'}, "set.usda is missing"),
    ],
)
def test_what_would_be_misread_is_refused(tmp_path, files, cause):
    assert cause in error_of(tmp_path, files)


def test_a_library_in_another_letter_case_is_named(tmp_path):
    error = error_of(tmp_path, {"a.obj": OBJ, "Wood.MTL": MTL})
    assert (
        not error
        if (tmp_path / "wood.mtl").exists()
        else "Wood.MTL differs from that in letter case" in error
    )


@pytest.mark.parametrize(
    "files",
    [
        {"a.obj": f"{BOM}# 1,5 m\n{OBJ}", "wood.mtl": f"{BOM}# usemtl, newmtl\n{MTL}"},
        {"wood.obj": BOM + OBJ, "wood.mtl": MTL},
        {"a.obj": OBJ, "a.mtl": MTL},
        {"a.obj": OBJ.replace("\n", " \r\n").replace("v 1.5 0 0", "v 1.5 0 0 # 1,5"), "wood.mtl": MTL},
        {"a.obj": OBJ.replace("Old Oak", "1,5"), "wood.mtl": MTL.replace("Old Oak", "1,5")},
    ],
)
def test_what_is_read_right_keeps_its_size_and_material(tmp_path, files):
    assert not error_of(tmp_path, files)
    (obj,) = bpy.data.objects
    assert max(obj.dimensions) == 1.5 and obj.active_material.diffuse_color[:3] == (0.5, 0.25, 0.125)


@pytest.mark.parametrize(
    "files",
    [
        {"a.obj": OBJ.replace("Old Oak", "(null)")},
        {"a.obj": OBJ.replace("mtllib", "#")},
        {"a.stl": BOM + STL},
        {"a.ply": PLY},
    ],
)
def test_a_file_that_has_no_materials_to_lose_is_judged(tmp_path, files):
    assert not error_of(tmp_path, files)
    assert max(bpy.data.objects[0].dimensions) == 1.5
