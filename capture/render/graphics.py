"""What this machine can render with: whether EEVEE finds a graphics driver, and which GPU Cycles may use."""

import contextlib
import functools
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import bpy

from ...core.io.digest import digest
from ...core.io.safe_writes import cache_folder, write_atomically

NO_GRAPHICS = "EEVEE needs a working OpenGL, Vulkan or Metal driver, and none was found"

_PROBE = Path(__file__).with_name("graphics_probe.py")
_PATIENCE_SECONDS = 120
_WITHOUT_VULKAN = {"VK_ICD_FILENAMES": os.devnull, "VK_DRIVER_FILES": os.devnull}


@functools.cache
def why_no_eevee() -> str:
    """Empty if it can render. Call it before this process's first EEVEE render, which would abort."""
    if not bpy.app.background:
        return ""
    backend = _ask("graphics")
    # Old software Vulkan drivers crash in the middle of a render. Without them Blender takes OpenGL.
    is_doubtful = bpy.app.version >= (5, 0) and backend in (None, "VULKAN SOFTWARE")
    if is_doubtful and _ask("graphics", _WITHOUT_VULKAN):
        os.environ.update(_WITHOUT_VULKAN)
        return ""
    return "" if backend else NO_GRAPHICS


def use_gpu(scene: Any) -> None:
    """Let Cycles render `scene` on the GPU that the user's saved preferences name, or else on the CPU."""
    kind, ticked = _users_devices()
    scene.cycles.device = "GPU" if kind != "NONE" and _enable(kind, ticked) else "CPU"


def _enable(kind: str, ticked: list[str]) -> bool:
    cycles = bpy.context.preferences.addons["cycles"].preferences
    try:
        cycles.compute_device_type = kind
    except TypeError:
        # This build of Blender lacks that kind.
        return False
    devices = cycles.get_devices_for_type(kind)
    for device in devices:
        device.use = device.id in ticked
    return any(device.use and device.type != "CPU" for device in devices)


@functools.cache
def _users_devices() -> tuple[str, list[str]]:
    """The worker has factory settings, and loading the user's would also start their add-ons in it."""
    try:
        saved = Path(bpy.utils.user_resource("CONFIG"), "userpref.blend").read_bytes()
    except OSError:
        return "NONE", []
    # Blender only stores a setting that has been touched.
    if saved.startswith(b"BLENDER") and b"compute_device_type" not in saved:
        return "NONE", []
    remembered = cache_folder() / f"devices-{digest(saved, bpy.app.version)}.json"
    with contextlib.suppress(OSError, ValueError, TypeError):
        kind, ticked = json.loads(remembered.read_bytes())
        return kind, ticked
    kind, ticked = _ask("devices") or ("NONE", [])
    with contextlib.suppress(OSError):
        remembered.parent.mkdir(parents=True, exist_ok=True)
        for outdated in remembered.parent.glob("devices-*.json"):
            outdated.unlink()
        write_atomically(remembered, json.dumps([kind, ticked]).encode())
    return kind, ticked


def _ask(question: str, environment: Mapping[str, str] | None = None) -> Any:
    """None if the Blender that was asked did not live to answer."""
    blender = bpy.app.binary_path
    if blender and Path(blender) != Path(sys.executable):
        command = [blender, "--background", "--factory-startup", "--python", str(_PROBE), "--"]
    else:
        command = [sys.executable, "-P", str(_PROBE)]
    with tempfile.TemporaryDirectory(prefix="sceneproof-", ignore_cleanup_errors=True) as folder:
        try:
            subprocess.run(
                [*command, question, folder],
                env={**os.environ, **(environment or {})},
                cwd=folder,
                stdin=subprocess.DEVNULL,
                capture_output=True,
                timeout=_PATIENCE_SECONDS,
                check=False,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
            return json.loads(Path(folder, "answer.json").read_bytes())
        except (OSError, ValueError, subprocess.TimeoutExpired):
            return None
