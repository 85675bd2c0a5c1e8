"""Parts of the sidebar that stand alone. Each module has `register(undo)`, and is found by being here."""
