"""All that a .blend file holds, read by reflection, to tell what differs between two."""

import os

import bpy

# Measurements of the running Blender, and not part of the file.
RUNTIME = {"rna_type", "session_uid", "depsgraph", "execution_time", "pixels", "original", "filepath_raw"}
# Reading it crashes a Blender that has never drawn the node editor.
RUNTIME.add("cursor_location")


def differences(first, second):
    """The data paths at which the two differ. Paths to files count by where they lead."""
    before, after = state_of(first), state_of(second)
    return {key for key in before.keys() | after.keys() if before.get(key) != after.get(key)}


def state_of(path):
    bpy.ops.wm.read_homefile(use_empty=True, use_factory_startup=True)
    bpy.ops.wm.open_mainfile(filepath=str(path), load_ui=True)
    state, seen = {"use_autopack": bpy.data.use_autopack, "scene": bpy.context.scene.name}, set()
    state["mode"] = bpy.context.mode
    # Reading a mesh in Edit Mode crashes Blender.
    if bpy.context.mode != "OBJECT":
        bpy.ops.object.mode_set(mode="OBJECT")
    for prop in bpy.data.bl_rna.properties:
        if prop.type == "COLLECTION" and prop.identifier != "window_managers":
            for block in getattr(bpy.data, prop.identifier):
                read(block, f'{prop.identifier}["{block.name}"]', state, seen)
    return state


def read(struct, path, state, seen):
    if (identity := (struct.as_pointer(), struct.bl_rna.identifier)) in seen:
        return
    seen.add(identity)
    for name, value in struct.items() if isinstance(struct, bpy.types.ID) else ():
        state[f'{path}["{name}"]'] = value if isinstance(value, int | float | str) else None
    for prop in struct.bl_rna.properties:
        if prop.identifier in RUNTIME:
            continue
        value, here = getattr(struct, prop.identifier), f"{path}.{prop.identifier}"
        if prop.type in ("POINTER", "COLLECTION"):
            items = (
                {here: value} if prop.type == "POINTER" else {f"{here}[{n}]": v for n, v in enumerate(value)}
            )
            for place, item in items.items():
                is_block = isinstance(item, bpy.types.ID) and not item.is_embedded_data
                state[place] = item.name if is_block else item is not None
                if item is not None and not is_block:
                    read(item, place, state, seen)
        elif prop.identifier == "filepath" and isinstance(struct, bpy.types.ID):
            state[here] = value and os.path.normpath(bpy.path.abspath(value, library=struct.library))
        else:
            state[here] = plain(value)


def plain(value):
    return value if isinstance(value, int | float | str | set | bytes | None) else [plain(v) for v in value]
