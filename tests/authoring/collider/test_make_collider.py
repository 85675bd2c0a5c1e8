"""Make Collider, from the pieces to the saved file, the simulation and the export."""

import bpy
import bmesh
import numpy as np
import pytest
from motion_workshop import ball, block, floor, new_shot, rigid
from workshop import SAMPLES, add, named, new_file, open_file, raised, read_json, run_here, save, validate

from sceneproof.authoring.collider import decomposition
from sceneproof.authoring.collider.clearance import Clearance
from sceneproof.authoring.collider.collider_objects import drawn_by_hand
from sceneproof.authoring.collider.collider_requests import ColliderJob
from sceneproof.authoring.collider.fitting import Repertoire, best_of, candidates
from sceneproof.authoring.collider.pieces import BOX, CAPSULE, HULL, MESH, SPHERE
from sceneproof.authoring.collider.scoring import Demands
from sceneproof.capture.motion.collision_shapes import corners_of
from sceneproof.cli.entry import main
from sceneproof.core.motion.solid import Solid
from sceneproof.core.motion.thresholds import Thresholds
from sceneproof.pipeline.verb_jobs import Export, ExportCheckJob


def outline(name, points, depth=0.4, at=(0, 0, 0)):
    """A connected solid: a polygon in X and Z, extruded along Y."""
    obj, draft = add("cube", name, location=at), bmesh.new()
    face = draft.faces.new([draft.verts.new((x, -depth / 2, z)) for x, z in points])
    made = bmesh.ops.extrude_face_region(draft, geom=[face])["geom"]
    bmesh.ops.translate(
        draft, verts=[v for v in made if isinstance(v, bmesh.types.BMVert)], vec=(0, depth, 0)
    )
    bmesh.ops.recalc_face_normals(draft, faces=draft.faces)
    draft.to_mesh(obj.data)
    return obj


def doorway(name="Wall", half=1.5, **options):
    door = [(0.45, 0), (0.45, 2), (-0.45, 2), (-0.45, 0)]
    return outline(name, [(-half, 0), (-half, 3), (half, 3), (half, 0), *door], **options)


def table(name="Table", at=(0, 0, 0)):
    legs = [block("Leg", (0.08, 0.08, 0.74), (x, y, 0.37)) for x in (-0.9, 0.9) for y in (-0.4, 0.4)]
    parts = [block("Top", (2, 1, 0.06), (0, 0, 0.77)), *legs, top := add("cube", name)]
    top.data.clear_geometry()
    with bpy.context.temp_override(active_object=top, selected_editable_objects=parts):
        bpy.ops.object.join()
    top.location = at
    return top


def pill(name="Pill", **options):
    obj = add("uv_sphere", name, radius=0.3, segments=16, ring_count=9, **options)
    for vertex in obj.data.vertices:
        vertex.co.z += np.sign(vertex.co.z) * 0.6
    return obj


def crate(thickness):
    """Without a lid."""
    obj, draft = add("cube", size=1.5), bmesh.new()
    draft.from_mesh(obj.data)
    draft.faces.remove(max(draft.faces, key=lambda face: face.normal.z))
    draft.to_mesh(obj.data)
    if thickness:
        walls = obj.modifiers.new("Solidify", "SOLIDIFY")
        walls.thickness, walls.use_even_offset = thickness, True
    return corners_of(obj)


def dome(side=1):
    corners = corners_of(ball(radius=0.5))
    return corners[(side * corners[..., 2]).min(axis=1) > -1e-4]


def fitted(corners, shapes=(BOX, CAPSULE, SPHERE, HULL), **demands):
    solid = Solid(corners)
    demands = Demands(Thresholds(), **{"diameter": min(solid.diameter, 1), "collisions": 20} | demands)
    clearance = Clearance(solid, np.array([0, 0, -1.0]))
    return best_of(candidates(clearance, demands, Repertoire(frozenset(shapes))))


def holds(score, *point):
    return any(piece.heights(np.array([point], float))[0] < 0 for piece in score.pieces)


