"""The cores and the memory that this process may use, also inside a container or a farm's allocation."""

import contextlib
import math
import os
from collections.abc import Iterator
from pathlib import Path

_GROUPS, _OWN_GROUPS = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")
_MEMORY_FILES = (
    ("memory.max", "memory.current", "inactive_file"),
    ("memory.high", "memory.current", "inactive_file"),
    ("memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"),
)


def usable_cores() -> int:
    limits = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1]
    for group in _control_groups("cpu"):
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(OSError, ValueError):
                quota, period = (int(word) for name in names for word in _words(group / name))
                limits += [math.ceil(quota / period)] * (quota > 0)
    return min(limits)


def free_memory_bytes() -> int:
    import psutil

    limits = [int(psutil.virtual_memory().available)]
    for group in _control_groups("memory"):
        for limit, used, reclaimable in _MEMORY_FILES:
            with contextlib.suppress(OSError, ValueError):
                left = int(*_words(group / limit)) - int(*_words(group / used))
                figures = _words(group / "memory.stat")
                limits.append(left + int(figures[figures.index(reclaimable) + 1]))
    return min(limits)


def _control_groups(controller: str) -> Iterator[Path]:
    """Linux's, of either version: this process's own, and all above it."""
    with contextlib.suppress(OSError):
        for line in _OWN_GROUPS.read_text(errors="replace").splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(name.lstrip("/"))
                yield from (_GROUPS / controllers / group for group in (own, *own.parents))


def _words(path: Path) -> list[str]:
    return path.read_text(errors="replace").split()
