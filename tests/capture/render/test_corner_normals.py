"""Cycles shades smooth faces beside flat ones in a way that no exporter writes."""

import numpy as np
import pytest
from workshop import add, raised, run_here, save

from sceneproof.pipeline.verb_jobs import Export, ExportCheckJob


@pytest.mark.parametrize(
    ("kind", "options", "is_lost"),
    [
        ("glb", {}, False),
        # Its smoothing groups bring the same mix of faces back.
        ("obj", {"export_normals": False}, False),
        ("glb", {"export_normals": False}, True),
    ],
)
def test_smooth_faces_beside_flat_ones_are_compared_as_exported(empty_file, tmp_path, kind, options, is_lost):
    mesh = add("cylinder", vertices=8).data
    mesh.polygons.foreach_set("use_smooth", np.array([len(face.vertices) == 4 for face in mesh.polygons]))
    report = run_here(ExportCheckJob, save(tmp_path / "scene.blend"), export=Export(kind, options=options))
    assert bool(raised(report)) == is_lost, raised(report)
