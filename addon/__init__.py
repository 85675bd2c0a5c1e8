"""Registration with Blender. Private."""
