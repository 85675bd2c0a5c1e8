"""The command line's way in. It starts the worker, and only then loads the rest while Blender loads too."""

import atexit
import contextlib
import gc
import io
import os
import signal
import sys
import tempfile
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..core.errors import SceneProofError
from ..core.io.shell_words import from_word
from ..pipeline.process.child import Child

if TYPE_CHECKING:
    from ..pipeline.process.job import Source

VERBS_WITH_A_WORKER = ("approve", "validate", "compare", "export-check")
_FLAGS_WITHOUT_ONE = ("-h", "--help", "--scheduler", "--frames", "--undo")


class _Terminated(KeyboardInterrupt):
    pass


def main(arguments: Sequence[str] | None = None, opened: "Source | None" = None) -> int:
    """`opened` is the file that Blender has open, which stands in when no FILE is named."""
    # At exit, Python would search all that was loaded for garbage.
    atexit.register(gc.freeze)
    # Windows would write to a pipe or a file in a code page that holds few of the world's names.
    encoding = "utf-8" if sys.platform == "win32" and "PYTHONIOENCODING" not in os.environ else None
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding=encoding, errors="backslashreplace")
    try:
        words = [from_word(word) for word in (sys.argv[1:] if arguments is None else arguments)]
        with contextlib.ExitStack() as undo:
            _stop_in_order_on_sigterm(undo)
            child = (
                undo.enter_context(contextlib.closing(Child())) if _needs_a_worker(words, opened) else None
            )
            if words and words[0] in VERBS_WITH_A_WORKER and "numpy" not in sys.modules:
                # Its idle threads would spin on the worker's cores.
                os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
            from .dispatch import run

            return run(words, opened, child)
    except Exception as error:
        return _give_up(error)
    except SystemExit as done:
        # --help and --version; inside Blender an exit must stay a return value.
        return int(done.code or 0)
    except KeyboardInterrupt as stop:
        return 128 + (signal.SIGTERM if isinstance(stop, _Terminated) else signal.SIGINT)


def main_in_blender(arguments: Sequence[str]) -> int:
    """Judges the open file as it is in memory, with whatever earlier scripts did to it."""
    import bpy

    if not bpy.data.filepath:
        return main(arguments)
    from ..capture.files.snapshot import take_snapshot
    from ..pipeline.process.job import Source

    with tempfile.TemporaryDirectory(prefix="sceneproof-") as folder:
        try:
            # Blender would print that it saved a file, which reads as if it were the user's.
            with contextlib.redirect_stdout(io.StringIO()):
                snapshot = take_snapshot(Path(folder))
        except Exception as error:
            return _give_up(error)
        return main(arguments, Source(Path(bpy.data.filepath), snapshot))


def _stop_in_order_on_sigterm(undo: contextlib.ExitStack) -> None:
    """That is how farms stop a job, and a worker that hangs inside Blender cannot notice that we are gone."""

    def stop(*_: object) -> None:
        raise _Terminated

    if (
        threading.current_thread() is threading.main_thread()
        and signal.getsignal(signal.SIGTERM) == signal.SIG_DFL
    ):
        undo.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, stop))


def _needs_a_worker(words: list[str], opened: "Source | None") -> bool:
    """Whether that is sure. A validation may find that every report still stands."""
    flags = {word.partition("=")[0] for word in words}
    if not words or words[0] not in VERBS_WITH_A_WORKER or not flags.isdisjoint(_FLAGS_WITHOUT_ONE):
        return False
    if words[0] != "validate" or "--no-cache" in flags or opened:
        return True
    from ..pipeline.batch.cache_files import is_new_scene

    return any(is_new_scene(Path(word)) for word in words[1:])


def _give_up(error: Exception) -> int:
    """Left to Python or Blender, a crash would exit with 1 or 0, and pass for a verdict."""
    import traceback

    from ..reports.terminal import printable

    # The system's own errors, such as a full disk under standard output, name their cause too.
    with contextlib.suppress(OSError):
        if isinstance(error, SceneProofError | OSError):
            print(f"sceneproof: {printable(str(error))}", file=sys.stderr)
        else:
            traceback.print_exception(error)
    return 2