def make(path, *names, **options):
    output = path.with_name("made.blend")
    report = run_here(
        ColliderJob, path, bodies=names, output=output, overwrite=True, collisions=10, **options
    )
    assert report.status == "passed", (report.error, report.notes)
    open_file(output)
    return output


def pieces(name):
    return sorted(child.name for child in named(name).children)


def play():
    for frame in range(1, bpy.context.scene.frame_end + 1):
        bpy.context.scene.frame_set(frame)


@pytest.mark.parametrize(
    ("build", "expected"),
    [
        (lambda: corners_of(add("cube")) @ [[0.8, 0.6, 0], [-0.3, 0.4, 0], [0, 0, 1]], [BOX]),
        (lambda: corners_of(add("plane")), [BOX]),
        (lambda: corners_of(ball()), [SPHERE]),
        (lambda: corners_of(pill()), [CAPSULE]),
        (lambda: corners_of(add("cylinder", radius=0.5, depth=1.2)), [HULL]),
        (lambda: corners_of(table()), [BOX] * 5),
        (lambda: corners_of(table())[:, ::-1] + 5000, [BOX] * 5),
        (dome, [HULL]),
        (lambda: corners_of(doorway()), [BOX] * 3),
        (lambda: crate(0.1), [BOX] * 5),
        (lambda: crate(0), [BOX] * 5),
    ],
    ids=[
        "turned",
        "flat",
        "ball",
        "pill",
        "barrel",
        "table",
        "inside out and far",
        "no underside",
        "doorway",
        "crate",
        "crate of sheets",
    ],
)
def test_the_plainest_pieces_are_chosen(empty_file, build, expected):
    best = fitted(build())
    assert best.passes and [piece.shape for piece in best.pieces] == expected
    assert all(np.linalg.matrix_rank(piece.vertices - piece.vertices[0], 1e-4) == 3 for piece in best.pieces)


def test_a_door_in_a_long_wall_stays_open(empty_file):
    best = fitted(corners_of(doorway(half=8)))
    assert best.passes and len(best.pieces) <= 4
    assert not any(holds(best, x, 0, z) for x in (-0.25, 0.25) for z in (0.1, 1, 1.7))
    assert all(holds(best, x, 0, 2.5) for x in np.linspace(-7.9, 7.9, 400))


def test_an_open_bowl_stays_hollow_and_has_no_cracks(empty_file):
    best = fitted(corners := dome(-1))
    assert best.passes and not holds(best, 0, 0, -0.3)
    assert np.min([piece.heights(corners.mean(axis=1)) for piece in best.pieces], axis=0).max() < 0.01


def test_a_pole_that_is_thrown_about_stands_and_rolls_as_its_mesh_does(empty_file):
    pole = corners_of(add("cylinder", radius=0.1, depth=3))
    assert fitted(pole).shape != HULL and fitted(pole, tumbles=True).shape == HULL


def test_what_no_pieces_fit_gets_its_mesh_or_the_closest(empty_file, monkeypatch):
    ring = corners_of(add("torus", major_segments=12, minor_segments=5))
    monkeypatch.setattr(decomposition, "MAX_PIECES", 3)
    monkeypatch.setattr(decomposition, "MAX_CELLS", 8)
    assert fitted(ring, (HULL, MESH)).shape == MESH
    closest = fitted(ring, (HULL,))
    assert not closest.passes and len(closest.pieces) == 3


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    folder = tmp_path_factory.mktemp("kit")
    new_file()
    bpy.data.libraries.write(str(folder / "library.blend"), {add("cube", "Linked", location=(0, 9, 0))})
    new_file()
    with bpy.data.libraries.load(str(folder / "library.blend"), link=True) as (_, linked):
        linked.objects = ["Linked"]
    bpy.context.scene.collection.objects.link(linked.objects[0])
    twin = table().copy()
    twin.name, twin.location, twin.scale = "Twin", (4, 0, 0), (-1, 1, 1)
    bpy.context.scene.collection.objects.link(twin)
    # An engine would give it UBX_Table_01.
    block("Table_01", (3, 0.5, 1), (0, 4, 0), (0.3, 0, 1))
    add("cube", "Row", size=0.5, location=(0, -4, 0)).modifiers.new("Array", "ARRAY").count = 4
    add("plane", "Sign", location=(8, 4, 0))
    pill(location=(8, 0, 0), rotation=(1, 0, 0)).parent = holder = bpy.data.objects.new("Holder", None)
    bpy.context.scene.collection.objects.link(holder)
    holder.scale = (2, 2, 2)
    (folder / "sceneproof.toml").write_text('format = 1\nchecks.required.collider = "error"\n')
    return save(folder / "kit.blend")


