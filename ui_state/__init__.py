"""What the sidebar knows. It lives outside Blender's data, so undo leaves it alone and no file stores it."""
