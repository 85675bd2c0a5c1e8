"""A study: what is tuned and how, and the folder that holds it."""

import hashlib
import json
from pathlib import Path

from ...core.errors import SceneProofError
from ...core.findings import Severity
from ...core.io.project import real_path
from ...core.io.records import from_plain, to_plain
from ...core.io.safe_writes import write_atomically
from ...core.lazy_dataclass import dataclass
from ...core.wording import listed
from .parameter_space import Parameter

FORMAT = 1
MEDIA = ("desktop", "vr")
OPTIMISERS = ("surrogate", "genetic")
BEST_RATING = 5
QUESTION = "How much do you like it?"
PICK_QUESTION = "Which do you like best?"


@dataclass(frozen=True)
class Display:
    """How the candidates of a scene are shown. It follows from trying each parameter."""

    frames: tuple[int, ...]
    """Those to render: one for a still, or else a film."""
    frames_a_second: float = 1.0
    pose: tuple[float, ...] = ()
    """A camera's matrix, by rows, to render from in place of the scene's."""
    is_unlit: bool = False
    """Whether the scene needs a light of ours."""
    only_rendered: tuple[str, ...] = ()
    """The parameters that a render shows and the live preview does not. With any, raters get renders."""
    only_live: tuple[str, ...] = ()
    """The parameters that the viewport shows and those renders do not."""
    unseen: tuple[str, ...] = ()
    """The parameters that show nowhere."""

    @property
    def why_refused(self) -> str:
        names = listed([f"'{name}'" for name in self.unseen], 8)
        them = "it" if len(self.unseen) == 1 else "them"
        reason = f"no render changes with {names}, so raters could not judge {them}"
        return f"{reason}. Lock {them}, widen the range, or bring the effect into view" * bool(self.unseen)


@dataclass(frozen=True)
class TunedScene:
    path: Path
    """The artist's file. Candidates are made from the study's own copy of it."""
    name: str
    fail_on: Severity = Severity.ERROR
    """The mildest new finding that makes a candidate broken."""
    relative_path: Path | None = None
    """From the study's folder, so that both can move together."""
    display: Display | None = None
    """None until it is measured."""


@dataclass(frozen=True)
class Study:
    parameters: tuple[Parameter, ...]
    optimiser: str = OPTIMISERS[0]
    seed: int = 0
    question: str = QUESTION
    scene: TunedScene | None = None
    """None for the swimmer."""
    id: str = ""
    """Random. It tells a study from one that was made again with the same words."""

    @property
    def rendered_as(self) -> Display | None:
        """None if the page plays the candidates in 3D."""
        display = self.scene.display if self.scene else None
        return display if display and display.only_rendered else None

    @property
    def takes_picks(self) -> bool:
        """The paper's algorithm breeds by ratings."""
        return self.optimiser != "genetic"

    def check(self) -> None:
        names = [parameter.name for parameter in self.parameters]
        for parameter in self.parameters:
            parameter.check()
            if names.count(parameter.name) > 1:
                raise SceneProofError(f"two parameters are named '{parameter.name}'")
        if all(parameter.is_locked for parameter in self.parameters):
            raise SceneProofError("a study needs a parameter that is not locked")
        if self.optimiser not in OPTIMISERS:
            raise SceneProofError(f"the optimiser is {' or '.join(OPTIMISERS)}, not '{self.optimiser}'")
        if self.seed < 0:
            raise SceneProofError("the seed must not be negative")


@dataclass(frozen=True)
class StudyFolder:
    path: Path

    @property
    def database(self) -> Path:
        return self.path / "ratings.sqlite"

    @property
    def scene_copy(self) -> Path:
        return self.path / "scene" / "snapshot.blend"

    @property
    def previews(self) -> Path:
        return self.path / "previews"

    @property
    def applied(self) -> Path:
        """The digests of the files that `tune apply` wrote."""
        return self.path / "applied"

    @property
    def _definition(self) -> Path:
        return self.path / "study.json"

    def identity(self) -> str:
        """A copied folder is another study: it soon has other candidates under the same ids."""
        return hashlib.sha256(bytes(real_path(self.path)) + self._definition.read_bytes()).hexdigest()[:32]

    def find_scene(self, scene: TunedScene) -> Path | None:
        """The artist's file, wherever the study has moved with or without it."""
        beside = [real_path(self.path / scene.relative_path)] if scene.relative_path else []
        return next(filter(Path.is_file, (*beside, scene.path)), None)

    def write(self, study: Study) -> None:
        text = json.dumps({"format": FORMAT} | to_plain(study), indent=1)
        write_atomically(self._definition, f"{text}\n".encode())

    def read(self) -> Study:
        try:
            plain = json.loads(self._definition.read_bytes())
            if not isinstance(plain, dict) or not isinstance(plain.get("format"), int):
                raise ValueError("it has no format")
            if plain["format"] > FORMAT:
                raise SceneProofError(
                    f"the study {self.path} has format {plain['format']}, and this SceneProof reads up to "
                    f"{FORMAT}; update it"
                )
            study = from_plain(Study, plain)
        except (FileNotFoundError, NotADirectoryError):
            raise SceneProofError(f"there is no study in {self.path}; make one with 'tune new'") from None
        except (OSError, ValueError, RecursionError) as error:
            raise SceneProofError(f"{self._definition} cannot be read: {error}") from None
        study.check()
        # SQLite would start afresh, and the next report would overwrite the last copy of the ratings.
        if not self.database.is_file() or not self.database.stat().st_size:
            raise SceneProofError(f"{self.database} is missing or empty; put it back, or make a new study")
        return study
