"""A delivery never changes another one, and is whole at every moment."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import bpy
import cv2
import numpy as np
import pytest
from workshop import add, add_texture, raised, run_here, save

from sceneproof.capture.files.exporters import Exporter, files_in_use
from sceneproof.capture.files.loading import close_file, open_file
from sceneproof.core.errors import SceneProofError
from sceneproof.pipeline.delivery.deliver import RECORD, deliver
from sceneproof.pipeline.delivery.export_draft import Draft, discard_drafts
from sceneproof.pipeline.verb_jobs import Export, ExportCheckJob

pytestmark = pytest.mark.capture
COPY = {"path_mode": "COPY"}
FORMATS = [
    ("gltf", {}),
    ("gltf", {"export_texture_dir": "my maps"}),
    ("usdc", {}),
    ("usda", {"relative_paths": False}),
    ("obj", COPY),
    ("fbx", COPY),
]


@pytest.fixture
def game(tmp_path):
    return tmp_path / "game"


def model(folder, grey, texture="albedo.png"):
    """Its mesh differs with its grey, so that a mixture of two deliveries shows."""
    close_file()
    cube = add("cube")
    for vertex in cube.data.vertices:
        vertex.co.x = np.sign(vertex.co.x) * grey
    return add_texture(cube, folder / texture, np.full((4, 4, 3), grey, np.uint8)).image


def drafted(output, options):
    exporter = Exporter("usd" if "usd" in output.suffix else output.suffix[1:])
    exporter.set(options, "the test")
    draft = Draft(output, Path(f"sceneproof-{os.urandom(4).hex()}"), exporter.options)
    exporter.write(draft.path)
    return draft


def complete(draft, sources=()):
    try:
        deliver(draft, sources)
    finally:
        discard_drafts(draft.output, Path(draft.folder.name[1:].partition("-draft")[0]))


def ship(output, grey, options=(), texture="albedo.png"):
    model(source := output.parent.with_name("source"), grey, texture)
    complete(drafted(output, dict(options)), files_in_use())
    shutil.rmtree(source)


def grey_of(path):
    open_file(path)
    (image,) = (image for image in bpy.data.images if image.users)
    grey = round(image.pixels[0] * 255)
    assert max(abs(x) for mesh in bpy.data.meshes for v in mesh.vertices for x in v.co) == grey
    return grey


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() and path.name != RECORD)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in files}


@pytest.mark.parametrize(("kind", "options"), FORMATS)
def test_each_keeps_its_own_texture_and_its_names(game, kind, options):
    crate, barrel = game / f"crate.{kind}", game / f"bärrel 2.{kind}"
    ship(crate, 10, options)
    before = contents(game)
    ship(barrel, 20, options)
    assert before.items() <= contents(game).items()
    assert (grey_of(crate), grey_of(barrel)) == (10, 20)
    names = contents(game).keys()
    ship(barrel, 30, options)
    ship(crate, 40, options)
    assert (grey_of(crate), grey_of(barrel)) == (40, 30) and contents(game).keys() == names
    assert not any(b"-draft" in content for content in contents(game).values())


@pytest.mark.parametrize(("kind", "options"), FORMATS[:-1])
def test_shared_texture_stays_until_its_last_user_has_left(game, kind, options):
    crate, barrel = game / f"crate.{kind}", game / f"barrel.{kind}"
    ship(crate, 10, options)
    ship(barrel, 10, options)
    assert len(list(game.rglob("*.png"))) == 1
    ship(crate, 20, options)
    assert (grey_of(crate), grey_of(barrel)) == (20, 10)
    ship(barrel, 30, options, "paint.png")
    assert (grey_of(crate), grey_of(barrel)) == (20, 30) and len(list(game.rglob("*.png"))) == 2


@pytest.mark.parametrize(("kind", "options"), FORMATS)
def test_copy_made_by_hand_keeps_its_companions(game, kind, options):
    ship(crate := game / f"crate.{kind}", 10, options)
    copy = shutil.copy(crate, game / f"old.{kind}")
    if kind == "obj":
        # The copy keeps crate.mtl, which Blender 5 would read for the new crate.obj too.
        before = {path: path.read_bytes() for path in game.glob("[!.]*")}
        with pytest.raises(SceneProofError, match=r"crate\.mtl belongs to another file"):
            ship(crate, 20, options)
        assert {path: path.read_bytes() for path in game.glob("[!.]*")} == before
        return
    ship(crate, 20, options)
    assert (grey_of(crate), grey_of(Path(copy))) == (20, 10)


@pytest.mark.parametrize(("place", "is_gated"), [("game/levels", False), ("far/away/levels", True)])
def test_texture_that_an_export_in_another_folder_uses_stays(tmp_path, place, is_gated):
    crate, floor = tmp_path / "game/props/crate.gltf", tmp_path / place / "floor.obj"
    ship(crate, 10)
    model(tmp_path / "art", 10).filepath = str(crate.with_name("albedo.png"))
    floor.parent.mkdir(parents=True)
    if is_gated:
        complete(drafted(floor, {}), files_in_use())
    else:
        bpy.ops.wm.obj_export(filepath=str(floor), path_mode="RELATIVE")
    for grey, texture in ((20, "albedo.png"), (30, "paint.png")):
        ship(crate, grey, texture=texture)
        assert (grey_of(crate), grey_of(floor)) == (grey, 10)
    shutil.rmtree(floor.parent)
    ship(crate, 30, texture="paint.png")
    assert [path.name for path in crate.parent.glob("*.png")] == ["paint.png"]


def test_note_says_that_the_old_companion_is_locked(game, tmp_path, monkeypatch):
    ship(crate := game / "crate.gltf", 10)
    model(tmp_path, 20)
    draft, unlink = drafted(crate, {}), Path.unlink

    def refusing(path, **options):
        if path.name == "crate.bin":
            raise PermissionError(13, "it is held open")
        unlink(path, **options)

    monkeypatch.setattr(Path, "unlink", refusing)
    assert deliver(draft, ()).notes == ["The old crate.bin is locked, so this export's is crate_crate.bin."]


def test_formats_of_one_stem(game):
    kinds = ["gltf", "obj", "usda", "usdc"]
    for grey, kind in enumerate(kinds, 10):
        ship(game / f"crate.{kind}", grey, COPY if kind == "obj" else {})
    assert [grey_of(game / f"crate.{kind}") for kind in kinds] == [10, 11, 12, 13]


def test_files_made_by_hand_are_kept(game):
    game.mkdir()
    cv2.imwrite(str(game / "same.png"), np.full((4, 4, 3), 10, np.uint8))
    for name in ("Albedo.PNG", "crate.bin"):
        (game / name).write_text("mine")
    ship(crate := game / "crate.gltf", 10, texture="same.png")
    ship(crate, 20)
    assert grey_of(crate) == 20
    (game / "crate_albedo.png").write_text("retouched")
    ship(crate, 30)
    files = contents(game)
    assert grey_of(crate) == 30 and len({name.casefold() for name in files}) == len(files)
    assert files["Albedo.PNG"] == files["crate.bin"] == b"mine" and "same.png" in files
    assert files["crate_albedo.png"] == b"retouched"


def test_export_from_before_the_record_keeps_its_names(game):
    ship(crate := game / "crate.gltf", 10)
    (game / RECORD).unlink()
    ship(crate, 20)
    assert grey_of(crate) == 20 and [path.name for path in game.glob("*.bin")] == ["crate.bin"]


def test_udim_tiles_are_renamed_together(game, tmp_path):
    for name, greys in (("crate", (10, 11)), ("barrel", (10, 21))):
        image = model(tmp_path / name, greys[0], "skin.1001.png")
        cv2.imwrite(str(tmp_path / name / "skin.1002.png"), np.full((4, 4, 3), greys[1], np.uint8))
        image.source = "TILED"
        image.reload()
        complete(drafted(game / f"{name}.usda", {}))
    assert "./textures/barrel_skin.<UDIM>.png" in (game / "barrel.usda").read_text()
    greys = {path.stem: cv2.imread(str(path))[0, 0, 0] for path in game.rglob("*.png")}
    assert greys == {"skin.1001": 10, "skin.1002": 11, "barrel_skin.1001": 10, "barrel_skin.1002": 21}


@pytest.mark.parametrize(("kind", "options"), [FORMATS[0], FORMATS[2], *FORMATS[4:]])
def test_whole_at_every_rename_and_when_any_fails(game, tmp_path, monkeypatch, kind, options):
    """What the folder holds just before a rename is what a kill would leave."""
    ship(crate := game / f"crate.{kind}", 10, options)
    old, rename, moments = contents(game), Path.replace, []

    def failing(path, target):
        if target.name != RECORD:
            moments.append(shutil.copytree(game, tmp_path / f"moments/{len(moments)}", ignore=drafts))
        if target == crate and is_held:
            raise PermissionError(13, "it is held open")
        return rename(path, target)

    drafts, is_held = shutil.ignore_patterns("*-draft*"), True
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", failing)
        with pytest.raises(SceneProofError, match=r"cannot be written: .*\bopen"):
            ship(crate, 20, options)
        assert contents(game) == old
        is_held = False
        ship(crate, 20, options)
    greys = []
    for moment in moments:
        shutil.rmtree(game)
        moment.rename(game)
        greys.append(grey_of(crate))
        ship(crate, 30, options)
        assert contents(game).keys() == old.keys()
    assert greys == sorted(greys) and set(greys) == {10, 20}


def test_deliveries_at_once(game, tmp_path):
    drafts = []
    for grey in range(10, 16):
        model(tmp_path / str(grey), grey)
        drafts.append(drafted(game / f"{grey}.gltf", {}))
    with ThreadPoolExecutor(len(drafts)) as pool:
        list(pool.map(complete, drafts))
    assert [grey_of(draft.output) for draft in drafts] == list(range(10, 16))


@pytest.mark.parametrize(
    ("kind", "options"),
    [("gltf", {"export_keep_originals": True}), ("usda", {"export_textures_mode": "KEEP"}), ("fbx", {})],
)
def test_textures_that_stay_in_place_are_found_and_never_removed(game, tmp_path, kind, options):
    output = game / f"crate.{kind}"
    export = Export(kind.replace("usda", "usd"), options, output=output)
    for grey in (2, 3):
        model(game / "maps", grey, f"{grey}.png")
        report = run_here(ExportCheckJob, save(tmp_path / "crate.blend"), export=export)
        assert (report.status, raised(report)) == ("passed", [])
    assert grey_of(game.rename(tmp_path / "moved") / output.name) == 3
    assert (tmp_path / "moved" / "maps" / "2.png").exists()
