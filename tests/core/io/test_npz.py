"""The packed arrays are a plain zip."""

import io
import zipfile

import numpy as np
from workshop import ROOT

from sceneproof.core.io.npz import pack


def test_other_readers_open_it():
    arrays = {"color": np.random.default_rng(0).integers(0, 9, (40, 40), np.uint8), "empty": np.zeros((0, 3))}
    content = pack(arrays, ("color",))
    assert zipfile.ZipFile(io.BytesIO(content)).testzip() is None
    assert all(np.array_equal(array, arrays[name]) for name, array in np.load(io.BytesIO(content)).items())


def test_a_stored_look_packs_no_larger():
    path = min((ROOT / "tests" / "stored" / "0.1.0" / "roadside" / "looks").iterdir())
    arrays = dict(np.load(path))
    residuals = [name for name in arrays if name.endswith(("depth", "color", "lit", "shine"))]
    assert len(pack(arrays, residuals)) <= 1.01 * path.stat().st_size
