"""The names under which objects are reported."""

from collections import Counter

import bpy


def objects_by_name(scene: bpy.types.Scene | None = None) -> dict[str, bpy.types.Object]:
    """Of the file, or of one scene. A linked object goes by its full name where the short one is shared."""
    uses = Counter(obj.name for obj in bpy.data.objects)
    wanted = set(scene.objects) if scene else None
    objects = (obj for obj in bpy.data.objects if wanted is None or obj in wanted)
    return {obj.name if uses[obj.name] == 1 else obj.name_full: obj for obj in objects}