@pytest.mark.parametrize(
    ("engine", "suffix", "expected"),
    [
        ("unreal", "fbx", ["UBX_Table_02", "UCP_Pill_01", "UBX_Row_01"]),
        ("godot", "glb", ["Table_02-convcolonly", "Pill_01-convcolonly", "Row_01-convcolonly"]),
    ],
)
def test_a_kit_gets_colliders_that_pass_the_checks_and_ship(kit, engine, suffix, expected):
    options, content = {"profile": engine, "skip": ("shadow",)}, kit.read_bytes()
    before = raised(validate(kit, **options))
    made = make(kit, profile=engine)
    assert [pieces(name)[0] for name in ("Table", "Pill", "Row")] == expected
    assert named(expected[2]).dimensions[:] == pytest.approx((2, 0.5, 0.5))
    assert {c.data for c in named("Twin").children} == {c.data for c in named("Table").children}
    shipped = {"Twin": ("Twin", *pieces("Twin")), "Table": ("Table", *pieces("Table"))}
    assert raised(validate(made, **options)) == [pair for pair in before if pair[0] != "required.collider"]
    export = Export(suffix, {}, None, None, kit.parent / engine / f"{{name}}.{suffix}", "object")
    report = run_here(ExportCheckJob, made, export=export, profile=engine, skip=("shape", "color", "shadow"))
    assert {each.status for each in report.exports} == {"written"}, raised(report)
    assert all(set(each.objects) == set(shipped.get(each.name, each.objects)) for each in report.exports)
    assert kit.read_bytes() == content


def test_a_second_run_replaces_the_first_and_only_this_objects_colliders(empty_file, tmp_path):
    add("cube", "Crate"), add("cube", "Crate_Big", location=(5, 0, 0))
    for name in ("UCX_Crate", "UCX_Crate_Big"):
        add("cube", name, size=5).hide_render = True
    path = save(tmp_path / "props.blend")
    for target, expected in (("unreal", "UBX_Crate_01"),) * 2 + (("godot", "Crate_01-convcolonly"),):
        make(path, "Crate", target=target).replace(path)
        names = {"Crate", "Crate_Big", "UCX_Crate_Big", expected}
        assert set(bpy.data.objects.keys()) == set(bpy.data.meshes.keys()) == names


def test_pieces_that_the_artist_adjusted_and_a_compound_of_theirs_are_their_work(empty_file, tmp_path):
    table()
    rigid(cart := add("cube", "Cart", location=(5, 0, 0)), "COMPOUND")
    rigid(add("cube", "Wheel"), "BOX").parent = cart
    make(save(tmp_path / "props.blend"), "Table", target="unreal")
    named("Table").location.x += 1
    assert drawn_by_hand([named("Table")], ["unreal"]) == []
    named("UBX_Table_01").location.z += 0.1
    named("UBX_Table_02").data.vertices[0].co.z += 0.1
    assert drawn_by_hand([named("Table")], ["unreal"]) == ["UBX_Table_01", "UBX_Table_02"]
    assert drawn_by_hand([named("Cart")], ["blender"]) == ["the shape of Wheel"]


@pytest.mark.parametrize(
    ("pattern", "name"),
    [("UCX_{name}_*", "UCX_Crate_01"), ("{name}_Col??", "Crate_Col01")],
)
def test_a_pattern_gives_a_clean_name(empty_file, tmp_path, pattern, name):
    add("cube", "Crate")
    make(save(tmp_path / "props.blend"), "Crate", pattern=pattern)
    assert pieces("Crate") == [name]


