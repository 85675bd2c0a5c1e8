"""The evidence that some edits change what the camera renders."""

from ..baseline.layout import Comparison
from ..lazy_dataclass import dataclass
from ..properties.ledger import PropertyChange
from .camera_picture import Picture


@dataclass(frozen=True, eq=False)
class PictureChange(Comparison):
    changes: tuple[PropertyChange, ...]
    before: Picture
    after: Picture
    """The two differ by those changes alone."""
    is_narrowed: bool = True
    """False where it is only known that some of the changes show."""
    played: tuple[str, ...] = ()
    """The animated values that those changes set otherwise."""
    may_be_pictured: bool = False
