import math

import bpy
import bmesh
import pytest
from workshop import add, edit_mesh, raised, save, validate

pytestmark = pytest.mark.usefixtures("empty_file")
FOCAL_PIXELS = 540 / math.tan(math.radians(30))
# The middle of a side of an eight-sided column lies this far inside the round one.
SAGITTA = 1 - math.cos(math.pi / 8)


def columns(**options):
    add("cylinder", "Column_LOD0", vertices=256)
    return add("cylinder", "Column_LOD1", vertices=8, **options)


def levels(folder):
    return validate(save(folder / "levels.blend"), only=("mesh.lod",))


@pytest.mark.parametrize("arrangement", ["on top", "hidden", "in a row", "in a row, applied"])
def test_deviation_and_safe_distance(tmp_path, arrangement):
    coarse = columns(location=(5 * ("row" in arrangement), 0, 0))
    coarse["lod_distance"] = 20
    if "applied" in arrangement:
        bpy.ops.object.transform_apply()
    coarse.hide_render = coarse.hide_viewport = arrangement == "hidden"
    (finding,) = levels(tmp_path).findings
    assert (finding.object, finding.related, finding.severity) == ("Column_LOD1", ("Column_LOD0",), "warning")
    assert finding.measures == pytest.approx(
        {
            "distance_m": SAGITTA,
            "deviation_pixels": SAGITTA * FOCAL_PIXELS / 20,
            "switch_distance_m": 20,
            "safe_distance_m": SAGITTA * FOCAL_PIXELS / 2,
        },
        rel=0.01,
    )


@pytest.mark.parametrize("distance", [40, None])
def test_level_used_far_enough_away_is_only_an_info(tmp_path, distance):
    coarse = columns()
    if distance:
        coarse["lod_distance"] = distance
    (finding,) = levels(tmp_path).findings
    assert finding.severity == "info" and ("assumed" in finding.message) == (distance is None)


def test_wrong_model_warns_even_at_an_assumed_distance(tmp_path):
    add("cylinder", "Column_LOD0")
    add("cone", "Column_LOD1")
    assert raised(levels(tmp_path)) == [("mesh.lod", "Column_LOD1")]


def test_parts_that_nobody_sees_may_be_dropped(tmp_path):
    edit_mesh(add("cube", "Box_LOD0"), lambda mesh: bmesh.ops.create_cube(mesh, size=0.5))
    add("cube", "Box_LOD1")["lod_distance"] = 1
    (finding,) = levels(tmp_path).findings
    assert finding.measures["distance_m"] == pytest.approx(0, abs=1e-6)


def test_levels_on_top_of_one_another_do_not_fight(tmp_path):
    add("plane", "Floor", size=10, location=(0, 0, -1))
    add("cylinder", "Column_LOD0", (0.8, 0.1, 0.1), vertices=32)
    add("cylinder", "Column_LOD1", (0.1, 0.1, 0.8), vertices=16)
    assert raised(validate(save(tmp_path / "levels.blend"))) == []
