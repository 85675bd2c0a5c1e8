"""Reads the facts about objects and data that only the checks without a baseline need."""

from collections.abc import Mapping
from typing import Any

from ..core.evidence import Need, Scene
from ..core.inventory import Inventory, ObjectFacts


def take_inventory(blender_scene: Any, objects: Mapping[str, Any], scene: Scene, needs: Need) -> Inventory:
    if not needs & Need.OBJECTS:
        return Inventory()
    return Inventory({name: ObjectFacts(obj.type, bool(obj.library)) for name, obj in objects.items()})
