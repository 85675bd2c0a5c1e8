"""Times whole processes, for the benchmarks."""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Collection
from pathlib import Path
from typing import NamedTuple

import numpy as np

OPEN = """import bpy, os, sys
for path in sys.argv[1:]:
    bpy.ops.wm.open_mainfile(filepath=path)
    bpy.context.evaluated_depsgraph_get()
"""
"""The least that any validator must do."""


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    """With its children. A busy machine disturbs it less. On Windows it is the clock's time again."""
    peak_gb: float
    """Of the process or its largest child. Not known on Windows."""

    def time(self, cpu: bool) -> float:
        return self.cpu_seconds if cpu else self.seconds


def run(*command: object, exit_codes: Collection[int] = (0,), **variables: str) -> Cost:
    """Ends the benchmark if the process fails."""
    # An installed program has its bytecode.
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": ""} | variables
    with tempfile.TemporaryFile() as log:
        start = time.perf_counter()
        process = subprocess.Popen([*map(str, command)], stdout=log, stderr=log, env=environment)
        if sys.platform == "win32":
            process.wait()
            cost = Cost(seconds := time.perf_counter() - start, seconds, np.nan)
        else:
            _, status, usage = os.wait4(process.pid, 0)
            process.returncode = os.waitstatus_to_exitcode(status)
            peak_gb = usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
            cost = Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak_gb)
        log.seek(0)
        said = log.read().decode(errors="replace")
    if process.returncode not in exit_codes or "Traceback" in said:
        sys.exit(f"{said[-2000:]}\n{command} exited with {process.returncode}")
    return cost


def python(*arguments: object) -> Cost:
    return run(sys.executable, *arguments)


def opening(*files: Path) -> Cost:
    """One process that opens and evaluates each in turn."""
    return python("-c", OPEN, *files)


def sceneproof(*arguments: object, exit_codes: Collection[int] = (0, 1), cache: Path | None = None) -> Cost:
    """Without a `cache`, no earlier report is reused. --no-cache would also render what is unchanged."""
    with tempfile.TemporaryDirectory() as empty:
        command = (sys.executable, "-m", "sceneproof", *arguments)
        return run(*command, exit_codes=exit_codes, SCENEPROOF_CACHE=str(cache or empty))


def best_of(repeats: int, *measurements: Callable[[], Cost]) -> list[Cost]:
    """The least of each figure. They are taken in turns, so that a busy machine slows all."""
    rounds = [[measure() for measure in measurements] for _ in range(repeats)]
    return [Cost(*figures) for figures in np.min(rounds, axis=0).tolist()]
