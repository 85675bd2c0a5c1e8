"""What counts as a scene's project. That follows from where the scene lies, never from what a file says."""

import os
import re
import tempfile
from itertools import takewhile
from pathlib import Path

from .toml_file import CONFIG_NAME, absolute

ASSET_FOLDER = re.compile(r"tex(tures?)?|images?|maps|materials|assets|lib(s|rary|raries)?", re.IGNORECASE)
ANYWHERE = Path("**")
"""Among the folders that a report may picture, it stands for all."""
_ROOT_MARKERS = (".git", ".hg", ".svn", ".plastic", ".p4config", CONFIG_NAME)
_PERSONAL_FOLDERS = ("Desktop", "Documents", "Downloads", "Pictures", "OneDrive", "Dropbox")
_DISK_FOLDERS = ("/Volumes/*", "/mnt/?", "/media/*/*", "/run/media/*/*")


def project_folder(scene_file: Path) -> Path:
    """The outermost folder above it with version control or a sceneproof.toml, or else its own folder.

    A scene that lies loose in a home folder, in Downloads or the like has no project but the file itself.
    """
    folders = _folders_above(scene_file)
    roots = [folder for folder in folders if any(os.path.lexists(folder / name) for name in _ROOT_MARKERS)]
    return roots[-1] if roots else folders[0] if folders else real_path(scene_file)


def asset_folders(scene_file: Path) -> list[Path]:
    """The likes of "../textures". The folder that holds them may hold much else."""
    found: list[Path] = []
    for parent in _folders_above(scene_file)[1:3]:
        # Unlike iterdir, glob passes over a folder that may be crossed but not listed.
        found += (path for path in parent.glob("*") if ASSET_FOLDER.fullmatch(path.name))
    return [folder for folder in found if real_path(folder) == folder]


def is_inside(path: Path, folder: Path) -> bool:
    """False where a link leads out of the folder. Neither needs to exist."""
    return real_path(path).is_relative_to(real_path(folder))


def _folders_above(scene_file: Path) -> list[Path]:
    own = real_path(absolute(scene_file).parent)
    return list(takewhile(lambda folder: not _is_shared(folder), (own, *own.parents)))


def _is_shared(folder: Path) -> bool:
    """Whether things that have nothing to do with each other are kept in it."""
    home, temporary = real_path(Path(os.path.expanduser("~"))), real_path(Path(tempfile.gettempdir()))  # noqa: PTH111
    return (
        folder == folder.parent
        or any(map(folder.match, _DISK_FOLDERS))
        or home.is_relative_to(folder)
        or folder
        in (temporary, real_path(Path("/tmp")), *(real_path(home / name) for name in _PERSONAL_FOLDERS))
    )


def real_path(path: Path) -> Path:
    """Use it for Path.resolve, which raises for a loop of links, and on Windows for some cloud drives."""
    try:
        return Path(os.path.realpath(path))
    except OSError:
        if (path := absolute(path)) == path.parent:
            return path
    folder = real_path(path.parent)
    try:
        target = (folder / path.name).readlink()
    except (OSError, ValueError):
        return folder / path.name
    return real_path(folder / target)
