"""Reading capture folders: every convention, every fault, and whatever a stranger may send."""

import json
import shutil
import struct
import sys
import zlib

import cv2
import numpy as np
import pytest
from capture_folders import STORED, edit
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sceneproof.core.errors import SceneProofError
from sceneproof.core.frames.capture_reader import CaptureFolder
from sceneproof.core.views.shots import perspective

ROWS, COLUMNS, NEAR, FAR = 24, 32, 0.5, 50
seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=100, suppress_health_check=list(HealthCheck)
)

# One camera, in Blender at (1, -6, 2) and looking along +Y, as each engine would state it:
# its place, right, up and ahead. A wall stands at Blender's y = x / 2 + 1, up to a height of 3.
ENGINES = {
    "blender": (("z", "right", "-z", "linear"), {}, (1, -6, 2), (1, 0, 0), (0, 0, 1), (0, 1, 0)),
    "opengl": (("y", "right", "-z", "opengl"), {"matrices": "columns", "first_row": "bottom"},
               (1, 2, 6), (1, 0, 0), (0, 1, 0), (0, 0, -1)),
    "unity": (("y", "left", "-z", "reversed_z"), {}, (-1, 2, 6), (-1, 0, 0), (0, 1, 0), (0, 0, -1)),
    "directx": (("y", "left", "+z", "directx"), {}, (-1, 2, 6), (-1, 0, 0), (0, 1, 0), (0, 0, -1)),
    "unreal": (("z", "left", "+z", "reversed_z"), {"metres_per_unit": 0.01, "matrices": "columns"},
               (100, 600, 200), (1, 0, 0), (0, 0, 1), (0, -1, 0)),
    "scanner": (("z", "right", "+z", "distance"), {"camera_up": "-y"},
                (1, -6, 2), (1, 0, 0), (0, 0, 1), (0, 1, 0)),
}  # fmt: skip


def write_wall(folder, engine="blender"):
    """A capture that is worked out by hand, with none of the product's code."""
    (up, handedness, forward, kind), more, place, right, top, ahead = ENGINES[engine]
    unit, z, y = (
        more.get("metres_per_unit", 1),
        1 if forward == "+z" else -1,
        -1 if "camera_up" in more else 1,
    )
    across = ((np.arange(COLUMNS) + 0.5) / COLUMNS * 2 - 1)[None] / 1.5
    upward = (1 - (np.arange(ROWS) + 0.5) / ROWS * 2)[:, None] / 2
    metres = np.broadcast_to(7.5 / (1 - across / 2), (ROWS, COLUMNS))
    is_wall, depth, near, far = 2 + upward * metres < 3, metres / unit, NEAR / unit, FAR / unit
    a, b = {
        "opengl": ((far + near) / (far - near), -2 * far * near / (far - near)),
        "reversed_z": (0, near),
    }.get(kind, (far / (far - near), -far * near / (far - near)))
    stored, cleared = {
        "linear": (depth, 0),
        "distance": (depth * np.sqrt(1 + across**2 + upward**2), np.inf),
        "opengl": ((a + b / depth + 1) / 2, 1),
        "directx": (a + b / depth, 1),
        "reversed_z": (a + b / depth, 0),
    }[kind]
    view = np.eye(4)
    view[:3, :3] = right, y * np.array(top), z * np.array(ahead)
    view[:3, 3] = -view[:3, :3] @ place
    projection = np.array([[1.5, 0, 0, 0], [0, 2, 0, 0], [0, 0, z * a, b], [0, 0, z, 0]])
    matrix = np.eye(4)
    matrix[:3, 3] = place
    order = np.transpose if more.get("matrices") else np.asarray
    flip = np.flipud if more.get("first_row") else np.asarray
    folder.mkdir(exist_ok=True)
    np.save(folder / "depth.npy", flip(np.where(is_wall, stored, cleared)).astype("<f4"))
    cv2.imwrite(str(folder / "ids.png"), flip(is_wall * np.uint16(700)).copy())
    cv2.imwrite(str(folder / "lit.png"), flip(is_wall[..., None] * np.uint8([10, 20, 200])).copy())
    plain = {
        "format": 1,
        "conventions": {"up": up, "handedness": handedness, "camera_forward": forward, "depth": kind, **more},
        "objects": [{"name": "Wall", "id": 700, "matrix": order(matrix).tolist()}],
        "frames": [
            {"view": order(view).tolist(), "projection": order(projection).tolist()}
            | {"lit": "lit.png", "depth": "depth.npy", "ids": "ids.png"}
        ],
    }
    (folder / "capture.json").write_text(json.dumps(plain))
    return folder


