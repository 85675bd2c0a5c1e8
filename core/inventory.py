"""Facts about a scene's objects and data that do not show in their geometry."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class ObjectFacts:
    kind: str
    """Blender's object type, such as "MESH"."""
    is_linked: bool


@dataclass(frozen=True, eq=False)
class Inventory:
    objects: dict[str, ObjectFacts] = field(default_factory=dict)
    """Every object of the scene, whether it shows or not."""