@pytest.mark.capture
def test_godot_gets_a_copy_of_what_no_pieces_fit(empty_file, tmp_path, monkeypatch):
    monkeypatch.setattr(decomposition, "MAX_PIECES", 1)
    doorway().modifiers.new("Array", "ARRAY")
    make(save(tmp_path / "level.blend"), "Wall", target="godot")
    (copy,) = named("Wall").children
    assert (copy.name, copy.dimensions.x, len(copy.data.materials)) == ("Wall-colonly", pytest.approx(6), 0)


@pytest.mark.parametrize(("pattern", "count"), [("{name}_Collider*", 5), ("COL_{name}", 1)])
def test_a_studios_own_names(empty_file, tmp_path, pattern, count):
    table()
    path = save(tmp_path / "props.blend")
    assert "Unity knows no collider by its name" in run_here(ColliderJob, path, profile="unity").error
    profile = f'format = 1\n[checks.required.collider]\nseverity = "error"\nnames = ["{pattern}"]\n'
    (tmp_path / "sceneproof.toml").write_text(profile)
    before = raised(validate(path, profile="unity", skip=("shadow",)))
    made = make(path, profile="unity")
    assert len(pieces("Table")) == count
    assert set(raised(validate(made, profile="unity", skip=("shadow",)))) < set(before)
    export = Export("fbx", {}, None, None, tmp_path / "{name}.fbx", "object")
    report = run_here(ExportCheckJob, made, export=export, profile="unity", skip=("shape", "color", "shadow"))
    assert [(each.status, len(each.objects)) for each in report.exports] == [("written", count + 1)], report


def test_what_cannot_have_a_collider_says_why(empty_file, tmp_path):
    add("cube", "Flat").scale.z = 0
    add("cube", "Hidden").hide_render = True
    add("cube", "UCX_Flat")
    add("cube", long := "L" * (bpy.types.Object.bl_rna.properties["name"].length_max - 3))
    bpy.ops.object.text_add()
    path, output = save(tmp_path / "props.blend"), tmp_path / "made.blend"
    for name, target, words in (
        ("Flat", "unreal", "scaled to nothing"),
        ("Hidden", "unreal", "no faces that render"),
        ("UCX_Flat", "unreal", "itself named as a collider"),
        ("Text", "blender", "cannot be a rigid body"),
        ("Hiden", "godot", "Did you mean 'Hidden'"),
        (long, "unreal", "too long"),
    ):
        assert words in run_here(ColliderJob, path, bodies=(name,), target=target, output=output).error
    assert not output.exists()


@pytest.mark.capture
def test_the_fix_cures_the_simulation(tmp_path):
    new_shot(seconds=1.5)
    rigid(floor(), "BOX", "PASSIVE")
    # A stretched trough whose hull is a lid.
    trough = outline(
        "Trough", [(-1, 0), (-1, 1), (-0.8, 1), (-0.8, 0.2), (0.5, 0.2), (0.5, 1), (1, 1), (1, 0)], 2
    )
    rigid(trough, "CONVEX_HULL", "PASSIVE").scale = (1.5, 1, 1.2)
    rigid(ball(at=(-0.3, 0, 2)), "SPHERE")
    rigid(table(at=(6, 0, 1.5)), "CONVEX_HULL", use_margin=True, collision_margin=0.5).scale = (1.5, 1.5, 1.5)
    rigid(ball("Bead", 0.05, (-6, 0, 0.5)), "CONVEX_HULL", use_margin=True, collision_margin=0.05)
    shell = rigid(ball("Shell", 0.6, (0, 6, 1)), "SPHERE")
    shell.hide_render, add("cube", "Core", size=0.5).parent = True, shell
    path = save(tmp_path / "shot.blend")
    found = validate(path, only=("motion.proxy",)).findings
    assert sorted(each.object for each in found) == ["Bead", "Shell", "Table", "Trough"]
    for arguments in (dict(each.repair.arguments) for each in found):
        make(path, *arguments.pop("objects"), **arguments).replace(path)
    assert raised(validate(path, only=("motion",))) == []
    open_file(path)
    play()
    heights = [named(name).matrix_world.translation.z for name in ("Ball", "Table", "Bead", "Shell")]
    assert heights == pytest.approx([0.49, 0, 0.05, 0.25], abs=0.03)
    assert named("Bead").rigid_body.collision_shape == "SPHERE" and not pieces("Bead")