def read_all(folder):
    capture = CaptureFolder(folder)
    return [capture.frame(index) for index in range(len(capture))]


@pytest.fixture
def wall(tmp_path):
    return write_wall(tmp_path / "wall")


@pytest.mark.parametrize("engine", [*ENGINES, "stored"])
def test_every_convention_gives_the_same_world(tmp_path, engine):
    (frame,) = read_all(STORED if engine == "stored" else write_wall(tmp_path, engine))
    shot = frame.shot
    x, y, z = shot.points(shot.covered).T
    np.testing.assert_allclose(y, x / 2 + 1, atol=1e-3)
    assert 2.6 < z.max() < 3 and not shot.covered[0].any() and shot.covered[-1].all()
    np.testing.assert_allclose(frame.matrices["Wall"][:3, 3], (1, -6, 2), atol=1e-9)
    assert np.array_equal(shot.ids, shot.covered) and shot.lit[-1, 0].tolist() == [200, 20, 10]


@pytest.mark.parametrize("engine", ENGINES)
def test_the_clipping_planes_are_kept(tmp_path, engine):
    (frame,) = read_all(write_wall(tmp_path, engine))
    far = 1e9 if "reversed_z" in ENGINES[engine][0] else FAR
    assert frame.shot.viewpoint.clip_range == pytest.approx((NEAR, far), rel=1e-4)


@pytest.mark.parametrize(("near", "far", "kept"), [(5, 20, (5, 20)), (8, 9, (1e-6, 1e9))])
def test_a_clipping_plane_counts_only_if_nothing_is_drawn_beyond_it(wall, near, far, kept):
    depth_row = perspective(1, 1, near, far)[2].tolist()
    edit(wall, lambda plain: first(plain)["projection"].__setitem__(2, depth_row))
    assert read_all(wall)[0].shot.viewpoint.clip_range == pytest.approx(kept, rel=0.2)


def first(plain):
    return plain["frames"][0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda p: p.update(format=2), "capture.json: it has format 2"),
        (lambda p: p.pop("conventions"), "capture.json: it lacks 'conventions'"),
        (lambda p: p["conventions"].pop("depth"), "'conventions' lacks 'depth'"),
        (lambda p: p["conventions"].update(depth="reversed"), "Did you mean 'reversed_z'"),
        (lambda p: p["conventions"].update(depth="opengl"), "depth.npy: it runs from 0 to .* is from 0 to 1"),
        (lambda p: p["conventions"].update(handedness="left"), "frame 1: 'view' mirrors"),
        (
            lambda p: p["conventions"].update(handedness="left", camera_forward="+z"),
            "not for a camera that looks",
        ),
        (lambda p: p["conventions"].update(matrices="columns"), "'Wall' does not end in 0, 0, 0, 1"),
        (lambda p: p["objects"][0].update(id=7), "ids.png: it holds the ID 700"),
        (lambda p: p["objects"].append({"name": "Other", "id": 700}), "2 objects have the id 700"),
        (lambda p: first(p).pop("depth"), "frame 1 lacks 'depth'"),
        (lambda p: first(p).update(colour="lit.png"), "'colour' in frame 1 .* Did you mean 'color'"),
        (lambda p: first(p).update(lit="gone.png"), "gone.png: it is missing"),
        (lambda p: first(p).update(depth="lit.png"), "lit.png: 8 bits are too few"),
        (lambda p: first(p).update(matrices={"Door": []}), "places 'Door'"),
        (lambda p: first(p)["projection"][1].__setitem__(1, 1.5), "but these are 32 x 24"),
        (lambda p: first(p)["view"].pop(), "'view' should be 4 lists of 4"),
    ],
)
def test_a_fault_in_the_manifest_is_named(wall, change, cause):
    edit(wall, change)
    with pytest.raises(SceneProofError, match=cause):
        read_all(wall)


def test_a_reversed_buffer_needs_a_reversed_projection(tmp_path):
    edit(write_wall(tmp_path, "directx"), lambda plain: plain["conventions"].update(depth="reversed_z"))
    with pytest.raises(SceneProofError, match=r"depth\.npy: the depth that 'projection' gives grows"):
        read_all(tmp_path)


