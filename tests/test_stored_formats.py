"""Files in each stored format. They are never regenerated: a new format adds a folder beside them."""

import pytest
from workshop import ROOT, add, add_texture, named, open_file, raised, save, validate

pytestmark = [pytest.mark.capture, pytest.mark.usefixtures("empty_file")]
FORMAT_1 = ROOT / "tests" / "stored" / "baseline-1"


def build(folder):
    """The scene that the stored baselines approved."""
    crate = add("cube", location=(1, 2, 3), rotation=(0, 0, 0.5))
    add_texture(crate, folder / "wood.png")
    crate.data.polygons[0].flip()
    return save(folder / "scene.blend")


def test_baseline_of_format_1_still_judges(tmp_path):
    scene = build(tmp_path)
    report = validate(scene, baseline=FORMAT_1, use_cache=False)
    assert [(f.check, f.severity) for f in report.findings] == [("mesh.flipped_faces", "info")]
    assert "in 1 sweep" in report.notes[0]
    open_file(scene)
    named().data.vertices[7].co.z += 0.2
    assert raised(validate(save(scene), baseline=FORMAT_1, only=("shape", "color"))) == [
        ("shape.changed", "Prop")
    ]