@pytest.mark.capture
def test_a_mirrored_obstacle_is_found_and_left_to_apply_scale(tmp_path):
    new_shot(seconds=1)
    rigid(outline("Step", [(-1, 0), (-1, 1), (1, 1), (1, 0)], 2), "CONVEX_HULL", "PASSIVE").scale.x = -1
    rigid(ball(at=(0, 0, 2)), "SPHERE")
    path = save(tmp_path / "shot.blend")
    play()
    assert named("Ball").matrix_world.translation.z == pytest.approx(0.25, abs=0.02)
    (found,) = validate(path, only=("motion.proxy",)).findings
    assert (found.object, found.fix, found.repair) == ("Step", "Apply the scale.", None)
    assert "is mirrored" in run_here(ColliderJob, path, bodies=("Step",)).error
    assert run_here(ColliderJob, path, bodies=("Step",), is_comparison=True, collisions=2).status == "passed"


@pytest.mark.capture
def test_a_mirrored_box_is_still_judged_where_it_is_struck(tmp_path):
    new_shot(seconds=1)
    sides = [(-1, -0.5), (-1, 0.5), (-0.8, 0.5), (-0.8, -0.3), (0.8, -0.3), (0.8, 0.5), (1, 0.5), (1, -0.5)]
    rigid(outline("Trough", sides, 2), "BOX", "PASSIVE").scale.x = -1
    rigid(ball(at=(0, 0, 1)), "SPHERE")
    (found,) = validate(save(tmp_path / "shot.blend"), only=("motion.proxy",)).findings
    assert found.object == "Trough" and "A box does not fit" in found.cause


def test_a_comparison_saves_nothing_if_no_shape_passes(empty_file, tmp_path):
    add("cube", "Crate")
    path, output = save(tmp_path / "props.blend"), tmp_path / "made.blend"
    options = {"is_comparison": True, "collisions": 2, "at_once": 100_000, "output": output}
    assert run_here(ColliderJob, path, bodies=("Crate",), **options).status == "failed"
    assert not output.exists()


def test_the_command_names_the_modelled_collider_that_it_replaces(empty_file, tmp_path, capsys):
    add("cube", "Crate"), add("cube", "UCX_Crate")
    path, output = str(save(tmp_path / "props.blend")), str(tmp_path / "made.blend")
    assert main(["make-collider", path, "--object", "Crate", "--output", output]) == 0
    assert "replaces UCX_Crate" in capsys.readouterr().out


def test_the_commands(tmp_path, capsys):
    shot, result, plot = str(SAMPLES / "bouncing_ball.blend"), tmp_path / "result.json", tmp_path / "plot.svg"
    common = [shot, "--object", "Low Step", "--json", str(result)]
    flags = ["--collisions", "5", "--seed", "1", "--at-once", "20", "--svg", str(plot)]
    assert main(["compare-proxies", *common, *flags]) == 0
    comparison = read_json(result)
    assert (comparison["object"], comparison["recommended"]) == ("Low Step", "box")
    assert [each["name"] for each in comparison["scores"]] == ["sphere", "box", "capsule", "hull", "mesh"]
    assert list(comparison["scores"][0]["with_delay"]) == ["10", "20", "50", "100"]
    assert "hull" in plot.read_text(encoding="utf-8") and "recommended" in capsys.readouterr().out
    assert main(["make-collider", *common, "--for", "godot", "--output", str(tmp_path / "made.blend")]) == 0
    assert read_json(result)["colliders"][0]["pieces"] == ["BOX"]
    open_file(tmp_path / "made.blend")
    assert pieces("Low Step") == ["Low Step_01-convcolonly"]
