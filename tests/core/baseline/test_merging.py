"""Branches that approve different things merge with plain git, and the result judges the merged scene."""

import shlex
import shutil

import bpy
import numpy as np
import pytest
from git_repository import commit, git, merge, on_branch
from workshop import (
    ROOT,
    add,
    add_camera,
    approve,
    named,
    new_file,
    open_file,
    raised,
    run_here,
    save,
    shader,
    validate,
)

from sceneproof.cli.entry import main
from sceneproof.core.baseline.baseline_folder import Baseline, default_folder
from sceneproof.core.picture.camera_picture import Picture, encode_pictures
from sceneproof.pipeline.process.job import Progress, Source
from sceneproof.pipeline.verb_jobs import ApproveJob, ValidateJob

LEVEL = "my level é.blend"
LAYOUT = {"only": ("scene", "contract", "animation")}


def copy_of(name, new_name, location):
    copy = named(name).copy()
    copy.name, copy.location = new_name, location
    bpy.context.scene.collection.objects.link(copy)
    return copy


def swing(obj, height):
    for frame, z in ((1, 0), (3, height)):
        obj.location.z = z
        obj.keyframe_insert("location", frame=frame)


def save_prop(path, height):
    new_file()
    prop = add("cone", path.stem, vertices=5, depth=height)
    bpy.data.collections.new(path.stem).objects.link(prop)
    bpy.context.scene.collection.children.link(bpy.data.collections[path.stem])
    save(path)


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Near copies that share a look, two linked props, keys, a light and a camera."""
    folder = tmp_path_factory.mktemp("level")
    (folder / "sceneproof.toml").write_text('[checks."transform.negative_scale"]\nseverity = "warning"\n')
    for name in ("Lamp", "Lantern"):
        save_prop(folder / f"{name}.blend", 1 + len(name) / 10)
    new_file()
    scene = bpy.context.scene
    scene.render.engine, scene.frame_end = "CYCLES", 3
    add("cube", "Crate1", size=1)
    copy_of("Crate1", "Crate2", (1.5, 0, 0)), copy_of("Crate1", "Crate3", (-1.5, 0, 0))
    swing(add("ico_sphere", "Ball", subdivisions=1, location=(0, 30, 0)), 1)
    swing(copy_of("Ball", "Balloon", (5, 30, 0)), 1)
    named("Balloon").animation_data_clear(), swing(named("Balloon"), 2)
    save(folder / LEVEL)
    for index, name in enumerate(("Lamp", "Lantern")):
        with bpy.data.libraries.load(str(folder / f"{name}.blend"), link=True, relative=True) as (_, linked):
            linked.collections = [name]
        scene.collection.objects.link(holder := bpy.data.objects.new(f"{name} here", None))
        holder.instance_type, holder.instance_collection = "COLLECTION", linked.collections[0]
        holder.location = (10 + 4 * index, 40, 0)
    bpy.ops.object.light_add(type="SUN")
    add_camera((0, -6, 1))
    scene.frame_set(1)
    approve(save(folder / LEVEL))
    commit(folder)
    return folder


@pytest.fixture
def level(original, tmp_path):
    # As on Windows.
    git(tmp_path, "clone", "-c", "core.autocrlf=true", original, "clone")
    return tmp_path / "clone" / LEVEL


def edit(level, *changes):
    open_file(level)
    for change in changes:
        change()
    return save(level)


def merged(level, ours, theirs, **options):
    """Each branch edits and approves. Gives the conflicts, with the scene itself settled as both edits."""
    for branch, change in (("theirs", theirs), ("ours", ours)):
        on_branch(level.parent, branch, lambda change=change: approve(edit(level, change), **options))
    conflicts = merge(level.parent, "theirs")
    edit(level, theirs)
    return [name for name in conflicts if name != LEVEL]


def in_a_fresh_clone(level, monkeypatch):
    commit(level.parent)
    git(level.parent.parent, "clone", level.parent, "fresh")
    monkeypatch.setattr("sceneproof.core.baseline.local_results.cache_folder", lambda: level.parent / "none")
    return level.parent.with_name("fresh") / LEVEL


def renders_in(level, tmp_path):
    events = ValidateJob((source := Source(level),)).run(source, tmp_path)
    return [e.step for e in events if isinstance(e, Progress) and e.step.startswith(("Sweep", "Render"))]


def move(name, x):
    return lambda: setattr(named(name).location, "y", x)


def in_a_new_collection(name, x):
    def change():
        obj = add("cylinder", name, vertices=5, location=(x, 50, 0))
        obj.scale.x = -1
        obj.modifiers.new("Weld", "WELD")
        bpy.context.scene.collection.objects.unlink(obj)
        bpy.data.collections.new(name).objects.link(obj)
        bpy.context.scene.collection.children.link(bpy.data.collections[name])

    return change


def test_whole_approvals_of_neighbours_and_of_additions_merge(level, monkeypatch, tmp_path):
    def ours():
        move("Crate1", 0.4)(), swing(named("Ball"), 3), in_a_new_collection("New1", 0)()

    def theirs():
        move("Crate2", -0.4)(), swing(named("Balloon"), 4), in_a_new_collection("New2", 5)()

    assert merged(level, ours, theirs) == []
    level = in_a_fresh_clone(level, monkeypatch)
    report = validate(level)
    assert raised(report) == [] and renders_in(level, tmp_path) == []
    known = Baseline(default_folder(level)).read().scenes["Scene"].known
    assert {"New1", "New2"} <= {name for item in known for name in item.objects}

    def accidents():
        move("Crate2", 0)(), swing(named("Ball"), 1)
        named("Camera").data.lens = 20

    assert raised(validate(edit(level, accidents))) == [
        ("animation.changed", "Ball"),
        ("picture.changed", "Camera"),
        ("scene.moved", "Crate2"),
    ]


def test_approvals_of_two_linked_props_merge(level):
    for name in ("Lamp", "Lantern"):
        on_branch(level.parent, name, lambda n=name: (save_prop(level.with_stem(n), len(n)), approve(level)))
    assert merge(level.parent, "Lamp") == []
    assert raised(validate(level)) == []
    git(level.parent, "checkout", "main", "--", "Lamp.blend")
    assert {name for _, name in raised(validate(level))} == {"Lamp"}


def test_a_move_of_the_camera_merges_with_one_of_what_it_sees(level):
    assert merged(level, move("Camera", -5), move("Crate2", 0.5), skip=("picture",)) == []
    assert raised(validate(level)) == []
    before = Baseline(default_folder(level)).read().scenes["Scene"].objects["Crate1"]
    approve(level, skip=("picture",))
    assert Baseline(default_folder(level)).read().scenes["Scene"].objects["Crate1"] == before


def test_deletions_of_neighbours_merge(level):
    def delete(name):
        return lambda: bpy.data.objects.remove(named(name))

    assert merged(level, delete("Ball"), delete("Balloon"), **LAYOUT) == []
    assert raised(validate(level, **LAYOUT)) == []


def drop_the_balls():
    named("Ball").data.use_fake_user = True
    for name in ("Ball", "Balloon"):
        bpy.data.objects.remove(named(name))


def reuse_the_ball():
    bpy.context.scene.collection.objects.link(bead := bpy.data.objects.new("Bead", bpy.data.meshes["Ball"]))
    bead.location = (-9, 30, 0)


def test_a_look_that_one_branch_drops_and_the_other_reuses_survives(level):
    """The merge removes its file."""
    assert merged(level, drop_the_balls, reuse_the_ball, skip=("picture",)) == []
    assert raised(validate(level)) == []
    edit(level, lambda: setattr(shader(named("Bead")).inputs["Base Color"], "default_value", (0, 0, 1, 1)))
    assert raised(validate(level, skip=("picture",))) == [("color.changed", "Bead")]
    approve(level, objects=("Crate1",), **LAYOUT)
    baseline = Baseline(default_folder(level))
    assert all(map(baseline.holds, baseline.read().addresses))


@pytest.mark.skipif(not shutil.which("git-lfs"), reason="needs Git LFS")
def test_looks_in_lfs_merge_and_pointers_are_named(level, monkeypatch):
    git(level.parent, "lfs", "install", "--local")
    git(level.parent, "lfs", "track", "*.npz")
    git(level.parent, "add", "--renormalize", "."), commit(level.parent)
    assert merged(level, drop_the_balls, reuse_the_ball) == []
    assert raised(validate(level)) == []
    approve(level, objects=("Crate1",), **LAYOUT)
    # With no filter set up, the clone has only pointers.
    assert "git lfs pull" in run_here(ValidateJob, in_a_fresh_clone(level, monkeypatch)).error


@pytest.mark.parametrize("style", ["merge", "diff3"])
def test_a_real_conflict_names_the_command_that_settles_it(level, style):
    git(level.parent, "config", "merge.conflictStyle", style)

    def theirs():
        move("Crate1", 2)(), move("Crate3", 1)()

    assert merged(level, move("Crate1", 1), theirs, **LAYOUT) == [f"{LEVEL}.sceneproof/manifest.json"]
    edit(level, move("Crate2", 3))
    error = run_here(ValidateJob, level).error
    assert "merge conflict: two branches approved 'Crate1' differently" in error and "delete" not in error
    assert run_here(ApproveJob, level, objects=("Crate2",)).error == error
    program, *arguments = shlex.split(error.partition("run: ")[2])
    assert (program, arguments) == ("sceneproof", ["approve", str(level), "--object", "Crate1"])
    if style == "merge":
        assert main(arguments) == 0
    else:
        approve(level, objects=("Crate1",), **LAYOUT)
    # It took in nothing else, and kept what had merged.
    assert raised(validate(level, **LAYOUT)) == [("scene.moved", "Crate2")]


def test_one_name_added_differently_on_two_branches_is_a_conflict(level):
    def ours():
        copy_of("Crate1", "Box", (0, 9, 0))

    def theirs():
        if "Box" not in bpy.data.objects:
            copy_of("Crate1", "Box", (0, 5, 0))

    assert len(merged(level, ours, theirs, **LAYOUT)) == 1
    assert "approved 'Box' differently" in run_here(ValidateJob, level).error
    approve(level, **LAYOUT)
    assert raised(validate(level, **LAYOUT)) == []


def test_a_fresh_clone_has_no_cache_and_needs_none(level, monkeypatch, tmp_path):
    cached = validate(level)
    assert Baseline(default_folder(level)).read().scenes["Scene"].clean_searches
    level = in_a_fresh_clone(level, monkeypatch)
    scene = Baseline(default_folder(level)).read().scenes["Scene"]
    assert not scene.clean_searches and not {"played", "motion"} & scene.records.keys()
    fresh = validate(level)
    assert (fresh.findings, fresh.checks) == (cached.findings, cached.checks)
    assert renders_in(level, tmp_path) == []
    # Each save writes other bytes.
    assert "Nothing had changed." in approve(edit(level)).notes
    assert git(level.parent, "status", "--porcelain", "--", default_folder(level)) == ""


def test_format_1_migrates_and_then_merges(tmp_path):
    stored, level = ROOT / "tests" / "stored" / "0.1.0", tmp_path / LEVEL
    shutil.copy(stored / "courtyard.blend", level)
    baseline = Baseline(shutil.copytree(stored / "courtyard", default_folder(level)))
    before = baseline.read()
    with baseline.updating() as update:
        update.commit(before)
    assert baseline.read() == before and b'"cleared"' not in b"".join(baseline.files.texts().values())
    commit(tmp_path)
    on_branch(tmp_path, "room", lambda: approve(edit(level, move("Room", 30)), **LAYOUT, objects=("Room",)))
    on_branch(tmp_path, "sign", lambda: approve(edit(level, move("Sign", 9)), **LAYOUT, objects=("Sign",)))
    assert merge(tmp_path, "room") == [LEVEL]
    assert raised(validate(level, only=("scene.moved",))) == [("scene.moved", "Room")]
    assert raised(validate(edit(level, move("Room", 30)), only=("scene.moved",))) == []


def test_two_branches_that_each_migrate_get_the_command_too(tmp_path):
    stored, level = ROOT / "tests" / "stored" / "0.1.0", tmp_path / LEVEL
    shutil.copy(stored / "courtyard.blend", level)
    shutil.copytree(stored / "courtyard", default_folder(level))
    commit(tmp_path)
    assert merged(level, move("Sign", 9), move("Room", 30), only=("scene.moved",))
    assert run_here(ValidateJob, level).error.endswith("--object Room --object Sign")
    approve(level, objects=("Room", "Sign"), only=("scene.moved",))
    assert raised(validate(level, only=("scene.moved",))) == []


def test_git_takes_no_picture_for_a_rename_of_another(tmp_path):
    """Two branches would then conflict over which name it has."""
    pixels = np.random.default_rng(0).integers(0, 9, (144, 256, 4), np.uint8)
    for name in ("old", "new"):
        pixels[-1, -1, -1] += 1
        (tmp_path / "old.npz").unlink(missing_ok=True)
        (tmp_path / f"{name}.npz").write_bytes(encode_pictures([Picture(1, pixels)]))
        commit(tmp_path)
    assert git(tmp_path, "diff", "--name-status", "-M10%", "HEAD~").split() == [
        "A",
        "new.npz",
        "D",
        "old.npz",
    ]
