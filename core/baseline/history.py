"""What approvals replaced. It lies in the user's cache folder, so that it is never committed."""

import contextlib
import json
import os
import time
import zipfile
from collections.abc import Iterator
from dataclasses import field
from pathlib import Path

from ..io.digest import digest
from ..io.project import real_path
from ..io.records import from_plain, to_plain
from ..io.safe_writes import cache_folder, rename, trim_folder
from ..lazy_dataclass import dataclass
from .folder_files import FolderFiles, look_name, state_of
from .manifest_files import Texts

MAX_STEPS = 20
"""For one baseline."""
MAX_HISTORY_BYTES, MAX_HISTORY_FILES = 2**31, 20_000
"""For all baselines together."""
_ABOUT = "about.json"


def new_step() -> str:
    return os.urandom(8).hex()


@dataclass(frozen=True)
class Approval:
    step: str = field(default_factory=new_step)
    """All commits with one value are undone together."""
    file: Path | None = None
    message: str = ""


@dataclass(frozen=True)
class PastCommit:
    """Its archive holds the texts that it replaced, and the files that it removed."""

    folder: Path
    approval: Approval
    time: float
    before: str
    after: str
    """The folder's states."""
    added: tuple[str, ...]
    """The addresses that it brought."""


def keep_replaced(
    files: FolderFiles, old: Texts, new: Texts, addresses: set[str], approval: Approval
) -> bool:
    """Before the commit. False if it could not be kept, which does not stop an approval."""
    folder, had = real_path(files.folder), files.addresses()
    about = PastCommit(folder, approval, time.time(), state_of(old), state_of(new), tuple(addresses - had))
    own = _archives(f"*-{_tag(folder)}-*")
    # A clock can be coarse, or be set back.
    moment = max([time.time_ns(), *(int(path.name[:20]) + 1 for path in own[:1])])
    path = _home() / f"{moment:020}-{_tag(folder)}-{_tag(approval.step)}.zip"
    try:
        _home().mkdir(parents=True, exist_ok=True, mode=0o700)
        with zipfile.ZipFile(draft := path.with_suffix(".tmp"), "w", strict_timestamps=False) as archive:
            archive.writestr(_ABOUT, json.dumps(to_plain(about)))
            for name, content in old.items():
                archive.writestr(name, content, zipfile.ZIP_DEFLATED, 1)
            for name in map(look_name, had - addresses):
                archive.write(files.root / name, name)
        rename(draft, path)
    except OSError:
        with contextlib.suppress(OSError):
            path.with_suffix(".tmp").unlink()
        return False
    with contextlib.suppress(OSError):
        steps = list(dict.fromkeys(each.name[20:] for each in (path, *own)))
        for stale in (each for each in own if each.name[20:] in steps[MAX_STEPS:]):
            stale.unlink()
        trim_folder(_home(), MAX_HISTORY_BYTES, MAX_HISTORY_FILES)
    return True


def past_commits(step: str = "") -> Iterator[tuple[Path, PastCommit]]:
    """Each with its archive, the newest first."""
    for path in _archives(f"*-{_tag(step)}" if step else "*"):
        with contextlib.suppress(OSError, ValueError, KeyError, zipfile.BadZipFile):
            with zipfile.ZipFile(path) as archive:
                about = from_plain(PastCommit, json.loads(archive.read(_ABOUT)))
            yield path, about


def _archives(pattern: str) -> list[Path]:
    paths = _home().glob(f"{pattern}.zip") if os.access(_home(), os.R_OK) else ()
    return sorted((path for path in paths if path.name[:20].isdigit()), reverse=True)


def _home() -> Path:
    return cache_folder() / "history"


def _tag(name: object) -> str:
    return digest(str(name))[:12]
