"""Reads the layer of an EXR file that fits a role, with OpenEXR.

A child process does the reading. Inside Blender for Linux the wheel's calls are bound
to Blender's own OpenEXR, and crash. The library also prints its complaints about a damaged file.
"""

import atexit
import functools
import io
import os
import pickle
import re
import subprocess
import sys
import threading
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from ..io.launcher import PYTHON, launch

MAGIC = b"\x76\x2f\x31\x01"
_LAYER_NAMES = {
    "lit": ("", r"composite\.combined", "combined|beauty|rgba?|image|finalimage"),
    "color": ("diffcol|diffusecolou?r|albedo|basecolou?r", "colou?r"),
    "depth": ("depth|z",),
    "ids": ("indexob|objectindex|(object)?ids?",),
    "shadow": ("shadows?", "shadowcatcher"),
}
"""For each role, best first: how a layer's name ends, in lower case and without spaces."""
_LOOSE_PASSES = "|".join(_LAYER_NAMES["depth"] + _LAYER_NAMES["ids"] + _LAYER_NAMES["shadow"])
"""Channels that are a layer by themselves, as Z is beside R, G and B, but not beside X and Y."""
_SHORT_NAMES = {"RED": "R", "GREEN": "G", "BLUE": "B", "ALPHA": "A"}
_DAMAGED = "it is a damaged EXR file, or cut short"
_TURN = threading.Lock()


def read_exr(content: bytes, role: str, max_pixels: int, max_values: int) -> NDArray[np.generic]:
    """(rows, columns, 1 or 3). The limits are checked from the header. Raises ValueError."""
    with _TURN:
        reader, answer = _reader(), None
        assert reader.stdin and reader.stdout
        try:
            pickle.dump((content, role, max_pixels, max_values), reader.stdin)
            reader.stdin.flush()
            answer = pickle.load(reader.stdout)
        except (OSError, EOFError, pickle.UnpicklingError) as error:
            raise ValueError("OpenEXR crashed while it was reading it") from error
        finally:
            if answer is None:
                reader.kill()
                _reader.cache_clear()
    if isinstance(answer, str):
        raise ValueError(answer)
    return np.asarray(answer)


@functools.cache
def _reader() -> subprocess.Popen[bytes]:
    """One serves every file. Blender's Python does not find an extension's wheels by itself."""
    folders = (Path(np.__file__).parents[1], _wheel_folder())
    environment = {"PYTHONPATH": os.pathsep.join(map(str, folders))}
    reader = launch(_serve, program=PYTHON, environment=environment, stderr=subprocess.DEVNULL)
    atexit.register(reader.kill)
    return reader


def _wheel_folder() -> Path:
    wheel = find_spec("OpenEXR")
    assert wheel and wheel.origin
    return Path(wheel.origin).parent


def _serve() -> None:
    """Answers each request with pixels or a complaint, until its input ends."""
    if sys.platform == "win32":
        # pip moves the wheel's DLL out of this folder. Blender 4.3 only unzips it.
        for folder in _wheel_folder().glob("openexr-*.data/platlib"):
            os.add_dll_directory(str(folder))
    answers = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    while sys.stdin.buffer.peek(1):  # type: ignore[union-attr]
        try:
            pickle.dump(_read(*pickle.load(sys.stdin.buffer)), answers)
        except _Refusal as refusal:
            pickle.dump(str(refusal), answers)
        except (RuntimeError, ValueError, LookupError):
            pickle.dump(_DAMAGED, answers)
        answers.flush()


class _Refusal(Exception):
    pass


def _read(content: bytes, role: str, max_pixels: int, max_values: int) -> NDArray[np.generic]:
    import OpenEXR

    # By layer, and by a channel's short name, such as "R": its part and its full name.
    layers: dict[str, dict[str, tuple[int, str]]] = {}
    described, values = OpenEXR.File(io.BytesIO(content), header_only=True), 0
    for index, part in enumerate(described.parts):
        if part.type() in (OpenEXR.deepscanline, OpenEXR.deeptile):
            raise _Refusal("it is a deep EXR file. Save a flat one")
        columns, rows = (
            int(high) - int(low) + 1 for low, high in zip(*part.header["dataWindow"], strict=True)
        )
        if rows * columns > max_pixels:
            raise _Refusal(f"it is {columns:,} x {rows:,}, which is more than {max_pixels:,} pixels")
        names = [channel.name for channel in part.header["channels"]]
        values += rows * columns * len(names)
        for name in names:
            layer, _, short = name.rpartition(".")
            if not layer and "X" not in names and _is_named(short, _LOOSE_PASSES):
                layer = f".{short}"
            if len(described.parts) > 1 and part.name() not in layer:
                layer = f"{part.name()}.{layer.lstrip('.')}".rstrip(".")
            layers.setdefault(layer, {})[_SHORT_NAMES.get(short.upper(), short.upper())] = index, name
    if values > max_values:
        raise _Refusal(f"its channels hold more than {max_values:,} values. Save fewer passes in it")
    fitting = layers[_fitting_layer(list(layers), role)]
    parts = OpenEXR.File(io.BytesIO(content), separate_channels=True).parts
    # A part that cannot be read is left out.
    if len(parts) != len(described.parts):
        raise _Refusal(_DAMAGED)
    return _picture(
        {short: parts[part].channels[name].pixels for short, (part, name) in fitting.items()}, role
    )


def _is_named(layer: str, ending: str) -> bool:
    return bool(re.fullmatch(rf"(.*\.)?({ending})", re.sub("[ _]", "", layer.lower())))


def _fitting_layer(layers: list[str], role: str) -> str:
    matches = ([layer for layer in layers if _is_named(layer, ending)] for ending in _LAYER_NAMES[role])
    # A plain picture serves any role. So does an only layer, but a render without its data pass does not.
    pictures = [layer for layer in layers if not layer.startswith(".")] or layers
    lacks_data = role in ("depth", "ids") and _is_named(pictures[0], "combined")
    fitting = next(filter(None, matches), pictures if len(pictures) == 1 and not lacks_data else [])
    if len(fitting) != 1:
        names = ", ".join(repr(layer.lstrip(".")[:80] or "RGB") for layer in (fitting or layers)[:40])
        problem = "several of its layers could be" if fitting else "none of its layers is named as"
        raise _Refusal(f"{problem} the '{role}' pass: {names}. Save that pass as a file of its own")
    return fitting[0]


def _picture(channels: dict[str, NDArray[np.float32]], role: str) -> NDArray[np.float32]:
    names = sorted(channels.keys() - {"A"} or channels, key=lambda name: (name not in "RZYV", name))
    is_rgb = set("RGB") <= channels.keys()
    if len(names) > 1 and not is_rgb and role in ("lit", "color"):
        raise _Refusal(f"its channels {', '.join(names[:40])} are neither RGB nor grey")
    picture = np.stack([channels[name] for name in ("RGB" if is_rgb else names[:1])], axis=-1)
    # A shadow catcher's render is black all over, and holds the shadow in its alpha.
    is_caught = role == "shadow" and "A" in channels and not picture.any()
    return 1 - channels["A"][..., None] if is_caught else picture
