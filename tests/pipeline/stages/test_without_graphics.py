"""What only EEVEE can draw is never approved as Cycles draws it, unless the user asks for that."""

import os
import sys

import pytest
from toon_scenes import engines, toon
from workshop import AGAINST_BASELINE, approve, named, open_file, save, sceneproof

from sceneproof.capture.render.graphics import NO_GRAPHICS, why_no_eevee

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="only Linux can hide its drivers"),
    pytest.mark.usefixtures("empty_file"),
]


def approve_without_graphics(path, *flags):
    hidden = {"__EGL_VENDOR_LIBRARY_FILENAMES": "/nonexistent", "VK_ICD_FILENAMES": "/nonexistent"}
    return sceneproof("approve", path, "--only", "shape,color", *flags, env=os.environ | hidden)


def test_a_toon_material_is_approved_only_where_it_needs_no_render(tmp_path):
    if reason := why_no_eevee():
        pytest.skip(reason)
    toon()
    approve(path := save(tmp_path / "scene.blend"), only=AGAINST_BASELINE)
    assert approve_without_graphics(path).returncode == 0 and engines(path) == {"Prop": "eevee"}
    open_file(path)
    named().data.vertices[0].co *= 2
    done = approve_without_graphics(save(path))
    assert done.returncode == 2 and engines(path) == {"Prop": "eevee"}
    assert all(part in done.stdout + done.stderr for part in ("'Prop'", NO_GRAPHICS, "--engine cycles"))
    assert approve_without_graphics(path, "--engine", "cycles").returncode == 0
    assert engines(path) == {"Prop": "cycles"}
