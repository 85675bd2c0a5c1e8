"""A copy in another folder finds the files of its nodes and modifiers, which Blender does not remap."""

import shutil

import bpy
import pytest
from workshop import add, named, open_file, save

from sceneproof.capture import compat
from sceneproof.capture.files.blender_paths import blender_path
from sceneproof.capture.files.lost_files import file_places, find_lost_files, lost_files
from sceneproof.capture.files.saved_copies import save_copy
from sceneproof.capture.files.snapshot import take_snapshot
from sceneproof.capture.render.node_building import add_node, add_nodes_modifier

pytestmark = pytest.mark.skipif(bpy.app.version < (4, 5), reason="it has no Import nodes")


def importing_scene(folder, source="socket"):
    add("cube")
    bpy.ops.wm.stl_export(filepath=str(folder / "rock.stl"))
    modifier = add_nodes_modifier(add("plane", "Rock"), "Import")
    tree, path = modifier.node_group, "//rock.stl"
    if source == "string":
        path = add_node(tree, "FunctionNodeInputString", string=path)
    elif source == "modifier":
        tree.interface.new_socket("File", socket_type="NodeSocketString")
        list(compat.node_modifier_sockets(modifier))[-1][2](path)
        path = add_node(tree, "NodeGroupInput").outputs["File"]
    add_node(tree, "NodeGroupOutput", {0: add_node(tree, "GeometryNodeImportSTL", {"Path": path})})
    add_node(tree, "FunctionNodeInputString", string="// no path", name="Caption")
    modifier.bake_directory = "//bakes"
    open_file(scene := save(folder / "scene.blend"))
    return scene


def faces():
    return len(named("Rock").evaluated_get(bpy.context.evaluated_depsgraph_get()).data.polygons)


@pytest.mark.parametrize("source", ["socket", "string", "modifier"])
def test_copies_find_what_nodes_read(empty_file, tmp_path, source):
    importing_scene(tmp_path, source)
    (tmp_path / "temporary").mkdir()
    snapshot = take_snapshot(tmp_path / "temporary")
    save_copy(copy := tmp_path / "study/deep/best.blend")
    for file in (None, snapshot, copy):
        if file:
            open_file(file)
        modifier = named("Rock").modifiers[0]
        assert faces() == 12 and blender_path(modifier.bake_directory) == tmp_path / "bakes"
        assert modifier.node_group.nodes["Caption"].string == "// no path"


def test_a_copy_that_has_moved_finds_them_through_its_original(empty_file, tmp_path):
    importing_scene(tmp_path)
    places = file_places()
    save_copy(tmp_path / "study/copy.blend")
    (tmp_path / "archive").mkdir()
    open_file(shutil.move(tmp_path / "study", tmp_path / "archive/study") / "copy.blend")
    assert lost_files() == ["//../rock.stl"]
    find_lost_files(places)
    assert not lost_files() and faces() == 12
