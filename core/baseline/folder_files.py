"""The files of a baseline folder, which change together or not at all."""

import contextlib
import json
import re
import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from ..errors import SceneProofError
from ..io.digest import digest
from ..io.git import LFS_POINTER
from ..io.records import from_plain, to_plain
from ..io.safe_writes import exclusive, of_any_length, patiently, rename, write_atomically
from .manifest import ADDRESS, damaged
from .manifest_files import MESSAGES, WHOLE, Texts
from .pages import ADDED, MANIFEST

LOOKS = "looks"
MAX_BYTES = {".json": 2**28, ".npz": 2**30}
_TEXT_FOLDERS = (ADDED, WHOLE, MESSAGES)
TEXT_NAME = re.compile(rf"{re.escape(MANIFEST)}|(?:{'|'.join(_TEXT_FOLDERS)})/{ADDRESS.pattern}\.json")


def look_name(address: str) -> str:
    return f"{LOOKS}/{address}.npz"


def state_of(texts: Texts) -> str:
    return digest(*(part for name in sorted(texts) for part in (name, texts[name])))


def as_written(content: bytes) -> bytes:
    """Git may check text out with Windows line ends, and an editor may add a byte order mark."""
    return content.removeprefix(b"\xef\xbb\xbf").replace(b"\r\n", b"\n")


def _discard(path: Path) -> None:
    path.unlink(missing_ok=True)


class FolderFiles:
    def __init__(self, folder: Path) -> None:
        self.folder, self.root = folder, of_any_length(folder)
        """The first is for messages, the second for the disk."""
        self.incoming = self.root / ".incoming"
        self._draft, self._journal = self.incoming / "draft.json", self.incoming / "journal.json"
        """All the new texts. They count from the moment that the draft becomes the journal."""

    @property
    def has_manifest(self) -> bool:
        return self._journal.exists() or (self.root / MANIFEST).exists()

    @property
    def was_cut_short(self) -> bool:
        return self._draft.exists()

    def addresses(self) -> set[str]:
        return {path.stem for path in (self.root / LOOKS).glob("*.npz") if ADDRESS.fullmatch(path.stem)}

    def texts(self) -> Texts:
        """Read until two readings agree, because an approval may be writing them."""
        last = None
        while (texts := self._journalled() or self._on_disk()) != last:
            last = texts
        return texts

    def content(self, name: str) -> bytes | None:
        """None if it is missing."""
        path = self.root / name
        try:
            if path.exists() and (not path.is_file() or path.stat().st_size > MAX_BYTES[path.suffix]):
                limit = MAX_BYTES[path.suffix] >> 20
                raise damaged(f"{name} is no plain file of at most {limit} MB", self.folder)
            content = patiently(Path.read_bytes, path)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            raise damaged(f"{name} cannot be read ({error.strerror})", self.folder) from error
        if content.startswith(LFS_POINTER):
            raise SceneProofError(
                f"{self.folder / name} is a Git LFS pointer, not the data. Run 'git lfs pull'."
            )
        return content

    @contextlib.contextmanager
    def writing(self) -> Iterator[None]:
        folders = (self.incoming, *(self.root / name for name in (LOOKS, *_TEXT_FOLDERS)))
        if link := next(filter(Path.is_symlink, folders), None):
            raise SceneProofError(
                f"{link} is a link, which would lead writes out of the baseline. Remove it."
            )
        try:
            with exclusive(self.folder):
                if texts := self._journalled():
                    self._apply(texts)
                try:
                    yield
                finally:
                    # The draft shows that looks without a manifest are no damage.
                    if not self._journal.exists() and (self.has_manifest or not self.was_cut_short):
                        shutil.rmtree(self.incoming, ignore_errors=True)
        except OSError as error:
            raise SceneProofError(
                f"the baseline {self.folder} cannot be written: {error.strerror}"
            ) from error

    def bring(self, address: str, content: bytes) -> None:
        """For the next `replace`."""
        self.incoming.mkdir(parents=True, exist_ok=True)
        write_atomically(self.incoming / f"{address}.npz", content)

    def replace(self, texts: Texts, addresses: Collection[str]) -> None:
        """Data first, then all texts in one step, and only then what they no longer need."""
        if is_new := texts != self._on_disk():
            self.incoming.mkdir(parents=True, exist_ok=True)
            write_atomically(self._draft, json.dumps(to_plain(texts)).encode())
        for look in self.incoming.glob("*.npz"):
            if look.stem in addresses:
                (self.root / LOOKS).mkdir(exist_ok=True)
                rename(look, self.root / LOOKS / look.name)
        if is_new and texts:
            rename(self._draft, self._journal)
        if is_new:
            self._apply(texts)
        for address in self.addresses().difference(addresses):
            # The approval counts by now, and the next one tries again.
            with contextlib.suppress(PermissionError):
                patiently(Path.unlink, self.root / look_name(address))
        patiently(_discard, self._draft)

    def _apply(self, texts: Texts) -> None:
        before = self._on_disk()
        for name in sorted(before.keys() - texts.keys(), key=lambda name: name != MANIFEST):
            patiently(Path.unlink, self.root / name)
        for name, content in texts.items():
            if content != before.get(name):
                (self.root / name).parent.mkdir(exist_ok=True)
                write_atomically(self.root / name, content)
        patiently(_discard, self._journal)

    def _on_disk(self) -> Texts:
        paths = (path for name in _TEXT_FOLDERS for path in (self.root / name).glob("*.json"))
        names = filter(
            TEXT_NAME.fullmatch, (MANIFEST, *(f"{path.parent.name}/{path.name}" for path in paths))
        )
        return {name: as_written(content) for name in names if (content := self.content(name)) is not None}

    def _journalled(self) -> Texts:
        name = self._journal.relative_to(self.root).as_posix()
        try:
            texts = from_plain(dict[str, bytes], json.loads(self.content(name) or b"{}"))
        except (ValueError, RecursionError) as error:
            raise damaged(f"{name} cannot be read ({error})", self.folder) from error
        return {name: content for name, content in texts.items() if TEXT_NAME.fullmatch(name)}
