"""The names under which objects are reported."""

from collections import Counter

import bpy


def objects_by_name() -> dict[str, bpy.types.Object]:
    """A linked object goes by its full name where another object has the same short one."""
    uses = Counter(obj.name for obj in bpy.data.objects)
    return {obj.name if uses[obj.name] == 1 else obj.name_full: obj for obj in bpy.data.objects}
