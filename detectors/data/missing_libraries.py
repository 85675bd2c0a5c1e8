"""Linked data that cannot be loaded."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ...core.findings import Echo, Finding, Severity
from ...core.scene.rendered_scene import Detail, Scene
from ...core.wording import listed
from ..baseline.scene_changes import find_missing
from ..registry import check, id_of
from .locations import file_name, users

_IN_ADDON = re.compile(r"[\\/]\d+\.\d+[\\/](?:scripts[\\/]addons\w*|extensions[\\/]\w+)[\\/]([^\\/]+)[\\/]")
"""Blender keeps add-ons in these folders, under its version's number."""


@check(
    "scene.missing_library",
    reads=Detail.OBJECTS,
    severity=Severity.ERROR,
    approvable=False,
    echoes=Echo(id_of(find_missing)),
)
def find_missing_libraries(scene: Scene) -> Iterator[Finding]:
    """A linked .blend file is gone, or no longer holds what is linked from it.

    One library is one finding. If nothing in this scene depends on it, it is only noted as info.
    Approval never excuses a missing library.
    """
    for link in scene.inventory.broken_links:
        name, matches = file_name(link.shown_path), link.whereabouts.matches
        if link.fault:
            message = f"The library '{name}' cannot be read, and so neither can the {listed(link.blocks)}."
            cause, fix = link.fault, f"Restore {link.shown_path}."
        elif link.is_file_missing:
            message = f"The library '{name}' is missing, and with it the {listed(link.blocks)}."
            cause = f"nothing is at {link.shown_path}"
            if link.whereabouts.differs_in_case:
                cause += " in that letter case"
            fix = "In the Outliner's Blender File view, right-click the library and Relocate it"
            fix += f" to {matches[0]}." if len(matches) == 1 else "."
            if not matches and (addon := _IN_ADDON.search(link.shown_path)):
                cause += f", where the add-on '{addon[1]}' was installed"
                fix = f"Install that add-on here. If its folder differs: i{fix[1:]}"
        else:
            message = f"The library '{name}' no longer has the {listed(link.blocks)}."
            cause = f"it was renamed or deleted in {link.shown_path}"
            fix = "Give it its old name back there, or link it again and remap its users."
        yield replace(
            users(scene, link.objects).finding(message, cause, fix, name),
            severity=Severity.ERROR if link.is_used else Severity.INFO,
            measures={"data_blocks": len(link.blocks)},
            amount=len(link.blocks),
        )