def png_of_size(columns, rows):
    chunk = b"IHDR" + struct.pack(">IIBBBBB", columns, rows, 8, 0, 0, 0, 0)
    return b"\x89PNG\r\n\x1a\n\0\0\0\x0d" + chunk + zlib.crc32(chunk).to_bytes(4)


@pytest.mark.parametrize(
    ("name", "damage", "cause"),
    [
        ("lit.png", lambda old: old[:-20], "cut short"),
        ("lit.png", lambda old: b"", "it is empty"),
        ("lit.png", lambda old: b"version https://git-lfs.github.com", "Git LFS pointer"),
        ("lit.png", lambda old: png_of_size(60000, 60000), "60,000 x 60,000, which is more than"),
        (
            "depth.npy",
            lambda old: old.replace(b"(24, 32), }      ", b"(99999, 99999), }"),
            "which is more than",
        ),
        (
            "depth.npy",
            lambda old: old.replace(b"(24, 32)", b"(32, 24)"),
            "is 24 x 32, but lit.png is 32 x 24",
        ),
        ("depth.npy", lambda old: old.replace(b"'<f4'", b"'|O' "), "should hold numbers"),
        ("depth.npy", lambda old: old[:-4], "cut short"),
    ],
)
def test_a_damaged_or_oversized_file_is_named_before_it_is_unpacked(wall, name, damage, cause):
    (wall / name).write_bytes(damage((wall / name).read_bytes()))
    with pytest.raises(SceneProofError, match=f"^{name}: .*{cause}"):
        read_all(wall)


def test_an_id_map_of_another_frame_is_named(wall):
    cv2.imwrite(str(wall / "ids.png"), np.full((ROWS, COLUMNS), 700, np.uint16))
    with pytest.raises(SceneProofError, match=r"ids\.png: \d+% of its objects' pixels have no depth"):
        read_all(wall)


@pytest.mark.skipif(sys.platform == "win32", reason="Windows keeps links for administrators")
def test_a_link_out_of_the_folder_is_refused(wall):
    shutil.move(wall / "lit.png", wall.parent)
    (wall / "lit.png").symlink_to(wall.parent / "lit.png")
    with pytest.raises(SceneProofError, match="leads out of the folder"):
        read_all(wall)


@seeded
@given(
    st.lists(
        st.sampled_from(["..", ".", "/", "\\", "wall", "C:", "~", "\0", "\ud800", "x" * 300]), max_size=5
    )
)
def test_no_name_leads_outside_the_folder(wall, parts):
    shutil.copy(wall / "lit.png", wall.parent / "outside.png")
    for prefix in ("".join(parts), "/".join([*parts, ""]), f"{wall.parent}/"):
        edit(wall, lambda plain, name=f"{prefix}outside.png": first(plain).update(lit=name))
        with pytest.raises(SceneProofError):
            read_all(wall)


def read_or_refuse(folder):
    try:
        (frame, *_) = read_all(folder)
    except SceneProofError as error:
        assert str(error).partition(":")[0].strip()
    else:
        assert frame.shot is None or np.isfinite(frame.shot.points(frame.shot.covered)).all()


leaves = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3) | st.just(10**400)
values = st.recursive(
    leaves, lambda inner: st.lists(inner) | st.dictionaries(st.text(max_size=3), inner), max_leaves=4
)


@seeded
@given(st.sampled_from(list(ENGINES)), st.lists(st.integers(0, 99), min_size=1, max_size=5), values)
def test_any_value_in_the_manifest_is_read_or_refused(tmp_path, engine, route, value):
    def plant(holder):
        for depth, step in enumerate(route):
            key = (list(holder) if isinstance(holder, dict) else range(len(holder)))[step % len(holder)]
            if depth == len(route) - 1 or not isinstance(holder[key], dict | list):
                holder[key] = value
                return
            holder = holder[key]

    edit(write_wall(tmp_path, engine), plant)
    read_or_refuse(tmp_path)


@seeded
@given(
    st.sampled_from(["lit.exr", "depth.npy", "ids.png", "capture.json"]),
    st.integers(0, 700),
    st.binary(max_size=4),
)
def test_any_damage_to_a_file_is_read_or_refused(tmp_path, name, place, noise):
    folder = shutil.copytree(STORED, tmp_path, dirs_exist_ok=True)
    content = (folder / name).read_bytes()
    place %= len(content)
    (folder / name).write_bytes(content[:place] + (noise + content[place + len(noise) :] if noise else b""))
    read_or_refuse(folder)
