"""The stored capture folder, and edits to a copy of it."""

import json

import workshop

STORED = workshop.ROOT / "tests" / "stored" / "capture-1"


def edit(folder, change):
    plain = workshop.read_json(folder / "capture.json")
    change(plain)
    (folder / "capture.json").write_text(json.dumps(plain))
